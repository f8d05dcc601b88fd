//! Runs the user's pip, wherever it is, or else one that their uv provides.

use std::path::Path;
use std::process::Command;
use std::{fs, io};

use super::{command, run, run_within};

const OPTIONS: [&str; 3] =
    ["--ignore-requires-python", "--disable-pip-version-check", "--no-input"];

/// `limit` is on the bytes of a download.
pub fn pip(folder: &Path, arguments: &[&str], limit: Option<u64>) -> io::Result<String> {
    let finish = |mut pip: Command| {
        let said = run_within(pip.args(arguments).args(OPTIONS), limit)?;
        Ok(String::from_utf8_lossy(&said).into_owned())
    };
    let is_absent = |error: &io::Error| {
        error.kind() == io::ErrorKind::NotFound || error.to_string().contains("No module named pip")
    };
    let mut results = installed(folder).map(finish);
    let result = results.find(|it: &io::Result<String>| !it.as_ref().is_err_and(is_absent));
    result.unwrap_or_else(|| finish(through_uv(folder)?))
}

/// The ways to start a pip that is already there.
pub fn installed(folder: &Path) -> impl Iterator<Item = Command> {
    ["pip", "pip3", "python3", "py"].into_iter().map(|program| {
        let mut pip = command(program, folder);
        if !program.starts_with("pip") {
            pip.args(["-m", "pip"]);
        }
        pip
    })
}

/// uv cannot list or download without building, so it runs pip, on the indexes that it uses itself.
fn through_uv(folder: &Path) -> io::Result<Command> {
    fs::write(folder.join("nothing.in"), "")?;
    let ask = ["pip", "compile", "nothing.in", "--emit-index-url", "--no-header"];
    let said = run(command("uv", folder).args(ask)).map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => {
            io::Error::other("`pip` or `uv` is needed to download it, and neither is on the PATH")
        }
        _ => error,
    })?;
    let said = String::from_utf8_lossy(&said);
    let mut uv = command("uv", folder);
    for (option, variable) in
        [("--index-url ", "PIP_INDEX_URL"), ("--extra-index-url ", "PIP_EXTRA_INDEX_URL")]
    {
        let urls = Vec::from_iter(said.lines().filter_map(|line| line.strip_prefix(option)));
        uv.envs((!urls.is_empty()).then(|| (variable, urls.join(" "))));
    }
    uv.args(["tool", "run", "--no-build", "pip"]);
    Ok(uv)
}
