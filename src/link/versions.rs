//! Works out which versions of a dependency a project can be installed with.

use crate::load::manifest::{Dependency, Ecosystem};
use crate::load::{View, lockfile};
use crate::source::FileId;

/// A locked version, or the range that a manifest allows.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Versions {
    /// As written in the lockfile or manifest.
    pub text: String,
    pub lowest: [u64; 3],
    /// Inclusive. `None` when the range is open.
    pub highest: Option<[u64; 3]>,
}

const ANY: u64 = u64::MAX;

pub fn of(view: &View, file: FileId, package: &str) -> Option<Versions> {
    let ecosystem = Ecosystem::of(view.sources[file].language?);
    let folder = view.folder_of(file);
    let declared = view.manifests_above(folder, ecosystem).find_map(|manifest| {
        Some((view.folder_of(manifest.file), manifest.dependency(package)?.clone()))
    });
    let indirect =
        Dependency { name: ecosystem.normalise(package), requirement: String::new(), dev: false };
    let (project, dependency) = declared.as_ref().map_or((folder, &indirect), |(at, it)| (*at, it));
    // Installing a published package ignores the lockfile that it was developed with.
    let is_locked = !view.target.published || view.has("", "npm-shrinkwrap.json");
    let locks = lockfile::governing(view, project, ecosystem);
    let locked = locks.into_iter().filter(|_| is_locked).find_map(|file| {
        let lock = view.lock(file);
        let lock = lock.as_ref().as_ref().ok()?;
        let project = view.layout.below(view.folder_of(file), project)?;
        let version = &lock.packages[lock.direct(&project, dependency)?].version;
        range(version, ecosystem).filter(|_| !version.is_empty())
    });
    locked.or_else(|| range(&declared?.1.requirement, ecosystem))
}

/// Reads the ranges of npm, PEP 440 and Poetry. Alternatives give the span that covers them all.
fn range(text: &str, ecosystem: Ecosystem) -> Option<Versions> {
    let (mut lowest, mut highest) = ([ANY; 3], [0; 3]);
    for alternative in text.split("||") {
        let (low, high) = bounds(alternative, ecosystem)?;
        (lowest, highest) = (lowest.min(low), highest.max(high));
    }
    let text = if text.is_empty() { "*" } else { text }.to_owned();
    Some(Versions { text, lowest, highest: (highest[0] != ANY).then_some(highest) })
}

fn bounds(text: &str, ecosystem: Ecosystem) -> Option<([u64; 3], [u64; 3])> {
    let text = match text.split_once(" - ") {
        Some((from, to)) => format!(">={from} <={to}"),
        None => text.to_owned(),
    };
    let (mut low, mut high) = ([0; 3], [ANY; 3]);
    let mut operator = String::new();
    for word in text.split([' ', ',']).filter(|word| !word.is_empty()) {
        let version = word.trim_start_matches(['<', '>', '=', '!', '~', '^']);
        operator += &word[..word.len() - version.len()];
        if version.is_empty() {
            continue;
        }
        let given = numbers(version)?;
        let fill = |kept: usize, with: u64| -> [u64; 3] {
            std::array::from_fn(|at| given.get(at).copied().filter(|_| at < kept).unwrap_or(with))
        };
        // Only npm reads `1.2` as every `1.2.x`.
        let is_prefix = ecosystem == Ecosystem::Npm || version.ends_with('*');
        let (floor, ceiling) = (fill(3, 0), fill(3, if is_prefix { ANY } else { 0 }));
        let (from, to) = match std::mem::take(&mut operator).as_str() {
            "" | "=" | "==" | "===" => (floor, ceiling),
            ">" | ">=" => (floor, [ANY; 3]),
            "<=" => ([0; 3], ceiling),
            "<" => ([0; 3], before(floor)),
            "^" => (floor, fill(given.iter().position(|it| *it > 0).map_or(3, |at| at + 1), ANY)),
            "~" => (floor, fill(2, ANY)),
            "~=" => (floor, fill(given.len().saturating_sub(1), ANY)),
            "!=" => continue,
            _ => return None,
        };
        (low, high) = (low.max(from), high.min(to));
    }
    Some((low, high))
}

/// The leading numbers of a version. `None` for a tag, a URL or a protocol.
fn numbers(version: &str) -> Option<Vec<u64>> {
    let mut found = Vec::new();
    for part in version.trim_start_matches('v').split('.').take(3) {
        let digits = part.find(|c: char| !c.is_ascii_digit()).unwrap_or(part.len());
        found.extend(part[..digits].parse::<u64>().ok());
        if digits < part.len() {
            break;
        }
    }
    (!found.is_empty() || matches!(version, "*" | "x" | "latest")).then_some(found)
}

fn before(mut version: [u64; 3]) -> [u64; 3] {
    if let Some(last) = version.iter().rposition(|it| *it > 0) {
        version[last] -= 1;
        version[last + 1..].fill(ANY);
    }
    version
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_give_their_ends() {
        use Ecosystem::{Go, Npm, PyPI};
        for (text, ecosystem, lowest, highest) in [
            ("^1.17.2", Npm, [1, 17, 2], Some([1, ANY, ANY])),
            ("^0.5.0", Npm, [0, 5, 0], Some([0, 5, ANY])),
            ("~1.2.3 || 2.x", Npm, [1, 2, 3], Some([2, ANY, ANY])),
            (">= 1.6, <2", PyPI, [1, 6, 0], Some([1, ANY, ANY])),
            ("~=1.9.1", PyPI, [1, 9, 1], Some([1, 9, ANY])),
            ("==1.9", PyPI, [1, 9, 0], Some([1, 9, 0])),
            (">=1.2.0rc1", PyPI, [1, 2, 0], None),
            ("", PyPI, [0, 0, 0], None),
            ("v0.31.0", Go, [0, 31, 0], Some([0, 31, 0])),
        ] {
            let versions = range(text, ecosystem).unwrap();
            assert_eq!((versions.lowest, versions.highest), (lowest, highest), "{text}");
        }
        assert_eq!(range("workspace:*", Npm), None);
    }
}
