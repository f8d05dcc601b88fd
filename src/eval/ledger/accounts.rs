//! Holds what evaluation covered against the survey, one handler at a time.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::graph::{CallId, Node, RoutineId};
use super::reader::last_name;
use super::spread::{Guesses, Marks, Spread, Trail};
use super::survey::{SinkSite, Survey};
use crate::eval::library::{Family, SinkKind};
use crate::facts::{Item, ItemKind};
use crate::source::Span;

/// Handlers are followed apart until that has cost this many steps, and so many more for each part
/// of the graph. The rest are followed together, which only blurs which tool a loss belongs to.
const STEPS_APART: (usize, usize) = (2_000_000, 8);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    /// Evaluation never came to the sink.
    NotReached,
    /// It came there, and saw no input in the operand.
    ValueDropped,
}

pub struct Unaccounted<'s> {
    /// An index into the items.
    pub item: usize,
    pub site: &'s SinkSite,
    pub fault: Fault,
}

#[derive(Default)]
struct Covered {
    routines: FxHashSet<RoutineId>,
    sinks: FxHashSet<Span>,
}

impl Covered {
    fn by<'i>(survey: &Survey, items: impl Iterator<Item = &'i Item>) -> Self {
        let mut covered = Self::default();
        for item in items {
            let entered = item.coverage.functions.iter();
            covered.routines.extend(entered.filter_map(|span| survey.by_span.get(span)));
            covered.sinks.extend(&item.coverage.sinks);
        }
        covered
    }
}

/// Items that are accounted together, such as the tools of one dispatcher.
struct Group<'a, 'p> {
    survey: &'a Survey<'p>,
    handlers: Vec<RoutineId>,
    items: Vec<(usize, &'a Item)>,
    own: Covered,
    by_any: &'a Covered,
    late: &'a [bool],
}

pub fn unaccounted<'s>(survey: &'s Survey, items: &[&Item]) -> Vec<Unaccounted<'s>> {
    let by_any = Covered::by(survey, items.iter().copied());
    let mut by_handler: BTreeMap<RoutineId, Vec<(usize, &Item)>> = BTreeMap::new();
    for (index, item) in items.iter().enumerate() {
        if let Some(handler) = item.handler.and_then(|span| survey.by_span.get(&span)) {
            by_handler.entry(*handler).or_default().push((index, item));
        }
    }
    let sites: FxHashMap<Node, &SinkSite> =
        survey.sinks.iter().map(|it| (it.operand, it)).collect();
    let late = late_calls(survey, &by_any);
    let mut steps = STEPS_APART.0 + STEPS_APART.1 * survey.graph.size();
    let mut found = Vec::new();
    while let Some((handler, mut items)) = by_handler.pop_first() {
        let mut handlers = vec![handler];
        while let Some((handler, more)) = (steps == 0).then(|| by_handler.pop_first()).flatten() {
            handlers.push(handler);
            items.extend(more);
        }
        let own = Covered::by(survey, items.iter().map(|(_, item)| *item));
        let group = Group { survey, handlers, items, own, by_any: &by_any, late: &late };
        let spread = Spread::from(survey, &group.sources(), &group);
        steps = steps.saturating_sub(spread.steps);
        let certain = group.certain_calls();
        for site in spread.nodes().filter_map(|node| sites.get(&node).copied()) {
            let arrival = spread.arrival(site.operand, |marks| counts(marks, site.kind));
            let Some((arrival, fault)) = arrival.zip(group.fault_at(site, &certain)) else {
                continue;
            };
            let items = group.concerned(site, arrival.last_entered, fault);
            found.extend(items.map(|item| Unaccounted { item, site, fault }));
        }
    }
    found
}

/// Whether each call can be made once requests arrive: by a handler, by a function that a library
/// holds, or by a loop that start-up may still be in.
fn late_calls(survey: &Survey, covered: &Covered) -> Vec<bool> {
    let routines = survey.routines.iter().enumerate();
    let roots = routines.filter(|(id, it)| it.inbox.is_some() || covered.routines.contains(id));
    let mut pending: Vec<CallId> = roots.flat_map(|(_, it)| it.calls.iter().copied()).collect();
    pending.extend((0..survey.calls.len()).filter(|call| survey.calls[*call].is_in_loop));
    let (mut late, mut seen) = (vec![false; survey.calls.len()], FxHashSet::default());
    while let Some(call) = pending.pop() {
        late[call] = true;
        for routine in survey.calls[call].targets.iter().filter(|it| seen.insert(**it)) {
            pending.extend(&survey.routines[*routine].calls);
        }
    }
    late
}

