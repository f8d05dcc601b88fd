//! Works out from an analysis which libraries are worth reading.

use std::collections::{BTreeMap, BTreeSet};

use super::attempt::named_tools;
use crate::facts::Analysis;
use crate::lang::javascript::imports::is_built_in;
use crate::lang::{Resolution, frontend};
use crate::link::Program;
use crate::load::dependencies::{Import, Purpose};
use crate::load::manifest::Ecosystem;
use crate::load::{has_word, paths};
use crate::models::{self, ExtraModels};
use crate::review::likeness;
use crate::source::{Family, FileId};

/// Words of a package's name that do not show whose it is.
const COMMON_WORDS: &str = "server servers client core sdk api lib tools utils cli js ts py python node go com org io github";

#[derive(Clone, Debug)]
pub struct Lead {
    /// As its models would name it.
    pub(super) library: String,
    pub(super) import: Import,
    /// The folder of the project that imports it.
    pub(super) project: String,
    pub(super) purpose: Purpose,
    /// Evaluation or its name points to it. Otherwise it is only one of those that are imported.
    pub(super) is_likely: bool,
    /// No gap or hand-off names it yet.
    pub(super) is_guess: bool,
}

/// The likeliest come first.
pub fn of(program: &Program, analysis: &Analysis, models: &ExtraModels) -> Vec<Lead> {
    let has_tools = named_tools(analysis).next().is_some();
    let items = || analysis.servers.iter().flat_map(|server| &server.items);
    let suspect = items().flat_map(|item| {
        item.handoffs.iter().filter(|it| !it.package.is_empty() && likeness(item, it).is_some())
    });
    let suspect = Vec::from_iter(suspect);
    let sinks: BTreeSet<&str> = items().flat_map(|it| &it.effects).map(|it| &*it.api).collect();
    let unseen = Vec::from_iter(analysis.gaps.iter().filter(|gap| gap.hides_surface));
    // A server that a library made is known only by what is called on it.
    let makers = analysis.servers.iter().filter_map(|server| server.sdk.as_deref());
    let named: BTreeSet<&str> =
        analysis.gaps.iter().filter_map(|gap| gap.library.as_deref()).chain(makers).collect();

    // A relay's tools are those of the server behind it.
    let is_relay = analysis.servers.iter().any(|server| server.relay.is_some());
    let is_missed = !is_relay && (!has_tools || !unseen.is_empty());

    let mut known = Known { models, modules: BTreeMap::new() };
    let mut leads = Vec::new();
    for (file, specifier) in imports(program, analysis) {
        let Some(language) = program.sources[file].language else { continue };
        let semantics = &frontend(language).semantics;
        let library = (semantics.library_root)(specifier);
        let path = &program.sources[file].path;
        let is_named = named.contains(&*library);

        let takes_input = suspect.iter().any(|it| it.package == library);
        if !is_named && !is_missed && !takes_input
            || is_built_in(specifier)
            || program.resolve(file, specifier) != Resolution::Library
        {
            continue;
        }
        let ecosystem = Ecosystem::of(language);
        let lead = |purpose, is_likely, is_guess| Lead {
            library: library.clone(),
            import: Import { ecosystem, file, specifier: specifier.to_owned() },
            project: program.project_of(file).to_owned(),
            purpose,
            is_likely,
            is_guess,
        };
        let is_kin = is_missed && is_kin(program, file, &library);
        let knowledge = known.of(semantics.family, &library);
        // Rows that the server has no use for say nothing of the call that it does make.
        let is_idle =
            || knowledge == Knowledge::Sinks && !sinks.iter().any(|it| it.starts_with(&library));
        if takes_input && (knowledge == Knowledge::None || is_idle()) {
            leads.push(lead(Purpose::Input, true, false));
        }
        // Rows describe what a library offers to all, and not a server among its inner files.
        let is_inner =
            is_kin && !has_tools && specifier != library && knowledge != Knowledge::Whole;
        if knowledge != Knowledge::None && !is_inner {
            continue;
        }
        let is_near = !has_tools || unseen.iter().any(|gap| gap.path == *path);
        // Downloading every import in the hope of more tools would cost more than it finds.
        let may_guess = is_missed && is_near && (!has_tools || !program.target.published);
        if is_named || is_kin || may_guess && is_declared(program, file, ecosystem, specifier) {
            leads.push(lead(Purpose::Tools, is_named || is_kin && !has_tools, !is_named));
        }
    }
    // In a namespace such as `a.b`, the longest import says most of which package is meant.
    leads.sort_by_key(|it| {
        (it.is_guess, !it.is_likely, std::cmp::Reverse(it.import.specifier.len()))
    });
    leads
}

