//! What it takes to compare the values of an earlier version's evaluation, and to make them again.

use super::ObjId;
use crate::models::Translation;
use crate::source::{FileId, Span};

pub struct Bridge {
    /// The enclosing scope of each of the earlier objects.
    pub parents: Vec<Option<ObjId>>,
    pub apis: Translation,
    /// Sorted. They have the same text and the same number.
    pub unchanged: Vec<FileId>,
}

impl Bridge {
    pub(super) fn parent(&self, then: ObjId) -> Option<ObjId> {
        self.parents[then.index()]
    }

    pub fn has_file(&self, file: FileId) -> bool {
        self.unchanged.binary_search(&file).is_ok()
    }

    /// Whether a report would say the same of both.
    pub(super) fn is_same_place(&self, then: Span, now: Span) -> bool {
        then == now && (now == Span::default() || self.has_file(now.file))
    }
}
