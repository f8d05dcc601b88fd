//! Where values can go, with no regard to order, conditions or which caller is meant.
//!
//! A node stands for a variable, a field or an expression. Tokens say what it may hold, and move
//! along edges; a rule on a node is applied once to each token that arrives there.

use rustc_hash::FxHashSet;

use crate::eval::limits;
use crate::models::ApiId;
use crate::paged::Paged;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Node(u32);

impl Node {
    /// What is constant in the syntax. It has no edges.
    pub const CONSTANT: Self = Self(0);
}

pub type CallId = usize;
pub type RoutineId = usize;
pub type ObjectId = usize;
pub type ModuleId = usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Token {
    Function(RoutineId),
    /// A function whose first parameter is already given.
    Bound(RoutineId),
    Getter(RoutineId),
    /// A class and all its instances share their fields.
    Class(ObjectId),
    Instance(ObjectId),
    /// The lists or records made at one place.
    Object(ObjectId),
    Module(ModuleId),
    /// Something of a library's, with the node for all that it was given.
    Library(ApiId, Node),
    /// A function that puts its arguments in the node, as a promise's `resolve` does.
    Feed(Node),
    /// `&variable`.
    Pointer(Node),
    /// The decorator that a registration gives, which puts its function in the node.
    Registrar(Node),
    /// The tokens that a node had no room for.
    Crowd(Crowd),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Crowd {
    /// All the data in them.
    pub data: Node,
    /// What the functions among them are called with.
    pub arguments: Node,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Edge {
    /// The same value.
    Same,
    /// Data that is made from it. Tokens stay behind.
    Derived,
    /// Text in which it comes too late to choose a URL's host.
    Trailing,
    /// Into a library's object, which may keep it and give it to others.
    Kept,
    /// Into the data of a crowd.
    Crowded,
    /// From an argument to a parameter.
    Argument(CallId, RoutineId),
    /// From a function's result to one call's.
    Result(CallId, RoutineId),
}

impl Edge {
    fn carries_tokens(self) -> bool {
        !matches!(self, Self::Derived | Self::Trailing | Self::Kept | Self::Crowded)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Rule<'p> {
    /// Reads a member, or with no name any member or element, into the node.
    Load(Option<&'p str>, Node),
    Store(Option<&'p str>, Node),
    /// Makes a class's member into its instance's.
    Bind(ObjectId, Node),
    /// All the data in the value, at any depth.
    Gather(Node, Edge),
    /// The functions in the value, at any depth, may be called with what is in the node.
    Escape(Node),
    /// What it points to gets what is in the node.
    Fill(Node),
    /// Only the functions.
    Functions(Node),
    /// Only the instances of the project's classes.
    Instances(Node),
    /// Turns a type into a value of it.
    Instantiate(Node),
    /// A base of this class.
    Extend(ObjectId),
    /// The type of this method.
    Adopt(RoutineId),
    Call(CallId),
}

pub enum Work<'p> {
    Apply(Rule<'p>, Token),
    /// The token found no room, and is now part of the crowd.
    Crowded(Token, Crowd),
}

#[derive(Default)]
struct Slot<'p> {
    tokens: Vec<Token>,
    /// How many of the tokens have been sent on.
    sent: usize,
    edges: Vec<(Node, Edge)>,
    rules: Vec<Rule<'p>>,
}

pub struct Graph<'p> {
    slots: Paged<Slot<'p>>,
    edges: FxHashSet<(Node, Node, Edge)>,
    rules: FxHashSet<(Node, Rule<'p>)>,
    unsent: Vec<Node>,
    work: Vec<Work<'p>>,
}

impl<'p> Graph<'p> {
    pub fn new() -> Self {
        let (slots, edges, rules, unsent, work) = Default::default();
        let mut graph = Self { slots, edges, rules, unsent, work };
        graph.node();
        graph
    }

    pub fn size(&self) -> usize {
        self.slots.len() + self.edges.len()
    }

    pub fn node(&mut self) -> Node {
        self.slots.push(Slot::default());
        Node(self.slots.len() as u32 - 1)
    }

    pub fn holding(&mut self, token: Token) -> Node {
        let node = self.node();
        self.put(node, token);
        node
    }

    /// A new node, into which the rule puts what it makes of each token of `from`.
    pub fn applying(&mut self, from: Node, rule: fn(Node) -> Rule<'p>) -> Node {
        let to = self.node();
        self.watch(from, rule(to));
        to
    }

    pub fn tokens(&self, node: Node) -> &[Token] {
        &self.slots[node.0 as usize].tokens
    }

    pub fn edges(&self, node: Node) -> &[(Node, Edge)] {
        &self.slots[node.0 as usize].edges
    }

    pub fn put(&mut self, node: Node, mut token: Token) {
        if node == Node::CONSTANT || self.tokens(node).contains(&token) {
            return;
        }
        if let Some(&Token::Crowd(crowd)) = self.tokens(node).get(limits::LEDGER_TOKENS) {
            return self.work.push(Work::Crowded(token, crowd));
        }
        if self.tokens(node).len() == limits::LEDGER_TOKENS {
            let crowd = Crowd { data: self.node(), arguments: self.node() };
            self.work.push(Work::Crowded(token, crowd));
            token = Token::Crowd(crowd);
        }
        self.slots[node.0 as usize].tokens.push(token);
        self.unsent.push(node);
    }

    pub fn link(&mut self, from: Node, to: Node, edge: Edge) {
        if from == Node::CONSTANT || to == Node::CONSTANT || from == to {
            return;
        }
        if !self.edges.insert((from, to, edge)) {
            return;
        }
        let slot = &mut self.slots[from.0 as usize];
        slot.edges.push((to, edge));
        for at in 0..if edge.carries_tokens() { slot.sent } else { 0 } {
            self.put(to, self.tokens(from)[at]);
        }
    }

    pub fn flow(&mut self, from: Node, to: Node) {
        self.link(from, to, Edge::Same);
    }

    pub fn derive(&mut self, from: Node, to: Node) {
        self.link(from, to, Edge::Derived);
    }

    pub fn watch(&mut self, node: Node, rule: Rule<'p>) {
        if node != Node::CONSTANT && self.rules.insert((node, rule)) {
            let slot = &mut self.slots[node.0 as usize];
            slot.rules.push(rule);
            self.work.extend(slot.tokens[..slot.sent].iter().map(|it| Work::Apply(rule, *it)));
        }
    }

    /// A member of data is data too, whatever else the node may hold.
    pub fn load_into(&mut self, from: Node, name: Option<&'p str>, to: Node) {
        self.derive(from, to);
        self.watch(from, Rule::Load(name, to));
    }

    pub fn load(&mut self, from: Node, name: Option<&'p str>) -> Node {
        if from == Node::CONSTANT {
            return from;
        }
        let to = self.node();
        self.load_into(from, name, to);
        to
    }

    pub fn store(&mut self, owner: Node, name: Option<&'p str>, value: Node) {
        if value != Node::CONSTANT {
            self.watch(owner, Rule::Store(name, value));
        }
    }

    pub fn gather(&mut self, from: Node, to: Node, edge: Edge) {
        self.link(from, to, edge);
        self.watch(from, Rule::Gather(to, edge));
    }

    pub fn union(&mut self, mut nodes: Vec<Node>) -> Node {
        nodes.retain(|node| *node != Node::CONSTANT);
        if nodes.len() < 2 {
            return nodes.pop().unwrap_or(Node::CONSTANT);
        }
        let all = self.node();
        nodes.into_iter().for_each(|node| self.flow(node, all));
        all
    }

    /// Moves tokens on until a rule has something to do. `None` when all is settled.
    pub fn next(&mut self) -> Option<Work<'p>> {
        while self.work.is_empty() {
            let node = self.unsent.pop()?;
            let slot = &mut self.slots[node.0 as usize];
            let token = slot.tokens[slot.sent];
            slot.sent += 1;
            self.work.extend(slot.rules.iter().map(|rule| Work::Apply(*rule, token)));
            for at in 0..slot.edges.len() {
                let (to, edge) = self.edges(node)[at];
                if edge.carries_tokens() {
                    self.put(to, token);
                }
            }
        }
        self.work.pop()
    }
}
