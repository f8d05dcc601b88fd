//! Merges the results that one call of a library gave on many paths. Each has an identity of its
//! own, so every later use would run once for each.

use std::hash::{Hash, Hasher};
use std::rc::Rc;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHasher};

use super::{Alt, Heap, Lib, ObjId, PathFacts, Value, work};
use crate::eval::limits;

impl Heap {
    pub(super) fn without_library_copies(&mut self, value: Value, depth: u32) -> Value {
        let Some(first) = self.copies_from else { return value };
        let places = || value.alternatives().filter_map(Value::as_lib).map(|it| it.span);
        if places().count() <= limits::COPIES {
            return value;
        }
        let is_crowded = |lib: &Lib| places().filter(|it| *it == lib.span).count() > limits::COPIES;
        let mut groups: IndexMap<_, Vec<Alt>, FxBuildHasher> = IndexMap::default();
        for (at, alt) in value.alts().into_iter().enumerate() {
            let is_data = !alt.value.is_tainted() && !alt.value.is_callable();
            let lib = alt.value.as_lib().filter(|it| is_data && is_crowded(it));
            groups.entry(lib.map(|it| self.likeness(it, first)).ok_or(at)).or_default().push(alt);
        }
        if groups.values().all(|alts| alts.len() <= limits::COPIES) {
            return value;
        }
        let mut kept = Vec::new();
        for alts in groups.into_values() {
            if alts.len() <= limits::COPIES {
                kept.extend(alts);
                continue;
            }
            let copies: Vec<_> = alts.iter().filter_map(|it| it.value.as_lib()).collect();
            let when = PathFacts::any_of(alts.iter().map(|it| it.when.clone())).unwrap_or_default();
            kept.extend(self.merged(&copies, depth).map(|it| Alt::new(Value::Lib(it), when)));
        }
        Value::either(kept)
    }

    /// Equal for values that differ in no constant, and in no instance that is older than `first`
    /// or has been written to.
    fn likeness(&self, lib: &Lib, first: ObjId) -> u64 {
        let mut hasher = FxHasher::default();
        for link in lib.chain() {
            work::add(2);
            let is_blank = |id: &ObjId| *id >= first && self[*id].values().next().is_none();
            let state = link.state.map(|id| Some(id).filter(|id| !is_blank(id)));
            (link.api, link.span, link.truthy, state, link.content.is_some()).hash(&mut hasher);
            link.args.positional.len().hash(&mut hasher);
            link.args.named.iter().for_each(|(name, _)| name.hash(&mut hasher));
            for value in link.args.values().chain(&link.content) {
                match value {
                    Value::Str(text) => text.hash(&mut hasher),
                    Value::Num(number) => number.to_bits().hash(&mut hasher),
                    Value::Bool(truth) => truth.hash(&mut hasher),
                    other => other.is_nil().hash(&mut hasher),
                }
            }
        }
        hasher.finish()
    }

    /// The first, with the arguments and the content of all.
    fn merged(&mut self, copies: &[&Rc<Lib>], depth: u32) -> Option<Rc<Lib>> {
        let first = *copies.first()?;
        if copies.iter().all(|it| Rc::ptr_eq(it, first)) {
            return Some(first.clone());
        }
        let mut columns: Vec<_> = copies.iter().map(|it| it.args.values()).collect();
        let args = first.args.map(|_| {
            let column = columns.iter_mut().filter_map(Iterator::next).cloned();
            self.widened_at(Value::any_of(column), depth + 1)
        });
        let contents = copies.iter().filter_map(|it| it.content.clone());
        let content = first.content.is_some().then(|| Value::any_of(contents));
        let content = content.map(|it| self.widened_at(it, depth + 1));
        let receivers: Vec<_> = copies.iter().filter_map(|it| it.receiver.as_ref()).collect();
        let receiver = self.merged(&receivers, depth);
        Some(Rc::new(Lib { receiver, args, content, ..**first }))
    }
}
