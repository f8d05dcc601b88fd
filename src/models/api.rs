//! Library values are named by their path from an import, such as `httpx:Client().get`, so a
//! sink is found by what it is and not by how the program spells it.

use std::cell::OnceCell;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::Deserialize;

use super::Model;
use crate::ir::Name;

/// The steps of a library path that are spelled out.
const API_DEPTH: u32 = 24;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ApiId(u32);

/// Paths separated by spaces. `{a,b}` is either, `*` any one name and `**` any run of steps.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Paths(Vec<String>);

impl TryFrom<String> for Paths {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let mut paths = Vec::new();
        let mut pending: Vec<String> = text.split_whitespace().rev().map(str::to_owned).collect();
        while let Some(path) = pending.pop() {
            if let Some((start, rest)) = path.split_once('{') {
                let (options, end) =
                    rest.split_once('}').ok_or_else(|| format!("`{path}` lacks a `}}`"))?;
                pending.extend(options.rsplit(',').map(|option| format!("{start}{option}{end}")));
            } else if path.contains(':') {
                paths.push(path);
            } else {
                return Err(format!("`{path}` lacks the `:` that ends the module's name"));
            }
        }
        Ok(Self(paths))
    }
}

impl Paths {
    /// The last name of each path.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0
            .iter()
            .filter_map(|path| steps(path).filter(|step| *step != CALL && *step != "[]=").last())
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(String::as_str)
    }

    pub fn first(&self) -> &str {
        self.0.first().map_or("", String::as_str)
    }

    pub fn modules(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter_map(|path| steps(path).next())
    }
}

fn steps(path: &str) -> impl Iterator<Item = &str> {
    let (module, members) = path.split_once(':').unwrap_or((path, ""));
    let members = members.split('.').flat_map(|member| {
        let name = member.trim_end_matches(CALL);
        let calls = (member.len() - name.len()) / CALL.len();
        std::iter::once(name)
            .filter(|name| !name.is_empty())
            .chain(std::iter::repeat_n(CALL, calls))
    });
    std::iter::once(module).chain(members)
}

const CALL: &str = "()";

#[derive(Default)]
struct Pattern<'m> {
    next: FxHashMap<&'m str, usize>,
    repeats: bool,
    models: Vec<(usize, &'m Model)>,
}

struct Api<'m> {
    parent: Option<ApiId>,
    /// Its parent, also where a long chain hangs from its module again.
    owner: ApiId,
    name: Name,
    depth: u32,
    patterns: Vec<usize>,
    models: Rc<[&'m Model]>,
    children: FxHashMap<Name, ApiId>,
    shown: OnceCell<Rc<str>>,
    /// For a module, the other library that was imported in its place.
    imported_as: OnceCell<Name>,
}

/// The owner and the name of each path that an evaluation met. An alias has none.
pub struct Interned(Vec<Option<(ApiId, Name)>>);

/// The present id for each of an earlier evaluation.
pub struct Translation(Vec<ApiId>);

impl Translation {
    pub fn of(&self, then: ApiId) -> ApiId {
        self.0[then.0 as usize]
    }
}

/// Interns paths as they are met, matching each against the models once.
pub struct Apis<'m> {
    patterns: Vec<Pattern<'m>>,
    apis: Vec<Api<'m>>,
    by_path: FxHashMap<Box<str>, ApiId>,
}

impl<'m> Apis<'m> {
    const ROOT: ApiId = ApiId(0);

    pub fn new(models: &'m [Model]) -> Self {
        let mut patterns = vec![Pattern::default()];
        for (order, model) in models.iter().enumerate() {
            for path in &model.api.0 {
                let end = steps(path).fold(0, |at, step| {
                    let fresh = patterns.len();
                    let next = *patterns[at].next.entry(step).or_insert(fresh);
                    if next == fresh {
                        patterns.push(Pattern { repeats: step == "**", ..Pattern::default() });
                    }
                    next
                });
                patterns[end].models.push((order, model));
            }
        }
        let root = Api {
            parent: None,
            owner: Self::ROOT,
            name: "".into(),
            depth: 0,
            patterns: vec![0],
            models: [].into(),
            children: FxHashMap::default(),
            shown: OnceCell::new(),
            imported_as: OnceCell::new(),
        };
        Self { patterns, apis: vec![root], by_path: FxHashMap::default() }
    }

