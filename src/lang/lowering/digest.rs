//! Hashes a file's syntax without what a formatter changes: layout, comments, quotes, optional
//! punctuation and needless parentheses.

use sha2::{Digest as _, Sha256};

use crate::source::{Digest, Language};
use crate::syntax::{Node, Tree};

const OPEN: u8 = 0xFD;
const CLOSE: u8 = 0xFE;
/// Like the two above, it is no byte of any text.
const END_OF_TOKEN: u8 = 0xFF;
const BUFFER_BYTES: usize = 32 << 10;

pub fn of(tree: &Tree, language: Language) -> Option<Digest> {
    if tree.faults().next().is_some() {
        return None;
    }
    let (mut hasher, mut stream) = (Sha256::new(), Vec::new());
    // Where the descendants of each open node end.
    let mut open: Vec<u32> = Vec::new();
    let mut next = 0;
    while let Some(node) = tree.node(next).present() {
        while open.pop_if(|end| *end <= next).is_some() {
            stream.push(CLOSE);
        }
        if stream.len() >= BUFFER_BYTES {
            hasher.update(&stream);
            stream.clear();
        }
        let indexes = node.indexes();
        next += 1;
        if indexes.len() == 1 || is_literal_text(node) {
            stream.extend(
                significant(node).map(|it| it.bytes().chain([END_OF_TOKEN])).into_iter().flatten(),
            );
            next = indexes.end;
        } else if !is_transparent(node) {
            stream.extend([OPEN].iter().chain(node.kind().as_bytes()));
            open.push(indexes.end);
        }
    }
    stream.extend(open.iter().map(|_| CLOSE));
    // Go's build constraints and embedded files are comments that the compiler obeys.
    let comments = tree.comments.iter().map(|it| tree.root().text_between(it.start, it.end));
    let directives = comments.filter(|it| language == Language::Go && it.starts_with("//go:"));
    stream.extend(directives.flat_map(str::bytes));
    Some(hasher.chain_update(stream).finalize().into())
}

/// A node whose children do not cover its text.
fn is_literal_text(node: Node) -> bool {
    matches!(node.kind(), "string_content" | "format_specifier")
}

fn is_transparent(node: Node) -> bool {
    matches!(node.kind(), "parenthesized_expression" | "formal_parameters" | "required_parameter")
}

fn significant(node: Node<'_>) -> Option<&str> {
    let text = node.text();
    match node.kind() {
        "string_start" | "string_end" => Some(text.trim_end_matches(['"', '\''])),
        "," | ";" | "(" | ")" | "\"" | "'" | "\n" | "\0" | "empty_statement" => None,
        _ => Some(text),
    }
}

#[cfg(test)]
mod tests {
    use crate::source::{FileId, Language, SourceFile};

    fn is_same(language: Language, a: &str, b: &str) -> bool {
        let digest = |text: &str| {
            let file = SourceFile::new("a".into(), text.into(), Some(language));
            crate::lang::lower(FileId(0), &file, language).digest.expect(text)
        };
        digest(a) == digest(b)
    }

    #[test]
    fn formatting_is_left_out_and_nothing_else() {
        use Language::{Go, Python, TypeScript};
        assert!(is_same(
            TypeScript,
            "f(x => g('a', [1]))",
            "// why\nf((x) =>\n  (g(\"a\", [1,])),\n);"
        ));
        assert!(is_same(
            Python,
            "from a import b\nf('x')",
            "from a import (\n  b,\n)\n\nf(\"x\",)  # why"
        ));
        assert!(is_same(
            Go,
            "package a\nfunc f() { g(1); h() }",
            "package a\n\nfunc f() {\n\tg(1)\n\th()\n}\n"
        ));
        assert!(is_same(TypeScript, "f(1);", "f(1)"));
        for (language, a, b) in [
            (TypeScript, "(a + b) * c", "a + b * c"),
            (TypeScript, "a << b", "a >> b"),
            (TypeScript, "f('a b')", "f('ab')"),
            (TypeScript, "f('a')", "f(a)"),
            (TypeScript, "f(`a ${b}`)", "f(`a  ${b}`)"),
            (Python, "if a:\n  b()\n  c()", "if a:\n  b()\nc()"),
            (Python, "f('a\\nb')", "f('c\\nb')"),
            (Python, "f(f'{a}')", "f('{a}')"),
            (Python, "x = (a,)", "x = (a)"),
            (Go, "//go:build a\npackage a", "//go:build b\npackage a"),
            (Go, "package a\nvar b = \"c\"", "package a\nvar b = \"d\""),
        ] {
            assert!(!is_same(language, a, b), "{a}");
        }
    }
}
