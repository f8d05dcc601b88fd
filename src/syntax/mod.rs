//! Runs tree-sitter under budgets that count work, never time, so that results are repeatable.

mod blocks;
mod pieces;
mod repair;
mod tree;

use std::cell::Cell;
use std::ops::ControlFlow;
use std::sync::Mutex;

use tree_sitter::{ParseOptions, ParseState, Parser};

use crate::source::FileId;
#[cfg(feature = "fuzzing")]
pub use pieces::assert_same_as_whole;
pub use tree::{Grammar, Node, Tree};

const CHUNK: usize = 256;
/// Real files are read 1.6 times over on average, and 18 times at worst.
const REREADS: usize = 32;
const SPARE_BYTES: usize = 1 << 20;
/// The parser reports every 100 operations. This many keep its tree under 1 GB, and are enough
/// for a bundle of 20 MB.
const MAX_REPORTS: usize = 140_000;
/// After this many, a file that is on course to need twice the limit is given up.
const TRIAL_REPORTS: usize = 30_000;
const OPERATIONS_PER_REPORT: u64 = 100;
/// What the parser's tree can take.
pub const BYTES_PER_OPERATION: u64 = 60;
/// Reading this many takes as long as an operation.
const BYTES_READ_PER_OPERATION: usize = 32;
/// Larger files are parsed one at a time, so that more cores do not mean more memory.
pub const LARGE_BYTES: usize = 1 << 20;
/// An open bracket takes one operation but as much memory as several.
const MAX_OPEN_BRACKETS: usize = 1 << 20;
/// Operations are far slower while the parser recovers from an error.
const RECOVERY_WEIGHT: usize = 10;
const TOO_COSTLY: &str = "the file is too large or too intricate to parse";

thread_local! {
    static PARSER: Cell<Option<Parser>> = const { Cell::new(None) };
}

/// What a parse may hold, and what it cost.
pub struct Meter {
    room: u64,
    pub operations: u64,
    /// It was stopped for want of room, and not by the limits of one file.
    pub is_out_of_room: bool,
}

impl Meter {
    pub fn with_room(room: u64) -> Self {
        Self { room, operations: 0, is_out_of_room: false }
    }
}

pub fn parse(file: FileId, text: &str, grammar: Grammar) -> Result<Tree<'_>, &'static str> {
    parse_metered(file, text, grammar, &mut Meter::with_room(u64::MAX))
}

/// Parses the text; if that fails in places, tries again with known gaps of the grammar repaired.
pub fn parse_metered<'t>(
    file: FileId,
    text: &'t str,
    grammar: Grammar,
    meter: &mut Meter,
) -> Result<Tree<'t>, &'static str> {
    if text.len() > MAX_OPEN_BRACKETS && deepest_bracket(text) > MAX_OPEN_BRACKETS {
        return Err(TOO_COSTLY);
    }
    static LARGE: Mutex<()> = Mutex::new(());
    let _turn = (text.len() > LARGE_BYTES).then(|| LARGE.lock());
    let input = repair::before_parsing(text, grammar);
    if grammar == Grammar::JavaScript
        && text.len() > LARGE_BYTES
        && let Some(tree) = pieces::parse(file, text, &input, meter)?
    {
        return Ok(tree);
    }
    let mut reports_left = MAX_REPORTS;
    let mut attempt = |input: &[u8]| {
        run(input, grammar, &mut reports_left, meter)
            .map(|tree| Tree::copy(&tree, file, text, grammar))
    };
    let damage = |tree: &Tree| -> u64 {
        let suspects = repair::suspects(&input, tree, grammar);
        suspects.iter().map(|span| u64::from(span.end - span.start) + 1).sum()
    };
    let mut tree = attempt(&input)?;
    if let Some(repaired) = repair::after_parsing(&input, &tree, grammar)
        && let Ok(mut second) = attempt(&repaired)
        && damage(&second) < damage(&tree)
    {
        // A repair may blank comments.
        second.comments.append(&mut tree.comments);
        second.comments.sort_unstable();
        second.comments.dedup();
        tree = second;
    }
    Ok(tree)
}

fn deepest_bracket(text: &str) -> usize {
    let depths = text.bytes().scan(0_usize, |depth, byte| {
        match byte {
            b'(' | b'[' | b'{' => *depth += 1,
            b')' | b']' | b'}' => *depth = depth.saturating_sub(1),
            _ => {}
        }
        Some(*depth)
    });
    depths.max().unwrap_or_default()
}

fn run(
    input: &[u8],
    grammar: Grammar,
    reports_left: &mut usize,
    meter: &mut Meter,
) -> Result<tree_sitter::Tree, &'static str> {
    let mut parser = PARSER.take().unwrap_or_default();
    parser.set_language(&grammar.language()).map_err(|_| "the grammar could not be loaded")?;
    let most_bytes = input.len() * REREADS + SPARE_BYTES;
    parser.set_included_ranges(without_padding(input).as_slice()).map_err(|_| TOO_COSTLY)?;
    let bytes_left = Cell::new(most_bytes);
    let mut read = |at: usize, _| -> &[u8] {
        if bytes_left.get() == 0 {
            return &[];
        }
        // Go's grammar needs a final newline.
        if at == input.len() && grammar == Grammar::Go {
            return b"\n";
        }
        let chunk = input.get(at..input.len().min(at + CHUNK)).unwrap_or_default();
        bytes_left.set(bytes_left.get().saturating_sub(chunk.len()));
        chunk
    };
    let (mut reports, mut furthest) = (0, 0);
    let mut report = |state: &ParseState| {
        let cost = if state.has_error() { RECOVERY_WEIGHT } else { 1 };
        *reports_left = reports_left.saturating_sub(cost);
        (reports, furthest) = (reports + cost, state.current_byte_offset().max(furthest));
        let is_hopeless = reports > TRIAL_REPORTS
            && reports as u64 * input.len() as u64 > 2 * MAX_REPORTS as u64 * furthest as u64;
        meter.is_out_of_room =
            reports as u64 * OPERATIONS_PER_REPORT * BYTES_PER_OPERATION > meter.room;
        if *reports_left == 0 || is_hopeless || meter.is_out_of_room {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    };
    let options = ParseOptions::new().progress_callback(&mut report);
    let tree = parser.parse_with_options(&mut read, None, Some(options));
    meter.operations += (reports as u64 + 1) * OPERATIONS_PER_REPORT
        + ((most_bytes - bytes_left.get()) / BYTES_READ_PER_OPERATION) as u64;
    // A parser that was stopped is not kept, which frees what it had built.
    let tree = tree.filter(|_| bytes_left.get() > 0).ok_or(TOO_COSTLY)?;
    PARSER.set(Some(parser));
    Ok(tree)
}

/// A script inside a file comes after a line of spaces as long as that file, which is slow to lex.
fn without_padding(input: &[u8]) -> Option<tree_sitter::Range> {
    let spaces = input.iter().take_while(|it| **it == b' ').count();
    (spaces > CHUNK && input.get(spaces) == Some(&b'\n')).then(|| tree_sitter::Range {
        start_byte: spaces,
        end_byte: u32::MAX as usize,
        start_point: tree_sitter::Point::new(0, spaces),
        end_point: tree_sitter::Point::new(u32::MAX as usize, 0),
    })
}
