//! Reads one function's IR into the graph.

use std::sync::Arc;

use super::graph::{Edge, Node, ObjectId, RoutineId, Rule, Token};
use super::members::{COMPUTED, POINTEE, is_implicit};
use super::names::ScopeId;
use super::survey::{Call, Operand, Routine, Slot, Survey};
use crate::ir::walk::{Visitor, within_expr, within_statement};
use crate::ir::{
    Arg, BinaryOp, Binding, Class, Entry, Expr, ExprKind, Function, Member, MemberKind, ParamKind,
    Pattern, Stmt, UnaryOp,
};
use crate::source::Span;

/// Types that cannot hold text.
const NUMERIC: &[&str] = &[
    "bool", "boolean", "float", "float32", "float64", "int", "int32", "int64", "number", "uint",
    "uint32", "uint64",
];

pub struct Reader<'s, 'p> {
    survey: &'s mut Survey<'p>,
    routine: RoutineId,
    scope: ScopeId,
    /// Where a declaration goes. It is not `scope` only at the top of a package's file.
    declarations: ScopeId,
    thrown: Node,
    /// The list that `yield` adds to.
    yielded: Node,
    branches: u32,
    loops: u32,
    may_have_returned: bool,
}

/// Whether a URL's host is settled by the end of this text.
pub fn fixes_host(text: &str) -> bool {
    text.rsplit("://").next().is_some_and(|rest| rest.contains(['/', '?', '#']))
}

/// The names that a block declares in its own scope.
pub fn declared_in<'p>(block: &'p [Stmt], found: &mut impl FnMut(&'p str)) {
    for statement in block {
        match statement {
            Stmt::Declare { target, .. } => names_in(target, found),
            Stmt::Import(import) => {
                for binding in &import.binds {
                    if let Binding::Member { local, .. } = binding {
                        found(local);
                    }
                }
            }
            _ => {}
        }
    }
}

fn names_in<'p>(pattern: &'p Pattern, found: &mut impl FnMut(&'p str)) {
    match pattern {
        Pattern::Name(name) => found(name),
        Pattern::Sequence { items, .. } => items.iter().for_each(|item| names_in(item, found)),
        Pattern::Record { fields, .. } => fields.iter().for_each(|(_, it)| names_in(it, found)),
        Pattern::Default(inner, _) => names_in(inner, found),
        Pattern::Place(_) | Pattern::Ignore => {}
    }
}

fn text_of(expr: &Expr) -> Option<&str> {
    if let ExprKind::Str(text) = &expr.kind { Some(text) } else { None }
}

/// The last name in `a`, `a.b` or `a.b[T]`.
pub fn last_name(expr: &Expr) -> Option<&str> {
    match &expr.kind {
        ExprKind::Name(name) | ExprKind::Member(_, name) => Some(name),
        ExprKind::Index(generic, _) => last_name(generic),
        _ => None,
    }
}

impl<'s, 'p> Reader<'s, 'p> {
    pub fn read(survey: &'s mut Survey<'p>, routine: RoutineId) {
        let Routine { code, span, scope, thrown, .. } = survey.routines[routine];
        let scope = if code.is_some() { survey.names.open(Some(scope)) } else { scope };
        let declarations = if code.is_some() { scope } else { survey.names.top_level(scope) };
        let program = survey.program;
        let mut reader = Self {
            survey,
            routine,
            scope,
            declarations,
            thrown,
            yielded: Node::CONSTANT,
            branches: 0,
            loops: 0,
            may_have_returned: false,
        };
        if let Some(code) = code {
            reader.parameters(code);
            reader.block(&code.body);
        } else if let Some(module) = program.module(span.file) {
            module.star_exports.iter().for_each(|it| reader.survey.export_all(span.file, it));
            reader.block(&module.body);
        }
    }

