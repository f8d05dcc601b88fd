//! Rewrites valid text that a grammar cannot parse into text of the same length that it can.
//! Only the parser sees the rewrite: names and strings are still read from the original.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::syntax::{Grammar, Tree};

/// Python's scanner rereads a run of comment lines from each of them.
const LONG_COMMENT_RUN: usize = 12;

/// Joins each long run of Python comment lines into one line. Inside a string that is harmless.
pub fn before_parsing(text: &str, grammar: Grammar) -> Cow<'_, [u8]> {
    let mut input = Cow::Borrowed(text.as_bytes());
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

/// Patterns whose groups are overwritten with a byte: a space drops them, `_` makes them a name.
type Gaps = LazyLock<Vec<(Regex, u8)>>;

static TYPESCRIPT_GAPS: Gaps = LazyLock::new(|| {
    compile(&[
        // Type arguments of a tagged template.
        (r#"\w(<(?:[^`$()<>=]|<[^`$()<>=]*>)+>)`"#, b' '),
        (r"\bexport\s+(type)\s*\*", b' '),
        (r#"\btypeof\s+(import\(\s*["'][^"'\s]*["']\s*\))\s*[>.,\[]"#, b'_'),
        (r#"\b(import\(\s*["'][^"'\s]*["']\s*\))[.\w]+(?:\[\]|<)"#, b'_'),
        (r"[<,]\s*(in\s+out|in|out)\s+[A-Z]\w*\s*(?:[,>=]|extends)", b' '),
        (r"\bstatic\s+(accessor)\s+[\w#]", b' '),
        (r"\bimport\s+(defer)\s*\*", b' '),
        (r#"\bfrom\s*["'][^"'\s]*["']\s*(with\s*\{[\w\s:,"'-]*\})"#, b' '),
        (r"\bfor\s*\(\s*((?:await\s+)?using)\s+\w+\s+of\b", b' '),
        (r"\b(using|unique|abstract)\s*[^\w\s]", b'_'),
        (r"[(\[]\s*(any|symbol)\s*[):]", b'_'),
        // `a?.5:1`
        (r"\?(\.)[0-9]", b' '),
    ])
});

static PYTHON_GAPS: Gaps = LazyLock::new(|| {
    compile(&[
        // The default of a type parameter.
        (r"\b(?:def|class|type)\s+\w+\[[\w\s:,.*]*(=\s*[\w.]+)", b' '),
        (r"\{[\w.]+:(=)[<>^]", b'_'),
    ])
});

// `new(expression)`, which the grammar reads as an ordinary call under any other name.
static GO_GAPS: Gaps = LazyLock::new(|| compile(&[(r"\b(new)\(", b'_')]));

fn compile(gaps: &[(&str, u8)]) -> Vec<(Regex, u8)> {
    let ascii = |pattern| Regex::new(&format!("(?-u){pattern}")).ok();
    gaps.iter().filter_map(|&(pattern, fill)| Some((ascii(pattern)?, fill))).collect()
}

/// The input with the known gaps near its errors repaired, if there are any.
pub fn after_errors(input: &[u8], tree: &Tree, grammar: Grammar) -> Option<Vec<u8>> {
    tree.faults().next()?;
    let gaps = match grammar {
        Grammar::TypeScript | Grammar::Tsx => &TYPESCRIPT_GAPS,
        Grammar::Python => &PYTHON_GAPS,
        Grammar::Go => &GO_GAPS,
        Grammar::JavaScript => return None,
    };
    let mut output = input.to_vec();
    for region in surroundings(input, tree) {
        for (pattern, fill) in gaps.iter() {
            for group in pattern.captures_iter(&input[region.clone()]).filter_map(|c| c.get(1)) {
                output[region.clone()][group.range()].fill(*fill);
            }
        }
    }
    if grammar == Grammar::Python {
        join_bracketed_lines(&mut output, tree);
    }
    (output != input).then_some(output)
}

/// The text around the faults, as disjoint ranges: an error is often reported after its cause.
fn surroundings(input: &[u8], tree: &Tree) -> Vec<Range<usize>> {
    const MARGIN: usize = 400;
    let mut faults: Vec<_> = tree.faults().collect();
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
