//! Learns what can only be known from outside the target: advisories about it and its
//! dependencies, and the health of its project. It is done here so that rules need no I/O.

mod advisory;
mod database;
mod homes;
mod http;
mod inventory;
mod knowledge;
mod metadata;
mod osv_api;
mod projects;
mod public;
mod upgrade;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::time::Duration;

use super::manifest::Ecosystem;
use super::{Release, Target, lockfile};
use crate::gap::{Gap, LOOK_UP_AGAIN, Weight};
use crate::prose::{abridged, ticked};
pub use advisory::{Advisory, Malice, compare_versions};
use database::Database;
pub use database::{DEFAULT_URL as DATABASE_URL, download as download_database};
pub use homes::Home;
pub(super) use http::{BRIEF_TIMEOUT, Client};
pub use inventory::{Installed, Role, locks_of};
pub use knowledge::KNOWLEDGE;
pub use metadata::Health;
pub use projects::projects;
use public::Public;
pub use upgrade::Upgrade;

pub const OSV_URL: &str = "https://api.osv.dev";
pub const DEPS_DEV_URL: &str = "https://api.deps.dev";
pub const GITHUB_URL: &str = "https://api.github.com";

#[derive(Clone, Debug, Default)]
pub struct Lookups {
    /// `None` asks no service anything.
    pub services: Option<Services>,
    /// A copy of OSV's database, which is used instead of the service.
    pub database: Option<PathBuf>,
    /// The addresses of registries that hold only public packages.
    pub mirrors: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Services {
    pub osv: String,
    pub deps_dev: String,
    pub github: String,
    /// npm's download counts, if not from npm.
    pub downloads: Option<String>,
    /// For one request.
    pub timeout: Duration,
}

#[derive(Debug, Default)]
pub struct Supply {
    /// How many versions were looked up.
    pub checked: usize,
    /// Why some or all were not, the weightiest first.
    pub unchecked: Vec<String>,
    pub affected: Vec<Affected>,
    pub health: Health,
    /// The paths of the manifests that cannot be read.
    pub damaged: Vec<String>,
}

#[derive(Debug)]
pub struct Affected {
    pub installed: Installed,
    pub advisories: Vec<Advisory>,
    pub upgrade: Option<Upgrade>,
}

/// What is known of a set of releases: the records that concern each, and what went wrong.
#[derive(Default)]
struct Answers {
    records: BTreeMap<Release, Vec<advisory::Record>>,
    /// The source of advisories did not answer.
    failures: Vec<String>,
    /// It answered, but not all of it could be used.
    problems: Vec<String>,
}

/// Why dependencies went unchecked.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Cause {
    Failure,
    OtherRegistry,
    Unlisted,
    TurnedOff,
}

impl Cause {
    fn gap(self, why: &str) -> Gap {
        let (weight, remedy) = match self {
            Self::Failure => (Weight::Blocking, LOOK_UP_AGAIN),
            Self::OtherRegistry => (
                Weight::Open,
                "Check the packages from other registries yourself, or name a mirror of the \
                 public one with `--public-registry`",
            ),
            Self::Unlisted => {
                (Weight::Remark, "Check these yourself, or review it with a lockfile that lists them")
            }
            Self::TurnedOff => (
                Weight::Remark,
                "Review it with look-ups on, or with a local copy of the advisories",
            ),
        };
        Gap::new("", weight, format!("dependencies not checked for advisories: {why}"), remedy)
    }
}

impl Services {
    fn brief_timeout(&self) -> Duration {
        self.timeout.min(BRIEF_TIMEOUT)
    }
}

impl Target {
    /// Reads the files above the target that say how its project is locked, licensed and released.
    pub fn read_project_files(&mut self) {
        self.ask(|view| {
            for ecosystem in Ecosystem::ALL {
                if !view.manifests_above("", ecosystem).collect::<Vec<_>>().is_empty() {
                    lockfile::governing(view, "", ecosystem);
                }
            }
            for folder in view.layout.ancestors("") {
                view.licence_file(&folder);
                view.workflows(&folder);
                view.has(&super::paths::child(&folder, "docs"), "");
            }
        });
    }

