//! Applies the library models to members and calls.

use std::rc::Rc;

use super::{
    disguises, dispatch, escapes, formats, held, indirect, methods, select, settings, unmodelled,
};
use crate::eval::domain::{
    Args, Chars, Element, Known, Lib, Link, ObjId, Sort, Traits, Unknown, Value,
};
use crate::eval::interp::{Eval, IN_ERROR, Phase};
use crate::eval::rooms::Cx;
use crate::eval::{limits, mcp, sinks, web};
use crate::facts::{Origin, Text};
use crate::lang::Modules;
use crate::models::{Clears, Computation, Gives, Model, Selector, SinkKind, SinkModel};
use crate::source::Span;

/// A call of a library function.
pub struct Call<'c> {
    pub callee: &'c Rc<Lib>,
    pub args: &'c Args,
    pub span: Span,
}

pub fn library_member(cx: &mut Cx, lib: &Rc<Lib>, name: &str, span: Span) -> Value {
    if let Some(state) = lib.state {
        cx.note_read(state, name);
        if let Some(value) = cx.heap()[state].fields.get(name) {
            return value.clone();
        }
    }
    if !cx.apis().is_on_instance(lib.api)
        && let Some(stored) = held::stored_on_module(cx, lib, name)
    {
        return stored;
    }
    if name == "default"
        && cx.lang().modules == Modules::Exports
        && !cx.apis().is_on_instance(lib.api)
    {
        return Value::Lib(lib.clone());
    }
    let api = cx.apis_mut().member(lib.api, name);
    let models = cx.apis().models(api);
    if models.is_empty() {
        if let Some(reflected) = disguises::reflected_member(cx, lib, name, span) {
            return reflected;
        }
        if let Some(given) = lib.args.keyword(name) {
            return given.clone();
        }
        if cx.lang().environment_members && settings::is_environment(cx, lib) {
            return settings::environment_variable(cx, &Value::str(name), Value::Nil, span);
        }
        let is_shaped = |it: &Value| matches!(it, Value::Obj(_) | Value::Func(_));
        if let Some(content) = lib
            .content
            .as_ref()
            .filter(|it| is_shaped(it) || it.holds_objects() && cx.phase() == Phase::Tracing)
            && let Some(inner) = cx
                .member(content, name, span)
                .ok()
                .filter(|inner| !inner.is_nil() && !matches!(inner, Value::Unknown(_)))
        {
            return inner;
        }
    }
    let receiver = (lib.chain().count() < limits::CHAIN).then(|| lib.clone());
    let member =
        Rc::new(Lib { receiver, content: present_content(cx, lib), ..Lib::named(api, span) });
    if let Some(constant) = models.iter().find_map(|model| model.constant.as_deref()) {
        return Value::str(constant);
    }
    if models.iter().any(|model| model.property) {
        return call_library(cx, &member, Args::default(), span).unwrap_or_default();
    }
    Value::Lib(member)
}

/// What a value stands for, after any setter changed it.
pub fn present_content(cx: &Cx, lib: &Lib) -> Option<Value> {
    let changed = lib.state.and_then(|state| cx.heap()[state].fields.get("%content"));
    changed.or(lib.content.as_ref()).cloned()
}

