//! What a handler leaves in shared state.

use rustc_hash::FxHashMap;

use crate::eval::domain::{Changes, Choice, Element, ObjId, Object, PathFacts, Value};
use crate::eval::interp::{Growth, is_guessed};
use crate::eval::natives::STORED_GLOBALLY;
use crate::eval::rooms::Cx;
use crate::facts::Origin;
use crate::ir::Name;

/// A field of a shared object. An empty name stands for whatever is added to it.
pub(super) type Key = (ObjId, Name);

/// What kind of thing a handler left in shared state.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Write {
    /// An object with no argument in it, such as a client. A handler that sets it up has seen it already.
    SetUp,
    /// Input inside a library's instance, which can come out only as an unknown.
    Held,
    /// A flag, a count or a text.
    Data,
    /// What a stand-in may have stored, though no call that was evaluated did.
    Guessed,
    Input,
}

/// Makes shared state what it is after any one of these calls, or after none.
pub fn assume_earlier_calls<'c>(
    cx: &mut Cx,
    calls: impl Iterator<Item = &'c Changes>,
    first: ObjId,
) {
    let after_call =
        PathFacts::choosing(Choice::Setting(Origin::EarlierCall, "%earlier call".into()));
    let mut versions: Vec<_> = calls.flat_map(|it| with_counters_unknown(cx, it)).collect();
    versions.sort_by_key(|(id, _)| *id);
    cx.heap_mut().copies_from = Some(first);
    for of_one in versions.chunk_by(|a, b| a.0 == b.0) {
        let others: Vec<_> = of_one.iter().map(|(_, object)| (object, &after_call)).collect();
        cx.heap_mut().widen(of_one[0].0, &others);
    }
    cx.heap_mut().copies_from = None;
}

/// A number that one call changes can be anything after several.
fn with_counters_unknown(cx: &Cx, changes: &Changes) -> Changes {
    let mut changes = changes.clone();
    for (id, after) in &mut changes {
        for (key, old) in &cx.heap()[*id].fields {
            let new = after.fields.get(key);
            if matches!((old, new), (Value::Num(old), Some(Value::Num(new))) if old != new) {
                let counted = Value::from_origins(vec![Origin::EarlierCall]);
                std::rc::Rc::make_mut(after).fields.insert(key.clone(), counted);
            }
        }
    }
    changes
}

pub fn written_keys(
    cx: &Cx,
    changes: &Changes,
    is_new: impl Fn(&Key, Growth) -> bool,
) -> FxHashMap<Key, Write> {
    let mut keys = FxHashMap::default();
    for (id, after) in changes {
        let mut added =
            after.fields.keys().filter(|key| !cx.heap()[*id].fields.contains_key(key)).peekable();
        let is_library_state =
            *id != ObjId::FIRST && added.peek().is_some() && added.all(|key| key.starts_with('%'));
        for (key, growth) in grown_keys(cx, &cx.heap()[*id], after) {
            let is_plain =
                |it: &Value| it.is_constant() || matches!(it, Value::Text(_) | Value::Unknown(_));
            let write = match growth {
                _ if is_library_state || key.starts_with("%held") || key.starts_with("%stored") => {
                    Write::Held
                }
                Growth::Input if let Some(write) = argument_in(cx, after, &key) => write,
                _ if !after.fields.get(&key).is_some_and(|it| it.alternatives().all(is_plain)) => {
                    Write::SetUp
                }
                _ => Write::Data,
            };
            let key = (*id, key);
            if is_new(&key, growth) {
                keys.insert(key, write);
            }
        }
    }
    keys
}

fn argument_in(cx: &Cx, object: &Object, key: &str) -> Option<Write> {
    let values: Vec<&Value> =
        object.fields.get(key).map_or_else(|| object.values().collect(), |it| vec![it]);
    let values = || values.iter().copied();
    cx.heap().sources_in(values()).iter().find(|it| it.is_argument())?;
    let (inputs, losses) = cx.heap().inputs_and_losses(values());
    Some(if inputs.is_empty() && is_guessed(&losses) { Write::Guessed } else { Write::Input })
}

/// The fields of an object that now hold input or are no constant any more.
pub fn grown_keys(cx: &Cx, before: &Object, after: &Object) -> Vec<(Name, Growth)> {
    let mut added = match after.elements.len() > before.elements.len() {
        true if cx.has_gained_sources(before, after) => Growth::Input,
        true if before.elements.iter().all(Element::is_sure) => Growth::Constant,
        _ => Growth::None,
    };
    let mut keys = Vec::new();
    for (at, key, value) in after.fields.apart_from(&before.fields) {
        match before.fields.get_near(key, at) {
            Some(old) => {
                keys.push((key.clone(), cx.growth_of_value(old, value).max(replaced(old, value))))
            }
            None if key.starts_with(STORED_GLOBALLY) => keys.push((key.clone(), Growth::Input)),
            None => added = added.max(cx.growth_of_value(&Value::Nil, value)),
        }
    }
    keys.push((Name::default(), added));
    keys.retain(|(_, growth)| *growth != Growth::None);
    keys
}

/// One function or object in the place of another is as much of a change as a new constant.
fn replaced(old: &Value, new: &Value) -> Growth {
    let is_single = matches!(old, Value::Func(_) | Value::Obj(_));
    if is_single && !old.same(new) { Growth::Constant } else { Growth::None }
}
