//! Fetches a published package or a repository with the user's own npm, pip or git, so that their
//! mirrors and tokens apply. Each runs in an empty temporary folder, where no configuration of
//! the target can reach it, and in a way that runs none of the target's code.

mod answers;
mod dates;
mod git;
mod kept;
mod npm;
mod pip;
mod pypi;
mod record;
mod registry;
mod watched;

use std::io;
use std::path::Path;
use std::process::{Command, Stdio};

use super::Target;
pub use git::Address;
pub use registry::{Package, Served, default_registry};
pub(super) use registry::{fetch_dependency, resolve, resolve_at_once};

#[derive(Debug, PartialEq, Eq)]
pub enum Remote {
    Package(Package),
    Git(Address),
}

impl Remote {
    /// `None` when the name is meant as a path.
    pub fn named(name: &Path, offline: bool) -> io::Result<Option<Self>> {
        let remote = name.to_str().and_then(Self::parse).transpose()?;
        let is_local =
            |it: &Self| matches!(it, Self::Git(address) if address.url.starts_with("file://"));
        if offline && remote.as_ref().is_some_and(|it| !is_local(it)) {
            return Err(io::Error::other(
                "it has to be downloaded, which --offline forbids; \
                 --no-lookups downloads it and asks no other service",
            ));
        }
        Ok(remote)
    }

    fn parse(text: &str) -> Option<io::Result<Self>> {
        match text.split_once(':') {
            Some(("npm", spec)) => Some(registry::parse_npm(spec)),
            Some(("pypi", spec)) => Some(registry::parse_pypi(spec)),
            _ => Address::parse(text).map(|parsed| parsed.map(Self::Git)),
        }
    }

    pub fn open(&self, name: &str) -> io::Result<Target> {
        match self {
            Self::Git(address) => address.open(without_credentials(name)),
            Self::Package(package) => package.open(name),
        }
    }
}

fn scratch() -> io::Result<tempfile::TempDir> {
    tempfile::Builder::new().prefix("mcp-review-").tempdir()
}

/// Drops the `user:token@` of every URL in the text.
pub fn without_credentials(text: &str) -> String {
    let mut pieces = text.split("://");
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |done, piece| {
        let authority = piece.split(['/', ' ', '\n']).next().unwrap_or_default();
        format!("{done}://{}", &piece[authority.rfind('@').map_or(0, |at| at + 1)..])
    })
}

fn command(program: &str, folder: &Path) -> Command {
    let mut command = Command::new(program);
    command.current_dir(folder).stdin(Stdio::null());
    command
}

/// The standard output of a client. If it fails, the error quotes the end of what it said.
fn run(command: &mut Command) -> io::Result<Vec<u8>> {
    run_within(command, None)
}

/// With a limit, the client is stopped once it has written more bytes than that to its folder.
fn run_within(command: &mut Command, limit: Option<u64>) -> io::Result<Vec<u8>> {
    let program = command.get_program().to_string_lossy().into_owned();
    let output = match limit {
        Some(limit) => watched::output(command, limit),
        None => command.output(),
    };
    let output = output.map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => io::Error::new(
            error.kind(),
            format!("`{program}` is needed to download it, and is not on the PATH"),
        ),
        _ => error,
    })?;
    if output.status.success() {
        return Ok(output.stdout);
    }
    let said = without_credentials(&String::from_utf8_lossy(&output.stderr));
    let is_noise = |line: &str| {
        line.is_empty() || line.contains("log of this run") || line.starts_with("[notice]")
    };
    let lines: Vec<&str> = said.lines().map(str::trim).filter(|line| !is_noise(line)).collect();
    Err(io::Error::other(format!(
        "{program} failed: {}",
        lines[lines.len().saturating_sub(6)..].join("\n")
    )))
}

fn invalid(message: &str) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidInput, message)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_name_and_a_version_reach_a_package_manager() {
        for good in [
            "npm:@a/b",
            "npm:a@1.2.3-rc.1",
            "npm:a@latest",
            "pypi:A_b==1.0",
            "pypi:a@1",
            "npm:a@^1.2",
            "pypi:a>=1,<2",
        ] {
            assert!(Remote::parse(good).unwrap().is_ok(), "{good}");
        }
        let bad = "npm: npm:-g npm:a/b npm:./a npm:a@. npm:a@github:o/r npm:a@o/r npm:a@b.tgz \
            npm:a.tgz npm:a@file:. npm:a@~/b pypi:-e pypi:./a pypi:a@https://example.com/a.zip pypi:a.zip";
        for bad in bad.split_whitespace() {
            assert!(Remote::parse(bad).unwrap().is_err(), "{bad}");
        }
        assert!(Remote::parse("./npm:a").is_none() && Remote::parse(r"C:\server").is_none());
    }

    #[test]
    fn a_token_in_a_url_is_not_repeated() {
        let text = "fatal: https://me:token@example.com/a@v1 refused";
        assert_eq!(without_credentials(text), "fatal: https://example.com/a@v1 refused");
    }
}
