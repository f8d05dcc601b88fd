//! Finds how servers are exposed over HTTP.
//!
//! Start-up records listeners, routes and middleware. Afterwards made-up requests are evaluated
//! through them: one with no credential, one from a rebound host name, and so on. A check is
//! whatever keeps such a request from the protocol's handler, however it is written.

mod access;
mod arrival;
mod asgi;
mod caps;
mod consent;
mod context;
mod controllers;
mod decisions;
mod defaults;
mod dispatch;
mod headers;
mod listeners;
mod listening;
mod middleware;
mod mirrors;
mod module_middleware;
mod oauth;
mod operations;
mod opt_in;
mod order;
mod probes;
mod records;
mod request;
mod residue;
mod response;
mod route_files;
mod routing;
mod self_mounting;
mod sessions;
mod start_up;
mod steering;
mod tables;
mod tokens;
mod weaknesses;
mod wiring;

use std::collections::BTreeSet;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::domain::{Alt, Args, Element, Lib, ObjId, PathFacts, Value};
use super::interp::Eval;
use super::natives::Call;
use super::rooms::Cx;
use crate::facts::TransportKind;
use crate::facts::exposure::{Listener, Weakness};
use crate::models::{HttpModel, Model, Role, Style};
use crate::source::{FileId, Span};
pub use caps::{note_capping_test, note_entered};
pub use decisions::{note_refused_client, note_test};
pub use headers::header_pairs;
pub use listeners::expose;
pub use mirrors::note_compared;
pub use operations::{Operation, operations};
use order::Order;
pub use order::{judge_order, note_loop_order};
use request::Probe;
pub use sessions::note_membership;
use start_up::Demand;
pub use start_up::note_refusal_to_start;
use steering::Steering;
pub use steering::{is_of_this_request, note_handler, steering_facts};
use tables::StateUse;
pub use tables::{note_table_lookup, note_table_removal, note_table_store};
pub use weaknesses::note_option_store;

#[derive(Default)]
pub struct Web {
    /// What the present run does with lasting state.
    pub state: StateUse,
    /// What was put on each application or router, by its identity.
    layers: FxHashMap<ObjId, Vec<Layer>>,
    /// Applications and transports, which may turn out to have no listener.
    roots: Vec<Listening>,
    listeners: Vec<Listening>,
    /// The SDK of the server that is constructed at each place.
    sdks: FxHashMap<Span, String>,
    /// The struct that holds the fields of each library value.
    structs: FxHashMap<ObjId, ObjId>,
    weaknesses: Vec<(Option<FileId>, Weakness)>,
    demands: Vec<Demand>,
    caps: caps::Caps,
    declared: controllers::Declared,
    self_mounting: self_mounting::Endpoints,
    /// The files that are reviewed, once listeners are judged.
    files: Vec<FileId>,
    /// Some code may read the request's context, or ask who is calling.
    may_read_context: bool,
    forbids_framing: bool,
    session_generator: Option<Value>,
    session_tables: Vec<ObjId>,
    /// The tables from which entries are removed, by where they are made.
    pruned: FxHashSet<Span>,
    order: Order,
    seals_state: bool,
    /// A library is told to refuse some tools to some callers.
    has_gate: bool,
    private_writes: BTreeSet<Span>,
    redirects_stdout: bool,
    is_sweeping: bool,
    probe: Option<Probe>,
    steering: Option<Steering>,
    /// The functions that read each slot of a request's context.
    slot_readers: FxHashMap<String, BTreeSet<Span>>,
}

impl Web {
    pub fn is_probing(&self) -> bool {
        self.probe.is_some()
    }

    pub fn is_steering(&self) -> bool {
        self.steering.is_some()
    }

    /// Grows with whatever bears on the present request's outcome.
    pub fn progress(&self) -> usize {
        let Some(Probe { calls, outcome, .. }) = &self.probe else { return 0 };
        calls + outcome.arrivals.len() + outcome.refusals.len()
    }

    /// Grows as start-up puts applications together.
    pub fn size(&self) -> usize {
        let layers = self.layers.values().map(Vec::len).sum::<usize>();
        layers
            + self.roots.len()
            + self.listeners.len()
            + self.demands.len()
            + self.weaknesses.len()
    }

    /// Where a library value's settings are written: for a struct literal, in the struct itself.
    pub fn settings_at(&self, state: ObjId) -> ObjId {
        self.structs.get(&state).copied().unwrap_or(state)
    }

    pub fn note_struct(&mut self, library_part: &Value, fields: ObjId) {
        self.structs.extend(library_part.as_lib().and_then(|lib| lib.state).zip(Some(fields)));
    }
}

