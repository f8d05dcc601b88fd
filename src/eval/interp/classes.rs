//! Classes and their inheritance.

use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{Eval, Host, Interp};
use crate::eval::domain::{
    Args, ClassInfo, Closure, Element, Flavor, Lib, Native, ObjId, ObjectKind, Value,
};
use crate::eval::limits;
use crate::ir::{Class, ClassKind, Function, Member, MemberKind, Name, setter_name};
use crate::source::Span;

#[derive(Default)]
pub struct Classes {
    /// In the order of their definition.
    pub all: Vec<ObjId>,
    pub(super) by_method: FxHashMap<Name, Vec<ObjId>>,
    /// An instance of each class, to stand in for one whose origin was lost.
    pub examples: FxHashMap<ObjId, Value>,
    /// The struct that each empty list of start-up was declared to hold.
    pub(super) elements: FxHashMap<ObjId, ObjId>,
}

impl<'p, H: Host<'p>> Interp<'p, H> {
    pub fn class(&mut self, code: &Arc<Class>) -> Eval {
        if let Some(library_class) = self.bundled_class(code) {
            return Ok(library_class);
        }
        // A type's underlying type may be declared later, so it is looked up when needed.
        let eager = if self.lang.structs { &[][..] } else { &code.bases };
        let mut bases = Vec::new();
        for base in eager {
            let is_class = code.kind == ClassKind::Class;
            bases.push(if is_class { self.eval(base)?.non_nil() } else { self.hint(base) });
        }
        self.heap.capture(self.scope);
        let ancestors = self.linearised(self.heap.next_id(), &bases);
        let info = Rc::new(ClassInfo { code: code.clone(), scope: self.scope, bases, ancestors });
        let id = self.heap.add_scope(ObjectKind::Class(info), Some(self.scope));
        self.heap.capture(id);
        self.classes.all.push(id);
        if let Some(name) = code.name.as_ref().filter(|_| self.lang.prototypes)
            && code.kind == ClassKind::Class
            && self.find_variable(name).is_none_or(|(_, value)| value.is_nil())
        {
            self.define(name, Value::Obj(id));
        }
        let (methods, statics): (Vec<_>, Vec<_>) =
            code.members.iter().partition(|member| member.kind != MemberKind::Static);
        for member in methods.into_iter().chain(statics) {
            self.define_member(id, member);
        }
        let mut bases = self.ancestors(id).iter().skip(1);
        if let Some(hook) = bases.find_map(|base| self.heap.field(*base, "__init_subclass__")) {
            self.perhaps(|cx| cx.call(&hook, Args::of([Value::Obj(id)]), code.span));
        }
        self.run_metaclass(id, code.span);
        Ok(Value::Obj(id))
    }

    fn define_member(&mut self, class: ObjId, member: &Member) {
        let is_of_instance = matches!(member.kind, MemberKind::Field | MemberKind::Embedded);
        let Some(expr) = member.value.as_ref().filter(|_| !is_of_instance) else { return };
        let result = match self.lang.class_body_scope {
            true => self.in_scope(class, |cx| cx.eval(expr)),
            false => self.with_this(Value::Obj(class), |cx| cx.eval(expr)),
        };
        let value = match result.unwrap_or_else(|_| Value::unknown()) {
            Value::Func(closure) => {
                let old = self.heap[class].fields.get(&member.name);
                // A property's setter has the name of its getter.
                if matches!(old, Some(Value::Func(old)) if old.flavor == Flavor::Getter) {
                    if closure.code.params.len() > 1 {
                        let setter = Closure { owner: Some(class), ..Closure::clone(&closure) };
                        self.heap.set_field(class, setter_name(&member.name), setter.into());
                    }
                    return;
                }
                let is_getter =
                    matches!(member.kind, MemberKind::Getter | MemberKind::StaticGetter);
                let flavor = if is_getter { Flavor::Getter } else { closure.flavor };
                self.classes.by_method.entry(member.name.clone()).or_default().push(class);
                let owner = closure.owner.filter(|_| self.lang.class_body_scope).or(Some(class));
                Closure { flavor, owner, ..Closure::clone(&closure) }.into()
            }
            Value::Lib(made) if self.is_named_by_itself(class, &made) => {
                Value::str(&member.name.to_lowercase())
            }
            value => value,
        };
        self.heap.set_field(class, member.name.clone(), value);
    }

    /// In an enum of strings, an automatic value is the member's name.
    fn is_named_by_itself(&self, class: ObjId, value: &Lib) -> bool {
        (self.module_of(value), self.name_of(value)) == ("enum", "auto")
            && self.library_bases(class).iter().any(|base| self.name_of(base) == "StrEnum")
    }

    pub(super) fn with_this<T>(&mut self, this: Value, run: impl FnOnce(&mut Self) -> T) -> T {
        self.in_new_scope(|cx| {
            cx.define(&"this".into(), this);
            run(cx)
        })
    }

    /// A bundle has no import to match, so a library's class is known by its methods.
    fn bundled_class(&mut self, code: &Class) -> Option<Value> {
        if !self.lang.ships_bundles || code.kind != ClassKind::Class || code.members.len() < 3 {
            return None;
        }
        let has = |name: &String| code.members.iter().any(|member| *member.name == **name);
        let model =
            self.models.iter().find(|it| !it.shape.is_empty() && it.shape.iter().all(has))?;
        Some(Lib::named(self.apis.path(model.api.first()), code.span).into())
    }

    pub fn add_method(&mut self, owner: &Name, function: &Arc<Function>) {
        let (Value::Obj(class), Some(name)) = (self.variable(owner, function.span), &function.name)
        else {
            return;
        };
        let method = Closure { owner: Some(class), ..self.closure(function) };
        self.classes.by_method.entry(name.clone()).or_default().push(class);
        self.heap.set_field(class, name.clone(), method.into());
    }

    pub fn class_info(&self, class: ObjId) -> Option<Rc<ClassInfo>> {
        if let ObjectKind::Class(info) = &self.heap[class].kind { Some(info.clone()) } else { None }
    }

    fn linearised(&self, class: ObjId, bases: &[Value]) -> Vec<ObjId> {
        let mut order = vec![class];
        let bases = bases.iter().flat_map(Value::alternatives).filter_map(Value::as_obj);
        let ancestors = bases.flat_map(|base| self.ancestors(base));
        for ancestor in ancestors.take(limits::ANCESTORS * limits::ANCESTORS) {
            order.retain(|seen| seen != ancestor);
            order.push(*ancestor);
        }
        order.truncate(limits::ANCESTORS);
        order
    }

    /// The class, then its bases, each after all that derive from it.
    pub fn ancestors(&self, class: ObjId) -> &[ObjId] {
        match &self.heap.unnoticed(class).kind {
            ObjectKind::Class(info) => &info.ancestors,
            _ => &[],
        }
    }

    pub fn library_bases(&self, class: ObjId) -> Vec<Rc<Lib>> {
        let mut libraries = Vec::new();
        for info in self.ancestors(class).iter().filter_map(|class| self.class_info(*class)) {
            let bases = info.bases.iter().flat_map(Value::alternatives);
            libraries.extend(bases.filter_map(Value::as_lib).cloned());
        }
        libraries
    }

    pub fn derives_from_library(&self, class: ObjId, module: &str) -> bool {
        self.library_bases(class).iter().any(|base| self.module_of(base).starts_with(module))
    }

    pub(super) fn defines(&self, class: Option<ObjId>, name: &str) -> bool {
        class.is_some_and(|class| self.inherited(class, name).is_some())
    }

    pub fn inherited(&self, class: ObjId, name: &str) -> Option<Value> {
        if let Some(own) = self.heap[class].fields.get(name).filter(|own| !is_stub(own)) {
            return Some(own.clone());
        }
        self.first_definition(self.ancestors(class), name)
    }

    /// A protocol's empty method gives way to the real one of another base.
    fn first_definition(&self, classes: &[ObjId], name: &str) -> Option<Value> {
        let definitions = || classes.iter().filter_map(|class| self.heap[*class].fields.get(name));
        definitions().find(|value| !is_stub(value)).or_else(|| definitions().next()).cloned()
    }

    /// A getter of instances does not hide the name of their class.
    fn is_name_of_instances(&self, class: ObjId, name: &str) -> bool {
        let is_it = |it: &Member| &*it.name == name && it.kind == MemberKind::Getter;
        let mut classes = self.ancestors(class).iter().filter_map(|it| self.class_info(*it));
        self.lang.name_members.contains(&name)
            && classes.any(|info| info.code.members.iter().any(is_it))
    }

    pub fn class_member(&mut self, class: ObjId, name: &str, span: Span) -> Eval {
        self.note_read(class, name);
        if let Some(value) =
            self.inherited(class, name).filter(|_| !self.is_name_of_instances(class, name))
        {
            return self.bound(&value, &Value::Obj(class), span);
        }
        let Some(info) = self.class_info(class) else { return Ok(Value::unknown()) };
        Ok(match name {
            _ if self.lang.name_members.contains(&name) => {
                info.code.name.clone().map_or_else(Value::unknown, Value::Str)
            }
            _ if self.lang.own_members.contains(&name) => Value::Obj(class),
            "__subclasses__" if self.lang.special_methods => self.lister_of_subclasses(class, span),
            _ if self.lang.doc_member == Some(name) => {
                info.code.doc.as_ref().map_or(Value::Nil, |(text, _)| Value::Str(text.clone()))
            }
            _ if let Some(value) =
                self.metaclass(class).and_then(|it| self.inherited(it, name)) =>
            {
                self.of_metaclass(class, value)
            }
            _ if self.lang.missing_is_nil && self.library_bases(class).is_empty() => Value::Nil,
            _ => Value::unknown(),
        })
    }

    /// A function that gives the classes defined so far which derive directly from this one.
    fn lister_of_subclasses(&mut self, class: ObjId, span: Span) -> Value {
        self.prevent_reuse();
        self.charge(self.classes.all.len() / 8);
        let is_direct = |other: &&ObjId| {
            let bases = |it: Rc<ClassInfo>| it.bases.iter().any(|it| it.as_obj() == Some(class));
            self.class_info(**other).is_some_and(bases)
        };
        let direct = self.classes.all.iter().filter(is_direct).map(|it| Value::Obj(*it));
        let leading = Args::of([Value::tuple(direct)]);
        Native::Partial { target: self.global("list", span), leading }.into()
    }

    /// A member as `super` finds it.
    pub(super) fn base_member(
        &mut self,
        this: &Value,
        after: ObjId,
        name: &str,
        span: Span,
    ) -> Eval {
        let own = self.class_of(this).as_obj().filter(|it| self.ancestors(*it).contains(&after));
        let ancestors = self.ancestors(own.unwrap_or(after)).iter().copied();
        let rest: Vec<ObjId> = ancestors.skip_while(|class| *class != after).skip(1).collect();
        let definition = self.first_definition(&rest, name);
        match (definition, this.as_obj().and_then(|id| self.heap[id].fallback.clone())) {
            (Some(value), _) => self.bound(&value, this, span),
            (None, Some(library_part)) => self.member(&library_part, name, span),
            (None, None) if name == "__new__" && self.is_metaclass(after) => {
                Ok(Lib::named(self.apis.path("global:type.__new__"), span).into())
            }
            (None, None) => Ok(Value::unknown()),
        }
    }

    pub fn class_of(&self, value: &Value) -> Value {
        let class = match value {
            Value::Obj(id) if self.heap.is_class(*id) => Some(*id),
            Value::Obj(id) => self.heap[*id].class,
            Value::Unknown(unknown) => unknown.class,
            _ => None,
        };
        class.map_or_else(Value::unknown, Value::Obj)
    }

    pub fn methods_of(&mut self, instance: &Value, class: ObjId, span: Span) -> Vec<Element> {
        let is_method =
            |value: &Value| matches!(value, Value::Func(it) if it.flavor != Flavor::Getter);
        let mut names: Vec<Name> = Vec::new();
        for (name, value) in self.ancestors(class).iter().flat_map(|it| &self.heap[*it].fields) {
            if is_method(value) && !name.starts_with('%') && !names.contains(name) {
                names.push(name.clone());
            }
        }
        let entry = |name: Name| {
            let method = self.member(instance, &name, span).ok()?;
            Some(Element::sure(Value::tuple([Value::Str(name), method])))
        };
        names.into_iter().filter_map(entry).collect()
    }
}

/// A method with no code, as in a protocol or an abstract class.
pub fn is_stub(value: &Value) -> bool {
    use crate::ir::{ExprKind, Stmt};
    let Value::Func(closure) = value else { return false };
    closure.owner.is_some()
        && closure.code.receiver.is_none()
        && closure.code.body.iter().all(|statement| match statement {
            Stmt::Expr(expr) => !matches!(
                expr.kind,
                ExprKind::Call { .. }
                    | ExprKind::Assign(..)
                    | ExprKind::Await(_)
                    | ExprKind::Yield { .. }
            ),
            other => matches!(other, Stmt::Throw(..)),
        })
}
