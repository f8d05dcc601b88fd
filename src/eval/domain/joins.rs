//! Joins the versions of objects that several paths left.

use std::hash::{Hash, Hasher};
use std::rc::Rc;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet, FxHasher};

use super::objects::push_within_limit;
use super::{Alt, Changes, Element, Heap, ObjId, Object, ObjectKind, PathFacts, Value};
use crate::eval::limits;
use crate::ir::Name;
use crate::source::Span;

/// An object as a path left it, with what that path learnt.
type Version<'v> = (&'v Rc<Object>, &'v PathFacts);

/// Whether an object, met at some depth, may name a piece of code. Copies share most of their parts.
type Definitions = FxHashMap<(ObjId, u32), bool>;

impl Heap {
    /// Writes the join of several paths' changes; each path comes with what it learnt.
    pub fn apply(&mut self, paths: &[(&Changes, PathFacts)]) {
        let mut ids: Vec<ObjId> =
            paths.iter().flat_map(|(changes, _)| changes.iter().map(|(id, _)| *id)).collect();
        ids.sort_unstable();
        ids.dedup();
        ids.retain(|id| !self.is_dead(*id));
        for id in ids {
            let base = self.shared(id);
            let mut versions = Vec::with_capacity(paths.len());
            for (changes, when) in paths {
                let at = changes.binary_search_by_key(&id, |(id, _)| *id);
                versions.push((at.map_or(&base, |at| &changes[at].1), when));
            }
            let first = versions[0].0;
            let agreed = versions.iter().all(|(version, _)| Rc::ptr_eq(version, first));
            let joined = if agreed { first.clone() } else { Rc::new(self.joined(&versions, 0)) };
            *self.logged(id) = joined;
        }
    }

    /// Makes an object the join of what it is and of other versions of it.
    pub fn widen(&mut self, id: ObjId, others: &[Version]) {
        let (present, always) = (self.shared(id), PathFacts::default());
        let others = others.iter().copied().filter(|(other, _)| !Rc::ptr_eq(other, &present));
        let versions: Vec<_> = std::iter::once((&present, &always)).chain(others).collect();
        if versions.len() > 1 && !self.is_dead(id) {
            *self.logged(id) = Rc::new(self.joined(&versions, 0));
        }
    }

    fn joined(&mut self, versions: &[Version], depth: u32) -> Object {
        let mut joined = Object::clone(versions[0].0);
        super::work::add(versions.len() * (joined.fields.weight() + joined.elements.len()));
        // A variable or an instance's field that a path lacks is not read on that path.
        let absence_shows =
            matches!(joined.kind, ObjectKind::Record | ObjectKind::Map) && joined.class.is_none();
        let mut differing: IndexMap<&Name, (), FxBuildHasher> = IndexMap::default();
        for (version, _) in versions.iter().filter(|(it, _)| !Rc::ptr_eq(it, versions[0].0)) {
            for (at, key, value) in version.fields.apart_from(&versions[0].0.fields) {
                if !joined.fields.get_near(key, at).is_some_and(|first| first.same(value)) {
                    differing.insert(key, ());
                }
            }
            if absence_shows {
                let keys = versions[0].0.fields.apart_from(&version.fields);
                let absent =
                    keys.filter(|(at, key, _)| version.fields.get_near(key, *at).is_none());
                differing.extend(absent.map(|(_, key, _)| (key, ())));
            }
        }
        for key in differing.into_keys() {
            let alts = versions.iter().filter_map(|(version, when)| {
                let value =
                    version.fields.get(key).cloned().or(absence_shows.then_some(Value::Nil))?;
                Some(Alt::new(value, (*when).clone()))
            });
            let value = self.widened_at(Value::either(alts.collect()), depth);
            joined.fields.insert(key.clone(), value);
        }
        let fallbacks: Vec<Value> =
            versions.iter().filter_map(|(version, _)| version.fallback.clone()).collect();
        joined.fallback = (!fallbacks.is_empty()).then(|| Value::any_of(fallbacks));
        if versions.iter().any(|(version, _)| !version.elements.is_empty()) {
            joined.elements = self.joined_elements(versions, depth);
            let empty = versions.iter().filter(|(it, _)| !it.elements.iter().any(Element::is_sure));
            let facts = empty.map(|(version, when)| lightened(&when.and(&version.if_empty), false));
            joined.if_empty = PathFacts::any_of(facts).unwrap_or_default();
        }
        joined
    }

