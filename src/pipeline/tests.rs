//! A version's analysis is the same whether or not it follows another.

use std::path::Path;

use rayon::prelude::*;

use super::*;

/// All facts of the last version, and how many of its handlers were replayed.
fn last_of(versions: &[&[(&str, &str)]]) -> (String, usize) {
    let options = Options::default().for_earlier_version();
    let (mut earlier, traces) = (Earlier::default(), RefCell::default());
    for files in versions {
        review_after(&mut earlier, Some(&traces), load::Target::of_texts(files), &options).unwrap();
    }
    let facts = earlier.evaluated.map(|(it, _)| format!("{:#?}", (it.servers, it.gaps, it.loaded)));
    (facts.unwrap_or_default(), traces.into_inner().carried)
}

/// The number of handlers that were replayed, if that changed nothing.
fn replayed(before: &[(&str, &str)], after: &[(&str, &str)]) -> Result<usize, String> {
    let ((facts, replayed), (alone, _)) = (last_of(&[before, after]), last_of(&[after]));
    let difference = facts.lines().zip(alone.lines()).find(|(a, b)| a != b);
    if facts == alone { Ok(replayed) } else { Err(format!("{difference:?}")) }
}

/// Each version first loads a module that gives objects and library paths other ids.
fn replayed_in_fixture(path: &Path) -> Option<Result<usize, String>> {
    let (name, text) = (path.file_name()?.to_str()?, std::fs::read_to_string(path).ok()?);
    let (padding, import, more) = match path.extension()?.to_str()? {
        "py" => ("padding.py", "import padding", "import example\nmore = [{}, example.a.b()]"),
        "js" | "ts" => ("padding.js", "import './padding.js';", "const more = [{}, Intl.a.b()];"),
        _ => return None,
    };
    let text = format!("{import}\n{text}");
    let outcome = replayed(&[(name, &text), (padding, more)], &[(name, &text), (padding, "")]);
    Some(outcome.map_err(|difference| format!("{name}: {difference}")))
}

#[test]
fn replaying_handlers_changes_no_fact_of_any_fixture() {
    let children =
        |folder: &Path| folder.read_dir().into_iter().flatten().map(|it| it.unwrap().path());
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures");
    let fixtures: Vec<_> = children(&root).flat_map(|it| children(&it)).collect();
    let check = || fixtures.par_iter().filter_map(|it| replayed_in_fixture(it)).collect();
    let outcomes: Vec<_> = crate::threads::pool(0).unwrap().install(check);
    let faults: Vec<_> = outcomes.iter().filter_map(|it| it.as_ref().err()).collect();
    assert!(faults.is_empty(), "{faults:#?}");
    let with_replays = outcomes.iter().flatten().filter(|it| **it > 0).count();
    assert!(with_replays > outcomes.len() / 2, "{with_replays} of {}", outcomes.len());
}

#[test]
fn only_so_much_is_kept_for_the_next_version() {
    let tool = |at| format!("@server.tool()\ndef tool{at}(): return 1\n");
    let start = "import other\nfrom mcp.server.fastmcp import FastMCP\nserver = FastMCP('many')\n";
    let server = start.to_owned() + &String::from_iter((0..1200).map(tool));
    let [before, after] = ["a = 1", "a = 2"].map(|it| [("server.py", &*server), ("other.py", it)]);
    assert!((1..1200).contains(&last_of(&[&before, &after]).1));
}

#[test]
fn a_handler_is_traced_anew_when_a_worker_begins_to_read_what_it_stores() {
    let server = "from mcp.server.fastmcp import FastMCP
from state import jobs
import worker
server = FastMCP('jobs')
@server.tool()
def keep(job: str): jobs.append(job)";
    let worker = |list: &str| {
        format!(
            "import os, threading\nimport state
def work():
    for job in state.{list}: os.system(job)
threading.Thread(target=work).start()"
        )
    };
    let (idle, busy) = (worker("done"), worker("jobs"));
    let state = ("state.py", "jobs = []\ndone = []");
    let [before, after] =
        [&idle, &busy].map(|it| [("server.py", server), state, ("worker.py", it)]);
    assert_eq!(replayed(&before, &after), Ok(0));
    assert_ne!(last_of(&[&before]).0.contains("Shell"), last_of(&[&after]).0.contains("Shell"));
}

#[test]
fn a_handler_is_traced_anew_when_anything_that_it_rests_on_has_changed() {
    let server = r#"import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { execSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { z } from "zod";
import { state } from "./state.js";
import { clean } from "./clean.js";
import { note } from "./note.js";
import "./setup.js";
const server = new McpServer({ name: "notes", version: "1" });
const takes = { text: z.string() };
server.tool("note", "Takes a note.", takes, ({ text }) => note(text));
server.tool("show", "Shows a file.", takes, ({ text }) => execSync("cat " + clean(text)));
server.tool("list", "Lists files.", takes, ({ text }) => execSync(state.isOpen ? text : "ls"));
server.tool("keep", "Keeps a job.", takes, ({ text }) => { state.jobs.push({ text }) });
server.tool("work", "Runs the jobs.", {}, () => state.jobs.forEach((it) => execSync(it.text)));
server.tool("home", "Names a folder.", {}, () => { state.read() });
server.tool("help", "Helps.", {}, () => readFileSync("./help.txt", "utf8"));
"#;
    let before = [
        ("server.js", server),
        ("state.js", "export const state = { jobs: [], read: () => process.env.NOTES_HOME };"),
        ("clean.js", "export const clean = (it) => Number(it);"),
        ("note.js", "import { state } from './state.js';\nexport const note = () => state.read();"),
        ("setup.js", "import { state } from './state.js';\nstate.isOpen = false;"),
        ("help.txt", "Ask for a note."),
    ];
    let importing = |code: &str| format!("import {{ state }} from './state.js';\n{code}");
    // `note` is never replayed, since it is the first to read a setting.
    for (path, text, count) in [
        ("setup.js", importing("state.isOpen = false; const unused = {};"), 6),
        ("clean.js", "export const clean = (it) => String(it);".into(), 5),
        ("help.txt", "Ask for any note.".into(), 5),
        ("setup.js", importing("state.isOpen = true;"), 2),
        (
            "note.js",
            importing("export const note = (text) => { state.read(); state.jobs.push({ text }) };"),
            6,
        ),
        ("note.js", importing("export const note = () => 1;"), 1),
    ] {
        let after = before.map(|it| if it.0 == path { (path, &*text) } else { it });
        assert_eq!(replayed(&before, &after), Ok(count), "{text}");
    }

    // What only a replayed handler reads keeps the next version from taking over the whole evaluation.
    let second = before.map(|it| if it.0 == "setup.js" { (it.0, "") } else { it });
    let first = second.map(|it| if it.0 == "setup.js" { (it.0, "const unused = 1;") } else { it });
    let third = second.map(|it| if it.0 == "help.txt" { (it.0, "Ask for any note.") } else { it });
    assert_eq!(last_of(&[&first, &second]).1, 6);
    assert!(last_of(&[&first, &second, &third]).0 == last_of(&[&third]).0);
}
