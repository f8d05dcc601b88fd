//! `vulnerable-dependency` and `missing-lockfile`.

use std::cmp::{Ordering, Reverse};
use std::collections::{BTreeMap, BTreeSet};

use super::imported::{Imports, Use};
use super::{Context, Project};
use crate::finding::{Finding, Results};
use crate::load::manifest::{Ecosystem, Manifest};
use crate::load::supply::{self, Advisory, Affected, Home, Malice, Role, compare_versions};
use crate::load::{Release, lockfile};
use crate::severity::Severity;
use crate::source::FileId;

const MAX_LISTED: usize = 8;

/// One advisory about one installed version.
struct Hit<'a> {
    affected: &'a Affected,
    advisory: &'a Advisory,
    usage: Use<'a>,
}

pub fn vulnerable(context: &Context, project: &Project, results: &mut Results) {
    let all = &project.view.target.supply.affected;
    let imports = Imports::of(context, all);
    let mut by_package: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for affected in all {
        let Release { ecosystem, name, .. } = &affected.installed.release;
        let hit = |advisory| Hit {
            affected,
            advisory,
            usage: imports.use_of(&affected.installed, advisory),
        };
        by_package
            .entry((ecosystem, name))
            .or_default()
            .extend(affected.advisories.iter().map(hit));
    }
    let has_code = !context.analysis.loaded.is_empty();
    results
        .findings
        .extend(by_package.into_values().filter_map(|it| finding(project, it, has_code)));
}

impl Hit<'_> {
    fn role(&self) -> Role {
        self.affected.installed.role
    }

    /// A record is about the public package, and this may only share its name.
    fn may_be_another(&self) -> bool {
        self.role() == Role::Claimed || self.affected.installed.home != Home::Public
    }

    /// Advisories are rated for any use of the package, and we do not trace this one.
    fn weight(&self) -> Severity {
        let rated = self.advisory.severity.unwrap_or(Severity::Medium);
        match (self.role(), &self.usage) {
            _ if self.advisory.malice.is_some() && self.may_be_another() => Severity::High,
            _ if self.advisory.malice.is_some() => Severity::Critical,
            (Role::Toolchain, Use::Imported(_)) => rated.min(Severity::Medium),
            // A bundler ships what the code imports, however the manifest lists it.
            (Role::Development, Use::Imported(_)) => rated.min(Severity::High),
            (Role::Development | Role::Toolchain, _) => Severity::Low,
            _ => rated.min(Severity::High),
        }
    }

    fn missing_link(&self) -> Option<&'static str> {
        Some(match self.advisory.malice {
            _ if self.may_be_another() => {
                "whether this code is the package of that name on the registry"
            }
            Some(Malice::Listed) => return None,
            Some(Malice::Described) => {
                "whether the advisory's words mean that this release is an attack"
            }
            None if self.role() == Role::Toolchain => {
                "whether it is built with a later Go than `go.mod` asks for"
            }
            None => "whether the server's use reaches the vulnerable code",
        })
    }

    /// Its rank among findings that are as serious, and the evidence for that.
    fn usage(&self, has_code: bool) -> (u8, Option<String>) {
        let what = if self.advisory.packages.is_empty() { "it" } else { "an affected package" };
        match self.usage {
            _ if matches!(self.role(), Role::Itself | Role::Claimed) || !has_code => (0, None),
            Use::Imported(path) => {
                (0, Some(format!("The server loads `{path}`, which imports {what}")))
            }
            Use::NeededBy(name) => {
                (1, Some(format!("The server imports `{name}`, which needs it")))
            }
            Use::Unseen => (
                2,
                Some(format!(
                    "No code that the server loads imports {what}, though a dependency may"
                )),
            ),
        }
    }
}

