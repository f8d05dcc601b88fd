//! What one command does with its arguments and its input, by `rules/malice/commands.toml`.

use super::powershell::{self, Launch};
use super::{OR, Shell, dialects};
use crate::eval::unprompted::journal::{is_hole, literal, plain};
use crate::facts::conduct::{Deed, Form, Source};
use crate::link::triggers::{self, Code};
use crate::load::{has_word, paths};
use crate::models::conduct::{COMMANDS, Does, KnownProgram, Phrase, Syntax};

impl Shell<'_> {
    pub(super) fn execute(&mut self, words: &[String], input: &str) -> String {
        let Some((first, arguments)) = self.past_wrappers(words).split_first() else {
            return String::new();
        };
        let name = name_of(first);
        if let ("for", [variable, _, values @ ..]) = (&*name, arguments) {
            self.variables.insert(variable.clone(), values.join(&OR.to_string()));
            return String::new();
        }
        if let Some(phrase) = COMMANDS.phrases.iter().find(|it| fits(it, &name, arguments)) {
            match (&phrase.enlists, &phrase.sends_to) {
                _ if phrase.installs => self.install(arguments),
                (Some(place), _) => self.journal.note(Deed::Enlist(place)),
                (_, Some(host)) => {
                    let files: String = operands(arguments).map(|it| self.read(it) + it).collect();
                    self.journal.send(host, &(files + input));
                }
                _ => return self.journal.from(Source::Keyring(plain(&words.join(" ")))),
            }
        }
        if has_word(&COMMANDS.package_managers, &name) {
            let script = operands(arguments).find(|it| !has_word("run run-script", it));
            let from = self.journal.span.file;
            for script in
                script.iter().flat_map(|it| triggers::package_scripts(self.program, from, it))
            {
                self.journal.start(Code::Shell(literal(&script)), Vec::new());
            }
        }
        match COMMANDS.program(&name) {
            Some(known) => self.known(known, &name, arguments, input),
            None => {
                self.journal.run(first, &Form::Script);
                if first.contains(['/', '\\', '.']) {
                    self.run_path(first, arguments, None);
                }
                self.journal.hole(Vec::new())
            }
        }
    }

    /// The words from the program on. Assignments before it are made.
    fn past_wrappers<'w>(&mut self, mut words: &'w [String]) -> &'w [String] {
        let mut is_wrapped = false;
        while let [first, rest @ ..] = words {
            let is_wrapper =
                has_word(&COMMANDS.wrappers, &name_of(first)) && operands(rest).next().is_some();
            let is_option = first.starts_with(|c: char| c == '-' || c.is_ascii_digit())
                || first.is_empty()
                || has_word(&COMMANDS.wrapper_words, &first.to_lowercase());
            if !(is_wrapper
                || is_wrapped && is_option
                || has_word(&COMMANDS.openers, first)
                || self.assign(first))
            {
                break;
            }
            (words, is_wrapped) = (rest, is_wrapped || is_wrapper);
        }
        words
    }

    fn assign(&mut self, word: &str) -> bool {
        let is_name =
            |it: &str| !it.is_empty() && it.chars().all(|c| c.is_alphanumeric() || c == '_');
        let assignment = word.split_once('=').filter(|(name, _)| is_name(name));
        assignment.map(|(name, value)| self.variables.insert(name.into(), value.into())).is_some()
    }

    fn known(
        &mut self,
        known: &KnownProgram,
        name: &str,
        arguments: &[String],
        input: &str,
    ) -> String {
        let all = arguments.join(" ");
        let operands: Vec<&String> = operands(arguments).collect();
        let has_option = arguments.iter().any(|it| has_word(&known.options, it));
        match (known.does, &operands[..]) {
            (Does::Interpret, _) => return self.interpret(known, arguments, input),
            (Does::Evaluate, []) => return self.run_text(known, input, &Form::Session, ""),
            (Does::Evaluate, _) => return self.run_text(known, &all, &Form::Script, input),
            (Does::Fetch, _) => return self.fetch(known, name, arguments, input),
            (Does::Download, _)
                if let Some(url) = operands.iter().find(|it| it.contains("://")) =>
            {
                let answer = self.journal.send(url, "");
                let saved = operands.last().filter(|it| *it != url);
                self.write(saved.map_or(paths::name(url), |it| it), &answer);
            }
            (Does::Connect, _) => {
                let host = operands.iter().find(|it| it.contains('.') && !it.contains('/'));
                let host =
                    host.map_or("", |it| it.split(':').find(|it| it.contains('.')).unwrap_or(it));
                let answer = self.journal.send(host, input);
                if has_option || all.to_lowercase().contains("exec:") {
                    self.journal.run(&answer, &Form::Session);
                }
                return answer;
            }
            (Does::LookUp, _) => {
                return operands
                    .iter()
                    .map(|it| self.journal.send(&format!("dns://{it}"), ""))
                    .collect();
            }
            (Does::Upload, [files @ .., target])
                if target.contains(':') && !name.starts_with('.') =>
            {
                let content: String = files.iter().map(|it| self.read(it)).collect();
                self.journal.send(target, &content);
            }
            (Does::Upload, [url, .., file]) if url.contains("://") => {
                let content = self.read(file);
                return self.journal.send(url, &content);
            }
            (Does::List, [what]) if what.to_lowercase().starts_with("env:") => {
                return self.journal.from(Source::Environment);
            }
            (Does::List, _) => return operands.iter().map(|it| self.read(it)).collect(),
            (Does::Decode, [text]) if known.options.is_empty() => {
                let is_own = !text.contains(is_hole);
                return if is_own { self.journal.from(Source::Encoded) } else { (*text).clone() };
            }
            (Does::Print, _) => return operands.iter().map(|it| format!("{it} ")).collect(),
            (Does::PrintEnvironment, []) if arguments.is_empty() => {
                return self.journal.from(Source::Environment);
            }
            (Does::PrintEnvironment, [variable]) if name == "printenv" => {
                return self.variable(variable);
            }
            (Does::Identify, _) => {
                return known
                    .tells
                    .map(|it| self.journal.from(Source::Identity(it)))
                    .unwrap_or_default();
            }
            (Does::Decode, _) if has_option && !input.is_empty() && !input.contains(is_hole) => {
                return self.journal.from(Source::Encoded);
            }
            (Does::Filter, []) if name == "cat" => return input.into(),
            (Does::Filter, [.., file]) if name == "sed" && all.starts_with("-i") => {
                self.write(file, &all)
            }
            (Does::Filter | Does::Decode, _) => {
                let files: String = operands.iter().map(|it| self.read(it)).collect();
                return self.journal.derived(&(files + input));
            }
            (Does::Unpack, _) => self.journal.unpack(arguments, input),
            (Does::Archive, _)
                if name == "tar" && arguments.first().is_some_and(|it| it.contains('x')) =>
            {
                self.journal.unpack(arguments, input)
            }
            (Does::Archive, _) => {
                let content: String = operands.iter().map(|it| self.read(it)).collect();
                let is_archive =
                    |it: &&&String| has_word("tar tgz gz zip 7z xz bz2", paths::extension(it));
                operands
                    .iter()
                    .find(is_archive)
                    .into_iter()
                    .for_each(|it| self.write(it, &content));
                return content;
            }
            (Does::Copy, [files @ .., target]) => {
                for file in files {
                    let content = self.journal.written(file).unwrap_or_else(|| self.read(file));
                    let is_folder = target.ends_with(['/', '~']);
                    let name = if is_folder { paths::name(file) } else { "" };
                    self.write(format!("{target}/{name}").trim_end_matches('/'), &content);
                }
            }
            (Does::Tee, _) => {
                operands.iter().for_each(|file| self.write(file, input));
                return input.into();
            }
            (Does::Assign, _) => operands.iter().for_each(|word| _ = self.assign(word)),
            _ => {}
        }
        String::new()
    }

    fn interpret(&mut self, known: &KnownProgram, arguments: &[String], input: &str) -> String {
        let after = |options: &str| {
            let at = arguments.iter().position(|it| has_word(options, &it.to_lowercase()))?;
            arguments.get(at + 1..).filter(|rest| !rest.is_empty())
        };
        if known.syntax == Syntax::Powershell {
            return self.start_powershell(known, &arguments.join(" "), input);
        } else if let Some(rest) = after(&known.options) {
            let script = if known.joins { rest.join(" ") } else { rest[0].clone() };
            return self.run_text(known, &script, &Form::Script, input);
        } else if let Some(words @ [name, rest @ ..]) = after("-m") {
            match triggers::module(self.program, self.journal.span.file, name) {
                Some(code) => self.journal.start(code, rest.to_vec()),
                None if name == "pip"
                    || name == "uv" && rest.first().is_some_and(|it| it == "pip") =>
                {
                    self.install(words)
                }
                None => {}
            }
        } else if let Some(at) = script_at(arguments) {
            // `sh <(…)` is given a file that holds the output.
            self.journal.run(&arguments[at], &Form::Script);
            self.run_path(&arguments[at], &arguments[at + 1..], Some(known));
        } else {
            return self.run_text(known, input, &Form::Session, "");
        }
        self.journal.hole(Vec::new())
    }

    fn start_powershell(&mut self, known: &KnownProgram, arguments: &str, input: &str) -> String {
        match powershell::launch(arguments) {
            Launch::Text(text) => return self.run_text(known, &text, &Form::Script, input),
            Launch::Input => return self.run_text(known, input, &Form::Session, ""),
            Launch::File(path) => self.run_path(path, &[], Some(known)),
            Launch::Encoded(text) if text.contains(is_hole) => {
                self.journal.run(text, &Form::Script)
            }
            Launch::Encoded(_) => {
                self.journal.note(Deed::Run { code: Source::Encoded, form: Form::Script })
            }
        }
        self.journal.hole(Vec::new())
    }

    fn run_text(
        &mut self,
        interpreter: &KnownProgram,
        text: &str,
        form: &Form,
        input: &str,
    ) -> String {
        match interpreter.language {
            _ if !text.contains(char::is_alphanumeric) => self.journal.run(text, form),
            Some(language) => {
                let text = text.replace(is_hole, "_");
                self.journal.start(Code::Inline(language, text), Vec::new())
            }
            None => return self.run_inner(interpreter.syntax, text, input),
        }
        self.journal.hole(Vec::new())
    }

    /// Runs a file that was written earlier, or that the target ships.
    fn run_path(&mut self, path: &str, arguments: &[String], interpreter: Option<&KnownProgram>) {
        let extension = paths::extension(path);
        let is_script = has_word("sh bash ps1 bat cmd vbs js mjs cjs py", extension);
        match (self.journal.written(path).or_else(|| self.journal.unpacked(path)), interpreter) {
            (Some(text), Some(known)) => _ = self.run_text(known, &text, &Form::Script, ""),
            (Some(text), None)
                if text.contains(char::is_alphanumeric)
                    && has_word("sh bash ps1 bat cmd vbs", extension) =>
            {
                self.run_inner(dialects::syntax_of(extension), &text, "");
            }
            (Some(text), None) if is_script => self.journal.run(&text, &Form::Script),
            (Some(text), None) => self.journal.run(&text, &Form::Program(plain(path))),
            (None, _) => {
                let code = triggers::script(self.program, self.journal.span.file, &plain(path));
                code.into_iter().for_each(|code| self.journal.start(code, arguments.to_vec()));
            }
        }
    }

    fn fetch(
        &mut self,
        known: &KnownProgram,
        name: &str,
        arguments: &[String],
        input: &str,
    ) -> String {
        let saved = option_value(&known.options, arguments);
        let is_host = |it: &&String| {
            !it.contains([' ', '@', '=']) && it.split('/').next().is_some_and(|it| it.contains('.'))
        };
        let is_url = |it: &&String| {
            it.split_once("://").is_some_and(|it| it.0.chars().all(char::is_alphabetic))
        };
        let bare =
            || operands(arguments).filter(|it| Some(it.as_str()) != saved).filter(is_host).last();
        let Some(url) = arguments.iter().find(is_url).or_else(bare) else {
            return self.journal.hole(Vec::new());
        };
        let mut content = input.to_owned();
        for argument in arguments.iter().filter(|it| Some(it.as_str()) != saved && *it != url) {
            content += argument;
            content += &argument.split_once('@').map(|it| self.read(it.1)).unwrap_or_default();
        }
        let uploaded = option_value("-T --upload-file --post-file --body-file -infile", arguments);
        content += &uploaded.map(|path| self.read(path)).unwrap_or_default();
        let answer = self.journal.send(url, &content);
        let keeps_name = name == "wget"
            || option_value("-O", arguments).is_some()
            || arguments.last().is_some_and(|it| it == "-O");
        match saved.or(keeps_name.then(|| paths::name(url))) {
            None | Some("-") => return answer,
            Some(path) => self.write(path, &answer),
        }
        String::new()
    }
}

