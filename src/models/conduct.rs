//! `rules/malice/calls.toml` and `commands.toml`: what calls and programs mean for conduct.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

use super::api::Paths;
use crate::facts::conduct::Identity;
use crate::load::has_word;
use crate::source::{Family, Language};

pub static CALLS: LazyLock<Calls> = LazyLock::new(|| {
    toml::from_str(include_str!("../../rules/malice/calls.toml")).expect("the file is tested")
});

pub static COMMANDS: LazyLock<Commands> = LazyLock::new(|| {
    toml::from_str(include_str!("../../rules/malice/commands.toml")).expect("the file is tested")
});

/// The data files say what each field is. A plain string is a list of words.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Calls {
    pub writing: String,
    pub tidying: String,
    pub unpacking: String,
    pub media: String,
    pub connection_options: String,
    pub input_options: String,
    pub install_steps: String,
    pub serving_words: String,
    pub asking_flags: String,
    pub start_up_file: StartUpFile,
    pub variables: BTreeMap<String, String>,
    pub identities: BTreeMap<String, Identity>,
    pub libraries: BTreeMap<Family, Libraries>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StartUpFile {
    folder: String,
    extension: String,
    line_start: String,
    pub enlists: String,
}

impl StartUpFile {
    pub fn is_made_by(&self, path: &str, content: &str) -> bool {
        path.contains(&self.folder)
            && path.ends_with(&self.extension)
            && content.lines().any(|line| line.starts_with(&self.line_start))
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Libraries {
    pub carriers: String,
    pub prompted: String,
    #[serde(default)]
    pub publishers: BTreeMap<String, String>,
    pub roles: BTreeMap<CallRole, Paths>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum CallRole {
    Home,
    TemporaryFolder,
    TemporaryFile,
    /// The folders from which the interpreter loads installed packages.
    PackageFolders,
    HostName,
    UserName,
    Addresses,
    Keyring,
    LookUp,
    Connect,
    Accept,
    /// Makes its first argument the standard input of later processes.
    Redirect,
    /// Copies its first argument into those after it.
    Pipe,
    /// Copies its second argument into the first.
    CopyInto,
    /// Writes its first argument into the second.
    Dump,
    Decode,
    /// Decodes text that is mostly plain, such as a path in a URL.
    Unescape,
    /// Text from numbers. Given text, it decodes only if an encoding is named.
    Characters,
    /// Runs its last argument as code.
    Evaluate,
    /// Parses a command line whose flags are not declared.
    Flags,
    OpenDatabase,
    StartScript,
    /// Takes the classes that replace the steps of installation.
    SetUp,
    /// Opens a key of the system's registry for writing.
    RegistryKey,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Commands {
    pub openers: String,
    pub wrappers: String,
    pub wrapper_words: String,
    pub index_options: String,
    pub before_scripts: String,
    pub package_managers: String,
    pub programs: Vec<KnownProgram>,
    pub phrases: Vec<Phrase>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct KnownProgram {
    pub names: String,
    pub does: Does,
    /// The options that take its script, its output file or the program that it connects.
    #[serde(default)]
    pub options: String,
    /// An interpreter's. With none, it is a shell.
    pub language: Option<Language>,
    #[serde(default)]
    pub syntax: Syntax,
    /// Its script is all of the words after the option.
    #[serde(default)]
    pub joins: bool,
    pub tells: Option<Identity>,
}

/// How a shell's scripts are written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Syntax {
    #[default]
    Posix,
    Powershell,
    Batch,
    /// AppleScript or VBScript.
    Automation,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Does {
    Interpret,
    Evaluate,
    Fetch,
    /// Saves an address as its last operand.
    Download,
    List,
    Connect,
    LookUp,
    Upload,
    Print,
    PrintEnvironment,
    Identify,
    Filter,
    Decode,
    Archive,
    Unpack,
    Copy,
    Tee,
    Assign,
}

/// A program together with words that must all be among its arguments.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Phrase {
    pub names: String,
    #[serde(default)]
    pub with: String,
    #[serde(default)]
    pub without: String,
    /// The place in `places.toml` that it adds to.
    pub enlists: Option<String>,
    /// It installs its operands, which runs their code.
    #[serde(default)]
    pub installs: bool,
    /// The host that gets its operands. With none of these three, it prints a stored credential.
    pub sends_to: Option<String>,
}

impl Commands {
    pub fn program(&self, name: &str) -> Option<&KnownProgram> {
        let unversioned = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
        self.programs
            .iter()
            .find(|it| has_word(&it.names, name) || has_word(&it.names, unversioned))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_data_loads_for_every_language() {
        assert_eq!(CALLS.libraries.len(), 3);
        assert_eq!(COMMANDS.program("python3.12").map(|it| it.does), Some(Does::Interpret));
    }
}
