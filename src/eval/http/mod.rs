//! Finds how servers are exposed over HTTP.
//!
//! Start-up records listeners, routes and middleware. Afterwards made-up requests are evaluated
//! through them: one with no credential, one from a rebound host name, and so on. A check is
//! whatever keeps such a request from the protocol's handler, however it is written.

mod access;
mod arrival;
mod context;
mod decisions;
mod defaults;
mod dispatch;
mod headers;
mod judge;
mod listeners;
mod middleware;
mod mirrors;
mod model;
mod oauth;
mod operations;
mod opt_in;
mod order;
mod python;
mod request;
mod response;
mod routing;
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

pub use model::HttpModel;
use model::{Role, Style};
pub use operations::Operation;
use order::Order;
use request::Probe;
use start_up::Demand;
use steering::Steering;
pub use tables::StateUse;

use super::builtins::Call;
use super::domain::{Alt, Args, Element, Lib, ObjId, PathFacts, Value};
use super::library::Model;
use super::machine::{Eval, Machine};
use crate::exposure::{Listener, Weakness};
use crate::facts::TransportKind;
use crate::source::{FileId, Span};

#[derive(Default)]
pub struct Web {
    /// What was put on each application or router, by its identity.
    layers: FxHashMap<ObjId, Vec<Layer>>,
    /// Applications and transports, which may turn out to have no listener.
    roots: Vec<Listening>,
    listeners: Vec<Listening>,
    /// The SDK of the server that is constructed at each place.
    sdks: FxHashMap<Span, String>,
    /// The Go struct that holds the fields of each library value.
    structs: FxHashMap<ObjId, ObjId>,
    weaknesses: Vec<(Option<FileId>, Weakness)>,
    demands: Vec<Demand>,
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
        self.probe
            .as_ref()
            .map_or(0, |it| it.calls + it.outcome.arrivals.len() + it.outcome.refusals.len())
    }

    /// Where a library value's settings are written: for a Go literal, in the struct itself.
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

impl<'p> Machine<'p> {
    /// `Some` when this is the call's result.
    pub fn apply_http_roles(&mut self, models: &[&'p Model], call: &Call) -> Eval<Option<Value>> {
        if let Some(sdk) = models.iter().find_map(|model| model.server.as_ref()) {
            self.web.sdks.insert(call.span, sdk.clone());
        }
        if self.web.probe.is_some()
            && let Some(result) = self.call_in_probe(models, call)?
        {
            return Ok(Some(result));
        }
        let Some(model) = models.iter().find_map(|model| model.http.as_deref()) else {
            return Ok(None);
        };
        self.note_weaknesses(model, call);
        self.wire(model, models, call)
    }

    /// The call as a value, from which its arguments can be read back.
    fn term(&mut self, call: &Call) -> Rc<Lib> {
        Rc::new(Lib {
            receiver: Some(call.callee.clone()),
            args: call.args.clone(),
            state: Some(self.heap.add_empty()),
            truthy: true,
            ..Lib::named(self.result_type(call.callee), call.span)
        })
    }

    /// The model of the call that made a value, and that call.
    fn maker<'l>(&self, lib: &'l Lib) -> Option<(&'p HttpModel, Call<'l>)> {
        let callee = lib.receiver.as_ref().filter(|_| lib.state.is_some())?;
        Some((self.http_model(callee)?, Call { callee, args: &lib.args, span: lib.span }))
    }

    fn http_model(&self, lib: &Lib) -> Option<&'p HttpModel> {
        self.apis.models(lib.api).iter().find_map(|model| model.http.as_deref())
    }

    /// A list's elements, nested lists included; any other value is itself.
    fn members_of(&mut self, value: Option<Value>, depth: u32) -> Vec<Value> {
        match value {
            Some(list) if depth > 0 && list.alternatives().any(|it| self.is_list(it)) => {
                let present = |element: Element| {
                    if element.when.is_default() {
                        return element.value;
                    }
                    let sometimes = Alt::new(element.value, element.when);
                    Value::either(vec![Value::Nil.into(), sometimes])
                };
                let elements = self.elements(&list).into_iter().map(present);
                elements.flat_map(|it| self.members_of(Some(it), depth - 1)).collect()
            }
            other => other.into_iter().collect(),
        }
    }
}

/// The settings on a path that `base` does not need, leaving out the evaluator's own.
fn further_settings(when: &PathFacts, base: &PathFacts) -> Vec<String> {
    let is_new = |name: &&Rc<str>| !name.starts_with('%') && !base.settings().any(|it| it == *name);
    when.settings().filter(is_new).map(|name| name.to_string()).collect()
}
