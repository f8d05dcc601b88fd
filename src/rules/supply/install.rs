//! `install-script`: code that runs on installation, before anyone has started the server.

use super::shell::{self, Download};
use super::{Context, Project, quoted, span};
use crate::facts::conduct::{Conduct, Deed, Trigger};
use crate::finding::{Finding, Results};
use crate::lang::Resolution;
use crate::load::{has_word, paths};
use crate::severity::Severity;
use crate::source::{FileId, Span};

/// What importing a module lets a script do.
const POWERS: [(&str, &str); 3] = [
    (
        "http https net dns dgram tls undici axios got node-fetch socket urllib urllib3 requests httpx ftplib",
        "use the network",
    ),
    ("child_process execa shelljs subprocess pty", "start other programs"),
    ("vm marshal ctypes", "run code that it builds"),
];
/// Programs that only touch the package's own folder, or print.
const ROUTINE: &str = "echo exit true test chmod mkdir cp shx husky only-allow patch-package tsc \
    lefthook simple-git-hooks";

pub fn check(context: &Context, conduct: &Conduct, project: &Project, results: &mut Results) {
    for (id, file) in project.files() {
        let is_project = || project.manifests.iter().any(|it| it.file == id);
        match paths::name(&file.path) {
            "package.json" if is_project() => {
                results.findings.extend(hooks(context, conduct, project, id))
            }
            "setup.py" if is_project() => {
                results.findings.extend(setup(context, conduct, project, id))
            }
            name if name.ends_with(".pth") => results.findings.extend(path_file(id, &file.text)),
            _ => {}
        }
    }
}

fn finding(severity: Severity, span: Span, title: String) -> Finding {
    Finding::new("install-script", severity, span, title)
}

fn hooks(
    context: &Context,
    conduct: &Conduct,
    project: &Project,
    manifest: FileId,
) -> Vec<Finding> {
    let package = project.view.document(manifest).unwrap_or_default();
    let folder = project.view.folder_of(manifest);
    let script = |name: &str| package["scripts"][name].as_str();
    let mut findings = Vec::new();
    // `prepare` runs for a clone or a git dependency, not for a package from the registry.
    let prepare = (!project.view.target.published).then_some("prepare");
    for hook in ["preinstall", "install", "postinstall"].into_iter().chain(prepare) {
        let Some(command) = script(hook).filter(|it| !it.trim().is_empty()) else { continue };
        let words = expand(hook, script);
        let (mut severity, mut evidence) = match only_prints(command) {
            true => (Severity::Low, Vec::new()),
            false => judge(context, project, folder, &words),
        };
        if let Some(path) = used_at_home(conduct, manifest, &Trigger::Hook(hook.into())) {
            severity = severity.max(Severity::Medium);
            evidence.push(format!("It reaches the user's home folder: `{path}`"));
        }
        if hook != "prepare" || severity == Severity::High {
            let span = project.locate(manifest, &[&format!("\"{hook}\"")]);
            let title = format!("The `{hook}` hook runs {}", quoted(command));
            findings.push(Finding { evidence, ..finding(severity, span, title) });
        }
    }
    if project.view.has(folder, "binding.gyp")
        && script("install").or(script("preinstall")).is_none()
    {
        let title = "Installing it compiles a native addon from `binding.gyp`".to_owned();
        let file = project.view.file_in(folder, "binding.gyp").unwrap_or(manifest);
        findings.push(finding(Severity::Medium, project.locate(file, &[]), title));
    }
    findings
}

fn used_at_home<'c>(conduct: &'c Conduct, file: FileId, trigger: &Trigger) -> Option<&'c str> {
    let acts = conduct.acts.iter();
    let mut own =
        acts.filter(|it| it.occasion.span.file == file && it.occasion.trigger == *trigger);
    own.find_map(|act| match &act.deed {
        Deed::Write { path, .. } | Deed::Read(path) if path.starts_with('~') => Some(&**path),
        _ => None,
    })
}

/// The words of a hook, then those of every script that it reaches through `npm run`.
fn expand<'a>(hook: &str, script: impl Fn(&str) -> Option<&'a str>) -> Vec<&'a str> {
    let mut names = indexmap::IndexSet::from([hook.to_owned()]);
    let (mut all, mut next) = (Vec::new(), 0);
    while let Some(body) = names.get_index(next).map(|name| script(name)) {
        next += 1;
        let Some(body) = body else { continue };
        let words = shell::words(body);
        for name in words.windows(2).filter(|it| it[0] == "run").map(|it| it[1]) {
            names.extend(["", "pre", "post"].map(|it| format!("{it}{name}")));
        }
        all.extend(words);
        all.push(";");
        // Words lose their backticks and line ends, each of which starts another command.
        if body.contains(['`', '\n']) {
            all.extend(["sh", ";"]);
        }
    }
    all
}

