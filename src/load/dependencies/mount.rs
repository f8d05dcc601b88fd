//! Shows files from elsewhere as a folder of the target.

use std::io;

use crate::load::tree::{Entry, Listing, Tree};
use crate::load::{Target, paths};

#[derive(Debug)]
struct Mounted {
    rest: Box<dyn Tree>,
    folder: String,
    files: Box<dyn Tree>,
}

impl Target {
    pub(super) fn is_mounted(&self, folder: &str) -> bool {
        self.mounts.iter().any(|it| it == folder)
    }

    /// Whether a file is of a dependency that the target's folder does not hold.
    pub fn is_from_elsewhere(&self, path: &str) -> bool {
        self.mounts.iter().any(|folder| paths::is_within(folder, path))
    }

    /// Fails if the target has such a folder of its own, which must not pass for a dependency.
    pub(super) fn mount(&mut self, folder: &str, files: Box<dyn Tree>) -> io::Result<()> {
        let top = paths::parts(folder).next().unwrap_or_default();
        let is_ours = self.mounts.iter().any(|it| paths::is_within(top, it));
        if !is_ours && self.ask(|view| view.has("", top)) {
            return Err(io::Error::other(format!("the target has a `{top}` of its own")));
        }
        let rest = self.tree.take().ok_or_else(|| io::Error::other("the target is closed"))?;
        self.tree = Some(Box::new(Mounted { rest, folder: folder.to_owned(), files }));
        self.mounts.push(folder.to_owned());
        let mut at = folder;
        while !at.is_empty() {
            let listing = self.listings.entry(paths::folder(at).to_owned()).or_default();
            listing.insert(paths::name(at).to_owned(), Entry::Folder);
            at = paths::folder(at);
        }
        Ok(())
    }
}

impl Mounted {
    fn locate<'p>(&self, path: &'p str) -> (&dyn Tree, &'p str) {
        match path.strip_prefix(&self.folder) {
            Some("") => (&*self.files, ""),
            Some(below) if let Some(below) = below.strip_prefix('/') => (&*self.files, below),
            _ => (&*self.rest, path),
        }
    }
}

impl Tree for Mounted {
    fn list(&self, folder: &str) -> io::Result<Listing> {
        let (tree, folder) = self.locate(folder);
        tree.list(folder)
    }

    fn read(&self, path: &str, limit: u64) -> io::Result<Vec<u8>> {
        let (tree, path) = self.locate(path);
        tree.read(path, limit)
    }

    fn head(&self, path: &str) -> io::Result<Vec<u8>> {
        let (tree, path) = self.locate(path);
        tree.head(path)
    }
}
