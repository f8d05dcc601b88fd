//! Input in a file's path.

use super::Sink;
use super::flows::Judgement;
use crate::eval::domain::{INPUT_MARKER, Known, Link, Occurrence, Traits, Value};
use crate::eval::machine::Machine;
use crate::facts::{EffectKind, Hazard, Origin};

impl Machine<'_> {
    pub(super) fn judge_path(&mut self, path: &Value, sink: &Sink) {
        let listed = if self.is_list(path) { self.any_element(path) } else { path.clone() };
        // Most readers also take an open stream, which holds content and names no file.
        let listed = listed.map(|path| {
            if path.as_lib().is_some_and(|lib| self.apis.name(lib.api) == "Stream") {
                Value::Nil
            } else {
                path.clone()
            }
        });
        for (place, known) in self.places(&listed) {
            let mut judgement = in_path(&place, &known, sink.effect == EffectKind::FileRead);
            if known.has(Traits::CONTAINED)
                && self.observed.checked_as_resolved.contains(&place.input.node.origin)
            {
                let doubt = "links are resolved and checked on other ways here, and whether this way can be taken was not worked out";
                judgement.doubt.get_or_insert(doubt.into());
            }
            let was_resolved = judgement.cleared.is_some()
                && known.has(Traits::CONFINED)
                && !known.absent.has('/')
                && !known.has(Traits::CONSTANT);
            self.add_flow(Hazard::Path, sink, &place, &known, judgement);
            if was_resolved {
                let race = Judgement::weak(
                    "the file is opened later by name, and a link can be swapped in between",
                );
                self.add_flow(
                    Hazard::PathRace,
                    sink,
                    &place,
                    &known.keeping(Traits::empty(), false),
                    race,
                );
            }
        }
    }

    pub(super) fn judge_extraction(&mut self, archive: &Value, sink: &Sink) {
        let is_steered = archive.is_tainted()
            || archive.origins().iter().any(|origin| matches!(origin, Origin::Network(_)));
        let Some(input) = archive.inputs().into_iter().next().or_else(|| {
            is_steered
                .then(|| self.new_input(Origin::Network(None), sink.span, "a downloaded archive"))
        }) else {
            return;
        };
        let place =
            Occurrence { input, before: String::new(), is_last: true, when: Default::default() };
        let judgement = Judgement::doubtful(
            "whether the caller can supply the archive, and whether the runtime confines its entries, is not known",
        );
        self.add_flow(
            Hazard::Path,
            sink,
            &place,
            &Known::default(),
            Judgement {
                weakness: Some("the archive's entries are not confined to the destination"),
                ..judgement
            },
        );
    }
}

fn in_path(place: &Occurrence, known: &Known, only_reads: bool) -> Judgement {
    let has_base = !place.before.is_empty() && !known.has(Traits::MAY_RESTART);
    let is_single_name = known.absent.has('/')
        || place.input.node.link() == Some(Link::Element)
            && place.input.node.derives_by(Link::Split)
            && known.has(Traits::NO_PARENT);
    let limited = |why| Judgement { is_limited: true, ..Judgement::weak(why) };
    let mut judgement = if known.has(Traits::CONFINED)
        || only_reads && known.has(Traits::CONTAINED | Traits::CONFINED_IF_THERE)
    {
        Judgement::safe(if known.absent.has('/') {
            "it is a bare file name"
        } else {
            "it must lie inside a root after links are resolved"
        })
    } else if known.has(Traits::ARCHIVE_ENTRY | Traits::CONTAINED) {
        Judgement::safe("each entry must lie inside the destination")
    } else if known.has(Traits::CONTAINED) || known.has(Traits::NO_PARENT) && has_base {
        limited("symbolic links are not resolved, so a link inside the root leads out of it")
    } else if is_single_name {
        limited("it leaves backslashes, which on Windows form drive, UNC and parent paths")
    } else if known.has(Traits::NO_PARENT) {
        Judgement::weak("it refuses only `..`, and an absolute path passes")
    } else if known.has(Traits::RELATIVE) {
        Judgement::weak("it refuses only an absolute path, and `..` passes")
    } else {
        Judgement::default()
    };
    let in_name = !place.before.is_empty()
        && !place.before.ends_with(['/', '\\'])
        && !known.has(Traits::NORMALISED);
    if in_name && !place.before.ends_with(INPUT_MARKER) {
        judgement.doubt = Some("it is in the middle of a file name, so leaving the folder needs a folder of that name to exist".into());
        judgement.is_limited = true;
    } else if known.has(Traits::ARCHIVE_ENTRY) {
        judgement.doubt = Some("whether the caller can supply the archive is not known".into());
        judgement.is_limited = true;
    }
    judgement
}
