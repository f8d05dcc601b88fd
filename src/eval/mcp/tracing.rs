//! Runs each handler on tainted input, from the state that start-up left.

use super::dispatchers::serving_method;
use super::duplicates::add_round;
use super::estimates::Attempt;
use super::handlers::Request;
use super::registry::Entry;
use super::{carry, estimates, gaps, handlers, later, texts};
use crate::eval::domain::Value;
use crate::eval::interp::{Footprint, Log, Phase, READ_IT, sorted};
use crate::eval::limits;
use crate::eval::rooms::Cx;
use crate::facts::{Item, Loss, Origin, Text};

/// Runs a request, and then undoes what it wrote.
pub fn isolated<'p>(
    cx: &mut Cx<'p>,
    phase: Phase,
    run: impl FnOnce(&mut Cx<'p>),
) -> (Log, Footprint) {
    run_request(cx, limits::HANDLER_STEPS, phase, run)
}

fn run_request<'p>(
    cx: &mut Cx<'p>,
    steps: u64,
    phase: Phase,
    run: impl FnOnce(&mut Cx<'p>),
) -> (Log, Footprint) {
    cx.host.web.state = Default::default();
    cx.isolated(steps, phase, run)
}

pub fn trace_entry<'p>(cx: &mut Cx<'p>, entry: &Entry<'p>) -> (Item, Footprint) {
    let steps = cx.raised(limits::HANDLER_STEPS);
    let further = |attempts| attempt_trace(cx, entry, Attempt::after(attempts), steps).ok();
    let (mut item, mut footprint) =
        (0..).find_map(further).unwrap_or_else(|| (entry.item.clone(), Footprint::default()));
    // Its gap stays, but the sinks behind the code that used up its steps are worth finding.
    if footprint.ran_out
        && let Ok((hurried, more)) = attempt_trace(cx, entry, Attempt::Hurried, steps / 4)
    {
        add_round(&mut item, hurried);
        footprint.reads.extend(more.reads);
        footprint.changes.extend(more.changes);
        footprint.changes.sort_by_key(|(id, _)| *id);
    }
    (item, footprint)
}

/// The same with these steps for all attempts together. `None` if none of them stands.
pub fn trace_entry_within<'p>(
    cx: &mut Cx<'p>,
    entry: &Entry<'p>,
    mut steps: u64,
) -> Option<(Item, Footprint)> {
    for attempts in 0.. {
        match attempt_trace(cx, entry, Attempt::after(attempts), steps) {
            Ok(traced) => return Some(traced),
            Err(spent) if spent < steps => steps -= spent,
            Err(_) => break,
        }
    }
    None
}

/// Gives the steps that were wasted if a call that was stood in for came to matter.
fn attempt_trace<'p>(
    cx: &mut Cx<'p>,
    entry: &Entry<'p>,
    attempt: Attempt,
    steps: u64,
) -> Result<(Item, Footprint), u64> {
    let (traced, is_invalid) =
        cx.with_stand_ins(attempt != Attempt::Exact, |cx| trace_once(cx, entry, attempt, steps));
    cx.host.registry.estimates.note(&traced.0);
    if is_invalid || traced.1.ran_out || !traced.0.coverage.stood_in.is_empty() {
        carry::note_limit(cx);
    }
    if is_invalid { Err(traced.1.steps) } else { Ok(traced) }
}

