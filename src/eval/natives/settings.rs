//! The operator's settings. Each is its default, or else something unknown on a path that is
//! marked as configured; that is how guards are judged in the default configuration.

use super::{Call, escapes, from_origin, held, select};
use crate::eval::domain::{Alt, Args, Choice, Lib, Native, Object, PathFacts, Value};
use crate::eval::interp::Phase;
use crate::eval::rooms::Cx;
use crate::eval::sinks;
use crate::facts::{Origin, Text, WINDOWS};
use crate::ir::Pattern;
use crate::ir::{self, Param};
use crate::lang::Casing;
use crate::models::{BuiltinModel, SettingOp};
use crate::source::Span;

pub fn is_environment(cx: &Cx, lib: &Lib) -> bool {
    cx.apis().is_result(lib.api) && cx.name_of(lib) == "environment"
}

pub fn environment_variable(cx: &mut Cx, name: &Value, default: Value, span: Span) -> Value {
    name.map(|name| match name.as_str() {
        // These say where the process runs, and are set without the operator choosing anything.
        Some(name @ ("HOME" | "PATH" | "USER" | "USERPROFILE" | "PWD" | "SHELL" | "TMPDIR")) => {
            from_origin(Origin::Environment(name.into()))
        }
        Some(name) if let Some(input) = sinks::input_in_variable(cx, name) => input,
        Some(name) => {
            let set = cx.setting(Origin::Environment(name.into()), name, default.clone(), span);
            match held::stored_in_environment(cx, name) {
                Some(stored) => Value::any_of([stored, set]),
                None => set,
            }
        }
        None => {
            let is_any =
                name.is_tainted() || name.origins() == [Origin::Environment(Text::HOLE.into())];
            let chosen = if is_any { String::new() } else { name.sketch() };
            cx.touch_all(name);
            Value::any_of([default.clone(), from_origin(Origin::Environment(chosen))])
        }
    })
}

pub fn setting_builtin(
    cx: &mut Cx,
    builtin: SettingOp,
    model: &BuiltinModel,
    call: &Call,
) -> Value {
    let Call { args, span, .. } = *call;
    match builtin {
        SettingOp::Environment => {
            let any_variable = from_origin(Origin::Environment(String::new()));
            cx.instance_of("environment:()", Some(any_variable), span)
        }
        SettingOp::EnvironmentVariable => {
            let unset = if cx.lang().zero_values { Value::str("") } else { Value::Nil };
            let default = args.keyword("default").or(args.get(1)).cloned().unwrap_or(unset);
            environment_variable(cx, &args.at(0), default, span)
        }
        SettingOp::LookupVariable => {
            let value = environment_variable(cx, &args.at(0), Value::str(""), span);
            let is_set = value.map(|value| Value::Bool(!value.is_constant()));
            Value::tuple([value, is_set])
        }
        // Guards are judged on a Unix host, as they are in the default configuration.
        SettingOp::Platform => {
            let mut names = model.platforms.iter().map(|name| Value::str(name));
            let on_windows = Choice::Setting(Origin::CommandLine, WINDOWS.into());
            let windows = names.next().map(|name| Alt::new(name, PathFacts::choosing(on_windows)));
            Value::either(names.map(Alt::from).chain(windows).collect())
        }
        SettingOp::Option => declare_option(cx, model, call),
        SettingOp::OptionTable => {
            let table = args.at(0).by_default().as_obj().map(|id| cx.heap()[id].fields.clone());
            for (name, about) in table.unwrap_or_default() {
                let args = Args::of([Value::Str(name), about]);
                declare_option(cx, model, &Call { args: &args, ..*call });
            }
            Value::unknown()
        }
        SettingOp::ParsedOptions
            if cx.lang().pointers
                && let Value::Str(name) = args.at(0) =>
        {
            let declared = cx.host.options.iter().rfind(|(own, _)| *own == name);
            declared.map_or_else(|| from_origin(Origin::CommandLine), |(_, value)| value.clone())
        }
        SettingOp::ParsedOptions => {
            let fields = cx.host.options.iter().cloned().collect();
            let fallback = Some(from_origin(Origin::CommandLine));
            let options = cx.heap_mut().add(Object { fields, fallback, ..Object::default() });
            let Value::Func(action) = args.at(0) else { return Value::Obj(options) };
            // A command's operands, if it has any, come before its options.
            let takes_options = action.code.params.first().is_some_and(|it| match &it.target {
                Pattern::Name(name) => name.to_lowercase().contains("opt"),
                other => matches!(other, Pattern::Record { .. }),
            });
            let given = if takes_options { Value::Obj(options) } else { Value::unknown() };
            escapes::run_callbacks(cx, args, &given, span);
            Value::unknown()
        }
    }
}

