//! Pairs the findings of two reviews, tool by tool. Each old fault accounts for at most one new one.
//!
//! A fault is the same if its fingerprint is, under the tool's present or earlier name. Failing
//! that, it is the same if the same inputs of the tool reach the same kind of sink, however that
//! is now spelled. Text for the model has no such second chance, since its wording is the fault.

use std::collections::{BTreeSet, VecDeque};
use std::hash::Hash;

use rustc_hash::FxHashMap;

use super::saved::{self, Item, Saved};
use crate::facts::{EffectKind, Text, host_of};
use crate::review::Review;

pub struct Matches {
    /// For each tool of each new finding, whether the fault was there, and was no milder.
    pub known: Vec<Vec<bool>>,
    /// For each tool of each old finding, whether the fault is still there.
    pub remains: Vec<Vec<bool>>,
}

/// One finding as one tool has it.
struct Fault<'s> {
    finding: &'s saved::Finding,
    /// The positions of the finding and of the tool.
    at: (usize, usize),
    item: Option<&'s Item>,
    /// What the tool does at the finding's place.
    sinks: BTreeSet<(EffectKind, &'s str)>,
}

type Renames<'s> = FxHashMap<&'s str, &'s str>;

impl Matches {
    pub fn between(old: &Review, new: &Review) -> Self {
        Self::with_saved(&Saved::of(old), new)
    }

    pub(super) fn with_saved(old: &Saved, review: &Review) -> Self {
        let (new, findings) = (Saved::of(review), Vec::from_iter(review.all_findings()));
        let (earlier, present, renames) = (faults(old), faults(&new), renames(old, &new));
        let mut pairing = Pairing::new(earlier.len(), present.len());
        let by_print = index(earlier.iter().map(|it| Some(it.print().to_owned())));
        pairing.pass(by_print.clone(), |at| [present[at].print().to_owned()], |_, _| true);
        let earlier_prints = |at: usize| {
            let (tool, finding) = (present[at].tool(), findings[present[at].at.0]);
            renames.get(tool).map(|name| finding.prints_under(tool, name)).unwrap_or_default()
        };
        pairing.pass(by_print, earlier_prints, |_, _| true);

        let owner = |it: &Fault| {
            let tool = renames.get(it.tool()).copied().unwrap_or(it.tool());
            (it.finding.rule.clone(), tool.to_owned())
        };
        let with_sinks = |at: usize| Some(&present[at]).filter(|it| !it.sinks.is_empty());
        let sinks = |at| with_sinks(at).map(|it| (owner(it), it.sinks.clone()));
        let has_same_inputs =
            |old: usize, new: usize| !present[new].has_input_beyond(&earlier[old]);
        let by_sinks = index(earlier.iter().map(|it| Some((owner(it), it.sinks.clone()))));
        pairing.pass(by_sinks.clone(), sinks, has_same_inputs);
        // A flaw whose program or host could be any is not new for being narrowed to one.
        let kinds = |at| {
            with_sinks(at).map(|it| (owner(it), it.sinks.iter().map(|sink| (sink.0, "")).collect()))
        };
        pairing.pass(by_sinks, kinds, has_same_inputs);

        let wording = |at: usize| {
            let is_worded = findings[present[at].at.0].definition.deliberate;
            (!is_worded).then(|| (owner(&present[at]), present[at].wording()))
        };
        let has_no_other_sink = |old: usize, new: usize| {
            (earlier[old].sinks.is_empty() || present[new].sinks.is_empty())
                && has_same_inputs(old, new)
        };
        let by_wording = index(earlier.iter().map(|it| Some((owner(it), it.wording()))));
        pairing.pass(by_wording, wording, has_no_other_sink);

        let is_known = |(new, old): (&Fault, &Option<usize>)| {
            old.map(|at| earlier[at].finding).is_some_and(|old| {
                old.severity >= new.finding.severity && old.status >= new.finding.status
            })
        };
        Self {
            known: by_finding(&new, &present, present.iter().zip(&pairing.of_new).map(is_known)),
            remains: by_finding(old, &earlier, pairing.is_taken),
        }
    }
}

struct Pairing {
    of_new: Vec<Option<usize>>,
    is_taken: Vec<bool>,
}

type Index<K> = FxHashMap<K, VecDeque<usize>>;

impl Pairing {
    fn new(old: usize, new: usize) -> Self {
        Self { of_new: vec![None; new], is_taken: vec![false; old] }
    }

    /// Gives each new fault that has no partner the first free old one under any of its keys.
    fn pass<K: Eq + Hash, Keys: IntoIterator<Item = K>>(
        &mut self,
        mut old: Index<K>,
        keys: impl Fn(usize) -> Keys,
        fits: impl Fn(usize, usize) -> bool,
    ) {
        old.values_mut().for_each(|waiting| waiting.retain(|at| !self.is_taken[*at]));
        for (new, partner) in self.of_new.iter_mut().enumerate().filter(|(_, it)| it.is_none()) {
            *partner = keys(new).into_iter().find_map(|key| {
                let waiting = old.get_mut(&key)?;
                waiting.remove(waiting.iter().position(|old| fits(*old, new))?)
            });
            partner.iter().for_each(|at| self.is_taken[*at] = true);
        }
    }
}

