//! Input in a file's path.

use super::Judgement;
use crate::eval::domain::{INPUT_MARKER, Known, Link, Occurrence, Traits};
use crate::facts::{Start, Text};
use crate::models::{is_obeyed_file, is_secret_file};

pub fn in_path(place: &Occurrence, known: &Known, only_reads: bool) -> Judgement {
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
    judgement.whole = place.before.is_empty() && place.is_last;
    judgement.start = match (place.before.is_empty(), has_base) {
        (true, _) => Start::Chosen,
        (false, false) => Start::Replaceable,
        (false, true) => Start::Fixed,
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

/// What the program puts after the last input of a path.
pub struct Ending {
    /// With holes.
    pub text: String,
    /// A hole is filled by chance or by the clock.
    pub is_fresh: bool,
}

/// Whether the input chooses only the folder of a file whose name makes it of little use.
pub fn chooses_only_folder(
    place: &Occurrence,
    known: &Known,
    ending: &Ending,
    only_reads: bool,
) -> bool {
    let Some((_, rest)) = ending.text.split_once(['/', '\\']) else { return false };
    let names = || rest.split(['/', '\\']);
    if rest.contains(['*', '?']) || names().any(|name| matches!(name, "" | "." | "..")) {
        return false;
    }
    let is_obeyed = !only_reads && names().any(is_obeyed_file);
    // A base or a check is a boundary, and a file of that name beyond it is someone else's.
    let is_bounded = !place.before.is_empty() || known.marks.iter().any(|it| !it.is_doubt());
    let is_plain = !is_bounded && !rest.contains(Text::HOLE) && !names().any(is_secret_file);
    !is_obeyed && (ending.is_fresh || is_plain)
}