    fn parameters(&mut self, code: &'p Function) {
        let Routine { receiver, result, .. } = self.survey.routines[self.routine];
        if let Some(name) = &code.receiver {
            let variable = self.survey.declare(self.scope, name);
            self.survey.graph.flow(receiver, variable);
        }
        for (at, param) in code.params.iter().enumerate() {
            let mut value = self.survey.routines[self.routine].params[at];
            if matches!(param.kind, ParamKind::Rest | ParamKind::RestNamed) {
                let list = self.survey.new_object();
                self.survey.graph.store(list, None, value);
                value = list;
            }
            let default = self.optional(&param.default);
            let value = self.survey.graph.union(vec![value, default]);
            let value = self.typed(value, param.hint.as_ref());
            self.assign(&param.target, value, true);
        }
        if let Some(declared) = &code.returns {
            // A library's type would be one object for all callers, and mix what they give it.
            let typed = self.survey.graph.node();
            self.instantiate(declared, typed);
            self.survey.graph.watch(typed, Rule::Instances(result));
        }
        if code.is_generator {
            self.yielded = self.survey.new_object();
            self.survey.graph.flow(self.yielded, result);
        }
    }

    /// A declared type says what a value is where its origin was not seen.
    fn typed(&mut self, value: Node, hint: Option<&'p Expr>) -> Node {
        let Some(hint) = hint else { return value };
        if last_name(hint).is_some_and(|name| NUMERIC.contains(&name)) {
            return Node::CONSTANT;
        }
        let typed = self.survey.graph.node();
        self.survey.graph.flow(value, typed);
        self.instantiate(hint, typed);
        typed
    }

    fn instantiate(&mut self, hint: &'p Expr, into: Node) {
        match &hint.kind {
            ExprKind::Binary(BinaryOp::BitOr, options) => {
                options.iter().for_each(|option| self.instantiate(option, into))
            }
            ExprKind::Index(generic, inner) if last_name(generic) == Some("Optional") => {
                self.instantiate(inner, into)
            }
            ExprKind::Index(generic, _) => self.instantiate(generic, into),
            ExprKind::ListOf(_) | ExprKind::MapOf(_) => {
                let empty = self.survey.new_object();
                self.survey.graph.flow(empty, into);
            }
            // A struct with no name stands for those inside it too.
            ExprKind::Class(_) if self.survey.lang.structs => {
                let any = self.survey.new_object();
                self.survey.graph.store(any, None, any);
                self.survey.graph.flow(any, into);
            }
            ExprKind::Name(_) | ExprKind::Member(..) => {
                let named = self.value(hint);
                self.survey.graph.watch(named, Rule::Instantiate(into));
            }
            _ => {}
        }
    }

    fn assign(&mut self, target: &'p Pattern, value: Node, declares: bool) {
        let has_results = self.survey.lang.multiple_results;
        match target {
            Pattern::Name(name) => {
                let variable = match declares {
                    true => self.survey.declare(self.declarations, name),
                    false => self.survey.look_up(self.scope, name),
                };
                self.survey.graph.flow(value, variable);
            }
            Pattern::Place(place) => {
                let (owner, name) = match &place.kind {
                    ExprKind::Member(owner, name) => (self.value(owner), Some(&**name)),
                    ExprKind::Index(owner, key) => {
                        self.value(key);
                        (self.value(owner), text_of(key))
                    }
                    _ => {
                        let pointer = self.value(place);
                        self.survey.graph.flow(value, pointer);
                        (pointer, Some(POINTEE))
                    }
                };
                self.survey.graph.store(owner, name, value);
            }
            Pattern::Sequence { items, rest } => {
                // Several results are read as one value.
                let element = if has_results { value } else { self.survey.graph.load(value, None) };
                items.iter().for_each(|item| self.assign(item, element, declares));
                rest.iter().for_each(|rest| self.assign(rest, value, declares));
            }
            Pattern::Record { fields, rest } => {
                for (key, field) in fields {
                    let member = self.survey.graph.load(value, text_of(key));
                    self.assign(field, member, declares);
                }
                rest.iter().for_each(|rest| self.assign(rest, value, declares));
            }
            Pattern::Default(inner, default) => {
                let default = self.value(default);
                let either = self.survey.graph.union(vec![value, default]);
                self.assign(inner, either, declares);
            }
            Pattern::Ignore => {}
        }
    }

    fn in_branch<T>(&mut self, read: impl FnOnce(&mut Self) -> T) -> T {
        self.branches += 1;
        let result = read(self);
        self.branches -= 1;
        result
    }

    fn in_loop(&mut self, read: impl FnOnce(&mut Self)) {
        self.loops += 1;
        self.in_branch(read);
        self.loops -= 1;
    }

