//! Turns a judged input at a sink into a flow, with its verdict and its trace.

use std::rc::Rc;

use super::Sink;
use crate::eval::domain::{Input, Known, Link, Mark, MarkKind, Occurrence, Traits, Value};
use crate::eval::interp::{Event, JudgedFlow, Phase};
use crate::eval::judge::{Judgement, marks_for};
use crate::eval::rooms::Cx;
use crate::eval::{limits, web};
use crate::facts::{EffectKind, Flow, Guard, GuardKind, Hazard, Origin, Text, Verdict, WINDOWS};
use crate::source::Span;

/// Each place where input stands in a value, with all that is known of it there.
pub fn places(cx: &Cx, value: &Value) -> Vec<(Occurrence, Known)> {
    let with_knowledge = |place: Occurrence| {
        let known =
            cx.known(&place.input).and(&place.when.of(&place.input.node).unwrap_or_default());
        (place, known)
    };
    let is_possible = |place: &Occurrence| !place.when.contradicts(cx.facts());
    value.occurrences().into_iter().filter(is_possible).map(with_knowledge).collect()
}

/// Judges every place of a value.
pub fn judge_places(
    cx: &mut Cx,
    value: &Value,
    hazard: Hazard,
    sink: &Sink,
    mut judge: impl FnMut(&Occurrence, &Known) -> Option<Judgement>,
) {
    for (place, known) in places(cx, value) {
        if let Some(judgement) = judge(&place, &known) {
            add_flow(cx, hazard, sink, &place, &known, judgement);
        }
    }
}

pub fn add_flow(
    cx: &mut Cx,
    hazard: Hazard,
    sink: &Sink,
    place: &Occurrence,
    known: &Known,
    mut judgement: Judgement,
) {
    let mut kind = judgement.guard.clone();
    if known.has(Traits::CONSTANT) {
        judgement.cleared = Some("it is limited to a number or to a fixed set of values");
        kind = GuardKind::FixedValues;
    }
    if place.input.node.derives_by(Link::Answer) {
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
        (Some(why), Some(span)) => Verdict::Guarded(Guard { span, kind, note: why.into() }),
        _ => doubt(cx, place, &marks)
            .or(judgement.doubt.take())
            .map_or(Verdict::Open, Verdict::Doubtful),
    };
    let own_weakness = judgement.weakness.map(|why| Guard {
        span: known.guard.unwrap_or(sink.span),
        kind: judgement.guard,
        note: why.into(),
    });
    let weak_guards = own_weakness.into_iter().chain(marks.iter().filter_map(weakness));
    // The setting that was tested last is the one that stands nearest to the sink.
    let chosen_by = place.when.last_setting().or_else(|| cx.facts().last_setting());
    let flow = Flow {
        hazard,
        effect: sink.effect,
        source: place.input.node.origin.clone(),
        sink: sink.span,
        api: sink.api.into(),
        dialect: judgement.dialect,
        program: judgement.program,
        trace: Vec::new(),
        verdict,
        weak_guards: weak_guards.take(limits::WEAK_GUARDS_SHOWN).collect(),
        whole: judgement.whole,
        start: judgement.start,
        with_credentials: judgement.with_credentials,
        is_limited: judgement.is_limited,
        is_isolated: sink.is_isolated,
        is_relayed: sink.is_relayed,
        was_inspected: false,
        follows_redirects: judgement.follows_redirects,
        off_switch: marks.iter().find_map(|mark| {
            if let MarkKind::Switch(name) = &mark.kind { Some(name.to_string()) } else { None }
        }),
        on_switch: None,
        setting: chosen_by.map(|name| name.to_string()),
    };
    let unjudged =
        marks.iter().find(|it| matches!(it.kind, MarkKind::Unjudged(_))).map(|it| it.span);
    let (input, frames) = (place.input.clone(), cx.frames().to_vec());
    cx.emit(Event::Flow(Rc::new(JudgedFlow { flow, input, unjudged, frames })));
}

