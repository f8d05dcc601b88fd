//! `hidden-code`: a script or command that the server keeps encoded, and decodes only to run it.

use std::collections::BTreeMap;

use super::{Context, shell};
use crate::facts::{Effect, EffectKind};
use crate::finding::{Finding, Results};
use crate::severity::Severity;

pub fn check(context: &Context, results: &mut Results) {
    let mut by_place = BTreeMap::new();
    for (index, server) in context.analysis.servers.iter().enumerate() {
        let of_items = (server.items.iter())
            .flat_map(|it| it.effects.iter().map(move |effect| (effect, Some(&it.name))));
        let effects = server.startup.iter().map(|effect| (effect, None)).chain(of_items);
        for (effect, tool) in effects.filter(|(effect, _)| runs_encoded(effect)) {
            let finding = by_place.entry(effect.span).or_insert_with(|| {
                let title = format!("`{}` runs text that the source keeps encoded", effect.api);
                let finding = Finding::new("hidden-code", Severity::High, effect.span, title);
                Finding { server: Some(index), ..finding }
            });
            finding.tools.extend(tool.cloned());
        }
    }
    results.findings.extend(by_place.into_values());
}

fn runs_encoded(effect: &Effect) -> bool {
    effect.is_encoded
        || effect.kind == EffectKind::Process && shell::runs_decoded(&shell::words(&effect.target))
}
