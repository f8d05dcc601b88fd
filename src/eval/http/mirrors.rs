//! The headers that mirror a request's body, and whether a hand-written transport compares the two.

use super::request::{Arrival, Outcome};
use crate::eval::domain::Value;
use crate::eval::machine::Machine;
use crate::exposure::{Weakness, WeaknessKind};
use crate::facts::Origin;
use crate::ir::walk::{Visitor, within_expr};
use crate::ir::{Expr, ExprKind};
use crate::source::{FileId, Span};

pub(super) const MIRRORS: [&str; 2] = ["mcp-method", "mcp-name"];
/// The first revision of the protocol that has them.
const REVISION: &str = "2026-07-28";

#[derive(Default)]
pub(super) struct Mirrors {
    pub read: Vec<(String, Span)>,
    compared: Vec<Origin>,
}

impl Machine<'_> {
    /// Called for each test of equality while a made-up request is handled.
    pub fn note_compared(&mut self, left: &Value, right: &Value) {
        for (one, other) in [(left, right), (right, left)] {
            if other.alternatives().all(Value::is_constant) {
                continue;
            }
            self.note_checked_state(one);
            // A setting is the operator's list of names, and not the body.
            let is_setting =
                |it: &Origin| matches!(it, Origin::Environment(_) | Origin::CommandLine);
            if other.origins().iter().any(is_setting) {
                self.probe().outcome.may_verify |= one.is_tainted();
            } else if !self.probe().outcome.mirrors.read.is_empty() {
                self.probe().outcome.mirrors.compared.extend(one.origins());
            }
        }
    }

    pub(super) fn has_own_loop(&self) -> bool {
        let mut handlers = self.registry.servers.iter().flat_map(|record| &record.handlers);
        handlers.any(|(_, handler)| handler.model.is_none())
    }

    pub(super) fn mirror_weakness(&self, outcome: &Outcome, arrival: &Arrival) -> Option<Weakness> {
        let Mirrors { read, compared } = &outcome.mirrors;
        if !read.is_empty() {
            let (_, span) =
                read.iter().find(|(name, _)| !compared.contains(&Origin::Header(name.clone())))?;
            let link = "the two may be compared in a way that was not followed";
            return Some(Weakness::new(WeaknessKind::TrustedMirror, *span, Some(link)));
        }
        let span = arrival.place.route.as_ref().map_or(arrival.transport, |route| route.0);
        let is_written = |texts| {
            [span.file, arrival.transport.file].iter().any(|it| self.has_literal(*it, texts))
        };
        // A transport of an earlier revision owes no such check.
        (is_written(&[REVISION]) && !is_written(&MIRRORS) && !outcome.is_cut_short).then(|| {
            let link = arrival.place.doubts.first().map(String::as_str);
            Weakness::new(WeaknessKind::IgnoredMirrors, span, link)
        })
    }

    pub(super) fn has_literal(&self, file: FileId, texts: &[&str]) -> bool {
        let mut search = LiteralSearch { texts, is_found: false };
        self.program.module(file).into_iter().for_each(|module| search.block(&module.body));
        search.is_found
    }
}

struct LiteralSearch<'t> {
    texts: &'t [&'t str],
    is_found: bool,
}

impl Visitor<'_> for LiteralSearch<'_> {
    fn expr(&mut self, expr: &Expr) {
        if let ExprKind::Str(text) = &expr.kind {
            self.is_found |= self.texts.iter().any(|it| text.eq_ignore_ascii_case(it));
        }
        within_expr(self, expr);
    }
}
