//! The program as it runs where its build output lies beside its source.

use std::collections::BTreeSet;
use std::sync::OnceLock;

use super::{Program, entries, imports};
use crate::ir::Module;
use crate::lang::Workspace;
use crate::lang::javascript::build_output;
use crate::load::View;
use crate::load::manifest::Ecosystem;
use crate::source::FileId;

/// The build output that manifests and these modules name, and for which the source was taken.
pub fn passed_over(view: &View, workspace: &Workspace, modules: &[&Module]) -> BTreeSet<FileId> {
    entries::declared(view, workspace);
    let scripts = modules.iter().filter(|it| Ecosystem::of(it.language) == Ecosystem::Npm);
    imports(view, workspace, &Vec::from_iter(scripts.copied()));
    view.passed_over.take()
}

impl Program<'_> {
    /// With the first file of output that runs in place of one of the `loaded` files, if any does.
    pub fn as_built(&self, loaded: &[FileId]) -> Option<(Self, FileId)> {
        if !self.has_output {
            return None;
        }
        let view = self.target.view();
        let modules: Vec<_> = loaded.iter().filter_map(|file| self.module(*file)).collect();
        let projects: BTreeSet<_> = loaded.iter().map(|file| self.project_of(*file)).collect();
        let mut output = passed_over(&view, &self.workspace, &modules).into_iter();
        let first = output.find(|file| projects.contains(self.project_of(*file)))?;
        view.as_built.set(true);
        let mut entry_points = entries::declared(&view, &self.workspace);
        let is_output = |file: &FileId| build_output::is_output(&view, *file);
        let built: BTreeSet<_> = (entry_points.iter())
            .filter(|(file, _)| is_output(file))
            .map(|(file, _)| self.project_of(*file))
            .collect();
        let is_built = |file: &FileId| built.contains(self.project_of(*file));
        entry_points.extend(self.entry_points.iter().filter(|it| !is_built(&it.0)).cloned());
        let mut own: BTreeSet<_> = self.own.iter().copied().filter(|it| !is_built(it)).collect();
        own.extend(self.other.iter().filter(|file| is_built(file) && is_output(file)));
        own.extend(entry_points.iter().map(|(file, _)| *file));
        let (packages, resolutions, projects, versions) = Default::default();
        let program = Self {
            modules: self.modules.clone(),
            workspace: self.workspace.clone(),
            shipped: Vec::new(),
            as_built: true,
            has_output: false,
            own: own.into_iter().collect(),
            other: Vec::new(),
            entry_points,
            packages,
            resolutions,
            projects,
            versions,
            scripts: Default::default(),
            names: OnceLock::new(),
            ..*self
        };
        Some((program, first))
    }
}