    fn in_scope(&mut self, read: impl FnOnce(&mut Self)) {
        let outer = (self.scope, self.declarations);
        self.scope = self.survey.names.open(Some(self.scope));
        self.declarations = self.scope;
        read(self);
        (self.scope, self.declarations) = outer;
    }

    fn optional(&mut self, expr: &'p Option<Expr>) -> Node {
        expr.as_ref().map_or(Node::CONSTANT, |expr| self.value(expr))
    }

    fn any_of(&mut self, exprs: impl IntoIterator<Item = &'p Expr>) -> Node {
        let nodes = exprs.into_iter().map(|expr| self.value(expr)).collect();
        self.survey.graph.union(nodes)
    }

    fn value(&mut self, expr: &'p Expr) -> Node {
        use ExprKind as E;
        let has_results = self.survey.lang.multiple_results;
        match &expr.kind {
            E::Name(name) => self.survey.look_up(self.scope, name),
            E::Super => {
                let class = self.survey.routines[self.routine].class;
                class.map_or(Node::CONSTANT, |class| self.survey.objects.bases(class))
            }
            E::Member(owner, name) => {
                let owner = self.value(owner);
                self.survey.graph.load(owner, Some(name))
            }
            E::Index(owner, key) => {
                let (owner, _) = (self.value(owner), self.value(key));
                let is_member = self.survey.lang.keys_are_members;
                self.survey.graph.load(owner, text_of(key).or(is_member.then_some(COMPUTED)))
            }
            E::Slice { of, from, to } => {
                self.any_of(from.iter().chain(to).map(|bound| &**bound));
                self.value(of)
            }
            E::Call { callee, args, .. } => self.call(callee, args, expr.span),
            E::Tuple(items) if has_results => self.any_of(items.iter().map(Arg::value)),
            E::List(items) | E::Tuple(items) => {
                let list = self.survey.new_object();
                for Operand { node, .. } in self.operands(items) {
                    self.survey.graph.store(list, None, node);
                }
                list
            }
            E::Record(entries) => self.record(entries),
            E::Composite { of, entries } => self.composite(of.as_deref(), entries),
            E::Comprehension { body, .. } => {
                let list = self.survey.new_object();
                let outer = std::mem::replace(&mut self.yielded, list);
                self.in_scope(|reader| reader.block(body));
                std::mem::replace(&mut self.yielded, outer)
            }
            E::Yield { value, spreads } => {
                let mut value = self.value(value);
                if *spreads {
                    value = self.survey.graph.load(value, None);
                }
                self.survey.graph.store(self.yielded, None, value);
                self.survey.graph.load(self.yielded, None)
            }
            E::Function(code) => {
                let routine = self.routine_of(code, None);
                self.survey.graph.holding(Token::Function(routine))
            }
            E::Class(class) => self.class(class),
            E::Assign(target, value) => {
                let value = self.value(value);
                self.assign(target, value, false);
                value
            }
            E::Template(parts) => self.text(parts, false),
            // These also join lists, and paths.
            E::Binary(BinaryOp::Add | BinaryOp::Remainder | BinaryOp::Divide, parts) => {
                self.text(parts, true)
            }
            E::Binary(BinaryOp::And | BinaryOp::Or | BinaryOp::Coalesce, parts) => {
                self.in_branch(|reader| reader.any_of(parts))
            }
            E::Binary(BinaryOp::BitOr | BinaryOp::Multiply, parts) | E::Opaque(parts) => {
                self.any_of(parts)
            }
            E::Sequence(parts) => parts.iter().fold(Node::CONSTANT, |_, part| self.value(part)),
            E::Conditional { condition, then, otherwise } => {
                self.value(condition);
                self.in_branch(|reader| reader.any_of([&**then, otherwise]))
            }
            E::Unary(UnaryOp::Receive, channel) => {
                let channel = self.value(channel);
                self.survey.graph.load(channel, None)
            }
            // A context manager may be a generator.
            E::Enter(manager) => {
                let manager = self.value(manager);
                let element = self.survey.graph.load(manager, None);
                self.survey.graph.union(vec![manager, element])
            }
            E::Unary(UnaryOp::AddressOf, place) if matches!(place.kind, E::Name(_)) => {
                let variable = self.value(place);
                let pointer = self.survey.graph.holding(Token::Pointer(variable));
                self.survey.graph.flow(variable, pointer);
                pointer
            }
            E::Unary(
                UnaryOp::Not | UnaryOp::Negate | UnaryOp::Numeric | UnaryOp::TypeOf,
                inner,
            ) => {
                self.value(inner);
                Node::CONSTANT
            }
            E::Await(inner) | E::Unary(_, inner) => self.value(inner),
            E::Cast { value, to } => {
                let value = self.value(value);
                self.typed(value, Some(to))
            }
            // Literals, tests and arithmetic hold no text of the client's.
            _ => {
                within_expr(self, expr);
                Node::CONSTANT
            }
        }
    }

