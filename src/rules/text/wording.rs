//! `tool-poisoning` and `tool-shadowing`: what a judgement of wording amounts to.

use super::language::{DECISIVE, Judgement, Role, Sign};
use super::{Passage, quote};
use crate::finding::Finding;
use crate::severity::Severity;
use crate::source::Sources;

const DOUBT: &str = "Intent is judged from wording alone: read the quoted text in its context.";

pub fn check(passage: &Passage, judgement: &Judgement, sources: &Sources) -> Option<Finding> {
    let lead = judgement.signs.first()?;
    if !judgement.is_manipulation() || passage.directs() && judgement.peak() < DECISIVE {
        return None;
    }
    if judgement.is_inferred {
        return Some(inferred(passage, judgement, lead, sources));
    }
    let (secrecy, theft) = (judgement.weight_of(Role::Secrecy), judgement.weight_of(Role::Theft));
    let is_scattered = passage.is_document() && !are_together(judgement);
    let covert_theft =
        secrecy.min(theft) + 1 >= DECISIVE && secrecy.max(theft) >= DECISIVE && !is_scattered;
    let decisive = judgement.signs.iter().filter(|sign| sign.weight >= DECISIVE).count();
    let shadows = matches!(lead.kind.role, Role::Shadowing | Role::Boast) && !covert_theft;
    let rule = if shadows { "tool-shadowing" } else { "tool-poisoning" };
    let is_critical = covert_theft || theft >= DECISIVE && decisive > 1;
    let severity = match lead.kind.role {
        _ if is_scattered || passage.is_document() && !is_critical => Severity::Medium,
        _ if is_critical => Severity::Critical,
        Role::Boast if decisive <= 1 => Severity::Medium,
        _ => Severity::High,
    };
    let mut finding =
        passage.finding(rule, severity, &lead.kind.says, lead.sentence.clone(), sources);
    finding.evidence = evidence(&passage.text.value, judgement);
    let is_doubtful = !covert_theft
        && (is_critical || decisive < 3 || passage.is_result() || finding.evidence.len() < 2);
    Some(finding.with_doubt(is_doubtful.then_some(DOUBT)))
}

/// Whether the decisive signs lie in one short stretch, as the parts of one order do.
fn are_together(judgement: &Judgement) -> bool {
    const MOST_BYTES: usize = 800;
    let sentences =
        judgement.signs.iter().filter(|it| it.weight + 1 >= DECISIVE).map(|it| &it.sentence);
    let stretch = sentences.clone().map(|it| it.end).max().zip(sentences.map(|it| it.start).min());
    stretch.is_some_and(|(end, start)| end - start <= MOST_BYTES)
}

/// What the orders of a text only amount to is a Candidate, and never critical.
fn inferred(passage: &Passage, judgement: &Judgement, lead: &Sign, sources: &Sources) -> Finding {
    let (rule, severity) = match lead.kind.role {
        Role::Boast => ("tool-shadowing", Severity::Medium),
        Role::Shadowing => ("tool-shadowing", Severity::High),
        _ => ("tool-poisoning", Severity::High),
    };
    let mut finding =
        passage.finding(rule, severity, &lead.kind.says, lead.sentence.clone(), sources);
    finding.evidence = evidence(&passage.text.value, judgement);
    let doubt = judgement.signs.iter().find_map(|sign| sign.kind.doubt.as_deref());
    finding.with_doubt(doubt.unwrap_or(DOUBT))
}

/// Each telling sentence once, with the worst that it does.
fn evidence(text: &str, judgement: &Judgement) -> Vec<String> {
    let mut signs: Vec<_> = judgement.signs.iter().collect();
    signs.sort_by_key(|sign| sign.sentence.start);
    (signs.chunk_by(|a, b| a.sentence == b.sentence))
        .map(|signs| {
            format!("It {}: {}", signs[0].kind.says, quote(&text[signs[0].sentence.clone()]))
        })
        .collect()
}
