//! Which of a server's calls are bounded in rate, time or size.

use crate::facts::exposure::{Cap, Resource};
use crate::facts::{Item, Server};
use crate::finding::{ObservationKind, Results};
use crate::source::Span;

pub fn observe(server: &Server, index: usize, results: &mut Results) {
    let of_routes =
        server.exposure.listeners.iter().flat_map(|it| &it.routes).flat_map(|it| &it.caps);
    let of_items = server.items.iter().flat_map(|it| &it.access.caps);
    let mut seen: Vec<(Span, Resource)> = Vec::new();
    for &Cap { on, span } in server.exposure.caps.iter().chain(of_routes).chain(of_items) {
        let text = match on {
            Resource::Rate => "The rate of calls is limited.",
            Resource::RequestSize => "The size of a request is capped.",
            Resource::DataSize => "The size of a file, an answer or an output is capped.",
            Resource::Time => continue,
        };
        if !seen.contains(&(span, on)) {
            seen.push((span, on));
            results.observe(index, ObservationKind::Positive, span, text);
        }
    }
}

/// By its own handler, by the SDK, or on every HTTP route.
pub fn is_capped(server: &Server, item: &Item, on: Resource) -> bool {
    let has = |caps: &[Cap]| caps.iter().any(|it| it.on == on);
    let mut routes = server.exposure.listeners.iter().flat_map(|it| &it.routes).peekable();
    has(&item.access.caps)
        || has(&server.exposure.caps)
        || routes.peek().is_some() && routes.all(|it| has(&it.caps))
}
