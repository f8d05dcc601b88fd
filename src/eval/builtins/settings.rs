//! The operator's settings. Each is its default, or else something unknown on a path that is
//! marked as configured; that is how guards are judged in the default configuration.

use super::Call;
use crate::eval::domain::{Alt, Args, Choice, Lib, Object, PathFacts, Unknown, Value};
use crate::eval::library::{Builtin, Family, Model};
use crate::eval::machine::Machine;
use crate::facts::{Origin, Text, WINDOWS};
use crate::ir::Pattern;
use crate::source::Span;

impl Machine<'_> {
    pub fn setting(&mut self, origin: Origin, name: &str, default: Value, span: Span) -> Value {
        if let Origin::Environment(variable) = &origin {
            self.observed.environment.entry(variable.clone()).or_insert(span);
        }
        let changed = Unknown {
            origins: vec![origin.clone()].into(),
            truthy: !matches!(default, Value::Bool(true)),
            ..Unknown::default()
        };
        if self.facts.settings().any(|set| &**set == name) {
            return changed.into();
        }
        Value::either(vec![
            default.into(),
            Alt::new(changed.into(), PathFacts::choosing(Choice::Setting(origin, name.into()))),
        ])
    }

    pub fn is_environment(&self, lib: &Lib) -> bool {
        self.apis.is_result(lib.api) && self.apis.name(lib.api) == "environment"
    }

    pub fn environment_variable(&mut self, name: &Value, default: Value, span: Span) -> Value {
        name.map(|name| match name.as_str() {
            // These say where the process runs, and are set without the operator choosing anything.
            Some(
                name @ ("HOME" | "PATH" | "USER" | "USERPROFILE" | "PWD" | "SHELL" | "TMPDIR"),
            ) => Value::from_origins(vec![Origin::Environment(name.into())]),
            Some(name) if let Some(input) = self.input_in_variable(name) => input,
            Some(name) => {
                let set =
                    self.setting(Origin::Environment(name.into()), name, default.clone(), span);
                match self.stored_in_environment(name) {
                    Some(stored) => Value::any_of([stored, set]),
                    None => set,
                }
            }
            None => {
                let is_any =
                    name.is_tainted() || name.origins() == [Origin::Environment(Text::HOLE.into())];
                let chosen = if is_any { String::new() } else { name.sketch() };
                self.touch_all(name);
                Value::any_of([
                    default.clone(),
                    Value::from_origins(vec![Origin::Environment(chosen)]),
                ])
            }
        })
    }

    pub(super) fn setting_builtin(
        &mut self,
        builtin: Builtin,
        model: &Model,
        call: &Call,
    ) -> Value {
        let Call { args, span, .. } = *call;
        match builtin {
            Builtin::Environment => self.instance_of(
                "environment:()",
                Some(Value::from_origins(vec![Origin::Environment(String::new())])),
                span,
            ),
            Builtin::EnvironmentVariable => {
                let unset = if self.is(Family::Go) { Value::str("") } else { Value::Nil };
                let default = args.keyword("default").or(args.get(1)).cloned().unwrap_or(unset);
                self.environment_variable(&args.at(0), default, span)
            }
            Builtin::LookupVariable => {
                let value = self.environment_variable(&args.at(0), Value::str(""), span);
                let is_set = value.map(|value| Value::Bool(!value.is_constant()));
                Value::tuple([value, is_set])
            }
            // Guards are judged on a Unix host, as they are in the default configuration.
            Builtin::Platform => {
                let mut names =
                    model.dialect.iter().flat_map(|names| names.split(' ')).map(Value::str);
                let windows = names.next().map(|name| {
                    Alt::new(
                        name,
                        PathFacts::choosing(Choice::Setting(Origin::CommandLine, WINDOWS.into())),
                    )
                });
                Value::either(names.map(Alt::from).chain(windows).collect())
            }
            Builtin::Option => self.declare_option(model, call),
            Builtin::OptionTable => {
                let table = args.at(0).by_default().as_obj().map(|id| self.heap[id].fields.clone());
                for (name, about) in table.unwrap_or_default() {
                    let args = Args::of([Value::Str(name), about]);
                    self.declare_option(model, &Call { args: &args, ..*call });
                }
                Value::unknown()
            }
            _ if self.is(Family::Go)
                && let Value::Str(name) = args.at(0) =>
            {
                let declared = self.options.iter().rfind(|(own, _)| *own == name);
                declared.map_or_else(
                    || Value::from_origins(vec![Origin::CommandLine]),
                    |(_, value)| value.clone(),
                )
            }
            _ => {
                let fields = self.options.iter().cloned().collect();
                let options = self.heap.add(Object {
                    fields,
                    fallback: Some(Value::from_origins(vec![Origin::CommandLine])),
                    ..Object::default()
                });
                let Value::Func(action) = args.at(0) else { return Value::Obj(options) };
                // A command's operands, if it has any, come before its options.
                let takes_options = action.code.params.first().is_some_and(|it| match &it.target {
                    Pattern::Name(name) => name.to_lowercase().contains("opt"),
                    other => matches!(other, Pattern::Record { .. }),
                });
                let given = if takes_options { Value::Obj(options) } else { Value::unknown() };
                self.run_callbacks(args, &given, span);
                Value::unknown()
            }
        }
    }

    /// An option that lists its choices can be changed only to one of them.
    fn among_choices(&mut self, option: Value, args: &Args) -> Value {
        let typed = args
            .keyword("type")
            .and_then(Value::as_lib)
            .filter(|it| self.apis.name(it.api) == "Choice");
        let listed = args.keyword("choices").or(typed.and_then(|it| it.args.get(0)));
        let takes_several =
            args.keyword("nargs").or(args.keyword("multiple")).or(args.keyword("action"));
        let Some(listed) = listed.filter(|_| takes_several.is_none()) else { return option };
        let choices: Vec<Value> = self.elements(listed).into_iter().map(|it| it.value).collect();
        let is_other = |choice: &&Value| !option.alternatives().any(|it| it.same(choice));
        let others: Vec<Value> = choices.iter().filter(is_other).cloned().collect();
        if others.is_empty() || !choices.iter().all(|it| it.as_str().is_some()) {
            return option;
        }
        option.map(|it| match it {
            Value::Unknown(_) => Value::any_of(others.clone()),
            default => default.clone(),
        })
    }

    /// A command-line option. `at` holds its flags and `rest` its default.
    fn declare_option(&mut self, model: &Model, call: &Call) -> Value {
        let flags = self.select(model.at.as_ref(), call).unwrap_or_default();
        let flags: Vec<String> = if self.is_list(&flags) {
            self.elements(&flags).iter().map(|flag| flag.value.sketch()).collect()
        } else {
            vec![flags.sketch()]
        };
        let words: Vec<&str> = flags
            .iter()
            .flat_map(|flag| flag.split([' ', ',', '/', '|']))
            .filter(|word| !word.starts_with(['<', '[']))
            .collect();
        let flag = words
            .iter()
            .find(|word| word.starts_with("--"))
            .or(words.first())
            .map_or("", |word| word.trim_start_matches('-'));
        let action = call.args.keyword("action").map(Value::sketch);
        let implied = if action.as_deref() == Some("store_false")
            || flag.starts_with("no-") && self.is(Family::JavaScript)
        {
            Value::Bool(true)
        } else {
            Value::Nil
        };
        let default = self.select(model.rest.as_ref(), call).unwrap_or(implied);
        let is_required = matches!(call.args.keyword("required"), Some(Value::Bool(true)))
            || self.is(Family::Python) && words.first().is_some_and(|word| !word.starts_with('-'));
        let value = if is_required {
            Value::from_origins(vec![Origin::CommandLine])
        } else {
            self.setting(Origin::CommandLine, &format!("--{flag}"), default, call.span)
        };
        let value = self.among_choices(value, call.args);
        let key = match self.family {
            Family::Python => {
                call.args.keyword("dest").map_or_else(|| flag.replace('-', "_"), Value::sketch)
            }
            Family::Go => flag.to_owned(),
            Family::JavaScript => flag
                .trim_start_matches("no-")
                .split('-')
                .enumerate()
                .flat_map(|(at, word)| {
                    word.chars().enumerate().map(move |(i, c)| {
                        if at > 0 && i == 0 { c.to_ascii_uppercase() } else { c }
                    })
                })
                .collect(),
        };
        self.options.retain(|(name, _)| **name != *key);
        self.options.push((key.into(), value.clone()));
        self.stored = Some(value.clone());
        value
    }
}
