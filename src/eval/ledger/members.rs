//! Objects and classes: what is read from each kind of token, stored in it, or escapes with it.

use rustc_hash::{FxHashMap, FxHashSet};

use super::graph::{Crowd, Edge, Node, ObjectId, RoutineId, Rule, Token};
use super::survey::Survey;
use crate::lang::{Modules, Receiver};

/// The name under which `*p = v` stores.
pub const POINTEE: &str = "*";

/// The name of a member that is chosen at run time. Unlike an element, it may be a method.
pub const COMPUTED: &str = "[]";
/// Where the results of an instance's implicit methods are kept.
const IMPLICIT: &str = "%implicit";

/// Modules whose classes, as hints or bases, say nothing of what a value does.
const ONLY_TYPES: &[&str] = &["abc", "enum", "global", "pydantic", "typing"];

struct Object {
    /// All its members and elements.
    all: Node,
    bases: Node,
    whole: Option<Node>,
    inbox: Option<Node>,
    methods: Vec<RoutineId>,
    /// The methods that the language calls without a call being written.
    implicit: Vec<RoutineId>,
    /// Its library bases, as instances.
    inherited: Node,
}

type Member<'p> = (ObjectId, Option<&'p str>);

#[derive(Default)]
pub struct Objects<'p> {
    all: Vec<Object>,
    /// The cell with no name holds elements, and what is stored under a computed key.
    cells: FxHashMap<Member<'p>, Node>,
    /// What a read from a class, or from an instance, gives.
    views: FxHashMap<(Member<'p>, bool), Node>,
    declared: FxHashSet<(ObjectId, &'p str)>,
    /// The methods of all classes, by name.
    namesakes: FxHashMap<&'p str, Node>,
    /// The functions that are written into any record, by key.
    keyed: FxHashMap<&'p str, Node>,
}

impl<'p> Objects<'p> {
    pub fn bases(&self, class: ObjectId) -> Node {
        self.all[class].bases
    }

    pub fn declares(&self, class: ObjectId, name: &'p str) -> bool {
        self.declared.contains(&(class, name))
    }
}

pub fn is_implicit(name: &str) -> bool {
    name.starts_with('%')
        || name.starts_with("__") && name.ends_with("__") && name != "__init__"
        || matches!(name, "toString" | "valueOf" | "toJSON" | "then" | "String" | "Error")
}

impl<'p> Survey<'p> {
    pub fn add_object(&mut self, is_class: bool) -> ObjectId {
        let all = self.graph.node();
        let [bases, inherited] =
            [(); 2].map(|()| if is_class { self.graph.node() } else { Node::CONSTANT });
        let (id, methods, implicit) = (self.objects.all.len(), Vec::new(), Vec::new());
        let object = Object { all, bases, whole: None, inbox: None, methods, implicit, inherited };
        self.objects.all.push(object);
        self.graph.watch(bases, Rule::Extend(id));
        id
    }

    pub fn new_object(&mut self) -> Node {
        let id = self.add_object(false);
        self.graph.holding(Token::Object(id))
    }

    pub fn cell(&mut self, object: ObjectId, name: Option<&'p str>) -> Node {
        *self.objects.cells.entry((object, name)).or_insert_with(|| {
            let cell = self.graph.node();
            self.graph.flow(cell, self.objects.all[object].all);
            cell
        })
    }

    pub fn namesakes(&mut self, name: &'p str) -> Node {
        *self.objects.namesakes.entry(name).or_insert_with(|| self.graph.node())
    }

    pub fn keyed_functions(&mut self, name: &'p str) -> Node {
        *self.objects.keyed.entry(name).or_insert_with(|| self.graph.node())
    }

    pub fn add_method(&mut self, class: ObjectId, name: &'p str, method: RoutineId, token: Token) {
        let cell = self.cell(class, Some(name));
        self.graph.put(cell, token);
        self.bind(Token::Function(method), class, Node::CONSTANT);
        self.objects.declared.insert((class, name));
        self.objects.all[class].methods.push(method);
        if is_implicit(name) {
            self.objects.all[class].implicit.push(method);
        } else {
            let namesakes = self.namesakes(name);
            let token =
                if token == Token::Getter(method) { Token::Function(method) } else { token };
            self.bind(token, class, namesakes);
        }
    }

    pub fn adopt(&mut self, owner: Token, method: RoutineId) {
        let name = self.routines[method].code.and_then(|code| code.name.as_deref());
        if let (Token::Class(class), Some(name)) = (owner, name) {
            self.routines[method].class = Some(class);
            self.add_method(class, name, method, Token::Function(method));
            self.wake_implicit_methods(class);
        }
    }

    /// Any instance may be turned into text, iterated over, entered or assigned to.
    pub fn wake_implicit_methods(&mut self, class: ObjectId) {
        for method in std::mem::take(&mut self.objects.all[class].implicit) {
            self.wake_unseen(method);
            let results = self.cell(class, Some(IMPLICIT));
            let (routine, all) = (&self.routines[method], self.objects.all[class].all);
            self.graph.load_into(routine.result, None, results);
            let bound = usize::from(self.lang.receiver == Receiver::FirstParameter);
            for param in routine.params.iter().skip(bound) {
                self.graph.derive(all, *param);
            }
        }
    }

    fn view(&mut self, class: ObjectId, name: Option<&'p str>, of_instance: bool) -> Node {
        if let Some(known) = self.objects.views.get(&((class, name), of_instance)) {
            return *known;
        }
        let view = self.graph.node();
        self.objects.views.insert(((class, name), of_instance), view);
        if of_instance {
            let unbound = self.view(class, name, false);
            self.graph.derive(unbound, view);
            self.graph.watch(unbound, Rule::Bind(class, view));
            return view;
        }
        let Object { all, bases, inherited, .. } = self.objects.all[class];
        let own = if name.is_some() { self.cell(class, name) } else { all };
        self.graph.flow(own, view);
        if !name.is_some_and(|name| self.objects.declares(class, name)) {
            let computed = self.cell(class, None);
            self.graph.derive(computed, view);
            self.graph.watch(bases, Rule::Load(name.or(Some(COMPUTED)), view));
            self.graph.watch(inherited, Rule::Load(name, view));
        }
        view
    }

    pub fn load(&mut self, token: Token, name: Option<&'p str>, to: Node) {
        let (is_element, name) = (name.is_none(), name.filter(|name| *name != COMPUTED));
        let from = match token {
            Token::Class(_) if is_element => return self.graph.put(to, token),
            Token::Instance(id) if is_element => {
                let elements = self.cell(id, None);
                self.graph.flow(elements, to);
                self.view(id, Some(IMPLICIT), false)
            }
            Token::Object(id) if name.is_none() => self.objects.all[id].all,
            Token::Object(id) => {
                let [named, computed] = [name, None].map(|name| self.cell(id, name));
                self.graph.flow(computed, to);
                named
            }
            Token::Class(id) => self.view(id, name, false),
            Token::Instance(id) => self.view(id, name, true),
            Token::Module(id) => self.module_member(id, name),
            Token::Library(api, given) => {
                let member = match name {
                    Some("default") if self.lang.modules == Modules::Exports => api,
                    Some(name) => self.library_member(api, name),
                    None => api,
                };
                self.graph.put(to, Token::Library(member, given));
                if name.is_none() {
                    self.graph.watch(given, Rule::Instances(to));
                }
                return self.graph.derive(given, to);
            }
            Token::Crowd(crowd) => {
                // A member with a name is found by that name, when it is called.
                let arguments = if name.is_some() { Node::CONSTANT } else { crowd.arguments };
                self.graph.put(to, Token::Crowd(Crowd { arguments, ..crowd }));
                return self.graph.derive(crowd.data, to);
            }
            // Type arguments leave a generic function what it was.
            Token::Function(_) if name.is_none() => return self.graph.put(to, token),
            _ => return,
        };
        self.graph.flow(from, to);
    }

    pub fn store(&mut self, token: Token, name: Option<&'p str>, from: Node) {
        match token {
            Token::Object(id) | Token::Class(id) | Token::Instance(id) => {
                let cell = self.cell(id, name);
                self.graph.flow(from, cell);
            }
            Token::Module(id) if name.is_some() => {
                let member = self.module_member(id, name);
                self.graph.flow(from, member);
            }
            Token::Crowd(crowd) => self.graph.gather(from, crowd.data, Edge::Crowded),
            Token::Pointer(variable) if name == Some(POINTEE) => self.graph.flow(from, variable),
            Token::Library(_, given) => {
                self.graph.gather(from, given, Edge::Kept);
                if name.is_none() {
                    self.graph.watch(from, Rule::Instances(given));
                }
                self.graph.watch(from, Rule::Escape(given));
            }
            _ => {}
        }
    }

    pub fn bind(&mut self, token: Token, class: ObjectId, to: Node) {
        let (Token::Function(id) | Token::Bound(id) | Token::Getter(id)) = token else {
            return self.graph.put(to, token);
        };
        let routine = &self.routines[id];
        // A function that is kept in a field is no method.
        let takes_self = self.takes_self(id);
        let is_method = routine.class.is_some();
        let receiver = routine.params.first().filter(|_| takes_self).unwrap_or(&routine.receiver);
        if is_method && !matches!(token, Token::Bound(_)) {
            self.graph.put(*receiver, Token::Instance(class));
        }
        if let Token::Getter(_) = token {
            self.graph.flow(routine.result, to);
            self.wake_unseen(id);
        } else {
            self.graph.put(to, if takes_self && is_method { Token::Bound(id) } else { token });
        }
    }

    pub fn gather(&mut self, token: Token, to: Node, edge: Edge) {
        let from = match token {
            Token::Object(id) | Token::Instance(id) => {
                let object = &mut self.objects.all[id];
                *object.whole.get_or_insert_with(|| {
                    let whole = self.graph.node();
                    self.graph.gather(object.all, whole, Edge::Derived);
                    whole
                })
            }
            Token::Library(_, given) => given,
            Token::Crowd(crowd) => crowd.data,
            _ => return,
        };
        self.graph.link(from, to, edge);
    }

    /// A node whose data may be any of the function's arguments, after those that are bound.
    pub fn inbox(&mut self, routine: RoutineId, bound: usize) -> Node {
        let routine = &mut self.routines[routine];
        *routine.inbox.get_or_insert_with(|| {
            let inbox = self.graph.node();
            routine.params.iter().skip(bound).for_each(|param| self.graph.derive(inbox, *param));
            inbox
        })
    }

    /// A class's methods escape only to the library that it extends.
    pub fn escape(&mut self, token: Token, given: Node) {
        match token {
            Token::Function(id) | Token::Bound(id) | Token::Getter(id) => {
                self.wake_unseen(id);
                if !self.handlers.contains(&self.routines[id].span) {
                    let inbox = self.inbox(id, usize::from(token == Token::Bound(id)));
                    self.graph.derive(given, inbox);
                    self.graph.gather(self.routines[id].result, given, Edge::Kept);
                }
            }
            Token::Object(id) => {
                let object = &mut self.objects.all[id];
                let inbox = *object.inbox.get_or_insert_with(|| self.graph.node());
                self.graph.watch(object.all, Rule::Escape(inbox));
                self.graph.derive(given, inbox);
            }
            Token::Instance(id) => {
                let bases = self.objects.all[id].inherited;
                self.graph.watch(bases, Rule::Store(None, given));
            }
            Token::Feed(into) => self.graph.derive(given, into),
            Token::Crowd(crowd) => self.graph.derive(given, crowd.arguments),
            _ => {}
        }
    }

    /// Whatever is done to the crowd may be done to the token.
    pub fn join_crowd(&mut self, token: Token, crowd: Crowd) {
        if !matches!(token, Token::Object(_) | Token::Instance(_)) {
            self.escape(token, crowd.arguments);
        }
        self.gather(token, crowd.data, Edge::Crowded);
    }

    pub fn instantiate(&mut self, token: Token, to: Node) {
        match token {
            Token::Class(id) => {
                self.graph.put(to, Token::Instance(id));
                self.wake_implicit_methods(id);
            }
            Token::Library(api, _) if !ONLY_TYPES.contains(&self.apis.module_name(api)) => {
                let (instance, given) = (self.result_type(api), self.graph.node());
                self.graph.put(to, Token::Library(instance, given));
            }
            _ => {}
        }
    }

    /// A library may call any method of its subclass, with whatever the instance gives it.
    pub fn extend(&mut self, base: Token, class: ObjectId) {
        let api = match base {
            Token::Library(api, _) => api,
            Token::Class(base) => return self.wake_implicit_methods(base),
            _ => return,
        };
        if ONLY_TYPES.contains(&self.apis.module_name(api)) {
            return;
        }
        let (instance, given) = (self.result_type(api), self.graph.node());
        self.graph.put(self.objects.all[class].inherited, Token::Library(instance, given));
        for method in self.objects.all[class].methods.clone() {
            let token = if self.takes_self(method) { Token::Bound } else { Token::Function };
            self.escape(token(method), given);
        }
    }
}
