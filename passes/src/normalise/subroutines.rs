//! Subroutines go into their callers. Bytecode is translated as it is written, so unlike `inline`
//! this allows no rule that could round differently.

use crate::Pass;
use crate::optimise::inline_exactly;

pub(super) const PASS: Pass = Pass::new(
    "inline-subroutines",
    "Replaces each call of a bytecode subroutine or method by its blocks, \
     keeping every bit of the results.",
    inline_exactly,
)
.required();
