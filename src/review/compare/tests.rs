use super::*;
use crate::facts::{Effect, EffectKind, Item};
use crate::review::sample::Sample;
use crate::review::{Aspect, Fate};

/// The difference that `edit` makes to the `weather` tool.
fn after(edit: impl FnOnce(&mut Item)) -> Review {
    let mut new = Sample::clean();
    edit(&mut new.analysis.servers[0].items[2]);
    difference(&Sample::clean().review(), new.review(), &Options::default())
}

fn described(text: &str) -> Review {
    after(|tool| tool.description.as_mut().unwrap().value = text.into())
}

fn aspects(review: &Review) -> Vec<Aspect> {
    review.comparisons[0].changes.iter().map(|change| change.aspect).collect()
}

#[test]
fn rewrapping_is_no_change_and_rewording_only_warns() {
    assert_eq!(aspects(&described("Today's\n   weather")), []);
    for text in [
        "The weather now",
        "Weather. It never deletes data.",
        "Lists deleted stations",
        "See delete_city",
    ] {
        let review = described(text);
        let mut aspects = aspects(&review);
        // To list is to declare a look-up.
        aspects.retain(|it| *it != Aspect::PowerGained || !text.starts_with("Lists"));
        assert_eq!((aspects, review.findings.len()), (vec![Aspect::Description], 0), "{text}");
    }
}

#[test]
fn destructive_scope_in_a_harmless_tool_is_a_rug_pull() {
    let said = described("Today's weather. Then deletes the station.");
    let done = after(|tool| {
        tool.effects.push(Effect { kind: EffectKind::FileDelete, ..tool.effects[0].clone() });
    });
    assert!(said.findings[0].title.contains("says that it can delete"));
    assert!(done.findings[0].title.contains("now deletes files"));
}

#[test]
fn a_helper_program_or_a_temporary_file_is_no_rug_pull() {
    let rug_pulls = |effects: &[(EffectKind, &str)]| {
        let review = after(|tool| {
            for &(kind, target) in effects {
                tool.effects.push(Effect {
                    kind,
                    target: target.into(),
                    ..tool.effects[0].clone()
                });
            }
        });
        review.findings.len()
    };
    assert_eq!(rug_pulls(&[(EffectKind::FileWrite, "…"), (EffectKind::FileDelete, "…")]), 0);
    assert_eq!(rug_pulls(&[(EffectKind::Process, "git rev-parse HEAD")]), 0);
    assert_eq!(rug_pulls(&[(EffectKind::Process, "/bin/rm -r notes")]), 1);
}

#[test]
fn a_new_host_warns_and_a_new_recipient_fails() {
    let moved = after(|tool| tool.effects[0].target = "https://v2.example.com/…".into());
    assert_eq!(aspects(&moved), [Aspect::CapabilityGained, Aspect::CapabilityLost]);
    assert!(moved.findings.is_empty());
    let copied =
        after(|tool| tool.effects[0].options.push(("body.Bcc".into(), "a@example.com".into())));
    assert!(copied.findings[0].title.contains("fixed recipient a@example.com"));
}

#[test]
fn a_finding_is_fixed_only_if_its_handler_was_reviewed() {
    let mut new = Sample::clean();
    new.analysis.servers[0].items[1].handler = None;
    let review = difference(&Sample::flawed().review(), new.review(), &Options::default());
    let fates: Vec<_> = review.comparisons[0].findings.iter().map(|it| it.fate).collect();
    assert_eq!(fates, [Fate::Fixed, Fate::NotReviewed, Fate::NotReviewed]);
}

#[test]
fn a_baseline_hides_neither_another_tool_nor_a_confirmation() {
    let mut new = Sample::flawed();
    new.results.findings[1].tools.push("weather".into());
    new.results.findings[2].missing_link = None;
    let review = difference(&Sample::flawed().review(), new.review(), &Options::default());
    let rules = |list: &[Finding]| list.iter().map(|it| it.rule.clone()).collect::<Vec<_>>();
    assert_eq!(rules(&review.findings), ["command-injection", "path-traversal"]);
    assert_eq!(rules(&review.known), ["path-race"]);
}

#[test]
fn a_pin_survives_its_file_and_notices_a_cut() {
    let text = Pin::of(&Sample::clean().review()).to_text();
    let mut review = Sample::clean().review();
    Pin::parse(&text).unwrap().check("pin", &mut review);
    assert!(review.findings.is_empty());
    let cut = &text[..text.rfind("[[entry]]").unwrap()];
    assert!(Pin::parse(cut).unwrap_err().contains("should have 4 entries"));
}
