//! Tells whether two requests made values that are alike in all but identity.

use super::{Host, Interp};
use crate::eval::domain::{Args, EscapeAnalysis, Moment, ObjId, PathFacts, Premises};
use crate::eval::limits;

/// Values of a request, with all that it made and they refer to.
pub struct Likeness(Premises);

impl<'p, H: Host<'p>> Interp<'p, H> {
    /// For the request that has just ended, whose objects start at `first`.
    pub fn likeness(&self, values: Args, first: ObjId) -> Option<Likeness> {
        let moment = Moment { shared_below: first, next_object: first, ..self.moment() };
        let mut escaping = EscapeAnalysis::new(&self.heap, moment, limits::SUMMARY_PARTS);
        values.values().for_each(|it| _ = escaping.value(it));
        let (seen, facts) = (escaping.finish()?.made, PathFacts::default());
        let pristine = Vec::new();
        Some(Likeness(Premises { moment, callee: None, args: values, facts, pristine, seen }))
    }

    pub fn are_alike(&self, Likeness(then): &Likeness, Likeness(now): &Likeness) -> bool {
        then.pair(&self.heap, now.moment, (None, &now.args), u64::MAX).is_some()
    }
}
