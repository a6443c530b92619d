//! Fuzzes the trees that `hlslc reduce` makes of HLSL and of VSIR.
#![no_main]

libfuzzer_sys::fuzz_target!(|input: &str| hlslc_fuzz::reduce(input));
