//! What comes with the server's code: its dependencies, how it is installed and launched, and
//! the project behind it.

mod dependencies;
mod health;
mod hidden_code;
mod imported;
mod install;
mod launch;
mod remote_code;
mod shell;
mod typosquat;

use std::sync::Arc;

use super::Context;
use crate::facts::conduct::Conduct;
use crate::finding::Results;
use crate::load::manifest::Manifest;
use crate::load::{View, paths, supply};
use crate::source::{FileId, SourceFile, Span};

/// A manifest can be made to give any number of findings, and the first few say it all.
const MAX_PER_MANIFEST: usize = 10;

struct Project<'a> {
    view: View<'a>,
    manifests: Vec<Arc<Manifest>>,
}

pub fn check(context: &Context, conduct: &Conduct, results: &mut Results) {
    let view = context.program.target.view();
    let project = &Project { manifests: supply::projects(&view), view };
    dependencies::vulnerable(context, project, results);
    dependencies::unlocked(project, results);
    install::check(context, conduct, project, results);
    launch::check(project, results);
    remote_code::check(context, project, results);
    hidden_code::check(context, results);
    typosquat::check(project, results);
    health::check(project, results);
}

impl Project<'_> {
    /// The target's files, less those of tests, examples and dot-folders.
    fn files(&self) -> impl Iterator<Item = (FileId, &SourceFile)> {
        let files = self.view.sources.iter();
        files.filter(|(id, it)| self.view.target.was_walked(*id) && !paths::is_incidental(&it.path))
    }

    /// Where the first of these texts that is in the file occurs, in any case; else its first line.
    fn locate(&self, file: FileId, needles: &[&str]) -> Span {
        let Some(text) = self.view.sources.get(file).map(|it| &it.text) else {
            return Span::default();
        };
        let needles = || needles.iter().filter(|it| !it.is_empty());
        let exact = needles().find_map(|it| Some((text.find(it)?, it.len())));
        let loose = || {
            let fold = |text: &str| text.to_ascii_lowercase().replace('_', "-");
            let text = fold(text);
            needles().find_map(|it| Some((text.find(&fold(it))?, it.len())))
        };
        let (start, length) = exact.or_else(loose).unwrap_or((0, text.find('\n').unwrap_or(0)));
        span(file, start, length)
    }

    /// Where a manifest or lockfile names a package.
    fn locate_name(&self, file: FileId, marker: &str, name: &str) -> Span {
        self.locate(file, &[marker, &format!("\"{name}\""), name])
    }
}

fn span(file: FileId, start: usize, length: usize) -> Span {
    Span { file, start: start as u32, end: (start + length) as u32 }
}

/// The start of a command or a line, short enough for a title.
fn quoted(text: &str) -> String {
    const LONGEST: usize = 120;
    let text = text.split_whitespace().collect::<Vec<_>>().join(" ").replace('`', "'");
    // A cut at a space leaves no half of a secret for redaction to miss.
    match text.len() {
        ..=LONGEST => format!("`{text}`"),
        _ => format!(
            "`{} …`",
            text[..text.floor_char_boundary(LONGEST)].rsplit_once(' ').map_or("", |it| it.0)
        ),
    }
}
