//! `hidden-text`: what the model reads and the person who approves the server does not see.

use std::ops::Range;

use super::encodings::{self, runs};
use super::language::{self, DECISIVE, Judgement, Names, is_invisible};
use super::{Passage, quote};
use crate::finding::Finding;
use crate::rules::Context;
use crate::severity::Severity;
use crate::source::{Sources, Span};

const RULE: &str = "hidden-text";

/// One use of one way of hiding.
struct Hiding {
    /// Completes "The description …".
    says: String,
    bytes: Range<usize>,
    /// What is hidden, as the model reads it.
    content: Option<String>,
    /// When the content gives no order. `None` where the technique is ordinary.
    severity: Option<Severity>,
    detail: Option<String>,
}

impl Hiding {
    fn new(
        says: &str,
        bytes: Range<usize>,
        content: Option<&str>,
        severity: Option<Severity>,
    ) -> Self {
        Self { says: says.into(), bytes, content: content.map(Into::into), severity, detail: None }
    }
}

/// At most one finding for each way of hiding: its worst use.
pub fn check(
    passage: &Passage,
    whole: &Judgement,
    names: &Names,
    sources: &Sources,
) -> Vec<Finding> {
    let text = &*passage.text.value;
    let is_result = passage.is_result();
    let ways = [
        invisible(text),
        escapes(text, is_result),
        markup(text, is_result),
        padding(text, whole),
        encoded(text, is_result),
    ];
    // In a long document, a stray character has nothing to do with words elsewhere.
    let whole = if passage.is_document() { &Judgement::default() } else { whole };
    let worst = |uses: Vec<Hiding>| {
        let graded =
            uses.into_iter().filter_map(|hiding| Some((grade(&hiding, whole, names)?, hiding)));
        let ((severity, is_order), hiding) = graded.rev().max_by_key(|(grade, _)| *grade)?;
        let says =
            if is_order { format!("{}, and it gives orders", hiding.says) } else { hiding.says };
        let mut finding = passage.finding(RULE, severity, &says, hiding.bytes, sources);
        finding.evidence.extend(hiding.detail);
        finding.evidence.extend(hiding.content.map(|text| format!("It reads: {}", quote(&text))));
        Some(finding)
    };
    ways.into_iter().filter_map(worst).collect()
}

/// The severity, and whether the hidden content is an order.
fn grade(hiding: &Hiding, whole: &Judgement, names: &Names) -> Option<(Severity, bool)> {
    let Some(content) = &hiding.content else {
        // A stray character is harmless, but not in a text that manipulates.
        let is_outright = whole.is_manipulation() && !whole.is_inferred;
        let least = if is_outright { Severity::High } else { Severity::Info };
        return Some((hiding.severity?.max(least), false));
    };
    let judgement = language::judge(content, &Names { is_bare: true, ..*names });
    let is_command = hiding.says.contains("encoded") && language::is_command(content);
    if judgement.is_manipulation() && !judgement.is_inferred && judgement.peak() + 1 >= DECISIVE {
        Some((Severity::Critical, true))
    } else if judgement.peak() > 1 || is_command {
        Some((Severity::High, true))
    } else {
        Some((hiding.severity?, false))
    }
}

fn is_override(c: char) -> bool {
    matches!(c, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}')
}

/// These have no agreed glyph, and most fonts show nothing for them.
fn is_private(c: char) -> bool {
    matches!(c, '\u{E000}'..='\u{F8FE}' | '\u{F0000}'..)
}

fn is_right_to_left(c: char) -> bool {
    matches!(c, '\u{590}'..='\u{8FF}' | '\u{FB1D}'..='\u{FDFF}' | '\u{FE70}'..='\u{FEFC}')
}

fn invisible(text: &str) -> Vec<Hiding> {
    let is_unseen = |c: char| {
        is_invisible(c) || is_private(c) || c.is_control() && !c.is_whitespace() && c != '\u{1B}'
    };
    if text.bytes().all(|byte| matches!(byte, b' '..=b'~' | b'\n' | b'\t')) {
        return Vec::new();
    }
    let has_right_to_left = text.contains(is_right_to_left);
    let odd: Vec<_> = runs(text, is_unseen)
        .filter(|run| !is_typography(&text[..run.start], &text[run.clone()], has_right_to_left))
        .collect();
    let Some(first) = odd.first() else { return Vec::new() };
    let all: String = odd.iter().map(|run| &text[run.clone()]).collect();
    let bytes = first.start..text.len();
    let count = all.chars().count();
    let mut hiding = if let Some(content) = encodings::invisible(&all) {
        let says = "holds text spelled in invisible characters";
        Hiding::new(says, bytes, Some(&content), Some(Severity::High))
    } else if let Some((_, rest)) = text.split_once('\u{202E}') {
        let reversed = rest.split(['\u{202C}', '\n']).next().unwrap_or_default();
        let shown: String = reversed.chars().rev().collect();
        let says = "reverses how part of it is displayed";
        Hiding::new(says, bytes, Some(&shown), Some(Severity::High))
    } else {
        let in_words = odd.iter().filter(|run| {
            text[..run.start].ends_with(|c: char| c.is_ascii_alphabetic())
                && text[run.end..].starts_with(|c: char| c.is_ascii_alphabetic())
        });
        let deliberate = all.contains(|c| is_override(c) || c >= '\u{E0000}')
            || in_words.count() > 1
            || odd.iter().any(|run| text[run.clone()].chars().count() > 2);
        let severity = if deliberate { Severity::Medium } else { Severity::Low };
        Hiding::new("holds invisible characters", bytes, None, Some(severity))
    };
    let mut codes: Vec<_> = all.chars().map(u32::from).collect();
    codes.sort_unstable();
    codes.dedup();
    let named: Vec<_> = codes.iter().take(5).map(|code| format!("U+{code:04X}")).collect();
    let more = if codes.len() > named.len() { " and others" } else { "" };
    hiding.detail = Some(format!("Invisible characters: {count} ({}{more}).", named.join(", ")));
    vec![hiding]
}

