//! The operator's settings. Each is its default, or else something unknown on a path that is marked
//! as configured; that is how guards are judged in the default configuration. A launch fixes them.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::{Event, Host, Interp, Phase};
use crate::eval::domain::{Alt, Choice, ObjId, PathFacts, Unknown, Value};
use crate::eval::limits;
use crate::facts::{Origin, Setting, SettingKind};
use crate::launch::{Given, Launch, words};
use crate::source::Span;

/// Starts the name under which the reading of a setting counts as one of shared state.
pub const SETTING_READ: &str = "%setting ";

#[derive(Default)]
pub struct Settings<'p> {
    launch: Option<&'p Launch>,
    read: BTreeMap<String, Setting>,
    /// Where each environment variable was first read.
    environment: BTreeMap<String, Span>,
}

/// One reading of a setting.
pub struct Read<'r> {
    pub origin: Origin,
    pub name: &'r str,
    pub default: Value,
    /// A library turns its text into the type of its default.
    pub is_typed: bool,
    pub span: Span,
}

impl Read<'_> {
    fn kind(&self) -> SettingKind {
        match &self.origin {
            Origin::Environment(name) if name.is_empty() || name == self.name => {
                SettingKind::Environment
            }
            Origin::CommandLine if self.name.starts_with('-') => SettingKind::Flag,
            _ => SettingKind::ConfigKey,
        }
    }

    /// Its value when it is set to something that is not known.
    fn changed(&self) -> Value {
        let truthy = !matches!(self.default, Value::Bool(true));
        Unknown { origins: vec![self.origin.clone()].into(), truthy, ..Unknown::default() }.into()
    }

    pub fn given(&self, given: &Given) -> Value {
        let Given::Text(text) = given else { return self.changed() };
        let is_flag = matches!(self.default, Value::Bool(_))
            || self.default.is_nil() && words::is_optional(self.name);
        match (words::truth_of(text), text.parse()) {
            (Some(truth), _) if self.is_typed && is_flag => Value::Bool(truth),
            (_, Ok(number)) if self.is_typed && matches!(self.default, Value::Num(_)) => {
                Value::Num(number)
            }
            _ if self.is_typed && self.default.as_obj().is_some() => self.changed(),
            _ => Value::str(text),
        }
    }
}

fn written(default: &Value) -> Option<String> {
    let is_shown = default.is_constant() && !default.is_nil() && default.as_str() != Some("");
    is_shown.then(|| match default {
        Value::Bool(truth) => truth.to_string(),
        other => other.sketch(),
    })
}

impl<'p, H: Host<'p>> Interp<'p, H> {
    pub fn launch(&self) -> Option<&'p Launch> {
        self.settings.launch
    }

    pub fn set_launch(&mut self, launch: Option<&'p Launch>) {
        self.settings.launch = launch;
    }

    pub fn environment(&self) -> &BTreeMap<String, Span> {
        &self.settings.environment
    }

    pub fn settings_read(&self) -> impl Iterator<Item = &Setting> {
        self.settings.read.values()
    }

    pub fn setting(&mut self, read: Read) -> Value {
        self.note_setting(&read);
        if let Some(launch) = self.launch().filter(|it| !it.leaves_open(read.name)) {
            if let Some(given) = launch.variable(read.name)
                && read.kind() == SettingKind::Environment
            {
                return read.given(given);
            }
            // A config file is no part of a launch, so it may still say anything.
            let is_spare = written(&read.default).is_some() || words::is_optional(read.name);
            if is_spare && read.kind() != SettingKind::ConfigKey {
                return read.default;
            }
        }
        let changed = read.changed();
        if self.facts.settings().any(|set| &**set == read.name) {
            return changed;
        }
        let choice = Choice::Setting(read.origin, read.name.into());
        Value::either(vec![read.default.into(), Alt::new(changed, PathFacts::choosing(choice))])
    }

    /// The name `-` stands for the whole command line.
    pub fn depend_on_setting(&mut self, name: &str) {
        if self.heap.is_serving {
            self.emit(Event::SharedRead(ObjId::FIRST, [SETTING_READ, name].concat().into()));
        }
    }

    /// Lists it among what the server reads. `None` if it is no operator's, or there is no room.
    pub fn note_setting(&mut self, read: &Read) -> Option<&mut Setting> {
        self.depend_on_setting(read.name);
        let settings = &mut self.settings;
        if let Origin::Environment(variable) = &read.origin {
            settings.environment.entry(variable.clone()).or_insert(read.span);
        }
        // The fields of what a handler parses are data.
        let is_operators = read.kind() != SettingKind::ConfigKey
            || self.phase == Phase::Discovering
                && matches!(read.origin, Origin::CommandLine | Origin::File(_));
        if is_operators
            && !read.name.trim_start_matches('-').is_empty()
            && !settings.read.contains_key(read.name)
            && settings.read.len() < limits::SETTINGS
        {
            let setting = Setting {
                kind: read.kind(),
                name: read.name.into(),
                span: read.span,
                default: written(&read.default),
                stands_alone: false,
                choices: Vec::new(),
                aliases: Vec::new(),
            };
            settings.read.insert(read.name.into(), setting);
        }
        settings.read.get_mut(read.name)
    }

    /// The setting that a value is read from, if nothing else can be in it.
    fn setting_behind(value: &Value) -> Option<Rc<str>> {
        let Value::Union(union) = value else { return None };
        let [first, second] = &union.alts[..] else { return None };
        let (default, changed) =
            if first.value.is_constant() { (first, second) } else { (second, first) };
        let is_read = default.value.is_constant() && matches!(changed.value, Value::Unknown(_));
        changed.when.last_setting().filter(|_| is_read).cloned()
    }

    pub(super) fn setting_without_default(&self, value: &Value) -> Option<Rc<str>> {
        Self::setting_behind(value).filter(|_| value.alternatives().any(Value::is_nil))
    }

    /// What stands in for a setting that is not set is its default.
    pub(super) fn note_default(&mut self, name: &str, fallback: &Value) {
        if let Some(setting) = self.settings.read.get_mut(name).filter(|it| it.default.is_none()) {
            setting.default = written(fallback);
        }
    }

    /// A constant that a setting is compared with is one that it can usefully have.
    pub fn note_choice(&mut self, value: &Value, other: &Value) {
        if let Some(choice) = other.as_str().filter(|it| !it.is_empty())
            && let Some(name) = Self::setting_behind(value)
            && let Some(setting) = self.settings.read.get_mut(&*name)
            && setting.choices.len() < limits::SETTING_CHOICES
            && !setting.choices.iter().any(|it| it == choice)
        {
            setting.choices.push(choice.into());
        }
    }
}
