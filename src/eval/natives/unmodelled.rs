//! Calls of which nothing is known: an unmodelled library, or a value whose origin was lost.
//!
//! One policy serves them all. With a doubt, input reaches the result, the receiver and the
//! arguments that can be changed (`held.rs`), and the functions that the call is given or that its
//! receiver was given before (`escapes.rs`). The call is listed as a hand-off (`handoffs.rs`).

use std::rc::Rc;

use super::{
    Call, Method, escapes, from_origin, handoffs, held, library, methods, options, values,
};
use crate::eval::domain::{Args, Input, Known, Lib, Link, ObjectKind, Value};
use crate::eval::interp::{Eval, Phase};
use crate::eval::rooms::Cx;
use crate::eval::{limits, mcp, sinks};
use crate::facts::Origin;
use crate::models::Term;
use crate::source::Span;

/// What an unknown call most likely returns. Each may hold the input that the call was given.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Gives {
    /// Something made from its arguments, so that a test of it may be a check of them.
    Arguments,
    Answer,
    Other,
}

pub fn call_unmodelled(cx: &mut Cx, call: &Call) -> Eval {
    let Call { callee, args, span } = *call;
    if let Some(wrapped) = &callee.content
        && wrapped.is_callable()
        && cx.apis().is_result(callee.api)
    {
        let mut others = escapes::listeners_of(cx, call);
        others.retain(|it| !it.same(wrapped) && !callee.args.values().any(|given| given.same(it)));
        if cx.phase() != Phase::Tracing || others.is_empty() {
            return mcp::call_wrapped(cx, wrapped, args, span);
        }
        others.push(wrapped.clone());
        return cx.call(&Value::any_of(others), args.clone(), span);
    }
    let name = cx.name_of(callee).to_owned();
    let method = Method { name: &name, args, span };
    if removes_listener(cx, method) {
        return Ok(callee.receiver.clone().map_or_else(Value::unknown, Value::Lib));
    }
    let shown = cx.apis().display(callee.api);
    let on_instance = cx.apis().is_on_instance(callee.api);
    // The models of a server or a modelled client say which of its calls run the program's code.
    let is_protocol = cx.host.registry.server_of(&Value::Lib(callee.clone()), cx.heap()).is_some();
    let has_listeners = !is_protocol
        && !callee.receiver.as_ref().is_some_and(|it| {
            it.state.is_some()
                && cx.apis().is_known(it.api)
                && handoffs::foreign_api(cx, it).is_some()
        });
    let is_heard = cx.phase() == Phase::Tracing
        && has_listeners
        && cx.heap().has_source(args.values().chain(&callee.content));
    let mut listeners = if is_heard { escapes::listeners_of(cx, call) } else { Vec::new() };
    // A stream that is given to the call gets the data of the others.
    let own = listeners.len();
    for stream in args.values().filter_map(Value::as_lib) {
        if is_heard && stream.state.is_some() && !cx.apis().is_known(stream.api) {
            let on_stream = Call { callee: stream, args: &Args::default(), span };
            listeners.extend(escapes::listeners_of(cx, &on_stream));
        }
    }
    let has_listening_argument = listeners.len() > own;
    if has_listeners {
        escapes::add_listeners(cx, call);
    }
    if let Some(result) = decorated(cx, args, span) {
        return Ok(options::as_command(cx, result));
    }
    let receiver = callee.content.clone().unwrap_or_default();
    if on_instance && let Some(result) = by_method_name(cx, &receiver, method, false)? {
        return Ok(result);
    }
    // A function that is given nothing but plain words has no address to call.
    let is_word = |it: &Value| it.as_str().is_some_and(|text| !text.contains(['/', '.', ':']));
    let is_remote = is_remote(cx, call)
        && (on_instance || args.get(0).is_none() || !args.values().all(is_word));
    // A client's answer is new data, whereas a plain function's is likely made from its arguments.
    let is_parser =
        name.starts_with("Parse") || name.starts_with("parse") || decodes_into(cx, args);
    let is_plain = !on_instance || cx.apis().is_result(callee.api) || is_parser;
    let result = match (is_plain, is_remote) {
        (true, false) => Gives::Arguments,
        (false, _) if answers(cx, call) => Gives::Answer,
        _ => Gives::Other,
    };
    if !is_protocol && let Some(api) = handoffs::foreign_api(cx, callee) {
        handoffs::note_call(cx, &api.1, span);
        if cx.phase() == Phase::Tracing && cx.heap().has_input(args.values()) {
            handoffs::hand_off(cx, api, args, span);
        }
    }
    let content = opaque_call(cx, callee.content.as_ref(), method, &shown, result)?;
    let content = match content {
        Value::Unknown(_) if is_remote => {
            from_origin(Origin::Network(None)).with_losses(&content.losses())
        }
        other => other,
    };
    let heard = match &callee.content {
        Some(data) if data.is_tainted() && has_listening_argument => args.prepended(data.clone()),
        _ => args.clone(),
    };
    let content = match escapes::notify(cx, &listeners, &heard, &shown, span) {
        Some(heard) => Value::any_of([content, heard]),
        None => content,
    };
    let (api, state) = (cx.apis_mut().result(callee.api), Some(cx.heap_mut().add_empty()));
    let truthy = cx.lang().error_classes && name.ends_with("Error");
    let (receiver, content) = (Some(callee.clone()), Some(content));
    let result = Lib { api, receiver, args: args.clone(), content, state, truthy, span }.into();
    let result = if is_remote { result } else { held::or_held(cx, result, call) };
    if !is_protocol && held::is_store(cx, &name, span) {
        held::hold(cx, call);
    }
    Ok(result)
}

