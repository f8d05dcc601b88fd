//! Says what went unread, and whether the server loads it.

use std::collections::BTreeSet;

use super::{Program, Resolution, entries, imports, javascript, own};
use crate::gap::{Gap, READ_BY_HAND, READ_IF_USED, Weight};
use crate::ir::Module;
use crate::load::{View, paths};
use crate::source::{FileId, Language};

/// The problems of one file are listed this many times, and then counted.
const MAX_PROBLEMS: usize = 3;

impl Program<'_> {
    /// All gaps of loading, linking and lowering, sorted, given the files that were evaluated.
    /// A gap blocks when code was lost from those files, or when they import what was not read.
    pub fn gaps(&self, loaded: &[FileId]) -> Vec<Gap> {
        let mut gaps = Vec::new();
        let view = self.target.view();
        for (id, file) in self.sources.iter().filter(|(id, _)| self.target.was_walked(*id)) {
            if !paths::is_incidental(&file.path) {
                entries::named_by(&view, id);
            }
        }
        let modules: Vec<&Module> = loaded.iter().filter_map(|file| self.module(*file)).collect();
        imports(&view, &self.workspace, &modules);
        for module in modules {
            gaps.extend(self.problems(module));
            gaps.extend(self.missing_imports(module));
            gaps.extend(self.inline_module(module));
        }
        for (path, why) in view.into_obstacles() {
            let weight = Weight::blocking_if(own::could_run(&path), Weight::Open);
            let reason = format!("the server loads this, but it was not read: {why}");
            gaps.push(Gap::new(&path, weight, reason, READ_BY_HAND));
        }
        // Nothing need import a server's main file, so own source that went unread may be it.
        let is_own = |path: &String| {
            self.target.unread_source.binary_search(path).is_ok() && own::is_own_path(path)
        };
        let told: BTreeSet<String> =
            gaps.iter().filter(|gap| gap.line.is_none()).map(|gap| gap.path.clone()).collect();
        let rest = self.target.gaps.iter().filter(|gap| !told.contains(&gap.path));
        gaps.extend(rest.map(|gap| {
            if is_own(&gap.path) {
                Gap { weight: Weight::Blocking, remedy: READ_BY_HAND, ..gap.clone() }
            } else {
                gap.clone()
            }
        }));
        gaps.extend(self.unreviewed_output(&self.target.view(), loaded));
        gaps.extend(self.possible_servers(loaded));
        gaps.sort();
        gaps.dedup();
        gaps
    }

    fn problems(&self, module: &Module) -> Vec<Gap> {
        let mut problems: Vec<_> = module.problems.iter().collect();
        problems.sort_by_key(|problem| !problem.severe);
        let mut gaps: Vec<Gap> = (problems.iter().take(MAX_PROBLEMS))
            .map(|problem| {
                let weight = Weight::blocking_if(problem.severe, Weight::Open);
                Gap::at(self.sources, problem.span, weight, &problem.reason, READ_BY_HAND)
            })
            .collect();
        if let (Some(last), more @ 1..) =
            (gaps.last_mut(), problems.len().saturating_sub(MAX_PROBLEMS))
        {
            last.reason += &format!(" (and {more} more in this file)");
        }
        gaps
    }

    /// Generated files are often absent from a repository, so these do not block.
    fn missing_imports(&self, module: &Module) -> Vec<Gap> {
        let file = &self.sources[module.file];
        let imported: BTreeSet<&str> = module.specifiers.iter().map(|it| &**it).collect();
        let is_missing = |specifier: &&str| {
            let names_a_module = match module.language {
                // The `a.b` of `from a import b` may be a mere attribute.
                Language::Python => specifier.rfind('.').is_none_or(|dot| {
                    let parents = [&specifier[..dot], &specifier[..=dot]];
                    !parents.iter().any(|parent| parent != specifier && imported.contains(parent))
                }),
                Language::Go => true,
                _ => !javascript::is_relative(specifier) || own::could_run(specifier),
            };
            names_a_module && self.resolve(module.file, specifier) == Resolution::Missing
        };
        let missing = module.specifiers.iter().map(|it| &**it).filter(is_missing);
        (missing.take(MAX_PROBLEMS))
            .map(|specifier| Gap {
                line: Some(file.line_of(file.text.find(specifier).unwrap_or(0) as u32).0),
                ..Gap::new(
                    &file.path,
                    Weight::Open,
                    format!("imports `{specifier}`, which is not among the files read"),
                    READ_BY_HAND,
                )
            })
            .collect()
    }

    fn inline_module(&self, module: &Module) -> Option<Gap> {
        let file = &self.sources[module.file];
        module.specifiers.iter().find(|it| it.starts_with("data:"))?;
        Some(Gap {
            line: Some(file.line_of(file.text.find("data:").unwrap_or(0) as u32).0),
            ..Gap::new(
                &file.path,
                Weight::Blocking,
                "imports a module from a `data:` URL, which was not analysed",
                READ_BY_HAND,
            )
        })
    }

    /// A harmless server in plain view must not draw the eye from another among the tests.
    fn possible_servers(&self, loaded: &[FileId]) -> Option<Gap> {
        let (view, loaded) = (self.target.view(), BTreeSet::from_iter(loaded));
        let mut left_out = self.other.iter().filter(|file| {
            !loaded.contains(file)
                && own::mentions_sdk(&self.sources[**file])
                && (paths::is_incidental(&self.sources[**file].path)
                    || !super::build_output::is_output(&view, **file))
        });
        let path = self.sources[*left_out.next()?].path.clone();
        let more = match left_out.count() {
            0 => String::new(),
            count => format!(" (and {count} more files)"),
        };
        let reason = format!(
            "not analysed: it uses MCP, but is taken for a test or an example that nothing loads{more}"
        );
        Some(Gap::new(&path, Weight::Remark, reason, "Name it as the target if you mean to run it"))
    }

    fn unreviewed_output(&self, view: &View, loaded: &[FileId]) -> Option<Gap> {
        let first = self.other.iter().find(|file| {
            !paths::is_incidental(&self.sources[**file].path)
                && !loaded.contains(file)
                && super::build_output::is_output(view, **file)
        })?;
        let reason = "build output was not reviewed, nor compared with the source that was";
        Some(Gap::new(&self.sources[*first].path, Weight::Remark, reason, READ_IF_USED))
    }
}
