//! Fuzzes the reader of what `--stats` writes, and the reports on it.
#![no_main]

libfuzzer_sys::fuzz_target!(|input: &str| hlslc_fuzz::stats(input));
