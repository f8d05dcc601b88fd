//! Whether a value is true, and what each outcome of testing it establishes.

use super::{Ended, Eval, Host, Interp, Phase};
use crate::eval::domain::{
    Alt, Choice, Element, Input, Known, Lib, Link, MarkKind, ObjectKind, PathFacts, Sort, Traits,
    Unknown, Value,
};
use crate::eval::limits;
use crate::facts::Origin;
use crate::ir::{BinaryOp, Expr, ExprKind, UnaryOp};
use crate::source::Span;

/// What each outcome of a test establishes; `None` for one that cannot happen.
pub struct Split {
    pub yes: Option<PathFacts>,
    pub no: Option<PathFacts>,
}

impl Split {
    fn sure(truth: bool) -> Self {
        Self { yes: truth.then(PathFacts::default), no: (!truth).then(PathFacts::default) }
    }

    pub fn open(yes: PathFacts, no: PathFacts) -> Self {
        Self { yes: Some(yes), no: Some(no) }
    }

    pub fn into_value(self) -> Value {
        match (self.yes, self.no) {
            (Some(yes), Some(no)) => Value::test(yes, no),
            (yes, _) => Value::Bool(yes.is_some()),
        }
    }

    pub fn negated(self) -> Self {
        Self { yes: self.no, no: self.yes }
    }
}

