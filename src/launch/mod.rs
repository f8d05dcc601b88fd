//! The environment and the arguments that a server is started with.

pub mod words;

use indexmap::IndexMap;

use crate::facts::{Setting, SettingKind};
use crate::secrets;

/// What is not named here keeps its default, unless the server may need it in order to work.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Launch {
    environment: IndexMap<String, Given>,
    arguments: Vec<Given>,
}

#[derive(Clone, Debug, PartialEq)]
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

impl Given {
    fn of(name: &str, value: &str) -> Self {
        let is_switch = words::truth_of(value).is_some() || value.is_empty();
        let has_password = value.contains('@') && value.contains(':') || value.contains('?');
        let is_secret = secrets::is_credential_name(name.trim_start_matches('-')) && !is_switch
            || has_password
            || value.split([';', ' ', '&']).any(|part| {
                let key = part.split_once(['=', ':']).map(|(key, _)| key);
                key.is_some_and(secrets::is_credential_name)
            })
            || !secrets::find(value).is_empty();
        if is_secret { Self::Withheld } else { Self::Text(value.into()) }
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
