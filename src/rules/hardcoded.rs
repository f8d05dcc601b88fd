//! `hardcoded-secret`: credentials that are committed with the code.

use indexmap::IndexMap;
use indexmap::map::Entry;

use super::Context;
use super::text::language;
use crate::facts::Step;
use crate::finding::{Finding, Results};
use crate::load::paths;
use crate::secrets::{self, Certainty, Secret};
use crate::severity::Severity;
use crate::source::{FileId, Span};

pub fn check(context: &Context, results: &mut Results) {
    let sources = context.program.sources;
    let (ids, files): (Vec<_>, Vec<_>) =
        sources.iter().filter(|(_, file)| !is_lockfile(&file.path)).unzip();
    let found = secrets::find_in(&files, &context.program.target.budget);
    let mut by_value = IndexMap::new();
    for (file, secrets) in ids.into_iter().zip(found).filter(|it| !it.1.is_empty()) {
        let source = &sources[file];
        let is_loaded = context.analysis.loaded.binary_search(&file).is_ok();
        let is_aside = !is_loaded && is_illustration(&source.path);
        results.secrets.extend(secrets::values(&source.text, &secrets));
        let is_told =
            |it: &&Secret| !matches!(it.certainty, Certainty::Placeholder | Certainty::Companion);
        let mut real: Vec<_> = secrets.iter().filter(is_told).collect();
        real.retain(|_| !context.program.target.is_uncommitted(&source.path));
        if is_aside || paths::is_outside(&source.path) && !is_loaded {
            // Tests and documents are full of invented values. One remark for each file will do.
            real.retain(|secret| secret.certainty == Certainty::Shape && is_aside);
            real.truncate(1);
        }
        for secret in real {
            let finding = committed(file, secret, is_aside);
            match by_value.entry((&source.text[secret.bytes.clone()], finding.severity)) {
                Entry::Vacant(entry) => drop(entry.insert(finding)),
                Entry::Occupied(first) => first
                    .into_mut()
                    .trace
                    .push(Step { span: finding.span, note: "the same value".into() }),
            }
        }
    }
    results.findings.extend(by_value.into_values());
}

fn is_lockfile(path: &str) -> bool {
    [".lock", "-lock.json", "-lock.yaml", "go.sum"].iter().any(|ending| path.ends_with(ending))
}

fn is_illustration(path: &str) -> bool {
    const MARKS: [&str; 10] =
        ["test", "tests", "spec", "example", "sample", "template", "mock", "md", "mdx", "rst"];
    let words = language::words_of(paths::name(path));
    let is_settings = path.split('/').next().is_some_and(|top| top.starts_with('.') && top != "..");
    paths::is_incidental(path) && !is_settings || words.iter().any(|word| MARKS.contains(&&**word))
}

fn committed(file: FileId, secret: &Secret, is_aside: bool) -> Finding {
    let (severity, doubt) = match secret.certainty {
        _ if is_aside => {
            (Severity::Low, Some("It is in a test or a document, and may be invented."))
        }
        Certainty::Shape => (Severity::High, None),
        Certainty::Guess => (Severity::Medium, Some("Whether the value is a live credential.")),
        _ => (Severity::Low, Some("Whether it is meant to be public, or only for local use.")),
    };
    let span = Span { file, start: secret.bytes.start as u32, end: secret.bytes.end as u32 };
    let title = format!("A secret is committed with the code: {}", secret.kind);
    Finding::new("hardcoded-secret", severity, span, title).with_doubt(doubt)
}
