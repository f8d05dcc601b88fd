//! Lines of styled text that fit a width.

use std::fmt::Write;

use anstyle::{AnsiColor, Style};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::report::defuse;
use crate::review::Excerpt;

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const RED: Style = AnsiColor::Red.on_default().bold();
pub const YELLOW: Style = AnsiColor::Yellow.on_default().bold();
pub const GREEN: Style = AnsiColor::Green.on_default().bold();
pub const CYAN: Style = AnsiColor::Cyan.on_default();

pub struct Page {
    pub text: String,
    width: usize,
}

impl Page {
    pub fn new(width: usize) -> Self {
        Self { text: String::new(), width }
    }

    pub fn blank(&mut self) {
        if !self.text.is_empty() && !self.text.ends_with("\n\n") {
            self.text.push('\n');
        }
    }

    pub fn rule(&mut self) {
        self.blank();
        self.line(&[(DIM, &"─".repeat(self.width))]);
    }

    pub fn heading(&mut self, text: &str) {
        self.blank();
        self.paragraph(BOLD, text);
    }

    pub fn paragraph(&mut self, style: Style, text: &str) {
        self.hang((PLAIN, ""), (style, text));
    }

    /// Plain text after a lead that stands out.
    pub fn tagged(&mut self, style: Style, lead: &str, text: &str) {
        self.hang((style, lead), (PLAIN, text));
    }

    pub fn bullet(&mut self, text: &str) {
        self.hang((PLAIN, "  - "), (PLAIN, text));
    }

    pub fn field(&mut self, label: &str, text: &str) {
        self.hang((DIM, &format!("  {label:<13}")), (PLAIN, text));
    }

    /// Wraps the text, with later lines indented past the lead.
    pub fn hang(&mut self, lead: (Style, &str), text: (Style, &str)) {
        self.hang_with(lead, &" ".repeat(lead.1.width()), text);
    }

    fn hang_with(&mut self, lead: (Style, &str), indent: &str, (style, text): (Style, &str)) {
        let text = defuse(&text.split_whitespace().collect::<Vec<_>>().join(" "));
        let room = self.width.saturating_sub(lead.1.width()).max(20);
        for (index, line) in textwrap::wrap(&text, wrapping(room)).iter().enumerate() {
            let lead = if index == 0 { lead } else { (DIM, indent) };
            self.line(&[lead, (style, line)]);
        }
    }

    /// One line as it is, without wrapping.
    pub fn line(&mut self, parts: &[(Style, &str)]) {
        let plain: String = parts.iter().map(|(_, text)| *text).collect();
        let plain = plain.replace('\n', " ");
        let defused = defuse(&plain);
        if defused != plain {
            self.text.push_str(&defused);
        } else {
            for &(style, text) in parts {
                let style = if text.trim().is_empty() { PLAIN } else { style };
                let _ = write!(self.text, "{style}{}{style:#}", text.replace('\n', " "));
            }
        }
        self.text.push('\n');
    }

    /// A line that a patch removes, which has a number, or adds. It is wrapped, never cut.
    pub fn changed_line(&mut self, number: Option<u32>, text: &str) {
        let (lead, colour) = match number {
            Some(number) => (format!("{number:>6} - "), AnsiColor::Red),
            None => (format!("{:6} + ", ""), AnsiColor::Green),
        };
        let (style, indent) = (colour.on_default(), " ".repeat(lead.width() + 4));
        let options = wrapping(self.width.max(40)).initial_indent(&lead).subsequent_indent(&indent);
        for line in textwrap::wrap(&text.trim_end().replace('\t', "    "), options) {
            self.line(&[(style, &line)]);
        }
    }

    /// A numbered line of source, with its marked part underlined and labelled.
    pub fn excerpt(&mut self, line: u32, excerpt: &Excerpt, label: &str, style: Style) {
        let number = format!("{line:>6} │ ");
        let gutter = format!("{:>width$}", "│ ", width = number.width());
        let room = self.width.saturating_sub(number.width()).max(20);
        let rest = excerpt.marked.width() + excerpt.after.width();
        let before = tail(&excerpt.before, room.saturating_sub(rest).max(room / 3));
        let marked = head(&excerpt.marked, room.saturating_sub(before.width()));
        let after = head(&excerpt.after, room.saturating_sub(before.width() + marked.width()));
        let marked = if after.is_empty() { marked.trim_end() } else { &marked };
        self.line(&[(DIM, &number), (PLAIN, &before), (BOLD, marked), (PLAIN, &after)]);

        let underline =
            format!("{}{}", " ".repeat(before.width()), "^".repeat(marked.width().max(1)));
        if label.is_empty() {
            self.line(&[(DIM, &gutter), (style, &underline)]);
        } else if underline.width() + 1 + label.width() <= room {
            self.line(&[(DIM, &gutter), (style, &format!("{underline} {label}"))]);
        } else {
            self.line(&[(DIM, &gutter), (style, &underline)]);
            let shift = before.width().min(room.saturating_sub(label.width()));
            let indent = format!("{gutter}{}", " ".repeat(shift));
            self.hang_with((DIM, &indent), &indent, (style, label));
        }
    }
}

pub fn wrapping<'a>(width: usize) -> textwrap::Options<'a> {
    textwrap::Options::new(width)
        .word_separator(textwrap::WordSeparator::AsciiSpace)
        .word_splitter(textwrap::WordSplitter::NoHyphenation)
}

/// The start of the text that fits, with an ellipsis if that is not all of it.
pub fn head(text: &str, room: usize) -> String {
    if text.width() <= room {
        return text.into();
    }
    let mut used = 1;
    let kept = text.chars().take_while(|character| {
        // A selector widens the symbol before it.
        used += character.width().unwrap_or(0) + usize::from(*character == '\u{FE0F}');
        used <= room
    });
    kept.chain((room > 0).then_some('…')).collect()
}

fn tail(text: &str, room: usize) -> String {
    if text.width() <= room {
        return text.into();
    }
    head(&text.chars().rev().collect::<String>(), room).chars().rev().collect()
}
