//! Loops. A known collection is unrolled; anything else runs until it shows nothing new.

use super::branches::Jump;
use super::{Ended, Eval, Growth, Host, Interp, Phase, Split};
use crate::eval::domain::{
    Element, Input, Known, Link, ObjectKind, PathFacts, Presence, Traits, Value, push_within_limit,
    work,
};
use crate::eval::limits;
use crate::ir::{BinaryOp, Block, ES_MODULE, Expr, ExprKind, Name, Pattern, Stmt, Yields};
use crate::lang::Modules;
use crate::source::Span;

/// The variable of a condition such as `i < length`.
fn index_in(condition: &Expr) -> Option<&Name> {
    let ExprKind::Binary(BinaryOp::Less, operands) = &condition.kind else { return None };
    if let ExprKind::Name(name) = &operands.first()?.kind { Some(name) } else { None }
}

impl<'p, H: Host<'p>> Interp<'p, H> {
    pub fn for_each(
        &mut self,
        elements: Vec<Element>,
        span: Span,
        mut turn: impl FnMut(&mut Self, Value) -> Eval,
    ) -> Eval {
        let mut elements = self.without_copies(elements).into_iter();
        let before = (self.budget.effort, self.log.sinks_reached);
        while let Some(mut element) = elements.next() {
            // Loops over tables nest, and one turn can stand for the rest of one that does nothing.
            let is_idle = self.phase == Phase::Tracing && self.log.sinks_reached == before.1;
            let is_costly = self.budget.effort - before.0 > limits::LOOP_STEPS;
            if is_idle && is_costly && elements.len() > 0 {
                let rest = [element].into_iter().chain(&mut elements).map(|it| it.value);
                element = Element::many(self.heap.widened(Value::any_of(rest)));
            }
            self.spend(1, span)?;
            if element.is_sure() {
                turn(self, element.value)?;
                continue;
            }
            let element = Self::self_contained(element);
            let split = Split { yes: Some(element.when.clone()), no: Some(Self::absent(&element)) };
            self.branch(split, |cx, present| {
                if !present {
                    return Ok(Value::Nil);
                }
                let mut run = |it: &mut Self, further: u32| {
                    let value = it.later_element(&element.value, further);
                    it.for_some(&value, |it| turn(it, value.clone()))
                };
                if element.is_repeated() { cx.until_stable(span, run) } else { run(cx, 0) }?;
                if element.value.is_tainted() {
                    cx.facts = cx.facts.for_all_elements();
                }
                Ok(Value::Nil)
            })?;
        }
        self.unless_all_refused()
    }

    /// A test of one turn's element says nothing of what earlier turns kept of theirs.
    fn later_element(&mut self, element: &Value, further: u32) -> Value {
        if further == 0 {
            return element.clone();
        }
        element.map_inputs(&mut |input| match &input.node.parent {
            Some((whole, Link::Element)) => {
                let node = self.inputs.child(whole, Link::Element, &further.to_string());
                Input { node, ..Input::clone(input) }.into()
            }
            _ => Value::Input(input.clone()),
        })
    }

    /// What selected some of an input's elements holds of those, and not of the rest.
    fn self_contained(element: Element) -> Element {
        if !element.is_repeated() || !element.value.is_tainted() {
            return element;
        }
        let (inputs, when) = (element.value.inputs(), &element.when);
        let value = element.value.map_inputs(&mut |input| {
            input.knowing(&when.of(&input.node).unwrap_or_default()).into()
        });
        let when = when.retaining(|node, _| !inputs.iter().any(|it| it.node.comes_from(node)));
        Element { value, when, ..element }
    }

    /// Of many elements that may be there, those that are alike need one turn between them.
    fn without_copies(&mut self, elements: Vec<Element>) -> Vec<Element> {
        let is_loose = |element: &Element| {
            !element.is_sure()
                && !matches!(element.value, Value::Tuple(_))
                && !element.value.is_constant()
                && !element.value.is_tainted()
                && element.when.is_default()
        };
        if elements.iter().filter(|element| is_loose(element)).count() <= limits::LOOSE_ELEMENTS {
            return elements;
        }
        let (loose, mut kept): (Vec<_>, Vec<_>) = elements.iter().cloned().partition(is_loose);
        let mut distinct: Vec<Value> = Vec::new();
        for batch in loose.chunks(64) {
            let values = std::mem::take(&mut distinct).into_iter();
            let all = Value::any_of(values.chain(batch.iter().map(|it| it.value.clone())));
            distinct = self.heap.widened(all).alternatives().cloned().collect();
            if distinct.len() > 2 * limits::LOOSE_ELEMENTS || distinct.len() > loose.len() / 2 {
                return elements;
            }
        }
        kept.extend(distinct.into_iter().map(Element::many));
        kept
    }

    /// Whatever a loop establishes of each element holds of one that is not there.
    pub fn absent(element: &Element) -> PathFacts {
        let inputs = element.value.inputs().into_iter().take(limits::ABSENT_INPUTS);
        let vacuous = inputs.map(|it| PathFacts::about(&it, Known::described(Traits::CONSTANT)));
        vacuous.fold(PathFacts::default(), |all, one| all.and(&one)).for_all_elements()
    }

    pub(super) fn yielded(&mut self, collection: &Value, yields: Yields) -> Vec<Element> {
        match yields {
            Yields::Values => self.elements(collection),
            Yields::Keys => self.entry_parts(collection, 0),
            Yields::Pairs => self.sequence(collection).unwrap_or_else(|| self.entries(collection)),
        }
    }

    fn across_alternatives(
        &mut self,
        value: &Value,
        of: fn(&mut Self, &Value) -> Vec<Element>,
    ) -> Vec<Element> {
        let mut all: Vec<Element> = Vec::new();
        let mut objects = rustc_hash::FxHashSet::default();
        for alt in value.alts() {
            let (group, earlier) = (self.heap.new_group(), all.len());
            for element in of(self, &alt.value) {
                let is_repeat = match element.value.parts().last() {
                    Some(Value::Obj(id)) => !objects.insert(*id),
                    Some(Value::Tuple(pair)) => {
                        matches!(&pair[..], [Value::Num(_), Value::Obj(id)] if !objects.insert(*id))
                    }
                    // An option belongs with the value that follows it.
                    Some(Value::Str(text)) if text.starts_with('-') => false,
                    _ => all[..earlier]
                        .iter()
                        .take(limits::ELEMENTS_COMPARED)
                        .any(|seen| seen.value.same(&element.value) && seen.when.is_default()),
                };
                work::add(2);
                if !is_repeat {
                    push_within_limit(&mut all, element.optional(group, &alt.when));
                }
            }
        }
        all
    }

    /// What iterating over a value yields.
    pub fn elements(&mut self, value: &Value) -> Vec<Element> {
        match value {
            Value::Nil | Value::Bool(_) => Vec::new(),
            Value::Tuple(values) => values.iter().cloned().map(Element::sure).collect(),
            Value::Str(text) if text.len() <= limits::CHARACTERS_UNROLLED => text
                .chars()
                .map(|c| Element::sure(Value::str(c.encode_utf8(&mut [0; 4]))))
                .collect(),
            Value::Obj(id) => match &self.heap[*id].kind {
                ObjectKind::List => {
                    self.note_read(*id, "");
                    self.heap[*id].elements.clone()
                }
                ObjectKind::Class(_) => self.entry_parts(value, 1),
                ObjectKind::Map => self.entries(value),
                _ => self.iterated(*id).unwrap_or_else(|| self.entry_parts(value, 0)),
            },
            Value::Union(_) => self.across_alternatives(value, Self::elements),
            Value::Lib(lib) if let Some(variables) = H::environment_elements(self, lib) => {
                variables
            }
            Value::Lib(lib) => match &lib.content {
                Some(content) if content.holds_objects() || matches!(content, Value::Tuple(_)) => {
                    self.elements(content)
                }
                _ => vec![Element::many(H::library_member(self, lib, "[]", lib.span))],
            },
            Value::Text(_) if value.is_tainted() => {
                let inputs = Value::any_of(value.inputs().into_iter().map(Value::Input));
                let start = value.parts().first().and_then(|it| it.as_str()?.get(..1));
                let rest = self.derive_all(&inputs, Link::Element, "", &Known::default());
                let start = start.map(|it| Element::sure(Value::str(it)));
                start.into_iter().chain([Element::many(rest)]).collect()
            }
            value if value.is_tainted() => {
                vec![Element::many(self.derive_all(value, Link::Element, "", &Known::default()))]
            }
            other => vec![Element::many(Value::from_origins(other.origins()))],
        }
    }

    /// The keys (0) or the values (1) of a mapping or list.
    pub fn entry_parts(&mut self, value: &Value, part: usize) -> Vec<Element> {
        let pick = |entry: Element| match &entry.value {
            Value::Tuple(pair) => entry.holding(pair.get(part).cloned().unwrap_or_default()),
            _ => entry,
        };
        self.entries(value).into_iter().map(pick).collect()
    }

    /// (key, value) tuples; a list's keys are its positions.
    pub fn entries(&mut self, value: &Value) -> Vec<Element> {
        let id = match value {
            Value::Nil => return Vec::new(),
            Value::Union(_) => return self.across_alternatives(value, Self::entries),
            Value::Obj(id) if !matches!(self.heap[*id].kind, ObjectKind::List) => *id,
            Value::Input(input) => {
                let key = self.derive(input, Link::Field, "%key");
                let element = self.derive(input, Link::Element, "");
                return vec![Element::many(Value::tuple([key.into(), element.into()]))];
            }
            Value::Lib(lib) if lib.content.as_ref().is_some_and(Value::is_tainted) => {
                return self.entries(&value.content());
            }
            _ => {
                return H::environment_entries(self, value).unwrap_or_else(|| self.numbered(value));
            }
        };
        self.note_read(id, "");
        let object = self.heap.shared(id);
        let names = match object.kind {
            ObjectKind::Module(file) if self.lang.modules == Modules::Exports => {
                self.export_names(file)
            }
            _ => {
                let is_listed = |key: &&Name| !key.starts_with('%') && &***key != ES_MODULE;
                object.fields.keys().filter(is_listed).cloned().collect()
            }
        };
        let is_module = matches!(object.kind, ObjectKind::Module(_));
        let mut entries = Vec::new();
        for name in names {
            let field = match object.fields.get(&name) {
                Some(field) if !is_module && !matches!(field, Value::Func(_)) => field.clone(),
                _ => self.member(value, &name, object.span).unwrap_or_default(),
            };
            let present: Vec<_> =
                field.alts().into_iter().filter(|alt| !alt.value.is_nil()).collect();
            let entry = Element::sure(Value::tuple([Value::Str(name), field.non_nil()]));
            entries.push(match present.first() {
                Some(alt) if present.len() < field.alternatives().count() => {
                    entry.optional(self.heap.new_group(), &alt.when)
                }
                _ => entry,
            });
        }
        entries.extend(object.elements.iter().cloned());
        match &object.fallback {
            None | Some(Value::Lib(_) | Value::Obj(_)) => {}
            Some(fallback) => entries.extend(self.entries(fallback)),
        }
        entries
    }

    pub fn numbered(&mut self, value: &Value) -> Vec<Element> {
        let mut is_exact = true;
        let elements = self.elements(value);
        let number = |(at, element): (usize, Element)| {
            is_exact &= element.presence != Presence::Many;
            let position = if is_exact { Value::Num(at as f64) } else { Value::unknown() };
            element.holding(Value::tuple([position, element.value.clone()]))
        };
        self.without_copies(elements).into_iter().enumerate().map(number).collect()
    }

    pub fn repeat(&mut self, condition: Option<&Expr>, body: &Block, step: &Block) -> Eval {
        let is_endless =
            condition.is_none_or(|condition| matches!(condition.kind, ExprKind::Bool(true)));
        let function = self.frames.last().map(|it| it.function.code.span);
        let span = condition.map(|it| it.span).or(function).unwrap_or_default();
        let (effort, before) = (self.budget.effort, self.facts.clone());
        let (is_tracing, first) = (self.phase == Phase::Tracing, self.heap.next_id());
        let (index, mut is_stuck) = (condition.and_then(index_in), false);
        if step.is_empty() {
            self.note_waiting();
        }
        let result = self.junction(Jump::Break, |cx| {
            // How the last turn that stood for many changed the state, and how many there were.
            let (mut growth, mut open_turns) = (Growth::None, 0);
            for turn in 0.. {
                let is_costly = turn >= limits::TURNS
                    || is_tracing && cx.budget.effort - effort > limits::LOOP_STEPS;
                let split = match condition {
                    Some(condition) => cx.condition(condition)?,
                    None => Split { yes: Some(PathFacts::default()), no: None },
                };
                let is_bounded = !step.is_empty() || is_tracing && turn < limits::SURE_TURNS;
                let is_counted = split.no.is_none() && !is_endless && is_bounded && !is_costly;
                let follows_open_turn = !is_counted && open_turns > 0;
                if follows_open_turn && !cx.needs_another_turn(growth, open_turns - 1, span) {
                    is_stuck = is_endless;
                    cx.assume(&split.no.unwrap_or_default());
                    return if is_endless { Err(Ended::Left) } else { Ok(Value::Nil) };
                }
                // The body of `while i < len(items)` moves its counter on.
                if is_tracing && step.is_empty() && split.no.is_some() {
                    index.into_iter().for_each(|name| cx.forget_number(name));
                }
                cx.branch(split, |cx, goes_on| {
                    if goes_on { Ok(Value::Nil) } else { cx.jump(Jump::Break, Value::Nil) }
                })?;
                let run = |cx: &mut Self| {
                    cx.junction(Jump::Continue, |cx| cx.run(body))?;
                    cx.run(step)
                };
                if is_counted {
                    run(cx)?;
                    continue;
                }
                cx.forget_counters(step);
                (growth, open_turns) = (cx.growth_of(first, run)?, open_turns + 1);
                if index.is_some() {
                    cx.facts = cx.facts.for_all_elements();
                }
            }
            Ok(Value::Nil)
        });
        // A main loop or a worker never ends, yet what was set up before it, or runs beside it, goes on.
        let is_left = self.junctions.last().is_some_and(|it| !it.paths.is_empty());
        if matches!(result, Err(Ended::Left | Ended::Threw))
            && is_stuck
            && (self.phase == Phase::Discovering || !is_left)
        {
            self.facts = before;
            return Ok(Value::Nil);
        }
        // That a loop has ended is no condition of what follows it.
        if !is_tracing {
            self.facts = self.facts.without_tests_since(&before);
        }
        result
    }

    fn forget_number(&mut self, name: &Name) {
        if matches!(self.find_variable(name), Some((_, Value::Num(_)))) {
            self.assign_variable(name, Value::unknown());
        }
    }

    fn forget_counters(&mut self, step: &Block) {
        for statement in step {
            if let Stmt::Expr(Expr { kind: ExprKind::Assign(target, _), .. }) = statement
                && let Pattern::Name(name) = &**target
            {
                self.forget_number(name);
            }
        }
    }
}
