//! What one run, of a handler or of start-up, was seen to do.

use std::collections::BTreeSet;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::twins::{self, rank, switched_off, switched_on};
use super::{Event, JudgedFlow, READ_IT, Task};
use crate::eval::domain::{Known, Value};
use crate::eval::limits;
use crate::facts::exposure::{Cap, Lookup, Store};
use crate::facts::{
    Coverage, Effect, Flow, ForeignCall, Guard, GuardKind, Handoff, Hazard, Loss, Origin, Text,
    Verdict,
};
use crate::ir::Name;
use crate::source::Span;

/// The sum of a run's events.
#[derive(Default)]
pub struct Log {
    /// What the calls that are being summarised have added so far.
    pub(super) journal: Vec<Event>,
    pub flows: Vec<Flow>,
    /// How often any sink but a log was reached.
    pub sinks_reached: u32,
    pub effects: Vec<Effect>,
    pub errors: Vec<Text>,
    /// The inputs that were somewhere checked for containment with their links resolved.
    pub checked_as_resolved: FxHashSet<Origin>,
    /// The latest test of whether each input lies inside a folder.
    pub folder_checks: FxHashMap<Origin, Span>,
    /// The inputs that were parsed or planned as a query, without being run.
    pub inspected: FxHashSet<Origin>,
    /// The inputs in which, or in a copy of which, `;` was looked for.
    pub searched_for_separator: FxHashSet<Origin>,
    /// The tests that let an input go on to a sink whichever way they go.
    idle_tests: FxHashSet<(Span, Origin)>,
    pub coverage: Coverage,
    pub handoffs: Vec<Handoff>,
    pub calls: Vec<ForeignCall>,
    pub losses: BTreeSet<Loss>,
    /// What may still run after the handler has returned.
    pub later: Vec<Rc<Task>>,
    /// The inputs that had any use beyond being logged.
    pub used: Vec<Origin>,
    /// Doubts about every sink reached for now, since a call in progress was a guess.
    pub guesses: Vec<Known>,
    /// The nodes of hosts that were looked up in DNS, and of the URLs that hold them.
    pub resolved_hosts: FxHashSet<u32>,
    /// How often a host was looked up or parsed as an address.
    pub address_checks: u32,
    /// The programs that a test compares input with.
    pub programs: Vec<(Span, Name)>,
    pub written: Vec<Written>,
    /// The first look-up in each shared table, and the first store into it.
    pub lookups: Vec<Lookup>,
    pub stores: Vec<Store>,
    /// All generators give [`Origin::Random`], so their kinds are kept for the run as a whole.
    pub used_weak_random: bool,
    pub used_strong_random: bool,
    pub caps: Vec<Cap>,
}

/// A file that input was written into.
#[derive(Clone)]
pub struct Written {
    pub path: Value,
    pub content: Value,
    /// Among the recordings of summaries.
    pub(super) time: u64,
}

impl Log {
    pub fn draws_weakly(&self) -> bool {
        self.used_weak_random && !self.used_strong_random
    }

    pub(super) fn keep_lookup(&mut self, lookup: &Lookup) {
        let known = &mut self.lookups;
        if known.len() < limits::TABLE_USES && known.iter().all(|it| it.table != lookup.table) {
            known.push(lookup.clone());
        }
    }

    pub(super) fn keep_store(&mut self, store: &Store, is_drawn: bool) {
        let is_guessable = store.is_guessable && (!is_drawn || self.draws_weakly());
        let known = &mut self.stores;
        if known.len() < limits::TABLE_USES && known.iter().all(|it| it.table != store.table) {
            known.push(Store { is_guessable, ..store.clone() });
        }
    }

    pub(super) fn keep_cap(&mut self, cap: Cap) {
        if self.caps.len() < limits::EFFECTS && !self.caps.contains(&cap) {
            self.caps.push(cap);
        }
    }

    pub(super) fn keep_program(&mut self, test: Span, name: &Name) {
        if self.programs.len() < limits::EFFECTS {
            self.programs.push((test, name.clone()));
        }
    }

