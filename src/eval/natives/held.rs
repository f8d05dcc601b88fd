//! Input that unknown code keeps: in the receiver of a call, in an argument that it fills, or in
//! a member of a library's module.

use std::rc::Rc;

use super::{Call, unmodelled};
use crate::eval::domain::{Args, Lib, ObjId, Value};
use crate::eval::interp::{Event, HELD, Phase};
use crate::eval::rooms::Cx;
use crate::facts::Origin;
use crate::ir::Name;
use crate::source::Span;

/// What it was given to store, by the key that came with it.
const STORED: &str = "%stored input";
/// Starts the names of what is stored on modules, in the outermost scope.
pub const STORED_GLOBALLY: &str = "%global ";
const ENVIRONMENT: &str = "environment";
/// Methods that give back a stored value as it is. Any other may give it as lost.
const READING: [&str; 16] = [
    "get",
    "get_nowait",
    "getstore",
    "getvalue",
    "getall",
    "pop",
    "popleft",
    "shift",
    "take",
    "peek",
    "dequeue",
    "load",
    "read",
    "result",
    "values",
    "entries",
];
/// Methods that store, though their result is used.
const STORING: [&str; 11] = [
    "set",
    "put",
    "add",
    "push",
    "append",
    "store",
    "save",
    "write",
    "insert",
    "enqueue",
    "setdefault",
];

/// The state of the first instance that a value was reached from, which its parts share.
pub(super) fn holder(lib: &Lib) -> Option<ObjId> {
    lib.chain().filter_map(|link| link.state).last()
}

fn is_reading(method: &str) -> bool {
    READING.iter().any(|verb| method.eq_ignore_ascii_case(verb))
}

pub(super) fn global_key(owner: &str, name: &str) -> Name {
    [STORED_GLOBALLY, owner, " ", name].concat().into()
}

fn kept_by(shown: &str) -> String {
    format!("it is given to `{shown}`, whose code was not available, and may be kept there")
}

fn held_in(cx: &mut Cx, lib: &Lib) -> Option<Vec<Origin>> {
    let holder = holder(lib).filter(|_| cx.phase() == Phase::Tracing)?;
    cx.note_read(holder, HELD);
    Some(cx.heap()[holder].fields.get(HELD)?.losses())
}

/// Whether this method may give back input that its instance keeps. A modelled type, such as a
/// URL, has a meaning of its own, and gives back only what it is asked for.
pub fn gives_back(cx: &mut Cx, instance: &Lib, method: &str) -> bool {
    (!is_modelled_type(cx, instance) || is_reading(method)) && held_in(cx, instance).is_some()
}

fn is_modelled_type(cx: &Cx, lib: &Lib) -> bool {
    cx.apis().is_known(lib.api) && !matches!(cx.name_of(lib), "Stream" | "Builder")
}

/// A library's value, with what it has been given since it was made.
pub fn with_held(cx: &mut Cx, value: Value) -> Value {
    if cx.phase() != Phase::Tracing {
        return value;
    }
    let mut held_by = |value: &Value| {
        let lib = value.as_lib().filter(|lib| !is_modelled_type(cx, lib))?;
        held_in(cx, lib)
    };
    if !value.alternatives().any(|it| held_by(it).is_some()) {
        return value;
    }
    value.map(|it| held_by(it).map_or_else(|| it.clone(), |losses| it.with_losses(&losses)))
}

/// What a method may give: its own result, or anything that its instance was given to store.
pub fn or_held(cx: &mut Cx, result: Value, call: &Call) -> Value {
    let method = cx.name_of(call.callee).to_owned();
    let is_asked = call.callee.receiver.as_ref().is_some_and(|it| gives_back(cx, it, &method));
    let Some(losses) = held_in(cx, call.callee).filter(|_| is_asked) else { return result };
    let stored = holder(call.callee).and_then(|id| cx.heap()[id].fields.get(STORED)?.as_obj());
    let Some(stored) = stored.filter(|_| is_reading(&method)).map(|id| cx.heap().shared(id)) else {
        return result.or_lost(&losses);
    };
    let values: Vec<Value> = match call.args.at(0).as_str().and_then(|key| stored.fields.get(key)) {
        Some(value) => std::iter::once(value).chain(stored.fields.get("")).cloned().collect(),
        None => stored.fields.values().cloned().collect(),
    };
    // The stored values can be checked after they are read, which what is lost cannot.
    let exact = cx.heap().sources_in(stored.fields.values());
    let is_other = |it: &Origin| !matches!(it, Origin::Lost(it) if it.input.as_ref().is_some_and(|it| exact.contains(it)));
    let others: Vec<Origin> = result.losses().into_iter().chain(losses).filter(is_other).collect();
    let rest = result.without_losses().with_losses(&others);
    cx.refreshed(Value::any_of(values.into_iter().chain([rest])).non_nil())
}

/// An element of a library's container, or whatever the program put there under a key that may be this one.
pub fn or_stored_under(cx: &mut Cx, element: Value, container: &Lib, key: &Value) -> Value {
    let Some(state) = container.state else { return element };
    cx.note_read(state, "");
    let object = &cx.heap()[state];
    let mut stored = cx.values_under_computed_keys(object);
    let named =
        object.fields.iter().filter(|(name, _)| !key.is_constant() && !name.starts_with('%'));
    stored.extend(named.map(|(_, value)| value.clone()));
    cx.refreshed(Value::any_of(std::iter::once(element).chain(stored)))
}

