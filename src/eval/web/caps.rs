//! What bounds the rate of calls, their time, and the size of what they take in.

use rustc_hash::FxHashMap;

use super::{defaults, request, response};
use crate::eval::domain::{Args, Lib, Value};
use crate::eval::interp::{Event, Phase};
use crate::eval::natives::Call;
use crate::eval::rooms::Cx;
use crate::facts::exposure::{Cap, Resource};
use crate::facts::{Origin, Server};
use crate::ir::walk::{Visitor, within_expr};
use crate::ir::{BinaryOp, Expr, ExprKind, Name, Stmt, UnaryOp};
use crate::models::{HttpModel, Model, Role};
use crate::source::{FileId, Span};

/// A smaller bound is likelier to shorten a label or a list than to cap data.
const SMALLEST_CAP: f64 = 1000.0;
/// A longer arm does more than refuse or shorten.
const LONGEST_ARM: usize = 5;
const SIZES: [&str; 3] = ["len", "size", "bytes"];
const BUDGETS: [&str; 9] =
    ["allow", "limit", "rate", "token", "bucket", "count", "request", "calls", "quota"];
/// These belong to coping with another service's limit.
const RETRIES: [&str; 6] = ["retr", "tries", "attempt", "status", "poll", "timeout"];
/// What a limiter that waits, and does not refuse, keeps count of.
const PACES: [&str; 5] = ["request", "calls", "token", "rate", "interval"];
const WAITS: [&str; 3] = ["sleep", "settimeout", "delay"];
const TOO_OFTEN: [&str; 2] = ["ratelimit", "toomanyrequests"];
const CUTS: [&str; 4] = ["slice", "substring", "subarray", "substr"];

#[derive(Default)]
pub(super) struct Caps {
    /// Those that start-up gave to a server itself, with the entry point that did.
    pub of_servers: Vec<(Option<FileId>, Cap)>,
    /// Those that decorators put around functions, by the function.
    of_functions: FxHashMap<Span, Cap>,
    /// What the syntax of each test suggests that it bounds.
    tests: FxHashMap<Span, Option<Resource>>,
}

impl Caps {
    pub fn size(&self) -> usize {
        self.of_servers.len() + self.of_functions.len()
    }
}

pub fn note_call(cx: &mut Cx, models: &[&Model], call: &Call) {
    note_decoration(cx, models, call);
    if cx.phase() == Phase::Tracing {
        // Middleware counts where a request goes through it, and not where it is made.
        let rows = models.iter().filter_map(|it| it.http.as_deref());
        for row in rows.filter(|it| it.role == Role::Options) {
            cap_of(cx, row, call).into_iter().for_each(|cap| note(cx, cap));
        }
    } else if cx.phase() == Phase::Discovering && models.iter().any(|it| wires_server(cx, it, call))
    {
        let given = call.args.keyword("middleware").or(call.args.get(0)).cloned();
        let given = super::members_of(cx, given, 1);
        for middleware in given.iter().filter_map(Value::as_lib) {
            let (entry, caps) = (cx.main_file(), caps_of(cx, middleware));
            cx.host.web.caps.of_servers.extend(caps.into_iter().map(|cap| (entry, cap)));
        }
    }
}

fn note_decoration(cx: &mut Cx, models: &[&Model], call: &Call) {
    let mut rows = models.iter().filter_map(|it| it.http.as_deref());
    if let Some(row) = rows.find(|it| it.role == Role::Decorator)
        && let Some(cap) = cap_of(cx, row, call)
        && let Some(function) = cx.unwrapped(&call.args.at(0))
        && cx.facts().is_default()
    {
        cx.host.web.caps.of_functions.insert(function.code.span, cap);
    }
}

/// Gives each handler the caps around it, and around the functions that it calls.
pub(super) fn add_decorations(cx: &Cx, server: &mut Server) {
    for item in &mut server.items {
        let functions = item.coverage.functions.iter().chain(&item.handler);
        let caps = functions.filter_map(|it| cx.host.web.caps.of_functions.get(it));
        item.access.caps.extend(caps.copied());
    }
}

fn wires_server(cx: &Cx, model: &Model, call: &Call) -> bool {
    let is_on_server =
        super::role_of(model) == Some(Role::Use) && cx.module_of(call.callee) == "mcp";
    (model.server.is_some() || is_on_server) && cx.facts().is_default()
}

