//! The ledger is given claims that are written here, so the interpreter has no part in these tests.

use std::sync::Arc;

use super::*;
use crate::facts::{Effect, EffectKind, Origin, Server};
use crate::ir::walk::{Visitor, within_expr, within_function};
use crate::ir::{Expr, ExprKind, Function};
use crate::lang::frontend;
use crate::load::Target;
use crate::models::{ExtraModels, models};

#[derive(Default)]
struct Parts {
    functions: Vec<(String, Span)>,
    calls: Vec<Span>,
}

impl Visitor<'_> for Parts {
    fn function(&mut self, function: &Arc<Function>) {
        self.functions.push((function.name.as_deref().unwrap_or_default().into(), function.span));
        within_function(self, function);
    }

    fn expr(&mut self, expr: &Expr) {
        self.calls.extend(matches!(expr.kind, ExprKind::Call { .. }).then_some(expr.span));
        within_expr(self, expr);
    }
}

/// Each function named `tool_x` is a handler. It entered the functions and judged the calls on
/// lines that say `by:x`, where `blind` says that it saw no input. Calls on lines that say
/// `evaluated` were made at start-up. Gives `line:tool` for each loss, and `line` for each gap.
fn audited(files: &[(&str, &str)]) -> Vec<String> {
    let mut target = Target::of_texts(files);
    let program = crate::link::link(&mut target);
    let file = program.sources.find(files[0].0).unwrap();
    let module = program.module(file).unwrap();
    let mut parts = Parts::default();
    parts.block(&module.body);
    let line = |span: &Span| program.sources[span.file].line_of(span.start).0;
    let lines: Vec<&str> = files[0].1.lines().collect();
    let says = |span: &Span, words: &str| lines[line(span) as usize - 1].contains(words);
    let items = parts.functions.iter().filter_map(|(name, span)| {
        let name = name.strip_prefix("tool_")?.to_owned();
        let mut item = Item { name, handler: Some(*span), unlisted: true, ..Item::default() };
        let is_own = |it: &Span| says(it, &format!("by:{}", item.name));
        let entered = parts.functions.iter().map(|it| it.1).filter(is_own);
        item.coverage.functions = entered.chain([*span]).collect();
        item.coverage.sinks = parts.calls.iter().copied().filter(is_own).collect();
        let seen = item.coverage.sinks.iter().filter(|it| !says(it, "blind"));
        item.effects = seen.map(|span| effect_of_input(*span)).collect();
        Some(item)
    });
    let server = Server { items: items.collect(), ..Server::default() };
    let mut analysis =
        Analysis { servers: vec![server], loaded: vec![file], ..Analysis::default() };
    let evaluated = parts.calls.iter().copied().filter(|it| says(it, "evaluated")).collect();
    let lang = &frontend(module.language).semantics;
    audit(
        &program,
        lang,
        &models(lang.family, &ExtraModels::default()),
        &evaluated,
        &[],
        &mut analysis,
    );
    let losses = analysis.servers[0].items.iter().flat_map(|item| {
        item.losses.iter().map(|loss| format!("{}:{}", line(&loss.span), item.name))
    });
    losses.chain(analysis.gaps.iter().map(|gap| gap.line.unwrap().to_string())).collect()
}

fn effect_of_input(span: Span) -> Effect {
    Effect {
        kind: EffectKind::Process,
        span,
        api: String::new(),
        target: String::new(),
        is_encoded: false,
        target_origins: vec![Origin::Argument("q".into())],
        carries: Vec::new(),
        prints: Vec::new(),
        options: Vec::new(),
    }
}

/// Lines that say `lost:x` must be losses of that tool, those that say `gap` gaps, and no others.
#[track_caller]
fn check(path: &str, source: &str) {
    let mut expected = Vec::new();
    for (line, text) in (1..).zip(source.lines()) {
        let words = text.split(' ');
        expected
            .extend(words.filter_map(|it| Some(format!("{line}:{}", it.strip_prefix("lost:")?))));
        expected.extend(text.ends_with(" gap").then(|| line.to_string()));
    }
    let mut found = audited(&[(path, source)]);
    found.sort();
    expected.sort();
    assert_eq!(found, expected);
}

#[test]
fn a_sink_is_judged_constant_out_of_reach_or_unaccounted() {
    check(
        "a.ts",
        "import { execSync as run } from 'node:child_process';
        function unused(x) { run(x); }
        function helper(x) { run('ls ' + x); } // lost:a
        function counted(n: number) { run('sleep ' + n); }
        function tool_a({ q }) {
            run(q); // by:a
            run('ls');
            run(process.env.COMMAND);
            run('sleep ' + Number(q));
            fetch(`https://example.com/${q}`);
            fetch(`https://${q}/`); // lost:a
            helper(q); counted(q);
            if (false) run(q);
            ((run) => run(q))(console.log);
        }",
    );
}

#[test]
fn a_shared_helper_does_not_pass_input_between_its_callers() {
    check(
        "a.py",
        "import os
def tidy(x): return x.strip()
def tool_a(q):
    os.system(tidy(q))  # lost:a
def tool_b(q):
    tidy(q)
    os.system(tidy('ls'))",
    );
}

#[test]
fn what_another_tool_judged_is_owed_only_if_the_way_there_is_certain() {
    check(
        "a.js",
        "const cp = require('child_process');
        function always(x) { cp.exec(x); } // by:a lost:b
        function sometimes(mode, x) { if (mode) cp.exec(x); } // by:a
        function tool_a({ q }) { always(q); sometimes(true, q); }
        function tool_b({ q }) { always(q); sometimes(false, q); }",
    );
}

