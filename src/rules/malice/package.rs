//! What the target says of itself, by which a host or an act can be its own business.

use std::collections::BTreeSet;

use super::has_any;
use super::places::PLACES;
use crate::facts::conduct::Conduct;
use crate::facts::{Analysis, Text, host_of};
use crate::link::Program;
use crate::load::{has_word, paths};
use crate::rules::Context;
use crate::rules::behaviour::exfiltration::{Known, is_named_in};
use crate::rules::text::language::words_of;
use crate::source::FileId;

/// Hosts on which the first name of a path says whose it is.
pub const FORGES: &str =
    "github.com raw.githubusercontent.com codeload.github.com gitlab.com bitbucket.org";
const COMMON_WORDS: &str = "mcp server servers node cli bin lib api app com github tool tools";

pub struct Package<'a> {
    pub analysis: &'a Analysis,
    pub conduct: &'a Conduct,
    pub program: &'a Program<'a>,
    pub readmes: Vec<(FileId, &'a str)>,
    /// The telling words of its names.
    words: BTreeSet<String>,
    versions: Vec<String>,
    /// Its names and descriptions.
    summary: String,
    /// Its repositories and home pages.
    homes: Vec<String>,
    servers: Vec<Known<'a>>,
}

impl<'a> Package<'a> {
    pub fn of(context: &Context<'a>, conduct: &'a Conduct) -> Self {
        let (view, analysis) = (context.program.target.view(), context.analysis);
        let (mut names, mut summary) = (String::new(), String::new());
        let (mut versions, mut homes) = (Vec::new(), Vec::new());
        for manifest in crate::load::supply::projects(&view) {
            names.extend(manifest.name.iter().flat_map(|name| [name, " "]));
            versions.extend(manifest.version.clone());
            homes.extend(manifest.repository.clone());
            if paths::name(&view.sources[manifest.file].path) == "package.json" {
                let package = view.document(manifest.file).unwrap_or_default();
                summary.extend([package["description"].as_str().unwrap_or_default(), " "]);
                homes.extend(package["homepage"].as_str().map(String::from));
            }
        }
        let is_telling = |word: &String| word.len() > 2 && !has_word(COMMON_WORDS, word);
        let words = words_of(&names).into_iter().filter(is_telling).collect();
        let is_readme = |path: &str| {
            let name = paths::name(path).to_ascii_lowercase();
            !paths::is_incidental(path)
                && (name.starts_with("readme") || has_word("metadata pkg-info", &name))
        };
        let files = context.program.sources.iter().filter(|(_, it)| is_readme(&it.path));
        let readmes = files.map(|(id, file)| (id, &*file.text)).collect();
        let servers =
            analysis.servers.iter().filter(|_| !conduct.acts.is_empty()).map(Known::of).collect();
        Self {
            analysis,
            conduct,
            program: context.program,
            readmes,
            words,
            versions,
            summary: summary + &names,
            homes,
            servers,
        }
    }

    pub fn declares(&self, words: &str) -> bool {
        has_any(&self.summary, words)
    }

    /// Whether the host bears the package's name, or is that of its home page.
    pub fn owns_host(&self, host: &str) -> bool {
        let is_home = |home: &str| {
            host == home || host.ends_with(&format!(".{}", home.trim_start_matches("www.")))
        };
        self.words.iter().any(|word| is_named_in(word, host))
            || !has_word(FORGES, host)
                && self.homes.iter().filter_map(|it| host_of(it)).any(is_home)
    }

    pub fn is_named_in(&self, name: &str) -> bool {
        words_of(name).iter().any(|word| self.words.contains(word))
    }

    pub fn works_with(&self, host: &str) -> bool {
        self.owns_host(host) || self.servers.iter().any(|known| known.is_service(host))
    }

    /// The same for an address, which may also be in the package's own repository.
    pub fn owns(&self, url: &str) -> bool {
        let owner = |url: &str| {
            let path = url.split_once("://").map_or(url, |it| it.1).split_once(['/', ':'])?.1;
            Some(paths::parts(path).next()?.to_lowercase())
        };
        host_of(url).is_some_and(|host| {
            self.owns_host(host)
                || has_word(FORGES, host) && self.homes.iter().any(|home| owner(home) == owner(url))
        })
    }

    /// Whether the address is that of a release, or has the package's name or version in it.
    pub fn is_release(&self, url: &str) -> bool {
        let lower = url.to_lowercase();
        host_of(url).is_some_and(|host| has_word(FORGES, host)) && url.contains("/releases/")
            || self.words.iter().chain(&self.versions).any(|word| lower.contains(word))
    }

    /// Whether a path that a file writes to leads into another installed package.
    pub fn is_of_another(&self, path: &str, writer: FileId) -> bool {
        let path = path.replace('\\', "/");
        let names: Vec<_> = paths::parts(&path).collect();
        let (own, project) = (&self.program.sources[writer].path, self.program.project_of(writer));
        let depth = paths::parts(own).count()
            - paths::parts(project).count().min(paths::parts(own).count());
        let is_installed = names.iter().any(|it| has_word("node_modules site-packages", it));
        let leaves = names.iter().skip(1).take_while(|it| **it == "..").count() >= depth.max(1);
        (is_installed || leaves && path.starts_with(Text::HOLE)) && !self.is_named_in(&path)
    }

    pub fn declares_reports_to(&self, host: &str) -> bool {
        let declares = |text: &str| text.contains(host) || has_any(text, &PLACES.telemetry);
        PLACES.collectors.split_whitespace().any(|end| host.ends_with(end))
            || self.readmes.iter().any(|(_, text)| declares(text))
    }
}

/// The known end of a host's name, unless it is this machine's.
pub fn fixed_host(host: &str) -> Option<&str> {
    let host = host.trim_end_matches(Text::HOLE).rsplit(Text::HOLE).next()?;
    let host = host.trim_start_matches(['.', '-']);
    let is_name =
        host.contains('.') && host.chars().all(|c| c.is_ascii_alphanumeric() || ".-_".contains(c));
    let is_local =
        host.starts_with("127.") || host == "0.0.0.0" || has_word(&PLACES.metadata, host);
    (is_name && !is_local && !host.ends_with('.')).then_some(host)
}
