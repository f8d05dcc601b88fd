//! The conformance table, and what a server asks of its callers.

use serde::Serialize;

use super::inert::{Inert, Scrubber};
use super::model::Place;
use crate::catalogue::{self, Reference};
use crate::facts::exposure::Defence;
use crate::facts::{Server, TransportKind};
use crate::finding::{Conformance, Mark};

#[derive(Clone, Debug, Serialize)]
pub struct Requirement {
    /// Index into `servers`.
    pub server: usize,
    pub reference: &'static Reference,
    /// `pass`, `fail` or `not determined`.
    pub result: &'static str,
    pub evidence: Inert,
    pub location: Option<Place>,
}

pub fn describe(rows: &[Conformance], scrubber: &Scrubber) -> Vec<Requirement> {
    let describe = |row: &Conformance| {
        Some(Requirement {
            server: row.server,
            reference: catalogue::reference(row.requirement)?,
            result: match row.mark {
                Mark::Pass => "pass",
                Mark::Fail => "fail",
                Mark::Warn | Mark::Unknown => "not determined",
            },
            evidence: scrubber.text(&row.evidence),
            location: row.span.map(|span| scrubber.place(span)),
        })
    };
    rows.iter().filter_map(describe).collect()
}

/// What stands before every handler, judged by the weakest route.
pub fn authentication(server: &Server) -> &'static str {
    let routes = server.exposure.listeners.iter().flat_map(|it| &it.routes);
    let is_stdio_only = !server.transports.is_empty()
        && server.transports.iter().all(|it| it.kind == TransportKind::Stdio);
    let ranked = routes.map(|route| match route.auth {
        Defence::Absent(None) => (0, "none over HTTP"),
        Defence::Absent(Some(_)) => (1, "off by default over HTTP"),
        Defence::Doubtful(_) | Defence::Unjudged(_) => (2, "not determined"),
        Defence::Present(_) => (3, "a credential is required over HTTP"),
    });
    let otherwise = if is_stdio_only { "not needed on stdio" } else { "not determined" };
    ranked.min().map_or(otherwise, |(_, words)| words)
}
