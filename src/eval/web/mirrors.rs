//! The headers that mirror a request's body, and whether a hand-written transport compares the two.

use super::request::{Arrival, Outcome};
use super::{oauth, request};
use crate::eval::domain::Value;
use crate::eval::rooms::Cx;
use crate::facts::Origin;
use crate::facts::exposure::{Weakness, WeaknessKind};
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

/// Called for each test of equality while a made-up request is handled.
pub fn note_compared(cx: &mut Cx, left: &Value, right: &Value) {
    for (one, other) in [(left, right), (right, left)] {
        if other.alternatives().all(Value::is_constant) {
            continue;
        }
        oauth::note_checked_state(cx, one);
        if one.is_tainted() && other.origins().contains(&Origin::Random) {
            request::probe(cx).outcome.token.meets_minted_secret = true;
        }
        // A setting is the operator's list of names, and not the body.
        let is_setting = |it: &Origin| matches!(it, Origin::Environment(_) | Origin::CommandLine);
        if other.origins().iter().any(is_setting) {
            request::probe(cx).outcome.token.may_verify |= one.is_tainted();
        } else if !request::probe(cx).outcome.mirrors.read.is_empty() {
            request::probe(cx).outcome.mirrors.compared.extend(one.origins());
        }
    }
}

pub fn has_own_loop(cx: &Cx) -> bool {
    cx.host.registry.low_level_handlers().any(|handler| handler.model.is_none())
}

pub fn mirror_weakness(cx: &Cx, outcome: &Outcome, arrival: &Arrival) -> Option<Weakness> {
    let Mirrors { read, compared } = &outcome.mirrors;
    if !read.is_empty() {
        let (_, span) =
            read.iter().find(|(name, _)| !compared.contains(&Origin::Header(name.clone())))?;

        return Some(Weakness::new(WeaknessKind::TrustedMirror, *span, None));
    }
    let span = arrival.route().unwrap_or(arrival.transport);
    let is_written =
        |texts| [span.file, arrival.transport.file].iter().any(|it| has_literal(cx, *it, texts));
    // A transport of an earlier revision owes no such check.
    (is_written(&[REVISION]) && !is_written(&MIRRORS) && !outcome.is_cut_short).then(|| {
        let link = arrival.place.doubts.first().map(String::as_str);
        Weakness::new(WeaknessKind::IgnoredMirrors, span, link)
    })
}

pub fn has_literal(cx: &Cx, file: FileId, texts: &[&str]) -> bool {
    let mut search = LiteralSearch { texts, is_found: false };
    cx.program().module(file).into_iter().for_each(|module| search.block(&module.body));
    search.is_found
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
