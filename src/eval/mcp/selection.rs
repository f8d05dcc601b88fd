//! Chooses the handlers that a trial of a switch traces. The others stay as they were reported.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::duplicates::is_same_flow;
use super::registry::Entry;
use super::views::{View, holders, site_of};
use super::writes::Key;
use super::{carry, tracing};
use crate::eval::domain::ObjId;
use crate::eval::interp::{Footprint, Reuse};
use crate::eval::rooms::Cx;
use crate::eval::{Extent, limits};
use crate::facts::dependence::{Dependence, ItemKey, Sight, Slot};
use crate::facts::{Analysis, Coverage, Flow, Hazard, Item, Origin, Verdict};

/// Which handlers a trial traces.
#[derive(Clone, Copy)]
pub enum Wanted<'a> {
    Only(&'a BTreeSet<ItemKey>),
    /// Those that another trial traced, for a comparison with it.
    Like(&'a Sight),
    /// Those among some that see something else than they did in another trial.
    Unlike {
        views: &'a BTreeMap<ItemKey, u64>,
        among: &'a BTreeSet<ItemKey>,
    },
}

/// A launch that is only compared with another.
#[derive(Clone, Copy)]
pub struct Trial<'a> {
    pub reported: &'a Analysis,
    pub wanted: Wanted<'a>,
    pub lacks_power: LacksPower,
    pub extent: Extent,
}

/// Whether the first trace of an item lacks a power that the second has.
pub type LacksPower = fn(&Item, &Item) -> bool;

/// What the rounds of one handler did with shared state.
#[derive(Default)]
pub struct Usage {
    pub written: FxHashSet<Key>,
    pub follows_others: bool,
}

/// For each entry of a server. It is empty outside a trial.
#[derive(Default)]
pub struct Selection<'a> {
    reported: Vec<Option<&'a Item>>,
    is_traced: Vec<bool>,
    lacks_power: Option<LacksPower>,
}

impl<'p> Selection<'p> {
    pub fn of(cx: &mut Cx<'p>, server: usize) -> Self {
        let Some(Trial { reported, wanted, lacks_power, extent }) = cx.host.trial else {
            return Self::default();
        };
        let record = &cx.host.registry.servers[server];
        let keys: Vec<ItemKey> = record.entries.iter().map(|it| it.item.key()).collect();
        // A server that is built twice is reported once, so its own comes last and the others serve too.
        let mut servers: Vec<_> = reported.servers.iter().collect();
        servers.sort_by_key(|it| it.span == record.server.span);
        let mut namesakes = FxHashMap::default();
        for server in servers {
            let mut own = FxHashMap::<_, Vec<&Item>>::default();
            server.items.iter().for_each(|it| own.entry((it.kind, &it.name)).or_default().push(it));
            namesakes.extend(own);
        }
        let find = |Entry { item, .. }: &Entry| match &namesakes.get(&(item.kind, &item.name))?[..]
        {
            // It may stand for several definitions.
            [only] => Some(*only),
            several => {
                let mut here = several.iter().filter(|it| it.span == item.span);
                here.next().copied().filter(|_| here.next().is_none())
            }
        };
        let reported: Vec<_> = record.entries.iter().map(find).collect();
        reported.iter().flatten().for_each(|item| cx.host.registry.estimates.note(item));
        let dependences = reported.iter().filter_map(|it| it.as_ref()?.dependence.as_ref());
        let holders = holders(cx, dependences.flat_map(|it| &it.strays));
        let view = |(entry, item): (_, &Option<&Item>)| {
            // Headers come through a listener, which no view holds.
            let item = item.filter(|it| extent != Extent::Whole || !uses_headers(it))?;
            let dependence = item.dependence.as_ref()?;
            let most = limits::VIEW_GROWTH.0 + limits::VIEW_GROWTH.1 * dependence.view_size?;
            let strays: Vec<ObjId> =
                dependence.strays.iter().flat_map(|it| &holders[it]).copied().collect();
            Some(View::of(cx, entry, &dependence.reads, &strays, most)?.hash())
        };
        let views: Vec<_> = record.entries.iter().zip(&reported).map(view).collect();
        let is_wanted = |(key, view): (&ItemKey, &Option<u64>)| match wanted {
            Wanted::Only(keys) | Wanted::Like(Sight { traced: keys, .. }) => keys.contains(key),
            Wanted::Unlike { views, .. } => view.is_none() || views.get(key) != view.as_ref(),
        };
        let mut selection = Self {
            is_traced: keys.iter().zip(&views).map(is_wanted).collect(),
            reported,
            lacks_power: Some(lacks_power),
        };
        if let Wanted::Unlike { among, .. } = wanted {
            selection.add_followers();
            selection
                .is_traced
                .iter_mut()
                .zip(&keys)
                .for_each(|(it, key)| *it &= among.contains(key));
        }
        let sight = &mut cx.host.sight;
        for (at, (key, view)) in keys.iter().zip(views).enumerate() {
            sight.views.extend(view.map(|view| (key.clone(), view)));
            sight.traced.extend(selection.is_traced[at].then(|| key.clone()));
        }
        selection.is_traced = keys.iter().map(|key| sight.traced.contains(key)).collect();
        selection
    }

