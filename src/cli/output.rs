//! Where reports go: standard output, or files that are replaced whole or not at all.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::error::Error;
use crate::report::Format;

pub struct Destination {
    pub format: Format,
    /// `None` for standard output.
    pub file: Option<PathBuf>,
}

/// `--format` decides for a single file, and for files whose extension names no format.
pub fn destinations(format: Option<Format>, files: &[PathBuf]) -> Result<Vec<Destination>, Error> {
    if files.is_empty() {
        return Ok(vec![Destination { format: format.unwrap_or(Format::Terminal), file: None }]);
    }
    files
        .iter()
        .map(|file| {
            let inferred = Format::of_file(file);
            let format = if files.len() == 1 { format.or(inferred) } else { inferred.or(format) };
            let format = format.ok_or_else(|| Error::UnknownExtension(file.clone()))?;
            Ok(Destination { format, file: Some(file.clone()) })
        })
        .collect()
}

/// Wide terminals get a little more, but long lines are hard to read.
pub fn width(file: Option<&Path>) -> usize {
    let terminal = terminal_size::terminal_size_of(io::stdout()).filter(|_| file.is_none());
    terminal.map_or(80, |(width, _)| usize::from(width.0).clamp(60, 110))
}

pub fn read(path: &Path) -> Result<String, Error> {
    fs::read_to_string(path).map_err(|error| Error::Read(path.into(), error))
}

/// Colour is kept only for a terminal that wants it.
pub fn write(file: Option<&Path>, text: &str) -> Result<(), Error> {
    match file {
        Some(path) => {
            let plain = anstream::adapter::strip_str(text).to_string();
            replace(path, &plain).map_err(|error| Error::Write(path.into(), error))
        }
        None => match anstream::stdout().lock().write_all(text.as_bytes()) {
            // A reader such as `head` has seen all that it wants.
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
                Err(Error::Write("standard output".into(), error))
            }
            _ => Ok(()),
        },
    }
}

fn replace(path: &Path, text: &str) -> io::Result<()> {
    // A device or a pipe cannot be renamed over.
    if fs::metadata(path).is_ok_and(|metadata| !metadata.is_file()) {
        return fs::write(path, text);
    }
    let mut temporary = path.as_os_str().to_owned();
    temporary.push(format!(".{}.tmp", std::process::id()));
    let mut file = fs::File::create_new(&temporary)?;
    let written = file.write_all(text.as_bytes());
    drop(file);
    written.and_then(|()| fs::rename(&temporary, path)).inspect_err(|_| {
        let _ = fs::remove_file(&temporary);
    })
}
