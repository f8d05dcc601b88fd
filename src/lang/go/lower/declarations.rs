//! Imports, variables, constants, functions and types.

use std::mem::replace;
use std::sync::Arc;

use super::Go;
use crate::ir::{
    Binding, Block, Class, ClassKind, ExprKind, Function, Import, Member, MemberKind, Name, Param,
    ParamKind, Pattern, Stmt,
};
use crate::lang::lowering::build::{self, class_member, named_after};
use crate::lang::lowering::context::Lowering;
use crate::syntax::Node;

impl<'t> Go<'t> {
    pub(super) fn import(&mut self, node: Node<'t>) -> Stmt {
        let name = node.field("name");
        let binds = match name.text() {
            "_" => Vec::new(),
            "." => vec![Binding::All],
            "" => vec![Binding::Implicit],
            _ => vec![Binding::Module(self.cx.name(name))],
        };
        let specifier = self.string(node.field("path"));
        if &*specifier == "C" {
            self.cx.problem(node.span(), "the C code that cgo compiles in is not analysed", true);
        }
        self.cx.import(Import { specifier, binds, span: node.span() })
    }

    pub(super) fn variables(&mut self, spec: Node<'t>, out: &mut Block) {
        match embedded_file(spec) {
            Some(path) => {
                let span = spec.span();
                let reader = build::variable(&self.cx.intern("__embedded"), span);
                let path = build::at(span, ExprKind::Str(self.cx.intern(path)));
                out.push(build::bind(
                    self.target(spec.field("name")),
                    build::call(reader, [path], span),
                ));
            }
            None => self.declare_names(spec, (spec.field("type"), spec.field("value")), out),
        }
    }

    fn declare_names(
        &mut self,
        spec: Node<'t>,
        (written_type, list): (Node<'t>, Node<'t>),
        out: &mut Block,
    ) {
        if list.children().take(2).count() == 1 && spec.fields("name").count() > 1 {
            return out.push(build::bind(self.targets(spec.fields("name")), self.expr(list)));
        }
        let mut values = list.children();
        for name in spec.fields("name") {
            let target = self.target(name);
            let value = values.next().map(|value| named_after(self.expr(value), &target));
            out.push(Stmt::Declare { target, hint: self.optional(written_type), value });
        }
    }

    pub(super) fn constants(&mut self, node: Node<'t>, out: &mut Block) {
        // A constant with no value repeats the type and values before it.
        let mut source = (node.first().field("type"), node.first().field("value"));
        for (position, spec) in node.children().enumerate() {
            if spec.field("value").present().is_some() {
                source = (spec.field("type"), spec.field("value"));
            }
            self.iota = Some(position as f64);
            self.declare_names(spec, source, out);
        }
        self.iota = None;
    }

    pub(super) fn named_function(&mut self, node: Node<'t>) -> Stmt {
        let name = self.cx.name(node.field("name"));
        if node.field("body").present().is_none() {
            let reason = "this function's code is assembly or is linked in, and is not analysed";
            self.cx.problem(node.span(), reason, true);
        }
        let function = Function { name: Some(name.clone()), ..self.function(node) };
        let Some(receiver) = node.field("receiver").first().present() else {
            return build::declare(name, build::function_value(function));
        };
        let owner = self.bare_type_name(receiver.field("type"));
        let receiver = receiver.field("name").present().map(|name| self.cx.name(name));
        Stmt::Method { owner, function: Arc::new(Function { receiver, ..function }) }
    }

    fn bare_type_name(&mut self, mut node: Node<'t>) -> Name {
        loop {
            node = match node.kind() {
                "pointer_type" | "parenthesized_type" | "generic_type" => node.first(),
                "qualified_type" => node.field("name"),
                _ => return self.cx.name(node),
            };
        }
    }

