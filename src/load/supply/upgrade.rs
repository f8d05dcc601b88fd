//! Finds the version to advise. The one that fixes an advisory may have advisories of its own.

use std::cmp::Ordering;
use std::collections::BTreeSet;

use super::advisory::{self, Advisory, compare_versions};
use super::{Affected, Answers};
use crate::load::Release;

/// Each is a request.
const MAX_STEPS: usize = 6;

#[derive(Debug)]
pub struct Upgrade {
    pub version: String,
    /// How many advisories it has that the installed version does not, with no fix.
    pub brings: usize,
}

pub fn advise(affected: &mut [Affected], query: impl Fn(&BTreeSet<&Release>) -> Answers) {
    let mut open: Vec<(&mut Affected, Release)> = (affected.iter_mut())
        .filter_map(|it| with_fixes(&it.installed.release, &it.advisories).map(|next| (it, next)))
        .collect();
    for _ in 0..MAX_STEPS {
        if open.is_empty() {
            return;
        }
        let answers = query(&open.iter().map(|(_, release)| release).collect());
        open.retain_mut(|(affected, release)| {
            let records = answers.records.get(release).map_or(&[][..], Vec::as_slice);
            let mut found = advisory::merge(records, release);
            let next = with_fixes(release, &found);
            found.retain(|new| affected.advisories.iter().all(|old| old.ids.is_disjoint(&new.ids)));
            affected.upgrade = found
                .iter()
                .all(|it| it.malice.is_none())
                .then(|| Upgrade { version: release.version.clone(), brings: found.len() });
            next.map(|next| *release = next).is_some()
        });
    }
}

/// The first release that has every known fix.
fn with_fixes(release: &Release, advisories: &[Advisory]) -> Option<Release> {
    let order = |a: &&String, b: &&String| {
        compare_versions(release.ecosystem, a, b).unwrap_or(Ordering::Equal)
    };
    let version = advisories.iter().filter_map(|it| it.fixed.as_ref()).max_by(order)?.clone();
    Some(Release { version, ..release.clone() })
}
