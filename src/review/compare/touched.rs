//! Finds, for each new finding, a line that the change touched. A code host shows a remark only there.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use similar::{DiffTag, TextDiff};

use crate::review::inert::Scrubber;
use crate::review::{Finding, Place, Review};
use crate::source::Sources;

/// Comparing two files takes time in the square of their lines.
const MOST_LINES: usize = 20_000;

/// The old and the new text of each file that differs.
pub struct Touched {
    texts: FxHashMap<String, (String, String)>,
    lines: FxHashMap<String, BTreeSet<u32>>,
}

impl Touched {
    pub fn between(old: &Sources, new: &Sources) -> Self {
        let differing = new.iter().filter_map(|(_, file)| {
            let before = old.find(&file.path).map_or("", |id| &old[id].text);
            (before != file.text)
                .then(|| (file.path.clone(), (before.to_owned(), file.text.clone())))
        });
        Self { texts: differing.collect(), lines: FxHashMap::default() }
    }

    pub fn locate(mut self, review: &mut Review) {
        let places: Vec<_> =
            review.findings.iter().map(|finding| self.place_of(finding, review)).collect();
        for (finding, place) in review.findings.iter_mut().zip(places) {
            finding.changed_at = place;
        }
    }

    /// On its trace, nearest to the sink; or else in its tools' code, as where a check was taken out.
    fn place_of(&mut self, finding: &Finding, review: &Review) -> Option<Place> {
        let steps =
            [&finding.location].into_iter().chain(finding.trace.iter().rev().map(|it| &it.place));
        let items = || review.items().filter(|item| finding.tools.contains(&item.name));
        let units = items().flat_map(|item| item.code.iter().rev()).map(|it| (&*it.path, it.lines));
        let range = |place: &Place| (place.line, place.end_line);
        let definitions = items().map(|item| (&*item.location.path, range(&item.location)));
        let whole_file = (&*finding.location.path, (1, u32::MAX));
        let steps = steps.map(|it| (&*it.path, range(it)));
        let mut ranges = steps.chain(units).chain(definitions).chain([whole_file]);
        ranges.find_map(|(path, (first, last))| {
            let line = *self.lines_of(path).range(first..=last.max(first)).next()?;
            let path = Scrubber::plain().knowing(review.secrets()).text(path);
            Some(Place::start_of(path, line))
        })
    }

    /// Lines that were taken out count as the one that now stands in their place.
    fn lines_of(&mut self, path: &str) -> &BTreeSet<u32> {
        self.lines.entry(path.to_owned()).or_insert_with(|| {
            let is_small = |(old, new): &&(String, String)| {
                old.is_empty() || old.lines().chain(new.lines()).count() <= MOST_LINES
            };
            let Some((old, new)) = self.texts.get(path).filter(is_small) else {
                return BTreeSet::new();
            };
            let diff = TextDiff::from_lines(old, new);
            let edits =
                diff.ops().iter().filter(|it| it.tag() != DiffTag::Equal).map(|it| it.new_range());
            let lines = edits.flat_map(|it| it.start..it.end.max(it.start + 1));
            lines.map(|at| at as u32 + 1).collect()
        })
    }
}
