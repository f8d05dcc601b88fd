//! The bound on a whole review. It counts steps and bytes, never time, so that results repeat.
//!
//! Each kind of cost has an account, so that costly files of one kind leave the other stages their
//! share. What is left is asked only where work goes in order, or through [`Budget::each`].

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;

use crate::gap::{Gap, Weight};

const REMEDY: &str = "Review a smaller folder, or raise the budget with `--budget`";
/// What an account left out is named this many times, and then counted.
const MOST_NAMED: usize = 10;
/// What is held, together with what one stage needs for a while.
const PEAK_BYTES: u64 = 1200 << 20;
/// A stage has these however much is held.
const LEAST_ROOM: u64 = 250 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Account {
    /// Bytes of text, lowered code and parsed documents.
    Memory,
    /// Operations of the parsers.
    Parsing,
    /// Values in manifests, lockfiles and source maps.
    Documents,
    /// Steps of all evaluations.
    Evaluation,
    /// Steps of the ledger.
    Ledger,
    /// Bytes of text whose wording is judged.
    Prose,
    /// Bytes of the credentials that are found.
    Secrets,
    /// The places, tools and sentences that findings and gaps name.
    Report,
}

/// Each account's limit, its name, and what is said of whatever it could not pay for.
const ACCOUNTS: [(Account, u64, &str, &str); 8] = [
    (Account::Memory, 750 << 20, "memory", "not analysed in full"),
    (Account::Parsing, 60_000_000, "parsing", "not analysed"),
    (Account::Documents, 8_000_000, "manifests", "not read"),
    (Account::Evaluation, 64_000_000, "evaluation", "not evaluated in full"),
    (Account::Ledger, 60_000_000, "the ledger", "not checked for sinks that evaluation missed"),
    (Account::Prose, 32 << 20, "prose", "some of its text was not judged"),
    (Account::Secrets, 2 << 20, "secrets", "not searched in full for secrets"),
    (Account::Report, 200_000, "the report", "its least serious findings or gaps are not listed"),
];

#[derive(Debug)]
pub struct Budget {
    factor: f64,
    spent: [AtomicU64; ACCOUNTS.len()],
    left_out: Mutex<BTreeMap<Account, BTreeSet<String>>>,
}

impl Default for Budget {
    fn default() -> Self {
        Self { factor: 1.0, spent: Default::default(), left_out: Mutex::default() }
    }
}

impl Budget {
    /// Multiplies every limit.
    pub fn scale(&mut self, factor: f64) {
        self.factor = factor;
    }

    pub fn scaled(&self, limit: u64) -> u64 {
        (limit as f64 * self.factor) as u64
    }

    /// For a limit on one piece of work, which a smaller budget leaves as it is.
    pub fn raised(&self, limit: u64) -> u64 {
        self.scaled(limit).max(limit)
    }

    pub fn limit(&self, account: Account) -> u64 {
        self.scaled(ACCOUNTS[account as usize].1)
    }

    fn spent(&self, account: Account) -> u64 {
        self.spent[account as usize].load(Relaxed)
    }

    pub fn left(&self, account: Account) -> u64 {
        self.limit(account).saturating_sub(self.spent(account))
    }

    /// Whether three quarters of every account are left.
    pub fn is_ample(&self) -> bool {
        ACCOUNTS.iter().all(|(account, ..)| self.spent(*account) <= self.limit(*account) / 4)
    }

    /// The bytes that a stage may use and then give back.
    pub fn room(&self) -> u64 {
        // What is held lies in pages that it fills only in part.
        let free = self.scaled(PEAK_BYTES).saturating_sub(self.spent(Account::Memory) / 4 * 5);
        free.max(self.scaled(LEAST_ROOM))
    }

    /// For a cost that is known only afterwards.
    pub fn spend(&self, account: Account, amount: u64) {
        self.spent[account as usize].fetch_add(amount, Relaxed);
    }

    /// Pays for some work on a file, or else notes that it was left out.
    pub fn afford(&self, account: Account, amount: u64, path: &str) -> bool {
        let fits = amount <= self.left(account);
        if fits {
            self.spend(account, amount);
        } else {
            self.leave_out(account, path);
        }
        fits
    }

    /// Works in parallel, and gives the results of those first items that one thread would have
    /// started before an account was used up. `work` also says what each account is to pay.
    pub fn each<T: Sync, R: Send, const N: usize>(
        &self,
        accounts: [Account; N],
        items: &[T],
        work: impl Fn(&T) -> (R, [u64; N]) + Sync,
    ) -> Vec<R> {
        let guesses = accounts.map(|it| (self.left(it), AtomicU64::new(0)));
        let may_start = |_: &_| guesses.iter().all(|(left, spent)| spent.load(Relaxed) < *left);
        let run = |(at, item)| {
            let (result, costs) = work(item);
            guesses.iter().zip(costs).for_each(|(it, cost)| _ = it.1.fetch_add(cost, Relaxed));
            (at, result, costs)
        };
        let mut done: Vec<(usize, R, _)> =
            items.iter().enumerate().take_while(may_start).fuse().par_bridge().map(run).collect();
        done.sort_unstable_by_key(|(at, ..)| *at);
        let pay = |(_, result, costs): (usize, R, [u64; N])| {
            accounts.iter().all(|it| self.left(*it) > 0).then(|| {
                accounts.into_iter().zip(costs).for_each(|(it, cost)| self.spend(it, cost));
                result
            })
        };
        done.into_iter().map_while(pay).collect()
    }

    /// The empty path is the target as a whole.
    pub fn leave_out(&self, account: Account, path: &str) {
        let mut left_out = self.left_out.lock().unwrap_or_else(PoisonError::into_inner);
        left_out.entry(account).or_default().insert(path.to_owned());
    }

    /// All that was left out.
    pub fn gaps(&self) -> Vec<Gap> {
        let mut gaps = Vec::new();
        for (account, paths) in &*self.left_out.lock().unwrap_or_else(PoisonError::into_inner) {
            gaps.extend(paths.iter().take(MOST_NAMED).map(|path| account.gap(path)));
            if let Some(more @ 1..) = paths.len().checked_sub(MOST_NAMED) {
                let gap = account.gap("");
                gaps.push(Gap { reason: format!("{more} more files: {}", gap.reason), ..gap });
            }
        }
        gaps
    }

    /// A line for each account.
    pub fn statement(&self) -> String {
        let line = |(account, _, name, _): &(Account, u64, &str, &str)| {
            format!("{name}: {} of {}\n", self.spent(*account), self.limit(*account))
        };
        ACCOUNTS.iter().map(line).collect()
    }
}

impl Account {
    pub fn gap(self, path: &str) -> Gap {
        let (_, _, name, loss) = ACCOUNTS[self as usize];
        let reason = format!("{loss}, since the review's budget for {name} ran out");
        let hides_surface = matches!(self, Self::Memory | Self::Parsing | Self::Evaluation);
        Gap { hides_surface, ..Gap::new(path, Weight::Blocking, reason, REMEDY) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn accounts_are_listed_in_their_order() {
        assert!(ACCOUNTS.iter().enumerate().all(|(at, it)| it.0 as usize == at));
    }

    #[test]
    fn any_number_of_threads_stops_where_one_would() {
        for threads in [1, 8] {
            let budget = Budget::default();
            let cost = budget.limit(Account::Report) / 100;
            let items = Vec::from_iter(0..10_000);
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            let done = pool.install(|| budget.each([Account::Report], &items, |it| (*it, [cost])));
            assert_eq!(done, items[..100]);
            assert_eq!(budget.spent(Account::Report), 100 * cost);
        }
    }
}
