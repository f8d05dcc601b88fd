//! The project's own code that an HTTP client runs on the way to a host.

use crate::eval::builtins::Call;
use crate::eval::domain::{Args, Element, Lib, ObjId, Value};
use crate::eval::exec::Try;
use crate::eval::limits;
use crate::eval::machine::Machine;
use crate::source::Span;

#[derive(Default)]
pub struct Hooks {
    /// The address that is connected to is looked at.
    pub check_connection: bool,
    /// Each request's host is looked up, which the connection then does again.
    pub check_addresses: bool,
    pub can_refuse: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Connection,
    Request,
}

const ON_CONNECTION: [&str; 8] = [
    "lookup",
    "connect",
    "createConnection",
    "Control",
    "ControlContext",
    "DialContext",
    "connect_tcp",
    "resolve",
];
const ON_REQUEST: [&str; 9] = [
    "request",
    "beforeRequest",
    "use",
    "RoundTrip",
    "handle_request",
    "handle_async_request",
    "send",
    "http_open",
    "https_open",
];

type Found = (Option<Stage>, Value);

fn staged(name: &str, value: &Value) -> Found {
    let connection = ON_CONNECTION.contains(&name).then_some(Stage::Connection);
    (connection.or(ON_REQUEST.contains(&name).then_some(Stage::Request)), value.clone())
}

fn given(args: &Args) -> impl Iterator<Item = Found> {
    let named = args.named.iter().map(|(name, value)| staged(name, value));
    named.chain(args.positional.iter().map(|element| (None, element.value.clone())))
}

impl Machine<'_> {
    fn settings_of<'l>(&'l self, lib: &'l Lib) -> impl Iterator<Item = Found> + 'l {
        let stored = |lib: &Lib| Some((None, Value::Obj(self.web.settings_at(lib.state?))));
        lib.chain()
            .take(limits::CLIENT_LINKS)
            .flat_map(move |lib| given(&lib.args).chain(stored(lib)))
    }

    pub(super) fn hooks_of(&mut self, call: &Call) -> Hooks {
        let mut pending: Vec<Found> =
            given(call.args).chain(self.settings_of(call.callee)).collect();
        let (mut hooks, mut next) = (Hooks::default(), 0);
        while let Some((stage, value)) =
            pending.get(next).cloned().filter(|_| next < limits::HOOK_VALUES)
        {
            next += 1;
            match (stage, value.non_nil().by_default()) {
                (Some(stage), hook @ Value::Func(_)) => {
                    self.run_hook(hook, stage, &mut hooks, call.span)
                }
                (_, Value::Obj(id)) => pending.extend(self.parts_of(*id, stage, call.span)),
                (_, Value::Lib(lib)) if self.apis.name(lib.api) == "FilteringAgent" => {
                    hooks.check_connection = true
                }
                (_, Value::Lib(lib)) => pending.extend(self.settings_of(lib)),
                _ => {}
            }
        }
        hooks
    }

    fn parts_of(&mut self, id: ObjId, stage: Option<Stage>, span: Span) -> Vec<Found> {
        let object = self.heap.shared(id);
        let Some(class) = object.class else {
            let fields = object
                .fields
                .iter()
                .take(limits::HOOK_VALUES)
                .map(|(name, value)| staged(name, value));
            let listed = object
                .elements
                .iter()
                .take(limits::HOOK_VALUES)
                .map(|it| (stage, it.value.clone()));
            return fields.chain(listed).collect();
        };
        let mut methods = Vec::new();
        for name in ON_CONNECTION.iter().chain(&ON_REQUEST) {
            if self.inherited(class, name).is_some() {
                methods.push(staged(
                    name,
                    &self.member(&Value::Obj(id), name, span).unwrap_or_default(),
                ));
            }
        }
        methods
    }

    fn run_hook(&mut self, hook: &Value, stage: Stage, hooks: &mut Hooks, span: Span) {
        let before = self.observed.address_checks;
        let unknowns =
            Args { positional: vec![Element::many(Value::unknown())], ..Args::default() };
        self.tries.push(Try::default());
        self.perhaps(|machine| machine.call(hook, unknowns, span));
        let throws = self.tries.pop().is_some_and(|failures| !failures.thrown.is_empty());
        let checks = self.observed.address_checks > before;
        hooks.check_connection |= checks && stage == Stage::Connection;
        hooks.check_addresses |= checks;
        hooks.can_refuse |= throws && stage == Stage::Request;
    }
}
