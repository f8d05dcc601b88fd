//! Compilers emit helpers such as `__awaiter` into each file. What they mean is known better than
//! their code shows, so a model stands for one unless it can get to a sink, which no real one can.

use super::{Host, Interp};
use crate::eval::domain::{Lib, Value};
use crate::eval::limits;
use crate::ir::{BinaryOp, Expr, ExprKind};
use crate::models::{Model, SinkKind};
use crate::source::Span;

impl<'p, H: Host<'p>> Interp<'p, H> {
    /// `written` is what the code has under this name.
    pub(super) fn compiler_helper(
        &mut self,
        name: &str,
        written: Option<&Value>,
        span: Span,
    ) -> Option<Value> {
        if !self.lang.ships_bundles || !name.starts_with('_') {
            return None;
        }
        let helpers = self.apis.module("tslib");
        let api = self.apis.member(helpers, name);
        let is_helper = !self.apis.models(api).is_empty()
            && !written.into_iter().flat_map(Value::alternatives).any(|it| self.is_impostor(it));
        is_helper.then(|| Lib::named(api, span).into())
    }

    /// The helper that `this && this.__awaiter || …` declares, a name which outlasts a minifier.
    pub(super) fn minified_helper(&mut self, operands: &[Expr], span: Span) -> Option<Value> {
        let [Expr { kind: ExprKind::Binary(BinaryOp::And, test), .. }, written] = operands else {
            return None;
        };
        let [_, Expr { kind: ExprKind::Member(_, name), .. }] = &test[..] else { return None };
        self.compiler_helper(name, None, span)?;
        let written = self.eval(written).ok()?;
        self.compiler_helper(name, Some(&written), span).or(Some(written))
    }

    fn is_impostor(&mut self, written: &Value) -> bool {
        let search =
            |cx: &mut Self| cx.can_reach(vec![written.clone()], false, limits::PURE_SEARCH, acts);
        let Value::Func(closure) = written else { return search(self) };
        let function = closure.code.span;
        if let Some(known) = self.modules.impostors.get(&function) {
            return *known;
        }
        // A helper may name itself.
        self.modules.impostors.insert(function, false);
        let is_impostor = search(self);
        self.modules.impostors.insert(function, is_impostor);
        is_impostor
    }
}

fn acts(model: &Model) -> bool {
    // `__require` loads modules, and the search follows those that it names.
    model.api.first() != "global:require"
        && model.sink_kind().is_some_and(|it| !matches!(it, SinkKind::Log | SinkKind::Regex))
}
