//! Conformance runs, benchmarks and packaging.

fn main() {}
