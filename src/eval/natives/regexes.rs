//! Regular expressions and replacement, as they transform and test text.

use std::rc::Rc;

use regex::{Regex, RegexBuilder};
use rustc_hash::FxHashMap;

use super::substitution::{Search, substituted};
use super::{pieces, strings, values};
use crate::eval::domain::{
    Alt, Args, Element, Input, Known, Lib, Link, PathFacts, Samples, Traits, Value, samples_in,
    work,
};
use crate::eval::guards::{Anchoring, Outcomes, Pattern, Trial, View, rewrite_effect};
use crate::eval::interp::{Eval, Phase};
use crate::eval::judge::leaves_quotes;
use crate::eval::rooms::Cx;
use crate::eval::{guards, web};
use crate::facts::Text;
use crate::ir::Name;
use crate::source::Span;

/// About what compiling a pattern and trying it on every sample costs.
const TRIAL_WORK: usize = 24_000;

#[derive(Default)]
pub struct Patterns {
    read: FxHashMap<String, Option<Rc<Pattern>>>,
    compiled: FxHashMap<String, Option<Rc<Regex>>>,
    pub(super) exact: FxHashMap<String, Option<Rc<fancy_regex::Regex>>>,
    trials: FxHashMap<(String, Anchoring), Option<Trial>>,
    admitted: FxHashMap<(String, Anchoring, View, bool), Samples>,
}

impl Patterns {
    pub fn read(&mut self, source: &str) -> Option<Rc<Pattern>> {
        let parse = || Pattern::parse(source).map(Rc::new);
        self.read.entry(source.into()).or_insert_with(parse).clone()
    }

    /// The samples for which a search surely goes this way.
    pub fn admitted(
        &mut self,
        source: &str,
        anchoring: Anchoring,
        view: View,
        way: bool,
    ) -> Samples {
        let key = (source.into(), anchoring, view, way);
        *self.admitted.entry(key).or_insert_with_key(|(source, _, view, _)| {
            work::add(TRIAL_WORK);
            let trial = self.trials.entry((source.clone(), anchoring));
            let trial = trial.or_insert_with(|| Trial::new(source, anchoring));
            trial.as_ref().map_or_else(Samples::default, |trial| trial.admitted(view, way))
        })
    }

    /// Takes back what a reading of a pattern claims, if a sample shows otherwise.
    fn tested(
        &mut self,
        claim: &Known,
        source: &str,
        anchoring: Anchoring,
        view: View,
        way: bool,
    ) -> Known {
        let mut known = claim.clone();
        if matches!(view, View::Whole(..)) {
            for sample in samples_in(self.admitted(source, anchoring, view, way)) {
                let lacks = sample.refutes() & claim.traits;
                if lacks.contains(Traits::NO_PARENT) {
                    known.traits -= Traits::CONTAINED;
                }
                known.traits -= lacks;
            }
        }
        known
    }

    /// Compiling is slow, so it is done only to fold a constant.
    fn compiled(&mut self, source: &str) -> Option<Rc<Regex>> {
        let compile = || RegexBuilder::new(source).size_limit(1 << 18).build().ok().map(Rc::new);
        self.compiled.entry(source.into()).or_insert_with(compile).clone()
    }
}

pub fn regex(cx: &mut Cx, source: Value, flags: Value, span: Span) -> Value {
    if source.as_lib().is_some_and(|lib| cx.name_of(lib) == "regex") {
        return source;
    }
    let is_verbose = flags
        .alternatives()
        .filter_map(Value::as_lib)
        .any(|flag| matches!(cx.name_of(flag), "X" | "VERBOSE"));
    let source = if is_verbose { Value::concat([Value::str("(?x)"), source]) } else { source };
    let (args, state) = (Args::of([source, flags]), Some(cx.heap_mut().add_empty()));
    Lib { args, state, truthy: true, ..Lib::named(cx.apis_mut().path("regex:()"), span) }.into()
}

/// The source and flags of a pattern object.
fn regex_parts(cx: &Cx, value: &Value) -> Option<(Value, String)> {
    let lib = value.as_lib().filter(|lib| cx.name_of(lib) == "regex")?;
    Some((lib.args.at(0), lib.args.at(1).as_str().unwrap_or_default().to_owned()))
}

