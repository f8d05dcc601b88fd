//! Finds what a method call means for each kind of receiver.

use std::rc::Rc;

use crate::eval::domain::{Args, Closure, Lib, Native, ObjId, ObjectKind, Value};
use crate::eval::library::Family;
use crate::eval::machine::{Eval, Machine, Phase};
use crate::source::Span;

impl Machine<'_> {
    pub fn call_method(&mut self, receiver: &Value, name: &str, args: Args, span: Span) -> Eval {
        if self.is(Family::JavaScript)
            && matches!(name, "then" | "catch" | "finally")
            && args.at(0).is_callable()
        {
            return self.promise_method(receiver, name, &args, span);
        }
        // The spellings of one string are checked together, or each would lose the others' facts.
        let is_text = |value: &Value| {
            matches!(value, Value::Input(_) | Value::Text(_) | Value::Str(_) | Value::Unknown(_))
        };
        if receiver.is_tainted()
            && matches!(receiver, Value::Union(_))
            && receiver.alternatives().all(is_text)
            && !matches!(name, "split" | "join" | "format" | "find" | "concat")
            && let Some(result) = self.string_method(receiver, name, &args, span)?
        {
            return Ok(result);
        }
        match receiver {
            // Whichever of its own lists a request goes on with, that one surely has the element.
            Value::Union(_)
                if matches!(name, "append" | "push" | "extend") && self.is_own_lists(receiver) =>
            {
                for list in receiver.alternatives() {
                    self.data_method(list, name, &args, span)?;
                }
                Ok(Value::unknown())
            }
            Value::Union(_) => {
                let receiver = self.heap.thinned(receiver.clone());
                self.each_present(&receiver, |machine, receiver| {
                    machine.call_method(&receiver, name, args.clone(), span)
                })
            }
            Value::Obj(id) => self.object_method(*id, name, args, span),
            Value::Func(_) | Value::Native(_) | Value::Lib(_)
                if self.is(Family::JavaScript)
                    && matches!(name, "bind" | "call" | "apply")
                    && self.is_function(receiver) =>
            {
                self.function_method(receiver, name, &args, span)
            }
            Value::Native(native)
                if matches!(**native, Native::Super { .. }) && name == "__init__" =>
            {
                self.call(receiver, args, span)
            }
            Value::Lib(lib) => {
                let method = self.library_member(lib, name, span);
                let is_unmodelled = method.as_lib().is_some_and(|method| {
                    self.apis.models(method.api).is_empty() && !self.apis.is_known(method.api)
                });
                let takes_handler = matches!(name, "get" | "delete" | "set" | "add")
                    && args.values().any(Value::is_callable);
                if let Some(content) = lib.content.as_ref().filter(|_| {
                    is_unmodelled && !takes_handler && self.is_data_call(lib, name, &args)
                }) && let Some(result) = self.content_method(content, name, &args, span)?
                {
                    return Ok(result);
                }
                self.call(&method, args, span)
            }
            Value::Unknown(unknown) if unknown.class.is_some() => {
                self.call_member(receiver, name, args, span)
            }
            Value::Func(_) if name == "ServeHTTP" => self.call(receiver, args, span),
            Value::Func(_) | Value::Native(_) => self.call_member(receiver, name, args, span),
            Value::Nil
                if self.phase != Phase::Discovering
                    && !args
                        .values()
                        .any(|value| value.is_tainted() || matches!(value, Value::Obj(_))) =>
            {
                Ok(Value::Nil)
            }
            _ => match self.data_method(receiver, name, &args, span)? {
                Some(result) => Ok(result),
                None => self.call_unknown(name, receiver, args, span),
            },
        }
    }

    /// Whether a method of a library's value is taken for that of a string or collection. It is
    /// not where that would drop input which the value is given or has been given.
    fn is_data_call(&mut self, lib: &Lib, name: &str, args: &Args) -> bool {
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
            && !self.apis.passes_through(lib.api, |_| true);
        USE_ARGUMENTS.contains(&name)
            || args.values().any(Value::is_callable) && !self.heap.has_input(args.values())
            || !(is_shapeless && self.heap.has_input(args.values()) || self.gives_back(lib, name))
    }

    fn is_own_lists(&self, value: &Value) -> bool {
        let is_own = |list: &Value| {
            let is_plain = |id: ObjId| id >= self.reads.0 && self.heap[id].class.is_none();
            self.is_list(list) && list.as_obj().is_some_and(is_plain)
        };
        self.phase == Phase::Tracing && value.alternatives().all(is_own)
    }

    /// An optional callback that was left out of a record which this request made.
    fn surely_lacks(&self, owner: &Value, name: &str) -> bool {
        let is_exact = self.is(Family::JavaScript) && self.phase == Phase::Tracing;
        owner.as_obj().filter(|id| is_exact && *id >= self.reads.0).is_some_and(|id| {
            let object = &self.heap[id];
            let is_closed =
                object.class.is_none() && object.fallback.is_none() && object.elements.is_empty();
            is_closed
                && matches!(object.kind, ObjectKind::Record)
                && !object.fields.contains_key(name)
        })
    }

    fn is_function(&self, value: &Value) -> bool {
        value.as_lib().is_none_or(|lib| {
            !self.apis.is_result(lib.api) && self.apis.name(lib.api) != "Reflect"
                || value.is_callable()
        })
    }

    fn content_method(
        &mut self,
        content: &Value,
        name: &str,
        args: &Args,
        span: Span,
    ) -> Eval<Option<Value>> {
        let mut is_data = true;
        let result = self.each_present(content, |machine, content| {
            let result = machine.data_method(&content, name, args, span)?;
            is_data &= result.is_some();
            Ok(result.unwrap_or_default())
        })?;
        Ok(is_data.then_some(result))
    }

    fn call_member(&mut self, receiver: &Value, name: &str, args: Args, span: Span) -> Eval {
        match self.member(receiver, name, span)? {
            Value::Nil | Value::Unknown(_) => {
                match self.data_method(receiver, name, &args, span)? {
                    Some(result) => Ok(result),
                    None if self.surely_lacks(receiver, name) => Ok(Value::Nil),
                    None => self.call_unknown(name, receiver, args, span),
                }
            }
            method => {
                // A library's base class may call the methods that the program gave its subclass.
                if method.as_lib().is_some_and(|it| self.apis.models(it.api).is_empty()) {
                    self.let_escape(std::slice::from_ref(receiver), &args, span);
                }
                self.call(&method, args, span)
            }
        }
    }

    fn object_method(&mut self, id: ObjId, name: &str, args: Args, span: Span) -> Eval {
        let (receiver, object) = (Value::Obj(id), &self.heap[id]);
        let is_own = object.fields.contains_key(name)
            && !matches!(object.kind, ObjectKind::Map)
            && (!self.is(Family::Python) || object.class.is_some());
        let is_collection =
            matches!(object.kind, ObjectKind::Record | ObjectKind::List | ObjectKind::Map);
        let is_library_struct = matches!(object.fallback, Some(Value::Lib(_)))
            && !self.is(Family::Python)
            && object.class.is_none();
        let is_defined = object.class.is_some_and(|class| self.inherited(class, name).is_some());
        if is_collection
            && !is_own
            && !is_defined
            && (object.class.is_none() && !is_library_struct || self.is_list(&receiver))
            && let Some(result) = self.data_method(&receiver, name, &args, span)?
        {
            return Ok(result);
        }
        if !is_own
            && !is_defined
            && let Some(result) = self.model_method(id, name, &args, span)?
        {
            return Ok(result);
        }
        self.call_member(&receiver, name, args, span)
    }

    /// The methods that a model class or its instances get from their library.
    fn model_method(
        &mut self,
        id: ObjId,
        name: &str,
        args: &Args,
        span: Span,
    ) -> Eval<Option<Value>> {
        let receiver = Value::Obj(id);
        let is_class = self.class_info(id).is_some();
        if !self.is(Family::Python) || is_class && self.inherited(id, name).is_some() {
            return Ok(None);
        }
        Ok(Some(match name {
            "__subclasses__" => self.list_of(self.subclasses(id, true).into_iter().map(Value::Obj)),
            "model_json_schema" | "schema" if is_class => receiver,
            "model_validate" | "parse_obj" | "model_validate_json" if is_class => {
                let schema = self.schema_of(&receiver);
                self.validated(&args.at(0), &schema, span)?
            }
            "model_dump" | "dict" | "_asdict" => {
                self.mapping_from(ObjectKind::Record, &receiver, span)
            }
            "model_dump_json" => self.serialized(&receiver, span),
            "model_copy" if let Some(update) = args.keyword("update") => {
                self.copy_with(&receiver, update, span)
            }
            "model_copy" => receiver,
            _ => return Ok(None),
        }))
    }

    /// A method of a string, list or mapping. `None` when the name is not one of those.
    pub fn data_method(
        &mut self,
        receiver: &Value,
        name: &str,
        args: &Args,
        span: Span,
    ) -> Eval<Option<Value>> {
        let is_mapping = matches!(receiver, Value::Obj(_)) && !self.is_list(receiver);
        let is_text =
            matches!(receiver, Value::Str(_) | Value::Text(_) | Value::Num(_) | Value::Bool(_));
        let is_search = matches!(name, "find" | "index") && args.at(0).is_callable();
        if !is_mapping
            && !self.is_list(receiver)
            && !is_search
            && let Some(result) = self.string_method(receiver, name, args, span)?
        {
            return Ok(Some(result));
        }
        if !is_text
            && !self.is_list(receiver)
            && let Some(result) = self.mapping_method(receiver, name, args, span)?
        {
            return Ok(Some(result));
        }
        if is_text && !receiver.is_tainted() || is_mapping && name != "forEach" {
            return Ok(None);
        }
        self.list_method(receiver, name, args, span)
    }

    fn promise_method(&mut self, value: &Value, name: &str, args: &Args, span: Span) -> Eval {
        let callback = args.at(0);
        if name == "then" {
            return self.call(&callback, Args::of([value.clone()]), span);
        }
        let recovered =
            self.perhaps(|machine| machine.call(&callback, Args::of([Value::something()]), span));
        Ok(Value::any_of(
            std::iter::once(value.clone()).chain(recovered.filter(|_| name == "catch")),
        ))
    }

    fn function_method(&mut self, function: &Value, name: &str, args: &Args, span: Span) -> Eval {
        let target = match (function, args.at(0)) {
            (Value::Func(closure), this) if !this.is_nil() => {
                Value::Func(Rc::new(Closure { this: Some(this), ..Closure::clone(closure) }))
            }
            _ => function.clone(),
        };
        match name {
            "bind" if args.positional.len() <= 1 => Ok(target),
            "bind" => Ok(Native::Partial { target, leading: args.skip(1) }.into()),
            "call" => self.call(&target, args.skip(1), span),
            _ => {
                let positional = self.elements(&args.at(1));
                self.call(&target, Args { positional, ..Args::default() }, span)
            }
        }
    }
}
