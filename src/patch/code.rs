//! One file, and the questions that patches ask of it.

use std::cell::RefCell;

use rustc_hash::FxHashSet;

use super::index::{Bound, Index};
use crate::ir::{Arg, Binding, Expr, ExprKind, Module};
use crate::source::{Language, Span};

/// How many variables a value is followed through.
pub const MAX_HOPS: usize = 8;

pub struct Code<'p> {
    pub text: &'p str,
    pub module: &'p Module,
    pub index: Index<'p>,
    /// The quote that the file uses most.
    pub quote: char,
    /// The reads of an imported package that patches have taken away so far.
    pub released: RefCell<FxHashSet<Span>>,
}

impl<'p> Code<'p> {
    pub fn new(text: &'p str, module: &'p Module) -> Self {
        let count = |quote| text.matches(quote).count();
        let quote = if count('"') >= count('\'') { '"' } else { '\'' };
        Self { text, module, quote, index: Index::of(module), released: RefCell::default() }
    }

    pub fn is_python(&self) -> bool {
        self.module.language == Language::Python
    }

    pub fn is_go(&self) -> bool {
        self.module.language == Language::Go
    }

    pub fn source(&self, span: Span) -> &'p str {
        self.between(span.start, span.end)
    }

    pub fn between(&self, start: u32, end: u32) -> &'p str {
        self.text.get(start as usize..end as usize).unwrap_or_default()
    }

    /// The whole lines that a span touches, without the last line feed.
    pub fn lines_of(&self, span: Span) -> Span {
        let start = self.between(0, span.start).rfind('\n').map_or(0, |at| at as u32 + 1);
        let rest = self.text.get(span.end as usize..).unwrap_or_default();
        Span { start, end: span.end + rest.find('\n').unwrap_or(rest.len()) as u32, ..span }
    }

    /// Where a name is written within a span, if that is in one place only. The IR has no span
    /// for a name that is being bound.
    pub fn sole_mention(&self, name: &str, within: Span) -> Option<Span> {
        let text = self.source(within);
        let in_name = |c: char| c.is_alphanumeric() || c == '_' || c == '$';
        let mut mentions = text.match_indices(name).map(|(at, _)| at).filter(|&at| {
            !text[..at].ends_with(in_name) && !text[at + name.len()..].starts_with(in_name)
        });
        let start = within.start + mentions.next()? as u32;
        mentions.next().is_none().then_some(Span {
            start,
            end: start + name.len() as u32,
            ..within
        })
    }

    /// The value of a variable that is given one in a single place.
    pub fn value(&self, read: &'p Expr) -> Option<&'p Expr> {
        match self.index.variable(read).filter(|variable| !variable.is_rewritten)?.bound {
            Bound::Value(value) | Bound::First(value) => Some(value),
            _ => None,
        }
    }

    /// The expression itself, or the value of a local variable that nothing else reads. Either
    /// can be changed without other code seeing it.
    pub fn private_value(&self, expr: &'p Expr) -> Option<&'p Expr> {
        if !matches!(expr.kind, ExprKind::Name(_)) {
            return Some(expr);
        }
        let variable = self.index.variable(expr)?;
        self.value(expr).filter(|_| variable.reads == 1 && !variable.is_global)
    }

    /// The dotted name of what an expression takes from a library, such as `os.path.join`.
    pub fn library_name(&self, expr: &'p Expr) -> Option<String> {
        self.library_name_within(expr, MAX_HOPS)
    }

    fn library_name_within(&self, expr: &'p Expr, hops: usize) -> Option<String> {
        let inner = |expr| self.library_name_within(expr, hops.checked_sub(1)?);
        let bare = |specifier: &str| specifier.trim_start_matches("node:").to_owned();
        match &expr.kind {
            ExprKind::Member(of, member) => Some(format!("{}.{member}", inner(of)?)),
            ExprKind::Call { callee, args, .. } if name(callee) == Some("require") => {
                let [Arg::Plain(specifier)] = &args[..] else { return None };
                string(specifier).map(bare)
            }
            _ => match self.index.variable(expr).filter(|it| !it.is_rewritten)?.bound {
                Bound::Import(import, Binding::Member { member, .. }) if &**member != "default" => {
                    Some(format!("{}.{member}", bare(&import.specifier)))
                }
                Bound::Import(_, Binding::Implicit) if self.is_python() => {
                    name(expr).map(Into::into)
                }
                Bound::Import(import, _) => Some(bare(&import.specifier)),
                Bound::Field { key, of } => Some(format!("{}.{}", inner(of?)?, string(key)?)),
                Bound::Value(value) => inner(value),
                _ => None,
            },
        }
    }
}

pub fn name(expr: &Expr) -> Option<&str> {
    if let ExprKind::Name(name) = &expr.kind { Some(name) } else { None }
}

pub fn string(expr: &Expr) -> Option<&str> {
    if let ExprKind::Str(text) = &expr.kind { Some(text) } else { None }
}

/// The variable that a chain of members and constant keys starts from. Such a chain can be moved
/// or repeated without effect.
pub fn root_variable(expr: &Expr) -> Option<&Expr> {
    match &expr.kind {
        ExprKind::Name(_) => Some(expr),
        ExprKind::Member(of, _) => root_variable(of),
        ExprKind::Index(of, key) => string(key).and(root_variable(of)),
        _ => None,
    }
}
