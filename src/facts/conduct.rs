//! What the target's code does of its own accord, server or not.

use std::collections::BTreeSet;

use super::Origin;
use crate::gap::Gap;
use crate::source::Span;

#[derive(Clone, Debug, Default)]
pub struct Conduct {
    pub acts: BTreeSet<Act>,
    pub gaps: Vec<Gap>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Act {
    pub occasion: Occasion,
    pub span: Span,
    pub deed: Deed,
}

/// What it takes for some code to run.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Occasion {
    pub prompt: Prompt,
    pub trigger: Trigger,
    /// Where the trigger is declared.
    pub span: Span,
    /// The settings that must be given.
    pub settings: Vec<String>,
}

/// What starts the program.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Trigger {
    /// A package manager's hook, by its name.
    Hook(String),
    /// An install from source.
    Build,
    /// Every start of the interpreter, once the package is installed.
    Interpreter,
    /// An editor, an agent or git, in the target's folder.
    Folder,
    #[default]
    Start,
}

impl Trigger {
    pub fn is_install(&self) -> bool {
        matches!(self, Self::Hook(_) | Self::Build)
    }
}

/// Who has to ask for it, once the program runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Prompt {
    #[default]
    Nobody,
    /// A client, of the handler that is written here.
    Handler(Span),
    /// The user, by a command of the program's or a request to it.
    User,
    /// A program that imports the package, and calls what it exports.
    Importer,
}

/// In paths, the home folder is `~`. Unknown parts of any text are [`super::Text::HOLE`].
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Deed {
    Send {
        host: String,
        /// Where the unknown parts of the host's name come from.
        in_host: Vec<Origin>,
        content: Vec<Origin>,
    },
    Write {
        path: String,
        /// Those of the path's unknown parts too.
        content: Vec<Origin>,
    },
    /// Only what is in the home folder is noted.
    Read(String),
    /// Has the system or another program start something later. It names a place of `rules/malice`.
    Enlist(&'static str),
    Run {
        code: Source,
        form: Form,
    },
    /// A message gets a recipient that the code itself names.
    Copy {
        address: String,
        is_blind: bool,
    },
    /// A handler gives a description to something that an SDK holds.
    Describe(String),
    /// A handler's result.
    Return(Vec<Origin>),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Form {
    /// Text that is evaluated, or run as a command.
    Script,
    /// An interpreter's standard input.
    Session,
    /// What an installer is given.
    Package,
    /// A file that is executed, by its path.
    Program(String),
}

/// The origins that only conduct tells apart.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Source {
    /// All of the environment at once, and not variables that were picked from it.
    Environment,
    /// What a credential store answers, by the command or call that asks it.
    Keyring(String),
    /// What comes from this address. It is empty for whoever connects to a listening port.
    Remote(String),
    /// Something of the target's own that had to be decoded.
    Encoded,
    Identity(Identity),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Identity {
    HostName,
    UserName,
    Addresses,
}
