//! Sees through ways of running code that do not name it: encoded text and computed names.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::unseen::{self, note_unseen};
use super::{Call, clearing, formats, members, shipped, strings, unmodelled};
use crate::eval::domain::{Args, Element, Lib, Native, Value};
use crate::eval::interp::{Eval, Phase};
use crate::eval::limits;
use crate::eval::rooms::Cx;
use crate::gap::{Gap, Weight};
use crate::ir::Name;
use crate::models::{Builtin, BuiltinModel, Clears, Disguise, Form, FunctionOp};
use crate::source::Span;

/// Shorter decoded texts are keys, names and separators, which plain code holds by chance.
const SHORTEST_HIDDEN_CODE: usize = 4;

#[derive(Default)]
pub struct Disguises {
    /// Where code runs that was not analysed.
    pub unseen: BTreeSet<Gap>,
    /// The constants that decoders gave, and whether each is really decoded or only stands for that.
    pub decoded: BTreeMap<Name, bool>,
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
            (Value::Str(text), Some(name))
                if let Some(text) = crate::encodings::as_utf16(text, name) =>
            {
                decoded(cx, text.into(), true, span)
            }
            _ => strings::build_text(cx, vec![first], span),
        },
        Disguise::Characters => characters(cx, &call.args.positional, span),
        Disguise::Prototype if first.is_callable() => first,
        Disguise::Prototype
            if cx.phase() != Phase::Tracing
                && first.as_obj().is_some_and(|id| cx.heap()[id].class.is_some()) =>
        {
            cx.class_of(&first)
        }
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
            let weight = Weight::blocking_if(is_shipped, Weight::Remark);
            note_unseen(cx, span, "compiled code is loaded here", weight);
            return unmodelled::call_unmodelled(cx, call);
        }
        Disguise::SearchPath => {
            unseen::notice_search_path(cx, call);
            Value::Nil
        }
        Disguise::LoadByPath if let Some(file) = shipped::module_of_spec(cx, call) => {
            let module = cx.load(file);
            cx.instance_of("importlib:Spec()", Some(module), span)
        }
        Disguise::LoadByPath => {
            unseen::notice_started(cx, call);
            return unmodelled::call_unmodelled(cx, call);
        }
    })
}

/// A constant that cannot be decoded to text stands for itself.
fn decoded_from(cx: &mut Cx, packed: &Value, encoding: Option<Form>, span: Span) -> Value {
    let Value::Str(text) = packed.content() else {
        return clearing::cleared(cx, packed, Clears::Nothing, span);
    };
    cx.charge(text.len() / 64);
    let bytes = match encoding {
        Some(Form::Base64) => crate::encodings::base64(&text),
        Some(Form::Hex) => crate::encodings::hexadecimal(&text),
        _ => None,
    };
    let plain = bytes.and_then(|bytes| String::from_utf8(bytes).ok());
    let is_plain = plain.is_some();
    decoded(cx, plain.map_or(text, Name::from), is_plain, span)
}

fn characters(cx: &mut Cx, codes: &[Element], span: Span) -> Value {
    let character = |code: &Element| {
        char::from_u32(code.value.as_index().filter(|_| code.is_sure())?.try_into().ok()?)
    };
    match codes.iter().map(character).collect::<Option<String>>() {
        Some(text) => decoded(cx, text.into(), true, span),
        None => {
            let codes: Vec<Value> = codes.iter().map(|code| code.value.clone()).collect();
            cx.rebuilt(&codes, span)
        }
    }
}

pub fn decoded(cx: &mut Cx, text: Name, is_plain: bool, span: Span) -> Value {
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
            Some(members::library_member(cx, lib, name, span))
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
