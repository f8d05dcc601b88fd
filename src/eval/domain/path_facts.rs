//! What holds on one path through the program. Facts are about immutable values, so one that
//! held once still holds later, and a value can carry the facts of the path that chose it.

use std::hash::BuildHasher;
use std::rc::Rc;

use rustc_hash::FxBuildHasher;

use super::recent::{self, Operation};
use super::weight::Part;
use super::{Input, Known, Link, MarkKind, Node, Traits, samples};
use crate::eval::limits;
use crate::facts::Origin;

/// After `if (name.startsWith("-")) throw …`, they say that `name` has no leading dash. Where
/// two paths meet, [`Self::or`] keeps what both know.
#[derive(Clone, Debug, Default)]
pub struct PathFacts(Option<Rc<Held>>);

type Fact = (Rc<Node>, Rc<Known>);

#[derive(Debug)]
struct Held {
    /// Sorted by node id.
    inputs: Vec<Fact>,
    choices: Vec<Chosen>,
    serial: u32,
    _weight: Part,
}

/// Something that sent execution this way.
#[derive(Clone, Debug, PartialEq)]
pub enum Choice {
    /// A setting that the operator changed, named as they would know it.
    Setting(Origin, Rc<str>),
    /// A test of outside data, and the way it went.
    Test(Origin, bool),
    /// A test that may be made again, and the way it went.
    Flag(u64, bool),
    /// At least one of these flags is true.
    AnyFlag(Rc<[u64]>),
    /// The first can be so only where the second, a setting, is given.
    Needs(Rc<Choice>, Rc<Choice>),
    /// A setting that is compared with several words, and a bit for each that it may still be.
    Mode(u64, u64),
    /// A made-up element is there, beside an unknown one that covers it.
    Sample,
}

impl Choice {
    pub fn origin(&self) -> Option<&Origin> {
        match self {
            Self::Setting(origin, _) | Self::Test(origin, _) => Some(origin),
            _ => None,
        }
    }
}

/// A choice that is cheap to copy and to tell from others, since each join does both.
#[derive(Clone, Debug)]
struct Chosen {
    /// Of a setting's name, or of a test's origin.
    hash: u64,
    choice: Rc<Choice>,
}

const SAMPLE_HASH: u64 = u64::MAX;

impl Chosen {
    fn new(choice: Choice) -> Self {
        let hash = match &choice {
            Choice::Setting(_, name) => FxBuildHasher.hash_one(name),
            Choice::Test(origin, _) => FxBuildHasher.hash_one(origin),
            Choice::Flag(flag, _) | Choice::Mode(flag, _) => *flag,
            Choice::AnyFlag(_) | Choice::Needs(..) => 0,
            Choice::Sample => SAMPLE_HASH,
        };
        Self { hash, choice: Rc::new(choice) }
    }

    fn setting(&self) -> Option<&Rc<str>> {
        if let Choice::Setting(_, name) = &*self.choice { Some(name) } else { None }
    }

    fn has_setting_of(&self, other: &Self) -> bool {
        self.hash == other.hash
            && (Rc::ptr_eq(&self.choice, &other.choice) || self.setting() == other.setting())
    }
}

impl PartialEq for Chosen {
    fn eq(&self, other: &Self) -> bool {
        self.hash == other.hash
            && (Rc::ptr_eq(&self.choice, &other.choice) || self.choice == other.choice)
    }
}

impl PathFacts {
    pub fn choosing(choice: Choice) -> Self {
        Self::new(Vec::new(), vec![Chosen::new(choice)])
    }

    pub fn sampling() -> Self {
        Self::choosing(Choice::Sample)
    }

    /// A sample shows what surely happens, so its path ends at a test that could go either way.
    pub fn is_sampling(&self) -> bool {
        self.chosen().iter().any(|it| it.hash == SAMPLE_HASH && *it.choice == Choice::Sample)
    }

    /// What a check established about an input, and so about what it derives from.
    pub fn about(input: &Input, known: Known) -> Self {
        // What a replacement removed may still be in the original.
        if let Some((original, Link::Rewritten)) = &input.node.parent
            && !known.absent.is_empty()
        {
            let shared = Known {
                absent: known.absent.intersection(input.known.absent.complement()),
                ..known.keeping(Traits::empty(), false)
            };
            let own = Self::new(vec![(input.node.clone(), Rc::new(known))], Vec::new());
            return Self::about_node(original, Link::Rewritten.up(&shared)).and(&own);
        }
        Self::about_node(&input.node, known)
    }

