//! One pass over every part of a module that is to be kept. It weighs the module, can free the spare
//! capacity of its lists, and gives it its file's number, which differs from version to version.

use std::sync::Arc;

use crate::ir::{
    Arg, Case, Catch, Class, Entry, Expr, ExprKind, Function, Member, Module, Name, Param, Pattern,
    Problem, Stmt,
};
use crate::source::{FileId, Span};

/// False if a part is shared, and so kept the number that it had.
pub fn stow(module: &mut Module, file: FileId, trims: bool) -> bool {
    let mut hold = Hold { file, trims, bytes: 0, has_shared_part: false };
    module.stow(&mut hold);
    module.bytes = hold.bytes;
    !hold.has_shared_part
}

struct Hold {
    file: FileId,
    trims: bool,
    /// Without spare capacity.
    bytes: u64,
    has_shared_part: bool,
}

trait Stow {
    fn stow(&mut self, to: &mut Hold);
}

macro_rules! each {
    ($to:ident: $($part:expr),+) => { { $($part.stow($to);)+ } };
}

macro_rules! through_fields {
    ($($type:ty: $($field:ident),+;)+) => {$(
        impl Stow for $type {
            fn stow(&mut self, to: &mut Hold) {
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

impl Stow for FileId {
    fn stow(&mut self, to: &mut Hold) {
        *self = to.file;
    }
}

impl<T: Stow> Stow for Vec<T> {
    fn stow(&mut self, to: &mut Hold) {
        to.bytes += size_of_val(&**self) as u64;
        if to.trims && self.capacity() > self.len() {
            // Shrinking would leave a small block where it is.
            let mut exact = Vec::with_capacity(self.len());
            exact.append(self);
            *self = exact;
        }
        self.iter_mut().for_each(|item| item.stow(to))
    }
}

impl<T: Stow> Stow for Option<T> {
    fn stow(&mut self, to: &mut Hold) {
        self.iter_mut().for_each(|item| item.stow(to))
    }
}

impl<T: Stow> Stow for Box<T> {
    fn stow(&mut self, to: &mut Hold) {
        to.bytes += size_of::<T>() as u64;
        T::stow(self, to)
    }
}

impl<T: Stow> Stow for Arc<T> {
    fn stow(&mut self, to: &mut Hold) {
        to.bytes += size_of::<T>() as u64;
        match Arc::get_mut(self) {
            Some(part) => part.stow(to),
            None => to.has_shared_part = true,
        }
    }
}

impl<A: Stow, B: Stow> Stow for (A, B) {
    fn stow(&mut self, to: &mut Hold) {
        each!(to: self.0, self.1)
    }
}

impl Stow for (Name, Span) {
    fn stow(&mut self, to: &mut Hold) {
        self.1.stow(to)
    }
}

impl Stow for Stmt {
    fn stow(&mut self, to: &mut Hold) {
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
            Self::Break | Self::Continue => {}
        }
    }
}

impl Stow for Pattern {
    fn stow(&mut self, to: &mut Hold) {
        match self {
            Self::Place(place) => each!(to: place),
            Self::Sequence { items, rest } => each!(to: items, rest),
            Self::Record { fields, rest } => each!(to: fields, rest),
            Self::Default(target, value) => each!(to: target, value),
            Self::Name(_) | Self::Ignore => {}
        }
    }
}

impl Stow for ExprKind {
    fn stow(&mut self, to: &mut Hold) {
        use ExprKind::*;
        match self {
            Nil | Bool(_) | Number(_) | Str(_) | Regex { .. } | Name(_) | Super => {}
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

impl Stow for Arg {
    fn stow(&mut self, to: &mut Hold) {
        let (Self::Plain(it) | Self::Named(_, it) | Self::Spread(it) | Self::SpreadNamed(it)) =
            self;
        it.stow(to)
    }
}

impl Stow for Entry {
    fn stow(&mut self, to: &mut Hold) {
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
            if stow(&mut module, id, true) {
                let fresh = Module { bytes: module.bytes, ..lower(id, file, language) };
                assert!(format!("{module:?}") == format!("{fresh:?}"), "{}", file.path);
                compared += 1;
            }
        }
        assert!(compared > 0);
    }
}
