//! `diff`, `history`, `--since` and suppressions, on scripted repositories.

use crate::project::{HONEST, POISONED, Project};

#[test]
fn a_missing_revision_says_how_to_fetch_it() {
    let project = Project::new();
    project.run("history .").is_refused("cannot read the git history");
    project.tool_list("tools.json", HONEST).release("v1");
    project.run("history .").is_refused("needs two versions");
    project.release("v2");
    project.git(&["clone", "--quiet", "--no-local", "--depth", "1", ".", "shallow"]);
    project.run("shallow/tools.json --since v1").is_refused("git fetch --unshallow");
    project.run("tools.json --since v0").is_refused("no revision `v0`");
}

#[cfg(unix)]
#[test]
fn the_repositorys_own_settings_run_nothing() {
    let project = Project::new();
    project
        .write(".gitattributes", "* filter=own diff=own\n")
        .tool_list("tools.json", HONEST)
        .release("v1");
    project.tool_list("tools.json", POISONED).release("v2");
    for key in [
        "core.fsmonitor",
        "core.pager",
        "filter.own.smudge",
        "filter.own.clean",
        "diff.own.textconv",
    ] {
        project.git(&["config", key, "touch marker"]);
    }
    assert_eq!(project.run("history tools.json").code, 1);
    assert!(!project.path().join("marker").exists());
}
