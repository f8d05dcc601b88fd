//! Reviews several targets in one run. One that cannot be opened does not cost the others' results.

use std::error::Error as _;
use std::path::{Path, PathBuf};

use indicatif::{ProgressBar, ProgressStyle};

use super::args::Common;
use super::input;
use super::output::Publisher;
use crate::error::Error;
use crate::load::remote;
use crate::report::Format;
use crate::review::{Outcome, Review, reveal};

pub fn run(targets: &[PathBuf], common: &Common) -> Result<Outcome, Error> {
    let publisher = Publisher::new(common)?;
    if publisher.writes(Format::Patch) {
        return Err(Error::OneTargetOnly("--format patch"));
    }
    // A mistake in the user's own config is not one target's failure.
    input::options(&common.analysis, None)?;
    let style = ProgressStyle::with_template("{bar:20} {pos}/{len} {wide_msg}");
    // The bar hides itself unless standard error is a terminal.
    let progress = ProgressBar::new(targets.len() as u64)
        .with_style(style.unwrap_or(ProgressStyle::default_bar()));
    let review = |name: &Path| -> Result<(Review, Outcome), Error> {
        let target = input::target(name, &common.analysis)?;
        let options = input::options(&common.analysis, Some(&target))?;
        let review = crate::review_target(target, &options)?;
        let outcome = publisher.judge(&review, &options);
        Ok((review, outcome))
    };
    let (mut attempts, mut outcomes) = (Vec::new(), Vec::new());
    for target in targets {
        let name = reveal(&remote::without_credentials(&target.to_string_lossy()));
        progress.set_message(name.clone());
        attempts.push(match review(target) {
            Ok((review, outcome)) => {
                outcomes.push(outcome);
                Ok(review)
            }
            Err(error) => {
                Err((name, reveal(&error.source().map_or(error.to_string(), ToString::to_string))))
            }
        });
        progress.inc(1);
    }
    progress.finish_and_clear();
    publisher
        .write_all(|format, style| crate::report::several::render(&attempts, format, style))?;

    let failures: Vec<String> = attempts
        .iter()
        .filter_map(|it| it.as_ref().err())
        .map(|(name, why)| format!("{name}: {why}"))
        .collect();
    if !failures.is_empty() {
        return Err(Error::NotAllReviewed(failures.join("\n")));
    }
    let worst = [Outcome::Failed, Outcome::Incomplete].into_iter().find(|it| outcomes.contains(it));
    Ok(worst.unwrap_or(Outcome::Passed))
}
