//! Turns a judged input at a sink into a flow, with its verdict and its trace.

use super::Sink;
use crate::eval::domain::{Known, Mark, MarkKind, Occurrence, Traits, Value};
use crate::eval::machine::Machine;
use crate::facts::{Flow, Hazard, Origin, Step, Verdict};
use crate::source::Span;

/// What a judge concludes about one input in one position.
#[derive(Default)]
pub struct Judgement {
    /// Why it is safe there.
    pub cleared: Option<&'static str>,
    pub doubt: Option<String>,
    /// Why the guard that was applied does not suffice here.
    pub weakness: Option<&'static str>,
    pub dialect: Option<String>,
    pub whole: bool,
    pub with_credentials: bool,
    pub follows_redirects: bool,
    /// Exploiting it takes a precondition, such as a link inside the root.
    pub is_limited: bool,
}

impl Judgement {
    pub fn safe(why: &'static str) -> Self {
        Self { cleared: Some(why), ..Self::default() }
    }

    pub fn weak(why: &'static str) -> Self {
        Self { weakness: Some(why), ..Self::default() }
    }

    pub fn doubtful(what: impl Into<String>) -> Self {
        Self { doubt: Some(what.into()), ..Self::default() }
    }
}

const PINNED: &str = "it is limited to a number or to a fixed set of values";
const MAX_FLOWS: usize = 600;
const MAX_CALLS_SHOWN: usize = 8;

impl Machine<'_> {
    /// Each place where input stands in a value, with all that is known of it there.
    pub fn places(&self, value: &Value) -> Vec<(Occurrence, Known)> {
        let with_knowledge = |place: Occurrence| {
            let known =
                self.known(&place.input).and(&place.when.of(&place.input.node).unwrap_or_default());
            (place, known)
        };
        value.occurrences().into_iter().take(256).map(with_knowledge).collect()
    }

    /// Judges every place of a value.
    pub fn judge(
        &mut self,
        value: &Value,
        hazard: Hazard,
        sink: &Sink,
        mut judge: impl FnMut(&Self, &Occurrence, &Known) -> Option<Judgement>,
    ) {
        for (place, known) in self.places(value) {
            if let Some(judgement) = judge(self, &place, &known) {
                self.add_flow(hazard, sink, &place, &known, judgement);
            }
        }
    }

    pub fn add_flow(
        &mut self,
        hazard: Hazard,
        sink: &Sink,
        place: &Occurrence,
        known: &Known,
        mut judgement: Judgement,
    ) {
        if known.has(Traits::CONSTANT) {
            judgement.cleared = Some(PINNED);
        }
        if judgement.cleared.is_some() && known.guard.is_none() {
            return;
        }
        // Most API clients put input in a URL's path, and it is enough to know where that came from.
        if hazard != Hazard::UrlPath {
            self.skipping.regret_for(&place.input.node.origin);
        }
        let marks: Vec<&Mark> =
            known.marks.iter().filter(|mark| mark.hazard.is_none_or(|own| own == hazard)).collect();
        let verdict = match (judgement.cleared, known.guard) {
            (Some(why), Some(span)) => Verdict::Guarded(Step { span, note: why.into() }),
            _ => self
                .doubt(place, &marks)
                .or(judgement.doubt.take())
                .map_or(Verdict::Open, Verdict::Doubtful),
        };
        let own_weakness = judgement
            .weakness
            .map(|why| Step { span: known.guard.unwrap_or(sink.span), note: why.into() });
        let weak_guards: Vec<Step> = own_weakness
            .into_iter()
            .chain(marks.iter().filter_map(|mark| weakness(mark)))
            .take(3)
            .collect();
        let chosen_by =
            place.when.settings().chain(self.facts.settings()).find(|name| !name.starts_with('%'));
        let mut flow = Flow {
            hazard,
            effect: sink.effect,
            source: place.input.node.origin.clone(),
            sink: sink.span,
            api: sink.api.into(),
            dialect: judgement.dialect,
            trace: Vec::new(),
            verdict,
            weak_guards,
            whole: judgement.whole,
            with_credentials: judgement.with_credentials,
            is_limited: judgement.is_limited,
            follows_redirects: judgement.follows_redirects,
            off_switch: marks.iter().find_map(|mark| {
                if let MarkKind::Switch(name) = &mark.kind { Some(name.to_string()) } else { None }
            }),
            setting: chosen_by.map(|name| name.to_string()),
        };
        let is_twin = |other: &Flow| {
            (other.hazard, other.sink, other.effect, &other.source)
                == (hazard, sink.span, sink.effect, &flow.source)
        };
        let twin = self.observed.flows.iter().position(is_twin);
        if let Some(earlier) = twin.map(|at| &mut self.observed.flows[at]) {
            earlier.whole &= flow.whole || matches!(flow.verdict, Verdict::Guarded(_));
            // A guard that is on by default clears the hazard, and its switch is kept in mind.
            let switch = switched_off(earlier, &flow).or_else(|| switched_off(&flow, earlier));
            let replaces = if switch.is_some() {
                matches!(flow.verdict, Verdict::Guarded(_))
            } else {
                rank(&flow) > rank(earlier)
            };
            if !replaces {
                earlier.off_switch = switch.or(earlier.off_switch.take());
                return;
            }
            flow.off_switch = switch.or(flow.off_switch);
        }
        let guards = flow
            .weak_guards
            .iter()
            .map(|guard| Step { span: guard.span, note: format!("checked, but {}", guard.note) });
        let unjudged =
            marks.iter().filter(|mark| matches!(mark.kind, MarkKind::Unjudged(_))).take(1).map(
                |mark| Step { span: mark.span, note: "a check that was not understood".into() },
            );
        flow.trace = self.trace(place.input.steps(), guards.chain(unjudged).collect());
        flow.trace.push(Step { span: sink.span, note: sink_note(&flow) });
        self.observed.sinks_judged += 1;
        match twin {
            Some(at) => self.observed.flows[at] = flow,
            None if self.observed.flows.len() < MAX_FLOWS => self.observed.flows.push(flow),
            None => drop(self.budget.exhausted_at.get_or_insert(sink.span)),
        }
    }

    fn doubt(&self, place: &Occurrence, marks: &[&Mark]) -> Option<String> {
        if place.input.node.run != self.inputs.run {
            return Some("the value is stored by one call and used by another, in an order that was not checked".into());
        }
        let guesses = self.observed.guesses.iter().flat_map(|guess| guess.marks.iter());
        marks.iter().copied().chain(guesses).find_map(|mark| match &mark.kind {
            MarkKind::Unresolved(what) => Some(what.to_string()),
            MarkKind::Unjudged(_) => Some(format!(
                "the check `{}` was not understood, and may be a guard",
                self.excerpt(mark.span)
            )),
            _ => None,
        })
    }

    fn excerpt(&self, span: Span) -> String {
        let words: Vec<&str> =
            self.program.sources.text(span).split_whitespace().take(16).collect();
        words.join(" ").chars().take(80).collect()
    }

    /// Interleaves what happened to the value with the calls that are in progress.
    fn trace(&self, route: Vec<Step>, checks: Vec<Step>) -> Vec<Step> {
        let holds = |function: Span, step: &Step| {
            function.file == step.span.file
                && (function.start..function.end).contains(&step.span.start)
        };
        let depth_of = |step: &Step| {
            self.frames.iter().rposition(|frame| holds(frame.function.code.span, step))
        };
        let first = route
            .first()
            .and_then(depth_of)
            .unwrap_or(0)
            .max(self.frames.len().saturating_sub(MAX_CALLS_SHOWN));
        let mut steps: Vec<(usize, Step)> = Vec::new();
        for group in [route, checks] {
            let mut depth = first;
            for step in group {
                depth = depth_of(&step).map_or(depth, |own| own.max(depth));
                steps.push((if steps.is_empty() { 0 } else { depth * 2 + 1 }, step));
            }
        }
        for (depth, frame) in self.frames.iter().enumerate().skip(first + 1) {
            if let Some(name) = &frame.function.code.name {
                steps.push((
                    depth * 2,
                    Step { span: frame.site, note: format!("passed to `{name}`") },
                ));
            }
        }
        steps.sort_by_key(|(order, _)| *order);
        steps.into_iter().map(|(_, step)| step).collect()
    }

    /// Data from another machine is a source too, where it would be executed.
    pub fn judge_upstream(&mut self, value: &Value, hazard: Hazard, sink: &Sink) {
        let remote =
            value.origins().into_iter().find(|origin| matches!(origin, Origin::Network(_)));
        let Some(origin) = remote.filter(|_| self.phase == crate::eval::machine::Phase::Tracing)
        else {
            return;
        };
        let input = self.new_input(origin, sink.span, "a response from another service");
        let place =
            Occurrence { input, before: String::new(), is_last: true, when: Default::default() };
        let doubt = Judgement::doubtful(
            "it comes from a response, and whether an outsider can shape that response is not known",
        );
        self.add_flow(
            hazard,
            sink,
            &place,
            &Known::default(),
            Judgement { is_limited: true, ..doubt },
        );
    }
}

