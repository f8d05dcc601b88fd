//! Simplifies what a call returns, so that the forms of a value do not multiply from helper to helper.

use std::rc::Rc;

use super::{Host, Interp};
use crate::eval::domain::{Alt, Input, Known, Link, Node, PathFacts, Sort, Traits, Unknown, Value};
use crate::eval::limits;

impl<'p, H: Host<'p>> Interp<'p, H> {
    /// `before` held when the call began.
    pub(super) fn widened_result(
        &mut self,
        value: Value,
        before: &PathFacts,
        given: &[Rc<Input>],
    ) -> Value {
        let value = match &value {
            Value::Union(_) if value.is_tainted() => self.plainest_forms(&value, given),
            Value::Union(_) | Value::Text(_) => one_unknown(&value),
            _ => None,
        }
        .unwrap_or(value);
        if self.facts.count() <= limits::FACTS {
            return value;
        }
        let returned = self.heap.inputs_in([&value]);
        let is_live = |node: &Node, known: &Known| {
            let is_respelled = |node: &Node| {
                matches!(node.link(), Some(Link::Path | Link::Rewritten | Link::Slice))
            };
            !node.lineage().any(is_respelled)
                || node.link() == Some(Link::First) && known.has(Traits::CONSTANT) && node.depth < 6
                || before.mentions(node)
                || returned.iter().any(|input| input.node.comes_from(node))
        };
        self.facts = self.facts.retaining(is_live);
        match &value {
            Value::Union(union) => {
                let pruned = |alt: &Alt| Alt::new(alt.value.clone(), alt.when.retaining(is_live));
                Value::either(union.alts.iter().map(pruned).collect())
            }
            _ => value,
        }
    }

    /// A helper that tidies a path returns each input in many forms, most of them for other
    /// systems. Where the plainest form is unguarded, it stands for all.
    fn plainest_forms(&self, value: &Value, given: &[Rc<Input>]) -> Option<Value> {
        let inputs = value.inputs();
        if inputs.len() <= limits::PATH_FORMS.max(given.len())
            || !inputs.iter().any(|input| input.node.derives_by(Link::Path))
        {
            return None;
        }
        let alts = value.alts();
        let held: Vec<Vec<Rc<Input>>> = alts.iter().map(|alt| alt.value.inputs()).collect();
        let is_text = |at: usize| matches!(alts[at].value, Value::Input(_) | Value::Text(_));
        let is_real = |at: usize| held[at].iter().any(|input| input.known.has(Traits::REAL));
        let intricacy = |at: &usize| {
            let nodes = || held[*at].iter().flat_map(|input| input.node.lineage());
            let cuts = nodes().filter(|it| matches!(it.link(), Some(Link::Slice | Link::Element)));
            let is_folded = held[*at].iter().all(|input| input.known.has(Traits::NORMALISED));
            (!alts[*at].when.is_default(), cuts.count(), !is_folded, nodes().count())
        };
        let is_form = |at: usize| {
            let is_given =
                |input: &Rc<Input>| given.iter().any(|it| input.node.comes_from(&it.node));
            is_text(at) && !held[at].is_empty() && held[at].iter().all(is_given)
        };
        let mut kept: Vec<usize> = (0..alts.len()).filter(|at| !is_form(*at)).collect();
        for (source, real) in given.iter().flat_map(|source| [(source, false), (source, true)]) {
            let holds_it = |at: usize| held[at].iter().any(|it| it.node.comes_from(&source.node));
            let forms =
                (0..alts.len()).filter(|&at| is_form(at) && is_real(at) == real && holds_it(at));
            let Some(plainest) = forms.clone().min_by_key(intricacy) else { continue };
            let is_guarded = |input: &Rc<Input>| {
                self.known(input).traits.intersects(Traits::CONTAINED | Traits::CONSTANT)
            };
            let unguarded = forms.filter(|at| !held[*at].iter().all(is_guarded));
            let is_safe = held[plainest].iter().all(is_guarded);
            kept.extend(unguarded.min_by_key(intricacy).filter(|_| is_safe));
            kept.push(plainest);
        }
        kept.sort_unstable();
        kept.dedup();
        // The forms that are dropped took other paths, so the kept ones hold only what all agree on.
        let forms = (0..alts.len()).filter(|at| is_form(*at));
        let when = PathFacts::any_of(forms.map(|at| alts[at].when.clone()))?;
        let alt = |at: usize| match is_form(at) {
            true => Alt::new(alts[at].value.clone(), when.clone()),
            false => alts[at].clone(),
        };
        Some(Value::either(kept.into_iter().map(alt).collect()))
    }
}

/// Many arrangements of unknown parts and separators say no more than one unknown part does.
fn one_unknown(value: &Value) -> Option<Value> {
    let (mut parts, mut is_vague, mut is_path) = (0, true, false);
    value.visit_leaves(&mut |leaf| match leaf {
        Value::Str(text) => is_vague &= text.len() <= 2,
        Value::Unknown(unknown) => {
            parts += 1;
            is_vague &= unknown.class.is_none();
            is_path |= matches!(unknown.sort, Sort::Path);
        }
        _ => is_vague = false,
    });
    let is_text = |value: &Value| !matches!(value, Value::Lib(_) | Value::Tuple(_));
    let is_many = is_vague && parts > limits::VAGUE_PARTS;
    if !is_many || value.tells_of_inputs() || !value.alternatives().all(is_text) {
        return None;
    }
    let Value::Unknown(all) = Value::from_origins(value.origins()) else { return None };
    let sort = if is_path { Sort::Path } else { Sort::Any };
    Some(Unknown { sort, ..Unknown::clone(&all) }.into())
}
