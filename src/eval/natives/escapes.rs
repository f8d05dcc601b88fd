//! Functions and instances that are handed to unknown code, which may call them at once, or later
//! with whatever the same object is handed then.

use rustc_hash::FxHashSet;

use super::held::holder;
use super::{Call, unmodelled, values};
use crate::eval::domain::{Args, Element, Lib, ObjId, Object, ObjectKind, Value};
use crate::eval::interp::Phase;
use crate::eval::limits;
use crate::eval::rooms::Cx;
use crate::ir::Name;
use crate::models::{Model, SinkKind};
use crate::source::Span;

/// The functions that an instance was given, as a list of (event, function).
const LISTENERS: &str = "%listeners";

/// The functions among some values, and in their lists and options at any depth.
fn functions_in<'v>(cx: &Cx, values: impl IntoIterator<Item = &'v Value>) -> Vec<Value> {
    let mut pending: Vec<Value> = values.into_iter().cloned().collect();
    let mut seen = FxHashSet::default();
    let (mut functions, mut next) = (Vec::<Value>::new(), 0);
    // As with a class's instance, the methods of one that is merely held are no callbacks.
    let is_instance = |it: &Value| it.as_obj().is_some_and(|id| cx.heap()[id].is_constructed);
    let may_be_code = |it: &&Value| {
        !it.alternatives().filter(|it| !it.is_nil()).all(is_instance)
            && (is_code(cx, it) || it.holds_objects() || matches!(it, Value::Tuple(_)))
    };
    while let Some(value) = pending.get(next).cloned() {
        next += 1;
        if is_code(cx, &value) {
            // Calling what it may be instead would hand the same functions to unknown code again.
            let code = value.map(|it| if is_code(cx, it) { it.clone() } else { Value::Nil });
            functions.push(code.non_nil());
        }
        for value in value.alternatives() {
            match value {
                Value::Tuple(values) => pending.extend(values.iter().cloned()),
                Value::Obj(id) if is_plain_data(cx, *id) && seen.insert(*id) => {
                    pending.extend(values::contents(&cx.heap()[*id]).filter(may_be_code).cloned());
                }
                _ => {}
            }
        }
    }
    crate::eval::domain::work::add(next);
    functions
}

/// A function of the program's, or one of a library's that runs what it is given.
fn is_code(cx: &Cx, value: &Value) -> bool {
    let acts = |model: &&Model| {
        model.sink_kind().is_some_and(|it| !matches!(it, SinkKind::Log | SinkKind::Stdout))
            && !model.property
    };
    let is_sink = |lib: &Lib| lib.state.is_none() && cx.models_of(lib).iter().any(acts);
    value.is_callable()
        || cx.phase() == Phase::Tracing && value.as_lib().is_some_and(|it| is_sink(it))
}

fn is_plain_data(cx: &Cx, id: ObjId) -> bool {
    let object = &cx.heap()[id];
    let methods = || object.fields.values().filter(|it| it.is_callable()).count();
    let is_service = object.is_constructed && methods() > limits::HOOKS;
    object.class.is_none()
        && !is_service
        && matches!(object.kind, ObjectKind::Record | ObjectKind::List | ObjectKind::Map)
}

/// A handler's callbacks run at once. At start-up they wait until the entry point has ended,
/// as the events that they stand for would.
pub fn run_callbacks(cx: &mut Cx, args: &Args, data: &Value, span: Span) -> Option<Value> {
    let callbacks = functions_in(cx, args.values());
    let given = Args::all(data.clone());
    let (mut results, is_awaited) = (Vec::new(), cx.is_awaited(span));
    for callback in callbacks {
        if cx.phase() == Phase::Discovering {
            cx.host.registry.defer(callback.clone(), data.clone(), span);
        } else {
            let result = cx.perhaps(|cx| cx.call(&callback, given.clone(), span));
            results.extend(result.filter(|_| !matches!(callback, Value::Native(_))));
        }
        if !is_awaited {
            cx.also_later(&callback, given.clone(), false, span);
        }
    }
    (!results.is_empty()).then(|| Value::any_of(results))
}

pub fn has_callbacks(cx: &Cx, args: &Args) -> bool {
    !functions_in(cx, args.values()).is_empty()
}

/// What unknown code may pass to a function of ours: any input that it was given, and the objects that hold some.
pub fn passed_back(cx: &mut Cx, args: &Args, shown: &str, span: Span) -> Value {
    let data: Vec<Value> = args.values().filter(|it| !it.is_callable()).cloned().collect();
    let what = format!("it passes through `{shown}`, whose code was not available");
    let carried = cx.carried(&data, &what, span);
    Value::any_of([carried].into_iter().chain(objects_passed_back(cx, args)))
}

