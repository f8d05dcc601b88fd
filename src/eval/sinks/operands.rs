//! Input in a word that a program reads, writes, fetches or runs.

use super::{Sink, argv, files, requests};
use crate::eval::domain::{Element, Value};
use crate::eval::judge::Request;
use crate::eval::rooms::Cx;
use crate::facts::{EffectKind, Text};
use crate::models::{Use, program, program_name};

/// Judges the word after these arguments by what the program does with it.
pub fn judge_use(cx: &mut Cx, name: &str, arguments: &[String], word: &Value, sink: &Sink) {
    let Some(about) = program(name) else { return };
    let (used, word) = match attached_value(word) {
        Some((option, value)) => (about.use_of_value(option), value),
        None if word.sketch().starts_with('-') => return,
        None => (about.use_of_next(arguments), word.clone()),
    };
    let doing = |effect| Sink { effect, api: program_name(name), ..*sink };
    match used {
        Some(Use::Read) => files::judge_path(cx, &word, &doing(EffectKind::FileRead)),
        Some(Use::Write) => files::judge_path(cx, &word, &doing(EffectKind::FileWrite)),
        Some(Use::Request) if may_be_url(&word.sketch()) => {
            requests::judge_url(cx, &word, &Request::default(), &doing(EffectKind::Network))
        }
        Some(Use::Run) => argv::judge_argv(cx, &[Element::sure(word)], sink),
        Some(Use::Request) | None => {}
    }
}

/// Another prefix, such as that of a search, is the program's own.
fn may_be_url(word: &str) -> bool {
    word.starts_with(Text::HOLE) || word.contains("://")
}

/// The option and the value of a word such as `--output=value`.
fn attached_value(word: &Value) -> Option<(&str, Value)> {
    let (start, rest) = word.parts().split_first()?;
    let (option, value) = start.as_str().filter(|it| it.starts_with('-'))?.split_once('=')?;
    Some((option, Value::concat([Value::str(value)].into_iter().chain(rest.iter().cloned()))))
}

/// Judges a word as a path, if the program's subcommand writes to it.
pub fn judge_destination(cx: &mut Cx, name: &str, arguments: &[String], word: &Value, sink: &Sink) {
    let Some(command) = program(name).and_then(|known| known.writes_next(arguments)) else {
        return;
    };
    let api = format!("{} {command}", program_name(name));
    files::judge_path(cx, word, &Sink { effect: EffectKind::FileWrite, api: &api, ..*sink });
}
