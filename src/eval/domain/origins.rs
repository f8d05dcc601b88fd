//! Where an unknown value's data comes from.

use std::rc::Rc;

use crate::facts::Origin;

/// A sorted set with a cap. It is shared, since it is passed on far more often than it grows.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Origins(Option<Rc<Vec<Origin>>>);

const MAX_ORIGINS: usize = 12;

impl Origins {
    #[must_use]
    pub fn union(&self, other: &Self) -> Self {
        if self.absorbs(other) {
            self.clone()
        } else if other.absorbs(self) {
            other.clone()
        } else {
            let mut both: Vec<&Origin> = self.iter().chain(other.iter()).collect();
            both.sort();
            both.dedup();
            Self(Some(Rc::new(both.into_iter().take(MAX_ORIGINS).cloned().collect())))
        }
    }

    pub fn is(&self, other: &Self) -> bool {
        self.0.as_ref().map(Rc::as_ptr) == other.0.as_ref().map(Rc::as_ptr)
    }

    fn absorbs(&self, other: &Self) -> bool {
        let is_past_cap = |origin| self.len() == MAX_ORIGINS && Some(origin) > self.last();
        let mut own = self.iter();
        self.is(other) || other.iter().all(|it| own.any(|own| own == it) || is_past_cap(it))
    }
}

impl From<Vec<Origin>> for Origins {
    fn from(mut origins: Vec<Origin>) -> Self {
        origins.sort();
        origins.dedup();
        origins.truncate(MAX_ORIGINS);
        Self((!origins.is_empty()).then(|| Rc::new(origins)))
    }
}

impl std::ops::Deref for Origins {
    type Target = [Origin];

    fn deref(&self) -> &[Origin] {
        self.0.as_deref().map_or(&[], Vec::as_slice)
    }
}
