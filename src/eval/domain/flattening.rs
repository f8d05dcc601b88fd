//! Lists the alternatives of several values as one sequence.
//!
//! Paths mostly keep what a variable already was. After `if (a) x = either(x, 1)`, each old
//! alternative of `x` is on both paths, and holds under `(a or not a) and` its own facts. Working
//! that out once for all of them keeps their facts shared, and so the next join cheap.

use std::mem::Discriminant;

use rustc_hash::FxHashMap;

use super::{Alt, PathFacts, Value, work};

/// Equal for copies of one alternative.
type Identity = (Discriminant<Value>, u64, usize);

fn identity(alt: &Alt) -> Identity {
    let payload = match &alt.value {
        Value::Bool(truth) => u64::from(*truth),
        Value::Num(number) => number.to_bits(),
        Value::Obj(id) => id.index() as u64,
        other => other.address().map_or(0, |it| it.addr() as u64),
    };
    (std::mem::discriminant(&alt.value), payload, alt.when.address())
}

/// Gives each alternative under the facts of the paths that have it. The last comes first, since
/// later paths are the more deeply nested, and their tests must cancel first.
pub(super) fn flatten(paths: Vec<Alt>, mut give: impl FnMut(Alt)) {
    if paths.iter().filter(|path| matches!(path.value, Value::Union(_))).nth(1).is_none() {
        for path in paths.into_iter().rev() {
            let Value::Union(union) = &path.value else {
                give(path);
                continue;
            };
            for inner in union.alts.iter().rev() {
                let when = path.when.and(&inner.when);
                give(Alt::new(inner.value.clone(), when));
            }
        }
        return;
    }
    for (inner, paths) in gathered(paths.into_iter().rev()) {
        give(Alt::new(inner.value, paths.and(&inner.when)));
    }
}

/// Each distinct alternative, with what holds on all the paths that have it.
fn gathered(paths: impl Iterator<Item = Alt>) -> Vec<(Alt, PathFacts)> {
    let mut all: Vec<(Alt, PathFacts)> = Vec::new();
    let mut positions: FxHashMap<Identity, usize> = FxHashMap::default();
    for path in paths {
        let single = [Alt::from(path.value.clone())];
        let alts = if let Value::Union(union) = &path.value { &union.alts[..] } else { &single };
        work::add(alts.len());
        for inner in alts.iter().rev() {
            let at = *positions.entry(identity(inner)).or_insert(all.len());
            match all.get_mut(at) {
                Some((_, later)) => *later = path.when.or(later),
                None => all.push((inner.clone(), path.when.clone())),
            }
        }
    }
    all
}
