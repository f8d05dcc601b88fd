//! Makes the nodes of inputs, so that the same derivation of the same input is the same node.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::{Link, Node};
use crate::facts::Origin;

#[derive(Default)]
pub struct Inputs {
    pub run: u32,
    count: u32,
    derived: FxHashMap<(u32, Link), FxHashMap<Rc<str>, Rc<Node>>>,
}

impl Inputs {
    pub fn start_run(&mut self) {
        self.run += 1;
        self.derived.clear();
    }

    /// The id that the next node will get.
    pub fn next_id(&self) -> u32 {
        self.count + 1
    }

    pub fn root(&mut self, origin: Origin) -> Rc<Node> {
        self.count += 1;
        let key = "".into();
        Rc::new(Node { id: self.count, parent: None, key, origin, run: self.run, depth: 0 })
    }

    pub fn child(&mut self, parent: &Rc<Node>, link: Link, key: &str) -> Rc<Node> {
        let siblings = self.derived.entry((parent.id, link)).or_default();
        if let Some(known) = siblings.get(key) {
            return known.clone();
        }
        self.count += 1;
        let node = Rc::new(Node {
            id: self.count,
            parent: Some((parent.clone(), link)),
            key: key.into(),
            origin: derived_origin(parent, link, key),
            run: parent.run,
            depth: parent.depth + 1,
        });
        siblings.insert(node.key.clone(), node.clone());
        node
    }
}

/// A field of a field has a longer path; whatever else is derived keeps its parent's origin.
fn derived_origin(parent: &Node, link: Link, key: &str) -> Origin {
    let is_part = |link| matches!(link, Link::Field | Link::Element | Link::First);
    let is_plain_field =
        link == Link::Field && parent.lineage().all(|node| node.link().is_none_or(is_part));
    match &parent.origin {
        _ if !is_plain_field || key.starts_with('%') => parent.origin.clone(),
        Origin::Argument(path) if path.is_empty() => Origin::Argument(key.into()),
        Origin::Argument(path) => Origin::Argument(format!("{path}.{key}")),
        Origin::Header(name) if name.is_empty() => Origin::Header(key.to_lowercase()),
        other => other.clone(),
    }
}
