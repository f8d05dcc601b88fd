//! The powers that follow from where a tool's input goes.

use super::PowerKind;
use super::declared::Said;
use super::vocabulary::{VOCABULARY, Wording};
use crate::facts::{Dialect, EffectKind, Flow, GuardKind, Hazard, Item, Origin, Verdict};

pub fn by_input(item: &Item, said: &Said) -> Vec<PowerKind> {
    let is_chosen = |flow: &&Flow| match &flow.source {
        // A name in brackets is for what comes from elsewhere, such as an archive's entries.
        Origin::Argument(name) => !name.starts_with('('),
        other => matches!(other, Origin::Header(_)),
    };
    item.flows
        .iter()
        .filter(is_chosen)
        .flat_map(|flow| of_flow(flow, item, said))
        .copied()
        .collect()
}

fn of_flow(flow: &Flow, item: &Item, said: &Said) -> &'static [PowerKind] {
    use PowerKind::*;
    let is_fixed =
        matches!(&flow.verdict, Verdict::Guarded(it) if it.kind == GuardKind::FixedValues);
    // A doubtful link is a Candidate's business, unless the tool says the same of itself.
    let shows = |kind| match flow.verdict {
        Verdict::Open => !flow.is_limited || said.powers.contains(&kind),
        Verdict::Doubtful(_) => flow.whole && said.powers.contains(&kind),
        Verdict::Guarded(_) => false,
    };
    match flow.hazard {
        Hazard::Shell | Hazard::Program if shows(RunCommands) => &[RunCommands],
        Hazard::Code | Hazard::Deserialization if shows(RunCode) => &[RunCode],
        Hazard::Host | Hazard::Path if is_fixed || !is_plausible(flow, said) => &[],
        Hazard::Host => &[FetchUrls],
        Hazard::Path => of_file(flow, item, said),
        Hazard::Query if is_any_statement(flow, item, said) => &[QueryData, ChangeData, Destroy],
        _ => &[],
    }
}

/// Where the flow is in doubt, the input must be named for a place, and the tool must not say otherwise.
fn is_plausible(flow: &Flow, said: &Said) -> bool {
    let Origin::Argument(name) = &flow.source else { return false };
    let is_locator = Wording::of(name).has(&VOCABULARY.words.locators);
    let changes = matches!(flow.effect, EffectKind::FileWrite | EffectKind::FileDelete);
    match flow.verdict {
        _ if flow.hazard == Hazard::Host && flow.is_limited => {
            said.powers.contains(&PowerKind::FetchUrls)
        }
        Verdict::Doubtful(_) if flow.hazard == Hazard::Host => {
            Wording::of(name).has("url urls uri href link host")
        }
        Verdict::Doubtful(_) => is_locator && (!changes || said.writes().next().is_some()),
        Verdict::Guarded(_) if flow.hazard == Hazard::Host => flow.whole,
        _ => true,
    }
}

fn is_any_statement(flow: &Flow, item: &Item, said: &Said) -> bool {
    let is_open = match flow.verdict {
        Verdict::Open => true,
        Verdict::Doubtful(_) => !said.promises_reading,
        Verdict::Guarded(_) => false,
    };
    let opens_read_only = item.effects.iter().flat_map(|it| &it.options).any(|(name, value)| {
        Wording::of(name).has(&VOCABULARY.words.reading_only) && value == "true"
            || value.contains("mode=ro")
    });
    flow.whole
        && is_open
        && !opens_read_only
        && matches!(flow.dialect, None | Some(Dialect::Sql | Dialect::Cypher))
}

fn of_file(flow: &Flow, item: &Item, said: &Said) -> &'static [PowerKind] {
    let words = &VOCABULARY.words;
    let call = Wording::of(flow.api.rsplit('.').next().unwrap_or_default());
    let targets = || item.effects.iter().filter(|it| it.span == flow.sink).map(|it| &it.target);
    let is_scratch = !flow.whole && targets().any(|it| Wording::of(it).has(&words.housekeeping));
    let does =
        |effect| item.flows.iter().any(|it| it.hazard == Hazard::Path && it.effect == effect);
    match flow.effect {
        _ if is_scratch => &[],
        EffectKind::FileRead if call.has(&words.file_tests) && !said.only_reads() => &[],
        EffectKind::FileRead => &[PowerKind::ReadFiles],
        EffectKind::FileWrite if call.has("mkdir makedirs") && said.writes().next().is_none() => {
            &[]
        }
        EffectKind::FileWrite => &[PowerKind::WriteFiles],
        _ if said.powers.contains(&PowerKind::Destroy) => &[PowerKind::Destroy],
        _ if call.has("rename replace move") => &[PowerKind::WriteFiles],
        // It clears up after its own writing, or removes a file of a fixed name.
        _ if does(EffectKind::FileWrite) || targets().all(|it| !it.ends_with('…')) => &[],
        _ => &[PowerKind::Destroy],
    }
}
