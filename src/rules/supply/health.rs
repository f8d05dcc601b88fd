//! The scorecard's rows about the project rather than its code.

use super::Project;
use crate::finding::{Check, Finding, Mark, Results};
use crate::load::supply::Health;
use crate::load::{has_word, paths};
use crate::severity::Severity;
use crate::source::SourceFile;

const NEW_DAYS: i64 = 30;
const IDLE_DAYS: i64 = 365;

type Verdict = (Mark, String);

pub fn check(project: &Project, results: &mut Results) {
    let target = project.view.target;
    let health = &target.supply.health;
    let rows = [
        ("Licence", licence(project)),
        ("Security policy", security_policy(project)),
        ("Sandbox", sandbox(project)),
        ("Build provenance", provenance(project, health)),
        ("Track record", track_record(health)),
        ("Maintenance", maintenance(health)),
    ];
    results.project = crate::finding::Project {
        health: rows.map(|(name, (mark, detail))| Check { name, mark, detail }).into(),
        stars: health.stars.clone(),
        downloads: health.downloads,
        no_metadata: health.obstacle.as_ref().map(|_| no_metadata(health).1),
        checked: target.supply.checked,
        unchecked: target.supply.unchecked.first().cloned(),
    };
    if let Some(why) = &health.retired {
        let manifest = project.manifests.first().map(|it| it.file).unwrap_or_default();
        let title = format!("No fixes can be expected: {why}");
        let span = project.locate(manifest, &[]);
        results.findings.push(Finding::new("retired-project", Severity::Medium, span, title));
    }
}

fn unknown(why: &str) -> Verdict {
    (Mark::Unknown, why.to_owned())
}

/// One file cannot show what its project lacks.
fn absent(project: &Project, what: &str) -> Verdict {
    if project.view.target.single_file {
        unknown("only one file was reviewed")
    } else {
        (Mark::Warn, what.to_owned())
    }
}

fn licence(project: &Project) -> Verdict {
    let declared = project.manifests.iter().filter_map(|it| it.license.as_deref());
    let expression = |text: &str| spdx::Expression::parse_mode(text, spdx::ParseMode::LAX).is_ok();
    if let Some(licence) = declared.clone().find(|text| text.len() < 200 && expression(text)) {
        return (Mark::Pass, licence.trim().to_owned());
    }
    let view = &project.view;
    let wheel = view.folder_names("").filter(|it| it.ends_with(".dist-info"));
    let wheel = wheel.flat_map(|it| [it.to_owned(), format!("{it}/licenses")]);
    let file = view.layout.ancestors("").chain(wheel).find_map(|folder| view.licence_file(&folder));
    match file.map(|file| &view.sources[file]) {
        Some(SourceFile { path, text, .. }) => match licence_of(text) {
            Some(id) => (Mark::Pass, id.to_owned()),
            None => (Mark::Warn, format!("`{path}` is not a licence that we recognise")),
        },
        None if declared.count() > 0 => {
            (Mark::Warn, "the declared licence is no SPDX identifier".into())
        }
        None => absent(project, "none found"),
    }
}

/// The SPDX identifier of a licence's text, by the phrases that tell the common ones apart.
fn licence_of(text: &str) -> Option<&'static str> {
    const PHRASES: [(&str, &[&str]); 11] = [
        ("AGPL-3.0", &["gnu affero general public license version 3"]),
        ("LGPL-3.0", &["gnu lesser general public license version 3"]),
        ("GPL-3.0", &["gnu general public license version 3"]),
        ("GPL-2.0", &["gnu general public license version 2"]),
        ("MPL-2.0", &["mozilla public license version 2.0"]),
        ("Apache-2.0", &["apache license version 2.0"]),
        ("MIT", &["permission is hereby granted free of charge to any person"]),
        (
            "BSD-3-Clause",
            &["redistribution and use in source and binary forms", "neither the name"],
        ),
        ("BSD-2-Clause", &["redistribution and use in source and binary forms"]),
        (
            "ISC",
            &["distribute this software for any purpose with or without fee is hereby granted"],
        ),
        ("Unlicense", &["free and unencumbered software released into the public domain"]),
    ];
    let words = text.split([' ', '\n', '\t', ',']).filter(|it| !it.is_empty()).take(600);
    let text = words.collect::<Vec<_>>().join(" ").to_lowercase();
    // One licence can name another further down, so the first to be named wins.
    let matching = PHRASES.iter().filter(|(_, phrases)| phrases.iter().all(|it| text.contains(it)));
    matching.min_by_key(|(_, phrases)| text.find(phrases[0])).map(|it| it.0)
}

