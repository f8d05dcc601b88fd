//! Reviews the entries of clients' configs side by side. One that fails does not cost the others.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::args::{Common, ReviewArgs};
use super::output::Publisher;
use super::progress::Progress;
use super::protection::Inputs;
use super::{console, input, several};
use crate::clients::{self, ClientConfig, Entry, Source, Subject, Unreviewed, Unusable};
use crate::error::Error;
use crate::launch::Launch;
use crate::load::Target;
use crate::load::paths::Layout;
use crate::options::Options;
use crate::pipeline::review_target;
use crate::report::Format;
use crate::report::entries::{self, ConfigRead};
use crate::report::several::Attempt;
use crate::review::{self, Outcome, Review, scrubbed};

/// An entry mostly waits for its package manager, so even a small machine takes this many at once.
const LEAST_THREADS: usize = 4;

/// `None` if no target is a client's config.
pub fn named(args: &ReviewArgs) -> Option<Result<Outcome, Error>> {
    let (mut configs, mut others) = (Vec::new(), Vec::new());
    for path in &args.targets {
        match clients::named(path, args.targets.len() == 1) {
            Some(config) => configs.push(config),
            None => others.push(&**path),
        }
    }
    (!configs.is_empty()).then(|| {
        if args.baseline.is_some() || args.pinned.is_some() || args.since.is_some() {
            return Err(Error::NotForClientConfig("each of --baseline, --pinned and --since"));
        }
        if let ([Err(Unusable { name, problem })], []) = (&configs[..], &others[..]) {
            let (path, problem) = (name.into(), problem.clone());
            return Err(Error::Invalid { kind: "client's config", path, problem });
        }
        let run = Run::new(&configs, &args.common, &args.targets)?;
        let attempts = run.publish(others.iter().map(|path| several::attempt(path, args)))?;
        several::all_opened(&attempts)?;
        Ok(outcome(&attempts, &run.options))
    })
}

/// For the commands that take one server.
pub fn refuse(target: &Path, command: &'static str) -> Result<(), Error> {
    clients::named(target, true).map_or(Ok(()), |_| Err(Error::NotForClientConfig(command)))
}

pub fn installed(common: &Common) -> Result<Outcome, Error> {
    let configs = clients::installed(common.analysis.trust_target);
    let run = Run::new(&configs, common, &[])?;
    Ok(outcome(&run.publish(std::iter::empty())?, &run.options))
}

fn outcome(attempts: &[Attempt], options: &Options) -> Outcome {
    let has_unusable = attempts.iter().any(Result::is_err) && !options.config.allow_incomplete;
    match several::worst(attempts) {
        Outcome::Passed if has_unusable || attempts.is_empty() => Outcome::Incomplete,
        worst => worst,
    }
}

struct Run<'a> {
    configs: &'a [Result<ClientConfig, Unusable>],
    common: &'a Common,
    targets: &'a [PathBuf],
    options: Options,
}

/// One review, which the entries that start the same code in the same way share.
#[derive(PartialEq)]
struct Job<'a> {
    target: &'a Path,
    folder_in_package: Option<&'a str>,
    launch: Launch,
    approved_calls: bool,
}

impl<'a> Run<'a> {
    fn new(
        configs: &'a [Result<ClientConfig, Unusable>],
        common: &'a Common,
        targets: &'a [PathBuf],
    ) -> Result<Self, Error> {
        if !common.analysis.arguments.is_empty() {
            return Err(Error::NotForClientConfig("`--` with a server's arguments"));
        }
        let options = input::options(&common.analysis, None)?;
        let options = Options {
            config: input::with_gate_flags(options.config, common),
            secrets: configs.iter().flatten().flat_map(ClientConfig::secrets).collect(),
            // To trust a config is not to trust the servers that it starts.
            trust_target: false,
            ..options
        };
        Ok(Self { configs, common, targets, options })
    }

