//! The smallest set of controls that makes a server safe and leaves it useful: its own switch
//! first, then approval for a tool, then denial, then a sandbox.

mod findings;
mod plan;
mod powers;
mod switches;
mod unseen;

use super::inert::Scrubber;
use super::model::{Finding, Review, Verdict};
use plan::Plan;

/// A verdict with its conditions, controls and what remains, and no decision yet.
pub fn choose(review: &Review, scrubber: &Scrubber) -> Verdict {
    let deciding = review.findings.iter().chain(&review.known).filter(|it| it.decides());
    let deciding: Vec<&Finding> = deciding.collect();
    let plan = &mut Plan::new(review, scrubber);
    switches::recommend(plan, &deciding);
    findings::control(plan, &deciding);
    powers::control(plan);
    unseen::control(plan);
    let remains = scrubber.all(powers::remaining(plan));
    let advice = scrubber.all(findings::advice(review).into_iter().chain(switches::advice(review)));
    let (conditions, controls) = plan.finish();
    Verdict { conditions, controls, remains, advice, ..Verdict::default() }
}
