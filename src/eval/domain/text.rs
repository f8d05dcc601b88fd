//! The shape of strings: constant text around unknown parts and inputs.

use std::rc::Rc;

use super::{Alt, Input, Known, PathFacts, Value};
use crate::eval::limits;
use crate::facts::{self, Origin};

#[derive(Debug)]
pub struct Text {
    pub parts: Vec<Value>,
    pub(super) tainted: bool,
    pub(super) size: usize,
}

/// One place where input stands in a string.
#[derive(Clone, Debug)]
pub struct Occurrence {
    pub input: Rc<Input>,
    /// Unknown parts are [`facts::Text::HOLE`], and other inputs are [`INPUT_MARKER`].
    pub before: String,
    pub is_last: bool,
    pub when: PathFacts,
}

impl Occurrence {
    pub fn alone(input: Rc<Input>) -> Self {
        Self { input, before: String::new(), is_last: true, when: PathFacts::default() }
    }
}

pub const INPUT_MARKER: char = '\u{fffc}';

impl Value {
    pub fn concat(pieces: impl IntoIterator<Item = Value>) -> Self {
        let mut parts = Vec::new();
        let (mut run, mut bytes) = (String::new(), 0);
        for piece in pieces {
            let piece = piece.stringified();
            for part in piece.parts() {
                match part {
                    Self::Str(text) if bytes + text.len() <= limits::TEXT_BYTES => {
                        bytes += text.len();
                        run.push_str(text);
                    }
                    part => {
                        if !run.is_empty() {
                            parts.push(Self::str(&std::mem::take(&mut run)));
                        }
                        parts.push(if part.is_constant() { Self::unknown() } else { part.clone() });
                    }
                }
            }
        }
        if !run.is_empty() || parts.is_empty() {
            parts.push(Self::str(&run));
        }
        if parts.len() == 1 {
            return parts.remove(0);
        }
        let tainted = parts.iter().any(Self::is_tainted);
        let size = 1 + parts.iter().map(Self::size).sum::<usize>();
        let text = Self::Text(Rc::new(Text { parts, tainted, size }));
        if size > limits::VALUE_SIZE { text.widened() } else { text }
    }

    fn stringified(self) -> Self {
        let is_text = |it: &Self| it.is_text() || matches!(it, Self::Input(_) | Self::Unknown(_));
        match &self {
            value if value.alternatives().all(is_text) => self,
            Self::Nil => Self::str(""),
            Self::Bool(value) => Self::str(&value.to_string()),
            Self::Num(value) => Self::str(&value.to_string()),
            Self::Lib(_) => self.content().stringified(),
            Self::Union(_) => self.map(|value| value.clone().stringified()),
            Self::Tuple(values) => Self::concat(values.iter().cloned()),
            _ => Self::unknown(),
        }
    }

    pub fn parts(&self) -> &[Value] {
        match self {
            Self::Text(text) => &text.parts,
            other => std::slice::from_ref(other),
        }
    }

    /// Shares the common start, so that a chain of conditional `+=` grows linearly.
    pub(super) fn join_texts(alts: &[Alt]) -> Option<Self> {
        let first = alts[0].value.parts();
        let agrees = |at: &usize| {
            alts.iter()
                .all(|alt| alt.value.parts().get(*at).is_some_and(|part| part.same(&first[*at])))
        };
        let shared = (0..first.len()).take_while(agrees).count();
        let is_longer = alts.iter().any(|alt| alt.value.parts().len() > shared);
        // A lone input stays outside, where its truth still tells the paths apart.
        if shared == 0 || !is_longer || shared == 1 && !matches!(first[0], Self::Union(_)) {
            return None;
        }
        let tails = alts.iter().map(|alt| {
            Alt::new(Self::concat(alt.value.parts()[shared..].iter().cloned()), alt.when.clone())
        });
        Some(Self::concat(first[..shared].iter().cloned().chain([Self::either(tails.collect())])))
    }

    /// Gives up the shape of a value that grew too large, keeping its start and its inputs.
    pub(super) fn widened(&self) -> Self {
        let mut inputs: Vec<Rc<Input>> = Vec::new();
        self.visit_inputs(&mut |input| {
            if !inputs.iter().any(|seen| seen.node.id == input.node.id) {
                inputs.push(input.clone());
            }
        });
        let reason = "the string that holds it has too many forms to follow".into();
        let rest = inputs.split_off(inputs.len().min(limits::VALUE_SIZE / 8));
        let free = rest.iter().filter(|it| it.is_free());
        let lost = free.map(|it| it.lost(&reason, it.source_span(), false));
        let mut origins: Vec<Origin> = lost.chain(self.origins()).collect();
        if self.holds_objects() || self.is_callable() {
            origins.extend(Self::dropped("it has too many forms to follow").losses());
        }
        let doubted = inputs.iter().map(|input| {
            let doubt = Known::unresolved(&reason, input.source_span());
            Value::from(input.knowing(&doubt))
        });
        let start = self.parts().first().filter(|part| part.is_constant()).cloned();
        Self::concat(start.into_iter().chain([Self::from_origins(origins)]).chain(doubted))
    }

    pub fn visit_leaves(&self, visit: &mut impl FnMut(&Value)) {
        match self {
            Self::Text(text) => text.parts.iter().for_each(|part| part.visit_leaves(visit)),
            Self::Union(union) => union.alts.iter().for_each(|alt| alt.value.visit_leaves(visit)),
            Self::Tuple(values) => values.iter().for_each(|value| value.visit_leaves(visit)),
            Self::Lib(lib) => lib.content.as_ref().unwrap_or(&Self::Nil).visit_leaves(visit),
            leaf => visit(leaf),
        }
    }

