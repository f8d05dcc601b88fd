//! Works out what a command line would run, from its words alone.

mod options;
mod packages;
mod shells;

use indexmap::IndexMap;

use super::credentials;
use super::knowledge::{Form, LAUNCHERS};
use super::word::Word;
use crate::load::{has_word, paths};
use options::Call;
pub use options::Opt;
pub use packages::{LATEST, Package};

/// How many launchers may stand in front of a server.
const DEEPEST: usize = 12;

#[derive(Clone, Default)]
pub struct Command {
    pub runs: Runs,
    /// The server's own.
    pub arguments: Vec<Word>,
    pub environment: IndexMap<String, Word>,
    pub variable_files: Vec<Word>,
    /// Something sets variables that we cannot see.
    pub has_hidden_variables: bool,
    /// Each change of the working folder, in order.
    pub folders: Vec<Word>,
    /// The options and their values that say where packages come from.
    pub indexes: Vec<Opt>,
    /// What is downloaded with no fixed version.
    pub floating: Vec<Floating>,
    /// The other code that it runs, in words.
    pub extras: Vec<(Word, String)>,
    depth: usize,
}

#[derive(Clone, Default)]
pub enum Runs {
    #[default]
    Nothing,
    Package(Package),
    /// An address that `load` can clone.
    Repository(Word),
    /// A file or a folder.
    Path(Word),
    /// A script of the `package.json` in the working folder.
    NpmScript(Word),
    Module {
        interpreter: Word,
        name: Word,
    },
    /// A command of a Python project, which is in the working folder unless another is named.
    ProjectCommand {
        project: Option<Word>,
        name: Word,
    },
    GoModule {
        path: Word,
        version: String,
    },
    Program(Word),
    Container {
        image: Word,
        options: Vec<Opt>,
    },
    Remote(Remote),
    /// With the reason.
    Unknown(String),
}

#[derive(Clone)]
pub struct Remote {
    pub url: Word,
    pub sends_credential: bool,
}

#[derive(Clone)]
pub struct Floating {
    pub launcher: String,
    /// A package, an image or a repository, at the place that names it.
    pub name: Word,
}

impl Command {
    pub fn read(&mut self, program: Word, arguments: Vec<Word>) {
        self.read_program(program, arguments);
        self.note_preloads();
    }

    /// Some clients take a whole line as the command.
    fn read_program(&mut self, program: Word, arguments: Vec<Word>) {
        let mut parts = program.text.split_whitespace();
        let first = program.with(parts.next().unwrap_or_default());
        let is_line = parts.next().is_some()
            && (!first.text.contains(['/', '\\'])
                || first.text.starts_with('"')
                || is_launcher(&first.program()));
        if is_line {
            shells::line(self, &program, &arguments, shells::Dialect::of(&program.text));
        } else {
            self.run(&[vec![program], arguments].concat());
        }
    }

    pub fn also_runs(&mut self, word: &Word, what: String) {
        self.extras.push((word.clone(), what));
    }

    fn unknown(&mut self, why: &str) {
        self.runs = Runs::Unknown(why.into());
    }

    fn start(&mut self, runs: Runs, arguments: &[Word]) {
        (self.runs, self.arguments) = (runs, arguments.to_vec());
    }

    fn float(&mut self, launcher: &str, name: Word) {
        self.floating.push(Floating { launcher: launcher.into(), name });
    }

    fn run(&mut self, words: &[Word]) {
        let words = self.after_assignments(words);
        let Some((program, rest)) = words.split_first() else { return };
        self.depth += 1;
        match Call::of(&program.program(), rest) {
            _ if self.depth > DEEPEST => self.unknown("its command is wrapped too many times"),
            Some(call) => self.launch(program, rest, &call),
            None => self.start(Runs::Program(program.clone()), rest),
        }
        self.depth -= 1;
    }

