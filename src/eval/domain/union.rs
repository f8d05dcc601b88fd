//! A value that is one of several. Each alternative keeps the facts of the path that chose it,
//! so testing a helper's result (`ok`, `err != nil`, `.success`) brings back what it checked.

use std::hash::BuildHasher;
use std::rc::Rc;

use super::weight::Part;
use super::{Input, Lib, PathFacts, Unknown, Value};
use crate::eval::limits;

/// After `ok = allowed.has(name)`, `ok` has two alternatives: `true` when `name` is constant, and
/// `false`. `if (ok)` takes the first, and with it that fact.
#[derive(Debug)]
pub struct Union {
    pub alts: Vec<Alt>,
    pub(super) tainted: bool,
    pub(super) holds_objects: bool,
    pub(super) size: usize,
    _weight: Part,
}

impl Union {
    pub(super) fn of(mut alts: Vec<Alt>) -> Self {
        if alts.capacity() > 2 * alts.len() + MAX_UNKEYED {
            alts.shrink_to_fit();
        }
        Self {
            tainted: alts.iter().any(|alt| alt.value.is_tainted()),
            size: 1 + alts.iter().map(|alt| alt.value.size()).sum::<usize>(),
            holds_objects: alts.iter().any(|alt| alt.value.holds_objects()),
            _weight: Part::of(alts.capacity() * size_of::<Alt>()),
            alts,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Alt {
    pub value: Value,
    pub when: PathFacts,
}

impl Alt {
    pub fn new(value: Value, when: PathFacts) -> Self {
        Self { value, when }
    }
}

impl From<Value> for Alt {
    fn from(value: Value) -> Self {
        Self::new(value, PathFacts::default())
    }
}

const MAX_UNKEYED: usize = 6;

thread_local! {
    static ANY_BOOLEAN: Value =
        Value::from_distinct(vec![Value::Bool(true).into(), Value::Bool(false).into()]);
}

impl Value {
    /// An unknown boolean, with what each outcome establishes.
    pub fn test(yes: PathFacts, no: PathFacts) -> Self {
        if yes.is_empty() && no.is_empty() {
            return Self::any_boolean();
        }
        Self::from_distinct(vec![Alt::new(Self::Bool(true), yes), Alt::new(Self::Bool(false), no)])
    }

    pub fn any_boolean() -> Self {
        ANY_BOOLEAN.with(Self::clone)
    }

    pub fn any_of(values: impl IntoIterator<Item = Value>) -> Self {
        Self::either(values.into_iter().map(Alt::from).collect())
    }

    /// Nil when there are no alternatives.
    pub fn either(alts: Vec<Alt>) -> Self {
        let Some(first) = alts.first() else { return Self::Nil };
        if alts.iter().all(|alt| alt.value.same(&first.value))
            && !matches!(first.value, Self::Input(_))
        {
            return first.value.clone();
        }
        if let Some(value) = Self::join_tuples(&alts).or_else(|| Self::join_texts(&alts)) {
            return value;
        }
        let mut merged = Distinct::with_capacity(alts.len());
        super::flattening::flatten(alts, |alt| merged.add(alt));
        merged.alts.reverse();
        Self::from_distinct(narrowed(merged.alts))
    }

    fn from_distinct(mut alts: Vec<Alt>) -> Self {
        if alts.len() == 1 {
            return alts.remove(0).value;
        }
        let union = Self::Union(Rc::new(Union::of(alts)));
        if union.size() > limits::VALUE_SIZE { union.widened() } else { union }
    }

    fn join_tuples(alts: &[Alt]) -> Option<Self> {
        if !matches!(alts[0].value, Self::Tuple(_)) {
            return None;
        }
        let tuples: Vec<_> = alts.iter().map(|alt| alt.value.as_tuple()).collect::<Option<_>>()?;
        let width = tuples[0].len();
        let column = |at: usize| {
            let cell = |(row, alt): (&&[Value], &Alt)| Alt::new(row[at].clone(), alt.when.clone());
            Self::either(tuples.iter().zip(alts).map(cell).collect())
        };
        tuples.iter().all(|row| row.len() == width).then(|| Self::tuple((0..width).map(column)))
    }

    /// The alternatives of a union; any other value is its only alternative.
    pub fn alts(&self) -> Vec<Alt> {
        match self {
            Self::Union(union) => union.alts.clone(),
            other => vec![other.clone().into()],
        }
    }

    pub fn alternatives(&self) -> impl Iterator<Item = &Value> {
        let (alts, single) = match self {
            Self::Union(union) => (&union.alts[..], None),
            other => (&[][..], Some(other)),
        };
        alts.iter().map(|alt| &alt.value).chain(single)
    }

    /// Applies `change` to each alternative.
    pub fn map(&self, mut change: impl FnMut(&Value) -> Value) -> Self {
        match self {
            Self::Union(union) => {
                let changed = |alt: &Alt| Alt::new(change(&alt.value), alt.when.clone());
                let alts: Vec<Alt> = union.alts.iter().map(changed).collect();
                let is_same = alts.iter().zip(&union.alts).all(|(a, b)| a.value.same(&b.value));
                if is_same { self.clone() } else { Self::either(alts) }
            }
            other => change(other),
        }
    }

    /// The alternative that needs the fewest settings changed.
    pub fn by_default(&self) -> &Value {
        let Self::Union(union) = self else { return self };
        let cost = |alt: &&Alt| (alt.when.settings().count(), !alt.value.is_constant());
        union.alts.iter().min_by_key(cost).map_or(self, |alt| &alt.value)
    }

    /// Whether testing it would establish something about an input.
    pub fn tells_of_inputs(&self) -> bool {
        match self {
            Self::Union(union) => union.alts.iter().any(|alt| alt.when.concerns_inputs()),
            Self::Tuple(values) => values.iter().any(Self::tells_of_inputs),
            _ => false,
        }
    }

    /// Without its nil alternative, unless that is all there is.
    pub fn non_nil(&self) -> Self {
        match self {
            Self::Union(union) if self.alternatives().any(Self::is_nil) => Self::from_distinct(
                union.alts.iter().filter(|alt| !alt.value.is_nil()).cloned().collect(),
            ),
            other => other.clone(),
        }
    }
}

/// Alternatives of which no two can be combined.
struct Distinct {
    alts: Vec<Alt>,
    /// One for each alternative, once there are many. Only those with equal keys can combine.
    keys: Vec<u32>,
}

impl Distinct {
    fn with_capacity(capacity: usize) -> Self {
        Self { alts: Vec::with_capacity(capacity), keys: Vec::new() }
    }

    fn add(&mut self, alt: Alt) {
        let alt = match &alt.value {
            Value::Input(input) => match alt.when.of(&input.node) {
                Some(known) => Alt::new(input.knowing(&known).into(), alt.when),
                None => alt,
            },
            _ => alt,
        };
        super::work::add(1 + self.alts.len() / 4);
        let with = |at: usize| Some((at, combined(&self.alts[at], &alt)?));
        let found = if self.alts.len() <= MAX_UNKEYED {
            (0..self.alts.len()).find_map(with)
        } else {
            self.keys.extend(self.alts[self.keys.len()..].iter().map(|it| key_of(&it.value)));
            let key = key_of(&alt.value);
            self.keys.iter().enumerate().filter(|(_, it)| **it == key).find_map(|(at, _)| with(at))
        };
        match found {
            Some((at, value)) => self.alts[at] = Alt::new(value, alt.when.or(&self.alts[at].when)),
            None => self.alts.push(alt),
        }
    }
}

fn key_of(value: &Value) -> u32 {
    let hasher = rustc_hash::FxBuildHasher;
    let hash = match value {
        Value::Obj(id) => hasher.hash_one(id),
        Value::Str(text) => hasher.hash_one(text),
        Value::Func(closure) => {
            hasher.hash_one((closure.properties, closure.this.as_ref().map(key_of)))
        }
        Value::Lib(lib) => hasher.hash_one((lib.api, lib.state, lib.content.as_ref().map(key_of))),
        Value::Input(input) => hasher.hash_one(input.node.id),
        Value::Unknown(unknown) => hasher.hash_one(unknown.class),
        other => hasher.hash_one(other.address()),
    };
    hash as u32
}

/// The one value that stands for both, if there is one.
fn combined(old: &Alt, new: &Alt) -> Option<Value> {
    match (&old.value, &new.value) {
        (Value::Obj(a), Value::Obj(b)) => (a == b).then_some(Value::Obj(*a)),
        (a, b) if std::mem::discriminant(a) != std::mem::discriminant(b) => None,
        (a, b) if a.same(b) => Some(a.clone()),
        (Value::Input(a), Value::Input(b)) if a.node.id == b.node.id => {
            let (then, now) = (&old.when, &new.when);
            let known = match (then.needs_more_than(now), now.needs_more_than(then)) {
                (true, false) => b.known.clone(),
                (false, true) => a.known.clone(),
                _ => a.known.or(&b.known),
            };
            Some(Input { known, ..Input::clone(b) }.into())
        }
        // One instance gets a copy for each time that it is read with what it holds.
        (Value::Lib(a), Value::Lib(b))
            if a.state.is_some()
                && (a.state, a.api, a.truthy) == (b.state, b.api, b.truthy)
                && let (Some(was @ Value::Unknown(_)), Some(is @ Value::Unknown(_))) =
                    (&a.content, &b.content) =>
        {
            let content = combined(&was.clone().into(), &is.clone().into())?;
            let is_same = content.same(was);
            Some(if is_same {
                old.value.clone()
            } else {
                Lib { content: Some(content), ..Lib::clone(a) }.into()
            })
        }
        (Value::Unknown(a), Value::Unknown(b)) if a.class == b.class => {
            let tells_paths_apart = old.when.concerns_inputs() || new.when.concerns_inputs();
            if a.truthy != b.truthy && tells_paths_apart {
                return None;
            }
            let (origins, truthy) = (a.origins.union(&b.origins), a.truthy && b.truthy);
            if origins.is(&a.origins) && truthy == a.truthy {
                return Some(old.value.clone());
            }
            Some(Unknown { origins, truthy, ..Unknown::clone(a) }.into())
        }
        _ => None,
    }
}

/// A helper with many branches returns one input in many spellings, and helpers nest. Those that
/// are alike in shape and in what is known of them need not all be kept.
fn without_respellings(alts: Vec<Alt>) -> Vec<Alt> {
    if alts.iter().filter(|alt| alt.value.is_tainted()).count() <= limits::UNION_SPELLINGS {
        return alts;
    }
    let mut seen = Vec::new();
    let is_new = |alt: &Alt| {
        let mut inputs = Vec::new();
        alt.value.visit_inputs(&mut |input| {
            let known = &input.known;
            let is_doubted = known.marks.iter().any(super::Mark::is_doubt);
            let origin = input.node.origin.clone();
            let summary = (origin, known.traits, known.absent, known.escaped, is_doubted);
            inputs.extend((!inputs.contains(&summary)).then_some(summary));
        });
        let start = alt.value.parts()[0].as_str().map(str::to_owned);
        let shape = (inputs, start, alt.value.as_lib().is_some(), alt.when.is_default());
        let is_kept = shape.0.is_empty() || !seen.contains(&shape);
        seen.push(shape);
        is_kept
    };
    alts.into_iter().filter(is_new).collect()
}

/// Caps the width. Input is never dropped, and code or an object only as a loss.
fn narrowed(alts: Vec<Alt>) -> Vec<Alt> {
    let alts = if alts.len() > limits::UNION_SPELLINGS { without_respellings(alts) } else { alts };
    let is_object =
        |alt: &&Alt| matches!(alt.value, Value::Obj(_) | Value::Func(_) | Value::Native(_));
    let objects = alts.iter().filter(is_object).count();
    if objects <= limits::UNION_OBJECTS && alts.len() - objects <= limits::UNION_DATA {
        return alts;
    }
    let (mut functions, mut objects, mut data) = (0, 0, 0);
    let mut kept = Distinct::with_capacity(alts.len());
    for alt in alts {
        let fits = match alt.value {
            Value::Func(_) | Value::Native(_) => {
                functions += 1;
                functions <= limits::UNION_FUNCTIONS
            }
            Value::Obj(_) => {
                objects += 1;
                objects <= limits::UNION_OBJECTS
            }
            Value::Nil | Value::Bool(_) | Value::Unknown(_) => true,
            _ => {
                data += 1;
                data <= limits::UNION_DATA || alt.value.is_tainted()
            }
        };
        let rest = match &alt.value {
            _ if fits => alt.value,
            Value::Obj(_) | Value::Func(_) | Value::Native(_) => {
                Value::dropped("it is one of too many objects or functions to keep apart")
            }
            data => Value::something().with_losses(&data.losses()),
        };
        kept.add(Alt::new(rest, alt.when));
    }
    kept.alts
}
