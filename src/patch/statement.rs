//! Takes the values out of an SQL statement, if each stands where a placeholder can.

use super::text::{Piece, Unit, push, units};

/// A statement's text, cut at the places where values stood.
pub struct Statement<'p> {
    /// One more than `slots`.
    pub texts: Vec<String>,
    pub slots: Vec<Slot<'p>>,
}

pub struct Slot<'p> {
    /// All that was between the quotes, or the bare value.
    pub pieces: Vec<Piece<'p>>,
    pub is_quoted: bool,
    /// It follows `LIMIT` or `OFFSET`.
    pub is_count: bool,
}

const VERBS: [&str; 5] = ["select", "insert", "update", "delete", "with"];

/// `None` for a value that is a name or a piece of SQL, and for a statement with comments,
/// escapes, placeholders or a second statement.
pub fn read<'p>(pieces: &[Piece<'p>]) -> Option<Statement<'p>> {
    let (mut texts, mut slots) = (Vec::new(), Vec::new());
    // `seen` is the statement so far, in lower case and with each literal as `0`.
    let (mut text, mut seen) = (String::new(), String::new());
    let mut units = units(pieces).peekable();
    while let Some(unit) = units.next() {
        let (pieces, is_quoted) = match unit {
            Unit::Value(value) => (vec![Piece::Value(value)], false),
            Unit::Char('\\' | '?' | '$' | '@' | '#') => return None,
            Unit::Char(quote @ ('\'' | '"' | '`')) => {
                let mut inside = Vec::new();
                loop {
                    match units.next()? {
                        Unit::Char('\\' | '?') => return None,
                        Unit::Char(character) if character == quote => break,
                        Unit::Char(character) => push(&mut inside, character),
                        Unit::Value(value) if quote == '\'' => inside.push(Piece::Value(value)),
                        Unit::Value(_) => return None,
                    }
                }
                if inside.iter().all(|piece| piece.value().is_none()) {
                    text.push(quote);
                    text.extend(inside.iter().filter_map(Piece::text));
                    text.push(quote);
                    seen.push('0');
                    continue;
                }
                (inside, true)
            }
            Unit::Char(character) => {
                text.push(character);
                seen.push(character.to_ascii_lowercase());
                continue;
            }
        };
        let ends_there = units.peek().is_none_or(
            |next| matches!(next, Unit::Char(it) if it.is_whitespace() || ",);".contains(*it)),
        );
        let is_count = ["limit", "offset"].contains(&last_word(&seen)) && seen.ends_with(' ');
        if !ends_there || !(is_count || takes_value(&seen)) {
            return None;
        }
        texts.push(std::mem::take(&mut text));
        slots.push(Slot { pieces, is_quoted, is_count });
        seen.push('0');
    }
    texts.push(text);
    let body = seen.trim().trim_end_matches(';');
    let is_plain = [";", "--", "/*", ":"].iter().all(|it| !body.replace("::", "").contains(it));
    let verb = body.split_whitespace().next()?;
    (is_plain && VERBS.contains(&verb)).then_some(Statement { texts, slots })
}

fn last_word(text: &str) -> &str {
    text.trim_end().rsplit(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap_or_default()
}

/// After a comparison, or as an element of `VALUES (…)` or `IN (…)`.
fn takes_value(seen: &str) -> bool {
    let before = seen.trim_end();
    if before.ends_with(['(', ',']) {
        let mut depth = 0;
        let opening = before.rfind(|character| {
            depth += i32::from(character == ')') - i32::from(character == '(');
            depth < 0
        });
        return opening.is_some_and(|at| ["values", "in"].contains(&last_word(&before[..at])));
    }
    let is_json_path = before.ends_with("->") || before.ends_with("->>");
    before.ends_with(['=', '<', '>']) && !is_json_path
        || ["like", "ilike"].contains(&last_word(before)) && before.len() < seen.len()
}
