//! The first screen.

use super::page::{BOLD, DIM, PLAIN, Page};
use crate::report::overview::{Overview, Row};
use crate::review::Review;

pub fn first_screen(page: &mut Page, review: &Review, overview: &Overview) {
    page.blank();
    super::decision(page, review);
    page.tagged(PLAIN, "  ", &overview.reason);
    if !review.servers.is_empty() {
        rows(page, "What it can do", &overview.can_do);
        rows(page, "What could go wrong", &overview.could_go_wrong);
        conditions(page, overview);
    }
    page.heading("What we could not see");
    overview.unseen.iter().for_each(|line| page.bullet(line));
    page.rule();
}

fn rows(page: &mut Page, heading: &str, rows: &[Row]) {
    page.heading(heading);
    for Row { label, text, tone } in rows {
        page.tagged(tone.map_or(DIM, super::findings::colour), &format!("  {label:<15}"), text);
    }
}

fn conditions(page: &mut Page, overview: &Overview) {
    page.heading(overview.conditions_heading);
    overview.conditions.iter().for_each(|condition| page.bullet(condition));
    if let more @ 1.. = overview.further_conditions.len() {
        page.hang((PLAIN, "  - "), (BOLD, &format!("And {more} more, under \"More to set\".")));
    }
    overview.after.iter().for_each(|line| page.tagged(PLAIN, "  ", line));
}

pub fn further_conditions(page: &mut Page, overview: &Overview) {
    if !overview.further_conditions.is_empty() {
        page.heading("More to set");
        overview.further_conditions.iter().for_each(|condition| page.bullet(condition));
    }
}
