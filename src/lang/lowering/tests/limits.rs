//! Broken and hostile input, and what a module records besides its body.

use super::{lower, print};
use crate::ir::{ExprKind, Module, Stmt};

/// Lowers and drops on a stack of the size that callers provide. Gives whether code was lost.
fn loses_code(extension: &'static str, text: String) -> bool {
    let work = move || lower(extension, &text).problems.iter().any(|problem| problem.severe);
    std::thread::Builder::new().stack_size(64 << 20).spawn(work).unwrap().join().unwrap()
}

fn nest(open: &str, middle: &str, close: &str, depth: usize) -> String {
    format!("{}{middle}{}", open.repeat(depth), close.repeat(depth))
}

#[test]
fn deep_nesting_is_cut_and_reported() {
    for (extension, open, close) in [
        ("js", "[", "]"),
        ("js", "() => {", "}"),
        ("ts", "", ".a()"),
        ("py", "f(", ")"),
        ("py", "lambda: ", ""),
        ("go", "func() {", "}"),
    ] {
        assert!(loses_code(extension, nest(open, "x", close, 5000)), "{open}{close}");
        assert!(!loses_code(extension, nest(open, "x", close, 100)), "{open}{close}");
    }
    assert!(loses_code("py", format!("{}def f(): pass", "@d\n".repeat(5000))));
    assert!(loses_code("py", format!("[x {}]", "for x in y ".repeat(5000))));
}

#[test]
fn long_chains_are_flat() {
    assert!(!loses_code("js", nest("", "a", " + b", 5000)));
    assert!(!loses_code("js", nest("if (a) b; else ", "c", "", 5000)));
    assert!(!loses_code("go", nest("if a {} else ", "{}", "", 5000)));
}

#[test]
fn nested_compound_assignment_is_not_exponential() {
    assert!(loses_code("js", nest("a[", "i", "] += 1", 60)));
}

#[test]
fn a_long_run_of_comments_hides_nothing() {
    let text = format!("def f():\n    a()\n{}    b()\n", "    # it's\n".repeat(20_000));
    let module = lower("py", &text);
    assert_eq!(print::block(&module.body), "(let f (fn f<> a() b()))");
    assert_eq!(module.comments.len(), 20_000);
    assert!(module.comments.iter().all(|span| span.end - span.start == 6));

    let lines = "#\n".repeat(50);
    let module = lower("py", &format!("x = '''\n{lines}#'''; run()\n"));
    let expected = format!("(let x '\\n{}#') run()", lines.escape_default());
    assert_eq!(print::block(&module.body), expected);
}

#[test]
fn code_around_a_syntax_error_is_kept() {
    for (extension, text) in [
        ("ts", "before(); function f() { let = = 1; inside() } after()"),
        ("py", "before()\ndef f():\n    x = = 1\n    inside()\nafter()"),
        ("go", "func a() { before() }\nfunc f() { x := := 1\ninside() }\nfunc b() { after() }"),
    ] {
        let module = lower(extension, text);
        let printed = print::block(&module.body);
        assert!(["before()", "inside()", "after()"].iter().all(|call| printed.contains(call)));
        assert!(!module.problems.is_empty() && module.problems.iter().all(|it| !it.severe));
    }
}

#[test]
fn imports_and_exports_are_listed() {
    let exports = |module: &Module| {
        let pairs = module.exports.iter().map(|(exported, local)| format!("{exported}={local}"));
        pairs.collect::<Vec<_>>().join(" ")
    };
    let module = lower(
        "ts",
        "export const {a, b} = require('r'); export function f() { import('i') }
         export default 1; export { a as c }; export { d } from 'd';
         export * as n from 'n'; export * from 's'; export interface I {}",
    );
    assert_eq!(exports(&module), "a=a b=b f=f default=%default c=a d=%1 n=%2 I=I");
    assert_eq!(module.specifiers.join(" "), "r i d n s");
    assert_eq!(module.star_exports.join(" "), "s");

    let module = lower("py", "from . import a\ndef f():\n  from m import b\n  import c.d");
    assert_eq!(module.specifiers.join(" "), ". .a m m.b c.d");
    assert_eq!(lower("go", "package p").package.as_deref(), Some("p"));
}

#[test]
fn a_repaired_call_has_its_own_span() {
    let module = lower("ts", "await f<T>(x)");
    let [Stmt::Expr(outer)] = &module.body[..] else { panic!("one statement") };
    let ExprKind::Await(call) = &outer.kind else { panic!("an await") };
    assert_eq!([outer.span.start, outer.span.end, call.span.start, call.span.end], [0, 13, 6, 13]);
}

#[test]
fn a_repair_cannot_turn_code_into_a_string() {
    let module = lower("ts", "a<b>`c`; d<'e>`'; run(); // `");
    assert!(print::block(&module.body).ends_with("run()"));
}

#[test]
fn a_function_that_falls_apart_is_lost_code() {
    assert!(loses_code("py", "def f(x:\n  return ]".to_owned()));
}

#[test]
fn repeated_constants_are_not_quadratic() {
    let text = format!("const (\nA = \"{}\"\n{})", "a".repeat(100_000), "B\n".repeat(5000));
    assert!(loses_code("go", text));
}

#[test]
fn a_nul_in_a_string_or_a_comment_is_no_syntax_error() {
    assert!(lower("ts", "const key = `${a}\0${b}` + '\0'; // \0\nrun()").problems.is_empty());
    assert!(!lower("ts", "const key = a \0 b").problems.is_empty());
}
