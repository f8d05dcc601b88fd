//! The table of a config's entries, and what is wrong in the config itself.

use anstyle::Style as Colour;
use unicode_width::UnicodeWidthStr;

use super::findings::colour;
use super::page::{BOLD, DIM, PLAIN, Page, YELLOW};
use crate::gap::Weight;
use crate::report::entries::{ConfigRead, Row};
use crate::report::{Style, words};
use crate::review::{Finding, Gap};
use crate::severity::Severity;

/// A longer name gets a line to itself.
const WIDEST_NAME: usize = 18;
const GAP: &str = "  ";

pub fn entries(configs: &[ConfigRead], rows: &[Row], style: Style) -> String {
    let page = &mut Page::new(style.width);
    match (rows, configs) {
        ([], []) => page.paragraph(
            BOLD,
            "No client's config was found in its usual place. Name one as the target.",
        ),
        ([], _) => page.paragraph(BOLD, "No MCP server is configured."),
        _ => table(page, rows, configs.len() > 1, style.width),
    }
    remarks(page, rows, style.verbose);
    serious_flaws(page, rows);
    let excuses =
        rows.iter().filter_map(|row| Some(format!("`{}`: {}", row.cells.target, row.excuse()?)));
    let gaps =
        rows.iter().filter_map(|row| row.review.zip(row.entry)).flat_map(|(review, entry)| {
            let is_extra =
                move |it: &&Gap| it.weight == Weight::Open && it.path == entry.location.path;
            let first = review.gaps.iter().find(|it| it.blocking && entry.not_reviewed.is_none());
            let first = first.map(|it| format!("`{}`: {}", entry.name, words::gap(it)));
            first
                .into_iter()
                .chain(review.gaps.iter().filter(is_extra).map(|it| words::sentence(&it.reason)))
        });
    list(page, "Not reviewed", excuses.chain(gaps));
    let read = configs.iter().map(|config| {
        let client = config.client.map(|it| format!("{it}, ")).unwrap_or_default();
        format!("{} ({client}{})", config.path, words::count(config.entries, "server"))
    });
    list(page, "Read", read);
    if !style.verbose && !rows.is_empty() {
        page.blank();
        page.paragraph(DIM, "--verbose also prints each server's review. --format policy prints the controls as settings.");
    }
    std::mem::take(&mut page.text)
}

fn list(page: &mut Page, heading: &str, lines: impl Iterator<Item = String>) {
    for (at, line) in lines.enumerate() {
        if at == 0 {
            page.heading(heading);
        }
        page.bullet(&line);
    }
}

fn table(page: &mut Page, rows: &[Row], names_configs: bool, width: usize) {
    let names = rows.iter().map(|it| it.cells.target.width()).filter(|it| *it <= WIDEST_NAME);
    let versions =
        rows.iter().filter_map(|it| Some(it.cells.version.as_ref()?.width().min(WIDEST_NAME)));
    let name = names.chain(versions).fold("Server".len(), usize::max);
    let decisions =
        rows.iter().map(|it| it.cells.decision.map_or("not reviewed", words::decision).len());
    let decision = decisions.fold("(incomplete)".len(), usize::max);
    let rest = width.saturating_sub(name + decision + 3 * GAP.len()).max(30);
    let widths = [name, decision, rest * 2 / 5, rest - rest * 2 / 5];
    line(
        page,
        widths,
        ["Server", "Decision", "Powers", "What to change"].map(|it| (BOLD, it.into())),
    );
    let projects = Vec::from_iter(rows.iter().filter_map(|it| Some(&it.entry?.project)));
    let has_parts = names_configs || projects.windows(2).any(|it| it[0] != it[1]);
    let mut last_config = None;
    for row in rows {
        let config = row.entry.map(|it| (&it.location.path, &it.project));
        let is_new = has_parts && config != last_config;
        if let Some((path, project)) = config.filter(|_| is_new) {
            let project =
                project.as_deref().filter(|it| *it != ".").map(|it| format!(", for {it}"));
            page.blank();
            page.paragraph(DIM, &format!("{path}{}", project.unwrap_or_default()));
        }
        last_config = config;
        let (cells, dash) = (&row.cells, || "-".to_owned());
        let is_long = cells.target.width() > name;
        if is_long {
            page.paragraph(PLAIN, &cells.target);
        }
        let name = if is_long { "" } else { &cells.target };
        line(
            page,
            widths,
            [
                (PLAIN, format!("{name}\n{}", cells.version.as_deref().unwrap_or_default())),
                (cells.decision.map_or(YELLOW, super::decision_colour), row.outcome()),
                (PLAIN, cells.powers_in_words().unwrap_or_else(dash)),
                (PLAIN, cells.what_to_change.clone().unwrap_or_else(dash)),
            ],
        );
    }
}

