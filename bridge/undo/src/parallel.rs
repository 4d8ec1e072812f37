//! Spreads work on files over threads.

use std::{
    num::NonZero,
    sync::{LazyLock, Mutex},
    thread,
};

use anyhow::Result;
use dexly_base::process::lock;

const THREAD_LIMIT: usize = 8;

static THREADS: LazyLock<usize> =
    LazyLock::new(|| thread::available_parallelism().map_or(1, NonZero::get).min(THREAD_LIMIT));

/// Items are started in their order, and none after a failure. The results come in any order.
pub fn map<T: Send, R: Send>(items: Vec<T>, work: impl Fn(T) -> Result<R> + Sync) -> Result<Vec<R>> {
    let threads = THREADS.min(items.len());
    let queue = Mutex::new(items.into_iter());
    let next = || lock(&queue).next();
    let run = || -> Result<Vec<R>> {
        let results: Result<_> = std::iter::from_fn(next).map(&work).collect();
        results.inspect_err(|_| *lock(&queue) = Vec::new().into_iter())
    };
    thread::scope(|scope| {
        let others: Vec<_> = (1..threads).map(|_| scope.spawn(run)).collect();
        let mut results = run()?;
        for other in others {
            results.extend(other.join().expect("the work does not panic")?);
        }
        Ok(results)
    })
}
