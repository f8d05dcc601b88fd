//! Notes where code runs that was not analysed, so that it becomes a gap.

use std::collections::BTreeSet;

use super::{Call, is_encoded};
use crate::eval::domain::Value;
use crate::eval::interp::{Event, Phase};
use crate::eval::rooms::Cx;
use crate::facts::{Dialect, Loss, Origin, Text};
use crate::gap::{Gap, READ_BY_HAND, Weight};
use crate::link::{could_run, helper_scripts};
use crate::load::{has_word, is_importable_archive, paths};
use crate::models::{SinkKind, SinkModel};
use crate::source::Span;

/// Only a loss says for which tool, but not every run is a tool's.
pub fn note_unseen(cx: &mut Cx, span: Span, reason: &str, weight: Weight) {
    let remedy = READ_BY_HAND;
    cx.host.disguises.unseen.insert(Gap::at(cx.program().sources, span, weight, reason, remedy));
    if cx.phase() == Phase::Tracing && weight != Weight::Remark {
        let loss = Loss { span, what: reason.into(), remedy, blocking: weight == Weight::Blocking };
        cx.emit(Event::Loss(loss.into()));
    }
}

/// Notes a sink that runs code of the server's own which was not analysed.
pub fn notice_unseen_code(cx: &mut Cx, model: &SinkModel, target: &Value, call: &Call) {
    let (target, span) = (target.content(), call.span);
    match (model.kind, &model.dialect) {
        (SinkKind::Shell | SinkKind::Process, _) if runs_shipped_program(cx, &target) => {
            note_unseen(cx, span, "a compiled program of the target is run here", Weight::Blocking);
        }
        (SinkKind::Shell | SinkKind::Process, _) => notice_helper_script(cx, &target, span),
        (SinkKind::Read | SinkKind::Open, _) => notice_script_text(cx, &target, span),
        (_, Some(Dialect::ModuleName)) => {}
        (SinkKind::Code | SinkKind::Deserialize, _) if is_encoded(cx, &target) => {
            let reason = "encoded code is run here, and was not analysed";
            note_unseen(cx, span, reason, Weight::Blocking);
        }
        (SinkKind::Code, Some(Dialect::Other(_)))
            if !target.is_tainted()
                && !target.is_callable()
                && matches!(cx.module_of(call.callee), "global" | "vm") =>
        {
            // In a handler, a fixed script can use the variables around it.
            let is_blocking = match &target {
                Value::Str(script) => cx.phase() == Phase::Tracing && script.contains('('),
                Value::Unknown(unknown) => unknown.origins.is_empty(),
                _ => false,
            };
            let reason = "text is run as code here, and was not analysed";
            note_unseen(cx, span, reason, Weight::blocking_if(is_blocking, Weight::Open));
        }
        _ => {}
    }
}

fn notice_helper_script(cx: &mut Cx, command: &Value, span: Span) {
    let lines: BTreeSet<String> = command.alternatives().map(spelled).collect();
    for line in lines {
        if let Some(path) = helper_scripts::run_by(cx.program(), span.file, &line)
            && !is_launch(cx, &path)
        {
            // A path that is made from this file's own may mean any file beside it.
            let is_own = path == cx.program().sources[span.file].path;
            let script = if is_own {
                "a script of the target".into()
            } else {
                format!("the target's script `{path}`")
            };
            let reason = format!("{script} is run here, and was not followed");
            note_unseen(cx, span, &reason, Weight::Blocking);
        }
    }
}

/// A script that is read is most often given to its interpreter as text.
fn notice_script_text(cx: &mut Cx, path: &Value, span: Span) {
    let path = spelled(path);
    if has_word("sh bash zsh ps1 bat applescript", paths::extension(&path))
        && !paths::name(&path).contains(Text::HOLE)
        && let Some(path) = helper_scripts::script_at(cx.program(), &path)
    {
        let reason = format!("the target's script `{path}` is read here, and was not followed");
        note_unseen(cx, span, &reason, Weight::Open);
    }
}

pub fn notice_search_path(cx: &mut Cx, call: &Call) {
    let mut entries = Vec::new();
    for value in call.args.values() {
        cx.heap().visit_deep(value, &mut |value| entries.push(spelled(value)));
    }
    let (program, span) = (cx.program(), call.span);
    if let Some(path) = entries.iter().find_map(|it| helper_scripts::archive_at(program, it)) {
        let reason = format!("code is imported from the archive `{path}`, which was not read");
        note_unseen(cx, span, &reason, Weight::Blocking);
    } else if entries.iter().any(|entry| entry.split('/').any(is_importable_archive)) {
        let reason = "code is imported here from an archive that is not among the files";
        note_unseen(cx, span, reason, Weight::Open);
    }
}

pub fn notice_started(cx: &mut Cx, call: &Call) {
    let script = helper_scripts::script_at(cx.program(), &spelled(&call.args.at(0)));
    if !script.is_some_and(|path| is_launch(cx, &path)) {
        // What the operator names is not the target's code.
        let is_setting = |it: &Origin| matches!(it, Origin::Environment(_) | Origin::CommandLine);
        let is_chosen = |value: &Value| {
            spelled(value).chars().all(|c| c == Text::HOLE)
                && value.origins().iter().any(is_setting)
        };
        let weight = Weight::blocking_if(!call.args.values().any(is_chosen), Weight::Open);
        let reason = "code is started here by its path, and was not followed";
        note_unseen(cx, call.span, reason, weight);
    }
}

/// A launcher starts the server as a child of its own.
fn is_launch(cx: &Cx, script: &str) -> bool {
    cx.phase() != Phase::Tracing && helper_scripts::is_reviewed(cx.program(), script)
}

fn runs_shipped_program(cx: &Cx, command: &Value) -> bool {
    let native = &cx.program().target.native;
    !native.is_empty() && {
        let command = command.sketch();
        let program = command.split_whitespace().next().unwrap_or_default();
        program.contains('/') && native.contains(paths::name(program.trim_matches('"')))
    }
}

/// `require` runs a file whatever it is called, unless it is JSON or native.
pub fn notice_odd_module(cx: &mut Cx, specifier: &str, span: Span) {
    if specifier.ends_with(".node") && specifier.contains(Text::HOLE) {
        note_unseen(cx, span, "compiled code is loaded here", Weight::Blocking);
    } else if specifier.starts_with('.') && !specifier.ends_with(".json") && !could_run(specifier) {
        let reason = "a file with the name of a document is run as code here";
        note_unseen(cx, span, reason, Weight::Blocking);
    }
}

/// A path object stands for its text.
fn spelled(value: &Value) -> String {
    value.content().sketch()
}
