//! Makes instances of project classes, and finds their members.

use std::rc::Rc;

use super::classes::is_stub;
use super::{Eval, Host, Interp, Phase};
use crate::eval::domain::{
    Args, ClassInfo, Closure, Element, Known, Lib, ObjId, Object, ObjectKind, Traits, Value,
};
use crate::eval::limits;
use crate::facts::Origin;
use crate::ir::{ClassKind, Expr, ExprKind, Member, MemberKind};
use crate::source::Span;

impl<'p, H: Host<'p>> Interp<'p, H> {
    pub fn instantiate(&mut self, class: ObjId, args: Args, span: Span) -> Eval {
        if self.lang.constructor.is_none() {
            // A function converted to a named type gains that type's methods.
            if let Value::Func(function) = args.at(0) {
                self.heap
                    .edit(function.properties)
                    .fields
                    .insert("%class".into(), Value::Obj(class));
            }
            return Ok(self.declared_as(args.at(0), &Value::Obj(class), span));
        }
        if self.derives_from_library(class, "enum") {
            self.may_throw();
            let member = self.facts_for(&args.at(0), &Known::with(Traits::CONSTANT, span));
            self.assume(&member);
            return Ok(self.refreshed(args.at(0)));
        }
        if let Some(hook) = self
            .inherited(class, "__new__")
            .filter(|_| self.phase == Phase::Tracing && self.heap.has_input(args.values()))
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
                self.set(
                    this,
                    &Value::Str(member.name.clone()),
                    value.unwrap_or_else(|_| Value::unknown()),
                    member.span,
                );
            }
        }
    }

    /// `super(...)`, or `super().__init__(...)`.
    pub fn construct_base(&mut self, this: &Value, class: ObjId, args: Args, span: Span) -> Eval {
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
            let given = Object {
                fields: args.named.iter().cloned().collect(),
                fallback: args.more_named.clone(),
                ..Object::default()
            };
            let given = Value::Obj(self.heap.add(given));
            return H::decode_into(self, id, &given, class, span);
        }
        let is_marker = |base: &Rc<Lib>| {
            ["abc", "typing", "typing_extensions"].contains(&self.apis.module_name(base.api))
        };
        if let Some(base) = self.library_bases(class).into_iter().find(|base| !is_marker(base)) {
            let base = if self.apis.name(base.api) == "[]" {
                base.receiver.clone().unwrap_or(base)
            } else {
                base
            };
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
        for (at, (_, member)) in self
            .declared_fields(class)
            .iter()
            .map(|(info, at)| (info, &info.code.members[*at]))
            .enumerate()
        {
            let name = &member.name;
            let value = match (args.keyword(name).or_else(|| args.get(at)), &args.more_named) {
                (Some(value), _) => value.clone(),
                (None, Some(more)) => self.index(more, &Value::Str(name.clone()), span)?,
                (None, None) => {
                    let declared = self.inherited(class, name).unwrap_or_default();
                    let default = self.default_of_field(&declared, span)?;
                    let setting = name.to_uppercase();
                    if is_settings {
                        self.setting(
                            Origin::Environment(setting.clone()),
                            &setting,
                            default,
                            member.span,
                        )
                    } else {
                        default
                    }
                }
            };
            self.heap.edit(id).fields.insert(name.clone(), value);
        }
        Ok(())
    }

    /// The default in `Field(default=…)` or `field(default_factory=…)`; any other value is itself.
    pub fn default_of_field(&mut self, declared: &Value, span: Span) -> Eval {
        let Some(lib) =
            declared.as_lib().filter(|lib| self.apis.name(lib.api).eq_ignore_ascii_case("field"))
        else {
            return Ok(declared.clone());
        };
        match lib.args.keyword("default_factory") {
            Some(factory) => self.call(factory, Args::default(), span),
            None => Ok(lib
                .args
                .keyword("default")
                .or(lib.args.get(0))
                .filter(|value| !matches!(value, Value::Unknown(_)))
                .cloned()
                .unwrap_or_default()),
        }
    }

    /// The members with a type, of the bases first, as (class, position in it).
    pub fn declared_fields(&self, class: ObjId) -> Vec<(Rc<ClassInfo>, usize)> {
        let mut fields: Vec<(Rc<ClassInfo>, usize)> = Vec::new();
        for info in
            self.ancestors(class).iter().copied().rev().filter_map(|class| self.class_info(class))
        {
            for (at, member) in
                info.code.members.iter().enumerate().filter(|(_, member)| member.hint.is_some())
            {
                match fields
                    .iter_mut()
                    .find(|(other, at)| other.code.members[*at].name == member.name)
                {
                    Some(overridden) => *overridden = (info.clone(), at),
                    None => fields.push((info.clone(), at)),
                }
            }
        }
        fields
    }

    pub fn member_type(&mut self, info: &ClassInfo, member: &Member) -> Value {
        member
            .hint
            .as_ref()
            .map_or_else(Value::unknown, |hint| self.in_scope(info.scope, |cx| cx.hint(hint)))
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
    pub fn instance_member(&mut self, id: ObjId, class: ObjId, name: &str, span: Span) -> Eval {
        let this = Value::Obj(id);
        if self.lang.class_member == Some(name) {
            return Ok(Value::Obj(class));
        }
        if let Some(value) = self.inherited(class, name) {
            let described = self.call_special(
                &value,
                &["__get__"],
                Args::of([this.clone(), Value::Obj(class)]),
                span,
            );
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
                self.heap.edit(id).fields.insert(name.into(), value.clone());
            }
            return Ok(value);
        }
        if self.inherited(class, "__getattr__").is_some() && !name.starts_with('_') {
            return H::call_method(self, &this, "__getattr__", Args::of([Value::str(name)]), span);
        }
        Ok(match (declared, fallback) {
            (_, Some(fallback)) if fallback.is_tainted() => self.member(&fallback, name, span)?,
            (Some(declared), fallback) => self.declared_as(
                Value::from_origins(fallback.unwrap_or_default().losses()),
                &declared,
                span,
            ),
            (None, Some(fallback)) => self.member(&fallback, name, span)?,
            (None, None) => Value::any_of(
                self.values_under_computed_keys(&self.heap[id])
                    .into_iter()
                    .chain([Value::unknown()]),
            ),
        })
    }

    /// Decoding stores an embedded struct's fields in the outer one, yet its methods read them too.
    fn fill_embedded(&mut self, outer: ObjId, name: &str, embedded: &Value) {
        let is_it = |it: &Member| it.kind == MemberKind::Embedded && &*it.name == name;
        let info = self.heap[outer].class.and_then(|class| self.class_info(class));
        let Some(inner) = embedded.as_obj() else { return };
        let Some(class) = self.heap[inner].class else { return };
        if !info.is_some_and(|info| info.code.members.iter().any(is_it)) {
            return;
        }
        for (field, value) in self.heap[outer].fields.clone() {
            if self.declares(class, &field, 0) {
                self.heap.edit(inner).fields.insert(field, value);
            }
        }
    }

    /// A store into a field that a struct has from one that it embeds goes there too.
    pub(super) fn store_promoted(&mut self, id: ObjId, name: &str, value: &Value, span: Span) {
        let info =
            self.heap[id].class.filter(|_| self.lang.structs).and_then(|it| self.class_info(it));
        let Some(info) = info.filter(|it| it.code.members.iter().all(|it| *it.name != *name))
        else {
            return;
        };
        for member in info.code.members.iter().filter(|it| it.kind == MemberKind::Embedded) {
            let embedded = self.member(&Value::Obj(id), &member.name, span).unwrap_or_default();
            if self
                .class_of(embedded.non_nil().by_default())
                .as_obj()
                .is_some_and(|it| self.declares(it, name, 0))
            {
                let _ = self.nested(span, |it| {
                    it.assign(&embedded, &Value::str(name), value.clone(), false, span)
                });
            }
        }
    }

    /// A member of one of a struct's embedded fields.
    fn promoted_member(&mut self, this: &Value, class: ObjId, name: &str, span: Span) -> Eval {
        let Some(info) = self.class_info(class) else { return Ok(Value::unknown()) };
        let mut from_library = None;
        for member in info.code.members.iter().filter(|member| member.kind == MemberKind::Embedded)
        {
            let embedded = self.member(this, &member.name, span)?;
            match self.class_of(embedded.non_nil().by_default()).as_obj() {
                Some(inner) if self.declares(inner, name, 0) => {
                    return self.member(&embedded, name, span);
                }
                Some(_) => {}
                None => from_library = Some(embedded),
            }
        }
        from_library.map_or(Ok(Value::unknown()), |embedded| self.member(&embedded, name, span))
    }

    fn declares(&mut self, class: ObjId, name: &str, depth: u32) -> bool {
        let Some(info) = self.class_info(class).filter(|_| depth < limits::TYPE_DEPTH) else {
            return false;
        };
        self.heap[class].fields.contains_key(name)
            || info.code.members.iter().any(|member| {
                &*member.name == name
                    || member.kind == MemberKind::Embedded
                        && self
                            .member_type(&info, member)
                            .as_obj()
                            .is_none_or(|inner| self.declares(inner, name, depth + 1))
            })
    }

    /// A member of a value of which only the declared type is known.
    pub fn declared_member(&mut self, class: ObjId, name: &str, span: Span) -> Eval {
        let Some(info) = self.class_info(class) else { return Ok(Value::unknown()) };
        let is_abstract = info.code.kind == ClassKind::Interface
            || self.inherited(class, name).as_ref().is_some_and(is_stub);
        let classes = if is_abstract { self.implementers(class, name) } else { vec![class] };
        if classes.is_empty() || classes.len() > limits::IMPLEMENTERS {
            let declared = self.field_type(class, name).unwrap_or_else(Value::unknown);
            return Ok(self.declared_as(Value::unknown(), &declared, span));
        }
        let instances = Value::any_of(
            classes.into_iter().map(|class| self.example_of(class, span)).collect::<Vec<_>>(),
        );
        let value = self.member(&instances, name, span)?;
        Ok(if value.is_constant() && self.phase != Phase::Discovering {
            Value::any_of([value, Value::unknown()])
        } else {
            value
        })
    }

    /// An instance that start-up made, or else one made from unknown arguments.
    pub fn example_of(&mut self, class: ObjId, span: Span) -> Value {
        if let Some(example) = self.classes.examples.get(&class) {
            return example.clone();
        }
        let blank = Object {
            class: Some(class),
            fallback: Some(Value::unknown()),
            span,
            ..Object::default()
        };
        let blank = Value::Obj(self.heap.add(blank));
        self.classes.examples.insert(class, blank.clone());
        if self.lang.constructor.is_none() {
            return blank;
        }
        let unknowns = Args {
            positional: vec![Element::many(Value::unknown())],
            more_named: Some(Value::unknown()),
            ..Args::default()
        };
        let example = self.aside(|cx| cx.instantiate(class, unknowns, span)).unwrap_or(blank);
        self.classes.examples.insert(class, example.clone());
        example
    }

    /// A composite literal.
    pub fn composite(
        &mut self,
        declared: &Value,
        entries: &[(Option<Expr>, Expr)],
        span: Span,
    ) -> Eval {
        let underlying = self.underlying(declared);
        let (kind, element_type) = self
            .collection_type(&underlying)
            .map_or((ObjectKind::Record, None), |(kind, element)| (kind, Some(element)));
        let is_struct = element_type.is_none() && !matches!(underlying, Value::Unknown(_));
        let is_list = matches!(kind, ObjectKind::List)
            || matches!(underlying, Value::Unknown(_))
                && entries.iter().all(|(key, _)| key.is_none());
        let class = declared.as_obj().filter(|id| self.class_info(*id).is_some());
        let id = self.heap.add(Object {
            kind: if is_list { ObjectKind::List } else { kind },
            class,
            span,
            ..Object::default()
        });
        let info = underlying.as_obj().and_then(|class| self.class_info(class));
        for (at, (key, expr)) in entries.iter().enumerate() {
            let value = match (&expr.kind, &element_type) {
                (ExprKind::Composite { of: None, entries }, Some(element)) => {
                    self.nested(span, |cx| cx.composite(element, entries, expr.span))?
                }
                _ => self.eval(expr)?,
            };
            let key = match key {
                _ if is_list => {
                    self.heap.push(id, Element::sure(value));
                    continue;
                }
                Some(Expr { kind: ExprKind::Name(name), .. }) if is_struct => {
                    Value::Str(name.clone())
                }
                Some(key) => self.eval(key)?,
                None => info
                    .as_ref()
                    .and_then(|info| info.code.members.get(at))
                    .map_or(Value::Num(at as f64), |member| Value::Str(member.name.clone())),
            };
            self.set(&Value::Obj(id), &key, value, span);
        }
        match (&underlying, class) {
            (Value::Lib(lib), _) if is_struct => return H::library_struct(self, lib, id, span),
            (_, Some(class)) if self.phase == Phase::Discovering && !entries.is_empty() => {
                drop(self.classes.examples.insert(class, Value::Obj(id)))
            }
            _ => {}
        }
        Ok(Value::Obj(id))
    }

    /// A generic function with its type parameters bound.
    pub fn instantiated(&mut self, closure: &Closure, types: &Value) -> Value {
        let scope = self.heap.add_scope(ObjectKind::Scope, Some(closure.scope));
        self.heap.capture(scope);
        let types =
            if let Value::Tuple(types) = types { types.to_vec() } else { vec![types.clone()] };
        self.heap.edit(scope).fields.extend(closure.code.type_params.iter().cloned().zip(types));
        Closure { scope, ..closure.clone() }.into()
    }
}