fn removes_listener(cx: &Cx, Method { name, args, .. }: Method) -> bool {
    args.at(1).is_callable()
        && Term::of(name) == Some(Term::RemovesListener)
        && !cx.heap().has_source(args.get(0))
}

/// Whether the call is likely one of a client, which waits, has resources or is set up from outside.
pub fn answers(cx: &Cx, call: &Call) -> bool {
    let instances: Vec<&Lib> = call.callee.chain().filter(|link| link.state.is_some()).collect();
    let is_set_up = |made: &Lib| {
        made.args.values().any(|it| it.as_str().is_some_and(|text| text.contains(['/', '.', ':'])))
            || cx.heap().has_input(made.args.values())
            || cx.heap().origins_in(made.args.values()).iter().any(|it| !it.is_lost())
    };
    is_remote(cx, call)
        || handoffs::foreign_api(cx, call.callee).is_some()
            && instances.last().is_some_and(|root| instances.len() > 1 || is_set_up(root))
}

/// Whether the call waits for another service, as one that is awaited or given a context does.
pub fn is_remote(cx: &Cx, call: &Call) -> bool {
    let first = call.args.get(0).and_then(Value::as_lib);
    let waits = cx.is_awaited(call.span)
        || cx.lang().passes_context && first.is_some_and(|first| cx.name_of(first) == "Context");
    waits && !matches!(cx.module_of(call.callee), "global" | "context" | "asyncio" | "anyio")
}

/// A decoder takes the data, and then the struct to fill.
fn decodes_into(cx: &Cx, args: &Args) -> bool {
    let [_, target] = &args.positional[..] else { return false };
    let is_blank_struct = |id| cx.heap()[id].class.is_some() && cx.heap()[id].fields.is_empty();
    cx.lang().pointers && target.value.as_obj().is_some_and(is_blank_struct)
}

