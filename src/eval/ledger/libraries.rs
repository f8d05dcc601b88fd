//! Calls into libraries. The rows say which are sinks and registrations, and which give no input back.

use super::calls::{STORES, TAKES_ELEMENT};
use super::graph::{CallId, Edge, Node, Rule, Token};
use super::members::COMPUTED;
use super::survey::{Call, Registration, SinkSite, Slot, Survey};
use super::syntax::fixes_host;
use crate::models::{
    ApiId, Builtin, Clears, Collection, Computation, Facility, FunctionOp, Gives, Head, Model,
    PathOp, Selector, SettingOp, SinkKind, TextOp, UrlOp,
};

impl<'p> Survey<'p> {
    /// Paths that no row can tell apart are one, or a loop of calls would make ever more of them.
    fn step(&self, from: ApiId, to: ApiId) -> ApiId {
        let is_blank = |api| !self.apis.is_known(api) && self.apis.models(api).is_empty();
        let is_global = self.apis.module_name(from) == "global";
        if is_blank(from) && is_blank(to) && !is_global { from } else { to }
    }

    pub fn library_member(&mut self, of: ApiId, name: &str) -> ApiId {
        let member = self.apis.member(of, name);
        if self.apis.models(member).iter().any(|model| model.property) {
            return self.result_type(member);
        }
        self.step(of, member)
    }

    pub fn result_type(&mut self, of: ApiId) -> ApiId {
        match self.apis.models(of).iter().find_map(|model| model.returns.as_deref()) {
            Some(path) if path != "self" => self.apis.path(path),
            _ => {
                let result = self.apis.result(of);
                self.step(of, result)
            }
        }
    }

    /// The operands that a selector may mean. `None` if the call has none of them.
    fn select(&mut self, call: CallId, selector: &'p Selector) -> Option<Node> {
        let operands = self.calls[call].operands.clone();
        let mut found = Vec::new();
        for (head, path) in &selector.0 {
            let fits = |slot: Slot| match (head, slot) {
                (Head::Position(wanted), Slot::Position(at)) => *wanted == at,
                (Head::Position(wanted), Slot::From(at)) => *wanted >= at,
                (Head::From(first), Slot::Position(at)) => *first <= at,
                (Head::Keyword(wanted), Slot::Keyword(name)) => wanted == name,
                (Head::Last, Slot::Position(at)) => at + 1 == operands.len(),
                (Head::From(_) | Head::Last, Slot::From(_))
                | (Head::Keyword(_), Slot::AnyKeyword)
                | (Head::Callable, _) => true,
                _ => false,
            };
            let receiver = self.calls[call].method.map(|(receiver, _)| receiver);
            let receiver =
                receiver.filter(|_| matches!(head, Head::Receiver | Head::Constructor(_)));
            for node in operands.iter().filter(|it| fits(it.slot)).map(|it| it.node).chain(receiver)
            {
                let keys = path.iter().map(|key| Some(key.as_str()).filter(|key| *key != "*"));
                found.push(keys.fold(node, |owner, key| self.graph.load(owner, key)));
            }
        }
        (!found.is_empty()).then(|| self.graph.union(found))
    }

    fn operand(&self, call: CallId, position: usize) -> Node {
        self.calls[call].operands.get(position).map_or(Node::CONSTANT, |operand| operand.node)
    }

    pub fn note_sinks(&mut self, call: CallId, api: ApiId) {
        for model in self.apis.models(api).iter().copied() {
            let Some(model) = model.sink.as_ref().filter(|it| can_make_finding(it.kind)) else {
                continue;
            };
            let kind = model.kind;
            let mut is_given =
                |it: &'p Option<Selector>| Some(self.select(call, it.as_ref()?).is_some());
            if is_given(&model.unless) == Some(true) || is_given(&model.only_if) == Some(false) {
                continue;
            }
            let subject = match &model.at {
                Some(at) => self.select(call, at).unwrap_or(Node::CONSTANT),
                None => self.operand(call, 0),
            };
            let operand = self.graph.node();
            if kind == SinkKind::Request {
                // The rest of a request's options is its body and its headers.
                self.graph.derive(subject, operand);
                self.graph.load_into(subject, Some("url"), operand);
            } else {
                self.graph.gather(subject, operand, Edge::Derived);
            }
            let rest = model.rest.as_ref().filter(|_| kind == SinkKind::Process);
            if let Some(rest) = rest.and_then(|rest| self.select(call, rest)) {
                self.graph.gather(rest, operand, Edge::Derived);
            }
            self.sinks.push(SinkSite { call, kind, api, operand });
        }
    }