    pub(super) fn function(&mut self, node: Node<'t>) -> Function {
        let params = self.params(node.field("parameters"));
        let result = node.field("result");
        let (mut body, mut names) = (Vec::new(), Vec::new());
        let returns = if result.kind() == "parameter_list" {
            for declaration in result.children() {
                let written_type = declaration.field("type");
                for written in declaration.fields("name") {
                    let is_blank = written.text() == "_";
                    let name =
                        if is_blank { self.cx.made_up_name() } else { self.cx.name(written) };
                    let hint = self.optional(written_type);
                    body.push(Stmt::Declare {
                        target: Pattern::Name(name.clone()),
                        hint,
                        value: None,
                    });
                    names.push(name);
                }
            }
            let types: Vec<_> = self.params(result).into_iter().filter_map(|it| it.hint).collect();
            (!types.is_empty()).then(|| build::one_or_tuple(types, result.span()))
        } else {
            self.optional(result)
        };
        let outer = replace(&mut self.named_results, names);
        body.append(&mut self.statements(node.field("body")));
        self.named_results = outer;
        let type_params = node.field("type_parameters").children().flat_map(|it| it.fields("name"));
        let type_params = type_params.map(|name| self.cx.name(name)).collect();
        Function { params, returns, type_params, ..build::function(body, node.span()) }
    }

    fn params(&mut self, list: Node<'t>) -> Vec<Param> {
        let mut params = Vec::new();
        for node in list.children() {
            let kind = if node.has_token("...") { ParamKind::Rest } else { ParamKind::Plain };
            let written_type = node.field("type");
            for name in [node.field("name")].into_iter().chain(node.fields("name").skip(1)) {
                let (target, hint) = (self.target(name), self.optional(written_type));
                params.push(Param { target, hint, default: None, kind, span: node.span() });
            }
        }
        params
    }

    pub(super) fn named_type(&mut self, node: Node<'t>) -> Stmt {
        let name = self.cx.name(node.field("name"));
        let class = self.class(node.field("type"));
        let class = Class { name: Some(name.clone()), span: node.span(), ..class };
        build::declare(name, build::class_value(class))
    }

    pub(super) fn class(&mut self, node: Node<'t>) -> Class {
        let mut class = build::class(None, ClassKind::Alias, node.span());
        match node.kind() {
            "struct_type" => {
                class.kind = ClassKind::Struct;
                node.first().children().for_each(|field| self.fields(field, &mut class.members));
            }
            "interface_type" => {
                class.kind = ClassKind::Interface;
                for element in node.children() {
                    if element.kind() == "method_elem" {
                        let name = self.cx.name(element.field("name"));
                        let method = class_member(name, MemberKind::Method, None, element.span());
                        class.members.push(method);
                    } else {
                        class.bases.push(self.expr(element));
                    }
                }
            }
            _ => class.bases.push(self.expr(node)),
        }
        class
    }

    fn fields(&mut self, node: Node<'t>, out: &mut Vec<Member>) {
        let written_type = node.field("type");
        let tag = node.field("tag").present().map(|tag| self.string(tag));
        let mut names: Vec<_> = node.fields("name").map(|name| self.cx.name(name)).collect();
        let kind = if names.is_empty() { MemberKind::Embedded } else { MemberKind::Field };
        if names.is_empty() {
            names.push(self.bare_type_name(written_type));
        }
        for name in names {
            let (hint, tag) = (self.optional(written_type), tag.clone());
            out.push(Member { hint, tag, ..class_member(name, kind, None, node.span()) });
        }
    }
}

/// The file that a directive on the line above puts into a string or a slice of bytes.
fn embedded_file(spec: Node<'_>) -> Option<&str> {
    const LONGEST: u32 = 256;
    if !matches!(spec.field("type").text(), "string" | "[]byte") {
        return None;
    }
    let start = spec.span().start;
    // The window may start inside a character.
    let mut windows =
        (0..4).map(|more| spec.text_between(start.saturating_sub(LONGEST + more), start));
    let line = windows.find(|text| !text.is_empty())?.rsplit('\n').nth(1)?;
    Some(line.trim().strip_prefix("//go:embed ")?.trim().trim_matches(['"', '`']))
}
