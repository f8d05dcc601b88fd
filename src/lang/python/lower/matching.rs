//! The `match` statement, as a chain of conditions and bindings.

use std::mem::take;

use super::Python;
use crate::ir::{BinaryOp, Block, Expr, ExprKind, Name, Pattern, Stmt, UnaryOp};
use crate::lang::lowering::build::{self, at, bound_names, joined, variable};
use crate::lang::lowering::context::Lowering;
use crate::syntax::Node;

impl<'t> Python<'t> {
    pub(super) fn match_statement(&mut self, node: Node<'t>, out: &mut Block) {
        let subject = self.cx.made_up_name();
        let value = build::one_or_tuple(self.exprs(node.fields("subject")), node.span());
        out.push(build::declare(subject.clone(), value));
        let (mut arms, mut otherwise) = (Vec::new(), Vec::new());
        for case in node.field("body").children_of("case_clause") {
            let span = case.first().span();
            let (test, target) = if case.has_token(",") {
                (Some(structural(&subject, case.first())), self.open_sequence(case))
            } else {
                (self.test(case.first(), &subject), self.captures(case.first()))
            };
            let mut body = take(&mut self.write_backs);
            body.insert(0, build::bind(target, variable(&subject, span)));
            body.retain(|it| !matches!(it, Stmt::Declare { target: Pattern::Ignore, .. }));
            let guard = case.field("guard").present().map(|it| self.guard(it, take(&mut body)));
            body.append(&mut self.statements(case.field("consequence")));
            let conditions: Vec<_> = test.into_iter().chain(guard).collect();
            if conditions.is_empty() {
                otherwise.append(&mut body);
            } else {
                arms.push((joined(BinaryOp::And, conditions, span), body));
            }
        }
        out.push(Stmt::If { arms, otherwise });
    }

    /// A guard sees the captures, so they are assigned inside the condition.
    fn guard(&mut self, node: Node<'t>, bindings: Block) -> Expr {
        let mut steps = Vec::new();
        for binding in bindings {
            match binding {
                Stmt::Declare { target, value: Some(value), .. } => {
                    let names = &mut self.scope.assigned_in_expressions;
                    bound_names(&target, &mut |name| names.push(name.clone()));
                    steps.push(build::assign(target, value, node.span()));
                }
                Stmt::Expr(step) => steps.push(step),
                _ => {}
            }
        }
        steps.push(self.expr(node));
        build::one_or(steps, node.span(), ExprKind::Sequence)
    }

    /// The condition under which a pattern matches, unless it always does.
    fn test(&mut self, node: Node<'t>, subject: &Name) -> Option<Expr> {
        self.nested(node, |this| this.lower_test(node, subject))?
    }

    fn lower_test(&mut self, node: Node<'t>, subject: &Name) -> Option<Expr> {
        let span = node.span();
        let compare = |op, other| joined(op, vec![variable(subject, span), other], span);
        Some(match node.kind() {
            "" => return None,
            "dotted_name" if is_capture(node) => return None,
            _ if is_wrapper(node) || node.kind() == "as_pattern" => {
                return self.test(node.first(), subject);
            }
            "union_pattern" if node.has_token("_") => return None,
            "union_pattern" => {
                let options = node.children().map(|option| self.test(option, subject));
                joined(BinaryOp::Or, options.collect::<Option<_>>()?, span)
            }
            "class_pattern" => {
                let mut tests = vec![compare(BinaryOp::InstanceOf, self.value(node.first()))];
                for argument in node.children().skip(1) {
                    let inner = argument.first();
                    let inner =
                        if inner.kind() == "keyword_pattern" { inner.nth(1) } else { inner };
                    if inner.present().is_some() && !is_capture(inner) {
                        tests.push(structural(subject, argument));
                    }
                }
                joined(BinaryOp::And, tests, span)
            }
            "list_pattern" | "tuple_pattern" | "dict_pattern" | "complex_pattern" => {
                structural(subject, node)
            }
            _ => compare(BinaryOp::Equal, self.value(node)),
        })
    }

