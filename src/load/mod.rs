//! Reads the target into memory. No later stage touches the disk or the network.

use std::path::Path;

use crate::source::{Gap, Sources};

#[derive(Debug, Default)]
pub struct Target {
    /// As the user named it.
    pub name: String,
    pub commit: Option<String>,
    /// The target's path from the root of its git work tree, ending in `/`, or empty.
    pub repository_prefix: String,
    pub sources: Sources,
    pub gaps: Vec<Gap>,
}

pub fn open(path: &Path) -> std::io::Result<Target> {
    Ok(Target { name: path.display().to_string(), ..Target::default() })
}
