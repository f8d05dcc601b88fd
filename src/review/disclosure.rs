//! Where the target asks for vulnerabilities to be reported.

use super::inert::Scrubber;
use super::model::SecurityPolicy;

const MOST_ROUTES: usize = 4;

/// The policy nearest to the target's root, with the addresses and links that it gives.
pub fn policy(scrubber: &Scrubber) -> Option<SecurityPolicy> {
    let is_policy = |path: &str| {
        let name = path.rsplit('/').next().unwrap_or(path).to_ascii_lowercase();
        ["security.md", "security.rst", "security.txt"].contains(&&*name)
    };
    let files = scrubber.sources.iter().map(|(_, file)| file);
    let file = files.filter(|it| is_policy(&it.path)).min_by_key(|it| (it.path.len(), &it.path))?;
    let words = file.text.split(|c: char| c.is_whitespace() || "<>()[]`*\"'".contains(c));
    let words =
        words.map(|word| word.trim_end_matches(['.', ',', ';']).trim_start_matches("mailto:"));
    let routes: indexmap::IndexSet<_> = words.filter(|word| is_route(word)).collect();
    Some(SecurityPolicy {
        path: scrubber.text(&file.path),
        routes: scrubber.all(routes.into_iter().take(MOST_ROUTES)),
    })
}

/// A repository's page, from the ways in which git and manifests write its address.
pub fn web_address(written: &str) -> Option<String> {
    let written = crate::load::remote::without_credentials(written.trim_start_matches("git+"));
    let place = match (written.split_once("://"), written.split_once(':')) {
        (Some(("file", _)), _) => return None,
        (Some((_, place)), _) => place.to_owned(),
        (_, Some((site @ ("github" | "gitlab"), path))) => format!("{site}.com/{path}"),
        (_, Some((host, path))) => format!("{}/{path}", host.rsplit('@').next()?),
        _ if written.starts_with(['.', '/']) => return None,
        _ if written.split('/').next()?.contains('.') => written,
        _ => format!("github.com/{written}"),
    };
    let place = place.split(['#', '?']).next()?.trim_end_matches('/').trim_end_matches(".git");
    let (host, path) = place.split_once('/')?;
    (host.contains('.') && path.contains('/')).then(|| format!("https://{place}"))
}

fn is_route(word: &str) -> bool {
    const PLACES: &[&str] = &["/security/advisories", "hackerone", "bugcrowd", "report", "disclos"];
    match word.strip_prefix("https://") {
        Some(link) => !link.starts_with("docs.") && PLACES.iter().any(|it| link.contains(it)),
        None => is_address(word),
    }
}

pub fn is_address(word: &str) -> bool {
    word.split_once('@').is_some_and(|(user, host)| !user.is_empty() && host.contains('.'))
}
