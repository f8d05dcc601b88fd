//! A metaclass of the program's own, which sees each class that is made with it.

use super::{Host, Interp};
use crate::eval::domain::{Args, Closure, Flavor, ObjId, ObjectKind, Value};
use crate::ir::METACLASS;
use crate::source::Span;

/// In the namespace that a metaclass is given, the class that the row of `type.__new__` gives back.
const MADE: &str = "%class";

impl<'p, H: Host<'p>> Interp<'p, H> {
    pub(super) fn metaclass(&self, class: ObjId) -> Option<ObjId> {
        self.inherited(class, METACLASS)?.as_obj().filter(|it| self.heap.is_class(*it))
    }

    pub(super) fn is_metaclass(&self, class: ObjId) -> bool {
        self.library_bases(class).iter().any(|it| matches!(self.name_of(it), "type" | "ABCMeta"))
    }

    /// The class is already complete, so only what the hooks do besides making it counts.
    pub(super) fn run_metaclass(&mut self, class: ObjId, span: Span) {
        let Some((metaclass, info)) = self.metaclass(class).zip(self.class_info(class)) else {
            return;
        };
        let name = info.code.name.clone().map_or_else(Value::unknown, Value::Str);
        let namespace = self.mapping_from(ObjectKind::Record, &Value::Obj(class), span);
        self.set(&namespace, &Value::str(MADE), Value::Obj(class), span);
        let operands = [name, Value::tuple(info.bases.iter().cloned()), namespace];
        for (hook, first) in [("__new__", metaclass), ("__init__", class)] {
            if let Some(hook) = self.inherited(metaclass, hook) {
                let args = Args::of([Value::Obj(first)].into_iter().chain(operands.clone()));
                self.perhaps(|cx| cx.call(&hook, args, span));
            }
        }
    }

    /// A member of the metaclass, as it is read from a class that was made with that.
    pub(super) fn of_metaclass(&self, class: ObjId, member: Value) -> Value {
        match member {
            Value::Func(method) => match method.flavor {
                Flavor::Static => Value::Func(method),
                Flavor::Getter => Value::unknown(),
                _ => Closure { this: Some(Value::Obj(class)), ..Closure::clone(&method) }.into(),
            },
            data => data,
        }
    }
}
