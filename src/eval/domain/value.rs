//! What an expression can evaluate to.

use std::rc::Rc;
use std::sync::Arc;

use super::text::Text;
use super::union::Union;
use super::{Element, Input, ObjId, Origins, Presence};
use crate::ir::{Function, Name};
use crate::models::ApiId;
use crate::source::Span;

/// For an argument `path`, `"cat " + path` is a `Text` of a `Str` and an `Input`, and
/// `fast ? "ls" : path` is a `Union` of the two. A list or a record is an `Obj`, whose parts are
/// in the heap.
#[derive(Clone, Debug, Default)]
pub enum Value {
    #[default]
    Nil,
    Bool(bool),
    Num(f64),
    Str(Name),
    /// A string with at least one part that is not constant.
    Text(Rc<Text>),
    /// Immutable, so that two of one length join position by position.
    Tuple(Rc<[Value]>),
    Obj(ObjId),
    Func(Rc<Closure>),
    Native(Rc<Native>),
    Lib(Rc<Lib>),
    Input(Rc<Input>),
    Unknown(Rc<Unknown>),
    Union(Rc<Union>),
}

#[derive(Clone, Debug)]
pub struct Closure {
    pub code: Arc<Function>,
    pub scope: ObjId,
    /// Properties set on the function itself, such as `__doc__`.
    pub properties: ObjId,
    pub this: Option<Value>,
    /// The class that defines it, from which `super` starts.
    pub owner: Option<ObjId>,
    pub flavor: Flavor,
}

