//! Applies the library models to calls.

use std::rc::Rc;

use super::values::{from_origin, random_token};
use super::{
    Method, clearing, clients, dispatch, escapes, held, indirect, methods, paths, select, shipped,
    unmodelled,
};
use crate::eval::domain::{Args, Element, Known, Lib, ObjId, Sort, Traits, Unknown, Value};
use crate::eval::interp::{Eval, IN_ERROR, Phase};
use crate::eval::rooms::Cx;
use crate::eval::{guards, mcp, sinks, web};
use crate::facts::Origin;
use crate::models::{Builtin, Clears, Computation, Gives, Model, Selector, SinkKind, SinkModel};
use crate::source::Span;

/// Results that are not wrapped in an instance of a library's type.
const BARE: [Gives; 5] =
    [Gives::Unknown, Gives::Folder, Gives::ClientInput, Gives::Headers, Gives::ArchiveEntries];

/// A call of a library function.
pub struct Call<'c> {
    pub callee: &'c Rc<Lib>,
    pub args: &'c Args,
    pub span: Span,
}

impl Call<'_> {
    /// The state of the nearest instance that the callee was reached from.
    pub fn state(&self) -> Option<ObjId> {
        self.callee.chain().find_map(|lib| lib.state)
    }
}

/// A literal of a library's struct keeps its fields, and gets its methods from the type.
pub fn library_struct(cx: &mut Cx, class: &Rc<Lib>, id: ObjId, span: Span) -> Eval {
    let args =
        Args { named: cx.heap()[id].fields.clone().into_iter().collect(), ..Args::default() };
    let instance = Lib { args: args.clone(), ..cx.typed_instance(class, None, span) };
    let is_modelled = !cx.models_of(class).is_empty();
    let library_part =
        if is_modelled { call_library(cx, class, args.clone(), span)? } else { instance.into() };
    cx.host.web.note_struct(&library_part, id);
    cx.heap_mut().edit(id).fallback = Some(library_part);
    if !is_modelled && cx.phase() == Phase::Discovering {
        escapes::run_callbacks(cx, &args, &Value::unknown(), span);
    }
    Ok(Value::Obj(id))
}

pub fn call_library(cx: &mut Cx, callee: &Rc<Lib>, mut args: Args, span: Span) -> Eval {
    let models = cx.models_of(callee);
    if cx.lang().pointers {
        args.positional.iter_mut().for_each(|it| it.value = cx.dereferenced(&it.value));
    }
    let call = Call { callee, args: &args, span };
    if let Some(result) = mcp::call_on_subclass(cx, &call) {
        return result;
    }
    if let Some(value) = indirect::context_value(cx, &call) {
        return Ok(value);
    }
    if let Some(result) = web::apply_http_roles(cx, &models, &call)? {
        let is_unknown = matches!(result, Value::Unknown(_));
        return Ok(if is_unknown { held::or_held(cx, result, &call) } else { result });
    }
    if models.iter().any(|model| model.parses_query) {
        sinks::note_inspected(cx, &args.at(0));
    }
    if models.iter().all(|model| model.http.is_some() || model.parses_query) {
        mcp::notice_handed_server(cx, &call);
        mcp::note_sending(cx, &call);
        return unmodelled::call_unmodelled(cx, &call);
    }
    if !models.iter().any(|model| model.is_harmless()) {
        cx.may_throw_about(args.values(), span);
    }
    let (mut value, mut produced) = (None, None);
    for &model in models.iter() {
        if let Some(result) = mcp::apply_protocol_roles(cx, model, &call)? {
            return Ok(result);
        }
        if let Some(sink) = &model.sink {
            let is_request = sink.kind == SinkKind::Request;
            let doubt = is_request.then(|| guards::screening_doubt(cx, &call)).flatten();
            produced =
                cx.doubting(doubt, |cx| reach_sink_with_losses(cx, sink, &call)).or(produced);
            if sink.kind == SinkKind::Stdout && select(cx, &sink.unless, &call).is_some() {
                held::fill_arguments(cx, &args, "print", true, span);
            }
        }
        if model.connects {
            mcp::note_connection(cx, &call);
        }
        if value.is_none() {
            value = modelled_value(cx, model, &call)?;
        }
    }
    mcp::note_forwarding(cx, span);
    let lists = models.iter().find_map(|model| model.lists.as_ref());
    if let Some(files) = lists.and_then(|lists| shipped::listing(cx, lists, &call)) {
        return Ok(files);
    }
    let asks_database =
        |it: &&Model| it.sink_kind() == Some(SinkKind::Query) || it.gives == Some(Gives::Database);
    if models.iter().any(asks_database) {
        guards::note_lookup(cx, &call);
    }
    let gives = models.iter().find_map(|model| model.gives).filter(|_| value.is_none());
    let produced = gives.map(|gives| given(cx, gives, &call)).or(produced);
    let returns = models.iter().find_map(|model| model.returns.as_deref());
    let api = cx.result_type(callee);
    let is_bare =
        returns.is_none() && (value.is_some() || gives.is_some_and(|it| BARE.contains(&it)));
    let hands = models.iter().find_map(|model| model.hands.as_deref());
    let handed = hands.map(|path| cx.instance_of(path, produced.clone(), span));
    let hands_data = value.is_none() && !matches!(gives, Some(Gives::Plain | Gives::Unknown));
    if let Some(data) = handed.or_else(|| produced.clone().filter(|_| hands_data)) {
        escapes::run_callbacks(cx, &args, &data, span);
    }
    let content =
        value.or(produced).or_else(|| callee.content.clone().filter(|_| returns == Some("self")));
    if let Some(value) = content.clone().filter(|_| is_bare) {
        return Ok(value);
    }
    let itself = callee.receiver.as_ref().filter(|_| returns == Some("self"));
    let state = itself.and_then(|it| it.state).or_else(|| Some(cx.heap_mut().add_empty()));
    let is_path = models.iter().any(|it| matches!(it.builtin(), Some(Builtin::Path(_))));
    let (receiver, truthy) =
        (Some(callee.clone()), is_path || matches!(gives, Some(Gives::Error | Gives::Token)));
    Ok(Lib { api, receiver, args, content, state, truthy, span }.into())
}

