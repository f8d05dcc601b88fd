//! What a value holds, in itself and in the data that it refers to.

use std::cell::OnceCell;
use std::rc::Rc;

use rustc_hash::FxHashSet;

use super::{Heap, Input, ObjId, ObjectKind, Origins, Value, work};
use crate::eval::limits;
use crate::facts::Origin;

/// What some values hold directly. An object keeps its own until it is written.
#[derive(Default)]
pub(super) struct Digest {
    inputs: Vec<Rc<Input>>,
    origins: Vec<Origins>,
    objects: Vec<ObjId>,
    sources: OnceCell<Vec<Origin>>,
}

impl Digest {
    pub(super) fn of<'v>(values: impl IntoIterator<Item = &'v Value>) -> Self {
        let mut digest = Self::default();
        for value in values {
            value.visit_leaves(&mut |leaf| match leaf {
                Value::Input(input) => digest.add_input(input),
                Value::Unknown(unknown) => digest.add_origins(&unknown.origins),
                Value::Obj(id) => digest.objects.push(*id),
                _ => {}
            });
        }
        work::add(digest.objects.len() / 4);
        digest
    }

    fn add_input(&mut self, input: &Rc<Input>) {
        if !self.inputs.iter().any(|seen| seen.node.id == input.node.id) {
            work::add(self.inputs.len() / 16);
            self.inputs.push(input.clone());
        }
    }

    fn add_origins(&mut self, origins: &Origins) {
        let mut latest = self.origins.iter().rev().take(limits::ORIGINS_COMPARED);
        if !origins.is_empty() && !latest.any(|seen| seen.is(origins)) {
            self.origins.push(origins.clone());
        }
    }

    fn sources(&self) -> impl Iterator<Item = &Origin> {
        let lost = self.origins.iter().flat_map(Origins::lost).filter_map(|origin| match origin {
            Origin::Lost(lost) => lost.input.as_ref(),
            _ => None,
        });
        self.inputs.iter().map(|it| &it.node.origin).chain(lost)
    }

    fn distinct_sources(&self) -> &[Origin] {
        self.sources.get_or_init(|| distinct(self.sources()))
    }

    fn all_origins(&self) -> Vec<Origin> {
        distinct(self.origins.iter().flat_map(|set| set.iter()))
    }
}

/// Most are copies, which are quicker to find by hash than to sort.
fn distinct<'o>(origins: impl Iterator<Item = &'o Origin>) -> Vec<Origin> {
    let (mut losses, mut others) = (FxHashSet::default(), FxHashSet::default());
    let is_new = |origin: &&'o Origin| {
        work::add(1);
        match origin {
            Origin::Lost(lost) => losses.insert(std::sync::Arc::as_ptr(lost)),
            _ => others.insert(*origin),
        }
    };
    let mut origins: Vec<&Origin> = origins.filter(is_new).collect();
    origins.sort_unstable();
    origins.dedup();
    origins.into_iter().cloned().collect()
}

fn has_losses(origins: &Origins) -> bool {
    origins.first().is_some_and(Origin::is_lost)
}

impl Heap {
    /// Visits the leaves of a value and of the data that it refers to.
    pub fn visit_deep(&self, value: &Value, visit: &mut impl FnMut(&Value)) {
        value.visit_leaves(visit);
        let mut objects = Vec::new();
        self.walk(&Digest::of([value]).objects, |id, _| {
            objects.push(id);
            true
        });
        objects.iter().flat_map(|id| self[*id].values()).for_each(|held| held.visit_leaves(visit));
    }

