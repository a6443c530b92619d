//! The multi-stream file (MSF) that a PDB is: numbered streams, cut into blocks.
//!
//! The first block has the header. Blocks 1 and 2, and the same two of every interval of as many
//! blocks as a block has bytes, hold two maps of the free blocks. The *directory* gives the size and
//! the blocks of each stream, and the header names the block that lists the directory's own blocks.

use crate::Malformed;
use crate::bytes::{Append, Cursor};

const MAGIC: &[u8; 32] = b"Microsoft C/C++ MSF 7.00\r\n\x1aDS\0\0\0";
/// The smallest is FXC's. A larger one is taken where the directory needs it.
const BLOCK_SIZES: [usize; 7] = [512, 1024, 2048, 4096, 8192, 16384, 32768];
/// Which of the two maps of free blocks is in use.
const FREE_MAP: usize = 1;
const RESERVED_BLOCKS: usize = 3;
/// The size of a stream that has been deleted.
const ABSENT: u32 = u32::MAX;

/// Whether `bytes` start as a PDB does.
pub fn is_msf(bytes: &[u8]) -> bool {
    bytes.starts_with(MAGIC)
}

/// The file that holds `streams`.
pub fn write(streams: &[Vec<u8>]) -> Vec<u8> {
    let lists_directory = |&size: &usize| {
        let blocks: usize = streams.iter().map(|it| it.len().div_ceil(size)).sum();
        let directory_bytes = 4 * (1 + streams.len() + blocks);
        4 * directory_bytes.div_ceil(size) <= size
    };
    let size = BLOCK_SIZES.into_iter().find(lists_directory);
    let size = size.unwrap_or(BLOCK_SIZES[BLOCK_SIZES.len() - 1]);
    let mut file = vec![0; RESERVED_BLOCKS * size];

    let mut directory = Vec::new();
    directory.word(streams.len() as u32);
    for stream in streams {
        directory.word(stream.len() as u32);
    }
    for stream in streams {
        directory.words(&add_blocks(&mut file, size, stream));
    }
    let mut list = Vec::new();
    list.words(&add_blocks(&mut file, size, &directory));
    let list_block = add_blocks(&mut file, size, &list)[0];
    reserve_maps(&mut file, size);

    let count = file.len() / size;
    let mut header = MAGIC.to_vec();
    header.words(&[size, FREE_MAP, count, directory.len(), 0].map(|it| it as u32));
    header.word(list_block);
    file[..header.len()].copy_from_slice(&header);
    mark_free_blocks(&mut file, size);
    file
}

/// Appends the blocks of `data`, and gives their numbers.
fn add_blocks(file: &mut Vec<u8>, size: usize, data: &[u8]) -> Vec<u32> {
    let add = |block: &[u8]| {
        reserve_maps(file, size);
        let number = file.len() / size;
        file.extend_from_slice(block);
        file.resize((number + 1) * size, 0);
        number as u32
    };
    data.chunks(size).map(add).collect()
}

/// Adds the two blocks for the maps, if they come next.
fn reserve_maps(file: &mut Vec<u8>, size: usize) {
    if file.len() / size % size == 1 {
        file.resize(file.len() + 2 * size, 0);
    }
}

/// A map has a bit for each block, which is set if the block is free: so for those past the end.
fn mark_free_blocks(file: &mut [u8], size: usize) {
    let count = file.len() / size;
    for (interval, first) in (1..count).step_by(size).enumerate() {
        for (index, byte) in file[first * size..][..2 * size].iter_mut().enumerate() {
            let first_block = 8 * (interval * size + index % size);
            let used = count.saturating_sub(first_block).min(8);
            *byte = (u16::from(u8::MAX) << used) as u8;
        }
    }
}

/// The streams of a file. Together they are no larger than it is.
pub fn read(bytes: &[u8]) -> Result<Vec<Vec<u8>>, Malformed> {
    let mut header = Cursor(bytes.strip_prefix(MAGIC).ok_or(Malformed::NoSignature)?);
    let [size, _, _, directory_bytes, _] = header.words()?.map(|word| word as usize);
    if !BLOCK_SIZES.contains(&size) {
        return Err(Malformed::Blocks);
    }
    let mut room = bytes.len();
    let mut gather = |numbers: &mut Cursor<'_>, length: usize| {
        room = room.checked_sub(length).ok_or(Malformed::Blocks)?;
        let mut data = Vec::with_capacity(length);
        while data.len() < length {
            let block = bytes.chunks_exact(size).nth(numbers.word()? as usize);
            let wanted = size.min(length - data.len());
            data.extend_from_slice(&block.ok_or(Malformed::Blocks)?[..wanted]);
        }
        Ok(data)
    };
    let list = gather(&mut header, 4 * directory_bytes.div_ceil(size))?;
    let directory = gather(&mut Cursor(&list), directory_bytes)?;
    let mut directory = Cursor(&directory);
    let count = directory.word()? as usize;
    let (lengths, _) = directory.take(count.saturating_mul(4))?.as_chunks();
    let stream = |&length| match u32::from_le_bytes(length) {
        ABSENT => Ok(Vec::new()),
        length => gather(&mut directory, length as usize),
    };
    lengths.iter().map(stream).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn streams_come_back_from_either_side_of_a_map_and_from_larger_blocks() {
        for (length, block_size) in [(0, 512), (700, 512), (300_000, 512), (9_000_000, 1024)] {
            let long: Vec<u8> = (0..length).map(|at| (at % 251) as u8).collect();
            let streams = vec![Vec::new(), long, b"last".to_vec()];
            let file = write(&streams);
            assert_eq!(Cursor(&file[MAGIC.len()..]).word(), Ok(block_size));
            assert!(read(&file) == Ok(streams));
        }
    }
}
