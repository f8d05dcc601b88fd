//! Follows a handler's input through the graph.
//!
//! Input that enters a function by a parameter leaves it only for the calls that put it there, so
//! a helper that every tool uses does not hand one tool's input to all the others.

use rustc_hash::FxHashMap;

use super::graph::{CallId, Edge, Node, RoutineId};
use super::survey::Survey;
use crate::eval::limits;

#[derive(Clone, Copy, Default, PartialEq)]
struct Way {
    /// The arrival at a parameter that this one follows from.
    entry: Option<usize>,
    marks: Marks,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Marks {
    pub is_trailing: bool,
    pub guesses: Guesses,
}

/// How often it went through something that only may have kept it.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Guesses {
    #[default]
    None,
    One,
    Several,
    /// Through a crowd. Any further guess would lead everywhere, so there is none.
    Crowd,
}

#[derive(Clone, Copy)]
pub struct Arrival {
    node: Node,
    way: Way,
    /// The last function on the way here that evaluation entered too.
    pub last_entered: RoutineId,
}

/// A call, and how the input came to its argument.
type Caller = (CallId, Arrival);

#[derive(Default)]
struct Entry {
    callers: Vec<Caller>,
    /// Its marks, for each way in which it reaches the function's result.
    exits: Vec<Marks>,
}

/// What evaluation did for the handlers whose input is followed.
pub trait Trail {
    fn entered(&self, routine: RoutineId) -> bool;
    /// Evaluation saw the call, and found that these handlers do not get into the routine by it.
    fn ruled_out(&self, call: CallId, routine: RoutineId) -> bool;
}

#[derive(Default)]
pub struct Spread {
    arrivals: Vec<Arrival>,
    at: FxHashMap<Node, Vec<usize>>,
    entries: FxHashMap<usize, (RoutineId, Entry)>,
    pub steps: usize,
}

impl Spread {
    pub fn from(survey: &Survey, sources: &[(RoutineId, Node)], trail: &impl Trail) -> Self {
        let mut spread = Self::default();
        for &(last_entered, node) in sources {
            spread.arrive(Arrival { node, way: Way::default(), last_entered });
        }
        let mut next = 0;
        while let Some(&arrival) = spread.arrivals.get(next) {
            next += 1;
            spread.leave(survey, arrival, trail);
        }
        spread
    }

    pub fn nodes(&self) -> impl Iterator<Item = Node> {
        self.at.keys().copied()
    }

    pub fn arrival(&self, node: Node, admits: impl Fn(Marks) -> bool) -> Option<Arrival> {
        let mut all = self.at.get(&node)?.iter().map(|at| self.arrivals[*at]);
        all.find(|arrival| admits(arrival.way.marks))
    }

    fn arrive(&mut self, mut arrival: Arrival) {
        let known = self.at.entry(arrival.node).or_default();
        let has = |way| known.iter().any(|at| self.arrivals[*at].way == way);
        if has(arrival.way) {
            return;
        }
        if known.len() >= limits::LEDGER_WAYS {
            arrival.way.entry = None;
        }
        if !has(arrival.way) {
            known.push(self.arrivals.len());
            self.arrivals.push(arrival);
        }
    }

    fn leave(&mut self, survey: &Survey, from: Arrival, trail: &impl Trail) {
        let (mut has_returned, marks) = (false, from.way.marks);
        let marked = |node, marks| Arrival { node, way: Way { marks, ..from.way }, ..from };
        for &(node, edge) in survey.graph.edges(from.node) {
            self.steps += 1;
            match edge {
                Edge::Same | Edge::Derived => self.arrive(Arrival { node, ..from }),
                Edge::Trailing => self.arrive(marked(node, Marks { is_trailing: true, ..marks })),
                Edge::Kept | Edge::Crowded => {
                    let guesses = match (edge, marks.guesses) {
                        (Edge::Kept, Guesses::None) => Guesses::One,
                        (Edge::Kept, Guesses::One | Guesses::Several) => Guesses::Several,
                        (Edge::Crowded, Guesses::None) => Guesses::Crowd,
                        _ => continue,
                    };
                    self.arrive(marked(node, Marks { guesses, ..marks }))
                }
                Edge::Argument(call, routine) if trail.ruled_out(call, routine) => {}
                Edge::Argument(call, routine) => {
                    let last_entered =
                        if trail.entered(routine) { routine } else { from.last_entered };
                    let at = Arrival { node, last_entered, ..from };
                    self.enter(survey, (call, from), routine, at);
                }
                Edge::Result(_, routine) if self.came_into(from, routine) => has_returned = true,
                // It came by shared state, so any caller gets it.
                Edge::Result(call, routine) => {
                    if !trail.entered(routine) || trail.entered(survey.calls[call].owner) {
                        self.arrive(Arrival { node, way: Way { entry: None, ..from.way }, ..from });
                    }
                }
            }
        }
        if let Some((_, entry)) = from.way.entry.and_then(|at| self.entries.get_mut(&at))
            && has_returned
        {
            entry.exits.push(marks);
            for caller in entry.callers.clone() {
                self.resume(survey, caller, marks);
            }
        }
    }

    fn came_into(&self, arrival: Arrival, routine: RoutineId) -> bool {
        arrival.way.entry.and_then(|at| self.entries.get(&at)).is_some_and(|it| it.0 == routine)
    }

    fn enter(&mut self, survey: &Survey, caller: Caller, routine: RoutineId, at: Arrival) {
        let known = self.at.entry(at.node).or_default();
        let is_it = |id: &usize| self.arrivals[*id].way == Way { entry: Some(*id), ..at.way };
        let id = known.iter().copied().find(is_it).unwrap_or_else(|| {
            let id = self.arrivals.len();
            known.push(id);
            self.arrivals.push(Arrival { way: Way { entry: Some(id), ..at.way }, ..at });
            id
        });
        let (_, entry) = self.entries.entry(id).or_insert_with(|| (routine, Entry::default()));
        entry.callers.push(caller);
        for marks in entry.exits.clone() {
            self.resume(survey, caller, marks);
        }
    }

    fn resume(&mut self, survey: &Survey, (call, before): Caller, marks: Marks) {
        let node = survey.calls[call].result;
        self.arrive(Arrival { node, way: Way { marks, ..before.way }, ..before });
    }
}
