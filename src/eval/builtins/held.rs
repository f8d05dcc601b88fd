//! Input that unknown code keeps: in the receiver of a call, in an argument that it fills, or in
//! a member of a library's module.

use std::rc::Rc;

use super::Call;
use crate::eval::domain::{Args, Element, Lib, ObjId, ObjectKind, Value};
use crate::eval::machine::{Machine, Phase};
use crate::eval::sinks::Sighting;
use crate::facts::Origin;
use crate::ir::Name;
use crate::source::Span;

/// All that an instance may hold, as lost.
const HELD: &str = "%held input";
/// What it was given to store, by the key that came with it.
const STORED: &str = "%stored input";
/// Starts the names of what is stored on modules, in the outermost scope.
pub const STORED_GLOBALLY: &str = "%global ";
const ENVIRONMENT: &str = "environment";
/// Methods that give back a stored value as it is. Any other may give it as lost.
const READING: [&str; 16] = [
    "get",
    "get_nowait",
    "getstore",
    "getvalue",
    "getall",
    "pop",
    "popleft",
    "shift",
    "take",
    "peek",
    "dequeue",
    "load",
    "read",
    "result",
    "values",
    "entries",
];
/// Methods that store, though their result is used.
const STORING: [&str; 11] = [
    "set",
    "put",
    "add",
    "push",
    "append",
    "store",
    "save",
    "write",
    "insert",
    "enqueue",
    "setdefault",
];

/// The state of the first instance that a value was reached from, which its parts share.
pub(super) fn holder(lib: &Lib) -> Option<ObjId> {
    lib.chain().filter_map(|link| link.state).last()
}

fn is_reading(method: &str) -> bool {
    READING.iter().any(|verb| method.eq_ignore_ascii_case(verb))
}

fn global_key(owner: &str, name: &str) -> Name {
    [STORED_GLOBALLY, owner, " ", name].concat().into()
}

fn kept_by(shown: &str) -> String {
    format!("it is given to `{shown}`, whose code was not available, and may be kept there")
}