    /// Writes the reports of every entry, and of the `others`.
    fn publish(&self, others: impl Iterator<Item = Attempt>) -> Result<Vec<Attempt>, Error> {
        let configs = || self.configs.iter().flatten();
        let entries = Vec::from_iter(
            configs().flat_map(|it| it.entries.iter().map(move |entry| (it, entry))),
        );
        let mirrors = &self.options.lookups.mirrors;
        let sources =
            Vec::from_iter(entries.iter().map(|(config, entry)| config.source_of(entry, mirrors)));
        let read =
            configs().map(ClientConfig::path).chain(sources.iter().flatten().map(|it| &*it.target));
        let targets = read.chain(self.targets.iter().map(|it| &**it)).collect();
        let publisher = Publisher::new(self.common, Inputs { targets, ..Inputs::default() })?;
        if publisher.writes(Format::Patch) {
            return Err(Error::NotForClientConfig("--format patch"));
        }

        let reviews = clients::judge(self.review_all(&entries, &sources)?, &self.options);
        let unusable = self.configs.iter().filter_map(|it| it.as_ref().err());
        let unusable = unusable.map(|it| Err((scrubbed(&it.name), scrubbed(&it.problem))));
        let attempts = Vec::from_iter(reviews.into_iter().map(Ok).chain(unusable).chain(others));
        let describe = |it: &ClientConfig| ConfigRead {
            path: scrubbed(it.name()),
            client: it.client(),
            entries: it.entries.len(),
        };
        let read = Vec::from_iter(configs().map(describe));
        let reviews = Vec::from_iter(attempts.iter().flatten());
        publisher.write_all(&reviews, |format, style| {
            entries::render(&read, &attempts, format, style)
        })?;
        review::idle_acceptances(&reviews, &self.options)
            .iter()
            .for_each(|note| console::say(note));
        Ok(attempts)
    }

    fn review_all(
        &self,
        entries: &[(&'a ClientConfig, &'a Entry)],
        sources: &[Result<Source, Unreviewed>],
    ) -> Result<Vec<Subject<'a>>, Error> {
        let (mut jobs, mut job_of) = (Vec::<(Job, &str)>::new(), Vec::new());
        for ((_, entry), source) in entries.iter().zip(sources) {
            job_of.push(source.as_ref().map(|source| {
                let job = Job {
                    target: &source.target,
                    folder_in_package: source.folder_in_package.as_deref(),
                    launch: entry.launch(self.options.launch.clone().unwrap_or_default()),
                    approved_calls: self.options.approved_calls && !entry.approves_in_advance(),
                };
                jobs.iter().position(|it| it.0 == job).unwrap_or_else(|| {
                    jobs.push((job, &entry.name));
                    jobs.len() - 1
                })
            }));
        }
        let progress = Progress::new(jobs.len());
        let threads = rayon::current_num_threads().max(LEAST_THREADS.min(jobs.len()));
        let done: Vec<_> = crate::threads::pool(threads)?.install(|| {
            let each = jobs.par_iter().with_max_len(1);
            each.map(|(job, name)| progress.during(name, || self.review(job))).collect()
        });
        drop(progress);

        let without_lookups =
            Options { lookups: Default::default(), launch: None, ..self.options.clone() };
        let nothing = review_target(Target::default(), &without_lookups)?;
        let subjects =
            entries.iter().zip(sources).zip(job_of).map(|((&(config, entry), source), job)| {
                let result = job.and_then(|at| done[at].as_ref());
                let note = source.as_ref().ok().and_then(|it| it.note.clone());
                Subject {
                    config,
                    entry,
                    review: result.unwrap_or(&nothing).clone(),
                    unreviewed: result.err().cloned(),
                    note,
                }
            });
        Ok(subjects.collect())
    }

    fn review(&self, job: &Job) -> Result<Review, Unreviewed> {
        let review = || {
            let mut target = input::target(job.target, &self.common.analysis)?;
            // Outside a git work tree, nothing above a file's own folder would be read.
            if let Some(folder) =
                job.folder_in_package.filter(|_| target.repository_prefix.is_empty())
            {
                target.layout = Layout::new(folder);
            }
            let (launch, approved_calls) = (Some(job.launch.clone()), job.approved_calls);
            let options = Options {
                launch,
                approved_calls,
                notes: target.notes.clone(),
                ..self.options.clone()
            };
            review_target(target, &options)
        };
        match catch_unwind(AssertUnwindSafe(review)) {
            Ok(result) => result.map_err(|error| Unreviewed::because(several::cause(&error))),
            Err(_) => Err(Unreviewed::because("its review ended in a fault of mcp-review")),
        }
    }
}
