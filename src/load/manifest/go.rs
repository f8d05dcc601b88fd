use std::collections::{BTreeMap, BTreeSet};

use super::{Dependency, Ecosystem, Manifest};

pub fn module(text: &str) -> Manifest {
    let mut manifest = Manifest { ecosystem: Ecosystem::Go, ..Manifest::default() };
    let mut replacements = BTreeMap::new();
    for (verb, words) in directives(text) {
        match (verb, words.as_slice()) {
            ("module", [path]) => manifest.name = Some((*path).to_owned()),
            ("require", [path, version]) => manifest.dependencies.push(Dependency {
                name: (*path).to_owned(),
                requirement: (*version).to_owned(),
                dev: false,
            }),
            ("replace", [path, "=>", new @ ..]) => {
                _ = replacements.insert((*path, ""), new.to_vec())
            }
            ("replace", [path, version, "=>", new @ ..]) => {
                replacements.insert((*path, *version), new.to_vec());
            }
            _ => {}
        }
    }
    manifest.repository = manifest.name.clone();
    let required: BTreeSet<_> = manifest.dependencies.iter().map(|it| it.name.clone()).collect();
    // A replacement for one version wins, and what a replacement names is not replaced in turn.
    for dependency in &mut manifest.dependencies {
        let (path, version) = (dependency.name.clone(), dependency.requirement.clone());
        let new = [&*version, ""].iter().find_map(|it| replacements.get(&(&*path, *it)).cloned());
        match new.as_deref() {
            Some([folder]) => manifest.local.push((path, (*folder).into())),
            Some([path, version]) => {
                (dependency.name, dependency.requirement) = ((*path).into(), (*version).into());
            }
            _ => {}
        }
    }
    // A module that is only needed indirectly need not be required here.
    for ((path, version), new) in &replacements {
        if let ("", [folder]) = (*version, &new[..])
            && !required.contains(*path)
        {
            manifest.local.push(((*path).into(), (*folder).into()));
        }
    }
    manifest
}

/// The lines of `go.mod` or `go.work` as a verb and its words, with blocks unfolded.
pub fn directives(text: &str) -> Vec<(&str, Vec<&str>)> {
    let mut block = None;
    let mut found = Vec::new();
    for line in text.lines() {
        let code = line.split("//").next().unwrap_or_default().trim();
        let words: Vec<&str> = code.split_whitespace().map(|it| it.trim_matches('"')).collect();
        match (block, words.as_slice()) {
            (_, []) => {}
            (Some(_), [")"]) => block = None,
            (Some(verb), _) => found.push((verb, words)),
            (None, _) if code.ends_with('(') => block = Some(code[..code.len() - 1].trim()),
            (None, [verb, rest @ ..]) => found.push((*verb, rest.to_vec())),
        }
    }
    found
}