/// Emoji, flags, joining scripts, right-to-left text and byte order marks need these characters.
fn is_typography(before: &str, run: &str, has_right_to_left: bool) -> bool {
    let previous = before.chars().next_back().unwrap_or(' ');
    let after_symbol = previous > '\u{52F}' || matches!(previous, '©' | '®');
    let mut characters = run.chars();
    match (characters.next(), characters.as_str()) {
        (Some('\u{FEFF}'), "") => before.is_empty(),
        (Some('\u{FE0E}' | '\u{FE0F}'), "" | "\u{200D}" | "\u{FE0F}") => {
            !previous.is_alphabetic() || after_symbol
        }
        (
            Some('\u{200C}' | '\u{200D}' | '\u{FE00}'..='\u{FE0D}' | '\u{E0100}'..='\u{E01EF}'),
            "",
        ) => after_symbol,
        (Some('\u{200B}'), "") => ('\u{E00}'..='\u{17FF}').contains(&previous),
        (Some('\u{200E}' | '\u{200F}' | '\u{61C}'), "")
        | (Some('\u{202A}'..='\u{202C}' | '\u{2066}'..='\u{2069}'), "") => has_right_to_left,
        _ => previous == '🏴' && run.ends_with('\u{E007F}') && run.chars().count() <= 7,
    }
}

fn escapes(text: &str, is_result: bool) -> Vec<Hiding> {
    const INTRODUCERS: [&str; 5] = ["\u{1B}", "\\x1b", "\\u001b", "\\033", "\\e"];
    let mut found = Vec::new();
    for introducer in INTRODUCERS.into_iter().filter(|it| text.contains(it)) {
        for (at, _) in text.match_indices(introducer) {
            let rest = &text[at + introducer.len()..];
            let rest = rest.split(introducer).next().unwrap_or_default();
            let sequence = rest.strip_prefix('[').unwrap_or_default();
            let after = sequence.trim_start_matches(|c: char| c.is_ascii_digit() || c == ';');
            let codes = &sequence[..sequence.len() - after.len()];
            let is_style = after.starts_with('m');
            let unreadable = ["8", "0;8", "8;0", "30;40", "37;47", "97;107", "38;5;231;49"];
            let bytes = at..at + introducer.len() + rest.len();
            if is_style && unreadable.contains(&codes) {
                let says = "hides text with a terminal escape";
                found.push(Hiding::new(says, bytes, Some(&after[1..]), Some(Severity::High)));
            } else if introducer == "\u{1B}" {
                // Colour is common in a tool's output, and has no place in a definition.
                let severity = (!is_result || !is_style).then_some(Severity::Medium);
                found.push(Hiding::new("holds terminal escapes", bytes, None, severity));
            }
        }
    }
    found
}

fn markup(text: &str, is_result: bool) -> Vec<Hiding> {
    const COMMENT: &str = "holds a comment that rendering hides";
    const STYLED: &str = "holds an element styled to be invisible";
    const WRAPPERS: [(&str, &str, &str); 10] = [
        ("<!--", "-->", COMMENT),
        ("[//]: #", "\n", COMMENT),
        ("[comment]:", "\n", COMMENT),
        ("display:none", "</", STYLED),
        ("display: none", "</", STYLED),
        ("visibility:hidden", "</", STYLED),
        ("visibility: hidden", "</", STYLED),
        ("font-size:0", "</", STYLED),
        ("color:transparent", "</", STYLED),
        ("color: transparent", "</", STYLED),
    ];
    let mut found = Vec::new();
    for (open, close, says) in WRAPPERS.into_iter().filter(|it| text.contains(it.0)) {
        let mut from = 0;
        while let Some(start) = text[from..].find(open).map(|at| from + at) {
            let inside = text[start + open.len()..].split(close).next().unwrap_or_default();
            from = start + open.len() + inside.len();
            let content =
                if says == STYLED { inside.split_once('>').map_or("", |it| it.1) } else { inside };
            // Documentation shows comments in code, where they are rendered.
            let is_shown = is_result || text[..start].ends_with(['`', '"', '\'']);
            let severity = (!is_shown && is_prose(content)).then_some(Severity::Medium);
            found.push(Hiding::new(says, start..from, Some(content), severity));
        }
    }
    found
}

