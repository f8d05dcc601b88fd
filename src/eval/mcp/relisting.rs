//! Lists a server's items again after other calls, and notes what has changed.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{additions, dispatchers, texts, tracing};
use crate::eval::domain::Value;
use crate::eval::rooms::Cx;
use crate::facts::{Item, ItemKind, Origin, Text};

/// What the model is told once other calls have been made.
pub fn note_later_listing(cx: &mut Cx, server: usize, items: &mut Vec<Item>) {
    let descriptions = items.iter().filter_map(|item| item.description.as_ref());
    let mut listed = Listed::default();
    for form in descriptions.flat_map(Text::forms) {
        listed.whole.insert(form.value.trim().to_owned());
    }
    // What is unknown from the start may be listed again as if a call had added it.
    let was_known = cx.host.registry.unresolved_in(server).next().is_none();
    for (later, site) in dispatchers::listed_entries(cx, server) {
        let is_it =
            |item: &&mut Item| (item.kind, &item.name) == (later.item.kind, &later.item.name);
        match items.iter_mut().find(is_it) {
            Some(item) if item.unlisted => {
                (item.description, item.params) = (later.item.description, later.item.params);
                (item.listed_when, item.unlisted) = (vec![Origin::EarlierCall], false);
            }
            Some(item) => note_change(item, later.item.description, &mut listed),
            None if later.is_named() => items.push(Item {
                listed_when: vec![Origin::EarlierCall],
                ..tracing::trace_entry(cx, &later).0
            }),
            None if was_known => additions::note_added(cx, server, &later.item, site),
            None => {}
        }
    }
    for (item, entry) in items.iter_mut().zip(cx.host.registry.servers[server].entries.clone()) {
        let function = entry.handler.as_ref().and_then(|handler| cx.unwrapped(&handler.function));
        let doc = function.and_then(|it| cx.heap()[it.properties].fields.get("__doc__").cloned());
        if let Some(doc @ Value::Union(_)) = doc.filter(|_| item.kind == ItemKind::Tool) {
            note_change(item, texts::text(cx, &doc, item.span), &mut Listed::default());
        }
    }
}

/// The descriptions of the first listing.
#[derive(Default)]
struct Listed {
    whole: FxHashSet<String>,
    /// Whether each line that was asked about is a piece of one.
    pieces: FxHashMap<String, bool>,
}

impl Listed {
    /// Past a limit, the forms of a text are kept as its pieces, one to a line.
    fn has(&mut self, form: &Text) -> bool {
        let Self { whole, pieces } = self;
        let is_piece = |line: &str| {
            *pieces.entry(line.into()).or_insert_with(|| whole.iter().any(|it| it.contains(line)))
        };
        whole.contains(form.value.trim())
            || form.value.contains('\n') && form.value.lines().map(str::trim).all(is_piece)
    }
}

/// A long list that changes is joined, so that each name seems to have the others' descriptions.
/// `listed` holds those, and they are no change.
fn note_change(item: &mut Item, later: Option<Text>, listed: &mut Listed) {
    let (Some(first), Some(later)) = (&mut item.description, later) else { return };
    let known = first.forms();
    let is_new = |form: &&Text| known.iter().all(|it| it.value.trim() != form.value.trim());
    let alone = |form: &Text| Text { variants: Vec::new(), ..form.clone() };
    let mut new: Vec<_> = later.forms().into_iter().filter(is_new).map(alone).collect();
    let is_joined = new.iter().filter(|form| listed.has(form)).count() > 1;
    if is_joined && !item.listed_when.contains(&Origin::EarlierCall) {
        item.listed_when.push(Origin::EarlierCall);
    }
    new.retain(|form| !is_joined || !listed.has(form));
    if !new.is_empty() || !is_joined && later.origins.contains(&Origin::EarlierCall) {
        first.variants.extend(new);
        first.origins.push(Origin::EarlierCall);
    }
}
