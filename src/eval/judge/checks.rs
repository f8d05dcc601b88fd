//! Tells a check that was not understood from one that is no check.

use super::UrlPlace;
use super::code::{open_quote, script_quote};
use super::urls::url_place;
use crate::eval::domain::{Known, Mark, MarkKind, Occurrence, Samples, Traits, samples_where};
use crate::facts::Hazard;

const PASSED: &str = "sample hostile values pass it";

/// The marks that bear on a hazard. If one sample gets through all the checks that were not
/// understood, they are weak and no longer a doubt.
pub fn marks_for(hazard: Hazard, place: &Occurrence, known: &Known) -> Vec<Mark> {
    let bears = |mark: &&Mark| mark.hazard.is_none_or(|own| own == hazard);
    let mut marks: Vec<Mark> = known.marks.iter().filter(bears).cloned().collect();
    if marks.iter().all(|mark| mark.admits.is_empty()) {
        return marks;
    }
    let is_check =
        |mark: &Mark| matches!(mark.kind, MarkKind::Unjudged(_)) || !mark.admits.is_empty();
    let hostile = hostile_at(hazard, place, known);
    let through = marks.iter().filter(|it| is_check(it)).fold(hostile, |all, it| all & it.admits);
    if through.is_empty() {
        // The doubt names a check that may be the guard.
        marks.sort_by_key(|mark| !(mark.admits & hostile).is_empty());
        return marks;
    }
    for mark in marks.iter_mut().filter(|it| is_check(it)) {
        mark.kind = MarkKind::Weak(PASSED);
    }
    marks
}

fn hostile_at(hazard: Hazard, place: &Occurrence, known: &Known) -> Samples {
    let before = &place.before;
    let quote = match hazard {
        Hazard::Shell => crate::shell::open_quote(before),
        Hazard::Query => open_quote(before),
        Hazard::Code => script_quote(before),
        _ => None,
    };
    let can_lead = match hazard {
        Hazard::Path => before.is_empty() || known.has(Traits::MAY_RESTART),
        Hazard::Host => url_place(before) == UrlPlace::Host,
        _ => true,
    };
    samples_where(|sample| {
        sample.is_for(hazard)
            && sample.fits_in(quote)
            && (can_lead || !sample.leads)
            && sample.survives(known)
    })
}
