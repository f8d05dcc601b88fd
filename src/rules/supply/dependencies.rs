//! `vulnerable-dependency` and `missing-lockfile`.

use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};

use super::Project;
use crate::finding::{Finding, Results};
use crate::load::manifest::{Ecosystem, Manifest};
use crate::load::supply::{Advisory, Installed, Role, compare_versions};
use crate::load::{Release, lockfile};
use crate::severity::Severity;
use crate::source::FileId;

const MAX_LISTED: usize = 8;

pub fn vulnerable(project: &Project, results: &mut Results) {
    let mut by_package: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (installed, advisories) in &project.view.target.supply.affected {
        let Release { ecosystem, name, .. } = &installed.release;
        let versions = by_package.entry((ecosystem, name)).or_default();
        versions.extend(advisories.iter().map(|advisory| (installed, advisory)));
    }
    results.findings.extend(by_package.into_values().filter_map(|it| finding(project, it)));
}

/// Advisories are rated for any use of the package, and we do not trace this one.
fn weight(installed: &Installed, advisory: &Advisory) -> Severity {
    match installed.role {
        Role::Claimed if advisory.is_malicious() => Severity::High,
        _ if advisory.is_malicious() => Severity::Critical,
        Role::Development => Severity::Low,
        _ => advisory.severity.unwrap_or(Severity::Medium).min(Severity::High),
    }
}

fn finding(project: &Project, mut affected: Vec<(&Installed, &Advisory)>) -> Option<Finding> {
    affected.sort_by_key(|(it, advisory)| {
        std::cmp::Reverse((weight(it, advisory), advisory.is_malicious()))
    });
    let (worst, worst_advisory) = *affected.first()?;
    let Release { ecosystem, name, .. } = &worst.release;
    let is_malicious = worst_advisory.is_malicious();
    affected.retain(|(_, advisory)| advisory.is_malicious() == is_malicious);
    let versions: BTreeSet<&str> = affected.iter().map(|(it, _)| &*it.release.version).collect();
    let versions = Vec::from_iter(versions).join(", ");
    let mut seen = BTreeSet::new();
    let advisories: Vec<&Advisory> =
        affected.iter().map(|it| it.1).filter(|it| seen.insert(&it.ids)).collect();

    let what = match worst.role {
        Role::Itself | Role::Claimed => "This package",
        Role::Runtime => "The dependency",
        Role::Development => "The development dependency",
    };
    let verdict = match advisories.len() {
        _ if is_malicious => "is listed as malicious".to_owned(),
        1 => "has a known vulnerability".to_owned(),
        count => format!("has {count} known vulnerabilities"),
    };
    let title = format!("{what} `{name}` {versions} {verdict}");
    let span = project.locate_name(worst.file, &worst.marker, name);
    let mut finding =
        Finding::new("vulnerable-dependency", weight(worst, worst_advisory), span, title);
    finding.evidence = advisories.iter().take(MAX_LISTED).map(|it| describe(it)).collect();
    if advisories.len() > MAX_LISTED {
        finding.evidence.push(format!("And {} more", advisories.len() - MAX_LISTED));
    }
    finding.missing_link = match worst.role {
        Role::Claimed => {
            Some("whether this code is the package of that name on the registry".into())
        }
        _ if is_malicious => None,
        _ => Some("whether the server's use reaches the vulnerable code".into()),
    };
    let fixes = || affected.iter().map(|(_, advisory)| advisory.fixed.as_deref());
    let order = |a: &&str, b: &&str| compare_versions(*ecosystem, a, b).unwrap_or(Ordering::Equal);
    let unfixed = advisories.iter().filter(|it| it.fixed.is_none()).count();
    finding.fix = Some(match fixes().flatten().max_by(order) {
        _ if is_malicious => {
            finding.impact = Some("Installing or running it can take over the host.".into());
            "Do not install it. If it was installed, replace every secret that the host held."
                .into()
        }
        Some(fixed) if unfixed == 0 => format!("Upgrade `{name}` to {fixed} or later."),
        Some(fixed) => format!(
            "Upgrade `{name}` to {fixed} or later. That leaves {unfixed} with no known fix."
        ),
        None => format!(
            "No fixed version is known. Replace `{name}`, or check that the flaw cannot be reached."
        ),
    });
    Some(finding)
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
            ecosystem => lockfile::governing(view, folder, ecosystem).iter().any(pins),
        }
}
