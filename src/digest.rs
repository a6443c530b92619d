//! Cryptographic hashes of values, for keys that stand in for the values themselves.

use std::hash::{Hash, Hasher};

pub(crate) type Digest = [u8; 32];

/// Hashes a value with BLAKE3. `Hash` may feed other bytes in another build, so a digest means
/// something only to the build that made it.
pub(crate) fn digest(value: &impl Hash) -> Digest {
    let mut hasher = BufferedHasher {
        pending: Vec::with_capacity(1024),
        started: None,
    };
    value.hash(&mut hasher);
    match hasher.started {
        Some(mut started) => started.update(&hasher.pending).finalize().into(),
        None => blake3::hash(&hasher.pending).into(),
    }
}

/// `Hash` writes a few bytes at a time, and BLAKE3 is quick only on long runs.
struct BufferedHasher {
    pending: Vec<u8>,
    started: Option<blake3::Hasher>,
}

impl Hasher for BufferedHasher {
    fn write(&mut self, bytes: &[u8]) {
        const BUFFER_BYTES: usize = 1 << 16;
        self.pending.extend_from_slice(bytes);
        if self.pending.len() >= BUFFER_BYTES {
            self.started.get_or_insert_default().update(&self.pending);
            self.pending.clear();
        }
    }

    fn finish(&self) -> u64 {
        unreachable!("`Hash` only writes")
    }
}
