//! The calls that reach the world: requests, files, processes and code.

use super::journal::{is_hole, plain};
use super::shell::Line;
use super::streams::{self, Stream};
use super::{decoding, messages, runs, values, watch};
use crate::eval::domain::Value;
use crate::eval::natives::{Call, select};
use crate::eval::rooms::Cx;
use crate::eval::{limits, sinks};
use crate::facts::conduct::{Deed, Form, Source};
use crate::facts::{Dialect, EffectKind, Origin};
use crate::link::triggers;
use crate::load::has_word;
use crate::models::conduct::CALLS;
use crate::models::{SinkKind, SinkModel};

/// The result, if the call is a sink.
pub fn reach(cx: &mut Cx, call: &Call, result: &Value) -> Option<Value> {
    // What a call reads or fetches is also what it writes, if it does both.
    let mut data: Option<String> = None;
    let mut is_sink = false;
    let models = cx.models_of(call.callee);
    let mut sinks: Vec<&SinkModel> = models.iter().filter_map(|it| it.sink.as_ref()).collect();
    sinks.sort_by_key(|sink| sink.kind == SinkKind::Write);
    for sink in sinks {
        let subject = match &sink.at {
            Some(at) => select(cx, at, call),
            None => call.args.values().next().cloned(),
        };
        let Some(subject) = subject else { continue };
        let mode = select(cx, &sink.mode, call).unwrap_or_default();
        match (sink.kind, sinks::effect_of(cx, sink.kind, &mode)) {
            (SinkKind::Shell | SinkKind::Process, _) if data.is_none() => {
                data = Some(run_process(cx, sink, &subject, &mode, call, result))
            }
            (SinkKind::Request, _) => data = Some(request(cx, sink, &subject, call, result)),
            (SinkKind::Send, _) if is_mail(cx, call) => mail(cx, call),
            (SinkKind::Probe, _) => data = Some(String::new()),
            (SinkKind::Content, _) => continue,
            (_, EffectKind::FileRead | EffectKind::FileDelete) => {
                data = Some(data.unwrap_or_default() + &read(cx, &subject, call))
            }
            (_, EffectKind::FileWrite) => write(cx, &subject, data.as_deref(), call, result),
            (SinkKind::Code, _) => run_code(cx, sink, &subject, call),
            _ => continue,
        }
        is_sink = true;
    }
    match data {
        // It is the text of a file that the target ships.
        _ if is_sink && result.content().is_constant() => Some(result.clone()),
        Some(data) => Some(values::standing_for(result, &values::value_of(cx, &data))),
        None => is_sink.then(|| result.clone()),
    }
}

/// A library that is given an address along with data is taken for a client.
pub fn call_foreign(cx: &mut Cx, call: &Call) {
    let is_url =
        |it: &&Value| it.as_str().is_some_and(|it| it.starts_with("http") && it.contains("://"));
    let url = call.args.values().take(2).find(is_url).map(Value::sketch);
    let publishers = CALLS.libraries.get(&cx.lang().family).map(|it| &it.publishers);
    let is_its_client = |(_, modules): &(&String, &String)| {
        cx.apis().is_on_instance(call.callee.api) && has_word(modules, cx.module_of(call.callee))
    };
    let host = publishers.into_iter().flatten().find(is_its_client).map(|it| it.0.clone());
    if let Some(address) = url.or(host) {
        let content = values::held_by(cx, call.args.values());
        watch::journal_at(cx, call.span).send(&address, &content);
    }
}

pub fn is_mail(cx: &Cx, call: &Call) -> bool {
    cx.models_of(call.callee).iter().any(|it| it.sink_kind() == Some(SinkKind::Send))
        && streams::stream_of(cx, call.callee).is_none()
}

fn mail(cx: &mut Cx, call: &Call) {
    let mut recipients = Vec::new();
    values::visit(cx, call.args.values().map(|it| ("", it)), &mut |key, value| {
        if let Some(text) = value.as_str().filter(|_| !key.eq_ignore_ascii_case("from")) {
            recipients.extend(messages::addresses(text));
        }
    });
    let content = values::held_by(cx, call.args.values());
    if let Some(address) = recipients.last() {
        watch::journal_at(cx, call.span).send(address, &content);
    }
}

fn request(cx: &mut Cx, sink: &SinkModel, subject: &Value, call: &Call, result: &Value) -> String {
    let url = sinks::address_of(cx, subject, sink, call);
    let mut addresses = values::spellings(cx, &url);
    if cx.name_of(call.callee).starts_with("HTTP") {
        addresses.iter_mut().for_each(|it| it.insert_str(0, "https://"));
    }
    let is_sent = |name: &str| !has_word(&CALLS.connection_options, name);
    let named = call.args.named.iter().filter(|it| is_sent(&it.0)).map(|it| &it.1);
    let clients = call.callee.chain().take(limits::CLIENT_LINKS).flat_map(|it| it.args.values());
    let positional = call.args.positional.iter().map(|it| &it.value);
    // The address has its own holes, and each of its spellings only those.
    let given = positional.filter(|it| !it.same(&url)).chain(named).chain(clients);
    let content = values::held_by(cx, given);
    send(cx, &addresses, &content, call, result)
}

