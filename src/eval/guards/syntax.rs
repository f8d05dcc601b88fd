//! Rewrites the source of a regular expression so that the parsers here can read it.

use crate::eval::domain::Traits;

/// Rewrites the syntax of other engines that the parsers lack.
pub fn portable(source: &str) -> Option<String> {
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
pub fn without_look_arounds(source: &str) -> Option<(String, Traits)> {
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
    let end = text.bytes().position(|byte| {
        match byte {
            b'(' if !is_escaped => depth += 1,
            b')' if !is_escaped => depth -= 1,
            _ => {}
        }
        is_escaped = byte == b'\\' && !is_escaped;
        depth == 0
    })?;
    Some(end + 1)
}
