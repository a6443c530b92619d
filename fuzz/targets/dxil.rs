//! Fuzzes the readers of DXIL.
#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| hlslc_fuzz::dxil(input));
