//! What checks and rewrites have established about one input.

use std::rc::Rc;

use bitflags::bitflags;

use crate::eval::limits;
use crate::facts::Hazard;
use crate::ir::Name;
use crate::source::Span;

bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Traits: u32 {
        /// Empty, a number, or one of a set that the caller does not choose.
        const CONSTANT = 1;
        const NO_LEADING_DASH = 1 << 1;
        /// No `..` segment.
        const NO_PARENT = 1 << 2;
        const RELATIVE = 1 << 3;
        /// `..` segments were folded away.
        const NORMALISED = 1 << 4;
        /// Normalised against a base, so a `..` no longer shows.
        const ANCHORED = 1 << 5;
        /// Symbolic links were resolved.
        const REAL = 1 << 6;
        /// Joined in a way that lets an absolute path replace the base.
        const MAY_RESTART = 1 << 7;
        /// The result of making a path relative to a root.
        const FROM_ROOT = 1 << 8;
        /// Inside a root as text, which a symbolic link can still leave.
        const CONTAINED = 1 << 9;
        /// Inside a root after links were resolved, or a bare file name.
        const CONFINED = 1 << 10;
        const HOST_FIXED = 1 << 11;
        const SHELL_QUOTED = 1 << 12;
        /// Each `'` became `'\''`.
        const SHELL_SINGLE_ESCAPED = 1 << 13;
        /// A complete string literal, as from `JSON.stringify` or `repr`.
        const LITERAL = 1 << 14;
        const SQL_QUOTED = 1 << 15;
        const REGEX_ESCAPED = 1 << 16;
        /// A string, so not an object that could hold query operators.
        const STRING = 1 << 17;
        const NOT_EMPTY = 1 << 18;
        /// The name of an archive entry.
        const ARCHIVE_ENTRY = 1 << 19;
        const LEADING_SLASH = 1 << 20;
        /// The scheme of a URL.
        const SCHEME = 1 << 22;
        /// It could already leave its quotes in a script that was then escaped as a whole.
        const LEAVES_INNER_QUOTES = 1 << 21;
        /// An assertion to a string failed, so no check of that string is missing on this path.
        const NOT_STRING = 1 << 23;
        /// If a file is there, it is confined. That is enough to read it, but not to create it.
        const CONFINED_IF_THERE = 1 << 24;
        /// Its schema lets it be missing.
        const OPTIONAL = 1 << 25;
        /// Its schema admits a string, and otherwise only numbers, booleans or listed values.
        const STRING_OR_CONSTANT = 1 << 26;
        /// A query selected rows by it.
        const LOOKED_UP = 1 << 27;
        /// It starts with a word that the caller does not choose, and white space.
        const FIRST_WORD_FIXED = 1 << 28;
        /// A test of its type found that it is no string.
        const OTHER_TYPE = 1 << 29;
        /// It starts with a keyword of a statement that only reads.
        const STARTS_AS_READ = 1 << 30;
    }
}

impl Traits {
    /// Says how a value was made, so it neither guards nor follows from a check.
    const DESCRIPTIVE: Self = Self::NORMALISED
        .union(Self::ANCHORED)
        .union(Self::REAL)
        .union(Self::MAY_RESTART)
        .union(Self::FROM_ROOT)
        .union(Self::STRING)
        .union(Self::OPTIONAL)
        .union(Self::STRING_OR_CONSTANT)
        .union(Self::LOOKED_UP)
        .union(Self::OTHER_TYPE)
        .union(Self::NOT_EMPTY);
}

/// A set of ASCII characters.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Chars(u128);

impl Chars {
    pub const fn of(text: &str) -> Self {
        let (bytes, mut bits, mut at) = (text.as_bytes(), 0, 0);
        while at < bytes.len() {
            if bytes[at] < 128 {
                bits |= 1 << bytes[at];
            }
            at += 1;
        }
        Self(bits)
    }

    pub fn matching(test: impl Fn(char) -> bool) -> Self {
        Self((0..128u8).filter(|&c| test(c.into())).fold(0, |bits, c| bits | 1 << c))
    }

    pub const fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub const fn intersection(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }

    pub const fn complement(self) -> Self {
        Self(!self.0)
    }

    pub const fn covers(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }

    pub const fn has(self, c: char) -> bool {
        c.is_ascii() && self.0 >> (c as u32) & 1 == 1
    }

    pub const fn is_empty(self) -> bool {
        self.0 == 0
    }
}

/// A set of the hostile values in `rules/samples.toml`, by position.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Samples(u64);

impl Samples {
    pub const ALL: Self = Self(u64::MAX);
    pub const CAPACITY: usize = u64::BITS as usize;

    pub fn has(self, at: usize) -> bool {
        at < Self::CAPACITY && self.0 >> at & 1 == 1
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }
}

impl FromIterator<usize> for Samples {
    fn from_iter<T: IntoIterator<Item = usize>>(positions: T) -> Self {
        Self(positions.into_iter().filter(|at| *at < Self::CAPACITY).map(|at| 1 << at).sum())
    }
}

impl std::ops::BitAnd for Samples {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

/// Past a test that refuses any `;`, `absent` holds `;` and `guard` is that test. Past a test that
/// is not understood there is only a mark, which makes a flow doubtful.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Known {
    pub traits: Traits,
    pub absent: Chars,
    /// Characters that now follow a backslash.
    pub escaped: Chars,
    /// Quotes that were doubled.
    pub doubled: Chars,
    pub marks: Marks,
    /// The latest check or rewrite that established something.
    pub guard: Option<Span>,
}

/// Shared, since knowledge is copied far more often than it is marked.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Marks(Option<Rc<Vec<Mark>>>);

impl Marks {
    pub fn edit(&mut self) -> &mut Vec<Mark> {
        Rc::make_mut(self.0.get_or_insert_default())
    }
}

impl From<Vec<Mark>> for Marks {
    fn from(marks: Vec<Mark>) -> Self {
        Self((!marks.is_empty()).then(|| Rc::new(marks)))
    }
}

impl std::ops::Deref for Marks {
    type Target = [Mark];

    fn deref(&self) -> &[Mark] {
        self.0.as_deref().map_or(&[], Vec::as_slice)
    }
}

#[derive(Clone, Debug, Eq, PartialEq)]
pub struct Mark {
    pub span: Span,
    pub kind: MarkKind,
    /// `None` bears on every hazard.
    pub hazard: Option<Hazard>,
    /// For a doubt, the samples that are known to get past it.
    pub admits: Samples,
}