    fn about_node(mut node: &Rc<Node>, mut known: Known) -> Self {
        let mut inputs = Vec::new();
        while !known.is_empty() {
            inputs.push((node.clone(), Rc::new(known.clone())));
            let Some((parent, link)) = &node.parent else { break };
            // Any part of what a library parsed may be what a check of the whole looks at.
            let is_parsed =
                matches!(link, Link::Field | Link::First) && parent.derives_by(Link::Opaque);
            known = samples::beyond_excerpt(node, known);
            (known, node) = (if is_parsed { Link::Slice } else { *link }.up(&known), parent);
        }
        inputs.reverse();
        Self::new(inputs, Vec::new())
    }

    fn new(inputs: Vec<Fact>, choices: Vec<Chosen>) -> Self {
        let is_empty = inputs.is_empty() && choices.is_empty();
        Self((!is_empty).then(|| {
            let bytes =
                inputs.capacity() * size_of::<Fact>() + choices.capacity() * size_of::<Chosen>();
            Rc::new(Held {
                inputs,
                choices,
                serial: recent::next_serial(),
                _weight: Part::of(bytes),
            })
        }))
    }

    /// What holds on whichever of these paths is taken. `None` if there are none.
    pub fn any_of(paths: impl IntoIterator<Item = Self>) -> Option<Self> {
        paths.into_iter().reduce(|a, b| a.or(&b))
    }

    pub(super) fn inputs(&self) -> &[Fact] {
        self.0.as_ref().map_or(&[], |held| &held.inputs)
    }

    pub fn choices(&self) -> impl DoubleEndedIterator<Item = &Choice> + Clone {
        self.chosen().iter().map(|chosen| &*chosen.choice)
    }

    fn chosen(&self) -> &[Chosen] {
        self.0.as_ref().map_or(&[], |held| &held.choices)
    }

    pub fn settings(&self) -> impl Iterator<Item = &Rc<str>> {
        self.chosen().iter().filter_map(Chosen::setting)
    }

    /// The newest of the settings that the operator knows by name.
    pub fn last_setting(&self) -> Option<&Rc<str>> {
        self.settings().filter(|name| !name.starts_with('%')).last()
    }

