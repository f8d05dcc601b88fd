//! Builtins through which a value or a call gets somewhere that the source does not name.

use super::Call;
use crate::eval::domain::{Args, Lib, Native, Value};
use crate::eval::exec::TRAPS;
use crate::eval::library::{Builtin, Model};
use crate::eval::machine::{Eval, Machine};

impl Machine<'_> {
    pub(super) fn indirect_builtin(
        &mut self,
        builtin: Builtin,
        model: &Model,
        call: &Call,
        args: &Args,
    ) -> Eval {
        let (first, second, span) = (args.at(0), args.at(1), call.span);
        match builtin {
            Builtin::Throw => {
                let panicked = self.losses_in([&first], "it is given to `panic`", span);
                if !panicked.is_empty() {
                    self.summaries.spoil();
                    self.tasks.panicked = self.tasks.panicked.union(&panicked.into());
                }
                self.throw(first)
            }
            Builtin::Recover => {
                self.summaries.spoil();
                Ok(Value::from_origins(self.tasks.panicked.clone()))
            }
            Builtin::CopyWith => {
                let changes =
                    self.record(args.named.iter().map(|(name, value)| (&**name, value.clone())));
                Ok(self.copy_with(&first, &changes, span))
            }
            Builtin::Locals => Ok(self.mapping_from(
                crate::eval::domain::ObjectKind::Record,
                &Value::Obj(self.scope),
                span,
            )),
            Builtin::SetEnvironment => {
                self.store_in_environment(&first, second);
                Ok(Value::unknown())
            }
            Builtin::Proxy => Ok(self.proxy(first, second, call)),
            Builtin::ApplyTrap => {
                let rest = self.list(args.skip(2).positional);
                self.call(&first, Args::of([second, Value::unknown(), rest]), span)
            }
            _ => match model.dialect.as_deref() {
                Some("item") => self.index(&second, &first, span),
                Some(_) => {
                    let method = self.attribute(&second, &first, None, span)?;
                    self.call(&method, call.callee.args.skip(1), span)
                }
                None => match first.as_str() {
                    Some(path) => path.split('.').try_fold(second, |it, name| {
                        self.attribute(&it, &Value::str(name), None, span)
                    }),
                    None => self.attribute(&second, &first, None, span),
                },
            },
        }
    }

    pub(super) fn copy_with(
        &mut self,
        original: &Value,
        changes: &Value,
        span: crate::source::Span,
    ) -> Value {
        original.map(|original| match original {
            Value::Obj(id) => {
                let copy = self.heap.add(self.heap[*id].clone());
                self.spread_into(copy, changes);
                Value::Obj(copy)
            }
            other => other.or_lost(&self.losses_in(
                [changes],
                "it replaces a field in a copy of an object",
                span,
            )),
        })
    }

    /// A proxy is its target, which keeps the traps.
    fn proxy(&mut self, target: Value, traps: Value, call: &Call) -> Value {
        let apply = self.field(&traps, "apply");
        if apply.is_callable() {
            let applier = Lib::named(self.apis.path("global:%apply"), call.span).into();
            return Native::Partial { target: applier, leading: Args::of([apply, target]) }.into();
        }
        if target.as_obj().is_some() {
            self.set(&target, &Value::str(TRAPS), traps, call.span);
        }
        target
    }

    /// What this request put in a Go context under a key.
    pub(super) fn context_value(&mut self, call: &Call) -> Option<Value> {
        let mut context = call.callee.receiver.clone().filter(|it| {
            self.apis.module_name(it.api) == "context" && self.apis.name(call.callee.api) == "Value"
        })?;
        let (wanted, mut found) = (call.args.at(0), Vec::new());
        let mut others = Vec::new();
        loop {
            if context.receiver.as_ref().is_some_and(|it| self.apis.name(it.api) == "WithValue") {
                let key = context.args.at(1);
                let class = |key: &Value| self.class_of(key).as_obj();
                let is_it =
                    key.same(&wanted) || class(&key).is_some() && class(&key) == class(&wanted);
                let is_exact = |key: &Value| key.is_constant() || key.as_obj().is_some();
                found.extend(
                    (is_it || !is_exact(&key) || !is_exact(&wanted)).then(|| context.args.at(2)),
                );
                if is_it && others.is_empty() {
                    return Some(self.refreshed(Value::any_of(found)));
                }
            }
            others.extend(context.args.at(0).alternatives().filter_map(Value::as_lib).cloned());
            if self.spend(1, call.span).is_err() {
                return None;
            }
            let Some(parent) = others.pop() else { break };
            context = parent;
        }
        (!found.is_empty()).then(|| Value::any_of(found.into_iter().chain([Value::unknown()])))
    }
}