#[test]
fn a_judged_sink_is_unaccounted_if_input_may_reach_it_unseen() {
    check(
        "a.py",
        "import os, somelib
box = somelib.Box()
def tool_a(q):
    box.put(q)
    os.system(box.take())  # by:a blind lost:a
    os.system(somelib.name())  # by:a blind",
    );
}

#[test]
fn workers_callbacks_and_subclasses_read_what_handlers_write() {
    check(
        "a.ts",
        "import cp from 'child_process'; import { Bus, Task } from 'somelib';
        const queue = [], fixed = ['ls'], bus = new Bus(), other = new Bus();
        setInterval(() => cp.exec(queue.shift())); // lost:a
        setInterval(() => cp.exec(fixed.shift()));
        bus.on({ events: [(x) => cp.exec(x)] }); // lost:b
        other.on({ events: [(x) => cp.exec(x)] });
        class Job extends Task { work() { cp.exec(this.line); } } // lost:c
        class Idle { work() { cp.exec(this.line); } }
        function tool_a({ q }) { queue.push(q); fixed.includes(q); }
        function tool_b({ q }) { bus.emit(q); }
        function tool_c({ q }) { new Job().line = q; new Idle().line = q; }",
    );
    check(
        "main.go",
        r#"package main
        import "os/exec"
        type runner interface{ run(string) }
        type shell struct{}
        func (shell) run(x string) { exec.Command("sh", "-c", x) } // lost:b
        var jobs, last, chosen = make(chan string), "", runner(nil)
        func work() { for job := range jobs { exec.Command("sh", "-c", job) } } // lost:a
        func prepare() { exec.Command("sh", "-c", last) }
        func tool_a(q string) { jobs <- q; last = q }
        func tool_b(q string) { chosen.run(q) }
        func main() { prepare(); go work() }"#,
    );
}

#[test]
fn methods_that_the_language_calls_are_in_reach() {
    check(
        "a.py",
        "import shutil
class Folder:
    def __init__(self, path): self.path = path
    def __exit__(self, *error): shutil.rmtree(self.path)  # lost:a
    def never_called(self): shutil.rmtree(self.path)
def tool_a(q):
    with Folder(q): pass",
    );
}

#[test]
fn a_receiver_of_known_class_is_not_taken_for_its_namesakes() {
    check(
        "a.py",
        "import os, somelib
class Safe:
    def run(self, x): print(x)
class Shell:
    def run(self, x): os.system(x)  # lost:b lost:c lost:d lost:e
class Child(Shell): pass
def tool_a(q): Safe().run(q)
def tool_b(q): Child().run(q)
def tool_c(q, ctx: Context): ctx.lifespan.shell.run(q)
cache = somelib.Cache()
cache.set('shell', Shell())
def tool_d(q): cache.get('shell').run(q)
def made() -> Shell: return somelib.make()
def tool_e(q): made().run(q)
def tool_f(q): somelib.make().run(q)",
    );
}

#[test]
fn imports_lead_to_other_files() {
    let found = |files| audited(files).join(" ");
    let run = "const cp = require('child_process');\nexports.run = (x) => cp.exec(x);";
    let tool = "import { run } from './all.js'; function tool_a(q) { run(q); }";
    assert_eq!(
        found(&[("a.js", tool), ("all.js", "export * from './b.js'"), ("b.js", run)]),
        "2:a"
    );
    let (tool, run) =
        ("from lib import b\ndef tool_a(q): b.run(q)", "import os\n\nrun = lambda x: os.system(x)");
    assert_eq!(audited(&[("a.py", tool), ("lib/__init__.py", ""), ("lib/b.py", run)]), ["3:a"]);
}

#[test]
fn a_registration_is_evaluated_with_each_of_its_functions_or_is_a_gap() {
    check(
        "a.py",
        "from mcp.server.fastmcp import FastMCP
server = FastMCP('a')
def tool_a(q): pass
def forgotten(q): pass  # gap
for function in [tool_a, forgotten]:
    server.tool()(function)  # evaluated
if ADMIN:
    server.add_tool(tool_a)  # gap
def unused():
    server.add_tool(tool_a)",
    );
}

#[test]
fn a_table_too_wide_to_hold_still_leads_to_its_last_function() {
    let rows: String = (0..200).map(|n| format!("f{n}: (x) => x, ")).collect();
    let source = format!(
        "import cp from 'child_process';
        const table = {{ first: (x) => cp.exec(x), // lost:a
            {rows} last: (x) => cp.exec(x) }}; // lost:a
        function tool_a({{ kind, q }}) {{ table[kind](q); }}"
    );
    check("a.js", &source);
}

#[test]
fn many_losses_are_said_as_few() {
    let sinks = "    os.system(q)\n".repeat(30);
    assert_eq!(audited(&[("a.py", &format!("import os\ndef tool_a(q):\n{sinks}"))]).len(), 8);
}

#[test]
fn the_graph_grows_in_step_with_the_code() {
    // Every function and object meets every other, in one variable and one helper.
    let size = |parts: usize| {
        let part = |n| {
            format!(
                "any = same({{ next: any, f(x) {{ any = x.next; return any.f(x); }} }}).f({n});\n"
            )
        };
        let source: String = (0..parts).map(part).collect();
        let source = format!("let any; const same = (x) => x;\n{source}");
        let mut target = Target::of_texts(&[("a.js", &source)]);
        let program = crate::link::link(&mut target);
        let (none, file) = (BTreeSet::new(), program.sources.find("a.js").unwrap());
        let lang = &frontend(program.module(file).unwrap().language).semantics;
        Survey::of(&program, lang, &[], &[file], &none, &none, super::Breadth::Within(u64::MAX))
            .graph
            .size()
    };
    assert!(size(800) < 5 * size(200));
}
