//! A call whose arguments can be edited by their spans.

use super::code::Code;
use super::replace;
use crate::finding::Edit;
use crate::ir::{Arg, Expr, ExprKind};
use crate::source::Span;

pub struct Call<'p> {
    pub span: Span,
    pub callee: &'p Expr,
    pub args: &'p [Arg],
}

impl<'p> Call<'p> {
    pub fn at(code: &Code<'p>, span: Span) -> Option<Self> {
        let mut exprs = code.index.exprs.iter().filter(|expr| expr.span == span);
        exprs.find_map(|expr| Self::of(code, expr))
    }

    /// The span of an argument leaves out parentheses, comments and some casts around it. A call
    /// that has any is refused, and so is one that spreads its arguments.
    pub fn of(code: &Code<'p>, expr: &'p Expr) -> Option<Self> {
        let ExprKind::Call { callee, args, .. } = &expr.kind else { return None };
        let gap = |from, to| code.between(from, to).split_whitespace().collect::<String>();
        let mut end = callee.span.end;
        for (at, arg) in args.iter().enumerate() {
            let label = match arg {
                Arg::Plain(_) => String::new(),
                Arg::Named(name, _) => format!("{name}="),
                Arg::Spread(_) | Arg::SpreadNamed(_) => return None,
            };
            let gap = gap(end, arg.value().span.start);
            let is_bare = match gap.strip_suffix(&label)? {
                "," => at > 0,
                "(" => at == 0,
                typed => at == 0 && typed.starts_with('<') && typed.ends_with(">("),
            };
            is_bare.then_some(())?;
            end = arg.value().span.end;
        }
        let is_closed = matches!(&*gap(end, expr.span.end), ")" | ",)" | "()");
        is_closed.then_some(Self { span: expr.span, callee, args })
    }

    pub fn positional(&self, at: usize) -> Option<&'p Expr> {
        if let Arg::Plain(value) = self.args.get(at)? { Some(value) } else { None }
    }

    pub fn named(&self, name: &str) -> Option<&'p Expr> {
        self.args.get(self.position_of(name)?).map(Arg::value)
    }

    pub fn values(&self) -> impl Iterator<Item = &'p Expr> + use<'p> {
        self.args.iter().map(Arg::value)
    }

    /// The receiver and the name of a method.
    pub fn method(&self) -> Option<(&'p Expr, &'p str)> {
        if let ExprKind::Member(of, name) = &self.callee.kind { Some((of, name)) } else { None }
    }

    pub fn rename_method(&self, to: &str) -> Option<Edit> {
        let start = self.callee.span.end.checked_sub(self.method()?.1.len() as u32)?;
        Some(replace(Span { start, ..self.callee.span }, to))
    }

    pub fn position_of(&self, name: &str) -> Option<usize> {
        self.args.iter().position(|arg| matches!(arg, Arg::Named(own, _) if &**own == name))
    }

    /// Takes out an argument other than the first.
    pub fn remove(&self, at: usize) -> Option<Edit> {
        let start = self.values().nth(at.checked_sub(1)?)?.span.end;
        Some(replace(Span { start, ..self.values().nth(at)?.span }, ""))
    }
}