/// A limiter can be a context manager.
pub fn note_entered(cx: &mut Cx, manager: &Value, span: Span) {
    let Some(manager) = manager.as_lib().filter(|_| cx.phase() == Phase::Tracing) else { return };
    let method = Lib::named(cx.apis_mut().member(manager.api, "__aenter__"), span);
    if let Some(on) = super::http_model(cx, &method).and_then(|it| it.caps) {
        note(cx, Cap { on, span });
    }
}

/// A request goes through this application or middleware.
pub fn note_passage(cx: &mut Cx, lib: &Lib) {
    caps_of(cx, lib).into_iter().for_each(|cap| note(cx, cap));
}

fn caps_of(cx: &mut Cx, lib: &Lib) -> Vec<Cap> {
    let (mut caps, none) = (Vec::new(), Args::default());
    for link in lib.chain() {
        let Some(callee) = &link.receiver else { continue };
        let (named, args) =
            if link.state.is_some() { (&**callee, &link.args) } else { (link, &none) };
        // A class that is only named is made by the framework.
        if link.state.is_some() || std::ptr::eq(link, lib) {
            for row in cx.models_of(named).iter().filter_map(|it| it.http.as_deref()) {
                caps.extend(cap_of(cx, row, &Call { callee, args, span: link.span }));
            }
        }
    }
    caps
}

fn cap_of(cx: &mut Cx, row: &HttpModel, call: &Call) -> Option<Cap> {
    let on = row.caps?;
    let is_on = row.caps_if.is_none() || {
        let given = defaults::option(cx, &row.caps_if, call)?;
        defaults::usual(cx, &given).iter().all(|it| match it {
            Value::Num(bound) => *bound > 0.0 && bound.is_finite(),
            Value::Lib(named) => cx.name_of(named) != "Infinity",
            other => !matches!(other, Value::Nil | Value::Bool(false)),
        })
    };
    is_on.then_some(Cap { on, span: call.span })
}

fn note(cx: &mut Cx, cap: Cap) {
    if !cx.host.web.is_probing() {
        if cx.facts().is_default() {
            cx.emit(Event::Cap(cap));
        }
    } else if response::settings_here(cx).is_empty() {
        let met = &mut request::probe(cx).place.caps;
        met.extend((!met.contains(&cap)).then_some(cap));
    }
}

/// A cap that the program writes itself. One traced call never exceeds it, so its arm is read.
pub fn note_capping_test(cx: &mut Cx, condition: &Expr, body: &[Stmt]) {
    if cx.phase() != Phase::Tracing || body.len() > LONGEST_ARM {
        return;
    }
    let tests = &mut cx.host.web.caps.tests;
    let Some(on) = *tests.entry(condition.span).or_insert_with(|| suggested(condition, body))
    else {
        return;
    };
    let is_cap = match excess(condition) {
        Some((size, bound)) if on == Resource::DataSize => {
            let is_data = |it: &Origin| {
                matches!(
                    it,
                    Origin::File(_) | Origin::Network(_) | Origin::Process | Origin::Database
                )
            };
            amount(cx, bound).is_some_and(|it| it >= SMALLEST_CAP)
                && (origins_of(cx, size).iter().any(is_data)
                    || Words::of(size).has(&["stat", "getsize"]))
        }
        _ => !origins_of(cx, condition).iter().any(|it| matches!(it, Origin::Network(_))),
    };
    if is_cap {
        note(cx, Cap { on, span: condition.span });
    }
}

fn suggested(condition: &Expr, body: &[Stmt]) -> Option<Resource> {
    let compared = excess(condition);
    if compared.is_none() && !matches!(condition.kind, ExprKind::Unary(UnaryOp::Not, _)) {
        return None;
    }
    let mut arm = Words::default();
    let mut leaves = false;
    for statement in plain_statements(body) {
        leaves |= matches!(statement, Stmt::Return(..) | Stmt::Throw(..) | Stmt::Break);
        arm.statement(statement);
    }
    let tested = Words::of(condition);
    if leaves && arm.has(&TOO_OFTEN) {
        return (tested.has(&BUDGETS) && !tested.has(&RETRIES)).then_some(Resource::Rate);
    }
    let (size, _) = compared?;
    if tested.has(&PACES) && !tested.has(&RETRIES) {
        let mut whole = Words::default();
        whole.block(body);
        if whole.has(&WAITS) {
            return Some(Resource::Rate);
        }
    }
    let is_size = Words::of(size).has(&SIZES);
    (is_size && (leaves || arm.shortens)).then_some(Resource::DataSize)
}

