//! What is known of clients and launchers. The data is `rules/clients.toml` and `rules/launchers.toml`.

use std::sync::LazyLock;

use serde::Deserialize;

use crate::load::has_word;

pub static CLIENTS: LazyLock<Clients> = LazyLock::new(|| {
    toml::from_str(include_str!("../../rules/clients.toml")).expect("the clients are tested")
});

pub static LAUNCHERS: LazyLock<Launchers> = LazyLock::new(|| {
    toml::from_str(include_str!("../../rules/launchers.toml")).expect("the launchers are tested")
});

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Clients {
    pub tables: Vec<String>,
    pub names: Vec<String>,
    pub fields: Fields,
    #[serde(rename = "client")]
    pub all: Vec<Client>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Fields {
    pub command: Vec<String>,
    pub arguments: Vec<String>,
    pub environment: Vec<String>,
    pub passed_on: Vec<String>,
    pub environment_file: Vec<String>,
    pub folder: Vec<String>,
    pub url: Vec<String>,
    pub headers: Vec<String>,
    pub credentials: Vec<String>,
    pub helper: Vec<String>,
    pub built_in: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Client {
    pub name: String,
    pub user: Vec<String>,
    pub project: Vec<String>,
    /// File names and a table that only this client uses.
    pub names: Vec<String>,
    pub table: Option<String>,
    /// The model sees each tool under its server's name.
    pub prefixes_tools: bool,
    /// Lists of entries, beside the table that holds them.
    pub turned_off: Vec<String>,
    pub turned_on: Vec<String>,
    pub permissions: Vec<PermissionList>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PermissionList {
    pub effect: Effect,
    #[serde(default)]
    pub files: Vec<String>,
    pub at: String,
    pub equals: Option<String>,
    #[serde(default)]
    pub forms: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Effect {
    Allow,
    Ask,
    Deny,
    /// Every tool that is not named is denied.
    Only,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Launchers {
    pub index_options: String,
    pub npm_index_variables: String,
    pub pypi_index_variables: String,
    pub preload_options: String,
    pub preload_variables: String,
    pub compilers: String,
    pub installers: String,
    pub idle_commands: String,
    pub go_hosts: String,
    pub privileges: Vec<String>,
    pub weakenings: Vec<String>,
    pub host_folders: String,
    pub host_names: String,
    pub switches: SwitchWords,
    pub steering: Steering,
    #[serde(rename = "launcher")]
    pub all: Vec<Launcher>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SwitchWords {
    pub hazards: String,
    pub checks: String,
    pub defences: String,
    pub allowlists: String,
    pub negations: String,
    pub powers: String,
    pub permits: String,
    pub modes: String,
    pub listeners: String,
    pub not_folders: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Steering {
    pub words: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Launcher {
    pub form: Form,
    pub commands: Vec<String>,
    #[serde(default)]
    valued: String,
    switches: Option<String>,
    /// After one of these options, every word is the program's own.
    #[serde(default)]
    pub last: String,
    /// It runs a copy that is already there, if that fits.
    #[serde(default)]
    pub prefers_installed: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Form {
    Npm,
    NpmScript,
    Pypi,
    PythonProject,
    Python,
    Script,
    Go,
    Container,
    Engine,
    Bridge,
    Shell,
    WindowsShell,
    Wrapper,
    Loader,
}

impl Launcher {
    /// A credential must never be taken for the name of a package, which a registry would be asked for.
    pub fn takes_value(&self, option: &str) -> bool {
        match &self.switches {
            Some(switches) => !has_word(switches, option),
            None => {
                self.valued.split_whitespace().any(|it| it == option)
                    || crate::secrets::is_credential_name(option.trim_start_matches('-'))
            }
        }
    }
}
