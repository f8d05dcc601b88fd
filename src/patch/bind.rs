//! Has a listener bind to loopback by default.

use super::call::Call;
use super::code::{Code, MAX_HOPS, name, string};
use super::{after, replace};
use crate::facts::Server;
use crate::facts::exposure::{Bind, Defence};
use crate::finding::{Edit, Patch};
use crate::ir::{Arg, BinaryOp, Entry, Expr, ExprKind, UnaryOp};
use crate::rules::Context;
use crate::source::Span;

const LOOPBACK: &str = "127.0.0.1";
const HOST_KEYS: [&str; 3] = ["host", "hostname", "Addr"];
/// Inside a container or on a hosting service, nothing can reach loopback.
const DEPLOYMENT_FILES: [&str; 5] =
    ["dockerfile", "containerfile", "docker-compose", "procfile", "fly.toml"];

pub fn to_loopback(code: &Code, span: Span, server: &Server, context: &Context) -> Option<Patch> {
    let listener = server.exposure.listeners.iter().find(|listener| listener.span == span)?;
    // One that asks for a credential is meant to be reached from elsewhere.
    let is_local = listener.routes.iter().all(|route| route.auth == Defence::Absent(None));
    let is_deployed = context.program.sources.iter().any(|(_, file)| {
        let name = file.path.rsplit('/').next().unwrap_or_default().to_lowercase();
        DEPLOYMENT_FILES.iter().any(|it| name.contains(it))
    });
    if listener.bind != Bind::Everywhere || !is_local || is_deployed {
        return None;
    }
    let call = Call::at(code, span)?;
    let receiver = call.method().map(|(receiver, _)| receiver);
    let mut given = call.values().chain(receiver);
    let edit = match given.find_map(|value| wildcard(code, value, MAX_HOPS)) {
        Some(literal) => narrow(code, literal),
        None => add_host(code, &call),
    }?;
    let summary = format!("Listens on `{LOOPBACK}`, so that other machines can no longer connect.");
    Some(Patch { summary, edits: vec![edit] })
}

/// The literal that makes an address mean every interface, followed into defaults and options.
fn wildcard<'p>(code: &Code<'p>, expr: &'p Expr, hops: usize) -> Option<&'p Expr> {
    let inner = |expr| wildcard(code, expr, hops.checked_sub(1)?);
    let is_host = |key: &str| HOST_KEYS.contains(&key);
    match &expr.kind {
        ExprKind::Str(text) => {
            let has_no_host = code.is_go() && text.starts_with(':') && !text.starts_with("::");
            (has_no_host || &**text == "::" || text.split(':').next() == Some("0.0.0.0"))
                .then_some(expr)
        }
        ExprKind::Name(_) => inner(code.value(expr)?),
        ExprKind::Unary(UnaryOp::AddressOf | UnaryOp::Dereference, of) => inner(of),
        ExprKind::Binary(BinaryOp::Add, parts) => inner(parts.first()?),
        ExprKind::Binary(BinaryOp::Or | BinaryOp::Coalesce, parts) => inner(parts.last()?),
        ExprKind::Record(entries) => inner(entries.iter().find_map(|entry| match entry {
            Entry::Pair(key, value) if string(key).is_some_and(is_host) => Some(value),
            _ => None,
        })?),
        ExprKind::Composite { entries, .. } => {
            inner(&entries.iter().find(|it| it.0.as_ref().and_then(name).is_some_and(is_host))?.1)
        }
        ExprKind::Call { callee, args, .. } => {
            let at = match code.library_name(callee).as_deref() {
                Some("fmt.Sprintf") => 0,
                Some("os.getenv" | "os.environ.get" | "flag.String") => 1,
                _ => args.iter().position(|it| matches!(it, Arg::Named(key, _) if is_host(key)))?,
            };
            inner(args.get(at)?.value())
        }
        _ => None,
    }
}

fn narrow(code: &Code, literal: &Expr) -> Option<Edit> {
    let text = string(literal)?;
    let port = if text == "::" { "" } else { text.trim_start_matches("0.0.0.0") };
    Some(replace(literal.span, code.literal(&format!("{LOOPBACK}{port}"))))
}

/// Node's `listen(port)` and `listen(port, callback)`.
fn add_host<'p>(code: &Code<'p>, call: &Call<'p>) -> Option<Edit> {
    let port = call.positional(0)?;
    let is_options = |it: &Expr| matches!(it.kind, ExprKind::Record(_));
    let is_port = match &code.value(port).unwrap_or(port).kind {
        ExprKind::Number(_) => true,
        _ if is_options(code.value(port).unwrap_or(port)) => false,
        _ => code.source(port.span).to_lowercase().contains("port"),
    };
    let is_listen = call.method()?.1 == "listen" && !code.is_python();
    let has_no_host = call.values().skip(1).all(|it| matches!(it.kind, ExprKind::Function(_)));
    (is_listen && is_port && has_no_host)
        .then(|| after(port.span, format!(", {}", code.literal(LOOPBACK))))
}
