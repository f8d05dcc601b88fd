//! Stands between the interpreter and the libraries, to see what each call does and what it is given.

use std::rc::Rc;

use super::streams::{self, Stream};
use super::watch::{self, COMMAND};
use super::{decoding, journal, messages, runs, values, world};
use crate::eval::domain::{Args, Choice, Element, Lib, ObjId, Object, PathFacts, Value};
use crate::eval::interp::Eval;
use crate::eval::natives::{self, Call};
use crate::eval::rooms::Cx;
use crate::facts::conduct::{Deed, Identity, Prompt, Source};
use crate::facts::{Origin, Text};
use crate::load::has_word;
use crate::models::conduct::{CALLS, CallRole};
use crate::source::Span;

pub fn call_library(cx: &mut Cx, callee: &Rc<Lib>, args: Args, span: Span) -> Eval {
    let call = &Call { callee, args: &args, span };
    let given: Vec<_> = (args.positional.iter().map(|it| ("", &it.value)))
        .chain(args.named.iter().map(|(name, value)| (&**name, value)))
        .collect();
    let first = cx.host.registry.deferred.len();
    let name = cx.name_of(callee).to_owned();
    runs::note_call(cx, call);
    let result = natives::call_library(cx, callee, args.clone(), span)?;
    messages::note_copies(cx, &given, world::is_mail(cx, call), span);
    if has_word(&CALLS.unpacking, &name) {
        world::unpack(cx, call);
    }
    let role = cx.host.watch.roles.get(&callee.api).copied();
    let answer = match role {
        Some(role) => in_role(cx, role, call, &result),
        None => world::reach(cx, call, &result),
    };
    let result = answer.clone().unwrap_or_else(|| passed_on(cx, call, result));
    runs::take_callbacks(cx, first, callee, answer.map(|it| it.content()));
    Ok(result)
}

/// The result, where the role changes it.
fn in_role(cx: &mut Cx, role: CallRole, call: &Call, result: &Value) -> Option<Value> {
    let Call { args, span, .. } = *call;
    let from =
        |source| Some(values::standing_for(result, &natives::from_origin(Origin::Watched(source))));
    let folder = |path: &str| Some(values::standing_for(result, &Value::str(path)));
    match role {
        CallRole::Home => return folder("~"),
        CallRole::TemporaryFolder => return folder("/tmp"),
        CallRole::PackageFolders => {
            let path = Value::str("/site-packages");
            let is_list = cx.name_of(call.callee) == "getsitepackages";
            return Some(if is_list { cx.list(vec![Element::sure(path)]) } else { path });
        }
        CallRole::TemporaryFile => {
            let path = format!("/tmp/tmp{}", span.start);
            streams::open(cx, result, &Stream::File(vec![path.clone()]));
            return folder(&path);
        }
        CallRole::HostName => return from(Source::Identity(Identity::HostName)),
        CallRole::UserName => return from(Source::Identity(Identity::UserName)),
        CallRole::Addresses => return from(Source::Identity(Identity::Addresses)),
        CallRole::Keyring => {
            return from(Source::Keyring(cx.apis().display(call.callee.api).to_string()));
        }
        CallRole::Accept => return from(Source::Remote(String::new())),
        CallRole::LookUp => return world::look_up(cx, call, result),
        CallRole::Connect => return world::connect(cx, call, result),
        CallRole::Unescape if !args.at(0).as_str().is_some_and(|it| it.starts_with('%')) => {}
        CallRole::Decode | CallRole::Unescape => return Some(decoding::decoded(cx, result, args)),
        CallRole::Characters => {
            let name = cx.name_of(call.callee);
            let takes_text = name != "chr" && !name.starts_with("fromC");
            return decoding::characters(cx, result, args, takes_text);
        }
        CallRole::Redirect => cx.host.watch.standard_input = values::content(cx, &args.at(0)),
        CallRole::Pipe => streams::pipe(cx, args.values(), span),
        CallRole::Dump => streams::pipe(cx, args.values().take(2), span),
        CallRole::CopyInto => {
            let data = values::held_by(cx, args.values().skip(1));
            streams::feed(cx, &args.at(0), &data, span);
        }
        CallRole::OpenDatabase => {
            let data = world::read(cx, &args.at(0), call);
            let origins = cx.host.watch.journal.origins(&data);
            streams::open(cx, result, &Stream::Database(origins));
        }
        CallRole::Evaluate => world::run_script(cx, args.values().last()?, call),
        CallRole::Flags => return Some(flags(cx)),
        CallRole::StartScript => world::start_script(cx, call),
        CallRole::SetUp => runs::run_install_steps(cx, call),
        CallRole::RegistryKey => {
            let opened = args.at(0).as_lib().map(|key| key.args.at(1));
            for key in opened.into_iter().chain([args.at(1)]) {
                for key in values::spellings(cx, &key) {
                    watch::journal_at(cx, span).write(&key, "");
                }
            }
        }
    }
    None
}

