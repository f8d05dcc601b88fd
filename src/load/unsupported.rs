//! Says which source was written in a language that we do not analyse.

use std::collections::BTreeMap;

use super::classify::Kind;
use super::paths;
use crate::gap::{Gap, READ_BY_HAND, READ_IF_USED, Weight};
use crate::source::Sources;

/// The end of a manifest's name, the languages that it builds, and how it names an MCP SDK.
const MANIFESTS: &[(&str, &[&str], &[&str])] = &[
    ("Cargo.toml", &["Rust"], &["rmcp", "rust-mcp-sdk", "mcp-server", "mcp-core", "mcp-sdk"]),
    ("pom.xml", JVM, JVM_SDKS),
    ("build.gradle", JVM, JVM_SDKS),
    ("build.gradle.kts", JVM, JVM_SDKS),
    ("libs.versions.toml", JVM, JVM_SDKS),
    (".csproj", &["C#"], &["ModelContextProtocol"]),
    (".fsproj", &["F#"], &["ModelContextProtocol"]),
    ("Gemfile", &["Ruby"], RUBY_SDKS),
    (".gemspec", &["Ruby"], RUBY_SDKS),
    ("composer.json", &["PHP"], &["mcp/sdk", "php-mcp/server", "laravel/mcp", "mcp-sdk-php"]),
    ("Package.swift", &["Swift"], &["modelcontextprotocol/swift-sdk"]),
    ("pubspec.yaml", &["Dart"], &["dart_mcp", "mcp_dart"]),
    ("mix.exs", &["Elixir"], &["hermes_mcp", "anubis_mcp"]),
];
const JVM: &[&str] = &["Java", "Kotlin", "Scala", "Clojure"];
const JVM_SDKS: &[&str] =
    &["io.modelcontextprotocol", "spring-ai-starter-mcp-server", "quarkus-mcp-server"];
const RUBY_SDKS: &[&str] = &["'mcp'", "\"mcp\"", "fast-mcp"];

/// Whether the file is one of the manifests above.
pub fn is_manifest(name: &str) -> bool {
    MANIFESTS.iter().any(|(ending, ..)| name.ends_with(ending))
}

pub fn reason(language: &str) -> String {
    format!("written in {language}; only TypeScript, JavaScript, Python and Go are analysed")
}

pub fn gaps(sources: &Sources, files: &[(String, Kind)]) -> Vec<Gap> {
    let mut by_language: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for (path, kind) in files {
        if let Kind::Unsupported(language) = kind
            && !paths::is_incidental(path)
        {
            by_language.entry(language).or_default().push(path);
        }
    }
    let mut gaps = Vec::new();
    for (_, file) in sources.iter().filter(|(_, file)| !paths::is_incidental(&file.path)) {
        let Some((_, languages, sdks)) = MANIFESTS.iter().find(|it| file.path.ends_with(it.0))
        else {
            continue;
        };
        let Some(at) = sdks.iter().find_map(|sdk| dependency_at(&file.text, sdk)) else { continue };
        let language = languages.iter().find(|it| by_language.contains_key(**it));
        let reason = format!("an MCP server {}", reason(language.unwrap_or(&languages[0])));
        let gap = Gap::new(&file.path, Weight::Blocking, reason, READ_BY_HAND);
        gaps.push(Gap { line: Some(file.line_of(at as u32).0), ..gap });
    }
    for (language, paths) in by_language {
        let reason = match paths.len() {
            1 => reason(language),
            count => format!("this and {} more files are {}", count - 1, reason(language)),
        };
        gaps.push(Gap::new(paths[0], Weight::Remark, reason, READ_IF_USED));
    }
    gaps
}

/// Where the name starts a word, on a line that is not the project's own name or description.
fn dependency_at(text: &str, sdk: &str) -> Option<usize> {
    let mut start = 0;
    text.split_inclusive('\n').find_map(|line| {
        start += line.len();
        let is_prose = ["name", "description", "keywords", "repository", "homepage", "#", "//"]
            .iter()
            .any(|key| line.trim_start().trim_start_matches('"').starts_with(key));
        let at = line.find(sdk).filter(|_| !is_prose)?;
        let starts_word = !line[..at].ends_with(|c: char| c.is_alphanumeric() || c == '-');
        starts_word.then_some(start - line.len())
    })
}
