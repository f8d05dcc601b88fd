//! Input in a query.

use super::Judgement;
use super::code::{open_quote, stays_in};
use crate::eval::domain::{Chars, Known, Occurrence, Traits, Value};
use crate::eval::limits;

pub fn in_query(place: &Occurrence, known: &Known, backslash_escapes: bool) -> Judgement {
    let in_brackets = place.before.ends_with('[').then_some(']');
    match open_quote(&place.before).or(in_brackets) {
        Some(quote @ '\'')
            if backslash_escapes
                && known.doubled.has(quote)
                && !known.absent.has(quote)
                && !known.absent.union(known.escaped).union(known.doubled).has('\\') =>
        {
            Judgement::weak("it doubles the quote and leaves the backslash, which this database reads as an escape").by_quoting()
        }
        Some(quote)
            if known.absent.has(quote) || known.doubled.has(quote) || stays_in(quote, known) =>
        {
            Judgement::safe("it cannot leave its quotes").by_quoting()
        }
        Some(quote) if known.escaped.has(quote) => {
            Judgement::weak("it escapes the quote and not the backslash").by_quoting()
        }
        Some(_) if !known.doubled.is_empty() => {
            Judgement::weak("the quote that is doubled is not the one around it").by_quoting()
        }
        Some(_) => Judgement::default(),
        None if known.has(Traits::SQL_QUOTED) => {
            Judgement::safe("it is quoted by the driver").by_quoting()
        }
        None if known.absent.covers(Chars::of(" ;'(")) => {
            Judgement::safe("it can only be an identifier or a number")
        }
        None if known.has(Traits::LITERAL) => Judgement::doubtful(
            "it is encoded as a literal, which only some query languages read the same way",
        ),
        None if !known.doubled.is_empty() => {
            Judgement::weak("doubling quotes protects nothing outside quotes").by_quoting()
        }
        None => Judgement::default(),
    }
}

/// Whether the input says what kind of statement it is, though a comment or `EXPLAIN` comes first.
pub fn starts_statement(place: &Occurrence) -> bool {
    let before = place.before.trim().to_lowercase();
    let after_comment = before.strip_prefix("/*").and_then(|it| Some(it.split_once("*/")?.1));
    let before = after_comment.unwrap_or(&before).trim_start();
    let Some(options) = before.strip_prefix("explain") else { return before.is_empty() };
    let rest = options.split_once(')').filter(|(start, _)| start.trim_start().starts_with('('));
    let mut words = rest.map_or(options, |(_, rest)| rest).split_whitespace();
    words.all(|it| {
        matches!(it, "analyze" | "verbose" | "query" | "plan") || it.starts_with("format=")
    })
}

/// Only a statement can stand there, so the caller is meant to write one.
pub fn is_subquery(place: &Occurrence) -> bool {
    let opening = place.before.trim_end().strip_suffix('(');
    let keyword = opening.and_then(|before| before.split_whitespace().next_back());
    keyword.is_some_and(|word| ["from", "exists"].iter().any(|own| word.eq_ignore_ascii_case(own)))
        && open_quote(&place.before).is_none()
}

const STATEMENTS: [(&str, &str); 9] = [
    ("select ", " from "),
    ("insert ", "into "),
    ("update ", " set "),
    ("delete ", "from "),
    ("drop ", "table"),
    ("create ", "table"),
    ("alter ", "table"),
    ("describe ", "table"),
    ("show ", " from "),
];

pub fn starts_like_sql(before: &str) -> bool {
    let start =
        before.split_whitespace().take(limits::QUERY_WORDS).collect::<Vec<_>>().join(" ") + " ";
    let is_upper = start.chars().take(4).all(|c| c.is_ascii_uppercase());
    let start = start.to_lowercase();
    STATEMENTS.iter().any(|(verb, partner)| {
        start.starts_with(verb)
            && start.contains(partner)
            && (is_upper || start.contains(" where "))
    })
}

/// Whether it is SQL with input built into it.
pub fn is_built_query(value: &Value) -> bool {
    value.alternatives().any(|text| {
        matches!(text, Value::Text(_)) && text.is_tainted() && starts_like_sql(&text.sketch())
    })
}
