//! Finds the bodies of a JavaScript file's functions without parsing it.
//!
//! This is a guess, since only a parser can tell a pattern from a division. `pieces.rs` has the
//! parser confirm each.

use std::ops::Range;

/// A smaller body is not worth taking out, and a larger one is split further.
const SIZES: Range<usize> = 32..128 << 10;
const LONGEST_PATTERN: usize = 32 << 10;
const BEFORE_OPERAND: [&[u8]; 13] = [
    b"await",
    b"case",
    b"delete",
    b"do",
    b"else",
    b"in",
    b"instanceof",
    b"new",
    b"of",
    b"return",
    b"throw",
    b"typeof",
    b"yield",
];
const BEFORE_CONDITION: [&[u8]; 4] = [b"for", b"if", b"while", b"with"];

/// What the last token lets follow.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Next {
    Operand,
    Operator,
    /// After `if`.
    Condition,
    /// After `switch`.
    Subject,
    /// After `)`: a body or an operator.
    BodyOrOperator,
    /// After `=>` or a condition.
    BodyOrOperand,
}

enum Open {
    /// With what may follow its end.
    Parenthesis(Next),
    Body(usize),
    Brace,
    Substitution,
}

/// The outermost bodies that are not too large, with their braces, in order.
pub fn bodies(text: &[u8]) -> Vec<Range<usize>> {
    let (mut found, mut open) = (Vec::<Range<usize>>::new(), Vec::new());
    let (mut at, mut next) = (0, Next::Operand);
    while let Some(&byte) = text.get(at) {
        let (start, rest) = (at, &text[at + 1..]);
        at += 1;
        next = match (byte, rest.first()) {
            (b' ' | b'\t' | b'\r' | b'\n', _) => next,
            (b'/', Some(b'/')) | (b'#', Some(b'!')) => {
                at += rest.iter().position(|it| *it == b'\n').unwrap_or(rest.len());
                next
            }
            (b'/', Some(b'*')) => {
                at +=
                    rest[1..].windows(2).position(|it| it == b"*/").map_or(rest.len(), |it| it + 3);
                next
            }
            (b'/', _) if matches!(next, Next::Operand | Next::BodyOrOperand) => {
                at += pattern_length(rest);
                Next::Operator
            }
            (b'"' | b'\'', _) => {
                at += length_until(rest, |it, _| it == byte || it == b'\n');
                Next::Operator
            }
            (b'(', _) => {
                open.push(Open::Parenthesis(match next {
                    Next::Condition => Next::BodyOrOperand,
                    Next::Subject => Next::Operand,
                    _ => Next::BodyOrOperator,
                }));
                Next::Operand
            }
            (b')', _) => match open.pop() {
                Some(Open::Parenthesis(next)) => next,
                _ => Next::Operator,
            },
            (b'{', _) => {
                let is_body = matches!(next, Next::BodyOrOperator | Next::BodyOrOperand);
                open.push(if is_body { Open::Body(start) } else { Open::Brace });
                Next::Operand
            }
            (b'`' | b'}', _) => match (byte == b'}').then(|| open.pop()) {
                None | Some(Some(Open::Substitution)) => {
                    at += length_until(rest, |it, before| it == b'`' || [before, it] == *b"${");
                    let goes_on = text[at - 1] == b'{';
                    open.extend(goes_on.then_some(Open::Substitution));
                    if goes_on { Next::Operand } else { Next::Operator }
                }
                Some(Some(Open::Body(start))) if SIZES.contains(&(at - start)) => {
                    found.truncate(found.partition_point(|it| it.start < start));
                    found.push(start..at);
                    Next::Operand
                }
                Some(_) => Next::Operand,
            },
            (b'=', Some(b'>')) => {
                at += 1;
                Next::BodyOrOperand
            }
            (b'+', Some(b'+')) | (b'-', Some(b'-')) => {
                at += 1;
                Next::Operator
            }
            (b']', _) => Next::Operator,
            _ if is_in_word(byte) => {
                at += rest.iter().take_while(|it| is_in_word(**it)).count();
                let is_member = text[..start].ends_with(b".") && !text[..start].ends_with(b"...");
                if is_member { Next::Operator } else { after_word(&text[start..at]) }
            }
            _ => Next::Operand,
        };
    }
    found
}

fn is_in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$') || !byte.is_ascii()
}

fn after_word(word: &[u8]) -> Next {
    match word {
        b"switch" => Next::Subject,
        _ if BEFORE_CONDITION.contains(&word) => Next::Condition,
        _ if BEFORE_OPERAND.contains(&word) => Next::Operand,
        _ => Next::Operator,
    }
}

/// Up to and with the first byte that ends it. `ends` is also given the byte before, unless that is escaped.
fn length_until(text: &[u8], mut ends: impl FnMut(u8, u8) -> bool) -> usize {
    let (mut at, mut before) = (0, 0);
    while let Some(&byte) = text.get(at) {
        if byte != b'\\' && ends(byte, before) {
            return at + 1;
        }
        (at, before) = (at + 1 + usize::from(byte == b'\\'), byte);
    }
    text.len()
}

fn pattern_length(text: &[u8]) -> usize {
    let mut is_in_class = false;
    length_until(&text[..text.len().min(LONGEST_PATTERN)], |byte, _| {
        is_in_class = byte == b'[' || is_in_class && byte != b']';
        byte == b'\n' || byte == b'/' && !is_in_class
    })
}
