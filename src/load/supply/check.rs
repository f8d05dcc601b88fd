//! Looks the target's packages up, and turns each that was not into a gap.

use std::collections::{BTreeMap, BTreeSet};

use super::database::Database;
use super::public::Public;
use super::{Affected, Answers, Client, Home, Installed, Lookups, Role};
use super::{advisory, inventory, metadata, osv_api, projects::damaged, upgrade};
use crate::gap::{Gap, LOOK_UP_AGAIN, Weight};
use crate::load::{Release, Target};
use crate::prose::{abridged, ticked};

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
            Self::Unlisted => (
                Weight::Remark,
                "Check these yourself, or review it with a lockfile that lists them",
            ),
            Self::TurnedOff => (
                Weight::Remark,
                "Review it with look-ups on, or with a local copy of the advisories",
            ),
        };
        Gap::new("", weight, format!("dependencies not checked for advisories: {why}"), remedy)
    }
}

impl Target {
    pub fn look_up(&mut self, lookups: &Lookups) {
        self.read_project_files();
        self.supply.damaged = self.ask(damaged);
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
