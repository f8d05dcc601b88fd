//! Tools that are made from an OpenAPI document, by a framework or by the program's own code.

mod document;
mod generated;

use heck::ToSnakeCase;
use rustc_hash::FxHashMap;

use super::discovery;
use crate::eval::domain::ObjId;
use crate::eval::limits;
use crate::eval::rooms::Cx;
use crate::facts::{Effect, Item, Origin, host_of};
pub use generated::register_operations;

/// A converter of the program's own is evaluated, and names the tools. Its one handler often leaves
/// the request to a generic client, so a tool that is named after an operation gets it from there.
pub fn add_requests(cx: &mut Cx, first: ObjId, items: &mut [Item]) {
    let mut sharing: FxHashMap<_, usize> = FxHashMap::default();
    items.iter().for_each(|item| *sharing.entry(item.handler).or_default() += 1);
    let lacks_request = |item: &Item| {
        item.is_named_tool()
            && sharing[&item.handler] > 1
            && item.effects.iter().all(|it| it.http_method().is_none())
    };
    if !items.iter().any(lacks_request) {
        return;
    }
    let mut by_name = FxHashMap::default();
    for document in document::documents_since(cx, first).iter().take(limits::DOCUMENTS) {
        discovery::start_up(cx, limits::CALLBACK_STEPS, false, |cx| {
            let base = document.base(cx);
            for operation in document.operations(cx).0 {
                let spelled = format!("{} {}", operation.method, operation.path);
                for name in operation.id.iter().chain([&spelled]) {
                    by_name
                        .insert(name.to_snake_case(), operation.request(&base, Default::default()));
                }
            }
        });
    }
    for item in items.iter_mut().filter(|item| lacks_request(item)) {
        // A converter may put words of its own in front.
        let name = item.name.to_snake_case();
        let mut endings = std::iter::successors(Some(&*name), |it| Some(it.split_once('_')?.1));
        if let Some(request) = endings.find_map(|ending| by_name.get(ending)) {
            add_request(
                item,
                Effect { span: item.handler.unwrap_or(item.span), ..request.clone() },
            );
        }
    }
}

fn add_request(item: &mut Item, request: Effect) {
    item.result_origins.push(Origin::Network(host_of(&request.target).map(str::to_owned)));
    item.result_origins.sort();
    item.result_origins.dedup();
    item.used_params = item.params.iter().map(|param| param.name.clone()).collect();
    item.effects.push(request);
}
