//! Follows a server into the dependencies that hold its tools, or that its tools hand input to.
//!
//! The target is evaluated first by itself. Then, for a few rounds, the packages that this points
//! to are made importable, and it is linked and evaluated again. An attempt is kept only if it
//! shows more and loses nothing.

mod account;
mod attempt;
mod leads;

use std::collections::{BTreeMap, BTreeSet};
use std::mem::take;

use crate::facts::Analysis;
use crate::link::{Lowered, Program, link_reusing, names_sdk};
use crate::load::Target;
use crate::load::dependencies::{Absent, Import, Purpose, Route};
use crate::options::{Options, Reach};
pub use account::Account;
use account::{Refusal, Why};
use attempt::Attempt;
pub use leads::Lead;

/// Evaluations with further packages, for each purpose.
const ROUNDS: usize = 3;
/// That one round looks at.
const PACKAGES: usize = 8;
/// The steps that the rounds for hand-offs may be expected to take together.
const STEPS_FOR_INPUT: u64 = 8_000_000;

/// The packages that an analysis of the target by itself points to.
pub fn leads(program: &Program, analysis: &Analysis, options: &Options) -> Vec<Lead> {
    if options.dependencies == Reach::None {
        return Vec::new();
    }
    leads::of(program, analysis, &options.config.models)
}

/// Leaves the target with the routes that are worth following, and gives the analysis with them.
pub fn follow(
    target: &mut Target,
    lowered: &mut Lowered,
    (analysis, leads): (Analysis, Vec<Lead>),
    options: &Options,
) -> (Analysis, Account) {
    let account = Account::starting_from(target, &analysis);
    let best = Attempt { analysis, leads, ..Attempt::default() };
    let mut search =
        Search { target, lowered, options, best, account, asked: BTreeSet::new(), steps: 0 };
    search.run(Purpose::Tools);
    search.account.expect_handoffs_of(&search.best.analysis);
    search.run(Purpose::Input);
    let Search { best, account, .. } = search;
    (best.analysis, Account { doubted: best.troubled_tools, ..account })
}

struct Search<'a> {
    target: &'a mut Target,
    lowered: &'a mut Lowered,
    options: &'a Options,
    best: Attempt,
    account: Account,
    /// The libraries that were looked for, each with the folder of its importer.
    asked: BTreeSet<(Purpose, String, String)>,
    /// Those of the rounds for hand-offs.
    steps: u64,
}

impl Search<'_> {
    fn run(&mut self, purpose: Purpose) {
        let mut leads = self.best.leads.clone();
        // The routes that the last attempt had, and those that were added since.
        let (mut tried, mut open) = (self.best.routes.clone(), BTreeMap::new());
        for _ in 0..ROUNDS {
            leads.retain(|lead| lead.purpose == purpose);
            if purpose == Purpose::Input && self.steps + self.best.analysis.steps > STEPS_FOR_INPUT
            {
                break;
            }
            open.extend(self.admit(take(&mut leads), purpose));
            let Some(attempt) = self.attempt(&tried, &open, purpose) else { break };
            self.steps += if purpose == Purpose::Input { attempt.analysis.steps } else { 0 };
            tried = attempt.routes.clone();
            let failed = attempt.failures(&self.best, purpose);
            if !failed.is_empty() {
                self.withdraw(&failed, &open, Why::NotFollowed);
                continue;
            }
            leads = attempt.leads.clone();
            if attempt.shows_more(&self.best, purpose) {
                self.best = attempt;
            }
        }
        let routes = &self.target.dependencies.routes;
        let idle = routes.iter().filter(|it| !self.best.routes.contains(it)).map(|it| it.package);
        self.withdraw(&idle.collect(), &open, Why::NotFollowed);
    }

    /// Adds a route for each lead whose package is to be had, and gives the leads by package.
    fn admit(&mut self, mut leads: Vec<Lead>, purpose: Purpose) -> Vec<(usize, Lead)> {
        leads.retain(|it| self.asked.insert((purpose, it.library.clone(), it.project.clone())));
        leads.truncate(PACKAGES);
        let imports: Vec<Import> = leads.iter().map(|lead| lead.import.clone()).collect();
        let may_download = self.options.dependencies == Reach::Registry && self.target.published;
        let found = self.target.find_dependencies(&imports, purpose, may_download);
        let mut admitted = Vec::new();
        for (lead, found) in leads.into_iter().zip(found) {
            match found {
                Some(Ok(route)) if self.may_hold(&route, &lead) => {
                    let is_wrapped = lead.is_likely && self.best.analysis.servers.is_empty();
                    let route = Route { is_wrapped, ..route };
                    if !self.target.dependencies.routes.contains(&route) {
                        admitted.push((route.package, lead));
                        self.target.dependencies.routes.push(route);
                    }
                }
                Some(Err(Absent { name, failure })) => {
                    let why = failure.map_or(Why::NotInstalled, Why::NotDownloaded);
                    self.account.refusals.push(Refusal { name, why, lead });
                }
                _ => {}
            }
        }
        admitted
    }

    /// A guess at where the tools are is checked against the package's text, which is cheap.
    fn may_hold(&self, route: &Route, lead: &Lead) -> bool {
        let is_sign = |text: &str| {
            names_sdk(text) || ["inputSchema", "input_schema"].iter().any(|it| text.contains(it))
        };
        lead.is_likely || self.target.package_has(route.package, is_sign)
    }

    /// `None` if there is no route that was not tried, or that the best attempt does not have.
    fn attempt(
        &mut self,
        tried: &[Route],
        open: &BTreeMap<usize, Lead>,
        purpose: Purpose,
    ) -> Option<Attempt> {
        loop {
            let routes = &self.target.dependencies.routes;
            if routes == tried || *routes == self.best.routes {
                return None;
            }
            let program = link_reusing(self.target, take(self.lowered));
            let dependencies = &program.target.dependencies;
            let new = dependencies.routes.iter().filter(|it| !self.best.routes.contains(it));
            let large: BTreeSet<_> =
                new.filter(|it| dependencies.is_too_large(it)).map(|it| it.package).collect();
            let models = &self.options.config.models;
            let (evaluation, extent) = self.options.open_evaluation(&program);
            let evaluate = || evaluation.open_within(extent, self.best.most_steps_after(purpose));
            let attempt = large.is_empty().then(|| Attempt::of(&program, evaluate(), models));
            *self.lowered = program.into_lowered();
            if attempt.is_some() {
                return attempt;
            }
            self.withdraw(&large, open, Why::TooLarge);
        }
    }

    fn withdraw(&mut self, packages: &BTreeSet<usize>, open: &BTreeMap<usize, Lead>, why: Why) {
        let dependencies = &mut self.target.dependencies;
        (dependencies.routes)
            .retain(|it| !packages.contains(&it.package) || self.best.routes.contains(it));
        for (package, lead) in open.iter().filter(|(package, _)| packages.contains(package)) {
            let name = dependencies.packages[*package].label();
            self.account.refusals.push(Refusal { name, why: why.clone(), lead: lead.clone() });
        }
    }
}
