//! Learns what can only be known from outside the target: advisories about it and its
//! dependencies, and the health of its project. It is done here so that rules need no I/O.

mod advisory;
mod database;
mod http;
mod inventory;
mod metadata;
mod osv_api;

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::manifest::Ecosystem;
use super::{Release, Target, lockfile};
use crate::gap::{Gap, Weight};
pub use advisory::{Advisory, compare_versions};
pub use database::{DEFAULT_URL as DATABASE_URL, download as download_database};
pub(super) use http::Client;
pub use inventory::{Installed, Role, projects};
pub use metadata::Health;

pub const OSV_URL: &str = "https://api.osv.dev";
pub const DEPS_DEV_URL: &str = "https://api.deps.dev";
pub const GITHUB_URL: &str = "https://api.github.com";

#[derive(Clone, Debug, Default)]
pub struct Lookups {
    /// `None` asks no service anything.
    pub services: Option<Services>,
    /// A copy of OSV's database, which is used instead of the service.
    pub database: Option<PathBuf>,
}

#[derive(Clone, Debug)]
pub struct Services {
    pub osv: String,
    pub deps_dev: String,
    pub github: String,
}

#[derive(Debug, Default)]
pub struct Supply {
    /// How many versions were looked up.
    pub checked: usize,
    /// Why some or all were not.
    pub unchecked: Vec<String>,
    pub affected: Vec<(Installed, Vec<Advisory>)>,
    pub health: Health,
}

/// What is known of a set of releases: the records that concern each, and what went wrong.
#[derive(Default)]
struct Answers {
    records: std::collections::BTreeMap<Release, Vec<advisory::Record>>,
    problems: Vec<String>,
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
        let damaged = self.ask(inventory::damaged);
        for path in &damaged {
            let reason = "it does not parse, so its entry points, dependencies and install hooks are unknown";
            // npm may accept what we do not, and then runs its hooks.
            let weight = match &**path {
                "package.json" => Weight::Blocking,
                path if path.ends_with("server.json") => Weight::Remark,
                _ => Weight::Open,
            };
            self.gaps.push(Gap::new(path, weight, reason, "Read this file by hand"));
        }
        if !self.ask(inventory::has_dependencies)
            && self.release.is_none()
            && self.repository.is_none()
        {
            return;
        }
        let client = lookups.services.as_ref().map(|services| (http::Client::new(), services));
        let mut supply = Supply::default();
        if client.is_none() && lookups.database.is_none() {
            supply.unchecked.push("look-ups are turned off".to_owned());
        } else {
            let mut inventory = self.ask(inventory::take);
            if let Some((client, services)) = &client {
                supply.health = metadata::health(client, services, &self.view());
                if let Some(release) = self.release.as_ref().filter(|_| inventory.lacks_lock) {
                    inventory
                        .add_resolved(metadata::resolved_dependencies(client, services, release));
                }
            }
            let releases: BTreeSet<&Release> =
                inventory.installed.iter().map(|it| &it.release).collect();
            let answers = match (&lookups.database, &client) {
                (Some(folder), _) => database::query(folder, &releases),
                (None, Some((client, services))) => {
                    osv_api::query(client, &services.osv, &releases)
                }
                (None, None) => Answers::default(),
            };
            supply.checked = answers.records.len();
            supply.unchecked = inventory.problems();
            supply.unchecked.extend(damaged.iter().map(|path| format!("{path} does not parse")));
            supply.unchecked.extend(answers.problems);
            for installed in inventory.installed {
                let records =
                    answers.records.get(&installed.release).map_or(&[][..], Vec::as_slice);
                let advisories = advisory::merge(records, &installed.release);
                if !advisories.is_empty() {
                    supply.affected.push((installed, advisories));
                }
            }
        }
        for why in &supply.unchecked {
            let reason = format!("dependencies not checked for advisories: {why}");
            let remedy = "Review it with look-ups on, or with a local copy of the advisories";
            self.gaps.push(Gap::new("", Weight::Remark, reason, remedy));
        }
        self.supply = supply;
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
