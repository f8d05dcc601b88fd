//! The abstract values, and what is known about them on a path.

mod heap;
mod joins;
mod knowledge;
mod path_facts;
mod taint;
mod text;
mod union;
mod value;
pub mod work;

pub use heap::{
    Changes, Checkpoint, ClassInfo, Element, Heap, ObjId, Object, ObjectKind, Presence,
};
pub use knowledge::{Chars, Known, Mark, MarkKind, Traits};
pub use path_facts::{Choice, PathFacts};
pub use taint::{Input, Link, Node};
pub use text::{INPUT_MARKER, Occurrence};
pub use union::Alt;
pub use value::{Args, Closure, Flavor, Lib, Native, Sort, Unknown, Value};
