//! Decides from where on a costly handler's calls are estimated. That is a limit, and so a gap.

use rustc_hash::FxHashSet;

use crate::eval::limits;
use crate::eval::rooms::Cx;
use crate::facts::dependence::ItemKey;
use crate::facts::{Item, Loss};
use crate::source::Span;

/// When a run estimates calls.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Attempt {
    Exact,
    /// Once it is past the limit.
    Usual,
    /// From its start, and also those that matter.
    Hurried,
}

impl Attempt {
    pub(super) fn after(earlier: u32) -> Self {
        if earlier < limits::ATTEMPTS_WITH_STAND_INS { Self::Usual } else { Self::Exact }
    }
}

pub struct Estimates {
    /// The handlers that have met the limit. Their further runs would only meet it again.
    costly: FxHashSet<ItemKey>,
    /// For testing estimates on small servers.
    takes_all_for_costly: bool,
}

impl Default for Estimates {
    fn default() -> Self {
        let takes_all_for_costly = std::env::var_os("MCP_REVIEW_ESTIMATE").is_some();
        Self { costly: FxHashSet::default(), takes_all_for_costly }
    }
}

impl Estimates {
    pub(super) fn note(&mut self, traced: &Item) {
        self.costly.extend(is_estimated(traced).then(|| traced.key()));
    }
}

/// Says where the present run begins to estimate, so that it has steps left for the rest.
pub(super) fn schedule(cx: &mut Cx, item: &Item, attempt: Attempt) {
    if attempt == Attempt::Hurried {
        return cx.hurry_from_start();
    }
    let Estimates { costly, takes_all_for_costly } = &cx.host.registry.estimates;
    let (at_first, later) = (cx.raised(limits::EXACT_STEPS.0), cx.raised(limits::EXACT_STEPS.1));
    let exact = match *takes_all_for_costly || costly.contains(&item.key()) {
        true => 0,
        false if costly.len() < limits::COSTLY_HANDLERS => {
            (cx.steps_left_in_run() / 2).clamp(later, at_first)
        }
        false => later,
    };
    let (reported, tried) = limits::HURRY_STEPS;
    cx.estimate_after(exact, cx.raised(if cx.host.trial.is_some() { tried } else { reported }));
}

fn is_estimated(item: &Item) -> bool {
    !item.coverage.stood_in.is_empty()
}

/// The gap is placed at the server, so that all such handlers share it.
pub(super) fn disclose(item: &mut Item, server: Span) {
    let what = "some handlers are so costly that calls which reach no sink were estimated, so their \
                hand-offs and results may be inexact";
    let remedy = "Raise --budget, or read what these tools return and pass to libraries";
    let loss = Loss { span: server, what: what.into(), remedy, blocking: false };
    if is_estimated(item) && !item.losses.contains(&loss) {
        item.losses.push(loss);
    }
}
