//! What a run does to the world, whether or not input steers it.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use rustc_hash::FxHashSet;

use super::{Sighting, Sink};
use crate::eval::builtins::Call;
use crate::eval::domain::{Input, Known, Value};
use crate::eval::exec::Task;
use crate::eval::http::StateUse;
use crate::eval::limits;
use crate::eval::machine::{Machine, Phase};
use crate::facts::{Coverage, Effect, EffectKind, Flow, Handoff, Loss, Origin, Text};
use crate::ir::Name;
use crate::source::Span;

/// What one run, of a handler or of start-up, was seen to do. Add to it through [`Machine::sight`].
#[derive(Default)]
pub struct Observed {
    /// What the calls that are being summarised have added so far.
    pub journal: Vec<Sighting>,
    pub flows: Vec<Flow>,

    /// How often any sink but a log was reached.
    pub sinks_reached: u32,
    pub effects: Vec<Effect>,
    pub errors: Vec<Text>,
    /// The inputs that were somewhere checked for containment with their links resolved.
    pub checked_as_resolved: FxHashSet<Origin>,
    /// The inputs that were parsed or planned as a query, without being run.
    pub inspected: FxHashSet<Origin>,

    pub coverage: Coverage,
    pub handoffs: Vec<Handoff>,
    pub losses: BTreeSet<Loss>,
    /// What may still run after the handler has returned.
    pub later: Vec<Rc<Task>>,
    /// The inputs that had any use beyond being logged.
    pub used: Vec<Origin>,
    /// Doubts about every sink reached for now, since a call in progress was a guess.
    pub guesses: Vec<Known>,
    /// The nodes of hosts that were looked up in DNS, and of the URLs that hold them.
    pub resolved_hosts: FxHashSet<u32>,
    /// How often a host was looked up or parsed as an address.
    pub address_checks: u32,
    pub environment: BTreeMap<String, Span>,
    /// The programs that a test compares input with.
    pub programs: Vec<(Span, Name)>,
    /// The files that input was written into, with their content.
    pub written: Vec<(Value, Value)>,
    pub state: StateUse,
}

impl Observed {
    pub(super) fn keep_program(&mut self, test: Span, name: &Name) {
        if self.programs.len() < limits::EFFECTS {
            self.programs.push((test, name.clone()));
        }
    }

    pub(super) fn keep_effect(&mut self, effect: &Effect) {
        let is_output = is_output(effect.kind);
        let is_twin = |seen: &&mut Effect| {
            (seen.span, seen.kind) == (effect.span, effect.kind)
                && (is_output || seen.target == effect.target)
        };
        if let Some(seen) = self.effects.iter_mut().find(is_twin) {
            if !effect.carries.iter().all(|origin| seen.carries.contains(origin)) {
                seen.carries = sorted([&seen.carries[..], &effect.carries].concat());
            }
        } else if self.effects.len() < if is_output { limits::EFFECTS / 2 } else { limits::EFFECTS }
        {
            self.effects.push(effect.clone());
        } else if !is_output && self.losses.iter().all(|it| it.what != TOO_MANY_EFFECTS) {
            self.losses.insert(Loss {
                span: effect.span,
                what: TOO_MANY_EFFECTS.into(),
                remedy: crate::eval::exec::READ_IT,
                blocking: false,
            });
        }
    }

    pub(super) fn keep_handoff(&mut self, handoff: &Handoff) {
        let is_twin = |it: &Handoff| (it.span, &it.source) == (handoff.span, &handoff.source);
        if !self.handoffs.iter().any(is_twin) {
            self.handoffs.push(handoff.clone());
        }
    }

    pub(super) fn has_room_for_errors(&self) -> bool {
        self.errors.len() < limits::ERRORS
    }
}

/// Only a variable that was read is known to be set: what is derived from it no longer is.
fn variables_in(args: &crate::eval::domain::Args) -> Vec<Origin> {
    let mut found = Vec::new();
    for value in args.values() {
        value.visit_leaves(&mut |leaf| {
            if let Value::Unknown(unknown) = leaf
                && unknown.truthy
                && let [origin @ Origin::Environment(_)] = &unknown.origins[..]
            {
                found.push(origin.clone());
            }
        });
    }
    sorted(found)
}

fn is_output(kind: EffectKind) -> bool {
    matches!(kind, EffectKind::Log | EffectKind::Stdout)
}

const TOO_MANY_EFFECTS: &str = "this and further effects were judged, but are too many to list";
const HTTP_METHODS: [&str; 5] = ["GET", "POST", "PUT", "PATCH", "DELETE"];