/// A call of, or a method of, something that is not a library's and not a known function.
pub fn call_unknown(cx: &mut Cx, name: &str, receiver: &Value, args: Args, span: Span) -> Eval {
    if let Some(server_method) = mcp::presumed_server_method(cx, name, span) {
        // A registry of the program's own may have a method of the same name, which takes a definition.
        if let [class] = cx.classes_with_method(name)[..]
            && args.at(0).as_obj().is_some()
            && let Some(registry) = cx.classes().examples.get(&class).cloned()
            && !registry.same(receiver)
        {
            return methods::call_method(cx, &registry, name, args, span);
        }
        return library::call_library(cx, &server_method, args, span);
    }
    if let Some(result) = decorated(cx, &args, span) {
        return Ok(result);
    }

    cx.need_exact_receiver(receiver, name, &args);
    let method = Method { name, args: &args, span };
    if let Some(result) = by_method_name(cx, receiver, method, true)? {
        return Ok(result);
    }
    if removes_listener(cx, method) && cx.classes_with_method(name).is_empty() {
        return Ok(receiver.clone());
    }
    let shown = if name.is_empty() { "a function that was not resolved" } else { name };
    let gives = match (name.is_empty(), cx.is_awaited(span)) {
        (true, false) => Gives::Arguments,
        (false, true) => Gives::Answer,
        _ => Gives::Other,
    };
    let object = receiver.as_obj();
    let is_data = receiver.is_tainted()
        || receiver.is_constant()
        || object.is_some_and(|id| cx.heap()[id].class.is_none())
        || receiver.origins().iter().any(|it| {
            matches!(it, Origin::Network(_) | Origin::File(_) | Origin::Database | Origin::Process)
        });
    if !is_data || name.is_empty() {
        let api = format!("unknown:{name}");
        handoffs::note_call(cx, &api, span);
        handoffs::hand_off(cx, (String::new(), api), &args, span);
    }
    if name.is_empty() || !cx.classes_with_method(name).is_empty() {
        cx.notice_dropped(&receiver.losses(), span);
    }
    // An instance is more than the input in its fields, and a method's result is seldom that.
    let operand = match object {
        Some(id) if !cx.is_list(receiver) || cx.heap()[id].class.is_some() => {
            let what = match name {
                "" => "it is held by an object that is called as a function".into(),
                _ => format!("it is held by the object that `{name}` is called on"),
            };
            cx.lost([receiver], &what, span)
        }
        _ => receiver.clone(),
    };
    let result = opaque_call(cx, Some(&operand), method, shown, gives)?;
    if receiver.is_callable() {
        escapes::notify(cx, std::slice::from_ref(receiver), &args, shown, span);
    }
    if let Some(id) = object.filter(|_| held::is_store(cx, name, span)) {
        let what = format!("it is given to `{shown}`, which may store it");
        let losses = cx.losses_in(args.values(), &what, span);
        cx.fill_object(id, &losses, true);
    }
    Ok(if result.is_callable() { cx.instance_of("unknown:()", Some(result), span) } else { result })
}

/// An unknown decorator is taken to leave the function as it is.
fn decorated(cx: &mut Cx, args: &Args, span: Span) -> Option<Value> {
    let [only] = &args.positional[..] else { return None };
    // A decorator that declares an option may have been taken for the option's value, and so for nil.
    let only = only.value.non_nil();
    let is_definition = match &only {
        Value::Func(closure) => closure.code.name.is_some(),
        Value::Obj(id) => matches!(cx.heap()[*id].kind, ObjectKind::Class(_)),
        _ => false,
    };
    if !cx.lang().plain_decorators
        || !is_definition
        || !args.named.is_empty()
        || cx.is_discarded(span) && cx.phase() == Phase::Tracing
    {
        return None;
    }
    if cx.phase() == Phase::Discovering {
        escapes::run_callbacks(cx, args, &Value::unknown(), span);
    }
    Some(only)
}

