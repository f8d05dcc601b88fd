use super::{Dependency, Ecosystem, Manifest};

/// Each is tried on every requirement. The largest real modules have under a hundred.
const MAX_REPLACEMENTS: usize = 1000;

pub fn module(text: &str) -> Manifest {
    let mut manifest = Manifest { ecosystem: Ecosystem::Go, ..Manifest::default() };
    let mut replacements = Vec::new();
    for (verb, words) in directives(text) {
        match (verb, words.as_slice()) {
            ("module", [path]) => manifest.name = Some((*path).to_owned()),
            ("require", [path, version]) => manifest.dependencies.push(Dependency {
                name: (*path).to_owned(),
                requirement: (*version).to_owned(),
                dev: false,
            }),
            ("replace", _) => replacements.push(words),
            _ => {}
        }
    }
    manifest.repository = manifest.name.clone();
    for words in replacements.iter().take(MAX_REPLACEMENTS) {
        let Some(arrow) = words.iter().position(|word| *word == "=>") else { continue };
        let (old, new) = (&words[..arrow], &words[arrow + 1..]);
        let is_replaced = |it: &Dependency| {
            old.first().is_some_and(|path| *path == it.name)
                && old.get(1).is_none_or(|version| *version == it.requirement)
        };
        match (old, new) {
            ([path, ..], [folder]) => manifest.local.push(((*path).into(), (*folder).into())),
            (_, [path, version]) => {
                for dependency in manifest.dependencies.iter_mut().filter(|it| is_replaced(it)) {
                    dependency.name = (*path).to_owned();
                    dependency.requirement = (*version).to_owned();
                }
            }
            _ => {}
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
