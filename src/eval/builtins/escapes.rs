//! Functions and instances that are handed to unknown code, which may call them at once, or later
//! with whatever the same object is handed then.

use rustc_hash::FxHashSet;

use super::Call;
use super::held::holder;
use crate::eval::domain::{Args, Element, ObjId, Object, ObjectKind, Value};
use crate::eval::library::{Model, SinkKind};
use crate::eval::machine::{Machine, Phase};
use crate::ir::Name;
use crate::source::Span;

/// The functions that an instance was given, as a list of (event, function).
const LISTENERS: &str = "%listeners";

impl Machine<'_> {
    /// The functions among some values, and in their lists and options at any depth.
    fn functions_in<'v>(&self, values: impl IntoIterator<Item = &'v Value>) -> Vec<Value> {
        let (mut pending, mut seen): (Vec<Value>, _) =
            (values.into_iter().cloned().collect(), FxHashSet::default());
        let (mut functions, mut next) = (Vec::<Value>::new(), 0);
        while let Some(value) = pending.get(next).cloned() {
            next += 1;
            if self.is_code(&value) {
                functions.push(value);
                continue;
            }
            for value in value.alternatives() {
                match value {
                    Value::Tuple(values) => pending.extend(values.iter().cloned()),
                    Value::Obj(id) if self.is_plain_data(*id) && seen.insert(*id) => {
                        let object = &self.heap[*id];
                        let inner = object
                            .fields
                            .values()
                            .chain(object.elements.iter().map(|it| &it.value));
                        pending.extend(
                            inner
                                .filter(|it| {
                                    self.is_code(it)
                                        || it.holds_objects()
                                        || matches!(it, Value::Tuple(_))
                                })
                                .cloned(),
                        );
                    }
                    _ => {}
                }
            }
        }
        crate::eval::domain::work::add(next);
        functions
    }

    /// A function of the program's, or one of a library's that runs what it is given.
    fn is_code(&self, value: &Value) -> bool {
        let acts = |model: &&Model| {
            model.sink.is_some_and(|it| !matches!(it, SinkKind::Log | SinkKind::Stdout))
                && !model.property
        };
        value.is_callable()
            || self.phase == Phase::Tracing
                && value.as_lib().is_some_and(|it| {
                    it.state.is_none() && self.apis.models(it.api).iter().any(acts)
                })
    }

    fn is_plain_data(&self, id: ObjId) -> bool {
        let object = &self.heap[id];
        object.class.is_none()
            && matches!(object.kind, ObjectKind::Record | ObjectKind::List | ObjectKind::Map)
    }

    /// A handler's callbacks run at once. At start-up they wait until the entry point has ended,
    /// as the events that they stand for would.
    pub fn run_callbacks(&mut self, args: &Args, data: &Value, span: Span) -> Option<Value> {
        let callbacks = self.functions_in(args.values());
        let given = Args { positional: vec![Element::many(data.clone())], ..Args::default() };
        let (mut results, is_awaited) = (Vec::new(), self.awaited == span);
        for callback in callbacks {
            if self.phase == Phase::Discovering {
                self.registry.defer(callback.clone(), data.clone(), span);
            } else {
                let result = self.perhaps(|machine| machine.call(&callback, given.clone(), span));
                results.extend(result.filter(|_| !matches!(callback, Value::Native(_))));
            }
            if !is_awaited {
                self.also_later(&callback, given.clone(), false, span);
            }
        }
        (!results.is_empty()).then(|| Value::any_of(results))
    }

    pub(super) fn has_callbacks(&self, args: &Args) -> bool {
        !self.functions_in(args.values()).is_empty()
    }

    /// What unknown code may pass to a function of ours: any input that it was given, and the objects that hold some.
    pub(super) fn passed_back(&mut self, args: &Args, shown: &str, span: Span) -> Value {
        let data: Vec<Value> = args.values().filter(|it| !it.is_callable()).cloned().collect();
        let what = format!("it passes through `{shown}`, whose code was not available");
        let carried = self.carried(&data, &what, span);
        Value::any_of([carried].into_iter().chain(self.objects_passed_back(args)))
    }

    /// The objects with code of their own that hold input, given alone or in a list.
    pub(super) fn objects_passed_back(&mut self, args: &Args) -> Vec<Value> {
        let mut parts = Vec::new();
        for value in args.values() {
            let items = if self.is_list(value) { self.any_element(value) } else { value.clone() };
            let has_code = |it: &&Value| {
                it.as_obj().is_some_and(|id| {
                    self.heap[id].class.is_some()
                        || self.heap[id].fields.values().any(Value::is_callable)
                })
            };
            parts.extend(
                items
                    .alternatives()
                    .filter(has_code)
                    .filter(|it| self.heap.has_input([*it]))
                    .cloned(),
            );
        }
        parts
    }

    /// Where a call's listeners are kept: on its instance or, for a function, with its module.
    fn listeners_place(&self, call: &Call) -> (ObjId, Name) {
        match holder(call.callee) {
            Some(holder) => (holder, LISTENERS.into()),
            None => (
                ObjId::FIRST,
                format!("{LISTENERS} {}", self.apis.module_name(call.callee.api)).into(),
            ),
        }
    }

    pub(super) fn add_listeners(&mut self, call: &Call) {
        let (owner, key) = self.listeners_place(call);
        // What a function is given in a handler, or for its result, it does not keep.
        if owner == ObjId::FIRST
            && (self.phase != Phase::Discovering || self.discarded != call.span)
        {
            return;
        }
        let functions = self.functions_in(call.args.values());
        if functions.is_empty() {
            return;
        }
        let event = Some(call.args.at(0)).filter(|it| it.as_str().is_some()).unwrap_or_default();
        let earlier = self.heap[owner]
            .fields
            .get(&key)
            .and_then(|it| it.alternatives().find_map(Value::as_obj));
        let list = earlier.unwrap_or_else(|| {
            let list = self.heap.add(Object { kind: ObjectKind::List, ..Object::default() });
            self.heap.edit(owner).fields.insert(key, Value::Obj(list));
            list
        });
        for function in functions {
            let is_it = |it: &Element| matches!(&it.value, Value::Tuple(pair) if pair[0].same(&event) && pair[1].same(&function));
            if !self.heap[list].elements.iter().any(is_it) {
                self.heap.push(list, Element::sure(Value::tuple([event.clone(), function])));
            }
        }
    }

    /// The functions that were handed earlier to what this call is made on.
    pub(super) fn listeners_of(&mut self, call: &Call) -> Vec<Value> {
        let (owner, key) = self.listeners_place(call);
        let kept = self.heap[owner].fields.get(&key).cloned().unwrap_or_default();
        let pair = |it: Element| {
            if let Value::Tuple(pair) = it.value {
                Some((pair[0].clone(), pair[1].clone()))
            } else {
                None
            }
        };
        let listeners: Vec<_> = self.elements(&kept).into_iter().filter_map(pair).collect();
        let event = call.args.at(0);
        let is_named =
            event.as_str().is_some() && listeners.iter().any(|(own, _)| own.same(&event));
        // What a client sends does not come back as one of its events.
        let is_aimed = is_named || self.is_remote(call);
        let hears = |(own, _): &(Value, Value)| !is_aimed || own.is_nil() || own.same(&event);
        let mut functions: Vec<Value> =
            listeners.into_iter().filter(hears).map(|it| it.1).collect();
        let made = call.callee.chain().filter(|link| link.state.is_some());
        for function in self.functions_in(made.flat_map(|link| link.args.values())) {
            if !functions.iter().any(|it| it.same(&function)) {
                functions.push(function);
            }
        }
        functions
    }

    /// Gives a call's input to functions that unknown code already has.
    pub(super) fn notify(
        &mut self,
        listeners: &[Value],
        args: &Args,
        shown: &str,
        span: Span,
    ) -> Option<Value> {
        if listeners.is_empty()
            || self.phase != Phase::Tracing
            || self.heap.sources_in(args.values()).is_empty()
        {
            return None;
        }
        let data = self.passed_back(args, shown, span);
        let given = Args { positional: vec![Element::many(data)], ..Args::default() };
        let call = |listener: &Value| self.tell(listener, &given, span);
        Some(Value::any_of(listeners.iter().filter_map(call).collect::<Vec<_>>()))
            .filter(|it| !it.is_nil())
    }

    /// Notes the instances of this request that unknown code now has, if any input is at hand.
    pub(super) fn let_escape(&mut self, values: &[Value], args: &Args, span: Span) {
        if self.phase != Phase::Tracing {
            return;
        }
        for instance in values.iter().flat_map(Value::alternatives) {
            let is_instance = instance
                .as_obj()
                .is_some_and(|id| id >= self.reads.0 && self.heap[id].class.is_some());
            if is_instance && self.heap.has_input(args.values().chain([instance])) {
                let others = args.values().filter(|it| !it.same(instance));
                let data = self.lost(
                    others,
                    "it is given to a library, which may pass it to this method",
                    span,
                );
                self.escape(instance, &data, span);
            }
        }
    }
}
