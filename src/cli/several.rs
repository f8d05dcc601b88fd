//! Reviews several targets in one run. One that cannot be opened does not cost the others' results.

use std::error::Error as _;

use indicatif::{ProgressBar, ProgressStyle};

use super::args::ReviewArgs;
use super::output::Publisher;
use super::{console, gated, input};
use crate::error::Error;
use crate::load::remote;
use crate::report::Format;
use crate::review::{self, Outcome, Review, scrubbed};

pub fn run(args: &ReviewArgs, publisher: &Publisher) -> Result<Outcome, Error> {
    let targets = &args.targets;
    if publisher.writes(Format::Patch) {
        return Err(Error::OneTargetOnly("--format patch"));
    }
    // A mistake in the user's own config is not one target's failure.
    let options = input::options(&args.common.analysis, None)?;
    let style = ProgressStyle::with_template("{bar:20} {pos}/{len} {wide_msg}");
    // The bar hides itself unless standard error is a terminal.
    let progress = ProgressBar::new(targets.len() as u64)
        .with_style(style.unwrap_or(ProgressStyle::default_bar()));
    let mut attempts = Vec::new();
    for target in targets {
        let name = scrubbed(&remote::without_credentials(&target.to_string_lossy()));
        progress.set_message(name.clone());
        let cause =
            |error: Error| scrubbed(&error.source().map_or(error.to_string(), ToString::to_string));
        attempts
            .push(gated::review(target, args).map(|it| it.0).map_err(|error| (name, cause(error))));
        progress.inc(1);
    }
    progress.finish_and_clear();
    let reviews: Vec<&Review> = attempts.iter().flatten().collect();
    publisher.write_all(&reviews, |format, style| {
        crate::report::several::render(&attempts, format, style)
    })?;
    // The config is for all targets, so this is a note on none of them.
    review::idle_acceptances(&reviews, &options).iter().for_each(|note| console::say(note));

    let failures = attempts.iter().filter_map(|it| it.as_ref().err());
    let failures: Vec<_> = failures.map(|(name, why)| format!("{name}: {why}")).collect();
    if !failures.is_empty() {
        return Err(Error::NotAllReviewed(failures.join("\n")));
    }
    let occurs = |outcome: &Outcome| reviews.iter().any(|it| it.gate.outcome == *outcome);
    let worst = [Outcome::Failed, Outcome::Incomplete].into_iter().find(occurs);
    Ok(worst.unwrap_or(Outcome::Passed))
}
