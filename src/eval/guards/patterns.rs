//! Reads a regular expression for the characters that it admits and refuses.

use regex_syntax::hir::{Class, Hir, HirKind, Look};

use crate::eval::domain::{Chars, Known, Traits};
use crate::source::Span;

/// How the call that applies a pattern anchors it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Anchoring {
    AsWritten,
    Start,
    Both,
    /// `^` and `$` match at each line, so they bound nothing.
    ByLine,
}

#[derive(Debug)]
pub struct Pattern {
    /// Every character that a match can hold.
    alphabet: Chars,
    /// Every character that a group can hold; with no groups, the alphabet.
    pub captured: Chars,
    first: Chars,
    /// Characters that are a match by themselves, wherever they stand.
    pub singles: Chars,
    /// Characters that are a match by themselves at the start.
    pub leading: Chars,
    pub finds_parent: bool,
    /// A match can hold `..`.
    admits_parent: bool,
    /// It must end in a literal domain name.
    pub ends_in_domain: bool,
    /// It spells out a URL up to the end of its domain.
    fixes_host: bool,
    starts_anchored: bool,
    ends_anchored: bool,
    prefix: String,
    /// What its negative look-aheads refuse.
    refuses: Traits,
    /// It has look-arounds, so it matches less than the rest of this says.
    pub is_narrower: bool,
}

impl Pattern {
    pub fn parse(source: &str) -> Option<Self> {
        let whole = portable(source).filter(|_| source.len() < 4096)?;
        let (source, refuses) = without_look_arounds(&whole)?;
        let hir = regex_syntax::ParserBuilder::new()
            .unicode(false)
            .utf8(false)
            .build()
            .parse(&source)
            .ok()
            .or_else(|| regex_syntax::parse(&source).ok())?;
        let mut pattern = Self {
            alphabet: alphabet(&hir),
            captured: captured(&hir).unwrap_or_else(|| alphabet(&hir)),
            first: first(&hir),
            singles: Chars::default(),
            leading: Chars::default(),
            finds_parent: false,
            admits_parent: admits_parent(&hir),
            ends_in_domain: ends_in_domain(&hir),
            fixes_host: fixes_host(&hir),
            starts_anchored: hir.properties().look_set_prefix().contains(Look::Start),
            ends_anchored: hir.properties().look_set_suffix().contains(Look::End),
            prefix: literal_prefix(&hir),
            refuses,
            is_narrower: source != whole,
        };
        pattern.note_short_matches(&hir, false);
        Some(pattern)
    }

    fn note_short_matches(&mut self, hir: &Hir, at_start: bool) {
        match hir.kind() {
            HirKind::Capture(group) => self.note_short_matches(&group.sub, at_start),
            HirKind::Repetition(repeat) if repeat.min <= 1 => {
                self.note_short_matches(&repeat.sub, at_start)
            }
            HirKind::Alternation(options) => {
                options.iter().for_each(|option| self.note_short_matches(option, at_start))
            }
            HirKind::Concat(parts) => match &parts[..] {
                [start, rest] if *start.kind() == HirKind::Look(Look::Start) => {
                    self.note_short_matches(rest, true)
                }
                parts => {
                    self.finds_parent |= parts.len() <= 3
                        && parts.iter().any(|part| literal_prefix(part).starts_with(".."))
                }
            },
            HirKind::Literal(literal) if literal.0.len() > 1 => {
                self.finds_parent |= matches!(&*literal.0, b".." | b"../")
            }
            HirKind::Repetition(_) => {}
            _ if at_start => self.leading = self.leading.union(alphabet(hir)),
            _ => self.singles = self.singles.union(alphabet(hir)),
        }
    }

    /// Whether it matches only characters that no sink gives a meaning.
    pub fn is_inert(&self) -> bool {
        self.alphabet.intersection(Chars::of("'\"`$;|&<>(){}\\./-:@ \n")).is_empty()
    }

    fn is_anchored_at_start(&self, anchoring: Anchoring) -> bool {
        anchoring != Anchoring::ByLine
            && (self.starts_anchored || anchoring != Anchoring::AsWritten)
    }

    pub fn prefix(&self, anchoring: Anchoring) -> Option<&str> {
        (self.is_anchored_at_start(anchoring) && self.prefix.contains("://"))
            .then_some(&self.prefix)
    }