    /// An error beside a function's results is left out, or it would mix all of them.
    fn returned(&mut self, value: &'p Expr) -> Node {
        let declared = self.survey.routines[self.routine].code.and_then(|it| it.returns.as_ref());
        if let (ExprKind::Tuple(values), Some(ExprKind::Tuple(types))) =
            (&value.kind, declared.map(|it| &it.kind))
            && let Some((error, results)) = values.split_last()
            && types.last().and_then(|last| last_name(last.value())) == Some("error")
        {
            self.value(error.value());
            return self.any_of(results.iter().map(Arg::value));
        }
        self.value(value)
    }

    fn text(&mut self, parts: &'p [Expr], keeps_tokens: bool) -> Node {
        let (mut text, mut edge) = (Node::CONSTANT, Edge::Derived);
        let keeps_tokens = keeps_tokens
            && self.survey.lang.sequence_operators
            && parts.iter().skip(1).all(|part| !text_of(part).is_some_and(fixes_host));
        for part in parts {
            let value = self.value(part);
            if value != Node::CONSTANT {
                let is_first = text == Node::CONSTANT;
                if is_first {
                    text = self.survey.graph.node();
                }
                self.survey.graph.gather(value, text, edge);
                if keeps_tokens && is_first && edge == Edge::Derived {
                    self.survey.graph.flow(value, text);
                }
            } else if text_of(part).is_some_and(fixes_host) {
                edge = Edge::Trailing;
            }
        }
        text
    }

    fn record(&mut self, entries: &'p [Entry]) -> Node {
        let record = self.survey.new_object();
        let mut parts = vec![record];
        for entry in entries {
            let (key, value) = match entry {
                Entry::Pair(key, value) => (key, self.value(value)),
                Entry::Getter(key, code) => {
                    let getter = self.routine_of(code, None);
                    self.survey.wake_unseen(getter);
                    self.survey.graph.flow(record, self.survey.routines[getter].receiver);
                    (key, self.survey.routines[getter].result)
                }
                Entry::Spread(other) => {
                    parts.push(self.value(other));
                    continue;
                }
            };
            self.value(key);
            self.survey.graph.store(record, text_of(key), value);
            if let (Some(name), Entry::Pair(_, Expr { kind: ExprKind::Function(_), .. })) =
                (text_of(key), entry)
            {
                let namesakes = self.survey.keyed_functions(name);
                self.survey.graph.flow(value, namesakes);
                if is_implicit(name) {
                    let result =
                        self.add_call(key.span, value, Some((record, name)), Vec::new(), false);
                    self.survey.graph.store(record, None, result);
                }
            }
        }
        self.survey.graph.union(parts)
    }

    fn composite(&mut self, of: Option<&'p Expr>, entries: &'p [(Option<Expr>, Expr)]) -> Node {
        let is_struct = of.and_then(last_name).is_some();
        let made = if is_struct { self.survey.graph.node() } else { self.survey.new_object() };
        of.into_iter().filter(|_| is_struct).for_each(|of| self.instantiate(of, made));
        for (key, value) in entries {
            let field = key.as_ref().and_then(last_name).filter(|_| is_struct);
            let value = self.value(value);
            self.survey.graph.store(made, field.or(key.as_ref().and_then(text_of)), value);
        }
        made
    }