pub fn regex_method(cx: &mut Cx, regex: &Value, name: &str, args: &Args, span: Span) -> Eval {
    let (source, flags) = regex_parts(cx, regex).unwrap_or((regex.clone(), String::new()));
    let text = args.at(0).content();
    match name {
        "sub" => return replaced(cx, &args.at(1), regex, &args.at(0), true, span),
        "split" | "Split" => {
            let tokens = pieces::split_text(cx, &text, &Value::Nil);
            return Ok(cx.list(tokens));
        }
        _ if name.starts_with("ReplaceAll") => {
            return replaced(cx, &text, regex, &args.at(1), true, span);
        }
        _ => {}
    }
    // Where one method matches the whole text, the other matches at its start.
    let is_anchored = cx.lang().own_methods.contains(&"fullmatch");
    let anchoring = match (is_anchored, name) {
        (true, "fullmatch") => Anchoring::Both,
        (true, "match") => Anchoring::Start,
        _ if flags.contains('m') => Anchoring::ByLine,
        _ => Anchoring::AsWritten,
    };
    let (matched, unmatched) = pattern_facts(cx, &text, &source, anchoring, span);
    let is_match = matches_sample(cx, regex, args, anchoring);
    if matches!(name, "test" | "Match" | "MatchString") {
        return Ok(is_match.map_or_else(|| Value::test(matched, unmatched), Value::Bool));
    }
    if name == "search" && cx.lang().own_methods.contains(&name) {
        let found = Value::test(matched, unmatched);
        let (at_start, not_at_start) = pattern_facts(cx, &text, &source, Anchoring::Start, span);
        return Ok(values::position(found, Some(Value::test(at_start, not_at_start))));
    }
    let known = text.inputs().first().and_then(|input| matched.of(&input.node)).unwrap_or_default();
    let group = captured(cx, &text, &source, &known, span);
    if name.to_lowercase().contains("all") || name == "finditer" {
        let one = if name == "findall" || name == "FindAllString" {
            group
        } else {
            cx.instance_of("regex:Match()", Some(group), span)
        };
        return Ok(cx.list(vec![Element::many(one)]));
    }
    let api = cx.apis_mut().path("regex:Match()");
    let found = Lib { truthy: true, content: Some(group), ..Lib::named(api, span) };
    Ok(match is_match {
        Some(true) => found.into(),
        Some(false) => Value::Nil,
        None => {
            Value::either(vec![Alt::new(found.into(), matched), Alt::new(Value::Nil, unmatched)])
        }
    })
}

/// Compiling is slow, so a pattern is run on a constant only where a sample needs a sure answer.
fn matches_sample(cx: &mut Cx, regex: &Value, args: &Args, anchoring: Anchoring) -> Option<bool> {
    let text = args.get(0).filter(|_| cx.facts().is_sampling())?.as_str()?;
    let made = regex.as_lib().filter(|lib| cx.name_of(lib) == "regex");
    let source = made.map_or(Some(regex), |it| it.args.get(0))?.as_str()?;
    let mut flags = made.and_then(|it| it.args.get(1)).into_iter().chain(args.values().skip(1));
    let case = flags.try_fold("", |case, flag| match flag {
        Value::Nil => Some(case),
        Value::Str(letters) => Some(if letters.contains('i') { "(?i)" } else { case }),
        Value::Lib(flag) if matches!(cx.name_of(flag), "I" | "IGNORECASE") => Some("(?i)"),
        _ => None,
    })?;
    let (start, end) = match anchoring {
        Anchoring::Both => ("^", "$"),
        Anchoring::Start => ("^", ""),
        _ => ("", ""),
    };
    super::matches_constant(cx, &format!("{case}{start}(?:{source}){end}"), text)
}

