//! Composite literals, and the members that a struct has from those that it embeds.

use super::{Eval, Host, Interp, Phase};
use crate::eval::domain::{Element, ObjId, Object, ObjectKind, Value};
use crate::eval::limits;
use crate::ir::{Expr, ExprKind, Member, MemberKind};
use crate::source::Span;

impl<'p, H: Host<'p>> Interp<'p, H> {
    /// Decoding stores an embedded struct's fields in the outer one, yet its methods read them too.
    pub(super) fn fill_embedded(&mut self, outer: ObjId, name: &str, embedded: &Value) {
        let is_it = |it: &Member| it.kind == MemberKind::Embedded && &*it.name == name;
        let info = self.heap[outer].class.and_then(|class| self.class_info(class));
        let Some(inner) = embedded.as_obj() else { return };
        let Some(class) = self.heap[inner].class else { return };
        if !info.is_some_and(|info| info.code.members.iter().any(is_it)) {
            return;
        }
        for (field, value) in self.heap[outer].fields.clone() {
            if self.declares(class, &field, 0) {
                self.heap.set_field(inner, field, value);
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
            let class = self.class_of(embedded.non_nil().by_default()).as_obj();
            if class.is_some_and(|it| self.declares(it, name, 0)) {
                let _ = self.nested(span, |it| {
                    it.assign(&embedded, &Value::str(name), value.clone(), false, span)
                });
            }
        }
    }

    /// A member of one of a struct's embedded fields.
    pub(super) fn promoted_member(
        &mut self,
        this: &Value,
        class: ObjId,
        name: &str,
        span: Span,
    ) -> Eval {
        let Some(info) = self.class_info(class) else { return Ok(Value::unknown()) };
        let mut from_library = None;
        for member in info.code.members.iter().filter(|it| it.kind == MemberKind::Embedded) {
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
        let is_struct = element_type.is_none() && !underlying.is_unknown();
        let is_list = matches!(kind, ObjectKind::List)
            || underlying.is_unknown() && entries.iter().all(|(key, _)| key.is_none());
        let class = declared.as_obj().filter(|id| self.class_info(*id).is_some());
        let kind = if is_list { ObjectKind::List } else { kind };
        let id = self.heap.add(Object { kind, class, ..Object::at(span) });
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
}
