//! Fuzzes the reader of effects.
#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| hlslc_fuzz::effect(input));
