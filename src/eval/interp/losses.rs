//! Marks input that passes through a step which is not followed, and finds it again at a sink.

use std::rc::Rc;
use std::sync::Arc;

use super::{Event, Host, Interp, Phase};
use crate::eval::domain::{
    Args, Element, Input, Known, Link, ObjId, Object, ObjectKind, Unknown, Value,
};
use crate::eval::limits;
use crate::facts::{Loss, Origin};
use crate::source::Span;

pub const READ_IT: &str = "Read this code, or disable the tool";

impl<'p, H: Host<'p>> Interp<'p, H> {
    /// What comes out of a step that is not modelled: its operands' taint, with a doubt.
    pub fn unresolved_result(&mut self, operands: &[Value], what: &str, span: Span) -> Value {
        self.passed_on(operands, Link::Opaque, what, span)
    }

    /// The same, where a test of the result says nothing of the operands.
    pub fn carried(&mut self, operands: &[Value], what: &str, span: Span) -> Value {
        self.passed_on(operands, Link::Carried, what, span)
    }

    fn passed_on(&mut self, operands: &[Value], link: Link, what: &str, span: Span) -> Value {
        let (mut inputs, mut origins) = self.heap.gather(operands);
        if inputs.is_empty() {
            return Value::from_origins(origins);
        }
        inputs.iter().for_each(|input| self.touch(input));
        let rest: Vec<Value> =
            inputs.drain(inputs.len().min(limits::PASSED_INPUTS)..).map(Value::Input).collect();
        origins.extend(self.losses_in(&rest, what, span));
        let doubt = Known::unresolved(what, span);
        let key = format!("{}:{}", span.file.0, span.start);
        let derived = |input: &Rc<Input>| self.derive(input, link, &key).knowing(&doubt).into();
        let mut parts: Vec<Value> = inputs.iter().map(derived).collect();
        parts.extend((!origins.is_empty()).then(|| Value::from_origins(origins)));
        Value::any_of(parts)
    }

    /// The input in some values as lost here, and what they had lost before.
    pub fn losses_in<'v>(
        &self,
        values: impl IntoIterator<Item = &'v Value>,
        what: &str,
        span: Span,
    ) -> Vec<Origin> {
        self.losses_as(values, what, span, false)
    }

    pub fn losses_as<'v>(
        &self,
        values: impl IntoIterator<Item = &'v Value>,
        what: &str,
        span: Span,
        is_answer: bool,
    ) -> Vec<Origin> {
        if self.phase != Phase::Tracing {
            return Vec::new();
        }
        let (inputs, mut losses) = self.heap.inputs_and_losses(values);
        if !inputs.is_empty() {
            let reason: Arc<str> = what.into();
            let is_free = |input: &&Rc<Input>| input.knowing(&self.known(input)).is_free();
            let mut seen: Vec<&Origin> = Vec::new();
            for input in &inputs {
                if !seen.contains(&&input.node.origin) && is_free(&input) {
                    seen.push(&input.node.origin);
                    losses.push(input.lost(&reason, span, is_answer));
                }
            }
        }
        losses
    }

    /// An unknown that may hold whatever input these values hold.
    pub fn lost<'v>(
        &self,
        values: impl IntoIterator<Item = &'v Value>,
        what: &str,
        span: Span,
    ) -> Value {
        Value::from_origins(self.losses_in(values, what, span))
    }

    /// Text from numbers, which may be the codes of an input's characters.
    pub fn rebuilt(&mut self, codes: &[Value], span: Span) -> Value {
        let (inputs, mut origins) = self.heap.gather(codes);
        let reason = "it is rebuilt from character codes".into();
        origins.extend(inputs.iter().map(|input| input.lost(&reason, span, false)));
        Value::from_origins(origins)
    }

    /// Records that something of this handler was not followed.
    pub(super) fn lose(&mut self, span: Span, what: String) {
        self.emit(Event::Loss(Rc::new(Loss { span, what, remedy: READ_IT, blocking: false })));
    }

    /// Records that a limit left something out, for the handler that is being traced or else for all.
    pub fn lose_at_limit(&mut self, span: Span, what: &'static str) {
        match self.phase {
            Phase::Tracing if !self.host.is_probing() => self.lose(span, what.into()),
            _ => drop(self.omissions.left_out.insert((what, span))),
        }
    }

    /// Records the loss if a value that a limit dropped is used here.
    pub fn notice_dropped(&mut self, origins: &[Origin], span: Span) {
        for origin in origins {
            if let Origin::Lost(lost) = origin
                && lost.input.is_none()
                && !lost.is_answer
                && self.phase == Phase::Tracing
            {
                let what = format!("a value that is used here was not followed: {}", lost.reason);
                self.lose(span, what);
            }
        }
    }

    /// A sink's arguments, with input in the place of what was lost.
    pub fn recovered_args(&mut self, args: &Args) -> Args {
        args.map(|value| self.recovered(value, &mut Vec::new()))
    }

    pub fn recovered(&mut self, value: &Value, within: &mut Vec<ObjId>) -> Value {
        let value = value.map_lost(&mut |unknown| {
            let inputs = unknown.origins.lost().iter().filter_map(|it| self.found_again(it));
            let is_input = |it: &&Origin| matches!(it, Origin::Lost(lost) if lost.input.is_some());
            let origins: Vec<_> =
                unknown.origins.iter().filter(|it| !is_input(it)).cloned().collect();
            let rest = Unknown { origins: origins.into(), ..Unknown::clone(unknown) };
            Value::any_of(inputs.chain([rest.into()]))
        });
        value.map(|value| match value {
            Value::Obj(id) if self.may_hold_losses(*id) && !within.contains(id) => {
                within.push(*id);
                let object = self.heap.shared(*id);
                let mut recover = |value: &Value| self.recovered(value, within);
                let element = |it: &Element| it.holding(recover(&it.value));
                let elements = object.elements.iter().map(element).collect();
                let fields = object.fields.map(|value| recover(value));
                within.pop();
                Value::Obj(self.heap.add(Object { fields, elements, ..Object::clone(&object) }))
            }
            other => other.clone(),
        })
    }

    /// An instance is left alone, since it is known by its identity.
    fn may_hold_losses(&self, id: ObjId) -> bool {
        let object = &self.heap[id];
        matches!(object.kind, ObjectKind::List | ObjectKind::Record)
            && object.class.is_none()
            && self.heap.origins_in([&Value::Obj(id)]).iter().any(Origin::is_lost)
    }

    fn found_again(&mut self, origin: &Origin) -> Option<Value> {
        let Origin::Lost(lost) = origin else { return None };
        let source = lost.input.clone()?;
        let note = match &source {
            Origin::Argument(path) if !path.is_empty() => format!("argument `{path}`"),
            _ => "the client's request".into(),
        };
        let input = self.new_input(source, lost.source, &note);
        let input =
            self.derive(&input, if lost.is_answer { Link::Answer } else { Link::Carried }, "");
        let doubt = Known::unresolved(&lost.reason, lost.span);
        Some(input.knowing(&doubt).passing(lost.span, "not followed from here").into())
    }

    pub fn fill_object(&mut self, id: ObjId, losses: &[Origin], replaces: bool) {
        let (lost, object) = (Value::from_origins(losses.to_vec()), self.heap.shared(id));
        match object.kind {
            _ if losses.is_empty() => {}
            ObjectKind::List if replaces || object.elements.is_empty() => {
                self.forget_positions(id);
                self.heap.push(id, Element::many(lost));
            }
            ObjectKind::Record | ObjectKind::Map if replaces || object.fields.is_empty() => {
                let filled = self.heap.edit(id);
                filled.fallback = Some(object.fallback.clone().unwrap_or_default().or_lost(losses));
                if object.class.is_none() {
                    filled.fields = object
                        .fields
                        .map(|it| if it.is_callable() { it.clone() } else { it.or_lost(losses) });
                }
            }
            _ => {}
        }
    }

    pub fn keep_losses(&mut self, holder: ObjId, losses: &[Origin]) {
        let old = self.heap.field(holder, HELD).unwrap_or_default();
        let new = old.non_nil().or_lost(losses);
        if !new.same(&old) {
            self.heap.set_field(holder, HELD, new);
        }
    }
}

/// All that an instance may hold, as lost.
pub const HELD: &str = "%held input";
