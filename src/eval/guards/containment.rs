//! Prefix and suffix tests, which is how paths are kept in a root and URLs on a host.

use super::comparisons::{facts_for_start, scheme_only};
use super::unjudged;
use crate::eval::domain::{
    Input, Known, Link, Mark, MarkKind, PathFacts, Sort, Traits, Unknown, Value, after_any_start,
    samples_where,
};
use crate::eval::interp::Event;
use crate::eval::judge::{UrlPlace, url_place};
use crate::eval::rooms::Cx;
use crate::eval::{natives, sinks, web};
use crate::facts::{Hazard, Text};
use crate::source::Span;

const NOT_NORMALISED: &str = "the path is compared before `..` is folded away";
/// A larger number is a cap on the size of a path.
const MAX_ROOT_LENGTH: f64 = 64.0;

fn is_path(text: &Value) -> bool {
    let inputs = text.inputs();
    inputs.iter().any(|it| it.known.has(Traits::NORMALISED) || it.node.derives_by(Link::Path))
}

/// What holds when a path was shown to lie under a root, at a separator.
pub fn inside_root(cx: &mut Cx, path: &Value, span: Span) -> PathFacts {
    let mut inputs = path.inputs();
    // The file's own name is often put back after its folder was resolved.
    inputs.retain(|input| !input.known.absent.has('/'));
    // A helper that climbs to a folder that exists also returns `/`, and what it recursed into.
    if inputs.iter().any(|input| input.known.has(Traits::REAL)) {
        inputs.retain(|input| {
            !input.known.has(Traits::CONSTANT)
                && (input.known.has(Traits::REAL)
                    || !input.known.marks.iter().any(Mark::is_recursion))
        });
    }
    let resolved = inputs.iter().filter(|input| input.known.has(Traits::REAL)).count();
    // The path as it was given stands in when there is nothing to resolve.
    let is_fallback = matches!(&inputs[..], [a, b] if [(a, b), (b, a)].iter().any(|(real, given)| {
        real.node.lineage().nth(1).is_some_and(|node| node.id == given.node.id)
    }));
    let mut checked = Vec::new();
    let facts = cx.facts_by(path, |input| {
        let known = cx.known(input);
        if resolved == inputs.len() || resolved == 0 && known.has(Traits::REAL) {
            checked.push(Event::CheckedAsResolved(input.node.origin.clone()));
            Known::with(Traits::CONFINED, span)
        } else if resolved > 1 {
            // With one resolved form the others are a swallowed failure, and plainly weak.
            let doubt =
                "symbolic links are resolved on only some of the ways to the containment check";
            let doubt = Known::marked(MarkKind::Unresolved(doubt.into()), span, Some(Hazard::Path));
            Known::with(Traits::CONTAINED, span).and(&doubt)
        } else if resolved == 1 && known.has(Traits::NORMALISED) && is_fallback {
            Known::with(Traits::CONTAINED | Traits::CONFINED_IF_THERE, span)
        } else if known.traits.intersects(Traits::NORMALISED | Traits::NO_PARENT) {
            Known::with(Traits::CONTAINED, span)
        } else {
            Known::weak(NOT_NORMALISED, span, Some(Hazard::Path))
        }
    });
    checked.into_iter().for_each(|event| cx.emit(event));
    note_folder_check(cx, path, span);
    facts
}

fn note_folder_check(cx: &mut Cx, path: &Value, span: Span) {
    for input in path.inputs() {
        cx.emit(Event::FolderCheck(input.node.origin.clone(), span));
    }
}

