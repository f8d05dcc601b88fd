//! The environment and the arguments that a server is started with.

pub mod words;

use indexmap::{IndexMap, IndexSet};

use crate::facts::{Setting, SettingKind};
use crate::secrets;

/// What is not named here keeps its default, unless the server may need it in order to work.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Launch {
    environment: IndexMap<String, Given>,
    arguments: Vec<Given>,
    /// Variables that may be set to anything, or not at all.
    open: IndexSet<String>,
    is_rest_open: bool,
}

#[derive(Clone, Debug, PartialEq, Hash)]
pub enum Given {
    Text(String),
    /// A value that may be a secret. Only the fact that it is set is kept, so that no report has it.
    Withheld,
}

/// A flag among the arguments.
pub struct Occurrence<'l> {
    /// What follows `=` in the same word.
    pub attached: Option<&'l str>,
    /// The words up to the next flag.
    pub following: &'l [Given],
}

/// Whether a value must be kept out of reports, by its form or by the variable or flag that has it.
pub fn may_be_secret(name: &str, value: &str) -> bool {
    let is_switch = words::truth_of(value).is_some() || value.is_empty();
    let is_named = secrets::is_credential_name(name.trim_start_matches('-'))
        || words::Name::of(name).has(&words::WORDS.secrets)
        || matches!(name, "-p" | "-P" | "-k") && value.parse::<u16>().is_err();
    let has_password = value.contains('@') && value.contains(':') || value.contains('?');
    let is_generated = |run: &str| {
        run.len() >= 12 && run.contains(|c: char| c.is_ascii_digit()) && secrets::is_random(run)
    };
    is_named && !is_switch
        || has_password
        || value.contains("Bearer ")
        || value.split([';', ' ', '&', ',', '{']).any(|part| {
            let key = part.split_once(['=', ':']).map(|(key, _)| key.trim_matches(['"', '\'']));
            key.is_some_and(secrets::is_credential_name)
        })
        || value.split(|c: char| !c.is_ascii_alphanumeric() && c != '-').any(is_generated)
        || !secrets::find(value).is_empty()
}

impl Given {
    fn of(name: &str, value: &str) -> Self {
        if may_be_secret(name, value) { Self::Withheld } else { Self::Text(value.into()) }
    }

    pub fn text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    fn flag(&self) -> Option<&str> {
        self.text().filter(|it| it.starts_with('-') && it.len() > 1 && it.parse::<f64>().is_err())
    }
}

impl Launch {
    pub fn set(&mut self, name: &str, value: &str) {
        self.environment.insert(name.into(), Given::of(name, value));
    }

    pub fn push(&mut self, argument: &str) {
        if let Some((flag, value)) = argument.split_once('=').filter(|it| it.0.starts_with('-')) {
            match Given::of(flag, value) {
                Given::Text(_) => self.arguments.push(Given::Text(argument.into())),
                withheld => self.arguments.extend([Given::Text(flag.into()), withheld]),
            }
            return;
        }
        let is_flag = Given::Text(argument.into()).flag().is_some();
        let owner = self.arguments.last().and_then(Given::flag).filter(|it| !it.contains('='));
        self.arguments.push(Given::of(owner.filter(|_| !is_flag).unwrap_or(""), argument));
    }

    /// An argument with a part that is filled in when the server starts.
    pub fn push_unknown(&mut self, argument: &str) {
        let flag = argument.split_once('=').map(|it| it.0).filter(|it| it.starts_with('-'));
        self.arguments.extend(flag.map(|it| Given::Text(it.into())));
        self.arguments.push(Given::Withheld);
    }

    /// For a variable whose value comes from elsewhere, unless it is known already. A credential is
    /// taken to be set, but nothing may rest on a switch that is not seen.
    pub fn leave_open(&mut self, name: &str) {
        if secrets::is_credential_name(name) && !words::Name::of(name).has(&words::WORDS.permits) {
            self.environment.insert(name.into(), Given::Withheld);
        } else {
            self.open.insert(name.into());
        }
    }

    pub fn leave_the_rest_open(&mut self) {
        self.is_rest_open = true;
    }

    pub fn leaves_open(&self, name: &str) -> bool {
        !self.environment.contains_key(name)
            && (self.open.contains(name) || self.is_rest_open && !name.starts_with('-'))
    }

    pub fn variable(&self, name: &str) -> Option<&Given> {
        self.environment.get(name)
    }

    pub fn variables(&self) -> impl Iterator<Item = (&str, &Given)> {
        self.environment.iter().map(|(name, given)| (&**name, given))
    }

    pub fn arguments(&self) -> &[Given] {
        &self.arguments
    }

    pub fn gives(&self, setting: &Setting) -> bool {
        let names: Vec<&str> =
            setting.aliases.iter().chain([&setting.name]).map(|it| &**it).collect();
        match setting.kind {
            SettingKind::Flag => !self.occurrences(&names).is_empty(),
            _ => self.variable(&setting.name).is_some(),
        }
    }

    /// Each flag that is given, without its value.
    pub fn flags(&self) -> impl Iterator<Item = &str> {
        self.arguments.iter().filter_map(Given::flag).filter_map(|it| it.split('=').next())
    }

    /// Each use of a flag under one of its names. Some parsers take one dash for two.
    pub fn occurrences(&self, names: &[&str]) -> Vec<Occurrence<'_>> {
        let found = self.arguments.iter().enumerate().filter_map(|(at, word)| {
            let word = word.flag()?;
            let (flag, attached) =
                word.split_once('=').map_or((word, None), |it| (it.0, Some(it.1)));
            let rest = &self.arguments[at + 1..];
            let following = &rest[..rest.iter().take_while(|it| it.flag().is_none()).count()];
            let is_it = |name: &&str| name.trim_start_matches('-') == flag.trim_start_matches('-');
            names.iter().any(is_it).then_some(Occurrence { attached, following })
        });
        found.collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_may_be_a_secret_is_withheld() {
        let mut launch = Launch::default();
        launch.set("API_TOKEN", "plain");
        launch.set("DATABASE", "postgres://me:word@example.com/db");
        launch.set("CONNECTION", "Server=example.com;Password=word");
        launch.set("REQUIRE_TOKEN", "true");
        ["--api-key", "plain", "--password=plain", "--token", "--root", "/srv"]
            .into_iter()
            .for_each(|it| launch.push(it));
        let variables: Vec<_> = launch.variables().map(|(_, given)| given.text()).collect();
        assert_eq!(variables, [None, None, None, Some("true")]);
        let words: Vec<_> = launch.arguments().iter().filter_map(Given::text).collect();
        assert_eq!(words, ["--api-key", "--password", "--token", "--root", "/srv"]);
    }
}
