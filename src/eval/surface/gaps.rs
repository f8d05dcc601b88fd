//! Says what stayed unresolved in a server's surface, and where evaluation fell short.

use crate::eval::machine::Machine;
use crate::facts::{Item, ItemKind, Server, Text, TransportKind};
use crate::source::{Gap, Span};

impl Machine<'_> {
    fn gap(&self, span: Span, reason: String, blocking: bool) -> Gap {
        let file = &self.program.sources[span.file];
        Gap { path: file.path.clone(), line: Some(file.line_of(span.start).0), reason, blocking }
    }

    pub(super) fn surface_gaps(&self, index: usize, server: &Server) -> Vec<Gap> {
        let record = &self.registry.servers[index];
        let has_tools =
            server.items.iter().any(|item| item.kind == ItemKind::Tool && item.handler.is_some());
        let is_settled = |site: &Span| {
            record.entries.iter().any(|entry| {
                entry.handler.as_ref().is_some_and(|handler| handler.span == *site)
                    && !entry.item.name.contains(Text::HOLE)
            })
        };
        let unresolved = self
            .registry
            .unresolved
            .iter()
            .filter(|(own, site)| *own == index && !is_settled(site));
        let mut gaps: Vec<Gap> = unresolved.map(|(_, site)| self.gap(*site, "the names of the tools given here could not be worked out, so the list may be incomplete".into(), !has_tools)).collect();
        gaps.extend(record.runtime_tools.iter().map(|site| {
            self.gap(
                *site,
                "tools are made here at run time, so the list is incomplete".into(),
                false,
            )
        }));
        let unreviewed = server
            .items
            .iter()
            .filter(|item| item.handler.is_none() && item.kind == ItemKind::Tool);
        gaps.extend(unreviewed.map(|item| {
            self.gap(
                item.span,
                format!("the handler of `{}` was not found, so it was not reviewed", item.name),
                false,
            )
        }));
        let is_blank = |text: &Text| {
            let is_hole = |c: char| c == Text::HOLE || c.is_whitespace();
            text.value.contains(Text::HOLE)
                && text.forms().iter().all(|it| it.value.chars().all(is_hole))
        };
        let undescribed =
            server.items.iter().filter(|it| it.description.as_ref().is_some_and(is_blank));
        gaps.extend(self.unread_text("description", undescribed));
        let lost =
            record.entries.iter().filter(|it| it.schema.as_ref().is_some_and(|it| it.is_lost));
        gaps.extend(self.unread_text("parameters", lost.map(|entry| &entry.item)));
        if server.items.is_empty() && gaps.is_empty() {
            gaps.push(self.gap(
                server.span,
                "a server is constructed here, but nothing was seen to be registered on it".into(),
                true,
            ));
        }
        gaps
    }

    /// One gap for all the tools of which this part is unknown.
    fn unread_text<'i>(&self, part: &str, items: impl Iterator<Item = &'i Item>) -> Option<Gap> {
        let mut tools =
            items.filter(|it| it.kind == ItemKind::Tool && !it.name.contains(Text::HOLE));
        let first = tools.next()?;
        let more = match tools.count() {
            0 => String::new(),
            count => format!(" (and of {count} more)"),
        };
        let reason = format!(
            "the {part} of `{}`{more} could not be worked out, so that text was not read",
            first.name
        );
        Some(self.gap(first.span, reason, false))
    }

    /// A transport for HTTP that no request was seen to reach.
    pub fn unjudged_transport(&self, server: &Server) -> Option<Gap> {
        let transport = server.transports.iter().find(|it| it.kind != TransportKind::Stdio)?;
        let reason = "no route to this HTTP transport was found, so who can connect was not judged";
        server.exposure.listeners.is_empty().then(|| self.gap(transport.span, reason.into(), false))
    }

    pub(super) fn evaluation_gaps(&self) -> Vec<Gap> {
        let exhausted = self.registry.exhausted.iter().map(|span| {
            self.gap(
                *span,
                "evaluation reached a limit here, so the code after it was not followed".into(),
                true,
            )
        });
        let computed = self.modules.computed.iter().map(|span| {
            self.gap(
                *span,
                "the module loaded here could not be worked out, so its code was not followed"
                    .into(),
                false,
            )
        });
        let partial = self.modules.partial.iter().map(|span| self.gap(*span, "this code is costly and no input was seen to reach it, so it was followed only in part".into(), false));
        let unordered = self.registry.order_unchecked.iter().map(|span| {
            let reason =
                "this and other handlers are too costly to trace again with what other calls store";
            self.gap(*span, reason.into(), false)
        });
        let unseen = (self.disguises.unseen.iter())
            .map(|&(span, reason, blocking)| self.gap(span, reason.into(), blocking));
        let unfollowed = self.registry.unfollowed.iter().map(|span| {
            let reason =
                "a hand-written server answers `tools/call` here, but its tools were not found";
            self.gap(*span, reason.into(), true)
        });
        exhausted
            .chain(computed)
            .chain(partial)
            .chain(unordered)
            .chain(unseen)
            .chain(unfollowed)
            .collect()
    }
}
