//! Fuzzes the readers of Direct3D 9 bytecode.
#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| hlslc_fuzz::d3d9(input));
