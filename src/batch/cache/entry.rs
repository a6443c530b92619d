//! One job's entry: finding a result in it, and adding one.
//!
//! It holds the job's latest *results*, and the latest *states* of its sources, each of which names
//! a result. An edit that leaves the tokens alone adds only a state.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::records::{self, Checksum, Framed, Include, Record, State, StoredResult, Warning};
use super::{Cache, folder};
use crate::batch::includes::{Lookup, Recorder};
use crate::batch::moved::{Anchored, Movable};
use crate::digest::Digest;
use crate::disk::atomic::{self, Folders};
use crate::{Diagnostic, Includes, Output};

const MOST_RESULTS: usize = 4;
/// With more states than this, an entry is written anew and keeps the latest [`KEPT_STATES`].
const MOST_STATES: usize = 8;
const KEPT_STATES: usize = 4;
/// Pruning goes by an entry's time, which a read moves forward only if it is older than this.
const TIME_STEP: Duration = Duration::from_secs(3600);

/// The files that a job has read.
#[derive(Clone, Copy)]
pub(crate) struct Sources<'a> {
    /// The hash of the main file.
    pub input: Digest,
    pub lookups: &'a [Lookup],
}

/// An entry as it was found.
pub(crate) struct Entry<'a> {
    cache: &'a Cache,
    key: Digest,
    path: PathBuf,
    /// The sound records at the start of its file.
    bytes: Vec<u8>,
    /// Whether the file exists and has nothing else. What followed damage would be out of reach.
    can_append: bool,
}

/// A result that was found by its tokens.
pub(crate) struct Hit {
    /// Without warnings.
    pub output: Output,
    pub warnings: Vec<Anchored>,
    pub id: ResultId,
}

#[derive(Clone, Copy)]
pub(crate) struct ResultId(Checksum);

impl<'a> Entry<'a> {
    pub(super) fn read(cache: &'a Cache, key: Digest) -> Self {
        let path = folder::entry_path(&cache.folder, &key);
        let mut bytes = read_and_touch(&path).unwrap_or_default();
        let sound = records::sound_length(&key, &bytes);
        let can_append = sound != 0 && sound == bytes.len();
        bytes.truncate(sound);
        Self {
            cache,
            key,
            path,
            bytes,
            can_append,
        }
    }

    /// The result for sources that are still what they were, and what their includes led to.
    pub fn find_by_sources<'r>(
        &self,
        input: Digest,
        fresh_includes: impl Fn() -> Recorder<'r>,
    ) -> Option<(Output, Vec<Lookup>)> {
        let contents = Contents::of(records::split(&self.bytes));
        for (_, state) in contents.states.iter().rev() {
            if state.input == input
                && let Some(result) = contents.result(state.result)
                && let Some(lookups) = replay(&state.includes, fresh_includes())
            {
                let mut output = output_of(result);
                output.warnings = state.warnings.iter().map(Warning::to_diagnostic).collect();
                return Some((output, lookups));
            }
        }
        None
    }

    pub fn find_by_tokens(&self, tokens: Digest) -> Option<Hit> {
        let contents = Contents::of(records::split(&self.bytes));
        let mut results = contents.results.iter();
        let (framed, result) = results.rfind(|(_, result)| result.tokens == Some(tokens))?;
        let anchored = |(warning, anchor): &(Warning<'_>, _)| Anchored {
            warning: warning.to_diagnostic(),
            anchor: *anchor,
        };
        Some(Hit {
            output: output_of(result),
            warnings: result.anchored_warnings.iter().map(anchored).collect(),
            id: ResultId(framed.checksum),
        })
    }

    /// Notes that `sources` too lead to a result that the entry has.
    pub fn add_state(&self, sources: Sources<'_>, result: ResultId, warnings: &[Diagnostic]) {
        let state = encode_state(sources, result.0, warnings);
        self.add(&[Framed::new(&self.key, &state)]);
    }

    /// Stores what a compile of `sources` gave. Without `movable`, only those sources will find it.
    pub fn add_result(&self, sources: Sources<'_>, output: &Output, movable: Option<&Movable>) {
        // Naming every field makes a new one an error here.
        let Output {
            bytes,
            warnings,
            spirv_interface,
        } = output;
        // A diagnostic that holds more than is stored would come back changed.
        if warnings
            .iter()
            .any(|warning| Warning::of(warning).to_diagnostic() != *warning)
        {
            return;
        }
        let anchored = movable.iter().flat_map(|movable| &movable.warnings);
        let result = Record::Result(StoredResult {
            bytes,
            spirv_interface: spirv_interface.clone(),
            tokens: movable.map(|movable| movable.tokens),
            anchored_warnings: anchored
                .map(|anchored| (Warning::of(&anchored.warning), anchored.anchor))
                .collect(),
        })
        .encode();
        let result = Framed::new(&self.key, &result);
        let state = encode_state(sources, result.checksum, warnings);
        self.add(&[result, Framed::new(&self.key, &state)]);
    }

    fn add(&self, new: &[Framed<'_>]) {
        if let Err(error) = self.write(new) {
            self.cache.write_error.get_or_init(|| error);
        }
    }

    /// Two processes may do this to one entry at once. Then one may lose its records, or its state
    /// may name a result that has gone. Either is a miss.
    fn write(&self, new: &[Framed<'_>]) -> io::Result<()> {
        let mut contents = Contents::of(records::split(&self.bytes).chain(new.iter().copied()));
        let is_full = contents.results.len() > MOST_RESULTS || contents.states.len() > MOST_STATES;
        if self.can_append && !is_full && self.append(&join(new.iter().copied())).is_ok() {
            return Ok(());
        }
        contents.forget_oldest();
        let results = contents.results.iter().map(|(framed, _)| *framed);
        let states = contents.states.iter().map(|(framed, _)| *framed);
        let bytes = join(results.chain(states));
        if self
            .cache
            .reserve(folder::room_for_new(&self.path, bytes.len()))?
        {
            atomic::write(&self.path, &bytes, Folders::Make)?;
        }
        Ok(())
    }

    /// Fails if the file has been pruned since it was read, or is another user's.
    fn append(&self, bytes: &[u8]) -> io::Result<()> {
        let old = self.bytes.len();
        let growth = folder::whole_blocks(old + bytes.len()) - folder::whole_blocks(old);
        if self.cache.reserve(growth)? {
            let mut file = File::options().append(true).open(&self.path)?;
            let _whole = atomic::delay_stop();
            file.write_all(bytes)?;
        }
        Ok(())
    }
}

/// The decoded records of an entry, the oldest first.
struct Contents<'a> {
    results: Vec<(Framed<'a>, StoredResult<'a>)>,
    states: Vec<(Framed<'a>, State<'a>)>,
}

