//! What a handler's use of a parameter shows it to be, where no type says so.

use crate::ir::walk::{Visitor, within_expr, within_statement};
use crate::ir::{BinaryOp, Expr, ExprKind, Function, Param, Pattern, Stmt};

const OF_CONTEXT: [&str; 8] = [
    "request_context",
    "lifespan_context",
    "report_progress",
    "elicit",
    "read_resource",
    "session",
    "info",
    "debug",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Part {
    Params,
    Method,
    Message,
}

/// What the function does with a parameter says what it is. Its name only adds to that.
pub(super) fn parts_for(function: &Function, params: &[Param]) -> Vec<Option<Part>> {
    let part = |param: &Param| match &param.target {
        Pattern::Name(name) => {
            let mut uses = Uses { name, part: None, is_context: false };
            uses.block(&function.body);
            uses.part.or_else(|| part_named(name))
        }
        _ => Some(Part::Message),
    };
    let mut parts: Vec<_> = params.iter().map(part).collect();
    // The arguments come in somehow, so with no sign of where, any parameter may bring them.
    if !parts.iter().any(|part| matches!(part, Some(Part::Message | Part::Params))) {
        let has_method = parts.contains(&Some(Part::Method));
        let rest = if has_method { Part::Params } else { Part::Message };
        parts.iter_mut().for_each(|part| *part = part.or(Some(rest)));
    }
    parts
}

/// Whether the function reads a member that only an SDK's context has.
pub(super) fn is_used_as_context(function: &Function, param: &Param) -> bool {
    let Pattern::Name(name) = &param.target else { return false };
    let mut uses = Uses { name, part: None, is_context: false };
    uses.block(&function.body);
    uses.is_context
}

fn part_named(name: &str) -> Option<Part> {
    const MESSAGES: [&str; 8] = ["req", "msg", "message", "body", "data", "payload", "rpc", "call"];
    match name.to_lowercase().as_str() {
        "method" => Some(Part::Method),
        "params" | "arguments" => Some(Part::Params),
        name => MESSAGES.iter().any(|word| name.contains(word)).then_some(Part::Message),
    }
}

struct Uses<'p> {
    name: &'p str,
    part: Option<Part>,
    is_context: bool,
}

impl Uses<'_> {
    fn is_it(&self, expr: &Expr) -> bool {
        match &expr.kind {
            ExprKind::Cast { value, .. } => self.is_it(value),
            ExprKind::Name(name) => **name == *self.name,
            _ => false,
        }
    }

    fn note_key(&mut self, owner: &Expr, key: &str) {
        self.is_context |= self.is_it(owner) && OF_CONTEXT.contains(&key);
        let part = match key.to_lowercase().as_str() {
            "method" | "params" => Some(Part::Message),
            "name" | "arguments" | "uri" => Some(Part::Params),
            _ => None,
        };
        self.part = self.part.max(part.filter(|_| self.is_it(owner)));
    }

    fn note_computed_key(&mut self, owner: &Expr, key: &Expr) {
        if let ExprKind::Str(key) = &key.kind {
            self.note_key(owner, key);
        }
    }

    fn note_comparison(&mut self, subject: &Expr, other: &Expr) {
        if self.is_it(subject)
            && matches!(&other.kind, ExprKind::Str(it) if it.starts_with("tools/"))
        {
            self.part = self.part.max(Some(Part::Method));
        }
    }
}

impl<'p> Visitor<'p> for Uses<'p> {
    fn statement(&mut self, statement: &'p Stmt) {
        match statement {
            Stmt::Switch { subject, cases } => {
                let labels = cases.iter().flat_map(|case| &case.labels);
                labels.for_each(|label| self.note_comparison(subject, label))
            }
            Stmt::Declare {
                target: Pattern::Record { fields, .. }, value: Some(owner), ..
            } => fields.iter().for_each(|(key, _)| self.note_computed_key(owner, key)),
            _ => {}
        }
        within_statement(self, statement);
    }

    fn expr(&mut self, expr: &'p Expr) {
        match &expr.kind {
            ExprKind::Member(owner, key) => self.note_key(owner, key),
            ExprKind::Index(owner, key) => self.note_computed_key(owner, key),
            ExprKind::Call { callee, args, .. } => {
                if let (ExprKind::Member(owner, _), Some(key)) = (&callee.kind, args.first()) {
                    self.note_computed_key(owner, key.value());
                }
            }
            ExprKind::Binary(BinaryOp::Equal, sides) if let [left, right] = &sides[..] => {
                self.note_comparison(left, right);
                self.note_comparison(right, left);
            }
            _ => {}
        }
        within_expr(self, expr);
    }
}
