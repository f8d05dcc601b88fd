//! One server that is built in several places, as when a package ships it in two bundles.

use std::borrow::Borrow;

use crate::facts::{Item, Server, TransportKind};

/// Joins the local servers that say the same to the model. What each copy does is kept.
pub fn joined(servers: Vec<Server>) -> Vec<Server> {
    let mut kept: Vec<Server> = Vec::new();
    for server in servers {
        match kept.iter_mut().find(|first| is_copy(first, &server)) {
            Some(first) => join(first, server),
            None => kept.push(server),
        }
    }
    kept
}

/// Each way in over HTTP has checks of its own, so such servers stay apart.
fn is_copy(a: &Server, b: &Server) -> bool {
    let is_local = |it: &Server| {
        !it.transports.is_empty() && it.transports.iter().all(|it| it.kind == TransportKind::Stdio)
    };
    let instructions = |it: &Server| it.instructions.as_ref().map(|text| text.value.clone());
    a.name.is_some()
        && (&a.name, a.language, a.items.len()) == (&b.name, b.language, b.items.len())
        && !a.items.is_empty()
        && is_local(a)
        && is_local(b)
        && instructions(a) == instructions(b)
        && a.instructions.iter().chain(&b.instructions).all(|it| it.variants.is_empty())
        && by_name(&a.items).into_iter().zip(by_name(&b.items)).all(|(a, b)| says_the_same(a, b))
}

/// Copies need not register their tools in one order.
fn by_name<I: Borrow<Item>>(items: impl IntoIterator<Item = I>) -> Vec<I> {
    let mut items = Vec::from_iter(items);
    items.sort_by_cached_key(|it| (it.borrow().kind, it.borrow().name.clone()));
    items
}

fn says_the_same(a: &Item, b: &Item) -> bool {
    let outline = |it: &Item| {
        let marks = (it.kind, it.annotations, it.unlisted, it.handler.is_some());
        let params: Vec<_> = it.all_params().into_iter().map(|param| param.name.clone()).collect();
        let forms = it.texts().flat_map(|text| text.forms());
        let texts: Vec<_> = forms.map(|form| (form.value.clone(), form.origins.clone())).collect();
        (marks, it.uri.clone(), it.enabled_by.clone(), params, texts)
    };
    a.name == b.name && outline(a) == outline(b)
}

fn join(first: &mut Server, copy: Server) {
    add(&mut first.entry_points, copy.entry_points);
    add(&mut first.added_tools, copy.added_tools);
    add(&mut first.startup, copy.startup);
    first.environment.extend(copy.environment);
    first.environment.sort();
    first.environment.dedup_by(|a, b| a.0 == b.0);
    first.roots_requested = first.roots_requested.or(copy.roots_requested);
    for (item, copy) in by_name(&mut first.items).into_iter().zip(by_name(copy.items)) {
        item.dependence = None;
        item.flows.extend(copy.flows);
        item.losses.extend(copy.losses);
        add(&mut item.effects, copy.effects);
        add(&mut item.handoffs, copy.handoffs);
        add(&mut item.calls, copy.calls);
        add(&mut item.listed_when, copy.listed_when);
        add(&mut item.result_texts, copy.result_texts);
        add(&mut item.result_origins, copy.result_origins);
        add(&mut item.used_params, copy.used_params);
        add(&mut item.other_texts, copy.other_texts);
        item.coverage.functions.extend(copy.coverage.functions);
    }
}

fn add<T: PartialEq>(list: &mut Vec<T>, mut more: Vec<T>) {
    more.retain(|it| !list.contains(it));
    list.append(&mut more);
}