    fn after_assignments<'w>(&mut self, mut words: &'w [Word]) -> &'w [Word] {
        let is_name = |name: &str| {
            !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        };
        while let Some((word, rest)) = words.split_first()
            && let Some((name, value)) = word.text.split_once('=').filter(|it| is_name(it.0))
        {
            self.environment.insert(name.into(), word.with(value));
            words = rest;
        }
        words
    }

    fn launch(&mut self, program: &Word, words: &[Word], call: &Call) {
        let form = call.launcher.form;
        if !matches!(form, Form::Container | Form::Engine | Form::Bridge | Form::WindowsShell) {
            self.folders
                .extend(call.values("--directory --prefix --dir --cwd --cd --chdir -C").cloned());
            self.variable_files.extend(call.values("--env-file").cloned());
        }
        match (form, call.operands) {
            (Form::Npm | Form::Pypi, _) => packages::tool(self, call),
            (Form::PythonProject, _) => packages::project(self, program, call),
            (Form::Python, _) => self.python(program, call),
            (Form::Script, _) => self.script(call),
            (Form::Shell, _) => shells::posix(self, call),
            (Form::WindowsShell, _) => shells::windows(self, words),
            (Form::Bridge, _) => match self.bridged(words) {
                Some(remote) => self.start(Runs::Remote(remote), &[]),
                None => self.unknown("it is a bridge to a server that its arguments do not show"),
            },
            (Form::Engine, _) => {
                self.unknown("it runs in a container or behind a gateway, whose source is not here")
            }
            (Form::Wrapper | Form::Loader, inner) => {
                self.has_hidden_variables |= form == Form::Loader;
                self.run(inner);
            }
            (Form::NpmScript, [name, rest @ ..]) => {
                self.start(
                    Runs::NpmScript(name.clone()),
                    &rest[usize::from(rest.first().is_some_and(|it| it.text == "--"))..],
                );
            }
            (Form::Go, [path, rest @ ..]) => self.go(path, rest),
            (Form::Container, [image, rest @ ..]) => self.container(call, image, rest),
            (Form::NpmScript | Form::Go | Form::Container, []) => {}
        }
    }

    fn python(&mut self, interpreter: &Word, call: &Call) {
        match (call.values("-m").next(), call.operands) {
            _ if call.values("-c").next().is_some() => self.unknown(INLINE),
            (Some(name), rest) if is_launcher(&name.text) => {
                self.run(&[std::slice::from_ref(name), rest].concat())
            }
            (Some(name), rest) => {
                self.start(
                    Runs::Module { interpreter: interpreter.clone(), name: name.clone() },
                    rest,
                );
            }
            (None, [file, rest @ ..]) => self.start(Runs::Path(file.clone()), rest),
            (None, []) => {}
        }
    }

    fn script(&mut self, call: &Call) {
        for preload in call.values(&LAUNCHERS.preload_options).filter(|it| !it.text.is_empty()) {
            self.preload(preload);
        }
        match call.operands {
            _ if call.values("--eval -e --print -p").next().is_some() => self.unknown(INLINE),
            [spec, rest @ ..] if spec.text.starts_with("npm:") => {
                let runs = packages::npm(self, call, &spec.with(&spec.text["npm:".len()..]));
                self.start(runs, rest);
            }
            [spec, ..] if spec.text.contains("://") || spec.text.starts_with("jsr:") => {
                self.unknown("it runs a script from an address, which is not contacted");
            }
            [name, rest @ ..]
                if call.name.starts_with("bun") && !name.text.contains(['.', '/', '\\']) =>
            {
                self.start(Runs::NpmScript(name.clone()), rest);
            }
            // `fastmcp run` may name the server's object after the file.
            [file, rest @ ..] => match file.text.rsplit_once(".py:") {
                Some((stem, _)) => self.start(Runs::Path(file.with(&format!("{stem}.py"))), rest),
                None => self.start(Runs::Path(file.clone()), rest),
            },
            [] => {}
        }
    }

    fn preload(&mut self, module: &Word) {
        if module.text == "dotenv/config" {
            self.has_hidden_variables = true;
        } else if !has_word(&LAUNCHERS.compilers, &module.text) {
            self.also_runs(
                module,
                format!("`{}`, which is loaded before the server", module.shown()),
            );
        }
    }

    fn note_preloads(&mut self) {
        for (name, value) in self.environment.clone() {
            if has_word(&LAUNCHERS.preload_variables, &name) {
                self.preload(&value);
            } else if name == "NODE_OPTIONS" {
                let words = Vec::from_iter(value.text.split_whitespace().map(|it| value.with(it)));
                for call in Call::of("node", &words).iter() {
                    call.values(&LAUNCHERS.preload_options).for_each(|it| self.preload(it));
                }
            }
        }
    }

    fn go(&mut self, path: &Word, rest: &[Word]) {
        let Some((module, version)) = path.text.split_once('@') else {
            let files = rest.iter().take_while(|it| paths::extension(&it.text) == "go").count();
            // One file is compiled with the packages that it imports, so its folder is read.
            let is_file = paths::extension(&path.text) == "go";
            let folder = if is_file {
                path.text.rsplit_once(['/', '\\']).map_or(".", |it| it.0)
            } else {
                &path.text
            };
            return self.start(Runs::Path(path.with(folder)), &rest[files..]);
        };
        if !packages::is_fixed_reference(version) {
            self.float("go run", path.with(module));
        }
        self.start(Runs::GoModule { path: path.with(module), version: version.into() }, rest);
    }

    fn container(&mut self, call: &Call, image: &Word, rest: &[Word]) {
        let set = Vec::from_iter(call.values("-e --env").cloned());
        set.chunks(1).for_each(|it| _ = self.after_assignments(it));
        if image.is_known && !image.text.contains("sha256:") {
            self.float(call.name, image.clone());
        }
        self.start(Runs::Container { image: image.clone(), options: call.options.clone() }, rest);
    }

    /// The server that a bridge forwards to.
    fn bridged(&mut self, words: &[Word]) -> Option<Remote> {
        let is_url = |it: &&Word| {
            ["http://", "https://", "ws://", "wss://"]
                .iter()
                .any(|start| it.text.starts_with(start))
        };
        let url = words.iter().find(is_url).or(words.first().filter(|it| !it.is_known))?.clone();
        let mut sends_credential =
            self.environment.keys().any(|name| crate::secrets::is_credential_name(name));
        for word in words {
            let name = word
                .text
                .trim_start_matches("--header=")
                .split([':', '='])
                .next()
                .unwrap_or_default();
            if name == "--header-command" {
                self.also_runs(word, "a helper command, which makes its headers".into());
            }
            sends_credential |= has_word("--header-command --oauth2Bearer", name)
                || credentials::is_header(name, &word.text);
        }
        Some(Remote { url, sends_credential })
    }
}

const INLINE: &str = "it runs code that is written in the config";

fn is_launcher(program: &str) -> bool {
    let mut commands = LAUNCHERS.all.iter().flat_map(|it| &it.commands);
    commands.any(|it| it.split(' ').next() == Some(program))
}
