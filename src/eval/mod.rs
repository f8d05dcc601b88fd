//! Evaluates the program abstractly to find its servers, their surface and their flows.
//!
//! One interpreter serves every language. It runs start-up to see what is registered, then each
//! handler with tainted arguments. It does no I/O and knows no grammar.

mod allowance;
mod copies;
mod domain;
mod elsewhere;
mod guards;

mod interp;
mod judge;
mod ledger;
mod limits;
mod mcp;
mod natives;
mod rooms;
mod sinks;
mod tool_list;
mod unprompted;
mod web;

use std::cell::RefCell;
use std::collections::BTreeMap;

use crate::budget::Account;
use crate::facts::conduct::Conduct;
use crate::facts::{Analysis, Item, Server};
use crate::lang::{FRONTENDS, Semantics};
use crate::launch::Launch;
use crate::link::Program;
use crate::models::ExtraModels;
use crate::source::FileId;
use allowance::Allowance;
use rooms::{Cx, Rooms};

pub use interp::Reuse;
pub use mcp::{Traces, Trial, Wanted};

/// What every evaluation of one program shares.
#[derive(Clone, Copy)]
pub struct Evaluation<'p> {
    pub program: &'p Program<'p>,
    pub models: &'p ExtraModels,
    pub reuse: Reuse,
    /// It notes what each handler depends on, from which a trial tells what a switch can change.
    pub precedes_trials: bool,
}

/// A launch, and the analysis that left every setting open.
#[derive(Clone, Copy)]
struct Launched<'p> {
    launch: &'p Launch,
    open: &'p Analysis,
    trial: Option<Trial<'p>>,
}

#[derive(Clone, Copy)]
struct Setup<'p> {
    extent: Extent,
    launched: Option<Launched<'p>>,
    most_steps: u64,
    traces: Option<&'p RefCell<Traces>>,
}

/// How much of a server is evaluated.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Extent {
    Whole,
    /// No request is sent to its listeners.
    Handlers,
}

impl Reuse {
    /// The variable turns every cache and shortcut off, to test that they change no report.
    pub fn from_environment() -> Self {
        if std::env::var_os("MCP_REVIEW_NO_REUSE").is_some() { Self::Off } else { Self::On }
    }
}

impl<'p> Evaluation<'p> {
    pub fn of(program: &'p Program<'p>, models: &'p ExtraModels) -> Self {
        Self { program, models, reuse: Reuse::from_environment(), precedes_trials: false }
    }

    /// With each setting at its default, or else anything.
    pub fn open(self, extent: Extent) -> Analysis {
        self.open_within(extent, u64::MAX)
    }

    /// The same for one of several versions, which takes the traces of the last and leaves its own.
    pub fn open_after(self, extent: Extent, traces: &RefCell<Traces>) -> Analysis {
        analyse(self, Setup { extent, launched: None, most_steps: u64::MAX, traces: Some(traces) })
    }

    /// The same, for an analysis that is of no use if its start-up and handlers take more steps.
    pub fn open_within(self, extent: Extent, most_steps: u64) -> Analysis {
        analyse(self, Setup { extent, launched: None, most_steps, traces: None })
    }

    /// What the target does with nobody asking, whether or not it has a server.
    pub fn conduct(self, open: &Analysis) -> Conduct {
        unprompted::observe(self, open)
    }

    /// What a launch turns off is not reached, so only `open` can tell what evaluation missed.
    pub fn launched(self, launch: &Launch, open: &Analysis) -> Analysis {
        self.under(Launched { launch, open, trial: None }, Extent::Whole)
    }

    /// The same for a launch that is only compared with another.
    pub fn tried(self, launch: &Launch, open: &Analysis, trial: Trial) -> Analysis {
        let extent = trial.extent;
        let trial = (self.reuse == Reuse::On).then_some(trial);
        self.under(Launched { launch, open, trial }, extent)
    }

    fn under(self, launched: Launched, extent: Extent) -> Analysis {
        let setup = Setup { extent, launched: Some(launched), most_steps: u64::MAX, traces: None };
        let mut analysis = analyse(self, setup);
        ledger::inherit(launched.open, &mut analysis);
        analysis
    }
}

fn analyse(evaluation: Evaluation, setup: Setup) -> Analysis {
    let program = evaluation.program;
    if let Some(analysis) = tool_list::read(program) {
        return analysis;
    }
    let idle = program.own_files().iter().filter_map(|it| Some((*it, program.idle_script(*it)?)));
    let idle: BTreeMap<FileId, _> = idle.collect();
    let own: Vec<_> =
        program.own_files().iter().copied().filter(|it| !idle.contains_key(it)).collect();
    let mut analysis = analyse_files(evaluation, &own, setup);
    let has_server = |analysis: &Analysis| {
        analysis.servers.iter().any(|it| !it.items.is_empty() || it.relay.is_some())
    };
    if has_server(&analysis) && !analysis.loaded.iter().any(|it| idle.contains_key(it)) {
        analysis.gaps.extend(idle.into_values());
    } else if !idle.is_empty() {
        analysis = analyse_files(evaluation, program.own_files(), setup);
    }
    if has_server(&analysis) || program.other_files().is_empty() {
        return analysis;
    }
    // A server can be kept where tests and examples usually are.
    let mut all = [program.own_files(), program.other_files()].concat();
    all.sort_unstable();
    program.lower_all(&all);
    analyse_files(evaluation, &all, setup)
}

