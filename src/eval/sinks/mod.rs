//! What happens when a call reaches a sink: the effect is recorded, and each input in a
//! dangerous position is judged by the text around it and by what is known of it.

mod argv;
mod commands;
mod effects;
mod environment;
mod files;
mod flows;
mod hooks;
mod interpreters;
mod journal;
mod junk;
mod options;
mod programs;
mod requests;
mod scripts;
mod shell;
mod statements;
mod templates;
mod traces;

pub use effects::{Observed, sorted};
pub use journal::{Sighting, without_repeats};
pub use requests::{UrlPlace, host_in, url_place};
pub use scripts::{is_built_query, leaves_quotes};

use super::builtins::Call;
use super::domain::{Known, Value};
use super::library::{Family, Model, SinkKind};
use super::machine::Machine;
use crate::facts::{EffectKind, Origin, Text};
use crate::source::Span;

/// What Python's libraries call a first parameter, where a row names no argument.
const SUBJECTS: [&str; 20] = [
    "path",
    "file",
    "filename",
    "fname",
    "fp",
    "src",
    "name",
    "top",
    "pathname",
    "filepath_or_buffer",
    "path_or_buf",
    "io",
    "url",
    "command",
    "cmd",
    "source",
    "sql",
    "query",
    "data",
    "stream",
];

/// A sink as the judges see it.
pub struct Sink<'s> {
    pub effect: EffectKind,
    pub api: &'s str,
    pub span: Span,
    /// What it runs, it runs in a container.
    pub is_isolated: bool,
}

