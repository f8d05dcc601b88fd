//! Says which source was written in a language that we do not analyse.

use std::collections::BTreeMap;

use super::classify::has_word;
use super::paths;
use crate::gap::{Gap, READ_BY_HAND, READ_IF_USED, Weight};
use crate::source::{SourceFile, Sources};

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

/// How source imports the server side of an SDK.
const IMPORTS: [&str; 8] = [
    "rmcp::",
    "rust_mcp_sdk::",
    "io.modelcontextprotocol.server",
    "io.modelcontextprotocol.kotlin.sdk.server",
    "ModelContextProtocol.Server",
    "MCP::Server",
    "Mcp\\Server",
    "Hermes.Server",
];
/// The extensions of programs that are read as plain text.
const SCRIPTS: &str = "sh bash zsh ksh fish ps1 psm1 bat cmd vbs applescript scpt pl r jl tcl awk \
    groovy exs hs ml erl nim cr vb m el lisp rkt";

pub fn is_script(file: &SourceFile) -> bool {
    has_word(SCRIPTS, &paths::extension(&file.path).to_ascii_lowercase())
        || file.text.starts_with("#!")
}

/// Whether the file is one of the manifests above.
pub fn is_manifest(name: &str) -> bool {
    MANIFESTS.iter().any(|(ending, ..)| name.ends_with(ending))
}

pub fn reason(language: &str) -> String {
    format!("written in {language}; only TypeScript, JavaScript, Python and Go are analysed")
}

/// The target's own files in each language that we do not analyse.
#[derive(Default)]
pub struct Survey(BTreeMap<&'static str, Files>);

#[derive(Default)]
struct Files {
    paths: Vec<String>,
    imports_sdk: Option<(String, u32)>,
    names_calls: Option<(String, u32)>,
    /// Some file has the words of a server's answers, and not only those of a client's requests.
    answers: bool,
}

impl Survey {
    pub fn add(&mut self, language: &'static str, path: &str, file: Option<&SourceFile>) {
        let files = self.0.entry(language).or_default();
        files.paths.push(path.to_owned());
        let Some(file) = file else { return };
        let find = |word: &str| Some((path.into(), file.line_of(file.text.find(word)? as u32).0));
        let has = |words: &[&str]| words.iter().any(|word| file.text.contains(word));
        files.imports_sdk = files.imports_sdk.take().or_else(|| IMPORTS.into_iter().find_map(find));
        files.names_calls = files.names_calls.take().or_else(|| find("tools/call"));
        files.answers |= has(&["serverInfo", "server_info", "ServerInfo"])
            || has(&["inputSchema", "input_schema", "InputSchema", "tools/list"])
                && !has(&["clientInfo", "client_info", "ClientInfo"]);
    }

    pub fn gaps(self, sources: &Sources) -> Vec<Gap> {
        let server = |path: &str, line, language: &str| {
            let reason = format!("an MCP server {}", reason(language));
            let gap = Gap::new(path, Weight::Blocking, reason, READ_BY_HAND).hiding_surface();
            Gap { line: Some(line), ..gap }
        };
        let (mut gaps, mut told) = (Vec::new(), Vec::new());
        for (_, file) in sources.iter().filter(|(_, file)| !paths::is_incidental(&file.path)) {
            let line = |at: usize| file.line_of(at as u32).0;
            if let Some((_, languages, sdks)) =
                MANIFESTS.iter().find(|it| file.path.ends_with(it.0))
                && let Some(at) = sdks.iter().find_map(|sdk| dependency_at(&file.text, sdk))
            {
                let language = languages.iter().find(|it| self.0.contains_key(**it));
                gaps.push(server(&file.path, line(at), language.unwrap_or(&languages[0])));
                told.extend(language);
            } else if let Some(at) = script_server(file) {
                gaps.push(server(&file.path, line(at), "another language"));
            }
        }
        for (language, files) in self.0 {
            let sign = files.imports_sdk.or(files.names_calls.filter(|_| files.answers));
            if let Some((path, line)) = sign.filter(|_| !told.contains(&&language)) {
                gaps.push(server(&path, line, language));
                continue;
            }
            let reason = match files.paths.len() {
                1 => reason(language),
                count => format!("this and {} more files are {}", count - 1, reason(language)),
            };
            gaps.push(Gap::new(&files.paths[0], Weight::Remark, reason, READ_IF_USED));
        }
        gaps
    }
}

/// Many scripts send requests to try a server out, but only a server writes a tool's schema.
fn script_server(file: &SourceFile) -> Option<usize> {
    let writes_schema = || {
        let mut after = file.text.split("inputSchema").skip(1);
        after.any(|it| it.trim_start_matches(['"', '\'', '\\', ' ']).starts_with([':', '=']))
    };
    (file.language.is_none() && is_script(file) && writes_schema())
        .then(|| file.text.find("tools/call"))?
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
