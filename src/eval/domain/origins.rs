//! Where an unknown value's data comes from.

use std::rc::Rc;

use crate::eval::limits;
use crate::facts::Origin;

/// A sorted set with a cap, which never drops a lost input. It is shared, since it is passed on
/// far more often than it grows.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Origins(Option<Rc<Vec<Origin>>>);

impl Origins {
    #[must_use]
    pub fn union(&self, other: &Self) -> Self {
        if self.absorbs(other) {
            self.clone()
        } else if other.absorbs(self) {
            other.clone()
        } else {
            [&**self, &**other].concat().into()
        }
    }

    pub fn is(&self, other: &Self) -> bool {
        self.0.as_ref().map(Rc::as_ptr) == other.0.as_ref().map(Rc::as_ptr)
    }

    /// The lost ones, which sort first.
    pub fn lost(&self) -> &[Origin] {
        &self[..self.iter().take_while(|origin| origin.is_lost()).count()]
    }

    fn absorbs(&self, other: &Self) -> bool {
        if self.is(other) {
            return true;
        }
        let is_full = self.len() - self.lost().len() == limits::ORIGINS;
        let mut own = self.iter();
        let (lost, rest) = other.split_at(other.lost().len());
        lost.iter().all(|it| self.lost().iter().any(|own| is_alike(own, it) || covers(own, it)))
            && rest.iter().all(|it| own.any(|own| own == it) || is_full && Some(it) > self.last())
    }
}

/// Lets the request's arguments as a whole stand for each of them.
fn joined(mut origins: Vec<Origin>) -> Vec<Origin> {
    for origin in &mut origins {
        if let Origin::Lost(lost) = origin
            && lost.input.as_ref().is_some_and(Origin::is_argument)
        {
            std::sync::Arc::make_mut(lost).input = Some(Origin::Argument(String::new()));
        }
    }
    origins.sort();
    origins.dedup_by(|a, b| is_alike(a, b));
    origins
}

/// Whether a lost input is a part of another.
fn covers(whole: &Origin, part: &Origin) -> bool {
    let (Origin::Lost(whole), Origin::Lost(part)) = (whole, part) else { return false };
    matches!((&whole.input, &part.input), (Some(Origin::Argument(all)), Some(Origin::Argument(_))) if all.is_empty())
        && (part.is_answer || !whole.is_answer)
}

/// One way of losing an input stands for all others.
fn is_alike(a: &Origin, b: &Origin) -> bool {
    match (a, b) {
        (Origin::Lost(a), Origin::Lost(b)) => (&a.input, a.is_answer) == (&b.input, b.is_answer),
        _ => a == b,
    }
}

impl From<Vec<Origin>> for Origins {
    fn from(mut origins: Vec<Origin>) -> Self {
        origins.sort();
        origins.dedup_by(|a, b| is_alike(a, b));
        if origins.partition_point(Origin::is_lost) > limits::LOST_INPUTS {
            origins = joined(origins);
        }
        super::work::add(origins.len());
        origins.truncate(limits::ORIGINS + origins.partition_point(Origin::is_lost));
        Self((!origins.is_empty()).then(|| Rc::new(origins)))
    }
}

impl std::ops::Deref for Origins {
    type Target = [Origin];

    fn deref(&self) -> &[Origin] {
        self.0.as_deref().map_or(&[], Vec::as_slice)
    }
}
