//! Items that a framework collects for itself: from subclasses, decorated methods, constructors
//! and the routes of a web application.

use std::rc::Rc;
use std::sync::Arc;

use crate::eval::builtins::Call;
use crate::eval::domain::{Args, Element, ObjId, PathFacts, Value};
use crate::eval::http::Operation;
use crate::eval::library::{Model, Register};
use crate::eval::limits;
use crate::eval::machine::Machine;
use crate::facts::Text;
use crate::source::FileId;

impl<'p> Machine<'p> {
    /// Runs after start-up, when every class is complete.
    pub(super) fn register_declared(&mut self, files: &[FileId]) {
        let collects = |model: &Model| {
            model.register.as_ref().is_some_and(|it| it.subclasses)
                && self.registry.imports.may_use(model, self.family)
        };
        if self.models.iter().any(collects) {
            // The framework loads whole folders, so no import need lead to a subclass.
            let near_sdk = self.registry.imports.near_sdk.clone();
            for &file in files.iter().filter(|file| near_sdk.contains(file)) {
                self.start_up(limits::ENTRY_STEPS, false, |machine| drop(machine.load(file)));
            }
            self.classes.all.clone().into_iter().for_each(|class| self.register_subclass(class));
        }
        self.bind_decorated_methods();
    }

    fn register_subclass(&mut self, class: ObjId) {
        let Some(span) = self.class_info(class).map(|info| info.code.span) else { return };
        for base in self.library_bases(class) {
            for &model in self.apis.models(base.api).iter() {
                let Some(register) = model.register.as_ref().filter(|it| it.subclasses) else {
                    continue;
                };
                self.start_up(limits::CALLBACK_STEPS, false, |machine| {
                    let instance = machine.example_of(class, span);
                    // A class with no name of its own is a base for others.
                    if !machine.field(&instance, "name").is_nil() {
                        let server = machine.server_for(&Value::Lib(base.clone()), span);
                        let call = Call { callee: &base, args: &Args::of([instance]), span };
                        machine.register_one(server, register, model, &call, &PathFacts::default());
                    }
                });
            }
        }
    }

    /// A decorator is given the bare method, which the framework calls on an instance.
    fn bind_decorated_methods(&mut self) {
        for server in 0..self.registry.servers.len() {
            for at in 0..self.registry.servers[server].entries.len() {
                let handler = self.registry.servers[server].entries[at].handler.as_ref();
                let handler = handler.filter(|it| {
                    it.model.and_then(|model| model.register.as_ref()).is_some_and(|it| it.method)
                });
                let Some(Value::Func(method)) = handler.map(|it| it.function.clone()) else {
                    continue;
                };
                if let Some(bound) = self.closure_of(Arc::as_ptr(&method.code))
                    && let Some(handler) = &mut self.registry.servers[server].entries[at].handler
                {
                    handler.function = Value::Func(Rc::new(bound));
                }
            }
        }
    }

    /// Registers what a constructor returns: a library's wrapper of a definition and a handler.
    pub(super) fn register_made(
        &mut self,
        server: usize,
        factory: &Value,
        register: &Register,
        model: &'p Model,
        call: &Call,
    ) {
        let injected =
            Args { positional: vec![Element::many(Value::unknown())], ..Args::default() };
        let made = self.perhaps(|machine| machine.call(factory, injected, call.span));
        for made in made.unwrap_or_default().non_nil().alternatives() {
            match made.as_lib().filter(|it| it.args.values().any(Value::is_callable)) {
                Some(wrapper) => {
                    let call = Call { args: &wrapper.args, span: wrapper.span, ..*call };
                    self.register_one(server, register, model, &call, &PathFacts::default());
                }
                None => self.registry.unresolved.push((server, call.span)),
            }
        }
    }

    /// Makes a tool of each route that an application has so far.
    pub(super) fn register_routes(
        &mut self,
        on: &Value,
        register: &Register,
        model: &'p Model,
        call: &Call,
    ) {
        let server = self.server_for(on, call.span);
        let app = self.select(register.routes.as_ref(), call).unwrap_or_default();
        let (operations, is_complete) = self.operations(&app);
        if operations.is_empty() || !is_complete {
            self.registry.unresolved.push((server, call.span));
        }
        for operation in operations {
            if !self.is_exported(&operation, on) {
                continue;
            }
            let Operation { id, description, handler, span, .. } = operation;
            let named = vec![("name".into(), id), ("description".into(), description)];
            let args = Args { named, ..Args::of([handler]) };
            let call = Call { args: &args, span, ..*call };
            self.register_one(server, register, model, &call, &PathFacts::default());
        }
    }

    /// Filters by id and by tag each admit operations. One that is not known admits them all.
    fn is_exported(&mut self, operation: &Operation, server: &Value) -> bool {
        let Some(server) = server.as_lib().and_then(|it| it.chain().find(|it| it.state.is_some()))
        else {
            return true;
        };
        let mut verdicts = Vec::new();
        for (suffix, own) in
            [("operations", &[operation.id.sketch()][..]), ("tags", &operation.tags)]
        {
            for (verb, admits) in [("include", true), ("exclude", false)] {
                let filter = server.args.keyword(&format!("{verb}_{suffix}"));
                let Some(filter) = filter.filter(|it| !it.is_nil()) else { continue };
                let names: Vec<String> =
                    self.elements(filter).iter().map(|it| it.value.sketch()).collect();
                let is_unknown = matches!(filter, Value::Union(_))
                    || names.iter().chain(own).any(|name| name.contains(Text::HOLE));
                verdicts.push(is_unknown || own.iter().any(|it| names.contains(it)) == admits);
            }
        }
        verdicts.is_empty() || verdicts.contains(&true)
    }
}
