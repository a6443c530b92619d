//! Operations by their names in VSIR text. If the IR renames one, the old name stays here.

use hlslc_vsir::{Op, Traits};

/// An operation that a pass may make, from its name or its name and mode.
pub(super) fn named(text: &str) -> Option<Op> {
    let op = match text.split_once(' ') {
        Some((name, mode)) => Op::named(name, Some(mode))?,
        None => Op::named(text, None)?,
    };
    // An undefined value stands in no block, and a status belongs to the read before it.
    let is_special = op.has(Traits::LEGAL_ONLY) || matches!(op, Op::Undef | Op::Residency);
    (!is_special).then_some(op)
}
