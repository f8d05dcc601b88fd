//! Runs the stages in order.

use crate::error::Error;
use crate::facts::TransportKind;
use crate::options::Options;
use crate::review::Review;
use crate::{
    catalogue, contents, eval, facts, link, load, patch, review, rules, source, switches, unread,
};

/// Lowering and evaluation recurse over the target's code. Pages that are not used cost nothing.
pub const STACK_BYTES: usize = 256 << 20;

/// Turns every cache and shortcut of the evaluator off, to test that they change no report.
const NO_REUSE: &str = "MCP_REVIEW_NO_REUSE";

/// Runs `work`, and whatever it does in parallel, on threads with deep stacks.
pub fn with_deep_stacks<T: Send>(
    work: impl FnOnce() -> Result<T, Error> + Send,
) -> Result<T, Error> {
    let pool = rayon::ThreadPoolBuilder::new().stack_size(STACK_BYTES).build();
    pool.map_err(|error| Error::Threads(error.to_string()))?.install(work)
}

pub fn review_target(mut target: load::Target, options: &Options) -> Result<Review, Error> {
    // A spare thread reads the rules while this one reads the target.
    rayon::spawn(rules::prepare);
    rayon::spawn(catalogue::prepare);
    finish_loading(&mut target, options);
    review_program(&link::link(&mut target), options)
}

pub fn finish_loading(target: &mut load::Target, options: &Options) {
    target.look_up(&options.lookups);
    if options.compares {
        target.digest_unread_files();
    }
}

/// The stages that do no I/O, in order.
pub fn review_program(program: &link::Program, options: &Options) -> Result<Review, Error> {
    let is_exhaustive = std::env::var_os(NO_REUSE).is_some();
    let reuse = if is_exhaustive { eval::Reuse::Off } else { eval::Reuse::On };
    let evaluation = eval::Evaluation { program, models: &options.config.models, reuse };
    let (open, launch) = (&evaluation.open(), options.launch.as_ref());
    let launched = launch.map(|launch| evaluation.launched(launch, open));
    let analysis = launched.as_ref().unwrap_or(open);
    if options.approved_calls {
        refuse_http_only(analysis)?;
    }
    let context = rules::Context { program, analysis };
    let mut results = rules::check(&context, options.config.rules);
    patch::offer(&context, &mut results.findings);
    let subject =
        switches::Subject { evaluation, open, analysis, launch, findings: &results.findings };
    let trials = if options.skips_trials { Default::default() } else { switches::try_all(subject) };

    let sdk_versions = (analysis.servers.iter())
        .map(|server| program.version_of(server.span.file, server.sdk.as_deref()?))
        .collect();
    let manifests: Vec<_> =
        analysis.servers.iter().map(|it| program.manifest_of(it.span.file)).collect();
    let claimed = manifests.iter().flatten().find_map(|manifest| manifest.repository.clone());
    let repository =
        program.target.repository.clone().or(claimed).or(program.target.origin.clone());
    let contents = options.compares.then(|| contents::Contents::of(program, analysis));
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
        gaps: unread::gaps(program, analysis, &options.config.models),
        suppressions: suppression_comments(program),
        options,
    }))
}

fn suppression_comments(program: &link::Program) -> Vec<source::Span> {
    let sources = program.sources;
    let files = sources.iter().filter(|(_, file)| file.text.contains(review::SUPPRESSION_MARKER));
    let comments = files.filter_map(|(id, _)| program.module(id)).flat_map(|it| &it.comments);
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
