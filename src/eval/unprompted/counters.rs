//! A function may act only on its hundredth call, so what it counts with is made unknown.

use crate::eval::domain::{Closure, ObjId, ObjectKind, Value};
use crate::eval::limits;
use crate::eval::rooms::Cx;
use crate::ir::Name;

/// The numbers in the variables around a function, and in the records that those hold.
pub struct Counters(Vec<(ObjId, Name, f64)>);

impl Counters {
    pub fn around(cx: &mut Cx, function: &Closure) -> Self {
        let heap = cx.heap();
        let scopes = std::iter::successors(Some(function.scope), |scope| heap.parent(*scope));
        let mut holders: Vec<ObjId> =
            scopes.chain(function.this.as_ref().and_then(Value::as_obj)).collect();
        let held =
            holders.iter().flat_map(|id| heap[*id].fields.values()).take(limits::TEXT_HOLDERS);
        let records = held
            .filter_map(Value::as_obj)
            .filter(|id| matches!(heap[*id].kind, ObjectKind::Record));
        holders.extend(records.collect::<Vec<_>>());
        let fields = holders.iter().flat_map(|id| heap[*id].fields.iter().map(move |it| (*id, it)));
        let numbers =
            fields.take(limits::TEXT_HOLDERS).filter_map(|(id, (name, value))| match value {
                Value::Num(number) => Some((id, name.clone(), *number)),
                _ => None,
            });
        Self(numbers.collect())
    }

    /// Gives whether any has changed.
    pub fn forget_changed(mut self, cx: &mut Cx) -> bool {
        self.0.retain(|(id, name, number)| {
            cx.heap()[*id].fields.get(name).is_some_and(|now| !now.same(&Value::Num(*number)))
        });
        for (id, name, _) in &self.0 {
            cx.heap_mut().set_field(*id, name.clone(), Value::unknown());
        }
        !self.0.is_empty()
    }
}