/// The objects with code of their own that hold input, given alone or in a list.
pub fn objects_passed_back(cx: &mut Cx, args: &Args) -> Vec<Value> {
    let mut parts = Vec::new();
    for value in args.values() {
        let items = if cx.is_list(value) { cx.any_element(value) } else { value.clone() };
        let has_code =
            |it: &Object| it.class.is_some() || it.fields.values().any(Value::is_callable);
        let objects = items
            .alternatives()
            .filter(|it| it.as_obj().is_some_and(|id| has_code(&cx.heap()[id])));
        parts.extend(objects.filter(|it| cx.heap().has_input([*it])).cloned());
    }
    parts
}

/// Where a call's listeners are kept: on its instance or, for a function, with its module.
fn listeners_place(cx: &Cx, call: &Call) -> (ObjId, Name) {
    match holder(call.callee) {
        Some(holder) => (holder, LISTENERS.into()),
        None => (ObjId::FIRST, format!("{LISTENERS} {}", cx.module_of(call.callee)).into()),
    }
}

pub fn add_listeners(cx: &mut Cx, call: &Call) {
    let (owner, key) = listeners_place(cx, call);
    // What a function is given in a handler, or for its result, it does not keep.
    if owner == ObjId::FIRST && (cx.phase() != Phase::Discovering || !cx.is_discarded(call.span)) {
        return;
    }
    let functions = functions_in(cx, call.args.values());
    if functions.is_empty() {
        return;
    }
    let event = Some(call.args.at(0)).filter(|it| it.as_str().is_some()).unwrap_or_default();
    let earlier =
        cx.heap()[owner].fields.get(&key).and_then(|it| it.alternatives().find_map(Value::as_obj));
    let list = earlier.unwrap_or_else(|| {
        let list = cx.heap_mut().add(Object { kind: ObjectKind::List, ..Object::default() });
        cx.heap_mut().edit(owner).fields.insert(key, Value::Obj(list));
        list
    });
    for function in functions {
        let is_it = |it: &Element| matches!(&it.value, Value::Tuple(pair) if pair[0].same(&event) && pair[1].same(&function));
        if !cx.heap()[list].elements.iter().any(is_it) {
            cx.heap_mut().push(list, Element::sure(Value::tuple([event.clone(), function])));
        }
    }
}

/// The functions that were handed earlier to what this call is made on.
pub fn listeners_of(cx: &mut Cx, call: &Call) -> Vec<Value> {
    let (owner, key) = listeners_place(cx, call);
    let kept = cx.heap()[owner].fields.get(&key).cloned().unwrap_or_default();
    let pair = |it: Element| match it.value {
        Value::Tuple(pair) => Some((pair[0].clone(), pair[1].clone())),
        _ => None,
    };
    let listeners: Vec<_> = cx.elements(&kept).into_iter().filter_map(pair).collect();
    let event = call.args.at(0);
    let is_named = event.as_str().is_some() && listeners.iter().any(|(own, _)| own.same(&event));
    // What a client sends does not come back as one of its events.
    let is_aimed = is_named || unmodelled::is_remote(cx, call);
    let hears = |(own, _): &(Value, Value)| !is_aimed || own.is_nil() || own.same(&event);
    let mut functions: Vec<Value> = listeners.into_iter().filter(hears).map(|it| it.1).collect();
    let made = call.callee.chain().filter(|link| link.state.is_some());
    for function in functions_in(cx, made.flat_map(|link| link.args.values())) {
        if !functions.iter().any(|it| it.same(&function)) {
            functions.push(function);
        }
    }
    functions
}

/// Gives a call's input to functions that unknown code already has.
pub fn notify(
    cx: &mut Cx,
    listeners: &[Value],
    args: &Args,
    shown: &str,
    span: Span,
) -> Option<Value> {
    if listeners.is_empty() || cx.phase() != Phase::Tracing || !cx.heap().has_source(args.values())
    {
        return None;
    }
    let given = Args::all(passed_back(cx, args, shown, span));
    let results = listeners.iter().filter_map(|listener| cx.tell(listener, &given, span));
    Some(Value::any_of(results)).filter(|it| !it.is_nil())
}

/// Notes the instances of this request that unknown code now has, if any input is at hand.
pub fn let_escape(cx: &mut Cx, values: &[Value], args: &Args, span: Span) {
    if cx.phase() != Phase::Tracing {
        return;
    }
    for instance in values.iter().flat_map(Value::alternatives) {
        let is_own = |id: ObjId| id >= cx.first_of_run() && cx.heap()[id].class.is_some();
        if instance.as_obj().is_some_and(is_own)
            && cx.heap().has_input(args.values().chain([instance]))
        {
            let others = args.values().filter(|it| !it.same(instance));
            let data =
                cx.lost(others, "it is given to a library, which may pass it to this method", span);
            cx.escape(instance, &data, span);
        }
    }
}