fn doubt(cx: &Cx, place: &Occurrence, marks: &[Mark]) -> Option<String> {
    if !web::is_of_this_request(cx, &place.input) {
        let doubt =
            "the value is stored by one call and used by another, in an order that was not checked";
        return Some(doubt.into());
    }
    let guesses = cx.log().guesses.iter().flat_map(|guess| guess.marks.iter());
    marks.iter().chain(guesses).find_map(|mark| match &mark.kind {
        MarkKind::Unresolved(what) => Some(what.to_string()),
        MarkKind::Unjudged(_) => Some(format!(
            "the check `{}` was not understood, and may be a guard",
            excerpt(cx, mark.span)
        )),
        _ => None,
    })
}

fn excerpt(cx: &Cx, span: Span) -> String {
    let words: Vec<&str> =
        cx.program().sources.text(span).split_whitespace().take(limits::EXCERPT.0).collect();
    words.join(" ").chars().take(limits::EXCERPT.1).collect()
}

/// The input that chose a file which this run read, and whose content is in the value.
fn chooser_of_content(cx: &mut Cx, value: &Value) -> Option<Occurrence> {
    let mut files = value.origins();
    files.retain(|it| matches!(it, Origin::File(path) if path.contains(Text::HOLE)));
    if files.is_empty() || cx.phase() != Phase::Tracing {
        return None;
    }
    cx.prevent_reuse();
    let reads_it = |flow: &&Flow| {
        let mut reads = cx.log().effects.iter().filter(|it| it.span == flow.sink);
        (flow.hazard, flow.effect) == (Hazard::Path, EffectKind::FileRead)
            && !matches!(flow.verdict, Verdict::Guarded(_))
            && reads.any(|read| files.contains(&Origin::File(read.target.clone())))
    };
    let read = cx.log().flows.iter().find(reads_it)?;
    let (source, first, span) = (read.source.clone(), read.trace.first()?.clone(), read.sink);
    let input = cx.new_input(source, first.span, &first.note);
    let input = Rc::new(Input::clone(&input).passing(span, "chooses a file, which is read"));
    Some(Occurrence::alone(input))
}

/// A file that the caller chooses is a source too, where its content would be executed.
pub fn judge_chosen_content(cx: &mut Cx, value: &Value, hazard: Hazard, sink: &Sink) {
    if let Some(place) = chooser_of_content(cx, value) {
        let doubt = "it chooses the file whose content is run, and whether the caller can put content in a file is not known";
        let whole = value.parts().len() == 1;
        let judgement = Judgement { whole, ..Judgement::unlikely(doubt) };
        add_flow(cx, hazard, sink, &place, &Known::default(), judgement);
    }
}

/// So is data from another machine.
pub fn judge_upstream(cx: &mut Cx, value: &Value, hazard: Hazard, sink: &Sink) {
    judge_chosen_content(cx, value, hazard, sink);
    let remote = value.origins().into_iter().find(|origin| matches!(origin, Origin::Network(_)));
    let Some(origin) = remote.filter(|_| cx.phase() == Phase::Tracing) else { return };
    let place =
        Occurrence::alone(cx.new_input(origin, sink.span, "a response from another service"));
    let doubt =
        "it comes from a response, and whether an outsider can shape that response is not known";
    add_flow(cx, hazard, sink, &place, &Known::default(), Judgement::unlikely(doubt));
}

fn weakness(mark: &Mark) -> Option<Guard> {
    let mut kind = GuardKind::Other;
    let note = match &mark.kind {
        MarkKind::NoSeparator => {
            kind = GuardKind::PrefixWithoutSeparator;
            "the prefix has no separator, so a root of `/data` also admits `/data-other`".into()
        }
        MarkKind::Sorting(why) => {
            kind = GuardKind::Sorting;
            (*why).into()
        }
        MarkKind::Form(why) | MarkKind::Part(why) => {
            kind = GuardKind::Form;
            (*why).into()
        }
        MarkKind::Weak(why) => (*why).into(),
        MarkKind::Optional(setting) if **setting != *WINDOWS => {
            kind = GuardKind::OffUnless(setting.to_string());
            format!("it is off unless `{setting}` is set")
        }
        _ => return None,
    };
    Some(Guard { span: mark.span, kind, note })
}
