//! Passes the values of a query as bound parameters.

use super::call::Call;
use super::code::{Code, name, root_variable};
use super::knowledge::{Driver, KNOWLEDGE, Passing};
use super::site::{Site, is_number};
use super::statement::{self, Slot};
use super::text::{Piece, pieces};
use super::{after, before, replace};
use crate::finding::{Edit, Patch};
use crate::ir::{Expr, ExprKind};
use crate::rules::Context;
use crate::source::{Language, Span};

pub fn bind_values<'p>(code: &Code<'p>, site: &Site, context: &Context) -> Option<Patch> {
    let call = Call::at(code, site.span)?;
    let driver = driver(code, site, context)?;
    driver.methods.iter().find(|it| call.method().is_some_and(|(_, own)| own == *it))?;
    let at = if code.is_go() { call.args.len().checked_sub(1)? } else { 0 };
    let argument = call.positional(at)?;
    // Anything else after the statement may be its values.
    call.values().skip(at + 1).all(|it| matches!(it.kind, ExprKind::Function(_))).then_some(())?;

    let built = code.private_value(argument)?;
    let pieces = pieces(code, built).filter(|pieces| site.gets_bare_values(pieces))?;
    let statement = statement::read(&pieces)?;
    let mut values = pieces.iter().filter_map(Piece::value);
    if name(argument).is_some() && !values.all(|value| means_the_same(code, value, argument)) {
        return None;
    }
    let values: Option<Vec<_>> = statement.slots.iter().map(|it| spelt(code, site, it)).collect();
    let mut sql = String::new();
    for (at, text) in statement.texts.iter().enumerate() {
        match &*driver.placeholder {
            _ if at == 0 => {}
            "$" => sql += &format!("${at}"),
            placeholder => sql += placeholder,
        }
        // Drivers with this placeholder format the statement once it has values.
        sql += &if driver.placeholder == "%s" { text.replace('%', "%%") } else { text.clone() };
    }
    let mut edits = vec![
        replace(built.span, code.literal(&sql)),
        pass(code, driver, &call, argument, &values.filter(|it| !it.is_empty())?)?,
    ];
    code.settle_fmt(built, &mut edits)?;
    Some(Patch { summary: "Passes the values as bound parameters.".into(), edits })
}

/// The one that the sink is named after, or else the only one that the server imports.
fn driver(code: &Code, site: &Site, context: &Context) -> Option<&'static Driver> {
    let ecosystem = match code.module.language {
        Language::Go => "go",
        Language::Python => "pypi",
        Language::TypeScript | Language::JavaScript => "npm",
    };
    let drivers = || KNOWLEDGE.drivers.iter().filter(|driver| driver.ecosystem == ecosystem);
    let is_from = |driver: &Driver, path: &str| {
        let mut rests = driver.modules.iter().filter_map(|module| path.strip_prefix(module));
        rests.any(|rest| rest.is_empty() || rest.starts_with(['.', '/', '(']))
    };
    let api = &site.flows.first()?.1.api;
    if !api.starts_with("sql.") && !api.starts_with("database/sql.") {
        return drivers().find(|driver| is_from(driver, api));
    }
    let modules = context.analysis.loaded.iter().filter_map(|file| context.program.module(*file));
    let specifiers: Vec<_> = modules.flat_map(|module| &module.specifiers).collect();
    let mut imported = drivers().filter(|it| specifiers.iter().any(|path| is_from(it, path)));
    imported.next().filter(|_| imported.next().is_none())
}

/// Whether a value can move from where the statement is built to where it is run.
fn means_the_same<'p>(code: &Code<'p>, value: &'p Expr, there: &'p Expr) -> bool {
    let root = root_variable(value);
    let here = root.and_then(|root| code.index.variable(root)).filter(|it| !it.is_rewritten);
    let there = root.and_then(name).and_then(|name| code.index.visible(name, there));
    here.zip(there).is_some_and(|(here, there)| std::ptr::eq(here, there))
}

/// A value keeps its type: text if it was quoted, and otherwise a number or an id.
fn spelt<'p>(code: &Code<'p>, site: &Site, slot: &Slot<'p>) -> Option<String> {
    let values = slot.pieces.iter().filter_map(Piece::value);
    let params: Vec<_> = values.map(|value| site.argument(code, value)).collect::<Option<_>>()?;
    match (&slot.pieces[..], &params[..]) {
        ([Piece::Value(value)], [param]) => {
            let is_id =
                param.name == "id" || param.name.ends_with("_id") || param.name.ends_with("Id");
            let keeps_type = match (slot.is_quoted, is_number(param)) {
                (true, is_number) => !is_number && !slot.is_count,
                (false, is_number) => is_number || is_id && !slot.is_count,
            };
            keeps_type.then(|| code.source(value.span).to_owned())
        }
        (pieces, _) => {
            let is_text = |value| site.argument(code, value).is_some_and(|it| !is_number(it));
            Some(code.joined(pieces, is_text))
        }
    }
}

fn pass<'p>(
    code: &Code<'p>,
    driver: &Driver,
    call: &Call,
    statement: &Expr,
    values: &[String],
) -> Option<Edit> {
    let list = values.join(", ");
    let text = match driver.passing {
        Passing::Spread => format!(", {list}"),
        Passing::List if !code.is_python() => format!(", [{list}]"),
        Passing::List => format!(", ({list}{})", if values.len() == 1 { "," } else { "" }),
        Passing::Prepared => {
            let run = code.index.exprs.iter().find_map(|expr| {
                let run = Call::of(code, expr).filter(|run| run.args.is_empty())?;
                let (of, method) = run.method()?;
                (of.span == call.span && ["all", "get", "run", "iterate"].contains(&method))
                    .then_some(run.span)
            })?;
            return Some(before(Span { start: run.end - 1, ..run }, list));
        }
    };
    Some(after(statement.span, text))
}