fn trace_once<'p>(
    cx: &mut Cx<'p>,
    entry: &Entry<'p>,
    attempt: Attempt,
    steps: u64,
) -> (Item, Footprint) {
    let mut item = entry.item.clone();
    let Some(handler) = &entry.handler else { return (item, Footprint::default()) };
    let fixed_uri = entry.item.uri.as_deref().filter(|uri| !uri.contains(['{', Text::HOLE]));
    let request = Request {
        method: serving_method(item.kind),
        kind: item.kind,
        name: &entry.item.name,
        fixed_uri,
        schema: entry.schema.as_deref(),
    };
    let (lasting, exhausted) = (kept_outside_the_heap(cx), cx.omissions().cuts.len());
    let (observed, footprint) = run_request(cx, steps, Phase::Tracing, |cx| {
        let start = cx.heap_mut().open();
        estimates::schedule(cx, &entry.item, attempt);
        let result = handlers::invoke(cx, handler, &request);
        later::run_later(cx, start);
        cx.heap_mut().close(start);
        item.always_fails = result.is_err() && cx.launch().is_some();
        let Ok(result) = result else { return };
        item.result_texts = texts::texts_in(cx, &result, item.handler.unwrap_or(item.span));
        let mut parts = vec![result.clone()];
        visit_terms(cx, &result, &mut parts);
        let (inputs, mut origins) = cx.heap().gather(&parts);
        inputs.iter().for_each(|input| cx.touch(input));
        origins.extend(inputs.iter().map(|input| input.node.origin.clone()));
        origins.extend(cx.heap().sources_in(&parts));
        item.result_origins = sorted(origins);
    });
    if !handler.function.is_callable() {
        item.handler = None;
    }
    item.access = std::mem::take(&mut cx.host.web.state).into_access(&observed);
    item.access.caps = observed.caps;
    item.result_texts.extend(observed.errors);
    (item.flows, item.effects) = (observed.flows, observed.effects);
    item.calls = observed.calls;
    (item.handoffs, item.coverage) = (observed.handoffs, observed.coverage);
    let loss = |span, what: &str| Loss { span, what: what.into(), remedy: READ_IT, blocking: true };
    let cuts = cx.omissions_mut().cuts.split_off(exhausted);
    let cuts = cuts.into_iter().map(|span| loss(span, gaps::CUT_SHORT));
    let what = "this function may check a flow's input, and was too costly to follow";
    let unchecked = cx.unchecked_stand_ins().into_iter().map(|span| loss(span, what));
    item.losses = observed.losses.into_iter().chain(cuts).chain(unchecked).collect();
    item.losses.sort();
    item.losses.dedup();
    let stored = cx.heap().inputs_in(footprint.changes.iter().flat_map(|(_, object)| {
        object.fields.values().chain(object.elements.iter().map(|element| &element.value))
    }));
    let used =
        observed.used.into_iter().chain(stored.iter().map(|input| input.node.origin.clone()));
    let used: Vec<String> = used
        .filter_map(|origin| if let Origin::Argument(path) = origin { Some(path) } else { None })
        .collect();
    let is_used = |name: &String| {
        used.iter().any(|path| path.is_empty() || path.split('.').next() == Some(name))
    };
    item.used_params = item.params.iter().map(|param| param.name.clone()).filter(is_used).collect();
    if lasting == kept_outside_the_heap(cx) {
        cx.free_garbage(&footprint.changes);
    }
    (item, footprint)
}

/// Grows when a run leaves something that may refer to its objects.
pub(super) fn kept_outside_the_heap(cx: &Cx) -> usize {
    let registry = &cx.host.registry;
    cx.kept_outside_the_heap()
        + registry.additions as usize
        + registry.deferred.len()
        + cx.host.options.len()
}

/// The arguments of the library calls that a result is wrapped in.
fn visit_terms(cx: &Cx, value: &Value, found: &mut Vec<Value>) {
    if found.len() >= limits::RESULT_TERMS {
        return;
    }
    for value in value.alternatives().take(limits::RESULT_TERMS) {
        let inner: Vec<Value> = match value {
            Value::Tuple(values) => values.to_vec(),
            Value::Lib(lib) if cx.module_of(lib).contains("mcp") => {
                lib.args.values().cloned().collect()
            }
            _ => continue,
        };
        found.extend(inner.iter().cloned());
        inner.iter().for_each(|value| visit_terms(cx, value, found));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::eval::interp::Reuse;
    use crate::eval::rooms::Rooms;
    use crate::ir::Name;
    use crate::lang::FRONTENDS;
    use crate::load::Target;

    #[test]
    fn a_panic_ends_one_run_and_undoes_its_writes() {
        let mut target = Target::of_files([("a.txt", &b""[..])]);
        let program = crate::link::link(&mut target);
        let cx = &mut Cx::new(&program, &FRONTENDS[0].semantics, &[], Reuse::On, Rooms::default());
        cx.allow_steps(limits::HANDLER_STEPS);
        let name = Name::from("written");

        isolated(cx, Phase::Tracing, |cx| {
            let _ = cx.perhaps(|cx| {
                cx.define(&name, Value::Bool(true));
                panic!("a fault in the evaluator")
            });
        });
        assert_eq!(cx.omissions().cuts.len(), 1, "the run is a gap");
        assert!(cx.find_variable(&name).is_none());

        let (_, next) = isolated(cx, Phase::Tracing, |it| it.define(&name, Value::Bool(true)));
        assert_eq!((next.changes.len(), cx.omissions().cuts.len()), (1, 1));
    }
}
