//! Dependency injection. All of a program's containers are taken as one.

use super::Call;
use crate::eval::domain::{Args, Closure, ObjId, Value};
use crate::eval::library::{Builtin, Model};
use crate::eval::limits;
use crate::eval::machine::{Eval, Machine, Phase};
use crate::ir::{ExprKind, Param, Stmt};
use crate::source::Span;

#[derive(Clone)]
pub struct Binding {
    token: Value,
    provider: Value,
    kind: Provider,
}

#[derive(Clone, Copy)]
enum Provider {
    Value,
    Class,
    Factory,
}

impl Machine<'_> {
    pub(super) fn container_builtin(
        &mut self,
        builtin: Builtin,
        model: &Model,
        call: &Call,
    ) -> Eval {
        let token = self.select(model.at.as_ref(), call).unwrap_or_else(|| call.args.at(0));
        if builtin != Builtin::Provide {
            let container = call.callee.receiver.clone().map_or_else(Value::unknown, Value::Lib);
            return self.resolved(&token, builtin == Builtin::ResolveAll, &container, 0, call.span);
        }
        let kind = match model.dialect.as_deref() {
            Some("class") => Provider::Class,
            Some("factory") => Provider::Factory,
            _ => Provider::Value,
        };
        let given = self.select(model.rest.as_ref(), call).unwrap_or_default();
        let described = [
            ("useValue", Provider::Value),
            ("useClass", Provider::Class),
            ("useFactory", Provider::Factory),
        ];
        let (provider, kind) = described
            .into_iter()
            .map(|(key, kind)| (self.field(&given, key), kind))
            .find(|(provider, _)| !provider.is_nil())
            .unwrap_or((given, kind));
        let is_known = |old: &Binding| old.token.same(&token) && old.provider.same(&provider);
        if self.phase == Phase::Discovering && !self.bindings.iter().any(is_known) {
            match self.bindings.len() < limits::BINDINGS {
                true => self.bindings.push(Binding { token, provider, kind }),
                false => self.lose_at_limit(call.span, "more services are provided than were kept"),
            }
        }
        Ok(Value::unknown())
    }

    fn resolved(
        &mut self,
        token: &Value,
        wants_all: bool,
        container: &Value,
        depth: usize,
        span: Span,
    ) -> Eval {
        self.spend(1 + self.bindings.len() / 16, span)?;
        let mut bound: Vec<Binding> =
            self.bindings.iter().filter(|binding| binding.token.same(token)).cloned().collect();
        if !wants_all {
            let itself =
                || Binding { token: token.clone(), provider: token.clone(), kind: Provider::Class };
            bound = vec![bound.pop().unwrap_or_else(itself)];
        }
        let mut services = Vec::new();
        for Binding { provider, kind, .. } in bound {
            let class = provider.as_obj().filter(|id| self.class_info(*id).is_some());
            let service = self.perhaps(|machine| match (kind, class) {
                (Provider::Value, _) => Ok(provider),
                (Provider::Factory, _) => {
                    machine.call(&provider, Args::of([container.clone()]), span)
                }
                (Provider::Class, Some(class)) if depth < limits::SERVICE_DEPTH => {
                    machine.built(class, container, depth + 1, span)
                }
                (Provider::Class, _) => Ok(Value::unknown()),
            });
            services.push(service.unwrap_or_else(Value::unknown));
        }
        Ok(if wants_all { self.list_of(services) } else { Value::any_of(services) })
    }

    fn built(&mut self, class: ObjId, container: &Value, depth: usize, span: Span) -> Eval {
        let mut needed = Vec::new();
        if let Some(Value::Func(constructor)) = self.inherited(class, "constructor") {
            for param in &constructor.code.params {
                let (token, wants_all) = self.token_of(param, &constructor)?;
                needed.push(self.resolved(&token, wants_all, container, depth, span)?);
            }
        }
        self.instantiate(class, Args::of(needed), span)
    }

    /// The token that a parameter's decorator names, or else its type, and whether it wants all.
    fn token_of(&mut self, param: &Param, constructor: &Closure) -> Eval<(Value, bool)> {
        self.in_scope(constructor.scope, |machine| {
            for statement in &constructor.code.body {
                // Lowering moves a parameter's decorators into the body.
                if let Stmt::Expr(expr) = statement
                    && matches!(expr.kind, ExprKind::Call { .. })
                    && (param.span.start..param.span.end).contains(&expr.span.start)
                    && let Value::Lib(marker) = machine.eval(expr)?
                    && let name @ ("One" | "All") = machine.apis.name(marker.api)
                {
                    return Ok((marker.args.at(0), name == "All"));
                }
            }
            Ok((param.hint.as_ref().map_or_else(Value::unknown, |hint| machine.hint(hint)), false))
        })
    }
}
