//! The documentation stays true: its rule reference, its links and paths, and its examples.

use std::fs;
use std::path::PathBuf;

use crate::common::{mcp_review, project_path};
use crate::project::{HONEST, Project, Run};

fn pages() -> Vec<(PathBuf, String)> {
    let manual = fs::read_dir(project_path("docs")).expect("docs").flatten().map(|it| it.path());
    let others =
        ["README.md", "SECURITY.md", "CONTRIBUTING.md", "bench/README.md"].map(project_path);
    let pages = manual.chain(others).filter(|path| !path.ends_with("rules.md"));
    pages.map(|path| (path.clone(), fs::read_to_string(path).expect("a page"))).collect()
}

/// The contents of a page's code blocks in one language.
fn blocks<'a>(page: &'a str, language: &'a str) -> impl Iterator<Item = &'a str> {
    page.split("```").skip(1).step_by(2).filter_map(move |block| block.strip_prefix(language))
}

#[test]
fn the_rule_reference_is_current() {
    let current = Run::of(mcp_review().args(["rules", "--format", "markdown"])).stdout;
    assert!(
        fs::read_to_string(project_path("docs/rules.md")).unwrap() == current,
        "run `cargo run -- rules --format markdown > docs/rules.md`"
    );
}

#[test]
fn links_and_paths_exist() {
    let mut missing = Vec::new();
    for (path, page) in pages() {
        let prose: String = page.split("```").step_by(2).collect();
        let links = prose.split("](").skip(1).filter_map(|rest| rest.split([')', '#']).next());
        let links =
            links.filter(|link| !link.contains("://")).map(|link| path.with_file_name(link));
        let folders = ["src/", "rules/", "templates/", "tests/", "docs/", ".ci/"];
        let is_ours = |code: &&str| folders.iter().any(|it| code.starts_with(it) && code != it);
        let codes = prose.split('`').skip(1).step_by(2).filter(is_ours);
        let paths = codes.filter(|code| !code.contains(['*', ' '])).map(project_path);
        missing.extend(links.chain(paths).filter(|it| !it.exists()).map(|it| (path.clone(), it)));
    }
    assert_eq!(missing, []);
}

#[test]
fn config_examples_load() {
    let project = Project::new();
    project.tool_list("tools.json", HONEST);
    let page = fs::read_to_string(project_path("docs/config.md")).unwrap();
    assert!(blocks(&page, "toml").count() >= 2);
    for example in blocks(&page, "toml") {
        let run = project.write("team.toml", example).run("tools.json --config team.toml");
        assert_eq!(run.code, 0, "{example}\n{}", run.stderr);
    }
}