pub fn library_index(cx: &mut Cx, lib: &Rc<Lib>, key: &Value, span: Span) -> Value {
    if settings::is_environment(cx, lib) {
        let value = settings::environment_variable(cx, key, Value::Nil, span);
        return if cx.lang().missing_keys_throw { value.non_nil() } else { value };
    }
    if let Some(reflected) = disguises::reflected_index(cx, lib, key, span) {
        return reflected;
    }
    match (&lib.content, key) {
        (_, Value::Str(name)) if cx.lang().keys_are_members && cx.apis().is_known(lib.api) => {
            library_member(cx, lib, name, span)
        }
        (Some(content @ (Value::Obj(_) | Value::Input(_) | Value::Tuple(_))), _)
            if !cx.apis().is_known(lib.api) || content.is_tainted() =>
        {
            cx.index(content, key, span).unwrap_or_default()
        }
        (_, Value::Str(name))
            if cx.lang().keys_are_members
                || lib.state.is_some_and(|state| cx.heap()[state].fields.contains_key(name)) =>
        {
            library_member(cx, lib, name, span)
        }
        // Type arguments leave a generic function what it was.
        (None, _) if cx.lang().structs && cx.module_of(lib) != "global" => {
            Lib { args: Args::of([key.clone()]), ..Lib::clone(lib) }.into()
        }
        _ => {
            let args = if let Value::Tuple(values) = key {
                Args::of(values.iter().cloned())
            } else {
                Args::of([key.clone()])
            };
            let element = match library_member(cx, lib, "[]", span) {
                Value::Lib(element) => Lib { args, ..Lib::clone(&element) }.into(),
                other => other,
            };
            held::or_stored_under(cx, element, lib, key)
        }
    }
}

pub fn set_on_library(cx: &mut Cx, lib: &Rc<Lib>, key: &Value, value: Value, span: Span) {
    cx.touch_all(&value);
    // `[]=` models any store, and `name=` the store of one property.
    let named = key.as_str().map(|name| cx.apis_mut().member(lib.api, &format!("{name}=")));
    for api in named.into_iter().chain([cx.apis_mut().member(lib.api, "[]=")]) {
        if !cx.apis().models(api).is_empty() {
            let setter = Rc::new(Lib { receiver: Some(lib.clone()), ..Lib::named(api, span) });
            let _ = call_library(cx, &setter, Args::of([key.clone(), value.clone()]), span);
        }
    }
    if value.is_callable()
        && key.as_str().is_some_and(|name| name.starts_with("on") || cx.lang().functional_options)
    {
        escapes::run_callbacks(cx, &Args::of([value.clone()]), &Value::unknown(), span);
    }
    held::store_on_stateless(cx, lib, key, &value, span);
    // A modelled table that is emptied is still that table.
    let property = key.as_str().map(|name| cx.apis_mut().member(lib.api, name));
    if let Some(state) = lib
        .state
        .filter(|_| value.is_callable() || !property.is_some_and(|api| cx.apis().is_known(api)))
    {
        cx.set(&Value::Obj(state), key, value, span);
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

pub fn call_library(cx: &mut Cx, callee: &Rc<Lib>, args: Args, span: Span) -> Eval {
    let models = cx.models_of(callee);
    let mut args = args;
    if cx.lang().pointers {
        args.positional.iter_mut().for_each(|it| it.value = cx.dereferenced(&it.value));
    }
    let call = Call { callee, args: &args, span };
    if let Some(value) = indirect::context_value(cx, &call) {
        return Ok(value);
    }
    if let Some(result) = web::apply_http_roles(cx, &models, &call)? {
        return Ok(if matches!(result, Value::Unknown(_)) {
            held::or_held(cx, result, &call)
        } else {
            result
        });
    }
    if models.iter().any(|model| model.parses_query) {
        sinks::note_inspected(cx, &args.at(0));
    }
    if models.iter().all(|model| model.http.is_some() || model.parses_query) {
        mcp::notice_handed_server(cx, &call);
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
            produced = reach_sink_with_losses(cx, sink, &call).or(produced);
            if sink.kind == SinkKind::Stdout && select(cx, &sink.unless, &call).is_some() {
                held::fill_arguments(cx, &args, "print", true, span);
            }
        }
        if value.is_none() {
            value = modelled_value(cx, model, &call)?;
        }
    }
    let gives = models.iter().find_map(|model| model.gives).filter(|_| value.is_none());
    let produced = gives.map(|gives| self::given(cx, gives, &call)).or(produced);
    let returns = models.iter().find_map(|model| model.returns.as_deref());
    let api = cx.result_type(callee);
    let is_bare = returns.is_none()
        && (value.is_some()
            || matches!(
                gives,
                Some(
                    Gives::Unknown
                        | Gives::Folder
                        | Gives::ClientInput
                        | Gives::Headers
                        | Gives::ArchiveEntries
                )
            ));
    let handed = models
        .iter()
        .find_map(|model| model.hands.as_deref())
        .map(|path| cx.instance_of(path, produced.clone(), span));
    if let Some(data) = handed.or_else(|| {
        produced
            .clone()
            .filter(|_| value.is_none() && !matches!(gives, Some(Gives::Plain | Gives::Unknown)))
    }) {
        escapes::run_callbacks(cx, &args, &data, span);
    }
    let content =
        value.or(produced).or_else(|| callee.content.clone().filter(|_| returns == Some("self")));
    if let Some(value) = content.clone().filter(|_| is_bare) {
        return Ok(value);
    }
    let state = callee
        .receiver
        .as_ref()
        .filter(|_| returns == Some("self"))
        .and_then(|receiver| receiver.state)
        .or_else(|| Some(cx.heap_mut().add_empty()));
    Ok(Lib {
        api,
        receiver: Some(callee.clone()),
        args,
        content,
        state,
        truthy: gives == Some(Gives::Error),
        span,
    }
    .into())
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
                value.with_losses(&cx.losses_in(
                    [value],
                    "it is held by an object that a library made",
                    span,
                ))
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
        Some(Computation::Builtin(builtin)) => dispatch::builtin(cx, builtin, call).map(Some),
        Some(Computation::Method { name, of, with }) => {
            let (receiver, rest) = match select(cx, of, call) {
                Some(receiver) => (receiver, call.args.clone()),
                None => (call.args.at(0), call.args.skip(1)),
            };
            let rest = select(cx, with, call).map_or(rest, |with| Args::of([with]));
            let result = cx.each(&receiver.content(), |cx, receiver| {
                Ok(methods::data_method(cx, &receiver, name, &rest, call.span)?
                    .unwrap_or_else(Value::unknown))
            });
            result.map(Some)
        }
        Some(Computation::Calls { function, with }) => select(cx, function, call)
            .map(|function| {
                call_through(cx, &function, with.as_ref(), model.returns.is_some(), call)
            })
            .transpose(),
        Some(Computation::Passes(value)) => Ok(select(cx, value, call)),
        Some(Computation::Clears(clears, value)) => {
            let value = select(cx, value, call).unwrap_or_else(|| call.args.at(0));
            Ok(Some(cleared(cx, &value, *clears, call.span)))
        }
        None => Ok(None),
    }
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
    let named = call
        .args
        .named
        .iter()
        .filter(|(_, value)| with.is_some() && !value.same(function))
        .cloned()
        .collect();
    let mut given = Args { positional, named, more_named: call.args.more_named.clone() };
    if let Some(keywords) = call.args.keyword("kwargs") {
        given.more_named = Some(keywords.clone());
        given.positional.retain(|it| it.is_sure() || it.value.is_tainted());
    }
    if with.is_none() {
        held::hold(cx, call);
    }
    let result = cx.call(function, given.clone(), call.span);
    if is_task {
        cx.also_later(function, given, true, call.span);
    }
    result
}

