//! Code that does a server's work in another process, which evaluation does not follow.

use rustc_hash::FxHashMap;

use super::limits;
use crate::facts::{Analysis, EffectKind, Item};
use crate::gap::{Gap, READ_OR_DISABLE, Weight};
use crate::ir::walk::{Visitor, within_expr};
use crate::ir::{Arg, Expr, ExprKind, Name};
use crate::link::Program;
use crate::source::{FileId, Span};

const LOOPBACK: [&str; 4] = ["127.0.0.1", "localhost", "0.0.0.0", "[::1]"];

/// The files that declare a route to which a tool sends its requests on this host. If they do the
/// work of most tools, the review is incomplete without them.
pub fn backends(program: &Program, analysis: &Analysis) -> Vec<Gap> {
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

#[derive(Default)]
struct Signs {
    /// Each path that is given to a decorator, or to a call together with a handler.
    routes: Vec<(Name, Span)>,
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
        if let E::Call { callee, args, .. } = &expr.kind {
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

        within_expr(self, expr);
    }
}
