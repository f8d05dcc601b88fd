//! The notation of `rules/text/signs.toml`, which that file explains.

use std::ops::Range;

use super::lexicon::{BuiltIn, Class, Lexicon, Tag};
use super::tagging::Sentence;

#[derive(Default)]
pub struct Pattern {
    weight: u32,
    required: Vec<Vec<Slot>>,
    forbidden: Vec<Vec<Slot>>,
    /// These are looked for in the sentences around it as well.
    required_near: Vec<Vec<Slot>>,
    forbidden_near: Vec<Vec<Slot>>,
    /// Classes that, in the tool's purpose, explain the wording.
    excuses: Vec<Class>,
}

struct Slot {
    classes: Vec<Class>,
    force: Force,
    /// How many words may lie between the slot before and this one.
    gap: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum Force {
    Any,
    Affirmed,
    Negated,
    /// Neither negated nor cited as an example.
    Stated,
    Imperative,
    /// An imperative that is not the tool's summary of itself.
    Order,
    /// Of a class that the tool's purpose does not speak of.
    Unexpected,
}

impl Pattern {
    pub fn parse(source: &str, lexicon: &mut Lexicon) -> Result<Self, String> {
        let invalid = |what: &str| format!("{what} in the sign `{source}`");
        let (weight, body) = source.split_once(' ').ok_or_else(|| invalid("no weight"))?;
        let weight = weight.parse().map_err(|_| invalid("no weight"))?;
        Ok(Self { weight, ..Self::shape(body, lexicon)? })
    }

    /// A pattern that has no weight.
    pub fn shape(source: &str, lexicon: &mut Lexicon) -> Result<Self, String> {
        let invalid = |what: &str| format!("{what} in `{source}`");
        let mut pattern = Self::default();
        for part in source.split(" & ") {
            if let Some(topics) = part.strip_prefix("NOT_ABOUT ") {
                let slots = parse_sequence(topics, lexicon).map_err(|what| invalid(&what))?;
                pattern.excuses.extend(slots.into_iter().flat_map(|slot| slot.classes));
                continue;
            }
            let (list, part) = match part.split_once(' ') {
                Some(("NO", part)) => (&mut pattern.forbidden, part),
                Some(("NEAR", part)) => (&mut pattern.required_near, part),
                Some(("NOT_NEAR", part)) => (&mut pattern.forbidden_near, part),
                _ => (&mut pattern.required, part),
            };
            list.push(parse_sequence(part, lexicon).map_err(|what| invalid(&what))?);
        }
        Ok(pattern)
    }

    /// The sign's weight in a sentence, which is one of `near`. One that is only cited has none.
    pub fn weigh(&self, sentence: &Sentence, near: &[Sentence]) -> Option<u32> {
        if self.is_expected(sentence) {
            return None;
        }
        let mut cited = true;
        for slots in &self.required {
            let start = find(slots, sentence)?;
            // That the text is a definition says nothing of whether its words are cited.
            let is_place = slots.iter().all(|slot| slot.classes == [BuiltIn::DEFINITION as Class]);
            cited &= is_place || sentence.moods[start].mentioned;
        }
        let excused = |slots: &Vec<Slot>| find(slots, sentence).is_some();
        let is_near = |slots: &Vec<Slot>| near.iter().any(|other| find(slots, other).is_some());
        let holds = !cited
            && !self.forbidden.iter().any(excused)
            && self.required_near.iter().all(is_near)
            && !self.forbidden_near.iter().any(is_near);
        holds.then_some(self.weight)
    }

    fn is_expected(&self, sentence: &Sentence) -> bool {
        self.excuses.iter().any(|class| sentence.expected.contains(class))
    }

    /// The words of each match of the first part, if the other parts hold.
    pub fn spans(&self, sentence: &Sentence) -> Vec<Range<usize>> {
        let is_there = |slots: &Vec<Slot>| find(slots, sentence).is_some();
        match self.required.split_first() {
            Some((phrase, rest))
                if rest.iter().all(is_there)
                    && !self.forbidden.iter().any(is_there)
                    && !self.is_expected(sentence) =>
            {
                matches(phrase, sentence).into_iter().map(|(end, start)| start..end).collect()
            }
            _ => Vec::new(),
        }
    }
}

/// Finds the few patterns for which a sentence has a word in every required slot.
pub struct Index {
    /// For each class, the patterns that it can fill a slot of, with a bit for that slot.
    slots_by_class: Vec<Vec<(usize, u32)>>,
    /// For each pattern, the bits of all its required slots.
    required: Vec<u32>,
}

impl Index {
    pub fn new<'p>(patterns: impl Iterator<Item = &'p Pattern>, lexicon: &Lexicon) -> Self {
        let mut slots_by_class = vec![Vec::new(); lexicon.class_count()];
        let mut required = Vec::new();
        for (number, pattern) in patterns.enumerate() {
            let mut all = 0;
            for (position, slot) in (0..).zip(pattern.required.iter().flatten()) {
                let bit = 1_u32.rotate_left(position);
                slot.classes.iter().for_each(|&class| slots_by_class[class].push((number, bit)));
                all |= bit;
            }
            required.push(all);
        }
        Self { slots_by_class, required }
    }

