//! What a replacement does to an input: removes, escapes or doubles characters.

use super::Pattern;
use crate::eval::domain::{Chars, Known, Traits};
use crate::facts::Hazard;
use crate::source::Span;

pub fn rewrite_effect(
    before: &Known,
    pattern: &Pattern,
    with: &str,
    is_all: bool,
    span: Span,
) -> Known {
    let mut known = before.clone();
    let matched = pattern.singles;
    let keeps_match =
        ["$&", "$1", "$0", "\\1", "\\g<0>", "${1}"].iter().any(|group| with.contains(group));
    let inserted = if keeps_match { Chars::default() } else { Chars::of(with) };
    known.absent = known.absent.intersection(inserted.complement());
    for (leading, gained) in [('-', Traits::NO_LEADING_DASH), ('/', Traits::RELATIVE)] {
        if pattern.leading.has(leading) && !inserted.has(leading) {
            known = known.and(&Known::with(gained, span));
        }
    }
    if pattern.finds_parent && !inserted.has('.') {
        let reforms =
            Known::weak("removing `../` once can leave another behind", span, Some(Hazard::Path));
        let removes_dots = is_all && !pattern.captured.has('/') || !with.is_empty();
        known =
            known.and(&if removes_dots { Known::with(Traits::NO_PARENT, span) } else { reforms });
    }
    if matched.is_empty() {
        return known;
    }
    if !is_all {
        return known.and(&Known::weak("it replaces only the first match", span, None));
    }
    let itself = |text: &str| text.len() == 1 && matched == Chars::of(text);
    match with {
        "'\\''" | "'\"'\"'" | "'\\\\''" if itself("'") => {
            known.traits |= Traits::SHELL_SINGLE_ESCAPED
        }
        _ if with.strip_prefix('\\').is_some_and(|rest| {
            keeps_match || itself(rest) || itself(rest.trim_start_matches('\\')) || rest == "\\\\\\"
        }) =>
        {
            // Escaping the backslash last turns each earlier escape back into a plain backslash.
            let undoes_earlier = matched.has('\\') && !known.escaped.has('\\');
            known.escaped = if undoes_earlier { matched } else { known.escaped.union(matched) };
            known.traits.set(Traits::REGEX_ESCAPED, known.escaped.covers(Chars::of("*+(")));
        }
        _ if with.split_at_checked(1).is_some_and(|(a, b)| a == b && itself(a)) => {
            known.doubled = known.doubled.union(matched)
        }
        _ if keeps_match => return known,
        _ => return known.and(&Known::without(matched.intersection(inserted.complement()), span)),
    }
    Known { guard: Some(span), ..known }
}