fn weakness(mark: &Mark) -> Option<Step> {
    let note = match &mark.kind {
        MarkKind::Weak(why) => (*why).into(),
        MarkKind::Optional(setting) if **setting != *crate::facts::WINDOWS => {
            format!("it is off unless `{setting}` is set")
        }
        _ => return None,
    };
    Some(Step { span: mark.span, note })
}

fn switched_off(guarded: &Flow, open: &Flow) -> Option<String> {
    // A path on which the value is constant or absent shows no guard at work on the other.
    let is_switch = matches!(&guarded.verdict, Verdict::Guarded(guard) if guard.note != PINNED)
        && !matches!(open.verdict, Verdict::Guarded(_))
        && guarded.setting.is_none();
    open.setting.clone().filter(|_| is_switch)
}

fn rank(flow: &Flow) -> (u8, bool, bool) {
    let certainty = match flow.verdict {
        Verdict::Guarded(_) => 0,
        Verdict::Doubtful(_) => 1,
        Verdict::Open => 2,
    };
    (certainty, !flow.is_limited, flow.setting.is_none())
}

fn sink_note(flow: &Flow) -> String {
    let (api, dialect) = (&flow.api, flow.dialect.as_deref());
    match flow.hazard {
        Hazard::Shell => format!("run by a shell through `{api}`"),
        Hazard::Program => format!("chooses the program that `{api}` runs"),
        Hazard::Option => match dialect {
            Some(program) => format!("can be read as an option by `{program}`"),
            None => "can be read as an option by the program".into(),
        },
        Hazard::Path | Hazard::PathRace => format!("used as a path by `{api}`"),
        Hazard::Host => format!("chooses the host that `{api}` contacts"),
        Hazard::UrlPath => format!("placed in the path that `{api}` requests"),
        Hazard::Query => format!("run as {} by `{api}`", dialect.unwrap_or("a query")),
        Hazard::Code => format!("run as {} by `{api}`", dialect.unwrap_or("code")),
        Hazard::Deserialization => format!("turned into objects by `{api}`"),
        Hazard::Regex => format!("compiled as a pattern by `{api}`"),
    }
}
