//! Words the sinks that are unaccounted, as few enough losses to be read.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::accounts::{Fault, Unaccounted, runs_its_operand};
use super::survey::Survey;
use crate::eval::limits;
use crate::facts::Loss;
use crate::gap::READ_OR_DISABLE;
use crate::source::Span;

/// The losses of each of the items.
pub fn losses(survey: &Survey, found: Vec<Unaccounted>, items: usize) -> Vec<BTreeSet<Loss>> {
    let mut places: BTreeMap<(bool, Span), Vec<Unaccounted>> = BTreeMap::new();
    for found in found {
        let key = (!runs_its_operand(found.site.kind), survey.calls[found.site.call].span);
        places.entry(key).or_default().push(found);
    }
    let mut named = Vec::new();
    for (&(_, span), found) in places.iter().take(limits::LEDGER_PLACES) {
        let names = found.iter().map(|it| (it.fault, survey.apis.display(it.site.api)));
        let Some((fault, api)) = names.min_by_key(|it| (it.0, it.1.len(), it.1.clone())) else {
            continue;
        };
        let mut what = match fault {
            Fault::NotReached => {
                format!("input may reach `{api}` here by a way that was not followed")
            }
            Fault::ValueDropped => {
                format!("`{api}` is given a value here that may be input, and that was not traced")
            }
        };
        if named.len() + 1 == limits::LEDGER_PLACES && places.len() > limits::LEDGER_PLACES {
            what += &format!("; so it is at {} more places", places.len() - limits::LEDGER_PLACES);
        }
        named.push(Loss { span, what, remedy: READ_OR_DISABLE, blocking: false });
    }
    let mut losses = vec![BTreeSet::new(); items];
    let mut done = BTreeSet::new();
    for (rank, found) in places.values().enumerate() {
        let Some(loss) = named.get(rank).or(named.last()) else { break };
        for it in found.iter().filter(|it| done.insert((loss.span, Rc::as_ptr(&it.items)))) {
            it.items.iter().for_each(|item| _ = losses[*item].insert(loss.clone()));
        }
    }
    losses
}
