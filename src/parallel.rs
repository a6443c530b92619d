//! Work on several threads inside one compile.

use rayon::prelude::*;

/// A thread takes about as long to start as one small shader takes to compile.
const ITEMS_PER_NEW_THREAD: usize = 4;

/// Maps `items` in order, on the rayon pool that the caller is in. Outside one, any threads end before this returns:
/// the global pool's would outlive a library that its host unloads.
pub(crate) fn map<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let spread = || items.par_iter().map(&work).collect();
    if rayon::current_thread_index().is_some() {
        return spread();
    }
    let threads = match items.len() / ITEMS_PER_NEW_THREAD {
        0 | 1 => 1,
        most => std::thread::available_parallelism().map_or(1, usize::from).min(most),
    };
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads);
    let results = (threads > 1).then(|| pool.build_scoped(rayon::ThreadBuilder::run, |pool| pool.install(spread)).ok());
    results.flatten().unwrap_or_else(|| items.iter().map(&work).collect())
}

#[cfg(test)]
mod tests {
    #[test]
    fn results_keep_the_order_of_the_items() {
        for count in [0, 3, 100] {
            let items: Vec<u32> = (0..count).collect();
            assert_eq!(super::map(&items, |item| item * 2), (0..count * 2).step_by(2).collect::<Vec<_>>());
        }
    }
}
