//! The stack that a compile runs on.
//!
//! The parser and some passes recurse as deeply as the source nests, and a host's thread may have
//! little stack. So each call of the API switches to a large stack of its own.
//!
//! There are two ways to switch, because neither crate serves alone. `corosensei` runs on a stack
//! that we keep, but has no port to WebAssembly or to Windows on Arm. `stacker` runs everywhere,
//! but maps a fresh stack for each call and faults its pages in again, which is a large share of a
//! small compile.

/// Enough for the deepest nesting that the limits allow. Only touched pages take memory. A 32-bit
/// host has smaller frames, and few addresses to spare for each of its threads.
pub(crate) const STACK_BYTES: usize = if usize::BITS < 64 { 16 << 20 } else { 64 << 20 };

/// Runs `work` on a stack that is deep enough for any input. `work` must not panic.
#[cfg(any(unix, all(windows, not(target_arch = "aarch64"))))]
pub fn on_deep_stack<T>(work: impl FnOnce() -> T) -> T {
    use std::cell::Cell;

    use corosensei::stack::DefaultStack;

    thread_local! {
        /// Each thread keeps one stack, so a call costs a switch and no mapping.
        static SPARE: Cell<Option<DefaultStack>> = const { Cell::new(None) };
        static IS_DEEP: Cell<bool> = const { Cell::new(false) };
    }
    if IS_DEEP.get() {
        return work();
    }
    // `try_with` fails in the destructor of another thread-local. The stack then serves one call.
    let spare = SPARE.try_with(Cell::take).ok().flatten();
    let Some(mut stack) = spare.or_else(|| DefaultStack::new(STACK_BYTES).ok()) else {
        return work();
    };
    IS_DEEP.set(true);
    let result = corosensei::on_stack(&mut stack, work);
    IS_DEEP.set(false);
    SPARE.try_with(|spare| spare.set(Some(stack))).ok();
    result
}

/// Runs `work` on a stack that is deep enough for any input. `work` must not panic.
#[cfg(not(any(unix, all(windows, not(target_arch = "aarch64")))))]
pub fn on_deep_stack<T>(work: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(STACK_BYTES / 2, STACK_BYTES, work)
}
