//! Fuzzes the reader of VSIR text.
#![no_main]

libfuzzer_sys::fuzz_target!(|input: &str| hlslc_fuzz::vsir(input));
