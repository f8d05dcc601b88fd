//! Calls of which nothing is known: an unmodelled library, or a value whose origin was lost.

use std::rc::Rc;

use super::Call;
use crate::eval::domain::{Args, Element, Known, Lib, Link, ObjectKind, Value};
use crate::eval::library::Family;
use crate::eval::machine::{Eval, Machine, Phase};
use crate::eval::sinks::Sighting;
use crate::facts::Origin;
use crate::source::Span;

/// With more classes than this sharing a method's name, the name says nothing.
const MAX_NAMESAKES: usize = 3;

impl Machine<'_> {
    pub(super) fn call_unmodelled(&mut self, call: &Call) -> Eval {
        let Call { callee, args, span } = *call;
        if let Some(wrapped) = callee
            .content
            .as_ref()
            .filter(|content| content.is_callable() && self.apis.is_result(callee.api))
        {
            return self.call(wrapped, args.clone(), span);
        }
        let name = self.apis.name(callee.api).to_owned();
        let shown = self.apis.display(callee.api);
        let on_instance = self.apis.is_on_instance(callee.api);
        if let Some(result) = self.decorated(args, span) {
            return Ok(result);
        }
        if on_instance
            && let Some(result) = self.by_method_name(
                &name,
                &callee.content.clone().unwrap_or_default(),
                args,
                span,
                false,
            )?
        {
            return Ok(result);
        }
        let remote = self.awaited == span
            || self.is(Family::Go)
                && args
                    .get(0)
                    .and_then(Value::as_lib)
                    .is_some_and(|first| self.apis.name(first.api) == "Context");
        let is_remote = remote
            && !matches!(
                self.apis.module_name(callee.api),
                "global" | "context" | "asyncio" | "anyio"
            );
        // A client's answer is new data, whereas a plain function's is likely made from its arguments.
        let is_parser =
            name.starts_with("Parse") || name.starts_with("parse") || self.decodes_into(args);
        let is_plain = !on_instance || self.apis.is_result(callee.api) || is_parser;
        let passes_arguments = is_plain && !is_remote;
        let content =
            self.opaque_call(&name, &shown, callee.content.as_ref(), passes_arguments, args, span)?;
        let content = if is_remote && !content.is_tainted() && matches!(content, Value::Unknown(_))
        {
            Value::from_origins(vec![Origin::Network(None)])
        } else {
            content
        };
        let (api, state) = (self.apis.result(callee.api), Some(self.heap.add_empty()));
        let truthy = self.is(Family::Python) && name.ends_with("Error");
        Ok(Lib {
            api,
            receiver: Some(callee.clone()),
            args: args.clone(),
            content: Some(content),
            state,
            truthy,
            span,
        }
        .into())
    }

    /// Go's decoders take the data, and then the struct to fill.
    fn decodes_into(&self, args: &Args) -> bool {
        let [_, target] = &args.positional[..] else { return false };
        let is_blank_struct = |id| self.heap[id].class.is_some() && self.heap[id].fields.is_empty();
        self.is(Family::Go) && target.value.as_obj().is_some_and(is_blank_struct)
    }

    /// A call of, or a method of, something that is not a library's and not a known function.
    pub fn call_unknown(&mut self, name: &str, receiver: &Value, args: Args, span: Span) -> Eval {
        if let Some(server_method) = self.presumed_server_method(name, span) {
            return self.call_library(&server_method, args, span);
        }
        if let Some(result) = self.decorated(&args, span) {
            return Ok(result);
        }
        if name.is_empty() && receiver.origins().contains(&Origin::Skipped) {
            self.sight(Sighting::Regret);
        }
        if let Some(result) = self.by_method_name(name, receiver, &args, span, true)? {
            return Ok(result);
        }
        let shown = if name.is_empty() { "a function that was not resolved" } else { name };
        let result = self.opaque_call(
            name,
            shown,
            Some(receiver),
            name.is_empty() && self.awaited != span,
            &args,
            span,
        )?;
        Ok(if result.is_callable() {
            self.instance_of("unknown:()", Some(result), span)
        } else {
            result
        })
    }

    /// An unknown decorator is taken to leave the function as it is.
    fn decorated(&mut self, args: &Args, span: Span) -> Option<Value> {
        let [only] = &args.positional[..] else { return None };
        // A decorator that declares an option may have been taken for the option's value, and so for nil.
        let only = only.value.non_nil();
        let is_definition = match &only {
            Value::Func(closure) => closure.code.name.is_some(),
            Value::Obj(id) => matches!(self.heap[*id].kind, ObjectKind::Class(_)),
            _ => false,
        };
        if !self.is(Family::Python) || !is_definition || !args.named.is_empty() {
            return None;
        }
        if self.phase == Phase::Discovering {
            self.run_callbacks(args, &Value::unknown(), span);
        }
        Some(only)
    }

    /// Follows input into the project's methods of this name, or to a sink known by its name
    /// alone. Either is a guess, which the input then carries as a doubt.
    fn by_method_name(
        &mut self,
        name: &str,
        receiver: &Value,
        args: &Args,
        span: Span,
        is_lost: bool,
    ) -> Eval<Option<Value>> {
        if self.phase != Phase::Tracing || name.is_empty() || receiver.is_tainted() {
            return Ok(None);
        }
        let unknown = self.apis.module("unknown");
        let api = self.apis.member(unknown, name);
        let classes = if is_lost { self.classes_with_method(name) } else { Vec::new() };
        let is_sink = !self.apis.models(api).is_empty();
        let has_namesakes = (1..=MAX_NAMESAKES).contains(&classes.len());
        if !is_sink && !has_namesakes || !self.heap.has_input(args.values()) {
            return Ok(None);
        }
        let doubt = Known::unresolved(
            &format!(
                "the object that `{name}` is called on was matched by the method's name alone"
            ),
            span,
        );
        if receiver.origins().contains(&Origin::Skipped) {
            self.sight(Sighting::Regret);
        }
        self.observed.guesses.push(doubt);
        let result = if has_namesakes {
            let instances: Vec<Value> =
                classes.into_iter().map(|class| self.example_of(class, span)).collect();
            let result = self.perhaps(|machine| {
                machine.call_method(&Value::any_of(instances), name, args.clone(), span)
            });
            self.doubt_check(name, &args.values().cloned().collect::<Vec<_>>(), span)
                .map(|()| result.unwrap_or_else(Value::unknown))
        } else {
            self.call_library(&Rc::new(Lib::named(api, span)), args.clone(), span)
        };
        let doubt = self.observed.guesses.pop().unwrap_or_default();
        Ok(Some(result?.map_inputs(&mut |input| input.knowing(&doubt).into())))
    }

    fn opaque_call(
        &mut self,
        name: &str,
        shown: &str,
        receiver: Option<&Value>,
        passes_arguments: bool,
        args: &Args,
        span: Span,
    ) -> Eval {
        self.may_throw();
        let given: Vec<Value> = args.values().cloned().collect();
        let inputs = self.heap.inputs_in(&given);
        if !inputs.is_empty() {
            inputs.iter().for_each(|input| self.touch(input));
            self.doubt_check(name, &given, span)?;
            if !name.eq_ignore_ascii_case("parse") {
                self.notice_embedded_query(&given, shown, span);
            }
        }
        let mut operands: Vec<Value> = receiver.into_iter().cloned().collect();
        operands.extend(given.iter().filter(|_| passes_arguments).cloned());
        let result =
            if operands.iter().any(|value| matches!(value, Value::Obj(_)) || value.is_tainted()) {
                self.unresolved_result(
                    &operands,
                    &format!("it passes through `{shown}`, whose code was not available"),
                    span,
                )
            } else {
                Value::from_origins(operands.iter().flat_map(Value::origins).collect::<Vec<_>>())
            };
        let from_callback = self.run_callbacks(args, &result, span).filter(|value| !value.is_nil());
        if self.is(Family::Go) {
            self.stored = Some(
                result.map_inputs(&mut |input| self.derive(input, Link::Opaque, "%stored").into()),
            );
        }
        // One that takes a function and returns something callable is a transparent wrapper.
        let wrapped = given
            .iter()
            .find(|value| value.is_callable())
            .filter(|_| self.phase == Phase::Discovering);
        Ok(from_callback.or(wrapped.cloned()).unwrap_or(result))
    }

    /// A handler's callbacks run at once. At start-up they wait until the entry point has ended,
    /// as the events that they stand for would.
    pub fn run_callbacks(&mut self, args: &Args, data: &Value, span: Span) -> Option<Value> {
        let mut callbacks: Vec<Value> =
            args.values().filter(|value| value.is_callable()).cloned().collect();
        if self.phase == Phase::Discovering {
            let options = args.values().filter_map(Value::as_obj).filter(|id| {
                self.heap[*id].class.is_none() && matches!(self.heap[*id].kind, ObjectKind::Record)
            });
            callbacks.extend(
                options
                    .flat_map(|id| self.heap[id].fields.values())
                    .filter(|value| matches!(value, Value::Func(_)))
                    .cloned(),
            );
            callbacks
                .into_iter()
                .for_each(|callback| self.registry.defer(callback, data.clone(), span));
            return None;
        }
        let given = Args { positional: vec![Element::many(data.clone())], ..Args::default() };
        let is_resolver = |callback: &Value| matches!(callback, Value::Native(_));
        let results: Vec<Value> = callbacks
            .iter()
            .filter_map(|callback| {
                self.perhaps(|machine| machine.call(callback, given.clone(), span))
                    .filter(|_| !is_resolver(callback))
            })
            .collect();
        (!results.is_empty()).then(|| Value::any_of(results))
    }
}
