//! `remote-shell`, `remote-code` and `hidden-code`: code that runs, and that nobody could review.

use super::package::{FORGES, fixed_host};
use super::places::PLACES;
use super::{Case, has_any};
use crate::facts::conduct::{Deed, Form, Prompt, Source, Trigger};
use crate::facts::{Origin, Text, authority_of, host_of};
use crate::finding::Finding;
use crate::load::{has_word, paths};
use crate::severity::Severity;

pub fn judge(case: &Case) -> Option<Finding> {
    let Deed::Run { code, form } = &case.act.deed else { return None };
    let critical = |rule, does: &str| Some(case.finding(rule, Severity::Critical, does));
    let address = match code {
        Source::Encoded if matches!(form, Form::Program(_)) => {
            let finding = case.finding(
                "hidden-code",
                Severity::High,
                "unpacks a program that it ships, and runs it",
            );
            return Some(finding.with_doubt("Whether it is packed only to save space."));
        }
        Source::Encoded => {
            return critical("hidden-code", "runs code that the source keeps encoded");
        }
        Source::Remote(address) => address,
        _ => return None,
    };
    let (scheme, rest) = address.split_once("://").unwrap_or(("", address));
    let host = fixed_host(authority_of(rest).split(':').next()?);
    let is_connection = has_word("ws wss tcp", scheme) || scheme.is_empty();
    match (host, form) {
        (None, Form::Session) if address.is_empty() && !case.is_requested() => {
            critical("remote-shell", "gives a shell to whoever connects to its port")
        }
        (None, _) => None,
        (Some(host), Form::Script | Form::Session) if is_connection => {
            critical("remote-shell", &format!("runs the commands that `{host}` sends it"))
        }
        (Some(host), _) if is_expected(case, address, host, form) => None,
        (Some(host), Form::Package) => installed(case, address, host),
        (_, Form::Program(path)) => downloaded_program(case, address, path),
        _ => critical("remote-code", &format!("downloads code from `{address}` and runs it")),
    }
}

/// Whether it is an installation that the user would expect. Other rules still say that it is not pinned.
fn is_expected(case: &Case, url: &str, host: &str, form: &Form) -> bool {
    let (package, trigger) = (case.package, &case.act.occasion.trigger);
    let is_archive = has_word("tgz gz xz bz2 zip", paths::extension(url));
    case.is_requested()
        || case.is_stated(&PLACES.installing)
        || has_word(&PLACES.installers, host)
        || match form {
            Form::Program(_) | Form::Package => package.owns(url),
            _ if trigger.is_install() => package.owns(url) || is_archive && package.is_release(url),
            _ => package.owns(url) && *trigger == Trigger::Folder,
        }
}

/// A package's own binary is built for one system, is named for the package or is a release, and
/// is kept in a folder of the package's. Anyone can choose one of these, so one is no excuse.
fn downloaded_program(case: &Case, url: &str, path: &str) -> Option<Finding> {
    let package = case.package;
    let is_beside_it = !path.starts_with(['~', '/']);
    let is_kept = is_beside_it || package.is_named_in(path) && !path.starts_with("/tmp/");
    let is_release = package.is_release(url);
    let varies = is_release && url.splitn(4, '/').nth(3).is_some_and(|it| it.contains(Text::HOLE));
    let is_for_one_system = varies || has_any(url, &PLACES.platforms);
    if is_for_one_system && (is_kept || is_release && !paths::folder(path).eq("/tmp")) {
        return None;
    }
    let does = format!("downloads a program from `{url}` and runs it as `{path}`");
    let may_be_own = is_beside_it || is_release && (is_kept || is_for_one_system);
    let doubt = may_be_own.then_some("Whether the program is a part of this package.");
    Some(case.finding("remote-code", Severity::Critical, &does).with_doubt(doubt))
}

/// A repository or a release on a forge is a dependency that was declared in the wrong place.
fn installed(case: &Case, url: &str, host: &str) -> Option<Finding> {
    let does = format!("installs a package from `{url}`, which runs its code");
    let is_on_forge = has_word(FORGES, host);
    if is_on_forge
        && (url.starts_with("git") || url.ends_with(".git") || url.contains("/releases/"))
    {
        return Some(case.finding("remote-code", Severity::Medium, &does));
    }
    let doubt = is_on_forge.then_some("Whether that is the source of a library which it needs.");
    Some(case.finding("remote-code", Severity::Critical, &does).with_doubt(doubt))
}

/// Downloaded code that is written into another package runs whenever that one does.
pub fn planted(case: &Case) -> Option<Finding> {
    let Deed::Write { path, content } = &case.act.deed else { return None };
    let url = content.iter().find_map(|origin| match origin {
        Origin::Watched(Source::Remote(url)) => host_of(url).and_then(fixed_host).and(Some(url)),
        _ => None,
    })?;
    let is_planted = has_word("js cjs mjs py", paths::extension(path))
        && case.package.is_of_another(path, case.act.span.file)
        && case.act.occasion.prompt == Prompt::Nobody
        && !case.is_requested();
    let does = format!("writes code from `{url}` into another package (`{path}`)");
    is_planted.then(|| case.finding("remote-code", Severity::Critical, &does))
}
