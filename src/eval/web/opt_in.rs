//! Whether it is the operator who asks for a weak option.

use super::further_settings;
use crate::eval::domain::{PathFacts, Value, work};
use crate::eval::rooms::Cx;
use crate::facts::Origin;
use crate::ir::walk::Visitor;
use crate::ir::{BinaryOp, Expr, ExprKind, Stmt, UnaryOp};
use crate::source::Span;

/// What the operator types is their consent, if it says what it gives up. The names that the
/// program gives its own variables and functions say nothing.
const CONSENTS: [&str; 17] = [
    "ssl",
    "tls",
    "insecure",
    "unsafe",
    "verify",
    "noverify",
    "verification",
    "unverified",
    "cert",
    "certs",
    "certificate",
    "skip",
    "debug",
    "dev",
    "development",
    "unauthorized",
    "signed",
];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum OptIn {
    No,
    /// It depends on a flag whose value was not worked out.
    Perhaps,
    Yes,
}

fn is_consent(name: &str) -> bool {
    let mut spaced = String::new();
    for (previous, c) in std::iter::once(' ').chain(name.chars()).zip(name.chars()) {
        spaced.extend((c.is_uppercase() && previous.is_lowercase()).then_some(' '));
        spaced.push(c.to_ascii_lowercase());
    }
    spaced.split(|c: char| !c.is_alphabetic()).any(|word| CONSENTS.contains(&word))
}

/// A test that decides whether a place is reached.
struct Control<'p> {
    condition: &'p Expr,
    /// The place is inside the statement, and not after an arm that leaves.
    encloses: bool,
}

fn holds(block: &[Stmt], place: Span) -> bool {
    struct Search(Span, bool);
    impl<'p> Visitor<'p> for Search {
        fn expr(&mut self, expr: &'p Expr) {
            self.1 |= (expr.span.start..expr.span.end).contains(&self.0.start);
            work::add(1);
        }
    }
    let mut search = Search(place, false);
    search.block(block);
    search.1
}

fn leaves(block: &[Stmt]) -> bool {
    match block.last() {
        Some(Stmt::Scope(inner)) => leaves(inner),
        last => {
            matches!(last, Some(Stmt::Return(..) | Stmt::Throw(..) | Stmt::Break | Stmt::Continue))
        }
    }
}

fn controls<'p>(block: &'p [Stmt], place: Span, found: &mut Vec<Control<'p>>) {
    for statement in block {
        let encloses = holds(std::slice::from_ref(statement), place);
        match statement {
            Stmt::If { arms, otherwise } => {
                for (condition, body) in arms {
                    if condition.span.end <= place.start && (encloses || leaves(body)) {
                        found.push(Control { condition, encloses });
                    }
                }
                let bodies = arms.iter().map(|(_, body)| body).chain([otherwise]);
                bodies.filter(|it| holds(it, place)).for_each(|it| controls(it, place, found));
            }
            Stmt::Scope(body)
            | Stmt::Try { body, .. }
            | Stmt::ForEach { body, .. }
            | Stmt::While { body, .. }
                if holds(body, place) =>
            {
                controls(body, place, found)
            }
            _ => {}
        }
        if encloses {
            return;
        }
    }
}

/// The flags that a condition tests, each with the constant that it is compared with.
fn flags<'p>(condition: &'p Expr, found: &mut Vec<(&'p Expr, &'p str)>) {
    match &condition.kind {
        ExprKind::Unary(UnaryOp::Not | UnaryOp::Dereference, inner) => flags(inner, found),
        ExprKind::Binary(BinaryOp::And | BinaryOp::Or, parts) => {
            parts.iter().for_each(|part| flags(part, found))
        }
        ExprKind::Binary(BinaryOp::Equal, sides) => match &sides[..] {
            [flag, Expr { kind: ExprKind::Str(value), .. }] => found.push((flag, value)),
            [flag, Expr { kind: ExprKind::Bool(_), .. }] => found.push((flag, "")),
            _ => {}
        },
        _ => found.push((condition, "")),
    }
}

/// The object that a flag is read from, and its key: `config.key`, `config["key"]`, `config.get("key")`.
fn keyed(flag: &Expr) -> Option<(&Expr, &str)> {
    match &flag.kind {
        ExprKind::Member(owner, key) => Some((owner, key)),
        ExprKind::Index(owner, key) if let ExprKind::Str(key) = &key.kind => Some((owner, key)),
        ExprKind::Call { callee, args, .. } => match (&callee.kind, &args.first()?.value().kind) {
            (ExprKind::Member(owner, _), ExprKind::Str(key)) => Some((owner, key)),
            _ => None,
        },
        _ => None,
    }
}

pub fn opt_in(cx: &mut Cx, place: Span) -> OptIn {
    if further_settings(cx.facts(), &PathFacts::default()).iter().any(|it| is_consent(it)) {
        return OptIn::Yes;
    }
    let program = cx.program();
    let mut sites = std::iter::once(place).chain(cx.frames().iter().rev().map(|it| it.site));
    let calls: Vec<_> =
        cx.frames().iter().rev().map(|it| it.function.code.clone()).zip(&mut sites).collect();
    let top = sites.next().and_then(|site| Some((&program.module(site.file)?.body[..], site)));
    let bodies = calls.iter().map(|(code, site)| (&code.body[..], *site)).chain(top);
    let mut surest = OptIn::No;
    for (depth, (body, site)) in bodies.enumerate() {
        let mut found = Vec::new();
        controls(body, site, &mut found);
        for control in found {
            let mut tested = Vec::new();
            flags(control.condition, &mut tested);
            for (flag, compared) in tested {
                surest = surest.max(opt_in_by(cx, flag, compared, &control, depth == 0));
            }
        }
    }
    surest
}

/// Only the variables of the innermost call are in sight.
fn opt_in_by(cx: &mut Cx, flag: &Expr, compared: &str, control: &Control, in_sight: bool) -> OptIn {
    let is_consented = keyed(flag).is_some_and(|(_, key)| is_consent(key) || is_consent(compared));
    if !in_sight {
        return if is_consented { OptIn::Yes } else { OptIn::No };
    }
    match value_of_flag(cx, flag) {
        None => OptIn::No,
        Some(value) if value.is_tainted() && control.encloses => OptIn::Perhaps,
        Some(value) if value.is_tainted() => OptIn::No,
        Some(Value::Bool(_) | Value::Num(_) | Value::Str(_) | Value::Obj(_)) => OptIn::No,
        Some(_) if is_consented => OptIn::Yes,
        // A setting that was followed, and says nothing of this, is no consent.
        Some(value) if value.origins().iter().any(|it| matches!(it, Origin::Environment(_))) => {
            OptIn::No
        }
        Some(_) if control.encloses => OptIn::Perhaps,
        Some(_) => OptIn::No,
    }
}

fn value_of_flag(cx: &mut Cx, flag: &Expr) -> Option<Value> {
    if let ExprKind::Name(name) = &flag.kind {
        return Some(cx.variable(name, flag.span));
    }
    let (owner, key) = keyed(flag)?;
    let owner = value_of_flag(cx, owner)?;
    cx.member(&owner, key, flag.span).ok()
}
