//! Tells apart the calls of one function that may run different code. A wrapper or a dispatcher
//! serves many tools, and what it did for one says nothing of another.

use std::hash::{Hash, Hasher};

use rustc_hash::FxHasher;

use super::{Host, Interp};
use crate::eval::domain::{Args, Closure, Value};
use crate::eval::limits;

impl<'p, H: Host<'p>> Interp<'p, H> {
    pub(super) fn code_at_hand(&self, closure: &Closure, args: &Args) -> u64 {
        let mut hasher = FxHasher::default();
        closure.scope.hash(&mut hasher);
        let receiver = closure.this.as_ref().and_then(Value::as_obj);
        receiver.and_then(|id| self.heap.unnoticed(id).class).hash(&mut hasher);
        let may_dispatch = self.frames.len() <= limits::DISPATCH_DEPTH;
        for value in args.values().flat_map(Value::alternatives) {
            match value {
                Value::Func(given) => given.code.span.hash(&mut hasher),
                Value::Str(name) if may_dispatch && !name.contains(' ') => name.hash(&mut hasher),
                Value::Obj(id) => {
                    let object = self.heap.unnoticed(*id);
                    object.class.iter().for_each(|class| class.hash(&mut hasher));
                    for field in object.fields.values().take(limits::DISPATCH_FIELDS) {
                        if let Value::Func(held) = field {
                            held.code.span.hash(&mut hasher);
                        }
                    }
                }
                _ => {}
            }
        }
        hasher.finish()
    }
}