fn finding(project: &Project, mut hits: Vec<Hit>, has_code: bool) -> Option<Finding> {
    let rank = |it: &Hit| Reverse((it.weight(), it.advisory.malice));
    hits.sort_by(|a, b| (rank(a), &a.usage).cmp(&(rank(b), &b.usage)));
    let is_malicious = hits.first()?.advisory.malice.is_some();
    hits.retain(|it| it.advisory.malice.is_some() == is_malicious);
    let worst = hits.first()?;
    let installed = &worst.affected.installed;
    let name = &installed.release.name;
    let versions: BTreeSet<&str> =
        hits.iter().map(|it| &*it.affected.installed.release.version).collect();
    let versions = Vec::from_iter(versions).join(", ");
    let mut seen = BTreeSet::new();
    let advisories: Vec<&Advisory> =
        hits.iter().map(|it| it.advisory).filter(|it| seen.insert(&it.ids)).collect();

    let what = match installed.role {
        Role::Itself | Role::Claimed => format!("This package `{name}`"),
        Role::Runtime => format!("The dependency `{name}`"),
        Role::Development => format!("The development dependency `{name}`"),
        Role::Toolchain => "The standard library of Go".into(),
    };
    let verdict = match advisories.len() {
        _ if is_malicious => "is listed as malicious".to_owned(),
        1 => "has a known vulnerability".to_owned(),
        count => format!("has {count} known vulnerabilities"),
    };
    let title = format!("{what} {versions} {verdict}");
    let span = project.locate_name(installed.file, &installed.marker, name);
    let mut finding = Finding::new("vulnerable-dependency", worst.weight(), span, title)
        .with_doubt(worst.missing_link());
    finding.evidence = advisories.iter().take(MAX_LISTED).map(|it| describe(it)).collect();
    if advisories.len() > MAX_LISTED {
        finding.evidence.push(format!("And {} more", advisories.len() - MAX_LISTED));
    }
    if is_malicious {
        finding.impact = Some("Installing or running it can take over the host.".into());
        let fix =
            "Do not install it. If it was installed, replace every secret that the host held.";
        finding.fix = Some(fix.into());
    } else {
        let (rank, usage) = worst.usage(has_code);
        finding.rank = rank;
        finding.evidence.splice(..0, usage);
        finding.fix = Some(advice(&hits, installed, &advisories));
    }
    Some(finding)
}

fn advice(hits: &[Hit], installed: &supply::Installed, advisories: &[&Advisory]) -> String {
    let Release { ecosystem, name, .. } = &installed.release;
    let upgrades = hits.iter().filter_map(|it| it.affected.upgrade.as_ref());
    let upgrade = upgrades.max_by(|a, b| {
        compare_versions(*ecosystem, &a.version, &b.version).unwrap_or(Ordering::Equal)
    });
    let Some(supply::Upgrade { version, brings }) = upgrade else {
        return format!(
            "No fixed version is known. Replace `{name}`, or check that the flaw cannot be reached."
        );
    };
    let action = match installed.role {
        Role::Toolchain => format!("Build it with Go {version} or later, and say so in `go.mod`."),
        _ => format!("Upgrade `{name}` to {version} or later."),
    };
    match brings + advisories.iter().filter(|it| it.fixed.is_none()).count() {
        0 => action,
        unfixed => format!("{action} That leaves {unfixed} with no known fix."),
    }
}

fn describe(advisory: &Advisory) -> String {
    let ids = advisory.ids.iter().map(String::as_str).collect::<Vec<_>>().join(", ");
    let rating = advisory.severity.map_or("unrated".to_owned(), |it| it.to_string());
    let fixed = advisory.fixed.as_ref().map_or(String::new(), |it| format!(", fixed in {it}"));
    let summary = advisory.summary.as_ref().map_or(String::new(), |it| format!(": {it}"));
    format!("{ids} ({rating}{fixed}){summary}")
}

pub fn unlocked(project: &Project, results: &mut Results) {
    if project.view.target.published || project.view.target.single_file {
        return;
    }
    let mut folders = BTreeSet::new();
    for manifest in project.manifests.iter().filter(|it| !is_locked(project, it)) {
        if folders.insert((project.view.folder_of(manifest.file), manifest.ecosystem)) {
            let ecosystem = manifest.ecosystem.name();
            let title = format!("No lockfile fixes the versions of its {ecosystem} dependencies");
            let span =
                project.locate(manifest.file, &["\"dependencies\"", "dependencies", "require"]);
            results.findings.push(Finding::new("missing-lockfile", Severity::Low, span, title));
        }
    }
}

fn is_locked(project: &Project, manifest: &Manifest) -> bool {
    let view = &project.view;
    let folder = view.folder_of(manifest.file);
    let is_above = |name| view.layout.ancestors(folder).any(|folder| view.has(&folder, name));
    let pins = |file: &FileId| {
        !lockfile::is_requirements(&view.sources[*file].path)
            || (*view.lock(*file)).as_ref().is_ok_and(|lock| {
                lock.packages.iter().all(|it| !it.version.is_empty()) && !lock.packages.is_empty()
            })
    };
    manifest.dependencies.iter().all(|it| it.dev)
        || match manifest.ecosystem {
            Ecosystem::Go => is_above("go.sum") || is_above("go.work.sum"),
            Ecosystem::Npm if is_above("bun.lockb") || is_above("deno.lock") => true,
            _ => supply::locks_of(view, manifest).iter().any(pins),
        }
}
