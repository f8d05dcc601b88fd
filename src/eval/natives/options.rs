//! The command line: options that a parser declares, and words that a program looks through itself.

use super::{Call, from_origin, select};
use crate::eval::domain::{Args, Choice, Element, Native, PathFacts, Value};
use crate::eval::interp::{Phase, Read};
use crate::eval::rooms::Cx;
use crate::facts::Origin;
use crate::ir::{self, Name, Param};
use crate::lang::Casing;
use crate::launch::{Given, Launch, words};
use crate::models::BuiltinModel;
use crate::source::Span;

fn listed_choices(cx: &mut Cx, args: &Args) -> Vec<Value> {
    let typed =
        args.keyword("type").and_then(Value::as_lib).filter(|it| cx.name_of(it) == "Choice");
    let listed = args.keyword("choices").or(typed.and_then(|it| it.args.get(0)));
    listed.into_iter().flat_map(|it| cx.elements(it)).map(|it| it.value).collect()
}

/// An option that lists its choices can be changed only to one of them.
fn among_choices(option: Value, choices: &[Value]) -> Value {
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
pub fn declare_option(cx: &mut Cx, model: &BuiltinModel, call: &Call) -> Value {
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
    let implied = if is_negative(cx, flag, call.args) { Value::Bool(true) } else { Value::Nil };
    let default = select(cx, &model.rest, call).unwrap_or(implied);
    let is_required = matches!(call.args.keyword("required"), Some(Value::Bool(true)))
        || cx.lang().option_keys == Casing::Snake
            && words.first().is_some_and(|word| !word.starts_with('-'));
    let takes = takes(cx, call.args, &flags.join(" "), &default);
    let is_false =
        default.is_nil() && takes == Takes::Nothing && cx.lang().option_keys == Casing::Snake;
    let default = if is_false { Value::Bool(false) } else { default };
    let name = &format!("--{flag}");
    let read = Read { origin: Origin::CommandLine, name, default, is_typed: true, span: call.span };
    let short = ["alias", "short"].map(|name| detail(cx, call.args, name));
    let mut names = words.clone();
    names.retain(|it| !it.is_empty() && (*it == name || !it.starts_with("--no-")));
    names.extend(short.iter().filter_map(Value::as_str));
    let given = cx.launch().and_then(|it| as_launched(cx, it, &names, takes, &read, call.args));
    let choices = listed_choices(cx, call.args);
    let is_operand = is_required && !words.iter().any(|word| word.starts_with('-'));
    if !is_operand && let Some(setting) = cx.note_setting(&read) {
        setting.stands_alone = takes == Takes::Nothing;
        setting.choices = choices.iter().map(Value::sketch).collect();
        setting.aliases = names.iter().map(|it| it.to_string()).collect();
    }
    let value = match given {
        Some(given) => given,
        None if is_required => from_origin(Origin::CommandLine),
        None if cx.launch().is_some() && takes == Takes::Nothing => read.default,
        None => cx.setting(read),
    };
    let value = if takes == Takes::One { among_choices(value, &choices) } else { value };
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

/// The options of a table from names to what is said of each, with their values.
pub fn declare_table(
    cx: &mut Cx,
    model: &BuiltinModel,
    table: &Value,
    call: &Call,
) -> Vec<(Name, Value)> {
    let table = table.by_default().as_obj().map(|id| cx.heap()[id].fields.clone());
    let declare = |(name, about): (Name, Value)| {
        let args = Args::of([Value::Str(name.clone()), about]);
        (name, declare_option(cx, model, &Call { args: &args, ..*call }))
    };
    table.unwrap_or_default().into_iter().map(declare).collect()
}

/// What a declaration says under this name, as a keyword or in an object of options.
fn detail(cx: &mut Cx, args: &Args, name: &str) -> Value {
    let about = args.get(1).filter(|it| it.as_obj().is_some());
    args.keyword(name).cloned().or_else(|| Some(cx.field(about?, name))).unwrap_or_default()
}

#[derive(Clone, Copy, PartialEq)]
enum Takes {
    Nothing,
    One,
    Several,
}

fn takes(cx: &mut Cx, args: &Args, spelling: &str, default: &Value) -> Takes {
    let [action, kind] = ["action", "type"].map(|name| detail(cx, args, name).sketch());
    let [is_flag, count, multiple, nargs] =
        ["is_flag", "count", "multiple", "nargs"].map(|name| !detail(cx, args, name).is_nil());
    // Where a value is shown in the flag's own spelling, a flag without one has none.
    let shows_values = cx.lang().option_keys == Casing::Camel && spelling.starts_with('-');
    if matches!(default, Value::Bool(_))
        || is_flag
        || count
        || kind == "boolean"
        || ["store_true", "store_false", "count"].contains(&&*action)
        || args
            .keyword("action")
            .and_then(Value::as_lib)
            .is_some_and(|it| cx.name_of(it) == "BooleanOptionalAction")
        || shows_values && !spelling.contains(['<', '['])
    {
        Takes::Nothing
    } else if multiple || nargs || action == "append" || kind == "array" || spelling.contains("...")
    {
        Takes::Several
    } else {
        Takes::One
    }
}

/// What a launch makes of an option. `None` if it does not give it.
fn as_launched(
    cx: &mut Cx,
    launch: &Launch,
    names: &[&str],
    takes: Takes,
    read: &Read,
    args: &Args,
) -> Option<Value> {
    let uses = launch.occurrences(names);
    let Some(last) = uses.last() else {
        let negation = format!("no-{}", read.name.trim_start_matches('-'));
        if takes == Takes::Nothing && !launch.occurrences(&[&negation]).is_empty() {
            return Some(Value::Bool(false));
        }
        return Some(read.given(launch.variable(detail(cx, args, "envvar").as_str()?)?));
    };
    let most = if takes == Takes::Several { usize::MAX } else { 1 };
    let given = uses.iter().flat_map(|it| match it.attached {
        Some(text) => vec![Given::Text(text.into())],
        None => it.following.iter().take(most).cloned().collect(),
    });
    let values: Vec<Value> = given.map(|it| read.given(&it)).collect();
    Some(match (takes, values.last()) {
        (Takes::Nothing, _) | (_, None) => {
            let said = last.attached.or_else(|| last.following.first()?.text());
            let is_on = said.and_then(words::truth_of).unwrap_or(true);
            Value::Bool(is_on != is_negative(cx, read.name.trim_start_matches('-'), args))
        }
        (Takes::Several, _) => cx.list(values.into_iter().map(Element::sure).collect()),
        (Takes::One, Some(value)) => match args.keyword("type") {
            Some(Value::Lib(made)) if cx.apis().is_result(made.api) => value.clone(),
            Some(convert) => cx.call(convert, Args::of([value.clone()]), read.span).ok()?,
            None => value.clone(),
        },
    })
}

/// Whether giving the flag makes its option false.
fn is_negative(cx: &Cx, flag: &str, args: &Args) -> bool {
    args.keyword("action").and_then(Value::as_str) == Some("store_false")
        || flag.starts_with("no-") && cx.lang().option_keys == Casing::Camel
}

/// The program's own list of words. Others may follow those of a launch, such as a folder that it needs.
pub fn arguments(cx: &mut Cx) -> Value {
    cx.depend_on_setting("-");
    let unknown = from_origin(Origin::CommandLine);
    let Some(given) = cx.launch().map(Launch::arguments).filter(|it| !it.is_empty()) else {
        return unknown;
    };
    let leading = std::iter::repeat_n(unknown.clone(), cx.lang().leading_arguments);
    let given = given.iter().map(|it| it.text().map_or(unknown.clone(), Value::str));
    let mut words: Vec<_> = leading.chain(given).map(Element::sure).collect();
    words.push(Element::many(unknown));
    cx.list(words)
}

/// Whether a word of the command line is this flag. `None` if that is as open as any other test.
pub fn is_flag(cx: &mut Cx, word: &Value, flag: &Value, span: Span) -> Option<Value> {
    let (Value::Unknown(word), Value::Str(name)) = (word, flag) else { return None };
    if *word.origins != [Origin::CommandLine] || !name.starts_with("--") {
        return None;
    }
    let read =
        Read { origin: Origin::CommandLine, name, default: Value::Nil, is_typed: false, span };
    if let Some(setting) = cx.note_setting(&read).filter(|it| it.span == span) {
        setting.stands_alone = words::is_optional(name);
    }
    let launch = cx.launch().filter(|it| it.occurrences(&[name]).is_empty())?;
    if words::is_optional(name) {
        return Some(Value::Bool(false));
    }
    let chosen = PathFacts::choosing(Choice::Setting(Origin::CommandLine, (**name).into()));
    (!launch.arguments().is_empty()).then(|| Value::test(chosen, PathFacts::default()))
}