    pub fn look_up(&mut self, lookups: &Lookups) {
        self.read_project_files();
        self.supply.damaged = self.ask(projects::damaged);
        let has_subject = self.release.is_some() || self.repository.is_some();
        if !has_subject && !self.ask(inventory::has_dependencies) && self.supply.damaged.is_empty()
        {
            return;
        }
        let mut unchecked = match lookups {
            Lookups { services: None, database: None, .. } => {
                vec![(Cause::TurnedOff, "look-ups are turned off".to_owned())]
            }
            _ => self.check(lookups),
        };
        unchecked.sort_by_key(|(cause, _)| *cause);
        self.gaps.extend(unchecked.iter().map(|(cause, why)| cause.gap(why)));
        self.supply.unchecked = unchecked.into_iter().map(|(_, why)| why).collect();
    }

    /// Returns why some dependencies were not checked.
    fn check(&mut self, lookups: &Lookups) -> Vec<(Cause, String)> {
        let mut inventory = self.ask(inventory::take);
        let public = Public::new(lookups);
        let mut unchecked = settle_homes(&mut inventory.installed, &public, lookups);
        let client = lookups.services.as_ref().map(|it| (Client::new(it.timeout), it));
        if let Some((client, services)) = &client {
            let is_public = |it: &Installed| it.role == Role::Itself && it.home == Home::Public;
            let release =
                self.release.as_ref().filter(|_| inventory.installed.iter().any(is_public));
            self.supply.health = metadata::health(services, &public, &self.view(), release);
            if let Some(release) = release.filter(|_| inventory.lacks_lock)
                && let Some(resolved) = metadata::resolved_dependencies(client, services, release)
            {
                inventory.add_resolved(resolved);
            }
        }
        let damaged = self.supply.damaged.iter().map(|path| format!("{path} cannot be read"));
        unchecked.extend(damaged.chain(inventory.problems()).map(|why| (Cause::Unlisted, why)));

        // A local copy can be searched for any name, since nothing is sent.
        inventory.installed.retain(|it| it.home == Home::Public || lookups.database.is_some());
        let releases: BTreeSet<&Release> =
            inventory.installed.iter().map(|it| &it.release).collect();
        let database = lookups.database.as_ref().map(|folder| Database::read(folder, &releases));
        let query = |releases: &BTreeSet<&Release>| match (&database, &client) {
            (Some(database), _) => database.query(releases),
            (None, Some((client, services))) => osv_api::query(client, &services.osv, releases),
            (None, None) => Answers::default(),
        };
        let answers = query(&releases);
        self.supply.checked = answers.records.len();
        for installed in inventory.installed {
            let records = answers.records.get(&installed.release).map_or(&[][..], Vec::as_slice);
            let advisories = advisory::merge(records, &installed.release);
            if !advisories.is_empty() {
                self.supply.affected.push(Affected { installed, advisories, upgrade: None });
            }
        }
        upgrade::advise(&mut self.supply.affected, query);
        unchecked.extend(answers.failures.into_iter().map(|why| (Cause::Failure, why)));
        unchecked.extend(answers.problems.into_iter().map(|why| (Cause::Unlisted, why)));
        unchecked
    }
}

/// Marks the packages whose hosts are the public registry, and says which others are kept from OSV.
fn settle_homes(
    installed: &mut [Installed],
    public: &Public,
    lookups: &Lookups,
) -> Vec<(Cause, String)> {
    let is_local = lookups.database.is_some();
    let mut unchecked = BTreeSet::new();
    let mut withheld: BTreeMap<_, BTreeSet<&String>> = BTreeMap::new();
    for Installed { release, role, home, .. } in installed {
        match public.holds(release.ecosystem, home) {
            Some(true) => *home = Home::Public,
            None if is_local => *home = Home::Public,
            _ if is_local || *role == Role::Claimed => {}
            None => {
                let (name, advice) = (release.ecosystem.name(), "`--public-registry` names it");
                let why = format!(
                    "neither deps.dev nor a client said which {name} registry is public; {advice}"
                );
                unchecked.insert((Cause::Failure, why));
            }
            Some(false) => {
                let cause =
                    if *role == Role::Development { Cause::Unlisted } else { Cause::OtherRegistry };
                withheld.entry((cause, &*home)).or_default().insert(&release.name);
            }
        }
    }
    let withheld =
        withheld.into_iter().take(inventory::MOST_NAMES).map(|((cause, home), names)| {
            let place = match home {
                Home::Hosts(hosts) => ticked(hosts).join(" or "),
                _ => "a private source".into(),
            };
            let names = abridged(ticked(names), inventory::MOST_NAMES);
            (cause, format!("what may come from {place} is not sent to OSV: {names}"))
        });
    unchecked.into_iter().chain(withheld).collect()
}

impl Ecosystem {
    /// As OSV spells it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Npm => "npm",
            Self::PyPI => "PyPI",
            Self::Go => "Go",
        }
    }
}
