//! Binds a call's arguments to a function's parameters.

use std::borrow::Cow;

use super::{Eval, Host, Interp};
use crate::eval::domain::{Args, Closure, Element, Object, Presence, Value};
use crate::ir::{Param, ParamKind, Pattern};
use crate::lang::Receiver;

impl<'p, H: Host<'p>> Interp<'p, H> {
    pub(super) fn bind_parameters(&mut self, closure: &Closure, mut args: Cow<Args>) -> Eval<()> {
        let code = &closure.code;
        let has_rest = code.params.iter().any(|param| param.kind == ParamKind::Rest);
        if self.lang.receiver == Receiver::This
            && code.receiver.is_some()
            && !has_rest
            && (args.positional.len() > code.params.len()
                || self.mentions.of(code).names("arguments"))
        {
            let all = self.list(args.positional.clone());
            self.define(&"arguments".into(), all);
        }
        for (at, param) in code.params.iter().enumerate() {
            let value = match param.kind {
                ParamKind::Rest => {
                    let is_fixed = |it: &&Element| it.presence != Presence::Many;
                    let fixed = args.positional.iter().take_while(is_fixed).count();
                    self.list(args.positional.iter().skip(at.min(fixed)).cloned().collect())
                }
                ParamKind::RestNamed => {
                    let fields = std::mem::take(&mut args.to_mut().named).into_iter().collect();
                    let fallback = args.more_named.clone();
                    Value::Obj(self.heap.add(Object { fields, fallback, ..Object::default() }))
                }
                ParamKind::Plain | ParamKind::KeywordOnly => {
                    let value = self.argument_for(closure, param, at, &mut args)?;
                    // One value may stand for every argument, and the type of one says nothing of the others.
                    let is_spread = args.positional.iter().any(|it| it.presence == Presence::Many);
                    let facts = is_spread.then(|| self.facts.clone());
                    let value = self.hinted(value, param.hint.as_ref());
                    if let Some(facts) = facts {
                        self.facts = facts;
                    }
                    value
                }
            };
            self.bind(&param.target, value, true)?;
        }
        Ok(())
    }

    fn argument_for(
        &mut self,
        closure: &Closure,
        param: &Param,
        at: usize,
        args: &mut Cow<Args>,
    ) -> Eval {
        let name = if let Pattern::Name(name) = &param.target { Some(name) } else { None };
        let named_at = args.named.iter().position(|(key, _)| Some(key) == name);
        let keyword = named_at.map(|at| args.to_mut().named.remove(at).1);
        let is_exact =
            args.positional.get(at).is_some_and(|element| element.presence != Presence::Many);
        let positional = args.get(at).filter(|_| param.kind == ParamKind::Plain);
        let mut given = keyword.as_ref().or(positional).cloned();
        // Where one value stands for several arguments, a check of one is no check of the others.
        if !is_exact && keyword.is_none() && closure.code.params.len() > 1 {
            given = given.map(|it| self.derive_at(&it, at));
        }
        if let (None, Some(more), Some(name)) = (&given, &args.more_named, name) {
            given = Some(self.index(more, &Value::Str(name.clone()), param.span)?);
        }
        let Some(default) = &param.default else { return Ok(given.unwrap_or_default()) };
        if self.lang.keyword_arguments
            && (keyword.is_some() || is_exact && param.kind == ParamKind::Plain)
        {
            return Ok(given.unwrap_or_default());
        }
        let early = name
            .filter(|_| given.is_none() && self.lang.early_defaults)
            .and_then(|name| self.heap[closure.properties].fields.get(&format!("%default {name}")));
        match early {
            Some(value) => Ok(value.clone()),
            None => self.or_default(given.unwrap_or_default(), default),
        }
    }
}
