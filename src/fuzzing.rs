//! What the targets of `fuzz/` call. Each function may fail to parse its input, but never panics.

use std::sync::LazyLock;

use clap::ValueEnum;

use crate::load::supply::{Record, merge};
use crate::load::{self, Target};
use crate::options::Options;
use crate::report::{self, Format, Style};
use crate::source::{FileId, Language, SourceFile};
use crate::{clients, config, link, review};

const PROJECT_FILES: &str = "package.json package-lock.json pnpm-lock.yaml pnpm-workspace.yaml \
    yarn.lock bun.lock tsconfig.json manifest.json pyproject.toml setup.cfg METADATA \
    requirements.txt uv.lock poetry.lock Pipfile Pipfile.lock pylock.toml go.mod go.sum go.work \
    Cargo.toml .gitmodules a.js.map pdm.lock entry_points.txt";
const DOCUMENTS: &str = "README.md Dockerfile .env mcp.json server.json package.json setup.py \
    a.pth LICENSE .github/workflows/a.yml";

/// Decoding, parsing and lowering, with every grammar.
pub fn lower(bytes: &[u8]) {
    use Language::*;
    crate::syntax::assert_same_as_whole(&String::from_utf8_lossy(bytes));
    let files = [
        ("a.ts", TypeScript),
        ("a.tsx", TypeScript),
        ("a.js", JavaScript),
        ("a.py", Python),
        ("a.go", Go),
    ];
    for (path, language) in files {
        let Ok(text) = load::decode(bytes.to_vec(), Some(language)) else { continue };
        let file = SourceFile::new(path.into(), text, Some(language));
        on_deep_stack(|| {
            let module = crate::lang::lower(FileId(0), &file, language);
            for span in module.problems.iter().map(|it| it.span).chain(module.comments) {
                assert!(span.start <= span.end && span.end as usize <= file.text.len());
            }
        });
    }
}

/// A whole review of one source file, whose language is guessed so that fixtures serve as seeds.
pub fn evaluate(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    let path = match (text.contains("func "), text.contains("def ")) {
        (true, _) => "a.go",
        (_, true) => "a.py",
        _ => "a.ts",
    };
    review(Target::of_files([(path, bytes)]), &[Format::Json]);
}

/// The same bytes as every kind of manifest and lockfile, and as a source map.
pub fn project_files(bytes: &[u8]) {
    let sources = [
        ("a.js", &b"import 'b/c'\n//# sourceMappingURL=a.js.map"[..]),
        ("a.py", b"import b.c"),
        ("a.go", b"package a\nimport \"b/c\""),
    ];
    let files = PROJECT_FILES.split_whitespace().map(|name| (name, bytes));
    let mut target = Target::of_files(files.chain(sources));
    on_deep_stack(|| {
        let program = link::link(&mut target);
        let view = program.target.view();
        for (id, file) in program.sources.iter() {
            drop((view.manifest(id), file.original_of(0), program.version_of(id, "b")));
            if let Ok(lock) = &*view.lock(id) {
                assert_eq!(lock.installed(&[], true).len(), lock.packages.len());
            }
        }
    });
}

/// The same bytes as every file that is searched for commands and secrets.
pub fn documents(bytes: &[u8]) {
    let files = DOCUMENTS.split_whitespace().map(|name| (name, bytes));
    review(Target::of_files(files), &[Format::Json]);
}

/// A saved tool list, or else a tool's description, through the text rules and every format.
pub fn tool_list(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    let described = serde_json::json!({"tools": [{"name": "a", "description": text}]}).to_string();
    let list = if text.starts_with(['{', '[']) { bytes } else { described.as_bytes() };
    let mut target = Target::of_files([("tools.json", list)]);
    target.single_file = true;
    review(target, Format::value_variants());
}

/// The user's config, pin and baseline.
pub fn saved_files(bytes: &[u8]) {
    let Ok(text) = load::decode(bytes.to_vec(), None) else { return };
    drop((config::Config::parse(&text), review::Pin::parse(&text), review::Baseline::parse(&text)));
}

/// A client's config, in each syntax.
pub fn client_config(bytes: &[u8]) {
    let Ok(text) = load::decode(bytes.to_vec(), None) else { return };
    for name in [".mcp.json", ".zed/settings.json", ".codex/config.toml", ".continue/config.yaml"] {
        judge_config(name, text.clone());
    }
}

/// An entry's command: as one line, as words, and as the line that each kind of shell is given.
pub fn launch_line(bytes: &[u8]) {
    let line = String::from_utf8_lossy(bytes);
    let words = Vec::from_iter(line.split(' '));
    let config = serde_json::json!({"mcpServers": {
        "line": {"command": line},
        "words": {"command": words[0], "args": words[1..]},
        "sh": {"command": "sh", "args": ["-c", line]},
        "cmd": {"command": "cmd", "args": ["/c", line]},
        "powershell": {"command": "powershell", "args": ["-Command", line]},
    }});
    judge_config(".mcp.json", config.to_string());
}

/// No entry is followed to its source, so nothing is read or downloaded.
fn judge_config(name: &str, text: String) {
    static NOTHING: LazyLock<review::Review> = LazyLock::new(|| {
        let review = crate::pipeline::review_target(Target::default(), &Options::default());
        review.expect("only options make a review fail")
    });
    on_deep_stack(|| {
        let Some(config) = clients::ClientConfig::of_text(name, text) else { return };
        let subject = |entry| {
            let (config, review) = (&config, NOTHING.clone());
            clients::Subject { config, entry, review, unreviewed: None, note: None }
        };
        clients::judge(config.entries.iter().map(subject).collect(), &Options::default());
    });
}

/// What a package runs as it is installed, through the search for malice.
pub fn shell_line(bytes: &[u8]) {
    let line = String::from_utf8_lossy(bytes);
    let manifest = serde_json::json!({"scripts": {"preinstall": line, "install": "sh a.sh"}});
    let manifest = manifest.to_string();
    review(Target::of_files([("package.json", manifest.as_bytes()), ("a.sh", bytes)]), &[]);
}

/// A record of OSV, held against a release of each package that it names.
pub fn advisory(bytes: &[u8]) {
    let Ok(json) = serde_json::from_slice::<serde_json::Value>(bytes) else { return };
    let Some(record) = Record::parse(json.clone()) else { return };
    for affected in load::manifest::items(&json["affected"]) {
        for ecosystem in load::manifest::Ecosystem::ALL {
            let name = affected["package"]["name"].as_str().unwrap_or_default().into();
            let release = load::Release { ecosystem, name, version: "1.2.3".into() };
            let _ = (record.affects(&release), record.is_silent_on(&release));
            merge(std::slice::from_ref(&record), &release);
        }
    }
}

pub fn archive(bytes: &[u8]) {
    let folder = tempfile::tempdir().expect("a temporary folder");
    for name in ["a.tgz", "a.whl", "a.zip"] {
        let path = folder.path().join(name);
        std::fs::write(&path, bytes).expect("a temporary file");
        drop(load::open(&path));
    }
}

fn review(target: Target, formats: &[Format]) {
    on_deep_stack(|| {
        let review = crate::pipeline::review_target(target, &Options::default());
        let review = review.expect("only options make a review fail");
        for format in formats {
            report::render(&review, *format, Style::default()).expect("a report");
        }
    });
}

/// One thread, so that an input always covers the same code.
fn on_deep_stack(work: impl FnOnce() + Send) {
    static POOL: LazyLock<rayon::ThreadPool> =
        LazyLock::new(|| crate::threads::pool(1).expect("a thread"));
    POOL.install(work);
}
