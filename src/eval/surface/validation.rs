//! What a value is once a schema has been enforced on it.

use super::schema::{Check, Schema};
use crate::eval::domain::{Args, Element, Known, ObjId, Object, PathFacts, Traits, Value};
use crate::eval::guards::Anchoring;
use crate::eval::library::Family;
use crate::eval::limits;
use crate::eval::machine::{Eval, Machine};
use crate::facts::Origin;
use crate::source::Span;

impl Machine<'_> {
    pub fn validated(&mut self, value: &Value, schema: &Schema, span: Span) -> Eval {
        let shaped =
            value.content().map(|value| self.shaped(value, schema, span).unwrap_or_default());
        if schema.fields.is_some() && schema.class.is_some() {
            return Ok(shaped);
        }
        self.checked(shaped, schema, span)
    }

    fn shaped(&mut self, value: &Value, schema: &Schema, span: Span) -> Eval {
        match (value, &schema.default) {
            (Value::Nil, default) => return Ok(default.clone().unwrap_or_default()),
            (Value::Unknown(unknown), Some(default))
                if !unknown.truthy && schema.fields.is_none() =>
            {
                let origin = unknown.origins.first().cloned().unwrap_or(Origin::CommandLine);
                return Ok(self.setting(origin, &schema.param.name, default.clone(), span));
            }
            _ => {}
        }
        if schema.fields.is_some() && !value.is_constant() && !self.is_list(value) {
            let id = self.heap.add(Object { class: schema.class, span, ..Object::default() });
            self.validate_into(id, value, schema, span)?;
            return Ok(Value::Obj(id));
        }
        if let Some(element) = schema
            .element
            .as_ref()
            .filter(|_| matches!(value, Value::Input(_)) || self.is_list(value))
        {
            let elements = self
                .elements(value)
                .into_iter()
                .map(|item| Ok(item.holding(self.validated(&item.value, element, span)?)));
            let elements: Vec<Element> = elements.collect::<Eval<_>>()?;
            return Ok(self.list(elements));
        }
        Ok(match value {
            Value::Input(_) if schema.is_pinned => {
                let guard = if schema.span == Span::default() { span } else { schema.span };
                for choice in schema.param.choices.iter().take(limits::PROGRAMS_NOTED) {
                    self.note_program(&Value::str(&choice.value), guard);
                }
                self.assume(&self.facts_for(value, &Known::with(Traits::CONSTANT, guard)));
                self.refreshed(value.clone())
            }
            Value::Input(input) if schema.param.type_name.as_deref() == Some("string") => {
                input.knowing(&Known::described(Traits::STRING)).into()
            }
            other => other.clone(),
        })
    }

    fn checked(&mut self, mut value: Value, schema: &Schema, span: Span) -> Eval {
        for check in schema.checks.iter().filter(|_| !value.is_nil()).collect::<Vec<_>>() {
            let test = match check {
                Check::Pattern(source) => Value::test(
                    self.pattern_facts(&value, source, Anchoring::AsWritten, schema.span).0,
                    PathFacts::default(),
                ),
                Check::Prefix(prefix) => self.affix_test(&value, prefix, true, schema.span),
                Check::Predicate(function) => {
                    self.call(function, Args::of([value.clone()]), span)?
                }
                Check::Url => {
                    let scheme = Known::described(Traits::NO_LEADING_DASH);
                    Value::test(self.facts_for_start(&value, &scheme), PathFacts::default())
                }
                Check::AnyOf(options) => {
                    let options = options.iter().map(|option| (PathFacts::default(), option));
                    let given = value;
                    value =
                        self.fork(options, |it, option| it.checked(given.clone(), option, span))?;
                    continue;
                }
                Check::Unjudged(at) => {
                    let inputs =
                        Value::any_of(self.heap.inputs_in([&value]).into_iter().map(Value::Input));
                    Value::test(self.unjudged(&inputs, *at).0, PathFacts::default())
                }
                Check::Refinement(function) => {
                    self.refine(&value, function, span);
                    continue;
                }
                Check::Transform(function) => {
                    let result =
                        self.call(function, Args::of([value.clone(), Value::unknown()]), span)?;
                    value = if result.is_nil() { value } else { result };
                    continue;
                }
            };
            // A check that seems never to pass was misread, and must not hide the handler.
            let _ = self.require(&test, span);
        }
        Ok(self.refreshed(value))
    }

    /// An input stands for its own absence, but a list or an object that was made from it does not.
    fn or_missing(&mut self, value: Value, field: &Schema) -> Value {
        let is_optional = !field.param.required || field.is_nullable;
        match &value {
            _ if !is_optional => value,
            Value::Input(input) if input.known.has(Traits::STRING) => {
                input.knowing(&Known::described(Traits::OPTIONAL)).into()
            }
            Value::Obj(id)
                if field.is_nullable || field.default.as_ref().is_none_or(Value::is_nil) =>
            {
                self.heap.edit(*id).maybe_nil = true;
                value
            }
            _ => value,
        }
    }

    /// Goes on where the function adds no issue.
    fn refine(&mut self, value: &Value, function: &Value, span: Span) {
        let context = self.instance_of("schema:Refinement()", Some(value.clone()), span);
        let takes_both = matches!(function, Value::Func(it) if it.code.params.len() > 1);
        let args = Args::of(takes_both.then(|| value.clone()).into_iter().chain([context]));
        let mut passed = None;
        self.perhaps(|machine| {
            machine.call(function, args, span)?;
            passed = Some(machine.facts.clone());
            Ok(Value::Nil)
        });
        self.assume(&passed.unwrap_or_default());
    }

    /// Fills an object with the validated fields of `source`.
    pub fn validate_into(
        &mut self,
        id: ObjId,
        source: &Value,
        schema: &Schema,
        span: Span,
    ) -> Eval<()> {
        for field in schema.fields.iter().flatten() {
            let name = field.param.name.as_str();
            let key = field.key.clone().unwrap_or_else(|| name.into());
            let given = source.map(|source| match source {
                Value::Input(input) => self.input_field(
                    input,
                    name,
                    if field.span == Span::default() { span } else { field.span },
                ),
                Value::Lib(lib) if self.is_environment(lib) => {
                    self.library_index(lib, &Value::str(name), span)
                }
                _ => Some(self.field(source, &key)).filter(|own| !own.is_nil()).unwrap_or_else(
                    || self.index(source, &Value::str(name), span).unwrap_or_default(),
                ),
            });
            let mut value = self.validated(&given, field, span)?;
            if matches!(given, Value::Input(_)) {
                value = self.or_missing(value, field);
            }
            if !value.is_nil() || self.is(Family::Python) {
                self.heap.edit(id).fields.insert(key, value);
            }
        }
        let unnamed = source
            .as_obj()
            .map_or(Some(source.clone()), |source| self.heap[source].fallback.clone());
        if schema.class.is_none() && schema.is_open {
            self.heap.edit(id).fallback =
                unnamed.filter(|rest| !schema.fields.iter().flatten().any(|_| rest.is_tainted()));
        }
        if schema.class.is_some() {
            self.checked(Value::Obj(id), schema, span)?;
        }
        Ok(())
    }
}
