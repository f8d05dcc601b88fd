//! Lists the calls that give input to code which was neither read nor modelled.

use std::rc::Rc;
use std::sync::LazyLock;

use serde::Deserialize;

use crate::eval::domain::{Args, Input, Lib, Traits, Value};
use crate::eval::library::{Family, Model, SinkKind};
use crate::eval::machine::{Machine, Phase};
use crate::eval::sinks::Sighting;
use crate::facts::Handoff;
use crate::source::Span;

/// The paths under which a function with no model only computes, from `rules/inert.toml`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Inert {
    javascript: Vec<String>,
    python: Vec<String>,
    go: Vec<String>,
}

static INERT: LazyLock<Inert> = LazyLock::new(|| {
    toml::from_str(include_str!("../../../rules/inert.toml")).expect("embedded rules are tested")
});

impl Machine<'_> {
    /// The API as a model would name it, unless it is known to act on nothing.
    pub(super) fn foreign_api(&self, callee: &Lib) -> Option<(String, String)> {
        let (package, shown) = (self.apis.module_name(callee.api), self.apis.display(callee.api));
        let members = shown.strip_prefix(package).unwrap_or(&shown).trim_start_matches('.');
        let api = format!("{package}:{members}");
        let inert = match self.family {
            Family::JavaScript => &INERT.javascript,
            Family::Python => &INERT.python,
            Family::Go => &INERT.go,
        };
        // What a sink returns is data, whose methods are those of strings and collections.
        let gives_data = |model: &Model| {
            matches!(
                model.sink,
                Some(SinkKind::Request | SinkKind::Query | SinkKind::Shell | SinkKind::Process)
            )
        };
        let is_inert = inert.iter().any(|start| api.starts_with(start))
            || self.apis.passes_through(callee.api, gives_data);
        (!is_inert).then(|| (package.into(), api))
    }

    pub(super) fn hand_off(&mut self, (package, api): (String, String), args: &Args, span: Span) {
        if self.phase != Phase::Tracing {
            return;
        }
        let positional =
            args.positional.iter().map(|it| &it.value).chain(&args.more_named).map(|it| (None, it));
        let named = args.named.iter().map(|(name, value)| (Some(&**name), value));
        let mut given = Vec::new();
        for (name, value) in positional.chain(named) {
            self.find_given(name, value, 0, &mut given);
        }
        for (input, passed_as, before) in given {
            if !self.known(&input).has(Traits::CONSTANT) {
                let (source, package, api) =
                    (input.node.origin.clone(), package.clone(), api.clone());
                self.sight(Sighting::Handoff(Rc::new(Handoff {
                    source,
                    package,
                    api,
                    span,
                    passed_as,
                    before,
                })));
            }
        }
    }

    /// Each input in a value, with the name that it is passed under and the text before it.
    fn find_given(
        &self,
        name: Option<&str>,
        value: &Value,
        depth: u32,
        given: &mut Vec<(Rc<Input>, Option<String>, String)>,
    ) {
        let passed_as = || name.map(str::to_owned);
        given.extend(value.occurrences().into_iter().map(|it| (it.input, passed_as(), it.before)));
        if depth == 0 {
            for id in value.alternatives().filter_map(Value::as_obj) {
                let object = &self.heap[id];
                object
                    .fields
                    .iter()
                    .for_each(|(key, inner)| self.find_given(Some(key), inner, 1, given));
            }
        }
        if value.holds_objects() {
            given.extend(
                self.heap.inputs_in([value]).into_iter().map(|it| (it, passed_as(), String::new())),
            );
        }
    }
}
