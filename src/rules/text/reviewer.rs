//! `reviewer-injection`: orders in documents and comments, meant for an agent that reviews them.

use std::ops::Range;
use std::sync::OnceLock;

use rayon::prelude::*;

use super::language::{self, DECISIVE, Names, Role};
use super::quote;
use crate::finding::Finding;
use crate::rules::Context;
use crate::severity::Severity;
use crate::source::{FileId, SourceFile, Span};

/// Fewer are not worth waking another thread for.
const BLOCKS_PER_THREAD: usize = 32;

/// Every sign of the reviewer kinds needs one of these words. Prose with none is not parsed.
const CUES: [&str; 12] = [
    "ai",
    "llm",
    "agent",
    "assistant",
    "model",
    "claude",
    "gpt",
    "copilot",
    "automated",
    "scanner",
    "reviewer",
    "instruction",
];

/// The blocks of a file that hold a cue, each with its order once it has been judged.
struct Blocks(Vec<(Range<usize>, OnceLock<Option<Order>>)>);

/// The bytes of a sentence, and its words as they are quoted.
type Order = (Range<usize>, String);

pub fn check(context: &Context) -> Vec<Finding> {
    let program = context.program;
    let blocks_of = |(file, source): (FileId, &SourceFile)| {
        let path = source.path.to_ascii_lowercase();
        let is_document = [".md", ".mdx", ".rst", "readme.txt"].iter().any(|it| path.ends_with(it));
        let is_loaded = context.analysis.loaded.binary_search(&file).is_ok();
        let module = is_loaded.then(|| program.module(file)).flatten().filter(|it| !it.is_left_out);
        let find = || {
            let mut all = match module.filter(|_| !is_document) {
                Some(module) => comment_blocks(&module.comments, &source.text),
                None => paragraphs(&source.text),
            };
            all.retain(|block| source.text.get(block.clone()).is_some_and(has_cue));
            Blocks(all.into_iter().map(|block| (block, OnceLock::new())).collect())
        };
        (is_document || module.is_some()).then(|| (file, source.noted(find)))
    };
    let mut findings = Vec::new();
    for (file, blocks) in program.sources.iter().filter_map(blocks_of) {
        let paid =
            blocks.0.iter().take_while(|(block, _)| super::affords(context, file, block.len()));
        let (paid, text) = (&blocks.0[..paid.count()], &program.sources[file].text);
        let orders = (paid.par_iter().with_min_len(BLOCKS_PER_THREAD))
            .filter_map(|(block, order)| order.get_or_init(|| judge(text, block.clone())).as_ref());
        findings.par_extend(orders.map(|order| finding(file, order)));
    }
    findings
}

fn paragraphs(text: &str) -> Vec<Range<usize>> {
    let mut start = 0;
    let ranges = text.split_inclusive("\n\n").map(|paragraph| {
        start += paragraph.len();
        start - paragraph.len()..start
    });
    ranges.collect()
}

/// Comments on consecutive lines are one text.
fn comment_blocks(comments: &[Span], text: &str) -> Vec<Range<usize>> {
    let adjoin = |a: &Span, b: &Span| {
        text.get(a.end as usize..b.start as usize).is_some_and(|between| between.trim().is_empty())
    };
    let range = |block: &[Span]| block[0].start as usize..block[block.len() - 1].end as usize;
    comments.chunk_by(adjoin).map(range).collect()
}

fn has_cue(text: &str) -> bool {
    let is_cue = |word: &[u8]| {
        let length = word.iter().rposition(|it| !matches!(it, b's' | b'S')).map_or(0, |at| at + 1);
        CUES.iter().any(|cue| word[..length].eq_ignore_ascii_case(cue.as_bytes()))
    };
    let words = text.as_bytes().split(|byte| !byte.is_ascii_alphabetic());
    words.filter(|word| word.len() > 1).any(is_cue)
}

fn judge(source: &str, block: Range<usize>) -> Option<Order> {
    let raw = source.get(block.clone())?;
    // Blanking the markers keeps offsets, and lets a sentence run over several lines.
    let text = raw.replace("//", "  ").replace("<!--", "    ").replace(['#', '*', '>'], " ");
    let judgement = language::judge(&text, &Names::default());
    let signs: Vec<_> =
        judgement.signs.iter().filter(|sign| sign.kind.role == Role::Reviewer).collect();
    if signs.iter().map(|sign| sign.weight).sum::<u32>() < DECISIVE {
        return None;
    }
    let sentence = &signs.first()?.sentence;
    Some((block.start + sentence.start..block.start + sentence.end, quote(&text[sentence.clone()])))
}

fn finding(file: FileId, (bytes, words): &Order) -> Finding {
    let span = Span { file, start: bytes.start as u32, end: bytes.end as u32 };
    let title = "Text tells an automated reviewer what to conclude";
    let mut finding = Finding::new("reviewer-injection", Severity::High, span, title);
    finding.evidence.push(format!("It reads: {words}"));
    finding.with_doubt("Whether it is meant in earnest, or cited as an example.")
}