impl Machine<'_> {
    /// Notes that an input has a use.
    pub fn touch(&mut self, input: &Input) {
        self.sight(Sighting::Use(input.node.clone()));
    }

    pub fn note_program(&mut self, name: &Value, test: Span) {
        if let Value::Str(name) = name
            && super::programs::program(name).is_some()
        {
            self.sight(Sighting::Program(test, name.clone()));
        }
    }

    pub(super) fn record_effect(&mut self, sink: &Sink, target: &Value, call: &Call) {
        let is_output = is_output(sink.effect);
        let given = call
            .callee
            .chain()
            .take(if is_output { 0 } else { limits::CLIENT_LINKS })
            .flat_map(|lib| lib.args.values());
        let prepared = self.prepared_parts(call);
        let (inputs, mut carries) =
            self.heap.gather(call.args.values().chain(given).chain(&prepared).chain([target]));
        if !is_output {
            self.observed.sinks_reached += 1;
            // Of a request, only the start of the address decides anything.
            let decisive =
                if sink.effect == EffectKind::Network { &target.parts()[0] } else { target };
            if matches!(sink.effect, EffectKind::Network | EffectKind::Process | EffectKind::Code) {
                self.need_exact(decisive);
            }
            self.notice_dropped(&decisive.losses(), sink.span);

            inputs.iter().for_each(|input| self.touch(input));
        }
        carries.extend(inputs.iter().map(|input| input.node.origin.clone()));
        let of_inputs = target.inputs().into_iter().map(|input| input.node.origin.clone());
        let is_encoded = match sink.effect {
            EffectKind::Code => self.is_encoded(target),
            EffectKind::Process => call.args.values().any(|it| self.is_encoded(it)),
            _ => false,
        };
        self.sight(Sighting::Effect(Rc::new(Effect {
            is_encoded,
            kind: sink.effect,
            span: sink.span,
            api: sink.api.into(),
            target: target.sketch(),
            target_origins: sorted(target.origins().into_iter().chain(of_inputs).collect()),
            carries: sorted(carries),
            prints: if is_output { variables_in(call.args) } else { Vec::new() },
            options: if is_output { Vec::new() } else { self.options_of(call) },
        })));
    }

    /// What went into a request object that is passed to the call.
    pub(super) fn prepared_parts(&self, call: &Call) -> Vec<Value> {
        let requests = call
            .args
            .values()
            .filter_map(Value::as_lib)
            .filter(|lib| self.apis.name(lib.api) == "Request");
        requests
            .flat_map(|request| request.args.values().cloned().chain(request.state.map(Value::Obj)))
            .collect()
    }

    /// A call's named arguments and the fields of its option objects, nested ones included.
    pub fn options_of(&self, call: &Call) -> Vec<(String, String)> {
        let made = call.callee.chain().take(limits::CLIENT_LINKS).map(|lib| &lib.args);
        let mut pending: Vec<(String, Value)> = Vec::new();
        for args in std::iter::once(call.args).chain(made) {
            pending
                .extend(args.named.iter().map(|(name, value)| (name.to_string(), value.clone())));
            pending.extend(
                args.positional.iter().map(|element| (String::new(), element.value.clone())),
            );
        }
        pending.extend(self.prepared_parts(call).into_iter().map(|part| (String::new(), part)));
        let configured = call.callee.chain().take(limits::CLIENT_LINKS).filter_map(|lib| lib.state);
        pending.extend(configured.map(|state| (String::new(), Value::Obj(state))));
        let (mut options, mut next) = (Vec::new(), 0);
        while let Some((name, value)) = pending
            .get(next)
            .cloned()
            .filter(|_| options.len() < limits::OPTIONS && next < 8 * limits::OPTIONS)
        {
            next += 1;
            let present = value.non_nil();
            match present.by_default() {
                list if self.is_list(list) && !name.is_empty() => {
                    let items = list
                        .as_obj()
                        .into_iter()
                        .flat_map(|id| &self.heap[id].elements)
                        .take(limits::OPTIONS);
                    options.push((
                        name,
                        items.map(|item| item.value.sketch()).collect::<Vec<_>>().join(", "),
                    ));
                }
                Value::Obj(id) if self.heap[*id].class.is_none() => {
                    pending.extend(
                        self.heap[*id]
                            .fields
                            .iter()
                            .take(limits::OPTIONS)
                            .map(|(key, value)| (key.to_string(), value.clone())),
                    );
                    options.extend((!name.is_empty()).then(|| (name, Text::HOLE.into())));
                }
                Value::Str(text) if name.is_empty() && HTTP_METHODS.contains(&&**text) => {
                    options.push(("method".into(), text.to_string()))
                }
                // A connection string carries its options after a question mark.
                text if name.is_empty() && text.sketch().contains("?mode=") => {
                    options.push(("uri".into(), text.sketch()))
                }
                _ if name.is_empty() || present.is_nil() => {}
                _ => options.push((name, present.sketch())),
            }
        }
        options
    }

    /// An error's message is also text that the model reads.
    pub fn note_error(&mut self, error: &Value, span: Span) {
        if self.phase == Phase::Tracing
            && (self.observed.has_room_for_errors() || self.summaries.is_recording())
        {
            let texts = self.texts_in(error, span);
            self.sight(Sighting::Errors(texts.into()));
        }
    }
}

pub fn sorted(mut origins: Vec<Origin>) -> Vec<Origin> {
    origins.retain(|origin| !origin.is_lost());
    origins.sort();
    origins.dedup();
    origins
}