    /// What a match establishes, and what a failure to match does.
    pub fn outcomes(&self, anchoring: Anchoring, span: Span) -> (Known, Known) {
        let from_start = self.is_anchored_at_start(anchoring);
        let is_whole = from_start && (self.ends_anchored || anchoring == Anchoring::Both);
        let mut start = self.refuses;
        start.set(
            Traits::NO_LEADING_DASH,
            start.contains(Traits::NO_LEADING_DASH) || from_start && !self.first.has('-'),
        );
        start.set(
            Traits::RELATIVE,
            start.contains(Traits::RELATIVE) || from_start && !self.first.has('/'),
        );
        start.set(
            Traits::NO_PARENT,
            start.contains(Traits::NO_PARENT) || is_whole && !self.admits_parent,
        );
        start.set(Traits::HOST_FIXED, from_start && self.fixes_host);
        let matched = match is_whole {
            true => Known::without(self.alphabet.complement(), span).and(&Known::weak(
                "the pattern admits characters that matter here",
                span,
                None,
            )),
            false => Known::weak(
                "the pattern is not anchored at both ends, so the rest of the value is free",
                span,
                None,
            ),
        };
        let (singles, leading) = if matches!(anchoring, Anchoring::Start | Anchoring::Both) {
            (Chars::default(), self.singles.union(self.leading))
        } else {
            (self.singles, self.leading)
        };
        let mut refused = Traits::empty();
        refused.set(Traits::NO_LEADING_DASH, leading.has('-'));
        refused.set(Traits::RELATIVE, leading.has('/'));
        refused.set(Traits::NO_PARENT, self.finds_parent && anchoring == Anchoring::AsWritten);
        let denylist =
            Known::weak("it refuses some known patterns and lets all others pass", span, None);
        (
            matched.and(&Known::with(start, span)),
            Known::without(singles, span).and(&Known::with(refused, span)).and(&denylist),
        )
    }
}

/// Rewrites the syntax of other engines that the parsers lack.
pub(super) fn portable(source: &str) -> Option<String> {
    let (mut out, mut in_class) = (String::new(), false);
    let mut rest = source.chars();
    while let Some(c) = rest.next() {
        match c {
            '\\' => match rest.next()? {
                'Z' => out.push_str("\\z"),
                '0' => out.push_str("\\x00"),
                'c' => out.push_str(&format!("\\x{:02x}", rest.next()? as u32 % 32)),
                'Q' => {
                    let quoted = rest.as_str();
                    let (literal, after) = quoted.split_once("\\E").unwrap_or((quoted, ""));
                    out.push_str(&regex_syntax::escape(literal));
                    rest = after.chars();
                }
                class @ ('w' | 'd' | 's' | 'W' | 'D' | 'S') => {
                    match class {
                        // Only ASCII matters here, and the letters of Unicode are slow to compile.
                        'w' => out.push_str("[0-9A-Z_a-z]"),
                        _ => out.extend(['\\', class]),
                    }
                    // A class starts no range.
                    out.extend((in_class && rest.as_str().starts_with('-')).then_some('\\'));
                }
                escaped @ ('<' | '>') => out.push(escaped),
                escaped => out.extend(['\\', escaped]),
            },
            '[' | '&' | '~' if in_class => out.extend(['\\', c]),
            '[' if ["^]*", "^]+", "^]{"].iter().any(|it| rest.as_str().starts_with(it)) => {
                out.push_str("[\\s\\S]");
                rest.nth(1);
            }
            '[' if rest.as_str().starts_with(']') && !rest.as_str()[1..].contains(']') => {
                out.push_str("[^\\s\\S]");
                rest.next();
            }
            _ => {
                in_class = c == '[' || in_class && c != ']';
                out.push(c);
            }
        }
    }
    Some(out)
}

/// A look-around only narrows what matches, so it is dropped, after noting the common ones.
fn without_look_arounds(source: &str) -> Option<(String, Traits)> {
    let (mut out, mut refuses) = (String::new(), Traits::empty());
    let (mut rest, mut open_classes) = (source, 0u32);
    while let Some(c) = rest.chars().next() {
        let mut length = c.len_utf8();
        match c {
            '\\' => length += rest[1..].chars().next()?.len_utf8(),
            '[' => open_classes += 1,
            ']' => open_classes = open_classes.saturating_sub(1),
            '(' if open_classes == 0
                && ["(?!", "(?=", "(?<!", "(?<="].iter().any(|start| rest.starts_with(start)) =>
            {
                let (group, after) = rest.split_at(group_length(rest)?);
                let body = group.strip_prefix("(?!").unwrap_or_default();
                if body.trim_start_matches(['[', '\\']).starts_with('-') {
                    refuses |= Traits::NO_LEADING_DASH;
                }
                if body.contains(r"\.\.") {
                    refuses |= Traits::NO_PARENT;
                }
                rest = after;
                continue;
            }
            _ => {}
        }
        out.push_str(&rest[..length]);
        rest = &rest[length..];
    }
    Some((out, refuses))
}

