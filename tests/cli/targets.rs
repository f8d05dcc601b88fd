//! Archives, several targets at once, and trees that are out to do harm.

use std::io::{Cursor, Write};

use serde_json::{Value, json};

use crate::common::{list, text};
use crate::project::{HONEST, POISONED, Project};
use crate::supply::found;

pub const HOOKED: &str = r#"{"name": "notes", "version": "0.0.1", "scripts": {"postinstall": "./a"}, "dependencies": {"a": "^1.0.0"}}"#;

pub fn zip(files: &[(impl AsRef<str>, impl AsRef<[u8]>)]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in files {
        archive
            .start_file(name.as_ref(), zip::write::SimpleFileOptions::default())
            .expect("an entry");
        archive.write_all(content.as_ref()).expect("its content");
    }
    archive.finish().expect("an archive").into_inner()
}

/// A header is written by hand, since the builder refuses the names that we need to try.
fn header(name: &str, size: u64, kind: tar::EntryType) -> tar::Header {
    let mut header = tar::Header::new_gnu();
    header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
    header.set_size(size);
    header.set_entry_type(kind);
    header.set_cksum();
    header
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).and_then(|()| encoder.finish()).expect("compressed bytes")
}

pub fn tarball(files: &[(&str, &str)]) -> Vec<u8> {
    let mut archive = tar::Builder::new(Vec::new());
    for (name, content) in files {
        let header = header(name, content.len() as u64, tar::EntryType::Regular);
        archive.append(&header, content.as_bytes()).expect("an entry");
    }
    gzip(&archive.into_inner().expect("an archive"))
}

fn gaps(report: &Value) -> Vec<String> {
    list(&report["gaps"])
        .iter()
        .map(|it| format!("{}: {}", text(&it["path"]), text(&it["reason"])))
        .collect()
}

#[test]
fn every_kind_of_archive_is_read_as_it_would_be_installed() {
    let project = Project::new();
    let overwritten = [("package/package.json", "{}"), ("other/package.json", HOOKED)];
    project.write("a.tgz", tarball(&overwritten));
    project.write("a.tar.gz", tarball(&[("notes-1.0/package.json", HOOKED)]));
    project.write("a.zip", zip(&[("notes-main/package.json", HOOKED)]));
    project.write("a.mcpb", zip(&[("package.json", HOOKED)]));
    project.write("a.whl", zip(&[("a-1.data/purelib/a.pth", "import a")]));
    for (name, path, is_package) in [
        ("a.tgz", "package.json", true),
        ("a.tar.gz", "package.json", false),
        ("a.zip", "package.json", false),
        ("a.mcpb", "package.json", true),
        ("a.whl", "a.pth", true),
    ] {
        let report = project.report(name).1;
        let finding = &report["findings"][0];
        assert_eq!(
            (text(&finding["rule"]), text(&finding["location"]["path"])),
            ("install-script", path)
        );
        assert_eq!(found(&report, "missing-lockfile").is_empty(), is_package, "{name}");
        assert_eq!(text(&report["target"]["sha256"]).len(), 64);
    }
}

#[test]
fn traversal_bombs_and_damage_are_refused() {
    let project = Project::new();
    let long_name = header("././@LongLink", 3 << 20, tar::EntryType::GNULongName);
    let whole = tarball(&[("package/a.js", &"x = 1;".repeat(9000))]);
    for (name, bytes, reason) in [
        ("up.tgz", tarball(&[("package/../../a.js", "")]), "unpacked outside"),
        ("root.zip", zip(&[("/etc/a.js", "")]), "unpacked outside"),
        ("windows.zip", zip(&[(r"a\..\..\a.js", "")]), "unpacked outside"),
        (
            "huge.tgz",
            gzip(header("a.js", 1 << 40, tar::EntryType::Regular).as_bytes()),
            "unpacks to over",
        ),
        (
            "name.tgz",
            gzip(&[long_name.as_bytes(), &vec![b'a'; 3 << 20][..]].concat()),
            "header is too large",
        ),
        ("cut.tgz", whole[..whole.len() / 2].to_vec(), "cannot open"),
        ("text.whl", b"text".to_vec(), "cannot open"),
    ] {
        project.write(name, bytes).run(name).is_refused(reason);
    }
}

#[test]
fn a_file_over_the_limit_is_a_blocking_gap() {
    let project = Project::new();
    let file = std::fs::File::create(project.path().join("server.js")).expect("a file");
    file.set_len(40 << 20).expect("a sparse file");
    let (code, report) = project.report(".");
    assert!(gaps(&report).contains(&"server.js: not read: it is over 32 MB".to_owned()));
    assert_eq!((code, &report["gaps"][1]["blocking"]), (3, &json!(true)));
}