    pub fn call_library(&mut self, call: CallId, api: ApiId, kept: Node) {
        self.note_sinks(call, api);
        let models = self.apis.models(api);
        let (result, operands) = (self.calls[call].result, self.calls[call].operands.clone());
        if self.lang.multiple_results && self.apis.module_name(api) == "global" {
            match self.apis.name(api) {
                "panic" => return self.graph.flow(self.operand(call, 0), self.panicked),
                "recover" => return self.graph.flow(self.panicked, result),
                _ => {}
            }
        }
        let builtin = models.iter().find_map(|model| model.builtin());
        if builtin.is_some_and(|builtin| self.call_builtin(call, builtin)) {
            return;
        }
        if let Some(name) = models.iter().find_map(|it| match &it.result {
            Some(Computation::Method { name, of: None, .. }) => Some(name),
            _ => None,
        }) {
            let rest = operands.get(1..).unwrap_or_default();
            return self.call_on_data(call, self.operand(call, 0), name, rest);
        }
        let receiver = self.calls[call].method.map(|(receiver, _)| receiver);
        if models.iter().any(|model| model.returns.as_deref() == Some("self")) {
            self.graph.flow(receiver.unwrap_or(Node::CONSTANT), result);
        }
        let passed = models.iter().find_map(|model| model.passed());
        let is_typed = models.iter().any(|model| model.returns.is_some());
        let registers = |model: &Model| model.register.as_ref().is_some_and(|it| !it.subclasses);
        if let Some(model) = models.iter().find(|it| registers(it) || it.handles.is_some()) {
            let functions = self.graph.node();
            self.registrations.push(Registration { call, model, functions });
            self.register(call, functions);
            if self.lang.plain_decorators {
                self.graph.put(result, Token::Registrar(functions));
            }
        } else if let Some(passed) = passed.and_then(|passed| self.select(call, passed)) {
            self.graph.link(passed, result, if is_typed { Edge::Derived } else { Edge::Same });
            if is_typed {
                self.give_instance(call, api, Node::CONSTANT);
            }
        } else if models.iter().any(|model| gives_no_input(model)) {
            operands.iter().for_each(|it| self.graph.watch(it.node, Rule::Escape(Node::CONSTANT)));
            let own = self.graph.node();
            self.give_instance(call, api, own);
        } else {
            let may_keep =
                models.iter().all(|model| model.http.is_some()) || builtin.is_some_and(keeps);
            let given = self.call_unknown(call, if may_keep { kept } else { Node::CONSTANT });
            // A library's cache or queue gives back the objects that were put in it.
            let name = self.calls[call].method.map_or("", |(_, name)| name);
            if STORES.contains(&name) {
                operands.iter().for_each(|it| self.graph.watch(it.node, Rule::Instances(kept)));
            } else if TAKES_ELEMENT.contains(&name) {
                self.graph.watch(kept, Rule::Instances(result));
            }
            // What a builtin makes is text, unless its row names a type.
            let is_error = models.iter().any(|model| model.gives == Some(Gives::Error));
            let makes_text = builtin.is_some_and(|it| it != Builtin::Function(FunctionOp::Partial));
            if is_typed || !makes_text && !is_error {
                self.give_instance(call, api, given);
            }
        }
    }

    /// What is registered can run, but only on a client's input, which is followed from elsewhere.
    pub fn register(&mut self, call: CallId, functions: Node) {
        let Call { result, ref operands, .. } = self.calls[call];
        for operand in operands.iter() {
            self.graph.watch(operand.node, Rule::Escape(Node::CONSTANT));
            self.graph.watch(operand.node, Rule::Functions(functions));
            self.graph.watch(operand.node, Rule::Functions(result));
        }
    }

    fn give_instance(&mut self, call: CallId, api: ApiId, kept: Node) {
        let instance = self.result_type(api);
        self.graph.put(self.calls[call].result, Token::Library(instance, kept));
    }

