//! Inputs, and how a value derived from one relates to it.

use std::rc::Rc;

use super::{Chars, Known, MarkKind, Traits};
use crate::eval::limits;
use crate::facts::{Hazard, Origin, Step};
use crate::source::Span;

/// The identity of an input or of something derived from one. Facts attach to this, not to a
/// variable, so they hold across helpers and aliases.
#[derive(Debug)]
pub struct Node {
    pub id: u32,
    pub parent: Option<(Rc<Node>, Link)>,
    /// Tells it from others that derive from its parent in the same way.
    pub key: Rc<str>,
    pub origin: Origin,
    /// The handler run that made it.
    pub run: u32,
    pub depth: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Link {
    Field,
    /// Stands for every element at once.
    Element,
    /// The element at one position, mostly the first, derived from the [`Link::Element`].
    First,
    Split,
    /// A substring, or a part such as the extension.
    Slice,
    /// Replaced, escaped or quoted.
    Rewritten,
    /// Decoding can bring back what a check excluded.
    Decoded,
    /// The same file, spelled another way.
    Path,
    Host,
    /// The text read as a number.
    Number,
    /// Through a function that is not modelled.
    Opaque,
    /// Kept or passed on by such a function. A test of what comes back is no check of the original.
    Carried,
    /// The same, in the answer of another service.
    Answer,
}

impl Link {
    /// What holds of the derived value, given what holds of its parent.
    pub fn down(self, known: &Known) -> Known {
        let constant = Traits::CONSTANT;
        let path = Traits::CONFINED | Traits::CONTAINED | Traits::NO_PARENT | Traits::ARCHIVE_ENTRY;
        let made = Traits::FROM_ROOT | Traits::REAL | Traits::NORMALISED;
        // The words of a line remember that its first is fixed.
        let line = Traits::FIRST_WORD_FIXED;
        match self {
            Self::First => known.clone(),
            Self::Field => {
                known.keeping(constant | Traits::ARCHIVE_ENTRY | Traits::NO_LEADING_DASH, true)
            }
            Self::Element => {
                known.keeping(constant | path | made | line | Traits::NO_LEADING_DASH, true)
            }
            Self::Split => known.keeping(constant | path | made | line, true),
            Self::Slice => known.keeping(constant | path | Traits::STRING, true),
            Self::Rewritten | Self::Opaque | Self::Carried | Self::Answer => {
                known.keeping(!(Traits::NOT_EMPTY | Traits::STRING_OR_CONSTANT), true)
            }
            Self::Decoded | Self::Number => known.keeping(constant, false),
            Self::Path => {
                let shape = Traits::RELATIVE | Traits::NO_LEADING_DASH | Traits::STRING;
                let folded = Traits::REAL | Traits::ANCHORED | Traits::NORMALISED;
                known.keeping(constant | path | shape | folded | Traits::CONFINED_IF_THERE, true)
            }
            Self::Host if known.has(Traits::HOST_FIXED) => {
                Known { traits: constant, ..known.clone() }
            }
            Self::Host => known.keeping(constant, true),
        }
    }