fn group_length(text: &str) -> Option<usize> {
    let (mut depth, mut is_escaped) = (0, false);
    text.bytes()
        .position(|byte| {
            match byte {
                b'(' if !is_escaped => depth += 1,
                b')' if !is_escaped => depth -= 1,
                _ => {}
            }
            is_escaped = byte == b'\\' && !is_escaped;
            depth == 0
        })
        .map(|end| end + 1)
}

fn ends_in_domain(hir: &Hir) -> bool {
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

fn fixes_host(hir: &Hir) -> bool {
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

fn union_of<'h>(parts: impl IntoIterator<Item = &'h Hir>, of: impl Fn(&Hir) -> Chars) -> Chars {
    parts.into_iter().map(of).fold(Chars::default(), Chars::union)
}

fn alphabet(hir: &Hir) -> Chars {
    match hir.kind() {
        HirKind::Literal(literal) => Chars::matching(|c| literal.0.contains(&(c as u8))),
        HirKind::Class(Class::Bytes(class)) => Chars::matching(|c| {
            class.iter().any(|range| (range.start()..=range.end()).contains(&(c as u8)))
        }),
        HirKind::Class(Class::Unicode(class)) => Chars::matching(|c| {
            class
                .iter()
                .take_while(|range| range.start().is_ascii())
                .any(|range| (range.start()..=range.end()).contains(&c))
        }),
        kind => union_of(kind.subs(), alphabet),
    }
}

fn captured(hir: &Hir) -> Option<Chars> {
    match hir.kind() {
        HirKind::Capture(group) => Some(alphabet(&group.sub)),
        kind => kind.subs().iter().filter_map(captured).reduce(Chars::union),
    }
}

fn first(hir: &Hir) -> Chars {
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

fn admits_parent(hir: &Hir) -> bool {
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
fn literal_prefix(hir: &Hir) -> String {
    let parts = if let HirKind::Concat(parts) = hir.kind() {
        &parts[..]
    } else {
        std::slice::from_ref(hir)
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

#[cfg(test)]
mod tests {
    use super::*;

    fn outcomes(source: &str) -> (Known, Known) {
        Pattern::parse(source).unwrap().outcomes(Anchoring::AsWritten, Span::default())
    }

    #[test]
    fn only_an_anchored_pattern_bounds_the_alphabet() {
        assert!(outcomes(r"^[\w.-]+$").0.absent.has(';'));
        assert!(!outcomes(r"^[\w.-]+").0.absent.has(';'));
        assert!(!outcomes(r"^\w+$|x").0.absent.has(';'));
        assert!(!outcomes(r"^.+$").0.absent.has(';'));
    }

    #[test]
    fn a_leading_dash_is_refused_by_a_class_or_a_look_ahead() {
        let refuses = |source| outcomes(source).0.has(Traits::NO_LEADING_DASH);
        assert!(refuses(r"^[a-z][a-z-]*$") && refuses(r"^(?!-)[a-z-]+$"));
        assert!(!refuses(r"^[a-z-]+$") && !refuses(r"^[a-z]*[a-z-]$"));
    }

    #[test]
    fn two_dots_are_admitted_only_where_they_can_meet() {
        let refuses = |source| outcomes(source).0.has(Traits::NO_PARENT);
        assert!(refuses(r"^[a-z]+/\d+\.txt$") && refuses(r"^\w+(\.\w+)*$"));
        assert!(!refuses(r"^[\w./]+$") && !refuses(r"^\.\w*\./x$") && !refuses(r"^(\w*\.)+$"));
    }

    #[test]
    fn a_host_is_fixed_only_up_to_its_end() {
        let fixes = |source| outcomes(source).0.has(Traits::HOST_FIXED);
        assert!(
            fixes(r"^https?://([a-z]+\.)*example\.com/") && fixes(r"^https://example\.com(/|$)")
        );
        assert!(!fixes(r"^https://example\.com") && !fixes(r"^https://.*\.example\.com/"));
        assert!(!fixes(r"^https://[a-z]+\.com/") && !fixes(r"^https://example\.com/?"));
    }

    #[test]
    fn a_failed_search_excludes_the_characters_that_match_alone() {
        let unmatched = outcomes(r"[;&]|\$\(|\.\.").1;
        assert!(unmatched.absent.covers(Chars::of(";&")) && unmatched.has(Traits::NO_PARENT));
        assert!(!unmatched.absent.has('('));
    }
}
