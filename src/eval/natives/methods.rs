//! Finds what a method call means for each kind of receiver.

use super::{collections, escapes, formats, held, indirect, lists, members, strings, unmodelled};
use crate::eval::domain::{Args, Closure, Lib, Native, ObjId, ObjectKind, Value};
use crate::eval::interp::{Eval, Phase};
use crate::eval::mcp;
use crate::eval::rooms::Cx;
use crate::source::Span;

/// A call of a method, apart from its receiver.
#[derive(Clone, Copy)]
pub struct Method<'m> {
    pub name: &'m str,
    pub args: &'m Args,
    pub span: Span,
}

pub fn call_method(cx: &mut Cx, receiver: &Value, name: &str, args: Args, span: Span) -> Eval {
    let method = Method { name, args: &args, span };
    if cx.lang().promises
        && matches!(name, "then" | "catch" | "finally")
        && args.at(0).is_callable()
    {
        return promise_method(cx, receiver, name, &args, span);
    }
    if let Some(result) = on_all_spellings(cx, receiver, method)? {
        return Ok(result);
    }
    match receiver {
        // Whichever of its own lists a request goes on with, that one surely has the element.
        Value::Union(_)
            if matches!(name, "append" | "push" | "extend") && is_own_lists(cx, receiver) =>
        {
            for list in receiver.alternatives() {
                data_method(cx, list, method)?;
            }
            Ok(Value::unknown())
        }
        Value::Union(_) => {
            let receiver = cx.heap_mut().widened(receiver.clone());
            cx.each_present(&receiver, |cx, receiver| {
                call_method(cx, &receiver, name, args.clone(), span)
            })
        }
        Value::Obj(id) => object_method(cx, *id, name, args, span),
        Value::Func(_) | Value::Native(_) | Value::Lib(_)
            if cx.lang().prototypes
                && matches!(name, "bind" | "call" | "apply")
                && is_function(cx, receiver) =>
        {
            function_method(cx, receiver, name, &args, span)
        }
        Value::Native(native) if matches!(**native, Native::Super { .. }) && name == "__init__" => {
            cx.call(receiver, args, span)
        }
        Value::Lib(lib)
            if matches!(name, "keys" | "values" | "items") && super::is_environment(cx, lib) =>
        {
            let listed = match name {
                "items" => cx.entries(receiver),
                _ => cx.entry_parts(receiver, usize::from(name == "values")),
            };
            Ok(cx.list(listed))
        }
        Value::Lib(lib) => {
            let member = members::member_for(cx, lib, name, true, span);
            let is_unmodelled = member
                .as_lib()
                .is_some_and(|it| cx.models_of(it).is_empty() && !cx.apis().is_known(it.api));
            let takes_handler = matches!(name, "get" | "delete" | "set" | "add")
                && args.values().any(Value::is_callable);
            if let Some(content) = &lib.content
                && is_unmodelled
                && !takes_handler
                && is_data_call(cx, lib, name, &args)
                && let Some(result) = content_method(cx, content, method)?
            {
                return Ok(result);
            }
            cx.call(&member, args, span)
        }
        Value::Unknown(unknown) if unknown.class.is_some() => {
            call_member(cx, receiver, name, args, span)
        }
        Value::Func(_) if name == "ServeHTTP" => cx.call(receiver, args, span),
        Value::Func(_) | Value::Native(_) => call_member(cx, receiver, name, args, span),
        Value::Nil
            if cx.phase() != Phase::Discovering
                && !args.values().any(|it| it.is_tainted() || matches!(it, Value::Obj(_))) =>
        {
            Ok(Value::Nil)
        }
        _ => match data_method(cx, receiver, method)? {
            Some(result) => Ok(result),
            None => unmodelled::call_unknown(cx, name, receiver, args, span),
        },
    }
}

/// The spellings of one string are checked together, or each would lose the others' facts.
pub fn on_all_spellings(cx: &mut Cx, receiver: &Value, method: Method) -> Eval<Option<Value>> {
    let is_text = |value: &Value| {
        matches!(value, Value::Input(_) | Value::Text(_) | Value::Str(_) | Value::Unknown(_))
    };
    let applies = receiver.is_tainted()
        && matches!(receiver, Value::Union(_))
        && receiver.alternatives().all(is_text)
        && !matches!(method.name, "split" | "join" | "format" | "find" | "concat");
    if applies { strings::string_method(cx, receiver, method) } else { Ok(None) }
}