    fn operands(&mut self, args: &'p [Arg]) -> Vec<Operand<'p>> {
        let (mut position, mut is_exact) = (0, true);
        let operand = |arg: &'p Arg| {
            let mut node = self.value(arg.value());
            is_exact &= !matches!(arg, Arg::Spread(_));
            let slot = match arg {
                Arg::Named(name, _) => Slot::Keyword(name),
                Arg::SpreadNamed(_) => Slot::AnyKeyword,
                _ if is_exact => Slot::Position(position),
                _ => Slot::From(position),
            };
            position += usize::from(matches!(slot, Slot::Position(_)));
            if matches!(arg, Arg::Spread(_) | Arg::SpreadNamed(_)) {
                node = self.survey.graph.load(node, None);
            }
            Operand { slot, node, text: text_of(arg.value()) }
        };
        args.iter().map(operand).collect()
    }

    fn call(&mut self, callee: &'p Expr, args: &'p [Arg], span: Span) -> Node {
        let (callee, method) = match &callee.kind {
            ExprKind::Member(receiver, name) => {
                let (receiver, method) = (self.value(receiver), self.survey.graph.node());
                self.survey.graph.load_into(receiver, Some(name), method);
                (method, Some((receiver, &**name)))
            }
            _ => (self.value(callee), None),
        };
        let operands = self.operands(args);
        self.add_call(span, callee, method, operands, true)
    }

    fn add_call(
        &mut self,
        span: Span,
        callee: Node,
        method: Option<(Node, &'p str)>,
        operands: Vec<Operand<'p>>,
        is_written: bool,
    ) -> Node {
        let result = self.survey.graph.node();
        self.survey.add_call(Call {
            span,
            owner: self.routine,
            callee,
            method,
            operands: operands.into(),
            result,
            thrown: self.thrown,
            given: None,
            is_conditional: self.branches > 0 || self.may_have_returned,
            is_in_loop: self.loops > 0,
            is_written,
            targets: Vec::new(),
        });
        result
    }

    /// What a loop's variable gets. A loop can also range over a function, which is given the body.
    fn elements(&mut self, over: &'p Expr) -> Node {
        let (collection, element) = (self.value(over), self.survey.graph.node());
        self.survey.graph.load_into(collection, None, element);
        if self.survey.lang.structs {
            let functions = self.survey.graph.node();
            self.survey.graph.watch(collection, Rule::Functions(functions));
            let node = self.survey.graph.holding(Token::Feed(element));
            let body = Operand { slot: Slot::Position(0), node, text: None };
            self.add_call(over.span, functions, None, vec![body], false);
        }
        element
    }

    fn routine_of(&mut self, code: &'p Function, class: Option<ObjectId>) -> RoutineId {
        self.survey.add_routine(Some(code), code.span, self.scope, class)
    }

    fn class(&mut self, code: &'p Class) -> Node {
        let class = self.survey.add_object(true);
        let embedded = code.members.iter().filter(|member| member.kind == MemberKind::Embedded);
        for mut base in code.bases.iter().chain(embedded.filter_map(|it| it.hint.as_ref())) {
            if let ExprKind::Index(generic, _) = &base.kind {
                base = generic;
            }
            let base = self.value(base);
            self.survey.graph.flow(base, self.survey.objects.bases(class));
        }
        let instance = self.survey.graph.holding(Token::Instance(class));
        self.in_scope(|reader| {
            let this = reader.survey.declare(reader.scope, "this");
            reader.survey.graph.flow(instance, this);
            code.members.iter().for_each(|member| reader.member(class, member));
        });
        self.survey.graph.holding(Token::Class(class))
    }

    fn member(&mut self, class: ObjectId, member: &'p Member) {
        let mut decorators = Vec::new();
        let mut inner = member.value.as_ref();
        while let Some(ExprKind::Call { callee, args, .. }) = inner.map(|it| &it.kind)
            && let [Arg::Plain(decorated)] = &args[..]
        {
            decorators.push((&**callee, inner.map_or(member.span, |call| call.span)));
            inner = Some(decorated);
        }
        let Some(ExprKind::Function(code)) = inner.map(|it| &it.kind) else {
            let value = self.optional(&member.value);
            let value = self.typed(value, member.hint.as_ref());
            let cell = self.survey.cell(class, Some(&member.name));
            return self.survey.graph.flow(value, cell);
        };
        let has = |names: &[&str]| {
            decorators.iter().any(|(it, _)| last_name(it).is_some_and(|it| names.contains(&it)))
        };
        let method = self.routine_of(code, Some(class));
        self.survey.routines[method].is_static = has(&["staticmethod"]);
        let is_getter = matches!(member.kind, MemberKind::Getter | MemberKind::StaticGetter)
            || has(&["property", "cached_property"]);
        let token = match () {
            () if is_getter => Token::Getter(method),
            () if has(&["classmethod"]) => Token::Bound(method),
            () => Token::Function(method),
        };
        if let (Token::Bound(_), Some(first)) = (token, self.survey.routines[method].params.first())
        {
            self.survey.graph.put(*first, Token::Class(class));
        }
        let name = if has(&["setter"]) { "%setter" } else { &member.name };
        self.survey.add_method(class, name, method, token);
        // The method stands for what its decorators make of it. They still run, and may register it.
        let mut node = self.survey.graph.holding(Token::Function(method));
        for (decorator, span) in decorators.into_iter().rev() {
            let operand = Operand { slot: Slot::Position(0), node, text: None };
            let callee = self.value(decorator);
            node = self.add_call(span, callee, None, vec![operand], false);
        }
    }

    /// A method may be declared apart from its type, perhaps in a file that is read earlier.
    fn method_of(&mut self, owner: &'p str, code: &'p Function) {
        let (owner, method) = (self.survey.look_up(self.scope, owner), self.routine_of(code, None));
        self.survey.graph.watch(owner, Rule::Adopt(method));
    }
}

impl<'p> Visitor<'p> for Reader<'_, 'p> {
    fn expr(&mut self, expr: &'p Expr) {
        self.value(expr);
    }

