//! Reads and writes the members and elements of a library's values.

use std::rc::Rc;

use super::{call_library, disguises, escapes, held, settings, values};
use crate::eval::domain::{Args, Lib, Value};
use crate::eval::interp::Phase;
use crate::eval::rooms::Cx;
use crate::eval::{limits, mcp};
use crate::lang::Modules;
use crate::models::SinkKind;
use crate::source::Span;

pub fn library_member(cx: &mut Cx, lib: &Rc<Lib>, name: &str, span: Span) -> Value {
    member_for(cx, lib, name, false, span)
}

pub fn member_for(cx: &mut Cx, lib: &Rc<Lib>, name: &str, is_called: bool, span: Span) -> Value {
    if let Some(state) = lib.state {
        cx.note_read(state, name);
        if let Some(value) = cx.heap()[state].fields.get(name) {
            return value.clone();
        }
    }
    if !cx.apis().is_on_instance(lib.api) {
        if let Some(stored) = held::stored_on_module(cx, lib, name) {
            return stored;
        }
        if name == "default" && cx.lang().modules == Modules::Exports {
            return Value::Lib(lib.clone());
        }
    }
    let api = cx.apis_mut().member(lib.api, name);
    let models = cx.apis().models(api);
    if models.is_empty() {
        if let Some(reflected) = disguises::reflected_member(cx, lib, name, span) {
            return reflected;
        }
        if let Some(given) = lib.args.keyword(name)
            && !(is_called && is_data(cx, given))
            && !is_sent(cx, lib, name)
        {
            return given.clone();
        }
        // A copy of the environment is asked for its keys as members, and no method is in capitals.
        let is_variable = cx.lang().environment_members
            || name.starts_with(char::is_uppercase) && !name.contains(char::is_lowercase);
        if is_variable && super::is_environment(cx, lib) {
            return settings::environment_variable(cx, &Value::str(name), Value::Nil, span);
        }
        let is_shaped = |it: &Value| matches!(it, Value::Obj(_) | Value::Func(_));
        if let Some(content) = &lib.content
            && (is_shaped(content) || content.holds_objects() && cx.phase() == Phase::Tracing)
            && let Ok(inner) = cx.member(content, name, span)
            && !matches!(inner, Value::Nil | Value::Unknown(_))
        {
            return inner;
        }
    }
    // The last link stays, since a method that returns its receiver takes its type from there.
    let receiver = Some(match lib.chain().count() < limits::CHAIN {
        true => lib.clone(),
        false => Rc::new(Lib { receiver: None, ..Lib::clone(lib) }),
    });
    let content = match models.iter().any(|model| model.standard_input) {
        true => mcp::message(cx),
        false => present_content(cx, lib),
    };
    let member = Rc::new(Lib { receiver, content, ..Lib::named(api, span) });
    if let Some(constant) = models.iter().find_map(|model| model.constant.as_deref()) {
        return Value::str(constant);
    }
    if models.iter().any(|model| model.property) {
        return call_library(cx, &member, Args::default(), span).unwrap_or_default();
    }
    Value::Lib(member)
}

/// Data cannot be called, so a method of its keyword's name is the library's own.
fn is_data(cx: &Cx, value: &Value) -> bool {
    value.alternatives().all(|value| match value {
        Value::Obj(id) => cx.heap()[*id].class.is_none() && !cx.heap().is_class(*id),
        Value::Input(_) | Value::Tuple(_) | Value::Text(_) => true,
        other => other.is_constant(),
    })
}

/// A reply has its own body and headers, and shares only its address with the request.
fn is_sent(cx: &Cx, reply: &Lib, keyword: &str) -> bool {
    let is_request = |callee: &Rc<Lib>| {
        cx.models_of(callee).iter().any(|it| it.sink_kind() == Some(SinkKind::Request))
    };
    keyword != "url" && reply.receiver.as_ref().is_some_and(is_request)
}

/// What a value stands for, after any setter changed it.
pub fn present_content(cx: &Cx, lib: &Lib) -> Option<Value> {
    let changed = lib.state.and_then(|state| cx.heap()[state].fields.get("%content"));
    changed.or(lib.content.as_ref()).cloned()
}

pub fn library_index(cx: &mut Cx, lib: &Rc<Lib>, key: &Value, span: Span) -> Value {
    if super::is_environment(cx, lib) {
        let value = settings::environment_variable(cx, key, Value::Nil, span);
        return if cx.lang().missing_keys_throw { value.non_nil() } else { value };
    }
    if let Some(reflected) = disguises::reflected_index(cx, lib, key, span) {
        return reflected;
    }
    match (&lib.content, key) {
        (_, Value::Str(name)) if cx.lang().keys_are_members && cx.apis().is_known(lib.api) => {
            library_member(cx, lib, name, span)
        }
        (Some(content @ (Value::Obj(_) | Value::Input(_) | Value::Tuple(_))), _)
            if !cx.apis().is_known(lib.api) || content.is_tainted() =>
        {
            cx.index(content, key, span).unwrap_or_default()
        }
        (_, Value::Str(name))
            if cx.lang().keys_are_members
                || lib.state.is_some_and(|state| cx.heap()[state].fields.contains_key(name)) =>
        {
            library_member(cx, lib, name, span)
        }
        // Type arguments leave a generic function what it was.
        (None, _) if cx.lang().structs && cx.module_of(lib) != "global" => {
            Lib { args: Args::of([key.clone()]), ..Lib::clone(lib) }.into()
        }
        _ => {
            let args = values::spread(key);
            let element = match library_member(cx, lib, "[]", span) {
                Value::Lib(element) => Lib { args, ..Lib::clone(&element) }.into(),
                other => other,
            };
            held::or_stored_under(cx, element, lib, key)
        }
    }
}

pub fn set_on_library(cx: &mut Cx, lib: &Rc<Lib>, key: &Value, value: Value, span: Span) {
    cx.touch_all(&value);
    // `[]=` models any store, and `name=` the store of one property.
    let named = key.as_str().map(|name| cx.apis_mut().member(lib.api, &format!("{name}=")));
    for api in named.into_iter().chain([cx.apis_mut().member(lib.api, "[]=")]) {
        if !cx.apis().models(api).is_empty() {
            let setter = Rc::new(Lib { receiver: Some(lib.clone()), ..Lib::named(api, span) });
            let _ = call_library(cx, &setter, Args::of([key.clone(), value.clone()]), span);
        }
    }
    if value.is_callable()
        && key.as_str().is_some_and(|name| name.starts_with("on") || cx.lang().functional_options)
    {
        let serves = |it: &Rc<Lib>| cx.models_of(it).iter().any(|model| model.transport.is_some());
        let data = mcp::message(cx).filter(|_| lib.receiver.as_ref().is_some_and(serves));
        escapes::run_callbacks(
            cx,
            &Args::of([value.clone()]),
            &data.unwrap_or_else(Value::unknown),
            span,
        );
    }
    held::store_on_stateless(cx, lib, key, &value, span);
    // A modelled table that is emptied is still that table.
    let property = key.as_str().map(|name| cx.apis_mut().member(lib.api, name));
    if let Some(state) = lib.state
        && (value.is_callable() || !property.is_some_and(|api| cx.apis().is_known(api)))
    {
        cx.set(&Value::Obj(state), key, value, span);
    }
}