impl Machine<'_> {
    /// Returns the data that the call gives back.
    pub fn reach_sink(&mut self, kind: SinkKind, model: &Model, call: &Call) -> Option<Value> {
        self.sight(Sighting::Sink(call.span));
        let subject = if model.at.is_some() {
            self.select(model.at.as_ref(), call)
        } else {
            let names = SUBJECTS.iter().filter(|_| self.is(Family::Python));
            let by_name = || names.into_iter().find_map(|name| call.args.keyword(name));
            call.args.get(0).or_else(by_name).cloned()
        };
        let subject = subject.unwrap_or_default();
        let mode = self.select(model.mode.as_ref(), call).unwrap_or_default();
        let effect = self.effect_of(kind, &mode);
        let api = self.apis.display(call.callee.api);
        let sink = Sink { effect, api: &api, span: call.span, is_isolated: model.isolated };
        let exemption = self.select(model.unless.as_ref(), call);
        let is_off = model.only_if.is_some()
            && matches!(self.select(model.only_if.as_ref(), call), None | Some(Value::Bool(false)));
        let is_overridden = model.unless_defined.iter().any(|it| self.is_overridden(it, call));
        let is_exempt = is_off
            || is_overridden
            || exemption.is_some_and(|value| self.is_exemption(value.by_default()));
        let dialect = model.dialect.as_deref();
        let mut target = subject.clone();
        match kind {
            _ if is_exempt => return None,
            SinkKind::Shell | SinkKind::Process => {
                target = self.run_process(kind, &subject, &mode, model, call, &sink);
                self.notice_interpreter(&target, &sink);
            }
            SinkKind::Stdin => {
                self.judge_stdin(&subject, call, &sink);
                return None;
            }
            SinkKind::Start => {
                self.judge_changed_command(&subject, call, &sink);
                return None;
            }
            SinkKind::Content => {
                let content = self.select(model.rest.as_ref(), call).unwrap_or_default();
                self.note_content(&subject, &content);
                return None;
            }
            SinkKind::Read | SinkKind::Write | SinkKind::Delete | SinkKind::Open => {
                self.judge_path(&subject, &sink)
            }
            SinkKind::Extract => self.judge_extraction(&subject, &sink),
            SinkKind::Request => {
                let guesses = self.observed.guesses.len();
                if self.apis.passes_through(call.callee.api, |model| model.remote) {
                    let doubt = "the browser is connected to, and may run on another machine";
                    self.observed.guesses.push(Known::unresolved(doubt, call.span));
                }
                target = self.make_request(&subject, model, call, &sink);
                self.observed.guesses.truncate(guesses);
            }
            SinkKind::Query => {
                let is_single = self.takes_one_statement(call);
                self.judge_query(&subject, dialect.unwrap_or("SQL"), is_single, &sink, None)
            }
            SinkKind::Template if self.judge_template(&subject, model, call, &sink) => {}
            SinkKind::Template => return None,
            SinkKind::Filter => self.judge_filter(&subject, dialect.unwrap_or("MongoDB"), &sink),
            SinkKind::Code => self.judge_code(&subject, dialect, &sink),
            SinkKind::Deserialize => self.judge_deserialization(&subject, &sink),
            SinkKind::Regex => {
                self.judge_regex(&subject, &sink);
                return None;
            }
            SinkKind::Probe | SinkKind::Send | SinkKind::Log | SinkKind::Stdout => {}
        }
        self.notice_unseen_code(kind, model, &target, call);
        // Loading a constant module, or running a constant script, is no capability.
        if effect != EffectKind::Code
            || dialect != Some("a module's name") && self.is_encoded(&target)
            || !target.alternatives().all(|value| value.is_constant() || value.is_callable())
        {
            self.record_effect(&sink, &target, call);
        }
        let origin = match effect {
            EffectKind::Process => Origin::Process,
            EffectKind::FileRead => match self
                .shipped_text(&subject, call.span.file)
                .filter(|_| kind != SinkKind::Probe)
            {
                Some(text) => return Some(text),
                None => Origin::File(target.sketch()),
            },
            EffectKind::Network => {
                Origin::Network(host_in(&target.sketch()).filter(|host| !host.contains(Text::HOLE)))
            }
            EffectKind::Database => Origin::Database,
            _ => return Some(Value::unknown()),
        };
        Some(Value::from_origins(vec![origin]))
    }

    /// Whether a class that derives from the callee has this method.
    fn is_overridden(&self, method: &str, call: &Call) -> bool {
        let mut classes =
            self.classes.all.iter().filter(|it| self.heap[**it].fields.contains_key(method));
        classes.any(|class| self.library_bases(*class).iter().any(|it| it.api == call.callee.api))
    }

    fn effect_of(&self, kind: SinkKind, mode: &Value) -> EffectKind {
        match kind {
            SinkKind::Shell | SinkKind::Process | SinkKind::Stdin | SinkKind::Start => {
                EffectKind::Process
            }
            SinkKind::Open if self.opens_for_writing(mode) => EffectKind::FileWrite,
            SinkKind::Read | SinkKind::Open | SinkKind::Probe => EffectKind::FileRead,
            SinkKind::Write | SinkKind::Extract | SinkKind::Content => EffectKind::FileWrite,
            SinkKind::Delete => EffectKind::FileDelete,
            SinkKind::Request | SinkKind::Send => EffectKind::Network,
            SinkKind::Query | SinkKind::Filter => EffectKind::Database,
            SinkKind::Code | SinkKind::Template | SinkKind::Deserialize | SinkKind::Regex => {
                EffectKind::Code
            }
            SinkKind::Log => EffectKind::Log,
            SinkKind::Stdout => EffectKind::Stdout,
        }
    }

    /// Flags that are joined with `|` are alternatives of one value, and any of them can ask to write.
    fn opens_for_writing(&self, mode: &Value) -> bool {
        const WRITING: [&str; 5] = ["O_WRONLY", "O_RDWR", "O_CREAT", "O_TRUNC", "O_APPEND"];
        if let Value::Str(letters) = mode.by_default() {
            return letters.contains(['w', 'a', 'x', '+']);
        }
        mode.alternatives().any(|flag| match flag {
            Value::Lib(flag) => {
                let name = self.apis.name(flag.api);
                !name.starts_with("O_") || WRITING.iter().any(|own| name.starts_with(own))
            }
            Value::Num(bits) => *bits != 0.0,
            other => !other.is_nil(),
        })
    }

    /// A library's own constant, such as a loader class, exempts a sink unless it is marked unsafe.
    fn is_exemption(&self, value: &Value) -> bool {
        match value {
            Value::Lib(lib) => self.apis.models(lib.api).iter().all(|model| model.sink.is_none()),
            other => !matches!(other, Value::Bool(false) | Value::Nil),
        }
    }
}
