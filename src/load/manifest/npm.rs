use serde_json::Value;

use super::{Dependency, Manifest, entries, text};

pub fn package(package: &Value) -> Manifest {
    let license = &package["license"];
    let mut manifest = Manifest {
        name: text(&package["name"]),
        version: text(&package["version"]),
        license: text(license).or_else(|| text(&license["type"])),
        repository: text(&package["repository"]).or_else(|| text(&package["repository"]["url"])),
        private: package["private"] == true,
        ..Manifest::default()
    };
    for table in ["dependencies", "optionalDependencies", "peerDependencies", "devDependencies"] {
        for (name, requirement) in entries(&package[table]) {
            let requirement = text(requirement).unwrap_or_default();
            if let Some(("file" | "link" | "portal", folder)) = requirement.split_once(':') {
                manifest.local.push((name.clone(), folder.to_owned()));
            }
            let dev = table == "devDependencies";
            manifest.dependencies.push(Dependency { name: name.clone(), requirement, dev });
        }
    }
    manifest
}
