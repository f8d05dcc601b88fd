//! Which code is known to run, and for which tools.

use std::collections::{BTreeMap, BTreeSet};

use crate::facts::Analysis;
use crate::ir::Function;
use crate::source::Span;

#[derive(Default)]
pub struct Running<'a> {
    /// The functions that handlers enter, each with those handlers' names.
    handled: BTreeMap<Span, Vec<&'a str>>,
    /// Where servers are made, filled and served.
    set_up: BTreeSet<Span>,
}

impl<'a> Running<'a> {
    pub fn of(analysis: &'a Analysis) -> Self {
        let mut running = Self::default();
        for server in &analysis.servers {
            running.set_up.insert(server.span);
            running.set_up.extend(server.transports.iter().map(|transport| transport.span));
            for item in &server.items {
                running.set_up.insert(item.span);
                // A syntax error in a registration may be why its handler was not found.
                let own = item.handler.unwrap_or(item.span);
                for function in item.coverage.functions.iter().chain([&own]) {
                    running.handled.entry(*function).or_default().push(&item.name);
                }
            }
        }
        running
    }

    /// The handlers that run a function which holds this place, or ends where it starts.
    pub fn tools_at(&self, place: Span) -> BTreeSet<&'a str> {
        let (first, last) = (Span { start: 0, end: 0, ..place }, Span { end: u32::MAX, ..place });
        let around = self.handled.range(first..=last).filter(|(it, _)| it.end >= place.start);
        around.flat_map(|(_, tools)| tools).copied().collect()
    }

    pub fn sets_up(&self, function: &Function) -> bool {
        let span = function.span;
        let within = Span { end: 0, ..span }..Span { start: span.end, end: 0, ..span };
        matches!(function.name.as_deref(), Some("main" | "init"))
            || span.start <= span.end && self.set_up.range(within).next().is_some()
    }
}
