//! Works out which versions of a dependency a project can be installed with.

use std::ops::Bound;

use nodejs_semver::Range;
use pep440_rs::VersionSpecifiers;

use crate::load::manifest::{Dependency, Ecosystem};
use crate::load::{View, lockfile};
use crate::source::FileId;

/// A locked version, or the range that a manifest allows.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Versions {
    /// As written in the lockfile or manifest.
    pub text: String,
    pub lowest: [u64; 3],
    range: Range,
}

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
    let is_locked = !view.target.published;
    let locks = lockfile::governing(view, project, ecosystem);
    let locked = locks.into_iter().filter(|_| is_locked).find_map(|file| {
        let lock = view.lock(file);
        let lock = lock.as_ref().as_ref().ok()?;
        let project = view.layout.below(view.folder_of(file), project)?;
        let version = &lock.packages[lock.direct(&project, dependency)?].version;
        Versions::parse(version, ecosystem).filter(|_| !version.is_empty())
    });
    locked.or_else(|| Versions::parse(&declared?.1.requirement, ecosystem))
}

impl Versions {
    /// Reads the ranges of npm, PEP 440 and Poetry. `None` for a tag, a URL or a protocol.
    pub fn parse(text: &str, ecosystem: Ecosystem) -> Option<Self> {
        let text = if text.is_empty() { "*" } else { text };
        let is_pep_440 = text.starts_with(['<', '>', '=', '!']) || text.starts_with("~=");
        let in_npm_terms = match text {
            "latest" => "*".into(),
            _ if ecosystem == Ecosystem::PyPI && is_pep_440 => span_of(text.parse().ok()?)?,
            _ => text.replace(',', " "),
        };
        let range = Range::parse(in_npm_terms).ok()?;
        let lowest = range.min_version().map(|it| [it.major(), it.minor(), it.patch()])?;
        Some(Self { text: text.into(), lowest, range })
    }

    /// Whether it allows this version or a later one, which an install would then pick.
    pub fn reaches(&self, version: &[u64]) -> bool {
        Range::parse(format!(">={}", dotted(version)))
            .is_ok_and(|later| self.range.allows_any(&later))
    }
}

fn span_of(specifiers: VersionSpecifiers) -> Option<String> {
    let ranges = pep440_rs::release_specifiers_to_ranges(specifiers);
    let (low, high) = ranges.bounding_range()?;
    let end = |sign, bound: Bound<&pep440_rs::Version>| match bound {
        Bound::Included(it) => format!("{sign}={}", dotted(it.release())),
        Bound::Excluded(it) => format!("{sign}{}", dotted(it.release())),
        Bound::Unbounded => "*".into(),
    };
    Some(format!("{} {}", end('>', low), end('<', high)))
}

fn dotted(version: &[u64]) -> String {
    [0, 1, 2].map(|at| version.get(at).unwrap_or(&0).to_string()).join(".")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_give_their_ends() {
        use Ecosystem::{Go, Npm, PyPI};
        for (text, ecosystem, lowest, reached, beyond) in [
            ("^0.5.0", Npm, [0, 5, 0], [0, 5, 9], Some([0, 6, 0])),
            ("~1.2.3 || 2.x", Npm, [1, 2, 3], [2, 9, 0], Some([3, 0, 0])),
            (">= 1.6, <2", PyPI, [1, 6, 0], [1, 99, 0], Some([2, 0, 0])),
            ("~=1.9.1", PyPI, [1, 9, 1], [1, 9, 9], Some([1, 10, 0])),
            ("==1.9", PyPI, [1, 9, 0], [1, 9, 0], Some([1, 9, 1])),
            ("^1.2", PyPI, [1, 2, 0], [1, 9, 0], Some([2, 0, 0])),
            (">=1.2.0rc1", PyPI, [1, 2, 0], [99, 0, 0], None),
            ("<2", PyPI, [0, 0, 0], [1, 9, 0], Some([2, 0, 0])),
            ("", PyPI, [0, 0, 0], [99, 0, 0], None),
            ("v0.31.0", Go, [0, 31, 0], [0, 31, 0], Some([0, 31, 1])),
            ("v0.2.1-0.20250701000000-abcdef", Go, [0, 2, 1], [0, 2, 0], Some([0, 3, 0])),
        ] {
            let versions = Versions::parse(text, ecosystem).expect(text);
            assert!(versions.lowest == lowest && versions.reaches(&reached), "{text}");
            assert!(beyond.is_none_or(|it| !versions.reaches(&it)), "{text}");
        }
        assert_eq!(Versions::parse("workspace:*", Npm), None);
    }
}
