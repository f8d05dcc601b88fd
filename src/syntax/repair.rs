//! Rewrites valid text that a grammar cannot parse into text of the same length that it can.
//! Only the parser sees the rewrite: names and strings are still read from the original.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::{Grammar, Node, Tree};
use crate::source::Span;

/// Python's scanner rereads a run of comment lines from each of them.
const LONG_COMMENT_RUN: usize = 12;

/// Joins each long run of Python comment lines into one line. Inside a string that is harmless.
pub fn before_parsing(text: &str, grammar: Grammar) -> Cow<'_, [u8]> {
    let mut input = Cow::Borrowed(text.as_bytes());
    // The lexer takes a NUL for the end of the file, though a string or a comment may hold one.
    for (at, _) in text.match_indices('\0') {
        input.to_mut()[at] = 1;
    }
    if grammar != Grammar::Python {
        return input;
    }
    let (mut at, mut run, mut lines) = (0, 0..0, 0);
    for line in text.split('\n').chain(["end"]) {
        match line.trim_ascii_start().bytes().next() {
            Some(b'#') => {
                run = if lines == 0 { at } else { run.start }..at + line.len();
                lines += 1;
            }
            Some(_) => {
                if lines > LONG_COMMENT_RUN {
                    join_lines(&mut input.to_mut()[run.clone()]);
                }
                lines = 0;
            }
            None => {}
        }
        at += line.len() + 1;
    }
    input
}

fn join_lines(text: &mut [u8]) {
    text.iter_mut().filter(|byte| **byte == b'\n').for_each(|byte| *byte = b' ');
}

/// Patterns whose group is overwritten with a byte: a space drops it, `_` makes it a name.
///
/// A repair must not be a way to hide code. So a group starts at a token, holds no call, and opens
/// or closes no string or comment: `STRING` stands for a whole, plain string.
type Gaps = LazyLock<Vec<(Regex, u8)>>;

static TYPESCRIPT_GAPS: Gaps = LazyLock::new(|| {
    compile(&[
        // Type arguments of a tagged template.
        (r"\w(<(?:[\w\s.,:;?|&\[\]{}<>]|STRING)+>)`", b' '),
        (r"\bexport\s+(type)\s*\*", b' '),
        (r"\btypeof\s+(import\(\s*STRING\s*\))\s*[>.,\[]", b'_'),
        (r"\b(import\(\s*STRING\s*\))[.\w]+(?:\[\]|<)", b'_'),
        (r"[<,]\s*(in\s+out|in|out)\s+[A-Z]\w*\s*(?:[,>=]|extends)", b' '),
        (r"\bstatic\s+(accessor)\s+[\w#]", b' '),
        (r"\bimport\s+(defer)\s*\*", b' '),
        (r"\bfrom\s*STRING\s*(with\s*\{(?:[\w\s:,]|STRING)*\})", b' '),
        (r"\bfor\s*\(\s*((?:await\s+)?using)\s+\w+\s+of\b", b' '),
        (r"\b(using|unique|abstract)\s*[^\w\s]", b'_'),
        (r"[(\[]\s*(any|symbol)\s*[):]", b'_'),
    ])
});

