//! Headers that reach a handler by a detour: through the request's context, or because the tools
//! of a server that is made for each request close over them.
//!
//! One more request is sent, whose headers are input. The handlers that can see what it left are
//! then traced again.

use std::collections::BTreeSet;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::headers::is_credential;
use super::probes::Outcomes;
use super::request::Caller;
use super::{Listening, probes};
use crate::eval::domain::{Args, Element, Input, Known, ObjId, PathFacts, Traits, Value};
use crate::eval::interp::{Likeness, Reuse};
use crate::eval::mcp;
use crate::eval::rooms::Cx;
use crate::facts::{Flow, Item, Origin, Server};
use crate::ir::Name;
use crate::source::Span;

const TOKEN: &str = "authorization";

/// What the request left for handlers.
#[derive(Default)]
pub struct Steering {
    headers: FxHashMap<String, Rc<Input>>,
    /// The slots of the context that hold a header.
    pub(super) kept: FxHashMap<String, Value>,
    /// What was known of the headers when they were kept.
    facts: PathFacts,
    /// The handlers that it registered.
    made: Vec<Made>,
    /// The objects that stand for the request.
    request: Vec<ObjId>,
    /// What was known of the headers when the handler that is being traced was registered.
    of_handler: PathFacts,
}

#[derive(Clone)]
struct Made {
    /// `None` for one that serves every item.
    name: Option<String>,
    span: Span,
    function: Value,
    facts: PathFacts,
}

pub fn steering_header(cx: &mut Cx, name: &str, span: Span) -> Value {
    let Some(steering) = cx.host.web.steering.as_ref().filter(|_| !is_credential(name)) else {
        return Value::unknown();
    };
    let header = steering.headers.get(name).cloned().unwrap_or_else(|| {
        let note = format!("the request's `{name}` header");
        let header = cx.new_input(Origin::Header(name.into()), span, &note);
        Rc::new(header.knowing(&Known::described(Traits::STRING | Traits::OPTIONAL)))
    });
    if let Some(steering) = &mut cx.host.web.steering {
        steering.headers.insert(name.into(), header.clone());
    }
    cx.refreshed(Value::Input(header))
}

pub fn keep_for_handlers(cx: &mut Cx, slot: String, value: Value) {
    let holds_header = cx.host.web.steering.is_some()
        && leads_to_header(cx, &value, cx.first_of_run(), false, &mut FxHashSet::default());
    let facts = cx.facts().only_inputs();
    if let Some(steering) = cx.host.web.steering.as_mut().filter(|_| holds_header) {
        steering.facts = steering.facts.and(&facts);
        let earlier = steering.kept.remove(&slot);
        steering.kept.insert(slot, Value::any_of(earlier.into_iter().chain([value])));
    }
}

/// Called for each handler that is registered.
pub fn note_handler(cx: &mut Cx, name: Option<&str>, function: &Value, span: Span) {
    let (name, facts) = (name.map(str::to_owned), cx.facts().only_inputs());
    if let (Some(probe), Some(steering)) = (&cx.host.web.probe, &mut cx.host.web.steering) {
        steering.made.push(Made { name, span, function: function.clone(), facts });
        steering.request = probe.own.iter().copied().chain(probe.headers.as_obj()).collect();
    }
}

/// What is known of the headers as a handler starts.
pub fn steering_facts(cx: &Cx) -> PathFacts {
    cx.host.web.steering.as_ref().map(|it| it.facts.and(&it.of_handler)).unwrap_or_default()
}

/// Whether the input came with the request that the handler serves.
pub fn is_of_this_request(cx: &Cx, input: &Input) -> bool {
    cx.is_of_this_run(input)
        || cx.host.web.steering.is_some() && matches!(input.node.origin, Origin::Header(_))
}

/// What the requests to earlier listeners left in the context, each with its server and its readers.
#[derive(Default)]
pub struct Steered(Vec<(Span, BTreeSet<Span>, Likeness)>);

impl Steered {
    /// Listeners often share their middleware, and tracing again would then find the same.
    fn is_repeat(&mut self, cx: &Cx, server: Span, readers: &BTreeSet<Span>, first: ObjId) -> bool {
        let steering = cx.host.web.steering.as_ref().filter(|it| it.made.is_empty());
        let Some(now) = steering.and_then(|it| cx.likeness(it.context(), first)) else {
            return false;
        };
        let is_same = |(own, its_readers, then): &(_, _, _)| {
            (own, its_readers) == (&server, readers) && cx.are_alike(then, &now)
        };
        let is_repeat = cx.reuse() == Reuse::On && self.0.iter().any(is_same);
        self.0.extend((!is_repeat).then(|| (server, readers.clone(), now)));
        is_repeat
    }
}

