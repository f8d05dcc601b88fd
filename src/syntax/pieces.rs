//! Parses a large JavaScript file in pieces, since the parser's own tree takes over a hundred times
//! the size of minified text.
//!
//! The bodies of functions are parsed in batches, and the rest, the outline, with `{;}` for each. A
//! body counts only if it parses with no error and the outline has a block just there. The joined
//! tree is then the one that parsing the whole would give.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

use super::tree::Item;
use super::{Grammar, MAX_REPORTS, Meter, TOO_COSTLY, Tree, blocks, run};
use crate::source::{FileId, Span};

const BATCH_BYTES: usize = 64 << 10;
const MOST_THREADS: usize = 4;
/// The parser frees its stack by recursion.
const STACK_BYTES: usize = 32 << 20;
/// For all the batches of a file.
const MAX_OPERATIONS: u64 = 56_000_000;
/// What the joined tree and the code that it is lowered to can take.
const BYTES_PER_OPERATION: u64 = 20;
const HEAD: &[u8] = b"\nfunction f()";
const STAND_IN: &[u8] = b"{;}";
const BLOCK: &str = "statement_block";

/// Its nodes are numbered from its own first, and have their places in the file.
struct Body {
    place: Range<u32>,
    items: Vec<Item>,
    comments: Vec<Span>,
}

/// `None` if the file does not come apart, and must be parsed whole.
pub fn parse<'t>(
    file: FileId,
    text: &'t str,
    input: &[u8],
    meter: &mut Meter,
) -> Result<Option<Tree<'t>>, &'static str> {
    let mut bodies = parse_bodies(file, text, input, meter)?;
    // A wrong guess can spoil the outline around it, so there is one more try without those.
    for _ in 0..2 {
        if bodies.is_empty() {
            break;
        }
        let (outline, places) = outline(input, &bodies);
        let parsed = run(&outline, Grammar::JavaScript, &mut { MAX_REPORTS }, meter)?;
        let outline = Tree::copy(&parsed, file, text, Grammar::JavaScript);
        drop(parsed);
        let blocks: Vec<_> =
            places.iter().map(|at| block_at(&outline, *at..at + STAND_IN.len() as u32)).collect();
        if let Some(blocks) = blocks.iter().copied().collect::<Option<Vec<_>>>() {
            return Ok(Some(joined(outline, &blocks, bodies)));
        }
        bodies = bodies
            .into_iter()
            .zip(blocks)
            .filter_map(|(body, block)| block.map(|_| body))
            .collect();
    }
    Ok(None)
}

fn parse_bodies(
    file: FileId,
    text: &str,
    input: &[u8],
    meter: &mut Meter,
) -> Result<Vec<Body>, &'static str> {
    let places = blocks::bodies(input);
    let batches: Vec<_> =
        places.chunk_by(|a, b| a.start / BATCH_BYTES == b.start / BATCH_BYTES).collect();
    let most = MAX_OPERATIONS.min(meter.room / BYTES_PER_OPERATION);
    let (next, operations) = (AtomicUsize::new(0), AtomicU64::new(0));
    let work = || {
        let mut bodies = Vec::new();
        while operations.load(Relaxed) <= most
            && let Some(batch) = batches.get(next.fetch_add(1, Relaxed))
        {
            let mut meter = Meter::with_room(u64::MAX);
            bodies.extend(parse_batch(file, text, input, batch, &mut meter));
            operations.fetch_add(meter.operations, Relaxed);
        }
        bodies
    };
    // These are not the pool's threads: one of those that waited here could take up a task that waits for this file.
    let mut bodies = std::thread::scope(|scope| {
        let spawn =
            |_| std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work).ok();
        let helpers: Vec<_> =
            (1..rayon::current_num_threads().min(MOST_THREADS)).filter_map(spawn).collect();
        let mut bodies = work();
        bodies.extend(helpers.into_iter().flat_map(|it| it.join().unwrap_or_default()));
        bodies
    });
    let operations = operations.into_inner();
    meter.operations += operations.min(most);
    if operations > most {
        meter.is_out_of_room = most < MAX_OPERATIONS;
        return Err(TOO_COSTLY);
    }
    bodies.sort_unstable_by_key(|it| it.place.start);
    Ok(bodies)
}

