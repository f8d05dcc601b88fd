//! Judges checks and rewrites by what they do. Each outcome of a test is effective, known to be
//! weak, irrelevant, or not understood; only the last adds a doubt, and only if sample hostile
//! values are not known to pass.

mod comparisons;
mod containment;
mod membership;
mod patterns;
mod precautions;
mod predicates;
mod rewrites;
mod shapes;
mod syntax;
mod trials;
mod unjudged;

pub use comparisons::{equal, facts_for_start, shows};

pub use containment::{affix_test, if_no_longer, inside_root, length_under_prefix};
pub use membership::contains;
pub use patterns::{Anchoring, Pattern};
pub use precautions::{note_link_test, note_lookup, note_screen, scan_row, screening_doubt};
pub use predicates::{modelled_text_method, predicate};
pub use rewrites::rewrite_effect;
pub use trials::{Trial, View};
pub use unjudged::{Outcomes, tried, unjudged, unjudged_against, unjudged_test};
