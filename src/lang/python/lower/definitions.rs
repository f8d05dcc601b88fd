//! Functions, classes and annotations.

use super::{Python, Scope, ScopeKind};
use crate::ir::{
    Arg, BinaryOp, Block, ClassKind, Expr, ExprKind, Function, Member, MemberKind, Name, Param,
    ParamKind, Pattern, Stmt,
};
use crate::lang::lowering::build::{self, bound_names, class_member};
use crate::lang::lowering::context::Lowering;
use crate::source::Span;
use crate::syntax::Node;

type Doc = Option<(Name, Span)>;

impl<'t> Python<'t> {
    pub(super) fn definition(&mut self, node: Node<'t>) -> Stmt {
        let definition = node.field("definition").present().unwrap_or(node);
        let decorators: Vec<_> = node.children_of("decorator").collect();
        let value = self.decorated(&decorators, definition);
        let name = self.cx.name(definition.field("name"));
        self.store_name(name, None, value, node.span())
    }

    fn decorated(&mut self, decorators: &[Node<'t>], definition: Node<'t>) -> Expr {
        match decorators.split_first() {
            Some((&decorator, rest)) => {
                let applied = self.nested(decorator, |this| {
                    let callee = this.expr(decorator);
                    let span = Span { end: callee.span.end, ..decorator.span() };
                    build::call(callee, [this.decorated(rest, definition)], span)
                });
                applied.unwrap_or_else(|| build::unknown(decorator.span()))
            }
            None if definition.kind() == "class_definition" => self.class(definition),
            None => build::function_value(self.function(definition)),
        }
    }

    fn docstring(&mut self, body: Node<'t>) -> Doc {
        let statement = body.first();
        let mut literal = statement.first();
        while literal.kind() == "parenthesized_expression" {
            literal = literal.first();
        }
        let is_string = matches!(literal.kind(), "string" | "concatenated_string");
        if statement.kind() != "expression_statement" || !is_string || statement.has_token(",") {
            return None;
        }
        let ExprKind::Str(text) = self.expr(literal).kind else { return None };
        Some((text, literal.span()))
    }

    pub(super) fn documented_body(&mut self, body: Node<'t>) -> (Doc, Block) {
        let doc = self.docstring(body);
        let mut block = Vec::new();
        for statement in after_docstring(body, &doc) {
            self.statement(statement, &mut block);
        }
        (doc, block)
    }

    pub(super) fn function(&mut self, node: Node<'t>) -> Function {
        let params = self.params(node.field("parameters"));
        let mut scope = Scope { kind: ScopeKind::Function, ..Scope::default() };
        for param in &params {
            bound_names(&param.target, &mut |name| _ = scope.params.insert(name.clone()));
        }
        let mut doc = None;
        let (body, is_generator) = self.in_scope(scope, |this| {
            if node.kind() == "lambda" {
                return vec![build::returning(this.expr(node.field("body")))];
            }
            let body;
            (doc, body) = this.documented_body(node.field("body"));
            body
        });
        let type_params = node.field("type_parameters").children().map(|mut param| {
            while let Some(inner) = param.first().present() {
                param = inner;
            }
            self.cx.name(param)
        });
        Function {
            type_params: type_params.collect(),
            name: node.field("name").present().map(|name| self.cx.name(name)),
            params,
            returns: self.hint(node.field("return_type")),
            doc,
            is_async: node.has_token("async"),
            is_generator,
            ..build::function(body, node.span())
        }
    }

    fn params(&mut self, list: Node<'t>) -> Vec<Param> {
        let mut params = Vec::new();
        let mut ordinary = ParamKind::Plain;
        for node in list.children() {
            let written = match node.kind() {
                "positional_separator" => continue,
                "keyword_separator" => {
                    ordinary = ParamKind::KeywordOnly;
                    continue;
                }
                "typed_parameter" | "default_parameter" | "typed_default_parameter" => node.first(),
                _ => node,
            };
            let (name, kind) = match written.kind() {
                "list_splat_pattern" => {
                    ordinary = ParamKind::KeywordOnly;
                    (written.first(), ParamKind::Rest)
                }
                "dictionary_splat_pattern" => (written.first(), ParamKind::RestNamed),
                _ => (written, ordinary),
            };
            params.push(Param {
                target: Pattern::Name(self.cx.name(name)),
                hint: self.hint(node.field("type")),
                default: self.optional(node.field("value")),
                kind,
                span: node.span(),
            });
        }
        params
    }

    fn class(&mut self, node: Node<'t>) -> Expr {
        let name = self.cx.name(node.field("name"));
        let mut class = build::class(Some(name), ClassKind::Class, node.span());
        for argument in self.arguments(node.field("superclasses")) {
            match argument {
                Arg::Plain(base) | Arg::Spread(base) => class.bases.push(base),
                Arg::Named(name, value) if &*name == "metaclass" => {
                    let span = value.span;
                    let member = self.member(Stmt::Expr(value), span);
                    class.members.push(Member { name: crate::ir::METACLASS.into(), ..member });
                }
                Arg::Named(_, value) | Arg::SpreadNamed(value) => {
                    let span = value.span;
                    class.members.push(self.member(Stmt::Expr(value), span));
                }
            }
        }
        let body = node.field("body");
        class.doc = self.docstring(body);
        self.in_scope(Scope { kind: ScopeKind::Class, ..Scope::default() }, |this| {
            let mut block = Vec::new();
            for child in after_docstring(body, &class.doc) {
                this.statement(child, &mut block);
                block.retain(|statement| !is_bare_string(statement));
                class.members.extend(block.drain(..).map(|it| this.member(it, child.span())));
            }
            block
        });
        build::class_value(class)
    }

    fn member(&mut self, statement: Stmt, span: Span) -> Member {
        let (name, hint, value) = match statement {
            Stmt::Declare { target: Pattern::Name(name), hint, value } => (name, hint, value),
            Stmt::Expr(value) => (self.cx.made_up_name(), None, Some(value)),
            other => (self.cx.made_up_name(), None, Some(build::run_block(vec![other], span))),
        };
        Member { hint, ..class_member(name, MemberKind::Static, value, span) }
    }

    pub(super) fn hint(&mut self, node: Node<'t>) -> Option<Expr> {
        let mut hint = self.optional(node)?;
        resolve_forward_references(&mut hint);
        Some(hint)
    }
}

fn after_docstring<'t>(body: Node<'t>, doc: &Doc) -> impl Iterator<Item = Node<'t>> + use<'t> {
    let skipped = doc.as_ref().map(|_| body.first().span());
    body.children_and_errors().filter(move |statement| Some(statement.span()) != skipped)
}

