//! Input in a shell command.

use super::Judgement;
use crate::eval::domain::{Chars, INPUT_MARKER, Known, MarkKind, Occurrence, Traits};
use crate::facts::Text;

const SEPARATORS: Chars = Chars::of(";|&$`\n");

pub fn starts_command(before: &str) -> bool {
    let before = before.trim_end();
    before.is_empty()
        || before.ends_with("&&")
        || before.ends_with(';') && crate::shell::open_quote(before).is_none()
}

/// Of the first word of a command line.
pub fn doubt_about_program(line: &Known) -> Option<String> {
    let doubt = "a part of the command must be on a list, and whether that is its program was not worked out";
    line.marks.iter().any(|it| matches!(it.kind, MarkKind::Part(_))).then(|| doubt.into())
}

pub fn in_shell(place: &Occurrence, known: &Known) -> Judgement {
    let is_quoted = known.has(Traits::SHELL_QUOTED);
    let harmless = known.absent.union(known.escaped);
    let escapes_hold = known.escaped.is_empty() || harmless.has('\\');
    let is_unsure = place.before.contains([Text::HOLE, INPUT_MARKER]);
    match crate::shell::open_quote(&place.before) {
        None if is_quoted => Judgement::safe("it is quoted for the shell").by_quoting(),
        None if harmless.covers(SEPARATORS) && escapes_hold => {
            Judgement::safe("it cannot hold the characters that a shell acts on")
        }
        Some('\'')
            if known.absent.union(known.doubled).has('\'')
                || known.has(Traits::SHELL_SINGLE_ESCAPED) =>
        {
            Judgement::safe("it cannot leave its single quotes").by_quoting()
        }
        Some('"') if harmless.covers(Chars::of("\"$`")) && escapes_hold => {
            Judgement::safe("it cannot leave its double quotes or start a substitution")
                .by_quoting()
        }
        Some(_) if known.absent.covers(SEPARATORS) => {
            Judgement::safe("it cannot hold the characters that a shell acts on")
        }
        Some(_) if is_quoted && is_unsure => {
            Judgement::safe("it is quoted for the shell").by_quoting()
        }
        Some(_) if is_quoted => {
            Judgement::weak("quoting has no effect inside other quotes").by_quoting()
        }
        _ if known.has(Traits::LITERAL) => {
            Judgement::weak("JSON quoting leaves command substitution active").by_quoting()
        }
        Some('"') if known.escaped.has('"') => {
            Judgement::weak("escaping `\"` leaves command substitution active").by_quoting()
        }
        _ if !harmless.intersection(SEPARATORS).is_empty() => {
            Judgement::weak("it leaves some of the characters that a shell acts on")
        }
        _ => Judgement::default(),
    }
}
