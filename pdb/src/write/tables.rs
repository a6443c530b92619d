//! The hash tables of a PDB. Microsoft's reader probes them, so each has its hash function.

use indexmap::IndexMap;

use crate::bytes::Append;

/// The hash of a name, which takes little notice of letter case.
pub fn hash_name(name: &[u8]) -> u32 {
    const LOWER_CASE: u32 = 0x2020_2020;
    let (words, rest) = name.as_chunks::<4>();
    let (halves, last) = rest.as_chunks::<2>();
    let words = words.iter().map(|&word| u32::from_le_bytes(word));
    let halves = halves.iter().map(|&half| u16::from_le_bytes(half).into());
    let parts = words.chain(halves).chain(last.iter().map(|&it| it.into()));
    let mut hash = parts.fold(0, |hash, part: u32| hash ^ part) | LOWER_CASE;
    hash ^= hash >> 11;
    hash ^ hash >> 16
}

/// CRC-32 that starts at zero and is not inverted.
pub fn hash_bytes(bytes: &[u8]) -> u32 {
    let mut hasher = crc32fast::Hasher::new_with_initial(u32::MAX);
    hasher.update(bytes);
    !hasher.finalize()
}

/// Puts items into buckets by linear probing. At most half of the buckets are taken.
fn into_buckets<T>(items: Vec<(u32, T)>) -> Vec<Option<T>> {
    let mut buckets = Vec::new();
    buckets.resize_with(2 * items.len() + 2, || None);
    for (hash, item) in items {
        let mut bucket = hash as usize % buckets.len();
        while buckets[bucket].is_some() {
            bucket = (bucket + 1) % buckets.len();
        }
        buckets[bucket] = Some(item);
    }
    buckets
}

/// Appends a map. Each entry comes with its hash, and is the bytes of a key and a value.
pub fn append_map(out: &mut Vec<u8>, entries: Vec<(u32, Vec<u8>)>) {
    out.word(entries.len() as u32);
    let buckets = into_buckets(entries);
    out.words(&[buckets.len() as u32, buckets.len().div_ceil(32) as u32]);
    for buckets in buckets.chunks(32) {
        let taken = buckets.iter().rev().map(|it| u32::from(it.is_some()));
        out.word(taken.fold(0, |bits, bit| bits << 1 | bit));
    }
    // No bucket is marked as deleted.
    out.word(0);
    out.extend(buckets.into_iter().flatten().flatten());
}

/// Strings that other streams name by their offsets.
pub struct Strings {
    buffer: Vec<u8>,
    offsets: IndexMap<Vec<u8>, u32>,
}

impl Strings {
    pub fn new() -> Self {
        Self {
            buffer: vec![0],
            offsets: IndexMap::new(),
        }
    }

    pub fn add(&mut self, string: Vec<u8>) -> u32 {
        *self.offsets.entry(string).or_insert_with_key(|string| {
            let offset = self.buffer.len() as u32;
            self.buffer.extend_from_slice(string);
            self.buffer.push(0);
            offset
        })
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        const SIGNATURE: u32 = 0xeffe_effe;
        const HASH_VERSION: u32 = 1;
        let mut out = Vec::new();
        out.words(&[SIGNATURE, HASH_VERSION, self.buffer.len() as u32]);
        out.extend_from_slice(&self.buffer);
        let hashed = |(string, &offset): (&Vec<u8>, _)| (hash_name(string), offset);
        let buckets = into_buckets(self.offsets.iter().map(hashed).collect());
        out.word(buckets.len() as u32);
        for bucket in buckets {
            out.word(bucket.unwrap_or(0));
        }
        out.word(self.offsets.len() as u32);
        out
    }
}

/// The table that finds global symbols. `only` is the name of the first and only one, if there is
/// one.
pub fn symbol_table(only: Option<&[u8]>) -> Vec<u8> {
    const VERSION: u32 = 0xeffe_0000 + 19_990_810;
    const BUCKETS: usize = 4096;
    let mut out = Vec::new();
    out.words(&[u32::MAX, VERSION]);
    let Some(name) = only else {
        out.words(&[0, 0]);
        return out;
    };
    let bucket = hash_name(name) as usize % BUCKETS;
    let mut is_taken = [0; BUCKETS / 32 + 1];
    is_taken[bucket / 32] = 1 << (bucket % 32);
    // The sizes of the records and of the buckets. A record is the symbol's offset plus one, and a
    // count of references. Then each bucket that is taken has the offset of its first record.
    out.words(&[8, 4 * (is_taken.len() as u32 + 1)]);
    out.words(&[1, 1]).words(&is_taken).word(0);
    out
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_hashes_are_those_in_the_pdbs_of_fxc() {
        assert_eq!(hash_name(b"Surface") % 0x3ffff, 0x2_b7ee);
        let float3 = b"\x16\0\x1b\x15\x40\0\0\0\x03\0\0\0\x0c\0float3\0\xf3\xf2\xf1";
        assert_eq!(hash_bytes(float3) % 0x3ffff, 0x3_e84c);
    }
}
