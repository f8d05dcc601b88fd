//! Prints the IR as s-expressions.

use crate::ir::*;
use crate::source::Span;

pub fn block(block: &[Stmt]) -> String {
    all(block, statement)
}

fn all<T>(items: &[T], print: impl Fn(&T) -> String) -> String {
    items.iter().map(print).collect::<Vec<_>>().join(" ")
}

fn form(head: &str, parts: &[String]) -> String {
    let parts = parts.iter().filter(|part| !part.is_empty());
    parts.fold(format!("({head}"), |text, part| text + " " + part) + ")"
}

fn labelled(label: &str, body: &[Stmt]) -> String {
    if body.is_empty() { String::new() } else { form(label, &[block(body)]) }
}

fn maybe(prefix: &str, value: &Option<Expr>) -> String {
    value.as_ref().map(|value| format!("{prefix}{}", expr(value))).unwrap_or_default()
}

fn flag(is_set: bool, text: &str) -> String {
    if is_set { text.to_owned() } else { String::new() }
}

fn statement(statement: &Stmt) -> String {
    match statement {
        Stmt::Expr(value) => expr(value),
        Stmt::Declare { target, hint, value } => {
            form("let", &[pattern(target) + &maybe(":", hint), maybe("", value)])
        }
        Stmt::Import(import) => {
            let binding = |binding: &Binding| match binding {
                Binding::Member { member, local } => format!("{member}>{local}"),
                Binding::Module(local) => format!("*>{local}"),
                other => format!("{other:?}"),
            };
            form("import", &[import.specifier.to_string(), all(&import.binds, binding)])
        }
        Stmt::If { arms, otherwise } => {
            let arms = all(arms, |(condition, body)| form(&expr(condition), &[block(body)]));
            form("if", &[arms, labelled("else", otherwise)])
        }
        Stmt::Switch { subject, cases } => {
            let case = |case: &Case| {
                let labels = format!("[{}]", all(&case.labels, expr));
                form(&labels, &[block(&case.body), flag(case.falls_through, "..")])
            };
            form("switch", &[expr(subject), all(cases, case)])
        }
        Stmt::ForEach { target, over, yields, fresh_scope, body, otherwise } => form(
            &format!("for{yields:?}{}", flag(*fresh_scope, "!")),
            &[pattern(target), expr(over), block(body), labelled("else", otherwise)],
        ),
        Stmt::While { condition, body, step } => {
            form("while", &[maybe("?", condition), block(body), labelled("step", step)])
        }
        Stmt::Try { body, catches, otherwise, finally } => {
            let catch = |catch: &Catch| {
                let binding = catch.binding.as_ref().map(pattern).unwrap_or_default();
                form("catch", &[all(&catch.types, expr), binding, block(&catch.body)])
            };
            let (otherwise, finally) = (labelled("else", otherwise), labelled("finally", finally));
            form("try", &[block(body), all(catches, catch), otherwise, finally])
        }
        Stmt::Scope(body) => form("scope", &[block(body)]),
        Stmt::Return(value, _) => form("return", &[maybe("", value)]),
        Stmt::Throw(value, _) => form("throw", &[maybe("", value)]),
        Stmt::Break => "break".into(),
        Stmt::Continue => "continue".into(),
        Stmt::Method { owner, function: method } => form(owner, &[function(method)]),
    }
}

fn pattern(target: &Pattern) -> String {
    let rest = |rest: &Option<Box<Pattern>>| {
        rest.as_ref().map(|rest| format!(" ...{}", pattern(rest))).unwrap_or_default()
    };
    match target {
        Pattern::Name(name) => name.to_string(),
        Pattern::Place(place) => expr(place),
        Pattern::Sequence { items, rest: more } => {
            format!("[{}{}]", all(items, pattern), rest(more))
        }
        Pattern::Record { fields, rest: more } => {
            let fields = all(fields, |(key, field)| format!("{}:{}", expr(key), pattern(field)));
            format!("{{{fields}{}}}", rest(more))
        }
        Pattern::Default(inner, default) => format!("{}={}", pattern(inner), expr(default)),
        Pattern::Ignore => "_".into(),
    }
}

fn argument(argument: &Arg) -> String {
    match argument {
        Arg::Plain(value) => expr(value),
        Arg::Named(name, value) => format!("{name}={}", expr(value)),
        Arg::Spread(value) => format!("...{}", expr(value)),
        Arg::SpreadNamed(value) => format!("**{}", expr(value)),
    }
}

fn entry(entry: &Entry) -> String {
    match entry {
        Entry::Pair(key, value) => format!("{}:{}", expr(key), expr(value)),
        Entry::Getter(key, getter) => format!("get {}:{}", expr(key), function(getter)),
        Entry::Spread(value) => format!("...{}", expr(value)),
    }
}