/// A sink sees input where it was lost, and text where an object converts to it.
fn reach_sink_with_losses(cx: &mut Cx, model: &SinkModel, call: &Call) -> Option<Value> {
    let is_judged =
        !matches!(model.kind, SinkKind::Log | SinkKind::Stdout | SinkKind::Probe | SinkKind::Send);
    if cx.phase() != Phase::Tracing || !is_judged {
        return sinks::reach_sink(cx, model, call);
    }
    let (mut args, span) = (call.args.clone(), call.span);
    if let Some(first) = args.positional.first_mut() {
        first.value = first.value.map(|value| match value {
            Value::Obj(id) if cx.converts(*id) => cx.converted(*id, span).unwrap_or_default(),
            Value::Lib(lib)
                if lib.content.as_ref().is_some_and(Value::holds_objects)
                    && !cx.apis().is_known(lib.api) =>
            {
                let what = "it is held by an object that a library made";
                value.with_losses(&cx.losses_in([value], what, span))
            }
            other => other.clone(),
        });
    }
    let mut callee = call.callee.clone();
    if cx.heap().origins_in(args.values().chain(&callee.content)).iter().any(Origin::is_lost) {
        args = cx.recovered_args(&args);
        let content = callee.content.as_ref().map(|it| cx.recovered(it, &mut Vec::new()));
        callee = Rc::new(Lib { content, ..Lib::clone(&callee) });
    }
    sinks::reach_sink(cx, model, &Call { callee: &callee, args: &args, span })
}

fn modelled_value(cx: &mut Cx, model: &Model, call: &Call) -> Eval<Option<Value>> {
    match &model.result {
        Some(Computation::Builtin(builtin)) => {
            let value = dispatch::builtin(cx, builtin, call)?;
            Ok((!builtin.kind.only_observes()).then_some(value))
        }
        Some(Computation::Method { name, of, with }) => {
            let (receiver, rest) = match select(cx, of, call) {
                Some(receiver) => (receiver, call.args.clone()),
                None => (call.args.at(0), call.args.skip(1)),
            };
            let rest = select(cx, with, call).map_or(rest, |with| Args::of([with]));
            let method = Method { name, args: &rest, span: call.span };
            let receiver = receiver.content();
            if rest.get(0).is_some()
                && let Some(result) = methods::on_all_spellings(cx, &receiver, method)?
            {
                return Ok(Some(result));
            }
            let result = cx.each(&receiver, |cx, receiver| {
                Ok(methods::data_method(cx, &receiver, method)?.unwrap_or_else(Value::unknown))
            });
            result.map(Some)
        }
        Some(Computation::Calls { function, with }) => {
            let Some(function) = select(cx, function, call) else { return Ok(None) };
            call_through(cx, &function, with.as_ref(), model.returns.is_some(), call).map(Some)
        }
        Some(Computation::Passes(value)) => Ok(select(cx, value, call)),
        Some(Computation::Clears(clears, value)) => {
            let value = select(cx, value, call).unwrap_or_else(|| call.args.at(0));
            if *clears == Clears::Folders
                && let Some(name) = paths::constant_name(cx, &value, call)
            {
                return Ok(Some(name));
            }
            let kept = kept_by(cx, model, call);
            Ok(Some(clearing::cleared_but(cx, &value, *clears, &kept, call.span)))
        }
        None => Ok(None),
    }
}