impl Group<'_, '_> {
    /// The handlers' parameters, without `self` and the SDK's context.
    fn sources(&self) -> Vec<(RoutineId, Node)> {
        let mut sources = Vec::new();
        for &handler in &self.handlers {
            let routine = &self.survey.routines[handler];
            let has_self = self.survey.family == Family::Python
                && routine.class.is_some()
                && !routine.is_static;
            let params = routine.code.iter().flat_map(|code| &code.params).zip(&routine.params);
            for (param, node) in params.skip(usize::from(has_self)) {
                if param.hint.as_ref().and_then(last_name) != Some("Context") {
                    sources.push((handler, *node));
                }
            }
        }
        sources
    }

    /// The calls that no condition and no choice of callee can keep the handlers from making.
    fn certain_calls(&self) -> FxHashSet<CallId> {
        let mut pending = self.handlers.clone();
        let mut seen: FxHashSet<RoutineId> = pending.iter().copied().collect();
        let mut certain = FxHashSet::default();
        while let Some(routine) = pending.pop() {
            for &id in &self.survey.routines[routine].calls {
                let call = &self.survey.calls[id];
                if !call.is_conditional && self.survey.graph.tokens(call.callee).len() == 1 {
                    certain.insert(id);
                    pending.extend(call.targets.iter().filter(|target| seen.insert(**target)));
                }
            }
        }
        certain
    }

    fn fault_at(&self, site: &SinkSite, certain: &FxHashSet<CallId>) -> Option<Fault> {
        let span = self.survey.calls[site.call].span;
        if self.own.sinks.contains(&span) {
            let is_dropped = runs_its_operand(site.kind)
                && self.items.iter().all(|(_, item)| !knows_input_at(item, span))
                && self.items.iter().any(|(_, item)| takes_input(item));
            return is_dropped.then_some(Fault::ValueDropped);
        }
        // What another tool gets to, this one may be kept from by its own constants.
        let is_owed = !self.by_any.sinks.contains(&span) || certain.contains(&site.call);
        (is_owed && self.late[site.call]).then_some(Fault::NotReached)
    }

    /// Of a dispatcher's tools, those that came nearest to the site.
    fn concerned(
        &self,
        site: &SinkSite,
        last_entered: RoutineId,
        fault: Fault,
    ) -> impl Iterator<Item = usize> {
        let call = &self.survey.calls[site.call];
        let nearest = [call.owner, last_entered].into_iter().find(|it| self.entered(*it));
        let (span, nearest) = (call.span, nearest.map(|it| self.survey.routines[it].span));
        let is_concerned = move |item: &Item| match fault {
            Fault::ValueDropped => item.coverage.sinks.contains(&span) && takes_input(item),
            Fault::NotReached => nearest.is_none_or(|it| item.coverage.functions.contains(&it)),
        };
        self.items.iter().filter(move |(_, item)| is_concerned(item)).map(|(index, _)| *index)
    }
}

impl Trail for Group<'_, '_> {
    fn entered(&self, routine: RoutineId) -> bool {
        self.own.routines.contains(&routine)
    }

    fn ruled_out(&self, call: CallId, routine: RoutineId) -> bool {
        if !self.late[call] {
            return true;
        }
        let call = &self.survey.calls[call];
        let is_choice = call.is_conditional || self.survey.graph.tokens(call.callee).len() > 1;
        is_choice
            && self.entered(call.owner)
            && !self.entered(routine)
            && self.by_any.routines.contains(&routine)
    }
}

fn counts(marks: Marks, kind: SinkKind) -> bool {
    let is_past_host = marks.is_trailing && kind == SinkKind::Request;
    !is_past_host && (marks.guesses != Guesses::Several || runs_its_operand(kind))
}

/// Only here is it worth a doubt to guess more than once, or to differ with evaluation over a value.
pub fn runs_its_operand(kind: SinkKind) -> bool {
    matches!(kind, SinkKind::Shell | SinkKind::Process | SinkKind::Code | SinkKind::Deserialize)
}

fn knows_input_at(item: &Item, sink: Span) -> bool {
    let mut effects = item.effects.iter().filter(|effect| effect.span == sink);
    item.flows.iter().any(|flow| flow.sink == sink)
        || effects.any(|effect| effect.target_origins.iter().any(|origin| origin.is_argument()))
}

fn takes_input(item: &Item) -> bool {
    !item.params.is_empty() || item.unlisted || item.kind != ItemKind::Tool
}
