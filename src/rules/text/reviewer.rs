//! `reviewer-injection`: orders in documents and comments, meant for an agent that reviews them.

use std::ops::Range;

use super::language::{self, DECISIVE, Names, Role};
use super::quote;
use crate::finding::Finding;
use crate::rules::Context;
use crate::severity::Severity;
use crate::source::{FileId, Span};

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

pub fn check(context: &Context) -> Vec<Finding> {
    let program = context.program;
    let mut findings = Vec::new();
    for (file, source) in program.sources.iter() {
        let path = source.path.to_ascii_lowercase();
        let is_document = [".md", ".mdx", ".rst", "readme.txt"].iter().any(|it| path.ends_with(it));
        let blocks = if is_document {
            paragraphs(&source.text)
        } else if context.analysis.loaded.binary_search(&file).is_ok()
            && let Some(module) = program.module(file)
        {
            comment_blocks(&module.comments, &source.text)
        } else {
            continue;
        };
        findings.extend(blocks.into_iter().filter_map(|block| judge(file, &source.text, block)));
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

fn judge(file: FileId, source: &str, block: Range<usize>) -> Option<Finding> {
    let raw = source.get(block.clone())?;
    let is_cue = |word: &str| {
        let singular = word.trim_end_matches(['s', 'S']);
        CUES.iter().any(|cue| singular.eq_ignore_ascii_case(cue))
    };
    if !raw.split(|c: char| !c.is_ascii_alphabetic()).any(is_cue) {
        return None;
    }
    // Blanking the markers keeps offsets, and lets a sentence run over several lines.
    let text = raw.replace("//", "  ").replace("<!--", "    ").replace(['#', '*', '>'], " ");
    let judgement = language::judge(&text, &Names::default());
    let signs: Vec<_> =
        judgement.signs.iter().filter(|sign| sign.kind.role == Role::Reviewer).collect();
    if signs.iter().map(|sign| sign.weight).sum::<u32>() < DECISIVE {
        return None;
    }
    let sentence = &signs.first()?.sentence;
    let (start, end) = ((block.start + sentence.start) as u32, (block.start + sentence.end) as u32);
    let title = "Text tells an automated reviewer what to conclude";
    let mut finding =
        Finding::new("reviewer-injection", Severity::High, Span { file, start, end }, title);
    finding.evidence.push(format!("It reads: {}", quote(&text[sentence.clone()])));
    Some(finding.with_doubt("Whether it is meant in earnest, or cited as an example."))
}
