//! Applies the library models to members and calls.

use std::rc::Rc;

use crate::eval::domain::{
    Args, Chars, Element, Known, Lib, Link, ObjId, Sort, Traits, Unknown, Value,
};
use crate::eval::library::{Clears, Family, Gives, Model, SinkKind};
use crate::eval::limits;
use crate::eval::machine::{Eval, Machine, Phase};
use crate::facts::{Origin, Text};
use crate::source::Span;

/// A call of a library function.
pub struct Call<'c> {
    pub callee: &'c Rc<Lib>,
    pub args: &'c Args,
    pub span: Span,
}

impl Machine<'_> {
    pub fn library_member(&mut self, lib: &Rc<Lib>, name: &str, span: Span) -> Value {
        if let Some(state) = lib.state {
            self.note_read(state, name);
            if let Some(value) = self.heap[state].fields.get(name) {
                return value.clone();
            }
        }
        if !self.apis.is_on_instance(lib.api)
            && let Some(stored) = self.stored_on_module(lib, name)
        {
            return stored;
        }
        if name == "default" && self.is(Family::JavaScript) && !self.apis.is_on_instance(lib.api) {
            return Value::Lib(lib.clone());
        }
        let api = self.apis.member(lib.api, name);
        let models = self.apis.models(api);
        if models.is_empty() {
            if let Some(reflected) = self.reflected_member(lib, name, span) {
                return reflected;
            }
            if let Some(given) = lib.args.keyword(name) {
                return given.clone();
            }
            if self.is(Family::JavaScript) && self.is_environment(lib) {
                return self.environment_variable(&Value::str(name), Value::Nil, span);
            }
            let is_shaped = |it: &Value| matches!(it, Value::Obj(_) | Value::Func(_));
            if let Some(content) = lib
                .content
                .as_ref()
                .filter(|it| is_shaped(it) || it.holds_objects() && self.phase == Phase::Tracing)
                && let Some(inner) = self
                    .member(content, name, span)
                    .ok()
                    .filter(|inner| !inner.is_nil() && !matches!(inner, Value::Unknown(_)))
            {
                return inner;
            }
        }
        let receiver = (lib.chain().count() < limits::CHAIN).then(|| lib.clone());
        let member =
            Rc::new(Lib { receiver, content: self.present_content(lib), ..Lib::named(api, span) });
        if let Some(constant) = models.iter().find_map(|model| model.constant.as_deref()) {
            return Value::str(constant);
        }
        if models.iter().any(|model| model.property) {
            return self.call_library(&member, Args::default(), span).unwrap_or_default();
        }
        Value::Lib(member)
    }

    /// What a value stands for, after any setter changed it.
    pub fn present_content(&self, lib: &Lib) -> Option<Value> {
        let changed = lib.state.and_then(|state| self.heap[state].fields.get("%content"));
        changed.or(lib.content.as_ref()).cloned()
    }

    pub fn library_index(&mut self, lib: &Rc<Lib>, key: &Value, span: Span) -> Value {
        if self.is_environment(lib) {
            let value = self.environment_variable(key, Value::Nil, span);
            return if self.is(Family::Python) { value.non_nil() } else { value };
        }
        if let Some(reflected) = self.reflected_index(lib, key, span) {
            return reflected;
        }
        match (&lib.content, key) {
            (_, Value::Str(name)) if self.is(Family::JavaScript) && self.apis.is_known(lib.api) => {
                self.library_member(lib, name, span)
            }
            (Some(content @ (Value::Obj(_) | Value::Input(_) | Value::Tuple(_))), _)
                if !self.apis.is_known(lib.api) || content.is_tainted() =>
            {
                self.index(content, key, span).unwrap_or_default()
            }
            (_, Value::Str(name))
                if self.is(Family::JavaScript)
                    || lib
                        .state
                        .is_some_and(|state| self.heap[state].fields.contains_key(name)) =>
            {
                self.library_member(lib, name, span)
            }
            // Type arguments leave a generic function what it was.
            (None, _) if self.is(Family::Go) && self.apis.module_name(lib.api) != "global" => {
                Lib { args: Args::of([key.clone()]), ..Lib::clone(lib) }.into()
            }
            _ => {
                let args = if let Value::Tuple(values) = key {
                    Args::of(values.iter().cloned())
                } else {
                    Args::of([key.clone()])
                };
                let element = match self.library_member(lib, "[]", span) {
                    Value::Lib(element) => Lib { args, ..Lib::clone(&element) }.into(),
                    other => other,
                };
                self.or_stored_under(element, lib, key)
            }
        }
    }

    pub fn set_on_library(&mut self, lib: &Rc<Lib>, key: &Value, value: Value, span: Span) {
        self.touch_all(&value);
        // `[]=` models any store, and `name=` the store of one property.
        let named = key.as_str().map(|name| self.apis.member(lib.api, &format!("{name}=")));
        for api in named.into_iter().chain([self.apis.member(lib.api, "[]=")]) {
            if !self.apis.models(api).is_empty() {
                let setter = Rc::new(Lib { receiver: Some(lib.clone()), ..Lib::named(api, span) });
                let _ = self.call_library(&setter, Args::of([key.clone(), value.clone()]), span);
            }
        }
        if value.is_callable()
            && key.as_str().is_some_and(|name| name.starts_with("on") || self.is(Family::Go))
        {
            self.run_callbacks(&Args::of([value.clone()]), &Value::unknown(), span);
        }
        self.store_on_stateless(lib, key, &value, span);
        // A modelled table that is emptied is still that table.
        let property = key.as_str().map(|name| self.apis.member(lib.api, name));
        if let Some(state) = lib
            .state
            .filter(|_| value.is_callable() || !property.is_some_and(|api| self.apis.is_known(api)))
        {
            self.set(&Value::Obj(state), key, value, span);
        }
    }

    /// A Go literal of a library's struct keeps its fields, and gets its methods from the type.
    pub fn library_struct(&mut self, class: &Rc<Lib>, id: ObjId, span: Span) -> Eval {
        let args =
            Args { named: self.heap[id].fields.clone().into_iter().collect(), ..Args::default() };
        let instance = Lib { args: args.clone(), ..self.typed_instance(class, None, span) };
        let is_modelled = !self.apis.models(class.api).is_empty();
        let library_part = if is_modelled {
            self.call_library(class, args.clone(), span)?
        } else {
            instance.into()
        };
        self.web.note_struct(&library_part, id);
        self.heap.edit(id).fallback = Some(library_part);
        if !is_modelled && self.phase == Phase::Discovering {
            self.run_callbacks(&args, &Value::unknown(), span);
        }
        Ok(Value::Obj(id))
    }

    pub fn call_library(&mut self, callee: &Rc<Lib>, args: Args, span: Span) -> Eval {
        let models = self.apis.models(callee.api);
        let mut args = args;
        if self.is(Family::Go) {
            args.positional.iter_mut().for_each(|it| it.value = self.dereferenced(&it.value));
        }
        let call = Call { callee, args: &args, span };
        if let Some(value) = self.context_value(&call) {
            return Ok(value);
        }
        if let Some(result) = self.apply_http_roles(&models, &call)? {
            return Ok(if matches!(result, Value::Unknown(_)) {
                self.or_held(result, &call)
            } else {
                result
            });
        }
        if models.iter().any(|model| model.parses_query) {
            self.note_inspected(&args.at(0));
        }
        if models.iter().all(|model| model.http.is_some() || model.parses_query) {
            self.notice_handed_server(&call);
            return self.call_unmodelled(&call);
        }
        if !models.iter().any(|model| model.is_harmless()) {
            self.may_throw_about(args.values(), span);
        }
        let (mut value, mut produced) = (None, None);
        for &model in models.iter() {
            if let Some(result) = self.apply_protocol_roles(model, &call)? {
                return Ok(result);
            }
            if let Some(kind) = model.sink {
                produced = self.reach_sink_with_losses(kind, model, &call).or(produced);
            }
            if model.sink == Some(SinkKind::Stdout)
                && self.select(model.unless.as_ref(), &call).is_some()
            {
                self.fill_arguments(&args, "print", true, span);
            }
            if value.is_none() {
                value = self.modelled_value(model, &call)?;
            }
        }
        let gives = models.iter().find_map(|model| model.gives).filter(|_| value.is_none());
        let produced = gives.map(|gives| self.given(gives, &call)).or(produced);
        let returns = models.iter().find_map(|model| model.returns.as_deref());
        let api = self.result_type(callee);
        let is_bare = returns.is_none()
            && (value.is_some()
                || matches!(
                    gives,
                    Some(
                        Gives::Unknown
                            | Gives::Folder
                            | Gives::ClientInput
                            | Gives::Headers
                            | Gives::ArchiveEntries
                    )
                ));
        let handed = models
            .iter()
            .find_map(|model| model.hands.as_deref())
            .map(|path| self.instance_of(path, produced.clone(), span));
        if let Some(data) = handed.or_else(|| {
            produced.clone().filter(|_| {
                value.is_none() && !matches!(gives, Some(Gives::Plain | Gives::Unknown))
            })
        }) {
            self.run_callbacks(&args, &data, span);
        }
        let content = value
            .or(produced)
            .or_else(|| callee.content.clone().filter(|_| returns == Some("self")));
        if let Some(value) = content.clone().filter(|_| is_bare) {
            return Ok(value);
        }
        let state = callee
            .receiver
            .as_ref()
            .filter(|_| returns == Some("self"))
            .and_then(|receiver| receiver.state)
            .or_else(|| Some(self.heap.add_empty()));
        Ok(Lib {
            api,
            receiver: Some(callee.clone()),
            args,
            content,
            state,
            truthy: gives == Some(Gives::Error),
            span,
        }
        .into())
    }

    /// A sink sees input where it was lost, and text where an object converts to it.
    fn reach_sink_with_losses(
        &mut self,
        kind: SinkKind,
        model: &Model,
        call: &Call,
    ) -> Option<Value> {
        let is_judged =
            !matches!(kind, SinkKind::Log | SinkKind::Stdout | SinkKind::Probe | SinkKind::Send);
        if self.phase != Phase::Tracing || !is_judged {
            return self.reach_sink(kind, model, call);
        }
        let (mut args, span) = (call.args.clone(), call.span);
        if let Some(first) = args.positional.first_mut() {
            first.value = first.value.map(|value| match value {
                Value::Obj(id) if self.converts(*id) => {
                    self.converted(*id, span).unwrap_or_default()
                }
                Value::Lib(lib)
                    if lib.content.as_ref().is_some_and(Value::holds_objects)
                        && !self.apis.is_known(lib.api) =>
                {
                    value.with_losses(&self.losses_in(
                        [value],
                        "it is held by an object that a library made",
                        span,
                    ))
                }
                other => other.clone(),
            });
        }
        let mut callee = call.callee.clone();
        if self.heap.origins_in(args.values().chain(&callee.content)).iter().any(Origin::is_lost) {
            args = self.recovered_args(&args);
            let content = callee.content.as_ref().map(|it| self.recovered(it, &mut Vec::new()));
            callee = Rc::new(Lib { content, ..Lib::clone(&callee) });
        }
        self.reach_sink(kind, model, &Call { callee: &callee, args: &args, span })
    }

    fn modelled_value(&mut self, model: &Model, call: &Call) -> Eval<Option<Value>> {
        if let Some(builtin) = model.builtin {
            return self.builtin(builtin, model, call).map(Some);
        }
        if let Some(method) = &model.method {
            let (receiver, rest) = match self.select(model.at.as_ref(), call) {
                Some(receiver) => (receiver, call.args.clone()),
                None => (call.args.at(0), call.args.skip(1)),
            };
            let rest = self.select(model.with.as_ref(), call).map_or(rest, |with| Args::of([with]));
            return self
                .each(&receiver.content(), |machine, receiver| {
                    Ok(machine
                        .data_method(&receiver, method, &rest, call.span)?
                        .unwrap_or_else(Value::unknown))
                })
                .map(Some);
        }
        if let Some(function) = self.select(model.calls.as_ref(), call) {
            let given = self.select(model.with.as_ref(), call);
            let positional = given.map_or_else(
                || vec![Element::many(Value::unknown())],
                |given| self.elements(&given),
            );
            let named = call
                .args
                .named
                .iter()
                .filter(|(_, value)| model.with.is_some() && !value.same(&function))
                .cloned()
                .collect();
            let mut given = Args { positional, named, more_named: call.args.more_named.clone() };
            if let Some(keywords) = call.args.keyword("kwargs") {
                given.more_named = Some(keywords.clone());
                given.positional.retain(|it| it.is_sure() || it.value.is_tainted());
            }
            if model.with.is_none() {
                self.hold(call);
            }
            let result = self.call(&function, given.clone(), call.span);
            if model.returns.is_some() {
                self.also_later(&function, given, true, call.span);
            }
            return result.map(Some);
        }
        let passed = self
            .select(model.passes.as_ref(), call)
            .or_else(|| model.clears.map(|_| call.args.at(0)));
        Ok(passed.map(|value| {
            model
                .clears
                .map_or_else(|| value.clone(), |clears| self.cleared(&value, clears, call.span))
        }))
    }

    pub fn cleared(&mut self, value: &Value, clears: Clears, span: Span) -> Value {
        let only =
            |allowed: &str| Chars::matching(|c| !c.is_ascii_alphanumeric() && !allowed.contains(c));
        let (link, known) = match clears {
            Clears::Everything => return self.number_from(std::slice::from_ref(value), span),
            Clears::Shell => (Link::Rewritten, Known::with(Traits::SHELL_QUOTED, span)),
            Clears::Sql => (Link::Rewritten, Known::with(Traits::SQL_QUOTED, span)),
            Clears::Regex => (Link::Rewritten, Known::with(Traits::REGEX_ESCAPED, span)),
            Clears::UrlComponent => (Link::Rewritten, Known::without(only("-_.!~*'()%"), span)),
            Clears::Symbols => (Link::Rewritten, Known::without(only("_=+"), span)),
            Clears::Markup => (Link::Rewritten, Known::without(Chars::of("<>\"'"), span)),
            Clears::Folders => (Link::Slice, Known::without(Chars::of("/\\"), span)),
            Clears::Path => (Link::Rewritten, Known::with(Traits::CONFINED, span)),
            Clears::Host => (Link::Rewritten, Known::with(Traits::HOST_FIXED, span)),
            Clears::Literal => return self.serialized(value, span),
            Clears::Nothing => (Link::Decoded, Known::default()),
        };
        let value = &if clears == Clears::Nothing { value.clone() } else { value.without_losses() };
        match value {
            Value::Str(text) if clears == Clears::Folders => {
                Value::str(text.rsplit('/').next().unwrap_or_default())
            }
            // The text is one word now, so its own quotes mean nothing to this shell.
            Value::Text(_) if clears == Clears::Shell && value.is_tainted() => {
                let escaped = Known::with(Traits::SHELL_SINGLE_ESCAPED, span);
                let inner = self.derive_all(value, link, "word", &escaped);
                let parts = inner.parts().iter().map(|part| match part {
                    Value::Str(text) => Value::str(&text.replace('\'', "'\\''")),
                    other => other.clone(),
                });
                Value::concat([Value::str("'"), Value::concat(parts), Value::str("'")])
            }
            Value::Obj(_) => {
                let elements = self.elements(value).into_iter().map(|element| {
                    if clears == Clears::Shell && matches!(element.value, Value::Text(_)) {
                        return element.holding(self.cleared(&element.value, clears, span));
                    }
                    element.holding(self.derive_all(
                        &element.value,
                        link,
                        &format!("{clears:?}"),
                        &known,
                    ))
                });
                let elements = elements.collect();
                self.list(elements)
            }
            _ => self.derive_all(&value.content(), link, &format!("{clears:?}"), &known),
        }
    }

    fn given(&mut self, gives: Gives, call: &Call) -> Value {
        let from = |origin| Value::from_origins(vec![origin]);
        match gives {
            Gives::Plain => Value::from_origins(
                call.callee.content.as_ref().map(Value::origins).unwrap_or_default(),
            )
            .without_losses(),
            Gives::Unknown => {
                self.lost(&call.callee.content, "it passes through reflection", call.span)
            }
            Gives::Error => Value::concat(
                call.args
                    .values()
                    .take(2)
                    .map(|part| part.map_inputs(&mut |_| Value::unknown()))
                    .chain([self.lost(call.args.values(), crate::eval::exec::IN_ERROR, call.span)])
                    .collect::<Vec<_>>(),
            ),
            Gives::Folder => {
                Unknown { truthy: true, sort: Sort::Path, ..Unknown::default() }.into()
            }
            Gives::VariableName => from(Origin::Environment(Text::HOLE.into())),
            Gives::Network => from(Origin::Network(None)),
            Gives::File => from(Origin::File(
                call.callee.content.clone().unwrap_or_else(|| call.args.at(0)).sketch(),
            )),
            Gives::Database => from(Origin::Database),
            Gives::Process => from(Origin::Process),
            Gives::Clock => from(Origin::Clock),
            Gives::Random => from(Origin::Random),
            Gives::CommandLine => from(Origin::CommandLine),
            Gives::ClientIdentity => from(Origin::ClientIdentity),
            Gives::StackTrace => from(Origin::StackTrace),
            Gives::Headers => Value::Input(self.new_input(
                Origin::Header(String::new()),
                call.span,
                "a header of the client's request",
            )),
            Gives::ClientInput => {
                let name = self.apis.name(call.callee.api).to_owned();
                Value::Input(self.new_input(
                    Origin::Argument(format!("({name})")),
                    call.span,
                    &format!("the client's `{name}` data"),
                ))
            }
            Gives::ArchiveEntries if self.phase == Phase::Tracing => {
                let entries = self.new_input(
                    Origin::Argument("(archive entry)".into()),
                    call.span,
                    "the name of an entry in an archive",
                );
                entries.knowing(&Known::described(Traits::ARCHIVE_ENTRY)).into()
            }
            Gives::ArchiveEntries => Value::unknown(),
        }
    }
}
