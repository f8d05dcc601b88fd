//! What two ways from one input to one sink show when they are set side by side.

use std::cmp::Reverse;

use rustc_hash::FxHashSet;

use crate::facts::{Flow, Guard, GuardKind, Origin, Verdict};
use crate::source::Span;

/// A test that has said different things of the input on the two ways refuses nothing.
pub fn drop_idle_tests(earlier: &mut Flow, later: &mut Flow, idle: &mut FxHashSet<(Span, Origin)>) {
    let differs = |guard: &&Guard| {
        let mut others = later.weak_guards.iter().filter(|it| it.span == guard.span).peekable();
        others.peek().is_some() && others.all(|it| !earlier.weak_guards.contains(it))
    };
    idle.extend(
        earlier.weak_guards.iter().filter(differs).map(|it| (it.span, later.source.clone())),
    );
    for flow in [earlier, later] {
        flow.weak_guards.retain(|it| !idle.contains(&(it.span, flow.source.clone())));
    }
}

pub fn switched_on(flow: &Flow) -> Option<String> {
    flow.setting.clone().filter(|_| matches!(flow.verdict, Verdict::Guarded(_)))
}

pub fn switched_off(guarded: &Flow, open: &Flow) -> Option<String> {
    // A path on which the value is constant or absent shows no guard at work on the other.
    let is_switch = matches!(&guarded.verdict, Verdict::Guarded(guard) if guard.kind != GuardKind::FixedValues)
        && !matches!(open.verdict, Verdict::Guarded(_))
        && guarded.setting.is_none();
    open.setting.clone().filter(|_| is_switch)
}

/// A check that another way to the sink goes around is not on the path. The program's name comes
/// last, so that the order of its spellings does not decide which is named.
pub fn rank(flow: &Flow) -> impl Ord {
    let certainty = match flow.verdict {
        Verdict::Guarded(_) => 0,
        Verdict::Doubtful(_) => 1,
        Verdict::Open => 2,
    };
    let program = flow.program.as_deref().map(Reverse);
    let checks = Reverse(flow.weak_guards.len());
    (certainty, !flow.is_limited, flow.setting.is_none(), checks, program)
}
