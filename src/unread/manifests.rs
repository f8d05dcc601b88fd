//! Manifests that cannot be read. A package manager may accept what we do not, and run its hooks.

use crate::gap::{Gap, Weight};
use crate::link::Program;
use crate::load::paths;
use crate::source::FileId;

pub fn gaps(program: &Program, loaded: &[FileId]) -> Vec<Gap> {
    let loaded = loaded.iter().map(|file| paths::folder(&program.sources[*file].path));
    let in_use: rustc_hash::FxHashSet<String> =
        loaded.flat_map(|folder| program.target.layout.ancestors(folder)).collect();
    let gap = |path: &String| {
        let reason =
            "it cannot be read, so its entry points, dependencies and install hooks are unknown";
        let weight = match paths::folder(path) {
            _ if paths::name(path) == "server.json" => Weight::Remark,
            folder => {
                Weight::blocking_if(folder.is_empty() || in_use.contains(folder), Weight::Open)
            }
        };
        Gap::new(path, weight, reason, "Read this file by hand")
    };
    program.target.supply.damaged.iter().map(gap).collect()
}
