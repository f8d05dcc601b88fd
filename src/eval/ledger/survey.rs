//! Builds the graph of the code that can run, and lists its sinks and registrations.
//!
//! A function is read once something may call it, so unused code in a bundle costs nothing.

use std::collections::BTreeSet;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::graph::{CallId, Graph, Node, ObjectId, RoutineId, Rule, Token, Work};
use super::members::Objects;
use super::names::{Names, ScopeId};
use super::reader::Reader;
use crate::budget::Account;
use crate::ir::Function;
use crate::lang::{Modules, Receiver, Semantics};
use crate::link::Program;
use crate::models::{ApiId, Apis, Model, SinkKind};
use crate::paged::Paged;
use crate::source::{FileId, Span};

/// What a node or an edge takes, with its share of the calls and rules.
const BYTES_PER_PART: u64 = 400;

/// A function, or the top level of a file.
pub struct Routine<'p> {
    pub code: Option<&'p Function>,
    pub span: Span,
    pub scope: ScopeId,
    pub class: Option<ObjectId>,
    pub params: Vec<Node>,
    pub receiver: Node,
    pub result: Node,
    pub thrown: Node,
    /// What unknown code may call it with, once it has escaped.
    pub inbox: Option<Node>,
    /// `staticmethod`.
    pub is_static: bool,
    pub is_live: bool,
    /// A handler was seen to enter it, or one that was may call it.
    is_near_handler: bool,
    /// The language or a library calls it, where no call is written.
    pub is_called_unseen: bool,
    pub calls: Vec<CallId>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Slot<'p> {
    Position(usize),
    Keyword(&'p str),
    /// At this position or any later one.
    From(usize),
    AnyKeyword,
}

#[derive(Clone, Copy)]
pub struct Operand<'p> {
    pub slot: Slot<'p>,
    pub node: Node,
    pub text: Option<&'p str>,
}

#[derive(Clone)]
pub struct Call<'p> {
    pub span: Span,
    pub owner: RoutineId,
    pub callee: Node,
    /// The receiver and the name.
    pub method: Option<(Node, &'p str)>,
    pub operands: Rc<[Operand<'p>]>,
    pub result: Node,
    pub thrown: Node,
    /// If unknown code is called: the data in the arguments, and that with all else that it has.
    pub given: Option<[Node; 2]>,
    /// Its function can return without having made it.
    pub is_conditional: bool,
    pub is_in_loop: bool,
    /// False for a call that the language makes of a value, if that is a function.
    pub is_written: bool,
    pub targets: Vec<RoutineId>,
}

pub struct SinkSite {
    pub call: CallId,
    pub kind: SinkKind,
    pub api: ApiId,
    pub operand: Node,
}

pub struct Registration<'p> {
    pub call: CallId,
    pub model: &'p Model,
    /// The functions that it is given.
    pub functions: Node,
}

/// How much of the code that can run is read.
#[derive(Clone, Copy)]
pub enum Breadth<'p> {
    /// All of it, until the graph takes this many bytes.
    Within(u64),
    /// Only these functions, and those that they may call, wake others.
    From(&'p BTreeSet<Span>),
}

pub struct Survey<'p> {
    pub program: &'p Program<'p>,
    pub lang: &'static Semantics,
    pub apis: Apis<'p>,
    pub graph: Graph<'p>,
    pub names: Names<'p>,
    pub objects: Objects<'p>,
    pub routines: Vec<Routine<'p>>,
    pub by_span: FxHashMap<Span, RoutineId>,
    pub calls: Paged<Call<'p>>,
    pub sinks: Vec<SinkSite>,
    pub registrations: Vec<Registration<'p>>,
    /// The functions that are called with a client's input, and by nothing else that we cannot see.
    pub handlers: &'p BTreeSet<Span>,
    /// Places that are known to run, and so the functions around them too.
    anchors: &'p BTreeSet<Span>,
    breadth: Breadth<'p>,
    /// What any `panic` is given, and so any `recover` may give.
    pub panicked: Node,
    entry_points: BTreeSet<(FileId, &'p str)>,
    unread: Vec<RoutineId>,
    /// The rules that were applied, and how many the budget allows.
    steps: (u64, u64),
    room: u64,
}

impl<'p> Survey<'p> {
    pub fn of(
        program: &'p Program<'p>,
        lang: &'static Semantics,
        models: &'p [Model],
        loaded: &[FileId],
        handlers: &'p BTreeSet<Span>,
        anchors: &'p BTreeSet<Span>,
        breadth: Breadth<'p>,
    ) -> Self {
        let (mut graph, declared) = (Graph::new(), program.entry_points().iter());
        let entry_points = declared.filter_map(|(file, name)| Some((*file, name.as_deref()?)));
        let mut survey = Self {
            panicked: graph.node(),
            program,
            lang,
            apis: Apis::new(models),
            graph,
            names: Names::default(),
            objects: Objects::default(),
            routines: Vec::new(),
            by_span: FxHashMap::default(),
            calls: Paged::default(),
            sinks: Vec::new(),
            registrations: Vec::new(),
            handlers,
            anchors,
            breadth,
            entry_points: entry_points.collect(),
            unread: Vec::new(),
            steps: (0, program.target.budget.left(Account::Ledger)),
            room: match breadth {
                Breadth::Within(bytes) => program.target.budget.room().min(bytes),
                _ => program.target.budget.room(),
            },
        };
        for file in loaded {
            survey.module_of(*file);
        }
        // Only once all is settled does it show that a call has no known callee.
        let mut checked = 0;
        loop {
            survey.settle();
            if checked == survey.calls.len() || survey.is_cut() {
                return survey;
            }
            let new = std::mem::replace(&mut checked, survey.calls.len())..checked;
            // Later calls often work on the results of earlier ones.
            for call in new {
                if survey.is_cut() {
                    break;
                }
                survey.resolve_by_name(call);
                survey.settle();
            }
        }
    }

