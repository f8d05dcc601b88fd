//! Methods of lists and sets. Anything that can be iterated may be the receiver.

use crate::eval::domain::{
    Alt, Args, Element, Object, ObjectKind, PathFacts, Presence, Sort, Unknown, Value,
};
use crate::eval::exec::{Growth, Split};
use crate::eval::library::Family;
use crate::eval::machine::{Eval, Machine};
use crate::source::Span;

impl Machine<'_> {
    pub(super) fn list_method(
        &mut self,
        list: &Value,
        name: &str,
        args: &Args,
        span: Span,
    ) -> Eval<Option<Value>> {
        let first = args.at(0);
        Ok(Some(match name {
            "push" | "append" | "add" | "unshift" | "insert" | "extend" | "update" | "splice"
            | "put" | "put_nowait" | "%send" | "appendleft" | "extendleft" => {
                let added = match name {
                    "extend" | "update" | "extendleft" => self.elements(&first),
                    "insert" => args.skip(1).positional,
                    "splice" if args.get(2).is_none() => {
                        list.as_obj().into_iter().for_each(|id| self.forget_positions(id));
                        return self.list_method(
                            list,
                            "slice",
                            &Args::of([Value::unknown()]),
                            span,
                        );
                    }
                    "splice" => args.skip(2).positional,
                    _ => args.positional.clone(),
                };
                let Some(id) = list.as_obj() else { return Ok(None) };
                let at = if matches!(name, "unshift" | "appendleft" | "extendleft") {
                    Some(0)
                } else {
                    first.as_index().filter(|_| matches!(name, "insert" | "splice"))
                };
                match at
                    .and_then(|at| usize::try_from(at).ok())
                    .filter(|at| *at <= self.heap[id].elements.len())
                {
                    Some(at) => drop(self.heap.edit(id).elements.splice(at..at, added)),
                    None => added.into_iter().for_each(|element| self.heap.push(id, element)),
                }
                if name == "add" { list.clone() } else { Value::unknown() }
            }
            "intersection" => self.intersection(list, &first, span)?,
            "issubset" | "issuperset" | "isdisjoint" => {
                let against = match name {
                    "issubset" => self.sifted(list, &first, false, span)?,
                    "issuperset" => self.sifted(&first, list, false, span)?,
                    _ => self.intersection(list, &first, span)?,
                };
                let count = self.length(&against, span);
                self.split(&count, span).negated().into_value()
            }
            "pop" if !first.is_nil() && !matches!(first.as_index(), Some(0 | -1)) => {
                list.as_obj().into_iter().for_each(|id| self.forget_positions(id));
                self.any_element(list)
            }
            "shift" | "pop" | "popleft" => {
                self.taken(list, name != "pop" || first.as_index() == Some(0))
            }
            "at" => match first.as_index() {
                Some(at) => self.element_at(list, at),
                None => self.any_element(list),
            },
            "next" if self.is_list(list) && self.is(Family::JavaScript) => {
                let value = if first.is_nil() {
                    self.taken(list, true)
                } else {
                    self.resumed(list, first, span)?
                };
                self.record([("value", value), ("done", Value::unknown())])
            }
            "send" | "asend" if self.is_list(list) => self.resumed(list, first, span)?,
            "__next__" | "__anext__" if self.is_list(list) => self.taken(list, true),
            "%yield" => {
                list.as_obj().into_iter().for_each(|id| {
                    self.heap.push(id, Element::sure(Value::tuple(args.values().cloned())))
                });
                Value::Bool(true)
            }
            "fill" if let Value::Obj(id) = list => {
                self.forget_positions(*id);
                self.heap.push(*id, Element::many(first));
                list.clone()
            }
            "sort" | "toSorted" | "remove" | "discard" | "delete" | "clear" => {
                // Any element can come first now, which matters only for input.
                if let Some(id) = list.as_obj().filter(|_| self.heap.has_input([list])) {
                    self.forget_positions(id);
                }
                list.clone()
            }
            "values" | "toArray" | "fill" => list.clone(),
            "reverse" if let Value::Obj(id) = list => {
                self.heap.edit(*id).elements.reverse();
                list.clone()
            }
            "reverse" | "toReversed" => {
                let reversed = self.elements(list).into_iter().rev().collect();
                self.list(reversed)
            }
            "slice" | "copy" => {
                let kept = self.sliced(list, &first, &args.at(1));
                self.list(kept)
            }
            "concat" | "union" | "flat" => {
                let own = if name == "flat" {
                    self.elements(list)
                } else {
                    vec![Element::sure(list.clone())]
                };
                let is_own = |value: &Value| name != "flat" && value.same(list);
                let parts = own
                    .into_iter()
                    .chain(args.positional.iter().filter(|_| name != "flat").cloned());
                let flat = parts
                    .flat_map(|part| {
                        if is_own(&part.value) {
                            self.elements(list)
                        } else {
                            self.flattened(&part)
                        }
                    })
                    .collect::<Vec<_>>();
                self.spend(flat.len() / 4, span)?;
                self.list(flat)
            }
            "entries" => {
                let pairs = self.numbered(list);
                self.list(pairs)
            }
            "join" => {
                self.joined(list, &if first.is_nil() { Value::str(",") } else { first }, span)
            }
            "toString" => self.build_text(vec![list.clone()], span),
            "includes" | "has" => self.contains(list, &first, span)?,
            "indexOf" | "index" => Unknown {
                sort: Sort::Position(self.contains(list, &first, span)?),
                ..Unknown::default()
            }
            .into(),
            _ if !first.is_callable() && !matches!(first, Value::Lib(_)) => return Ok(None),
            "forEach" | "map" | "flatMap" => self.mapped(list, &first, name, span)?,
            "filter" | "find" | "findLast" | "findIndex" | "some" | "every" => {
                self.searched(list, &first, name, span)?
            }
            "reduce" | "reduceRight" => self.reduced(list, &first, args.at(1), span)?,
            _ => return Ok(None),
        }))
    }

    pub fn intersection(&mut self, a: &Value, b: &Value, span: Span) -> Eval {
        let (sifted, other) = if !self.heap.has_input([a]) { (b, a) } else { (a, b) };
        self.sifted(sifted, other, true, span)
    }

    /// The elements that are, or are not, members of another collection.
    pub fn sifted(&mut self, list: &Value, other: &Value, members: bool, span: Span) -> Eval {
        let mut outcomes = Vec::new();
        for element in self.elements(list) {
            self.spend(1, span)?;
            let test = self.contains(other, &element.value, span)?;
            let split = self.split(&test, span);
            outcomes.push((element, if members { split } else { split.negated() }.into_value()));
        }
        Ok(self.found(outcomes, "filter", span))
    }

    pub(super) fn taken(&mut self, list: &Value, from_front: bool) -> Value {
        let value = self.element_at(list, if from_front { 0 } else { -1 });
        if let Some(id) = list.as_obj().filter(|id| !self.heap[*id].elements.is_empty()) {
            let at = if from_front { 0 } else { self.heap[id].elements.len() - 1 };
            if self.heap[id].elements[at].is_sure() {
                self.heap.edit(id).elements.remove(at);
            }
        }
        value
    }

    fn sliced(&mut self, list: &Value, from: &Value, to: &Value) -> Vec<Element> {
        let start = from.as_index().and_then(|at| usize::try_from(at).ok());
        let mut kept = self.elements_from(list, start.unwrap_or(0));
        let is_exact = (from.is_nil() || start.is_some()) && kept.iter().all(Element::is_sure);
        match to.as_index() {
            Some(end) if is_exact => kept.truncate(if end < 0 {
                kept.len().saturating_sub(end.unsigned_abs() as usize)
            } else {
                (end as usize).saturating_sub(start.unwrap_or(0))
            }),
            None if to.is_nil() && (from.is_nil() || start.is_some()) => {}
            _ => {
                kept = kept
                    .iter()
                    .map(|element| element.optional(self.heap.new_group(), &PathFacts::default()))
                    .collect()
            }
        }
        kept
    }

    fn flattened(&mut self, part: &Element) -> Vec<Element> {
        if !part.value.alternatives().any(|value| self.is_list(value)) {
            return vec![part.clone()];
        }
        let group = self.heap.new_group();
        let inner = self.elements(&part.value).into_iter();
        inner
            .map(|element| {
                if part.is_sure() {
                    element
                } else {
                    Element {
                        presence: if part.presence == Presence::Many {
                            Presence::Many
                        } else {
                            element.optional(group, &part.when).presence
                        },
                        ..element.optional(group, &part.when)
                    }
                }
            })
            .collect()
    }

    /// Calls a function on each element, and gives the elements with what it returned.
    fn applied(
        &mut self,
        list: &Value,
        function: &Value,
        span: Span,
    ) -> Eval<Vec<(Element, Value)>> {
        let is_mapping =
            list.as_obj().is_some_and(|id| matches!(self.heap[id].kind, ObjectKind::Map));
        let mut results = Vec::new();
        for entry in if is_mapping { self.entries(list) } else { self.numbered(list) } {
            let Value::Tuple(pair) = &entry.value else { continue };
            let given = if self.is(Family::JavaScript) && matches!(function, Value::Func(_)) {
                vec![pair[1].clone(), pair[0].clone()]
            } else {
                vec![pair[1].clone()]
            };
            let element = entry.holding(pair[1].clone());
            let mut returned = Vec::new();
            self.for_each(vec![element.clone()], span, |machine, value| {
                let given = std::iter::once(value).chain(given.iter().skip(1).cloned());
                returned.push(machine.call(function, Args::of(given), span)?);
                Ok(Value::Nil)
            })?;
            // A further turn counts only if it brings other input.
            let gains = |a: &Value, b: &Value| self.growth_of_value(a, b) == Growth::Input;
            let result = returned
                .into_iter()
                .reduce(|a, b| if gains(&a, &b) { Value::any_of([a, b]) } else { a });
            results.extend(result.map(|result| (element, result)));
        }
        Ok(results)
    }

    pub fn mapped(&mut self, list: &Value, function: &Value, name: &str, span: Span) -> Eval {
        let results = self
            .applied(list, function, span)?
            .into_iter()
            .map(|(element, result)| element.holding(result));
        let elements = match name {
            "forEach" => return Ok(Value::Nil),
            "flatMap" => results.flat_map(|part| self.flattened(&part)).collect(),
            _ => results.collect(),
        };
        Ok(self.list(elements))
    }

    pub fn searched(&mut self, list: &Value, test: &Value, name: &str, span: Span) -> Eval {
        let outcomes = self.applied(list, test, span)?;
        if matches!(name, "some" | "every" | "findIndex") {
            let tests = outcomes
                .into_iter()
                .map(|(element, outcome)| {
                    // That one element passed says nothing of the others.
                    let Split { yes, no } = self.split(&outcome, span);
                    let of_one = |facts: Option<PathFacts>| {
                        facts.map(|facts| {
                            if element.presence == Presence::Many && element.value.is_tainted() {
                                facts.only_choices()
                            } else {
                                facts
                            }
                        })
                    };
                    element.holding(
                        if name == "every" {
                            Split { yes, no: of_one(no) }
                        } else {
                            Split { yes: of_one(yes), no }
                        }
                        .into_value(),
                    )
                })
                .collect();
            let found = self.any_true(tests, name != "every", span);
            return Ok(if name == "findIndex" {
                Unknown { sort: Sort::Position(found), ..Unknown::default() }.into()
            } else {
                found
            });
        }
        Ok(self.found(outcomes, name, span))
    }

    /// The elements that passed a test: all for `filter`, and otherwise the first.
    fn found(&mut self, outcomes: Vec<(Element, Value)>, name: &str, span: Span) -> Value {
        let (mut kept, mut if_empty, mut is_found) = (Vec::new(), PathFacts::default(), false);
        for (element, outcome) in outcomes {
            let Split { yes, no } = self.split(&outcome, span);
            if_empty = if_empty.and(&no.clone().unwrap_or_default());
            let Some(yes) = yes else { continue };
            let value = element.value.non_nil().map_inputs(&mut |input| {
                input.knowing(&yes.of(&input.node).unwrap_or_default()).into()
            });
            let element = element.holding(value);
            is_found = no.is_none() && element.is_sure();
            kept.push(if no.is_none() {
                element
            } else {
                element.optional(self.heap.new_group(), &yes)
            });
            if is_found && name != "filter" {
                break;
            }
        }
        if name == "filter" {
            return Value::Obj(self.heap.add(Object {
                kind: ObjectKind::List,
                elements: kept,
                if_empty,
                ..Object::default()
            }));
        }
        let found = kept
            .into_iter()
            .map(|element| Alt::new(self.part_that_is(&element.value, true, span), element.when));
        Value::either(found.chain((!is_found).then(|| Alt::new(Value::Nil, if_empty))).collect())
    }

    fn reduced(&mut self, list: &Value, function: &Value, initial: Value, span: Span) -> Eval {
        let holder = self.heap.add(Object::default());
        let (holder, key) = (Value::Obj(holder), Value::str("total"));
        let initial = if initial.is_nil() { self.any_element(list) } else { initial };
        self.set(&holder, &key, initial, span);
        let elements = self.elements(list);
        self.for_each(elements, span, |machine, element| {
            let total = machine.index(&holder, &key, span)?;
            let total =
                machine.call(function, Args::of([total, element, Value::unknown()]), span)?;
            machine.set(&holder, &key, total, span);
            Ok(Value::Nil)
        })?;
        self.index(&holder, &key, span)
    }

    /// Whether any of the tests is true or, with `any` false, all are. A test that may be absent
    /// still counts as made: an empty denylist or list of arguments leaves nothing unchecked.
    pub fn any_true(&mut self, tests: Vec<Element>, any: bool, span: Span) -> Value {
        let (mut decided, mut undecided) = (Vec::new(), Some(PathFacts::default()));
        for test in tests {
            let Some(so_far) = undecided.take() else { break };
            let split = self.split(&test.value, span);
            let Split { yes, no } = if any { split } else { split.negated() };
            decided.extend(yes.map(|yes| {
                Alt::new(Value::Bool(any), so_far.and(&yes).and(&test.when.only_choices()))
            }));
            let no = no.map(|no| if test.is_sure() { no } else { no.for_all_elements() });
            undecided =
                no.or_else(|| (!test.is_sure()).then(PathFacts::default)).map(|no| so_far.and(&no));
        }
        let decided = decided
            .into_iter()
            .rev()
            .map(|alt| alt.when)
            .reduce(|later, earlier| earlier.or(&later));
        let split = Split { yes: decided, no: undecided };
        if any { split } else { split.negated() }.into_value()
    }

    /// A length says whether the value is empty, and nothing else of its content.
    pub fn length(&mut self, value: &Value, span: Span) -> Value {
        value.map(|value| match value {
            Value::Nil => Value::Num(0.0),
            Value::Str(text) => Value::Num(text.chars().count() as f64),
            Value::Tuple(values) => Value::Num(values.len() as f64),
            Value::Obj(id) => {
                let elements =
                    if self.is_list(value) { self.elements(value) } else { self.entries(value) };
                if elements.iter().all(Element::is_sure) {
                    return Value::Num(elements.len() as f64);
                }
                if elements.iter().any(Element::is_sure) {
                    return Value::something();
                }
                let some = elements
                    .iter()
                    .map(|element| element.when.only_choices())
                    .reduce(|a, b| a.or(&b))
                    .unwrap_or_default();
                let repeated = elements.iter().filter(|element| {
                    element.presence == Presence::Many && element.when.is_empty()
                });
                let none = repeated
                    .fold(self.heap[*id].if_empty.for_all_elements(), |facts, element| {
                        facts.and(&Self::absent(element))
                    });
                Value::either(vec![
                    Alt::new(Value::something(), some),
                    Alt::new(Value::Num(0.0), none),
                ])
            }
            _ if let Some(length) = self.length_under_prefix(value) => length,
            _ => {
                let Split { yes, no } = self.split(&value.content(), span);
                let is_opaque = |facts: &PathFacts| {
                    yes.as_ref().is_some_and(PathFacts::concerns_inputs) && facts.concerns_inputs()
                };
                let empty = no.map(|no| {
                    Alt::new(
                        Value::Num(0.0),
                        if is_opaque(&no) { PathFacts::default() } else { no },
                    )
                });
                Value::either(std::iter::once(Value::something().into()).chain(empty).collect())
            }
        })
    }
}
