//! Splits a launcher's own options from what it starts.

use crate::clients::knowledge::{Form, LAUNCHERS, Launcher};
use crate::clients::word::Word;
use crate::load::has_word;

#[derive(Clone)]
pub struct Opt {
    pub name: String,
    /// Its value, or the option itself with no text.
    pub value: Word,
}

/// A command line whose program is a launcher.
pub struct Call<'w> {
    pub launcher: &'static Launcher,
    /// Such as `uv tool run`.
    pub name: &'static str,
    pub options: Vec<Opt>,
    pub operands: &'w [Word],
}

impl<'w> Call<'w> {
    pub fn of(program: &str, words: &'w [Word]) -> Option<Self> {
        let commands =
            LAUNCHERS.all.iter().flat_map(|it| it.commands.iter().map(move |name| (it, name)));
        commands.filter(|(_, name)| name.split(' ').next() == Some(program)).find_map(
            |(launcher, name)| {
                let mut call = Self { launcher, name, options: Vec::new(), operands: words };
                call.take_options();
                for subcommand in name.split(' ').skip(1) {
                    call.operands =
                        call.operands.split_first().filter(|it| it.0.text == subcommand)?.1;
                    call.take_options();
                }
                Some(call)
            },
        )
    }

    /// The values of the options of these names.
    pub fn values(&self, names: &str) -> impl Iterator<Item = &Word> {
        self.options.iter().filter(move |it| has_word(names, &it.name)).map(|it| &it.value)
    }

    fn take_options(&mut self) {
        while let Some((word, rest)) =
            self.operands.split_first().filter(|it| it.0.text.starts_with('-'))
        {
            self.operands = rest;
            if word.text == "--" {
                return;
            }
            let (name, attached) = self.split(&word.text);
            let value = match (attached, rest.split_first()) {
                (Some(text), _) => word.with(text),
                (None, Some((value, rest))) if self.launcher.takes_value(&name) => {
                    self.operands = rest;
                    value.clone()
                }
                (None, _) => word.with(""),
            };
            let is_last = has_word(&self.launcher.last, &name);
            self.options.push(Opt { name, value });
            if is_last {
                return;
            }
        }
    }

    /// Of short options that are run together, as in `-ie NAME`, only one with a value matters.
    fn split<'t>(&self, word: &'t str) -> (String, Option<&'t str>) {
        let (name, attached) = word.split_once('=').map_or((word, None), |it| (it.0, Some(it.1)));
        let is_whole = word.starts_with("--") || self.launcher.form == Form::Go;
        let mut letters =
            word.char_indices().skip(1).take_while(|it| !is_whole && it.1.is_ascii_alphabetic());
        match letters.find(|(_, letter)| self.launcher.takes_value(&format!("-{letter}"))) {
            Some((at, letter)) => {
                let rest = word[at + 1..].trim_start_matches('=');
                (format!("-{letter}"), Some(rest).filter(|it| !it.is_empty()))
            }
            None => (name.into(), attached),
        }
    }
}
