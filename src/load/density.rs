//! What it costs to parse a manifest, a lockfile or another document, and to keep the result.

use super::{Target, paths};
use crate::budget::Account;
use crate::source::SourceFile;

/// With more values, parsing one document would take about a gigabyte.
const MAX_VALUES: u64 = 2_000_000;
/// What a value takes while it is parsed, and what is kept for each that the budget counts.
const BYTES_WHILE_PARSED: u64 = 400;
const BYTES_KEPT: u64 = 50;
/// A whole document is kept, and of a lockfile only what it resolves.
const WHOLE: u64 = 3;
const PACKAGE: u64 = 12;

pub fn is_too_dense(text: &str) -> bool {
    text.len() as u64 > MAX_VALUES && values_in(text) > MAX_VALUES
}

fn values_in(text: &str) -> u64 {
    text.bytes().filter(|byte| matches!(byte, b',' | b'[' | b'{' | b'.' | b'\n')).count() as u64
}

impl Target {
    pub(super) fn affords_document(&self, file: &SourceFile) -> bool {
        let values = match file.language {
            None => values_in(&file.text),
            Some(_) if paths::name(&file.path) == "setup.py" => file.text.len() as u64 / 2,
            Some(_) => file.text.split_once("# /// script\n").map_or(0, |it| values_in(it.1)),
        };
        values == 0 || self.affords_parsing(file, values, WHOLE)
    }

    /// A saved `tools/list` result, which has no limit of its own.
    pub fn affords_list(&self, file: &SourceFile) -> bool {
        let fits = values_in(&file.text) * BYTES_WHILE_PARSED * 2 <= self.budget.room();
        if !fits {
            self.budget.leave_out(Account::Memory, &file.path);
        }
        fits
    }

    pub(super) fn affords_lockfile(&self, file: &SourceFile) -> bool {
        self.affords_parsing(file, values_in(&file.text), 1)
    }

    /// A dense lockfile resolves to more than its values would let one expect.
    pub(super) fn pay_for_packages(&self, count: usize) {
        self.budget.spend(Account::Documents, count as u64 * PACKAGE);
        self.budget.spend(Account::Memory, count as u64 * PACKAGE * BYTES_KEPT);
    }

    fn affords_parsing(&self, file: &SourceFile, values: u64, weight: u64) -> bool {
        if file.language.is_none() && values > MAX_VALUES {
            // The parser refuses it, and says so.
            return true;
        } else if values * BYTES_WHILE_PARSED > self.budget.room() {
            self.budget.leave_out(Account::Memory, &file.path);
            return false;
        }
        self.affords_values(&file.path, values * weight + file.text.len() as u64 / BYTES_KEPT)
    }

    pub(super) fn affords_values(&self, path: &str, values: u64) -> bool {
        let is_paid = self.budget.afford(Account::Documents, values, path);
        self.budget.spend(Account::Memory, if is_paid { values * BYTES_KEPT } else { 0 });
        is_paid
    }
}
