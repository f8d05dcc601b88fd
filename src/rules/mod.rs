//! Turns facts into findings. One family of rules to a module.

mod auth;
mod behaviour;
mod declared;
mod flows;
mod hardcoded;
mod malice;
mod secrets;
mod shared;
mod supply;
mod text;

use crate::catalogue::{self, Rule};
use crate::facts::Analysis;
use crate::facts::conduct::Conduct;
use crate::finding::Results;
use crate::link::Program;
pub use behaviour::Leg;

/// What a rule may read.
pub struct Context<'a> {
    pub program: &'a Program<'a>,
    pub analysis: &'a Analysis,
}

/// `secrets` reads the values that `hardcoded` finds.
const FAMILIES: &[fn(&Context, &mut Results)] =
    &[flows::check, text::check, behaviour::check, hardcoded::check, secrets::check, auth::check];

/// Reads the rules' data ahead of its first use.
pub fn prepare() {
    text::language::prepare();
}

/// Only the rules whose findings a server's settings can change.
pub fn check_servers(context: &Context) -> Results {
    let mut results = Results::default();
    for family in [flows::check, behaviour::check, secrets::check, auth::check] {
        family(context, &mut results);
    }
    results
}

/// The rules that need no run of what the target does unasked.
pub fn check_code(context: &Context) -> Results {
    let mut results = Results::default();
    for family in FAMILIES {
        family(context, &mut results);
    }
    results
}

/// Adds the other rules' findings to those of [`check_code`].
pub fn check_rest(
    context: &Context,
    conduct: &Conduct,
    of_config: &'static [Rule],
    mut results: Results,
) -> Results {
    supply::check(context, conduct, &mut results);
    malice::check(context, conduct, &mut results);
    for rules in [catalogue::rules(), of_config] {
        declared::check(rules, context, &mut results);
    }
    results
}
