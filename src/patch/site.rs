//! What the analysis knows of one sink, and which expressions there are a tool's arguments.

use super::code::{Code, MAX_HOPS, name, string};
use super::index::Bound;
use super::knowledge::KNOWLEDGE;
use super::text::Piece;
use crate::facts::{Flow, GuardKind, Item, Origin, Param, Server, Verdict};
use crate::ir::{Expr, ExprKind};
use crate::source::Span;

pub struct Site<'a> {
    pub span: Span,
    pub flows: Vec<(&'a Item, &'a Flow)>,
    server: &'a Server,
}

impl<'a> Site<'a> {
    pub fn new(server: &'a Server, span: Span) -> Self {
        let flows =
            server.items.iter().flat_map(|item| item.flows.iter().map(move |it| (item, it)));
        Self { span, flows: flows.filter(|(_, flow)| flow.sink == span).collect(), server }
    }

    /// The parameter that an expression holds, unchanged, for every tool that gets here. It is
    /// always given, and stands for one value rather than for a piece of a command or query.
    pub fn argument<'p>(&self, code: &Code<'p>, expr: &'p Expr) -> Option<&'a Param> {
        let key = folded(key_of(code, expr, MAX_HOPS)?);
        let mut params = self.flows.iter().map(|(item, _)| {
            item.params.iter().find(|param| folded(&param.name) == key).filter(|it| is_single(it))
        });
        let first = params.next()??;
        params.all(|it| it.is_some_and(|it| it.type_name == first.type_name)).then_some(first)
    }

    /// Whether callers hand over bare values: none adds words of its own to the text, and none
    /// quotes or escapes a value, which would stay in it once nothing takes the quoting off.
    pub fn gets_bare_values(&self, pieces: &[Piece]) -> bool {
        let sketch: String = pieces.iter().map(|piece| piece.text().unwrap_or("x")).collect();
        let words = sketch.split_whitespace().count();
        let effects = self.server.items.iter().flat_map(|item| &item.effects);
        let mut effects = effects.chain(&self.server.startup).filter(|it| it.span == self.span);
        let is_bare = |flow: &Flow| {
            let guard =
                if let Verdict::Guarded(guard) = &flow.verdict { Some(guard) } else { None };
            let mut guards = flow.weak_guards.iter().chain(guard);
            matches!(flow.source, Origin::Argument(_))
                && !guards.any(|it| it.kind == GuardKind::Quoting)
        };
        // The target of `sh -c` starts with those two words.
        let own_words = |target: &str| {
            let script = target.split_once("sh -c ").map_or(target, |(_, script)| script);
            script.split_whitespace().count()
        };
        effects.all(|effect| own_words(&effect.target) <= words)
            && self.flows.iter().all(|(_, flow)| is_bare(flow))
    }
}

pub fn is_number(param: &Param) -> bool {
    matches!(param.type_name.as_deref(), Some("number" | "integer"))
}

pub fn suggests_many(name: &str) -> bool {
    let name = folded(name);
    KNOWLEDGE.names_of_many.iter().any(|word| name.ends_with(word))
}

fn is_single(param: &Param) -> bool {
    let is_word = |text: &str| !text.is_empty() && !text.contains(char::is_whitespace);
    let description = param.description.as_ref().map(|text| text.value.to_lowercase());
    let says_many = |word: &String| description.as_ref().is_some_and(|it| it.contains(word));
    (is_number(param) || param.type_name.as_deref() == Some("string"))
        && (param.required || param.default.is_some())
        && param.default.iter().chain(&param.choices).all(|text| is_word(&text.value))
        && !suggests_many(&param.name)
        && !KNOWLEDGE.descriptions_of_many.iter().any(says_many)
}

/// So that Go's field `FilePath` matches the parameter `file_path`.
fn folded(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// The name under which a value arrived, when nothing has been done to it since.
fn key_of<'p>(code: &Code<'p>, expr: &'p Expr, hops: usize) -> Option<&'p str> {
    let inner = |expr| key_of(code, expr, hops.checked_sub(1)?);
    match &expr.kind {
        ExprKind::Member(_, member) => Some(member),
        ExprKind::Index(_, key) => string(key),
        ExprKind::Cast { value, .. } => inner(value),
        ExprKind::Call { callee, args, .. } => match (&callee.kind, args.first()?.value()) {
            (ExprKind::Name(to), value) if matches!(&**to, "String" | "str" | "int") => {
                inner(value)
            }
            (ExprKind::Member(_, getter), key)
                if KNOWLEDGE.getters.iter().any(|it| **it == **getter) =>
            {
                string(key)
            }
            _ => None,
        },
        _ => match code.index.variable(expr).filter(|variable| !variable.is_rewritten)?.bound {
            Bound::Param => name(expr),
            Bound::Field { key, .. } => string(key),
            Bound::Value(value) | Bound::First(value) => inner(value),
            Bound::Import(..) | Bound::Other => None,
        },
    }
}
