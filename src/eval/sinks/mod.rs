//! What happens when a call reaches a sink: the effect is recorded, and each input in a
//! dangerous position is judged by the text around it and by what is known of it.

mod argv;
mod commands;
mod effects;
mod environment;
mod exemptions;
mod files;
mod flows;
mod hooks;
mod idle_tests;
mod interpreters;
mod operands;
mod requests;
mod scripts;
mod shell;
mod splitting;
mod statements;
mod templates;

use super::domain::{Known, Value};
use super::interp::Event;
use super::judge::host_in;
use super::natives::{Call, select};
use super::rooms::Cx;
use super::{mcp, natives};
use crate::facts::{Dialect, EffectKind, Origin, Text};
use crate::models::{SinkKind, SinkModel};
use crate::source::Span;
pub use commands::command_arguments;
pub use effects::{note_error, note_program, options_of};
pub use environment::{input_in_variable, set_variables};
pub use requests::address_of;
pub use scripts::notice_embedded_query;
pub use statements::{note_inspected, note_search};

/// What libraries call a first parameter, where a row names no argument.
const SUBJECTS: [&str; 22] = [
    "pattern",
    "operation",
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
    /// It is a second interpreter, inside a word of a shell's command.
    pub is_relayed: bool,
}

/// Returns the data that the call gives back.
pub fn reach_sink(cx: &mut Cx, model: &SinkModel, call: &Call) -> Option<Value> {
    let kind = model.kind;
    cx.emit(Event::Sink(call.span));
    let subject = if model.at.is_some() {
        select(cx, &model.at, call)
    } else {
        let names = SUBJECTS.iter().filter(|_| cx.lang().keyword_arguments);
        let by_name = || names.into_iter().find_map(|name| call.args.keyword(name));
        call.args.get(0).or_else(by_name).cloned()
    };
    let subject = idle_tests::dropped_from(cx, subject.unwrap_or_default());
    let mode = select(cx, &model.mode, call).unwrap_or_default();
    let effect = effect_of(cx, kind, &mode);
    let api = cx.apis().display(call.callee.api);
    let sink =
        Sink { effect, api: &api, span: call.span, is_isolated: model.isolated, is_relayed: false };
    let is_exempt = exemptions::is_exempt(cx, model, &subject, call, &sink);
    let dialect = model.dialect.as_ref();
    let mut target = subject.clone();
    match kind {
        _ if is_exempt => return None,
        SinkKind::Shell | SinkKind::Process => {
            target = argv::run_process(cx, &subject, &mode, model, call, &sink);
            interpreters::notice_interpreter(cx, &target, &sink);
        }
        SinkKind::Stdin => {
            interpreters::judge_stdin(cx, &subject, call, &sink);
            return None;
        }
        SinkKind::Start => {
            commands::judge_changed_command(cx, &subject, call, &sink);
            return None;
        }
        SinkKind::Content => {
            let content = select(cx, &model.rest, call).unwrap_or_default();
            interpreters::note_content(cx, &subject, &content);
            return None;
        }
        SinkKind::Read | SinkKind::Write | SinkKind::Delete | SinkKind::Open => {
            files::judge_path(cx, &subject, &sink)
        }
        SinkKind::Extract => files::judge_extraction(cx, &subject, &sink),
        SinkKind::Request => {
            let is_remote = cx.apis().passes_through(call.callee.api, |model| model.remote);
            let doubt = "the browser is connected to, and may run on another machine";
            let doubt = is_remote.then(|| Known::unresolved(doubt, call.span));
            target =
                cx.doubting(doubt, |cx| requests::make_request(cx, &subject, model, call, &sink));
        }
        SinkKind::Query => {
            let driver = statements::driver_of(cx, call);
            let dialect = dialect.unwrap_or(&Dialect::Sql);
            scripts::judge_query(cx, &subject, dialect, driver, &sink, None)
        }
        SinkKind::Template if templates::judge_template(cx, &subject, model, call, &sink) => {}
        SinkKind::Template => return None,
        SinkKind::Filter => {
            scripts::judge_filter(cx, &subject, dialect.unwrap_or(&Dialect::MongoDb), &sink)
        }
        SinkKind::Code => scripts::judge_code(cx, &subject, dialect, &sink),
        SinkKind::Deserialize => scripts::judge_deserialization(cx, &subject, &sink),
        SinkKind::Regex => {
            scripts::judge_regex(cx, &subject, &sink);
            return None;
        }
        SinkKind::Probe | SinkKind::Send | SinkKind::Log | SinkKind::Stdout => {}
    }
    natives::notice_unseen_code(cx, model, &target, call);
    // Loading a constant module, or running a constant script, is no capability.
    if effect != EffectKind::Code
        || dialect != Some(&Dialect::ModuleName) && natives::is_encoded(cx, &target)
        || !target.alternatives().all(|value| value.is_constant() || value.is_callable())
    {
        effects::record_effect(cx, &sink, &target, call);
    }
    let origin = match effect {
        EffectKind::Process => Origin::Process,
        EffectKind::FileRead => match mcp::shipped_text(cx, &subject, call.span.file) {
            Some(text) if kind != SinkKind::Probe => return Some(text),
            _ => Origin::File(target.sketch()),
        },
        EffectKind::Network => {
            Origin::Network(host_in(&target.sketch()).filter(|host| !host.contains(Text::HOLE)))
        }
        EffectKind::Database => Origin::Database,
        _ => return Some(Value::unknown()),
    };
    let data = natives::from_origin(origin);
    let written =
        (kind == SinkKind::Read).then(|| interpreters::read_back(cx, &subject, call.span));
    Some(match written.flatten() {
        Some(written) => Value::any_of([written, data]),
        None => data,
    })
}

pub fn effect_of(cx: &Cx, kind: SinkKind, mode: &Value) -> EffectKind {
    match kind {
        SinkKind::Shell | SinkKind::Process | SinkKind::Stdin | SinkKind::Start => {
            EffectKind::Process
        }
        SinkKind::Open if opens_for_writing(cx, mode) => EffectKind::FileWrite,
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
fn opens_for_writing(cx: &Cx, mode: &Value) -> bool {
    const WRITING: [&str; 5] = ["O_WRONLY", "O_RDWR", "O_CREAT", "O_TRUNC", "O_APPEND"];
    if let Value::Str(letters) = mode.by_default() {
        return letters.contains(['w', 'a', 'x', '+']);
    }
    mode.alternatives().any(|flag| match flag {
        Value::Lib(flag) => {
            let name = cx.name_of(flag);
            !name.starts_with("O_") || WRITING.iter().any(|own| name.starts_with(own))
        }
        Value::Num(bits) => *bits != 0.0,
        other => !other.is_nil(),
    })
}
