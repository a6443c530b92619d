//! What a long command does when it is told to stop.
//!
//! The first Ctrl-C only sets a flag, so that the running jobs can end and be reported. A second,
//! or SIGTERM, ends the process at once, with each output either whole or as it was.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use signal_hook::consts::SIGINT;

/// The status after an interrupt, as a shell gives it.
pub const INTERRUPTED: u8 = 130;

/// Gives the flag that the first Ctrl-C sets.
#[cfg(unix)]
pub fn catch() -> io::Result<Arc<AtomicBool>> {
    use signal_hook::consts::SIGTERM;
    use signal_hook::low_level;

    let stop = Arc::new(AtomicBool::new(false));
    let flag = stop.clone();
    let mut signals = signal_hook::iterator::Signals::new([SIGINT, SIGTERM])?;
    // A handler may take no lock, so a thread does the work.
    std::thread::Builder::new().spawn(move || {
        for signal in &mut signals {
            if signal == SIGTERM || flag.swap(true, Ordering::Relaxed) {
                crate::disk::atomic::abandon_writes();
                if signal == SIGTERM {
                    // The parent then sees that the signal ended the process.
                    low_level::emulate_default_handler(signal).ok();
                }
                low_level::exit(INTERRUPTED.into());
            }
        }
    })?;
    Ok(stop)
}

/// Gives the flag that the first Ctrl-C sets. Windows has no SIGTERM, and what a second Ctrl-C
/// leaves is swept by the next run.
#[cfg(not(unix))]
pub fn catch() -> io::Result<Arc<AtomicBool>> {
    let stop = Arc::new(AtomicBool::new(false));
    signal_hook::flag::register_conditional_shutdown(SIGINT, INTERRUPTED.into(), stop.clone())?;
    signal_hook::flag::register(SIGINT, stop.clone())?;
    Ok(stop)
}

/// For a command that has nothing to finish: the first Ctrl-C is taken for a second.
pub fn stop_at_once() -> io::Result<()> {
    catch()?.store(true, Ordering::Relaxed);
    Ok(())
}
