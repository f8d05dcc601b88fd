//! Build output that runs in place of the source that was reviewed. It is evaluated too, and
//! must show nothing that the source does not.

use std::collections::BTreeSet;

use crate::eval;
use crate::facts::{Analysis, Effect, EffectKind, Hazard, Origin, Verdict};
use crate::gap::{Gap, Weight};
use crate::link::Program;
use crate::models::ExtraModels;
use crate::source::Language;

const REMEDY: &str = "Build it again from the source, or name the built file as the target";

/// One thing that a server is seen to say or do.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Trait<'a> {
    Exists,
    Says(&'a str),
    Does(EffectKind, &'a str),
    Lets(&'a Origin, Hazard),
    HandsTo(&'a str),
}

pub fn gap(program: &Program, source: &Analysis, models: &ExtraModels) -> Option<Gap> {
    let (as_built, file) = program.as_built(&source.loaded)?;
    let built = eval::Evaluation::of(&as_built, models).open(eval::Extent::Whole);
    let gap = |weight, reason: &str| Gap::new(&program.sources[file].path, weight, reason, REMEDY);
    let unread = |program, analysis: &Analysis| {
        let gaps = super::in_loaded_code(program, analysis);
        gaps.iter().chain(&analysis.gaps).filter(|gap| gap.weight == Weight::Blocking).count()
    };
    let (known, seen) = (traits(source), traits(&built));
    if seen.is_empty() && !known.is_empty() || unread(&as_built, &built) > unread(program, source) {
        let reason = "this build output runs in place of the source, and could not be followed";
        return Some(gap(Weight::Blocking, reason));
    }
    let differing: BTreeSet<_> = seen.difference(&known).map(|(tool, _)| *tool).collect();
    if differing.is_empty() {
        let reason = "build output was only compared with the source, and shows nothing more";
        return Some(gap(Weight::Remark, reason));
    }
    let reason =
        "this build output runs in place of the source, and says or does what the source does not";
    Some(gap(Weight::Blocking, reason).for_tools(differing.into_iter().flatten()))
}

/// Each with its tool, or with none for the server as a whole.
fn traits(analysis: &Analysis) -> BTreeSet<(Option<&str>, Trait<'_>)> {
    let mut traits = BTreeSet::new();
    let is_built = |it| matches!(it, Some(Language::TypeScript | Language::JavaScript));
    for server in analysis.servers.iter().filter(|server| is_built(server.language)) {
        let instructions = server.instructions.iter().map(|text| Trait::Says(&text.value));
        let own = instructions.chain(server.startup.iter().filter_map(deed));
        traits.extend(own.chain([Trait::Exists]).map(|it| (None, it)));
        for item in &server.items {
            let open = item.flows.iter().filter(|it| !matches!(it.verdict, Verdict::Guarded(_)));
            let all = (item.texts().map(|text| Trait::Says(&text.value)))
                .chain(item.effects.iter().filter_map(deed))
                .chain(open.map(|flow| Trait::Lets(&flow.source, flow.hazard)))
                .chain(item.handoffs.iter().map(|handoff| Trait::HandsTo(&handoff.package)))
                .chain([Trait::Exists]);
            traits.extend(all.map(|it| (Some(&*item.name), it)));
        }
    }
    traits
}

fn deed(effect: &Effect) -> Option<Trait<'_>> {
    match effect.kind {
        EffectKind::Log | EffectKind::Stdout => None,
        // A path is often made from that of the module, which a build changes.
        EffectKind::FileRead | EffectKind::FileWrite | EffectKind::FileDelete => {
            Some(Trait::Does(effect.kind, crate::load::paths::name(&effect.target)))
        }
        kind => Some(Trait::Does(kind, &effect.target)),
    }
}