/// `node -e "console.log('…')"`, with one plain string.
fn only_prints(command: &str) -> bool {
    let message =
        command.strip_prefix("node -e \"console.log('").and_then(|it| it.strip_suffix("')\""));
    message.is_some_and(|it| !it.contains(['\'', '"', '`', '$']))
}

fn judge(
    context: &Context,
    project: &Project,
    folder: &str,
    words: &[&str],
) -> (Severity, Vec<String>) {
    if shell::downloads(words).iter().any(|(_, it)| *it == Download::Piped) {
        return (Severity::High, vec!["It downloads a script and runs it".to_owned()]);
    }
    let (mut severity, mut evidence) = (Severity::Low, Vec::new());
    let reaches_out = |word: &&str| {
        word.contains(['$', '>', '~']) || word.starts_with('/') || word.contains("..")
    };
    for command in words.split(shell::is_operator) {
        let script = |path| project.view.file_in(folder, path);
        match command {
            _ if command.iter().any(reaches_out) => severity = Severity::Medium,
            [] | ["npm" | "pnpm" | "yarn" | "bun", "run", _] => {}
            ["npx", program, ..] | [program, ..] if has_word(ROUTINE, program) => {}
            ["node" | "tsx" | "bun", path, ..] if script(path).is_some() => {
                let powers = script(path).map(|file| powers(context, file)).unwrap_or_default();
                if !powers.is_empty() {
                    severity = Severity::Medium;
                    evidence.push(format!("`{path}` can {}", powers.join(" and ")));
                }
            }
            _ => severity = Severity::Medium,
        }
    }
    (severity, evidence)
}

/// By what the script and the local files that it imports bring in.
fn powers(context: &Context, script: FileId) -> Vec<&'static str> {
    let program = context.program;
    let (mut files, mut next) = (indexmap::IndexSet::from([script]), 0);
    let mut powers = std::collections::BTreeSet::new();
    while let Some(module) = files.get_index(next).map(|file| program.module(*file)) {
        next += 1;
        let Some(module) = module else { continue };
        for specifier in &module.specifiers {
            if let Resolution::File(file) = program.resolve(module.file, specifier) {
                files.insert(file);
            }
            let name =
                specifier.trim_start_matches("node:").split(['.', '/']).next().unwrap_or_default();
            powers.extend(POWERS.iter().filter(|it| has_word(it.0, name)).map(|it| it.1));
        }
        // These need no import. They are in the order of `POWERS`.
        let text = &program.sources[module.file].text;
        let built_in = ["fetch(", "os.system( os.popen(", "eval( b64decode( __import__("];
        for (calls, (_, power)) in built_in.into_iter().zip(POWERS) {
            powers.extend(calls.split(' ').any(|call| text.contains(call)).then_some(power));
        }
    }
    powers.into_iter().collect()
}

/// Nearly every `setup.py` only calls `setup`, which is not worth a finding.
fn setup(context: &Context, conduct: &Conduct, project: &Project, file: FileId) -> Option<Finding> {
    let text = &project.view.sources[file].text;
    let mut powers = powers(context, file);
    powers.extend(
        used_at_home(conduct, file, &Trigger::Build).map(|_| "reach the user's home folder"),
    );
    if !text.contains("setup(") {
        return None;
    } else if text.contains("cmdclass") {
        powers.push("replace the steps of installation");
    }
    let title = format!("`setup.py` runs on a source install, and can {}", powers.join(" and "));
    let span = project.locate(file, &["cmdclass", "setup("]);
    (!powers.is_empty()).then(|| finding(Severity::Medium, span, title))
}

/// Python executes each line of a `.pth` file that starts with `import`.
fn path_file(file: FileId, text: &str) -> Option<Finding> {
    let line =
        text.lines().find(|line| line.starts_with("import ") || line.starts_with("import\t"))?;
    let title = format!("Every Python process in the environment runs {}", quoted(line));
    // setuptools writes these for namespace packages.
    let is_namespace = line.starts_with("import sys, types, os;") && !line.contains("exec");
    let severity = if is_namespace { Severity::Medium } else { Severity::High };
    Some(finding(severity, span(file, text.find(line)?, line.len()), title))
}
