//! Parses every supported file below a folder and does nothing else: the baseline of `bench/speed.py`.

use std::error::Error;
use std::io::Write;
use std::path::{Path, PathBuf};

use tree_sitter::{Language, Parser};

fn main() -> Result<(), Box<dyn Error>> {
    let root = std::env::args_os().nth(1).ok_or("usage: parse_only FOLDER")?;
    let mut folders = vec![PathBuf::from(root)];
    let mut parser = Parser::new();
    let (mut files, mut bytes) = (0, 0);
    while let Some(folder) = folders.pop() {
        for entry in folder.read_dir()? {
            let entry = entry?;
            let (path, kind) = (entry.path(), entry.file_type()?);
            if kind.is_dir() && entry.file_name() != ".git" {
                folders.push(path);
            } else if let Some(grammar) = grammar(&path).filter(|_| kind.is_file()) {
                let text = std::fs::read(&path)?;
                parser.set_language(&grammar)?;
                parser.parse(&text, None).ok_or("the parser gave no tree")?;
                files += 1;
                bytes += text.len();
            }
        }
    }
    Ok(writeln!(std::io::stdout(), "{files} files, {bytes} bytes")?)
}

fn grammar(path: &Path) -> Option<Language> {
    let grammar = match path.extension()?.to_str()? {
        "ts" | "mts" | "cts" => tree_sitter_typescript::LANGUAGE_TYPESCRIPT,
        "tsx" => tree_sitter_typescript::LANGUAGE_TSX,
        "js" | "jsx" | "mjs" | "cjs" => tree_sitter_javascript::LANGUAGE,
        "py" | "pyw" => tree_sitter_python::LANGUAGE,
        "go" => tree_sitter_go::LANGUAGE,
        _ => return None,
    };
    Some(grammar.into())
}
