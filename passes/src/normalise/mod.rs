//! Passes for programs read from DXBC.
//!
//! VSIR has no form with registers or unstructured code, so the reader has already put registers in SSA, matched inputs
//! and outputs to the signatures, built the blocks and dropped what cannot be reached. These passes do what needs a
//! view of a whole function.

mod phases;
mod types;

use crate::Pass;

/// The passes of this folder.
pub const PASSES: &[Pass] = &[phases::PASS, types::PASS];

// A register that is reused gives dead parameters of mixed types, so they go before types are chosen.
const DXBC_READ: &str = "expand-phases, dce, recover-types";

/// The pipelines of this folder.
pub const PIPELINES: &[(&str, &str)] = &[("dxbc-read", DXBC_READ)];
