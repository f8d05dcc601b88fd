//! Input in a script, serialised data or a pattern.

use super::Judgement;
use crate::eval::domain::{Chars, Known, Occurrence, Traits};

pub fn in_script(place: &Occurrence, known: &Known) -> Judgement {
    match script_quote(&place.before) {
        _ if known.has(Traits::LEAVES_INNER_QUOTES) => Judgement::weak("the script is only escaped as a whole, and the input can leave its quotes inside that script").by_quoting(),
        Some(quote) if stays_in(quote, known) => {
            Judgement::safe("it cannot leave its string literal")
        }
        Some(quote) if known.escaped.has(quote) => {
            Judgement::weak("it escapes the quote and not the backslash").by_quoting()
        }
        None if known.has(Traits::LITERAL) => Judgement::safe("it is encoded as a literal"),
        None if known.absent.covers(Chars::of("([=`\n"))
            || known.absent.covers(Chars::matching(|c| c.is_ascii_alphabetic() || c == '[')) =>
        {
            Judgement::safe("it cannot hold the characters that code needs")
        }
        _ => Judgement::default(),
    }
}

pub fn as_module_name(place: &Occurrence, known: &Known) -> Judgement {
    if place.before.is_empty() {
        Judgement { is_limited: true, ..Judgement::default() }
    } else if known.has(Traits::CONTAINED) {
        Judgement::safe("it can only name a module inside a fixed folder")
    } else {
        Judgement::unlikely(
            "it names a module after a fixed prefix, and whether a harmful one can be reached is not known",
        )
    }
}

pub fn is_whole(place: &Occurrence) -> bool {
    place.is_last && place.before.trim().is_empty()
}

/// Whether input stands in a string literal that it can break out of.
pub fn leaves_quotes(place: &Occurrence, known: &Known) -> bool {
    let is_code = place.before.contains(['(', '=']);
    is_code
        && !known.has(Traits::CONSTANT)
        && script_quote(&place.before).is_some_and(|quote| !stays_in(quote, known))
}

/// The quote that is open at the end of a script or a query.
pub fn open_quote(text: &str) -> Option<char> {
    let (mut open, mut is_escaped) = (None, false);
    for c in text.chars() {
        match open {
            _ if is_escaped => {}
            Some(quote) if c == quote => open = None,
            None if "'\"`".contains(c) => open = Some(c),
            _ => {}
        }
        is_escaped = c == '\\' && !is_escaped;
    }
    open
}

/// The quote around input in a script. Only its own line is read, since comments hold stray quotes.
pub fn script_quote(before: &str) -> Option<char> {
    open_quote(before.rsplit('\n').next().unwrap_or_default())
}

pub fn stays_in(quote: char, known: &Known) -> bool {
    let harmless = known.absent.union(known.escaped);
    let can_interpolate = quote == '`' && !harmless.has('$') && !harmless.has('{');
    (known.absent.has(quote) || known.escaped.has(quote) && harmless.has('\\')) && !can_interpolate
}

pub fn as_serialised_data(known: &Known) -> Judgement {
    let doubt =
        "the file must lie inside a root, and whether the caller can put one there is not known";
    if known.has(Traits::CONFINED) { Judgement::doubtful(doubt) } else { Judgement::default() }
}

pub fn in_pattern(place: &Occurrence, known: &Known) -> Judgement {
    let is_inert = known.has(Traits::REGEX_ESCAPED)
        || known.absent.union(known.escaped).covers(Chars::of("(*+"));
    let judgement = match is_inert {
        true => Judgement::safe("it is escaped before it becomes a pattern").by_quoting(),
        false => Judgement::default(),
    };
    Judgement { whole: is_whole(place), ..judgement }
}