impl Steering {
    fn context(&self) -> Args {
        let mut named =
            Vec::from_iter(self.kept.iter().map(|it| (Name::from(&**it.0), it.1.clone())));
        named.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        let facts = Element { when: self.facts.clone(), ..Element::sure(Value::Nil) };
        Args { positional: vec![facts], named, more_named: None }
    }
}

pub fn trace_headers(cx: &mut Cx, to: &Listening, server: &mut Server, earlier: &mut Steered) {
    let first = cx.heap().next_id();
    cx.host.web.steering = Some(Steering::default());
    probes::send(cx, to, Caller::Steering, &(None, None), &mut Outcomes::default());
    let kept = cx.host.web.steering.iter().flat_map(|it| it.kept.keys());
    let readers: BTreeSet<Span> =
        kept.filter_map(|slot| cx.host.web.slot_readers.get(slot)).flatten().copied().collect();
    if earlier.is_repeat(cx, server.span, &readers, first) {
        cx.host.web.steering = None;
        return;
    }
    // Calls that were summarised read the context as empty.
    cx.forget_summaries();
    let mut clean = FxHashSet::default();
    for item in &mut server.items {
        if cx.host.trial.is_some() && !cx.host.sight.traced.contains(&item.key()) {
            continue;
        }
        let Some(mut entry) = cx.host.registry.entry_of(item).cloned() else { continue };
        let Some(handler) = &mut entry.handler else { continue };
        let serves_it = |made: &&Made| {
            made.span == handler.span && made.name.as_ref().is_none_or(|it| *it == item.name)
        };
        let mut made = cx.host.web.steering.iter().flat_map(|it| &it.made).filter(serves_it);
        let made =
            made.find(|it| leads_to_header(cx, &it.function, first, true, &mut clean)).cloned();
        if made.is_none() && !readers.iter().any(|it| item.coverage.functions.contains(it)) {
            continue;
        }
        let (function, facts) = made.map(|it| (it.function, it.facts)).unzip();
        handler.function = function.unwrap_or_else(|| handler.function.clone());
        if let Some(steering) = &mut cx.host.web.steering {
            steering.of_handler = facts.unwrap_or_default();
        }
        let traced = mcp::trace_entry(cx, &entry).0;
        add_uses_of_token(item, &traced);
        add_header_flows(item, traced.flows);
    }
    cx.host.web.steering = None;
}

/// Whether a header, or the request, can be reached through what was made since `first`.
/// `clean` keeps the objects from which none can, since a server's handlers share most of theirs.
fn leads_to_header(
    cx: &Cx,
    start: &Value,
    first: ObjId,
    or_token: bool,
    clean: &mut FxHashSet<ObjId>,
) -> bool {
    let mut pending = vec![start.clone()];
    let request = cx.host.web.steering.iter().flat_map(|it| &it.request);
    let mut seen = FxHashSet::default();
    while let Some(value) = pending.pop() {
        let is_header = |it: &Rc<Input>| matches!(&it.node.origin, Origin::Header(name) if !is_credential(name) || or_token && name == TOKEN);
        if value.inputs().iter().any(is_header) {
            return true;
        }
        match &value {
            Value::Union(_) => pending.extend(value.alternatives().cloned()),
            Value::Func(closure) => {
                pending.extend(closure.this.iter().cloned().chain([Value::Obj(closure.scope)]))
            }
            _ => {}
        }
        let Some(id) =
            value.identity().filter(|id| *id >= first && !clean.contains(id) && seen.insert(*id))
        else {
            continue;
        };
        if request.clone().any(|own| *own == id) {
            return true;
        }
        let terms = value.as_lib().into_iter().flat_map(|lib| lib.chain());
        pending.extend(terms.flat_map(|lib| lib.args.values()).cloned());
        pending.extend(cx.heap()[id].values().cloned().chain(cx.heap().parent(id).map(Value::Obj)));
    }
    clean.extend(seen);
    false
}

fn add_uses_of_token(item: &mut Item, traced: &Item) {
    let token = Origin::Header(TOKEN.into());
    let relays = traced.effects.iter().filter(|it| it.carries.contains(&token));
    item.access.relays.extend(relays.map(|it| it.span));
    for handoff in traced.handoffs.iter().filter(|it| it.source == token) {
        if !item.handoffs.contains(handoff) {
            item.handoffs.push(handoff.clone());
        }
    }
}

fn add_header_flows(item: &mut Item, flows: Vec<Flow>) {
    for flow in flows {
        if matches!(&flow.source, Origin::Header(name) if !is_credential(name))
            && !item.flows.iter().any(|it| mcp::is_same_flow(it, &flow))
        {
            item.flows.push(flow);
        }
    }
}
