//! What a program's own iterators, generators and channels yield.

use std::rc::Rc;

use super::{Eval, Host, Interp};
use crate::eval::domain::{Args, Closure, Element, Lib, Native, ObjId, Object, Value};
use crate::source::Span;

const ITERATE: [&str; 4] = ["%iterator", "%asyncIterator", "__iter__", "__aiter__"];
/// The call that made a generator, and what its `yield` gives back.
const RESUME: &str = "%resume";
pub(super) const SENT: &str = "%sent";
/// Marks a list that stands for a channel.
pub const CHANNEL: &str = "%channel";

impl<'p, H: Host<'p>> Interp<'p, H> {
    /// What iterating over an instance, or over an object with an iterator, yields.
    pub(super) fn iterated(&mut self, id: ObjId) -> Option<Vec<Element>> {
        let (value, object) = (Value::Obj(id), self.heap.shared(id));
        let span = object.span;
        let iterator = match self.call_special(&value, &ITERATE, Args::default(), span) {
            Some(iterator) => iterator.unwrap_or_default(),
            None if object.class.is_none() => return None,
            None => value.clone(),
        };
        if let Some(next) = self.next_of(&iterator, span) {
            return Some(vec![Element::many(next)]);
        }
        if !iterator.same(&value) {
            return self.nested(span, |cx| Ok(cx.elements(&iterator))).ok();
        }
        if let Some(base @ Value::Obj(_)) = object.fallback.as_ref().filter(|it| self.is_list(it)) {
            return Some(self.elements(base));
        }
        let item = self.call_special(&value, &["__getitem__"], Args::of([Value::unknown()]), span);
        let item = item.and_then(Result::ok);
        let what = "it is held by an object that is iterated in a way that was not followed";
        Some(vec![Element::many(item.unwrap_or_else(|| self.lost([&value], what, span)))])
    }

    /// Any item that an iterator of the program's own gives.
    pub fn next_of(&mut self, iterator: &Value, span: Span) -> Option<Value> {
        let id = iterator.as_obj()?;
        let names = self.lang.next_methods;
        names.iter().find_map(|name| self.special(id, name))?;
        let mut items = Vec::new();
        let _ = self.for_each(vec![Element::many(Value::Nil)], span, |cx, _| {
            let next = cx.call_special(iterator, names, Args::default(), span);
            let item = next.unwrap_or(Ok(Value::Nil))?;
            let is_wrapped = cx.lang.wraps_next_results;
            items.push(if is_wrapped { cx.member(&item, "value", span)? } else { item });
            Ok(Value::Nil)
        });
        Some(Value::any_of(items))
    }

    /// What `range` gives for a function, a sequence or a channel, none of which has keys.
    pub(super) fn sequence(&mut self, value: &Value) -> Option<Vec<Element>> {
        let items = match value {
            Value::Func(function) => {
                let (list, span) = (self.list_of([]), function.code.span);
                let target = Lib::named(self.apis.path("iter:%yield"), span).into();
                let collect = Native::Partial { target, leading: Args::of([list.clone()]) };
                let _ = self.call(value, Args::of([collect.into()]), span);
                return Some(self.elements(&list));
            }
            Value::Lib(lib) if self.name_of(lib) == "Seq" => self.elements(value),
            Value::Obj(id) if self.heap[*id].fields.contains_key(CHANNEL) => {
                vec![Element::many(self.received(value))]
            }
            _ => return None,
        };
        Some(items.into_iter().map(|it| it.holding(Value::tuple([it.value.clone()]))).collect())
    }

    pub(super) fn received(&mut self, channel: &Value) -> Value {
        self.note_waiting();
        channel.map(|it| if self.is_list(it) { self.any_element(it) } else { it.clone() })
    }

    /// The list of what a generator yields, which can be run again with a value that is sent to it.
    pub(super) fn generator(
        &mut self,
        closure: &Rc<Closure>,
        args: &Args,
        sent: Option<Value>,
    ) -> ObjId {
        let resume =
            Native::Partial { target: Value::Func(closure.clone()), leading: args.clone() };
        let mut list = Object::list(Vec::new());
        list.fields.insert(RESUME.into(), resume.into());
        list.fields.extend(sent.map(|it| (SENT.into(), it)));
        self.heap.add(list)
    }

    /// What a generator may yield next, once it has been sent this value.
    pub fn resumed(&mut self, generator: &Value, sent: Value, span: Span) -> Eval {
        let resume = generator.as_obj().and_then(|id| self.heap.field(id, RESUME));
        if let Some(Value::Native(resume)) = resume
            && let Native::Partial { target: Value::Func(closure), leading } = &*resume
            && self.heap.has_source([&sent])
        {
            self.sent = Some(sent);
            let again = self.enter_closure(closure, leading, span)?;
            return Ok(self.any_element(&again));
        }
        Ok(self.any_element(generator))
    }
}
