//! Judges checks and rewrites by what they do. Each outcome of a test is effective, known to be
//! weak, irrelevant, or not understood; only the last adds a doubt.

mod comparisons;
mod containment;
mod membership;
mod patterns;
mod rewrites;

pub use patterns::{Anchoring, Pattern};
pub use rewrites::rewrite_effect;