/// One row, each cell wrapped in its column.
fn line(page: &mut Page, widths: [usize; 4], cells: [(Colour, String); 4]) {
    let wrapped = Vec::from_iter(
        cells
            .iter()
            .zip(widths)
            .map(|((_, text), width)| textwrap::wrap(text.trim(), super::page::wrapping(width))),
    );
    for at in 0..wrapped.iter().map(Vec::len).max().unwrap_or_default() {
        let used = wrapped.iter().rposition(|lines| lines.len() > at).unwrap_or_default();
        let padded = Vec::from_iter((0..=used).map(|column| {
            let text = wrapped[column].get(at).map_or("", |it| it);
            let room = if column == used {
                0
            } else {
                widths[column].saturating_sub(text.width()) + GAP.len()
            };
            format!("{text}{:room$}", "")
        }));
        page.line(&Vec::from_iter(cells.iter().zip(&padded).map(|(cell, text)| (cell.0, &**text))));
    }
}

fn remarks(page: &mut Page, rows: &[Row], verbose: bool) {
    let mut remarks = Vec::from_iter(rows.iter().flat_map(Row::remarks));
    remarks.retain(|it| verbose || it.severity > Severity::Info);
    remarks.sort_by_key(|it| std::cmp::Reverse((it.severity, !it.advice)));
    if !remarks.is_empty() {
        page.heading("In the config");
    }
    // The table says what to pin, and nearly every entry has this.
    let is_folded = |it: &Finding| !verbose && it.rule == "unpinned-launch";
    let unpinned = Vec::from_iter(
        rows.iter().filter(|it| it.remarks().any(is_folded)).map(|it| &it.cells.target),
    );
    for finding in remarks.into_iter().filter(|it| !is_folded(it)) {
        headline(page, finding, "");
        if finding.severity >= Severity::Medium && !finding.advice {
            let details = finding.evidence.iter().chain([&finding.fix]);
            details.for_each(|text| page.hang((PLAIN, &" ".repeat(12)), (DIM, text)));
        }
    }
    if !unpinned.is_empty() {
        let text = format!("No fixed version for {} (unpinned-launch)", words::names(unpinned, 12));
        page.tagged(DIM, &format!("  {:<10}", "advice"), &text);
    }
}

/// The findings that fail the gate must be in view without `--verbose`.
fn serious_flaws(page: &mut Page, rows: &[Row]) {
    const MOST: usize = 3;
    let mut has_heading = false;
    for (row, review) in rows.iter().filter_map(|row| Some((row, row.review?))) {
        let is_own = |it: &&Finding| {
            it.leads() && row.entry.is_none_or(|entry| entry.change_for(it).is_none())
        };
        let flaws = Vec::from_iter(review.failing().filter(is_own));
        if !flaws.is_empty() && !std::mem::replace(&mut has_heading, true) {
            page.heading("In the servers");
        }
        flaws
            .iter()
            .take(MOST)
            .for_each(|it| headline(page, it, &format!("`{}`: ", row.cells.target)));
        if flaws.len() > MOST {
            page.hang((PLAIN, &" ".repeat(12)), (DIM, &format!("and {} more", flaws.len() - MOST)));
        }
    }
}

fn headline(page: &mut Page, finding: &Finding, lead: &str) {
    let (status, place) = (words::status(finding.status), words::place(&finding.location));
    let text = format!("{lead}{} ({}, {status}, {place})", finding.title, finding.rule);
    page.tagged(
        colour(finding.severity),
        &format!("  {:<10}", finding.severity.to_string()),
        &text,
    );
}
