//! What has been registered so far.

use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::given::GivenTools;
use super::schema::Schema;
use super::stock::Stock;
use crate::eval::domain::{Closure, Heap, ObjId, Value};
use crate::eval::rooms::Cx;
use crate::facts::{Effect, Item, ItemKind, Origin, Server, Text, Transport};
use crate::ir::{Function, Name};
use crate::models::{BuiltinModel, Model};
use crate::source::{FileId, Span};

#[derive(Default)]
pub struct Registry<'p> {
    pub servers: Vec<Record<'p>>,
    pub by_state: FxHashMap<ObjId, usize>,
    /// Callbacks that wait for the entry point to end, with the data that they are given.
    pub deferred: Vec<(Value, Value, Span)>,
    /// For the function of each that has run, whether it was always costly and left nothing behind.
    pub is_idle: FxHashMap<Span, bool>,
    /// Registrations whose name could not be worked out.
    pub unresolved: Vec<(usize, Span)>,
    /// The effects of start-up, with the entry point that had them.
    pub startup: Vec<(Option<FileId>, Vec<Effect>)>,

    /// Hand-written tables of protocol methods, whose tools are not looked for.
    pub unfollowed: Vec<Span>,
    pub given: GivenTools,
    /// The entries as they were registered, and again with what their handlers do.
    pub(super) defined: Stock,
    pub(super) traced: Stock,
    pub(super) estimates: super::estimates::Estimates,
    pub workers: Vec<Rc<super::later::Worker>>,
    /// The program has asked a server for its tools.
    pub reads_back: bool,
    pub imports: super::import_graph::Imports,
    pub roots_requested: Vec<Span>,
    /// The functions that are registered as handlers.
    pub handler_code: FxHashSet<*const Function>,
    /// How many calls have constructed a server or registered on one.
    pub additions: u32,
    /// Descriptions set after registration: the item's name, the text, and what sets it off.
    pub redefined: Vec<(String, Text, Origin)>,
    /// Transports that name no server, with the entry point that made them.
    pub transports: Vec<(Option<FileId>, Transport)>,
    pub lifespan: Option<Value>,
    /// What parsed input stands for while a hand-written protocol loop is run.
    pub wire_request: Option<Value>,
    /// The names that a dispatcher compared [`ANY_OTHER_NAME`] with.
    pub compared: Vec<(Name, Span)>,
    pub(super) is_probe_paused: bool,
    /// The requests that reach another MCP server.
    pub upstreams: Vec<Effect>,
    /// Standard input has an origin, to show where a program without a server sends it.
    pub follows_input: bool,
    /// It has been seen to go to another server.
    pub forwards_input: bool,
    /// Whether each file that was asked about holds the protocol's own words.
    pub speaks_protocol: FxHashMap<FileId, bool>,
    /// The threads and timers whose functions are being run as if they ran at once.
    pub tasks_running: u32,
    /// The handlers of the tools that start-up took away again.
    pub removed: Vec<Span>,
    pub bundled_functions: usize,
    /// The functions that a command-line parser is to run.
    pub commands: FxHashSet<Span>,
    /// The callbacks that have been run, without their wrappers.
    pub ran: FxHashSet<(*const Function, ObjId)>,
    pub(super) seen_deferred: FxHashSet<(*const Function, ObjId)>,
}

/// A name that no program has, which shows by elimination the names that a dispatcher knows.
pub const ANY_OTHER_NAME: &str = "%other";
/// The same with separators, which shows the strings that it compares only the start of a name with.
pub const ANY_LONGER_NAME: &str = "%other__%-%.%:%/%";

fn is_probe(name: &str) -> bool {
    name.starts_with(ANY_OTHER_NAME) && name != ANY_LONGER_NAME && ANY_LONGER_NAME.starts_with(name)
}

#[derive(Default)]
pub struct Record<'p> {
    pub server: Server,
    /// Its construction was seen; otherwise it stands for a server that was passed in.
    pub is_constructed: bool,
    pub entries: Vec<Entry<'p>>,
    /// Low-level handlers, by protocol method.
    pub handlers: Vec<(String, Handler<'p>)>,
    /// Servers mounted on this one, with the prefix of their names.
    pub mounts: Vec<(usize, String)>,
    pub removals: Vec<super::removals::Removal>,
    /// Where tools are made from data that exists only at run time.
    pub runtime_tools: Vec<Span>,
    /// The row by which it checks the variables of its resources.
    pub confines_variables: Option<&'p BuiltinModel>,
}

#[derive(Clone)]
pub struct Entry<'p> {
    pub item: Item,
    pub schema: Option<Rc<Schema>>,
    pub handler: Option<Handler<'p>>,
}

