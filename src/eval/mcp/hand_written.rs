//! Finds servers that speak the protocol without an SDK.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::import_graph::Imports;
use super::registry::{Handler, Record};
use super::sites::Site;
use super::{construction, discovery, relays};
use crate::eval::domain::{ObjId, Value};
use crate::eval::limits;
use crate::eval::rooms::Cx;
use crate::source::FileId;

/// A function that compares with `tools/call` is a server's own protocol loop, unless it is
/// part of a program with an SDK's server, which it then only wraps or logs.
pub fn find_hand_written(cx: &mut Cx, sites: &[Site], imports: &Imports, first: ObjId) {
    let mut servers: FxHashMap<FileId, usize> = FxHashMap::default();
    let mut with_table = FxHashSet::default();
    for site in sites {
        let file = site.span.file;
        let answers_list = sites.iter().any(|other| {
            (other.span.file, other.is_table) == (file, site.is_table)
                && &*other.name == "tools/list"
        });
        // The protocol's words in the bundle of a relay are those of the SDK's client.
        let is_bundled_client =
            relays::is_bridge(cx) && cx.program().sources[file].text.len() > limits::LARGE_FILE;
        if !answers_list || is_bundled_client || belongs_to_sdk_server(cx, file, imports) {
            continue;
        }
        let has_loop = |other: &Site| {
            other.span.file == file && !other.is_table && &*other.name == "tools/list"
        };
        if site.is_table && sites.iter().any(has_loop) {
            continue;
        }
        if site.is_table {
            if &*site.name == "tools/call"
                && with_table.insert(file)
                && !add_table(cx, site, imports, first)
            {
                cx.host.registry.unfollowed.push(site.span);
            }
            continue;
        }
        if !servers.contains_key(&file) {
            run_hosts(cx, file, imports);
        }
        let mut functions = site.functions.iter().rev().map(Arc::as_ptr);
        let Some(closure) = functions.find_map(|it| discovery::closure_of(cx, it)) else {
            continue;
        };
        let new_server = || construction::add_server(cx, None, site.span, true);
        let server = *servers.entry(file).or_insert_with(new_server);
        let handler = own_handler(closure.into(), site);
        cx.host.registry.servers[server].handlers.push((site.name.to_string(), handler));
    }
}

/// A table from methods to the functions that answer them. False if no such table was made.
fn add_table(cx: &mut Cx, site: &Site, imports: &Imports, first: ObjId) -> bool {
    run_hosts(cx, site.span.file, imports);
    // A table in a constructor is made with an instance.
    site.functions.last().and_then(|function| discovery::closure_of(cx, Arc::as_ptr(function)));
    let is_table = |id: &ObjId| {
        let answers =
            |method: &str| cx.heap()[*id].fields.get(method).is_some_and(Value::is_callable);
        cx.heap()[*id].span.file == site.span.file && answers("tools/list") && answers("tools/call")
    };
    let Some(table) = cx.heap().since(first).filter(is_table).last() else { return false };
    let server = construction::add_server(cx, None, site.span, true);
    for method in discovery::WIRE_METHODS {
        let handler = |function: &Value| (method.to_owned(), own_handler(function.clone(), site));
        let handler = cx.heap()[table].fields.get(method).map(handler);
        cx.host.registry.servers[server].handlers.extend(handler);
    }
    true
}

fn own_handler<'p>(function: Value, site: &Site) -> Handler<'p> {
    Handler { function, model: None, validates: false, confines_variables: false, span: site.span }
}

fn belongs_to_sdk_server(cx: &Cx, file: FileId, imports: &Imports) -> bool {
    let project = cx.program().project_of(file);
    let has_sdk = |record: &Record| {
        record.server.sdk.is_some()
            && (!record.entries.is_empty() || !record.handlers.is_empty())
            && cx.program().project_of(record.server.span.file) == project
    };
    let mut servers = cx.host.registry.servers.iter().filter(|it| has_sdk(it));
    // A bundle imports no SDK, and holds the SDK's own uses of the protocol's words.
    servers.clone().any(|it| it.server.span.file == file)
        || servers.next().is_some()
            && !imports.reaching([file]).is_disjoint(&cx.host.registry.imports.near_sdk)
}

/// Unless an entry point has loaded the loop, the files at the top of its imports stand for one.
fn run_hosts(cx: &mut Cx, file: FileId, imports: &Imports) {
    if !cx.loaded_modules().contains_key(&file) {
        let is_top = |it: &FileId| *it != file && !imports.importers.contains_key(it);
        let mut hosts: Vec<FileId> = imports.reaching([file]).into_iter().filter(is_top).collect();
        hosts.sort_unstable();
        hosts.truncate(limits::LOOP_HOSTS);
        hosts.into_iter().for_each(|host| discovery::run_entry(cx, host, None));
    }
    discovery::load(cx, file);
}
