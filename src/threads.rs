//! The threads that analysis runs on.

use crate::error::Error;

/// Lowering and evaluation recurse over the target's code. Pages that are not used cost no memory.
/// Frames are several times larger in a build that is not optimised.
const STACK_BYTES: usize = if cfg!(debug_assertions) { 256 << 20 } else { 128 << 20 };

/// Runs `work`, and whatever it does in parallel, on threads with deep stacks.
pub fn with_deep_stacks<T: Send>(
    work: impl FnOnce() -> Result<T, Error> + Send,
) -> Result<T, Error> {
    // With 0, rayon chooses.
    pool(0)?.install(work)
}

pub fn pool(threads: usize) -> Result<rayon::ThreadPool, Error> {
    let wanted = || std::thread::available_parallelism().map_or(1, usize::from).max(threads);
    let threads = most_threads().filter(|most| *most < wanted()).unwrap_or(threads);
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK_BYTES).build();
    pool.map_err(|error| Error::Threads(error.to_string()))
}

/// Under `ulimit -v` a stack counts in full, so stacks get at most an eighth of the limit.
fn most_threads() -> Option<usize> {
    let limits = std::fs::read_to_string("/proc/self/limits").ok()?;
    let line = limits.lines().find_map(|line| line.strip_prefix("Max address space"))?;
    let bytes: usize = line.split_whitespace().next()?.parse().ok()?;
    Some((bytes / 8 / STACK_BYTES).max(1))
}
