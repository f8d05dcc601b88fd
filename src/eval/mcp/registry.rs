//! What has been registered so far.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::given::GivenTools;
use super::schema::Schema;
use crate::eval::domain::{Closure, Heap, ObjId, Value};
use crate::eval::rooms::Cx;
use crate::facts::{Effect, Item, Origin, Server, Text, Transport};
use crate::ir::{Function, Name};
use crate::models::Model;
use crate::source::{FileId, Span};

#[derive(Default)]
pub struct Registry<'p> {
    pub servers: Vec<Record<'p>>,
    pub by_state: FxHashMap<ObjId, usize>,
    /// Callbacks that wait for the entry point to end, with the data that they are given.
    pub deferred: Vec<(Value, Value, Span)>,
    /// Registrations whose name could not be worked out.
    pub unresolved: Vec<(usize, Span)>,
    /// The effects of start-up, with the entry point that had them.
    pub startup: Vec<(Option<FileId>, Vec<Effect>)>,

    /// Hand-written tables of protocol methods, whose tools are not looked for.
    pub unfollowed: Vec<Span>,
    pub given: GivenTools,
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
    is_probe_paused: bool,
    /// The callbacks that have been run, without their wrappers.
    pub ran: FxHashSet<(*const Function, ObjId)>,
    seen_deferred: FxHashSet<(*const Function, ObjId)>,
}

/// A name that no program has, which shows by elimination the names that a dispatcher knows.
pub const ANY_OTHER_NAME: &str = "%other";

pub struct Record<'p> {
    pub server: Server,
    /// Its construction was seen; otherwise it stands for a server that was passed in.
    pub is_constructed: bool,
    pub entries: Vec<Entry<'p>>,
    /// Low-level handlers, by protocol method.
    pub handlers: Vec<(String, Handler<'p>)>,
    /// Servers mounted on this one, with the prefix of their names.
    pub mounts: Vec<(usize, String)>,
    /// Where tools are made from data that exists only at run time.
    pub runtime_tools: Vec<Span>,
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
    pub span: Span,
}

impl Registry<'_> {
    pub fn server_of(&self, value: &Value, heap: &Heap) -> Option<usize> {
        value.alternatives().find_map(|value| match value {
            Value::Lib(lib) => lib.chain().find_map(|lib| self.by_state.get(&lib.state?).copied()),
            Value::Obj(id) => heap[*id]
                .fallback
                .as_ref()
                .filter(|fallback| matches!(fallback, Value::Lib(_)))
                .and_then(|fallback| self.server_of(fallback, heap)),
            _ => None,
        })
    }

    /// What is unresolved in one server is so in the server that it is part of.
    pub fn hand_over_gaps(&mut self, part: usize, whole: usize) {
        let runtime_tools = self.servers[part].runtime_tools.clone();
        self.servers[whole].runtime_tools.extend(runtime_tools);
        let own = self.unresolved.iter().filter(|(server, _)| *server == part);
        let unresolved: Vec<_> = own.map(|(_, site)| (whole, *site)).collect();
        self.unresolved.extend(unresolved);
    }

    /// The registration calls that were evaluated.
    pub fn evaluated(&self, watched: &FxHashMap<Span, bool>) -> std::collections::BTreeSet<Span> {
        let entries = self.servers.iter().flat_map(|record| &record.entries);
        let low_level = self.servers.iter().flat_map(|record| &record.handlers).map(|(_, it)| it);
        let handlers = entries.filter_map(|entry| entry.handler.as_ref()).chain(low_level);
        let reached = watched.iter().filter(|(_, is_reached)| **is_reached);
        reached.map(|(site, _)| *site).chain(handlers.map(|handler| handler.span)).collect()
    }

    pub fn defer(&mut self, callback: Value, data: Value, span: Span) {
        let is_new = |closure: &Rc<Closure>| {
            self.seen_deferred.insert((std::sync::Arc::as_ptr(&closure.code), closure.scope))
        };
        if if let Value::Func(closure) = &callback {
            Some(closure).is_some_and(is_new)
        } else {
            true
        } {
            self.deferred.push((callback, data, span));
        }
    }

    pub fn note_comparison(&mut self, a: &Name, b: &Name, span: Span) {
        let other = if &**a == ANY_OTHER_NAME {
            b
        } else if &**b == ANY_OTHER_NAME {
            a
        } else {
            return;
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
    if key == ANY_OTHER_NAME {
        let table = cx.heap().shared(table);
        let runnable = table.fields.iter().filter(|(_, value)| value.is_callable());
        cx.host.registry.compared.extend(runnable.map(|(name, _)| (name.clone(), table.span)));
    }
}