pub fn cleared(cx: &mut Cx, value: &Value, clears: Clears, span: Span) -> Value {
    let only =
        |allowed: &str| Chars::matching(|c| !c.is_ascii_alphanumeric() && !allowed.contains(c));
    let (link, known) = match clears {
        Clears::Everything => return cx.number_from(std::slice::from_ref(value), span),
        Clears::Shell => (Link::Rewritten, Known::with(Traits::SHELL_QUOTED, span)),
        Clears::Sql => (Link::Rewritten, Known::with(Traits::SQL_QUOTED, span)),
        Clears::Regex => (Link::Rewritten, Known::with(Traits::REGEX_ESCAPED, span)),
        Clears::UrlComponent => (Link::Rewritten, Known::without(only("-_.!~*'()%"), span)),
        Clears::Symbols => (Link::Rewritten, Known::without(only("_=+"), span)),
        Clears::Markup => (Link::Rewritten, Known::without(Chars::of("<>\"'"), span)),
        Clears::Folders => (Link::Slice, Known::without(Chars::of("/\\"), span)),
        Clears::Path => (Link::Rewritten, Known::with(Traits::CONFINED, span)),
        Clears::Host => (Link::Rewritten, Known::with(Traits::HOST_FIXED, span)),
        Clears::Literal => return formats::serialized(cx, value, span),
        Clears::Nothing => (Link::Decoded, Known::default()),
    };
    let value = &if clears == Clears::Nothing { value.clone() } else { value.without_losses() };
    match value {
        Value::Str(text) if clears == Clears::Folders => {
            Value::str(text.rsplit('/').next().unwrap_or_default())
        }
        // The text is one word now, so its own quotes mean nothing to this shell.
        Value::Text(_) if clears == Clears::Shell && value.is_tainted() => {
            let escaped = Known::with(Traits::SHELL_SINGLE_ESCAPED, span);
            let inner = cx.derive_all(value, link, "word", &escaped);
            let parts = inner.parts().iter().map(|part| match part {
                Value::Str(text) => Value::str(&text.replace('\'', "'\\''")),
                other => other.clone(),
            });
            Value::concat([Value::str("'"), Value::concat(parts), Value::str("'")])
        }
        Value::Obj(_) => {
            let elements = cx.elements(value).into_iter().map(|element| {
                if clears == Clears::Shell && matches!(element.value, Value::Text(_)) {
                    return element.holding(cleared(cx, &element.value, clears, span));
                }
                element.holding(cx.derive_all(&element.value, link, &format!("{clears:?}"), &known))
            });
            let elements = elements.collect();
            cx.list(elements)
        }
        _ => cx.derive_all(&value.content(), link, &format!("{clears:?}"), &known),
    }
}