/// Any group of a match, which holds only characters that the pattern's groups admit.
fn captured(cx: &mut Cx, text: &Value, source: &Value, whole: &Known, span: Span) -> Value {
    let pattern = source.as_str().and_then(|source| cx.host.patterns.read(source));
    let known = pattern.map_or_else(
        || whole.keeping(Traits::empty(), false),
        |pattern| Known::without(pattern.captured.complement(), span),
    );
    values::knowing(&pieces::piece(cx, text, &source.sketch()), &known)
}

pub fn pattern_facts(
    cx: &mut Cx,
    text: &Value,
    source: &Value,
    anchoring: Anchoring,
    span: Span,
) -> Outcomes {
    cx.touch_all(text);
    web::note_test(cx, text, source, span);
    if !text.is_tainted() {
        return Default::default();
    }
    // Guards are judged in the default configuration.
    let mut usual = source.non_nil().spellings();
    usual.retain(|(_, when)| when.is_default());
    if source.as_str().is_none() && usual.iter().any(|(it, _)| it.contains(Text::HOLE)) {
        usual.clear();
    }
    let each = usual.iter().map(|(it, _)| search_facts(cx, text, it, anchoring, span));
    each.reduce(|(yes, no), other| (yes.or(&other.0), no.or(&other.1)))
        .unwrap_or_else(|| guards::unjudged_against(cx, text, source, span))
}

fn search_facts(
    cx: &mut Cx,
    text: &Value,
    source: &str,
    anchoring: Anchoring,
    span: Span,
) -> Outcomes {
    let Some(pattern) = cx.host.patterns.read(source) else {
        return guards::tried(cx, text, source, anchoring, span);
    };
    let (yes, no) = pattern.outcomes(anchoring, span);
    let prefix = pattern
        .prefix(anchoring)
        .map(|prefix| guards::affix_test(cx, text, &Value::str(prefix), true, span));
    let mut matched = prefix.and_then(|test| cx.split(&test, span).yes).unwrap_or_default();
    let mut unmatched = PathFacts::default();
    for input in text.inputs() {
        let mut claim = |known: &Known, way, is_guess| match is_guess {
            true => cx.host.patterns.tested(known, source, anchoring, View::of(text, &input), way),
            false => known.clone(),
        };
        let if_matched = if input.node.link() == Some(Link::Host) && pattern.ends_in_domain {
            Known::with(Traits::CONSTANT, span)
        } else {
            claim(&yes, true, pattern.is_narrower)
        };
        matched = matched.and(&PathFacts::about(&input, if_matched));
        let otherwise = claim(&no, false, pattern.finds_parent);
        unmatched = unmatched.and(&PathFacts::about(&input, otherwise));
    }
    if !pattern.is_narrower {
        return (matched, unmatched);
    }
    // A search can fail for a look-around alone, so failing shows only what is tried.
    let tried = guards::tried(cx, text, source, anchoring, span);
    (matched.and(&tried.0), tried.1)
}

