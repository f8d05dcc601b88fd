use serde_json::Value;

use super::{Dependency, Manifest, entries, text};

pub fn package(package: &Value) -> Manifest {
    let (license, repository) = (&package["license"], &package["repository"]);
    let mut manifest = Manifest {
        name: text(&package["name"]),
        version: text(&package["version"]),
        license: text(license).or_else(|| text(&license["type"])),
        repository: text(repository).or_else(|| text(&repository["url"])).map(in_full),
        private: package["private"] == true,
        ..Manifest::default()
    };
    let registry = text(&package["publishConfig"]["registry"]).filter(|_| manifest.name.is_some());
    manifest.indexes.extend(registry.map(|url| (manifest.name.clone(), url)));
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

/// To npm, `owner/name` is a repository on GitHub.
fn in_full(repository: String) -> String {
    let is_short = repository.split('/').count() == 2 && !repository.contains(':');
    if is_short { format!("https://github.com/{repository}") } else { repository }
}
