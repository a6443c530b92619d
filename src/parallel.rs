//! Work on several threads inside one compile.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use rayon::prelude::*;

/// A thread takes about as long to start as one small shader takes to compile.
const ITEMS_PER_NEW_THREAD: usize = 4;

/// Maps `items` in order, on the rayon pool that the caller is in. Outside one, any threads end
/// before this returns: rayon's threads and memory would outlive a library that its host unloads.
pub(crate) fn map<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    if rayon::current_thread_index().is_some() {
        return items.par_iter().map(&work).collect();
    }
    let most_threads = items.len() / ITEMS_PER_NEW_THREAD;
    if most_threads < 2 {
        return items.iter().map(work).collect();
    }
    let cores = thread::available_parallelism().map_or(1, usize::from);
    let threads = cores.min(most_threads);
    let next = AtomicUsize::new(0);
    // Each thread takes items until none is left, and gives its results with their indices.
    let take_turns = || {
        let mut results = Vec::new();
        loop {
            let index = next.fetch_add(1, Ordering::Relaxed);
            let Some(item) = items.get(index) else {
                return results;
            };
            results.push((index, work(item)));
        }
    };
    let mut results = thread::scope(|scope| {
        // The caller does the share of a thread that cannot start.
        let helpers: Vec<_> = (1..threads)
            .flat_map(|_| thread::Builder::new().spawn_scoped(scope, take_turns))
            .collect();
        let mut results = take_turns();
        for helper in helpers {
            match helper.join() {
                Ok(theirs) => results.extend(theirs),
                Err(panic) => std::panic::resume_unwind(panic),
            }
        }
        results
    });
    results.sort_unstable_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn results_keep_the_order_of_the_items() {
        for count in [0, 3, 100] {
            let items: Vec<u32> = (0..count).collect();
            assert_eq!(
                super::map(&items, |item| item * 2),
                (0..count * 2).step_by(2).collect::<Vec<_>>()
            );
        }
    }
}
