//! Records that a request reached the protocol's handler, and by which way.

use super::request::Arrival;
use super::{defaults, dispatch, middleware, request, sessions};
use crate::eval::domain::{Args, Lib, PathFacts, Value};
use crate::eval::interp::{Ended, Eval, Frame};
use crate::eval::limits;
use crate::eval::natives::Call;
use crate::eval::rooms::Cx;
use crate::models::HttpModel;
use crate::source::Span;

pub fn arrive(cx: &mut Cx, used: &Lib, model: &HttpModel, call: &Call) -> Eval {
    let rows = with_shared_rows(cx, model, call.span);
    if let Some(doubt) = rows.iter().find_map(|it| overridden(cx, it)) {
        dispatch::note_doubt(cx, doubt);
    }
    for row in rows.iter().rev() {
        middleware::apply_guards(cx, row, call)?;
    }
    run_context_function(cx, model, call);
    sessions::judge_sessions(cx, model, call);
    let sdk = defaults::sdk_of(cx, call);
    let sdk_note =
        rows.iter().flat_map(|it| &it.notes).find(|(name, _)| sdk.is_none_or(|it| it == *name));
    let given = call.args.values().filter_map(Value::as_lib).map(|it| &**it);
    let mut parts = call.callee.chain().chain(given);
    let made_as = || call.callee.chain().find_map(|it| super::maker(cx, it)?.0.kind);
    let arrival = Arrival {
        kind: model.kind.or_else(|| cx.host.web.declared.kind_of(used)).or_else(made_as),
        server: parts.find(|it| cx.host.web.sdks.contains_key(&it.span)).map(|it| it.span),
        needs_session: cx.name_of(used).to_lowercase().contains("message"),
        is_inferred: false,
        sdk_note: sdk_note.map(|(_, note)| note.clone()),
        ..self::arrival(cx, call.span)
    };
    add_arrival(cx, arrival);
    Err(Ended::Left)
}

fn with_shared_rows<'m, 'p: 'm>(
    cx: &mut Cx<'p>,
    model: &'m HttpModel,
    span: Span,
) -> Vec<&'m HttpModel> {
    let shared = |row: &&'m HttpModel| {
        let like = Lib::named(cx.apis_mut().path(row.like.as_ref()?), span);
        super::http_model(cx, &like)
    };
    // Rows from a config could name each other.
    std::iter::successors(Some(model), shared).take(4).collect()
}

fn overridden(cx: &Cx, model: &HttpModel) -> Option<String> {
    let name = model.overrides.iter().find(|it| !cx.classes_with_method(it).is_empty())?;
    Some(format!("the program has its own `{name}`, which may add a check"))
}

/// A function that sees each request and cannot refuse it, but may hand a credential to tools.
fn run_context_function(cx: &mut Cx, model: &HttpModel, call: &Call) {
    if let Some(function) = defaults::option(cx, &model.middleware, call)
        && cx.lang().passes_context
    {
        let mut args = Args::of([request::probe(cx).request.clone()]);
        if matches!(&function, Value::Func(it) if it.code.params.len() == 2) {
            args = args.prepended(Value::unknown());
        }
        cx.perhaps(|cx| cx.call(&function, args, call.span));
    }
}

fn arrival(cx: &mut Cx, transport: Span) -> Arrival {
    let when: PathFacts = cx.facts().only_choices();
    let place = request::probe(cx).place.clone();
    Arrival {
        place,
        transport,
        kind: None,
        server: None,
        needs_session: false,
        is_inferred: true,
        sdk_note: None,
        when,
    }
}

pub fn infer_arrival(cx: &mut Cx, span: Span) {
    let arrival = self::arrival(cx, span);
    let is_twin = |it: &Arrival| {
        it.is_inferred && it.route() == arrival.route() && !it.when.needs_more_than(&arrival.when)
    };
    if !request::probe(cx).outcome.arrivals.iter().any(is_twin) {
        add_arrival(cx, arrival);
    }
}

fn add_arrival(cx: &mut Cx, arrival: Arrival) {
    let outcome = &mut request::probe(cx).outcome;
    outcome.is_cut_short |= outcome.arrivals.len() >= limits::ARRIVALS;
    let arrivals = &mut outcome.arrivals;
    arrivals.extend((arrivals.len() < limits::ARRIVALS).then_some(arrival));
}

pub fn is_protocol_loop(cx: &Cx, frame: &Frame) -> bool {
    cx.host.registry.low_level_handlers().any(|handler| {
        handler.model.is_none()
            && matches!(&handler.function, Value::Func(it) if it.code.span == frame.function.code.span)
    })
}
