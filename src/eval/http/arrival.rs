//! Records that a request reached the protocol's handler, and by which way.

use super::model::HttpModel;
use super::request::Arrival;
use crate::eval::builtins::Call;
use crate::eval::domain::{Args, Lib, PathFacts, Value};
use crate::eval::library::Family;
use crate::eval::limits;
use crate::eval::machine::{Ended, Eval, Frame, Machine};
use crate::source::Span;

impl Machine<'_> {
    pub(super) fn arrive(&mut self, used: &Lib, model: &HttpModel, call: &Call) -> Eval {
        let like = model.like.as_ref().map(|path| Lib::named(self.apis.path(path), call.span));
        let shared = like.and_then(|it| self.http_model(&it)).unwrap_or(model);
        if let Some(name) =
            shared.overrides.iter().find(|it| !self.classes_with_method(it).is_empty())
        {
            self.note_doubt(format!("the program has its own `{name}`, which may add a check"));
        }
        self.apply_guards(shared, call)?;
        self.run_context_function(model, call);
        self.judge_sessions(model, call);
        let sdk = self.sdk_of(call);
        let sdk_note = shared.notes.iter().find(|(name, _)| sdk.is_none_or(|it| it == *name));
        let given = call.args.values().filter_map(Value::as_lib).map(|it| &**it);
        let mut parts = call.callee.chain().chain(given);
        let arrival = Arrival {
            kind: model.kind.or_else(|| call.callee.chain().find_map(|it| self.maker(it)?.0.kind)),
            server: parts.find(|it| self.web.sdks.contains_key(&it.span)).map(|it| it.span),
            needs_session: self.apis.name(used.api).to_lowercase().contains("message"),
            is_inferred: false,
            sdk_note: sdk_note.map(|(_, note)| note.clone()),
            ..self.arrival(call.span)
        };
        self.add_arrival(arrival);
        Err(Ended::Left)
    }

    /// A function that sees each request and cannot refuse it, but may hand a credential to tools.
    fn run_context_function(&mut self, model: &HttpModel, call: &Call) {
        if let Some(function) = self.option(model.middleware.as_ref(), call)
            && self.is(Family::Go)
        {
            let mut args = Args::of([self.probe().request.clone()]);
            if matches!(&function, Value::Func(it) if it.code.params.len() == 2) {
                args = args.prepended(Value::unknown());
            }
            self.perhaps(|machine| machine.call(&function, args, call.span));
        }
    }

    fn arrival(&mut self, transport: Span) -> Arrival {
        let when: PathFacts = self.facts.only_choices();
        let place = self.probe().place.clone();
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

    pub(super) fn infer_arrival(&mut self, span: Span) {
        let arrival = self.arrival(span);
        let route = |it: &Arrival| it.place.route.as_ref().map(|it| it.0);
        let is_twin = |it: &Arrival| {
            it.is_inferred
                && route(it) == route(&arrival)
                && !it.when.needs_more_than(&arrival.when)
        };
        if !self.probe().outcome.arrivals.iter().any(is_twin) {
            self.add_arrival(arrival);
        }
    }

    fn add_arrival(&mut self, arrival: Arrival) {
        let outcome = &mut self.probe().outcome;
        outcome.is_cut_short |= outcome.arrivals.len() >= limits::ARRIVALS;
        let arrivals = &mut outcome.arrivals;
        arrivals.extend((arrivals.len() < limits::ARRIVALS).then_some(arrival));
    }

    pub(super) fn is_protocol_loop(&self, frame: &Frame) -> bool {
        let mut handlers = self.registry.servers.iter().flat_map(|record| &record.handlers);
        handlers.any(|(_, handler)| {
            handler.model.is_none()
                && matches!(&handler.function, Value::Func(it) if it.code.span == frame.function.code.span)
        })
    }
}
