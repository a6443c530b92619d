//! `--watch`: waiting until a file that a run read, or looked for, has changed.
//!
//! The system's events only say when to look; [`Files::have_changed`] decides. Folders are watched,
//! not files, since an editor may save by renaming a new file over the old one.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use notify::{Event, RecursiveMode, Watcher};

use crate::files::Files;

/// An editor may save in several steps, which are over by then.
const SETTLING_TIME: Duration = Duration::from_millis(50);
/// How soon an interrupt is noticed.
const TICK: Duration = Duration::from_millis(100);
/// Some changes give no event, such as those from the other side of a network file system.
const LONGEST_WAIT: Duration = Duration::from_secs(5);

/// Returns when any of `inputs` has changed, or `stop` is set.
pub fn wait_for_change(inputs: &[&Files], stop: &AtomicBool) -> notify::Result<()> {
    let (sender, events) = mpsc::sync_channel(1);
    let mut watcher = notify::recommended_watcher(move |event: notify::Result<Event>| {
        // Looking for a change reads files, which must not be a reason to look again.
        if !event.is_ok_and(|event| event.kind.is_access()) {
            // If the channel is full, the reader will wake anyway.
            sender.try_send(()).ok();
        }
    })?;
    while !stop.load(Ordering::Relaxed) {
        // Folders come and go, so they are listed anew. The look comes after that, so that no
        // change falls between it and the start of a watch.
        let folders: BTreeSet<PathBuf> = inputs
            .iter()
            .flat_map(|files| files.folders_to_watch())
            .collect();
        for folder in folders {
            // A folder that cannot be watched is still looked at after the longest wait.
            watcher.watch(&folder, RecursiveMode::NonRecursive).ok();
        }
        if inputs.iter().any(|files| files.have_changed()) {
            break;
        }
        wait_for_event(&events, stop);
        std::thread::sleep(SETTLING_TIME);
    }
    Ok(())
}

fn wait_for_event(events: &Receiver<()>, stop: &AtomicBool) {
    let start = Instant::now();
    while start.elapsed() < LONGEST_WAIT && !stop.load(Ordering::Relaxed) {
        if events.recv_timeout(TICK).is_ok() {
            return;
        }
    }
}