    /// False if it is to be treated as any other call.
    fn call_builtin(&mut self, call: CallId, builtin: Builtin) -> bool {
        let (span, result) = (self.calls[call].span, self.calls[call].result);
        let operands = self.calls[call].operands.clone();
        let text = |position: usize| operands.get(position).and_then(|operand| operand.text);
        let first = self.operand(call, 0);
        match builtin {
            Builtin::Function(FunctionOp::Require | FunctionOp::ImportModule) => {
                if let Some(specifier) = text(0) {
                    let module = self.import_module(span.file, specifier);
                    self.graph.flow(module, result);
                }
            }
            Builtin::Function(FunctionOp::CreateRequire) => {
                let require = self.apis.path("global:require");
                self.graph.put(result, Token::Library(require, Node::CONSTANT));
            }
            Builtin::Function(FunctionOp::DefaultExport) => {
                let holder = self.new_object();
                self.graph.store(holder, Some("default"), first);
                [holder, first].into_iter().for_each(|node| self.graph.flow(node, result));
            }
            Builtin::Function(
                FunctionOp::Getter
                | FunctionOp::StaticMethod
                | FunctionOp::ClassMethod
                | FunctionOp::ContextManager,
            ) => self.graph.flow(first, result),
            Builtin::Function(FunctionOp::Wraps) => {
                let same = self.apis.path("typing:final");
                self.graph.put(result, Token::Library(same, Node::CONSTANT));
            }
            Builtin::Function(FunctionOp::Super) => {
                if let Some(class) = self.routines[self.calls[call].owner].class {
                    self.graph.watch(self.objects.bases(class), Rule::Instantiate(result));
                }
            }
            Builtin::Function(FunctionOp::Promise) => {
                let resolve = self.graph.holding(Token::Feed(result));
                self.call_back(call, resolve, &operands);
            }
            Builtin::Collection(Collection::GetAttribute) => {
                self.graph.load_into(first, text(1).or(Some(COMPUTED)), result);
                self.graph.flow(self.operand(call, 2), result);
            }
            Builtin::Collection(Collection::SetAttribute) => {
                self.graph.store(first, text(1), self.operand(call, 2))
            }
            Builtin::Collection(Collection::Next) => self.graph.load_into(first, None, result),
            Builtin::Collection(Collection::Assign | Collection::Copy) => {
                for operand in operands.iter().skip(1) {
                    let members = self.graph.load(operand.node, None);
                    self.graph.store(first, None, members);
                }
                operands.iter().for_each(|operand| self.graph.flow(operand.node, result));
            }
            Builtin::Collection(Collection::Make) => {
                let made = self.new_object();
                self.graph.flow(made, result);
                self.graph.watch(first, Rule::Instantiate(result));
            }
            Builtin::Collection(
                Collection::List
                | Collection::Dict
                | Collection::Map
                | Collection::Record
                | Collection::Append
                | Collection::Enumerate
                | Collection::Zip,
            ) => {
                let made = self.new_object();
                self.graph.flow(made, result);
                for operand in operands.iter() {
                    match operand.slot {
                        Slot::Keyword(name) => self.graph.store(made, Some(name), operand.node),
                        Slot::Position(0) => self.graph.flow(operand.node, result),
                        _ => self.graph.store(made, None, operand.node),
                    }
                }
            }
            Builtin::Text(TextOp::Printf) if let Some(format) = text(0) => {
                let mut is_trailing = false;
                let before_each = format.split('%').chain(std::iter::repeat(""));
                for (operand, before) in operands.iter().skip(1).zip(before_each) {
                    is_trailing |= fixes_host(before);
                    let edge = if is_trailing { Edge::Trailing } else { Edge::Derived };
                    self.graph.gather(operand.node, result, edge);
                }
            }
            Builtin::Text(TextOp::Number | TextOp::LeadingNumber | TextOp::Arithmetic)
            | Builtin::Text(TextOp::Boolean | TextOp::IsNumber | TextOp::IsNotNumber)
            | Builtin::Collection(Collection::Length | Collection::TypeOf | Collection::IsList)
            | Builtin::Collection(Collection::IsInstance | Collection::IsFunction)
            | Builtin::Collection(Collection::HasAttribute)
            | Builtin::Path(PathOp::PathExists | PathOp::PathIsInside | PathOp::PathIsAbsolute)
            | Builtin::Setting(SettingOp::EnvironmentVariable | SettingOp::LookupVariable)
            | Builtin::Url(UrlOp::Consume | UrlOp::Attach) => {}
            _ => return false,
        }
        true
    }
}

fn can_make_finding(kind: SinkKind) -> bool {
    use SinkKind as S;
    !matches!(kind, S::Probe | S::Send | S::Content | S::Log | S::Stdout)
}

/// A file's content or a response is not the input that chose it.
fn gives_no_input(model: &Model) -> bool {
    let is_new = |gives| !matches!(gives, Gives::Unknown | Gives::Error | Gives::ArchiveEntries);
    model.sink_kind().is_some_and(|kind| kind != SinkKind::Template)
        || model.gives.is_some_and(is_new)
        || model.clears() == Some(Clears::Everything)
        || model.server.is_some()
}

/// Whether the builtin's receiver keeps what it is given.
fn keeps(builtin: Builtin) -> bool {
    matches!(builtin, Builtin::Text(TextOp::Buffer) | Builtin::Facility(Facility::Cell))
}
