//! Values that evaluation lost track of. They are unknown like outside data, but are not harmless.
//!
//! After `text = somelib.format(query)`, `text` is an unknown whose origins hold a [`Lost`] that
//! names `query`. Origins follow a value through every operation at no cost to the path's facts,
//! and a sink turns them into input again.

use std::rc::Rc;
use std::sync::Arc;

use super::{Chars, Input, Lib, Link, Origins, Traits, Unknown, Value};
use crate::facts::{Lost, Origin};
use crate::source::Span;

/// Without these, a text can be no more than one word or name at any sink.
const SYNTAX: Chars = Chars::of(";|&$`'\"/ ");

impl Input {
    /// Whether the checks that it passed leave it any syntax.
    pub fn is_free(&self) -> bool {
        !self.known.has(Traits::CONSTANT) && !self.known.absent.covers(SYNTAX)
    }

    pub fn lost(&self, reason: &Arc<str>, span: Span, is_answer: bool) -> Origin {
        Origin::Lost(Arc::new(Lost {
            input: Some(self.node.origin.clone()),
            is_answer: is_answer || self.node.derives_by(Link::Answer),
            source: self.source_span(),
            span,
            reason: reason.clone(),
        }))
    }
}

impl Value {
    /// What stands for a value that a limit dropped.
    pub fn dropped(reason: &str) -> Self {
        let (source, span) = Default::default();
        let lost = Lost { input: None, is_answer: false, source, span, reason: reason.into() };
        let origins = vec![Origin::Lost(Arc::new(lost))].into();
        Unknown { origins, truthy: true, ..Unknown::default() }.into()
    }

    /// What was lost on the way to it. Objects are not looked into.
    pub fn losses(&self) -> Vec<Origin> {
        let mut losses = Vec::new();
        self.visit_leaves(&mut |leaf| {
            if let Self::Unknown(unknown) = leaf {
                losses.extend_from_slice(unknown.origins.lost());
            }
        });
        losses
    }

    /// The same value, except that its unknown parts may hold what was lost.
    #[must_use]
    pub fn with_losses(&self, losses: &[Origin]) -> Self {
        if losses.is_empty() {
            return self.clone();
        }
        self.holding(&losses.to_vec().into())
    }

    fn holding(&self, losses: &Origins) -> Self {
        self.map(|value| match value {
            Self::Unknown(unknown) => {
                let origins = unknown.origins.union(losses);
                if origins.is(&unknown.origins) {
                    return value.clone();
                }
                Unknown { origins, ..Unknown::clone(unknown) }.into()
            }
            Self::Lib(lib) => {
                let content = lib.content.as_ref().unwrap_or(&Self::Nil).or_else_holding(losses);
                if lib.content.as_ref().is_some_and(|it| it.same(&content)) {
                    return value.clone();
                }
                Lib { content: Some(content), ..Lib::clone(lib) }.into()
            }
            other => other.clone(),
        })
    }

    /// This value, or else what was lost.
    #[must_use]
    pub fn or_lost(&self, losses: &[Origin]) -> Self {
        if losses.is_empty() { self.clone() } else { self.or_else_holding(&losses.to_vec().into()) }
    }

    fn or_else_holding(&self, losses: &Origins) -> Self {
        match self {
            Self::Nil => Self::from_origins(losses.clone()),
            _ if self.alternatives().any(Value::is_unknown) => self.holding(losses),
            _ => Self::any_of([self.clone(), Self::from_origins(losses.clone())]),
        }
    }

    /// The same shape, with each unknown part that has losses replaced.
    pub fn map_lost(&self, change: &mut impl FnMut(&Rc<Unknown>) -> Self) -> Self {
        match self {
            Self::Unknown(unknown) if !unknown.origins.lost().is_empty() => change(unknown),
            _ if self.losses().is_empty() => self.clone(),
            Self::Text(text) => Self::concat(text.parts.iter().map(|part| part.map_lost(change))),
            Self::Tuple(values) => Self::tuple(values.iter().map(|value| value.map_lost(change))),
            Self::Lib(lib) => {
                let content = lib.content.as_ref().map(|content| content.map_lost(change));
                Lib { content, ..Lib::clone(lib) }.into()
            }
            union => union.map(|value| value.map_lost(change)),
        }
    }

    #[must_use]
    pub fn without_losses(&self) -> Self {
        self.map_lost(&mut |unknown| unknown.without_losses())
    }
}

impl Unknown {
    pub fn without_losses(&self) -> Value {
        let origins = self.origins[self.origins.lost().len()..].to_vec().into();
        Self { origins, ..self.clone() }.into()
    }
}
