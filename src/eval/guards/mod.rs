//! Judges checks and rewrites by what they do. Each outcome of a test is effective, known to be
//! weak, irrelevant, or not understood; only the last adds a doubt, and only if sample hostile
//! values are not known to pass.

mod comparisons;
mod containment;
mod membership;
mod patterns;
mod predicates;
mod rewrites;
mod samples;
mod trials;
mod unjudged;

pub use comparisons::unless_missing;
pub use patterns::{Anchoring, Pattern};
pub use rewrites::rewrite_effect;
pub use samples::{samples_in, samples_where};
pub use trials::{Trial, View};
pub use unjudged::beyond_excerpt;