fn given(cx: &mut Cx, gives: Gives, call: &Call) -> Value {
    let from = |origin| Value::from_origins(vec![origin]);
    match gives {
        Gives::Plain => Value::from_origins(
            call.callee.content.as_ref().map(Value::origins).unwrap_or_default(),
        )
        .without_losses(),
        Gives::Unknown => cx.lost(&call.callee.content, "it passes through reflection", call.span),
        Gives::Error => Value::concat(
            call.args
                .values()
                .take(2)
                .map(|part| part.map_inputs(&mut |_| Value::unknown()))
                .chain([cx.lost(call.args.values(), IN_ERROR, call.span)])
                .collect::<Vec<_>>(),
        ),
        Gives::Folder => Unknown { truthy: true, sort: Sort::Path, ..Unknown::default() }.into(),
        Gives::VariableName => from(Origin::Environment(Text::HOLE.into())),
        Gives::Network => from(Origin::Network(None)),
        Gives::File => from(Origin::File(
            call.callee.content.clone().unwrap_or_else(|| call.args.at(0)).sketch(),
        )),
        Gives::Database => from(Origin::Database),
        Gives::Process => from(Origin::Process),
        Gives::Clock => from(Origin::Clock),
        Gives::Random => from(Origin::Random),
        Gives::CommandLine => from(Origin::CommandLine),
        Gives::ClientIdentity => from(Origin::ClientIdentity),
        Gives::StackTrace => from(Origin::StackTrace),
        Gives::Headers => Value::Input(cx.new_input(
            Origin::Header(String::new()),
            call.span,
            "a header of the client's request",
        )),
        Gives::ClientInput => {
            let name = cx.name_of(call.callee).to_owned();
            Value::Input(cx.new_input(
                Origin::Argument(format!("({name})")),
                call.span,
                &format!("the client's `{name}` data"),
            ))
        }
        Gives::ArchiveEntries if cx.phase() == Phase::Tracing => {
            let entries = cx.new_input(
                Origin::Argument("(archive entry)".into()),
                call.span,
                "the name of an entry in an archive",
            );
            entries.knowing(&Known::described(Traits::ARCHIVE_ENTRY)).into()
        }
        Gives::ArchiveEntries => Value::unknown(),
    }
}
