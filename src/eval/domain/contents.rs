//! What a value holds, in itself and in the data that it refers to.

use std::rc::Rc;

use super::{Heap, Input, ObjId, ObjectKind, Origins, Value};
use crate::facts::Origin;

const MAX_DEPTH: u32 = 6;
const MAX_OBJECTS: usize = 64;
const MAX_PARTS: usize = 200;
const MAX_INPUTS: usize = 48;

impl Heap {
    /// Visits the leaves of a value and of the data that it refers to, up to a limit.
    pub fn visit_deep(&self, value: &Value, visit: &mut impl FnMut(&Value)) {
        self.visit_held([value], &mut |held| held.visit_leaves(visit));
    }

    /// The distinct inputs in some values.
    pub fn inputs_in<'v>(&self, values: impl IntoIterator<Item = &'v Value>) -> Vec<Rc<Input>> {
        let mut inputs = Vec::new();
        self.visit_held(values, &mut |held| add_inputs(held, &mut inputs));
        inputs
    }

    pub fn has_input<'v>(&self, values: impl IntoIterator<Item = &'v Value>) -> bool {
        let mut seen = Vec::new();
        values.into_iter().any(|value| {
            let mut has_input = value.is_tainted();
            if !has_input {
                seen.clear();
                self.visit_within(value, 0, &mut seen, &mut |held| has_input |= held.is_tainted());
            }
            has_input
        })
    }

    /// Where the data in some values comes from, inputs aside.
    pub fn origins_in<'v>(&self, values: impl IntoIterator<Item = &'v Value>) -> Vec<Origin> {
        let mut sets = Vec::new();
        self.visit_held(values, &mut |held| add_origins(held, &mut sets));
        all_of(&sets)
    }

    /// Both [`Self::inputs_in`] and [`Self::origins_in`].
    pub fn gather<'v>(
        &self,
        values: impl IntoIterator<Item = &'v Value>,
    ) -> (Vec<Rc<Input>>, Vec<Origin>) {
        let (mut inputs, mut sets) = (Vec::new(), Vec::new());
        self.visit_held(values, &mut |held| {
            add_inputs(held, &mut inputs);
            add_origins(held, &mut sets);
        });
        (inputs, all_of(&sets))
    }

    fn visit_held<'v>(
        &self,
        values: impl IntoIterator<Item = &'v Value>,
        visit: &mut impl FnMut(&Value),
    ) {
        let mut seen = Vec::new();
        for value in values {
            seen.clear();
            self.visit_within(value, 0, &mut seen, visit);
        }
    }

    fn visit_within(
        &self,
        value: &Value,
        depth: u32,
        seen: &mut Vec<ObjId>,
        visit: &mut impl FnMut(&Value),
    ) {
        visit(value);
        value.visit_objects(&mut |id| {
            if depth >= MAX_DEPTH || seen.len() >= MAX_OBJECTS || seen.contains(&id) {
                return;
            }
            let object = &self[id];
            if matches!(object.kind, ObjectKind::Record | ObjectKind::List | ObjectKind::Map) {
                seen.push(id);
                for inner in object.values().take(MAX_PARTS) {
                    self.visit_within(inner, depth + 1, seen, visit);
                }
            }
        });
    }
}

impl Value {
    fn visit_objects(&self, visit: &mut impl FnMut(ObjId)) {
        match self {
            Self::Obj(id) => visit(*id),
            Self::Union(union) if union.holds_objects => {
                union.alts.iter().for_each(|alt| alt.value.visit_objects(visit))
            }
            Self::Tuple(values) => values.iter().for_each(|value| value.visit_objects(visit)),
            Self::Lib(lib) => lib.content.iter().for_each(|content| content.visit_objects(visit)),
            _ => {}
        }
    }

    pub(super) fn holds_objects(&self) -> bool {
        match self {
            Self::Obj(_) => true,
            Self::Union(union) => union.holds_objects,
            Self::Tuple(values) => values.iter().any(Self::holds_objects),
            Self::Lib(lib) => lib.content.as_ref().is_some_and(Self::holds_objects),
            _ => false,
        }
    }
}

fn add_inputs(value: &Value, inputs: &mut Vec<Rc<Input>>) {
    value.visit_inputs(&mut |input| {
        if inputs.len() < MAX_INPUTS && !inputs.iter().any(|seen| seen.node.id == input.node.id) {
            inputs.push(input.clone());
        }
    });
}

fn add_origins(value: &Value, sets: &mut Vec<Origins>) {
    value.visit_leaves(&mut |leaf| {
        if let Value::Unknown(unknown) = leaf
            && !unknown.origins.is_empty()
            && !sets.iter().rev().take(32).any(|seen| seen.is(&unknown.origins))
        {
            sets.push(unknown.origins.clone());
        }
    });
}

fn all_of(sets: &[Origins]) -> Vec<Origin> {
    let mut origins: Vec<&Origin> = sets.iter().flat_map(|set| set.iter()).collect();
    origins.sort();
    origins.dedup();
    origins.into_iter().cloned().collect()
}