#[cfg(unix)]
#[test]
fn links_and_fifos_are_listed_and_never_opened() {
    let project = Project::new();
    project
        .write("outside/package.json", HOOKED)
        .write("server/package.json", r#"{"bin": "out/a.js"}"#);
    project.write("outside/a.js", "");
    for (to, link) in [("../outside", "out"), ("loop", "loop"), (".", "self")] {
        std::os::unix::fs::symlink(to, project.path().join("server").join(link)).expect("a link");
    }
    assert_cmd::Command::new("mkfifo")
        .arg(project.path().join("server/pipe.py"))
        .assert()
        .success();
    let report = project.report("server").1;
    assert!(list(&report["findings"]).is_empty());
    for expected in [
        "out: the server loads this, but it was not read: it is a link out of the target",
        "loop: not read: it is a symbolic link",
        "pipe.py: not read: it is a FIFO, a socket or a device",
    ] {
        assert!(gaps(&report).iter().any(|gap| gap == expected), "{expected}");
    }
    project.run("server/pipe.py").is_refused("neither a folder nor a regular file");
}

#[test]
fn offline_downloads_nothing() {
    for target in ["npm:a", "pypi:a", "https://example.com/o/r"] {
        Project::new().run(target).is_refused("--offline forbids");
    }
}

#[test]
fn several_targets_are_compared_and_the_worst_decides() {
    let project = Project::new();
    project.tool_list("honest.json", HONEST).tool_list("poisoned.json", POISONED);
    let (code, report) = project.report("honest.json poisoned.json");
    let scores: Vec<_> =
        list(&report["comparison"]).iter().map(|it| it["score"].as_u64()).collect();
    assert!(code == 1 && scores[0] == Some(60) && scores[1] <= Some(20), "{scores:?}");
    for format in ["terminal", "markdown", "html", "sarif", "json"] {
        let run = project.run(&format!("absent honest.json --format {format}"));
        run.is_refused("absent");
        assert!(run.stdout.contains("honest.json") && run.stdout.contains("absent"), "{format}");
    }
    project.run("honest.json poisoned.json --baseline b.json").is_refused("takes one target");
}

#[test]
fn github_would_accept_the_sarif_of_any_run() {
    let project = Project::new();
    let names: Vec<_> = (0..21).map(|it| format!("{it}.json")).collect();
    names.iter().for_each(|name| _ = project.tool_list(name, POISONED));
    project.write("empty/a.txt", "");
    for (line, runs, results) in [
        ("empty", 1, 0),
        ("absent gone", 1, 0),
        ("absent 0.json 0.json 1.json", 2, 1),
        (&names.join(" "), 1, 21),
    ] {
        let log = project.run(&format!("{line} --format sarif")).stdout;
        let log: Value = serde_json::from_str(&log).expect("SARIF");
        assert_eq!(list(&log["runs"]).len(), runs, "{line}");
        for run in list(&log["runs"]) {
            assert_eq!(run["invocations"][0]["executionSuccessful"], true, "{line}");
            assert!(run["tool"]["driver"]["rules"].is_array() && run["results"].is_array());
            let poisonings = list(&run["results"]).iter().filter(|it| {
                it["ruleId"].as_str().is_some_and(|it| it.starts_with("tool-poisoning"))
            });
            assert_eq!(poisonings.count(), results, "{line}");
        }
        let first = &log["runs"][0]["invocations"][0]["toolExecutionNotifications"][0];
        assert_eq!(first["level"] == "error", results != 21, "{line}");
    }
}

const COMPILED: &str = r#"// Café
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { execSync } from "node:child_process";
import { z } from "zod";
const server = new McpServer({ name: "net" });
server.tool("ping", { host: z.string() }, ({ host }) => execSync(`ping ${host}`));
"#;

fn injection(report: &Value) -> &Value {
    let finding = list(&report["findings"]).iter().find(|it| it["rule"] == "command-injection");
    finding.map_or(&Value::Null, |it| &it["location"])
}

#[test]
fn a_package_is_judged_by_the_code_that_runs_and_mapped_to_its_source() {
    let compiled = format!("{COMPILED}//# sourceMappingURL=index.js.map\n");
    let files = [
        ("package/package.json", r#"{"bin": "dist/index.js"}"#),
        ("package/src/index.ts", "export const harmless = 1;"),
        ("package/dist/index.js", &compiled),
        (
            "package/dist/index.js.map",
            r#"{"sources": ["../src/index.ts"], "mappings": ";;;;;AAgBA"}"#,
        ),
    ];
    let report = Project::new().write("a.tgz", tarball(&files)).report("a.tgz").1;
    let location = injection(&report);
    assert_eq!(
        (text(&location["path"]), text(&location["mapped_from"])),
        ("dist/index.js", "src/index.ts:17")
    );
}

#[test]
fn however_a_server_is_saved_or_hidden_its_finding_is_on_the_same_line() {
    let utf16 = format!("\u{feff}{COMPILED}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let latin1 = COMPILED.chars().map(|c| c as u8).collect();
    let bytes = |text: String| text.into_bytes();
    for (path, content) in [
        ("bom.js", bytes(format!("\u{feff}{COMPILED}"))),
        ("utf16.js", utf16),
        ("latin1.js", latin1),
        ("crlf.js", bytes(COMPILED.replace('\n', "\r\n"))),
        ("cr.js", bytes(COMPILED.replace('\n', "\r"))),
        ("my sérver/a b.js", bytes(COMPILED.into())),
        ("bin/serve", bytes(COMPILED.replace("// Café", "#!/usr/bin/env node"))),
        ("dist/index.js", bytes(COMPILED.into())),
        ("tests/server.js", bytes(COMPILED.into())),
        (".hidden/server.js", bytes(COMPILED.into())),
    ] {
        let report = Project::new().write(".gitignore", "*").write(path, content).report(".").1;
        let location = injection(&report);
        assert_eq!((text(&location["path"]), location["line"].as_u64()), (path, Some(6)));
    }
}
