//! Runs the callbacks that start-up handed to libraries, as far as they may lead to a server.

use crate::eval::domain::{Args, Element, Value};
use crate::eval::library::{Builtin, Family};
use crate::eval::limits;
use crate::eval::machine::{Eval, Machine};
use crate::ir::{ExprKind, Param, Pattern};
use crate::source::Span;
use rustc_hash::FxHashMap;
use std::sync::Arc;

impl Machine<'_> {
    /// Calls a command's function with the options that were declared for it.
    pub(super) fn call_with_options(&mut self, function: &Value, data: &Value, span: Span) {
        if let Some(command) = self.unwrapped(function).filter(|_| self.is(Family::Python)) {
            self.in_scope(command.scope, |machine| {
                command.code.params.iter().for_each(|param| _ = machine.declare_parameter(param))
            });
        }
        let named = if self.is(Family::Python) { self.options.clone() } else { Vec::new() };
        let positional = if data.is_nil() { Vec::new() } else { vec![Element::many(data.clone())] };
        let _ = self.call(function, Args { positional, named, more_named: None }, span);
    }

    /// A default can declare an option, which is then named after its parameter.
    fn declare_parameter(&mut self, param: &Param) -> Eval<()> {
        if let (Pattern::Name(name), Some(default)) = (&param.target, &param.default)
            && let ExprKind::Call { callee, args, .. } = &default.kind
            && let Value::Lib(callee) = self.eval(callee)?
            && self.apis.models(callee.api).iter().any(|it| it.builtin == Some(Builtin::Option))
        {
            let mut args = self.eval_args(args)?;
            args.named.push(("%flag".into(), Value::str(&format!("--{}", name.replace('_', "-")))));
            args.named.push(("dest".into(), Value::Str(name.clone())));
            self.call_library(&callee, args, default.span)?;
        }
        Ok(())
    }

    pub(super) fn run_deferred(&mut self) {
        let mut next = 0;
        let mut idle_runs: FxHashMap<_, u32> = FxHashMap::default();
        while let Some((callback, data, span)) =
            self.registry.deferred.get(next).cloned().filter(|_| next < limits::CALLBACKS)
        {
            next += 1;
            let function = self.unwrapped(&callback);
            let code = function.as_ref().map(|function| Arc::as_ptr(&function.code));
            // Each decorator of a stack passes the same function on in a new wrapper.
            if code
                .zip(function)
                .is_some_and(|(code, it)| !self.registry.ran.insert((code, it.scope)))
            {
                continue;
            }
            if code.is_some_and(|code| idle_runs.get(&code) >= Some(&limits::IDLE_CALLBACK_RUNS)) {
                continue;
            }
            let Some(steps) = self.steps_for(&callback) else { continue };
            let before = (self.registry.additions, self.budget.total);
            let cut_short = self.registry.exhausted.len();
            self.start_up(steps, false, |machine| {
                machine.perhaps(|machine| {
                    machine.call_with_options(&callback, &data, span);
                    Ok(Value::Nil)
                });
            });
            let was_costly = before.1 - self.budget.total > limits::GLANCE_STEPS / 4;
            if let Some(code) = code.filter(|_| was_costly && self.registry.additions == before.0) {
                *idle_runs.entry(code).or_default() += 1;
            }
            if steps < limits::CALLBACK_STEPS {
                self.registry.exhausted.truncate(cut_short);
            }
        }
        if let Some(&(.., span)) = self.registry.deferred.get(next) {
            self.lose_at_limit(span, "start-up hands more functions to libraries than were run");
        }
        self.registry.deferred.clear();
    }

    /// Most callbacks have nothing to do with serving. Only one whose file leads to a site that is
    /// still unreached is run in full; near the SDK, a glance finds a transport or a route.
    fn steps_for(&mut self, callback: &Value) -> Option<u64> {
        if self.unwrapped(callback).is_some_and(|function| {
            self.registry.handler_code.contains(&Arc::as_ptr(&function.code))
        }) {
            return None;
        }
        let has_surface = self.registry.servers.iter().any(|record| {
            record.entries.len() > 2
                && self.modules.main.is_some_and(|main| record.server.entry_points.contains(&main))
        });
        let file = self
            .unwrapped(callback)
            .map_or(self.modules.main, |function| Some(function.code.span.file))?;
        let unreached = self
            .registry
            .sites
            .iter()
            .filter(|(_, is_reached)| !**is_reached)
            .map(|(site, _)| site.file);
        let imports = &self.registry.imports;
        let leads_to_unreached = imports.reaching(unreached).contains(&file);
        let is_near = self.modules.main == Some(file) || imports.near_sdk.contains(&file);
        if leads_to_unreached && self.can_serve(vec![callback.clone()]) {
            return Some(if has_surface {
                limits::SECOND_LOOK_STEPS
            } else {
                limits::CALLBACK_STEPS
            });
        }
        (leads_to_unreached || is_near).then_some(limits::GLANCE_STEPS)
    }
}
