//! Shows how far a run of several reviews has got: as a bar on a terminal, and as lines in a log.

use std::sync::{Mutex, PoisonError};

use indicatif::{ProgressBar, ProgressStyle};

use super::console;
use crate::review::scrubbed;

const MOST_LINES: usize = 20;

pub struct Progress {
    bar: ProgressBar,
    /// Held while a line is written, so that the lines count up.
    done: Mutex<usize>,
    all: usize,
}

impl Progress {
    pub fn new(all: usize) -> Self {
        let style = ProgressStyle::with_template("{bar:20} {pos}/{len} {wide_msg}");
        let bar =
            ProgressBar::new(all as u64).with_style(style.unwrap_or(ProgressStyle::default_bar()));
        Self { bar, done: Mutex::new(0), all }
    }

    pub fn during<T>(&self, name: &str, work: impl FnOnce() -> T) -> T {
        self.bar.set_message(scrubbed(name).replace('\n', " "));
        let result = work();
        self.bar.inc(1);
        let mut done = self.done.lock().unwrap_or_else(PoisonError::into_inner);
        *done += 1;
        // A log may be public, so it gets no name.
        let is_told = *done == self.all || done.is_multiple_of(self.all.div_ceil(MOST_LINES));
        if self.bar.is_hidden() && self.all > 1 && is_told {
            console::say(&format!("{done}/{} done", self.all));
        }
        result
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
