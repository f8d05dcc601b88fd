//! What is known of the programs that servers run, from `rules/programs.toml`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

use crate::facts::Dialect;

/// How many words of a command are looked through for its script.
pub const COMMAND_WORDS: usize = 64;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    /// What long options mean by convention, where a program's own row does not say.
    usual: Options,
    program: Vec<Executable>,
    variable: Vec<Variable>,
    files: FileNames,
}

/// Names of files in lower case, in which `*` is any text.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct FileNames {
    secret: Vec<String>,
    obeyed: Vec<String>,
}

/// What a program does with a word.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Use {
    Read,
    Write,
    Request,
    Run,
}

/// An environment variable that makes a program run code.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Variable {
    names: Vec<String>,
    /// Empty for every program.
    #[serde(default)]
    pub read_by: Vec<String>,
    /// Its value is run by a shell. Otherwise it names code to load.
    #[serde(default)]
    pub is_command: bool,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Executable {
    names: Vec<String>,
    /// Some option of it runs code, or reads or writes a file of the caller's choice.
    pub has_dangerous_options: bool,
    /// No option of it does more than change what it prints.
    pub is_harmless: bool,
    /// What it does with each operand.
    operands: Option<Use>,
    /// The options that take a value, by what it does with that value.
    values: BTreeMap<Use, Vec<String>>,
    /// Its last word cannot be an option that does harm, since a value is always a further word.
    pub ends_with_operand: bool,
    /// Options that take no value, so that what follows can be another option.
    switches: Vec<String>,
    /// Options that take the next word as their value.
    valued: Vec<String>,
    commands: Vec<Command>,
    /// A command in its arguments runs in a container.
    pub isolates: bool,
    /// Its first operand is another program.
    pub runs_operand: bool,
    /// Its first operand names a program, which is handed all the words that follow.
    launches: bool,
    /// The language that an option and its value choose instead of `language`.
    other_languages: BTreeMap<String, Dialect>,
    /// The language of the text after one of `script_options`; `shell` for a shell.
    pub language: Option<Dialect>,
    pub script_options: Vec<String>,
    /// Its first operand says where to run, and the words after it are the script.
    pub script_follows_operand: bool,
    /// All the words from the script's first on are joined with spaces.
    pub joins_script: bool,
}

/// A subcommand. What it says of an option comes before what its program says.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
struct Command {
    names: Vec<String>,
    switches: Vec<String>,
    valued: Vec<String>,
    /// The operand, counted from 0, that names a file or folder to write.
    writes_operand: Option<usize>,
    /// Each operand is a script in the program's language.
    runs_operands: bool,
    launches: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Options {
    switches: Vec<String>,
    valued: Vec<String>,
}

pub fn ends_options(word: &str) -> bool {
    matches!(word, "--" | "--end-of-options")
}

impl Executable {
    /// Where the script starts, if the word after these arguments belongs to it.
    pub fn script_start(&self, arguments: &[String]) -> Option<usize> {
        let first = if self.joins_script { 0 } else { arguments.len() };
        (first..=arguments.len())
            .take(COMMAND_WORDS)
            .find(|at| self.expects_script(&arguments[..*at]))
    }

    /// Whether the word after these arguments starts a script.
    pub fn expects_script(&self, arguments: &[String]) -> bool {
        arguments.last().is_some_and(|last| self.script_options.contains(last))
            || self.script_follows_operand && self.has_operand(arguments)
            || self.next_operand(arguments).is_some_and(|(command, _)| command.runs_operands)
    }

    /// The subcommand, if the word after these arguments names what it writes.
    pub fn writes_next(&self, arguments: &[String]) -> Option<&str> {
        let (command, operand) = self.next_operand(arguments)?;
        command
            .names
            .first()
            .map(String::as_str)
            .filter(|_| command.writes_operand == Some(operand))
    }

    /// What it does with the word after these arguments, if that is certain.
    pub fn use_of_next(&self, arguments: &[String]) -> Option<Use> {
        let has_ended = arguments.iter().any(|word| ends_options(word));
        match arguments.last().filter(|last| last.starts_with('-') && !has_ended) {
            Some(option) if self.takes_value(arguments)? => self.use_of_value(option),
            _ => self.operands,
        }
    }

    pub fn use_of_value(&self, option: &str) -> Option<Use> {
        let mut uses = self.values.iter();
        uses.find(|(_, options)| options.iter().any(|own| own == option)).map(|(it, _)| *it)
    }

    /// Whether the option that ends these arguments takes a value. `None` if that is not known.
    pub fn takes_value(&self, arguments: &[String]) -> Option<bool> {
        let command = self.command_in(arguments).map(|(command, _)| command);
        self.arity(command, arguments.last()?)
    }