fn kept_by(cx: &mut Cx, model: &Model, call: &Call) -> String {
    let Some(keeps) = &model.keeps else { return String::new() };
    if select(cx, &keeps.unless, call).is_some_and(|it| !matches!(it, Value::Bool(false))) {
        return String::new();
    }
    select(cx, &keeps.at, call).map_or_else(|| keeps.characters.clone(), |it| it.sketch())
}

fn call_through(
    cx: &mut Cx,
    function: &Value,
    with: Option<&Selector>,
    is_task: bool,
    call: &Call,
) -> Eval {
    let given = select(cx, with, call);
    let positional =
        given.map_or_else(|| vec![Element::many(Value::unknown())], |given| cx.elements(&given));
    let mut named = call.args.named.clone();
    named.retain(|(_, value)| with.is_some() && !value.same(function));
    let mut given = Args { positional, named, more_named: call.args.more_named.clone() };
    if let Some(keywords) = call.args.keyword("kwargs") {
        given.more_named = Some(keywords.clone());
        given.positional.retain(|it| it.is_sure() || it.value.is_tainted());
    }
    if with.is_none() {
        held::hold(cx, call);
    }
    cx.host.registry.tasks_running += u32::from(is_task);
    let result = cx.call(function, given.clone(), call.span);
    cx.host.registry.tasks_running -= u32::from(is_task);
    if is_task {
        cx.also_later(function, given, true, call.span);
        if let Ok(error) = &result
            && cx.lang().multiple_results
        {
            clients::keep_first_error(cx, error, call);
        }
    }
    result
}

fn given(cx: &mut Cx, gives: Gives, call: &Call) -> Value {
    let (content, span) = (&call.callee.content, call.span);
    match gives {
        Gives::Plain => {
            let origins = content.as_ref().map(Value::origins).unwrap_or_default();
            Value::from_origins(origins).without_losses()
        }
        Gives::Unknown => cx.lost(content, "it passes through reflection", span),
        Gives::Error => {
            let lost = cx.lost(call.args.values(), IN_ERROR, span);
            let without_input = |part: &Value| part.map_inputs(&mut |_| Value::unknown());
            Value::concat(call.args.values().take(2).map(without_input).chain([lost]))
        }
        Gives::Folder => Unknown { truthy: true, sort: Sort::Path, ..Unknown::default() }.into(),
        Gives::VariableName => from_origin(super::environment::any_name()),
        Gives::Network => from_origin(Origin::Network(None)),
        Gives::File => {
            let path = content.clone().unwrap_or_else(|| call.args.at(0));
            from_origin(Origin::File(path.sketch()))
        }
        Gives::Database => from_origin(Origin::Database),
        Gives::Process => from_origin(Origin::Process),
        Gives::Clock => from_origin(Origin::Clock),
        Gives::Random => from_origin(Origin::Random),
        Gives::Token => random_token(),
        Gives::CommandLine => from_origin(Origin::CommandLine),
        Gives::ClientIdentity => from_origin(Origin::ClientIdentity),
        Gives::StackTrace => from_origin(Origin::StackTrace),
        Gives::Headers => {
            let note = "a header of the client's request";
            Value::Input(cx.new_input(Origin::Header(String::new()), span, note))
        }
        Gives::ClientInput => {
            let name = cx.name_of(call.callee).to_owned();
            let origin = Origin::Argument(format!("({name})"));
            Value::Input(cx.new_input(origin, span, &format!("the client's `{name}` data")))
        }
        Gives::ArchiveEntries if cx.phase() == Phase::Tracing => {
            let origin = Origin::Argument("(archive entry)".into());
            let entries = cx.new_input(origin, span, "the name of an entry in an archive");
            entries.knowing(&Known::described(Traits::ARCHIVE_ENTRY)).into()
        }
        Gives::ArchiveEntries => Value::unknown(),
    }
}