fn security_policy(project: &Project) -> Verdict {
    let view = &project.view;
    let folders = view.layout.ancestors("").flat_map(|it| {
        [".github", "docs"].map(|below| paths::child(&it, below)).into_iter().chain([it])
    });
    let mut names = folders.flat_map(|folder| view.file_names(&folder));
    match names.find(|name| {
        paths::without_extension(name).eq_ignore_ascii_case("security")
            && has_word("md rst txt", paths::extension(name))
    }) {
        Some(name) => (Mark::Pass, name.to_owned()),
        None if view.target.published => unknown("it would be in the repository, not the package"),
        None => absent(project, "no SECURITY.md"),
    }
}

fn sandbox(project: &Project) -> Verdict {
    let named = |start: &'static str| {
        let files = project.files().map(|(_, file)| file);
        files.filter(move |file| paths::name(&file.path).to_ascii_lowercase().starts_with(start))
    };
    if let Some(file) = named("dockerfile").chain(named("containerfile")).next() {
        return (Mark::Pass, format!("`{}` builds a container", file.path));
    }
    let signs = ["docker run", "podman run", "\"docker\"", "bwrap ", "firejail ", "sandbox-exec "];
    let mut documents = named("readme").chain(named("metadata"));
    match documents.find(|file| signs.iter().any(|it| file.text.contains(it))) {
        Some(file) => (Mark::Pass, format!("`{}` shows how to run it confined", file.path)),
        None => absent(project, "no container or documented sandbox"),
    }
}

fn provenance(project: &Project, health: &Health) -> Verdict {
    const SIGNS: [&str; 7] = [
        "--provenance",
        "NPM_CONFIG_PROVENANCE",
        "actions/attest",
        "slsa-github-generator",
        "pypa/gh-action-pypi-publish",
        "cosign sign",
        "provenance: true",
    ];
    let view = &project.view;
    let mut workflows =
        view.layout.ancestors("").flat_map(|it| view.workflows(&it)).map(|it| &view.sources[it]);
    match health.provenance {
        Some(true) => (Mark::Pass, "the release has a verified attestation".into()),
        Some(false) => (Mark::Warn, "the release has no verified attestation".into()),
        None if view.target.published => no_metadata(health),
        None => match workflows.find(|file| SIGNS.iter().any(|it| file.text.contains(it))) {
            Some(file) => {
                (Mark::Pass, format!("`{}` asks for attestations", paths::name(&file.path)))
            }
            None => unknown("review the published package to see"),
        },
    }
}

fn no_metadata(health: &Health) -> Verdict {
    let why = health.obstacle.as_ref().map(|why| format!(": {why}")).unwrap_or_default();
    unknown(&format!("no metadata{why}"))
}

fn track_record(health: &Health) -> Verdict {
    let dates = health.today.zip(health.created);
    let age = dates.map(|(today, created)| ((today - created).num_days(), created));
    match (age, health.maintainers) {
        (Some((..NEW_DAYS, created)), _) => {
            (Mark::Warn, format!("brand new: it dates from {created}"))
        }
        (_, Some(1)) => (Mark::Warn, "a single maintainer".into()),
        (Some((_, created)), Some(count)) => {
            (Mark::Pass, format!("since {created}, {count} maintainers"))
        }
        (Some((_, created)), None) => (Mark::Pass, format!("since {created}, maintainers unknown")),
        (None, _) => no_metadata(health),
    }
}

fn maintenance(health: &Health) -> Verdict {
    match (&health.retired, health.today.zip(health.active)) {
        (Some(why), _) => (Mark::Fail, why.clone()),
        (None, Some((today, active))) if (today - active).num_days() > IDLE_DAYS => {
            (Mark::Warn, format!("no release or push since {active}"))
        }
        (None, Some((_, active))) => (Mark::Pass, format!("last active on {active}")),
        (None, None) => no_metadata(health),
    }
}
