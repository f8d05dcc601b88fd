//! The calls by which a program reads its environment and its parsed options.

use super::options::{self, declare_option};
use super::{Call, environment, escapes, from_origin, held, presets};
use crate::eval::domain::{Alt, Choice, Object, PathFacts, Value};
use crate::eval::interp::Read;
use crate::eval::rooms::Cx;
use crate::eval::sinks;
use crate::facts::{Origin, WINDOWS};
use crate::ir::Pattern;
use crate::models::{BuiltinModel, SettingOp};
use crate::source::Span;

pub fn environment_variable(cx: &mut Cx, name: &Value, default: Value, span: Span) -> Value {
    name.map(|name| match name.as_str() {
        _ if let Some(value) = environment::listed_value(cx, name) => value,
        // These say where the process runs, and are set without the operator choosing anything.
        Some(name @ ("HOME" | "PATH" | "USER" | "USERPROFILE" | "PWD" | "SHELL" | "TMPDIR")) => {
            from_origin(Origin::Environment(name.into()))
        }
        Some(name) if let Some(input) = sinks::input_in_variable(cx, name) => input,
        Some(name) => {
            let (origin, default) = (Origin::Environment(name.into()), default.clone());
            let set = cx.setting(Read { origin, name, default, is_typed: false, span });
            let set = presets::or_preset(cx, name, set);
            match held::stored_in_environment(cx, name) {
                Some(stored) => Value::any_of([stored, set]),
                None => set,
            }
        }
        None => {
            let chosen = if name.is_tainted() { String::new() } else { name.sketch() };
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
    if builtin == SettingOp::ParsedOptions {
        cx.depend_on_setting("-");
    }
    match builtin {
        SettingOp::Environment => {
            let any_variable = from_origin(Origin::WHOLE_ENVIRONMENT);
            cx.instance_of("environment:()", Some(any_variable), span)
        }
        SettingOp::EnvironmentVariable => {
            let unset = if cx.lang().zero_values { Value::str("") } else { Value::Nil };
            let default = args.keyword("default").or(args.get(1)).cloned().unwrap_or(unset);
            environment_variable(cx, &args.at(0), default, span)
        }
        SettingOp::LookupVariable => {
            let value = environment_variable(cx, &args.at(0), Value::str(""), span);
            let is_set = value.map(|value| Value::Bool(value.as_str() != Some("")));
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
        SettingOp::OptionDecorator => {
            declare_option(cx, model, call);
            Value::unknown()
        }
        SettingOp::OptionAlias => {
            let flag =
                args.at(1).as_lib().map(|found| found.args.at(0).sketch()).unwrap_or_default();
            let declared = cx.host.options.iter().rfind(|(own, _)| **own == *flag);
            if let (Value::Str(key), Some((_, value))) = (args.at(0), declared.cloned()) {
                cx.host.options.push((key, value));
            }
            Value::Nil
        }
        SettingOp::Arguments => options::arguments(cx),
        SettingOp::OptionTable => {
            options::declare_table(cx, model, &args.at(0), call);
            Value::unknown()
        }
        SettingOp::ParsedTable => {
            let table = cx.field(&args.at(0), "options");
            let fields = options::declare_table(cx, model, &table, call).into_iter().collect();
            let fallback = Some(from_origin(Origin::CommandLine));
            let values = Object { fields, fallback: fallback.clone(), ..Object::default() };
            let fields =
                [("values".into(), Value::Obj(cx.heap_mut().add(values)))].into_iter().collect();
            Value::Obj(cx.heap_mut().add(Object { fields, fallback, ..Object::default() }))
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
            cx.host.registry.commands.insert(action.code.span);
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
