//! npm installs by the registry's record of a release, which its publisher can make differ from
//! the `package.json` in the tarball. Other clients go by that file, so both are reviewed.

use serde_json::{Value, json};

use crate::gap::{Gap, Weight};
use crate::load::decode;
use crate::load::lockfile::Origin;
use crate::load::manifest::{entries, strings};
use crate::load::memory::{Content, Entries};
use crate::prose::{abridged, ticked};

const MANIFEST: &str = "package.json";
const TABLES: [&str; 3] = ["dependencies", "optionalDependencies", "peerDependencies"];

/// Adds to the package's manifest what only the record has, and says so.
pub fn merge(record: &Value, files: &mut Entries) -> Option<Gap> {
    let has_addon = files.list.iter().any(|(path, _)| path.ends_with(".gyp"));
    let (_, Content::Bytes(bytes)) = files.list.iter_mut().rfind(|(path, _)| path == MANIFEST)?
    else {
        return None;
    };
    let text = decode(bytes.clone(), None).ok()?;
    let mut package = serde_json::from_str(&text).ok().filter(Value::is_object)?;
    let mut added = Vec::new();
    for (table, name, value) in extras(record, &package, has_addon) {
        if !package[table].is_object() {
            package[table] = strings(&package[table]).map(|it| ("", it)).collect();
        }
        package[table][&name] = json!(value);
        added.push(format!("{table}.{name}"));
    }
    if added.is_empty() {
        return None;
    }
    *bytes = format!("{package:#}\n").into_bytes();
    let reason = format!(
        "the registry's record, which npm installs by, differs from this file in {}; \
         the two were merged, and lines are those of the merger",
        abridged(ticked(added), 5)
    );
    Some(Gap::new(
        MANIFEST,
        Weight::Open,
        reason,
        "Ask the publisher why `npm view` and the package disagree",
    ))
}

/// Each as a table of the manifest, a key and a value. What publishing adds or respells is left out.
fn extras(record: &Value, package: &Value, has_addon: bool) -> Vec<(&'static str, String, String)> {
    let texts = |table| entries(&record[table]).filter_map(|(name, it)| Some((name, it.as_str()?)));
    let mut found = Vec::new();
    for table in TABLES {
        for (name, range) in texts(table) {
            let is_same = |own: &str| {
                own.trim() == range.trim()
                    || Origin::of(own) == Origin::Elsewhere && repository(own) == repository(range)
            };
            if !TABLES.iter().filter_map(|it| package[it][name].as_str()).any(is_same) {
                found.push((table, name.clone(), range.to_owned()));
            }
        }
    }
    let is_hook =
        |(name, _): &(&String, &str)| ["preinstall", "install", "postinstall"].contains(&&***name);
    for (hook, command) in texts("scripts").filter(is_hook) {
        let both = match package["scripts"][hook].as_str() {
            None if has_addon && command == "node-gyp rebuild" => continue,
            None => command.to_owned(),
            Some(own)
                if own.replace("./node_modules/.bin/", "").replace("node_modules/.bin/", "")
                    == command
                    || own == command =>
            {
                continue;
            }
            Some(own) => format!("{command} ; {own}"),
        };
        found.push(("scripts", hook.clone(), both));
    }
    let own = entries(&package["bin"]).map(|it| it.1).chain([&package["bin"]]).flat_map(strings);
    let own: std::collections::BTreeSet<_> = own.map(|it| it.trim_start_matches("./")).collect();
    let is_new = |(_, path): &(&String, &str)| {
        !own.contains(path.trim_start_matches("./")) && package["directories"]["bin"].is_null()
    };
    found
        .extend(texts("bin").filter(is_new).map(|(name, path)| ("bin", name.clone(), path.into())));
    found
}

/// `owner/name` and any reference, without the host.
fn repository(address: &str) -> Vec<String> {
    address.replace(".git", "").rsplit(['/', ':']).take(2).map(String::from).collect()
}
