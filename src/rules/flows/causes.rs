//! The missing or faulty check that several flows have in common.

use rustc_hash::FxHashMap;

use super::Reach;
use crate::facts::{Flow, Hazard};
use crate::finding::Cause;
use crate::source::Span;

/// This many injections of one kind are a way of writing, and no longer slips.
const HABIT: usize = 3;

#[derive(Default)]
pub struct Checks {
    /// How many of a server's findings pass each check that does not work.
    passed: FxHashMap<(Hazard, Span), usize>,
    /// How many are sure to build input into a text that is run.
    injections: FxHashMap<Hazard, usize>,
}

impl Checks {
    pub fn on<'r, 'a: 'r>(shown: impl Iterator<Item = &'r Reach<'a>>) -> Self {
        let mut checks = Self::default();
        for reach in shown {
            let flow = reach.flow;
            for check in flow.faulty_guards() {
                *checks.passed.entry((flow.hazard, check.span)).or_default() += 1;
            }
            *checks.injections.entry(flow.hazard).or_default() += usize::from(is_injection(reach));
        }
        checks
    }

    /// `None` where each place needs a fix of its own, as a slip in building a command does.
    pub fn cause_of(&self, reach: &Reach) -> Option<Cause> {
        let flow = reach.flow;
        let is_habit = is_injection(reach) && self.injections.get(&flow.hazard) >= Some(&HABIT);
        let check = self.commonest_check(flow);
        let (aim, check) = match flow.hazard {
            Hazard::Path if flow.is_isolated => ("mounts inside a folder", check),
            Hazard::Path => ("paths inside a folder", check),
            Hazard::Host => ("requests away from internal hosts", check),
            // What else an argument passes was seldom meant for this.
            Hazard::Option => ("arguments from being read as options", None),
            Hazard::Shell if is_habit => ("input from being run by a shell", None),
            Hazard::Code if is_habit => ("input from being run as code", None),
            Hazard::Query if is_habit => ("input from being run as part of a query", None),
            Hazard::Shell | Hazard::Program if flow.whole => {
                ("commands within their limit", Some(check?))
            }
            Hazard::Query if flow.whole => ("queries within their limit", Some(check?)),
            _ => return None,
        };
        Some(Cause { aim, check })
    }

    fn commonest_check(&self, flow: &Flow) -> Option<Span> {
        let spans = flow.faulty_guards().map(|check| check.span);
        spans.max_by_key(|span| (self.passed.get(&(flow.hazard, *span)), *span))
    }
}

fn is_injection(reach: &Reach) -> bool {
    !reach.flow.whole && !reach.by_design && reach.missing_link.is_none()
}
