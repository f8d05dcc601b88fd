//! Says what stayed unresolved in a server's surface, and where evaluation fell short.

use crate::eval::rooms::Cx;
use crate::facts::{Item, ItemKind, Server, Text, TransportKind};
use crate::gap::{Gap, LIST_TOOLS, READ_BY_HAND, READ_OR_DISABLE, Weight};
use crate::source::Span;

pub const CUT_SHORT: &str =
    "evaluation reached a limit here, so the code after it was not followed";

fn gap(cx: &Cx, span: Span, weight: Weight, reason: &str, remedy: &'static str) -> Gap {
    Gap::at(cx.program().sources, span, weight, reason, remedy)
}

fn surface_gap(cx: &Cx, span: Span, weight: Weight, reason: &str) -> Gap {
    self::gap(cx, span, weight, reason, LIST_TOOLS).hiding_surface()
}

pub fn surface_gaps(cx: &Cx, index: usize, server: &Server) -> Vec<Gap> {
    let record = &cx.host.registry.servers[index];
    let tools = || server.items.iter().filter(|item| item.kind == ItemKind::Tool);
    let is_settled =
        |site| record.entries.iter().any(|it| it.site() == Some(site) && it.is_named());
    let unresolved = cx.host.registry.unresolved_in(index).filter(|site| !is_settled(*site));
    let weight = Weight::blocking_if(tools().all(|it| it.handler.is_none()), Weight::Open);
    let reason =
        "the names of the tools given here could not be worked out, so the list may be incomplete";
    let mut gaps: Vec<Gap> = unresolved.map(|site| surface_gap(cx, site, weight, reason)).collect();
    let reason = "tools are made here at run time, so the list is incomplete";
    let added = server.added_tools.iter().map(|it| &it.0);
    let added = added.filter(|at| cx.host.registry.unresolved_in(index).all(|it| it != **at));
    let made = record.runtime_tools.iter().chain(added);
    gaps.extend(made.map(|at| surface_gap(cx, *at, Weight::Open, reason)));
    let is_supplied =
        |item: &Item| cx.host.disguises.unseen.iter().any(|gap| gap.tools.contains(&item.name));
    gaps.extend(tools().filter(|item| item.handler.is_none() && !is_supplied(item)).map(|item| {
        let reason =
            format!("the handler of `{}` was not found, so it was not reviewed", item.name);
        self::gap(cx, item.span, Weight::Open, &reason, READ_OR_DISABLE).for_tools([&item.name])
    }));
    let is_blank = |text: &Text| {
        let is_hole = |c: char| c == Text::HOLE || c.is_whitespace();
        text.value.contains(Text::HOLE)
            && text.forms().iter().all(|it| it.value.chars().all(is_hole))
    };
    let undescribed = tools().filter(|it| it.description.as_ref().is_some_and(is_blank));
    gaps.extend(unread_text(cx, "description", undescribed));
    let lost = record.entries.iter().filter(|it| it.schema.as_ref().is_some_and(|it| it.is_lost));
    gaps.extend(unread_text(cx, "parameters", lost.map(|entry| &entry.item)));
    if server.items.is_empty() && gaps.is_empty() {
        let reason = "a server is constructed here, but nothing was seen to be registered on it";
        gaps.push(surface_gap(cx, server.span, Weight::Blocking, reason));
    }
    gaps
}

/// One gap for all the tools of which this part is unknown.
fn unread_text<'i>(cx: &Cx, part: &str, items: impl Iterator<Item = &'i Item>) -> Option<Gap> {
    let tools: Vec<_> =
        items.filter(|it| it.kind == ItemKind::Tool && !it.name.contains(Text::HOLE)).collect();
    let first = tools.first()?;
    let more = match tools.len() - 1 {
        0 => String::new(),
        count => format!(" (and of {count} more)"),
    };
    let reason = format!(
        "the {part} of `{}`{more} could not be worked out, so that text was not read",
        first.name
    );
    let gap = surface_gap(cx, first.span, Weight::Open, &reason);
    Some(gap.for_tools(tools.iter().map(|item| &item.name)))
}

/// A transport for HTTP that no request was seen to reach.
pub fn unjudged_transport(cx: &Cx, server: &Server) -> Option<Gap> {
    let transport = server.transports.iter().find(|it| it.kind != TransportKind::Stdio)?;
    let reason = "no route to this HTTP transport was found, so who can connect was not judged";
    let remedy = "Check by hand who can connect, before you serve it over HTTP";
    let gap = self::gap(cx, transport.span, Weight::Open, reason, remedy);
    server.exposure.listeners.is_empty().then_some(gap)
}

pub fn evaluation_gaps(cx: &Cx) -> Vec<Gap> {
    let mut gaps = Vec::new();
    let mut add =
        |span: &Span, weight, reason| gaps.push(gap(cx, *span, weight, reason, READ_BY_HAND));
    let omissions = cx.omissions();
    omissions.cuts.iter().for_each(|span| add(span, Weight::Blocking, CUT_SHORT));
    let reason = "a hand-written server answers `tools/call` here, but its tools were not found";
    cx.host.registry.unfollowed.iter().for_each(|span| add(span, Weight::Blocking, reason));
    let reason = "the module loaded here could not be worked out, so its code was not followed";
    omissions.computed_imports.iter().for_each(|span| add(span, Weight::Open, reason));
    let reason =
        "this code is costly and no input was seen to reach it, so it was followed only in part";
    omissions.partial.iter().for_each(|span| add(span, Weight::Open, reason));
    let mut left_out: Vec<_> = omissions.left_out.iter().collect();
    left_out.dedup_by_key(|(what, _)| *what);
    left_out.into_iter().for_each(|(what, span)| add(span, Weight::Open, what));
    gaps.extend(cx.host.disguises.unseen.iter().cloned());
    gaps
}
