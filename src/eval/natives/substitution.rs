//! Runs a pattern on a constant, as start-up does to make a tool's name from a class or a path.

use std::rc::Rc;

use fancy_regex::{Regex, RegexBuilder};

use crate::eval::domain::{Args, Value};
use crate::eval::interp::Phase;
use crate::eval::limits;
use crate::eval::rooms::Cx;
use crate::source::Span;

/// About what compiling a pattern costs.
const COMPILING_STEPS: usize = 500;

fn compiled(cx: &mut Cx, source: &str) -> Option<Rc<Regex>> {
    if let Some(known) = cx.host.patterns.exact.get(source) {
        return known.clone();
    }
    cx.charge(COMPILING_STEPS);
    let mut builder = RegexBuilder::new(source);
    builder.backtrack_limit(limits::TRIAL_BACKTRACKING).delegate_size_limit(limits::TRIAL_COMPILED);
    let regex = (source.len() < limits::REWRITTEN_NAME).then(|| builder.build().ok()).flatten();
    cx.host.patterns.exact.entry(source.into()).or_insert(regex.map(Rc::new)).clone()
}

pub fn matches_constant(cx: &mut Cx, source: &str, text: &str) -> Option<bool> {
    compiled(cx, source)?.is_match(text).ok()
}

/// A pattern with its flags, and whether all of its matches are replaced.
pub struct Search<'s> {
    pub source: &'s str,
    pub flags: &'s str,
    pub is_all: bool,
}

/// For what plain replacement cannot do: look around a match, ignore case, or call a function.
pub fn substituted(
    cx: &mut Cx,
    text: &str,
    search: &Search,
    with: &Value,
    span: Span,
) -> Option<Value> {
    let Search { source, flags, is_all } = *search;
    let ignores_case = flags.contains('i');
    // Some languages give the function an object, and not the text.
    let is_called = with.is_callable() && !cx.lang().special_methods;
    let looks_around = ["(?=", "(?!", "(?<=", "(?<!"].iter().any(|it| source.contains(it));
    if cx.phase() == Phase::Tracing
        || text.len() > limits::REWRITTEN_NAME
        || !(ignores_case || is_called || looks_around)
    {
        return None;
    }
    let regex = compiled(cx, &format!("{}{source}", if ignores_case { "(?i)" } else { "" }))?;
    let (mut parts, mut end) = (Vec::new(), 0);
    for found in regex.captures_iter(text).take(if is_all { usize::MAX } else { 1 }) {
        let found = found.ok()?;
        let whole = found.get(0)?;
        let groups: Vec<&str> = found.iter().map(|it| it.map_or("", |it| it.as_str())).collect();
        parts.push(Value::str(text.get(end..whole.start())?));
        parts.push(match with.as_str() {
            Some(template) if template.len() <= limits::REWRITTEN_NAME => {
                expanded(template, &groups)
            }
            _ if is_called => {
                let given = groups.iter().map(|it| Value::str(it));
                let args = Args::of(given.chain([Value::Num(whole.start() as f64)]));
                cx.perhaps(|cx| cx.call(with, args, span))?
            }
            _ => return None,
        });
        end = whole.end();
    }
    parts.push(Value::str(text.get(end..)?));
    Some(Value::concat(parts))
}

/// Fills in `$1`, `\1` and `$&`.
fn expanded(template: &str, groups: &[&str]) -> Value {
    let (mut text, mut characters) = (String::new(), template.chars().peekable());
    while let Some(character) = characters.next() {
        let is_mark = matches!(character, '$' | '\\');
        match characters.next_if(|next| is_mark && (next.is_ascii_digit() || *next == '&')) {
            Some(group) => {
                text.extend(groups.get(group.to_digit(10).unwrap_or(0) as usize).copied())
            }
            None => text.push(character),
        }
    }
    Value::str(&text)
}
