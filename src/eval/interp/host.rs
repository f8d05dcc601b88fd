//! What the interpreter asks of those who know libraries and protocols.

use std::rc::Rc;

use super::{Eval, Interp};
use crate::eval::domain::{Args, Element, Heap, Lib, ObjId, Object, PathFacts, Value};
use crate::ir::{Expr, Stmt};
use crate::source::{FileId, Span};

/// It holds their state too, which the interpreter never looks into.
pub trait Host<'p>: Sized {
    // What the program does not define.
    fn call_library(cx: &mut Interp<'p, Self>, callee: &Rc<Lib>, args: Args, span: Span) -> Eval;
    fn call_method(
        cx: &mut Interp<'p, Self>,
        receiver: &Value,
        name: &str,
        args: Args,
        span: Span,
    ) -> Eval;
    fn call_unknown(
        cx: &mut Interp<'p, Self>,
        name: &str,
        receiver: &Value,
        args: Args,
        span: Span,
    ) -> Eval;
    fn library_member(cx: &mut Interp<'p, Self>, lib: &Rc<Lib>, name: &str, span: Span) -> Value;
    fn library_index(cx: &mut Interp<'p, Self>, lib: &Rc<Lib>, key: &Value, span: Span) -> Value;
    fn set_on_library(
        cx: &mut Interp<'p, Self>,
        lib: &Rc<Lib>,
        key: &Value,
        value: Value,
        span: Span,
    );
    fn library_struct(
        cx: &mut Interp<'p, Self>,
        class: &Rc<Lib>,
        fields: ObjId,
        span: Span,
    ) -> Eval;
    /// A library's value, with what it has been given since it was made.
    fn with_held(cx: &mut Interp<'p, Self>, value: Value) -> Value;

    // Operators on text and collections.
    fn build_text(cx: &mut Interp<'p, Self>, parts: Vec<Value>, span: Span) -> Value;
    fn percent_format(
        cx: &mut Interp<'p, Self>,
        format: &Value,
        values: &Value,
        span: Span,
    ) -> Value;
    fn join_paths(cx: &mut Interp<'p, Self>, parts: &[Value], restarts: bool, span: Span) -> Value;
    fn regex(cx: &mut Interp<'p, Self>, source: Value, flags: Value, span: Span) -> Value;
    fn length(cx: &mut Interp<'p, Self>, value: &Value, span: Span) -> Value;
    fn environment_entries(cx: &mut Interp<'p, Self>, value: &Value) -> Option<Vec<Element>>;
    fn environment_elements(cx: &mut Interp<'p, Self>, lib: &Lib) -> Option<Vec<Element>>;
    fn sifted(
        cx: &mut Interp<'p, Self>,
        list: &Value,
        other: &Value,
        members: bool,
        span: Span,
    ) -> Eval;

    // Tests, which may be guards.
    fn equal(cx: &mut Interp<'p, Self>, left: &Value, right: &Value, span: Span) -> Value;
    fn contains(cx: &mut Interp<'p, Self>, whole: &Value, part: &Value, span: Span) -> Eval;
    fn if_no_longer(
        cx: &mut Interp<'p, Self>,
        length: &Value,
        other: &Value,
        span: Span,
    ) -> Option<PathFacts>;
    fn unjudged_test(cx: &mut Interp<'p, Self>, operands: &[Value], span: Span) -> Value;

    // Declared types and decorators of libraries.
    fn decode(cx: &mut Interp<'p, Self>, input: &Value, declared: &Value, span: Span) -> Eval;
    fn decode_into(
        cx: &mut Interp<'p, Self>,
        id: ObjId,
        from: &Value,
        class: ObjId,
        span: Span,
    ) -> Eval<()>;
    fn decorate(
        cx: &mut Interp<'p, Self>,
        callee: &Rc<Lib>,
        first: &Args,
        function: Value,
        span: Span,
    ) -> Eval;

    // What the program does.
    fn observe(cx: &mut Interp<'p, Self>, action: Action);
    /// What a loop over this collection goes through.
    fn iterated(cx: &mut Interp<'p, Self>, collection: Value, body: &[Stmt], span: Span) -> Value;

    /// The result of calling code of the program's that is a bundled copy of a library's.
    fn call_bundled(
        cx: &mut Interp<'p, Self>,
        callee: &Value,
        args: &Args,
        span: Span,
    ) -> Option<Eval>;

    // Which work may be skipped or reused.
    /// Whether an operand matters for its shape, so that the call must be evaluated.
    fn is_judged_by_shape(operand: &Value) -> bool;
    fn allows_summaries(&self) -> bool;
    /// Grows when something is made that is known by its identity, outside the heap.
    fn lasting_things(&self) -> usize;
    /// Grows with what start-up is run to find.
    fn registrations(&self) -> u32;
    fn may_register(&self, file: FileId) -> bool;
    /// Whether registrations are made on it.
    fn is_server(&self, value: &Value, heap: &Heap) -> bool;
    /// Whether this run asks only how far a made-up input gets.
    fn is_probing(&self) -> bool;
    /// Grows with whatever bears on that.
    fn progress(&self) -> usize;
    /// Whether what an earlier probe set up serves this one too.
    fn repeats_set_up(&self) -> bool;
}

/// Something that the program does, and that may mean more to the host.
#[derive(Clone, Copy)]
pub enum Action<'a> {
    /// A constant was written backwards, and reads so.
    Reversal {
        text: &'a crate::ir::Name,
        span: Span,
    },
    /// The condition was evaluated, whichever way it goes.
    Test {
        condition: &'a Expr,
        body: &'a [Stmt],
    },
    /// The body is about to run, because the condition holds.
    Branch {
        condition: &'a Expr,
        body: &'a [Stmt],
    },
    Enter {
        manager: &'a Value,
        span: Span,
    },
    NamedLookup {
        table: ObjId,
        name: &'a str,
    },
    /// By a key that is not constant.
    Lookup {
        table: ObjId,
        key: &'a Value,
        span: Span,
    },
    /// Input picks one of a closed table's entries.
    Selection {
        table: &'a Object,
        span: Span,
    },
    Store {
        object: ObjId,
        key: &'a Value,
        value: &'a Value,
        span: Span,
    },
    Removal {
        table: &'a Value,
        key: &'a Value,
    },
    Throw {
        error: &'a Value,
        span: Span,
    },
}
