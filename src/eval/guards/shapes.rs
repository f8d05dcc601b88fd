//! What the matches of a parsed regular expression look like.

use regex_syntax::hir::{Class, Hir, HirKind, Look};

use crate::eval::domain::Chars;

pub fn ends_in_domain(hir: &Hir) -> bool {
    fn is_name(hir: &Hir) -> bool {
        match hir.kind() {
            HirKind::Literal(literal) => {
                literal.0.len() > 1 && literal.0.last().is_some_and(u8::is_ascii_alphabetic)
            }
            HirKind::Concat(parts) => parts.last().is_some_and(is_name),
            HirKind::Capture(_) | HirKind::Alternation(_) => hir.kind().subs().iter().all(is_name),
            _ => false,
        }
    }
    matches!(hir.kind(), HirKind::Concat(parts) if matches!(&parts[..], [.., name, end] if is_name(name) && *end.kind() == HirKind::Look(Look::End)))
}

pub fn fixes_host(hir: &Hir) -> bool {
    let HirKind::Concat(parts) = hir.kind() else { return false };
    let (mut is_in_host, mut domain) = (false, String::new());
    let is_domain = |text: &str| text.trim_start_matches('.').contains('.');
    for (at, part) in parts.iter().enumerate() {
        if let HirKind::Literal(literal) = part.kind() {
            let text = String::from_utf8_lossy(&literal.0);
            let after_scheme = text.split_once("://").map(|(_, rest)| rest);
            is_in_host |= after_scheme.is_some();
            let host = after_scheme.unwrap_or(if is_in_host { &text } else { "" });
            domain.push_str(host.split('/').next().unwrap_or_default());
            if host.contains('/') {
                return is_domain(&domain);
            }
        } else if is_in_host && Chars::of("/").covers(first(part)) {
            let ends = |part: &Hir| part.properties().look_set().contains(Look::End);
            let is_required = part.properties().minimum_len() != Some(0);
            return is_domain(&domain)
                && (is_required || ends(part) || parts.get(at + 1).is_some_and(ends));
        } else if !alphabet(part).intersection(Chars::of("/?#@\\")).is_empty() {
            return false;
        } else if is_in_host && part.properties().is_alternation_literal()
            || matches!(part.kind(), HirKind::Capture(group) if group.sub.properties().is_alternation_literal())
        {
            domain.push('x');
        } else {
            domain.clear();
        }
    }
    false
}

/// Whether it starts with one of some listed words, and then white space or the end.
pub fn fixes_first_word(hir: &Hir) -> bool {
    fn is_listed(hir: &Hir) -> bool {
        match hir.kind() {
            HirKind::Literal(_) => true,
            HirKind::Capture(_) | HirKind::Alternation(_) => {
                hir.kind().subs().iter().all(is_listed)
            }
            _ => false,
        }
    }
    let HirKind::Concat(parts) = hir.kind() else { return false };
    let mut parts = parts.iter().skip_while(|it| *it.kind() == HirKind::Look(Look::Start));
    let Some(word) = parts.next().filter(|it| is_listed(it)) else { return false };
    let ends_word = |next: &Hir| {
        let properties = next.properties();
        Chars::matching(char::is_whitespace).covers(first(next))
            && (properties.minimum_len() != Some(0) || properties.look_set().contains(Look::End))
    };
    literal_prefix(word).trim_start().contains(' ') || parts.next().is_some_and(ends_word)
}

fn union_of<'h>(parts: impl IntoIterator<Item = &'h Hir>, of: impl Fn(&Hir) -> Chars) -> Chars {
    parts.into_iter().map(of).fold(Chars::default(), Chars::union)
}

pub fn alphabet(hir: &Hir) -> Chars {
    match hir.kind() {
        HirKind::Literal(literal) => Chars::matching(|c| literal.0.contains(&(c as u8))),
        HirKind::Class(Class::Bytes(class)) => Chars::matching(|c| {
            class.iter().any(|range| (range.start()..=range.end()).contains(&(c as u8)))
        }),
        HirKind::Class(Class::Unicode(class)) => Chars::matching(|c| {
            let mut ranges = class.iter().take_while(|range| range.start().is_ascii());
            ranges.any(|range| (range.start()..=range.end()).contains(&c))
        }),
        kind => union_of(kind.subs(), alphabet),
    }
}

pub fn captured(hir: &Hir) -> Option<Chars> {
    match hir.kind() {
        HirKind::Capture(group) => Some(alphabet(&group.sub)),
        kind => kind.subs().iter().filter_map(captured).reduce(Chars::union),
    }
}

pub fn first(hir: &Hir) -> Chars {
    edge(hir, false)
}

/// The characters that a match can start with or, with `at_end`, end with.
fn edge(hir: &Hir, at_end: bool) -> Chars {
    match hir.kind() {
        HirKind::Literal(literal) => {
            let byte = if at_end { literal.0.last() } else { literal.0.first() };
            Chars::matching(|c| byte == Some(&(c as u8)))
        }
        HirKind::Class(_) => alphabet(hir),
        HirKind::Concat(parts) => edge_of_run(parts, at_end),
        kind => union_of(kind.subs(), |part| edge(part, at_end)),
    }
}

fn edge_of_run(parts: &[Hir], at_end: bool) -> Chars {
    let is_required = |part: &Hir| part.properties().minimum_len() != Some(0);
    let outermost = match at_end {
        true => &parts[parts.iter().rposition(is_required).unwrap_or(0)..],
        false => parts.iter().position(is_required).map_or(parts, |at| &parts[..=at]),
    };
    union_of(outermost, |part| edge(part, at_end))
}

pub fn admits_parent(hir: &Hir) -> bool {
    let meet = |before: &[Hir], after: &[Hir]| {
        edge_of_run(after, false).has('.') && edge_of_run(before, true).has('.')
    };
    let subs = hir.kind().subs();
    subs.iter().any(admits_parent)
        || match hir.kind() {
            HirKind::Literal(literal) => literal.0.windows(2).any(|pair| pair == b".."),
            HirKind::Repetition(repeat) => repeat.max != Some(1) && meet(subs, subs),
            HirKind::Concat(parts) => {
                (1..parts.len()).any(|at| meet(&parts[..at], &parts[at..=at]))
            }
            _ => false,
        }
}

/// The text that every match starts with. An optional `s` after `http` is passed over.
pub fn literal_prefix(hir: &Hir) -> String {
    let parts = match hir.kind() {
        HirKind::Concat(parts) => &parts[..],
        _ => std::slice::from_ref(hir),
    };
    let literals = parts.iter().map_while(|part| match part.kind() {
        HirKind::Literal(literal) => Some(String::from_utf8_lossy(&literal.0).into_owned()),
        HirKind::Look(_) => Some(String::new()),
        HirKind::Repetition(repeat)
            if repeat.max == Some(1)
                && matches!(repeat.sub.kind(), HirKind::Literal(_) | HirKind::Capture(_))
                && !alphabet(&repeat.sub).has('/') =>
        {
            Some(String::new())
        }
        _ => None,
    });
    literals.collect()
}
