//! A digest of each file that the server ships.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;
use serde_json::Value;
use sha2::{Digest as _, Sha256};

use crate::link::Program;
use crate::load::{has_word, manifest, paths};
use crate::own_output;
use crate::source::{Digest, FileId, SourceFile};

struct ByValues(Option<Digest>);

pub fn digests(program: &Program, own: &BTreeSet<FileId>) -> BTreeMap<String, Digest> {
    let target = program.target;
    let is_shipped = |path: &str| {
        !is_about_the_project(path) && (target.published || !paths::is_incidental(path))
    };
    let is_wanted = |(id, file): &(FileId, &SourceFile)| match file.language {
        _ if own.contains(id) || target.single_file && id.0 == 0 => true,
        Some(_) => target.published && !target.is_from_elsewhere(&file.path),
        None => {
            target.was_walked(*id)
                && is_shipped(&file.path)
                && own_output::kind_of(&file.text).is_none()
        }
    };
    let files: Vec<_> = program.sources.iter().filter(is_wanted).collect();
    program.lower_all(&Vec::from_iter(files.iter().map(|(id, _)| *id)));
    let entry = |(id, file): (FileId, &SourceFile)| {
        let path = if target.single_file && id.0 == 0 { "" } else { &file.path };
        let digest = match program.module(id) {
            Some(module) => module.digest,
            None => file.noted(|| ByValues(of_document(file))).0,
        };
        (path.to_owned(), digest.unwrap_or_else(|| Sha256::digest(file.text.trim_end()).into()))
    };
    let unread = target.unread_digests.iter().filter(|(path, _)| is_shipped(path));
    let mut digests: BTreeMap<_, _> =
        unread.map(|(path, digest)| (path.clone(), *digest)).collect();
    digests.par_extend(files.into_par_iter().map(entry));
    digests
}

/// Nothing runs these, and every release changes some.
fn is_about_the_project(path: &str) -> bool {
    const DOCUMENTS: &str = "readme changelog changes history news license licence copying notice authors contributing security code_of_conduct pkg-info";
    let name = paths::name(path).to_ascii_lowercase();
    let is_prose = has_word("md mdx rst txt", paths::extension(&name)) || !name.contains('.');
    let is_record = paths::folder(path).ends_with(".dist-info") && name != "entry_points.txt";
    is_record || is_prose && has_word(DOCUMENTS, name.split('.').next().unwrap_or_default())
}

/// By its values. A manifest's version is told apart, so that a release which changes nothing else shows that.
fn of_document(file: &SourceFile) -> Option<Digest> {
    let path = &file.path;
    has_word("json jsonc toml", paths::extension(path)).then_some(())?;
    let mut document = manifest::parse_document(file)?;
    let owner = match paths::name(path) {
        "package.json" => Some(&mut document),
        "pyproject.toml" => document.get_mut("project"),
        _ => None,
    };
    owner.and_then(Value::as_object_mut).map(|it| it.shift_remove("version"));
    Some(Sha256::digest(document.to_string()).into())
}