    fn dependence(&self, at: usize) -> Option<&'p Dependence> {
        self.reported[at]?.dependence.as_deref()
    }

    /// What a changed handler stores may change those that act on it.
    fn add_followers(&mut self) {
        let all = 0..self.is_traced.len();
        loop {
            let traced = all.clone().filter(|at| self.is_traced[*at]);
            let written: FxHashSet<&Slot> =
                traced.filter_map(|at| self.dependence(at)).flat_map(|it| &it.writes).collect();
            let follows = |it: &Dependence| {
                it.follows_others && it.reads.iter().any(|it| written.contains(it))
            };
            let is_new =
                |at: &usize| !self.is_traced[*at] && self.dependence(*at).is_some_and(follows);
            let followers: Vec<usize> = all.clone().filter(is_new).collect();
            if followers.is_empty() {
                return;
            }
            followers.into_iter().for_each(|at| self.is_traced[at] = true);
        }
    }

    pub fn trace(&mut self, cx: &mut Cx<'p>, at: usize, entry: &Entry<'p>) -> (Item, Footprint) {
        let Some(trial) = cx.host.trial else { return carry::trace(cx, entry) };
        if let Some(reported) = self.untraced(at) {
            return (reported.clone(), Footprint::default());
        }
        // A handler that gets well past the place where a switch stops it is not stopped there.
        if let Wanted::Like(other) = trial.wanted
            && let Some(steps) = other.refusing.get(&entry.item.key())
            && let Some(Some(reported)) = self.reported.get(at).filter(|_| cx.reuse() == Reuse::On)
            && let Some((glanced, footprint)) = tracing::trace_entry_within(cx, entry, 2 * steps)
        {
            if !footprint.ran_out {
                return (glanced, footprint);
            }
            self.is_traced[at] = false;
            let coverage = Coverage { exits: glanced.coverage.exits, ..reported.coverage.clone() };
            return (Item { coverage, ..Item::clone(reported) }, Footprint::default());
        }
        let (item, footprint) = tracing::trace_entry(cx, entry);
        if item.always_fails && footprint.steps < limits::REFUSAL_STEPS {
            cx.host.sight.refusing.insert(item.key(), footprint.steps.next_power_of_two());
        }
        (item, footprint)
    }

    /// Leaves to further rounds only the handlers that may do more, and finds what is stored for them.
    pub fn prepare_rounds(
        &self,
        cx: &mut Cx,
        server: usize,
        items: &[Item],
        footprints: &mut [Footprint],
    ) {
        let is_waiting =
            |at: &usize| self.untraced(*at).is_none() && self.may_do_more(*at, &items[*at]);
        let mut waiting: Vec<usize> = (0..items.len()).filter(is_waiting).collect();
        let mut retraced: FxHashSet<usize> = waiting.iter().copied().collect();
        let mut supplied = FxHashSet::default();
        while let Some(reader) = waiting.pop() {
            for at in self.suppliers(cx, &footprints[reader]) {
                if self.untraced(at).is_some() && at < items.len() && supplied.insert(at) {
                    let entry = cx.host.registry.servers[server].entries[at].clone();
                    footprints[at] = tracing::trace_entry(cx, &entry).1;
                }
                if at < items.len() && self.follows_others(at) && retraced.insert(at) {
                    waiting.push(at);
                }
            }
        }
        for (_, footprint) in
            footprints.iter_mut().enumerate().filter(|it| !retraced.contains(&it.0))
        {
            footprint.reads.clear();
        }
    }

    /// The item that stands for an entry which is not traced.
    fn untraced(&self, at: usize) -> Option<&'p Item> {
        self.reported.get(at).copied()?.filter(|_| !self.is_traced[at])
    }

    /// Whether other calls could let a handler do more than it has so far. No launch does more than
    /// the reported one, whose settings were open.
    fn may_do_more(&self, at: usize, item: &Item) -> bool {
        let (Some(Some(reported)), Some(lacks_power)) = (self.reported.get(at), self.lacks_power)
        else {
            return true;
        };
        let counts =
            |it: &&Flow| it.setting.is_none() && !matches!(it.verdict, Verdict::Guarded(_));
        let mut flows =
            reported.flows.iter().filter(counts).filter(|it| it.hazard != Hazard::UrlPath);
        item.always_fails
            || flows.any(|flow| !item.flows.iter().any(|it| is_same_flow(it, flow)))
            || lacks_power(item, reported)
    }

    /// Whether a handler may pass what one call stored on to another.
    fn follows_others(&self, at: usize) -> bool {
        at >= self.reported.len() || self.dependence(at).is_none_or(|it| it.follows_others)
    }

    /// The entries that store what this run read.
    fn suppliers(&self, cx: &Cx, footprint: &Footprint) -> Vec<usize> {
        let reads = slots(cx, &footprint.reads);
        let supplies = |it: &Dependence| it.writes.iter().any(|it| reads.binary_search(it).is_ok());
        (0..self.reported.len()).filter(|at| self.dependence(*at).is_none_or(supplies)).collect()
    }
}