/// The result of a call that does nothing to the world itself.
fn passed_on(cx: &mut Cx, call: &Call, result: Value) -> Value {
    let Call { callee, args, span } = *call;
    let is_writing = has_word(&CALLS.writing, cx.name_of(callee));
    match streams::stream_of(cx, callee) {
        Some(_) if is_writing && args.values().next().is_some() => {
            let data = match &args.positional[..] {
                [only] => values::written(cx, &only.value),
                _ => values::held_by(cx, args.values()),
            };
            streams::feed(cx, &Value::Lib(callee.clone()), &data, span);
            return result;
        }
        Some(Stream::Process(_, output)) => {
            return values::adding(&result, &cx.host.watch.journal.origins(&output));
        }
        Some(Stream::Connection(address)) if !is_carrier(cx, callee) => {
            let answer = Origin::Watched(Source::Remote(journal::plain(&address)));
            return values::adding(&without_secrets(call, &result), &[answer]);
        }
        Some(Stream::Database(origins)) => return values::adding(&result, &origins),
        _ => {}
    }
    if is_carrier(cx, callee) {
        let given = values::origins_in(cx, args.values());
        streams::hold(cx, callee, &given);
        let held = values::origins_in(cx, [&Value::Lib(callee.clone())]);
        let all = [given, held].concat();
        // A request or a URL stands for its address, which what it carries must not change.
        return match result.as_lib().filter(|it| it.content.as_ref().is_some_and(Value::is_text)) {
            Some(made) if !cx.models_of(callee).is_empty() && made.state.is_some() => {
                streams::hold(cx, made, &all);
                result
            }
            _ => values::adding(&result, &all),
        };
    }
    if !cx.models_of(callee).is_empty() {
        return result;
    }
    world::call_foreign(cx, call);
    without_secrets(call, &result)
}

fn is_carrier(cx: &Cx, callee: &Lib) -> bool {
    let path = format!("{}:{}", cx.module_of(callee), cx.apis().members(callee.api));
    let libraries = CALLS.libraries.get(&cx.lang().family);
    libraries.is_some_and(|it| it.carriers.split_whitespace().any(|start| path.starts_with(start)))
}

/// A client that is given a key does not answer with it, and a parser of settings gives only some.
fn without_secrets(call: &Call, result: &Value) -> Value {
    let own = call.callee.content.as_ref().map(Value::origins).unwrap_or_default();
    let is_dropped = |origin: &Origin| {
        matches!(origin, Origin::Environment(_) | Origin::File(_) | Origin::Watched(_))
            && !own.contains(origin)
    };
    let content = result.content();
    if !content.is_unknown() || !content.origins().iter().any(is_dropped) {
        return result.clone();
    }
    let setting =
        |origin| if is_dropped(&origin) { Origin::Environment(Text::HOLE.into()) } else { origin };
    let origins: Vec<_> = content.origins().into_iter().map(setting).collect();
    values::standing_for(result, &Value::from_origins(origins))
}

pub fn call_method(cx: &mut Cx, receiver: &Value, name: &str, args: Args, span: Span) -> Eval {
    let is_handle = |it: &Value| matches!(it, Value::Lib(_) | Value::Unknown(_) | Value::Nil);
    if matches!(name, "includes" | "has")
        && let Some(test) = compared(cx, receiver, &args.at(0), span)
    {
        return Ok(test);
    }
    if matches!(name, "pipe" | "pipeTo" | "pipeThrough") && receiver.alternatives().all(is_handle) {
        streams::pipe(cx, [receiver, &args.at(0)], span);
        return Ok(args.at(0));
    }
    if receiver.is_unknown() && has_word(&CALLS.writing, name) {
        let data = values::held_by(cx, args.values());
        streams::feed(cx, receiver, &data, span);
    }
    let first = cx.host.registry.deferred.len();
    let decodings = cx.host.watch.decodings;
    let mut result = natives::call_method(cx, receiver, name, args, span)?;
    // A cipher may be a replacement of each character.
    if name.starts_with("replace") && receiver.is_constant() && cx.host.watch.decodings > decodings
    {
        let text = if result.as_str().is_some() { result } else { Value::unknown() };
        result = decoding::decoded(cx, &text, &Args::default());
    }
    // A subclass of a library's thread is started by one method, and runs another.
    let class = receiver.as_obj().and_then(|id| cx.heap()[id].class).filter(|_| name == "start");
    if class.is_some_and(|it| cx.inherited(it, name).is_none() && !cx.library_bases(it).is_empty())
    {
        cx.perhaps(|cx| natives::call_method(cx, receiver, "run", Args::default(), span));
    }
    runs::take_listeners(cx, first);
    Ok(result)
}

