//! Lowers each file at most once, out of the review's budget.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock, PoisonError};

use rustc_hash::FxHashMap;

use super::own;
use super::stow::stow;
use crate::budget::Account;
use crate::ir::Module;
use crate::lang;
use crate::load::Target;
use crate::source::{FileId, Language};
use crate::syntax;

const ACCOUNTS: [Account; 2] = [Account::Parsing, Account::Memory];

/// Trimming takes time, so it starts once this much is held. It changes nothing that is counted.
const UNTRIMMED_BYTES: u64 = 24 << 20;

#[derive(Default)]
pub struct Lowered {
    /// By file. Each has been paid for.
    slots: Vec<OnceLock<Module>>,
    /// What another version made of the same text. It is paid for as if it were lowered anew, so
    /// that a version's review does not depend on its neighbours.
    spare: Mutex<FxHashMap<FileId, Module>>,
    bytes: AtomicU64,
}

impl Lowered {
    /// For another version, given each unchanged file's number here and there.
    pub fn carried_over(mut self, unchanged: &[(FileId, FileId)]) -> Self {
        let module = |(old, new): &(FileId, FileId)| {
            Some((*new, self.slots.get_mut(old.0 as usize)?.take().filter(|it| !it.is_left_out)?))
        };
        Self { spare: Mutex::new(unchanged.iter().filter_map(module).collect()), ..Self::default() }
    }

    /// Must be called once further files have been read.
    pub(super) fn fit(&mut self, target: &Target) {
        self.slots.resize_with(target.sources.iter().count(), OnceLock::new);
    }

    pub(super) fn get(&self, id: FileId) -> Option<&Module> {
        self.slots.get(id.0 as usize)?.get()
    }

    pub(super) fn lower(&self, target: &Target, id: FileId) -> Option<&Module> {
        let (file, budget) = (&target.sources[id], &target.budget);
        let language = file.language?;
        Some(self.slots.get(id.0 as usize)?.get_or_init(|| {
            if let Some(account) = ACCOUNTS.into_iter().find(|it| budget.left(*it) == 0) {
                budget.leave_out(account, &file.path);
                return lang::left_out(id, language);
            }
            let (module, costs) = self.make(target, id, language);
            ACCOUNTS.into_iter().zip(costs).for_each(|(it, cost)| budget.spend(it, cost));
            if module.is_left_out {
                budget.leave_out(Account::Memory, &file.path);
            }
            module
        }))
    }

    /// If the budget does not cover all, small files and those that use MCP are the ones to have.
    pub(super) fn lower_all(&self, target: &Target, files: &[FileId]) {
        let sources = &target.sources;
        let pending = files.iter().filter(|id| self.get(**id).is_none());
        let mut pending: Vec<_> =
            pending.filter_map(|id| Some((*id, sources[*id].language?))).collect();
        pending.sort_by_cached_key(|(id, _)| {
            (!own::mentions_sdk(&sources[*id]), sources[*id].text.len())
        });
        for group in pending.chunk_by(|a, b| is_large(target, a.0) == is_large(target, b.0)) {
            // Large files go one at a time, so that more cores do not mean more memory.
            if !is_large(target, group[0].0) {
                let make = |&(id, language): &_| self.make(target, id, language);
                for module in target.budget.each(ACCOUNTS, group, make) {
                    self.slots[module.file.0 as usize].get_or_init(|| module);
                }
            }
            group.iter().for_each(|(id, _)| _ = self.lower(target, *id));
        }
    }

    fn make(&self, target: &Target, id: FileId, language: Language) -> (Module, [u64; 2]) {
        let room = if is_large(target, id) { target.budget.room() } else { u64::MAX };
        let spare = self.spare.lock().unwrap_or_else(PoisonError::into_inner).remove(&id);
        let spare = spare.filter(|it| it.operations * syntax::BYTES_PER_OPERATION < room);
        let (file, trims) =
            (&target.sources[id], room < u64::MAX || self.bytes.load(Relaxed) > UNTRIMMED_BYTES);
        // One that keeps its number stays the very same, by which summaries know their code.
        let spare =
            spare.and_then(|mut it| (it.file == id || stow(&mut it, id, trims)).then_some(it));
        let module = spare.unwrap_or_else(|| {
            let mut module = lang::lower_within(id, file, language, room);
            stow(&mut module, id, trims);
            module
        });
        let strings = if module.body.is_empty() { 0 } else { file.text.len() as u64 };
        // The allocator rounds each block up.
        let bytes = module.bytes / 8 * 9 + strings;
        self.bytes.fetch_add(bytes, Relaxed);
        let costs = [module.operations, bytes];
        (module, costs)
    }
}

fn is_large(target: &Target, file: FileId) -> bool {
    target.sources[file].text.len() > syntax::LARGE_BYTES
}
