//! Constants that a server puts in its own environment, by which it can turn on its own switches.
//!
//! Such a value is read beside the operator's and never in its place, since it may be removed again.

use heck::ToShoutySnakeCase;

use super::held::global_key;
use crate::eval::domain::{Alt, ObjId, Value};
use crate::eval::interp::{Event, Phase};
use crate::eval::rooms::Cx;
use crate::facts::{Setting, SettingKind};

const OWNER: &str = "%preset";

pub fn note_preset(cx: &mut Cx, name: &Value, value: &Value) {
    // Code that is swept up runs without the conditions around it.
    let Some(name) = name.as_str().filter(|_| !cx.is_sweeping()) else { return };
    let is_text = |it: &Value| it.is_constant() && !it.is_nil();
    let texts = value.map(|it| if is_text(it) { Value::str(&it.sketch()) } else { Value::Nil });
    if texts.is_nil() || may_pass_on_flag(cx, name) {
        return;
    }
    let key = global_key(OWNER, name);
    let earlier = cx.heap()[ObjId::FIRST].fields.get(&key).cloned().unwrap_or_default();
    // The nil keeps it a choice, which remembers the settings that lead here.
    let ways = vec![Value::Nil.into(), earlier.into(), Alt::new(texts, cx.facts().only_choices())];
    cx.heap_mut().edit(ObjId::FIRST).fields.insert(key, Value::either(ways));
}

/// `if was_given("read_only"): environ["READ_ONLY_MODE"] = …` does not undo a launch that sets the
/// variable and not the flag, though its condition is seldom understood.
fn may_pass_on_flag(cx: &Cx, variable: &str) -> bool {
    let is_its_flag = |it: &Setting| {
        it.kind == SettingKind::Flag
            && it.name.starts_with("--")
            && variable.contains(&it.name.to_shouty_snake_case())
    };
    cx.launch().is_some_and(|launch| launch.variable(variable).is_some())
        && cx.phase() == Phase::Discovering
        && cx.is_in_fork()
        && cx.settings_read().any(is_its_flag)
}

/// The same for each entry of a mapping.
pub fn note_presets(cx: &mut Cx, mapping: &Value) {
    let fields = mapping.as_obj().map(|id| cx.heap()[id].fields.clone()).unwrap_or_default();
    fields.iter().for_each(|(name, value)| note_preset(cx, &Value::Str(name.clone()), value));
}

pub fn is_preset(cx: &Cx, name: &str) -> bool {
    cx.heap()[ObjId::FIRST].fields.contains_key(&global_key(OWNER, name))
}

/// What a variable can be, given what the operator can make it.
pub(super) fn or_preset(cx: &mut Cx, name: &str, set: Value) -> Value {
    let key = global_key(OWNER, name);
    if cx.phase() == Phase::Tracing {
        cx.emit(Event::SharedRead(ObjId::FIRST, key.clone()));
    }
    let Some(preset) = cx.heap()[ObjId::FIRST].fields.get(&key) else { return set };
    preset.map(|it| if it.is_nil() { set.clone() } else { it.clone() })
}
