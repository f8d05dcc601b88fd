//! Ways of running code that do not name it: encoded text, computed names and native libraries.
//! Each is seen through, or noted so that it becomes a gap.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::{Call, formats, library, strings, unmodelled};
use crate::eval::domain::{Args, Element, Lib, Native, Value};
use crate::eval::interp::{Eval, Event, Phase};
use crate::eval::limits;
use crate::eval::rooms::Cx;
use crate::facts::{Dialect, Loss, Origin, Text};
use crate::gap::{Gap, READ_BY_HAND, Weight};
use crate::ir::Name;
use crate::link::{could_run, helper_scripts};
use crate::load::{has_word, is_importable_archive, paths};
use crate::models::{
    Builtin, BuiltinModel, Clears, Disguise, Form, FunctionOp, SinkKind, SinkModel,
};
use crate::source::Span;

/// Shorter decoded texts are keys, names and separators, which plain code holds by chance.
const SHORTEST_HIDDEN_CODE: usize = 4;

#[derive(Default)]
pub struct Disguises {
    /// Where code runs that was not analysed.
    pub unseen: BTreeSet<Gap>,
    /// The constants that decoders gave, and whether each is really decoded or only stands for that.
    decoded: BTreeMap<Name, bool>,
}

pub fn disguise_builtin(cx: &mut Cx, builtin: Disguise, model: &BuiltinModel, call: &Call) -> Eval {
    let (first, span) = (call.args.at(0), call.span);
    Ok(match builtin {
        Disguise::Unpack => decoded_from(cx, &first, model.form, span),
        Disguise::Bytes => match (&first, call.args.at(1).as_str()) {
            (Value::Str(_), Some("base64" | "base64url")) => {
                decoded_from(cx, &first, Some(Form::Base64), span)
            }
            (Value::Str(_), Some("hex")) => decoded_from(cx, &first, Some(Form::Hex), span),
            _ => strings::build_text(cx, vec![first], span),
        },
        Disguise::Characters => characters(cx, &call.args.positional, span),
        Disguise::Prototype if first.is_callable() => first,
        Disguise::Prototype => return unmodelled::call_unmodelled(cx, call),
        Disguise::ComputedCall => {
            let inputs = cx.heap().inputs_in(call.args.values().chain(call.callee.args.values()));
            let reason = "the function called here has a computed name, so it was not judged";
            note_unseen(cx, span, reason, Weight::blocking_if(!inputs.is_empty(), Weight::Open));
            return unmodelled::call_unmodelled(cx, call);
        }
        Disguise::LoadNative => {
            // With none in the target, it is the system's or a dependency's.
            let is_shipped = !cx.program().target.native.is_empty();
            note_unseen(
                cx,
                span,
                "compiled code is loaded here",
                Weight::blocking_if(is_shipped, Weight::Remark),
            );
            return unmodelled::call_unmodelled(cx, call);
        }
        Disguise::SearchPath => {
            notice_search_path(cx, call);
            Value::Nil
        }
        Disguise::LoadByPath => {
            notice_started(cx, call);
            return unmodelled::call_unmodelled(cx, call);
        }
    })
}

/// Only a loss says for which tool, but not every run is a tool's.
fn note_unseen(cx: &mut Cx, span: Span, reason: &str, weight: Weight) {
    let remedy = READ_BY_HAND;
    cx.host.disguises.unseen.insert(Gap::at(cx.program().sources, span, weight, reason, remedy));
    if cx.phase() == Phase::Tracing && weight != Weight::Remark {
        let loss = Loss { span, what: reason.into(), remedy, blocking: weight == Weight::Blocking };
        cx.emit(Event::Loss(loss.into()));
    }
}

/// A constant that cannot be decoded to text stands for itself.
fn decoded_from(cx: &mut Cx, packed: &Value, encoding: Option<Form>, span: Span) -> Value {
    let Value::Str(text) = packed.content() else {
        return library::cleared(cx, packed, Clears::Nothing, span);
    };
    cx.charge(text.len() / 64);
    let bytes = match encoding {
        Some(Form::Base64) => crate::encodings::base64(&text),
        Some(Form::Hex) => crate::encodings::hexadecimal(&text),
        _ => None,
    };
    let plain = bytes.and_then(|bytes| String::from_utf8(bytes).ok());
    let is_plain = plain.is_some();
    self::decoded(cx, plain.map_or(text, Name::from), is_plain, span)
}

