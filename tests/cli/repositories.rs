//! Git URLs, and the kinds of repository and of git that there are.

use crate::common::{list, mcp_review, text};
use crate::project::{Project, Run};
use crate::service::report;
use crate::targets::HOOKED;

#[test]
fn a_git_url_is_read_at_its_ref_with_nothing_hidden() {
    let project = Project::new();
    project
        .write(".gitattributes", "* export-ignore\n")
        .write("server/package.json", HOOKED)
        .release("v1");
    project.write("server/package.json", "{}").release("v2");
    let url = format!("file://{}", project.path().display());
    let report = project.report(&format!("{url}#v1:server")).1;
    assert_eq!(report["findings"][0]["location"]["path"], "package.json");
    let commit = text(&report["target"]["commit"]);
    assert_eq!(project.report(&format!("{url}#{}", &commit[..9])).1["target"]["commit"], commit);
    assert!(list(&project.report(&url).1["findings"]).is_empty());
    project.run(&format!("{url}#v3")).is_refused("git failed");
    project.run(&format!("{url}#v1:absent")).is_refused("no such folder");
}

#[test]
fn a_branch_and_a_folder_are_read_from_a_web_address_and_from_pips() {
    let project = Project::new();
    project.release("v1");
    project.git(&["checkout", "--quiet", "-b", "fix/hooks"]);
    project.write("a/server/package.json", HOOKED).release("v2");
    let (web, local) = ("http://127.0.0.1:1/o/r", format!("file://{}", project.path().display()));
    for end in [
        "/tree/fix/hooks/a/server",
        "@fix/hooks#subdirectory=a/server",
        "#egg=a&subdirectory=a/server",
    ] {
        let mut command = mcp_review();
        command.args([&format!("{web}{end}"), "--no-lookups", "--format", "json"]);
        command.env("GIT_CONFIG_COUNT", "1").env("GIT_CONFIG_VALUE_0", web);
        command.env("GIT_CONFIG_KEY_0", format!("url.{local}.insteadOf"));
        assert_eq!(
            report(&mut command)["findings"][0]["location"]["path"],
            "package.json",
            "{end}"
        );
    }
}

#[test]
fn a_remote_may_use_sha_256() {
    let project = Project::new();
    project.git(&["init", "--quiet", "--object-format=sha256"]);
    project.write("package.json", HOOKED).release("v1");
    let report = project.report(&format!("file://{}", project.path().display())).1;
    assert_eq!(text(&report["target"]["commit"]).len(), 64);
}

#[test]
fn a_clone_may_keep_its_refs_in_a_table() {
    let project = Project::new();
    let mut init = assert_cmd::Command::new("git");
    init.args(["init", "--ref-format=reftable"]).arg(project.path());
    // An older git cannot make one, and then the usual kind is tried.
    Run::of(&mut init);
    project.write("package.json", HOOKED).release("v1");
    assert_eq!(text(&project.report(".").1["target"]["commit"]).len(), 40);
}

#[cfg(unix)]
#[test]
fn a_git_from_before_batch_commands_will_do() {
    let script =
        r#"case "$*" in *--batch-command*) exit 129;; esac; PATH=$REAL_PATH exec git "$@""#;
    let (tools, project) = (crate::packages::with_client("git", script), Project::new());
    project.write("package.json", HOOKED).release("v1");
    let mut command = mcp_review();
    command.current_dir(project.path()).args([".@v1", "--offline", "--format", "json"]);
    command.env("REAL_PATH", std::env::var_os("PATH").unwrap_or_default());
    let report = report(command.env("PATH", tools.path().join("bin")));
    assert_eq!(report["findings"][0]["rule"], "install-script");
}
