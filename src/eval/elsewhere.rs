//! Code that does a server's work in another process, which evaluation does not follow.

use rustc_hash::FxHashMap;

use super::limits;
use crate::facts::{Analysis, EffectKind, Item};
use crate::gap::{Gap, LIST_TOOLS, READ_OR_DISABLE, Weight};
use crate::ir::walk::{Visitor, within_expr};
use crate::ir::{Arg, Expr, ExprKind, Name};
use crate::link::Program;
use crate::source::{FileId, Span};

const LOOPBACK: [&str; 4] = ["127.0.0.1", "localhost", "0.0.0.0", "[::1]"];
/// The headers that only a client of a remote MCP server sends.
const CLIENT_HEADERS: [&str; 2] = ["mcp-session-id", "mcp-protocol-version"];

pub fn gaps(program: &Program, analysis: &Analysis) -> Vec<Gap> {
    if analysis.servers.is_empty() {
        program.own_files().iter().filter_map(|file| relay(program, *file)).collect()
    } else {
        backends(program, analysis)
    }
}

/// The files that declare a route to which a tool sends its requests on this host. If they do the
/// work of most tools, the review is incomplete without them.
fn backends(program: &Program, analysis: &Analysis) -> Vec<Gap> {
    let mut callers = FxHashMap::default();
    for item in analysis.servers.iter().flat_map(|server| &server.items) {
        let requests = item.effects.iter().filter(|effect| effect.kind == EffectKind::Network);
        for (path, request) in requests.filter_map(|it| Some((local_path(&it.target)?, it))) {
            if callers.len() < limits::BACKEND_PATHS {
                callers.entry(path).or_insert((&item.name, request.span.file));
            }
        }
    }
    let items = || analysis.servers.iter().flat_map(|server| &server.items);
    let backend = |&file: &FileId| {
        let text = &program.sources[file].text;
        callers.keys().find(|path| text.contains(**path))?;
        let routes = Signs::of(program, file)?.routes;
        let mut called = routes.iter().filter_map(|(path, span)| {
            let (tool, _) = callers.get(&**path).filter(|(_, from)| *from != file)?;
            Some((tool, *span))
        });
        let (tool, span) = called.next()?;
        let more = match called.count() {
            0 => String::new(),
            count => format!(" (and {count} more routes here)"),
        };
        let reason = format!(
            "`{tool}` sends requests to this route{more}, and the code behind it was not analysed"
        );
        let is_served = |path: &str| routes.iter().any(|(own, _)| **own == *path);
        let depends = |item: &&Item| {
            item.effects.iter().filter_map(|it| local_path(&it.target)).any(is_served)
        };
        let tools: Vec<_> = items().filter(depends).map(|item| &item.name).collect();
        let weight = Weight::blocking_if(tools.len() * 2 >= items().count(), Weight::Open);
        Some(Gap::at(program.sources, span, weight, reason, READ_OR_DISABLE).for_tools(tools))
    };
    program.own_files().iter().filter_map(backend).collect()
}

fn local_path(url: &str) -> Option<&str> {
    let rest = url.split_once("://")?.1;
    let (authority, path) = rest.split_at(rest.find('/')?);
    let is_local = |host: &&str| {
        authority.strip_prefix(*host).is_some_and(|port| port.is_empty() || port.starts_with(':'))
    };
    path.split('?').next().filter(|path| path.len() > 1 && LOOPBACK.iter().any(is_local))
}

/// A program that reads messages from its input and speaks as a client of a remote server.
fn relay(program: &Program, file: FileId) -> Option<Gap> {
    if !program.sources[file].text.contains("jsonrpc") {
        return None;
    }
    let signs = Signs::of(program, file)?;
    let reason = "this relays messages to a remote MCP server, whose tools exist only at run time: review a saved tool list instead";
    let span = signs.client_header.filter(|_| signs.reads_input)?;
    Some(Gap::at(program.sources, span, Weight::Open, reason, LIST_TOOLS).hiding_surface())
}

#[derive(Default)]
struct Signs {
    /// Each path that is given to a decorator, or to a call together with a handler.
    routes: Vec<(Name, Span)>,
    client_header: Option<Span>,
    reads_input: bool,
}

impl Signs {
    fn of(program: &Program, file: FileId) -> Option<Self> {
        let mut signs = Self::default();
        signs.block(&program.module(file)?.body);
        Some(signs)
    }
}

impl Visitor<'_> for Signs {
    fn expr(&mut self, expr: &Expr) {
        use ExprKind as E;
        match &expr.kind {
            E::Call { callee, args, .. } => {
                let is_handler =
                    |it: &Expr| matches!(it.kind, E::Function(_) | E::Name(_) | E::Member(..));
                let path = match (&callee.kind, &args[..]) {
                    (E::Call { args, .. }, _) => args.first(),
                    (_, [path, .., Arg::Plain(last)]) if is_handler(last) => Some(path),
                    _ => None,
                };
                if let Some(Expr { kind: E::Str(path), span }) = path.map(Arg::value) {
                    self.routes.push((path.clone(), *span));
                }
            }
            E::Str(text) if CLIENT_HEADERS.iter().any(|it| it.eq_ignore_ascii_case(text)) => {
                self.client_header.get_or_insert(expr.span);
            }
            E::Member(_, name) => self.reads_input |= name.eq_ignore_ascii_case("stdin"),
            _ => {}
        }
        within_expr(self, expr);
    }
}
