//! Tries a pattern on sample hostile values, for what reading it cannot tell.

use fancy_regex::{Regex, RegexBuilder};

use super::Anchoring;
use super::comparisons::is_character;
use super::syntax::portable;
use crate::eval::domain::{Input, Link, Sample, Samples, Traits, Value, samples_where};
use crate::eval::judge::host_in;
use crate::eval::limits;
use crate::facts::{Hazard, Text};

/// What a test sees of an input.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum View {
    /// All of it, between these texts.
    Whole(String, String),
    EachCharacter,
    Host,
    /// A path, after `..` was folded away.
    Resolved,
    /// Only a test that no value fails is known to pass a sample.
    Unknown,
}

impl View {
    pub fn of(text: &Value, input: &Input) -> Self {
        let is_part = |link| input.node.derives_by(link);
        let sketch = text.sketch();
        if is_part(Link::Opaque) || is_part(Link::Slice) || is_part(Link::First) {
            Self::Unknown
        } else if is_part(Link::Host) {
            Self::Host
        } else if is_part(Link::Split) {
            Self::Unknown
        } else if input.known.traits.intersects(Traits::NORMALISED | Traits::REAL) {
            Self::Resolved
        } else if is_character(input) {
            Self::EachCharacter
        } else {
            match sketch.split_once(Text::HOLE) {
                Some((before, after)) if !after.contains(Text::HOLE) => {
                    Self::Whole(before.into(), after.into())
                }
                _ => Self::Unknown,
            }
        }
    }
}

pub struct Trial {
    /// With and without the flags that are not tracked. An outcome counts when both agree.
    readings: [Regex; 2],
    words: Vec<String>,
}

impl Trial {
    pub fn new(source: &str, anchoring: Anchoring) -> Option<Self> {
        let source = portable(source).filter(|_| source.len() < limits::TRIAL_SOURCE)?;
        let (start, end) = match anchoring {
            Anchoring::AsWritten => ("(?:", ")"),
            Anchoring::Start => (r"\A(?:", ")"),
            Anchoring::Both => (r"\A(?:", r")\z"),
            Anchoring::ByLine => ("(?m:", ")"),
        };
        // A verbose pattern may end in a comment.
        let newline = if source.starts_with("(?x") { "\n" } else { "" };
        let compile = |flags: &str| {
            RegexBuilder::new(&format!("{flags}{start}{source}{newline}{end}"))
                .backtrack_limit(limits::TRIAL_BACKTRACKING)
                .delegate_size_limit(limits::TRIAL_COMPILED)
                .build()
                .ok()
        };
        Some(Self { readings: [compile("")?, compile("(?is)")?], words: words_in(&source) })
    }

    /// The samples for which the search surely goes this way.
    pub fn admitted(&self, view: &View, way: bool) -> Samples {
        let goes = |text: &str| self.readings.iter().all(|it| it.is_match(text).ok() == Some(way));
        match view {
            View::Whole(before, after) => samples_where(|sample| {
                let dressed = if way { self.dressed(sample) } else { Vec::new() };
                let mut forms = std::iter::once(&sample.text).chain(&dressed);
                forms.any(|form| goes(&format!("{before}{form}{after}")))
            }),
            View::EachCharacter => {
                samples_where(|sample| sample.text.chars().all(|c| goes(&c.to_string())))
            }
            View::Host => samples_where(|sample| host_in(&sample.text).is_some_and(|it| goes(&it))),
            View::Resolved => samples_where(|sample| match sample.is_for(Hazard::Path) {
                true => goes("/a/b") && goes("../b"),
                false => !sample.leads && goes(&format!("/a/{}", sample.text)),
            }),
            View::Unknown if samples_where(|sample| !goes(&sample.text)).is_empty() => Samples::ALL,
            View::Unknown => Samples::default(),
        }
    }

    /// A pattern that asks for a prefix or an extension is given one.
    fn dressed(&self, sample: &Sample) -> Vec<String> {
        let none = String::new();
        let words = || self.words.iter().chain([&none]);
        let starts = words().filter(|word| word.is_empty() || !sample.leads);
        starts
            .flat_map(|start| words().map(move |end| format!("{start}{}{end}", sample.text)))
            .collect()
    }
}

/// The runs of plain text in a pattern, as far as they hold nothing that a sink acts on.
fn words_in(source: &str) -> Vec<String> {
    let (mut words, mut closing) = (vec![String::new()], None);
    let mut characters = source.chars();
    while let Some(c) = characters.next() {
        let plain = match c {
            '\\' => characters.next().filter(|it| closing.is_none() && "./-".contains(*it)),
            _ if closing.is_some() => {
                closing = closing.filter(|it| *it != c);
                None
            }
            '[' | '{' => {
                closing = Some(if c == '[' { ']' } else { '}' });
                None
            }
            _ => Some(c).filter(|it| it.is_ascii_alphanumeric() || "/_- ".contains(*it)),
        };
        match (plain, words.last_mut()) {
            (Some(c), Some(word)) => word.push(c),
            _ => words.push(String::new()),
        }
    }
    words.into_iter().filter(|word| word.len() > 1).take(limits::TRIAL_WORDS).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::eval::domain::samples_in;

    fn passes(source: &str, way: bool, hazard: Hazard) -> bool {
        let whole = View::Whole(String::new(), String::new());
        let admitted = Trial::new(source, Anchoring::AsWritten).unwrap().admitted(&whole, way);
        samples_in(admitted).any(|sample| sample.is_for(hazard))
    }

    #[test]
    fn a_pattern_is_judged_for_each_hazard() {
        let no_parent = r"^(?!.*\.\.)(?!/)(.)\1?.*$";
        assert!(passes(no_parent, true, Hazard::Shell) && !passes(no_parent, true, Hazard::Path));
        assert!(!passes(r"^(\w)\1?\w*$", true, Hazard::Shell));
        assert!(passes(r"(.)\1{9}", false, Hazard::Shell));
    }

    #[test]
    fn a_sample_takes_the_affixes_that_a_pattern_asks_for() {
        assert!(passes(r"^notes/(.)\1?.*\.txt$", true, Hazard::Path));
        assert!(!passes(r"^https://example\.com/(.)\1?", true, Hazard::Host));
    }

    #[test]
    fn a_search_that_is_cut_short_admits_nothing() {
        let costly = r"^(?:(.?)(.?)(.?)(.?)(.?)(.?)(.?)(.?)(.?)(.?)(.?)(.?)){1,9}\1\2\3#";
        assert!(!passes(costly, true, Hazard::Shell) && !passes(costly, false, Hazard::Query));
    }
}