#[derive(Clone)]
pub struct Handler<'p> {
    pub function: Value,
    /// `None` for a hand-written protocol loop.
    pub model: Option<&'p Model>,
    pub validates: bool,
    /// The SDK refuses `..` and absolute paths in a resource's variables.
    pub confines_variables: bool,
    pub span: Span,
}

impl Record<'_> {
    pub fn items_of(&self, kind: ItemKind) -> impl Iterator<Item = &Item> {
        self.entries.iter().map(|entry| &entry.item).filter(move |item| item.kind == kind)
    }
}

impl Entry<'_> {
    /// The call that registered its handler.
    pub fn site(&self) -> Option<Span> {
        self.handler.as_ref().map(|handler| handler.span)
    }

    pub fn is_named(&self) -> bool {
        !self.item.name.contains(Text::HOLE)
    }
}

impl<'p> Registry<'p> {
    pub fn is_full(&self) -> bool {
        self.defined.is_full || self.traced.is_full
    }

    fn entries(&self) -> impl Iterator<Item = &Entry<'p>> {
        self.servers.iter().flat_map(|record| &record.entries)
    }

    pub fn entry_of(&self, item: &Item) -> Option<&Entry<'p>> {
        self.entries().find(|it| (&it.item.name, it.item.span) == (&item.name, item.span))
    }

    pub fn low_level_handlers(&self) -> impl Iterator<Item = &Handler<'p>> {
        self.servers.iter().flat_map(|record| &record.handlers).map(|(_, handler)| handler)
    }

    pub fn is_handler(&self, function: &Closure) -> bool {
        self.handler_code.contains(&Arc::as_ptr(&function.code))
    }

    pub fn is_mounted(&self, server: usize) -> bool {
        self.servers.iter().flat_map(|record| &record.mounts).any(|(child, _)| *child == server)
    }

    pub fn unresolved_in(&self, server: usize) -> impl Iterator<Item = Span> {
        self.unresolved.iter().filter(move |(own, _)| *own == server).map(|(_, site)| *site)
    }

    pub fn server_of(&self, value: &Value, heap: &Heap) -> Option<usize> {
        value.alternatives().find_map(|value| match value {
            Value::Lib(lib) => lib.chain().find_map(|lib| self.by_state.get(&lib.state?).copied()),
            Value::Obj(id) if let Some(base @ Value::Lib(_)) = &heap[*id].fallback => {
                self.server_of(base, heap)
            }
            _ => None,
        })
    }

    /// What is unresolved in one server is so in the server that it is part of.
    pub fn hand_over_gaps(&mut self, part: usize, whole: usize) {
        let runtime_tools = self.servers[part].runtime_tools.clone();
        self.servers[whole].runtime_tools.extend(runtime_tools);
        let unresolved: Vec<_> = self.unresolved_in(part).map(|site| (whole, site)).collect();
        self.unresolved.extend(unresolved);
    }

    /// The registration calls that were evaluated, and the handlers that need not be.
    pub fn evaluated(&self, watched: &FxHashMap<Span, bool>) -> std::collections::BTreeSet<Span> {
        let low_level = self.low_level_handlers().map(|handler| handler.span);
        let reached = watched.iter().filter(|(_, is_reached)| **is_reached).map(|(site, _)| *site);
        let sites = self.entries().filter_map(Entry::site);
        reached.chain(sites).chain(low_level).chain(self.removed.iter().copied()).collect()
    }

    pub fn defer(&mut self, callback: Value, data: Value, span: Span) {
        let is_new = match &callback {
            Value::Func(it) => self.seen_deferred.insert((Arc::as_ptr(&it.code), it.scope)),
            _ => true,
        };
        if is_new {
            self.deferred.push((callback, data, span));
        }
    }

    pub fn note_comparison(&mut self, a: &Name, b: &Name, span: Span) {
        let other = match (&**a, &**b) {
            (probe, _) if is_probe(probe) => b,
            (_, probe) if is_probe(probe) => a,
            _ => return,
        };
        if !self.is_probe_paused {
            self.compared.push((other.clone(), span));
        }
    }

    /// A list of names, such as those that need approval, does not make them callable.
    pub fn pause_probe(&mut self) -> bool {
        std::mem::replace(&mut self.is_probe_paused, true)
    }

    pub fn resume_probe(&mut self, was_paused: bool) {
        self.is_probe_paused = was_paused;
    }
}

pub fn note_lookup(cx: &mut Cx, key: &str, table: ObjId) {
    if is_probe(key) {
        let table = cx.heap().shared(table);
        let runnable = table.fields.iter().filter(|(_, value)| value.is_callable());
        cx.host.registry.compared.extend(runnable.map(|(name, _)| (name.clone(), table.span)));
    }
}
