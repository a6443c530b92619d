//! The container's checksum: MD5's rounds, with a last block that is laid out differently.

/// The whole part of 2^32 |sin(n)|, from RFC 1321.
#[rustfmt::skip]
const SINES: [u32; 64] = [
    0xd76aa478, 0xe8c7b756, 0x242070db, 0xc1bdceee, 0xf57c0faf, 0x4787c62a, 0xa8304613, 0xfd469501,
    0x698098d8, 0x8b44f7af, 0xffff5bb1, 0x895cd7be, 0x6b901122, 0xfd987193, 0xa679438e, 0x49b40821,
    0xf61e2562, 0xc040b340, 0x265e5a51, 0xe9b6c7aa, 0xd62f105d, 0x02441453, 0xd8a1e681, 0xe7d3fbc8,
    0x21e1cde6, 0xc33707d6, 0xf4d50d87, 0x455a14ed, 0xa9e3e905, 0xfcefa3f8, 0x676f02d9, 0x8d2a4c8a,
    0xfffa3942, 0x8771f681, 0x6d9d6122, 0xfde5380c, 0xa4beea44, 0x4bdecfa9, 0xf6bb4b60, 0xbebfbc70,
    0x289b7ec6, 0xeaa127fa, 0xd4ef3085, 0x04881d05, 0xd9d4d039, 0xe6db99e5, 0x1fa27cf8, 0xc4ac5665,
    0xf4292244, 0x432aff97, 0xab9423a7, 0xfc93a039, 0x655b59c3, 0x8f0ccc92, 0xffeff47d, 0x85845dd1,
    0x6fa87e4f, 0xfe2ce6e0, 0xa3014314, 0x4e0811a1, 0xf7537e82, 0xbd3af235, 0x2ad7d2bb, 0xeb86d391,
];

/// FXC signs a shader that needs the debug layer differently, so that the plain runtime refuses it.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Runtime {
    Retail,
    Debug,
}

impl Runtime {
    /// The runtime that the data of a code chunk needs. Only the lengths and opcodes of its
    /// instructions are read.
    pub fn for_code(code: &[u8]) -> Self {
        const CUSTOM_DATA: u32 = 53;
        const MESSAGE_CLASS: u32 = 4;
        const ABORT: u32 = 207;
        const DEBUG_BREAK: u32 = 208;
        const OPCODE_MASK: u32 = 0x7ff;
        const CLASS_SHIFT: u32 = 11;
        const LENGTH_SHIFT: u32 = 24;
        const LENGTH_MASK: u32 = 0x7f;
        let (words, _) = code.as_chunks::<4>();
        let word = |index: usize| words.get(index).copied().map(u32::from_le_bytes);
        // The version and the length come first.
        let mut at = 2;
        while let Some(token) = word(at) {
            let length = match (token & OPCODE_MASK, token >> LENGTH_SHIFT & LENGTH_MASK) {
                (ABORT | DEBUG_BREAK, _) => return Self::Debug,
                (CUSTOM_DATA, _) if token >> CLASS_SHIFT == MESSAGE_CLASS => return Self::Debug,
                // These have their length in a word of its own.
                (CUSTOM_DATA, _) | (_, 0) => word(at + 1).unwrap_or(0),
                (_, length) => length,
            };
            at = at.saturating_add(length.max(1) as usize);
        }
        Self::Retail
    }
}

/// The checksum of `data`, which is the container from its version field on.
pub(crate) fn checksum(data: &[u8], runtime: Runtime) -> [u8; 16] {
    let mut state = [0x6745_2301, 0xefcd_ab89, 0x98ba_dcfe, 0x1032_5476];
    let (blocks, rest) = data.as_chunks::<64>();
    for block in blocks {
        compress(&mut state, block);
    }

    // The length in bits opens the last block, where MD5 has it at the end. If the rest of the data
    // leaves no room for that word and the closing one, it gets a block of its own.
    let mut last = [0; 64];
    let start = if rest.len() < 56 { 4 } else { 0 };
    last[start..start + rest.len()].copy_from_slice(rest);
    last[start + rest.len()] = 0x80;
    if start == 0 {
        compress(&mut state, &last);
        last = [0; 64];
    }
    let length = data.len() as u32;
    let (opening, closing) = match runtime {
        Runtime::Retail => (length << 3, length << 1 | 1),
        Runtime::Debug => (length << 4 | 0xf, length << 2 | 0x1000_0000),
    };
    last[..4].copy_from_slice(&opening.to_le_bytes());
    last[60..].copy_from_slice(&closing.to_le_bytes());
    compress(&mut state, &last);

    std::array::from_fn(|index| state[index / 4].to_le_bytes()[index % 4])
}

/// MD5's compression function. The names `a` to `d` are those of RFC 1321.
fn compress(state: &mut [u32; 4], block: &[u8; 64]) {
    let words: [u32; 16] =
        std::array::from_fn(|index| u32::from_le_bytes(block.as_chunks::<4>().0[index]));
    let [mut a, mut b, mut c, mut d] = *state;

    // Spelt out by macros so that every index and rotation is a constant.
    macro_rules! round {
        ($first:literal, $word:expr, $mix:expr, $shifts:expr) => {
            round!(@steps $first, $word, $mix, $shifts, 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15)
        };
        (@steps $first:literal, $word:expr, $mix:expr, $shifts:expr, $($step:literal)*) => {$(
            let sum = a.wrapping_add(SINES[$first + $step]).wrapping_add(words[$word($step) % 16]);
            let turned = sum.wrapping_add($mix(b, c, d)).rotate_left($shifts[$step % 4]);
            (a, b, c, d) = (d, b.wrapping_add(turned), b, c);
        )*};
    }
    round!(
        0,
        |n: usize| n,
        |b: u32, c: u32, d: u32| d ^ (b & (c ^ d)),
        [7, 12, 17, 22]
    );
    round!(
        16,
        |n: usize| 5 * n + 1,
        |b: u32, c: u32, d: u32| (c & !d).wrapping_add(b & d),
        [5, 9, 14, 20]
    );
    round!(
        32,
        |n: usize| 3 * n + 5,
        |b: u32, c: u32, d: u32| b ^ (c ^ d),
        [4, 11, 16, 23]
    );
    round!(
        48,
        |n: usize| 7 * n,
        |b: u32, c: u32, d: u32| c ^ (b | !d),
        [6, 10, 15, 21]
    );

    for (word, added) in state.iter_mut().zip([a, b, c, d]) {
        *word = word.wrapping_add(added);
    }
}
