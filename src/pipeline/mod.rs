//! Runs the stages in order.

use std::cell::RefCell;

use crate::budget::Account;
use crate::earlier::{self, Earlier};
use crate::error::Error;
use crate::eval::Traces;
use crate::facts::TransportKind;
use crate::options::Options;
use crate::review::Review;
use crate::{
    catalogue, contents, facts, follow, link, load, patch, review, rules, source, switches, unread,
};

/// Has each review say on standard error what it spent of its budget.
const SPENDING: &str = "MCP_REVIEW_SPENDING";

pub fn review_target(target: load::Target, options: &Options) -> Result<Review, Error> {
    // A spare thread reads the rules while this one reads the target.
    rayon::spawn(rules::prepare);
    rayon::spawn(catalogue::prepare);
    review_after(&mut Earlier::default(), None, target, options)
}

/// `traces` are apart from the rest of what a version leaves, since they stay on one thread.
pub fn review_after(
    earlier: &mut Earlier,
    traces: Option<&RefCell<Traces>>,
    mut target: load::Target,
    options: &Options,
) -> Result<Review, Error> {
    target.budget.scale(options.budget.unwrap_or(1.0));
    target.look_up(&options.lookups);
    if options.compares {
        target.digest_unread_files();
    }
    let Earlier { target: load::Target { sources, .. }, lowered, evaluated } =
        std::mem::take(earlier);
    let unchanged = target.sources.succeed(sources);
    traces.inspect(|it| it.borrow_mut().pass_on(&unchanged));
    let mut program = link::link_reusing(&mut target, lowered.carried_over(&unchanged));
    let (evaluation, extent) = options.open_evaluation(&program);
    let (mut open, grounds) =
        earlier::evaluate_after(evaluated, traces, &unchanged, evaluation, extent);
    let mut account = follow::Account::default();
    let leads = follow::leads(&program, &open, options);
    if !leads.is_empty() {
        let mut lowered = program.into_lowered();
        (open, account) = follow::follow(&mut target, &mut lowered, (open, leads), options);
        program = link::link_reusing(&mut target, lowered);
    }
    let review = review_program(&program, &mut open, &account, options);
    if std::env::var_os(SPENDING).is_some() {
        let note = if grounds.is_carried_over { "The evaluation was carried over.\n" } else { "" };
        eprint!("{}{note}", program.target.budget.statement());
        traces.inspect(|it| eprintln!("replayed handlers: {}", it.borrow().carried));
    }
    let load::Target { dependencies, budget, .. } = program.target;
    let is_plain = dependencies.routes.is_empty() && budget.gaps().is_empty();
    let evaluated = is_plain.then_some((open, grounds));
    *earlier = Earlier { lowered: program.into_lowered(), target, evaluated };
    review
}

/// The stages that do no I/O, in order, from the analysis that left every setting open.
fn review_program(
    program: &link::Program,
    open: &mut facts::Analysis,
    account: &follow::Account,
    options: &Options,
) -> Result<Review, Error> {
    let evaluation = options.evaluation(program);
    let launch = options.launch.as_ref();
    let mut launched = launch.map(|launch| evaluation.launched(launch, open));
    launched.iter_mut().chain([&mut *open]).for_each(|it| account.settle(program, it));
    let open = &*open;
    let analysis = launched.as_ref().unwrap_or(open);
    if options.approved_calls {
        refuse_http_only(analysis)?;
    }
    let context = rules::Context { program, analysis };
    let budget = &program.target.budget;
    let steps_left = budget.left(Account::Evaluation);
    let check_and_try = || {
        let results = rules::check_code(&context);
        let findings = &results.findings;
        let subject =
            switches::Subject { evaluation, open, analysis, launch, findings, steps_left };
        let trials =
            if options.skips_trials { Default::default() } else { switches::try_all(subject) };
        (results, trials)
    };
    // Near a limit, which of two stages gets what is left would be a matter of chance.
    let (conduct, (results, mut trials)) = match budget.is_ample() {
        true => rayon::join(|| evaluation.conduct(open), check_and_try),
        false => (evaluation.conduct(open), check_and_try()),
    };
    let mut results = rules::check_rest(&context, &conduct, options.config.rules, results);
    review::abridge::findings(&mut results, program.sources, budget);
    account.attribute(program, analysis, &mut results.findings);
    patch::offer(&context, &mut results.findings);
    // Trials run side by side, so which of them the budget cut short is a matter of chance.
    if budget.left(Account::Evaluation) == 0 && !trials.tried.is_empty() {
        trials = Default::default();
        budget.leave_out(Account::Evaluation, "");
    }

    let sdk_versions = (analysis.servers.iter())
        .map(|server| program.version_of(server.span.file, server.sdk.as_deref()?))
        .collect();
    let manifests: Vec<_> =
        analysis.servers.iter().map(|it| program.manifest_of(it.span.file)).collect();
    let claimed = manifests.iter().flatten().find_map(|manifest| manifest.repository.clone());
    let repository =
        program.target.repository.clone().or(claimed).or(program.target.origin.clone());
    let contents = options.compares.then(|| contents::Contents::of(program, analysis));
    let mut gaps =
        account.weighed(program, unread::gaps(program, analysis, &options.config.models));
    gaps.extend(account.gaps(program, analysis));
    gaps.extend(conduct.gaps);
    let (notes, suppressions) = (account.notes(program, analysis), suppression_comments(program));
    gaps.extend(budget.gaps());
    Ok(review::assemble(review::Inputs {
        repository: repository.as_deref(),
        contents: contents.unwrap_or_default().into(),
        name: &program.target.name,
        commit: program.target.commit.as_deref(),
        version: program.target.release.as_ref().map(|release| &*release.version),
        sha256: program.target.sha256.as_deref(),
        repository_prefix: &program.target.repository_prefix,
        sources: program.sources,
        analysis,
        sdk_versions,
        manifests,
        results,
        trials,
        open,
        gaps,
        notes,
        suppressions,
        options,
    }))
}

fn suppression_comments(program: &link::Program) -> Vec<source::Span> {
    let sources = program.sources;
    let files = sources.iter().filter(|(_, file)| file.text.contains(review::SUPPRESSION_MARKER));
    let files = Vec::from_iter(files.map(|(id, _)| id));
    program.lower_all(&files);
    let comments =
        files.into_iter().filter_map(|id| program.module(id)).flat_map(|it| &it.comments);
    comments
        .copied()
        .filter(|&span| sources.text(span).contains(review::SUPPRESSION_MARKER))
        .collect()
}

fn refuse_http_only(analysis: &facts::Analysis) -> Result<(), Error> {
    let http_only = analysis.servers.iter().find(|server| {
        !server.transports.is_empty()
            && server.transports.iter().all(|transport| transport.kind != TransportKind::Stdio)
    });
    http_only.map_or(Ok(()), |server| {
        let name = server.name.as_deref().unwrap_or("the server");
        Err(Error::ApprovedCallsOverHttp(name.to_owned()))
    })
}

#[cfg(test)]
mod tests;