/// Those of the code that was run or, where no tool was found, of all the target's code.
fn imports<'p>(
    program: &'p Program,
    analysis: &Analysis,
) -> impl Iterator<Item = (FileId, &'p str)> + use<'p> {
    let mut files = BTreeSet::from_iter(analysis.loaded.iter().copied());
    if named_tools(analysis).next().is_none() {
        files.extend(program.own_files());
    }
    let modules = Vec::from_iter(files.into_iter().filter_map(|file| program.module(file)));
    modules.into_iter().flat_map(|it| it.specifiers.iter().map(|name| (it.file, &**name)))
}

/// Whether a library's name says that it is about MCP, or of one family with its importer.
fn is_kin(program: &Program, importer: FileId, library: &str) -> bool {
    let own = program.manifest_of(importer).and_then(|it| it.name.clone()).unwrap_or_default();
    let words = |name: &str| -> BTreeSet<String> {
        let all = name.split(|c: char| !c.is_alphanumeric()).map(str::to_ascii_lowercase);
        all.filter(|word| !word.is_empty() && !has_word(COMMON_WORDS, word)).collect()
    };
    let (theirs, ours) = (words(library), words(&own));
    theirs.contains("mcp") || ours.contains("mcp") && !theirs.is_disjoint(&ours)
}

/// This keeps the standard library from using up the guesses.
fn is_declared(program: &Program, file: FileId, ecosystem: Ecosystem, specifier: &str) -> bool {
    Import { ecosystem, file, specifier: specifier.to_owned() }.is_declared(&program.target.view())
}

/// How much is known of a library without reading it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Knowledge {
    None,
    /// Rows name some of its sinks, and say nothing else of it.
    Sinks,
    Modelled,
    /// It is an SDK, or acts on nothing.
    Whole,
}

struct Known<'m> {
    models: &'m ExtraModels,
    modules: BTreeMap<Family, BTreeMap<String, Knowledge>>,
}

impl Known<'_> {
    fn of(&mut self, family: Family, library: &str) -> Knowledge {
        let api = format!("{library}:");
        if models::inert_paths(family).iter().any(|start| api.starts_with(start)) {
            return Knowledge::Whole;
        }
        let modules = self.modules.entry(family).or_insert_with(|| {
            let mut modules = BTreeMap::new();
            for row in models::models(family, self.models).iter() {
                let knowledge = match (&row.server, &row.register, &row.sink) {
                    (None, None, Some(_)) => Knowledge::Sinks,
                    (None, None, None) => Knowledge::Modelled,
                    _ => Knowledge::Whole,
                };
                for module in row.api.modules() {
                    let most = modules.entry(module.to_owned()).or_insert(knowledge);
                    *most = knowledge.max(*most);
                }
            }
            modules
        });
        // A Go module is read as a whole, so one modelled package of it speaks for the others.
        let end = library.match_indices('/').nth(2).map_or(library.len(), |(end, _)| end);
        let own = modules.iter().filter(|(module, _)| paths::is_within(&library[..end], module));
        own.map(|(_, knowledge)| *knowledge).max().unwrap_or(Knowledge::None)
    }
}
