//! Tells a sink that a change brought from one that the old review could not see.

use crate::review::{Excerpt, Finding, Gap, Item, Place, Review};

/// Whether the old review is known to have missed some of what a tool did.
pub(super) fn was_blind(old: &Review, tool: &str) -> bool {
    let mut namesakes = old.items().filter(|it| *it.name == *tool).peekable();
    match namesakes.peek() {
        Some(_) => namesakes.any(|it| !it.traced_in_full),
        None => {
            !old.servers.is_empty() && old.gaps.iter().any(|gap| gap.hides_surface || gap.blocking)
        }
    }
}

pub(super) fn was_there(finding: &Finding, tool: &str, old: &Review, new: &Review) -> bool {
    let had = |place: &Place, line: &Excerpt| {
        let text = [&*line.before, &line.marked, &line.after].concat();
        old.unshown.contents.has_line(&place.path, &text)
    };
    if !finding.definition.handler
        || !was_blind(old, tool)
        || !had(&finding.location, &finding.excerpt)
    {
        return false;
    }
    let had_trace = finding.trace.iter().all(|step| had(&step.place, &step.excerpt));
    let is_it = |item: &&Item| *item.name == *tool;
    let Some(after) = new.items().find(is_it) else { return false };
    let Some(before) = old.items().find(is_it) else {
        // Old code that has only now been registered is a new tool.
        let digest =
            |review: &Review| review.unshown.contents.files.get(&*after.location.path).copied();
        return had_trace && digest(old).is_some() && digest(old) == digest(new);
    };
    // A sink that was seen, and was guarded or had no input, has become a flaw.
    let mut sinks = after.effects.iter().filter(|it| it.location == finding.location);
    let was_seen = sinks.any(|sink| before.effects.iter().any(|it| it.api == sink.api));
    let is_at_sink =
        |gap: &Gap| gap.path == finding.location.path && gap.tools.iter().any(|it| **it == *tool);
    !was_seen && (before.handler.is_none() || had_trace || old.gaps.iter().any(is_at_sink))
}