/// The positions at which each key occurs.
fn index<K: Eq + Hash>(keys: impl Iterator<Item = Option<K>>) -> Index<K> {
    let mut index = Index::default();
    for (at, key) in keys.enumerate().filter_map(|(at, key)| Some((at, key?))) {
        index.entry(key).or_default().push_back(at);
    }
    index
}

fn by_finding(
    saved: &Saved,
    faults: &[Fault],
    flags: impl IntoIterator<Item = bool>,
) -> Vec<Vec<bool>> {
    let mut all = vec![Vec::new(); saved.all_findings().count()];
    faults.iter().zip(flags).for_each(|(fault, flag)| all[fault.at.0].push(flag));
    all
}

fn faults(saved: &Saved) -> Vec<Fault<'_>> {
    let mut items: FxHashMap<&str, Vec<&Item>> = FxHashMap::default();
    saved.items().for_each(|item| items.entry(&item.name).or_default().push(item));
    let mut faults = Vec::new();
    for (at, finding) in saved.all_findings().enumerate() {
        for tool in 0..finding.tool_fingerprints.len() {
            let namesakes = finding.tools.get(tool).and_then(|name| items.get(&**name));
            let namesakes = namesakes.map_or(&[][..], |it| it);
            let effects = namesakes.iter().flat_map(|item| &item.effects);
            let here = effects.filter(|it| it.location == finding.location);
            let sinks = here.map(|it| (it.kind, subject_of(it))).collect();
            faults.push(Fault { finding, at: (at, tool), item: namesakes.first().copied(), sinks });
        }
    }
    faults
}

/// The program or the host, where it is fixed. Another one is another flaw.
fn subject_of(effect: &saved::Effect) -> &str {
    let subject = match effect.kind {
        EffectKind::Process => effect.target.split_whitespace().next(),
        EffectKind::Network => host_of(&effect.target),
        _ => None,
    };
    subject.filter(|it| !it.contains(Text::HOLE) && !it.starts_with('-')).unwrap_or_default()
}

impl Fault<'_> {
    fn print(&self) -> &str {
        &self.finding.tool_fingerprints[self.at.1]
    }

    /// Empty for a fault of the server as a whole.
    fn tool(&self) -> &str {
        self.finding.tools.get(self.at.1).map_or("", |it| it)
    }

    /// Its title without paths, counts of tools, and the names of tools and parameters.
    fn wording(&self) -> String {
        let is_param = |name: &str| {
            self.item.is_some_and(|it| {
                it.params.iter().any(|param| name.split('.').next() == Some(&param.name))
            })
        };
        let is_name = |part: &str| self.finding.tools.iter().any(|it| it == part) || is_param(part);
        let title = self.finding.title.replace(&self.finding.location.path, "");
        let kept = title.split('`').filter(|part| !is_name(part)).flat_map(str::chars);
        kept.filter(|c| self.item.is_none() || !c.is_ascii_digit()).collect()
    }

    /// Whether more inputs reach such a sink than the renaming of parameters explains.
    fn has_input_beyond(&self, old: &Fault) -> bool {
        let (Some(now), Some(before)) = (self.item, old.item) else { return false };
        let unguarded = |item: &'_ Item| -> BTreeSet<String> {
            let kinds = || self.sinks.iter().chain(&old.sinks).map(|it| it.0);
            let open = item.inputs_reaching_sinks.iter().filter(|it| !it.guarded);
            let reaches = open.filter(|it| kinds().any(|kind| kind == it.effect));
            reaches.map(|it| it.input.clone()).collect()
        };
        let (present, earlier) = (unguarded(now), unguarded(before));
        let is_gone = |input: &&String| now.params.iter().all(|param| param.name != **input);
        present.difference(&earlier).count() > earlier.difference(&present).filter(is_gone).count()
    }
}

/// The earlier name of each tool that has taken the place of one like it.
fn renames<'s>(old: &'s Saved, new: &'s Saved) -> Renames<'s> {
    let only_in = |own: &'s Saved, other: &Saved| {
        let names: BTreeSet<&str> = other.items().map(|it| &*it.name).collect();
        own.items().filter(|it| !names.contains(&*it.name)).collect::<Vec<_>>()
    };
    let (gone, added) = (only_in(old, new), only_in(new, old));
    let likenesses: [fn(&Item) -> Option<String>; 3] = [
        |it| it.description.clone().filter(|text| !text.is_empty()),
        |it| Some(it.params.iter().map(|param| format!("{} ", param.name)).collect()),
        |it| Some(it.params.iter().map(|param| format!("{:?}", param.type_name)).collect()),
    ];
    let mut pairing = Pairing::new(gone.len(), added.len());
    for likeness in likenesses {
        let waiting = index(gone.iter().map(|it| likeness(it)));
        pairing.pass(waiting, |at| likeness(added[at]), |_, _| true);
    }
    let pairs = added.iter().zip(pairing.of_new);
    pairs.filter_map(|(new, old)| Some((&*new.name, &*gone[old?].name))).collect()
}