    /// What a check of the derived value says about its parent.
    pub fn up(self, known: &Known) -> Known {
        let pinned = known.guard.filter(|_| known.has(Traits::CONSTANT));
        let partial = |why| {
            pinned.map(|span| Known::marked(MarkKind::Part(why), span, None)).unwrap_or_default()
        };
        let marks = || known.keeping(Traits::empty(), false);
        let place = Traits::CONFINED | Traits::CONTAINED | Traits::NO_PARENT | Traits::RELATIVE;
        match self {
            Self::Field | Self::Carried | Self::Answer => Known::default(),
            // One element says nothing of the others until a loop has seen them all.
            Self::Element => marks(),
            Self::Number => known.keeping(Traits::CONSTANT, false),
            Self::Split => known.keeping(Traits::CONSTANT | Traits::NO_PARENT, true),
            Self::First => partial("it checks only the first word, and the rest is free"),
            Self::Slice => marks().and(&partial("it checks only a part of the value")),
            Self::Rewritten | Self::Decoded => {
                // What a check is spared by a replacement is, in practice, one of these.
                let dropped = Chars::of(if self == Self::Decoded { "" } else { "-_.:/ " });
                Known {
                    absent: known.absent.intersection(dropped.complement()),
                    ..known.keeping(Traits::CONSTANT | Traits::HOST_FIXED | place, false)
                }
            }
            Self::Path => {
                let kept = Traits::CONSTANT | Traits::CONFINED_IF_THERE | place;
                about(known.keeping(kept, false), Hazard::Path)
            }
            Self::Host if known.has(Traits::CONSTANT) => {
                Known { guard: known.guard, ..Known::described(Traits::HOST_FIXED) }
            }
            Self::Host => about(marks(), Hazard::Host),
            Self::Opaque => match known.guard {
                Some(span) => marks().and(&Known::marked(MarkKind::Unjudged(true), span, None)),
                None => marks(),
            },
        }
    }
}

fn about(mut known: Known, hazard: Hazard) -> Known {
    if known.marks.iter().all(|mark| mark.hazard.is_some()) {
        return known;
    }
    known.marks.edit().iter_mut().for_each(|mark| mark.hazard = mark.hazard.or(Some(hazard)));
    known
}

impl Node {
    pub fn link(&self) -> Option<Link> {
        self.parent.as_ref().map(|(_, link)| *link)
    }

    /// This node, then each that it derives from.
    pub fn lineage(&self) -> impl Iterator<Item = &Node> {
        std::iter::successors(Some(self), |node| node.parent.as_ref().map(|(parent, _)| &**parent))
    }

    /// Whether it is that node, or derives from it.
    pub fn comes_from(&self, source: &Node) -> bool {
        self.lineage().any(|node| node.id == source.id)
    }

    pub fn derives_by(&self, link: Link) -> bool {
        self.lineage().any(|node| node.link() == Some(link))
    }
}

#[derive(Clone, Debug)]
pub struct Input {
    pub node: Rc<Node>,
    /// What held when this value was made or last read.
    pub known: Known,
    pub route: Rc<Route>,
}

/// The steps that a value has taken, latest first.
#[derive(Debug)]
pub struct Route {
    pub(super) step: Step,
    pub(super) earlier: Option<Rc<Route>>,
    length: u32,
}

impl Route {
    pub(super) fn start(span: Span, note: String) -> Rc<Self> {
        Rc::new(Self { step: Step { span, note }, earlier: None, length: 1 })
    }

    pub(super) fn then(self: Rc<Self>, span: Span, note: &str) -> Rc<Self> {
        if self.length >= limits::ROUTE || self.step.span == span {
            return self;
        }
        let (step, length) = (Step { span, note: note.into() }, self.length + 1);
        Rc::new(Self { step, earlier: Some(self), length })
    }
}

impl Input {
    pub fn new(node: Rc<Node>, span: Span, note: String) -> Self {
        Self { node, known: Known::default(), route: Route::start(span, note) }
    }

    #[must_use]
    pub fn knowing(&self, known: &Known) -> Self {
        let known = self.known.clone().and(known);
        Self { node: self.node.clone(), known, route: self.route.clone() }
    }

    #[must_use]
    pub fn passing(mut self, span: Span, note: &str) -> Self {
        self.route = self.route.then(span, note);
        self
    }

    pub fn source_span(&self) -> Span {
        self.links().last().map(|route| route.step.span).unwrap_or_default()
    }

    pub fn steps(&self) -> Vec<Step> {
        let mut steps: Vec<Step> = self.links().map(|route| route.step.clone()).collect();
        steps.reverse();
        steps
    }

    fn links(&self) -> impl Iterator<Item = &Route> {
        std::iter::successors(Some(&*self.route), |route| route.earlier.as_deref())
    }
}
