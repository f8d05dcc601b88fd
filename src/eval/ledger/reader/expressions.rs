//! The node that each kind of expression stands for.

use super::Reader;
use crate::eval::ledger::graph::{Edge, Node, Token};
use crate::eval::ledger::members::{COMPUTED, is_implicit};
use crate::eval::ledger::survey::{Call, Operand, Slot};
use crate::eval::ledger::syntax::{fixes_host, last_name, text_of};
use crate::ir::walk::{Visitor, within_expr};
use crate::ir::{Arg, BinaryOp, Entry, Expr, ExprKind, UnaryOp};
use crate::source::Span;

impl<'p> Reader<'_, 'p> {
    pub(super) fn value(&mut self, expr: &'p Expr) -> Node {
        use ExprKind as E;
        let has_results = self.survey.lang.multiple_results;
        match &expr.kind {
            _ if self.survey.is_cut() => Node::CONSTANT,
            E::Name(name) => self.survey.look_up(self.scope, name),
            E::Super => {
                let class = self.survey.routines[self.routine].class;
                class.map_or(Node::CONSTANT, |class| self.survey.objects.bases(class))
            }
            E::Member(owner, name) => {
                let owner = self.value(owner);
                self.survey.graph.load(owner, Some(name))
            }
            E::Index(owner, key) => {
                let (owner, _) = (self.value(owner), self.value(key));
                let is_member = self.survey.lang.keys_are_members;
                self.survey.graph.load(owner, text_of(key).or(is_member.then_some(COMPUTED)))
            }
            E::Slice { of, from, to } => {
                self.any_of(from.iter().chain(to).map(|bound| &**bound));
                self.value(of)
            }
            E::Call { callee, args, .. } => self.call(callee, args, expr.span),
            E::Tuple(items) if has_results => self.any_of(items.iter().map(Arg::value)),
            E::List(items) | E::Tuple(items) => {
                let list = self.survey.new_object();
                for Operand { node, .. } in self.operands(items) {
                    self.survey.graph.store(list, None, node);
                }
                list
            }
            E::Record(entries) => self.record(entries),
            E::Composite { of, entries } => self.composite(of.as_deref(), entries),
            E::Comprehension { body, .. } => {
                let list = self.survey.new_object();
                let outer = std::mem::replace(&mut self.yielded, list);
                self.in_scope(|reader| reader.block(body));
                std::mem::replace(&mut self.yielded, outer)
            }
            E::Yield { value, spreads } => {
                let mut value = self.value(value);
                if *spreads {
                    value = self.survey.graph.load(value, None);
                }
                self.survey.graph.store(self.yielded, None, value);
                self.survey.graph.load(self.yielded, None)
            }
            E::Function(code) => {
                let routine = self.routine_of(code, None);
                self.survey.graph.holding(Token::Function(routine))
            }
            E::Class(class) => self.class(class),
            E::Assign(target, value) => {
                let value = self.value(value);
                self.assign(target, value, false);
                value
            }
            E::Template(parts) => self.text(parts, false),
            // These also join lists, and paths.
            E::Binary(BinaryOp::Add | BinaryOp::Remainder | BinaryOp::Divide, parts) => {
                self.text(parts, true)
            }
            E::Binary(BinaryOp::And | BinaryOp::Or | BinaryOp::Coalesce, parts) => {
                self.in_branch(|reader| reader.any_of(parts))
            }
            E::Binary(BinaryOp::BitOr | BinaryOp::Multiply, parts) | E::Opaque(parts) => {
                self.any_of(parts)
            }
            E::Sequence(parts) => parts.iter().fold(Node::CONSTANT, |_, part| self.value(part)),
            E::Conditional { condition, then, otherwise } => {
                self.value(condition);
                self.in_branch(|reader| reader.any_of([&**then, otherwise]))
            }
            E::Unary(UnaryOp::Receive, channel) => {
                let channel = self.value(channel);
                self.survey.graph.load(channel, None)
            }
            // A context manager may be a generator.
            E::Enter(manager) => {
                let manager = self.value(manager);
                let element = self.survey.graph.load(manager, None);
                self.survey.graph.union(vec![manager, element])
            }
            E::Unary(UnaryOp::AddressOf, place) if matches!(place.kind, E::Name(_)) => {
                let variable = self.value(place);
                let pointer = self.survey.graph.holding(Token::Pointer(variable));
                self.survey.graph.flow(variable, pointer);
                pointer
            }
            E::Unary(
                UnaryOp::Not | UnaryOp::Negate | UnaryOp::Numeric | UnaryOp::TypeOf,
                inner,
            ) => {
                self.value(inner);
                Node::CONSTANT
            }
            E::Await(inner) | E::Unary(_, inner) => self.value(inner),
            E::Cast { value, to } => {
                let value = self.value(value);
                self.typed(value, Some(to))
            }
            // Literals, tests and arithmetic hold no text of the client's.
            _ => {
                within_expr(self, expr);
                Node::CONSTANT
            }
        }
    }

    fn text(&mut self, parts: &'p [Expr], keeps_tokens: bool) -> Node {
        let (mut text, mut edge) = (Node::CONSTANT, Edge::Derived);
        let keeps_tokens = keeps_tokens
            && self.survey.lang.sequence_operators
            && parts.iter().skip(1).all(|part| !text_of(part).is_some_and(fixes_host));
        for part in parts {
            let value = self.value(part);
            if value != Node::CONSTANT {
                let is_first = text == Node::CONSTANT;
                if is_first {
                    text = self.survey.graph.node();
                }
                self.survey.graph.gather(value, text, edge);
                if keeps_tokens && is_first && edge == Edge::Derived {
                    self.survey.graph.flow(value, text);
                }
            } else if text_of(part).is_some_and(fixes_host) {
                edge = Edge::Trailing;
            }
        }
        text
    }

    fn record(&mut self, entries: &'p [Entry]) -> Node {
        let record = self.survey.new_object();
        let mut parts = vec![record];
        for entry in entries {
            let (key, value) = match entry {
                Entry::Pair(key, value) => (key, self.value(value)),
                Entry::Getter(key, code) => {
                    let getter = self.routine_of(code, None);
                    self.survey.wake_unseen(getter);
                    self.survey.graph.flow(record, self.survey.routines[getter].receiver);
                    (key, self.survey.routines[getter].result)
                }
                Entry::Spread(other) => {
                    parts.push(self.value(other));
                    continue;
                }
            };
            self.value(key);
            self.survey.graph.store(record, text_of(key), value);
            if let (Some(name), Entry::Pair(_, Expr { kind: ExprKind::Function(_), .. })) =
                (text_of(key), entry)
            {
                let namesakes = self.survey.keyed_functions(name);
                self.survey.graph.flow(value, namesakes);
                if is_implicit(name) {
                    let result =
                        self.add_call(key.span, value, Some((record, name)), Vec::new(), false);
                    self.survey.graph.store(record, None, result);
                }
            }
        }
        self.survey.graph.union(parts)
    }

    fn composite(&mut self, of: Option<&'p Expr>, entries: &'p [(Option<Expr>, Expr)]) -> Node {
        let is_struct = of.and_then(last_name).is_some();
        let made = if is_struct { self.survey.graph.node() } else { self.survey.new_object() };
        of.into_iter().filter(|_| is_struct).for_each(|of| self.instantiate(of, made));
        for (key, value) in entries {
            let field = key.as_ref().and_then(last_name).filter(|_| is_struct);
            let value = self.value(value);
            self.survey.graph.store(made, field.or(key.as_ref().and_then(text_of)), value);
        }
        made
    }

    fn operands(&mut self, args: &'p [Arg]) -> Vec<Operand<'p>> {
        let (mut position, mut is_exact) = (0, true);
        let operand = |arg: &'p Arg| {
            let mut node = self.value(arg.value());
            is_exact &= !matches!(arg, Arg::Spread(_));
            let slot = match arg {
                Arg::Named(name, _) => Slot::Keyword(name),
                Arg::SpreadNamed(_) => Slot::AnyKeyword,
                _ if is_exact => Slot::Position(position),
                _ => Slot::From(position),
            };
            position += usize::from(matches!(slot, Slot::Position(_)));
            if matches!(arg, Arg::Spread(_) | Arg::SpreadNamed(_)) {
                node = self.survey.graph.load(node, None);
            }
            Operand { slot, node, text: text_of(arg.value()) }
        };
        args.iter().map(operand).collect()
    }

    fn call(&mut self, callee: &'p Expr, args: &'p [Arg], span: Span) -> Node {
        let (callee, method) = match &callee.kind {
            ExprKind::Member(receiver, name) => {
                let (receiver, method) = (self.value(receiver), self.survey.graph.node());
                self.survey.graph.load_into(receiver, Some(name), method);
                (method, Some((receiver, &**name)))
            }
            _ => (self.value(callee), None),
        };
        let operands = self.operands(args);
        self.add_call(span, callee, method, operands, true)
    }

    pub(super) fn add_call(
        &mut self,
        span: Span,
        callee: Node,
        method: Option<(Node, &'p str)>,
        operands: Vec<Operand<'p>>,
        is_written: bool,
    ) -> Node {
        let result = self.survey.graph.node();
        self.survey.add_call(Call {
            span,
            owner: self.routine,
            callee,
            method,
            operands: operands.into(),
            result,
            thrown: self.thrown,
            given: None,
            is_conditional: self.branches > 0 || self.may_have_returned,
            is_in_loop: self.loops > 0,
            is_written,
            targets: Vec::new(),
        });
        result
    }
}