static PYTHON_GAPS: Gaps = LazyLock::new(|| {
    compile(&[
        // The default of a type parameter.
        (r"\b(?:def|class|type)\s+\w+\[[\w\s:,.*]*(=\s*[\w.]+)", b' '),
        // `return *a, *[1]`
        (r#"(?:[,=]|\b(?:return|yield|in))\s*(\*)[\[({"']"#, b'-'),
        // `f"{x:=^10}"`
        (r"\{[\w.]+(:=)[<>^]", b':'),
    ])
});

// `new(expression)`, which the grammar reads as an ordinary call under any other name.
static GO_GAPS: Gaps = LazyLock::new(|| compile(&[(r"\b(new)\(", b'_')]));

fn compile(gaps: &[(&str, u8)]) -> Vec<(Regex, u8)> {
    const STRING: &str = r#"(?:"[\w@/.:#~ -]*"|'[\w@/.:#~ -]*')"#;
    let build = |pattern: &str| Regex::new(&format!("(?-u){}", pattern.replace("STRING", STRING)));
    gaps.iter().filter_map(|&(pattern, fill)| Some((build(pattern).ok()?, fill))).collect()
}

/// The places that did not parse, and those that may have parsed as something else: TypeScript's
/// grammar reads ``sql<Row>`…` `` as two comparisons.
pub fn suspects(input: &[u8], tree: &Tree, grammar: Grammar) -> Vec<Span> {
    let mut suspects: Vec<_> = tree.faults().collect();
    if matches!(grammar, Grammar::TypeScript | Grammar::Tsx) {
        let before_template = |node: &Node| {
            input.get(node.span().end as usize) == Some(&b'`')
                && node.field_name() == "operator"
                && node.kind().ends_with('>')
        };
        let nodes = (0..tree.size()).map(|index| tree.node(index));
        suspects.extend(nodes.filter(before_template).map(Node::span));
    }
    suspects
}

/// The input with the known gaps near its suspect places repaired, if there are any.
pub fn after_parsing(input: &[u8], tree: &Tree, grammar: Grammar) -> Option<Vec<u8>> {
    let suspects = Some(suspects(input, tree, grammar)).filter(|all| !all.is_empty())?;
    let gaps = match grammar {
        Grammar::TypeScript | Grammar::Tsx => &TYPESCRIPT_GAPS,
        Grammar::Python => &PYTHON_GAPS,
        Grammar::Go => &GO_GAPS,
        Grammar::JavaScript => return None,
    };
    let mut output = input.to_vec();
    for region in surroundings(input, suspects) {
        for (pattern, fill) in gaps.iter() {
            for group in pattern.captures_iter(&input[region.clone()]).filter_map(|c| c.get(1)) {
                let range = region.start + group.start()..region.start + group.end();
                if tree.starts_code_token(range.start as u32) {
                    output[range].fill(*fill);
                }
            }
        }
    }
    if grammar == Grammar::Python {
        join_bracketed_lines(&mut output, tree);
    }
    (output != input).then_some(output)
}

/// The text around the faults, as disjoint ranges: an error is often reported after its cause.
fn surroundings(input: &[u8], mut faults: Vec<Span>) -> Vec<Range<usize>> {
    const MARGIN: usize = 1000;
    faults.sort_unstable();
    let mut regions: Vec<Range<usize>> = Vec::new();
    for fault in faults {
        let start = (fault.start as usize).saturating_sub(MARGIN);
        let end = input.len().min(fault.end as usize + MARGIN);
        match regions.last_mut() {
            Some(last) if start <= last.end => last.end = last.end.max(end),
            _ => regions.push(start..end),
        }
    }
    regions
}

/// Python ignores indentation inside brackets, and its grammar does not always.
fn join_bracketed_lines(output: &mut [u8], tree: &Tree) {
    let mut gaps = Vec::new();
    let (mut index, mut depth, mut previous_end) = (0, 0_usize, 0);
    while index + 1 < tree.size() {
        let node = tree.node(index);
        if node.indexes().len() > 1 && node.kind() != "string" {
            index += 1;
            continue;
        }
        let span = node.span();
        if depth > 0 && previous_end < span.start {
            gaps.push(previous_end as usize..span.start as usize);
        }
        match node.kind() {
            "(" | "[" | "{" => depth += 1,
            ")" | "]" | "}" => depth = depth.saturating_sub(1),
            _ => {}
        }
        if depth == 0 {
            for gap in gaps.drain(..) {
                // Between tokens there are only comments and layout, unless the parser skipped text.
                let is_layout = |line: &[u8]| matches!(line.trim_ascii(), [] | [b'#' | b'\\', ..]);
                if output[gap.clone()].split(|&byte| byte == b'\n').all(is_layout) {
                    output[gap].fill(b' ');
                }
            }
        }
        (index, previous_end) = (node.indexes().end, span.end);
    }
}