    pub fn is_default(&self) -> bool {
        self.settings().next().is_none()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    pub fn concerns_inputs(&self) -> bool {
        !self.inputs().is_empty()
    }

    /// The same for copies.
    pub(super) fn address(&self) -> usize {
        self.0.as_ref().map_or(0, |held| Rc::as_ptr(held).addr())
    }

    pub(super) fn serial(&self) -> u32 {
        self.0.as_ref().map_or(0, |held| held.serial)
    }

    pub(super) fn is(&self, other: &Self) -> bool {
        self.address() == other.address()
    }

    fn own(&self, id: u32) -> Option<&Rc<Known>> {
        let at = self.inputs().binary_search_by_key(&id, |(node, _)| node.id).ok()?;
        Some(&self.inputs()[at].1)
    }

    /// The number of nodes of which something is known.
    pub fn count(&self) -> usize {
        self.inputs().len()
    }

    pub fn has_guard(&self) -> bool {
        self.inputs().iter().any(|(_, known)| known.guard.is_some())
    }

    pub fn mentions(&self, node: &Node) -> bool {
        self.own(node.id).is_some()
    }

    #[must_use]
    pub fn retaining(&self, keeps: impl Fn(&Node, &Known) -> bool) -> Self {
        let inputs = self.inputs().iter().filter(|(node, known)| keeps(node, known));
        Self::new(inputs.cloned().collect(), self.chosen().to_vec())
    }

    /// Whether the two need a flag to have gone different ways.
    pub fn contradicts(&self, other: &Self) -> bool {
        self.choices().any(|own| other.rules_out(own))
    }

    pub fn rules_out(&self, choice: &Choice) -> bool {
        let went = |flag: &u64, way| self.choices().any(|it| *it == Choice::Flag(*flag, way));
        match choice {
            Choice::Flag(flag, way) => went(flag, !way),
            Choice::AnyFlag(flags) => flags.iter().all(|flag| went(flag, false)),
            _ => false,
        }
    }

    /// The same, with the settings without which `path` cannot go this way.
    #[must_use]
    pub fn with_settings_on(&self, path: &Self) -> Self {
        path.choices().fold(self.clone(), |all, choice| match choice {
            Choice::Needs(way, setting) if self.choices().any(|it| it == &**way) => {
                all.and(&Self::choosing(Choice::clone(setting)))
            }
            _ => all,
        })
    }

    /// Whether no word is left that a mode could be on both.
    pub fn needs_other_mode(&self, other: &Self) -> bool {
        let words_of = |mode: u64| {
            self.choices().chain(other.choices()).fold(u64::MAX, |all, it| match it {
                Choice::Mode(own, words) if *own == mode => all & words,
                _ => all,
            })
        };
        self.choices().any(|it| matches!(it, Choice::Mode(mode, _) if words_of(*mode) == 0))
    }

    /// Without the tests of outside data that were made after `base`.
    #[must_use]
    pub fn without_tests_since(&self, base: &Self) -> Self {
        self.choosing_only(|it| it.setting().is_some() || base.chosen().contains(it))
    }

    pub fn has_choices_of(&self, other: &Self) -> bool {
        self.chosen() == other.chosen()
    }

    /// The same knowledge of other nodes, and none of those that have no counterpart.
    #[must_use]
    pub(super) fn renamed(&self, mut rename: impl FnMut(&Rc<Node>) -> Option<Rc<Node>>) -> Self {
        if !self.concerns_inputs() {
            return self.clone();
        }
        let entries = self.inputs().iter();
        let mut inputs: Vec<_> =
            entries.filter_map(|(node, known)| Some((rename(node)?, known.clone()))).collect();
        inputs.sort_by_key(|(node, _)| node.id);
        inputs.dedup_by_key(|(node, _)| node.id);
        Self::new(inputs, self.chosen().to_vec())
    }

    fn knows_ancestor(&self, node: &Node) -> bool {
        node.lineage().any(|node| self.own(node.id).is_some_and(|known| !known.is_weak()))
    }

    fn agrees_above(&self, other: &Self, node: &Node) -> bool {
        node.lineage().skip(1).all(|it| self.own(it.id) == other.own(it.id))
    }

    /// Adds what follows once every element has been through the checks that one was.
    #[must_use]
    pub fn for_all_elements(&self) -> Self {
        let kept = Traits::CONSTANT | Traits::NO_PARENT | Traits::NO_LEADING_DASH;
        let wholes = self.inputs().iter().filter_map(|(node, known)| match &node.parent {
            Some((whole, Link::Element)) if node.key.is_empty() => {
                Some(Self::about_node(whole, known.keeping(kept, true)))
            }
            _ => None,
        });
        wholes.fold(self.clone(), |all, whole| all.and(&whole))
    }

    pub fn has_any_with(&self, traits: Traits) -> bool {
        self.inputs().iter().any(|(_, known)| known.has(traits))
    }

    /// That this holds of each input that has these traits here.
    #[must_use]
    pub fn about_those_with(&self, traits: Traits, known: &Known) -> Self {
        let those = self.inputs().iter().filter(|(_, own)| own.has(traits));
        those
            .fold(Self::default(), |all, (node, _)| all.and(&Self::about_node(node, known.clone())))
    }

    /// What holds of a node, from checks of itself and of what it derives from.
    pub fn of(&self, node: &Node) -> Option<Known> {
        if !self.concerns_inputs() {
            return None;
        }
        let inherited =
            node.parent.as_ref().and_then(|(parent, link)| Some(link.down(&self.of(parent)?)));
        match (inherited, self.own(node.id)) {
            (Some(inherited), Some(own)) => {
                super::work::add(2 + inherited.marks.len() * own.marks.len() / 2);
                Some(inherited.and(own))
            }
            (inherited, own) => inherited.or_else(|| own.map(|own| Known::clone(own))),
        }
    }

    /// Both hold.
    #[must_use]
    pub fn and(&self, other: &Self) -> Self {
        let (Some(mine), Some(theirs)) = (&self.0, &other.0) else {
            return if self.is_empty() { other } else { self }.clone();
        };
        if self.is(other) {
            return self.clone();
        }
        recent::remembered(Operation::And, (self, other), || self.with_all_of(mine, theirs))
    }

    fn with_all_of(&self, mine: &Held, theirs: &Held) -> Self {
        super::work::add(1 + (mine.inputs.len() + theirs.inputs.len()) / 2);
        let holds = |(node, known): &Fact| self.own(node.id) == Some(known);
        if theirs.choices.iter().all(|it| mine.choices.contains(it))
            && theirs.inputs.iter().all(holds)
        {
            return self.clone();
        }
        let mut inputs = with_room(&mine.inputs, theirs.inputs.len());
        for (node, known) in &theirs.inputs {
            match inputs.binary_search_by_key(&node.id, |(node, _)| node.id) {
                Ok(at) if inputs[at].1 == *known => {}
                Ok(at) => {
                    super::work::add(2 + inputs[at].1.marks.len() * known.marks.len() / 2);
                    inputs[at].1 = Rc::new(Known::clone(&inputs[at].1).and(known))
                }
                Err(at) => inputs.insert(at, (node.clone(), known.clone())),
            }
        }
        let mut choices = with_room(&mine.choices, theirs.choices.len());
        for choice in &theirs.choices {
            if !choices.contains(choice) {
                choices.push(choice.clone());
            }
        }
        // The newest choices are the ones that tell branches apart.
        choices.drain(..choices.len().saturating_sub(limits::CHOICES));
        Self::new(inputs, choices)
    }

    /// One of the two holds. Guards are judged in the default configuration, so a path that
    /// needs a setting changed gives way to one that does not.
    #[must_use]
    pub fn or(&self, other: &Self) -> Self {
        if self.is(other) {
            return self.clone();
        }
        let adds_nothing = |it: &Self| !it.concerns_inputs() || it.is_default();
        if self.is_empty() && adds_nothing(other) || other.is_empty() && adds_nothing(self) {
            return Self::default();
        }
        recent::remembered(Operation::Or, (self, other), || self.shared_with(other))
    }

    fn shared_with(&self, other: &Self) -> Self {
        match (self.needs_more_than(other), other.needs_more_than(self)) {
            (true, false) => return other.noting_optional_guards(self).with_flags_of(self),
            (false, true) => return self.noting_optional_guards(other).with_flags_of(other),
            _ => {}
        }
        let kept = |choice: &&Chosen| choice.setting().is_some() || other.chosen().contains(choice);
        let is_shared = |(a, b): (&Fact, &Fact)| a.0.id == b.0.id && Rc::ptr_eq(&a.1, &b.1);
        if self.count() == other.count()
            && self.inputs().iter().zip(other.inputs()).all(is_shared)
            && self.chosen().iter().all(|choice| kept(&choice))
        {
            return self.clone();
        }
        super::work::add(self.count() + other.count());
        let inputs = paired(self.inputs(), other.inputs()).filter_map(|(node, mine, theirs)| {
            let known = match (mine, theirs) {
                (Some(a), Some(b)) if Rc::ptr_eq(a, b) || a == b => a.clone(),
                (Some(only), None) | (None, Some(only)) if only.is_weak() => return None,
                (None, _) if !self.knows_ancestor(node) => return None,
                (_, None) if !other.knows_ancestor(node) => return None,
                // What both inherit is all that both know.
                (None, _) | (_, None) if self.agrees_above(other, node) => return None,
                _ => {
                    super::work::add(16 + 4 * node.depth as usize);
                    Rc::new(self.of(node)?.or(&other.of(node)?))
                }
            };
            (!known.is_empty()).then(|| (node.clone(), known))
        });
        let choices = self.chosen().iter().filter(kept).cloned().collect();
        Self::new(inputs.collect(), choices)
    }

    /// A path that gives way still happens, so its flags are not ruled out: they need its setting.
    fn with_flags_of(self, other: &Self) -> Self {
        let is_shared = |it: &Chosen| {
            matches!(*it.choice, Choice::Setting(..) | Choice::Test(..) | Choice::Needs(..))
                || other.chosen().contains(it)
        };
        if self.chosen().iter().all(is_shared) {
            return self;
        }
        let is_new = |it: &&Chosen| it.setting().is_some() && !self.chosen().contains(it);
        let needs = other.chosen().iter().rfind(is_new).into_iter().flat_map(|setting| {
            let ways = other.chosen().iter().filter(|it| self.rules_out(&it.choice));
            ways.map(|way| Chosen::new(Choice::Needs(way.choice.clone(), setting.choice.clone())))
        });
        self.choosing_only(is_shared).and(&Self::new(Vec::new(), needs.collect()))
    }

    fn choosing_only(&self, keeps: impl Fn(&Chosen) -> bool) -> Self {
        let choices = self.chosen().iter().filter(|it| keeps(it)).cloned().collect();
        Self::new(self.inputs().to_vec(), choices)
    }

    fn noting_optional_guards(&self, configured: &Self) -> Self {
        let setting = configured.settings_beyond(self).last();
        let Some(setting) = setting.filter(|name| !name.starts_with('%')) else {
            return self.clone();
        };
        let guarded_only_by = |one: &Self, other: &Self, kind: fn(Rc<str>) -> MarkKind| {
            let note = |(node, known): &Fact| {
                let is_unguarded = || other.own(node.id).is_none_or(|own| own.guard.is_none());
                // That a relative path is admitted too is no guard.
                let is_check = !known.keeping(!Traits::RELATIVE, true).is_weak();
                let guard = known.guard.filter(|_| is_check && is_unguarded())?;
                Some((node.clone(), Rc::new(Known::marked(kind(setting.clone()), guard, None))))
            };
            Self::new(one.inputs().iter().filter_map(note).collect(), Vec::new())
        };
        self.and(&guarded_only_by(configured, self, MarkKind::Optional)).and(&guarded_only_by(
            self,
            configured,
            MarkKind::Switch,
        ))
    }

    pub fn needs_more_than(&self, other: &Self) -> bool {
        self.settings_beyond(other).next().is_some()
    }

    fn settings_beyond<'f>(&'f self, other: &'f Self) -> impl Iterator<Item = &'f Rc<str>> {
        let is_new = |own: &&Chosen| !other.chosen().iter().any(|it| it.has_setting_of(own));
        self.chosen().iter().filter(is_new).filter_map(Chosen::setting)
    }

    /// What was learnt since `base`.
    #[must_use]
    pub fn since(&self, base: &Self) -> Self {
        if base.is_empty() {
            return self.clone();
        }
        if self.is(base) {
            return Self::default();
        }
        let is_new = |(node, known): &&Fact| base.own(node.id).is_none_or(|old| old != known);
        let choices = self.chosen().iter().filter(|it| !base.chosen().contains(it));
        Self::new(
            self.inputs().iter().filter(is_new).cloned().collect(),
            choices.cloned().collect(),
        )
    }

    /// Without the choices that `base` has made too.
    #[must_use]
    pub fn beyond_choices_of(&self, base: &Self) -> Self {
        let is_new = |choice: &Chosen| !base.chosen().contains(choice);
        if self.chosen().iter().all(is_new) { self.clone() } else { self.choosing_only(is_new) }
    }

    /// Without the inputs that are pinned, whose values already say so.
    #[must_use]
    pub fn unpinned(&self) -> Self {
        let inputs = self.inputs().iter().filter(|(_, known)| !known.has(Traits::CONSTANT));
        Self::new(inputs.cloned().collect(), Vec::new())
    }

    /// Only the settings and tests.
    #[must_use]
    pub fn only_choices(&self) -> Self {
        Self::new(Vec::new(), self.chosen().to_vec())
    }

    /// Only what is known of inputs.
    #[must_use]
    pub fn only_inputs(&self) -> Self {
        Self::new(self.inputs().to_vec(), Vec::new())
    }
}

/// Each node of two sorted lists, with what each knows of it.
fn paired<'f>(
    mut mine: &'f [Fact],
    mut theirs: &'f [Fact],
) -> impl Iterator<Item = (&'f Rc<Node>, Option<&'f Rc<Known>>, Option<&'f Rc<Known>>)> {
    std::iter::from_fn(move || {
        let heads = [mine.first(), theirs.first()].into_iter().flatten();
        let (node, _) = heads.min_by_key(|(node, _)| node.id)?;
        let take = |facts: &mut &'f [Fact]| {
            facts.first().filter(|it| it.0.id == node.id)?;
            facts.split_off_first().map(|it| &it.1)
        };
        Some((node, take(&mut mine), take(&mut theirs)))
    })
}

fn with_room<T: Clone>(items: &[T], room: usize) -> Vec<T> {
    let mut copy = Vec::with_capacity(items.len() + room);
    copy.extend_from_slice(items);
    copy
}