impl<'p, H: Host<'p>> Interp<'p, H> {
    /// Goes on only where the value is true, as after an assertion.
    pub fn require(&mut self, value: &Value, span: Span) -> Eval<()> {
        self.may_throw();
        let yes = self.split(value, span).yes.ok_or(Ended::Left)?;
        self.assume(&yes);
        Ok(())
    }

    pub fn split(&mut self, value: &Value, span: Span) -> Split {
        let unknown = || Split::open(PathFacts::default(), PathFacts::default());
        match value {
            Value::Nil => Split::sure(false),
            Value::Bool(truth) => Split::sure(*truth),
            Value::Num(number) => Split::sure(*number != 0.0),
            Value::Str(text) => Split::sure(!text.is_empty()),
            Value::Tuple(values) => Split::sure(!values.is_empty()),
            Value::Text(text) if text.parts.iter().any(Value::is_constant) => Split::sure(true),
            Value::Text(text) => {
                let empty = text.parts.iter().filter_map(|part| self.split(part, span).no);
                let all_empty = empty.fold(PathFacts::default(), |all, one| all.and(&one));
                Split::open(PathFacts::default(), all_empty)
            }
            Value::Func(_) | Value::Native(_) => Split::sure(true),
            Value::Obj(id) => {
                let object = &self.heap[*id];
                let is_collection = object.class.is_none()
                    && matches!(object.kind, ObjectKind::List | ObjectKind::Record);
                if self.lang.empty_is_false && is_collection {
                    let length = H::length(self, value, span);
                    return self.split(&length, span);
                }
                if object.maybe_nil { unknown() } else { Split::sure(true) }
            }
            Value::Lib(lib) if lib.truthy => Split::sure(true),
            Value::Lib(lib) => match &lib.content {
                Some(content) if !content.is_constant() => {
                    let inner = self.split(content, span);
                    Split::open(inner.yes.unwrap_or_default(), inner.no.unwrap_or_default())
                }
                _ => unknown(),
            },
            Value::Input(input) => {
                self.touch(input);
                if input.known.has(Traits::NOT_EMPTY) {
                    Split::sure(true)
                } else if input.known.has(Traits::CONSTANT) {
                    unknown()
                } else if input.node.derives_by(Link::Opaque) {
                    let went = |way| {
                        PathFacts::about(input, Known::marked(MarkKind::Unjudged(way), span, None))
                    };
                    Split::open(went(true), went(false))
                } else {
                    let empty = Known::described(Traits::CONSTANT);
                    Split::open(PathFacts::default(), PathFacts::about(input, empty))
                }
            }
            Value::Unknown(value) if value.truthy => Split::sure(true),
            Value::Unknown(_) if let Some(found) = self.if_found(value, span) => {
                Split::open(found, PathFacts::default())
            }
            Value::Unknown(value) => {
                // Only what is listed to the client needs to know what it depends on.
                let tested = if self.phase == Phase::Tracing { 0 } else { limits::TESTED_ORIGINS };
                let went = |way| {
                    value.origins.iter().take(tested).fold(PathFacts::default(), |all, origin| {
                        all.and(&PathFacts::choosing(Choice::Test(origin.clone(), way)))
                    })
                };
                Split::open(went(true), went(false))
            }
            Value::Union(union) => {
                let mut all = Split { yes: None, no: None };
                let facts = self.facts.clone();
                let is_live = |alt: &&Alt| !alt.when.needs_other_mode(&facts);
                let is_stale = !union.alts.iter().any(|it| is_live(&it));
                for alt in union.alts.iter().rev().filter(|it| is_stale || is_live(it)) {
                    let one = self.split(&alt.value, span);
                    let when = alt.when.beyond_choices_of(&self.facts);
                    for (side, facts) in [(&mut all.yes, one.yes), (&mut all.no, one.no)] {
                        if let Some(facts) = facts.map(|facts| when.and(&facts)) {
                            *side = side.as_ref().map(|later| facts.or(later)).or(Some(facts));
                        }
                    }
                }
                all
            }
        }
    }

    /// For a database's answer, what holds if it is not empty: what was looked up may be stored there.
    pub fn if_found(&mut self, answer: &Value, span: Span) -> Option<PathFacts> {
        if !self.facts.has_any_with(Traits::LOOKED_UP)
            || !answer.origins().contains(&Origin::Database)
        {
            return None;
        }
        let doubt =
            "a look-up in a database must find it first, and what the database holds is not known";
        let found = self.facts.about_those_with(Traits::LOOKED_UP, &Known::unresolved(doubt, span));
        // The inputs need not be among the present call's operands.
        self.prevent_reuse();
        Some(found)
    }

    /// The part of a value that is true, or the part that is false.
    pub fn part_that_is(&mut self, value: &Value, truth: bool, span: Span) -> Value {
        let mut kept = Vec::new();
        for alt in value.alts() {
            let split = self.split(&alt.value, span);
            let is_open = split.yes.is_some() && split.no.is_some();
            let Some(facts) = (if truth { split.yes } else { split.no }) else { continue };
            let value = match &alt.value {
                _ if !is_open => alt.value,
                Value::Obj(_) => alt.value,
                _ if !truth => Value::Nil,
                Value::Unknown(unknown) if !matches!(unknown.sort, Sort::Position(_)) => {
                    Unknown { truthy: true, ..Unknown::clone(unknown) }.into()
                }
                Value::Lib(lib) => Lib { truthy: true, ..(**lib).clone() }.into(),
                Value::Input(input) => input.knowing(&Known::described(Traits::NOT_EMPTY)).into(),
                _ => alt.value,
            };
            kept.push(Alt::new(value, alt.when.and(&facts)));
        }
        Value::either(kept)
    }

    /// Tells variables what a condition showed of them, so that `if err != nil { return err }`
    /// returns an error for sure.
    pub(super) fn narrow(&mut self, condition: &Expr, truth: bool) {
        match &condition.kind {
            ExprKind::Unary(UnaryOp::Not, inner) => self.narrow(inner, !truth),
            ExprKind::Binary(BinaryOp::And, operands) if truth => {
                operands.iter().for_each(|operand| self.narrow(operand, true))
            }
            ExprKind::Binary(BinaryOp::Or, operands) if !truth => {
                operands.iter().for_each(|operand| self.narrow(operand, false))
            }
            ExprKind::Binary(BinaryOp::Equal, operands)
                if !truth && matches!(operands.last().map(|e| &e.kind), Some(ExprKind::Nil)) =>
            {
                self.narrow_variable(&operands[0], self.lang.zero_values, condition.span);
            }
            ExprKind::Binary(BinaryOp::Equal, operands)
                if !truth
                    && self.lang.zero_values
                    && matches!(operands.last().map(|e| &e.kind), Some(ExprKind::Str(it)) if it.is_empty()) =>
            {
                self.narrow_variable(&operands[0], true, condition.span);
            }
            ExprKind::Name(_) if truth => self.narrow_variable(condition, true, condition.span),
            _ => {}
        }
    }

    /// Without `is_true`, the variable is only known not to be nil.
    fn narrow_variable(&mut self, variable: &Expr, is_true: bool, span: Span) {
        let ExprKind::Name(name) = &variable.kind else { return };
        let Some((scope, value)) = self.find_variable(name) else { return };
        let is_shared = self.phase != Phase::Discovering && scope < self.reads.0;
        let gains = match &value {
            Value::Union(_) => true,
            Value::Unknown(unknown) => !unknown.truthy,
            Value::Lib(lib) => self.lang.multiple_results && !lib.truthy,
            _ => false,
        };
        if gains && !is_shared {
            let value =
                if is_true { self.part_that_is(&value, true, span) } else { value.non_nil() };
            self.heap.set_field(scope, name.clone(), value);
        }
    }

    /// Whether any of the tests is true or, with `any` false, all are. A test that may be absent
    /// still counts as made: an empty denylist or list of arguments leaves nothing unchecked.
    pub fn any_true(&mut self, tests: Vec<Element>, any: bool, span: Span) -> Value {
        let (mut decided, mut undecided) = (Vec::new(), Some(PathFacts::default()));
        let mut flags = Vec::new();
        for test in tests {
            let Some(so_far) = undecided.take() else { break };
            let split = self.split(&test.value, span);
            let Split { yes, no } = if any { split } else { split.negated() };
            flags.extend(yes.as_ref().map(|yes| {
                yes.choices().find_map(|it| {
                    if let Choice::Flag(flag, true) = it { Some(*flag) } else { None }
                })
            }));
            decided.extend(yes.map(|yes| so_far.and(&yes).and(&test.when.only_choices())));
            let no = no.map(|no| if test.is_sure() { no } else { no.for_all_elements() });
            undecided =
                no.or_else(|| (!test.is_sure()).then(PathFacts::default)).map(|no| so_far.and(&no));
        }
        let decided = decided.into_iter().rev().reduce(|later, earlier| earlier.or(&later));
        let flags =
            flags.into_iter().collect::<Option<std::rc::Rc<[u64]>>>().filter(|it| it.len() > 1);
        let some_flag =
            flags.map(|it| PathFacts::choosing(Choice::AnyFlag(it))).unwrap_or_default();
        let split = Split { yes: decided.map(|it| it.and(&some_flag)), no: undecided };
        if any { split } else { split.negated() }.into_value()
    }

    /// The same knowledge about every input in a value.
    pub fn facts_for(&self, value: &Value, known: &Known) -> PathFacts {
        self.facts_by(value, |_| known.clone())
    }

    pub fn facts_by(&self, value: &Value, mut learn: impl FnMut(&Input) -> Known) -> PathFacts {
        let mut facts = PathFacts::default();
        value.visit_inputs(&mut |input| facts = facts.and(&PathFacts::about(input, learn(input))));
        facts
    }
}

/// A test that holds of an input whenever it is there.
pub fn unless_missing(input: &Input) -> Value {
    if !input.known.has(Traits::OPTIONAL) || input.known.has(Traits::NOT_EMPTY) {
        return Value::Bool(true);
    }
    Value::test(PathFacts::default(), PathFacts::about(input, Known::described(Traits::CONSTANT)))
}
