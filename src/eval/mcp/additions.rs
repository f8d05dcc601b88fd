//! Tools that a call adds, from data that the source does not hold.

use std::rc::Rc;

use crate::eval::domain::{Input, Link, Value};
use crate::eval::interp::sorted;
use crate::eval::rooms::Cx;
use crate::facts::{Item, ItemKind, Origin, Text};
use crate::source::Span;

/// What a name that was not worked out is made of. Input that a library may only have kept is no part of it.
pub fn origins_of_name(name: &Value) -> Vec<Origin> {
    let name = name.content();
    let is_part =
        |it: &Rc<Input>| !it.node.derives_by(Link::Carried) && !it.node.derives_by(Link::Answer);
    let given = name.inputs().into_iter().filter(is_part).map(|it| it.node.origin.clone());
    sorted(name.origins().into_iter().filter(|it| !it.is_argument()).chain(given).collect())
}

/// For a tool whose name was not worked out, and which is there only after a call.
pub fn note_added(cx: &mut Cx, server: usize, item: &Item, site: Span) {
    let is_fetched = |it: &&Origin| matches!(it, Origin::Network(_));
    let of_texts = item.texts().flat_map(Text::forms).flat_map(|it| &it.origins);
    // A list that was only joined with itself has unknown entries too, but they have no such origin.
    let of_name = item.listed_when.iter().filter(|it| it.is_argument() || is_fetched(it));
    let origins = of_name.chain(of_texts.filter(is_fetched));
    let added = &mut cx.host.registry.servers[server].server.added_tools;
    for origin in origins.filter(|_| item.kind == ItemKind::Tool) {
        if added.iter().all(|it| it.1 != *origin) {
            added.push((site, origin.clone()));
        }
    }
}