#[derive(Clone, Debug, Eq, PartialEq)]
pub enum MarkKind {
    /// A check that does not work, and why.
    Weak(&'static str),
    /// A weak check of a path, by a prefix that does not end in a separator.
    NoSeparator,
    /// A test that only tells what kind of file or address it is, and why it is weak.
    Sorting(&'static str),
    /// A part of the value must be one of a fixed set, and why that is weak.
    Part(&'static str),
    /// A search for something anywhere in the value, and why it is weak.
    Form(&'static str),
    /// A guard that runs only when this setting is changed.
    Optional(Rc<str>),
    /// A setting that turns the guard off.
    Switch(Rc<str>),
    /// A test that was not understood, and the way it went.
    Unjudged(bool),
    /// A step that was not modelled.
    Unresolved(Name),
}

impl Mark {
    pub const RECURSION: &str = "it passes through recursion";

    pub fn is_recursion(&self) -> bool {
        matches!(&self.kind, MarkKind::Unresolved(what) if **what == *Self::RECURSION)
    }

    pub fn is_doubt(&self) -> bool {
        matches!(self.kind, MarkKind::Unjudged(_) | MarkKind::Unresolved(_))
    }

    pub fn is_weak_test(&self) -> bool {
        use MarkKind::{Form, Part, Sorting, Weak};
        matches!(self.kind, Weak(_) | Sorting(_) | Part(_) | Form(_))
    }

    fn cancels(&self, other: &Self) -> bool {
        let opposite = matches!((&self.kind, &other.kind), (MarkKind::Unjudged(a), MarkKind::Unjudged(b)) if a != b);
        opposite && self.span == other.span
    }
}

impl Known {
    pub fn with(traits: Traits, guard: Span) -> Self {
        Self { traits, guard: Some(guard), ..Self::default() }.settled()
    }

    pub fn without(absent: Chars, guard: Span) -> Self {
        Self { absent, guard: Some(guard), ..Self::default() }.settled()
    }

    /// Traits that describe a value and credit no guard.
    pub fn described(traits: Traits) -> Self {
        Self { traits, ..Self::default() }
    }

    pub fn marked(kind: MarkKind, span: Span, hazard: Option<Hazard>) -> Self {
        let mark = Mark { kind, span, hazard, admits: Samples::default() };
        Self { marks: vec![mark].into(), ..Self::default() }
    }

    /// The same, where these samples get past each of its doubts.
    #[must_use]
    pub fn admitting(mut self, samples: Samples) -> Self {
        if self.marks.iter().any(Mark::is_doubt) {
            let doubts = self.marks.edit().iter_mut().filter(|mark| mark.is_doubt());
            doubts.for_each(|mark| mark.admits = Samples(mark.admits.0 | samples.0));
        }
        self
    }

    pub fn weak(why: &'static str, span: Span, hazard: Option<Hazard>) -> Self {
        Self::marked(MarkKind::Weak(why), span, hazard)
    }

    pub fn of_form(why: &'static str, span: Span) -> Self {
        Self::marked(MarkKind::Form(why), span, None)
    }

    pub fn unresolved(what: &str, span: Span) -> Self {
        Self::marked(MarkKind::Unresolved(what.into()), span, None)
    }

    pub fn has(&self, traits: Traits) -> bool {
        self.traits.contains(traits)
    }

    pub fn is_empty(&self) -> bool {
        self.traits.is_empty() && self.marks.is_empty() && self.characters().is_empty()
    }

    /// It holds nothing but checks that do not work.
    pub fn is_weak(&self) -> bool {
        self.traits.is_empty()
            && self.characters().is_empty()
            && !self.marks.iter().any(Mark::is_doubt)
    }

    pub(super) fn characters(&self) -> Chars {
        self.absent.union(self.escaped).union(self.doubled)
    }

    /// Adds what follows from the rest, so that two paths that are safe for different reasons
    /// still agree.
    fn settled(mut self) -> Self {
        let absent = self.absent;
        if absent.has('-') {
            self.traits |= Traits::NO_LEADING_DASH;
        }
        if absent.has('.') {
            self.traits |= Traits::NO_PARENT;
        }
        if absent.has('/') && (absent.has('\\') || self.has(Traits::NO_PARENT)) {
            self.traits |= Traits::CONFINED;
        }
        if self.has(Traits::CONFINED) {
            self.traits |= Traits::CONFINED_IF_THERE;
        }
        if self.has(Traits::CONFINED) || self.has(Traits::NO_PARENT | Traits::RELATIVE) {
            self.traits |= Traits::CONTAINED;
        }
        self
    }

    /// Both hold.
    #[must_use]
    pub fn and(mut self, other: &Self) -> Self {
        self.traits |= other.traits;
        self.absent = self.absent.union(other.absent);
        self.escaped = self.escaped.union(other.escaped);
        self.doubled = self.doubled.union(other.doubled);
        self.guard = other.guard.or(self.guard);
        if self.marks.is_empty() || self.marks == other.marks {
            self.marks = other.marks.clone();
            return self.settled();
        }
        // Checks that may be junk must not crowd out one that may be a guard.
        let sort =
            |mark: &Mark| 2 * usize::from(mark.is_doubt()) + usize::from(mark.admits.is_empty());
        let mut counts = [0; 4];
        self.marks.iter().for_each(|mark| counts[sort(mark)] += 1);
        for mark in other.marks.iter() {
            if counts[sort(mark)] < limits::MARKS / 2 && !self.marks.contains(mark) {
                counts[sort(mark)] += 1;
                self.marks.edit().push(mark.clone());
            }
        }
        self.settled()
    }

    /// One of the two holds.
    #[must_use]
    pub fn or(&self, other: &Self) -> Self {
        match (self.has(Traits::CONSTANT), other.has(Traits::CONSTANT)) {
            (true, true) => return if self.guard.is_some() { self } else { other }.clone(),
            (true, false) => return other.clone(),
            (false, true) => return self.clone(),
            (false, false) if self.has(Traits::NOT_STRING) => return other.clone(),
            (false, false) if other.has(Traits::NOT_STRING) => return self.clone(),
            (false, false) => {}
        }
        super::work::add(self.marks.len() * other.marks.len());
        let mut marks: Vec<Mark> =
            self.marks.iter().filter(|mark| other.marks.contains(mark)).cloned().collect();
        for doubts in [true, false] {
            let (mine, theirs) =
                (self.marks_beyond(other, doubts), other.marks_beyond(self, doubts));
            // A path with no mark of its own wins, unless it knows more in another way.
            let covered =
                |own: &[&Mark], side: &Self, rest: &Self| !own.is_empty() || side.exceeds(rest);
            if covered(&mine, self, other) && covered(&theirs, other, self) {
                let all = || mine.iter().chain(&theirs).copied();
                let mine_stands = mine.iter().any(|mark| !other.went_around(mark, self));
                let theirs_stands = theirs.iter().any(|mark| !self.went_around(mark, other));
                // In `a || b`, the path that passed `a` alone is still checked, by `a`.
                let is_idle = |mark: &Mark| {
                    (mine_stands || !theirs_stands) && other.went_around(mark, self)
                        || (theirs_stands || !mine_stands) && self.went_around(mark, other)
                };
                let stands = |mark: &&Mark| !all().any(|m| m.cancels(mark)) && !is_idle(mark);
                marks.extend(all().filter(stands).cloned());
            }
        }
        marks.extend(self.checked_as_string(other).or_else(|| other.checked_as_string(self)));
        marks.truncate(limits::MARKS);
        Self {
            traits: self.traits & other.traits,
            absent: self.absent.intersection(other.absent),
            escaped: self.escaped_or_absent(other, self.escaped, other.escaped),
            doubled: self.escaped_or_absent(other, self.doubled, other.doubled),
            marks: marks.into(),
            guard: self.guard.or(other.guard),
        }
    }

    /// Few calls take anything but a string as a path, so going around the check may be no way in.
    fn checked_as_string(&self, other: &Self) -> Option<Mark> {
        let is_skipped = other.has(Traits::OTHER_TYPE) && !other.has(Traits::CONTAINED);
        let span = self.guard.filter(|_| is_skipped && self.has(Traits::CONTAINED))?;
        let doubt = "only a string is checked, and whether another type can serve as the path was not worked out";
        let kind = MarkKind::Unresolved(doubt.into());
        Some(Mark { span, kind, hazard: Some(Hazard::Path), admits: Samples::default() })
    }

    /// Whether this path took the other outcome of the test that marked `marked`, and met no
    /// better check after it. Such a test refuses nothing.
    fn went_around(&self, mark: &Mark, marked: &Self) -> bool {
        let has_opposite = || self.marks.iter().any(|own| own.span == mark.span);
        (mark.is_weak_test() || mark.kind == MarkKind::NoSeparator)
            && !self.marks.contains(mark)
            && (self.guard == Some(mark.span) || has_opposite() && !self.exceeds(marked))
    }

    fn escaped_or_absent(&self, other: &Self, mine: Chars, theirs: Chars) -> Chars {
        let both = mine.union(self.absent).intersection(theirs.union(other.absent));
        both.intersection(mine.union(theirs))
    }

    fn marks_beyond(&self, other: &Self, doubts: bool) -> Vec<&Mark> {
        self.marks.iter().filter(|m| m.is_doubt() == doubts && !other.marks.contains(m)).collect()
    }

    fn exceeds(&self, other: &Self) -> bool {
        !(other.traits | Traits::DESCRIPTIVE).contains(self.traits)
            || !other.absent.covers(self.absent)
    }

    /// Keeps these traits and the marks, and the character sets if `characters`.
    #[must_use]
    pub fn keeping(&self, traits: Traits, characters: bool) -> Self {
        let kept = Self { traits: self.traits & traits, ..self.clone() };
        let none = Chars::default();
        if characters { kept } else { Self { absent: none, escaped: none, doubled: none, ..kept } }
    }
}