impl<'a> Contents<'a> {
    fn of(records: impl Iterator<Item = Framed<'a>>) -> Self {
        let mut results = Vec::new();
        let mut states = Vec::new();
        for framed in records {
            match framed.decode() {
                Some(Record::Result(result)) => results.push((framed, result)),
                Some(Record::State(state)) => states.push((framed, state)),
                None => {}
            }
        }
        Self { results, states }
    }

    fn result(&self, checksum: Checksum) -> Option<&StoredResult<'a>> {
        let mut results = self.results.iter();
        let (_, result) = results.find(|(framed, _)| framed.checksum == checksum)?;
        Some(result)
    }

    /// A result is as recent as the last state that names it.
    fn forget_oldest(&mut self) {
        self.results.sort_by_key(|(framed, _)| {
            let mut states = self.states.iter();
            states.rposition(|(_, state)| state.result == framed.checksum)
        });
        self.results
            .drain(..self.results.len().saturating_sub(MOST_RESULTS));
        self.states
            .drain(..self.states.len().saturating_sub(KEPT_STATES));
    }
}

/// Follows the includes of an earlier compile, as long as each leads to the same as it did. Up to
/// the first difference the preprocessor would ask for just these, so no other file is opened.
fn replay(includes: &[Include<'_>], mut recorder: Recorder<'_>) -> Option<Vec<Lookup>> {
    for include in includes {
        // The recorder notes a failure too.
        recorder
            .open(include.name, include.kind(), include.parent)
            .ok();
        if recorder.lookups.last()?.digest() != include.found {
            return None;
        }
    }
    Some(recorder.lookups)
}

fn output_of(result: &StoredResult<'_>) -> Output {
    Output {
        bytes: result.bytes.into(),
        warnings: Vec::new(),
        spirv_interface: result.spirv_interface.clone(),
    }
}

fn encode_state(sources: Sources<'_>, result: Checksum, warnings: &[Diagnostic]) -> Vec<u8> {
    let state = State {
        input: sources.input,
        includes: sources.lookups.iter().map(Include::of).collect(),
        result,
        warnings: warnings.iter().map(Warning::of).collect(),
    };
    Record::State(state).encode()
}

fn join<'a>(records: impl Iterator<Item = Framed<'a>>) -> Vec<u8> {
    let mut bytes = Vec::new();
    for record in records {
        record.write(&mut bytes);
    }
    bytes
}

/// Reads an entry's file, and marks it as used.
fn read_and_touch(path: &Path) -> io::Result<Vec<u8>> {
    let mut file = File::open(path)?;
    let metadata = file.metadata()?;
    if metadata.len() > folder::MOST_ENTRY_BYTES {
        return Err(io::ErrorKind::FileTooLarge.into());
    }
    let mut bytes = vec![0; metadata.len() as usize];
    file.read_exact(&mut bytes)?;
    if metadata
        .modified()?
        .elapsed()
        .is_ok_and(|age| age > TIME_STEP)
    {
        // Failing to set the time only makes the entry go sooner.
        let file = File::options().write(true).open(path);
        file.and_then(|file| file.set_modified(SystemTime::now()))
            .ok();
    }
    Ok(bytes)
}
