//! A double as it lies in memory: two 32-bit words, the low one first.

/// The low and high words of `value`.
pub fn split(value: f64) -> [u32; 2] {
    [value.to_bits() as u32, (value.to_bits() >> 32) as u32]
}

/// The double with these low and high words.
pub fn join([low, high]: [u32; 2]) -> f64 {
    f64::from_bits(u64::from(high) << 32 | u64::from(low))
}
