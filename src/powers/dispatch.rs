//! Tools that call the server's other tools, and so have their powers.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::vocabulary::Wording;
use crate::facts::Server;

/// For each such tool, those that it calls: the ones with a function that only the two of them enter.
pub fn callees(server: &Server) -> BTreeMap<usize, BTreeSet<usize>> {
    const LEAST_CALLEES: usize = 3;
    let mut users: FxHashMap<_, Vec<usize>> = FxHashMap::default();
    for (at, item) in server.items.iter().enumerate() {
        item.coverage
            .functions
            .iter()
            .for_each(|function| users.entry(function).or_default().push(at));
    }
    let mut found: BTreeMap<usize, BTreeSet<usize>> = BTreeMap::new();
    for users in users.values() {
        if let &[a, b] = &users[..] {
            found.entry(a).or_default().insert(b);
            found.entry(b).or_default().insert(a);
        }
    }
    found.retain(|at, callees| {
        let item = &server.items[*at];
        let mut texts = item
            .params
            .iter()
            .map(|it| &it.name)
            .chain([&item.name])
            .chain(item.description.iter().map(|it| &it.value));
        callees.len() >= LEAST_CALLEES
            && texts
                .any(|it| Wording::of(&it.chars().take(80).collect::<String>()).has("tool tools"))
            && callees.iter().all(|it| {
                server.items[*it].coverage.functions.len() <= item.coverage.functions.len()
            })
    });
    found
}
