//! Compares versions of a server: with each other, or with a pin.

mod changes;
mod code;
mod credentials;
mod drift;
mod package;
mod pin;
mod rug_pull;
mod settings;
mod step;
mod terms;
#[cfg(test)]
mod tests;
mod touched;
mod unseen;

pub use pin::{Kind, Pin};
pub use terms::edited_terms;
pub use touched::Touched;

use super::gate::{self, Judged};
use super::inert::Scrubber;
use super::model::{Finding, Review};
use crate::options::Options;
use step::Step;

/// The new version's review, in which only what the change brought is open.
pub fn difference(old: &Review, mut new: Review, options: &Options) -> Review {
    let scrubber = Scrubber::plain().knowing(old.secrets().iter().chain(new.secrets()));
    let step = Step::between(old, &new, &scrubber);
    super::baseline::mark(&mut new, &step.known);
    let is_hidden = |it: &&Finding| {
        !it.is_known
            && gate::trips(it, &options.config)
            && !super::settle::is_accepted_by_config(it, options)
    };
    let suppressed = terms::named(new.accepted.iter().filter(is_hidden));
    if !suppressed.is_empty() {
        new.gate.warnings.push(scrubber.text(&format!(
            "A suppression comment lets through what this change brings: {suppressed}."
        )));
    }
    new.findings.extend(step.findings);
    new.comparisons.push(step.comparison);
    new.notes.extend(scrubber.all(incompleteness(old)));
    (new.gate.judges, new.gate.earlier_decision) = (Judged::Change, Some(old.verdict.decision));
    new.settle(options);
    new
}

/// The last version's review, with a comparison for each step. Only what turned against an
/// approved version, in any step, is open.
pub fn timeline(earlier: &[Review], mut last: Review, options: &Options) -> Review {
    let versions: Vec<&Review> = earlier.iter().chain([&last]).collect();
    let scrubber = Scrubber::plain().knowing(versions.iter().flat_map(|it| it.secrets()));
    let (mut comparisons, mut turns) = (Vec::new(), Vec::new());
    for (at, version) in versions.iter().enumerate().skip(1) {
        // A version in which no server is found must not hide what changed across it.
        let before = || versions[..at].iter().copied().filter(|it| !it.servers.is_empty());
        let previous = before().next_back().unwrap_or(versions[0]);
        let mut step = Step::between(previous, version, &scrubber);
        if let Some(base) = predecessor(before(), version).filter(|it| !std::ptr::eq(*it, previous))
        {
            step.keep_turns_of(&Step::between(base, version, &scrubber));
        }
        comparisons.push(step.comparison);
        turns.extend(step.findings);
    }
    last.findings.iter_mut().for_each(|finding| finding.is_known = true);
    last.findings.extend(turns);
    last.notes.extend(scrubber.all(earlier.iter().filter_map(incompleteness)));
    (last.comparisons, last.gate.judges) = (comparisons, Judged::Drift);
    last.settle(options);
    last
}

impl Review {
    /// For an earlier version that differs from this one only in its name.
    pub fn of_twin(&self, name: &str, commit: Option<&str>) -> Self {
        let (mut twin, scrubber) = (self.clone(), Scrubber::plain().knowing(self.secrets()));
        (twin.target.name, twin.target.commit) = (scrubber.text(name), scrubber.optional(commit));
        twin
    }
}

/// The version that one follows by its number. Around a backport, that is not the one before it in time.
fn predecessor<'r>(
    earlier: impl Iterator<Item = &'r Review>,
    version: &Review,
) -> Option<&'r Review> {
    let numbers = |review: &Review| version_numbers(&review.target.name);
    earlier.filter(|it| numbers(it) <= numbers(version)).max_by_key(|it| numbers(it))
}

/// Those of the release, without any of a suffix such as `-rc.1`.
pub fn version_numbers(name: &str) -> Vec<u64> {
    let version = name.trim_start_matches(|c: char| !c.is_ascii_digit());
    let release =
        version.split(|c: char| !c.is_ascii_digit() && c != '.').next().unwrap_or_default();
    release.split('.').filter_map(|part| part.parse().ok()).collect()
}

fn incompleteness(version: &Review) -> Option<String> {
    let gap = version.gaps.iter().find(|gap| gap.blocking)?;
    Some(format!("The review of {} is incomplete: {}.", version.target.name, gap.reason))
}
