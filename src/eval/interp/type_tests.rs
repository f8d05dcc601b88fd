//! Which classes could stand behind a declared type, and whether a value is of one.

use super::classes::is_stub;
use super::{Host, Interp, truth};
use crate::eval::domain::{
    Element, Known, Link, ObjId, ObjectKind, PathFacts, Traits, Value, work,
};
use crate::ir::{ClassKind, Expr, Member, MemberKind};
use crate::source::Span;

impl<'p, H: Host<'p>> Interp<'p, H> {
    pub fn subclasses(&self, class: ObjId, direct: bool) -> Vec<ObjId> {
        work::add(self.classes.all.len() * 2);
        let derives = |other: &ObjId| match &self.heap[*other].kind {
            ObjectKind::Class(info) if direct => {
                info.bases.iter().any(|base| base.as_obj() == Some(class))
            }
            _ => *other != class && self.ancestors(*other).contains(&class),
        };
        self.classes.all.iter().copied().filter(derives).collect()
    }

    pub fn classes_with_method(&self, name: &str) -> Vec<ObjId> {
        let all = self.classes.by_method.get(name).into_iter().flatten().copied();
        all.filter(|it| self.heap[*it].fields.get(name).is_some_and(|it| !is_stub(it))).collect()
    }

    /// The classes that have this method and could be the declared type.
    pub(super) fn implementers(&mut self, declared: ObjId, method: &str) -> Vec<ObjId> {
        let Some(info) = self.class_info(declared) else { return Vec::new() };
        let is_wanted = |it: &&Member| {
            it.kind == MemberKind::Method
                || self.heap[declared].fields.get(&it.name).is_some_and(is_stub)
        };
        let wanted: Vec<&Member> = info.code.members.iter().filter(is_wanted).collect();
        let is_it = |expr: &Expr| {
            let written = self.program.sources.text(expr.span);
            info.code.name.as_deref().is_some_and(|name| written.starts_with(name))
        };
        let names_it = |class: &ObjId| {
            self.ancestors(*class).contains(&declared)
                || self.class_info(*class).is_some_and(|it| it.code.implements.iter().any(is_it))
        };
        let mut candidates = self.classes_with_method(method);
        candidates.retain(|class| *class != declared);
        let named: Vec<ObjId> = candidates.iter().copied().filter(names_it).collect();
        let fits = |class: &ObjId| {
            let defined = wanted.iter().filter(|it| self.inherited(*class, &it.name).is_some());
            defined.count() * 2 > wanted.len()
        };
        if named.is_empty() { candidates.into_iter().filter(fits).collect() } else { named }
    }

    pub fn is_instance(&mut self, value: &Value, class: &Value, span: Span) -> Value {
        if let Value::Tuple(classes) = class {
            let test = |class| Element::sure(self.is_instance(value, class, span));
            let tests = classes.iter().map(test).collect();
            return self.any_true(tests, true, span);
        }
        let name = class.as_lib().map(|lib| {
            let mut names = lib.chain().map(|lib| self.name_of(lib));
            names.find(|name| *name != "[]").unwrap_or_default().to_owned()
        });
        let builtin = name.as_deref().and_then(super::hints::builtin_type);
        value.map(|value| match (value, class, builtin) {
            (Value::Input(input), _, Some("integer" | "number" | "boolean")) => Value::test(
                PathFacts::about(input, Known::with(Traits::CONSTANT, span)),
                PathFacts::default(),
            ),
            (Value::Input(input), _, Some("string")) if input.known.has(Traits::STRING) => {
                truth::unless_missing(input)
            }
            (Value::Input(input), _, Some("string")) => Value::test(
                PathFacts::about(input, Known::described(Traits::STRING)),
                match self.lang.enforces_types {
                    _ if input.known.has(Traits::STRING_OR_CONSTANT) => {
                        PathFacts::about(input, Known::described(Traits::CONSTANT))
                    }
                    true => PathFacts::about(input, Known::described(Traits::NOT_STRING)),
                    false => PathFacts::default(),
                },
            ),
            (Value::Input(input), _, Some(_)) if input.known.has(Traits::STRING) => {
                Value::Bool(false)
            }
            // Only the program can make an instance of a class that escapes its content.
            (Value::Input(_), Value::Lib(class), None)
                if self.apis.models(class.api).iter().any(|model| model.clears().is_some()) =>
            {
                Value::Bool(false)
            }
            _ if builtin.is_none()
                && value.inputs().iter().any(|input| input.node.derives_by(Link::Opaque)) =>
            {
                H::unjudged_test(self, std::slice::from_ref(value), span)
            }
            (Value::Obj(id), _, Some("array"))
                if self.heap[*id].maybe_nil && self.is_list(value) && !self.lang.zero_values =>
            {
                Value::any_boolean()
            }
            (Value::Nil, Value::Nil, _) => Value::Bool(true),
            (Value::Nil, ..) => Value::Bool(false),
            (Value::Str(_) | Value::Text(_), _, Some(kind)) => Value::Bool(kind == "string"),
            (Value::Obj(_) | Value::Tuple(_), _, Some(kind)) if self.is_list(value) => {
                Value::Bool(kind == "array")
            }
            (Value::Obj(id), _, Some(kind)) => {
                Value::Bool(kind == "object" && self.heap[*id].class.is_none())
            }
            (Value::Obj(_), Value::Obj(wanted), _)
                if self.class_info(*wanted).is_some_and(|info| {
                    matches!(info.code.kind, ClassKind::Class | ClassKind::Struct)
                }) =>
            {
                let own = self.class_of(value).as_obj();
                Value::Bool(own.is_some_and(|own| self.ancestors(own).contains(wanted)))
            }
            (Value::Lib(lib), ..)
                if self.lang.error_classes
                    && lib.truthy
                    && self.name_of(lib).ends_with("Error")
                    && self.name_of(lib) != "Error" =>
            {
                Value::Bool(name.as_deref().is_some_and(|name| {
                    name == self.name_of(lib) || name == "OSError" || name.ends_with("Exception")
                }))
            }
            (Value::Str(_) | Value::Text(_) | Value::Func(_), Value::Obj(_), _)
                if self.lang.prototypes =>
            {
                Value::Bool(false)
            }
            _ => Value::test(PathFacts::default(), PathFacts::default()),
        })
    }
}