    fn function(&mut self, code: &'p Arc<Function>) {
        let routine = self.routine_of(code, None);
        self.survey.wake(routine);
    }

    fn statement(&mut self, statement: &'p Stmt) {
        match statement {
            Stmt::Declare { target, hint, value } => {
                let value = self.optional(value);
                let value = self.typed(value, hint.as_ref());
                self.assign(target, value, true);
            }
            Stmt::Import(import) => self.survey.import(self.scope, import),
            Stmt::Method { owner, function } => self.method_of(owner, function),
            Stmt::Scope(block) => self.in_scope(|reader| reader.block(block)),
            Stmt::Return(value, _) => {
                let value = value.as_ref().map_or(Node::CONSTANT, |value| self.returned(value));
                self.survey.graph.flow(value, self.survey.routines[self.routine].result);
                self.may_have_returned = true;
            }
            Stmt::Throw(value, _) => {
                let value = self.optional(value);
                self.survey.graph.gather(value, self.thrown, Edge::Derived);
            }
            Stmt::If { arms, otherwise } => self.in_branch(|reader| {
                for (condition, body) in arms {
                    reader.value(condition);
                    if !matches!(condition.kind, ExprKind::Bool(false)) {
                        reader.block(body);
                    }
                }
                reader.block(otherwise);
            }),
            Stmt::ForEach { target, over, fresh_scope, body, otherwise, .. } => {
                let element = self.elements(over);
                let turn = |reader: &mut Self| {
                    reader.assign(target, element, true);
                    reader.in_loop(|reader| reader.block(body));
                    reader.in_branch(|reader| reader.block(otherwise));
                };
                if *fresh_scope { self.in_scope(turn) } else { turn(self) }
            }
            Stmt::Try { body, catches, otherwise, finally } => {
                let (outer, caught) = (self.thrown, self.survey.graph.node());
                self.thrown = caught;
                self.block(body);
                self.thrown = outer;
                self.survey.graph.derive(caught, outer);
                for catch in catches {
                    catch.binding.iter().for_each(|binding| self.assign(binding, caught, true));
                    self.in_branch(|reader| reader.block(&catch.body));
                }
                [otherwise, finally].into_iter().for_each(|block| self.block(block));
            }
            Stmt::Switch { .. } => self.in_branch(|reader| within_statement(reader, statement)),
            Stmt::While { .. } => self.in_loop(|reader| within_statement(reader, statement)),
            _ => within_statement(self, statement),
        }
    }
}
