//! Input in a file's path.

use super::{Sink, flows};
use crate::eval::domain::{Known, Occurrence, Traits, Value};
use crate::eval::judge::{Ending, Judgement, chooses_only_folder, in_path};
use crate::eval::rooms::Cx;
use crate::facts::{EffectKind, GuardKind, Hazard, Origin};

pub fn judge_path(cx: &mut Cx, path: &Value, sink: &Sink) {
    let listed = if cx.is_list(path) { cx.any_element(path) } else { path.clone() };
    // Most readers also take an open stream, which holds content and names no file.
    let listed = listed.map(|path| match path {
        Value::Lib(lib) if cx.name_of(lib) == "Stream" => Value::Nil,
        other => other.clone(),
    });
    let (endings, only_reads) = (endings_of(&listed), sink.effect == EffectKind::FileRead);
    for (place, known) in flows::places(cx, &listed) {
        let mut judgement = in_path(&place, &known, only_reads);
        judgement.is_limited |= !endings.is_empty()
            && endings.iter().all(|it| chooses_only_folder(&place, &known, it, only_reads));
        if known.has(Traits::CONTAINED)
            && cx.log().checked_as_resolved.contains(&place.input.node.origin)
        {
            let doubt = "links are resolved and checked on other ways here, and whether this way can be taken was not worked out";
            judgement.doubt.get_or_insert(doubt.into());
        }
        let was_resolved = judgement.cleared.is_some()
            && known.has(Traits::CONFINED)
            && !known.absent.has('/')
            && !known.has(Traits::CONSTANT);
        flows::add_flow(cx, Hazard::Path, sink, &place, &known, judgement);
        if was_resolved {
            let why = "the file is opened later by name, and a link can be swapped in between";
            let marks = known.keeping(Traits::empty(), false);
            flows::add_flow(cx, Hazard::PathRace, sink, &place, &marks, Judgement::weak(why));
        }
    }
}

/// Each way in which the path can go on after its last input.
fn endings_of(path: &Value) -> Vec<Ending> {
    let mut endings = Vec::new();
    for path in path.alternatives().filter(|it| it.is_tainted()).map(Value::content) {
        let after = path.parts().rsplit(Value::is_tainted).next().unwrap_or_default();
        let is_chance = |origin: &Origin| matches!(origin, Origin::Random | Origin::Clock);
        let is_fresh = after.iter().any(|part| {
            part.alternatives()
                .all(|it| !it.origins().is_empty() && it.origins().iter().all(is_chance))
        });
        let texts = Value::concat(after.to_vec()).spellings().into_iter();
        endings.extend(texts.map(|(text, _)| Ending { text, is_fresh }));
    }
    endings
}

pub fn judge_extraction(cx: &mut Cx, archive: &Value, sink: &Sink) {
    let is_remote = |origin: &Origin| matches!(origin, Origin::Network(_));
    let input = match archive.inputs().into_iter().next() {
        Some(input) => input,
        None if archive.is_tainted() || archive.origins().iter().any(is_remote) => {
            cx.new_input(Origin::Network(None), sink.span, "a downloaded archive")
        }
        None => return,
    };
    let doubt = "whether the caller can supply the archive, and whether the runtime confines its entries, is not known";
    let judgement = Judgement {
        weakness: Some("the archive's entries are not confined to the destination"),
        guard: GuardKind::UnconfinedEntries,
        ..Judgement::doubtful(doubt)
    };
    let place = Occurrence::alone(input);
    flows::add_flow(cx, Hazard::Path, sink, &place, &Known::default(), judgement);
}
