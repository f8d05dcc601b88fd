//! The `matches` table of a rule, which says what it reports with no code.

use serde::Deserialize;

use crate::facts::{Effect, EffectKind, Item, Origin};
use crate::source::Span;

/// All that is given must hold.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Matcher {
    name: Option<Pattern>,
    description: Option<Pattern>,
    effect: Option<EffectKind>,
    api: Option<Pattern>,
    target: Option<Pattern>,
    unless_target: Option<Pattern>,
    /// The call's arguments carry one of the handler's.
    carries_input: bool,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
struct Pattern(regex::Regex);

impl TryFrom<String> for Pattern {
    type Error = regex::Error;

    fn try_from(pattern: String) -> Result<Self, Self::Error> {
        regex::Regex::new(&pattern).map(Self)
    }
}

fn fits(pattern: &Option<Pattern>, text: &str) -> bool {
    pattern.as_ref().is_none_or(|pattern| pattern.0.is_match(text))
}

impl Matcher {
    pub fn is_empty(&self) -> bool {
        self.name.is_none() && self.description.is_none() && !self.is_about_effects()
    }

    fn is_about_effects(&self) -> bool {
        let patterns = [&self.api, &self.target, &self.unless_target];
        self.effect.is_some() || self.carries_input || patterns.iter().any(|it| it.is_some())
    }

    pub fn places(&self, item: &Item) -> Vec<Span> {
        let description = item.description.as_ref().map_or("", |text| &text.value);
        if !fits(&self.name, &item.name) || !fits(&self.description, description) {
            Vec::new()
        } else if self.is_about_effects() {
            item.effects.iter().filter(|it| self.fits_effect(it)).map(|it| it.span).collect()
        } else {
            vec![item.span]
        }
    }

    fn fits_effect(&self, effect: &Effect) -> bool {
        let has_input = || effect.carries.iter().any(|it| matches!(it, Origin::Argument(_)));
        self.effect.is_none_or(|kind| kind == effect.kind)
            && fits(&self.api, &effect.api)
            && fits(&self.target, &effect.target)
            && !self.unless_target.as_ref().is_some_and(|it| it.0.is_match(&effect.target))
            && (!self.carries_input || has_input())
    }
}
