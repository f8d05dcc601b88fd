//! What later stages work out from one file alone. An unchanged file of the next version keeps it.

use std::any::{Any, TypeId};
use std::sync::Arc;

use super::{FileId, SourceFile, Sources};

pub(super) type Notes = crate::memo::Memo<TypeId, Arc<dyn Any + Send + Sync>>;

impl SourceFile {
    /// A file has one note of each type. It may depend only on the file's path and text.
    pub fn noted<T: Any + Send + Sync>(&self, work: impl Fn() -> T) -> Arc<T> {
        let note = self.notes.get(TypeId::of::<T>(), || Arc::new(work()));
        note.downcast().unwrap_or_else(|_| Arc::new(work()))
    }
}

impl Sources {
    /// Takes the notes of the files that have not changed, and gives their numbers then and now.
    pub fn succeed(&mut self, earlier: Self) -> Vec<(FileId, FileId)> {
        let by_path = &self.by_path;
        let take = |(id, old): (u32, SourceFile)| {
            let now = *by_path.get(&old.path)?;
            let file = &mut self.files[now.0 as usize];
            (file.text == old.text && file.language == old.language).then(|| {
                (file.notes, file.line_starts) = (old.notes, old.line_starts);
                (FileId(id), now)
            })
        };
        (0..).zip(earlier.files).filter_map(take).collect()
    }
}