/// An option that lists its choices can be changed only to one of them.
fn among_choices(cx: &mut Cx, option: Value, args: &Args) -> Value {
    let typed =
        args.keyword("type").and_then(Value::as_lib).filter(|it| cx.name_of(it) == "Choice");
    let listed = args.keyword("choices").or(typed.and_then(|it| it.args.get(0)));
    let takes_several =
        args.keyword("nargs").or(args.keyword("multiple")).or(args.keyword("action"));
    let Some(listed) = listed.filter(|_| takes_several.is_none()) else { return option };
    let choices: Vec<Value> = cx.elements(listed).into_iter().map(|it| it.value).collect();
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
fn declare_option(cx: &mut Cx, model: &BuiltinModel, call: &Call) -> Value {
    let flags = select(cx, &model.at, call).unwrap_or_default();
    let flags: Vec<String> = if cx.is_list(&flags) {
        cx.elements(&flags).iter().map(|flag| flag.value.sketch()).collect()
    } else {
        vec![flags.sketch()]
    };
    let words = flags.iter().flat_map(|flag| flag.split([' ', ',', '/', '|']));
    let words: Vec<&str> = words.filter(|word| !word.starts_with(['<', '['])).collect();
    let long = words.iter().find(|word| word.starts_with("--"));
    let flag = long.or(words.first()).map_or("", |word| word.trim_start_matches('-'));
    let action = call.args.keyword("action").map(Value::sketch);
    let is_negative = action.as_deref() == Some("store_false")
        || flag.starts_with("no-") && cx.lang().option_keys == Casing::Camel;
    let implied = if is_negative { Value::Bool(true) } else { Value::Nil };
    let default = select(cx, &model.rest, call).unwrap_or(implied);
    let is_required = matches!(call.args.keyword("required"), Some(Value::Bool(true)))
        || cx.lang().option_keys == Casing::Snake
            && words.first().is_some_and(|word| !word.starts_with('-'));
    let value = if is_required {
        from_origin(Origin::CommandLine)
    } else {
        cx.setting(Origin::CommandLine, &format!("--{flag}"), default, call.span)
    };
    let value = among_choices(cx, value, call.args);
    let key = match cx.lang().option_keys {
        Casing::Snake => {
            call.args.keyword("dest").map_or_else(|| flag.replace('-', "_"), Value::sketch)
        }
        Casing::AsWritten => flag.to_owned(),
        Casing::Camel => camel_case(flag.trim_start_matches("no-")),
    };
    cx.host.options.retain(|(name, _)| **name != *key);
    cx.host.options.push((key.into(), value.clone()));
    cx.store_through_arguments(value.clone());
    value
}

/// A decorated function that takes nothing but declared options is given them when it is called.
pub fn as_command(cx: &Cx, function: Value) -> Value {
    let Value::Func(closure) = &function else { return function };
    let option = |param: &Param| {
        let ir::Pattern::Name(name) = &param.target else { return None };
        cx.host.options.iter().find(|(key, _)| **key == **name).cloned()
    };
    match closure.code.params.iter().map(option).collect::<Option<Vec<_>>>() {
        Some(named) if !named.is_empty() && cx.phase() == Phase::Discovering => {
            let leading = Args { named, ..Args::default() };
            Value::Native(Native::Partial { target: function, leading }.into())
        }
        _ => function,
    }
}

fn camel_case(flag: &str) -> String {
    let mut words: Vec<String> = flag.split('-').map(str::to_owned).collect();
    words
        .iter_mut()
        .skip(1)
        .filter_map(|word| word.get_mut(..1))
        .for_each(str::make_ascii_uppercase);
    words.concat()
}
