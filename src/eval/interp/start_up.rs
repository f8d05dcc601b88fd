//! Keeps set-up code from being evaluated again and again. A program loads its settings, builds
//! its tables and reports telemetry from many places, and only what it registers matters.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{Eval, Host, Interp, Phase, Reuse};
use crate::eval::domain::{Args, Closure, Value};
use crate::eval::limits;
use crate::ir::Function;
use crate::models::Model;

const LEFT_OUT: &str =
    "start-up is so long that further calls of costly functions, such as this one, were left out";

#[derive(Default)]
pub struct StartUp {
    pub steps: u64,
    /// Grows with each `throw`.
    pub(super) throws: u32,
    /// The program builds no server, so nothing in a bundle is worth following far.
    pub(super) skims_bundles: bool,
    /// The calls and steps of functions that returned and registered nothing.
    idle: FxHashMap<*const Function, (u32, u64)>,
    /// The operands and results of costly calls that registered nothing.
    repeatable: FxHashMap<*const Function, Vec<(Vec<Value>, Value)>>,
    /// What functions that build a server, or only register its tools, returned to an earlier made-up request.
    servers: FxHashMap<*const Function, Value>,
    can_serve: FxHashMap<*const Function, bool>,
}

impl StartUp {
    pub fn is_long(&self) -> bool {
        self.steps >= limits::LONG_START_UP
    }
}

impl<'p, H: Host<'p>> Interp<'p, H> {
    pub(super) fn setting_up(
        &mut self,
        closure: &Closure,
        args: &Args,
        run: impl Fn(&mut Self, &Args) -> Eval,
    ) -> Eval {
        if let Some(result) = self.server_made_before(closure) {
            return Ok(result);
        }
        if let Some(result) = self.set_up_before(closure, args) {
            self.lose_at_limit(closure.code.span, LEFT_OUT);
            return Ok(result);
        }
        let (steps, additions) = (self.budget.steps, self.host.registrations());
        let (progress, throws) = (self.host.progress(), self.set_up.throws);
        let result = self.within_allowance(closure, args, run)?;
        let spent = steps.saturating_sub(self.budget.steps);
        let has_registered = self.host.registrations() != additions;
        if spent >= limits::SET_UP_STEPS && self.host.is_probing() {
            let is_silent = result.is_nil() && self.host.progress() == progress;
            let only_registers = has_registered && is_silent && spent > limits::REPEATABLE_STEPS;
            // One that can fail may be where a caller is turned away.
            if (only_registers || self.gives_server(&result)) && self.set_up.throws == throws {
                self.set_up.servers.insert(Arc::as_ptr(&closure.code), result.clone());
            }
        } else if spent >= limits::SET_UP_STEPS && self.phase == Phase::Discovering {
            self.note_set_up(closure, args, &result, spent, has_registered);
        }
        Ok(result)
    }

    fn gives_server(&self, result: &Value) -> bool {
        let made = result.as_tuple().map_or(Some(result), <[Value]>::first);
        made.is_some_and(|it| it.alternatives().all(|it| self.host.is_server(it, &self.heap)))
    }

    fn server_made_before(&self, closure: &Closure) -> Option<Value> {
        let may_skip = self.reuse == Reuse::On
            && self.phase != Phase::Discovering
            && self.host.repeats_set_up();
        self.set_up.servers.get(&Arc::as_ptr(&closure.code)).filter(|_| may_skip).cloned()
    }

    /// The likely result of a call in a long start-up. This call may do what no earlier one did, so
    /// leaving it out is a gap.
    fn set_up_before(&self, closure: &Closure, args: &Args) -> Option<Value> {
        let (code, known) = (Arc::as_ptr(&closure.code), &self.set_up);
        if self.phase != Phase::Discovering || known.steps < limits::EXACT_START_UP {
            return None;
        }
        let (calls, steps) = limits::IDLE_SET_UP;
        let is_idle = known.idle.get(&code).is_some_and(|it| it.0 >= calls && it.1 >= steps);
        if is_idle && args.values().all(|value| self.is_plain(value, 0)) {
            return Some(Value::Nil);
        }
        let is_vague = |value: &Value| {
            let is_one = |value: &Value| match value {
                Value::Lib(lib) => {
                    !self.apis.is_known(lib.api) && lib.args.values().next().is_none()
                }
                other => matches!(other, Value::Unknown(_) | Value::Nil),
            };
            !value.is_nil() && value.alternatives().all(is_one)
        };
        let is_alike = |(earlier, _): &&(Vec<Value>, Value)| {
            let mut pairs = earlier.iter().zip(operands(closure, args));
            earlier.len() == operands(closure, args).count()
                && pairs.all(|(a, b)| a.same(&b) || is_vague(a) && is_vague(&b))
        };
        // The second result stands for later ones, since the first call often sets something up.
        known.repeatable.get(&code)?.iter().filter(is_alike).nth(1).map(|it| it.1.clone())
    }

    fn note_set_up(
        &mut self,
        closure: &Closure,
        args: &Args,
        result: &Value,
        spent: u64,
        has_registered: bool,
    ) {
        let code = Arc::as_ptr(&closure.code);
        if spent > limits::REPEATABLE_STEPS && !has_registered && self.budget.steps > 0 {
            let calls = self.set_up.repeatable.entry(code).or_default();
            calls.push((operands(closure, args).collect(), result.clone()));
        }
        if !self.host.may_register(closure.code.span.file) {
            let (calls, steps) = self.set_up.idle.entry(code).or_default();
            let is_idle = result.is_nil() && !has_registered;
            (*calls, *steps) = if is_idle { (*calls + 1, *steps + spent) } else { (0, 0) };
        }
    }

    /// Whether start-up has taken long, and this call cannot get at an SDK.
    pub(super) fn delays_start_up(&mut self, closure: &Closure, args: &Args) -> bool {
        if !self.set_up.is_long() {
            return false;
        }
        let code = Arc::as_ptr(&closure.code);
        let known = self.set_up.can_serve.get(&code).copied();
        let can_serve = known.unwrap_or_else(|| {
            self.can_serve(args.values().cloned().chain([closure.clone().into()]).collect())
        });
        self.set_up.can_serve.insert(code, can_serve);
        !can_serve
    }

    pub fn skim_bundles(&mut self) {
        self.set_up.skims_bundles = true;
    }

    pub fn can_serve(&mut self, values: Vec<Value>) -> bool {
        self.can_reach(values, false, limits::SERVING_SEARCH, Model::serves)
    }

    /// Whether it holds no code and no instance, and so no tool.
    fn is_plain(&self, value: &Value, depth: u32) -> bool {
        value.alternatives().all(|value| match value {
            Value::Obj(id) => {
                let object = &self.heap[*id];
                let mut inner =
                    object.fields.values().chain(object.elements.iter().map(|it| &it.value));
                depth < 3 && object.class.is_none() && inner.all(|it| self.is_plain(it, depth + 1))
            }
            Value::Lib(lib) => !self.apis.is_known(lib.api) || self.name_of(lib) == "Error",
            other => !other.is_callable(),
        })
    }
}

fn operands<'a>(closure: &'a Closure, args: &'a Args) -> impl Iterator<Item = Value> + 'a {
    closure.operands(args).cloned().chain([Value::Obj(closure.scope)])
}