    pub(super) fn keep_effect(&mut self, effect: &Effect) {
        let is_output = effect.kind.is_output();
        self.sinks_reached += u32::from(!is_output);
        let room = if is_output { limits::EFFECTS / 2 } else { limits::EFFECTS };
        let is_twin = |seen: &&mut Effect| {
            (seen.span, seen.kind) == (effect.span, effect.kind)
                && (is_output || seen.target == effect.target)
        };
        if let Some(seen) = self.effects.iter_mut().find(is_twin) {
            if !effect.carries.iter().all(|origin| seen.carries.contains(origin)) {
                seen.carries = sorted([&seen.carries[..], &effect.carries].concat());
            }
        } else if self.effects.len() < room {
            self.effects.push(effect.clone());
        } else if !is_output && self.losses.iter().all(|it| it.what != TOO_MANY_EFFECTS) {
            let what = TOO_MANY_EFFECTS.into();
            self.losses.insert(Loss { span: effect.span, what, remedy: READ_IT, blocking: false });
        }
    }

    pub(super) fn keep_handoff(&mut self, handoff: &Handoff) {
        let is_twin = |it: &Handoff| (it.span, &it.source) == (handoff.span, &handoff.source);
        if !self.handoffs.iter().any(is_twin) {
            self.handoffs.push(handoff.clone());
        }
    }

    pub(super) fn keep_call(&mut self, call: &ForeignCall) {
        if self.calls.len() < limits::EFFECTS && !self.calls.contains(call) {
            self.calls.push(call.clone());
        }
    }

    pub(super) fn has_room_for_errors(&self) -> bool {
        self.errors.len() < limits::ERRORS
    }

    /// Of the flows from one source to one sink, the most certain is kept. False if there is no room.
    pub(super) fn keep_flow(&mut self, judged: &JudgedFlow) -> bool {
        let mut flow = judged.flow.clone();
        let is_twin = |other: &Flow| {
            (other.hazard, other.sink, other.effect, &other.source)
                == (flow.hazard, flow.sink, flow.effect, &flow.source)
        };
        let twin = self.flows.iter().position(is_twin);
        if let Some(earlier) = twin.map(|at| &mut self.flows[at]) {
            twins::drop_idle_tests(earlier, &mut flow, &mut self.idle_tests);
        }
        let flow = &flow;
        let (mut switch, mut start) = (None, flow.start);
        let mut on_switch = None;
        if let Some(earlier) = twin.map(|at| &mut self.flows[at]) {
            earlier.whole &= flow.whole || matches!(flow.verdict, Verdict::Guarded(_));
            start = start.max(earlier.start);
            earlier.start = start;
            // A guard that is on by default clears the hazard, and its switch is kept in mind.
            switch = switched_off(earlier, flow).or_else(|| switched_off(flow, earlier));
            let is_guarded = matches!(flow.verdict, Verdict::Guarded(_));
            let replaces = if switch.is_some() { is_guarded } else { rank(flow) > rank(earlier) };
            on_switch = earlier.on_switch.take();
            on_switch = on_switch.or_else(|| switched_on(earlier).or_else(|| switched_on(flow)));
            if !replaces {
                earlier.on_switch = on_switch;
                earlier.off_switch = switch.or(earlier.off_switch.take());
                return true;
            }
        }
        let off_switch = switch.or(flow.off_switch.clone());
        let was_inspected = self.inspected.contains(&flow.source);
        let mut flow = Flow {
            trace: judged.trace(),
            off_switch,
            on_switch,
            was_inspected,
            start,
            ..flow.clone()
        };
        flow.weak_guards.extend(self.check_gone_around(&flow));
        match twin {
            Some(at) => self.flows[at] = flow,
            None if self.flows.len() < limits::FLOWS => self.flows.push(flow),
            None => return false,
        }
        true
    }

    /// A check that was made of the input, and that says nothing of it at the sink.
    fn check_gone_around(&self, flow: &Flow) -> Option<Guard> {
        let is_unchecked = (flow.hazard, &flow.verdict) == (Hazard::Path, &Verdict::Open)
            && flow.faulty_guards().next().is_none();
        let span = *self.folder_checks.get(&flow.source).filter(|_| is_unchecked)?;
        let note = "the value also gets here without passing it, as it does when the check is open \
                    by default (an empty allow-list lets everything through) or its answer is not used";
        Some(Guard { span, kind: GuardKind::Other, note: note.into() })
    }
}

const TOO_MANY_EFFECTS: &str = "this and further effects were judged, but are too many to list";

pub fn sorted(mut origins: Vec<Origin>) -> Vec<Origin> {
    origins.retain(|origin| !origin.is_lost());
    origins.sort();
    origins.dedup();
    origins
}
