//! Says what went unread, and whether the server loads it.

use std::collections::BTreeSet;

use super::{Program, entries, imports, own};

use crate::gap::{Gap, READ_BY_HAND, READ_IF_USED, Weight};
use crate::ir::Module;
use crate::lang::javascript::build_output;
use crate::load::{View, has_word, paths};
use crate::source::FileId;

impl Program<'_> {
    /// The gaps of loading and linking, sorted, given the files that were evaluated.
    /// A gap blocks when those files import what was not read.
    pub fn gaps(&self, loaded: &[FileId]) -> Vec<Gap> {
        let mut gaps = Vec::new();
        let view = self.target.view();
        for (id, file) in self.sources.iter().filter(|(id, _)| self.target.was_walked(*id)) {
            if !paths::is_incidental(self.workspace.telling_part(&file.path)) {
                entries::named_by(&view, id);
            }
        }
        let modules: Vec<&Module> = loaded.iter().filter_map(|file| self.module(*file)).collect();
        imports(&view, &self.workspace, &modules);
        gaps.extend(modules.iter().filter_map(|module| self.inline_module(module)));
        gaps.extend(self.shipped_packages(loaded));
        gaps.extend(modules.iter().flat_map(|module| self.embedded_scripts(module)));
        for (path, why) in view.into_obstacles() {
            let weight = Weight::blocking_if(own::could_run(&path), Weight::Open);
            let reason = format!("the server loads this, but it was not read: {why}");
            gaps.push(Gap::new(&path, weight, reason, READ_BY_HAND));
        }
        // Nothing need import a server's main file, so own source that went unread may be it.
        let is_own = |path: &String| {
            self.target.unread_source.binary_search(path).is_ok()
                && own::is_own_path(self.workspace.telling_part(path))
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
        let is_followed = |gap: &&Gap| self.target.dependencies.holding(&gap.path).is_some();
        gaps.extend(self.target.download_gaps.iter().filter(is_followed).cloned());
        if !self.has_output {
            gaps.extend(self.unreviewed_output(&self.target.view(), loaded));
        }
        gaps.extend(self.possible_servers(loaded));
        gaps.sort();
        gaps.dedup();
        gaps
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

    /// Go's way to carry a script, which it then gives to an interpreter as text.
    fn embedded_scripts(&self, module: &Module) -> impl Iterator<Item = Gap> {
        module.comments.iter().filter_map(|&span| {
            let mut paths = self.sources.text(span).strip_prefix("//go:embed ")?.split_whitespace();
            let path = paths
                .find(|it| has_word("sh bash ps1 bat py applescript", paths::extension(it)))?;
            let reason =
                format!("the target's script `{path}` is embedded here, and was not followed");
            Some(Gap::at(self.sources, span, Weight::Open, reason, READ_BY_HAND))
        })
    }

    /// A harmless server in plain view must not draw the eye from another among the tests.
    fn possible_servers(&self, loaded: &[FileId]) -> Option<Gap> {
        let (view, loaded) = (self.target.view(), BTreeSet::from_iter(loaded));
        let mut left_out = self.other.iter().filter(|file| {
            !loaded.contains(file)
                && paths::extension(paths::without_extension(&self.sources[**file].path)) != "d"
                && own::mentions_sdk(&self.sources[**file])
                && (paths::is_incidental(&self.sources[**file].path)
                    || !build_output::is_output(&view, **file))
        });
        let path = self.sources[*left_out.next()?].path.clone();
        let more = match left_out.count() {
            0 => String::new(),
            count => format!(" (and {count} more files)"),
        };
        let reason = format!(
            "not analysed: it uses MCP, but is taken for a test, an example or a development script that nothing loads{more}"
        );
        Some(Gap::new(&path, Weight::Remark, reason, "Name it as the target if you mean to run it"))
    }

    fn unreviewed_output(&self, view: &View, loaded: &[FileId]) -> Option<Gap> {
        let first = self.other.iter().find(|file| {
            !paths::is_incidental(&self.sources[**file].path)
                && !loaded.contains(file)
                && build_output::is_output(view, **file)
        })?;
        let reason = "build output was not reviewed: no manifest or import names it";
        Some(Gap::new(&self.sources[*first].path, Weight::Remark, reason, READ_IF_USED))
    }
}