/// A route, or middleware for the routes under a path.
#[derive(Clone)]
struct Layer {
    role: Role,
    style: Style,
    /// Empty for every path.
    path: String,
    method: Option<String>,
    handlers: Vec<Value>,
    /// The named arguments of the call that added it.
    options: Args,
    when: PathFacts,
    span: Span,
}

#[derive(Clone)]
struct Listening {
    app: Value,
    /// Still without its routes.
    listener: Listener,
    /// The transport that a setting or an argument selects.
    kind: Option<TransportKind>,
    doubt: Option<String>,
    demands_certificate: bool,
    when: PathFacts,
    /// The credentials that start-up insisted on before it got here.
    demanded: PathFacts,
    entry: Option<FileId>,
}

/// `Some` when this is the call's result.
pub fn apply_http_roles<'p>(
    cx: &mut Cx<'p>,
    models: &[&'p Model],
    call: &Call,
) -> Eval<Option<Value>> {
    if let Some(sdk) = models.iter().find_map(|model| model.server.as_ref()) {
        cx.host.web.sdks.insert(call.span, sdk.clone());
    }
    caps::note_call(cx, models, call);
    records::note_call(cx, models, call);
    if cx.host.web.probe.is_some()
        && let Some(result) = request::call_in_probe(cx, models, call)?
    {
        return Ok(Some(result));
    }
    let Some(model) = models.iter().find_map(|model| model.http.as_deref()) else {
        return Ok(None);
    };
    cx.host.web.forbids_framing |= model.forbids_framing;
    weaknesses::note_weaknesses(cx, model, call);
    wiring::wire(cx, model, models, call)
}

/// The call as a value, from which its arguments can be read back.
fn term(cx: &mut Cx, call: &Call) -> Rc<Lib> {
    Rc::new(Lib {
        receiver: Some(call.callee.clone()),
        args: call.args.clone(),
        state: Some(cx.heap_mut().add_empty()),
        truthy: true,
        ..Lib::named(cx.result_type(call.callee), call.span)
    })
}

/// The model of the call that made a value, and that call.
fn maker<'p, 'l>(cx: &Cx<'p>, lib: &'l Lib) -> Option<(&'p HttpModel, Call<'l>)> {
    let callee = lib.receiver.as_ref().filter(|_| lib.state.is_some())?;
    Some((http_model(cx, callee)?, Call { callee, args: &lib.args, span: lib.span }))
}

fn http_model<'p>(cx: &Cx<'p>, lib: &Lib) -> Option<&'p HttpModel> {
    cx.models_of(lib).iter().find_map(|model| model.http.as_deref())
}

fn has_role(cx: &Cx, lib: &Lib, role: Role) -> bool {
    http_model(cx, lib).is_some_and(|model| model.role == role)
}

fn role_of(model: &Model) -> Option<Role> {
    model.http.as_ref().map(|it| it.role)
}

/// Whether a reviewed file of the same project holds one of these lower-case words.
fn project_says(cx: &Cx, near: Span, words: &[&str]) -> bool {
    let program = cx.program();
    let is_near = |it: &&FileId| program.project_of(**it) == program.project_of(near.file);
    cx.host.web.files.iter().filter(is_near).any(|file| {
        let text = program.sources[*file].text.to_ascii_lowercase();
        words.iter().any(|word| text.contains(word))
    })
}

fn receiver_of(call: &Call) -> Value {
    call.callee.receiver.clone().map_or_else(Value::unknown, Value::Lib)
}

/// A list's elements, nested lists included; any other value is itself.
fn members_of(cx: &mut Cx, value: Option<Value>, depth: u32) -> Vec<Value> {
    match value {
        Some(list) if depth > 0 && list.alternatives().any(|it| cx.is_list(it)) => {
            let present = |element: Element| {
                if element.when.is_default() {
                    return element.value;
                }
                let sometimes = Alt::new(element.value, element.when);
                Value::either(vec![Value::Nil.into(), sometimes])
            };
            let elements = cx.elements(&list).into_iter().map(present);
            elements.flat_map(|it| members_of(cx, Some(it), depth - 1)).collect()
        }
        other => other.into_iter().collect(),
    }
}

/// The settings on a path that `base` does not need, leaving out the evaluator's own.
fn further_settings(when: &PathFacts, base: &PathFacts) -> Vec<String> {
    let is_new = |name: &&Rc<str>| !name.starts_with('%') && !base.settings().any(|it| it == *name);
    when.settings().filter(is_new).map(|name| name.to_string()).collect()
}