    pub fn steps(&self) -> u64 {
        self.steps.0 + self.graph.size() as u64
    }

    /// Whether the budget ran out, which leaves the graph of no use.
    pub fn is_cut(&self) -> bool {
        self.steps() >= self.steps.1 || self.graph.size() as u64 * BYTES_PER_PART > self.room
    }

    fn settle(&mut self) {
        while !self.is_cut() {
            self.steps.0 += 1;
            if let Some(routine) = self.unread.pop() {
                Reader::read(self, routine);
                continue;
            }
            match self.graph.next() {
                Some(Work::Apply(rule, token)) => self.apply(rule, token),
                Some(Work::Crowded(token, crowd)) => self.join_crowd(token, crowd),
                None => return,
            }
        }
    }

    fn apply(&mut self, rule: Rule<'p>, token: Token) {
        match rule {
            Rule::Load(name, to) => self.load(token, name, to),
            Rule::Store(name, from) => self.store(token, name, from),
            Rule::Bind(class, to) => self.bind(token, class, to),
            Rule::Gather(to, edge) => self.gather(token, to, edge),
            Rule::Escape(given) => self.escape(token, given),
            Rule::Functions(to) if matches!(token, Token::Function(_) | Token::Bound(_)) => {
                self.graph.put(to, token)
            }
            Rule::Instances(to) if matches!(token, Token::Instance(_)) => self.graph.put(to, token),
            Rule::Functions(_) | Rule::Instances(_) => {}
            Rule::Fill(data) => {
                if let Token::Pointer(variable) = token {
                    self.graph.derive(data, variable);
                }
            }
            Rule::Instantiate(to) => self.instantiate(token, to),
            Rule::Extend(class) => self.extend(token, class),
            Rule::Adopt(method) => self.adopt(token, method),
            Rule::Call(call) => self.call(token, call),
        }
    }

    pub fn add_routine(
        &mut self,
        code: Option<&'p Function>,
        span: Span,
        scope: ScopeId,
        class: Option<ObjectId>,
    ) -> RoutineId {
        let id = self.routines.len();
        let params = code.iter().flat_map(|code| &code.params).map(|_| self.graph.node()).collect();
        let [receiver, result, thrown] = [(); 3].map(|()| self.graph.node());
        self.routines.push(Routine {
            code,
            span,
            scope,
            class,
            params,
            receiver,
            result,
            thrown,
            inbox: None,
            is_static: false,
            is_live: false,
            is_near_handler: false,
            is_called_unseen: false,
            calls: Vec::new(),
        });
        self.by_span.entry(span).or_insert(id);
        let within = Span { end: 0, ..span }..Span { start: span.end, end: 0, ..span };
        let holds_anchor = || self.anchors.range(within).any(|anchor| anchor.end <= span.end);
        if code.is_none() || span.start < span.end && holds_anchor() || self.is_entry_point(id) {
            self.wake(id);
        }
        if matches!(self.breadth, Breadth::From(roots) if roots.contains(&span)) {
            self.wake_near_handler(id);
        }
        id
    }

    fn is_entry_point(&self, routine: RoutineId) -> bool {
        let Routine { code, span, .. } = self.routines[routine];
        let Some(name) = code.and_then(|code| code.name.as_deref()) else { return false };
        self.lang.entry_function == Some(name)
            || self.lang.modules == Modules::Packages && name == "init"
            || self.entry_points.contains(&(span.file, name))
    }

    /// Whether, as a method, it gets its instance as its first parameter.
    pub fn takes_self(&self, routine: RoutineId) -> bool {
        self.lang.receiver == Receiver::FirstParameter && !self.routines[routine].is_static
    }

    pub fn wake(&mut self, routine: RoutineId) {
        if !std::mem::replace(&mut self.routines[routine].is_live, true) {
            self.unread.push(routine);
        }
    }

    pub fn wake_unseen(&mut self, routine: RoutineId) {
        self.routines[routine].is_called_unseen = true;
        if !matches!(self.breadth, Breadth::From(_)) {
            self.wake(routine);
        }
    }

    pub fn wake_callee(&mut self, call: CallId, routine: RoutineId) {
        match self.breadth {
            Breadth::From(_) if self.routines[self.calls[call].owner].is_near_handler => {
                self.wake_near_handler(routine)
            }
            Breadth::From(_) => {}
            Breadth::Within(_) => self.wake(routine),
        }
    }

    fn wake_near_handler(&mut self, routine: RoutineId) {
        let mut pending = vec![routine];
        while let Some(routine) = pending.pop() {
            if !std::mem::replace(&mut self.routines[routine].is_near_handler, true) {
                self.wake(routine);
                pending.extend(
                    self.routines[routine].calls.iter().flat_map(|it| &self.calls[*it].targets),
                );
            }
        }
    }

    pub fn add_call(&mut self, call: Call<'p>) {
        let id = self.calls.len();
        self.routines[call.owner].calls.push(id);
        self.graph.watch(call.callee, Rule::Call(id));
        self.calls.push(call);
    }
}
