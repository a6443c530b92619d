//! The limits of Direct3D that both the writer and the validator check.

use std::ops::RangeInclusive;

use hlslc_common::Profile;

/// A row is four components of 32 bits.
pub(crate) const ROW_BYTES: u32 = 16;
/// The rows of the temporaries with their arrays, of a constant buffer, and of the immediate
/// constant buffer.
pub(crate) const MOST_ROWS: u32 = 4096;
pub(crate) const DEEPEST_NESTING: usize = 64;
/// The bytes of an element of a structured buffer.
pub(crate) const LARGEST_STRIDE: u32 = 2048;
/// The components that a geometry shader emits.
pub(crate) const MOST_GEOMETRY_OUTPUT: u64 = 1024;
/// The components of all control points that a hull shader writes.
pub(crate) const MOST_HULL_OUTPUT: u64 = 3968;
/// The calls through interfaces. One with a computed index counts once for each element of its
/// array.
pub(crate) const MOST_CALL_SITES: u64 = 4096;
/// Outside of these a bias gives undefined results.
pub(crate) const BIASES: RangeInclusive<f32> = -16.0..=15.99;

/// The bytes of all shared memory.
pub(crate) fn shared_bytes(profile: Profile) -> u64 {
    if profile.major < 5 {
        16 << 10
    } else {
        32 << 10
    }
}

/// The bytes of shared memory that each of `threads` threads owns in shader model 4. This gives the
/// table in section 18.7.2.8 of the specification, which shares 16 KiB in rows of 16 bytes among
/// groups of four threads.
pub(crate) fn shared_bytes_per_thread(threads: u64) -> u64 {
    let rows = (16 << 10) / 16 / threads.max(1).next_multiple_of(4);
    (rows * 16).min(256)
}