    pub fn visit_inputs(&self, visit: &mut impl FnMut(&Rc<Input>)) {
        match self {
            Self::Input(input) => visit(input),
            Self::Text(text) if text.tainted => {
                text.parts.iter().for_each(|part| part.visit_inputs(visit))
            }
            Self::Union(union) if union.tainted => {
                union.alts.iter().for_each(|alt| alt.value.visit_inputs(visit))
            }
            Self::Tuple(values) => values.iter().for_each(|value| value.visit_inputs(visit)),
            Self::Lib(lib) => lib.content.iter().for_each(|content| content.visit_inputs(visit)),
            _ => {}
        }
    }

    pub fn inputs(&self) -> Vec<Rc<Input>> {
        let mut inputs = Vec::new();
        self.visit_inputs(&mut |input| inputs.push(input.clone()));
        inputs
    }

    /// The same shape with each input replaced.
    pub fn map_inputs(&self, change: &mut impl FnMut(&Rc<Input>) -> Value) -> Self {
        match self {
            value if !value.is_tainted() => value.clone(),
            Self::Input(input) => change(input),
            Self::Text(text) => Self::concat(text.parts.iter().map(|part| part.map_inputs(change))),
            Self::Tuple(values) => Self::tuple(values.iter().map(|value| value.map_inputs(change))),
            Self::Lib(lib) => {
                let content = lib.content.as_ref().map(|content| content.map_inputs(change));
                super::Lib { content, ..super::Lib::clone(lib) }.into()
            }
            union => union.map(|value| value.map_inputs(change)),
        }
    }

    /// Where its unknown parts come from, inputs aside. Objects are not looked into.
    pub fn origins(&self) -> Vec<Origin> {
        let mut origins = Vec::new();
        self.visit_leaves(&mut |leaf| {
            if let Self::Unknown(unknown) = leaf {
                for origin in unknown.origins.iter() {
                    let mut latest = origins.iter().rev().take(limits::ORIGINS_COMPARED);
                    if !latest.any(|seen| seen == origin) {
                        origins.push(origin.clone());
                    }
                }
            }
        });
        origins
    }

    /// Its text under the default configuration, with holes.
    pub fn sketch(&self) -> String {
        match self {
            Self::Str(text) => text.to_string(),
            Self::Num(number) => number.to_string(),
            Self::Bool(value) => value.to_string(),
            Self::Nil => String::new(),
            Self::Text(text) => text.parts.iter().map(Self::sketch).collect(),
            Self::Union(_) => self.non_nil().by_default().sketch(),
            Self::Lib(_) => self.content().sketch(),
            _ => facts::Text::HOLE.into(),
        }
    }

    /// Every way that it can be spelled, with holes, up to a limit.
    pub fn spellings(&self) -> Vec<(String, PathFacts)> {
        match self {
            Self::Text(text) => {
                let mut starts = vec![(String::new(), PathFacts::default())];
                for ends in text.parts.iter().map(Self::spellings) {
                    let pairs = starts.iter().flat_map(|(start, a)| {
                        ends.iter().map(move |(end, b)| (format!("{start}{end}"), a.and(b)))
                    });
                    starts = pairs.take(limits::SPELLINGS).collect();
                }
                starts
            }
            Self::Union(union) => {
                let all = union.alts.iter().flat_map(|alt| {
                    let spellings = alt.value.spellings().into_iter();
                    spellings.map(|(text, when)| (text, alt.when.and(&when)))
                });
                all.take(limits::SPELLINGS).collect()
            }
            Self::Lib(_) => self.content().spellings(),
            other => vec![(other.sketch(), PathFacts::default())],
        }
    }

    pub fn occurrences(&self) -> Vec<Occurrence> {
        let mut found = Vec::new();
        if self.is_tainted() {
            self.find_occurrences(vec![String::new()], true, &PathFacts::default(), &mut found);
        }
        found
    }

    /// Returns the prefixes that can precede whatever follows.
    fn find_occurrences(
        &self,
        mut prefixes: Vec<String>,
        is_last: bool,
        when: &PathFacts,
        found: &mut Vec<Occurrence>,
    ) -> Vec<String> {
        match self {
            Self::Input(input) => {
                for prefix in &mut prefixes {
                    let (input, before) = (input.clone(), prefix.clone());
                    found.push(Occurrence { input, before, is_last, when: when.clone() });
                    prefix.push(INPUT_MARKER);
                }
                prefixes
            }
            Self::Text(text) => {
                text.parts.iter().enumerate().fold(prefixes, |prefixes, (at, part)| {
                    let is_last = is_last && at + 1 == text.parts.len();
                    part.find_occurrences(prefixes, is_last, when, found)
                })
            }
            Self::Union(union) => {
                let mut all: Vec<String> = Vec::new();
                for alt in &union.alts {
                    let when = when.and(&alt.when);
                    all.extend(alt.value.find_occurrences(prefixes.clone(), is_last, &when, found));
                }
                // An empty alternative is mostly a setting that is required, or an error path.
                all.retain(|prefix| !prefix.is_empty());
                all.dedup();
                all.truncate(limits::PREFIXES);
                if all.is_empty() { prefixes } else { all }
            }
            Self::Lib(_) => self.content().find_occurrences(prefixes, is_last, when, found),
            Self::Tuple(_) => {
                Self::concat([self.clone()]).find_occurrences(prefixes, is_last, when, found)
            }
            other => {
                let text = other.sketch();
                prefixes.iter_mut().for_each(|prefix| prefix.push_str(&text));
                prefixes
            }
        }
    }
}
