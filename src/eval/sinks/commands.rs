//! A command that is made by one call, and changed, started or fed by others.

use super::Sink;
use crate::eval::builtins::Call;
use crate::eval::domain::{Element, Lib, ObjId, Value};
use crate::eval::library::{Model, SinkKind};
use crate::eval::limits;
use crate::eval::machine::Machine;
use crate::facts::{EffectKind, Flow, Verdict};

impl<'p> Machine<'p> {
    fn process_model(&self, callee: &Lib) -> Option<&'p Model> {
        let starts = |it: &&Model| matches!(it.sink, Some(SinkKind::Shell | SinkKind::Process));
        self.apis.models(callee.api).iter().copied().find(starts)
    }

    /// The words that a call gives its process.
    fn words_given(&mut self, model: &Model, call: &Call) -> Vec<Element> {
        let subject = self.select(model.at.as_ref(), call).unwrap_or_else(|| call.args.at(0));
        let rest = self.select(model.rest.as_ref(), call).unwrap_or_default();
        self.command_words(&subject, rest.non_nil().by_default(), model, false)
    }

    /// Where the fields of the command that a call acts on are written.
    fn command_fields(&self, call: &Call) -> Option<ObjId> {
        call.callee.chain().find_map(|lib| lib.state).map(|state| self.web.settings_at(state))
    }

    /// The words of the process that a library's value belongs to, as they are now.
    fn words_behind(&mut self, value: &Lib, depth: u32) -> Option<Vec<Element>> {
        let results = || value.chain().filter(|made| made.state.is_some());
        for made in results() {
            let Some(callee) = &made.receiver else { continue };
            let Some(model) = self.process_model(callee) else { continue };
            let fields = Value::Obj(self.web.settings_at(made.state?));
            let mut words = match self.field(&fields, "Args") {
                Value::Nil => {
                    self.words_given(model, &Call { callee, args: &made.args, span: made.span })
                }
                changed => self.elements(&changed),
            };
            match self.field(&fields, "Path") {
                Value::Nil => {}
                path => drop(words.splice(..words.len().min(1), [Element::sure(path)])),
            }
            return Some(words);
        }
        let wrapped = results()
            .filter(|_| depth < limits::WRITER_WRAPPERS)
            .flat_map(|made| made.args.values());
        wrapped.flat_map(Value::alternatives).find_map(|inner| {
            let inner = inner.as_obj().map_or(Some(inner), |id| self.heap[id].fallback.as_ref());
            let inner = inner?.as_lib()?.clone();
            self.words_behind(&inner, depth + 1)
        })
    }

    /// The words of the process that a call starts or writes to.
    pub(super) fn words_fed_by(&mut self, call: &Call) -> Option<Vec<Element>> {
        match self.process_model(call.callee) {
            Some(model) => Some(self.words_given(model, call)),
            None => self.words_behind(call.callee, 0),
        }
    }

    /// A command's own list of words, so that a change to that list changes the command.
    pub fn command_arguments(&mut self, call: &Call) -> Value {
        let words = self.words_behind(call.callee, 0);
        let list = self.list(words.unwrap_or_else(|| vec![Element::many(Value::unknown())]));
        self.set_arguments(&list, call);
        list
    }

    fn set_arguments(&mut self, list: &Value, call: &Call) {
        if let Some(fields) = self.command_fields(call) {
            self.heap.edit(fields).fields.insert("Args".into(), list.clone());
        }
    }

    /// Judges what a command has become. With `words`, it is given those and not started yet.
    pub(super) fn judge_changed_command(&mut self, words: &Value, call: &Call, sink: &Sink) {
        if !words.is_nil() {
            self.set_arguments(words, call);
        }
        let fields = self.command_fields(call).map_or(Value::Nil, Value::Obj);
        let [arguments, path, environment, input] =
            ["Args", "Path", "Env", "Stdin"].map(|name| self.field(&fields, name));
        let argv = self.words_behind(call.callee, 0).unwrap_or_else(|| {
            let listed = if words.is_nil() { &arguments } else { words };
            let program = (!path.is_nil()).then(|| Element::sure(path.clone()));
            let skipped = usize::from(program.is_some());
            program.into_iter().chain(self.elements_from(listed, skipped)).collect()
        });
        if self.heap.has_input([&arguments, &path, words]) {
            let unreported =
                |word: &Element| word.holding(self.without_reported(&word.value, call));
            let unreported: Vec<_> = argv.iter().map(unreported).collect();
            self.judge_argv(&unreported, sink);
        }
        if words.is_nil() {
            self.judge_environment(&environment, &argv, false, sink);
            let input = self.text_held(&input, call.span);
            if input.is_tainted() {
                let unreported = self.without_reported(&input, call);
                self.judge_fed(&unreported, &argv, sink);
            }
        } else {
            let line = self.list(argv);
            let line = self.joined(&line, &Value::str(" "), call.span);
            self.record_effect(sink, &line, call);
        }
    }

    /// An input that was reported where the command was made or changed is not reported again.
    fn without_reported(&mut self, value: &Value, call: &Call) -> Value {
        self.summaries.spoil();
        let is_earlier = |flow: &Flow| {
            flow.effect == EffectKind::Process
                && !matches!(flow.verdict, Verdict::Guarded(_))
                && (call.callee.chain().any(|made| made.span == flow.sink)
                    || flow.api.ends_with('='))
        };
        value.map_inputs(&mut |input| {
            let mut flows = self.observed.flows.iter();
            let is_told = flows.any(|it| it.source == input.node.origin && is_earlier(it));
            if is_told { Value::unknown() } else { Value::Input(input.clone()) }
        })
    }
}
