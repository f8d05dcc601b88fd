//! Tells the way that an input took to a sink.

use std::rc::Rc;

use super::Frame;
use crate::eval::domain::Input;
use crate::eval::limits;
use crate::facts::{Flow, Guard, Hazard, Step};
use crate::source::Span;

/// A flow that still lacks its trace. Most are twins of an earlier one, and never need it.
#[derive(Clone)]
pub struct JudgedFlow {
    pub flow: Flow,
    pub input: Rc<Input>,
    /// A check of the input that was not understood.
    pub unjudged: Option<Span>,
    pub frames: Vec<Frame>,
}

impl JudgedFlow {
    /// Interleaves what happened to the value with the calls that are in progress.
    pub fn trace(&self) -> Vec<Step> {
        let (route, checks) = (self.input.steps(), self.checks());
        let depth_of = |step: &Step| {
            self.frames.iter().rposition(|frame| frame.function.code.span.holds(step.span))
        };
        let hidden = self.frames.len().saturating_sub(limits::CALLS_SHOWN);
        let first = route.first().and_then(depth_of).unwrap_or(0).max(hidden);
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
                let note = format!("passed to `{name}`");
                steps.push((depth * 2, Step { span: frame.site, note }));
            }
        }
        steps.sort_by_key(|(order, _)| *order);
        let sink = Step { span: self.flow.sink, note: sink_note(&self.flow) };
        steps.into_iter().map(|(_, step)| step).chain([sink]).collect()
    }

    fn checks(&self) -> Vec<Step> {
        let weak =
            |guard: &Guard| Step { span: guard.span, note: format!("checked, but {}", guard.note) };
        let unjudged = |span| Step { span, note: "a check that was not understood".into() };
        self.flow.weak_guards.iter().map(weak).chain(self.unjudged.map(unjudged)).collect()
    }
}

fn sink_note(flow: &Flow) -> String {
    let api = &flow.api;
    match flow.hazard {
        Hazard::Shell => format!("run by a shell through `{api}`"),
        Hazard::Program => format!("chooses the program that `{api}` runs"),
        Hazard::Option => match &flow.program {
            Some(program) => format!("can be read as an option by `{program}`"),
            None => "can be read as an option by the program".into(),
        },
        Hazard::Path | Hazard::PathRace => format!("used as a path by `{api}`"),
        Hazard::Host => format!("chooses the host that `{api}` contacts"),
        Hazard::UrlPath => format!("placed in the path that `{api}` requests"),
        Hazard::Query => format!("run as {} by `{api}`", flow.dialect_or("a query")),
        Hazard::Code => format!("run as {} by `{api}`", flow.dialect_or("code")),
        Hazard::Deserialization => format!("turned into objects by `{api}`"),
        Hazard::Regex => format!("compiled as a pattern by `{api}`"),
    }
}