fn uses_headers(item: &Item) -> bool {
    let carried = item.effects.iter().flat_map(|it| &it.carries);
    let mut sources = item.flows.iter().map(|it| &it.source).chain(carried);
    !item.access.relays.is_empty() || sources.any(|it| matches!(it, Origin::Header(_)))
}

fn slots<'k>(cx: &Cx, keys: impl IntoIterator<Item = &'k Key>) -> Vec<Slot> {
    let slot = |(id, name): &Key| (site_of(cx.heap().unnoticed(*id)), name.clone());
    let mut slots: Vec<Slot> = keys.into_iter().map(slot).collect();
    slots.sort_unstable();
    slots.dedup();
    slots
}

/// Keeps with each item what it used of the state before `first`, for the trials to come.
pub fn note_dependences(
    cx: &Cx,
    server: usize,
    first: ObjId,
    traces: (&mut [Item], &[Footprint], &[Usage]),
) {
    if !cx.host.precedes_trials || cx.settings_read().next().is_none() {
        return;
    }
    let (items, footprints, usages) = traces;
    let mut writers = FxHashMap::<&Key, usize>::default();
    usages.iter().flat_map(|it| &it.written).for_each(|key| *writers.entry(key).or_default() += 1);
    let is_own = |key: &&Key| writers[key] <= limits::READERS_TRIED.max(usages.len() / 2);
    let mut room = limits::VIEWS_OF_A_SERVER;
    for (at, entry) in
        cx.host.registry.servers[server].entries.iter().enumerate().take(footprints.len())
    {
        // What is worked out on first use is read by one handler, and serves them all.
        let keys = || footprints[at].reads.iter().chain(cx.read_aside());
        let reads = slots(cx, keys());
        let most = limits::VIEW_SIZE.min(room);
        let view = View::of(cx, entry, &reads, &[], most);
        let is_stray =
            |(id, _): &&Key| *id < first && view.as_ref().is_some_and(|it| !it.reaches(*id));
        let (strays, view_size) = (slots(cx, keys().filter(is_stray)), view.map(|it| it.size));
        room = room.saturating_sub(view_size.unwrap_or(most) + reads.len());
        let writes = slots(cx, usages[at].written.iter().filter(is_own));
        let follows_others = usages[at].follows_others;
        items[at].dependence =
            Some(Arc::new(Dependence { reads, strays, writes, follows_others, view_size }));
        if room == 0 {
            return;
        }
    }
}
