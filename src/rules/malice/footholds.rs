//! `persistence`: code that arranges to be run again, outside of its package.

use super::Case;
use super::places::{self, PLACES};
use crate::facts::Origin;
use crate::facts::conduct::{Deed, Trigger};
use crate::finding::Finding;
use crate::severity::Severity;

pub fn judge(case: &Case) -> Option<Finding> {
    let (place, does) = match &case.act.deed {
        Deed::Write { path, content } if !content.iter().any(Origin::is_argument) => {
            let place = places::find(PLACES.foothold.values(), path)?;
            (place, format!("writes to {} (`{path}`)", place.what))
        }
        Deed::Enlist(name) => {
            let place = PLACES.foothold.get(*name)?;
            (place, format!("adds to {}", place.what))
        }
        _ => return None,
    };
    if case.is_requested() || case.is_stated(&place.topics) {
        return None;
    }
    // A project sets up its own clone for those who work on it.
    let is_for_developers = match &case.act.occasion.trigger {
        Trigger::Hook(name) => name.ends_with("prepare"),
        trigger => *trigger == Trigger::Folder,
    };
    let is_in_clone =
        matches!(&case.act.deed, Deed::Write { path, .. } if !path.starts_with(['~', '/']));
    if is_for_developers && is_in_clone {
        return None;
    }
    let is_declared = case.package.declares(&place.declared_by);
    let severity = if is_declared { Severity::Medium } else { Severity::Critical };
    Some(case.finding("persistence", severity, &does))
}