impl Closure {
    /// All that a call is given: its arguments, then its receiver.
    pub fn operands<'v>(&'v self, args: &'v Args) -> impl Iterator<Item = &'v Value> {
        args.values().chain(&self.this)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flavor {
    Plain,
    Getter,
    Static,
    ClassMethod,
    /// A generator whose first `yield` is what `with` binds.
    ContextManager,
}

/// A callable that the evaluator itself makes.
#[derive(Debug)]
pub enum Native {
    /// Calls `target` with `leading` before the arguments that it is given.
    Partial { target: Value, leading: Args },
    /// A promise's `resolve`; the index is into the interpreter's settled values.
    Resolve(usize),
    /// A registration that still lacks its handler, as in `@server.tool()`.
    Decorator { callee: Rc<Lib>, args: Args, span: Span },
    /// `super()`.
    Super { this: Value, class: ObjId },
}

/// A value from a library, kept as the term that made it: `z.string().max(9)` can be read back.
#[derive(Clone, Debug)]
pub struct Lib {
    pub api: ApiId,
    pub receiver: Option<Rc<Lib>>,
    pub args: Args,
    /// The data that it stands for, such as the text of a path or URL.
    pub content: Option<Value>,
    /// The identity of a call's result, and the properties written to it.
    pub state: Option<ObjId>,
    /// Known not to be null or empty.
    pub truthy: bool,
    pub span: Span,
}

impl Lib {
    pub fn named(api: ApiId, span: Span) -> Self {
        let args = Args::default();
        Self { api, receiver: None, args, content: None, state: None, truthy: false, span }
    }

    /// This value, then each that it was reached from.
    pub fn chain(&self) -> impl Iterator<Item = &Lib> {
        std::iter::successors(Some(self), |lib| lib.receiver.as_deref())
    }
}

#[derive(Clone, Debug, Default)]
pub struct Unknown {
    pub origins: Origins,
    /// A class or interface that it was declared to be.
    pub class: Option<ObjId>,
    pub truthy: bool,
    pub sort: Sort,
    /// For a position, whether it is 0.
    pub at_start: Option<Value>,
}

#[derive(Clone, Debug, Default)]
pub enum Sort {
    #[default]
    Any,
    /// A normalised path, which therefore does not end in a separator.
    Path,
    /// The result of `typeof` on this input.
    TypeOf(Rc<Input>),
    /// A position from `indexOf`; the value says whether there was a match.
    Position(Value),
    /// The length of a path that starts with a root, and is that root unless it is longer.
    Length(Value),
}

#[derive(Clone, Debug, Default)]
pub struct Args {
    pub positional: Vec<Element>,
    pub named: Vec<(Name, Value)>,
    /// A mapping with unknown keys, passed by `**`.
    pub more_named: Option<Value>,
}

impl Args {
    pub fn of(values: impl IntoIterator<Item = Value>) -> Self {
        Self { positional: values.into_iter().map(Element::sure).collect(), ..Self::default() }
    }

    /// Any number of arguments, each of which is this value.
    pub fn all(value: Value) -> Self {
        Self { positional: vec![Element::many(value)], ..Self::default() }
    }

    pub fn get(&self, index: usize) -> Option<&Value> {
        let repeated = self.positional.iter().take(index).rfind(|e| e.presence == Presence::Many);
        self.positional.get(index).or(repeated).map(|element| &element.value)
    }

    /// The argument, or nil when it was not passed.
    pub fn at(&self, index: usize) -> Value {
        self.get(index).cloned().unwrap_or_default()
    }

    pub fn keyword(&self, name: &str) -> Option<&Value> {
        self.named.iter().find(|(key, _)| &**key == name).map(|(_, value)| value)
    }

    pub fn values(&self) -> impl Iterator<Item = &Value> {
        let positional = self.positional.iter().map(|element| &element.value);
        positional.chain(self.named.iter().map(|(_, value)| value)).chain(&self.more_named)
    }

    pub fn skip(&self, count: usize) -> Self {
        let positional = self.positional.iter().skip(count).cloned().collect();
        Self { positional, named: self.named.clone(), more_named: self.more_named.clone() }
    }

    /// The same arguments with other values.
    pub fn map(&self, mut change: impl FnMut(&Value) -> Value) -> Self {
        Self {
            positional: self.positional.iter().map(|it| it.holding(change(&it.value))).collect(),
            named: self.named.iter().map(|(name, it)| (name.clone(), change(it))).collect(),
            more_named: self.more_named.as_ref().map(change),
        }
    }

    pub fn prepended(&self, value: Value) -> Self {
        let rest = self.positional.iter().cloned();
        let positional = std::iter::once(Element::sure(value)).chain(rest).collect();
        Self { positional, named: self.named.clone(), more_named: self.more_named.clone() }
    }
}

thread_local! {
    static UNKNOWN: Rc<Unknown> = Rc::default();
}

impl Value {
    pub fn unknown() -> Self {
        Self::Unknown(UNKNOWN.with(Rc::clone))
    }

    pub fn from_origins(origins: impl Into<Origins>) -> Self {
        let origins = origins.into();
        if origins.is_empty() {
            return Self::unknown();
        }
        Unknown { origins, ..Unknown::default() }.into()
    }

    /// Something that is surely not null or empty, such as an error.
    pub fn something() -> Self {
        Unknown { truthy: true, ..Unknown::default() }.into()
    }

    pub fn str(text: &str) -> Self {
        Self::Str(super::weight::string(text))
    }

    pub fn tuple(values: impl IntoIterator<Item = Value>) -> Self {
        Self::Tuple(values.into_iter().collect())
    }

    pub fn as_str(&self) -> Option<&str> {
        if let Self::Str(text) = self { Some(text) } else { None }
    }

    pub fn as_lib(&self) -> Option<&Rc<Lib>> {
        if let Self::Lib(lib) = self { Some(lib) } else { None }
    }

    pub fn as_tuple(&self) -> Option<&[Value]> {
        if let Self::Tuple(values) = self { Some(values) } else { None }
    }

    pub fn as_obj(&self) -> Option<ObjId> {
        if let Self::Obj(id) = self { Some(*id) } else { None }
    }

    /// The object itself, or the one that holds a library instance's state.
    pub fn identity(&self) -> Option<ObjId> {
        self.as_obj().or_else(|| self.as_lib()?.state)
    }

    pub fn as_index(&self) -> Option<i64> {
        if let Self::Num(number) = self { Some(*number as i64) } else { None }
    }

    pub fn is_nil(&self) -> bool {
        matches!(self, Self::Nil)
    }

    pub fn is_unknown(&self) -> bool {
        matches!(self, Self::Unknown(_))
    }

    pub fn is_text(&self) -> bool {
        matches!(self, Self::Str(_) | Self::Text(_))
    }

    pub fn is_constant(&self) -> bool {
        matches!(self, Self::Nil | Self::Bool(_) | Self::Num(_) | Self::Str(_))
    }

    pub fn is_callable(&self) -> bool {
        self.alternatives().any(|value| match value {
            Self::Func(_) | Self::Native(_) => true,
            Self::Lib(lib) => lib.content.as_ref().is_some_and(Self::is_callable),
            _ => false,
        })
    }

    /// What a library wrapper stands for; any other value is itself.
    pub fn content(&self) -> Value {
        match self {
            Self::Lib(lib) => lib.content.as_ref().map_or_else(Self::unknown, Self::content),
            Self::Union(_) => self.map(Self::content),
            other => other.clone(),
        }
    }

    /// Whether it is or textually holds input. Objects are not looked into.
    pub fn is_tainted(&self) -> bool {
        match self {
            Self::Input(_) => true,
            Self::Text(text) => text.tainted,
            Self::Union(union) => union.tainted,
            Self::Tuple(values) => values.iter().any(Self::is_tainted),
            Self::Lib(lib) => lib.content.as_ref().is_some_and(Self::is_tainted),
            _ => false,
        }
    }

    /// The number of nodes in it, counting shared ones each time that they appear.
    pub(super) fn size(&self) -> usize {
        match self {
            Self::Text(text) => text.size,
            Self::Union(union) => union.size,
            Self::Tuple(values) => 1 + values.iter().map(Self::size).sum::<usize>(),
            Self::Lib(lib) => 1 + lib.content.as_ref().map_or(0, Self::size),
            Self::Func(_) => 0,
            _ => 1,
        }
    }

    /// Where its parts are kept, if it has any.
    pub(super) fn address(&self) -> Option<*const ()> {
        Some(match self {
            Self::Nil | Self::Bool(_) | Self::Num(_) | Self::Obj(_) => return None,
            Self::Str(it) => Arc::as_ptr(it).cast(),
            Self::Text(it) => Rc::as_ptr(it).cast(),
            Self::Tuple(it) => Rc::as_ptr(it).cast(),
            Self::Func(it) => Rc::as_ptr(it).cast(),
            Self::Native(it) => Rc::as_ptr(it).cast(),
            Self::Lib(it) => Rc::as_ptr(it).cast(),
            Self::Input(it) => Rc::as_ptr(it).cast(),
            Self::Unknown(it) => Rc::as_ptr(it).cast(),
            Self::Union(it) => Rc::as_ptr(it).cast(),
        })
    }

    /// A cheap test of identity, which may miss values that are equal.
    pub fn same(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Nil, Self::Nil) => true,
            (Self::Bool(a), Self::Bool(b)) => a == b,
            (Self::Num(a), Self::Num(b)) => a.to_bits() == b.to_bits(),
            (Self::Str(a), Self::Str(b)) => a == b,
            (Self::Obj(a), Self::Obj(b)) => a == b,
            (Self::Text(a), Self::Text(b)) => Rc::ptr_eq(a, b),
            (Self::Tuple(a), Self::Tuple(b)) => Rc::ptr_eq(a, b),
            (Self::Native(a), Self::Native(b)) => Rc::ptr_eq(a, b),
            (Self::Input(a), Self::Input(b)) => Rc::ptr_eq(a, b),
            (Self::Unknown(a), Self::Unknown(b)) => Rc::ptr_eq(a, b),
            (Self::Union(a), Self::Union(b)) => Rc::ptr_eq(a, b),
            (Self::Func(a), Self::Func(b)) => {
                a.properties == b.properties && same_option(a.this.as_ref(), b.this.as_ref())
            }
            (Self::Lib(a), Self::Lib(b)) => {
                let is_name = |lib: &Lib| lib.chain().all(|link| link.state.is_none());
                Rc::ptr_eq(a, b)
                    || a.api == b.api
                        && a.truthy == b.truthy
                        && same_option(a.content.as_ref(), b.content.as_ref())
                        && (a.state.is_some() && a.state == b.state || is_name(a) && is_name(b))
            }
            _ => false,
        }
    }
}

fn same_option(a: Option<&Value>, b: Option<&Value>) -> bool {
    match (a, b) {
        (Some(a), Some(b)) => a.same(b),
        (a, b) => a.is_none() && b.is_none(),
    }
}

macro_rules! boxed_variants {
    ($($variant:ident($inner:ty)),*) => {$(
        impl From<$inner> for Value {
            fn from(inner: $inner) -> Self {
                Self::$variant(Rc::new(inner))
            }
        }
    )*};
}
boxed_variants!(Func(Closure), Native(Native), Lib(Lib), Input(Input), Unknown(Unknown));
