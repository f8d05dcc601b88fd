//! The `history` command: reviews each version, oldest first.

use std::cell::RefCell;

use indexmap::IndexSet;
use rayon::prelude::*;

use super::args::HistoryArgs;
use super::input;
use super::output::Publisher;
use super::progress::Progress;
use super::protection::Inputs;
use crate::earlier::Earlier;
use crate::error::Error;
use crate::load::remote::Remote;
use crate::load::{Tag, Target};
use crate::options::Options;
use crate::pipeline::review_after;
use crate::review::{self, Outcome, Review, version_numbers};

const UNDATED: &str = "The registry gave no release dates, so the versions are in numerical order.";

pub fn run(args: &HistoryArgs) -> Result<Outcome, Error> {
    let inputs = Inputs { targets: vec![&args.target], ..Inputs::default() };
    let publisher = Publisher::new(&args.common, inputs)?;
    let unopened = |error| input::open_error(&args.target, &error);
    let glob = args.tags.as_ref().map(globset::Glob::compile_matcher);
    let is_wanted = |name: &str| glob.as_ref().is_none_or(|glob| glob.is_match(name));
    let remote = Remote::named(&args.target, args.common.analysis.network.offline);
    let repository = match remote.map_err(unopened)? {
        None => input::repository(&args.target)?,
        Some(Remote::Git(address)) => address.with_tags().map_err(unopened)?,
        Some(Remote::Package(package)) => {
            let (mut releases, is_dated) = package.releases().map_err(unopened)?;
            releases.retain(|version| is_wanted(version));
            let open = |version: &String| package.open_at(version).map_err(unopened);
            let note = (!is_dated).then_some(UNDATED);
            return review_timeline(&releases, open, note, args, publisher);
        }
    };
    let failed = |error| input::git_error(&args.target, &error);
    let mut tags = repository.tags().map_err(failed)?;
    tags.retain(|tag| is_wanted(&tag.name));
    let open = |tag: &Tag| repository.target(&tag.commit, tag.name.clone()).map_err(failed);
    review_timeline(&in_release_order(tags), open, None, args, publisher)
}

fn review_timeline<V: Sync>(
    versions: &[V],
    open: impl Fn(&V) -> Result<Target, Error> + Sync,
    note: Option<&str>,
    args: &HistoryArgs,
    publisher: Publisher,
) -> Result<Outcome, Error> {
    let versions =
        &versions[args.last.map_or(0, |last| versions.len().saturating_sub(last as usize))..];
    let [earlier @ .., latest] = versions else { return Err(Error::TooFewVersions(0)) };
    if earlier.is_empty() {
        return Err(Error::TooFewVersions(1));
    }
    let latest = open(latest)?;
    let options = input::gated_options(&args.common, &latest)?;
    // A history is about what changed, so it does not ask after each version's advisories.
    let mut options = Options { lookups: Default::default(), compares: true, ..options };
    options.notes.extend(note.map(String::from));
    let progress = Progress::new(versions.len());
    let (earlier, mut last) =
        review_each(earlier, open, &options.for_earlier_version(), &progress)?;
    // The last one is what the report shows, so it must know every secret of the others.
    let secrets: IndexSet<_> = earlier.iter().flat_map(Review::secrets).collect();
    options.secrets = secrets.into_iter().cloned().collect();
    let latest = progress
        .during(&latest.name.clone(), || review_after(&mut last, None, latest, &options))?;
    drop(progress);
    publisher.publish(review::timeline(&earlier, latest, &options), &options)
}

/// Also gives what the last of them leaves to the next.
fn review_each<V: Sync>(
    versions: &[V],
    open: impl Fn(&V) -> Result<Target, Error> + Sync,
    options: &Options,
    progress: &Progress,
) -> Result<(Vec<Review>, Earlier), Error> {
    let review_run = |run: &[V]| {
        let (mut earlier, traces) = (Earlier::default(), RefCell::default());
        let mut reviews: Vec<Review> = Vec::new();
        for version in run {
            let target = open(version)?;
            reviews.push(progress.during(&target.name.clone(), || match reviews.last() {
                Some(last) if earlier.stands_for(&target) => {
                    Ok(last.of_twin(&target.name, target.commit.as_deref()))
                }
                _ => review_after(&mut earlier, Some(&traces), target, options),
            })?);
        }
        Ok((reviews, earlier))
    };
    let joined = |(mut first, _): (Vec<_>, _), (second, last)| {
        first.extend(second);
        Ok((first, last))
    };
    // Neighbouring versions share most files, so each thread takes runs of them.
    let length = versions.len().div_ceil(2 * rayon::current_num_threads());
    versions
        .par_chunks(length)
        .map(review_run)
        .try_reduce_with(joined)
        .unwrap_or_else(|| Ok(Default::default()))
}

/// By date, as users got them. Those of one moment go by number, a pre-release before its release.
fn in_release_order(mut tags: Vec<Tag>) -> Vec<Tag> {
    tags.sort_by_cached_key(|tag| {
        let version = tag.name.trim_start_matches(|c: char| !c.is_ascii_digit());
        let suffix = version.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
        let number = (version_numbers(version), suffix.is_empty(), version_numbers(suffix));
        (tag.time, number, tag.name.clone())
    });
    tags.dedup_by(|next, kept| next.commit == kept.commit);
    tags
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ordered(names: &str, seconds_apart: i64) -> String {
        let tag = |(at, name): (i64, &str)| Tag {
            name: name.into(),
            commit: name.into(),
            time: at * seconds_apart,
        };
        let tags = in_release_order((0..).zip(names.split(' ')).map(tag).collect());
        tags.into_iter().map(|tag| tag.name).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn tags_go_by_date_and_then_by_number() {
        assert_eq!(ordered("2025.1.1 v1.0.0 v0.9.1", 1), "2025.1.1 v1.0.0 v0.9.1");
        assert_eq!(
            ordered("v2.0.0 v2.0.0-rc.1 1.10.0 v1.9.1", 0),
            "v1.9.1 1.10.0 v2.0.0-rc.1 v2.0.0"
        );
    }
}
