//! The abstract values, and what is known about them on a path.

mod bridge;
mod contents;
mod escapes;
mod fields;
mod flattening;
mod heap;
mod inputs;
mod joins;
mod knowledge;
mod library_copies;
mod lost;
mod objects;
mod origins;
mod pairing;
mod path_facts;
pub mod recent;
mod renaming;
mod samples;
mod taint;
#[cfg(test)]
mod tests;
mod text;
mod union;
mod value;
pub mod weight;
pub mod work;

pub use bridge::Bridge;
pub use escapes::{EscapeAnalysis, EscapeSet};
pub use fields::Fields;
pub use heap::{Changes, Checkpoint, Heap, ObjId};
pub use inputs::Inputs;
pub use knowledge::{Chars, Known, Mark, MarkKind, Samples, Traits};
pub use objects::{ClassInfo, Element, Object, ObjectKind, Presence, push_within_limit};
pub use origins::Origins;
pub use pairing::{Moment, Premises};
pub use path_facts::{Choice, PathFacts};
pub use renaming::Renaming;
pub use samples::{Sample, after_any_start, samples_in, samples_where};
pub use taint::{Input, Link, Node};
pub use text::{INPUT_MARKER, Occurrence};
pub use union::Alt;
pub use value::{Args, Closure, Flavor, Lib, Native, Sort, Unknown, Value};
