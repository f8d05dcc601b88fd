//! The missing or faulty check that several flows have in common.

use rustc_hash::FxHashMap;

use crate::facts::{Flow, Hazard};
use crate::finding::Cause;
use crate::source::Span;

/// How many of a server's findings pass each check that does not work.
pub struct Checks(FxHashMap<(Hazard, Span), usize>);

impl Checks {
    pub fn on<'a>(flows: impl Iterator<Item = &'a Flow>) -> Self {
        let mut counts = FxHashMap::default();
        for flow in flows {
            for check in flow.faulty_guards() {
                *counts.entry((flow.hazard, check.span)).or_default() += 1;
            }
        }
        Self(counts)
    }

    /// `None` where each place needs a fix of its own, as text that is built into a command does.
    pub fn cause_of(&self, flow: &Flow) -> Option<Cause> {
        let spans = flow.faulty_guards().map(|check| check.span);
        let check = spans.max_by_key(|span| (self.0.get(&(flow.hazard, *span)), *span));
        let aim = match flow.hazard {
            Hazard::Path => "paths inside a folder",
            Hazard::Host => "requests away from internal hosts",
            Hazard::Option => "arguments from being read as options",
            Hazard::Shell | Hazard::Program if flow.whole && check.is_some() => {
                "commands within their limit"
            }
            Hazard::Query if flow.whole && check.is_some() => "queries within their limit",
            _ => return None,
        };
        Some(Cause { aim, check })
    }
}