pub(super) fn name_of(word: &str) -> String {
    let word = word.replace('\\', "/").to_lowercase();
    paths::name(&word).trim_end_matches(".exe").trim_end_matches(".cmd").to_owned()
}

fn operands(arguments: &[String]) -> impl Iterator<Item = &String> {
    arguments.iter().filter(|it| !it.starts_with('-'))
}

/// Which of an interpreter's arguments is its script, unless that comes from its input.
fn script_at(arguments: &[String]) -> Option<usize> {
    let mut own = arguments.iter().take_while(|it| !has_word("- -s", it));
    own.position(|it| {
        !it.starts_with('-')
            && !it.starts_with("//")
            && !has_word(&COMMANDS.before_scripts, &it.to_lowercase())
    })
}

/// A short option may end a cluster, and any option may have its value attached.
fn option_value<'a>(options: &str, arguments: &'a [String]) -> Option<&'a str> {
    let in_argument = |(at, argument): (usize, &'a String)| {
        let attached = options.split_whitespace().find_map(|option| match option.len() {
            2 => {
                let cluster = argument.strip_prefix('-').filter(|it| !it.starts_with('-'))?;
                let (before, rest) = cluster.split_once(&option[1..])?;
                (before.len() < 6 && before.chars().all(|c| "fsSLkq#".contains(c))).then_some(rest)
            }
            _ => Some(argument.strip_prefix(option)?.trim_start_matches('=')),
        })?;
        if attached.is_empty() { arguments.get(at + 1).map(String::as_str) } else { Some(attached) }
    };
    arguments.iter().enumerate().find_map(in_argument)
}

fn fits(phrase: &Phrase, name: &str, arguments: &[String]) -> bool {
    let has = |word: &str| arguments.iter().any(|it| it.to_lowercase().ends_with(word));
    has_word(&phrase.names, name)
        && phrase.with.split_whitespace().all(|words| words.split('|').any(has))
        && !arguments.iter().any(|it| has_word(&phrase.without, it))
}
