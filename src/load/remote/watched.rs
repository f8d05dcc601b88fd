//! Runs a client that cannot be told how much it may download.

use std::io::{self, Read, Seek};
use std::path::Path;
use std::process::{Command, Output};
use std::time::Duration;

const PAUSE: Duration = Duration::from_millis(20);

pub fn output(command: &mut Command, limit: u64) -> io::Result<Output> {
    let folder = command.get_current_dir().map(Path::to_owned).unwrap_or_default();
    let mut streams = [tempfile::tempfile()?, tempfile::tempfile()?];
    command.stdout(streams[0].try_clone()?).stderr(streams[1].try_clone()?);
    let mut child = command.envs(["TMPDIR", "TEMP", "TMP"].map(|it| (it, &folder))).spawn()?;
    let status = loop {
        if let Some(status) = child.try_wait()? {
            break status;
        }
        let entries = ignore::WalkBuilder::new(&folder).standard_filters(false).build().flatten();
        if entries.filter_map(|it| it.metadata().ok()).any(|it| it.len() > limit) {
            child.kill().and(child.wait())?;
            return Err(too_large(limit));
        }
        std::thread::sleep(PAUSE);
    };
    let mut said = [Vec::new(), Vec::new()];
    for (stream, said) in streams.iter_mut().zip(&mut said) {
        stream.rewind().and(stream.read_to_end(said))?;
    }
    let [stdout, stderr] = said;
    Ok(Output { status, stdout, stderr })
}

pub fn too_large(limit: u64) -> io::Error {
    io::Error::new(io::ErrorKind::FileTooLarge, format!("it is over {} MB", limit >> 20))
}
