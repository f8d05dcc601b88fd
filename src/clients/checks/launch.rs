//! `unpinned-launch`, `plain-http`, and the credentials that are written in a config.

use url::{Host, Url};

use super::{Subject, span};
use crate::clients::command::{Floating, Runs};
use crate::clients::word::Word;
use crate::finding::Finding;
use crate::review::Remark;
use crate::secrets::{self, Certainty, is_credential_name};
use crate::severity::Severity;

pub fn floating(subject: &Subject) -> Vec<Remark> {
    let (runs, target) = (&subject.entry.command.runs, &subject.review.target);
    let remark = |Floating { launcher, name }: &Floating| {
        let shown = name.shown();
        let title =
            format!("`{}` has `{launcher}` run `{shown}` with no fixed version", subject.name());
        let change = match (runs, &target.version, &target.commit) {
            (Runs::Container { .. }, ..) => "pin its image by digest".into(),
            (Runs::Package(package), Some(version), _) if package.name == name.text => {
                format!("pin it to `{version}`")
            }
            (Runs::Repository(_), _, Some(commit)) => {
                format!("pin it to `{}`", commit.get(..12).unwrap_or(commit))
            }
            _ => format!("pin `{shown}`"),
        };
        // A tag can be moved, but one that names a release seldom is.
        let tag = name.text.rsplit_once(':').map(|it| it.1.trim_start_matches('v'));
        let has_release_tag =
            tag.is_some_and(|it| it.starts_with(|c: char| c.is_ascii_digit()) && !it.contains('/'));
        let severity = if has_release_tag { Severity::Low } else { Severity::Medium };
        Remark::new(
            Finding::new("unpinned-launch", severity, span(&name.bytes), title),
            shown,
            change,
        )
    };
    // A project's own copy is fixed by its lockfile.
    let is_own_copy = |it: &&Floating| {
        matches!(runs, Runs::Package(package) if package.name == it.name.text)
            && subject.unreviewed.is_none()
            && target.version.is_none()
    };
    subject.entry.command.floating.iter().filter(|it| !is_own_copy(it)).map(remark).collect()
}

pub fn plain_http(subject: &Subject) -> Vec<Remark> {
    let (name, command) = (subject.name(), &subject.entry.command);
    let remark = |word: &Word, url: &Url, severity, title: String, doubt: Option<&str>| {
        let finding =
            Finding::new("plain-http", severity, span(&word.bytes), title).with_doubt(doubt);
        Remark::new(finding, &url.origin().ascii_serialization(), "use HTTPS")
    };
    if let Runs::Remote(remote) = &command.runs {
        let judged = unencrypted(&remote.url).map(|url| {
            let host = url.host_str().unwrap_or_default();
            let (severity, title) = if remote.sends_credential || has_credential(&url) {
                (Severity::High, format!("`{name}` sends a credential to `{host}` over plain HTTP"))
            } else {
                (Severity::Medium, format!("`{name}` reaches `{host}` over plain HTTP"))
            };
            remark(&remote.url, &url, severity, title, None)
        });
        return Vec::from_iter(judged);
    }
    let flags = command
        .arguments
        .iter()
        .filter(|it| it.text.starts_with('-'))
        .filter_map(|it| it.text.split('=').next());
    let mut names = command.environment.keys().map(|it| &**it).chain(flags);
    let is_given_credential = names.any(|it| is_credential_name(&it.replace('-', "_")));
    let is_proxy = |name: &str| name.to_ascii_lowercase().contains("proxy");
    let values = command
        .environment
        .iter()
        .filter(|it| !is_proxy(it.0))
        .map(|it| it.1)
        .chain(&command.arguments);
    let judged = values.filter_map(|word| {
        let value = word
            .text
            .split_once('=')
            .filter(|it| it.0.starts_with('-'))
            .map_or(&*word.text, |it| it.1);
        let url = unencrypted(&word.with(value))
            .filter(|it| is_given_credential || has_credential(it))?;
        let title = format!(
            "`{name}` is given a credential, and a plain HTTP address at `{}`",
            url.host_str()?
        );
        let doubt = (!has_credential(&url))
            .then_some("Whether the server sends the credential to that address.");
        Some(remark(word, &url, Severity::Medium, title, doubt))
    });
    judged.collect()
}

/// Traffic that stays on this machine needs no encryption.
fn unencrypted(word: &Word) -> Option<Url> {
    let url =
        Url::parse(word.text.trim()).ok().filter(|it| matches!(it.scheme(), "http" | "ws"))?;
    let is_local = match url.host()? {
        Host::Domain(name) => {
            name == "localhost"
                || name.ends_with(".localhost")
                || name == "host.docker.internal"
                || name.contains(['$', '{'])
        }
        Host::Ipv4(address) => address.is_loopback() || address.is_unspecified(),
        Host::Ipv6(address) => address.is_loopback() || address.is_unspecified(),
    };
    (!is_local).then_some(url)
}

fn has_credential(url: &Url) -> bool {
    url.password().is_some()
        || url.query_pairs().any(|(name, _)| name == "key" || is_credential_name(&name))
        || !secrets::find(url.as_str()).is_empty()
}

pub fn credentials(subject: &Subject) -> Vec<Remark> {
    let (written, repository) = (&subject.entry.credentials, subject.config.repository.as_ref());
    let repository = repository.filter(|_| !written.is_empty());
    let committed = repository.and_then(|it| it.file_at("HEAD")).unwrap_or_default();
    let will_be_committed = repository.is_some_and(|it| !it.ignores_file());
    let remarks = written.iter().map(|credential| {
        let (name, kind) = (subject.name(), credential.kind);
        let shown = format!("{} <redacted: {kind}>", credential.name);
        let (rule, severity, place) = match credential.certainty {
            Certainty::Harmless => ("cleartext-credential", Severity::Info, "in plain text"),
            _ if committed.contains(&credential.value) => ("hardcoded-secret", Severity::High, "in a committed file"),
            _ if will_be_committed => ("hardcoded-secret", Severity::High, "in a file that git does not ignore"),
            _ => ("cleartext-credential", Severity::Low, "in plain text"),
        };
        let title = format!("A secret of `{name}` is written {place}: {kind}");
        let finding = Finding {
            fix: Some("Refer to a variable or to the client's own store of secrets. Revoke the credential if the file was ever shared.".into()),
            ..Finding::new(rule, severity, span(&credential.bytes), title)
        };
        Remark::new(finding, shown.trim(), "move its secret out of the file")
    });
    remarks.collect()
}