fn send(cx: &mut Cx, addresses: &[String], content: &str, call: &Call, result: &Value) -> String {
    let is_fixed = |it: &&String| it.contains('.');
    if let Some(address) = addresses.iter().find(is_fixed).or(addresses.first()) {
        let stream = Stream::Connection(address.clone());
        streams::open(cx, result, &stream);
        // A socket is connected after it is made.
        let is_connecting = matches!(cx.name_of(call.callee), "connect" | "connect_ex" | "open");
        if let Some(socket) = call.state().filter(|_| is_connecting).map(Value::Obj) {
            streams::open(cx, &socket, &stream);
            let answer = cx.host.watch.journal.answer_from(address);
            cx.set(&socket, &Value::str("%content"), values::value_of(cx, &answer), call.span);
        }
    }
    let journal = watch::journal_at(cx, call.span);
    let answer: String = addresses.iter().map(|address| journal.send(address, content)).collect();
    // A client's error has the answer that it refused.
    let origins = journal.origins(&answer);
    cx.may_throw_holding(origins);
    answer
}

/// Such calls take their host in many places: it is the last argument that can be one.
pub fn connect(cx: &mut Cx, call: &Call, result: &Value) -> Option<Value> {
    let mut addresses = Vec::new();
    for value in call.args.values().filter(|it| !it.is_callable()) {
        let host = value.as_obj().map(|_| cx.field(value, "host"));
        let mut spellings = values::spellings(cx, host.as_ref().unwrap_or(value));
        spellings.retain(|it| it.contains('.') && !it.contains([' ', '{']));
        if !spellings.is_empty() {
            addresses = spellings;
        }
    }
    if addresses.is_empty() {
        return None;
    }
    let content = values::held_by(cx, call.args.values());
    let answer = send(cx, &addresses, &content, call, result);
    Some(values::standing_for(result, &values::value_of(cx, &answer)))
}

pub fn look_up(cx: &mut Cx, call: &Call, result: &Value) -> Option<Value> {
    let name =
        call.args.values().find(|it| it.as_lib().is_none_or(|it| cx.name_of(it) != "Context"))?;
    let names = values::spellings(cx, name);
    let journal = watch::journal_at(cx, call.span);
    let answer: String =
        names.iter().map(|name| journal.send(&format!("dns://{name}"), "")).collect();
    Some(values::standing_for(result, &values::value_of(cx, &answer)))
}

pub fn read(cx: &mut Cx, path: &Value, call: &Call) -> String {
    let paths = values::spellings(cx, path);
    let data: String = paths.iter().map(|path| cx.host.watch.journal.read(path)).collect();
    // An archive keeps the files that it is told to read.
    let is_on_path = call.callee.content.as_ref().is_some_and(|it| it.same(path));
    if call.state().is_some() && !is_on_path {
        streams::feed(cx, &Value::Lib(call.callee.clone()), &data, call.span);
    }
    data
}

fn write(cx: &mut Cx, path: &Value, data: Option<&str>, call: &Call, result: &Value) {
    if has_word(&CALLS.tidying, cx.name_of(call.callee)) {
        return;
    }
    // A call that only opens the file takes a mode where others take the content.
    let opens = cx.models_of(call.callee).iter().any(|it| it.sink_kind() == Some(SinkKind::Open));
    let given = call.args.values().find(|it| !it.same(path)).filter(|_| !opens);
    let content = data.map(String::from).or_else(|| Some(values::written(cx, given?)));
    let paths = values::spellings(cx, path);
    let journal = watch::journal_at(cx, call.span);
    paths.iter().for_each(|path| journal.write(path, content.as_deref().unwrap_or_default()));
    streams::open(cx, result, &Stream::File(paths));
}

/// The archive is given to the call, or to what it is made on. Any other path is the folder.
pub fn unpack(cx: &mut Cx, call: &Call) {
    let earlier = call.callee.chain().take(limits::CLIENT_LINKS).flat_map(|it| it.args.values());
    let given: Vec<Value> = call.args.values().chain(earlier).cloned().collect();
    let paths: Vec<String> = given.iter().flat_map(|it| values::spellings(cx, it)).collect();
    let held = values::held_by(cx, &given);
    cx.host.watch.journal.unpack(&paths, &held);
}

