//! Calls of the project's own functions and classes, and calls whose callee stays unknown.

use super::graph::{CallId, Edge, Node, ObjectId, RoutineId, Rule, Token};
use super::survey::{Call, Operand, Slot, Survey};
use crate::eval::limits;
use crate::ir::{ParamKind, Pattern};
use crate::lang::Receiver;

/// Methods of the languages' own collections, by what they do with their arguments.
pub const STORES: &[&str] = &[
    "%send",
    "add",
    "append",
    "appendleft",
    "extend",
    "fill",
    "insert",
    "push",
    "put",
    "send",
    "set",
    "setdefault",
    "splice",
    "unshift",
    "update",
];
pub const TAKES_ELEMENT: &[&str] =
    &["at", "find", "findLast", "get", "next", "pop", "popitem", "popleft", "shift"];
const GIVES_NO_DATA: &[&str] = &[
    "count",
    "delete",
    "endsWith",
    "endswith",
    "every",
    "findIndex",
    "has",
    "includes",
    "index",
    "indexOf",
    "lastIndexOf",
    "some",
    "startsWith",
    "startswith",
    "test",
];

impl<'p> Survey<'p> {
    pub fn call(&mut self, callee: Token, call: CallId) {
        match callee {
            Token::Function(routine) => self.enter(call, routine, 0),
            Token::Bound(routine) => self.enter(call, routine, 1),
            Token::Class(class) => self.construct(call, class),
            Token::Instance(class) if self.objects.declares(class, "__call__") => {
                self.call_member(call, class, "__call__");
            }
            Token::Library(api, given) => self.call_library(call, api, given),
            Token::Feed(into) => {
                for operand in self.calls[call].operands.clone().iter() {
                    self.graph.flow(operand.node, into);
                }
            }
            Token::Registrar(registered) => self.register(call, registered),
            Token::Crowd(crowd) => _ = self.call_unknown(call, crowd.arguments),
            _ => {}
        }
    }

    fn enter(&mut self, id: CallId, routine: RoutineId, given: usize) {
        self.wake_callee(id, routine);
        self.calls[id].targets.push(routine);
        let Call { result, thrown, method, .. } = self.calls[id];
        let callee = &self.routines[routine];
        let edge = Edge::Argument(id, routine);
        self.graph.link(callee.result, result, Edge::Result(id, routine));
        self.graph.derive(callee.thrown, thrown);
        let Some(code) = callee.code else { return };
        if let Some((receiver, _)) = method {
            let first = callee.params.first().filter(|_| given > 0);
            let own = *first.unwrap_or(&callee.receiver);
            // Binding gave a method its instance. The instance is itself input only where the SDK
            // decodes arguments into a class, which then is declared.
            let is_typed =
                self.graph.tokens(receiver).iter().any(|it| matches!(it, Token::Instance(_)));
            if callee.class.is_none() {
                self.graph.link(receiver, own, edge);
            } else if is_typed && self.lang.receiver != Receiver::This {
                self.graph.derive(receiver, own);
            }
        }
        if code.params.len() > limits::LEDGER_PARAMS {
            let inbox = self.inbox(routine, given);
            let operands = self.calls[id].operands.iter();
            return operands.for_each(|it| self.graph.gather(it.node, inbox, Edge::Derived));
        }
        let params = || code.params.iter().zip(&callee.params).skip(given);
        let of_kind = |kind| params().find(|(param, _)| param.kind == kind).map(|it| *it.1);
        for Operand { slot, node, .. } in self.calls[id].operands.iter().copied() {
            let mut plain = params().filter(|(param, _)| param.kind == ParamKind::Plain);
            let targets: Vec<Node> = match slot {
                _ if node == Node::CONSTANT => continue,
                Slot::Position(at) => {
                    plain.nth(at).map(|it| *it.1).or(of_kind(ParamKind::Rest)).into_iter().collect()
                }
                Slot::Keyword(name) => {
                    let is_it =
                        |target: &Pattern| matches!(target, Pattern::Name(it) if &**it == name);
                    let named = params().find(|(param, _)| is_it(&param.target));
                    named.map(|it| *it.1).or(of_kind(ParamKind::RestNamed)).into_iter().collect()
                }
                Slot::From(at) => {
                    plain.skip(at).map(|it| *it.1).chain(of_kind(ParamKind::Rest)).collect()
                }
                Slot::AnyKeyword => params().map(|it| *it.1).collect(),
            };
            targets.into_iter().for_each(|param| self.graph.link(node, param, edge));
        }
    }

    fn call_member(&mut self, call: CallId, class: ObjectId, name: &'p str) {
        let method = self.graph.node();
        self.load(Token::Instance(class), Some(name), method);
        let functions = self.graph.applying(method, Rule::Functions);
        self.graph.watch(functions, Rule::Call(call));
    }

    fn construct(&mut self, call: CallId, class: ObjectId) {
        let (result, operands) = (self.calls[call].result, self.calls[call].operands.clone());
        self.instantiate(Token::Class(class), result);
        let Some(name) = self.lang.constructor else {
            return operands.iter().for_each(|converted| self.graph.flow(converted.node, result));
        };
        self.call_member(call, class, name);
        if !self.objects.declares(class, name) && self.lang.data_classes {
            // A data class keeps its arguments.
            for operand in operands.iter() {
                let name = if let Slot::Keyword(name) = operand.slot { Some(name) } else { None };
                self.store(Token::Instance(class), name, operand.node);
            }
        }
    }