/// Follows input into the project's methods of this name, or to a sink known by its name
/// alone. Either is a guess, which the input then carries as a doubt.
fn by_method_name(
    cx: &mut Cx,
    receiver: &Value,
    method: Method,
    is_lost: bool,
) -> Eval<Option<Value>> {
    let Method { name, args, span } = method;
    if cx.phase() != Phase::Tracing || name.is_empty() || receiver.is_tainted() {
        return Ok(None);
    }
    let unknown = cx.apis_mut().module("unknown");
    let api = cx.apis_mut().member(unknown, name);
    // What a getter gave is called here, and a guess would only come back to that getter.
    let own_class = receiver.as_obj().and_then(|id| cx.heap()[id].class);
    let is_found = own_class.is_some_and(|class| cx.inherited(class, name).is_some());
    let classes = if is_lost && !is_found { cx.classes_with_method(name) } else { Vec::new() };
    let is_sink = !cx.apis().models(api).is_empty();
    let has_namesakes = (1..=limits::NAMESAKES).contains(&classes.len());
    if !is_sink && !has_namesakes || !cx.heap().has_input(args.values()) {
        return Ok(None);
    }
    let doubt =
        format!("the object that `{name}` is called on was matched by the method's name alone");
    let doubt = Known::unresolved(&doubt, span);
    let result = cx.doubting(Some(doubt.clone()), |cx| {
        if has_namesakes {
            let instances: Vec<Value> =
                classes.into_iter().map(|class| cx.example_of(class, span)).collect();
            let result = cx.perhaps(|cx| {
                methods::call_method(cx, &Value::any_of(instances), name, args.clone(), span)
            });
            Ok(result.unwrap_or_else(Value::unknown))
        } else {
            library::call_library(cx, &Rc::new(Lib::named(api, span)), args.clone(), span)
        }
    });
    Ok(Some(values::knowing(&result?, &doubt)))
}

fn opaque_call(
    cx: &mut Cx,
    receiver: Option<&Value>,
    method: Method,
    shown: &str,
    gives: Gives,
) -> Eval {
    let Method { name, args, span } = method;
    cx.may_throw_about(args.values(), span);
    let given: Vec<Value> = args.values().cloned().collect();
    let inputs = cx.heap().inputs_in(&given);
    inputs.iter().for_each(|input| cx.touch(input));
    if !inputs.is_empty() && !name.eq_ignore_ascii_case("parse") {
        sinks::notice_embedded_query(cx, &given, shown, span);
    }
    let what = format!("it passes through `{shown}`, whose code was not available");
    // A client that was made with the caller's headers does not answer with them.
    let is_header =
        |input: &Input| gives == Gives::Answer && matches!(input.node.origin, Origin::Header(_));
    let reason = what.as_str().into();
    let receiver = receiver.map(|it| {
        it.map_inputs(&mut |input| match is_header(input) {
            true => from_origin(input.lost(&reason, span, true)),
            false => Value::Input(input.clone()),
        })
    });
    let receiver = receiver.as_ref();
    let mut operands: Vec<Value> = receiver.into_iter().cloned().collect();
    operands.extend(given.iter().filter(|_| gives == Gives::Arguments).cloned());
    let mut result = cx.unresolved_result(&operands, &what, span);
    if gives != Gives::Arguments {
        result = result.or_lost(&cx.losses_as(&given, &what, span, gives == Gives::Answer));
    }
    let mut from_callback = None;
    if escapes::has_callbacks(cx, args) {
        let data = match cx.phase() {
            Phase::Tracing if gives != Gives::Answer => {
                let (inputs, objects) =
                    (result.without_losses(), escapes::objects_passed_back(cx, args));
                let carried = match gives {
                    Gives::Arguments => Value::Nil,
                    _ => escapes::passed_back(cx, args, shown, span),
                };
                let objects = Value::any_of(objects);
                let (_, losses) = cx.heap().inputs_and_losses(given.iter().chain(receiver));
                Value::any_of([inputs, objects, carried, Value::from_origins(losses)]).non_nil()
            }
            _ => result.clone(),
        };
        from_callback =
            escapes::run_callbacks(cx, args, &data, span).filter(|value| !value.is_nil());
    }
    if cx.phase() == Phase::Tracing && gives != Gives::Answer {
        held::fill_arguments(cx, args, shown, cx.is_discarded(span), span);
    }
    escapes::let_escape(cx, &given, args, span);
    if cx.lang().pointers {
        let stored =
            result.map_inputs(&mut |input| cx.derive(input, Link::Opaque, "%stored").into());
        cx.store_through_arguments(stored);
    }
    // One that takes a function and returns something callable is a transparent wrapper.
    let wrapped =
        given.iter().find(|value| value.is_callable()).filter(|_| cx.phase() == Phase::Discovering);
    Ok(match from_callback {
        Some(value) if value.is_tainted() => value,
        Some(value) => value.or_lost(&cx.losses_in([&result], &what, span)),
        None => wrapped.cloned().unwrap_or(result),
    })
}
