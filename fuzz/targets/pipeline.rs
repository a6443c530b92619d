//! Fuzzes the reader of pipeline text.
#![no_main]

libfuzzer_sys::fuzz_target!(|input: &str| hlslc_fuzz::pipeline(input));
