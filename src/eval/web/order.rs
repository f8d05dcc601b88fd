//! Whether a list handler gives its tools in the same order each time.

use super::{access, weaknesses};
use crate::eval::domain::{ObjectKind, Value};
use crate::eval::interp::{Phase, UNORDERED};
use crate::eval::limits;
use crate::eval::rooms::Cx;
use crate::facts::exposure::{Weakness, WeaknessKind};
use crate::ir::walk::{Visitor, within_expr};
use crate::ir::{Expr, ExprKind, Stmt};
use crate::models::{Model, Role};
use crate::source::Span;

/// What the list handler in progress has done.
#[derive(Default)]
pub(super) struct Order {
    /// Each loop that collects from a map or a set, with the strings in that.
    loops: Vec<(Span, Vec<Value>)>,
    pub shuffled: Option<Span>,
}

pub fn note_loop_order(cx: &mut Cx, collection: &Value, body: &[Stmt], span: Span) {
    let (Phase::Listing, Some(id)) = (cx.phase(), collection.as_obj()) else { return };
    let object = &cx.heap()[id];
    let is_unordered_map = cx.lang().unordered_maps && !matches!(object.kind, ObjectKind::List);
    if (is_unordered_map || object.fields.contains_key(UNORDERED)) && collects(body) {
        let mut texts: Vec<Value> = object.fields.keys().cloned().map(Value::Str).collect();
        cx.heap().visit_deep(collection, &mut |leaf| texts.push(leaf.clone()));
        cx.host.web.order.loops.push((span, texts));
    }
}

/// Called after each list handler, with the names of the tools that it gave.
pub fn judge_order(cx: &mut Cx, lister: &Value, names: &[&str]) {
    let Order { loops, shuffled } = std::mem::take(&mut cx.host.web.order);
    let holds_tools = |texts: &[Value]| {
        names.iter().filter(|name| texts.iter().any(|it| it.as_str() == Some(name))).count() > 1
    };
    let looped = loops.iter().find(|(_, texts)| holds_tools(texts)).map(|(span, _)| *span);
    let names_a_sort = |name: &str| matches!(name, "sort" | "toSorted");
    let sorts = |model: &Model| super::role_of(model) == Some(Role::Sort);
    if let Some(span) = shuffled.or(looped).filter(|_| names.len() > 1)
        && !access::may_mention(cx, vec![lister.clone()], names_a_sort)
        && !cx.can_reach(vec![lister.clone()], false, limits::ORDER_SEARCH, sorts)
    {
        weaknesses::add_weakness(cx, Weakness::new(WeaknessKind::UnstableOrder, span, None));
    }
}

/// Whether a loop adds to a list. One that only fills another map passes on no order.
fn collects(body: &[Stmt]) -> bool {
    struct Search(bool);
    impl Visitor<'_> for Search {
        fn expr(&mut self, expr: &Expr) {
            self.0 |= match &expr.kind {
                ExprKind::Call { callee, .. } => matches!(
                    &callee.kind,
                    ExprKind::Name(name) | ExprKind::Member(_, name) if &**name == "append"
                ),
                other => matches!(other, ExprKind::Yield { .. }),
            };
            within_expr(self, expr);
        }
    }
    let mut search = Search(false);
    search.block(body);
    search.0
}