/// Whether a method of a library's value is taken for that of a string or collection. It is
/// not where that would drop input which the value is given or has been given.
fn is_data_call(cx: &mut Cx, lib: &Lib, name: &str, args: &Args) -> bool {
    const USE_ARGUMENTS: [&str; 16] = [
        "has",
        "includes",
        "startsWith",
        "startswith",
        "endsWith",
        "endswith",
        "indexOf",
        "equals",
        "replace",
        "replaceAll",
        "format",
        "format_map",
        "substitute",
        "safe_substitute",
        "join",
        "concat",
    ];
    let is_shapeless = matches!(lib.content, Some(Value::Unknown(_)))
        && !cx.apis().passes_through(lib.api, |_| true);
    USE_ARGUMENTS.contains(&name)
        || args.values().any(Value::is_callable) && !cx.heap().has_input(args.values())
        || !(is_shapeless && cx.heap().has_input(args.values()) || held::gives_back(cx, lib, name))
}

fn is_own_lists(cx: &Cx, value: &Value) -> bool {
    let is_own = |list: &Value| {
        let is_plain = |id: ObjId| id >= cx.first_of_run() && cx.heap()[id].class.is_none();
        cx.is_list(list) && list.as_obj().is_some_and(is_plain)
    };
    cx.phase() == Phase::Tracing && value.alternatives().all(is_own)
}

/// An optional callback that was left out of a record which this request made.
fn surely_lacks(cx: &Cx, owner: &Value, name: &str) -> bool {
    let is_exact = cx.lang().missing_is_nil && cx.phase() == Phase::Tracing;
    owner.as_obj().filter(|id| is_exact && *id >= cx.first_of_run()).is_some_and(|id| {
        let object = &cx.heap()[id];
        let is_closed =
            object.class.is_none() && object.fallback.is_none() && object.elements.is_empty();
        is_closed && matches!(object.kind, ObjectKind::Record) && !object.fields.contains_key(name)
    })
}

fn is_function(cx: &Cx, value: &Value) -> bool {
    value.as_lib().is_none_or(|lib| {
        !cx.apis().is_result(lib.api) && cx.name_of(lib) != "Reflect" || value.is_callable()
    })
}

fn content_method(cx: &mut Cx, content: &Value, method: Method) -> Eval<Option<Value>> {
    let mut is_data = true;
    let result = cx.each_present(content, |cx, content| {
        let result = data_method(cx, &content, method)?;
        is_data &= result.is_some();
        Ok(result.unwrap_or_default())
    })?;
    Ok(is_data.then_some(result))
}

fn call_member(cx: &mut Cx, receiver: &Value, name: &str, args: Args, span: Span) -> Eval {
    let method = Method { name, args: &args, span };
    match cx.member(receiver, name, span)? {
        Value::Nil | Value::Unknown(_) => match data_method(cx, receiver, method)? {
            Some(result) => Ok(result),
            None if surely_lacks(cx, receiver, name) => Ok(Value::Nil),
            None => unmodelled::call_unknown(cx, name, receiver, args, span),
        },
        member => {
            // A library's base class may call the methods that the program gave its subclass.
            if member.as_lib().is_some_and(|it| cx.models_of(it).is_empty()) {
                escapes::let_escape(cx, std::slice::from_ref(receiver), &args, span);
            }
            cx.call(&member, args, span)
        }
    }
}