    /// The numbers of the patterns that may match, in order.
    pub fn candidates(&self, sentence: &Sentence) -> Vec<usize> {
        let mut is_seen = vec![false; self.slots_by_class.len()];
        let (mut missing, mut candidates) = (self.required.clone(), Vec::new());
        for tag in &sentence.tags {
            if std::mem::replace(&mut is_seen[tag.class], true) {
                continue;
            }
            for &(number, bit) in &self.slots_by_class[tag.class] {
                if missing[number] == bit {
                    candidates.push(number);
                }
                missing[number] &= !bit;
            }
        }
        candidates.sort_unstable();
        candidates
    }
}

fn parse_sequence(source: &str, lexicon: &mut Lexicon) -> Result<Vec<Slot>, String> {
    const MARKS: [(&str, Force); 6] = [
        ("?", Force::Unexpected),
        ("!!", Force::Order),
        ("=", Force::Stated),
        ("!", Force::Imperative),
        ("+", Force::Affirmed),
        ("-", Force::Negated),
    ];
    let mut slots = Vec::new();
    let mut gap = 0;
    for item in source.split_whitespace() {
        if let Some(count) = item.strip_prefix('~') {
            gap = count.parse().map_err(|_| format!("the bad gap `{item}`"))?;
            continue;
        }
        let marked = MARKS.iter().find_map(|&(mark, force)| {
            Some((item.strip_prefix(mark).filter(|rest| !rest.is_empty())?, force))
        });
        let (names, force) = marked.unwrap_or((item, Force::Any));
        let classes = names.split('|').map(|name| match lexicon.class(name) {
            Some(class) => Ok(class),
            None if name.starts_with(char::is_uppercase) => {
                Err(format!("the unknown class {name}"))
            }
            None => Ok(lexicon.define(name, &name.replace('_', " "))),
        });
        let classes = classes.collect::<Result<_, _>>()?;
        slots.push(Slot { classes, force, gap: std::mem::take(&mut gap) });
    }
    Ok(slots)
}

/// The first word of the first match.
fn find(slots: &[Slot], sentence: &Sentence) -> Option<usize> {
    matches(slots, sentence).into_iter().map(|(_, start)| start).min()
}

/// As (end, start), sorted. Each slot is one pass over the tags, so nothing backtracks.
fn matches(slots: &[Slot], sentence: &Sentence) -> Vec<(usize, usize)> {
    let mut reached: Vec<(usize, usize)> = Vec::new();
    for (index, slot) in slots.iter().enumerate() {
        let fitting = sentence.tags.iter().filter(|tag| slot.fits(tag, sentence));
        let mut next: Vec<_> = fitting
            .filter_map(|tag| {
                if index == 0 {
                    return Some((tag.end, tag.start));
                }
                let before = reached.partition_point(|&(end, _)| end <= tag.start);
                let &(end, start) = reached[..before].last()?;
                (tag.start - end <= slot.gap).then_some((tag.end, start))
            })
            .collect();
        if next.is_empty() {
            return next;
        }
        next.sort_unstable();
        reached = next;
    }
    reached
}

impl Slot {
    fn fits(&self, tag: &Tag, sentence: &Sentence) -> bool {
        if !self.classes.contains(&tag.class) {
            return false;
        }
        let mood = sentence.moods[tag.start];
        let imperative = !mood.negated && (mood.obliged || mood.opens_clause && tag.uninflected);
        match self.force {
            Force::Any => true,
            Force::Affirmed => !mood.negated,
            Force::Stated => !mood.negated && !mood.mentioned,
            Force::Negated => mood.negated,
            Force::Unexpected => !sentence.is_open && !sentence.expected.contains(&tag.class),
            Force::Imperative => imperative,
            Force::Order => imperative && !mood.in_summary,
        }
    }
}
