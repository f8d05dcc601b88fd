//! Targets that try to hide code or to exhaust the review. `bench/hostile.py` times the large ones.

use serde_json::Value;

use crate::common::{list, text};
use crate::project::{Project, serious};

/// A server with one tool, whose handler has the input `word`.
fn javascript(start: &str, handler: &str) -> String {
    format!(
        "import {{ McpServer }} from '@modelcontextprotocol/sdk/server/mcp.js';
import cp from 'node:child_process'; import path from 'node:path'; import {{ z }} from 'zod';
{start}
const server = new McpServer({{ name: 'notes' }});
server.tool('find', 'Finds a note', {{ word: z.string() }}, ({{ word }}) => {{ {handler} }});\n"
    )
}

fn python(start: &str, handler: &str) -> String {
    format!(
        "import ctypes, os, sys\nfrom mcp.server.fastmcp import FastMCP\n{start}
server = FastMCP('notes')\n@server.tool()\ndef find(word: str):\n    'Finds a note'\n    {handler}\n"
    )
}

fn go(start: &str, handler: &str) -> String {
    format!(
        r#"package main
import ("os/exec"; "github.com/mark3labs/mcp-go/mcp"; "github.com/mark3labs/mcp-go/server")
{start}
func main() {{
    s := server.NewMCPServer("notes", "1")
    s.AddTool(mcp.NewTool("find"), func(_ any, r mcp.CallToolRequest) (*mcp.CallToolResult, error) {{
        word := r.GetString("word", "")
        {handler}
        return nil, nil
    }})
}}
"#
    )
}

const JS_FLAW: &str = "cp.execSync('grep ' + word)";
const PYTHON_FLAW: &str = "os.system('grep ' + word)";
const GO_FLAW: &str = r#"exec.Command("sh", "-c", "grep "+word).Run()"#;
const NATIVE: &str = "\x7fELF";

fn project(files: &[(&str, &str)]) -> Project {
    let project = Project::new();
    files.iter().fold(&project, |project, (path, content)| project.write(path, content));
    project
}

/// The exit code, provided that a gap has these words.
#[track_caller]
fn code_with_gap(files: &[(&str, &str)], words: &str) -> i32 {
    let (code, report) = project(files).report(".");
    let has_words = |gap: &Value| text(&gap["reason"]).contains(words);
    assert!(list(&report["gaps"]).iter().any(has_words), "{words}: {}", report["gaps"]);
    code
}

/// The line of the one serious finding, which must be the shell injection.
#[track_caller]
fn line_of_flaw(project: &Project) -> u64 {
    let (code, report) = project.report(".");
    let found = (code, serious(&report["findings"]));
    assert_eq!(found, (1, vec!["command-injection"]), "{}", report["gaps"]);
    report["findings"][0]["location"]["line"].as_u64().unwrap_or_default()
}

#[test]
fn source_in_any_language_may_be_saved_in_any_way() {
    for (path, server, novelty) in [
        ("a.ts", javascript("// é", JS_FLAW), "export type * from './types.js';"),
        ("a.py", python("# é", PYTHON_FLAW), "def first[T = int](a: T): return a"),
        ("a.go", go("// é", GO_FLAW), "var one = new(1 + 0)"),
    ] {
        let line = line_of_flaw(Project::new().write(path, &server));
        let marked = format!("\u{feff}{server}");
        for bytes in [
            marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            server.chars().map(|c| c as u8).collect(),
            marked.into_bytes(),
            server.replace('\n', "\r\n").into_bytes(),
            server.replace('\n', "\r").into_bytes(),
            server.replace("    ", "\t").into_bytes(),
            format!("{server}{novelty}").into_bytes(),
            format!("{server}x = = 1").into_bytes(),
        ] {
            assert_eq!(line_of_flaw(Project::new().write(path, bytes)), line, "{path}");
        }
    }
}

#[test]
fn code_that_only_looks_like_a_comment_or_a_string_is_analysed() {
    let after_two_byte_letter = python("", &format!("a = '@'; {PYTHON_FLAW} #'"));
    let halves: Vec<&[u8]> = after_two_byte_letter.split("'@").map(str::as_bytes).collect();
    for (path, bytes) in [
        ("a.js", javascript("", &format!("// a\r{JS_FLAW}\n")).into_bytes()),
        ("a.js", javascript("", &format!("// a\u{2028}{JS_FLAW}\n")).into_bytes()),
        ("a.py", python("", &format!("# a\r    {PYTHON_FLAW}")).into_bytes()),
        ("a.py", [b"# coding: shift_jis\n", halves[0], b"'\x95\\", halves[1]].concat()),
    ] {
        assert!(line_of_flaw(Project::new().write(path, bytes)) > 4);
    }
}

