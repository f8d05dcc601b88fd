//! Ways of running code that do not name it: encoded text, computed names and native libraries.
//! Each is seen through, or noted so that it becomes a gap.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;

use super::Call;
use crate::eval::domain::{Args, Element, Lib, Native, Value};
use crate::eval::helper_scripts;
use crate::eval::library::{Builtin, Clears, Family, Model, SinkKind};
use crate::eval::limits;
use crate::eval::machine::{Eval, Machine, Phase};
use crate::eval::sinks::Sighting;
use crate::facts::{Loss, Origin, Text};
use crate::gap::{Gap, READ_BY_HAND, Weight};
use crate::ir::Name;
use crate::link::could_run;
use crate::load::{has_word, is_python_archive, paths};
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

impl Machine<'_> {
    pub(super) fn disguise_builtin(
        &mut self,
        builtin: Builtin,
        model: &Model,
        call: &Call,
    ) -> Eval {
        let (first, span) = (call.args.at(0), call.span);
        Ok(match builtin {
            Builtin::Unpack => self.decoded_from(&first, model.dialect.as_deref(), span),
            Builtin::Bytes => match (&first, call.args.at(1).as_str()) {
                (Value::Str(_), encoding @ Some("base64" | "base64url" | "hex")) => {
                    self.decoded_from(&first, encoding, span)
                }
                _ => self.build_text(vec![first], span),
            },
            Builtin::Characters => self.characters(&call.args.positional, span),
            Builtin::Prototype if first.is_callable() => first,
            Builtin::Prototype => return self.call_unmodelled(call),
            Builtin::ComputedCall => {
                let inputs =
                    self.heap.inputs_in(call.args.values().chain(call.callee.args.values()));
                let reason = "the function called here has a computed name, so it was not judged";
                self.note_unseen(
                    span,
                    reason,
                    Weight::blocking_if(!inputs.is_empty(), Weight::Open),
                );
                return self.call_unmodelled(call);
            }
            Builtin::LoadNative => {
                // With none in the target, it is the system's or a dependency's.
                let is_shipped = !self.program.target.native.is_empty();
                self.note_unseen(
                    span,
                    "compiled code is loaded here",
                    Weight::blocking_if(is_shipped, Weight::Remark),
                );
                return self.call_unmodelled(call);
            }
            Builtin::SearchPath => {
                self.notice_search_path(call);
                Value::Nil
            }
            _ => {
                self.notice_started(call);
                return self.call_unmodelled(call);
            }
        })
    }

    /// Only a loss says for which tool, but not every run is a tool's.
    fn note_unseen(&mut self, span: Span, reason: &str, weight: Weight) {
        let remedy = READ_BY_HAND;
        self.disguises.unseen.insert(Gap::at(self.program.sources, span, weight, reason, remedy));
        if self.phase == Phase::Tracing && weight != Weight::Remark {
            let loss =
                Loss { span, what: reason.into(), remedy, blocking: weight == Weight::Blocking };
            self.sight(Sighting::Loss(loss.into()));
        }
    }

    /// A constant that cannot be decoded to text stands for itself.
    fn decoded_from(&mut self, packed: &Value, encoding: Option<&str>, span: Span) -> Value {
        let Value::Str(text) = packed.content() else {
            return self.cleared(packed, Clears::Nothing, span);
        };
        self.budget.steps = self.budget.steps.saturating_sub(text.len() as u64 / 64);
        let bytes = match encoding {
            Some("base64" | "base64url") => from_base64(&text),
            Some("hex") => from_hex(&text),
            _ => None,
        };
        let plain = bytes.and_then(|bytes| String::from_utf8(bytes).ok());
        let is_plain = plain.is_some();
        self.decoded(plain.map_or(text, Name::from), is_plain, span)
    }

    fn characters(&mut self, codes: &[Element], span: Span) -> Value {
        let character = |code: &Element| {
            char::from_u32(code.value.as_index().filter(|_| code.is_sure())?.try_into().ok()?)
        };
        match codes.iter().map(character).collect::<Option<String>>() {
            Some(text) => self.decoded(text.into(), true, span),
            None => {
                let codes: Vec<Value> = codes.iter().map(|code| code.value.clone()).collect();
                self.rebuilt(&codes, span)
            }
        }
    }

    fn decoded(&mut self, text: Name, is_plain: bool, span: Span) -> Value {
        if text.len() >= SHORTEST_HIDDEN_CODE && self.disguises.decoded.len() < limits::DECODED {
            self.disguises.decoded.insert(text.clone(), is_plain);
        }
        self.registry.note_literal(&text, span);
        Value::Str(text)
    }

    /// Whether a script, a command or one of its arguments starts with a decoded constant.
    pub fn is_encoded(&self, target: &Value) -> bool {
        let mut is_encoded = false;
        if !self.disguises.decoded.is_empty() {
            self.visit_texts(&target.content(), &mut |text| {
                let start = text.parts().first().and_then(Value::as_str).unwrap_or_default();
                is_encoded |= self.disguises.decoded.keys().any(|it| start.starts_with(&**it));
            });
        }
        is_encoded
    }

    /// Notes a sink that runs code of the server's own which was not analysed.
    pub fn notice_unseen_code(
        &mut self,
        kind: SinkKind,
        model: &Model,
        target: &Value,
        call: &Call,
    ) {
        let (target, span) = (target.content(), call.span);
        match (kind, model.dialect.as_deref()) {
            (SinkKind::Shell | SinkKind::Process, _) if self.runs_shipped_program(&target) => {
                self.note_unseen(
                    span,
                    "a compiled program of the target is run here",
                    Weight::Blocking,
                );
            }
            (SinkKind::Shell | SinkKind::Process, _) => self.notice_helper_script(&target, span),
            (SinkKind::Read | SinkKind::Open, _) => self.notice_script_text(&target, span),
            (_, Some("a module's name")) => {}
            (SinkKind::Code | SinkKind::Deserialize, _) if self.is_encoded(&target) => {
                self.note_unseen(
                    span,
                    "encoded code is run here, and was not analysed",
                    Weight::Blocking,
                );
            }
            (SinkKind::Code, Some("JavaScript" | "Python"))
                if !target.is_tainted()
                    && !target.is_callable()
                    && matches!(self.apis.module_name(call.callee.api), "global" | "vm") =>
            {
                // In a handler, a fixed script can use the variables around it.
                let is_blocking = match &target {
                    Value::Str(script) => self.phase == Phase::Tracing && script.contains('('),
                    Value::Unknown(unknown) => unknown.origins.is_empty(),
                    _ => false,
                };
                let reason = "text is run as code here, and was not analysed";
                self.note_unseen(span, reason, Weight::blocking_if(is_blocking, Weight::Open));
            }
            _ => {}
        }
    }

    fn notice_helper_script(&mut self, command: &Value, span: Span) {
        let lines: BTreeSet<String> = command.alternatives().map(spelled).collect();
        for line in lines {
            let Some(path) = helper_scripts::run_by(self.program, span.file, &line) else {
                continue;
            };
            if !self.is_launch(&path) {
                // A path that is made from this file's own may mean any file beside it.
                let is_own = path == self.program.sources[span.file].path;
                let script = if is_own {
                    "a script of the target".into()
                } else {
                    format!("the target's script `{path}`")
                };
                let reason = format!("{script} is run here, and was not followed");
                self.note_unseen(span, &reason, Weight::Blocking);
            }
        }
    }

    /// A script that is read is most often given to its interpreter as text.
    fn notice_script_text(&mut self, path: &Value, span: Span) {
        let path = spelled(path);
        if has_word("sh bash zsh ps1 bat applescript", paths::extension(&path))
            && !paths::name(&path).contains(Text::HOLE)
            && let Some(path) = helper_scripts::script_at(self.program, &path)
        {
            let reason = format!("the target's script `{path}` is read here, and was not followed");
            self.note_unseen(span, &reason, Weight::Open);
        }
    }

    fn notice_search_path(&mut self, call: &Call) {
        let mut entries = Vec::new();
        for value in call.args.values() {
            self.heap.visit_deep(value, &mut |value| entries.push(spelled(value)));
        }
        let (program, span) = (self.program, call.span);
        if let Some(path) = entries.iter().find_map(|it| helper_scripts::archive_at(program, it)) {
            let reason = format!("code is imported from the archive `{path}`, which was not read");
            self.note_unseen(span, &reason, Weight::Blocking);
        } else if entries.iter().any(|entry| entry.split('/').any(is_python_archive)) {
            let reason = "code is imported here from an archive that is not among the files";
            self.note_unseen(span, reason, Weight::Open);
        }
    }

    fn notice_started(&mut self, call: &Call) {
        let script = helper_scripts::script_at(self.program, &spelled(&call.args.at(0)));
        if !script.is_some_and(|path| self.is_launch(&path)) {
            // What the operator names is not the target's code.
            let is_setting =
                |it: &Origin| matches!(it, Origin::Environment(_) | Origin::CommandLine);
            let is_chosen = |value: &Value| {
                spelled(value).chars().all(|c| c == Text::HOLE)
                    && value.origins().iter().any(is_setting)
            };
            let weight = Weight::blocking_if(!call.args.values().any(is_chosen), Weight::Open);
            self.note_unseen(
                call.span,
                "code is started here by its path, and was not followed",
                weight,
            );
        }
    }

    /// A launcher starts the server as a child of its own.
    fn is_launch(&self, script: &str) -> bool {
        self.phase != Phase::Tracing && helper_scripts::is_reviewed(self.program, script)
    }

    fn runs_shipped_program(&self, command: &Value) -> bool {
        let native = &self.program.target.native;
        !native.is_empty() && {
            let command = command.sketch();
            let program = command.split_whitespace().next().unwrap_or_default();
            program.contains('/') && native.contains(paths::name(program.trim_matches('"')))
        }
    }

    /// Node runs a required file as JavaScript whatever it is called, unless it is JSON or native.
    pub(super) fn notice_odd_module(&mut self, specifier: &str, span: Span) {
        if specifier.ends_with(".node") && specifier.contains(Text::HOLE) {
            self.note_unseen(span, "compiled code is loaded here", Weight::Blocking);
        } else if specifier.starts_with('.')
            && !specifier.ends_with(".json")
            && !could_run(specifier)
        {
            self.note_unseen(
                span,
                "a file with the name of a document is run as code here",
                Weight::Blocking,
            );
        }
    }

    /// Python's attributes that lead back to a module or function, or to its members.
    pub(super) fn reflected_member(
        &mut self,
        lib: &Rc<Lib>,
        name: &str,
        span: Span,
    ) -> Option<Value> {
        if !name.starts_with("__") || !self.is(Family::Python) || self.apis.is_on_instance(lib.api)
        {
            return None;
        }
        match name {
            "__dict__" | "__call__" => Some(Value::Lib(lib.clone())),
            "__getattribute__" => {
                let leading = Args::of([Value::Lib(lib.clone())]);
                Some(Native::Partial { target: self.global("getattr", span), leading }.into())
            }
            _ => None,
        }
    }

    /// A member of a module that has sinks, or of `sys.modules`, chosen by a key.
    pub(super) fn reflected_index(
        &mut self,
        lib: &Rc<Lib>,
        key: &Value,
        span: Span,
    ) -> Option<Value> {
        let any = self.apis.member(lib.api, "[]");
        let builtin = self.apis.models(any).iter().find_map(|model| model.builtin)?;
        match (builtin, key) {
            (Builtin::ComputedCall, Value::Str(name))
                if self.disguises.decoded.get(name) != Some(&false) =>
            {
                Some(self.library_member(lib, name, span))
            }
            (Builtin::ComputedCall, Value::Union(_)) => {
                Some(key.map(|key| self.reflected_index(lib, key, span).unwrap_or_default()))
            }
            (Builtin::ComputedCall, _) => {
                Some(Lib { args: Args::of([key.clone()]), ..Lib::named(any, span) }.into())
            }
            (Builtin::ImportModule, Value::Str(name)) if !name.starts_with(['%', '_']) => {
                Some(self.import_module(name, span))
            }
            _ => None,
        }
    }
}

/// A path object stands for its text.
fn spelled(value: &Value) -> String {
    value.content().sketch()
}

/// As leniently as the runtimes: either alphabet, and whatever is in neither is skipped.
fn from_base64(text: &str) -> Option<Vec<u8>> {
    let digits = text.bytes().filter_map(|byte| match byte {
        b'-' | b'+' => Some(b'+'),
        b'_' | b'/' => Some(b'/'),
        _ => byte.is_ascii_alphanumeric().then_some(byte),
    });
    STANDARD_NO_PAD.decode(digits.collect::<Vec<_>>()).ok()
}

fn from_hex(text: &str) -> Option<Vec<u8>> {
    let digits = text.chars().filter(|c| !c.is_whitespace()).map(|c| c.to_digit(16));
    let digits: Vec<u32> = digits.collect::<Option<_>>()?;
    Some(digits.chunks_exact(2).map(|pair| (pair[0] * 16 + pair[1]) as u8).collect())
}
