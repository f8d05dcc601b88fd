//! Finds where a target was before it was moved.

use rustc_hash::FxHashSet;

use super::paths;
use crate::source::{SourceFile, Sources};

/// How many files that are gone are compared with one that is there.
const MOST_COMPARED: usize = 64;

/// A repository at an earlier commit. Paths start at its root.
pub struct Past<'a> {
    /// Each ends in a zero.
    pub paths: String,
    pub is_gone: &'a dyn Fn(&str) -> bool,
    pub text_of: &'a dyn Fn(&str) -> Option<String>,
}

impl Past<'_> {
    /// A single file's earlier path, or a folder's with a final `/`. `None` if it has not moved.
    /// As git has it, a file is the same if half its lines are.
    pub fn place_of(
        &self,
        present: &Sources,
        prefix: &str,
        is_single_file: bool,
    ) -> Option<String> {
        let earlier: FxHashSet<&str> = self.paths.split_terminator('\0').collect();
        let files = || {
            present
                .iter()
                .map(|(_, file)| file)
                .filter(|it| is_single_file || it.language.is_some())
        };
        if files().any(|file| earlier.contains(&*format!("{prefix}{}", file.path))) {
            return None;
        }
        let sample =
            files().max_by_key(|file| (!paths::is_incidental(&file.path), file.text.len()))?;
        let place = |path: &str| match is_single_file {
            true => {
                (paths::extension(path) == paths::extension(&sample.path)).then(|| path.to_owned())
            }
            false => path
                .strip_suffix(&sample.path)
                .filter(|it| it.is_empty() || it.ends_with('/'))
                .map(str::to_owned),
        };
        let gone = self
            .paths
            .split_terminator('\0')
            .filter_map(|path| Some((path, place(path)?)))
            .filter(|it| (self.is_gone)(it.0));
        let scored = gone.take(MOST_COMPARED).filter_map(|(path, place)| {
            Some((shared_percent(sample, &(self.text_of)(path)?), place))
        });
        scored.max().filter(|(percent, _)| *percent >= 50).map(|(_, place)| place)
    }
}

fn shared_percent(file: &SourceFile, other: &str) -> usize {
    let [own, other] =
        [&file.text, other].map(|text| text.lines().map(str::trim).collect::<FxHashSet<_>>());
    100 * own.intersection(&other).count() / own.len().min(other.len()).max(1)
}
