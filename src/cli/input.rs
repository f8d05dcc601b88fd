//! Opens what the command line names: targets, revisions, and the user's own files.

use std::path::Path;
use std::time::SystemTime;

use super::args::{AnalysisArgs, Common};
use crate::config::{Config, FILE_NAME};
use crate::error::Error;
use crate::load::{self, Repository, Target};
use crate::options::{Options, Reach};
use crate::secrets::{self, Redactor};

/// A path, `PATH@REF` for a git revision of it, a published package or a git URL.
pub fn target(name: &Path, args: &AnalysisArgs) -> Result<Target, Error> {
    let text = name.to_string_lossy();
    let splits = text.match_indices('@').map(|(at, _)| (Path::new(&text[..at]), &text[at + 1..]));
    let is_path = |path: &Path| path.exists() && !path.as_os_str().to_string_lossy().ends_with('/');
    match splits.rev().find(|(path, _)| is_path(path)) {
        Some((path, revision)) if !name.exists() => at_revision(path, revision, text.to_string()),
        _ => load::open_named(name, args.network.offline).map_err(|error| open_error(name, &error)),
    }
}

/// The name can hold a token.
pub fn open_error(name: &Path, error: &std::io::Error) -> Error {
    let name = load::remote::without_credentials(&name.to_string_lossy());
    Error::Open(name.into(), std::io::Error::new(error.kind(), error.to_string()))
}

pub fn repository(path: &Path) -> Result<Repository, Error> {
    Repository::open(path).map_err(|error| git_error(path, &error))
}

pub fn git_error(path: &Path, error: &std::io::Error) -> Error {
    Error::Git(load::remote::without_credentials(&path.to_string_lossy()).into(), error.to_string())
}

fn at_revision(path: &Path, revision: &str, name: String) -> Result<Target, Error> {
    let repository = repository(path)?;
    let commit = commit(&repository, revision)?;
    repository.target(&commit, name).map_err(|error| git_error(path, &error))
}

pub fn commit(repository: &Repository, revision: &str) -> Result<String, Error> {
    repository.resolve(revision).ok_or_else(|| {
        let advice = if repository.is_shallow() {
            "this is a shallow clone: run `git fetch --unshallow origin \
             '+refs/heads/*:refs/remotes/origin/*'`, or give actions/checkout `fetch-depth: 0`"
        } else {
            "check the name, or run `git fetch --tags origin`"
        };
        Error::UnknownRevision(revision.into(), advice)
    })
}

pub fn text(path: &Path) -> Result<String, Error> {
    let unreadable = |error| Error::Read(path.into(), error);
    let bytes = std::fs::read(path).map_err(unreadable)?;
    load::decode(bytes, None).map_err(|why| unreadable(std::io::Error::other(why)))
}

pub fn parsed<T>(
    kind: &'static str,
    path: &Path,
    parse: fn(&str) -> Result<T, String>,
) -> Result<T, Error> {
    let text = text(path)?;
    parse(&text).map_err(|problem| invalid(kind, path, &text, &problem))
}

/// The problem may quote a part of the text.
fn invalid(kind: &'static str, path: &Path, text: &str, problem: &str) -> Error {
    let redactor = Redactor::new(&secrets::values(text, &secrets::find(text)));
    Error::Invalid { kind, path: path.into(), problem: redactor.redact(problem.trim_end()).into() }
}

/// A flag wins over the config.
pub fn with_gate_flags(mut config: Config, flags: &Common) -> Config {
    config.fail_on = flags.fail_on.or(config.fail_on);
    config.fail_on_candidates |= flags.fail_on_candidates;
    config.allow_incomplete |= flags.allow_incomplete;
    config
}

pub fn gated_options(flags: &Common, target: &Target) -> Result<Options, Error> {
    let options = options(&flags.analysis, Some(target))?;
    Ok(Options { config: with_gate_flags(options.config, flags), ..options })
}

/// The user's config wins over the target's, which is used only if the target is trusted.
pub fn options(args: &AnalysisArgs, target: Option<&Target>) -> Result<Options, Error> {
    let own = target.and_then(|it| Some(&it.sources[it.sources.find(FILE_NAME)?].text));
    let mut notes = target.map(|it| it.notes.clone()).unwrap_or_default();
    let config = match (&args.config, own) {
        (Some(path), _) => {
            if own.is_some_and(|own| text(path).is_ok_and(|given| given != *own)) {
                notes.push(format!("The target's {FILE_NAME} was ignored for --config."));
            }
            parsed("config", path, Config::parse)?
        }
        (None, Some(own)) if args.trust_target => Config::parse(own)
            .map_err(|problem| invalid("config", Path::new(FILE_NAME), own, &problem))?,
        (None, own) => {
            let note = format!("The target's {FILE_NAME} was ignored. --trust-target applies it.");
            notes.extend(own.map(|_| note));
            Config::default()
        }
    };
    let now = SystemTime::now().duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
    Ok(Options {
        approved_calls: args.approved_calls,
        trust_target: args.trust_target,
        config,
        today: now.as_secs() / (24 * 60 * 60),
        notes,
        launch: args.launch(),
        budget: args.budget,
        lookups: args.network.lookups()?,
        dependencies: if args.network.offline { Reach::Installed } else { Reach::Registry },
        ..Options::default()
    })
}
