//! Writes files: all of them whole, or none.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use tempfile::NamedTempFile;

use crate::error::Error;

/// Whether it is written into, since it cannot be renamed over.
pub fn is_stream(path: &Path) -> bool {
    let is_special = fs::metadata(path).is_ok_and(|it| !it.is_file() && !it.is_dir());
    // These lead to whatever standard output is, which may be a plain file.
    let aliases = ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc/self"];
    is_special || aliases.iter().any(|it| path.starts_with(it))
}

pub fn check_writable(path: &Path) -> Result<(), Error> {
    let staged = if is_stream(path) { Ok(()) } else { stage(path, "").map(drop) };
    staged.map_err(|error| Error::Write(path.into(), error))
}

pub fn write_all(files: &[(&Path, String)]) -> Result<(), Error> {
    let mut staged = Vec::new();
    for (path, text) in files {
        let plain = anstream::adapter::strip_str(text).to_string();
        let file = (!is_stream(path)).then(|| stage(path, &plain)).transpose();
        staged.push((path, plain, file.map_err(|error| Error::Write(path.into(), error))?));
    }
    for (path, text, file) in staged {
        let written = match file {
            Some(file) => file.persist(path).map(drop).map_err(|failure| failure.error),
            None => append(path, &text),
        };
        written.map_err(|error| Error::Write(path.into(), error))?;
    }
    Ok(())
}

fn append(path: &Path, text: &str) -> io::Result<()> {
    fs::File::options().append(true).open(path)?.write_all(text.as_bytes())
}

pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|it| *it != "").unwrap_or(Path::new("."))
}

/// A link is replaced and not followed, since a target can put one where a report usually goes.
fn stage(path: &Path, text: &str) -> io::Result<NamedTempFile> {
    let existing = fs::symlink_metadata(path).ok().filter(|it| !it.is_symlink());
    match &existing {
        _ if path.is_dir() || path.as_os_str().to_string_lossy().ends_with('/') => {
            return Err(io::ErrorKind::IsADirectory.into());
        }
        Some(it) if it.permissions().readonly() => return Err(io::Error::other("it is read-only")),
        _ => {}
    }
    let create = |temporary: &Path| fs::File::create_new(temporary);
    let file = tempfile::Builder::new().prefix(".mcp-review-").make_in(folder_of(path), create);
    let mut file = file.map_err(|error| io::Error::from(error.kind()))?;
    if let Some(existing) = existing {
        file.as_file().set_permissions(existing.permissions())?;
    }
    file.write_all(text.as_bytes())?;
    Ok(file)
}
