//! Connects the interpreter to the rooms that know libraries, MCP and HTTP.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::domain::{Args, Element, Heap, Lib, ObjId, PathFacts, Value};
use super::interp::{Action, Eval, Host, Interp};
use super::mcp::Registry;
use super::natives::{Disguises, Patterns};
use super::unprompted::Watch;
use super::web::Web;
use super::{guards, judge, limits, mcp, natives, sinks, unprompted, web};
use crate::facts::ForeignCall;
use crate::facts::dependence::Sight;
use crate::ir::{Name, Stmt};
use crate::models::ApiId;
use crate::source::{FileId, Span};

/// What a room's functions are given: the interpreter's operations, and the rooms' state as `host`.
pub type Cx<'p> = Interp<'p, Rooms<'p>>;

#[derive(Default)]
pub struct Rooms<'p> {
    pub registry: Registry<'p>,
    pub trial: Option<mcp::Trial<'p>>,
    pub precedes_trials: bool,
    pub sight: Sight,
    /// Set while the handlers of one of several versions are traced.
    pub carry: Option<mcp::Carry>,
    pub web: Web,
    pub watch: Watch,
    pub patterns: Patterns,
    pub disguises: Disguises,
    /// What dependency-injection containers were told to provide.
    pub bindings: Vec<natives::Binding>,
    /// Command-line options declared so far.
    pub options: Vec<(Name, Value)>,
    /// The names under which what is stored on a module's member is kept.
    pub global_keys: FxHashMap<(ApiId, ApiId), Name>,
    pub startup_calls: BTreeMap<Span, ForeignCall>,
    /// The hooks of HTTP clients that have been seen to check addresses.
    pub checking_hooks: BTreeSet<Span>,
}

