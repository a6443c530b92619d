//! Fuzzes the assembler of Direct3D 9 shaders, and its validator.
#![no_main]

libfuzzer_sys::fuzz_target!(|input: &str| hlslc_fuzz::assembly(input));
