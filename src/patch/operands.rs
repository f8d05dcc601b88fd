//! Ends the options of a command before the operands that input supplies.

use super::before;
use super::call::Call;
use super::code::{Code, string};
use super::command::{Word, constant, starts_with_value};
use super::knowledge::{Command, KNOWLEDGE};
use super::site::Site;
use super::text::{Piece, pieces};
use crate::finding::Patch;
use crate::ir::{Arg, Expr, ExprKind};

const MAX_WORDS: usize = 256;

pub fn end_options<'p>(code: &Code<'p>, site: &Site) -> Option<Patch> {
    let argv = argv(code, &Call::at(code, site.span)?).filter(|argv| argv.len() <= MAX_WORDS)?;
    let word = |&expr: &&'p Expr| pieces(code, expr).unwrap_or(vec![Piece::Value(expr)]);
    let words: Vec<Word> = argv.iter().map(word).collect();
    let (at, marker) = place_for_marker(&words)?;
    let mut operands = words[at..].iter().filter(|word| starts_with_value(word));
    operands.try_for_each(|word| site.argument(code, word.first()?.value()?).map(drop))?;

    // A parenthesis before the operand would take the marker in.
    let gap = code.between(argv[at - 1].span.end, argv[at].span.start);
    let is_on_own_line = gap.trim() == "," && gap.contains('\n');
    let separator = if is_on_own_line { gap } else { ", " };
    let text = format!("{}{separator}", code.literal(marker));
    gap.trim_end().ends_with([',', '[']).then(|| Patch {
        summary: format!("Ends the options with `{marker}`, so that what follows is an operand."),
        edits: vec![before(argv[at].span, text)],
    })
}

/// The program and its arguments, when all are written out.
fn argv<'p>(code: &Code<'p>, call: &Call<'p>) -> Option<Vec<&'p Expr>> {
    let plain = |arg: &'p Arg| if let Arg::Plain(value) = arg { Some(value) } else { None };
    let list = |expr| match &code.private_value(expr)?.kind {
        ExprKind::List(items) => items.iter().map(plain).collect::<Option<Vec<_>>>(),
        _ => None,
    };
    let first = call.positional(0)?;
    if code.is_go() {
        let skipped = usize::from(call.method()?.1 == "CommandContext");
        Some(call.values().skip(skipped).collect())
    } else if !code.is_python() {
        Some([vec![first], list(call.positional(1)?)?].concat())
    } else if string(first).is_some() {
        Some(call.args.iter().map_while(plain).collect())
    } else {
        list(first)
    }
}

/// Before the first operand, since not every system looks for options after one. `None` unless
/// the meaning of each option is known, none comes later, and an operand starts with a value.
pub fn place_for_marker(words: &[Word]) -> Option<(usize, &'static str)> {
    let (command, mut at) = command_of(words)?;
    let is_in = |list: &str, option: &str| list.split(' ').any(|it| it == option);
    let option_of = |word: &Word| {
        word.first().and_then(Piece::text).filter(|it| it.starts_with('-')).map(str::to_owned)
    };
    while let Some(option) = option_of(words.get(at)?) {
        let is_whole = constant(&words[at]).is_some();
        let is_switch = |letter: char| {
            letter.is_ascii_digit() || is_in(&command.switches, &format!("-{letter}"))
        };
        let is_cluster = option.len() > 1 && option.chars().skip(1).all(is_switch);
        at += match option {
            _ if option.starts_with("--") && option.contains('=') => 1,
            _ if is_whole && (is_cluster || is_in(&command.switches, &option)) => 1,
            _ if is_whole && is_in(&command.valued, &option) => 2,
            _ => return None,
        };
    }
    let operands = &words[at..];
    let is_needed = operands.iter().any(starts_with_value);
    (is_needed && operands.iter().all(|word| option_of(word).is_none()))
        .then_some((at, &command.marker))
}

/// With the number of words that name it.
fn command_of(words: &[Word]) -> Option<(&'static Command, usize)> {
    let program = constant(words.first()?)?.rsplit('/').next()?;
    let long = words.get(1).and_then(constant).map(|second| format!("{program} {second}"));
    KNOWLEDGE.commands.iter().find_map(|command| {
        let name = command.names.iter().find(|it| *it == program || Some(*it) == long.as_ref())?;
        Some((command, name.split(' ').count()))
    })
}
