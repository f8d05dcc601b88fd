//! The hostile values of `rules/samples.toml`, on which checks that are not understood are tried.

use std::sync::LazyLock;

use serde::Deserialize;

use super::{Known, Link, Node, Samples, Traits};
use crate::facts::Hazard;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    samples: Vec<Sample>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Sample {
    hazards: Vec<Hazard>,
    pub text: String,
    #[serde(default)]
    inside: Vec<String>,
    #[serde(default)]
    pub leads: bool,
}

static FILE: LazyLock<File> = LazyLock::new(|| {
    toml::from_str(include_str!("../../../rules/samples.toml")).expect("embedded rules are tested")
});

pub fn samples_where(mut test: impl FnMut(&Sample) -> bool) -> Samples {
    FILE.samples.iter().enumerate().filter(|(_, it)| test(it)).map(|(at, _)| at).collect()
}

pub fn samples_in(set: Samples) -> impl Iterator<Item = &'static Sample> {
    FILE.samples.iter().enumerate().filter(move |(at, _)| set.has(*at)).map(|(_, it)| it)
}

/// Those that do harm whatever is put before them.
pub fn after_any_start() -> Samples {
    samples_where(|sample| !sample.leads)
}

impl Sample {
    pub fn is_for(&self, hazard: Hazard) -> bool {
        self.hazards.contains(&hazard)
    }

    pub fn fits_in(&self, quote: Option<char>) -> bool {
        match quote {
            None if self.inside.is_empty() => true,
            _ => self.inside.iter().any(|own| own.chars().next() == quote),
        }
    }

    /// The traits that it lacks.
    pub fn refutes(&self) -> Traits {
        let mut traits = Traits::empty();
        traits.set(Traits::NO_LEADING_DASH, self.text.starts_with('-'));
        traits.set(Traits::RELATIVE, self.text.starts_with('/'));
        traits.set(Traits::NO_PARENT, self.text.contains(".."));
        traits
    }

    /// Whether it gets past the checks and rewrites that were understood.
    pub fn survives(&self, known: &Known) -> bool {
        let disarmed = known.characters();
        !self.text.chars().any(|c| disarmed.has(c) && !c.is_ascii_alphanumeric())
            && !known.traits.intersects(self.refutes())
    }
}

/// What a check of a node says of its parent, if the node is only one end of that: a hostile value
/// can be padded until the check sees none of it.
pub fn beyond_excerpt(node: &Node, known: Known) -> Known {
    if node.link() != Some(Link::Slice) || known.marks.is_empty() {
        return known;
    }
    let bounds = node.key.strip_prefix("slice ").and_then(|bounds| bounds.split_once(':'));
    match bounds {
        Some((from, _)) if from.parse::<i64>().is_ok_and(i64::is_negative) => {
            known.admitting(Samples::ALL)
        }
        Some((_, to)) if to.parse::<u32>().is_ok() => known.admitting(after_any_start()),
        _ if &*node.key == "extension" => known.admitting(Samples::ALL),
        _ => known,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_sample_has_a_place_in_a_set() {
        assert_eq!(samples_in(Samples::ALL).count(), FILE.samples.len());
        assert!(FILE.samples.len() <= Samples::CAPACITY);
    }
}
