//! Learns what can only be known from outside the target: advisories about it and its
//! dependencies, and the health of its project. It is done here so that rules need no I/O.

mod advisory;
mod check;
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

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use super::manifest::Ecosystem;
use super::{Release, Target, lockfile};
pub use advisory::{Advisory, Malice, compare_versions};
#[cfg(feature = "fuzzing")]
pub use advisory::{Record, merge};
pub use database::{DEFAULT_URL as DATABASE_URL, download as download_database};
pub use homes::Home;
pub(super) use http::{BRIEF_TIMEOUT, Client};
pub use inventory::{Installed, Role, locks_of};
pub use knowledge::KNOWLEDGE;
pub use metadata::Health;
pub use projects::projects;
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