pub fn affix_test(cx: &mut Cx, text: &Value, affix: &Value, at_start: bool, span: Span) -> Value {
    let (text, affix) = (text.content(), affix.content());
    web::note_test(cx, &text, &affix, span);
    let edge = if at_start { text.parts().first() } else { text.parts().last() };
    if let (Some(Value::Str(own)), Value::Str(affix)) = (edge, &affix)
        && (own.len() >= affix.len() || matches!(text, Value::Str(_)))
        && !text.inputs().iter().any(|input| input.known.has(Traits::NORMALISED))
    {
        let is_there = if at_start { own.starts_with(&**affix) } else { own.ends_with(&**affix) };
        return Value::Bool(is_there);
    }
    if !text.is_tainted() {
        return cx.unknown_test(&[text, affix]);
    }
    cx.touch_all(&text);
    let (yes, no) = match affix.is_tainted() {
        // A root that the caller names is a limit if something else holds that root.
        true if is_path(&text) => unjudged::unjudged(cx, &text, span),
        true if unjudged::is_free_choice(cx, &affix) => {
            unjudged::unjudged_against(cx, &text, &affix, span)
        }
        true => unjudged::unjudged_admitting(cx, &text, after_any_start(), span),
        // This is how the home folder is expanded, and it limits nothing.
        false if at_start && matches!(affix.as_str(), Some("~" | "~/" | "~\\")) => {
            Default::default()
        }
        false if at_start => {
            (has_prefix(cx, &text, &affix, span), lacks_prefix(cx, &text, &affix, span))
        }
        false => (has_suffix(cx, &text, &affix, span), PathFacts::default()),
    };
    Value::test(yes, no)
}

fn has_prefix(cx: &mut Cx, text: &Value, prefix: &Value, span: Span) -> PathFacts {
    let spellings = natives::spellings(&prefix.non_nil());
    let inputs = text.inputs();
    let is_path = is_path(text);
    let ends_at_separator =
        spellings.iter().any(|spelling| spelling.len() > 1 && spelling.ends_with(['/', '\\']));
    if inputs.iter().all(|input| input.known.has(Traits::FROM_ROOT)) {
        return PathFacts::default();
    }
    if is_path && spellings.iter().all(|it| is_scheme(it)) {
        return PathFacts::default();
    }
    if is_path && ends_at_separator {
        return inside_root(cx, text, span);
    }
    let is_lost = |part: &Value| matches!(part, Value::Unknown(unknown) if unknown.origins.is_empty() && !matches!(unknown.sort, Sort::Path));
    if prefix.alternatives().any(|prefix| prefix.parts().last().is_some_and(is_lost)) {
        let doubt = "it must start with a prefix whose value was not worked out";
        // Whatever the prefix is, the rest is free. Only a normalised path is held by its start.
        let admits = samples_where(|it| !(it.leads || is_path && it.is_for(Hazard::Path)));
        return cx.facts_for(text, &Known::unresolved(doubt, span).admitting(admits));
    }
    if is_path {
        note_folder_check(cx, text, span);
        return cx.facts_for(text, &Known::marked(MarkKind::NoSeparator, span, Some(Hazard::Path)));
    }
    let all = |test: fn(&str) -> bool| spellings.iter().all(|spelling| test(spelling));
    let excludes_dash = |start: &str| !start.is_empty() && !start.starts_with(['-', Text::HOLE]);
    let ends_host = |start: &str| {
        start.len() > 1
            && (start.contains("://") || start.starts_with(Text::HOLE))
            && !matches!(url_place(start), UrlPlace::Host | UrlPlace::AfterBase)
    };
    let mut traits = Traits::empty();
    traits.set(Traits::NO_LEADING_DASH, all(excludes_dash));
    traits.set(Traits::LEADING_SLASH, all(|start| start.starts_with('/')));
    traits.set(Traits::HOST_FIXED, all(ends_host));
    traits.set(Traits::FIRST_WORD_FIXED, all(|start| first_word(start).is_some()));
    traits.set(Traits::STARTS_AS_READ, all(is_reading_keyword));
    for word in spellings.iter().filter_map(|start| first_word(start)) {
        sinks::note_program(cx, &Value::str(word), span);
    }
    // Elsewhere than in a request, a scheme tells an address from a file, and refuses neither.
    if all(is_scheme) {
        let mark = cx.facts_for(text, &scheme_only(span));
        return facts_for_start(text, &Known::with(traits, span)).and(&mark);
    }
    let why = match spellings.first().map_or("", String::as_str) {
        start if start.contains("://") => {
            "a prefix that does not end the host also admits a longer host"
        }
        _ if ends_at_separator => NOT_NORMALISED,
        _ => "it checks only how the value starts, and the rest is free",
    };
    let lacks_parent = |input: &Input| cx.known(input).has(Traits::NO_PARENT);
    traits.set(Traits::CONTAINED, ends_at_separator && inputs.iter().all(|it| lacks_parent(it)));
    facts_for_start(text, &Known::with(traits, span))
        .and(&cx.facts_for(text, &Known::weak(why, span, None)))
}

