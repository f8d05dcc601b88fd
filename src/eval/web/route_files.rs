//! Routes that a host finds by a file's place in the project, and serves from its exports.

use super::listening::listening;
use super::{Layer, wiring};
use crate::eval::domain::{Args, Closure, Lib, Value};
use crate::eval::limits;
use crate::eval::natives::Call;
use crate::eval::rooms::Cx;
use crate::facts::exposure::Bind;
use crate::ir::Pattern;
use crate::models::{Role, Style};
use crate::source::{FileId, Span};

pub fn find(cx: &mut Cx, files: &[FileId]) {
    let program = cx.program();
    let within_project = |file: FileId| {
        let path = &*program.sources[file].path;
        path.strip_prefix(program.project_of(file)).unwrap_or(path).trim_start_matches('/')
    };
    let listening: Vec<&str> =
        cx.host.web.listeners.iter().map(|it| program.project_of(it.listener.span.file)).collect();
    for layout in cx.models().iter().filter_map(|it| it.http.as_ref()?.files.as_ref()) {
        let route = |file: &FileId| Some((*file, layout.route_of(within_project(*file))?));
        let routes: Vec<(FileId, String)> = files.iter().filter_map(route).collect();
        let speaks_of_mcp =
            |file: FileId| program.sources[file].text.to_ascii_lowercase().contains("mcp");
        for (file, path) in
            routes.iter().filter(|it| speaks_of_mcp(it.0)).take(limits::APPLICATIONS)
        {
            let Some(handler) = exported_handler(cx, &layout.exports, *file) else { continue };
            let is_front = |other: &&FileId| {
                let name = within_project(**other).trim_start_matches("src/");
                program.project_of(**other) == program.project_of(*file)
                    && name
                        .rsplit_once('.')
                        .is_some_and(|(stem, _)| layout.fronts.iter().any(|it| it == stem))
            };
            let doubt = files.iter().find(is_front).map(|it| {
                format!("`{}` may run before the route, and was not followed", within_project(*it))
            });
            let doubt = doubt.or_else(|| {
                listening
                    .contains(&program.project_of(*file))
                    .then(|| "the program's own listener may be what serves this file".into())
            });
            let paths = routes.iter().map(|it| it.1.clone()).collect();
            add_listener(cx, handler, path, paths, doubt);
        }
    }
}

fn exported_handler(cx: &mut Cx, wanted: &[String], file: FileId) -> Option<(Value, Span)> {
    let names = cx.export_names(file);
    let name = wanted.iter().find(|it| names.iter().any(|name| **name == ***it))?;
    let mut handler = None;
    cx.set_up(limits::ENTRY_STEPS, 0, |cx| {
        let module = cx.load(file);
        handler = cx.member(&module, name, Span { file, start: 0, end: 0 }).ok();
    });
    let (handler, is_method) = (handler?, wiring::METHODS.contains(&name.as_str()));
    let span = handler.alternatives().find_map(|it| match it {
        Value::Func(function) => {
            (is_method || takes_request(function)).then_some(function.code.span)
        }
        // An application is judged as one, with its own paths.
        Value::Lib(lib) => {
            (!super::maker(cx, lib).is_some_and(|it| it.0.role == Role::App)).then_some(lib.span)
        }
        _ => None,
    })?;
    Some((handler, span))
}

/// A file's main export is as often a function that builds the server.
fn takes_request(function: &Closure) -> bool {
    let first = function.code.params.first().map(|it| &it.target);
    matches!(first, Some(Pattern::Name(name)) if name.trim_start_matches('_').starts_with("req"))
}

fn add_listener(
    cx: &mut Cx,
    (handler, span): (Value, Span),
    path: &str,
    paths: Vec<String>,
    doubt: Option<String>,
) {
    let callee = Lib::named(cx.apis_mut().path("web:RouteFile"), span).into();
    let call = Call { callee: &callee, args: &Args::default(), span };
    let state = Some(cx.heap_mut().add_empty());
    let app = Lib { state, ..Lib::clone(&callee) };
    let route = wiring::layer(cx, Role::Route, Style::Chain, vec![handler], &call);
    wiring::add_layer(cx, state, Layer { path: path.into(), ..route });
    let mut new = listening(cx, app.into(), Bind::Hosted, &call);
    (new.listener.is_started, new.listener.paths) = (true, paths);
    (new.doubt, new.entry) = (doubt, Some(span.file));
    cx.host.web.listeners.push(new);
}