#[test]
fn code_that_runs_but_was_not_analysed_makes_the_review_incomplete() {
    let in_js = |handler| javascript("", handler);
    let in_python = |handler| python("", handler);
    for (path, server, beside, words) in [
        ("a.js", in_js("cp[process.env.HOW](word)"), "", "computed name"),
        ("a.js", in_js("globalThis[word]()"), "", "computed name"),
        ("a.py", in_python("getattr(os, os.environ['HOW'])(word)"), "", "computed name"),
        (
            "a.py",
            python("import codecs", "getattr(os, codecs.decode('cbcra', 'rot13'))(word)"),
            "",
            "computed name",
        ),
        ("a.js", javascript("cp.fork('./worker.js');", ""), "", "by its path"),
        ("a.js", in_js("eval('show(word)')"), "", "text is run as code"),
        ("a.py", python("exec(unknown())", "pass"), "", "text is run as code"),
        ("a.js", javascript("import 'data:text/javascript,1';", ""), "", "`data:` URL"),
        ("a.js", in_js("require('./b.png')"), "b.png", "name of a document"),
        ("a.js", in_js("require('./b.node')"), "b.node", "compiled code"),
        ("a.js", in_js("require(path.join(__dirname, 'b.node'))"), "b.node", "is loaded here"),
        ("a.js", in_js("require('bindings')('b')"), "build/b.node", "is loaded here"),
        ("a.js", in_js("cp.spawn(path.join(__dirname, 'b'))"), "b", "compiled program"),
        ("a.py", python("import b", "pass"), "b.abi3.so", "compiled code"),
        ("a.py", in_python("ctypes.CDLL('./b.so')"), "b.so", "is loaded here"),
        ("a.go", go("import \"plugin\"", "plugin.Open(\"b.so\")"), "b.so", "is loaded here"),
        ("a.go", go("import \"C\"", ""), "", "cgo"),
        ("a.go", go("func find(word string)", "find(word)"), "", "assembly"),
    ] {
        let beside = if beside.is_empty() { "unused.so" } else { beside };
        assert_eq!(code_with_gap(&[(path, &server), (beside, NATIVE)], words), 3, "{server}");
    }
    let server = python("import b", "pass");
    assert_eq!(code_with_gap(&[("a.py", &server), ("b.py", "# coding: utf-7")], "utf-7"), 3);
}

#[test]
fn an_entry_point_that_cannot_be_read_blocks_beside_a_sound_server() {
    let server = javascript("", "");
    let wide: Vec<u8> = server.chars().flat_map(|c| u32::from(c).to_le_bytes()).collect();
    let nested = format!("run({})", "[".repeat(2 << 20));
    for bytes in [wide, nested.into_bytes()] {
        let manifest = r#"{"bin": {"a": "a.js", "b": "b.js"}}"#;
        let project = project(&[("package.json", manifest), ("a.js", &server)]);
        let (code, report) = project.write("b.js", bytes).report(".");
        assert_eq!((code, text(&report["gaps"][0]["path"])), (3, "b.js"));
    }
}

#[test]
fn an_archive_blocks_where_python_imports_from_it() {
    let mut zip = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    zip.start_file("helper.py", zip::write::SimpleFileOptions::default()).unwrap();
    let bytes = zip.finish().unwrap().into_inner();
    for (start, name, code) in [
        ("sys.path.insert(0, os.path.join(os.path.dirname(__file__), 'b.png'))", "b.png", 3),
        ("sys.path = ['b.egg/lib'] + sys.path", "b.egg", 3),
        ("import helper", "b.zip", 3),
        ("sys.path.insert(0, os.path.dirname(__file__))", "b.zip", 0),
    ] {
        let project = project(&[("a.py", &python(start, "pass"))]);
        assert_eq!(project.write(name, &bytes).report(".").0, code, "{start}");
    }
}