fn parse_batch(
    file: FileId,
    text: &str,
    input: &[u8],
    places: &[Range<usize>],
    meter: &mut Meter,
) -> Vec<Body> {
    let (mut batch, mut starts) = (Vec::new(), Vec::new());
    for place in places {
        batch.extend_from_slice(HEAD);
        starts.push(batch.len() as u32);
        batch.extend_from_slice(&input[place.clone()]);
    }
    let Ok(parsed) = run(&batch, Grammar::JavaScript, &mut { MAX_REPORTS }, meter) else {
        return Vec::new();
    };
    let tree = Tree::copy(&parsed, file, text, Grammar::JavaScript);
    let faults: Vec<Span> = tree.faults().collect();
    let body = |(place, start): (&Range<usize>, u32)| {
        let (place, end) = (place.start as u32..place.end as u32, start + place.len() as u32);
        let is_sound = faults.iter().all(|it| it.end < start || it.start > end);
        let first = block_at(&tree, start..end).filter(|_| is_sound)?;
        let moved = |at: u32| at - start + place.start;
        let item = |it: &Item| Item {
            start: moved(it.start),
            end: moved(it.end),
            after: it.after - first,
            ..*it
        };
        let items = tree.items[first as usize..tree.items[first as usize].after as usize]
            .iter()
            .map(item)
            .collect();
        let comments = &tree.comments[tree.comments.partition_point(|it| it.start < start)..];
        let comments = comments.iter().take_while(|it| it.end <= end);
        let comments =
            comments.map(|it| Span { file, start: moved(it.start), end: moved(it.end) }).collect();
        Some(Body { place, items, comments })
    };
    places.iter().zip(starts).filter_map(body).collect()
}

fn block_at(tree: &Tree, place: Range<u32>) -> Option<u32> {
    let nodes = &tree.items[..tree.items.len() - 1];
    let first = nodes.partition_point(|it| it.start < place.start);
    let mut here = (first..nodes.len()).take_while(|at| nodes[*at].start == place.start);
    here.find(|at| nodes[*at].end == place.end && tree.node(*at as u32).kind() == BLOCK)
        .map(|at| at as u32)
}

/// The text without the bodies, and where each stands in it.
fn outline(input: &[u8], bodies: &[Body]) -> (Vec<u8>, Vec<u32>) {
    let (mut outline, mut places, mut from) = (Vec::new(), Vec::new(), 0);
    for body in bodies {
        outline.extend_from_slice(&input[from..body.place.start as usize]);
        places.push(outline.len() as u32);
        outline.extend_from_slice(STAND_IN);
        from = body.place.end as usize;
    }
    outline.extend_from_slice(&input[from..]);
    (outline, places)
}

/// Puts each body in the place of its block.
fn joined<'t>(mut tree: Tree<'t>, blocks: &[u32], bodies: Vec<Body>) -> Tree<'t> {
    let outline = std::mem::take(&mut tree.items);
    // Where each body ends, in the outline and in the file.
    let ends =
        blocks.iter().zip(&bodies).map(|(at, body)| (outline[*at as usize].end, body.place.end));
    let ends: Vec<(u32, u32)> = [(0, 0)].into_iter().chain(ends).collect();
    let moved = |at: u32| {
        let (here, there) = ends[ends.partition_point(|it| it.0 <= at) - 1];
        at - here + there
    };
    for span in tree.comments.iter_mut().chain(&mut tree.missing) {
        (span.start, span.end) = (moved(span.start), moved(span.end));
    }
    let mut items =
        Vec::with_capacity(outline.len() + bodies.iter().map(|it| it.items.len()).sum::<usize>());
    // The new number of each node of the outline.
    let mut numbers = vec![0; outline.len() + 1];
    let (mut own, mut bodies, mut at) = (Vec::new(), blocks.iter().zip(bodies).peekable(), 0);
    while let Some(item) = outline.get(at) {
        let first = items.len() as u32;
        numbers[at] = first;
        if let Some((_, body)) = bodies.next_if(|it| *it.0 as usize == at) {
            items.extend(body.items.iter().map(|it| Item { after: it.after + first, ..*it }));
            items[first as usize].field = item.field;
            tree.comments.extend(body.comments);
            at = item.after as usize;
        } else {
            items.push(Item { start: moved(item.start), end: moved(item.end), ..*item });
            own.push(first as usize);
            at += 1;
        }
    }
    numbers[outline.len()] = items.len() as u32;
    own.into_iter().for_each(|at| items[at].after = numbers[items[at].after as usize]);
    tree.errors.iter_mut().for_each(|at| *at = numbers[*at as usize]);
    tree.comments.sort_unstable();
    tree.items = items;
    tree
}

