//! Builtins through which a value or a call gets somewhere that the source does not name.

use super::{Call, collections, held};
use crate::eval::domain::{Args, Lib, Native, ObjectKind, Value};
use crate::eval::interp::{Eval, TRAPS};
use crate::eval::rooms::Cx;
use crate::models::{BuiltinModel, Form, Indirection};
use crate::source::Span;

pub fn indirect_builtin(
    cx: &mut Cx,
    builtin: Indirection,
    model: &BuiltinModel,
    call: &Call,
    args: &Args,
) -> Eval {
    let (first, second, span) = (args.at(0), args.at(1), call.span);
    match builtin {
        Indirection::Throw => {
            let panicked = cx.losses_in([&first], "it is given to `panic`", span);
            if !panicked.is_empty() {
                cx.panicked_with(panicked);
            }
            cx.throw(first)
        }
        Indirection::Recover => Ok(Value::from_origins(cx.panicked_with(Vec::new()))),
        Indirection::CopyWith => {
            let changes =
                cx.record(args.named.iter().map(|(name, value)| (&**name, value.clone())));
            Ok(copy_with(cx, &first, &changes, span))
        }
        Indirection::Locals => {
            Ok(cx.mapping_from(ObjectKind::Record, &Value::Obj(cx.scope()), span))
        }
        Indirection::SetEnvironment => {
            held::store_in_environment(cx, &first, second);
            Ok(Value::unknown())
        }
        Indirection::Proxy => Ok(proxy(cx, first, second, call)),
        Indirection::ApplyTrap => {
            let rest = cx.list(args.skip(2).positional);
            cx.call(&first, Args::of([second, Value::unknown(), rest]), span)
        }
        Indirection::Accessor => match model.form {
            Some(Form::Item) => cx.index(&second, &first, span),
            Some(_) => {
                let method = collections::attribute(cx, &second, &first, None, span)?;
                cx.call(&method, call.callee.args.skip(1), span)
            }
            None => match first.as_str() {
                Some(path) => path.split('.').try_fold(second, |it, name| {
                    collections::attribute(cx, &it, &Value::str(name), None, span)
                }),
                None => collections::attribute(cx, &second, &first, None, span),
            },
        },
    }
}

pub fn copy_with(cx: &mut Cx, original: &Value, changes: &Value, span: Span) -> Value {
    original.map(|original| match original {
        Value::Obj(id) => {
            let copy = cx.heap()[*id].clone();
            let copy = cx.heap_mut().add(copy);
            cx.spread_into(copy, changes);
            Value::Obj(copy)
        }
        other => {
            let what = "it replaces a field in a copy of an object";
            other.or_lost(&cx.losses_in([changes], what, span))
        }
    })
}

/// A proxy is its target, which keeps the traps.
fn proxy(cx: &mut Cx, target: Value, traps: Value, call: &Call) -> Value {
    let apply = cx.field(&traps, "apply");
    if apply.is_callable() {
        let applier = Lib::named(cx.apis_mut().path("global:%apply"), call.span).into();
        return Native::Partial { target: applier, leading: Args::of([apply, target]) }.into();
    }
    if target.as_obj().is_some() {
        cx.set(&target, &Value::str(TRAPS), traps, call.span);
    }
    target
}

/// What this request put in a context under a key.
pub fn context_value(cx: &mut Cx, call: &Call) -> Option<Value> {
    let is_lookup = |on: &Lib| cx.module_of(on) == "context" && cx.name_of(call.callee) == "Value";
    let mut context = call.callee.receiver.clone().filter(|it| is_lookup(it))?;
    let (wanted, mut found) = (call.args.at(0), Vec::new());
    let mut others = Vec::new();
    loop {
        if context.receiver.as_ref().is_some_and(|it| cx.name_of(it) == "WithValue") {
            let key = context.args.at(1);
            let class = |key: &Value| cx.class_of(key).as_obj();
            let is_it = key.same(&wanted) || class(&key).is_some() && class(&key) == class(&wanted);
            let is_exact = |key: &Value| key.is_constant() || key.as_obj().is_some();
            found.extend(
                (is_it || !is_exact(&key) || !is_exact(&wanted)).then(|| context.args.at(2)),
            );
            if is_it && others.is_empty() {
                return Some(cx.refreshed(Value::any_of(found)));
            }
        }
        others.extend(context.args.at(0).alternatives().filter_map(Value::as_lib).cloned());
        cx.spend(1, call.span).ok()?;
        let Some(parent) = others.pop() else { break };
        context = parent;
    }
    (!found.is_empty()).then(|| Value::any_of(found.into_iter().chain([Value::unknown()])))
}
