//! Spares a listener the same news again and again, once a handler's calls are estimated. A hook on
//! a client hears of each of its calls, and a handler can make hundreds.

use rustc_hash::{FxHashMap, FxHashSet};

use super::pure::Stood;
use super::{Host, Interp};
use crate::eval::domain::{Args, Input, Value};
use crate::eval::limits;
use crate::facts::Origin;
use crate::source::Span;

/// By a listener's code, for one run.
#[derive(Default)]
pub struct Heard(FxHashMap<Span, Hearing>);

#[derive(Default)]
struct Hearing {
    calls: u32,
    /// The inputs that it got, each with whether it was still unchecked.
    sources: FxHashSet<(Origin, bool)>,
    /// Then what it does depends on the path, and it hears everything.
    has_stored: bool,
    /// When it was first called.
    time: u64,
}

impl Heard {
    pub fn start_run(&mut self) {
        self.0.clear();
    }
}

impl<'p, H: Host<'p>> Interp<'p, H> {
    /// Calls a listener, which may or may not happen.
    pub fn tell(&mut self, listener: &Value, args: &Args, span: Span) -> Option<Value> {
        let call = |it: &mut Self| it.perhaps(|it| it.call(listener, args.clone(), span));
        let Value::Func(closure) = listener else { return call(self) };
        let sources = self.sources_with_freedom(args);
        if let Some(known) = self.heard.0.get(&closure.code.span)
            && self.pure.may_estimate(closure.code.span)
            && known.calls >= limits::LISTENER_CALLS
            && !known.has_stored
            && sources.iter().all(|it| known.sources.contains(it))
        {
            self.summaries.depend_on(known.time);
            self.note_pure_call(closure, args, Stood::In, false);
            return Some(self.lost(args.values(), "it may be what a listener returns", span));
        }
        let (checkpoint, first, time) =
            (self.heap.open(), self.heap.next_id(), self.summaries.now());
        let result = call(self);
        let has_stored = self.heap.writes(checkpoint).any(|(id, _)| *id < first);
        self.heap.close(checkpoint);
        let hearing = self.heard.0.entry(closure.code.span).or_default();
        hearing.time = if hearing.calls == 0 { time } else { hearing.time };
        (hearing.calls, hearing.has_stored) = (hearing.calls + 1, hearing.has_stored | has_stored);
        hearing.sources.extend(sources);
        result
    }

    fn sources_with_freedom(&self, args: &Args) -> Vec<(Origin, bool)> {
        let is_free = |input: &Input| self.known(input).guard.is_none();
        let (inputs, losses) = self.heap.inputs_and_losses(args.values());
        let lost = losses.iter().filter_map(|origin| match origin {
            Origin::Lost(lost) => Some((lost.input.clone()?, !lost.is_answer)),
            _ => None,
        });
        inputs.iter().map(|it| (it.node.origin.clone(), is_free(it))).chain(lost).collect()
    }
}