fn expr(value: &Expr) -> String {
    match &value.kind {
        ExprKind::Nil => "nil".into(),
        ExprKind::Bool(value) => value.to_string(),
        ExprKind::Number(value) => value.to_string(),
        ExprKind::Str(text) => format!("'{}'", text.escape_default()),
        ExprKind::Regex { pattern, flags } => format!("/{pattern}/{flags}"),
        ExprKind::Template(parts) => form("template", &[all(parts, expr)]),
        ExprKind::Name(name) => name.to_string(),
        ExprKind::Super => "SUPER".into(),
        ExprKind::Member(object, name) => format!("{}.{name}", expr(object)),
        ExprKind::Index(object, key) => format!("{}[{}]", expr(object), expr(key)),
        ExprKind::Slice { of, from, to } => {
            let [from, to] = [from, to].map(|bound| bound.as_deref().map(expr).unwrap_or_default());
            format!("{}[{from}:{to}]", expr(of))
        }
        ExprKind::Call { callee, args, is_new } => {
            format!("{}{}({})", flag(*is_new, "new "), expr(callee), all(args, argument))
        }
        ExprKind::List(items) => format!("[{}]", all(items, argument)),
        ExprKind::Tuple(items) => form("tuple", &[all(items, argument)]),
        ExprKind::Record(entries) => format!("{{{}}}", all(entries, entry)),
        ExprKind::Composite { of, entries } => {
            let entries = all(entries, |(key, value)| match key {
                Some(key) => format!("{}:{}", expr(key), expr(value)),
                None => expr(value),
            });
            format!("{}{{{entries}}}", of.as_deref().map(expr).unwrap_or_default())
        }
        ExprKind::Comprehension { body, is_dict } => {
            form(if *is_dict { "dict-of" } else { "list-of" }, &[block(body)])
        }
        ExprKind::Function(value) => function(value),
        ExprKind::Class(value) => class(value),
        ExprKind::Assign(target, value) => form("=", &[pattern(target), expr(value)]),
        ExprKind::Unary(op, operand) => form(&format!("{op:?}"), &[expr(operand)]),
        ExprKind::Binary(op, operands) => form(&format!("{op:?}"), &[all(operands, expr)]),
        ExprKind::Conditional { condition, then, otherwise } => {
            form("?", &[expr(condition), expr(then), expr(otherwise)])
        }
        ExprKind::Await(value) => form("await", &[expr(value)]),
        ExprKind::Yield { value, spreads } => form("yield", &[flag(*spreads, "*"), expr(value)]),
        ExprKind::Enter(value) => form("enter", &[expr(value)]),
        ExprKind::Cast { value, to } => form("as", &[expr(value), expr(to)]),
        ExprKind::ListOf(element) => form("ListOf", &[expr(element)]),
        ExprKind::MapOf(element) => form("MapOf", &[expr(element)]),
        ExprKind::Sequence(parts) => form("do", &[all(parts, expr)]),
        ExprKind::Opaque(parts) => form("opaque", &[all(parts, expr)]),
    }
}

fn name_and_doc(name: &Option<Name>, doc: &Option<(Name, Span)>) -> String {
    let doc = doc.as_ref().map(|(text, _)| format!("#'{text}'")).unwrap_or_default();
    format!("{}{doc}", name.as_deref().unwrap_or_default())
}

fn function(function: &Function) -> String {
    let params = all(&function.params, |param| {
        let kind = flag(param.kind != ParamKind::Plain, &format!("{:?}/", param.kind));
        kind + &pattern(&param.target) + &maybe(":", &param.hint) + &maybe("=", &param.default)
    });
    let head = flag(function.is_async, "async-") + "fn" + &flag(function.is_generator, "*");
    let receiver = function.receiver.as_ref().map(|name| format!("@{name}")).unwrap_or_default();
    let signature = format!("{receiver}<{params}>{}", maybe(":", &function.returns));
    form(&head, &[name_and_doc(&function.name, &function.doc) + &signature, block(&function.body)])
}

fn class(class: &Class) -> String {
    let members = all(&class.members, |member| {
        let tag = member.tag.as_deref().unwrap_or_default().to_owned();
        let name = member.name.to_string() + &maybe(":", &member.hint);
        form(&format!("{:?}", member.kind), &[name, maybe("", &member.value), tag])
    });
    let bases = all(&class.bases, |base| format!("<{}", expr(base)));
    let implements = all(&class.implements, |base| format!("~{}", expr(base)));
    let name = name_and_doc(&class.name, &class.doc);
    form(&format!("{:?}", class.kind), &[name, bases, implements, members])
}
