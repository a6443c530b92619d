//! Fuzzes the readers of DXBC.
#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| hlslc_fuzz::dxbc(input));