impl<'p> Host<'p> for Rooms<'p> {
    fn call_library(cx: &mut Cx<'p>, callee: &Rc<Lib>, args: Args, span: Span) -> Eval {
        if cx.host.watch.is_on {
            return unprompted::call_library(cx, callee, args, span);
        }
        natives::call_library(cx, callee, args, span)
    }

    fn call_method(cx: &mut Cx<'p>, receiver: &Value, name: &str, args: Args, span: Span) -> Eval {
        if cx.host.watch.is_on {
            return unprompted::call_method(cx, receiver, name, args, span);
        }
        natives::call_method(cx, receiver, name, args, span)
    }

    fn call_bundled(cx: &mut Cx<'p>, callee: &Value, args: &Args, span: Span) -> Option<Eval> {
        // Code that only looks like a library's must not escape the search for malice.
        if cx.host.watch.is_on {
            return None;
        }
        mcp::call_bundled(cx, callee, args, span)
            .or_else(|| natives::export_getters(cx, callee, args, span))
            .or_else(|| natives::made_library(cx, callee, args, span))
    }

    fn call_unknown(cx: &mut Cx<'p>, name: &str, receiver: &Value, args: Args, span: Span) -> Eval {
        natives::call_unknown(cx, name, receiver, args, span)
    }

    fn library_member(cx: &mut Cx<'p>, lib: &Rc<Lib>, name: &str, span: Span) -> Value {
        natives::library_member(cx, lib, name, span)
    }

    fn library_index(cx: &mut Cx<'p>, lib: &Rc<Lib>, key: &Value, span: Span) -> Value {
        natives::library_index(cx, lib, key, span)
    }

    fn set_on_library(cx: &mut Cx<'p>, lib: &Rc<Lib>, key: &Value, value: Value, span: Span) {
        if cx.host.watch.is_on {
            return unprompted::set_on_library(cx, lib, key, value, span);
        }
        natives::set_on_library(cx, lib, key, value, span)
    }

    fn library_struct(cx: &mut Cx<'p>, class: &Rc<Lib>, fields: ObjId, span: Span) -> Eval {
        if cx.host.watch.is_on {
            return unprompted::library_struct(cx, class, fields, span);
        }
        natives::library_struct(cx, class, fields, span)
    }

    fn with_held(cx: &mut Cx<'p>, value: Value) -> Value {
        natives::with_held(cx, value)
    }

    fn build_text(cx: &mut Cx<'p>, parts: Vec<Value>, span: Span) -> Value {
        natives::build_text(cx, parts, span)
    }

    fn percent_format(cx: &mut Cx<'p>, format: &Value, values: &Value, span: Span) -> Value {
        natives::percent_format(cx, format, values, span)
    }

    fn join_paths(cx: &mut Cx<'p>, parts: &[Value], restarts: bool, span: Span) -> Value {
        natives::join_paths(cx, parts, restarts, span)
    }

    fn regex(cx: &mut Cx<'p>, source: Value, flags: Value, span: Span) -> Value {
        natives::regex(cx, source, flags, span)
    }

    fn length(cx: &mut Cx<'p>, value: &Value, span: Span) -> Value {
        natives::length(cx, value, span)
    }

    fn environment_entries(cx: &mut Cx<'p>, value: &Value) -> Option<Vec<Element>> {
        natives::environment_entries(cx, value)
    }

    fn environment_elements(cx: &mut Cx<'p>, lib: &Lib) -> Option<Vec<Element>> {
        natives::environment_elements(cx, lib)
    }

    fn sifted(cx: &mut Cx<'p>, list: &Value, other: &Value, members: bool, span: Span) -> Eval {
        natives::sifted(cx, list, other, members, span)
    }

    fn equal(cx: &mut Cx<'p>, left: &Value, right: &Value, span: Span) -> Value {
        unprompted::compared(cx, left, right, span)
            .unwrap_or_else(|| guards::equal(cx, left, right, span))
    }

    fn contains(cx: &mut Cx<'p>, whole: &Value, part: &Value, span: Span) -> Eval {
        unprompted::compared(cx, whole, part, span)
            .map_or_else(|| guards::contains(cx, whole, part, span), Ok)
    }

    fn if_no_longer(
        cx: &mut Cx<'p>,
        length: &Value,
        other: &Value,
        span: Span,
    ) -> Option<PathFacts> {
        guards::if_no_longer(cx, length, other, span)
    }

    fn unjudged_test(cx: &mut Cx<'p>, operands: &[Value], span: Span) -> Value {
        guards::unjudged_test(cx, operands, span)
    }

    fn decode(cx: &mut Cx<'p>, input: &Value, declared: &Value, span: Span) -> Eval {
        let schema = mcp::schema_of(cx, declared);
        mcp::validated(cx, input, &schema, span)
    }

    fn decode_into(cx: &mut Cx<'p>, id: ObjId, from: &Value, class: ObjId, span: Span) -> Eval<()> {
        let schema = mcp::schema_of(cx, &Value::Obj(class));
        mcp::validate_into(cx, id, from, &schema, span)
    }

    fn decorate(
        cx: &mut Cx<'p>,
        callee: &Rc<Lib>,
        first: &Args,
        function: Value,
        span: Span,
    ) -> Eval {
        mcp::register_decorated(cx, callee, first, function, span)
    }

    fn observe(cx: &mut Cx<'p>, action: Action) {
        match action {
            Action::Test { condition, body } => web::note_capping_test(cx, condition, body),
            Action::Branch { condition, body } => {
                web::note_refusal_to_start(cx, condition, body);
                web::note_refused_client(cx, condition, body);
            }
            Action::Enter { manager, span } => web::note_entered(cx, manager, span),
            Action::NamedLookup { table, name } => mcp::note_lookup(cx, name, table),
            Action::Lookup { table, key, span } => {
                unprompted::looked_up(cx, table, key);
                web::note_table_lookup(cx, table, key, span)
            }
            Action::Selection { table, span } => {
                for name in table.fields.keys().take(limits::PROGRAMS_NOTED) {
                    sinks::note_program(cx, &Value::Str(name.clone()), span);
                }
            }
            Action::Store { object, key, value, span } => {
                web::note_table_store(cx, object, key, value, span);
                web::note_option_store(cx, object, key, value, span);
            }
            Action::Removal { table, key } => web::note_table_removal(cx, table, key),
            Action::Reversal { text, span } => drop(natives::decoded(cx, text.clone(), true, span)),
            Action::Throw { error, span } => sinks::note_error(cx, error, span),
        }
    }

    fn iterated(cx: &mut Cx<'p>, collection: Value, body: &[Stmt], span: Span) -> Value {
        let collection = web::header_pairs(cx, &collection, span).unwrap_or(collection);
        web::note_loop_order(cx, &collection, body, span);
        collection
    }

    fn is_judged_by_shape(operand: &Value) -> bool {
        judge::is_built_query(operand)
    }

    fn allows_summaries(&self) -> bool {
        self.registry.wire_request.is_none() && !self.is_probing()
    }

    fn lasting_things(&self) -> usize {
        self.registry.servers.len() + self.registry.compared.len() + self.bindings.len()
    }

    fn registrations(&self) -> u32 {
        self.registry.additions
    }

    fn may_register(&self, file: FileId) -> bool {
        self.registry.imports.near_sites.contains(&file)
    }

    fn is_server(&self, value: &Value, heap: &Heap) -> bool {
        self.registry.server_of(value, heap).is_some()
    }

    fn is_probing(&self) -> bool {
        self.web.is_probing()
    }

    fn progress(&self) -> usize {
        self.web.progress()
    }

    fn repeats_set_up(&self) -> bool {
        // The handlers that are made for a steering request may close over its headers.
        self.is_probing() && !self.web.is_steering()
    }
}
