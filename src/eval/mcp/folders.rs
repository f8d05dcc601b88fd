//! Items that a framework makes of the modules in a folder, one of each.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::protocol::builtin_of;
use super::registration::Registrar;
use super::{construction, discovery};
use crate::eval::domain::{Args, Lib, Object, PathFacts, Value};
use crate::eval::limits;
use crate::eval::natives::{Call, select};
use crate::eval::rooms::Cx;
use crate::models::{BuiltinModel, Model, Protocol};
use crate::source::{FileId, Span};

/// A row that collects files, in a project that uses its framework.
struct Collector<'p> {
    model: &'p Model,
    builtin: &'p BuiltinModel,
    sdk: &'p str,
    project: &'p str,
    /// The framework's config file, or else a file of the project.
    span: Span,
}

pub fn register_folders(cx: &mut Cx, files: &[FileId]) {
    let mut servers = FxHashMap::default();
    for model in cx.models() {
        let Some(builtin) = builtin_of(model, Protocol::CollectFiles) else { continue };
        let Some(sdk) = model.api.modules().next() else { continue };
        for (project, file, has_config) in projects_using(cx, files, sdk) {
            let span = Span { file, start: 0, end: 0 };
            let collector = Collector { model, builtin, sdk, project, span };
            let setting = if has_config { collector.setting(cx) } else { Value::Nil };
            let server = servers.entry((sdk, project)).or_insert(None);
            match (model.transport, *server) {
                (Some(kind), Some(_)) if !matches!(setting, Value::Nil | Value::Bool(false)) => {
                    construction::add_transport(cx, *server, kind, span)
                }
                _ => collector.collect(cx, files, &setting, server),
            }
        }
    }
}

/// Each project that has the framework's config or depends on it, with that file or another.
fn projects_using<'p>(cx: &Cx<'p>, files: &[FileId], sdk: &str) -> Vec<(&'p str, FileId, bool)> {
    let (program, config) = (cx.program(), format!("{sdk}.config"));
    let mut projects: FxHashMap<&str, (FileId, bool)> = FxHashMap::default();
    for &file in files {
        let project = program.project_of(file);
        if stem(below(&program.sources[file].path, project).unwrap_or_default()) == config {
            projects.insert(project, (file, true));
        } else {
            projects.entry(project).or_insert((file, false));
        }
    }
    let mut using: Vec<_> = projects
        .into_iter()
        .map(|(project, (file, is_config))| (project, file, is_config))
        .collect();
    using.retain(|(_, file, is_config)| *is_config || program.version_of(*file, sdk).is_some());
    using.sort_unstable();
    using
}

fn below<'t>(path: &'t str, folder: &str) -> Option<&'t str> {
    let folder = folder.trim_start_matches("./").trim_end_matches('/');
    if folder.is_empty() { Some(path) } else { path.strip_prefix(folder)?.strip_prefix('/') }
}

fn stem(path: &str) -> &str {
    path.rsplit_once('.').map_or(path, |(stem, _)| stem)
}

impl<'p> Collector<'p> {
    fn callee(&self, cx: &mut Cx) -> Rc<Lib> {
        Rc::new(Lib::named(cx.apis_mut().module(self.sdk), self.span))
    }

    /// What the config says for this row.
    fn setting(&self, cx: &mut Cx<'p>) -> Value {
        let (mut setting, callee, span) = (None, self.callee(cx), self.span);
        discovery::start_up(cx, limits::ENTRY_STEPS, false, |cx| {
            let args = Args::of([exports_of(cx, span.file)]);
            setting = select(cx, &self.builtin.at, &Call { callee: &callee, args: &args, span });
        });
        setting.unwrap_or_default()
    }

    fn collect(
        &self,
        cx: &mut Cx<'p>,
        files: &[FileId],
        setting: &Value,
        server: &mut Option<usize>,
    ) {
        let folder = setting.by_default().as_str().or(self.builtin.pattern.as_deref());
        let folder = folder.filter(|_| !matches!(setting, Value::Bool(false)));
        let (Some(register), Some(folder)) = (&self.model.register, folder) else { return };
        let callee = self.callee(cx);
        for &file in files {
            let path = below(&cx.program().sources[file].path, self.project);
            let Some(path) = path.and_then(|it| below(it, folder)) else { continue };
            let name = stem(path.rsplit('/').next().unwrap_or(path));
            let span = Span { file, start: 0, end: 0 };
            discovery::start_up(cx, limits::ENTRY_STEPS, true, |cx| {
                let (exports, item) =
                    (exports_of(cx, file), cx.record([("name", Value::str(name))]));
                let args = Args::of([exports.clone()]);
                let call = Call { callee: &callee, args: &args, span };
                let (Some(handler), Some(id)) =
                    (select(cx, &register.handler, &call), item.as_obj())
                else {
                    return;
                };
                let details = select(cx, &self.builtin.rest, &call).unwrap_or_default();
                cx.spread_into(id, &exports);
                cx.heap_mut().set_field(id, "name", Value::str(name));
                cx.spread_into(id, &details);
                let span = cx.unwrapped(&handler).map_or(span, |it| it.code.span);
                let made = || construction::add_server(cx, Some(self.sdk), self.span, true);
                let registrar = Registrar {
                    server: *server.get_or_insert_with(made),
                    register,
                    model: self.model,
                };
                let call = Call { args: &Args::of([item]), span, ..call };
                registrar.add(cx, &call, &PathFacts::default());
            });
        }
    }
}

fn exports_of(cx: &mut Cx, file: FileId) -> Value {
    let (module, span) = (cx.load(file), Span { file, start: 0, end: 0 });
    let mut names = cx.export_names(file);
    names.push("default".into());
    let export = |name: crate::ir::Name| {
        let value = cx.module_member(module.as_obj()?, &name, span)?;
        Some((name, value))
    };
    let fields = names.into_iter().filter_map(export).collect();
    Value::Obj(cx.heap_mut().add(Object { fields, ..Object::default() }))
}
