//! Pointers to strings. A pointer to anything else is the object itself.

use super::{Eval, Host, Interp, Phase};
use crate::eval::domain::{Lib, ObjId, Traits, Value};
use crate::ir::{Expr, ExprKind, Name};

const OWNER: &str = "%owner";
const KEY: &str = "%key";

impl<'p, H: Host<'p>> Interp<'p, H> {
    pub(super) fn address_of(&mut self, place: &Expr) -> Eval {
        let (owner, key, value) = match &place.kind {
            _ if self.phase != Phase::Tracing => return self.eval(place),
            ExprKind::Name(name) => {
                (self.find_variable(name).map(|it| it.0), name, self.eval(place)?)
            }
            ExprKind::Member(owner, name) => {
                let owner = self.eval(owner)?;
                let value = self.member(&owner, name, place.span)?;
                (owner.as_obj(), name, self.refreshed(value))
            }
            _ => return self.eval(place),
        };
        let is_string = |value: &Value| match value {
            Value::Input(input) => input.known.has(Traits::STRING),
            other => other.is_text(),
        };
        let Some(owner) = owner.filter(|_| value.alternatives().all(is_string)) else {
            return Ok(value);
        };
        self.heap.capture(owner);
        let state =
            self.record([(OWNER, Value::Obj(owner)), (KEY, Value::Str(key.clone()))]).as_obj();
        let api = self.apis.path("global:%pointer()");
        Ok(Lib { content: Some(value), state, truthy: true, ..Lib::named(api, place.span) }.into())
    }

    /// The variable or field that a value points to.
    pub(super) fn pointee(&self, pointer: &Value) -> Option<(ObjId, Name)> {
        let lib = pointer.as_lib().filter(|lib| self.name_of(lib) == "%pointer")?;
        let fields = &self.heap[lib.state?].fields;
        Some((fields.get(OWNER)?.as_obj()?, fields.get(KEY)?.as_str()?.into()))
    }

    pub fn dereferenced(&mut self, pointer: &Value) -> Value {
        pointer.map(|pointer| match self.pointee(pointer) {
            Some((owner, key)) => {
                self.note_read(owner, &key);
                self.refreshed(self.heap.field(owner, &key).unwrap_or_else(|| pointer.content()))
            }
            None => pointer.clone(),
        })
    }
}