    fn value(&mut self, node: Node<'t>) -> Expr {
        const MAX_SEGMENTS: usize = 64;
        let span = node.span();
        if node.kind() == "dotted_name" {
            let first = self.expr(node.first());
            let rest = node.children().skip(1).take(MAX_SEGMENTS);
            return rest.fold(first, |object, it| build::member(object, self.cx.name(it), span));
        }
        // The sign of a number is not part of its node.
        let value = self.expr(node);
        let is_negative = node.text_between(0, span.start).trim_end_matches(' ').ends_with('-');
        if is_negative { build::unary(UnaryOp::Negate, value, span) } else { value }
    }

    /// What a pattern binds. Further bindings are left in `write_backs`.
    fn captures(&mut self, node: Node<'t>) -> Pattern {
        self.nested(node, |this| this.lower_captures(node)).unwrap_or(Pattern::Ignore)
    }

    fn lower_captures(&mut self, node: Node<'t>) -> Pattern {
        match node.kind() {
            _ if is_wrapper(node) => self.captures(node.first()),
            "dotted_name" if is_capture(node) => self.target(node.first()),
            "splat_pattern" => self.target(node.first()),
            "identifier" => self.target(node),
            "list_pattern" | "tuple_pattern" => {
                self.sequence(node.children().collect(), Self::captures)
            }
            "dict_pattern" => {
                let pairs = node.fields("key").zip(node.fields("value"));
                let fields = pairs.map(|(key, it)| (self.value(key), self.captures(it))).collect();
                let rest = node.child_of("splat_pattern").present();
                Pattern::Record { fields, rest: rest.map(|rest| Box::new(self.captures(rest))) }
            }
            "keyword_pattern" => {
                let key = at(node.first().span(), ExprKind::Str(self.cx.name(node.first())));
                Pattern::Record { fields: vec![(key, self.captures(node.nth(1)))], rest: None }
            }
            // A positional capture, as in `str(text)`, stands for the whole value.
            "class_pattern" => self.all_of(node, node.children().skip(1)),
            "as_pattern" => self.all_of(node, node.children()),
            // Every alternative binds the same names.
            "union_pattern" => self.captures(node.first()),
            _ => Pattern::Ignore,
        }
    }

    /// `case a, b:`
    fn open_sequence(&mut self, case: Node<'t>) -> Pattern {
        self.sequence(case.children_of("case_pattern").collect(), Self::captures)
    }

    /// Binds several patterns to one value.
    fn all_of(&mut self, node: Node<'t>, parts: impl Iterator<Item = Node<'t>>) -> Pattern {
        let first_due = self.write_backs.len();
        let mut patterns: Vec<_> = parts.map(|part| self.captures(part)).collect();
        patterns.retain(|pattern| !matches!(pattern, Pattern::Ignore));
        if patterns.len() <= 1 {
            return patterns.pop().unwrap_or(Pattern::Ignore);
        }
        let whole = self.cx.made_up_name();
        let binds = patterns.into_iter().map(|it| build::bind(it, variable(&whole, node.span())));
        self.write_backs.splice(first_due..first_due, binds);
        Pattern::Name(whole)
    }
}

fn structural(subject: &Name, pattern: Node) -> Expr {
    at(pattern.span(), ExprKind::Opaque(vec![variable(subject, pattern.span())]))
}

fn is_capture(node: Node) -> bool {
    node.kind() == "dotted_name" && !node.has_token(".")
}

/// Whether the node only holds, or puts parentheses around, another pattern.
fn is_wrapper(node: Node) -> bool {
    let is_group = || node.children().count() == 1 && !node.has_token(",");
    node.kind() == "case_pattern" || node.kind() == "tuple_pattern" && is_group()
}