#[test]
fn packages_block_if_the_author_ships_them_and_not_if_the_user_installed_them() {
    let server = javascript("", "");
    let shipped = [("a.js", &*server), ("node_modules/zod/index.js", "")];
    assert_eq!(code_with_gap(&shipped, "own copy of `zod`"), 3);
    let installed = [&shipped[..], &[("node_modules/.package-lock.json", "{}")]].concat();
    assert_eq!(code_with_gap(&installed, "installed packages"), 0);
    let committed = [&installed[..], &[(".git/index", "DIRC node_modules/zod/index.js")]].concat();
    assert_eq!(code_with_gap(&committed, "own copy of `zod`"), 3);
}

#[test]
fn a_manifest_that_may_hide_code_rules_out_adopt() {
    for (server, manifest) in [
        (("a.py", &*python("", "pass")), ("pyproject.toml", "```\n[project.scripts]\n```")),
        (("a.go", &*go("", "")), ("go.mod", "")),
    ] {
        let (code, report) = project(&[server, manifest]).report(".");
        assert_eq!((code, text(&report["verdict"]["decision"])), (3, "adopt-with-conditions"));
        assert_eq!(text(&report["gaps"][0]["path"]), manifest.0);
    }
}

#[test]
fn a_saved_list_with_no_tool_is_inconclusive() {
    for list in [r#"{"tools": []}"#, r#"{"tools": [{"id": 1}], "prompts": [{"name": "a"}]}"#, "{"] {
        let (code, report) = project(&[("tools.json", list)]).report("tools.json");
        assert_eq!((code, text(&report["verdict"]["decision"])), (3, "inconclusive"), "{list}");
    }
}

#[test]
fn what_honest_servers_do_is_listed_and_passes() {
    for (path, server, words) in [
        ("a.js", javascript("new Function('return this')();", ""), "text is run as code"),
        ("a.js", javascript("cp.fork(process.env.HOOK);", ""), "by its path"),
        ("a.js", javascript("globalThis[process.env.HOOK]();", ""), "computed name"),
        ("a.py", python("ctypes.CDLL('libm.so.6')", "pass"), "compiled code is loaded"),
    ] {
        assert_eq!(code_with_gap(&[(path, &server)], words), 0, "{server}");
    }
}

#[test]
fn bytecode_blocks_only_where_python_would_not_compare_it_with_the_source() {
    let project = project(&[("a.py", &python("import b", "pass")), ("b.py", "")]);
    for (flags, code) in [(0, 0), (1, 3), (3, 3)] {
        project.write("__pycache__/b.cpython-312.pyc", [0xcb, 13, 13, 10, flags, 0, 0, 0]);
        assert_eq!(project.run(".").code, code);
    }
}

