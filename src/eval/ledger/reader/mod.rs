//! Reads one function's IR into the graph.

mod expressions;

use std::sync::Arc;

use super::graph::{Edge, Node, ObjectId, RoutineId, Rule, Token};
use super::members::POINTEE;
use super::names::ScopeId;
use super::survey::{Operand, Routine, Slot, Survey};
use super::syntax::{last_name, text_of};
use crate::ir::walk::{Visitor, within_statement};
use crate::ir::{
    Arg, BinaryOp, Class, Expr, ExprKind, Function, Member, MemberKind, ParamKind, Pattern, Stmt,
};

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

    /// What a loop's variable gets. A loop can also range over a function, which is given the body.
    fn elements(&mut self, over: &'p Expr) -> Node {
        let (collection, element) = (self.value(over), self.survey.graph.node());
        self.survey.graph.load_into(collection, None, element);
        if self.survey.lang.structs {
            let functions = self.survey.graph.applying(collection, Rule::Functions);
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