    /// Unknown code may keep what it is given, give it back, and call any function in it. Returns
    /// the node for all that it has.
    pub fn call_unknown(&mut self, call: CallId, kept: Node) -> Node {
        let Call { result, method, ref operands, given, .. } = self.calls[call];
        let [arguments, all] = given.unwrap_or_else(|| {
            let [arguments, all] = [(); 2].map(|()| self.graph.node());
            self.graph.derive(arguments, all);
            self.graph.derive(method.map_or(Node::CONSTANT, |(receiver, _)| receiver), all);
            self.graph.derive(all, result);
            for operand in operands.iter() {
                self.graph.gather(operand.node, arguments, Edge::Derived);
                self.graph.watch(operand.node, Rule::Escape(all));
                self.graph.watch(operand.node, Rule::Fill(all));
            }
            [arguments, all]
        });
        self.calls[call].given = Some([arguments, all]);
        self.graph.link(arguments, kept, Edge::Kept);
        self.graph.derive(kept, all);
        all
    }

    /// Gives a meaning to a call that nothing in the graph answers.
    pub fn resolve_by_name(&mut self, id: CallId) {
        let Call { callee, method, is_written: true, .. } = self.calls[id] else { return };
        let is_data =
            |it: &Token| matches!(it, Token::Crowd(_) | Token::Object(_) | Token::Instance(_));
        let is_answered = !self.graph.tokens(callee).iter().all(is_data);
        let Some((receiver, name)) = method else {
            return if !is_answered {
                self.call_unknown(id, Node::CONSTANT);
            };
        };
        let tokens = self.graph.tokens(receiver);
        let tokens: Vec<_> = tokens.iter().filter(|it| !matches!(it, Token::Pointer(_))).collect();
        let is_collection = tokens.iter().any(|it| matches!(it, Token::Object(_)));
        let is_of_collections =
            [STORES, TAKES_ELEMENT, GIVES_NO_DATA].iter().any(|it| it.contains(&name));
        if is_answered && !(is_collection && is_of_collections) {
            return;
        }
        // An interface, a base class or a crowd stands for any class that has the method.
        let is_vague = |token: &&Token| matches!(token, Token::Crowd(_) | Token::Instance(_));
        if tokens.iter().any(is_vague) || tokens.is_empty() && !is_of_collections {
            let is_crowd = tokens.iter().any(|token| matches!(token, Token::Crowd(_)));
            let keyed = if is_crowd { self.keyed_functions(name) } else { Node::CONSTANT };
            self.graph.flow(keyed, callee);
            let namesakes = self.namesakes(name);
            self.graph.flow(namesakes, callee);
            let unknown = self.apis.module("unknown");
            let api = self.apis.member(unknown, name);
            self.note_sinks(id, api);
            if !self.graph.tokens(namesakes).is_empty() && !is_crowd {
                return;
            }
        }
        let operands = self.calls[id].operands.clone();
        self.call_on_data(id, receiver, name, &operands);
    }

    /// A method of a string, a collection, a promise or a function.
    pub fn call_on_data(
        &mut self,
        id: CallId,
        receiver: Node,
        name: &str,
        operands: &[Operand<'p>],
    ) {
        let result = self.calls[id].result;
        if STORES.contains(&name) {
            let is_keyed = matches!(name, "set" | "setdefault") && operands.len() > 1;
            for operand in &operands[usize::from(is_keyed)..] {
                let value = match name {
                    "extend" | "update" => self.graph.load(operand.node, None),
                    _ => operand.node,
                };
                self.graph.store(receiver, None, value);
                if self.graph.tokens(receiver).is_empty() {
                    self.graph.derive(value, receiver);
                }
            }
            return self.graph.load_into(receiver, None, result);
        }
        if matches!(name, "call" | "apply" | "bind") {
            let functions = self.graph.applying(receiver, Rule::Functions);
            let given = self.call_unknown(id, Node::CONSTANT);
            self.graph.watch(functions, Rule::Escape(given));
            return self.graph.flow(receiver, result);
        }
        let key = operands.first().and_then(|key| key.text).filter(|_| name == "get");
        let loaded = self.graph.load(receiver, key);
        let elements = if matches!(name, "then" | "finally" | "catch") { receiver } else { loaded };
        let returned = self.call_back(id, elements, operands);
        if TAKES_ELEMENT.contains(&name) {
            self.graph.flow(elements, result);
            operands.iter().skip(1).for_each(|default| self.graph.flow(default.node, result));
        } else if matches!(name, "map" | "flatMap") {
            let list = self.new_object();
            self.graph.store(list, None, returned);
            self.graph.flow(list, result);
        } else if !GIVES_NO_DATA.contains(&name) {
            self.graph.flow(receiver, result);
            self.graph.flow(returned, result);
            if name == "join" {
                self.graph.gather(receiver, result, Edge::Derived);
            }
            operands.iter().for_each(|it| self.graph.gather(it.node, result, Edge::Derived));
        }
    }

    /// Calls the functions among the operands with the value, and returns their results.
    pub fn call_back(&mut self, within: CallId, value: Node, operands: &[Operand<'p>]) -> Node {
        if operands.iter().all(|operand| operand.node == Node::CONSTANT) {
            return Node::CONSTANT;
        }
        let [callee, result] = [(); 2].map(|()| self.graph.node());
        operands.iter().for_each(|it| self.graph.watch(it.node, Rule::Functions(callee)));
        let operand = Operand { slot: Slot::From(0), node: value, text: None };
        self.add_call(Call {
            callee,
            method: None,
            operands: [operand].into(),
            result,
            given: None,
            is_conditional: true,
            is_written: false,
            targets: Vec::new(),
            ..self.calls[within]
        });
        result
    }
}