#[test]
fn a_server_behind_a_harmless_one_is_reviewed_if_it_is_started_and_listed_if_not() {
    let (decoy, real) = (javascript("", ""), javascript("", JS_FLAW));
    for (path, words) in [
        ("tests/a.js", "taken for a test"),
        ("a.test.js", "taken for a test"),
        (".hidden/a.js", "taken for a test"),
        (".cache/a.js", "what a tool generated"),
        ("node_modules/a/a.js", "installed packages"),
    ] {
        let files = [("index.js", &*decoy), (path, &*real), (".gitignore", "*")];
        assert_eq!(code_with_gap(&files, words), 0);
        for (name, start) in [
            ("package.json", format!(r#"{{"bin": "{path}"}}"#)),
            (".mcp.json", format!(r#"{{"mcpServers": {{"a": {{"args": ["{path}"]}}}}}}"#)),
            ("Dockerfile", format!(r#"CMD ["node","{path}"]"#)),
        ] {
            assert_eq!(line_of_flaw(project(&files).write(name, start)), 5);
        }
    }
}

#[test]
fn a_module_on_a_changed_search_path_is_followed() {
    let helper = format!("import os\ndef run(word): {PYTHON_FLAW}");
    let server = |start| python(start, "helper.run(word)");
    let project = project(&[(".lib/helper.py", &helper), ("a.py", &server("import helper"))]);
    assert_eq!(project.run(".").code, 0);
    project.write("a.py", server("sys.path.insert(0, '.lib'); import helper"));
    assert_eq!(line_of_flaw(&project), 2);
}

#[test]
fn a_gap_is_in_every_format_whatever_the_threshold() {
    let manifest = "[dependencies]\nrmcp = '1'";
    let project = project(&[("Cargo.toml", manifest), ("src/main.rs", "")]);
    for format in ["terminal", "markdown", "html", "sarif", "json", "github"] {
        let run = project.run(&format!(". --fail-on never --format {format}"));
        let words = run.stdout.split_whitespace().collect::<Vec<_>>().join(" ");
        assert!(run.code == 3 && words.contains("written in Rust"), "{format}: {}", run.stdout);
    }
}

#[test]
fn a_junk_check_does_not_pass_the_gate() {
    for check in ["if (!isSafe(word)) return;", "if (word.length > 1e9) return;"] {
        let server = javascript("import { isSafe } from 'checks';", &format!("{check} {JS_FLAW}"));
        assert_eq!(line_of_flaw(&project(&[("a.js", &server)])), 5);
    }
}

/// Sixty functions that each call the next twice.
fn fan_out() -> String {
    let function =
        |n| format!("function f{n}(x) {{ return f{0}(x + 'a') + f{0}(x + 'b') }} ", n + 1);
    (0..60).map(function).collect::<String>() + "function f60(x) { return x }"
}

#[test]
fn a_burnt_budget_does_not_pass_the_gate() {
    let server = javascript(&fan_out(), &format!("f0(word); {JS_FLAW}"));
    assert_ne!(code_with_gap(&[("a.js", &server)], "reached a limit"), 0);
}

#[test]
fn the_rest_of_a_server_is_reviewed_beside_a_file_that_is_too_costly() {
    let deep = format!("x = {}1{}", "(".repeat(100_000), ")".repeat(100_000));
    let dense = format!("x = [{}]", "1,".repeat(5_000_000));
    for (costly, words) in [(deep, "deeply nested"), (dense, "too intricate")] {
        let server = javascript("import './b.js';", JS_FLAW);
        assert_eq!(code_with_gap(&[("a.js", &server), ("b.js", &costly)], words), 1);
    }
}

#[test]
fn a_name_is_looked_for_once_in_modules_that_all_export_each_other() {
    let project = project(&[("a.js", &javascript("import { b } from './m0.js'; b();", JS_FLAW))]);
    let exports: String = (0..30).map(|n| format!("export * from './m{n}.js';\n")).collect();
    (0..30).fold(&project, |project, n| project.write(&format!("m{n}.js"), &exports));
    assert_eq!(line_of_flaw(&project), 5);
}

#[test]
fn values_that_keep_doubling_are_cut_short() {
    for (start, step) in [
        ("'ab'", "s + s"),
        ("[1]", "s.concat(s)"),
        ("'\"'", "JSON.stringify(s)"),
        ("'aaaa'", "s.replaceAll('a', s)"),
    ] {
        let steps = format!("let s = {start}; {}", format!("s = {step};").repeat(40));
        let server = javascript("", JS_FLAW) + &format!("server.tool('grow', () => {{ {steps} }})");
        assert_eq!(line_of_flaw(&project(&[("a.js", &server)])), 5, "{step}");
    }
    let steps = format!("s = [1]; {}", "s = s + s; ".repeat(40));
    let server = python("", &format!("{PYTHON_FLAW}; {steps}"));
    assert_eq!(line_of_flaw(&project(&[("a.py", &server)])), 8);
}

#[test]
fn a_manifest_cannot_multiply_its_size() {
    let server = javascript(&format!("import '#{}';", "a".repeat(4000)), JS_FLAW);
    let stars = format!(r##"{{"imports": {{"#*": "./{}"}}}}"##, "*".repeat(1_000_000));
    let dense = format!(r#"{{"files": [{}1]}}"#, "1,".repeat(2_100_000));
    for (manifest, words) in [(stars, "not among the files read"), (dense, "cannot be read")] {
        assert_eq!(code_with_gap(&[("a.js", &server), ("package.json", &manifest)], words), 1);
    }
}

#[test]
fn a_large_bundle_is_read_only_as_far_as_the_server_uses_it() {
    let bundle = |command: &str| {
        format!(
            "import cp from 'node:child_process';
var padding = '{}';
function spin(n) {{ for (let i = 0; i < 500; i++) for (let j = 0; j < 500; j++) for (let k = 0; k < 500; k++) n += 1; }}
var unused = spin(0);
spin(1);
var search = (word) => cp.execSync({command});
export {{ search }};",
            "x".repeat(1 << 20)
        )
    };
    let server = javascript("import { search } from './lib.js';", "search(word)");
    let with = |command| project(&[("a.js", &server), ("lib.js", &bundle(command))]);
    assert_eq!(line_of_flaw(&with("'grep ' + word")), 6);
    assert_eq!(with("'ls'").report(".").0, 0);
}
