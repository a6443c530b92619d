//! Fuzzes the preprocessor.
#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| hlslc_fuzz::preprocess(input));
