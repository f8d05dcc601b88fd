//! What is known of the programs that servers run, from `rules/programs.toml`.

use std::sync::LazyLock;

use serde::Deserialize;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    program: Vec<Program>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Program {
    names: Vec<String>,
    /// Some option of it runs code, or reads or writes a file of the caller's choice.
    pub has_dangerous_options: bool,
    /// No option of it does more than change what it prints.
    pub is_harmless: bool,
    /// Options that take no value, so that what follows can be another option.
    pub switches: Vec<String>,
    /// Its first operand is another program.
    pub runs_operand: bool,
    /// The language of the text after one of `script_options`; `shell` for a shell.
    pub language: Option<String>,
    pub script_options: Vec<String>,
    /// Its first operand says where to run, and the words after it are the script.
    pub script_follows_operand: bool,
    /// All the words from the script's first on are joined with spaces.
    pub joins_script: bool,
}

/// How far into a command line the start of a script is looked for.
pub const MAX_WORDS: usize = 64;

impl Program {
    /// Where the script starts, if the word after these arguments belongs to it.
    pub fn script_start(&self, arguments: &[String]) -> Option<usize> {
        let first = if self.joins_script { 0 } else { arguments.len() };
        (first..=arguments.len()).take(MAX_WORDS).find(|at| self.expects_script(&arguments[..*at]))
    }

    /// Whether the word after these arguments starts a script.
    pub fn expects_script(&self, arguments: &[String]) -> bool {
        arguments.last().is_some_and(|last| self.script_options.contains(last))
            || self.script_follows_operand && self.has_operand(arguments)
    }

    /// Whether its first operand is a file that holds a script.
    pub fn runs_files(&self) -> bool {
        !self.script_follows_operand && self.language.as_deref().is_some_and(|it| it != "SQL")
    }

    fn has_operand(&self, arguments: &[String]) -> bool {
        let (mut is_value, mut found) = (false, false);
        for word in arguments {
            found |= !is_value && !word.starts_with('-');
            is_value = !is_value
                && word.len() == 2
                && word.starts_with('-')
                && word != "--"
                && !self.switches.contains(word);
        }
        found && !is_value
    }
}

static PROGRAMS: LazyLock<Vec<Program>> = LazyLock::new(|| {
    let file: File = toml::from_str(include_str!("../../../rules/programs.toml"))
        .expect("embedded rules are tested");
    file.program
});

/// The bare name of a program, without its folder or extension.
pub fn program_name(path: &str) -> &str {
    let name = path.rsplit(['/', '\\']).next().unwrap_or_default().trim_matches(['"', '\'']);
    name.strip_suffix(".exe").or(name.strip_suffix(".cmd")).unwrap_or(name)
}

pub fn program(path: &str) -> Option<&'static Program> {
    let name = program_name(path);
    PROGRAMS.iter().find(|program| program.names.iter().any(|own| own == name))
}
