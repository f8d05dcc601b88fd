//! Findings that tell of a hole which another finding has already told of.

use std::cmp::Reverse;

use super::{Reach, shown};
use crate::facts::{Dialect, GuardKind, Hazard};

/// For each finding's flows, the place in the list of the finding that it repeats.
pub fn find(findings: &[Vec<Reach>]) -> Vec<Option<usize>> {
    const COMPARED: usize = 512;
    let mut order: Vec<_> =
        findings.iter().enumerate().filter_map(|(at, it)| Some((at, shown(it)?))).collect();
    order.retain(|(_, it)| it.missing_link.is_none());
    order.sort_by_key(|(at, it)| {
        let is_outermost = matches!(it.flow.hazard, Hazard::Shell | Hazard::Program);
        let weight = (it.severity, is_outermost, it.flow.hazard.runs_code());
        (Reverse((weight, it.flow.setting.is_none(), findings[*at].len())), *at)
    });
    let (mut repeated, mut firsts) = (vec![None; findings.len()], Vec::<(usize, &Reach)>::new());
    for (at, later) in order.into_iter().take(COMPARED) {
        let tells_of_it = |(first, lead): &&(usize, &Reach)| {
            let is_told = |it: &Reach| findings[*first].iter().any(|own| covers(own, it));
            is_nested(lead, later)
                || is_escaped_alike(lead, later)
                || findings[at].iter().all(is_told)
        };
        match firsts.iter().find(tells_of_it) {
            Some((first, _)) => repeated[at] = Some(*first),
            None => firsts.push((at, later)),
        }
    }
    repeated
}

/// A script inside a shell's word: passing the input as an argument mends both.
fn is_nested(first: &Reach, later: &Reach) -> bool {
    let is_injection = |it: &Reach| it.flow.hazard.runs_code() && !it.by_design;
    first.flow.sink == later.flow.sink && is_injection(first) && is_injection(later)
}

/// One faulty way of escaping, however often it is written out.
fn is_escaped_alike(first: &Reach, later: &Reach) -> bool {
    let kind = |it: &Reach| (it.flow.hazard, it.flow.dialect.clone(), it.severity, it.by_design);
    let mut escapes = first.flow.weak_guards.iter().filter(|it| it.kind == GuardKind::Quoting);
    kind(first) == kind(later)
        && escapes.any(|own| later.flow.weak_guards.iter().any(|it| it.note == own.note))
}

fn covers(first: &Reach, later: &Reach) -> bool {
    if !std::ptr::eq(first.item, later.item) || first.severity < later.severity {
        return false;
    }
    let (own, other) = (first.flow, later.flow);
    let runs_on_host = own.hazard.runs_code()
        && !own.is_isolated
        && !matches!(own.dialect, Some(Dialect::InBrowser(_)));
    let is_same_input = own.source == other.source && first.by_design == later.by_design;
    match other.hazard {
        Hazard::Option if first.by_design => runs_on_host && own.sink == other.sink,
        _ if !is_same_input || first.severity > later.severity && own.hazard == other.hazard => {
            false
        }
        Hazard::Shell | Hazard::Program | Hazard::Code => own.hazard.runs_code(),
        // What is done to a program before it is run, and the words that follow it.
        Hazard::Path | Hazard::Option => runs_on_host && own.hazard == Hazard::Program,
        Hazard::Query => own.hazard == Hazard::Query,
        _ => false,
    }
}