fn is_bare_string(statement: &Stmt) -> bool {
    matches!(statement, Stmt::Expr(Expr { kind: ExprKind::Str(_), .. }))
}

fn resolve_forward_references(hint: &mut Expr) {
    let resolve_all = |items: &mut [Arg], most: usize| {
        for item in items.iter_mut().take(most) {
            if let Arg::Plain(item) = item {
                resolve_forward_references(item);
            }
        }
    };
    match &mut hint.kind {
        ExprKind::Str(text) => {
            let options = text.split('|').map(|option| dotted_name(option.trim(), hint.span));
            if let Some(options) = options.collect() {
                *hint = build::joined(BinaryOp::BitOr, options, hint.span);
            }
        }
        ExprKind::Index(base, arguments) => {
            let (ExprKind::Name(name) | ExprKind::Member(_, name)) = &base.kind else { return };
            match (&**name, &mut arguments.kind) {
                ("Literal", _) => {}
                ("Annotated", ExprKind::Tuple(items)) => resolve_all(items, 1),
                _ => resolve_forward_references(arguments),
            }
        }
        ExprKind::Tuple(items) | ExprKind::List(items) => resolve_all(items, usize::MAX),
        ExprKind::Binary(BinaryOp::BitOr, options) => {
            options.iter_mut().for_each(resolve_forward_references);
        }
        _ => {}
    }
}

fn dotted_name(text: &str, span: Span) -> Option<Expr> {
    const MAX_LENGTH: usize = 200;
    let is_identifier = |segment: &str| {
        segment.starts_with(|c: char| !c.is_numeric())
            && segment.chars().all(|c| c.is_alphanumeric() || c == '_')
    };
    if text == "None" {
        return Some(build::at(span, ExprKind::Nil));
    }
    if text.len() > MAX_LENGTH || !text.split('.').all(is_identifier) {
        return None;
    }
    let mut segments = text.split('.').map(Name::from);
    let first = build::variable(&segments.next()?, span);
    Some(segments.fold(first, |object, name| build::member(object, name, span)))
}
