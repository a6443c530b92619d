//! Fuzzes the reader of PDBs.
#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| hlslc_fuzz::pdb(input));