    /// Each path that makes an object leaves its own copy, and every later use would run once for
    /// each. So many objects from one place become one that has the values of all.
    pub fn widened(&mut self, value: Value) -> Value {
        self.widened_at(value, 0)
    }

    pub(super) fn widened_at(&mut self, value: Value, depth: u32) -> Value {
        if depth > limits::MERGE_DEPTH || !matches!(value, Value::Union(_)) {
            return value;
        }
        let value = self.without_library_copies(value, depth);
        let objects = || value.alternatives().filter_map(Value::as_obj);
        if objects().count() <= limits::COPIES {
            return value;
        }
        let mut places: Vec<_> = objects().map(|id| self[id].span).collect();
        places.sort_unstable();
        let is_copied = |object: &Object| {
            let first = places.partition_point(|place| *place < object.span);
            places.get(first + copies_kept(matches!(object.kind, ObjectKind::List)))
                == Some(&object.span)
        };
        if !objects().any(|id| is_copied(&self[id])) {
            return value;
        }
        let mut groups: IndexMap<_, Vec<Alt>, FxBuildHasher> = IndexMap::default();
        let mut definitions = Definitions::default();
        for (at, alt) in value.alts().into_iter().enumerate() {
            let may_merge =
                |id: &ObjId| is_copied(&self[*id]) && self.may_merge(*id, &mut definitions);
            let object = alt.value.as_obj().filter(may_merge).map(|id| &self[id]);
            let place =
                object.map(|it| (maker_of(it), it.class, matches!(it.kind, ObjectKind::List)));
            groups.entry(place.ok_or(at)).or_default().push(alt);
        }
        let is_crowded = |place: &Result<(_, _, bool), _>, alts: &[Alt]| {
            alts.len() > copies_kept(matches!(place, Ok((_, _, true))))
        };
        if !groups.iter().any(|(place, alts)| is_crowded(place, alts)) {
            return value;
        }
        let mut kept = Vec::new();
        for (place, alts) in groups {
            if !is_crowded(&place, &alts) {
                kept.extend(alts);
                continue;
            }
            let ids = alts.iter().filter_map(|alt| alt.value.as_obj());
            let objects: Vec<_> = ids.map(|id| self.shared(id)).collect();
            let versions: Vec<_> = objects.iter().zip(alts.iter().map(|alt| &alt.when)).collect();
            let merged = self.joined(&versions, depth + 1);
            let when = PathFacts::any_of(alts.iter().map(|alt| alt.when.clone()));
            kept.push(Alt::new(Value::Obj(self.add(merged)), when.unwrap_or_default()));
        }
        Value::either(kept)
    }

    fn may_merge(&self, id: ObjId, definitions: &mut Definitions) -> bool {
        let object = &self[id];
        let is_data = match object.kind {
            ObjectKind::List => true,
            ObjectKind::Record | ObjectKind::Map => {
                object.span != Span::default() || self.copies_from.is_some_and(|first| id >= first)
            }
            _ => false,
        };
        is_data && (self.is_serving || !self.may_be_definition(object, 0, definitions))
    }

    /// A merge would lose which name goes with which code.
    fn may_be_definition(&self, object: &Object, depth: u32, known: &mut Definitions) -> bool {
        super::work::add(object.fields.len().min(limits::DEFINITION_PARTS));
        let is_named = |(key, value): (&Name, &Value)| {
            key.eq_ignore_ascii_case("name") && value.as_str().is_some()
        };
        let parts = object.fields.values().chain(object.elements.iter().map(|it| &it.value));
        let parts = parts.take(limits::DEFINITION_PARTS).flat_map(Value::alternatives);
        let holds_one = |value: &Value| match value {
            Value::Obj(id) if depth < 2 => known.get(&(*id, depth)).copied().unwrap_or_else(|| {
                let may = self.may_be_definition(&self[*id], depth + 1, known);
                known.insert((*id, depth), may);
                may
            }),
            Value::Lib(lib) if lib.args.get(0).is_some_and(|name| name.as_str().is_some()) => true,
            other => other.is_callable(),
        };
        matches!(object.kind, ObjectKind::Class(_))
            || object.fields.iter().any(is_named)
            || parts.take(2 * limits::DEFINITION_PARTS).any(holds_one)
    }