pub fn replaced(
    cx: &mut Cx,
    text: &Value,
    pattern: &Value,
    replacement: &Value,
    is_all: bool,
    span: Span,
) -> Eval {
    let regex = regex_parts(cx, pattern);
    let is_all = is_all || regex.as_ref().is_some_and(|(_, flags)| flags.contains('g'));
    let source = match &regex {
        Some((source, _)) => source.as_str().map(str::to_owned),
        None => pattern.as_str().map(regex_syntax::escape),
    };
    if let (Some(text), Some(source), Some((_, flags))) = (text.as_str(), &source, &regex)
        && let Some(result) =
            substituted(cx, text, &Search { source, flags, is_all }, replacement, span)
    {
        return Ok(result);
    }
    let is_computed = replacement.is_callable();
    let replacement = match is_computed {
        true => {
            let given = Args::all(pieces::piece(cx, text, "match"));
            cx.perhaps(|cx| cx.call(replacement, given, span)).unwrap_or_else(Value::unknown)
        }
        false => replacement.content(),
    };
    let read = source.as_deref().and_then(|source| cx.host.patterns.read(source));
    let key = format!("{}\0{}", source.as_deref().unwrap_or_default(), replacement.sketch());
    let read = read.filter(|read| !read.is_narrower || read.is_inert());
    let is_understood = read.is_some() && !is_computed && replacement.as_str().is_some();
    let untouched = source.as_deref().filter(|_| !is_understood && text.is_tainted()).map(|it| {
        let whole = View::Whole(String::new(), String::new());
        cx.host.patterns.admitted(it, Anchoring::AsWritten, whole, false)
    });
    let effect = |known: &Known| match (&read, replacement.as_str()) {
        (Some(read), Some(with)) if !is_computed => rewrite_effect(known, read, with, is_all, span),
        (Some(read), _)
            if is_computed
                && replacement.is_tainted()
                && matches!(replacement.parts(), [start, _] if start.as_str() == Some("\\")) =>
        {
            rewrite_effect(known, read, "\\$&", is_all, span)
        }
        (Some(read), _) if read.is_inert() => known.clone(),
        _ if replacement.is_tainted() && !is_computed => known.clone(),
        _ => known.clone().and(
            &Known::unresolved("it is rewritten in a way that was not understood", span)
                .admitting(untouched.unwrap_or_default()),
        ),
    };
    Ok(text.map(|text| {
        let places = text.occurrences();
        let (literal, source) = (pattern.as_str(), source.as_deref());
        let rewrite = |part: &Value| match part {
            Value::Str(constant) => {
                replaced_in(cx, constant, literal, source, &replacement, is_all, span)
            }
            Value::Unknown(_) if replacement.is_tainted() => {
                Value::concat([part.clone(), replacement.clone(), part.clone()])
            }
            Value::Union(_) if !part.is_tainted() && replacement.is_tainted() => {
                Value::concat([part.clone(), replacement.clone(), Value::unknown()])
            }
            _ => part.map_inputs(&mut |input| {
                let derived = cx.derive(input, Link::Rewritten, &key);
                let mut known = effect(&derived.known);
                if known == derived.known {
                    return Value::Input(input.clone());
                }
                let escapes_again = known.escaped.has('\\') && !derived.known.escaped.has('\\');
                let mut own = places.iter().filter(|place| place.input.node.id == input.node.id);
                if escapes_again && own.any(|place| leaves_quotes(place, &derived.known)) {
                    known.traits |= Traits::LEAVES_INNER_QUOTES;
                }
                Input { known, ..derived }.into()
            }),
        };
        Value::concat(text.parts().iter().map(rewrite))
    }))
}

fn replaced_in(
    cx: &mut Cx,
    text: &Name,
    literal: Option<&str>,
    source: Option<&str>,
    replacement: &Value,
    is_all: bool,
    span: Span,
) -> Value {
    let limit = if is_all { 256 } else { 2 };
    let is_quoting = source == Some("'") && replacement.as_str().is_some();
    let pieces: Vec<&str> = match literal.filter(|literal| !literal.is_empty()) {
        Some(literal) => text.splitn(limit, literal).collect(),
        // Inside a handler the constant text matters only for where the input lands in it,
        // which quotes decide.
        None if cx.phase() == Phase::Tracing && !replacement.is_tainted() && !is_quoting => {
            return Value::Str(text.clone());
        }
        None => match (source.and_then(|it| cx.host.patterns.compiled(it)), replacement.as_str()) {
            (Some(_), Some(with)) if text.len().saturating_mul(with.len()) > 1 << 24 => {
                return Value::unknown();
            }
            (Some(regex), Some(with)) => {
                let with = with
                    .replace("$&", "${0}")
                    .replace("\\1", "${1}")
                    .replace("\\2", "${2}")
                    .replace("$1", "${1}")
                    .replace("$2", "${2}");
                return Value::str(&regex.replacen(text, if is_all { 4096 } else { 1 }, with));
            }
            (Some(regex), None) => regex.splitn(text, limit).collect(),
            (None, _) if replacement.is_tainted() => vec![text, ""],
            (None, _) => return Value::unknown(),
        },
    };
    let parts = pieces.iter().enumerate().flat_map(|(at, piece)| {
        (at > 0).then(|| replacement.clone()).into_iter().chain([Value::str(piece)])
    });
    strings::build_text(cx, parts.collect(), span)
}
