//! Data races between the threads of a group.
//!
//! Barriers divide a run into *intervals*, separately for groupshared memory and for UAVs. Within
//! an interval threads run in no defined order, so a word is *contested* if one thread changes it
//! there and another touches it.
//!
//! That alone is no fault: compilers load lanes that they do not need, and load ahead of a branch.
//! So a race is judged by its effect, in two runs. The first lists the contested words. The second
//! runs with a [`Poison`], which gives garbage wherever another order of the threads could give
//! another value. The race matters if the results move.

use std::collections::BTreeMap;
use std::fmt;

use hlslc_vsir::Barrier;
use rustc_hash::FxHashMap;

use super::memory::Address;

/// The memories that barriers order separately.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Space {
    Shared,
    Uav,
}

impl Space {
    pub const ALL: [Self; 2] = [Self::Shared, Self::Uav];

    fn fences(self) -> Barrier {
        match self {
            Self::Shared => Barrier::SHARED_MEMORY,
            Self::Uav => Barrier::UAV_IN_GROUP | Barrier::UAV_GLOBAL,
        }
    }
}

/// A set of threads or values. Its members are known only while it has at most one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Few {
    #[default]
    None,
    One(u32),
    Several,
}

impl Few {
    fn add(&mut self, member: u32) {
        *self = if self.has_other_than(member) {
            Self::Several
        } else {
            Self::One(member)
        };
    }

    fn has_other_than(self, member: u32) -> bool {
        self != Self::None && self != Self::One(member)
    }
}

/// What a thread does to a word.
#[derive(Clone, Copy)]
pub(super) enum Touch {
    Load,
    Store(u32),
    Atomic,
}

/// What the threads did to one word in one interval.
#[derive(Clone, Copy, Debug, Default)]
struct History {
    /// What the word held as the interval began.
    initial: u32,
    /// The first thread to touch it.
    first_thread: u32,
    /// The first other thread to touch it.
    second_thread: Option<u32>,
    /// The threads that stored to it or updated it atomically.
    writers: Few,
    has_stores: bool,
    /// The values written. Those of atomic updates depend on the order, so they count as several.
    values: Few,
    last_writer: Option<u32>,
}

impl History {
    /// Storing what the word holds anyway harms nobody.
    fn is_contested(&self) -> bool {
        self.second_thread.is_some() && self.values.has_other_than(self.initial)
    }

    /// Whether the order of the threads decides what the word holds in the end.
    fn has_clashing_writes(&self) -> bool {
        self.has_stores && self.writers == Few::Several && self.values == Few::Several
    }
}

/// A contested word.
#[derive(Clone, Debug)]
pub struct Race {
    /// The same for any two compiles of one source: a UAV's name, or one name for all groupshared
    /// memory.
    pub(super) memory: String,
    history: History,
}

impl Race {
    pub(super) fn has_clashing_writes(&self) -> bool {
        self.history.has_clashing_writes()
    }
}

impl fmt::Display for Race {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let first = self.history.first_thread;
        let second = self.history.second_thread.unwrap_or_default();
        write!(
            out,
            "threads {first} and {second} race for a word of {}",
            self.memory
        )
    }
}

/// The contested words of a run, by space, interval and address.
#[derive(Clone, Debug, Default)]
pub struct Races(pub(super) BTreeMap<(Space, u32, Address), Race>);

/// Makes whatever depends on the order of the threads come out as garbage.
#[derive(Clone, Debug, Default)]
pub struct Poison {
    /// From an earlier run of the same program on the same inputs.
    pub races: Races,
    /// Chooses the garbage.
    pub seed: u64,
}

/// Follows the accesses of a run.
#[derive(Default)]
pub(super) struct Tracker {
    /// The thread that is running.
    pub thread: u32,
    /// By space: whether a memory barrier has run since the threads last met.
    fenced: [bool; 2],
    /// By space: the number of the current interval.
    intervals: [u32; 2],
    /// By space: the words that were touched in the current interval.
    histories: [FxHashMap<Address, History>; 2],
}

impl Tracker {
    /// Records an access to a word that holds `current`.
    pub fn touch(&mut self, space: Space, address: Address, current: u32, touch: Touch) {
        let thread = self.thread;
        let fresh = History {
            initial: current,
            first_thread: thread,
            ..History::default()
        };
        let history = self.histories[space as usize]
            .entry(address)
            .or_insert(fresh);
        if thread != history.first_thread {
            history.second_thread.get_or_insert(thread);
        }
        match touch {
            Touch::Load => return,
            Touch::Store(bits) => {
                history.has_stores = true;
                history.values.add(bits);
            }
            Touch::Atomic => history.values = Few::Several,
        }
        history.writers.add(thread);
        history.last_writer = Some(thread);
    }

    /// Whether the running thread's load could give another value if the threads ran in another
    /// order.
    pub fn depends_on_order(&self, known: &Races, space: Space, address: Address) -> bool {
        let key = (space, self.intervals[space as usize], address);
        let Some(Race { history, .. }) = known.0.get(&key) else {
            return false;
        };
        // If all store the same value, a thread that has stored it reads that value in any order.
        let has_stored = self.histories[space as usize]
            .get(&address)
            .is_some_and(|it| it.last_writer == Some(self.thread));
        history.writers.has_other_than(self.thread)
            && !(has_stored && history.values != Few::Several)
    }

    /// Notes a barrier, and gives the spaces whose intervals it ends. A memory barrier takes effect
    /// among the threads when they next meet, which may be at another instruction.
    pub fn barrier(&mut self, barrier: Barrier) -> Vec<Space> {
        let mut ended = Vec::new();
        for space in Space::ALL {
            let is_fenced = &mut self.fenced[space as usize];
            *is_fenced |= barrier.intersects(space.fences());
            if *is_fenced && barrier.contains(Barrier::THREADS) {
                *is_fenced = false;
                ended.push(space);
            }
        }
        ended
    }

    /// Ends an interval, and adds its contested words to `found`, with the memory that `name` gives
    /// for each. Gives the words that `known` says end with a value that depends on the order.
    pub fn close(
        &mut self,
        space: Space,
        known: &Races,
        found: &mut Races,
        name: impl Fn(Address) -> String,
    ) -> Vec<Address> {
        let interval = self.intervals[space as usize];
        self.intervals[space as usize] += 1;
        let mut undefined = Vec::new();
        for (address, history) in self.histories[space as usize].drain() {
            let key = (space, interval, address);
            if known.0.get(&key).is_some_and(Race::has_clashing_writes) {
                undefined.push(address);
            }
            if history.is_contested() {
                let memory = name(address);
                found.0.insert(key, Race { memory, history });
            }
        }
        undefined
    }
}
