//! Notes which files a stage looks at, so that its result can serve a version in which they are the same.

use std::sync::atomic::Ordering::Relaxed;

use super::{FileId, SourceFile, Sources};

impl Sources {
    /// Also gives the files that were looked at, sorted. No other stage may run meanwhile.
    pub fn watching<T>(&self, stage: impl FnOnce() -> T) -> (T, Vec<FileId>) {
        self.is_watched.store(true, Relaxed);
        let result = stage();
        self.is_watched.store(false, Relaxed);
        let seen = self.iter().filter(|(_, file)| file.was_seen.swap(false, Relaxed));
        (result, seen.map(|(id, _)| id).collect())
    }

    /// For a question that is asked again of the next version.
    pub fn unwatched<T>(&self, question: impl FnOnce() -> T) -> T {
        if !self.is_watched.load(Relaxed) {
            return question();
        }
        self.is_watched.store(false, Relaxed);
        let answer = question();
        self.is_watched.store(true, Relaxed);
        answer
    }

    pub(super) fn look_at<'s>(&self, file: &'s SourceFile) -> &'s SourceFile {
        if self.is_watched.load(Relaxed) {
            file.was_seen.store(true, Relaxed);
        }
        file
    }
}
