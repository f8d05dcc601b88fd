//! Makes instances of project classes, and finds their members.

use std::rc::Rc;

use super::classes::is_stub;
use super::{Eval, Host, Interp, Phase, Read};
use crate::eval::domain::{
    Args, ClassInfo, Closure, Known, Lib, ObjId, Object, ObjectKind, Traits, Value,
};
use crate::eval::limits;
use crate::facts::Origin;
use crate::ir::{ClassKind, Member, MemberKind};
use crate::source::Span;

impl<'p, H: Host<'p>> Interp<'p, H> {
    pub fn instantiate(&mut self, class: ObjId, args: Args, span: Span) -> Eval {
        if self.lang.constructor.is_none() {
            // A function converted to a named type gains that type's methods.
            if let Value::Func(function) = args.at(0) {
                self.heap.set_field(function.properties, "%class", Value::Obj(class));
            }
            return Ok(self.declared_as(args.at(0), &Value::Obj(class), span));
        }
        if self.derives_from_library(class, "enum") {
            self.may_throw();
            let member = self.facts_for(&args.at(0), &Known::with(Traits::CONSTANT, span));
            self.assume(&member);
            return Ok(self.refreshed(args.at(0)));
        }
        if let Some(hook) = self.inherited(class, "__new__")
            && self.phase == Phase::Tracing
            && self.heap.has_input(args.values())
        {
            self.perhaps(|cx| cx.call(&hook, args.prepended(Value::Obj(class)), span));
        }
        let id = self.heap.add(Object { class: Some(class), span, ..Object::default() });
        let this = Value::Obj(id);
        if self.phase == Phase::Discovering {
            self.classes.examples.insert(class, this.clone());
        }
        for ancestor in self.ancestors(class).to_vec().into_iter().rev() {
            self.initialise_fields(&this, ancestor);
        }
        match self.inherited(class, self.constructor_name()) {
            Some(constructor) => {
                let constructor = self.bound(&constructor, &this, span)?;
                self.call(&constructor, args, span)?;
            }
            None => self.construct_without_code(id, class, args, span)?,
        }
        Ok(this)
    }

    fn constructor_name(&self) -> &'static str {
        self.lang.constructor.unwrap_or_default()
    }

    fn initialise_fields(&mut self, this: &Value, class: ObjId) {
        let Some(info) = self.class_info(class) else { return };
        for member in info.code.members.iter().filter(|member| member.kind == MemberKind::Field) {
            if let Some(expr) = &member.value {
                let value =
                    self.in_scope(info.scope, |cx| cx.with_this(this.clone(), |cx| cx.eval(expr)));
                let value = value.unwrap_or_else(|_| Value::unknown());
                self.set(this, &Value::Str(member.name.clone()), value, member.span);
            }
        }
    }

    /// `super(...)`, or `super().__init__(...)`.
    pub(super) fn construct_base(
        &mut self,
        this: &Value,
        class: ObjId,
        args: Args,
        span: Span,
    ) -> Eval {
        let name = self.constructor_name();
        let constructor = self.base_member(this, class, name, span)?;
        match (&constructor, this) {
            (Value::Func(_), _) => self.call(&constructor, args, span),
            (_, Value::Obj(id)) => self
                .construct_without_code(*id, self.heap[*id].class.unwrap_or(class), args, span)
                .map(|()| Value::Nil),
            _ => Ok(Value::Nil),
        }
    }

    /// A data class, a model, or a class whose constructor is a library's.
    fn construct_without_code(
        &mut self,
        id: ObjId,
        class: ObjId,
        args: Args,
        span: Span,
    ) -> Eval<()> {
        let this = Value::Obj(id);
        if self.derives_from_library(class, "pydantic")
            && !self.derives_from_library(class, "pydantic_settings")
        {
            let (fields, fallback) =
                (args.named.iter().cloned().collect(), args.more_named.clone());
            let given = Value::Obj(self.heap.add(Object { fields, fallback, ..Object::default() }));
            return H::decode_into(self, id, &given, class, span);
        }
        let is_marker = |base: &Rc<Lib>| {
            ["abc", "typing", "typing_extensions"].contains(&self.apis.module_name(base.api))
        };
        if let Some(base) = self.library_bases(class).into_iter().find(|base| !is_marker(base)) {
            let base =
                base.receiver.clone().filter(|_| self.name_of(&base) == "[]").unwrap_or(base);
            let library_part = H::call_library(self, &base, args.clone(), span)?;
            self.heap.edit(id).fallback = Some(library_part);
        }
        if self.lang.data_classes {
            self.set_declared_fields(id, class, &args, span)?;
            if self.inherited(class, "__post_init__").is_some() {
                H::call_method(self, &this, "__post_init__", Args::default(), span)?;
            }
        }
        Ok(())
    }

    fn set_declared_fields(
        &mut self,
        id: ObjId,
        class: ObjId,
        args: &Args,
        span: Span,
    ) -> Eval<()> {
        let is_settings = self.derives_from_library(class, "pydantic_settings");
        self.heap.edit(id).fields.extend(args.named.iter().cloned());
        for (at, (info, position)) in self.declared_fields(class).iter().enumerate() {
            let member = &info.code.members[*position];
            let name = &member.name;
            let value = match (args.keyword(name).or_else(|| args.get(at)), &args.more_named) {
                (Some(value), _) => value.clone(),
                (None, Some(more)) => self.index(more, &Value::Str(name.clone()), span)?,
                (None, None) => {
                    let declared = self.inherited(class, name).unwrap_or_default();
                    let default = self.default_of_field(&declared, span)?;
                    if is_settings {
                        let name = &self.variable_of_field(class, name, &declared);
                        let origin = Origin::Environment(name.clone());
                        self.setting(Read {
                            origin,
                            name,
                            default,
                            is_typed: true,
                            span: member.span,
                        })
                    } else {
                        default
                    }
                }
            };
            self.heap.set_field(id, name.clone(), value);
        }
        Ok(())
    }

    /// The environment variable that fills a field of a class of settings.
    fn variable_of_field(&mut self, class: ObjId, name: &str, declared: &Value) -> String {
        let options = declared.as_lib().map(|field| &field.args);
        let alias = options.and_then(|it| it.keyword("validation_alias").or(it.keyword("alias")));
        let first =
            alias.and_then(|it| it.as_lib().map_or(Some(it), |choices| choices.args.get(0)));
        if let Some(alias) = first.and_then(Value::as_str) {
            return alias.to_uppercase();
        }
        let config =
            self.inherited(class, "model_config").or_else(|| self.inherited(class, "Config"));
        let prefix = match config.unwrap_or_default() {
            Value::Lib(made) => made.args.keyword("env_prefix").cloned().unwrap_or_default(),
            config => self.field(&config, "env_prefix"),
        };
        format!("{}{name}", prefix.as_str().unwrap_or_default()).to_uppercase()
    }

    /// The default in `Field(default=…)` or `field(default_factory=…)`; any other value is itself.
    pub fn default_of_field(&mut self, declared: &Value, span: Span) -> Eval {
        let lib = declared.as_lib().filter(|lib| self.name_of(lib).eq_ignore_ascii_case("field"));
        let Some(lib) = lib else { return Ok(declared.clone()) };
        if let Some(factory) = lib.args.keyword("default_factory") {
            return self.call(factory, Args::default(), span);
        }
        let default = lib.args.keyword("default").or(lib.args.get(0));
        Ok(default.filter(|value| !value.is_unknown()).cloned().unwrap_or_default())
    }

    /// The members with a type, of the bases first, as (class, position in it).
    pub fn declared_fields(&self, class: ObjId) -> Vec<(Rc<ClassInfo>, usize)> {
        let mut fields: Vec<(Rc<ClassInfo>, usize)> = Vec::new();
        for info in self.ancestors(class).iter().rev().filter_map(|it| self.class_info(*it)) {
            let typed = info.code.members.iter().enumerate().filter(|(_, it)| it.hint.is_some());
            for (at, member) in typed {
                match fields.iter_mut().find(|(it, at)| it.code.members[*at].name == member.name) {
                    Some(overridden) => *overridden = (info.clone(), at),
                    None => fields.push((info.clone(), at)),
                }
            }
        }
        fields
    }

    pub fn member_type(&mut self, info: &ClassInfo, member: &Member) -> Value {
        let Some(hint) = &member.hint else { return Value::unknown() };
        self.in_scope(info.scope, |cx| cx.hint(hint))
    }

    fn field_type(&mut self, class: ObjId, name: &str) -> Option<Value> {
        let (info, at) = self.ancestors(class).iter().find_map(|class| {
            let info = self.class_info(*class)?;
            let is_it = |it: &Member| &*it.name == name && it.kind != MemberKind::Method;
            let at = info.code.members.iter().position(is_it)?;
            Some((info, at))
        })?;
        Some(self.member_type(&info, &info.code.members[at]))
    }

    /// A member that the instance itself does not hold.
    pub(super) fn instance_member(
        &mut self,
        id: ObjId,
        class: ObjId,
        name: &str,
        span: Span,
    ) -> Eval {
        let this = Value::Obj(id);
        if self.lang.class_member == Some(name) {
            return Ok(Value::Obj(class));
        }
        if let Some(value) = self.inherited(class, name) {
            let args = Args::of([this.clone(), Value::Obj(class)]);
            let described = self.call_special(&value, &["__get__"], args, span);
            return described.unwrap_or_else(|| self.bound(&value, &this, span));
        }
        if name == "__dict__" {
            return Ok(this);
        }
        let (declared, fallback) = (self.field_type(class, name), self.heap[id].fallback.clone());
        if self.lang.structs {
            let Some(declared) = declared else {
                return self.promoted_member(&this, class, name, span);
            };
            let value = match fallback {
                Some(source) => {
                    self.declared_as(Value::from_origins(source.origins()), &declared, span)
                }
                None => self.zero(&declared, span),
            };
            self.fill_embedded(id, name, &value);
            if matches!(value, Value::Obj(_) | Value::Lib(_)) {
                self.heap.set_field(id, name, value.clone());
            }
            return Ok(value);
        }
        if self.inherited(class, "__getattr__").is_some() && !name.starts_with('_') {
            return H::call_method(self, &this, "__getattr__", Args::of([Value::str(name)]), span);
        }
        Ok(match (declared, fallback) {
            (_, Some(fallback)) if fallback.is_tainted() => self.member(&fallback, name, span)?,
            (Some(declared), fallback) => {
                let lost = Value::from_origins(fallback.unwrap_or_default().losses());
                self.declared_as(lost, &declared, span)
            }
            (None, Some(fallback)) => self.member(&fallback, name, span)?,
            (None, None) => {
                Value::any_of(self.heap[id].computed_values().cloned().chain([Value::unknown()]))
            }
        })
    }

    /// A member of a value of which only the declared type is known.
    pub(super) fn declared_member(&mut self, class: ObjId, name: &str, span: Span) -> Eval {
        let Some(info) = self.class_info(class) else { return Ok(Value::unknown()) };
        let is_abstract = info.code.kind == ClassKind::Interface
            || self.inherited(class, name).as_ref().is_some_and(is_stub);
        let classes = if is_abstract { self.implementers(class, name) } else { vec![class] };
        if classes.is_empty() || classes.len() > limits::IMPLEMENTERS {
            let declared = self.field_type(class, name).unwrap_or_else(Value::unknown);
            return Ok(self.declared_as(Value::unknown(), &declared, span));
        }
        let instances = Value::any_of(classes.into_iter().map(|it| self.example_of(it, span)));
        let value = self.member(&instances, name, span)?;
        let may_differ = value.is_constant() && self.phase != Phase::Discovering;
        Ok(if may_differ { Value::any_of([value, Value::unknown()]) } else { value })
    }

    /// An instance that start-up made, or else one made from unknown arguments.
    pub fn example_of(&mut self, class: ObjId, span: Span) -> Value {
        if let Some(example) = self.classes.examples.get(&class) {
            return example.clone();
        }
        let blank =
            Object { class: Some(class), fallback: Some(Value::unknown()), ..Object::at(span) };
        let blank = Value::Obj(self.heap.add(blank));
        self.classes.examples.insert(class, blank.clone());
        if self.lang.constructor.is_none() {
            return blank;
        }
        let unknowns = Args { more_named: Some(Value::unknown()), ..Args::all(Value::unknown()) };
        let example = self.aside(|cx| cx.instantiate(class, unknowns, span)).unwrap_or(blank);
        self.classes.examples.insert(class, example.clone());
        example
    }

    /// A generic function with its type parameters bound.
    pub(super) fn instantiated(&mut self, closure: &Closure, types: &Value) -> Value {
        let scope = self.heap.add_scope(ObjectKind::Scope, Some(closure.scope));
        self.heap.capture(scope);
        let types = types.as_tuple().unwrap_or(std::slice::from_ref(types)).iter().cloned();
        self.heap.edit(scope).fields.extend(closure.code.type_params.iter().cloned().zip(types));
        Closure { scope, ..closure.clone() }.into()
    }
}
