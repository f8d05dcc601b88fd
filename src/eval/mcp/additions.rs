//! Tools that a call adds, from data that the source does not hold.

use crate::eval::rooms::Cx;
use crate::facts::{Item, ItemKind, Origin, Text};
use crate::source::Span;

/// For a tool whose name was not worked out, and which is there only after a call.
pub fn note_added(cx: &mut Cx, server: usize, item: &Item, site: Span) {
    let is_outside = |it: &&Origin| matches!(it, Origin::Argument(_) | Origin::Network(_));
    let of_texts = item.texts().flat_map(Text::forms).flat_map(|it| &it.origins);
    // A list that was only joined with itself has unknown entries too, but they have no such origin.
    let origins = item.listed_when.iter().chain(of_texts).filter(is_outside);
    let added = &mut cx.host.registry.servers[server].server.added_tools;
    for origin in origins.filter(|_| item.kind == ItemKind::Tool) {
        if added.iter().all(|it| it.1 != *origin) {
            added.push((site, origin.clone()));
        }
    }
}
