//! On a server with several users: whether a caller is held to its own records and its own scopes.

use crate::facts::exposure::{Lookup, names_a_record, names_a_user};
use crate::facts::{Effect, EffectKind, Item, Origin, Server};
use crate::finding::Finding;
use crate::rules::behaviour::actions::change;
use crate::rules::shared::{grouped, handler_of, tools};
use crate::severity::Severity;

pub fn check(server: &Server) -> Vec<Finding> {
    let unowned = server.items.iter().filter_map(|item| missing_owner_check(server, item));
    unowned.chain(unenforced_scopes(server)).collect()
}

/// The look-ups of a handler in tables that all callers share.
pub fn shared_lookups<'s>(server: &'s Server, item: &'s Item) -> impl Iterator<Item = &'s Lookup> {
    let factories = &server.exposure.factories;
    item.access.lookups.iter().filter(move |it| !factories.iter().any(|made| made.holds(it.table)))
}

fn missing_owner_check(server: &Server, item: &Item) -> Option<Finding> {
    if !item.access.ignores_caller {
        return None;
    }
    let from_table = shared_lookups(server, item).find(|it| holds_records(server, item, it));
    let selects = |effect: &Effect| Some((effect.span, selecting_argument(effect, item)?));
    let from_table = from_table.map(|it| (it.span, it.argument.clone()));
    let (span, argument) = (from_table.or_else(|| item.effects.iter().find_map(selects)))
        .or_else(|| item.access.selections.first().cloned())?;
    let title =
        format!("`{}` picks a record by `{argument}` and does not ask whose it is", item.name);
    let link = "whether records belong to one user, and whether their store enforces that, was not worked out";
    let finding = Finding::new("missing-owner-check", Severity::Medium, span, title)
        .with_step(handler_of(item), format!("argument `{argument}`"))
        .with_step(span, "selects a record, whoever the caller is");
    Some(finding.with_tool(&item.name).with_doubt(link))
}

/// A cache is filled by the handler that reads it, under the same key.
fn holds_records(server: &Server, reader: &Item, lookup: &Lookup) -> bool {
    let stores =
        |item: &Item| item.access.stores.iter().find(|it| it.table == lookup.table).cloned();
    let is_cache = stores(reader).is_some();
    let mut entries = server.items.iter().filter_map(stores);
    lookup.has_owners || entries.any(|it| it.is_minted || it.holds_input && !is_cache)
}

/// The argument by which a query picks one record, when it is not also held to a user.
fn selecting_argument(query: &Effect, item: &Item) -> Option<String> {
    if query.kind != EffectKind::Database {
        return None;
    }
    let words = query.target.split(|c: char| !c.is_alphanumeric() && c != '_');
    let mut columns: Vec<&str> = words.skip_while(|it| !it.eq_ignore_ascii_case("where")).collect();
    // A prepared statement is given its values later, but a filter holds them.
    let mut arguments: Vec<&String> = item.used_params.iter().collect();
    if columns.is_empty() && query.api.to_lowercase().ends_with("one") {
        columns.extend(query.options.iter().map(|(key, _)| key.as_str()));
        arguments.retain(|it| query.carries.contains(&Origin::Argument(it.to_string())));
    }
    let letters = |name: &str| name.to_lowercase().replace('_', "");
    let is_stated = |column: &str| arguments.iter().any(|it| letters(it) == letters(column));
    if !columns.iter().any(|it| names_a_record(it))
        || columns.iter().any(|it| names_a_user(it) && !is_stated(it))
    {
        return None;
    }
    arguments.into_iter().find(|it| names_a_record(it)).cloned()
}

/// One grant is enough for a server whose tools all read, or all write.
fn unenforced_scopes(server: &Server) -> Option<Finding> {
    let exposure = &server.exposure;
    if !exposure.has_users()
        || exposure.handlers_may_check_scopes
        || exposure.listeners.iter().any(|it| it.may_check_scopes)
    {
        return None;
    }
    let note = |tool: &Item| {
        let changes =
            tool.effects.iter().filter_map(|it| change(it, tool)).find(|it| it.is_certain);
        let declared =
            (tool.annotations.destructive == Some(true)).then(|| "is marked destructive".into());
        changes.map(|it| it.phrase).or(declared)
    };
    let writers: Vec<_> = tools(server).filter_map(|tool| Some((tool, note(tool)?))).collect();
    if writers.len() == tools(server).count() {
        return None;
    }
    let title = "A token that may read may also change things: no tool checks a scope";
    let finding = grouped("unenforced-scope", Severity::Low, title, writers)?;
    Some(finding.with_doubt("a gateway in front, or the service behind, may check scopes"))
}
