//! Unary and binary operators.

use super::{Action, Eval, Host, Interp, Phase, Split};
use crate::eval::domain::{
    Args, Chars, Input, Known, Link, Object, ObjectKind, PathFacts, Sort, Traits, Unknown, Value,
};
use crate::ir::{BinaryOp, Expr, ExprKind, UnaryOp};
use crate::source::Span;

impl<'p, H: Host<'p>> Interp<'p, H> {
    pub fn unary(&mut self, op: UnaryOp, operand: &Expr, span: Span) -> Eval {
        match op {
            UnaryOp::Delete => return self.delete(operand),
            UnaryOp::Spawn | UnaryOp::Defer => return self.schedule(op, operand),
            UnaryOp::InPlace => return self.extended_in_place(operand),
            UnaryOp::Decorate => return self.decorate(operand),
            UnaryOp::AddressOf => return self.address_of(operand),
            _ => {}
        }
        let value = self.eval(operand)?;
        Ok(match (op, &value) {
            (UnaryOp::Not, _) => self.split(&value, operand.span).negated().into_value(),
            (UnaryOp::TypeOf, _) => value.map(|value| self.type_name(value)),
            (UnaryOp::Dereference, _) => self.dereferenced(&value),
            (UnaryOp::Receive, _) => self.received(&value),
            (UnaryOp::Set, _) => self.unordered(value),
            (UnaryOp::Negate, Value::Num(number)) => Value::Num(-number),
            (UnaryOp::Negate | UnaryOp::Numeric, _) => self.number_from(&[value], span),
            _ => value,
        })
    }

    fn delete(&mut self, place: &Expr) -> Eval {
        let (owner, key) = match &place.kind {
            ExprKind::Member(owner, name) => (self.eval(owner)?, Value::Str(name.clone())),
            ExprKind::Index(owner, key) => (self.eval(owner)?, self.eval(key)?),
            _ => return Ok(Value::Nil),
        };
        H::observe(self, Action::Removal { table: &owner, key: &key });
        match (&owner, key) {
            (Value::Obj(id), Value::Str(key)) => {
                self.heap.edit(*id).fields.retain(|own, _| *own != key)
            }
            (Value::Obj(id), _) if self.lang.sequence_operators && self.is_list(&owner) => {
                self.forget_positions(*id)
            }
            _ => {}
        }
        Ok(Value::Bool(true))
    }

    fn type_name(&self, value: &Value) -> Value {
        Value::str(match value {
            Value::Nil => "undefined",
            Value::Bool(_) => "boolean",
            Value::Num(_) => "number",
            Value::Str(_) | Value::Text(_) => "string",
            Value::Func(_) | Value::Native(_) => "function",
            Value::Obj(id) if self.heap.is_class(*id) => "function",
            Value::Obj(id) if self.heap[*id].maybe_nil => {
                return Value::any_of(["object", "undefined"].map(Value::str));
            }
            Value::Obj(_) | Value::Tuple(_) => "object",
            Value::Input(input) => {
                return Unknown { sort: Sort::TypeOf(input.clone()), ..Unknown::default() }.into();
            }
            _ => return Value::unknown(),
        })
    }

    /// A number computed from values. It still counts as using them, but can carry no syntax.
    pub fn number_from(&mut self, values: &[Value], span: Span) -> Value {
        let (inputs, origins) = self.heap.gather(values);
        inputs.iter().for_each(|input| self.touch(input));
        match inputs.first() {
            Some(input) => {
                let number = self.derive(input, Link::Number, "");
                number.knowing(&Known::with(Traits::CONSTANT, span)).into()
            }
            None => Value::from_origins(origins).without_losses(),
        }
    }

    pub fn binary(&mut self, op: BinaryOp, operands: &[Expr], span: Span) -> Eval {
        if op == BinaryOp::Or
            && let Some(helper) = self.minified_helper(operands, span)
        {
            return Ok(helper);
        }
        if matches!(op, BinaryOp::And | BinaryOp::Or | BinaryOp::Coalesce) {
            return self.short_circuit(op, operands);
        }
        let values = self.eval_all(operands)?;
        if op == BinaryOp::Add
            && !values.iter().any(|it| self.overloads(op, it))
            && values.iter().any(Value::is_text)
        {
            return Ok(H::build_text(self, values, span));
        }
        let mut values = values.into_iter();
        let first = values.next().unwrap_or_default();
        values.try_fold(first, |left, right| self.operate(op, &left, &right, span))
    }

    fn short_circuit(&mut self, op: BinaryOp, operands: &[Expr]) -> Eval {
        let [first, rest @ ..] = operands else { return Ok(Value::Nil) };
        let value = self.eval(first)?;
        if rest.is_empty() {
            return Ok(value);
        }
        let stops_when = op != BinaryOp::And;
        let setting = self.setting_without_default(&value).filter(|_| stops_when);
        let split = if op == BinaryOp::Coalesce {
            let is_nil = H::equal(self, &value, &Value::Nil, first.span);
            self.split(&is_nil, first.span).negated()
        } else {
            self.split(&value, first.span)
        };
        self.branch(split, |cx, truth| {
            if truth != stops_when {
                if op == BinaryOp::And {
                    cx.narrow(first, truth);
                }
                let fallback = cx.short_circuit(op, rest)?;
                setting.iter().for_each(|name| cx.note_default(name, &fallback));
                Ok(fallback)
            } else if op == BinaryOp::Coalesce {
                Ok(value.non_nil())
            } else {
                Ok(cx.part_that_is(&value, truth, first.span))
            }
        })
    }

    pub(super) fn operate(
        &mut self,
        op: BinaryOp,
        left: &Value,
        right: &Value,
        span: Span,
    ) -> Eval {
        if let Some(result) = self.overloaded(op, left, right, span) {
            return result;
        }
        let is_list = |value: &Value| value.alternatives().any(|value| self.is_list(value));
        let is_text = |value: &Value| value.alternatives().any(Value::is_text);
        let is_number = |value: &Value| value.alternatives().any(|it| matches!(it, Value::Num(_)));
        let is_plain = |value: &Value| !is_text(value) && !value.is_tainted();
        let is_flag = |value: &Value| value.as_lib().is_some_and(|it| it.content.is_none());
        let is_sequence_text = |value: &Value| {
            self.lang.sequence_operators
                && (is_text(value) || value.inputs().iter().any(|it| it.known.has(Traits::STRING)))
        };
        Ok(match (op, left, right) {
            (BinaryOp::Equal, ..) => H::equal(self, left, right, span),
            (BinaryOp::In, ..) => H::contains(self, right, left, span)?,
            (BinaryOp::InstanceOf, ..) => self.is_instance(left, right, span),
            (BinaryOp::LessOrEqual, ..) if self.lang.sequence_operators && self.is_list(left) => {
                H::call_method(self, left, "issubset", Args::of([right.clone()]), span)?
            }
            // Of the other operators, sets have only `&` in common use.
            (BinaryOp::Arithmetic, ..) if self.is_list(left) && self.is_list(right) => {
                self.intersection(left, right, span)?
            }
            (BinaryOp::Subtract, ..) if self.is_list(left) && self.heap.has_input([left]) => {
                H::sifted(self, left, right, false, span)?
            }
            (BinaryOp::Less, ..) => self.less(left, right, false, span),
            (BinaryOp::LessOrEqual, ..) => self.less(left, right, true, span),
            (BinaryOp::Greater, ..) => self.less(right, left, false, span),
            (BinaryOp::GreaterOrEqual, ..) => self.less(right, left, true, span),
            (BinaryOp::Add, Value::Num(a), Value::Num(b)) => Value::Num(a + b),
            (BinaryOp::Subtract, Value::Num(a), Value::Num(b)) => Value::Num(a - b),
            (BinaryOp::Multiply, Value::Num(a), Value::Num(b)) => Value::Num(a * b),
            (BinaryOp::Multiply, Value::Str(_), Value::Num(_)) => {
                H::call_method(self, left, "repeat", Args::of([right.clone()]), span)?
            }
            (BinaryOp::Multiply, ..)
                if is_sequence_text(left)
                    || self.lang.sequence_operators
                        && is_list(left)
                        && self.heap.has_input([left]) =>
            {
                left.clone()
            }
            (BinaryOp::Multiply, ..) if is_sequence_text(right) => right.clone(),
            (BinaryOp::Add, ..)
                if self.lang.sequence_operators && (is_list(left) || is_list(right)) =>
            {
                let elements = [self.elements(left), self.elements(right)].concat();
                self.spend(elements.len() / 4, span)?;
                self.list(elements)
            }
            (BinaryOp::Add, ..)
                if (is_number(left) || is_number(right)) && is_plain(left) && is_plain(right) =>
            {
                self.number_from(&[left.clone(), right.clone()], span)
            }
            (BinaryOp::Add, ..) => H::build_text(self, vec![left.clone(), right.clone()], span),
            (BinaryOp::Remainder, ..)
                if is_text(left) || is_sequence_text(left) || is_sequence_text(right) =>
            {
                H::percent_format(self, left, right, span)
            }
            (BinaryOp::Divide, ..)
                if self.lang.sequence_operators
                    && !matches!(right, Value::Num(_))
                    && !matches!(left, Value::Num(_)) =>
            {
                let joined = H::join_paths(self, &[left.clone(), right.clone()], true, span);
                self.instance_of("pathlib:Path()", Some(joined), span)
            }
            (BinaryOp::BitOr, Value::Obj(id), _)
                if matches!(self.heap[*id].kind, ObjectKind::Record) =>
            {
                let merged = self.heap.add(Object::at(span));
                self.spread_into(merged, left);
                self.spread_into(merged, right);
                Value::Obj(merged)
            }
            (BinaryOp::BitOr | BinaryOp::Subtract, ..) if is_list(left) => {
                let group = self.heap.new_group();
                let added = if op == BinaryOp::BitOr { self.elements(right) } else { Vec::new() };
                let all = self.elements(left).into_iter().chain(added);
                self.list(all.map(|it| it.optional(group, &PathFacts::default())).collect())
            }
            (BinaryOp::BitOr, ..)
                if self.lang.bit_or_merges && !matches!(left, Value::Num(_))
                    || left.alternatives().all(is_flag) =>
            {
                Value::any_of([left.clone(), right.clone()])
            }
            _ => self.number_from(&[left.clone(), right.clone()], span),
        })
    }

    fn less(&mut self, left: &Value, right: &Value, or_equal: bool, span: Span) -> Value {
        // A length that is known not to be zero is a true unknown.
        let is_positive = |value: &Value| matches!(value, Value::Unknown(unknown) if unknown.truthy && unknown.origins.is_empty());
        let found = |value: &Value| match value {
            Value::Unknown(it) if let Sort::Position(found) = &it.sort => Some(found.clone()),
            _ => None,
        };
        let limit = if or_equal { 1.0 } else { 0.0 };
        left.map(|left| {
            right.map(|right| match (left, right, found(left), found(right)) {
                (Value::Num(a), Value::Num(b), ..) => Value::Bool(a < b || or_equal && a == b),
                _ if !or_equal && let Some(is_root) = H::if_no_longer(self, right, left, span) => {
                    Value::test(PathFacts::default(), is_root)
                }
                _ if or_equal && let Some(is_root) = H::if_no_longer(self, left, right, span) => {
                    Value::test(is_root, PathFacts::default())
                }
                (Value::Num(a), ..) if is_positive(right) && *a <= limit => Value::Bool(true),
                (_, Value::Num(b), ..) if is_positive(left) && *b <= 1.0 - limit => {
                    Value::Bool(false)
                }
                (Value::Num(a), _, _, Some(found)) if *a == limit - 1.0 => found,
                (_, Value::Num(b), Some(found), _) if *b == -limit => {
                    self.split(&found, span).negated().into_value()
                }
                (Value::Num(a), ..)
                    if *a == limit
                        && let Some(found) = self.if_found(right, span) =>
                {
                    Value::test(found, PathFacts::default())
                }
                (_, Value::Num(b), ..)
                    if *b == 1.0 - limit
                        && let Some(found) = self.if_found(left, span) =>
                {
                    Value::test(PathFacts::default(), found)
                }
                (Value::Input(character), Value::Str(bound), ..) => {
                    Self::in_range(character, bound, or_equal, false, span)
                }
                (Value::Str(bound), Value::Input(character), ..) => {
                    Self::in_range(character, bound, or_equal, true, span)
                }
                (Value::Obj(_), ..) | (_, Value::Obj(_), ..) => {
                    H::unjudged_test(self, &[left.clone(), right.clone()], span)
                }
                _ => self.unknown_test(&[left.clone(), right.clone()]),
            })
        })
    }

    /// `c <= 'z'`, or with `is_above`, `'a' <= c`.
    fn in_range(
        character: &Input,
        bound: &str,
        or_equal: bool,
        is_above: bool,
        span: Span,
    ) -> Value {
        let Some(bound) = bound.chars().next().filter(|_| bound.len() == 1) else {
            return Value::unknown();
        };
        let passes =
            Chars::matching(|c| if c == bound { or_equal } else { (c > bound) == is_above });
        let without = |absent| PathFacts::about(character, Known::without(absent, span));
        Value::test(without(passes.complement()), without(passes))
    }

    /// An outcome that says nothing of its operands' content.
    pub fn unknown_test(&mut self, operands: &[Value]) -> Value {
        self.heap.inputs_in(operands).iter().for_each(|input| self.touch(input));
        if self.phase == Phase::Tracing {
            return Value::any_boolean();
        }
        let origins = self.heap.origins_in(operands);
        let Split { yes, no } = self.split(&Value::from_origins(origins), Span::default());
        Value::test(yes.unwrap_or_default(), no.unwrap_or_default())
    }

    pub fn is_list(&self, value: &Value) -> bool {
        match value {
            Value::Obj(id) => matches!(self.heap[*id].kind, ObjectKind::List),
            other => matches!(other, Value::Tuple(_)),
        }
    }

    pub fn intersection(&mut self, a: &Value, b: &Value, span: Span) -> Eval {
        let (sifted, other) = if !self.heap.has_input([a]) { (b, a) } else { (a, b) };
        H::sifted(self, sifted, other, true, span)
    }

    pub fn unordered(&mut self, list: Value) -> Value {
        if let Some(id) = list.as_obj() {
            self.heap.set_field(id, UNORDERED, Value::Bool(true));
        }
        list
    }
}

/// The field that marks a list as a set.
pub const UNORDERED: &str = "%unordered";
