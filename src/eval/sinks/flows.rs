//! Turns a judged input at a sink into a flow, with its verdict and its trace.

use std::cmp::Reverse;
use std::rc::Rc;

use super::junk::marks_for;
use super::traces::JudgedFlow;
use super::{Sighting, Sink};
use crate::eval::domain::{Input, Known, Mark, MarkKind, Occurrence, Traits, Value};
use crate::eval::limits;
use crate::eval::machine::{Machine, Phase};
use crate::facts::{EffectKind, Flow, Hazard, Origin, Step, Text, Verdict, WINDOWS};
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

impl Machine<'_> {
    /// Each place where input stands in a value, with all that is known of it there.
    pub fn places(&self, value: &Value) -> Vec<(Occurrence, Known)> {
        let with_knowledge = |place: Occurrence| {
            let known =
                self.known(&place.input).and(&place.when.of(&place.input.node).unwrap_or_default());
            (place, known)
        };
        let is_possible = |place: &Occurrence| !place.when.contradicts(&self.facts);
        value.occurrences().into_iter().filter(is_possible).map(with_knowledge).collect()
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
        if place.input.node.derives_by(crate::eval::domain::Link::Answer) {
            match hazard {
                Hazard::Shell | Hazard::Program | Hazard::Code | Hazard::Deserialization => {}
                Hazard::UrlPath | Hazard::PathRace | Hazard::Regex => return,
                _ => judgement.is_limited = true,
            }
        }
        if judgement.cleared.is_some() && known.guard.is_none() {
            return;
        }
        let marks = marks_for(hazard, place, known);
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
            .chain(marks.iter().filter_map(weakness))
            .take(limits::WEAK_GUARDS_SHOWN)
            .collect();
        // The setting that was tested last is the one that stands nearest to the sink.
        let chosen_by = place.when.last_setting().or_else(|| self.facts.last_setting());
        let flow = Flow {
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
            is_isolated: sink.is_isolated,
            was_inspected: false,
            follows_redirects: judgement.follows_redirects,
            off_switch: marks.iter().find_map(|mark| {
                if let MarkKind::Switch(name) = &mark.kind { Some(name.to_string()) } else { None }
            }),
            setting: chosen_by.map(|name| name.to_string()),
        };
        let unjudged = marks.iter().find(|mark| matches!(mark.kind, MarkKind::Unjudged(_)));
        self.sight(Sighting::Flow(Rc::new(JudgedFlow {
            flow,
            input: place.input.clone(),
            unjudged: unjudged.map(|mark| mark.span),
            frames: self.frames.clone(),
        })));
    }

    /// Of the flows from one source to one sink, the most certain is kept.
    pub(super) fn keep_flow(&mut self, judged: &JudgedFlow) {
        let flow = &judged.flow;

        let is_twin = |other: &Flow| {
            (other.hazard, other.sink, other.effect, &other.source)
                == (flow.hazard, flow.sink, flow.effect, &flow.source)
        };
        let twin = self.observed.flows.iter().position(is_twin);
        let mut switch = None;
        if let Some(earlier) = twin.map(|at| &mut self.observed.flows[at]) {
            earlier.whole &= flow.whole || matches!(flow.verdict, Verdict::Guarded(_));
            // A guard that is on by default clears the hazard, and its switch is kept in mind.
            switch = switched_off(earlier, flow).or_else(|| switched_off(flow, earlier));
            let replaces = if switch.is_some() {
                matches!(flow.verdict, Verdict::Guarded(_))
            } else {
                rank(flow) > rank(earlier)
            };
            if !replaces {
                earlier.off_switch = switch.or(earlier.off_switch.take());
                return;
            }
        }
        let off_switch = switch.or(flow.off_switch.clone());
        let was_inspected = self.observed.inspected.contains(&flow.source);
        let flow = Flow { trace: judged.trace(), off_switch, was_inspected, ..flow.clone() };

        match twin {
            Some(at) => self.observed.flows[at] = flow,
            None if self.observed.flows.len() < limits::FLOWS => self.observed.flows.push(flow),
            None => drop(self.budget.exhausted_at.get_or_insert(flow.sink)),
        }
    }

    fn doubt(&self, place: &Occurrence, marks: &[Mark]) -> Option<String> {
        if !self.is_of_this_request(&place.input) {
            return Some("the value is stored by one call and used by another, in an order that was not checked".into());
        }
        let guesses = self.observed.guesses.iter().flat_map(|guess| guess.marks.iter());
        marks.iter().chain(guesses).find_map(|mark| match &mark.kind {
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
            self.program.sources.text(span).split_whitespace().take(limits::EXCERPT.0).collect();
        words.join(" ").chars().take(limits::EXCERPT.1).collect()
    }

    /// The input that chose a file which this run read, and whose content is in the value.
    fn chooser_of_content(&mut self, value: &Value) -> Option<Occurrence> {
        let mut files = value.origins();
        files.retain(|it| matches!(it, Origin::File(path) if path.contains(Text::HOLE)));
        if files.is_empty() || self.phase != Phase::Tracing {
            return None;
        }
        self.summaries.spoil();
        let reads_it = |flow: &&Flow| {
            let mut reads = self.observed.effects.iter().filter(|it| it.span == flow.sink);
            (flow.hazard, flow.effect) == (Hazard::Path, EffectKind::FileRead)
                && !matches!(flow.verdict, Verdict::Guarded(_))
                && reads.any(|read| files.contains(&Origin::File(read.target.clone())))
        };
        let read = self.observed.flows.iter().find(reads_it)?;
        let (source, first, span) = (read.source.clone(), read.trace.first()?.clone(), read.sink);
        let input = self.new_input(source, first.span, &first.note);
        let input = Rc::new(Input::clone(&input).passing(span, "chooses a file, which is read"));
        Some(Occurrence { input, before: String::new(), is_last: true, when: Default::default() })
    }

    /// A file that the caller chooses is a source too, where its content would be executed.
    pub(super) fn judge_chosen_content(&mut self, value: &Value, hazard: Hazard, sink: &Sink) {
        if let Some(place) = self.chooser_of_content(value) {
            let doubt = "it chooses the file whose content is run, and whether the caller can put content in a file is not known";
            let whole = value.parts().len() == 1;
            let judgement = Judgement { is_limited: true, whole, ..Judgement::doubtful(doubt) };
            self.add_flow(hazard, sink, &place, &Known::default(), judgement);
        }
    }

    /// So is data from another machine.
    pub fn judge_upstream(&mut self, value: &Value, hazard: Hazard, sink: &Sink) {
        self.judge_chosen_content(value, hazard, sink);
        let remote =
            value.origins().into_iter().find(|origin| matches!(origin, Origin::Network(_)));
        let Some(origin) = remote.filter(|_| self.phase == Phase::Tracing) else {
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
        MarkKind::Optional(setting) if **setting != *WINDOWS => {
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

/// A check that another way to the sink goes around is not on the path.
fn rank(flow: &Flow) -> (u8, bool, bool, Reverse<usize>) {
    let certainty = match flow.verdict {
        Verdict::Guarded(_) => 0,
        Verdict::Doubtful(_) => 1,
        Verdict::Open => 2,
    };
    (certainty, !flow.is_limited, flow.setting.is_none(), Reverse(flow.weak_guards.len()))
}
