//! Carries the first trace of a handler from one version to the next, if all that it rests on is alike.
//!
//! What it stores is made again, so further rounds go as if it had been evaluated.

use std::collections::BTreeMap;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::registry::Entry;
use super::schema::Schema;
use super::{residue, tracing};
use crate::eval::domain::{Bridge, Value};
use crate::eval::interp::{Footprint, Remains, RequestSummary, Residue};
use crate::eval::limits;
use crate::eval::rooms::Cx;
use crate::facts::{Item, Text};
use crate::source::{Family, FileId};

/// What the evaluation of one version leaves to the next. It must stay on the thread that made it.
#[derive(Default)]
pub struct Traces {
    by_family: BTreeMap<Family, Kept>,
    /// How many the latest evaluation took from the one before.
    pub carried: usize,
}

struct Kept {
    remains: Remains,
    traces: Rc<ByEntry>,
    /// Sorted. The files that every version since has had too.
    unchanged: Vec<FileId>,
}

/// By all that is known of an entry before it is traced.
type ByEntry = FxHashMap<String, Trace>;

struct Trace {
    item: Item,
    summary: RequestSummary,
    residue: Residue,
}

impl Traces {
    /// Given each unchanged file's number in the last version and in the next.
    pub fn pass_on(&mut self, unchanged: &[(FileId, FileId)]) {
        self.carried = 0;
        // Each place in a trace holds its file's number.
        if unchanged.iter().any(|(then, now)| then != now) {
            self.clear();
        }
        for kept in self.by_family.values_mut() {
            kept.unchanged.retain(|it| unchanged.binary_search(&(*it, *it)).is_ok());
        }
    }

    pub fn clear(&mut self) {
        self.by_family.clear();
    }

    /// Between start-up and the handlers.
    pub fn lend(&mut self, cx: &mut Cx) {
        let earlier = self.by_family.remove(&cx.lang().family);
        let earlier =
            earlier.map(|it| (Rc::new(cx.bridge_from(it.remains, it.unchanged)), it.traces));
        cx.host.carry = Some(Carry { earlier, ..Carry::default() });
        cx.watch_requests(true);
    }

    /// After the handlers. False if they must be traced again with nothing carried over: a carried
    /// trace leaves no summaries of its calls, so a limit may have been met for that reason alone.
    pub fn take_back(&mut self, cx: &mut Cx) -> bool {
        cx.watch_requests(false);
        let Carry { later, carried, met_limit, .. } = cx.host.carry.take().unwrap_or_default();
        if met_limit || cx.was_full() {
            return carried == 0;
        }
        let unchanged = cx.program().sources.paths().map(|(id, _)| id).collect();
        let kept = Kept { remains: cx.remains(), traces: Rc::new(later), unchanged };
        self.by_family.insert(cx.lang().family, kept);
        self.carried += carried;
        true
    }
}

#[derive(Default)]
pub struct Carry {
    earlier: Option<(Rc<Bridge>, Rc<ByEntry>)>,
    later: ByEntry,
    carried: usize,
    met_limit: bool,
    /// What has been gone through so far. Each handler adds about the size of the program's tables.
    parts: usize,
}

/// Some run was estimated, cut short or left out.
pub fn note_limit(cx: &mut Cx) {
    cx.host.carry.iter_mut().for_each(|it| it.met_limit = true);
}

pub fn trace<'p>(cx: &mut Cx<'p>, entry: &Entry<'p>) -> (Item, Footprint) {
    let is_on =
        cx.host.carry.as_ref().is_some_and(|it| !it.met_limit && it.parts < limits::CARRIED_PARTS);
    let Some((key, start)) = is_on.then(|| start_of(cx, entry)).flatten() else {
        return tracing::trace_entry(cx, entry);
    };
    let (residue, lasting) = (residue::of(cx), tracing::kept_outside_the_heap(cx));
    let (item, footprint) =
        replayed(cx, &key, &start, &residue).unwrap_or_else(|| tracing::trace_entry(cx, entry));
    let parts = residue.size() + start.len() + cx.classes().all.len();
    let left_nothing = lasting == tracing::kept_outside_the_heap(cx) && residue == residue::of(cx);
    let summary = left_nothing.then(|| cx.summarise_request(start, &footprint)).flatten();
    if let Some(carry) = &mut cx.host.carry {
        carry.parts += parts + summary.as_ref().map_or(0, RequestSummary::size);
        let trace = |summary| (key, Trace { item: item.clone(), summary, residue });
        carry.later.extend(summary.map(trace));
    }
    (item, footprint)
}

fn replayed(cx: &mut Cx, key: &str, start: &[Value], now: &Residue) -> Option<(Item, Footprint)> {
    let (bridge, traces) = cx.host.carry.as_ref()?.earlier.clone()?;
    let Trace { item, summary, residue } = traces.get(key)?;
    // Equal strings are alike, wherever they are written.
    let texts = item.result_texts.iter().flat_map(Text::forms).map(|it| &it.span);
    let mut places = item.coverage.functions.iter().chain(texts);
    if !places.all(|it| bridge.has_file(it.file)) || !residue.is_alike(now, &bridge) {
        return None;
    }
    let footprint = cx.replay_request(summary, start, &bridge)?;
    cx.host.carry.as_mut()?.carried += 1;
    Some((item.clone(), footprint))
}

/// All that is known of an entry, as text and as values.
fn start_of(cx: &Cx, entry: &Entry) -> Option<(String, Vec<Value>)> {
    let handler = entry.handler.as_ref()?;
    let takes = handler.model.map(|it| &it.takes);
    let checks = (handler.validates, handler.confines_variables);
    let mut key = format!("{:?}", (&entry.item, handler.span, takes, checks));
    let mut values = vec![handler.function.clone()];
    entry.schema.iter().for_each(|it| Schema::take_apart(it, &mut key, &mut values));
    let host = &cx.host;
    values.extend(host.registry.lifespan.iter().cloned());
    values.extend(host.registry.workers.iter().flat_map(|it| it.values()));
    values.extend(host.bindings.iter().map(|it| it.as_value()));
    values
        .extend(host.options.iter().flat_map(|(name, it)| [Value::Str(name.clone()), it.clone()]));
    Some((key, values))
}