fn first_word(prefix: &str) -> Option<&str> {
    let (word, _) = prefix.split_once(' ')?;
    (!word.is_empty() && !word.contains(Text::HOLE)).then_some(word)
}

/// `WITH` and `EXPLAIN` can lead a statement that writes.
fn is_reading_keyword(prefix: &str) -> bool {
    matches!(prefix.trim().to_lowercase().as_str(), "select" | "show" | "desc" | "describe")
}

fn is_scheme(prefix: &str) -> bool {
    let name = prefix.strip_suffix("://").or(prefix.strip_suffix(':'));
    matches!(prefix, "http" | "https")
        || name.is_some_and(|it| it.len() > 1 && it.chars().all(|c| c.is_ascii_alphanumeric()))
}

/// Whether a path starts with a root, and what follows the root is still to be checked.
fn has_bare_prefix(cx: &Cx, path: &Input) -> bool {
    cx.known(path).marks.iter().any(|mark| mark.kind == MarkKind::NoSeparator)
}

pub fn length_under_prefix(cx: &Cx, path: &Value) -> Option<Value> {
    let sort = Sort::Length(path.clone());
    let is_prefixed = path.inputs().iter().any(|input| has_bare_prefix(cx, input));
    is_prefixed.then(|| Unknown { truthy: true, sort, ..Unknown::default() }.into())
}

/// What holds when such a path's length does not exceed the root's.
pub fn if_no_longer(cx: &mut Cx, length: &Value, other: &Value, span: Span) -> Option<PathFacts> {
    let Value::Unknown(length) = length else { return None };
    let Sort::Length(path) = &length.sort else { return None };
    let is_length_of_root = match other {
        Value::Unknown(other) => other.truthy && other.origins.is_empty(),
        Value::Num(number) => *number <= MAX_ROOT_LENGTH,
        _ => false,
    };
    is_length_of_root.then(|| cx.facts_for(path, &Known::with(Traits::CONSTANT, span)))
}

/// `path[root.length] == "/"` completes `path.startsWith(root)`.
pub fn separator_follows(
    cx: &mut Cx,
    character: &Input,
    other: &Value,
    span: Span,
) -> Option<PathFacts> {
    let is_separator = matches!(other.as_str(), Some("/" | "\\"));
    let (node, link) = character.node.parent.as_ref().filter(|_| is_separator)?;
    let path = Input { node: node.clone(), ..character.clone() };
    (*link == Link::Element && has_bare_prefix(cx, &path))
        .then(|| inside_root(cx, &path.into(), span))
}

fn lacks_prefix(cx: &mut Cx, text: &Value, prefix: &Value, span: Span) -> PathFacts {
    let sketch = prefix.sketch();
    let all = |test: fn(&Known) -> bool| text.inputs().iter().all(|input| test(&input.known));
    let is_folded = |known: &Known| known.has(Traits::NORMALISED) && !known.has(Traits::ANCHORED);
    let traits = match sketch.as_str() {
        ".." | "../" if all(|known| known.has(Traits::FROM_ROOT)) => {
            return inside_root(cx, text, span);
        }
        ".." | "../" if all(is_folded) => Traits::NO_PARENT,
        "-" => Traits::NO_LEADING_DASH,
        "/" => Traits::RELATIVE,
        start if is_scheme(start) => return PathFacts::default(),
        _ => {
            let why = "it refuses some known prefixes and lets all others pass";
            return cx.facts_for(text, &Known::weak(why, span, None));
        }
    };
    facts_for_start(text, &Known::with(traits, span))
}

fn has_suffix(cx: &Cx, text: &Value, suffix: &Value, span: Span) -> PathFacts {
    let is_domain = suffix.spellings().iter().all(|(spelling, _)| spelling.starts_with('.'));
    cx.facts_by(text, |input| match input.node.link() {
        Some(Link::Host) if is_domain => Known::with(Traits::CONSTANT, span),
        Some(Link::Host) if suffix.sketch().starts_with(Text::HOLE) => {
            Known::marked(MarkKind::Unjudged(true), span, None)
        }
        Some(Link::Host) => {
            Known::weak("a suffix with no leading dot also admits other domains", span, None)
        }
        _ => Known::marked(MarkKind::Sorting("it checks only how the value ends"), span, None),
    })
}
