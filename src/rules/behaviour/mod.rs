//! Rules that set what a server says against what its code does.

pub(super) mod actions;
mod annotations;
mod caps;
pub(super) mod exfiltration;
mod hygiene;
mod mutable;
mod trust;

use super::Context;
use super::shared::merged;
use crate::facts::Item;
use crate::finding::Results;
pub use trust::Leg;

pub fn check(context: &Context, results: &mut Results) {
    for (index, server) in context.analysis.servers.iter().enumerate() {
        let mut found = mutable::check(server, index, context.program.sources, results);
        found.extend(annotations::check(server));
        found.extend(exfiltration::check(server));
        found.extend(trust::check(server, index, results));
        found.extend(hygiene::check(server));
        caps::observe(server, index, results);
        results.add(index, merged(found));
    }
}

/// The tool's name and its whole description.
fn says(item: &Item) -> String {
    format!("{} {}", item.name, item.description.as_ref().map_or("", |text| &text.value))
}