    /// The distinct inputs in some values.
    pub fn inputs_in<'v>(&self, values: impl IntoIterator<Item = &'v Value>) -> Vec<Rc<Input>> {
        self.deep_digest(values, |_| false).inputs
    }

    pub fn has_input<'v>(&self, values: impl IntoIterator<Item = &'v Value>) -> bool {
        let mut objects = Vec::new();
        for value in values {
            if value.is_tainted() {
                return true;
            }
            value.visit_objects(&mut |id| objects.push(id));
        }
        !self.walk(&objects, |_, digest| digest.inputs.is_empty())
    }

    /// The inputs that some values hold or may hold, by their origins.
    pub fn sources_in<'v>(&self, values: impl IntoIterator<Item = &'v Value>) -> Vec<Origin> {
        let own = Digest::of(values);
        self.sources_beyond(own.sources().collect(), &own.objects)
    }

    /// The same for objects of any kind, and for further values.
    pub fn sources_held_by(&self, holders: &[ObjId], further: Option<&Value>) -> Vec<Origin> {
        let own = Digest::of(further);
        holders.iter().for_each(|id| self.notice(*id));
        let digests = || holders.iter().map(|id| self.digest(*id)).chain([&own]);
        let objects: Vec<ObjId> = digests().flat_map(|it| &it.objects).copied().collect();
        self.sources_beyond(digests().flat_map(Digest::distinct_sources).collect(), &objects)
    }

    fn sources_beyond<'h>(&'h self, mut found: Vec<&'h Origin>, objects: &[ObjId]) -> Vec<Origin> {
        self.walk(objects, |_, digest| {
            found.extend(digest.distinct_sources());
            true
        });
        distinct(found.into_iter())
    }

    /// Whether [`Self::sources_in`] has any.
    pub fn has_source<'v>(&self, values: impl IntoIterator<Item = &'v Value>) -> bool {
        let own = Digest::of(values);
        own.sources().next().is_some()
            || !self.walk(&own.objects, |_, digest| digest.sources().next().is_none())
    }

    /// Where the data in some values comes from, inputs aside.
    pub fn origins_in<'v>(&self, values: impl IntoIterator<Item = &'v Value>) -> Vec<Origin> {
        self.deep_digest(values, |_| true).all_origins()
    }

    /// Both [`Self::inputs_in`] and [`Self::origins_in`].
    pub fn gather<'v>(
        &self,
        values: impl IntoIterator<Item = &'v Value>,
    ) -> (Vec<Rc<Input>>, Vec<Origin>) {
        let all = self.deep_digest(values, |_| true);
        let origins = all.all_origins();
        (all.inputs, origins)
    }

    /// The inputs in some values, and what was lost on the way to them.
    pub fn inputs_and_losses<'v>(
        &self,
        values: impl IntoIterator<Item = &'v Value>,
    ) -> (Vec<Rc<Input>>, Vec<Origin>) {
        let all = self.deep_digest(values, has_losses);
        let losses = all.origins.iter().fold(Origins::default(), |all, it| match it.lost() {
            lost if lost.iter().all(|it| all.contains(it)) => all,
            lost => all.union(&lost.to_vec().into()),
        });
        (all.inputs, losses.to_vec())
    }

    fn deep_digest<'v>(
        &self,
        values: impl IntoIterator<Item = &'v Value>,
        is_wanted: fn(&Origins) -> bool,
    ) -> Digest {
        let mut all = Digest::of(values);
        let (own, mut met) = (all.inputs.len(), FxHashSet::default());
        self.walk(&std::mem::take(&mut all.objects), |_, digest| {
            work::add(digest.inputs.len() * (1 + own / 16) + 2 * digest.origins.len());
            for input in digest.inputs.iter().filter(|it| met.insert(it.node.id)) {
                if !all.inputs[..own].iter().any(|seen| seen.node.id == input.node.id) {
                    all.inputs.push(input.clone());
                }
            }
            digest.origins.iter().filter(|it| is_wanted(it)).for_each(|it| all.add_origins(it));
            true
        });
        all
    }

    /// Visits the data from these objects on, while `visit` is true. Only what a request made or
    /// wrote can hold its input, so that is visited in full and the rest up to a limit.
    fn walk<'h>(
        &'h self,
        from: &[ObjId],
        mut visit: impl FnMut(ObjId, &'h Digest) -> bool,
    ) -> bool {
        let mut pending: Vec<(ObjId, u32)> = from.iter().rev().map(|id| (*id, 0)).collect();
        let (walk, mut shared) = (self.start_walk(), 0);
        while let Some((id, depth)) = pending.pop() {
            let is_whole = self.is_touched_by_request(id);
            if !is_whole
                && (depth >= limits::SHARED_DEPTH || depth > 0 && shared >= limits::SHARED_OBJECTS)
                || !self.is_first_visit(id, walk)
            {
                continue;
            }
            if matches!(self[id].kind, ObjectKind::Record | ObjectKind::List | ObjectKind::Map) {
                let digest = self.digest(id);
                if !visit(id, digest) {
                    return false;
                }
                shared += usize::from(!is_whole);
                work::add(1 + digest.objects.len() / 8);
                pending.extend(digest.objects.iter().rev().map(|id| (*id, depth + 1)));
            }
        }
        true
    }
}

impl Value {
    fn visit_objects(&self, visit: &mut impl FnMut(ObjId)) {
        match self {
            Self::Obj(id) => visit(*id),
            Self::Union(union) if union.holds_objects => {
                union.alts.iter().for_each(|alt| alt.value.visit_objects(visit))
            }
            Self::Tuple(values) => values.iter().for_each(|value| value.visit_objects(visit)),
            Self::Lib(lib) => lib.content.iter().for_each(|content| content.visit_objects(visit)),
            _ => {}
        }
    }

    pub fn holds_objects(&self) -> bool {
        match self {
            Self::Obj(_) => true,
            Self::Union(union) => union.holds_objects,
            Self::Tuple(values) => values.iter().any(Self::holds_objects),
            Self::Lib(lib) => lib.content.as_ref().is_some_and(Self::holds_objects),
            _ => false,
        }
    }
}
