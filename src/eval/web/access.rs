//! Whether handlers can tell who calls them and with which scopes, or can verify what they are
//! given back.
//!
//! A check often lies behind a look-up that finds nothing in a traced run. So this asks what a
//! handler can reach, and not what it was seen to do.

use super::request::Outcome;
use super::role_of;
use crate::eval::domain::Value;
use crate::eval::limits;
use crate::eval::rooms::Cx;
use crate::facts::exposure::names_a_user;
use crate::facts::{EffectKind, Item, Server};
use crate::models::{Gives, Model, Role};

const GRANTS: [&str; 8] =
    ["scope", "scopes", "scp", "role", "roles", "permissions", "claims", "groups"];
/// What middleware reads to learn which tool is called.
const PARTS_OF_A_CALL: [&str; 3] = ["params", "fastmcp_context", "tools"];
/// What SDKs hand to a handler besides its arguments.
const CONTEXTS: [&str; 3] = ["mcp:Context()", "mcp:Request()", "context:Context()"];

fn names_a_grant(name: &str) -> bool {
    GRANTS.iter().any(|it| name.eq_ignore_ascii_case(it))
}

fn tells_of_caller(model: &Model) -> bool {
    model.gives == Some(Gives::Headers)
        || matches!(
            role_of(model),
            Some(Role::Caller | Role::Kept | Role::Token | Role::Request | Role::Headers)
        )
}

fn reads_context(model: &Model) -> bool {
    matches!(role_of(model), Some(Role::Caller | Role::Kept | Role::Token | Role::Request))
}

fn verifies(model: &Model) -> bool {
    matches!(role_of(model), Some(Role::Unseal | Role::Decode | Role::Compare))
}

/// Hooks and other code that was not traced may read it too, so the text is searched as well.
pub fn may_read_context(cx: &mut Cx, servers: &[Server]) -> bool {
    let readers = cx.models().iter().filter(|it| role_of(it) == Some(Role::Kept));
    // Every mapping has a `get`.
    let names = readers.flat_map(|it| it.api.names()).filter(|it| *it != "get");
    let calls: Vec<String> = names.map(|it| format!(".{}(", it.to_lowercase())).collect();
    let calls: Vec<&str> = calls.iter().map(String::as_str).collect();
    cx.host.web.has_gate
        || servers.iter().any(|server| {
            let handlers = server.items.iter().map(|it| handler_of(cx, it));
            let Some(mut code) = handlers.collect::<Option<Vec<_>>>() else { return true };
            code.extend(CONTEXTS.map(|it| cx.instance_of(it, None, server.span)));
            super::project_says(cx, server.span, &calls)
                || cx.can_reach(code, false, limits::ACCESS_SEARCH, reads_context)
        })
}

pub fn survey_access(cx: &mut Cx, server: &mut Server) {
    let has_users = server.exposure.has_users();
    let mut checks_scopes = cx.host.web.has_gate;
    for item in &mut server.items {
        for store in &mut item.access.stores {
            store.may_expire |= cx.host.web.pruned.contains(&store.table);
        }
        let reads_records = !item.access.lookups.is_empty()
            || !item.access.selections.is_empty()
            || item.effects.iter().any(|it| it.kind == EffectKind::Database);
        if !has_users && item.access.request_state.is_none() {
            continue;
        }
        let Some(handler) = handler_of(cx, item) else { continue };
        if item.access.request_state.is_some()
            && (cx.host.web.seals_state
                || cx.can_reach(vec![handler.clone()], false, limits::ACCESS_SEARCH, verifies))
        {
            item.access.request_state = None;
        }
        checks_scopes =
            checks_scopes || has_users && may_mention(cx, vec![handler.clone()], names_a_grant);
        item.access.ignores_caller =
            has_users && reads_records && !may_know_caller(cx, handler, item);
    }
    server.exposure.handlers_may_check_scopes = checks_scopes;
}

fn handler_of(cx: &Cx, item: &Item) -> Option<Value> {
    Some(cx.host.registry.entry_of(item)?.handler.as_ref()?.function.clone())
}

fn may_know_caller(cx: &mut Cx, handler: Value, item: &Item) -> bool {
    // A server that is made for each request has its user in a variable, so names count too.
    let is_stated = |name: &str| item.params.iter().any(|param| param.name == name);
    let mut given: Vec<Value> = CONTEXTS.map(|it| cx.instance_of(it, None, item.span)).into();
    given.push(handler.clone());
    may_mention(cx, vec![handler], |name| names_a_user(name) && !is_stated(name))
        || cx.can_reach(given, false, limits::ACCESS_SEARCH, tells_of_caller)
}

/// Whether a route or middleware reads the scopes, and also reads the call or picks the tools.
pub fn routes_check_scopes(cx: &mut Cx, survey: &Outcome) -> bool {
    survey.functions.iter().any(|function| {
        let code = || vec![Value::Func(function.clone())];
        let is_about_call =
            |name: &str| PARTS_OF_A_CALL.iter().any(|it| name.eq_ignore_ascii_case(it));
        may_mention(cx, code(), names_a_grant)
            && (function.code.name.as_ref().is_some_and(|it| it.contains("tool"))
                || may_mention(cx, code(), is_about_call)
                || cx.can_reach(code(), false, limits::ACCESS_SEARCH, |it| it.register.is_some()))
    })
}

/// Whether these functions, or those that they can call, read a member with such a name.
pub fn may_mention(cx: &mut Cx, code: Vec<Value>, is_it: impl Fn(&str) -> bool) -> bool {
    let members = cx.members_reached(code, limits::ACCESS_SEARCH);
    members.is_none_or(|members| members.iter().any(|name| is_it(name)))
}
