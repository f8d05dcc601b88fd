//! `typosquat`: a name that is one slip away from a well-known MCP package.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use super::Project;
use crate::finding::{Finding, Results};
use crate::load::manifest::Ecosystem;
use crate::severity::Severity;

/// By OSV's name for the ecosystem.
static POPULAR: LazyLock<BTreeMap<String, Vec<String>>> = LazyLock::new(|| {
    toml::from_str(include_str!("../../../rules/popular.toml")).expect("the list is tested")
});
/// Shorter names have too many honest neighbours.
const SHORTEST: usize = 7;

pub fn check(project: &Project, results: &mut Results) {
    for manifest in &project.manifests {
        let served = project.view.target.release.as_ref().map(|release| &release.name);
        let own = served.or(manifest.name.as_ref()).filter(|_| !manifest.private);
        let dependencies = manifest.dependencies.iter().map(|it| (&it.name, "The dependency"));
        let names = own.map(|name| (name, "The package name")).into_iter().chain(dependencies);
        let suspects = names.filter_map(|it| Some((it, imitated(manifest.ecosystem, it.0)?)));
        for ((name, what), (known, severity)) in suspects.take(super::MAX_PER_MANIFEST) {
            let span = project.locate_name(manifest.file, "", name);
            let title = format!("{what} `{name}` resembles `{known}`");
            let doubt = "whether the likeness is meant, and who publishes it";
            let finding = Finding::new("typosquat", severity, span, title);
            results.findings.push(finding.with_doubt(doubt));
        }
    }
}

fn imitated(ecosystem: Ecosystem, name: &str) -> Option<(&'static str, Severity)> {
    let popular = POPULAR.get(ecosystem.name())?;
    // Only its owner can publish under a scope, so a known owner imitates nobody.
    let is_known =
        |it: &String| it == name || owner(it).is_some_and(|known| Some(known) == owner(name));
    if name.len() > 214 || popular.iter().any(is_known) {
        return None;
    }
    let folded = skeleton(name);
    popular.iter().filter(|known| known.len() >= SHORTEST).find_map(|known| {
        let owners = owner(name).zip(owner(known)).filter(|(_, known)| known.len() > SHORTEST + 4);
        if owners.is_some_and(|(a, b)| {
            a.len() > SHORTEST && strsim::osa_distance(&skeleton(a), &skeleton(b)) <= 1
        }) {
            return Some((known.as_str(), Severity::High));
        }
        let known_folded = skeleton(known);
        let is_near = folded.len().abs_diff(known_folded.len()) <= 1
            && strsim::osa_distance(&folded, &known_folded) <= 1;
        (is_near && !differs_by_a_short_word(name, known))
            .then_some((known.as_str(), Severity::Medium))
    })
}

/// An npm scope, or the account in a Go module's path.
fn owner(name: &str) -> Option<&str> {
    let path = name.strip_prefix('@').or(name.strip_prefix("github.com/"))?;
    path.split_once('/').map(|(owner, _)| owner)
}

/// What the eye keeps of a name.
fn skeleton(name: &str) -> String {
    let plain = name.to_ascii_lowercase().replace(['-', '_', '.', '@', '/'], "");
    plain.replace("rn", "m").replace('0', "o").replace('1', "l")
}

/// `mcp-server-gist` is a different word from `mcp-server-git`, not a slip.
fn differs_by_a_short_word(a: &str, b: &str) -> bool {
    let words = |name| str::split(name, ['-', '_', '.', '/']);
    let mut pairs = words(a).zip(words(b));
    words(a).count() == words(b).count()
        && pairs.any(|(a, b)| b.len() <= 4 && b != "mcp" && skeleton(a) != skeleton(b))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slips_are_found_and_neighbours_are_not() {
        use Ecosystem::{Go, Npm, PyPI};
        for (ecosystem, name, expected) in [
            (Npm, "@modelcontextprotoco1/anything", Some(Severity::High)),
            (Npm, "modelcontextprotocol-sdk", Some(Severity::Medium)),
            (PyPI, "mcp-sever-fetch", Some(Severity::Medium)),
            (Go, "github.com/mark3lab/mcp-go", Some(Severity::Medium)),
            (Npm, "@modelcontextprotocol/server-new", None),
            (Npm, "@someone/server-filesystem", None),
            (PyPI, "mcp-server-gist", None),
            (PyPI, "mcp-server-fetch", None),
            (PyPI, "mcpo", None),
        ] {
            assert_eq!(imitated(ecosystem, name).map(|it| it.1), expected, "{name}");
        }
    }
}