impl Machine<'_> {
    fn held_in(&mut self, lib: &Lib) -> Option<Vec<Origin>> {
        let holder = holder(lib).filter(|_| self.phase == Phase::Tracing)?;
        self.note_read(holder, HELD);
        Some(self.heap[holder].fields.get(HELD)?.losses())
    }

    /// Whether this method may give back input that its instance keeps. A modelled type, such as a
    /// URL, has a meaning of its own, and gives back only what it is asked for.
    pub(super) fn gives_back(&mut self, instance: &Lib, method: &str) -> bool {
        (!self.is_modelled_type(instance) || is_reading(method)) && self.held_in(instance).is_some()
    }

    fn is_modelled_type(&self, lib: &Lib) -> bool {
        self.apis.is_known(lib.api) && !matches!(self.apis.name(lib.api), "Stream" | "Builder")
    }

    /// A library's value, with what it has been given since it was made.
    pub fn with_held(&mut self, value: Value) -> Value {
        if self.phase != Phase::Tracing
            || !value
                .alternatives()
                .filter_map(Value::as_lib)
                .any(|lib| !self.is_modelled_type(lib) && self.held_in(lib).is_some())
        {
            return value;
        }
        value.map(|value| {
            match value
                .as_lib()
                .filter(|lib| !self.is_modelled_type(lib))
                .and_then(|lib| self.held_in(lib))
            {
                Some(losses) => value.with_losses(&losses),
                None => value.clone(),
            }
        })
    }

    /// What a method may give: its own result, or anything that its instance was given to store.
    pub(super) fn or_held(&mut self, result: Value, call: &Call) -> Value {
        let method = self.apis.name(call.callee.api).to_owned();
        let is_asked = call.callee.receiver.as_ref().is_some_and(|it| self.gives_back(it, &method));
        let Some(losses) = self.held_in(call.callee).filter(|_| is_asked) else { return result };
        let stored = holder(call.callee).and_then(|id| self.heap[id].fields.get(STORED)?.as_obj());
        let Some(stored) = stored.filter(|_| is_reading(&method)).map(|id| self.heap.shared(id))
        else {
            return result.or_lost(&losses);
        };
        let values: Vec<Value> =
            match call.args.at(0).as_str().and_then(|key| stored.fields.get(key)) {
                Some(value) => {
                    std::iter::once(value).chain(stored.fields.get("")).cloned().collect()
                }
                None => stored.fields.values().cloned().collect(),
            };
        // The stored values can be checked after they are read, which what is lost cannot.
        let exact = self.heap.sources_in(stored.fields.values());
        let is_other = |it: &Origin| !matches!(it, Origin::Lost(it) if it.input.as_ref().is_some_and(|it| exact.contains(it)));
        let others: Vec<Origin> =
            result.losses().into_iter().chain(losses).filter(is_other).collect();
        let rest = result.without_losses().with_losses(&others);
        self.refreshed(Value::any_of(values.into_iter().chain([rest])).non_nil())
    }

    /// An element of a library's container, or whatever the program put there under a key that may be this one.
    pub(super) fn or_stored_under(
        &mut self,
        element: Value,
        container: &Lib,
        key: &Value,
    ) -> Value {
        let Some(state) = container.state else { return element };
        self.note_read(state, "");
        let object = &self.heap[state];
        let mut stored = self.values_under_computed_keys(object);
        let named =
            object.fields.iter().filter(|(name, _)| !key.is_constant() && !name.starts_with('%'));
        stored.extend(named.map(|(_, value)| value.clone()));
        self.refreshed(Value::any_of(std::iter::once(element).chain(stored)))
    }

    pub(super) fn is_store(&self, name: &str, span: Span) -> bool {
        self.discarded == span || STORING.iter().any(|verb| name.eq_ignore_ascii_case(verb))
    }

    /// Lets a call's instance keep its arguments.
    pub(super) fn hold(&mut self, call: &Call) {
        let Some(holder) = holder(call.callee).filter(|_| self.phase == Phase::Tracing) else {
            return;
        };

        let what = kept_by(&self.apis.display(call.callee.api));
        let losses = self.losses_as(call.args.values(), &what, call.span, self.answers(call));
        self.keep_losses(holder, &losses);
        let key = call.args.get(1).and(call.args.get(0)).and_then(Value::as_str);
        if self.answers(call)
            || losses.is_empty()
                && (key.is_none() || holder < self.reads.0 && self.held_in(call.callee).is_none())
        {
            return;
        }
        let mut values = Vec::new();
        for value in call.args.values().filter(|it| !it.is_callable()) {
            values.push(match value {
                _ if value.holds_objects() && self.heap.has_input([value]) => value.clone(),
                _ if value.is_tainted() => {
                    self.carried(std::slice::from_ref(value), &what, call.span)
                }
                _ => Value::from_origins(value.losses()),
            });
        }
        let earlier = self.heap[holder].fields.get(STORED).and_then(Value::as_obj);
        let mut stored = earlier.map(|id| self.heap[id].clone()).unwrap_or_default();
        let key = Name::from(key.unwrap_or_default());
        values.extend(stored.fields.get(&key).cloned());
        stored.fields.insert(key, Value::any_of(values));
        let stored = Value::Obj(self.heap.add(stored));
        self.heap.edit(holder).fields.insert(STORED.into(), stored);
    }

    /// A promise whose `resolve` was kept for later.
    pub(super) fn pending_promise(&mut self, promise: usize, span: Span) -> Value {
        if self.phase != Phase::Tracing {
            return Value::unknown();
        }
        let pending = self.instance_of("global:%pending()", Some(Value::unknown()), span);
        self.tasks.promises.extend(pending.identity().map(|state| (promise, state)));
        pending
    }

    pub fn settle_later(&mut self, promise: usize, args: &Args, span: Span) {
        if let Some(&(_, state)) = self.tasks.promises.iter().find(|it| it.0 == promise) {
            let losses =
                self.losses_in(args.values(), "it settles a promise that was made elsewhere", span);
            self.keep_losses(state, &losses);
        }
    }

    fn keep_losses(&mut self, holder: ObjId, losses: &[Origin]) {
        let old = self.heap[holder].fields.get(HELD).cloned().unwrap_or_default();
        let new = old.non_nil().or_lost(losses);
        if !new.same(&old) {
            self.heap.edit(holder).fields.insert(HELD.into(), new);
        }
    }

    /// Lets each argument that can be changed take in the others. Fields that have a value keep
    /// it, unless the call can only be made to change its first argument.
    pub(super) fn fill_arguments(&mut self, args: &Args, shown: &str, is_store: bool, span: Span) {
        for (at, target) in args.values().enumerate() {
            let is_target = |id: &ObjId| *id >= self.reads.0 || is_store && at == 0;
            let library_part = target.as_obj().and_then(|id| self.heap[id].fallback.clone());
            let instance = library_part
                .as_ref()
                .unwrap_or(target)
                .as_lib()
                .filter(|it| self.apis.module_name(it.api) != "context");
            let state = instance.and_then(|it| holder(it)).filter(is_target);
            let object = target.as_obj().filter(is_target);
            if state.or(object).is_none() {
                continue;
            }
            let others: Vec<Value> =
                args.values().enumerate().filter(|it| it.0 != at).map(|it| it.1.clone()).collect();
            let losses = self.losses_in(&others, &kept_by(shown), span);
            if losses.is_empty() {
                continue;
            }
            match (state, object) {
                (Some(holder), _) => self.keep_losses(holder, &losses),
                (_, Some(id)) => self.fill_object(id, &losses, is_store && at == 0),
                _ => {}
            }
        }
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
                    filled.fields = object.fields.map(|_, _, it| {
                        if it.is_callable() { it.clone() } else { it.or_lost(losses) }
                    });
                }
            }
            _ => {}
        }
    }

    /// Keeps input that is stored on a module, the globals or the environment, or on a part of an instance.
    pub(super) fn store_on_stateless(
        &mut self,
        lib: &Rc<Lib>,
        key: &Value,
        value: &Value,
        span: Span,
    ) {
        let is_environment = self.is_environment(lib);
        if self.phase != Phase::Tracing
            || lib.state.is_some() && !is_environment
            || self.heap.sources_in([value]).is_empty()
        {
            return;
        }
        match (holder(lib).filter(|_| !is_environment), key.as_str()) {
            (Some(holder), _) => {
                let losses = self.losses_in([value], &kept_by(&self.apis.display(lib.api)), span);
                self.keep_losses(holder, &losses);
            }
            (None, Some(name)) => {
                let owner =
                    if is_environment { ENVIRONMENT.into() } else { self.apis.display(lib.api) };
                let key = global_key(&owner, name);
                self.heap.edit(ObjId::FIRST).fields.insert(key, value.clone());
            }
            (None, None) => {}
        }
    }

    pub(super) fn store_in_environment(&mut self, name: &Value, value: Value) {
        if let Some(name) = name
            .as_str()
            .filter(|_| self.phase == Phase::Tracing && !self.heap.sources_in([&value]).is_empty())
        {
            self.heap.edit(ObjId::FIRST).fields.insert(global_key(ENVIRONMENT, name), value);
        }
    }

    pub(super) fn stored_on_module(&mut self, lib: &Lib, name: &str) -> Option<Value> {
        let member = self.apis.member(lib.api, name);
        if self.apis.is_known(member) {
            return None;
        }
        self.stored_globally(&self.apis.display(lib.api), name)
    }

    pub(super) fn stored_in_environment(&mut self, name: &str) -> Option<Value> {
        self.stored_globally(ENVIRONMENT, name)
    }

    fn stored_globally(&mut self, owner: &str, name: &str) -> Option<Value> {
        if self.phase != Phase::Tracing {
            return None;
        }
        let key = global_key(owner, name);
        self.sight(Sighting::SharedRead(ObjId::FIRST, key.clone()));
        Some(self.heap[ObjId::FIRST].fields.get(&key)?.non_nil())
    }
}