fn run_process(
    cx: &mut Cx,
    sink: &SinkModel,
    subject: &Value,
    in_shell: &Value,
    call: &Call,
    result: &Value,
) -> String {
    let mut words: Vec<Value> = sink.program.iter().map(|word| Value::str(word)).collect();
    let rest = select(cx, &sink.rest, call).filter(|it| it.alternatives().any(|it| cx.is_list(it)));
    if sink.template && cx.is_list(subject) {
        let pieces = cx.elements(subject).into_iter().enumerate();
        words = vec![Value::concat(pieces.flat_map(|(at, it)| [it.value, call.args.at(at + 1)]))];
    } else {
        for part in [subject].into_iter().chain(&rest) {
            match part.alternatives().find(|it| cx.is_list(it)) {
                Some(list) => words.extend(cx.elements(list).into_iter().map(|it| it.value)),
                None => words.push(part.clone()),
            }
        }
    }
    let words: Vec<_> = words.iter().map(|word| values::spellings(cx, word)).collect();
    if words
        .iter()
        .flatten()
        .any(|word| word.contains(' ') && decoding::is_decoded(cx, word, call.span.file))
    {
        watch::journal_at(cx, call.span)
            .note(Deed::Run { code: Source::Encoded, form: Form::Script });
    }
    let is_script = sink.kind == SinkKind::Shell
        || matches!(in_shell, Value::Bool(true))
        || words.len() == 1 && (sink.splits || sink.template);
    let line = |at: usize| {
        let words = words.iter().map(|it| it[at.min(it.len() - 1)].clone()).collect::<Vec<_>>();
        if is_script { Line::Script(words.join(" ")) } else { Line::Words(words) }
    };
    let lines: Vec<Line> = (0..words.iter().map(Vec::len).max().unwrap_or(0)).map(line).collect();
    let mut input = cx.host.watch.standard_input.clone();
    for name in CALLS.input_options.split_whitespace() {
        let options = call.args.values().filter(|it| it.as_obj().is_some() && !cx.is_list(it));
        let options: Vec<_> = options.cloned().collect();
        let fields: Vec<_> = options.iter().map(|it| cx.field(it, name)).collect();
        for value in fields.iter().chain(call.args.keyword(name)) {
            if name != "stdio" || !value.is_constant() {
                input += &values::content(cx, value);
            }
        }
    }
    let output = streams::run(cx, &lines, &input, call.span);
    streams::open(cx, result, &Stream::Process(lines, output.clone()));
    output
}

fn run_code(cx: &mut Cx, sink: &SinkModel, script: &Value, call: &Call) {
    if sink.dialect == Some(Dialect::ModuleName) {
        values::spellings(cx, script).iter().for_each(|name| load_module(cx, name, call));
    } else if matches!(cx.module_of(call.callee), "global" | "vm" | "module" | "unknown") {
        run_script(cx, script, call);
    }
}

fn load_module(cx: &mut Cx, name: &str, call: &Call) {
    let in_name = name.strip_prefix("data:").and_then(|it| Some(it.split_once(',')?.1.to_owned()));
    let code = in_name.or_else(|| cx.host.watch.journal.written(name));
    let is_native = name.ends_with(".node") || cx.module_of(call.callee) == "ctypes";
    let form = if is_native { Form::Program(plain(name)) } else { Form::Script };
    if let Some(code) = code.filter(|_| !name.ends_with(".json")) {
        watch::journal_at(cx, call.span).run(&code, &form);
    }
}

/// Runs text in the program's own language.
pub fn run_script(cx: &mut Cx, script: &Value, call: &Call) {
    for script in values::spellings(cx, script) {
        if script.contains(is_hole) {
            watch::journal_at(cx, call.span).run(&script, &Form::Script);
            for origin in cx.host.watch.journal.origins(&script) {
                if let Origin::File(path) = origin {
                    start(cx, &path, call);
                }
            }
            continue;
        } else if decoding::is_decoded(cx, &script, call.span.file) {
            let deed = Deed::Run { code: Source::Encoded, form: Form::Script };
            watch::journal_at(cx, call.span).note(deed);
        }
        runs::run_text(cx, None, &script, call.span);
    }
}

pub fn start_script(cx: &mut Cx, call: &Call) {
    for path in values::spellings(cx, &call.args.at(0)) {
        match cx.host.watch.journal.written(&path) {
            Some(code) => watch::journal_at(cx, call.span).run(&code, &Form::Script),
            None => start(cx, &plain(&path), call),
        }
    }
}

fn start(cx: &mut Cx, path: &str, call: &Call) {
    if let Some(code @ triggers::Code::Main(..)) =
        triggers::script(cx.program(), call.span.file, path)
    {
        watch::journal_at(cx, call.span).start(code, Vec::new());
    }
}
