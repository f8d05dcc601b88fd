//! Runs the IR on abstract values. It knows no language, library or protocol: a `Host` does.

mod access;
mod allowances;
mod branches;
mod bundled_libraries;
mod bundles;
mod calls;
mod classes;
mod code_at_hand;
mod compiler_helpers;
mod data;
mod events;
mod exceptions;
mod exports;
mod expressions;
mod fixpoint;
mod flags;
mod hints;
mod host;
mod imports;
mod in_scope;
mod initialisers;
mod instances;
mod iterators;
mod likeness;
mod listeners;
mod log;
mod loops;
mod losses;
mod members;
mod mentions;
mod metaclasses;
mod modes;
mod modules;
mod once_helper;
mod operators;
mod pace;
mod parameters;
mod pointers;
mod promises;
mod protocols;
mod pure;
mod reach;
mod recursion;
mod repeats;
mod requests;
mod residue;
mod runs;
mod settings;
mod stand_ins;
mod start_up;
mod state;
mod statements;
mod stores;
mod structs;
mod summaries;
mod tasks;
mod traces;
mod truth;
mod twins;
mod type_tests;
mod variables;
mod waits;
mod watch;
mod widening;
mod wrappers;

use rustc_hash::FxHashSet;

use super::domain::{Alt, Heap, Inputs, ObjId, ObjectKind, PathFacts, Value};
use crate::ir::Name;
use crate::lang::Semantics;
use crate::link::Program;
use crate::models::{Apis, Model};
use crate::source::Span;
use branches::Junction;
use classes::Classes;
pub use events::Event;
pub use exceptions::IN_ERROR;
use exceptions::Try;
pub use fixpoint::Growth;
use flags::Flags;
pub use hints::builtin_type;
pub use host::{Action, Host};
pub use iterators::CHANNEL;
pub use likeness::Likeness;
use listeners::Heard;
pub use log::{Log, Written, sorted};
pub use losses::{HELD, READ_IT};
use mentions::MentionCache;
use modules::Loaded;
pub use operators::UNORDERED;
pub use protocols::{FACTORY, TRAPS};
use pure::Pure;
use repeats::Repeats;
pub use requests::{Remains, RequestSummary};
pub use residue::Residue;
pub use runs::{Footprint, Omissions};
use settings::Settings;
pub use settings::{Read, SETTING_READ};
pub use stand_ins::is_guessed;
use start_up::StartUp;
use state::Budget;
pub use state::{Ended, Eval, Frame, Phase, Reuse};
use summaries::Summaries;
pub use tasks::Task;
use tasks::Tasks;
pub use traces::JudgedFlow;
pub use truth::{Split, unless_missing};
use watch::Watch;

pub struct Interp<'p, H> {
    pub host: H,
    program: &'p Program<'p>,
    lang: &'static Semantics,
    models: &'p [Model],
    apis: Apis<'p>,
    phase: Phase,
    heap: Heap,
    facts: PathFacts,
    scope: ObjId,
    frames: Vec<Frame>,
    junctions: Vec<Junction>,
    tries: Vec<Try>,
    budget: Budget,
    modules: Loaded<'p>,
    classes: Classes,
    reuse: Reuse,
    tasks: Tasks,
    pure: Pure,
    repeats: Repeats,
    heard: Heard,
    set_up: StartUp,
    flags: Flags,
    mentions: MentionCache,
    summaries: Summaries,
    log: Log,
    inputs: Inputs,
    /// What each promise under construction was resolved with.
    settled: Vec<Vec<Alt>>,
    /// What a library call stores through its pointer arguments.
    stored: Option<Value>,
    /// The call whose result is being awaited.
    awaited: Span,
    /// The call whose result is not used.
    discarded: Span,
    /// What the next generator that is entered gets from its `yield`.
    sent: Option<Value>,
    /// The list that the innermost comprehension adds to.
    collecting: Option<ObjId>,
    /// While sweeping, the call depth at which a constant condition hides no branch.
    forced_depth: Option<usize>,
    /// Shared state read by this handler, as objects older than `.0` and their keys.
    reads: (ObjId, FxHashSet<(ObjId, Name)>),
    watches_requests: bool,
    is_sweeping: bool,
    watch: Watch,
    omissions: Omissions,
    settings: Settings<'p>,
}

impl<'p, H: Host<'p>> Interp<'p, H> {
    pub fn new(
        program: &'p Program<'p>,
        lang: &'static Semantics,
        models: &'p [Model],
        reuse: Reuse,
        host: H,
    ) -> Self {
        super::domain::weight::reset();
        let mut heap = Heap::default();
        let scope = heap.add_scope(ObjectKind::Scope, None);
        Self {
            program,
            lang,
            models,
            apis: Apis::new(models),
            phase: Phase::Discovering,
            heap,
            facts: PathFacts::default(),
            scope,
            frames: Vec::new(),
            junctions: Vec::new(),
            tries: Vec::new(),
            budget: Budget::default(),
            modules: Loaded::default(),
            classes: Classes::default(),
            reuse,
            host,
            watches_requests: false,
            is_sweeping: false,
            watch: Watch::default(),
            omissions: Omissions::default(),
            settings: Settings::default(),
            tasks: Tasks::default(),
            pure: Pure::default(),
            repeats: Repeats::default(),
            heard: Heard::default(),
            set_up: StartUp::default(),
            flags: Flags::default(),
            mentions: MentionCache::default(),
            summaries: Summaries::default(),
            log: Log::default(),
            inputs: Inputs::default(),
            settled: Vec::new(),
            stored: None,
            awaited: Span::default(),
            discarded: Span::default(),
            sent: None,
            collecting: None,
            forced_depth: None,
            reads: (scope, FxHashSet::default()),
        }
    }
}
