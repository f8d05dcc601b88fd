//! A command that is made by one call, and changed, started or fed by others.

use super::{Sink, argv, effects, environment, interpreters};
use crate::eval::domain::{Element, Lib, ObjId, Value};
use crate::eval::natives::{Call, select};
use crate::eval::rooms::Cx;
use crate::eval::{limits, natives};
use crate::facts::{EffectKind, Flow, Verdict};
use crate::models::{SinkKind, SinkModel};

fn process_model<'p>(cx: &Cx<'p>, callee: &Lib) -> Option<&'p SinkModel> {
    let starts = |it: &&SinkModel| matches!(it.kind, SinkKind::Shell | SinkKind::Process);
    cx.models_of(callee).iter().filter_map(|it| it.sink.as_ref()).find(starts)
}

/// The words that a call gives its process.
fn words_given(cx: &mut Cx, model: &SinkModel, call: &Call) -> Vec<Element> {
    let subject = select(cx, &model.at, call).unwrap_or_else(|| call.args.at(0));
    let rest = select(cx, &model.rest, call).unwrap_or_default();
    argv::command_words(cx, &subject, rest.non_nil().by_default(), model, false)
}

/// Where the fields of the command that a call acts on are written.
fn command_fields(cx: &Cx, call: &Call) -> Option<ObjId> {
    call.state().map(|state| cx.host.web.settings_at(state))
}

/// The words of the process that a library's value belongs to, as they are now.
fn words_behind(cx: &mut Cx, value: &Lib, depth: u32) -> Option<Vec<Element>> {
    let results = || value.chain().filter(|made| made.state.is_some());
    for made in results() {
        let Some(callee) = &made.receiver else { continue };
        let Some(model) = process_model(cx, callee) else { continue };
        let fields = Value::Obj(cx.host.web.settings_at(made.state?));
        let mut words = match cx.field(&fields, "Args") {
            Value::Nil => {
                words_given(cx, model, &Call { callee, args: &made.args, span: made.span })
            }
            changed => cx.elements(&changed),
        };
        match cx.field(&fields, "Path") {
            Value::Nil => {}
            path => drop(words.splice(..words.len().min(1), [Element::sure(path)])),
        }
        return Some(words);
    }
    let wrapped =
        results().filter(|_| depth < limits::WRITER_WRAPPERS).flat_map(|made| made.args.values());
    wrapped.flat_map(Value::alternatives).find_map(|inner| {
        let inner = inner.as_obj().map_or(Some(inner), |id| cx.heap()[id].fallback.as_ref());
        let inner = inner?.as_lib()?.clone();
        words_behind(cx, &inner, depth + 1)
    })
}

/// The words of the process that a call starts or writes to.
pub fn words_fed_by(cx: &mut Cx, call: &Call) -> Option<Vec<Element>> {
    match process_model(cx, call.callee) {
        Some(model) => Some(words_given(cx, model, call)),
        None => words_behind(cx, call.callee, 0),
    }
}

/// A command's own list of words, so that a change to that list changes the command.
pub fn command_arguments(cx: &mut Cx, call: &Call) -> Value {
    let words = words_behind(cx, call.callee, 0);
    let list = cx.list(words.unwrap_or_else(|| vec![Element::many(Value::unknown())]));
    set_arguments(cx, &list, call);
    list
}

fn set_arguments(cx: &mut Cx, list: &Value, call: &Call) {
    if let Some(fields) = command_fields(cx, call) {
        cx.heap_mut().edit(fields).fields.insert("Args".into(), list.clone());
    }
}

/// Judges what a command has become. With `words`, it is given those and not started yet.
pub fn judge_changed_command(cx: &mut Cx, words: &Value, call: &Call, sink: &Sink) {
    if !words.is_nil() {
        set_arguments(cx, words, call);
    }
    let fields = command_fields(cx, call).map_or(Value::Nil, Value::Obj);
    let [arguments, path, environment, input] =
        ["Args", "Path", "Env", "Stdin"].map(|name| cx.field(&fields, name));
    let argv = words_behind(cx, call.callee, 0).unwrap_or_else(|| {
        let listed = if words.is_nil() { &arguments } else { words };
        let program = (!path.is_nil()).then(|| Element::sure(path.clone()));
        let skipped = usize::from(program.is_some());
        program.into_iter().chain(cx.elements_from(listed, skipped)).collect()
    });
    if cx.heap().has_input([&arguments, &path, words]) {
        let unreported = |word: &Element| word.holding(without_reported(cx, &word.value, call));
        let unreported: Vec<_> = argv.iter().map(unreported).collect();
        argv::judge_argv(cx, &unreported, sink);
    }
    if words.is_nil() {
        environment::judge_environment(cx, &environment, &argv, false, sink);
        let input = natives::text_held(cx, &input, call.span);
        if input.is_tainted() {
            let unreported = without_reported(cx, &input, call);
            interpreters::judge_fed(cx, &unreported, &argv, sink);
        }
    } else {
        let line = argv::command_line(cx, &argv, call.span);
        effects::record_effect(cx, sink, &line, call);
    }
}

/// An input that was reported where the command was made or changed is not reported again.
fn without_reported(cx: &mut Cx, value: &Value, call: &Call) -> Value {
    cx.prevent_reuse();
    let is_earlier = |flow: &Flow| {
        flow.effect == EffectKind::Process
            && !matches!(flow.verdict, Verdict::Guarded(_))
            && (call.callee.chain().any(|made| made.span == flow.sink) || flow.api.ends_with('='))
    };
    value.map_inputs(&mut |input| {
        let mut flows = cx.log().flows.iter();
        let is_told = flows.any(|it| it.source == input.node.origin && is_earlier(it));
        if is_told { Value::unknown() } else { Value::Input(input.clone()) }
    })
}