pub fn is_store(cx: &Cx, name: &str, span: Span) -> bool {
    cx.is_discarded(span) || STORING.iter().any(|verb| name.eq_ignore_ascii_case(verb))
}

/// Lets a call's instance keep its arguments.
pub fn hold(cx: &mut Cx, call: &Call) {
    let Some(holder) = holder(call.callee).filter(|_| cx.phase() == Phase::Tracing) else {
        return;
    };

    let what = kept_by(&cx.apis().display(call.callee.api));
    let losses = cx.losses_as(call.args.values(), &what, call.span, unmodelled::answers(cx, call));
    cx.keep_losses(holder, &losses);
    let key = call.args.get(1).and(call.args.get(0)).and_then(Value::as_str);
    if unmodelled::answers(cx, call)
        || losses.is_empty()
            && (key.is_none() || holder < cx.first_of_run() && held_in(cx, call.callee).is_none())
    {
        return;
    }
    let mut values = Vec::new();
    for value in call.args.values().filter(|it| !it.is_callable()) {
        values.push(match value {
            _ if value.holds_objects() && cx.heap().has_input([value]) => value.clone(),
            _ if value.is_tainted() => cx.carried(std::slice::from_ref(value), &what, call.span),
            _ => Value::from_origins(value.losses()),
        });
    }
    let earlier = cx.heap()[holder].fields.get(STORED).and_then(Value::as_obj);
    let mut stored = earlier.map(|id| cx.heap()[id].clone()).unwrap_or_default();
    let key = Name::from(key.unwrap_or_default());
    values.extend(stored.fields.get(&key).cloned());
    stored.fields.insert(key, Value::any_of(values));
    let stored = Value::Obj(cx.heap_mut().add(stored));
    cx.heap_mut().edit(holder).fields.insert(STORED.into(), stored);
}

/// Lets each argument that can be changed take in the others. Fields that have a value keep
/// it, unless the call can only be made to change its first argument.
pub fn fill_arguments(cx: &mut Cx, args: &Args, shown: &str, is_store: bool, span: Span) {
    for (at, target) in args.values().enumerate() {
        let is_target = |id: &ObjId| *id >= cx.first_of_run() || is_store && at == 0;
        let library_part = target.as_obj().and_then(|id| cx.heap()[id].fallback.clone());
        let instance = library_part.as_ref().unwrap_or(target).as_lib();
        let instance = instance.filter(|it| cx.module_of(it) != "context");
        let state = instance.and_then(|it| holder(it)).filter(is_target);
        let object = target.as_obj().filter(is_target);
        if state.or(object).is_none() {
            continue;
        }
        let others: Vec<Value> =
            args.values().enumerate().filter(|it| it.0 != at).map(|it| it.1.clone()).collect();
        let losses = cx.losses_in(&others, &kept_by(shown), span);
        if losses.is_empty() {
            continue;
        }
        match (state, object) {
            (Some(holder), _) => cx.keep_losses(holder, &losses),
            (_, Some(id)) => cx.fill_object(id, &losses, is_store && at == 0),
            _ => {}
        }
    }
}

/// Keeps input that is stored on a module, the globals or the environment, or on a part of an instance.
pub fn store_on_stateless(cx: &mut Cx, lib: &Rc<Lib>, key: &Value, value: &Value, span: Span) {
    let is_environment = super::is_environment(cx, lib);
    if cx.phase() != Phase::Tracing
        || lib.state.is_some() && !is_environment
        || !cx.heap().has_source([value])
    {
        return;
    }
    match (holder(lib).filter(|_| !is_environment), key.as_str()) {
        (Some(holder), _) => {
            let losses = cx.losses_in([value], &kept_by(&cx.apis().display(lib.api)), span);
            cx.keep_losses(holder, &losses);
        }
        (None, Some(name)) => {
            let owner =
                if is_environment { ENVIRONMENT.into() } else { cx.apis().display(lib.api) };
            let key = global_key(&owner, name);
            cx.heap_mut().edit(ObjId::FIRST).fields.insert(key, value.clone());
        }
        (None, None) => {}
    }
}

pub fn store_in_environment(cx: &mut Cx, name: &Value, value: Value) {
    if let Some(name) =
        name.as_str().filter(|_| cx.phase() == Phase::Tracing && cx.heap().has_source([&value]))
    {
        cx.heap_mut().edit(ObjId::FIRST).fields.insert(global_key(ENVIRONMENT, name), value);
    }
}

pub fn stored_on_module(cx: &mut Cx, lib: &Lib, name: &str) -> Option<Value> {
    let member = cx.apis_mut().member(lib.api, name);
    if cx.phase() != Phase::Tracing || cx.apis().is_known(member) {
        return None;
    }
    let owner = cx.apis().display(lib.api);
    let key =
        cx.host.global_keys.entry((lib.api, member)).or_insert_with(|| global_key(&owner, name));
    let key = key.clone();
    stored_globally(cx, key)
}

pub fn stored_in_environment(cx: &mut Cx, name: &str) -> Option<Value> {
    stored_globally(cx, global_key(ENVIRONMENT, name))
}

fn stored_globally(cx: &mut Cx, key: Name) -> Option<Value> {
    if cx.phase() != Phase::Tracing {
        return None;
    }
    cx.emit(Event::SharedRead(ObjId::FIRST, key.clone()));
    Some(cx.heap()[ObjId::FIRST].fields.get(&key)?.non_nil())
}
