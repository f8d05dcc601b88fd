//! The direction of imports, and the walls between the evaluator's rooms.

use std::path::Path;

use regex::Regex;

use crate::common::project_path;

/// Each may import only those before it.
const MODULES: &str = "memo paged encodings prose severity shell versioned own_output error threads source gap budget ir syntax facts \
    load secrets launch finding catalogue models lang link eval unread contents rules powers switches patch config options \
    review clients report follow earlier pipeline cli fuzzing";

/// The rooms that may not call back into the others, with all that they may import of `eval`.
const INNER_ROOMS: [(&str, &str); 4] = [
    ("domain", "limits"),
    ("judge", "domain limits"),
    ("interp", "domain limits"),
    ("ledger", "limits"),
];

/// The path and the text of each source file under a folder of `src`.
fn sources(folder: &str) -> Vec<(String, String)> {
    let root = project_path("src");
    let read = |path: &Path| {
        let name = path.strip_prefix(&root).ok()?.to_str()?.replace('\\', "/");
        Some((name.strip_suffix(".rs")?.to_owned(), std::fs::read_to_string(path).ok()?))
    };
    let files: Vec<_> =
        ignore::Walk::new(root.join(folder)).flatten().filter_map(|it| read(it.path())).collect();
    assert!(!files.is_empty(), "{folder}");
    files
}

/// The names that follow a path's start, alone or in braces.
fn named_after(start: &str, text: &str) -> Vec<String> {
    let pattern = Regex::new(&format!(r"\b{start}::(\w+|\{{[^;]*\}})")).expect("a valid pattern");
    let lists = pattern.captures_iter(text).map(|it| it[1].to_owned());
    lists
        .flat_map(|it| {
            Vec::from_iter(it.split(|c: char| !c.is_alphanumeric() && c != '_').map(str::to_owned))
        })
        .collect()
}

#[test]
fn imports_go_one_way() {
    let rank = |name: &str| MODULES.split_whitespace().position(|it| it == name);
    for (path, text) in sources("").iter().filter(|(path, _)| !["lib", "main"].contains(&&**path)) {
        let own = rank(path.split('/').next().unwrap())
            .unwrap_or_else(|| panic!("{path} has no place in MODULES"));
        for name in named_after("crate", text) {
            assert!(rank(&name).is_none_or(|other| other <= own), "{path} imports {name}");
        }
    }
}

#[test]
fn the_inner_rooms_know_none_of_the_outer() {
    let rooms = "domain judge interp ledger limits natives guards sinks mcp web unprompted rooms";
    for (room, allowed) in INNER_ROOMS {
        for (path, text) in sources(&format!("eval/{room}")) {
            let parent = if path.ends_with("/mod") { "super" } else { "super::super" };
            for name in [named_after("eval", &text), named_after(parent, &text)].concat() {
                let is_in = |list: &str| list.split(' ').any(|it| it == name);
                assert!(name == room || is_in(allowed) || !is_in(rooms), "{path} imports {name}");
            }
        }
    }
}

#[test]
fn only_the_interpreter_extends_itself_and_no_room_names_a_language() {
    let extension = Regex::new(r"impl(<.*>)? (Interp|Cx)\b|for (Interp|Cx)\b").unwrap();
    let language =
        Regex::new(r"(?i:python|javascript|typescript)|\bGo\b|\b(Family|Language)::").unwrap();
    for (path, text) in sources("eval") {
        assert!(path.starts_with("eval/interp/") || !extension.is_match(&text), "{path}");
        assert_eq!(language.find(&text).map(|it| it.as_str()), None, "{path}");
    }
}
