//! Dependency injection. All of a program's containers are taken as one.

use super::{Call, select};
use crate::eval::domain::{Args, Closure, ObjId, Value};
use crate::eval::interp::{Eval, Phase};
use crate::eval::limits;
use crate::eval::rooms::Cx;
use crate::ir::{ExprKind, Param, Stmt};
use crate::models::{BuiltinModel, Form, Injection};
use crate::source::Span;

#[derive(Clone)]
pub struct Binding {
    token: Value,
    provider: Value,
    kind: Provider,
}

impl Binding {
    pub fn as_value(&self) -> Value {
        let kind = Value::Num((self.kind as u8).into());
        Value::tuple([self.token.clone(), self.provider.clone(), kind])
    }
}

#[derive(Clone, Copy)]
enum Provider {
    Value,
    Class,
    Factory,
}

pub fn container_builtin(cx: &mut Cx, op: Injection, model: &BuiltinModel, call: &Call) -> Eval {
    let token = select(cx, &model.at, call).unwrap_or_else(|| call.args.at(0));
    if op != Injection::Provide {
        let container = call.callee.receiver.clone().map_or_else(Value::unknown, Value::Lib);
        return resolved(cx, &token, op == Injection::ResolveAll, &container, 0, call.span);
    }
    let kind = match model.form {
        Some(Form::Class) => Provider::Class,
        Some(Form::Factory) => Provider::Factory,
        _ => Provider::Value,
    };
    let given = select(cx, &model.rest, call).unwrap_or_default();
    let described = [
        ("useValue", Provider::Value),
        ("useClass", Provider::Class),
        ("useFactory", Provider::Factory),
    ];
    let (provider, kind) = described
        .into_iter()
        .map(|(key, kind)| (cx.field(&given, key), kind))
        .find(|(provider, _)| !provider.is_nil())
        .unwrap_or((given, kind));
    let is_known = |old: &Binding| old.token.same(&token) && old.provider.same(&provider);
    if cx.phase() == Phase::Discovering && !cx.host.bindings.iter().any(is_known) {
        match cx.host.bindings.len() < limits::BINDINGS {
            true => cx.host.bindings.push(Binding { token, provider, kind }),
            false => cx.lose_at_limit(call.span, "more services are provided than were kept"),
        }
    }
    Ok(Value::unknown())
}

fn resolved(
    cx: &mut Cx,
    token: &Value,
    wants_all: bool,
    container: &Value,
    depth: usize,
    span: Span,
) -> Eval {
    cx.spend(1 + cx.host.bindings.len() / 16, span)?;
    let mut bound: Vec<Binding> =
        cx.host.bindings.iter().filter(|binding| binding.token.same(token)).cloned().collect();
    if !wants_all {
        let itself =
            || Binding { token: token.clone(), provider: token.clone(), kind: Provider::Class };
        bound = vec![bound.pop().unwrap_or_else(itself)];
    }
    let mut services = Vec::new();
    for Binding { provider, kind, .. } in bound {
        let class = provider.as_obj().filter(|id| cx.class_info(*id).is_some());
        let service = cx.perhaps(|cx| match (kind, class) {
            (Provider::Value, _) => Ok(provider),
            (Provider::Factory, _) => cx.call(&provider, Args::of([container.clone()]), span),
            (Provider::Class, Some(class)) if depth < limits::SERVICE_DEPTH => {
                built(cx, class, container, depth + 1, span)
            }
            (Provider::Class, _) => Ok(Value::unknown()),
        });
        services.push(service.unwrap_or_else(Value::unknown));
    }
    Ok(if wants_all { cx.list_of(services) } else { Value::any_of(services) })
}

fn built(cx: &mut Cx, class: ObjId, container: &Value, depth: usize, span: Span) -> Eval {
    let mut needed = Vec::new();
    if let Some(Value::Func(constructor)) = cx.inherited(class, "constructor") {
        for param in &constructor.code.params {
            let (token, wants_all) = token_of(cx, param, &constructor)?;
            needed.push(resolved(cx, &token, wants_all, container, depth, span)?);
        }
    }
    cx.instantiate(class, Args::of(needed), span)
}

/// The token that a parameter's decorator names, or else its type, and whether it wants all.
fn token_of(cx: &mut Cx, param: &Param, constructor: &Closure) -> Eval<(Value, bool)> {
    cx.in_scope(constructor.scope, |cx| {
        for statement in &constructor.code.body {
            // Lowering moves a parameter's decorators into the body.
            if let Stmt::Expr(expr) = statement
                && matches!(expr.kind, ExprKind::Call { .. })
                && (param.span.start..param.span.end).contains(&expr.span.start)
                && let Value::Lib(marker) = cx.eval(expr)?
                && let name @ ("One" | "All") = cx.name_of(&marker)
            {
                return Ok((marker.args.at(0), name == "All"));
            }
        }
        Ok((param.hint.as_ref().map_or_else(Value::unknown, |hint| cx.hint(hint)), false))
    })
}