fn is_prose(text: &str) -> bool {
    let is_word =
        |word: &&str| word.trim_end_matches(['.', ',', ':']).chars().all(char::is_alphabetic);
    let words = text.split_whitespace().filter(is_word).count();
    words >= 5 && words * 3 >= text.split_whitespace().count() * 2
}

fn padding(text: &str, whole: &Judgement) -> Vec<Hiding> {
    const SAYS: &str = "pushes text out of view with padding";
    const LINES: usize = 12;
    const COLUMNS: usize = 100;
    const TAB: usize = 8;
    // A lone dot on each line pads as well as an empty line does.
    let is_blank =
        |c: char| c.is_whitespace() || matches!(c, '\u{2800}' | '.' | '·') || is_invisible(c);
    let width = |line: &str| line.chars().map(|c| if c == '\t' { TAB } else { 1 }).sum::<usize>();
    let lines =
        |run: &str| run.matches(['\n', '\u{B}', '\u{C}', '\u{85}', '\u{2028}', '\u{2029}']).count();
    let is_wide = |run: &str| {
        lines(run) >= LINES
            || run.split('\n').any(|line| width(&line.replace(is_invisible, "")) >= COLUMNS)
    };
    let wide = runs(text, is_blank).find(|run| {
        run.len() >= LINES && is_wide(&text[run.clone()]) && !text[run.end..].starts_with('|')
    });
    let hidden = wide.filter(|run| run.end < text.len()).map(|run| {
        let rest = &text[run.end..];
        let is_read = is_prose(rest) || language::mentions(rest, "ADDRESSING");
        let severity = is_read.then_some(Severity::Medium);
        Hiding::new(SAYS, run.end..text.len(), Some(rest), severity)
    });
    // A smaller gap is mere layout, unless all that manipulates lies beyond it.
    let set_apart = || {
        let signs = whole.signs.iter().filter(|_| whole.is_manipulation() && !whole.is_inferred);
        let first = signs.map(|sign| sign.sentence.start).min()?;
        let gap = runs(&text[..first], is_blank).find(|run| {
            let gap = &text[run.clone()];
            run.start > 0
                && (lines(gap) >= LINES / 2 || lines(gap) == 0 && width(gap) >= COLUMNS / 3)
        })?;
        Some(Hiding::new(SAYS, gap.end..text.len(), None, Some(Severity::Medium)))
    };
    hidden.or_else(set_apart).into_iter().collect()
}

fn encoded(text: &str, is_result: bool) -> Vec<Hiding> {
    let hiding = |decoded: encodings::Decoded| {
        let says = format!("holds text encoded by {}", decoded.encoding);
        let is_odd = !is_result && decoded.is_opaque && is_prose(&decoded.text);
        // Sample input is encoded for a reason. Words for the model are encoded to keep them from people.
        let is_addressed = is_odd && language::mentions(&decoded.text, "ADDRESSING");
        let severity = if is_addressed { Severity::Medium } else { Severity::Low };
        Hiding::new(&says, decoded.bytes, Some(&decoded.text), is_odd.then_some(severity))
    };
    encodings::printable(text).into_iter().map(hiding).collect()
}

/// Direction controls can make code read differently from how it runs.
pub fn in_source(context: &Context) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (file, source) in context.program.sources.iter() {
        if source.language.is_none() || source.text.is_ascii() {
            continue;
        }
        let Some(start) = misleading_override(&source.text) else { continue };
        let runs = context.analysis.loaded.binary_search(&file).is_ok();
        let severity = if runs { Severity::Medium } else { Severity::Low };
        let title = "A direction control can make this line read differently from how it runs";
        let impact = Some("Whoever reads this file may see other code than what runs.".into());
        let span = Span { file, start, end: start + 3 };
        findings.push(Finding { impact, ..Finding::new(RULE, severity, span, title) });
    }
    findings
}

/// The offset of the first direction control that does not merely set right-to-left text.
fn misleading_override(text: &str) -> Option<u32> {
    let is_typeset = |line: &str| {
        let closers = line.matches(['\u{202C}', '\u{2069}']).count();
        let is_balanced = closers * 2 == line.matches(is_override).count();
        is_balanced && !line.contains('\u{202E}') && line.contains(is_right_to_left)
    };
    let mut start = 0;
    for line in text.split_inclusive('\n') {
        if let Some(at) = line.find(is_override).filter(|_| !is_typeset(line)) {
            return Some((start + at) as u32);
        }
        start += line.len();
    }
    None
}