fn plain_statements(body: &[Stmt]) -> Vec<&Stmt> {
    let mut found = Vec::new();
    for statement in body {
        match statement {
            Stmt::Scope(inner) => found.extend(plain_statements(inner)),
            Stmt::Expr(_)
            | Stmt::Declare { .. }
            | Stmt::Return(..)
            | Stmt::Throw(..)
            | Stmt::Break => found.push(statement),
            _ => {}
        }
    }
    found
}

/// The greater and the lesser side of an ordering.
fn excess(condition: &Expr) -> Option<(&Expr, &Expr)> {
    let ExprKind::Binary(op, sides) = &condition.kind else { return None };
    match (op, &sides[..]) {
        (BinaryOp::Greater | BinaryOp::GreaterOrEqual, [more, less])
        | (BinaryOp::Less | BinaryOp::LessOrEqual, [less, more]) => Some((more, less)),
        (BinaryOp::And, parts) => excess(parts.last()?),
        _ => None,
    }
}

/// Nothing is called, so that reading it changes nothing. A number that is not known counts as
/// large if its name says that it bounds a size.
fn amount(cx: &mut Cx, bound: &Expr) -> Option<f64> {
    let known = match &bound.kind {
        ExprKind::Number(number) => Some(*number),
        ExprKind::Binary(BinaryOp::Multiply, factors) => {
            factors.iter().map(|it| amount(cx, it)).product()
        }
        ExprKind::Name(name) => match cx.variable(name, bound.span).by_default() {
            Value::Num(number) => Some(*number),
            // The caller sets it, or by default nobody does.
            other if other.is_tainted() || other.is_nil() => return None,
            _ => None,
        },
        _ => None,
    };
    let words = Words::of(bound);
    let is_named = words.has(&["max", "limit"]) && (words.has(&SIZES) || words.has(&["char"]));
    known.or(is_named.then_some(SMALLEST_CAP))
}

fn origins_of(cx: &Cx, expr: &Expr) -> Vec<Origin> {
    let variables = Words::of(expr).variables;
    let values: Vec<Value> =
        variables.iter().filter_map(|it| Some(cx.find_variable(it)?.1)).collect();
    cx.heap().origins_in(&values)
}

/// The names and texts in a piece of code, as lower-case letters.
#[derive(Default)]
struct Words {
    all: Vec<String>,
    variables: Vec<Name>,
    /// It keeps only a part of something.
    shortens: bool,
}

impl Words {
    fn of(expr: &Expr) -> Self {
        let mut words = Self::default();
        words.expr(expr);
        words
    }

    fn has(&self, parts: &[&str]) -> bool {
        self.all.iter().any(|word| parts.iter().any(|part| word.contains(part)))
    }

    fn add(&mut self, text: &str) {
        let letters = text.chars().filter(char::is_ascii_alphabetic);
        self.all.push(letters.map(|it| it.to_ascii_lowercase()).collect());
    }
}

impl Visitor<'_> for Words {
    fn expr(&mut self, expr: &Expr) {
        match &expr.kind {
            ExprKind::Name(name) => {
                self.add(name);
                self.variables.push(name.clone());
            }
            ExprKind::Member(_, text) | ExprKind::Str(text) => self.add(text),
            ExprKind::Number(429.0) => self.add("too many requests"),
            ExprKind::Assign(_, value) => self.shortens |= is_cut(value),
            _ => {}
        }
        within_expr(self, expr);
    }
}

fn is_cut(value: &Expr) -> bool {
    match &value.kind {
        ExprKind::Slice { .. } => true,
        ExprKind::Call { callee, .. } => {
            matches!(&callee.kind, ExprKind::Member(_, name) if CUTS.contains(&&**name))
        }
        ExprKind::Binary(BinaryOp::Add, parts) | ExprKind::Template(parts) => {
            parts.iter().any(is_cut)
        }
        _ => false,
    }
}
