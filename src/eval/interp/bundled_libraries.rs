//! Bounds the libraries inside a bundle. One that is too costly is a hand-off, as it would be if it
//! were a dependency.

use std::rc::Rc;

use rustc_hash::FxHashSet;

use super::wrappers::Import;
use super::{Ended, Eval, Host, Interp, Phase};
use crate::eval::domain::{Args, Closure, Element, Lib, Value, work};
use crate::eval::limits;
use crate::ir::{Name, Stmt};
use crate::source::Span;

const UNREAD: &str = "bundled-library:";
const HANDED_OFF: &str =
    "input is given to this costly function of a bundled library, which was followed only in part";

#[derive(Default)]
pub struct Libraries {
    large: Vec<Span>,
    /// Their functions that used up their steps and came to no sink.
    too_costly: FxHashSet<Span>,
    /// The remote work of start-up that used up its steps and registered nothing.
    pub(super) costly_work: FxHashSet<Vec<Span>>,
}

impl<'p, H: Host<'p>> Interp<'p, H> {
    /// One large library must not use up the steps of start-up before the server is built.
    pub(super) fn import_bundled(
        &mut self,
        statement: &Stmt,
        name: &Name,
        import: Import,
        span: Span,
    ) {
        let steps = match import {
            Import::Adapted => limits::BUNDLED_LIBRARY_STEPS.min(self.budget.steps / 2),
            Import::Plain => self.budget.steps / 2,
        };
        let cut_at = self.within(steps, |cx| {
            let withheld = std::mem::take(&mut cx.modules.withheld);
            drop(cx.statement(statement));
            cx.modules.withheld = withheld;
        });
        if cut_at.is_some() {
            let unread = self.unread_library(span);
            self.define(name, unread);
            self.omissions.partial.push(span);
        }
    }

    /// Whether a function is a whole library as a bundler wrapped it, which registers nothing.
    pub(super) fn is_large_library(&mut self, function: Span) -> bool {
        let is_it = (function.end - function.start) as usize > limits::LARGE_FILE
            && !self.watch.calls.is_empty()
            && !self.holds_site(function);
        if is_it && !self.modules.libraries.large.contains(&function) {
            self.modules.libraries.large.push(function);
        }
        is_it
    }

    pub fn holds_site(&self, function: Span) -> bool {
        work::add(self.watch.calls.len() / 8);
        self.watch.calls.keys().any(|site| function.holds(*site))
    }

    pub fn large_libraries(&self) -> &[Span] {
        &self.modules.libraries.large
    }

    /// Whether input is about to go from other code into a large library.
    pub(super) fn enters_library(&self, closure: &Closure, args: &Args) -> bool {
        let caller = self.frames.last().map(|it| it.function.code.span).unwrap_or_default();
        let is_entered = |it: &Span| it.holds(closure.code.span) && !it.holds(caller);
        self.large_libraries().iter().any(is_entered)
            && !self.budget.is_on_allowance
            && self.heap.unwatched(|| self.heap.has_input(closure.operands(args)))
    }

    /// A compiler or a parser would use up the handler's steps, so such a call ends as a hand-off.
    pub(super) fn call_into_library(
        &mut self,
        closure: &Rc<Closure>,
        args: Args,
        span: Span,
    ) -> Eval {
        let function = closure.code.span;
        if !self.modules.libraries.too_costly.contains(&function) {
            let (facts, flows) = (self.facts.clone(), self.log.flows.len());
            let mut result = Err(Ended::OutOfSteps);
            self.budget.is_on_allowance = true;
            let cut_at = self.within(limits::BUNDLED_CALL_STEPS, |cx| {
                result = cx.enter_closure(closure, &args, span)
            });
            self.budget.is_on_allowance = false;
            if cut_at.is_none() {
                return result;
            }
            self.facts = facts;
            if self.log.flows.len() == flows {
                self.modules.libraries.too_costly.insert(function);
            }
        }
        self.lose(function, HANDED_OFF.into());
        let name = closure.code.name.as_deref().unwrap_or("default");
        let callee = Lib::named(self.apis.path(&format!("{UNREAD}{name}")), span);
        let held = closure.this.iter().cloned().map(Element::sure);
        let args = Args { positional: args.positional.into_iter().chain(held).collect(), ..args };
        H::call_library(self, &Rc::new(callee), args, span)
    }

    /// The functions of a call by which start-up wraps a request in a retry, a lock or a session.
    /// In a bundle that runs a whole client, and its file cannot show that it is far from the SDK.
    pub(super) fn remote_work(&self, closure: &Closure, args: &Args) -> Option<Vec<Span>> {
        let wrapper = closure.code.span;
        if !closure.code.is_async
            || self.phase != Phase::Discovering
            || self.budget.is_on_allowance
            || self.frames.is_empty()
            || self.program.sources[wrapper.file].text.len() <= limits::LARGE_FILE
        {
            return None;
        }
        let options = args.values().filter_map(Value::as_obj).map(|id| self.heap.unnoticed(id));
        let options = options.filter(|it| it.class.is_none()).flat_map(|it| it.fields.values());
        let given = args.values().chain(options).filter_map(|it| match it {
            Value::Func(given) => Some(given.code.span),
            _ => None,
        });
        let functions = Vec::from_iter(given.chain([wrapper]));
        let registers = || functions.iter().any(|it| self.holds_site(*it));
        (functions.len() > 1 && !registers()).then_some(functions)
    }

    /// A module that was cut short may export more than it had got to.
    pub(super) fn leave_exports_open(&mut self, args: &Args, span: Span) {
        let modules = args.values().filter_map(Value::as_obj);
        let exports = Vec::from_iter(modules.filter_map(|id| self.heap.field(id, "exports")));
        for id in exports.iter().flat_map(Value::alternatives).filter_map(Value::as_obj) {
            let unread = self.unread_library(span);
            self.heap.edit(id).fallback.get_or_insert(unread);
        }
    }

    fn unread_library(&mut self, span: Span) -> Value {
        Lib::named(self.apis.path(UNREAD), span).into()
    }
}
