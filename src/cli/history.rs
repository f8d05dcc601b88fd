//! The `history` command: reviews each version, oldest first.

use std::io::IsTerminal;
use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;

use super::args::HistoryArgs;
use super::input;
use super::output::Publisher;
use crate::Options;
use crate::error::Error;
use crate::load::{Tag, Target};
use crate::review::{self, Outcome, Review};

pub fn run(args: &HistoryArgs) -> Result<Outcome, Error> {
    let publisher = Publisher::new(&args.common)?;
    let repository = input::repository(&args.target)?;
    let failed = |error| input::git_error(&args.target, &error);
    let mut tags = repository.tags().map_err(failed)?;
    if let Some(glob) = args.tags.as_ref().map(globset::Glob::compile_matcher) {
        tags.retain(|tag| glob.is_match(&tag.name));
    }
    let tags = in_release_order(tags);
    let tags = &tags[args.last.map_or(0, |last| tags.len().saturating_sub(last as usize))..];
    let [_, .., latest] = tags else { return Err(Error::TooFewVersions(tags.len())) };

    let open = |tag: &Tag| repository.target(&tag.commit, tag.name.clone()).map_err(failed);
    let options = input::options(&args.common.analysis, Some(&open(latest)?))?;
    let reviews = review_each(tags, open, &options)?;
    let review = review::timeline(reviews, false, &options);
    publisher.publish(&review.ok_or(Error::TooFewVersions(0))?, &options)
}

fn review_each<V: Sync>(
    versions: &[V],
    open: impl Fn(&V) -> Result<Target, Error> + Sync,
    options: &Options,
) -> Result<Vec<Review>, Error> {
    let done = AtomicUsize::new(0);
    let end = if std::io::stderr().is_terminal() { '\r' } else { '\n' };
    let review = |version: &V| {
        let review = crate::review_target(open(version)?, options);
        let (done, all) = (done.fetch_add(1, Ordering::Relaxed) + 1, versions.len());
        if end == '\r' || done % 10 == 0 || done == all {
            eprint!("Reviewed {done} of {all} versions{}", if done == all { '\n' } else { end });
        }
        review
    };
    versions.par_iter().map(review).collect()
}

/// By version, since a backport is made after the release that follows it. Tags of several
/// series have no common version order, so they go by date.
fn in_release_order(mut tags: Vec<Tag>) -> Vec<Tag> {
    let series = |tag: &Tag| split(&tag.name).0.trim_end_matches('v').to_owned();
    let is_one_series = tags.iter().all(|tag| series(tag) == series(&tags[0]));
    tags.sort_by_cached_key(|tag| {
        let version = split(&tag.name).1;
        let end = version.find(|c: char| !c.is_ascii_digit() && c != '.');
        let (release, suffix) = version.split_at(end.unwrap_or(version.len()));
        let time = if is_one_series { 0 } else { tag.time };
        // A pre-release comes before its release.
        (time, numbers(release), suffix.is_empty(), tag.time, numbers(suffix), tag.name.clone())
    });
    tags.dedup_by(|next, kept| next.commit == kept.commit);
    tags
}

/// What comes before the first digit, and the rest.
fn split(name: &str) -> (&str, &str) {
    name.split_at(name.find(|c: char| c.is_ascii_digit()).unwrap_or(name.len()))
}

fn numbers(text: &str) -> Vec<u64> {
    text.split(|c: char| !c.is_ascii_digit()).filter_map(|part| part.parse().ok()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ordered(names: &str) -> String {
        let tag = |(time, name): (i64, &str)| Tag { name: name.into(), commit: name.into(), time };
        let tags = in_release_order((0..).zip(names.split(' ')).map(tag).collect());
        tags.into_iter().map(|tag| tag.name).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn one_series_goes_by_version_and_several_by_date() {
        assert_eq!(ordered("v2.0.0 v2.0.0-rc.1 1.10.0 v1.9.1"), "v1.9.1 1.10.0 v2.0.0-rc.1 v2.0.0");
        assert_eq!(ordered("py-2.0 js-1.0 py-2.1"), "py-2.0 js-1.0 py-2.1");
    }
}