fn analyse_files(evaluation: Evaluation, files: &[FileId], setup: Setup) -> Analysis {
    // One at a time, since they share the budget.
    let parts = FRONTENDS.iter().map(|it| analyse_family(evaluation, files, &it.semantics, setup));
    let mut analysis = Analysis::default();
    for part in parts {
        analysis.servers.extend(part.servers);
        analysis.gaps.extend(part.gaps);
        analysis.loaded.extend(part.loaded);
        analysis.started.extend(part.started);
        analysis.idle_callbacks.extend(part.idle_callbacks);
        analysis.steps += part.steps;
        analysis.sight.add(part.sight);
    }
    analysis.servers.sort_by_key(|server| server.span);
    analysis.servers = copies::joined(analysis.servers);
    analysis.gaps.extend(elsewhere::backends(evaluation.program, &analysis));
    analysis.gaps.sort();
    analysis.gaps.dedup();
    analysis.loaded.sort_unstable();
    analysis
}

/// `None` if it must be done again. It has then used up the earlier version's traces.
fn find_and_trace<'p>(
    cx: &mut Cx<'p>,
    files: &[FileId],
    allowance: &mut Allowance,
    Setup { launched, traces, .. }: Setup<'p>,
) -> Option<Analysis> {
    allowance.grant(cx);
    cx.set_launch(launched.map(|it| it.launch));
    cx.host.trial = launched.and_then(|it| it.trial);
    let first = cx.heap().next_id();
    let started = mcp::discover(cx, files, launched.map(|it| &it.open.started));
    let idle = cx.host.registry.is_idle.iter().filter(|it| *it.1).map(|it| *it.0);
    let mut analysis = Analysis { started, idle_callbacks: idle.collect(), ..Analysis::default() };
    allowance.grant_for_handlers(cx);
    traces.inspect(|it| it.borrow_mut().lend(cx));
    mcp::finish(cx, first, &mut analysis);
    traces.is_none_or(|it| it.borrow_mut().take_back(cx)).then_some(analysis)
}

fn analyse_family(
    Evaluation { program, models, reuse, precedes_trials }: Evaluation,
    files: &[FileId],
    lang: &'static Semantics,
    setup: Setup,
) -> Analysis {
    let Setup { extent, launched, most_steps, .. } = setup;
    let files: Vec<FileId> =
        files.iter().copied().filter(|file| lang.covers(program.sources[*file].language)).collect();
    if files.is_empty() {
        return Analysis::default();
    }
    let models = crate::models::models(lang.family, models);
    let Some(mut allowance) = Allowance::of(program, &files, launched.is_some(), most_steps) else {
        return Analysis { gaps: vec![Account::Evaluation.gap("")], ..Analysis::default() };
    };
    let (mut interpreter, mut analysis) = loop {
        let mut cx = Cx::new(program, lang, &models, reuse, Rooms::default());
        cx.host.precedes_trials = precedes_trials && launched.is_none_or(|it| it.trial.is_none());
        if let Some(analysis) = find_and_trace(&mut cx, &files, &mut allowance, setup) {
            break (cx, analysis);
        }
    };
    let cx = &mut interpreter;
    analysis.gaps.extend(allowance.settle(cx));
    let before_requests = cx.steps_spent();
    if extent == Extent::Whole {
        web::expose(cx, &files, &mut analysis.servers);
    }
    allowance.pay(cx.steps_spent() - before_requests);
    let is_full = cx.was_full() || cx.host.registry.is_full();
    analysis.gaps.extend(is_full.then(|| Account::Memory.gap("")));
    let is_explained = |it: &Server| it.relay.is_some() || it.items.iter().any(Item::is_named_tool);
    if !analysis.servers.iter().any(is_explained)
        && files.iter().any(|it| mcp::may_forward(program, *it))
    {
        let fresh = &mut Cx::new(program, lang, &models, reuse, Rooms::default());
        fresh.allow_steps(limits::FORWARDER_STEPS);
        fresh.set_launch(launched.map(|it| it.launch));
        match (mcp::find_forwarder(fresh, &files), analysis.servers.first_mut()) {
            (Some(found), Some(server)) => server.relay = found.relay,
            (found, _) => analysis.servers.extend(found),
        }
        allowance.pay(fresh.steps_spent());
    }
    analysis.gaps.extend(analysis.servers.iter().filter_map(|it| mcp::unjudged_transport(cx, it)));
    analysis.steps = cx.steps_spent();
    analysis.sight = std::mem::take(&mut cx.host.sight);
    if launched.is_none() {
        let evaluated = cx.host.registry.evaluated(cx.watched_calls());
        let libraries = cx.large_libraries().to_vec();
        drop(interpreter);
        ledger::audit(program, lang, &models, &evaluated, &libraries, &mut analysis);
    }
    analysis
}
