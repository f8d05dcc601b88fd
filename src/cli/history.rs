//! The `history` command: reviews each version, oldest first.

use std::io::IsTerminal;
use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;

use super::args::HistoryArgs;
use super::input;
use super::output::Publisher;
use crate::Options;
use crate::error::Error;
use crate::link::{Lowered, link_reusing};
use crate::load::remote::Remote;
use crate::load::{Tag, Target};
use crate::review::{self, Outcome, Review};

pub fn run(args: &HistoryArgs) -> Result<Outcome, Error> {
    let publisher = Publisher::new(&args.common)?;
    let unopened = |error| input::open_error(&args.target, &error);
    let glob = args.tags.as_ref().map(globset::Glob::compile_matcher);
    let is_wanted = |name: &str| glob.as_ref().is_none_or(|glob| glob.is_match(name));
    let repository = match Remote::named(&args.target, args.common.analysis.network.offline)
        .map_err(unopened)?
    {
        None => input::repository(&args.target)?,
        Some(Remote::Git(address)) => address.with_tags().map_err(unopened)?,
        Some(Remote::Package(package)) => {
            let mut releases = package.releases().map_err(unopened)?;
            releases.retain(|version| is_wanted(version));
            let open = |version: &String| package.open(Some(version), version).map_err(unopened);
            return review_timeline(&releases, open, args, &publisher);
        }
    };
    let failed = |error| input::git_error(&args.target, &error);
    let mut tags = repository.tags().map_err(failed)?;
    tags.retain(|tag| is_wanted(&tag.name));
    let open = |tag: &Tag| repository.target(&tag.commit, tag.name.clone()).map_err(failed);
    review_timeline(&in_release_order(tags), open, args, &publisher)
}

fn review_timeline<V: Sync>(
    versions: &[V],
    open: impl Fn(&V) -> Result<Target, Error> + Sync,
    args: &HistoryArgs,
    publisher: &Publisher,
) -> Result<Outcome, Error> {
    let versions =
        &versions[args.last.map_or(0, |last| versions.len().saturating_sub(last as usize))..];
    let [_, .., latest] = versions else { return Err(Error::TooFewVersions(versions.len())) };
    let options = input::options(&args.common.analysis, Some(&open(latest)?))?;
    // A history is about what changed, so it does not ask after each version's advisories.
    let options = Options { lookups: Default::default(), ..options };
    let reviews = review_each(versions, open, &options)?;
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
    let review_run = |run: &[V]| {
        let mut lowered = Lowered::default();
        let review = |version| {
            let mut target = open(version)?;
            target.look_up(&options.lookups);
            let program = link_reusing(&mut target, std::mem::take(&mut lowered));
            let review = crate::review_program(&program, options);
            lowered = program.into_lowered();
            let (done, all) = (done.fetch_add(1, Ordering::Relaxed) + 1, versions.len());
            if end == '\r' || done % 10 == 0 || done == all {
                eprint!(
                    "Reviewed {done} of {all} versions{}",
                    if done == all { '\n' } else { end }
                );
            }
            review
        };
        run.iter().map(review).collect::<Result<Vec<_>, _>>()
    };
    // Neighbouring versions share most files, so each thread takes runs of them.
    let length = versions.len().div_ceil(2 * rayon::current_num_threads());
    let runs = versions.par_chunks(length).map(review_run).collect::<Result<Vec<_>, _>>()?;
    Ok(runs.into_iter().flatten().collect())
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
