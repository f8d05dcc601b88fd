//! Reviews several targets in one run. One that cannot be opened does not cost the others' results.

use std::error::Error as _;
use std::path::Path;

use super::args::ReviewArgs;
use super::output::Publisher;
use super::progress::Progress;
use super::{console, gated, input};
use crate::error::Error;
use crate::load::remote;
use crate::report::Format;
use crate::report::several::Attempt;
use crate::review::{self, Outcome, Review, scrubbed};

pub fn run(args: &ReviewArgs, publisher: &Publisher) -> Result<Outcome, Error> {
    if publisher.writes(Format::Patch) {
        return Err(Error::OneTargetOnly("--format patch"));
    }
    // A mistake in the user's own config is not one target's failure.
    let options = input::options(&args.common.analysis, None)?;
    let progress = Progress::new(args.targets.len());
    let each = args.targets.iter().map(|it| progress.during(&name_of(it), || attempt(it, args)));
    let attempts: Vec<Attempt> = each.collect();
    drop(progress);
    let reviews: Vec<&Review> = attempts.iter().flatten().collect();
    publisher.write_all(&reviews, |format, style| {
        crate::report::several::render(&attempts, format, style)
    })?;
    // The config is for all targets, so this is a note on none of them.
    review::idle_acceptances(&reviews, &options).iter().for_each(|note| console::say(note));
    all_opened(&attempts).map(|()| worst(&attempts))
}

pub fn attempt(target: &Path, args: &ReviewArgs) -> Attempt {
    let review = gated::review(target, args);
    review.map(|it| it.0).map_err(|error| (name_of(target), scrubbed(&cause(&error))))
}

fn name_of(target: &Path) -> String {
    scrubbed(&remote::without_credentials(&target.to_string_lossy()))
}

pub fn cause(error: &Error) -> String {
    error.source().map_or(error.to_string(), ToString::to_string)
}

pub fn all_opened(attempts: &[Attempt]) -> Result<(), Error> {
    let failures = attempts.iter().filter_map(|it| it.as_ref().err());
    let failures: Vec<_> = failures.map(|(name, why)| format!("{name}: {why}")).collect();
    if failures.is_empty() { Ok(()) } else { Err(Error::NotAllReviewed(failures.join("\n"))) }
}

pub fn worst(attempts: &[Attempt]) -> Outcome {
    let occurs =
        |outcome: &Outcome| attempts.iter().flatten().any(|it| it.gate.outcome == *outcome);
    [Outcome::Failed, Outcome::Incomplete].into_iter().find(occurs).unwrap_or(Outcome::Passed)
}