    fn arity(&self, command: Option<&Command>, option: &str) -> Option<bool> {
        let listed = |option: &str| {
            if self.use_of_value(option).is_some() {
                return Some(true);
            }
            let own = command.map(|it| (&it.switches, &it.valued));
            let usual = (&FILE.usual.switches, &FILE.usual.valued);
            own.into_iter().chain([(&self.switches, &self.valued), usual]).find_map(|lists| {
                let has = |list: &[String]| list.iter().any(|own| own == option);
                (has(lists.0) || has(lists.1)).then(|| has(lists.1))
            })
        };
        let letters = option.strip_prefix('-')?;
        listed(option).or_else(|| {
            if letters.starts_with("-no-") || letters.contains('=') {
                return Some(false);
            }
            // In a cluster, an option that takes a value takes the letters after it, if any.
            let mut rest = letters.chars();
            while let Some(letter) = rest.next() {
                if listed(&format!("-{letter}"))? {
                    return Some(rest.next().is_none());
                }
            }
            Some(false)
        })
    }

    /// The subcommand, and the arguments after it.
    fn command_in<'a>(&self, arguments: &'a [String]) -> Option<(&Command, &'a [String])> {
        let is_name = |at: &usize| {
            !arguments[*at].starts_with('-')
                && (*at == 0 || self.arity(None, &arguments[at - 1]) != Some(true))
        };
        let most = if self.commands.is_empty() { 0 } else { COMMAND_WORDS };
        let at = (0..arguments.len()).take(most).find(is_name)?;
        let command = self.commands.iter().find(|it| it.names.contains(&arguments[at]))?;
        Some((command, &arguments[at + 1..]))
    }

    /// Which operand of which subcommand the word after these arguments is, if that is certain.
    fn next_operand(&self, arguments: &[String]) -> Option<(&Command, usize)> {
        let (command, words) = self.command_in(arguments)?;
        let (mut operands, mut is_value, mut has_ended) = (0, false, false);
        for word in words {
            if std::mem::take(&mut is_value) {
                continue;
            } else if has_ended || !word.starts_with('-') {
                operands += 1;
            } else if ends_options(word) {
                has_ended = true;
            } else {
                is_value = self.arity(Some(command), word)?;
            }
        }
        (!is_value).then_some((command, operands))
    }

    /// Which of these arguments names the program that it starts, if that is certain.
    pub fn launched(&self, arguments: &[String]) -> Option<usize> {
        let (command, words) = match self.command_in(arguments) {
            Some((command, words)) if command.launches => (Some(command), words),
            _ => self.launches.then_some((None, arguments))?,
        };
        let mut at = arguments.len() - words.len();
        while let Some(option) = arguments.get(at).filter(|word| word.starts_with('-')) {
            at += 1 + usize::from(!ends_options(option) && self.arity(command, option)?);
        }
        (at < arguments.len()).then_some(at)
    }

    /// The language of its script, after these arguments.
    pub fn language_after(&self, arguments: &[String]) -> Option<&Dialect> {
        let mut pairs = arguments.windows(2).take(COMMAND_WORDS);
        pairs.find_map(|pair| self.other_languages.get(&pair.join(" "))).or(self.language.as_ref())
    }

    /// The language of what it reads when it is given no script.
    pub fn input_language(&self) -> Option<&Dialect> {
        self.language.as_ref().filter(|_| self.commands.is_empty())
    }

    /// Whether its first operand is a file that holds a script.
    pub fn runs_files(&self) -> bool {
        !self.script_follows_operand && self.input_language().is_some_and(|it| *it != Dialect::Sql)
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

static FILE: LazyLock<File> = LazyLock::new(|| {
    toml::from_str(include_str!("../../rules/programs.toml")).expect("embedded rules are tested")
});

/// The bare name of a program, without its folder or extension.
pub fn program_name(path: &str) -> &str {
    let name = path.rsplit(['/', '\\']).next().unwrap_or_default().trim_matches(['"', '\'']);
    name.strip_suffix(".exe").or(name.strip_suffix(".cmd")).unwrap_or(name)
}

/// The program that a launcher starts for a package. A scoped package's name does not say which.
pub fn launched_name(package: &str) -> &str {
    package.split(['@', '=']).next().unwrap_or_default()
}

pub fn program(path: &str) -> Option<&'static Executable> {
    static BY_NAME: LazyLock<BTreeMap<&str, &Executable>> = LazyLock::new(|| {
        let named = |it: &'static Executable| it.names.iter().map(move |name| (&**name, it));
        // The first row of a name wins.
        FILE.program.iter().rev().flat_map(named).collect()
    });
    BY_NAME.get(program_name(path)).copied()
}

pub fn variable(name: &str) -> Option<&'static Variable> {
    FILE.variable.iter().find(|variable| variable.names.iter().any(|own| own == name))
}

fn is_listed(patterns: &[String], name: &str) -> bool {
    let name = name.to_lowercase();
    patterns.iter().any(|pattern| match pattern.split('*').collect::<Vec<_>>()[..] {
        ["", middle, ""] => name.contains(middle),
        [start, end] => name.starts_with(start) && name.ends_with(end),
        _ => name == *pattern,
    })
}

/// Whether a file or folder of this name often holds credentials.
pub fn is_secret_file(name: &str) -> bool {
    is_listed(&FILE.files.secret, name)
}

/// Whether some program runs a file of this name, or takes orders from it.
pub fn is_obeyed_file(name: &str) -> bool {
    is_listed(&FILE.files.obeyed, name)
}
