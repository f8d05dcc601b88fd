//! `hidden-code`: a script or command that the server keeps encoded, and decodes only to run it.

use std::collections::BTreeMap;

use super::{Context, shell};
use crate::facts::{Effect, EffectKind};
use crate::finding::{Finding, Results};
use crate::rules::shared::effects;
use crate::severity::Severity;

pub fn check(context: &Context, results: &mut Results) {
    let mut by_place = BTreeMap::new();
    for (index, server) in context.analysis.servers.iter().enumerate() {
        for (effect, item) in effects(server).filter(|(effect, _)| runs_encoded(effect)) {
            let finding = by_place.entry(effect.span).or_insert_with(|| {
                let title = format!("`{}` runs text that the source keeps encoded", effect.api);
                let finding = Finding::new("hidden-code", Severity::High, effect.span, title);
                Finding { server: Some(index), ..finding }
            });
            finding.tools.extend(item.map(|it| it.name.clone()));
        }
    }
    results.findings.extend(by_place.into_values());
}

fn runs_encoded(effect: &Effect) -> bool {
    effect.is_encoded
        || effect.kind == EffectKind::Process && shell::runs_decoded(&shell::words(&effect.target))
}
