//! Runs what the target does with nobody asking, and notes its conduct.
//!
//! Hooks, build scripts, start-up, timers and the scripts that they start are run by the same
//! interpreter as a server, without the rows of MCP and HTTP. Every callback is run, and each
//! handler briefly. The interpreter's calls into libraries pass through `calls.rs`, and command
//! lines through `shell`. Both write to one `Journal`, so data is followed from one into the other.

mod calls;
mod counters;
mod decoding;
mod journal;
mod messages;
mod runs;
mod shell;
mod streams;
mod values;
mod watch;
mod world;

use std::collections::BTreeMap;

use super::rooms::{Cx, Rooms};
use super::{Evaluation, limits};
use crate::budget::Account;
use crate::facts::Analysis;
use crate::facts::conduct::{Act, Conduct, Trigger};
use crate::lang::{FRONTENDS, Semantics};
use crate::link::triggers::{self, Code, Root};
use crate::models::{Builtin, Model};
use crate::source::Family;
pub use calls::{call_library, call_method, compared, library_struct, looked_up, set_on_library};
use journal::Journal;
use shell::Shell;
pub use watch::Watch;

/// A language's rows, apart from those that serve, and the modules of its SDKs.
struct Libraries {
    models: Vec<Model>,
    sdks: Vec<String>,
}

pub fn observe(evaluation: Evaluation, analysis: &Analysis) -> Conduct {
    let mut conduct = run_all(evaluation, analysis, triggers::roots(evaluation.program, analysis));
    // Build output that lies beside its source is what runs, and need not have been built from it.
    if let Some((built, _)) = evaluation.program.as_built(&analysis.loaded) {
        let roots = triggers::build_output(&built, evaluation.program);
        let is_new = |act: &Act| conduct.acts.iter().all(|it| it.deed != act.deed);
        let of_output = run_all(Evaluation { program: &built, ..evaluation }, analysis, roots).acts;
        conduct.acts.extend(of_output.into_iter().filter(is_new).collect::<Vec<_>>());
    }
    conduct
}

fn run_all(evaluation: Evaluation, analysis: &Analysis, roots: Vec<Root>) -> Conduct {
    let (program, mut journal) = (evaluation.program, Journal::new(roots));
    let mut libraries = BTreeMap::<Family, Libraries>::new();
    while let Some(root) = journal.next_root_if(|_| true) {
        let language = match &root.code {
            Code::Shell(line) => {
                Shell::new(program, &mut journal).run(line, "");
                continue;
            }
            Code::ShellScript(file) => {
                Shell::new(program, &mut journal).run_file(*file);
                continue;
            }
            Code::Inline(language, _) => Some(*language),
            Code::Main(file, _) | Code::Import(file, _) => program.sources[*file].language,
        };
        let Some(lang) = FRONTENDS.iter().map(|it| &it.semantics).find(|it| it.covers(language))
        else {
            continue;
        };
        let libraries =
            libraries.entry(lang.family).or_insert_with(|| Libraries::of(evaluation, lang));
        let mut cx = Cx::new(program, lang, &libraries.models, evaluation.reuse, Rooms::default());
        run(&mut cx, &mut journal, &libraries.sdks, analysis, root);
    }
    // It has a limit of its own, so that no other evaluation can leave it nothing.
    program.target.budget.spend(Account::Evaluation, journal.steps);
    journal.close(program.sources)
}

/// The entry points of one language share an interpreter, so that a module is run once for all.
fn run(cx: &mut Cx, journal: &mut Journal, sdks: &[String], analysis: &Analysis, first: Root) {
    cx.allow_steps(limits::UNPROMPTED_STEPS * 4);
    cx.host.watch = Watch::new(cx, std::mem::take(journal), sdks, analysis);
    let is_shared = |root: &Root| root.occasion.trigger == Trigger::Start && root.span.end == 0;
    let shares = is_shared(&first);
    runs::run_root(cx, &first);
    let (lang, sources) = (cx.lang(), cx.program().sources);
    let fits =
        |root: &Root| shares && is_shared(root) && lang.covers(sources[root.span.file].language);
    while let Some(root) = cx.host.watch.journal.next_root_if(fits) {
        runs::run_root(cx, &root);
    }
    *journal = std::mem::take(&mut cx.host.watch.journal);
}

impl Libraries {
    fn of(evaluation: Evaluation, lang: &Semantics) -> Self {
        let models = crate::models::models(lang.family, evaluation.models);
        let is_protocol = |model: &Model| {
            model.registers() || matches!(model.builtin(), Some(Builtin::Protocol(_)))
        };
        let serving = models.iter().filter(|model| is_protocol(model));
        let mut sdks: Vec<_> = serving.flat_map(|it| it.api.modules()).map(String::from).collect();
        sdks.sort();
        sdks.dedup();
        let others = models.iter().filter(|model| !is_protocol(model) && model.http.is_none());
        Self { models: others.cloned().collect(), sdks }
    }
}
