//! Gives a module another file's number, so that one version of a target can use another's.

use std::sync::Arc;

use crate::ir::{
    Arg, Case, Catch, Class, Entry, Expr, ExprKind, Function, Member, Module, Name, Param, Pattern,
    Problem, Stmt,
};
use crate::source::{FileId, Span};

pub fn to(file: FileId, mut module: Module) -> Option<Module> {
    if module.file != file {
        module.renumber(file)?;
    }
    Some(module)
}

/// Spans name their file by its number, which shifts when another file is added.
trait Renumber {
    /// `None` if a part is shared, and so cannot be changed.
    fn renumber(&mut self, to: FileId) -> Option<()>;
}

macro_rules! each {
    ($to:ident: $($part:expr),+) => { Some(())$(.and_then(|()| $part.renumber($to)))+ };
}

macro_rules! through_fields {
    ($($type:ty: $($field:ident),+;)+) => {$(
        impl Renumber for $type {
            fn renumber(&mut self, to: FileId) -> Option<()> {
                each!(to: $(self.$field),+)
            }
        }
    )+};
}

through_fields! {
    Span: file;
    Module: file, body, comments, problems;
    Problem: span;
    Case: labels, body;
    Catch: binding, types, body;
    Expr: kind, span;
    Function: params, body, returns, doc, span;
    Param: target, hint, default, span;
    Class: bases, implements, members, doc, span;
    Member: hint, value, span;
}

impl Renumber for FileId {
    fn renumber(&mut self, to: FileId) -> Option<()> {
        *self = to;
        Some(())
    }
}

impl<T: Renumber> Renumber for Vec<T> {
    fn renumber(&mut self, to: FileId) -> Option<()> {
        self.iter_mut().try_for_each(|item| item.renumber(to))
    }
}

impl<T: Renumber> Renumber for Option<T> {
    fn renumber(&mut self, to: FileId) -> Option<()> {
        self.iter_mut().try_for_each(|item| item.renumber(to))
    }
}

impl<T: Renumber> Renumber for Box<T> {
    fn renumber(&mut self, to: FileId) -> Option<()> {
        T::renumber(self, to)
    }
}

impl<T: Renumber> Renumber for Arc<T> {
    fn renumber(&mut self, to: FileId) -> Option<()> {
        Arc::get_mut(self)?.renumber(to)
    }
}

impl<A: Renumber, B: Renumber> Renumber for (A, B) {
    fn renumber(&mut self, to: FileId) -> Option<()> {
        each!(to: self.0, self.1)
    }
}

impl Renumber for (Name, Span) {
    fn renumber(&mut self, to: FileId) -> Option<()> {
        self.1.renumber(to)
    }
}

impl Renumber for Stmt {
    fn renumber(&mut self, to: FileId) -> Option<()> {
        match self {
            Self::Expr(value) => each!(to: value),
            Self::Declare { target, hint, value } => each!(to: target, hint, value),
            Self::Import(import) => each!(to: import.span),
            Self::If { arms, otherwise } => each!(to: arms, otherwise),
            Self::Switch { subject, cases } => each!(to: subject, cases),
            Self::ForEach { target, over, body, otherwise, .. } => {
                each!(to: target, over, body, otherwise)
            }
            Self::While { condition, body, step } => each!(to: condition, body, step),
            Self::Try { body, catches, otherwise, finally } => {
                each!(to: body, catches, otherwise, finally)
            }
            Self::Scope(body) => each!(to: body),
            Self::Return(value, span) | Self::Throw(value, span) => each!(to: value, span),
            Self::Method { function, .. } => each!(to: function),
            Self::Break | Self::Continue => Some(()),
        }
    }
}

impl Renumber for Pattern {
    fn renumber(&mut self, to: FileId) -> Option<()> {
        match self {
            Self::Place(place) => each!(to: place),
            Self::Sequence { items, rest } => each!(to: items, rest),
            Self::Record { fields, rest } => each!(to: fields, rest),
            Self::Default(target, value) => each!(to: target, value),
            Self::Name(_) | Self::Ignore => Some(()),
        }
    }
}

impl Renumber for ExprKind {
    fn renumber(&mut self, to: FileId) -> Option<()> {
        use ExprKind::*;
        match self {
            Nil | Bool(_) | Number(_) | Str(_) | Regex { .. } | Name(_) | Super => Some(()),
            Template(parts) | Binary(_, parts) | Sequence(parts) | Opaque(parts) => {
                each!(to: parts)
            }
            Member(of, _) | Unary(_, of) | Await(of) | Enter(of) | ListOf(of) | MapOf(of) => {
                each!(to: of)
            }
            Yield { value, .. } => each!(to: value),
            Index(a, b) | Cast { value: a, to: b } => each!(to: a, b),
            Slice { of, from, to: end } => each!(to: of, from, end),
            Call { callee, args, .. } => each!(to: callee, args),
            List(items) | Tuple(items) => each!(to: items),
            Record(entries) => each!(to: entries),
            Composite { of, entries } => each!(to: of, entries),
            Comprehension { body, .. } => each!(to: body),
            Function(function) => each!(to: function),
            Class(class) => each!(to: class),
            Assign(target, value) => each!(to: target, value),
            Conditional { condition, then, otherwise } => each!(to: condition, then, otherwise),
        }
    }
}

impl Renumber for Arg {
    fn renumber(&mut self, to: FileId) -> Option<()> {
        let (Self::Plain(it) | Self::Named(_, it) | Self::Spread(it) | Self::SpreadNamed(it)) =
            self;
        it.renumber(to)
    }
}

impl Renumber for Entry {
    fn renumber(&mut self, to: FileId) -> Option<()> {
        match self {
            Self::Pair(key, value) => each!(to: key, value),
            Self::Getter(key, function) => each!(to: key, function),
            Self::Spread(value) => each!(to: value),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lang::lower;

    #[test]
    fn a_renumbered_module_is_what_lowering_would_give() {
        let fixtures = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures");
        let target = crate::load::open(&fixtures).unwrap();
        let mut compared = 0;
        for (id, file) in target.sources.iter() {
            let Some(language) = file.language else { continue };
            let mut module = lower(FileId(u32::MAX), file, language);
            if module.renumber(id).is_some() {
                let fresh = lower(id, file, language);
                assert!(format!("{module:?}") == format!("{fresh:?}"), "{}", file.path);
                compared += 1;
            }
        }
        assert!(compared > 0);
    }
}
