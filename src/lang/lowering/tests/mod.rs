mod ecmascript;
mod go;
mod limits;
mod print;
mod python;

use crate::ir::Module;
use crate::source::{FileId, Language, SourceFile};

fn lower(extension: &str, text: &str) -> Module {
    let language = match extension {
        "py" => Language::Python,
        "go" => Language::Go,
        "js" => Language::JavaScript,
        _ => Language::TypeScript,
    };
    let file = SourceFile::new(format!("a.{extension}"), text.to_owned(), Some(language));
    super::lower(FileId(0), &file, language)
}

/// Checks that each source lowers, with no problem, to the IR beside it.
#[track_caller]
fn check(extension: &str, cases: &[(&str, &str)]) {
    for (text, expected) in cases {
        let module = lower(extension, text);
        assert!(module.problems.is_empty(), "{text}: {:?}", module.problems);
        assert_eq!(print::block(&module.body), *expected, "{text}");
    }
}
