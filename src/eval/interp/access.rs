//! What the rooms may see and set of the interpreter's state.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::classes::Classes;
use super::{Frame, Host, Interp, Log, Phase, Reuse};
use crate::eval::domain::{Heap, Input, Lib, ObjId, PathFacts, Value};
use crate::lang::Semantics;
use crate::link::Program;
use crate::models::{Apis, Model};
use crate::source::{FileId, Span};

impl<'p, H: Host<'p>> Interp<'p, H> {
    pub fn reuse(&self) -> Reuse {
        self.reuse
    }

    pub fn program(&self) -> &'p Program<'p> {
        self.program
    }

    pub fn lang(&self) -> &'static Semantics {
        self.lang
    }

    pub fn models(&self) -> &'p [Model] {
        self.models
    }

    pub fn apis(&self) -> &Apis<'p> {
        &self.apis
    }

    pub fn apis_mut(&mut self) -> &mut Apis<'p> {
        &mut self.apis
    }

    /// The last name in a library value's path.
    pub fn name_of(&self, lib: &Lib) -> &str {
        self.apis.name(lib.api)
    }

    pub fn module_of(&self, lib: &Lib) -> &str {
        self.apis.module_name(lib.api)
    }

    pub fn models_of(&self, lib: &Lib) -> Rc<[&'p Model]> {
        self.apis.models(lib.api)
    }

    pub fn heap(&self) -> &Heap {
        &self.heap
    }

    pub fn heap_mut(&mut self) -> &mut Heap {
        &mut self.heap
    }

    pub fn phase(&self) -> Phase {
        self.phase
    }

    pub fn is_sweeping(&self) -> bool {
        self.is_sweeping
    }

    pub fn log(&self) -> &Log {
        &self.log
    }

    /// What holds on the present path.
    pub fn facts(&self) -> &PathFacts {
        &self.facts
    }

    pub fn set_facts(&mut self, facts: PathFacts) {
        self.facts = facts;
    }

    pub fn scope(&self) -> ObjId {
        self.scope
    }

    pub fn frames(&self) -> &[Frame] {
        &self.frames
    }

    pub fn open_tries(&self) -> usize {
        self.tries.len()
    }

    /// The file that is being run as the program.
    pub fn main_file(&self) -> Option<FileId> {
        self.modules.main
    }

    pub fn set_main_file(&mut self, file: FileId) {
        self.modules.main = Some(file);
    }

    pub fn loaded_modules(&self) -> &FxHashMap<FileId, ObjId> {
        &self.modules.loaded
    }

    pub fn classes(&self) -> &Classes {
        &self.classes
    }

    /// Older objects outlive the present request.
    pub fn first_of_run(&self) -> ObjId {
        self.reads.0
    }

    pub fn is_of_this_run(&self, input: &Input) -> bool {
        input.node.run == self.inputs.run
    }

    pub fn is_awaited(&self, call: Span) -> bool {
        self.awaited == call
    }

    pub fn is_discarded(&self, call: Span) -> bool {
        self.discarded == call
    }

    /// What the present library call puts where its pointer arguments point.
    pub fn store_through_arguments(&mut self, value: Value) {
        self.stored = Some(value);
    }

    /// Takes steps for work that is already done.
    pub fn charge(&mut self, steps: usize) {
        self.budget.steps = self.budget.steps.saturating_sub(steps as u64);
    }

    /// The calls in progress depend on, or change, something that is neither in the heap nor an event.
    pub fn prevent_reuse(&mut self) {
        self.summaries.invalidate();
    }
}
