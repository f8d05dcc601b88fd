//! `rules/malice/places.toml`, and the matching of evaluated paths against it.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

pub static PLACES: LazyLock<Places> = LazyLock::new(|| {
    toml::from_str(include_str!("../../../rules/malice/places.toml")).expect("the file is tested")
});

/// The file says what each field is. A plain string is a list of words.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Places {
    pub installers: String,
    pub consent: String,
    pub installing: String,
    pub telemetry: String,
    pub collectors: String,
    pub platforms: String,
    pub metadata: String,
    pub wallet_variables: String,
    pub secret: Vec<Place>,
    pub foothold: BTreeMap<String, Place>,
    pub lure: Lure,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Place {
    pub what: String,
    paths: Vec<String>,
    except: Vec<String>,
    pub hosts: String,
    pub topics: String,
    pub declared_by: String,
    pub may_be_own: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Lure {
    pub archives: String,
    pub programs: String,
    pub launchers: String,
    pub verbs: String,
    pub fetching: String,
}

/// The first of the places that a path lies in.
pub fn find<'p>(places: impl IntoIterator<Item = &'p Place>, path: &str) -> Option<&'p Place> {
    let path = path.to_lowercase().replace('\\', "/").replace('*', "");
    let names = format!("/{}/", crate::load::paths::parts(&path).collect::<Vec<_>>().join("/"));
    places.into_iter().find(|place| {
        place.paths.iter().any(|own| names.contains(&format!("/{own}/")))
            && !place.except.iter().any(|end| path.ends_with(end))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::models::conduct::COMMANDS;

    #[test]
    fn a_place_is_a_run_of_whole_names() {
        let what = |path| find(&PLACES.secret, path).map(|it| &*it.what);
        assert_eq!(what(r"…\.SSH\deploy"), Some("SSH keys"));
        assert_eq!([what("~/.ssh/id_rsa.pub"), what("~/my.ssh/a"), what("~/.awsome")], [None; 3]);
    }

    #[test]
    fn each_command_enlists_in_a_known_place() {
        let mut named = COMMANDS.phrases.iter().filter_map(|it| it.enlists.as_ref());
        assert!(named.all(|place| PLACES.foothold.contains_key(place)));
    }
}