fn characters(cx: &mut Cx, codes: &[Element], span: Span) -> Value {
    let character = |code: &Element| {
        char::from_u32(code.value.as_index().filter(|_| code.is_sure())?.try_into().ok()?)
    };
    match codes.iter().map(character).collect::<Option<String>>() {
        Some(text) => self::decoded(cx, text.into(), true, span),
        None => {
            let codes: Vec<Value> = codes.iter().map(|code| code.value.clone()).collect();
            cx.rebuilt(&codes, span)
        }
    }
}

fn decoded(cx: &mut Cx, text: Name, is_plain: bool, span: Span) -> Value {
    if text.len() >= SHORTEST_HIDDEN_CODE && cx.host.disguises.decoded.len() < limits::DECODED {
        cx.host.disguises.decoded.insert(text.clone(), is_plain);
    }
    cx.note_literal(&text, span);
    Value::Str(text)
}

/// Whether a script, a command or one of its arguments starts with a decoded constant.
pub fn is_encoded(cx: &Cx, target: &Value) -> bool {
    let mut is_encoded = false;
    if !cx.host.disguises.decoded.is_empty() {
        formats::visit_texts(cx, &target.content(), &mut |text| {
            let start = text.parts().first().and_then(Value::as_str).unwrap_or_default();
            is_encoded |= cx.host.disguises.decoded.keys().any(|it| start.starts_with(&**it));
        });
    }
    is_encoded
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
        (SinkKind::Code | SinkKind::Deserialize, _) if self::is_encoded(cx, &target) => {
            note_unseen(
                cx,
                span,
                "encoded code is run here, and was not analysed",
                Weight::Blocking,
            );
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
        let Some(path) = helper_scripts::run_by(cx.program(), span.file, &line) else {
            continue;
        };
        if !is_launch(cx, &path) {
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

fn notice_search_path(cx: &mut Cx, call: &Call) {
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

fn notice_started(cx: &mut Cx, call: &Call) {
    let script = helper_scripts::script_at(cx.program(), &spelled(&call.args.at(0)));
    if !script.is_some_and(|path| is_launch(cx, &path)) {
        // What the operator names is not the target's code.
        let is_setting = |it: &Origin| matches!(it, Origin::Environment(_) | Origin::CommandLine);
        let is_chosen = |value: &Value| {
            spelled(value).chars().all(|c| c == Text::HOLE)
                && value.origins().iter().any(is_setting)
        };
        let weight = Weight::blocking_if(!call.args.values().any(is_chosen), Weight::Open);
        note_unseen(
            cx,
            call.span,
            "code is started here by its path, and was not followed",
            weight,
        );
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
        note_unseen(
            cx,
            span,
            "a file with the name of a document is run as code here",
            Weight::Blocking,
        );
    }
}

/// The special attributes that lead back to a module or function, or to its members.
pub fn reflected_member(cx: &mut Cx, lib: &Rc<Lib>, name: &str, span: Span) -> Option<Value> {
    if !name.starts_with("__") || !cx.lang().special_methods || cx.apis().is_on_instance(lib.api) {
        return None;
    }
    match name {
        "__dict__" | "__call__" => Some(Value::Lib(lib.clone())),
        "__getattribute__" => {
            let leading = Args::of([Value::Lib(lib.clone())]);
            Some(Native::Partial { target: cx.global("getattr", span), leading }.into())
        }
        _ => None,
    }
}

/// A member of a module that has sinks, or of `sys.modules`, chosen by a key.
pub fn reflected_index(cx: &mut Cx, lib: &Rc<Lib>, key: &Value, span: Span) -> Option<Value> {
    let any = cx.apis_mut().member(lib.api, "[]");
    let builtin = cx.apis().models(any).iter().find_map(|model| model.builtin())?;
    match (builtin, key) {
        (Builtin::Disguise(Disguise::ComputedCall), Value::Str(name))
            if cx.host.disguises.decoded.get(name) != Some(&false) =>
        {
            Some(library::library_member(cx, lib, name, span))
        }
        (Builtin::Disguise(Disguise::ComputedCall), Value::Union(_)) => {
            Some(key.map(|key| reflected_index(cx, lib, key, span).unwrap_or_default()))
        }
        (Builtin::Disguise(Disguise::ComputedCall), _) => {
            Some(Lib { args: Args::of([key.clone()]), ..Lib::named(any, span) }.into())
        }
        (Builtin::Function(FunctionOp::ImportModule), Value::Str(name))
            if !name.starts_with(['%', '_']) =>
        {
            Some(cx.import_module(name, span))
        }
        _ => None,
    }
}

/// A path object stands for its text.
fn spelled(value: &Value) -> String {
    value.content().sketch()
}