/// Gives the number of bodies that were parsed apart. After an error, recovery may go another way.
#[cfg(any(test, feature = "fuzzing"))]
pub fn assert_same_as_whole(text: &str) -> usize {
    // A batch is longer than its bodies, and places past the end of the file are cut off.
    let text = format!("{text}\n//{}", " ".repeat(text.len().min(4 * BATCH_BYTES)));
    let (file, input, meter) = (FileId(0), text.as_bytes(), &mut Meter::with_room(u64::MAX));
    let Ok(whole) = run(input, Grammar::JavaScript, &mut { MAX_REPORTS }, meter) else { return 0 };
    let whole = Tree::copy(&whole, file, &text, Grammar::JavaScript);
    let Ok(Some(pieced)) = parse(file, &text, input, meter) else { return 0 };
    assert_eq!(pieced.faults().next().is_some(), whole.faults().next().is_some(), "{text:.2000}");
    if whole.faults().next().is_none() {
        assert!(
            (&pieced.items, &pieced.comments) == (&whole.items, &whole.comments),
            "{text:.2000}"
        );
    }
    parse_bodies(file, &text, input, meter).map_or(0, |it| it.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_mix_of_tokens_gives_the_tree_of_the_whole() {
        let tokens = [
            "BODY",
            "function f() BODY",
            "a => BODY",
            "(b)",
            "{}",
            "/",
            "/{/",
            "'",
            "`",
            "${",
            "}",
            "if",
            "x",
            "++",
            ";",
            "\n",
            "//",
            "/*",
            "*/",
        ];
        let mut random = fastrand::Rng::with_seed(7);
        let mut text = || String::from_iter((0..5).map(|_| tokens[random.usize(..tokens.len())]));
        let bodies: usize =
            (0..1000).map(|_| assert_same_as_whole(&text().replace("BODY", BODY))).sum();
        assert!(bodies > 100, "{bodies}");
    }

    const BODY: &str = "{ /* why */ const a = b / 2, c = /[/}]\\/{/g; return `}${{ d: '}' }.d}{` }";

    #[test]
    fn the_pieces_give_the_tree_of_the_whole() {
        let around = [
            "function f(a) BODY",
            "x = async () => BODY, y = { m(a) BODY, get n() BODY };",
            "class A extends B { constructor() BODY }",
            "if (a) /}/.test(b); else if (c) BODY // {",
            "x = `${function () BODY}` + a++ / 2 + '/';",
            "switch (a) { case 1: (function () BODY)() }",
        ];
        for text in around {
            assert_eq!(
                assert_same_as_whole(&text.replace("BODY", BODY)),
                text.matches("BODY").count(),
                "{text}"
            );
        }
        assert_same_as_whole(&around.join("\n").replace("BODY", BODY));
    }

    #[test]
    fn a_wrong_guess_hides_no_code() {
        let good = format!("function f() {BODY}");
        for text in [
            // The guess takes the division for a pattern, and so the string for code.
            "x = {} / 2 + '/ () { a(1111111111), b(2222222222), c(3333333333) }'; run(x);",
            "class A extends mix(B) { first; second; third; fourth; fifth; sixth }",
            "function g() { this is no code, though it is long enough to be taken out }",
        ] {
            assert!(assert_same_as_whole(&format!("{good}\n{text}\n{good}")) > 0, "{text}");
        }
    }
}
