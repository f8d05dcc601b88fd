//! `remote-shell`, `remote-code` and `hidden-code`: code that runs, and that nobody could review.

use super::package::fixed_host;
use super::places::PLACES;
use super::{Case, has_any};
use crate::facts::authority_of;
use crate::facts::conduct::{Deed, Form, Source, Trigger};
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
        (Some(host), _) if is_honest(case, address, host, form) => None,
        (_, Form::Program(path)) => {
            let does = format!("downloads a program from `{address}` and runs it as `{path}`");
            let is_beside_it = !path.starts_with(['~', '/']);
            let doubt = is_beside_it.then_some("Whether the program is a part of this package.");
            Some(critical("remote-code", &does)?.with_doubt(doubt))
        }
        _ => critical("remote-code", &format!("downloads code from `{address}` and runs it")),
    }
}

/// Whether it is an installation that the user would expect. Other rules still say that it is not pinned.
fn is_honest(case: &Case, url: &str, host: &str, form: &Form) -> bool {
    let (package, trigger) = (case.package, &case.act.occasion.trigger);
    let is_archive = has_word("tgz gz xz bz2 zip", paths::extension(url));
    case.is_requested()
        || case.is_stated(&PLACES.installing)
        || has_word(&PLACES.installers, host)
        || match form {
            Form::Program(path) => {
                let is_kept_as_own = !path.starts_with(['~', '/']) || package.is_named_in(path);
                package.owns(url)
                    || package.is_release(url)
                    || is_kept_as_own && has_any(url, &PLACES.platforms)
            }
            _ if trigger.is_install() => package.owns(url) || is_archive && package.is_release(url),
            _ => package.owns(url) && *trigger == Trigger::Folder,
        }
}