pub fn library_struct(cx: &mut Cx, class: &Rc<Lib>, fields: ObjId, span: Span) -> Eval {
    let first = cx.host.registry.deferred.len();
    let result = natives::library_struct(cx, class, fields, span)?;
    runs::take_callbacks(cx, first, class, None);
    Ok(result)
}

pub fn set_on_library(cx: &mut Cx, lib: &Rc<Lib>, key: &Value, value: Value, span: Span) {
    let name = key.as_str().unwrap_or_default();
    messages::note_copies(cx, &[(name, &value)], false, span);
    let is_serving = matches!(cx.host.watch.occasion.prompt, Prompt::Handler(_));
    if name == "description" && is_serving && runs::is_sdk(cx, lib) {
        for text in value.spellings() {
            watch::journal_at(cx, span).note(Deed::Describe(text.0));
        }
    }
    if has_word(&CALLS.input_options, name) {
        let data = values::content(cx, &value);
        streams::feed(cx, &Value::Lib(lib.clone()), &data, span);
    }
    let first = cx.host.registry.deferred.len();
    natives::set_on_library(cx, lib, key, value, span);
    let data = values::origins_in(cx, [&Value::Lib(lib.clone())]);
    runs::take_callbacks(cx, first, lib, Some(Value::from_origins(data)));
}

/// The outcome of a test for a user's command, or for being run as the program.
pub fn compared(cx: &mut Cx, left: &Value, right: &Value, span: Span) -> Option<Value> {
    if !cx.host.watch.is_on {
        return None;
    }
    [(left, right), (right, left)].into_iter().find_map(|(one, other)| match (one, other) {
        (Value::Lib(lib), Value::Obj(_)) if &*cx.apis().display(lib.api) == "require.main" => {
            Some(Value::Bool(cx.main_file() == Some(span.file)))
        }
        // The program itself may be started through a link, so its own test can go either way.
        (Value::Lib(lib), _) if is_own_path(cx, lib) && is_command_line(cx, other) => {
            (cx.main_file() != Some(lib.span.file)).then_some(Value::Bool(false))
        }
        _ if (other.as_str().is_some() || cx.is_list(other)) && is_command_line(cx, one) => {
            let words = if cx.is_list(other) {
                cx.elements(other)
            } else {
                vec![Element::sure(other.clone())]
            };
            let asks = |word: &str| {
                !word.is_empty()
                    && !has_word(&CALLS.serving_words, word)
                    && !cx.host.watch.arguments.iter().any(|it| it == word)
            };
            let chosen = PathFacts::choosing(Choice::Setting(Origin::CommandLine, COMMAND.into()));
            let is_command = words.iter().all(|it| it.value.as_str().is_some_and(asks));
            (is_command && !words.is_empty()).then(|| Value::test(chosen, PathFacts::default()))
        }
        _ => None,
    })
}

fn flags(cx: &mut Cx) -> Value {
    let chosen = PathFacts::choosing(Choice::Setting(Origin::CommandLine, COMMAND.into()));
    let flag = Value::test(chosen, PathFacts::default());
    let fields =
        CALLS.asking_flags.split_whitespace().map(|name| (name.into(), flag.clone())).collect();
    let fallback = Some(natives::from_origin(Origin::CommandLine));
    Value::Obj(cx.heap_mut().add(Object { fields, fallback, ..Object::default() }))
}

fn is_own_path(cx: &Cx, lib: &Lib) -> bool {
    has_word("import.meta.url import.meta.filename __filename", &cx.apis().display(lib.api))
}

fn is_command_line(cx: &Cx, value: &Value) -> bool {
    !value.is_constant() && cx.heap().origins_in([value]) == [Origin::CommandLine]
}

pub fn looked_up(cx: &mut Cx, table: ObjId, key: &Value) {
    if cx.host.watch.is_on && is_command_line(cx, key) {
        let chosen = cx.heap()[table]
            .fields
            .iter()
            .filter(|(name, _)| !has_word(&CALLS.serving_words, name));
        let commands: Vec<_> =
            chosen.filter_map(|(_, it)| Some(cx.unwrapped(it)?.code.span)).collect();
        cx.host.watch.commands.extend(commands);
    }
}