    fn get(&self, id: ApiId) -> &Api<'m> {
        &self.apis[id.0 as usize]
    }

    pub fn module(&mut self, name: &str) -> ApiId {
        self.member(Self::ROOT, name)
    }

    pub fn path(&mut self, path: &str) -> ApiId {
        if let Some(&known) = self.by_path.get(path) {
            return known;
        }
        let api = steps(path).fold(Self::ROOT, |api, step| self.member(api, step));
        self.by_path.insert(path.into(), api);
        api
    }

    pub fn result(&mut self, of: ApiId) -> ApiId {
        self.member(of, CALL)
    }

    pub fn member(&mut self, of: ApiId, name: &str) -> ApiId {
        if let Some(&known) = self.get(of).children.get(name) {
            return known;
        }
        let patterns = self.advance(&self.get(of).patterns, name);
        let mut models: Vec<_> =
            patterns.iter().flat_map(|&at| self.patterns[at].models.iter().copied()).collect();
        models.sort_by_key(|(order, _)| *order);
        models.dedup_by_key(|(order, _)| *order);
        let alias = models.iter().find_map(|(_, model)| model.alias.as_deref());
        let keeps_name = models.iter().any(|(_, model)| model.keeps_name);
        let (name, id): (Name, _) = (name.into(), ApiId(self.apis.len() as u32));
        // A long builder chain hangs from its module again, so that paths stay short.
        let parent = if self.get(of).depth < API_DEPTH { of } else { self.module_of(of) };
        let models = models.into_iter().map(|(_, model)| model).collect();
        let depth = self.get(parent).depth + 1;
        self.apis.push(Api {
            parent: Some(parent),
            owner: of,
            name: name.clone(),
            depth,
            patterns,
            models,
            children: FxHashMap::default(),
            shown: OnceCell::new(),
            imported_as: OnceCell::new(),
        });
        // Entered first, so that an alias that leads back here ends.
        self.apis[of.0 as usize].children.insert(name.clone(), id);
        let id = alias.map_or(id, |path| self.path(path));
        if keeps_name {
            self.get(id).imported_as.get_or_init(|| name.clone());
        }
        self.apis[of.0 as usize].children.insert(name, id);
        id
    }

    pub fn interned(&self) -> Interned {
        let step = |(id, api): (u32, &Api)| {
            let is_itself = self.get(api.owner).children.get(&api.name) == Some(&ApiId(id));
            is_itself.then(|| (api.owner, api.name.clone()))
        };
        Interned((0..).zip(&self.apis).map(step).collect())
    }

    pub fn adopt(&mut self, earlier: &Interned) -> Translation {
        let mut ids = Translation(Vec::new());
        for step in &earlier.0 {
            let id = step.as_ref().map(|(owner, name)| self.member(ids.of(*owner), name));
            ids.0.push(id.unwrap_or(Self::ROOT));
        }
        ids
    }

    /// The modules in whose place another library was imported, each with that one's name.
    pub fn aliases(&self) -> impl Iterator<Item = (&Name, &Name)> {
        let modules = self.get(Self::ROOT).children.values().map(|id| self.get(*id));
        modules.filter_map(|it| Some((&it.name, it.imported_as.get()?)))
    }

    fn advance(&self, from: &[usize], name: &str) -> Vec<usize> {
        let mut next = Vec::new();
        for &at in from {
            let pattern = &self.patterns[at];
            let any = pattern.next.get("*").filter(|_| name != CALL);
            next.extend(
                pattern.next.get(name).into_iter().chain(any).chain(pattern.repeats.then_some(&at)),
            );
        }
        let runs: Vec<usize> = next
            .iter()
            .filter_map(|&at: &usize| self.patterns[at].next.get("**").copied())
            .collect();
        next.extend(runs);
        next.sort_unstable();
        next.dedup();
        next
    }

    pub fn models(&self, id: ApiId) -> Rc<[&'m Model]> {
        self.get(id).models.clone()
    }

    /// Whether any model speaks of this path or of something reached from it.
    pub fn is_known(&self, id: ApiId) -> bool {
        self.get(id).patterns.iter().any(|&at| !self.patterns[at].repeats)
    }

    /// Whether a wanted model lies at or beyond any of these paths, through members that `takes` admits.
    pub fn lead_to(
        &mut self,
        starts: &FxHashSet<ApiId>,
        takes: &dyn Fn(&str) -> bool,
        is_wanted: fn(&Model) -> bool,
    ) -> bool {
        let mut pending: Vec<usize> =
            starts.iter().flat_map(|api| self.get(*api).patterns.iter().copied()).collect();
        let mut seen = FxHashSet::default();
        while let Some(at) = pending.pop() {
            if !seen.insert(at) {
                continue;
            }
            let pattern = &self.patterns[at];
            if pattern.models.iter().any(|(_, model)| is_wanted(model)) {
                return true;
            }
            let is_taken = |step: &str| !step.starts_with(char::is_alphabetic) || takes(step);
            pending
                .extend(pattern.next.iter().filter(|(step, _)| is_taken(step)).map(|(_, at)| *at));
            let types: Vec<&'m String> = (pattern.models.iter())
                .flat_map(|(_, model)| [&model.returns, &model.alias, &model.hands])
                .flatten()
                .collect();
            for path in types.into_iter().filter(|path| *path != "self") {
                let api = self.path(path);
                pending.extend(&self.get(api).patterns);
            }
        }
        false
    }

    /// The members of a path that have a wanted model of their own.
    pub fn wanted_members(&self, owner: ApiId, is_wanted: fn(&Model) -> bool) -> Vec<String> {
        let members = self.get(owner).patterns.iter().flat_map(|at| &self.patterns[*at].next);
        let has_it = |at: usize| self.patterns[at].models.iter().any(|(_, it)| is_wanted(it));
        members.filter(|(_, at)| has_it(**at)).map(|(name, _)| name.to_string()).collect()
    }

    fn lineage(&self, id: ApiId) -> impl Iterator<Item = ApiId> {
        std::iter::successors(Some(id), |&id| self.get(id).parent).filter(|&id| id != Self::ROOT)
    }

    fn module_of(&self, id: ApiId) -> ApiId {
        self.lineage(id).last().unwrap_or(id)
    }

    pub fn module_name(&self, id: ApiId) -> &str {
        &self.get(self.module_of(id)).name
    }

    /// The last name in the path: `max` for `z.string().max()`.
    pub fn name(&self, id: ApiId) -> &str {
        self.lineage(id)
            .map(|id| &*self.get(id).name)
            .find(|name| *name != CALL)
            .unwrap_or_default()
    }

    pub fn passes_through(&self, id: ApiId, test: impl Fn(&Model) -> bool) -> bool {
        self.lineage(id).any(|id| self.get(id).models.iter().any(|model| test(model)))
    }

    pub fn is_result(&self, id: ApiId) -> bool {
        &*self.get(id).name == CALL
    }

    /// Whether it was reached through the result of a call.
    pub fn is_on_instance(&self, id: ApiId) -> bool {
        self.lineage(id).any(|id| self.is_result(id))
    }

    pub fn display(&self, id: ApiId) -> Rc<str> {
        self.get(id).shown.get_or_init(|| self.spelled(id).into()).clone()
    }

    /// The module as it was imported, which may be another library with the same calls.
    pub fn imported_module(&self, id: ApiId) -> &str {
        let module = self.get(self.module_of(id));
        module.imported_as.get().unwrap_or(&module.name)
    }

    /// What follows the module in the path.
    pub fn members(&self, id: ApiId) -> String {
        let shown = self.display(id);
        shown
            .strip_prefix(self.imported_module(id))
            .unwrap_or(&shown)
            .trim_start_matches('.')
            .into()
    }

    fn spelled(&self, id: ApiId) -> String {
        let steps = self.lineage(id).map(|id| self.get(id));
        let mut names: Vec<&str> =
            steps.map(|it| &**it.imported_as.get().unwrap_or(&it.name)).collect();
        let module = names.pop().filter(|module| !["global", "unknown"].contains(module));
        names.extend(module);
        names.reverse();
        names.join(".").replace(".()", CALL)
    }
}
