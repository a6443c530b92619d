//! Tests of the container and its chunks.

mod chunks;
mod container;
mod root_signature;

use hlslc_dxbc::{Chunk, Tag};

fn chunk(tag: Tag, data: &[u8]) -> Chunk<'_> {
    Chunk {
        tag,
        offset: 0,
        data,
    }
}

fn written(write: impl FnOnce(&mut Vec<u8>)) -> Vec<u8> {
    let mut out = Vec::new();
    write(&mut out);
    out
}

fn words(bytes: &[u8]) -> Vec<u32> {
    bytes
        .as_chunks::<4>()
        .0
        .iter()
        .copied()
        .map(u32::from_le_bytes)
        .collect()
}

/// Gives `read` every prefix of `data`, and seeded changes of its words. Some must be refused, each
/// with an offset inside the data, and none may panic.
#[track_caller]
fn survives_damage<T>(data: &[u8], read: impl Fn(&[u8]) -> Result<T, hlslc_dxbc::Damage>) {
    let mut rng = fastrand::Rng::with_seed(data.len() as u64);
    let changed = std::iter::repeat_with(|| {
        let mut copy = data.to_vec();
        for _ in 0..rng.usize(1..4) {
            let word = [
                rng.u32(..),
                rng.u32(..data.len() as u32),
                rng.u32(..16),
                u32::MAX,
            ][rng.usize(..4)];
            copy[rng.usize(..data.len() / 4) * 4..][..4].copy_from_slice(&word.to_le_bytes());
        }
        copy
    });
    let damaged = (0..data.len())
        .map(|length| data[..length].to_vec())
        .chain(changed.take(2000));
    let offsets: Vec<_> = damaged
        .filter_map(|bytes| read(&bytes).err())
        .map(|damage| damage.offset)
        .collect();
    assert!(!offsets.is_empty() && offsets.iter().all(|&offset| offset <= data.len()));
}