    /// Each constant once, since the list may be an allowlist, and one element for all the rest.
    fn unordered<'v>(
        &mut self,
        values: impl Iterator<Item = &'v Value>,
        depth: u32,
    ) -> Vec<Element> {
        let (mut seen, mut elements, mut rest) = (FxHashSet::default(), Vec::new(), Vec::new());
        let group = self.new_group();
        for value in values {
            super::work::add(1);
            match value {
                Value::Str(text) if !seen.insert(text) => {}
                Value::Str(_) => elements
                    .push(Element::sure(value.clone()).optional(group, &PathFacts::default())),
                _ => rest.push(value.clone()),
            }
        }
        if !rest.is_empty() {
            let rest = match Value::any_of(rest) {
                Value::Tuple(pair) => {
                    Value::tuple(pair.iter().map(|it| self.widened_at(it.clone(), depth + 1)))
                }
                other => self.widened_at(other, depth + 1),
            };
            elements.push(Element::many(rest));
        }
        elements
    }

    fn joined_elements(&mut self, versions: &[Version], depth: u32) -> Vec<Element> {
        let first = &versions[0].0.elements;
        let alike = |a: &Element, b: &Element| a.presence == b.presence && a.value.same(&b.value);
        let agrees = |at: &usize| {
            versions.iter().all(|(v, _)| v.elements.get(*at).is_some_and(|e| alike(e, &first[*at])))
        };
        let shared = (0..first.len()).take_while(agrees).count();
        // An option belongs with the value that follows it.
        let awaits_value = first[..shared]
            .last()
            .is_some_and(|it| it.is_sure() && is_option(it) && it.value.as_str() != Some("--"))
            && versions.iter().all(|(version, _)| version.elements.len() > shared);
        let shared = shared - usize::from(awaits_value);
        let mut elements = first[..shared].to_vec();
        let tails = || versions.iter().flat_map(|(version, _)| &version.elements[shared..]);
        if self.is_serving
            && tails().count() > limits::ORDERED_TAILS
            && !tails().any(|it| it.value.is_tainted())
        {
            elements.extend(self.unordered(tails().map(|it| &it.value), depth));
            return elements;
        }
        for (version, when) in versions {
            let group = self.new_group();
            let earlier = elements.len();
            super::work::add((earlier - shared) * (version.elements.len() - shared) / 8);
            for (at, element) in version.elements.iter().enumerate().skip(shared) {
                let stands_alone =
                    !element.value.is_constant() && !is_in_option(&version.elements, at);
                // Versions that parted early still share what each got from a join before that.
                let is_twin = |seen: &usize| {
                    let twin = &elements[*seen];
                    twin.value.same(&element.value)
                        && (twin.presence == element.presence
                            || stands_alone && !is_in_option(&elements, *seen))
                };
                let element = element.optional(group, when);
                let may_have_twin = stands_alone || !version.elements[at].is_sure();
                match (shared..earlier).filter(|_| may_have_twin).find(is_twin) {
                    Some(seen) => {
                        let [old, new] = [&elements[seen], &element]
                            .map(|it| lightened(&it.when, it.value.is_tainted()));
                        elements[seen].when = old.or(&new)
                    }
                    None => push_within_limit(&mut elements, element),
                }
            }
        }
        elements
    }
}

/// Where an object was made. One that the evaluator made is known by the names in it.
fn maker_of(object: &Object) -> (Span, u64) {
    let mut hasher = FxHasher::default();
    if object.span == Span::default() && !matches!(object.kind, ObjectKind::List) {
        std::mem::discriminant(&object.kind).hash(&mut hasher);
        object.fields.keys().for_each(|name| name.hash(&mut hasher));
    }
    (object.span, hasher.finish())
}

/// What a path knew of many inputs is not worth joining for an element that holds none of them.
fn lightened(when: &PathFacts, holds_input: bool) -> PathFacts {
    if holds_input || when.count() <= limits::ELEMENT_FACTS {
        when.clone()
    } else {
        when.only_choices()
    }
}

fn copies_kept(is_list: bool) -> usize {
    if is_list { limits::LIST_COPIES } else { limits::COPIES }
}

/// Whether an element is a command line's option or follows one, where its neighbour gives it its meaning.
fn is_in_option(elements: &[Element], at: usize) -> bool {
    elements[at.saturating_sub(1)..=at].iter().any(is_option)
}

fn is_option(element: &Element) -> bool {
    element.value.alternatives().any(|it| it.as_str().is_some_and(|text| text.starts_with('-')))
}
