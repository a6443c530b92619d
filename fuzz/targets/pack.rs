//! Fuzzes the reader of packs.
#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| hlslc_fuzz::pack(input));
