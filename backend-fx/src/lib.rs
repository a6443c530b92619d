//! Effect binaries and preshaders.
