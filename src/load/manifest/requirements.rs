//! pip's requirements files, and the single requirements that other manifests hold.

use super::python::empty;
use super::{Dependency, Ecosystem, Manifest};
use crate::load::paths;

pub fn parse(text: &str) -> Manifest {
    let mut manifest = empty();
    for line in text.replace("\\\n", " ").lines().map(str::trim) {
        if !line.starts_with('-') {
            manifest.dependencies.extend(requirement(line, false));
            continue;
        }
        let end = if line.starts_with("--") { line.find(['=', ' ', '\t']) } else { Some(2) };
        let Some((option, rest)) = end.and_then(|end| line.split_at_checked(end)) else { continue };
        let Some(value) = rest.trim_start_matches('=').split_whitespace().next() else { continue };
        let value = value.trim_matches(['"', '\'']).to_owned();
        match option {
            "-r" | "--requirement" | "-c" | "--constraint" => manifest.includes.push(value),
            "-e" | "--editable" => manifest.dependencies.extend(bare_url(&value, false)),
            "-i" | "--index-url" | "--extra-index-url" => manifest.indexes.push((None, value)),
            "-f" | "--find-links" if value.contains("://") => manifest.indexes.push((None, value)),
            _ => {}
        }
    }
    manifest
}

/// One requirement as PEP 508 or pip writes it, less extras, markers, options and comments.
pub fn requirement(line: &str, dev: bool) -> Option<Dependency> {
    let line =
        [" #", "\t#", " -", ";"].iter().try_fold(line, |line, it| line.split(it).next())?.trim();
    let end = line.find(|c: char| !c.is_ascii_alphanumeric() && !"-_.".contains(c));
    let (name, rest) = line.split_at(end.unwrap_or(line.len()));
    if !name.starts_with(|c: char| c.is_ascii_alphanumeric()) {
        return None;
    } else if rest.starts_with([':', '/', '+']) {
        return bare_url(line, dev);
    }
    let extras = rest.split_once(']').filter(|_| rest.trim_start().starts_with('['));
    let requirement =
        extras.map_or(rest, |it| it.1).trim().trim_matches(['(', ')']).trim().to_owned();
    Some(Dependency { name: Ecosystem::PyPI.normalise(name), requirement, dev })
}

/// It goes by its `egg`, or else by the name of its file or repository.
fn bare_url(url: &str, dev: bool) -> Option<Dependency> {
    let (scheme, address) =
        url.split_once("://").filter(|(scheme, _)| !scheme.ends_with("file"))?;
    let path = address.split(['#', '?']).next()?.split_once('/').map_or("", |it| it.1);
    let file = paths::name(path.split('@').next()?.trim_end_matches('/'));
    let name = match url.split_once("egg=") {
        Some((_, egg)) => egg.split(['&', '[', '=']).next()?,
        None if file.ends_with(".whl") => file.split('-').next()?,
        None => file.trim_end_matches(".git"),
    };
    let name = Ecosystem::PyPI.normalise(if name.is_empty() { scheme } else { name });
    Some(Dependency { name, requirement: format!("@ {url}"), dev })
}