fn object_method(cx: &mut Cx, id: ObjId, name: &str, args: Args, span: Span) -> Eval {
    let (receiver, object) = (Value::Obj(id), &cx.heap()[id]);
    let is_own = object.fields.contains_key(name)
        && !matches!(object.kind, ObjectKind::Map)
        && (!cx.lang().special_methods || object.class.is_some());
    let is_collection =
        matches!(object.kind, ObjectKind::Record | ObjectKind::List | ObjectKind::Map);
    let is_library_struct = matches!(object.fallback, Some(Value::Lib(_)))
        && !cx.lang().special_methods
        && object.class.is_none();
    let is_defined = object.class.is_some_and(|class| cx.inherited(class, name).is_some());
    if !is_own && !is_defined {
        let method = Method { name, args: &args, span };
        if is_collection
            && (object.class.is_none() && !is_library_struct || cx.is_list(&receiver))
            && let Some(result) = data_method(cx, &receiver, method)?
        {
            return Ok(result);
        }
        if let Some(result) = model_method(cx, id, method)? {
            return Ok(result);
        }
    }
    call_member(cx, &receiver, name, args, span)
}

/// The methods that a model class or its instances get from their library.
fn model_method(cx: &mut Cx, id: ObjId, method: Method) -> Eval<Option<Value>> {
    let Method { name, args, span } = method;
    let receiver = Value::Obj(id);
    let is_class = cx.class_info(id).is_some();
    if !cx.lang().special_methods || is_class && cx.inherited(id, name).is_some() {
        return Ok(None);
    }
    Ok(Some(match name {
        "__subclasses__" => cx.list_of(cx.subclasses(id, true).into_iter().map(Value::Obj)),
        "model_json_schema" | "schema" if is_class => receiver,
        "model_validate" | "parse_obj" | "model_validate_json" if is_class => {
            let schema = mcp::schema_of(cx, &receiver);
            mcp::validated(cx, &args.at(0), &schema, span)?
        }
        "model_dump" | "dict" | "_asdict" => cx.mapping_from(ObjectKind::Record, &receiver, span),
        "model_dump_json" => formats::serialized(cx, &receiver, span),
        "model_copy" if let Some(update) = args.keyword("update") => {
            indirect::copy_with(cx, &receiver, update, span)
        }
        "model_copy" => receiver,
        _ => return Ok(None),
    }))
}

/// A method of a string, list or mapping. `None` when the name is not one of those.
pub fn data_method(cx: &mut Cx, receiver: &Value, method: Method) -> Eval<Option<Value>> {
    let Method { name, args, .. } = method;
    let is_mapping = matches!(receiver, Value::Obj(_)) && !cx.is_list(receiver);
    let is_text =
        matches!(receiver, Value::Str(_) | Value::Text(_) | Value::Num(_) | Value::Bool(_));
    let is_search = matches!(name, "find" | "index") && args.at(0).is_callable();
    if !is_mapping
        && !cx.is_list(receiver)
        && !is_search
        && let Some(result) = strings::string_method(cx, receiver, method)?
    {
        return Ok(Some(result));
    }
    if !is_text
        && !cx.is_list(receiver)
        && let Some(result) = collections::mapping_method(cx, receiver, method)?
    {
        return Ok(Some(result));
    }
    if is_text && !receiver.is_tainted() || is_mapping && name != "forEach" {
        return Ok(None);
    }
    lists::list_method(cx, receiver, method)
}

fn promise_method(cx: &mut Cx, value: &Value, name: &str, args: &Args, span: Span) -> Eval {
    let callback = args.at(0);
    if name == "then" {
        return cx.call(&callback, Args::of([value.clone()]), span);
    }
    let recovered = cx.perhaps(|cx| cx.call(&callback, Args::of([Value::something()]), span));
    Ok(Value::any_of(std::iter::once(value.clone()).chain(recovered.filter(|_| name == "catch"))))
}

fn function_method(cx: &mut Cx, function: &Value, name: &str, args: &Args, span: Span) -> Eval {
    let target = match (function, args.at(0)) {
        (Value::Func(closure), this) if !this.is_nil() => {
            Closure { this: Some(this), ..Closure::clone(closure) }.into()
        }
        _ => function.clone(),
    };
    match name {
        "bind" if args.positional.len() <= 1 => Ok(target),
        "bind" => Ok(Native::Partial { target, leading: args.skip(1) }.into()),
        "call" => cx.call(&target, args.skip(1), span),
        _ => {
            let positional = cx.elements(&args.at(1));
            cx.call(&target, Args { positional, ..Args::default() }, span)
        }
    }
}
