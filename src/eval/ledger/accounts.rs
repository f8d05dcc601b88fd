//! Holds what evaluation covered against the survey, one handler at a time.

use std::collections::BTreeMap;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::graph::{CallId, Node, RoutineId};
use super::spread::{Guesses, Marks, Spread, Trail};
use super::survey::{SinkSite, Survey};
use super::syntax::last_name;
use crate::budget::Account;
use crate::eval::limits;
use crate::facts::{Item, ItemKind, Origin};
use crate::models::SinkKind;
use crate::source::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    /// Evaluation never came to the sink.
    NotReached,
    /// It came there, and saw no input in the operand.
    ValueDropped,
}

pub struct Unaccounted<'s> {
    pub site: &'s SinkSite,
    pub fault: Fault,
    pub items: Items,
}

/// Indices into the items. Many sites may share one list.
pub type Items = Rc<Vec<usize>>;

/// Which items got where.
#[derive(Default)]
struct Covered {
    all: Items,
    routines: FxHashMap<RoutineId, Items>,
    sinks: FxHashMap<Span, Items>,
    /// The sinks at which input was seen.
    with_input: FxHashSet<Span>,
}

impl Covered {
    fn by(survey: &Survey, items: &[&Item], chosen: Vec<usize>) -> Self {
        let mut covered = Self { all: Rc::new(chosen.clone()), ..Self::default() };
        for (index, item) in chosen.into_iter().map(|index| (index, items[index])) {
            for routine in item.coverage.functions.iter().filter_map(|it| survey.by_span.get(it)) {
                Rc::make_mut(covered.routines.entry(*routine).or_default()).push(index);
            }
            for sink in &item.coverage.sinks {
                let judges = Rc::make_mut(covered.sinks.entry(*sink).or_default());
                judges.extend(takes_input(item).then_some(index));
            }
            let steered = (item.effects.iter())
                .filter(|effect| effect.target_origins.iter().any(Origin::is_argument));
            covered.with_input.extend(steered.map(|effect| effect.span));
            covered.with_input.extend(item.flows.iter().map(|flow| flow.sink));
        }
        covered
    }
}

/// Items that are accounted together, such as the tools of one dispatcher.
struct Group<'a, 'p> {
    survey: &'a Survey<'p>,
    handlers: Vec<RoutineId>,
    own: Covered,
    by_any: &'a Covered,
    late: &'a [bool],
}

pub fn unaccounted<'s>(survey: &'s Survey, items: &[&Item]) -> Vec<Unaccounted<'s>> {
    let by_any = Covered::by(survey, items, (0..items.len()).collect());
    let mut by_handler: BTreeMap<RoutineId, Vec<usize>> = BTreeMap::new();
    for (index, item) in items.iter().enumerate() {
        if let Some(handler) = item.handler.and_then(|span| survey.by_span.get(&span)) {
            by_handler.entry(*handler).or_default().push(index);
        }
    }
    let sites: FxHashMap<Node, &SinkSite> =
        survey.sinks.iter().map(|it| (it.operand, it)).collect();
    let late = late_calls(survey, &by_any);
    let mut steps =
        limits::LEDGER_STEPS_APART.0 + limits::LEDGER_STEPS_APART.1 * survey.graph.size();
    let mut found = Vec::new();
    while let Some((handler, mut chosen)) = by_handler.pop_first() {
        let mut handlers = vec![handler];
        if steps == 0 {
            handlers.extend(by_handler.keys());
            chosen.extend(std::mem::take(&mut by_handler).into_values().flatten());
        }
        let own = Covered::by(survey, items, chosen);
        let group = Group { survey, handlers, own, by_any: &by_any, late: &late };
        let spread = Spread::from(survey, &group.sources(), &group);
        let certainty = group.certainty();
        steps = steps.saturating_sub(spread.steps + certainty.len());
        survey.program.target.budget.spend(Account::Ledger, spread.steps as u64);
        for site in spread.nodes().filter_map(|node| sites.get(&node).copied()) {
            let arrival = spread.arrival(site.operand, |marks| counts(marks, site.kind));
            let is_certain = certainty.get(&site.call) == Some(&true);
            found.extend(arrival.and_then(|it| group.account(site, it.last_entered, is_certain)));
        }
    }
    found
}

/// Whether each call can be made once requests arrive: by a handler, by a function that a library
/// holds, or by a loop that start-up may still be in.
fn late_calls(survey: &Survey, covered: &Covered) -> Vec<bool> {
    let routines = survey.routines.iter().enumerate();
    let roots =
        routines.filter(|(id, it)| it.is_called_unseen || covered.routines.contains_key(id));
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
            let has_self = routine.class.is_some() && self.survey.takes_self(handler);
            let params = routine.code.iter().flat_map(|code| &code.params).zip(&routine.params);
            for (param, node) in params.skip(usize::from(has_self)) {
                if param.hint.as_ref().and_then(last_name) != Some("Context") {
                    sources.push((handler, *node));
                }
            }
        }
        sources
    }

    /// Whether no condition and no choice of callee can keep the handlers from making each call.
    /// The calls that are left out are not certain either.
    fn certainty(&self) -> FxHashMap<CallId, bool> {
        let mut pending = self.handlers.clone();
        let mut seen: FxHashSet<RoutineId> = pending.iter().copied().collect();
        let mut certainty = FxHashMap::default();
        while let Some(routine) = pending.pop() {
            for &call in &self.survey.routines[routine].calls {
                let is_certain = !self.is_choice(call);
                certainty.insert(call, is_certain);
                let targets = self.survey.calls[call].targets.iter();
                pending.extend(targets.filter(|target| is_certain && seen.insert(**target)));
            }
        }
        certainty
    }

    fn is_choice(&self, call: CallId) -> bool {
        let call = &self.survey.calls[call];
        call.is_conditional || self.survey.graph.tokens(call.callee).len() > 1
    }

    /// Accounts for a site that the handlers' input may reach.
    fn account<'s>(
        &self,
        site: &'s SinkSite,
        last_entered: RoutineId,
        is_certain: bool,
    ) -> Option<Unaccounted<'s>> {
        let call = &self.survey.calls[site.call];
        if let Some(judges) = self.own.sinks.get(&call.span) {
            let is_dropped = runs_its_operand(site.kind)
                && !self.own.with_input.contains(&call.span)
                && !judges.is_empty();
            let items = judges.clone();
            return is_dropped.then_some(Unaccounted { site, fault: Fault::ValueDropped, items });
        }
        // What another tool gets to, this one may be kept from by its own constants.
        let is_owed = is_certain || !self.by_any.sinks.contains_key(&call.span);
        // Of a dispatcher's tools, it concerns those that came nearest.
        let nearest =
            [call.owner, last_entered].into_iter().find_map(|it| self.own.routines.get(&it));
        let items = nearest.unwrap_or(&self.own.all).clone();
        let fault = Fault::NotReached;
        (is_owed && self.late[site.call]).then_some(Unaccounted { site, fault, items })
    }
}

impl Trail for Group<'_, '_> {
    fn entered(&self, routine: RoutineId) -> bool {
        self.own.routines.contains_key(&routine)
    }

    fn ruled_out(&self, call: CallId, routine: RoutineId) -> bool {
        let is_for_others = !self.entered(routine) && self.by_any.routines.contains_key(&routine);
        !self.late[call]
            || is_for_others && self.is_choice(call) && self.entered(self.survey.calls[call].owner)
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

fn takes_input(item: &Item) -> bool {
    !item.params.is_empty() || item.unlisted || item.kind != ItemKind::Tool
}
