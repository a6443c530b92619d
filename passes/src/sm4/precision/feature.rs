//! Finds the narrow variables for which FXC asks the device for minimum precision, though no
//! arithmetic is narrow.
//!
//! A cast makes no instruction, so lowering marks where a narrow value is widened again, with a
//! [`InstFlags::DISTINCT`] copy. A mark that is still there shows that the value is in use.

use hlslc_common::Flags;
use hlslc_common::arithmetic::Alu;
use hlslc_vsir::{Function, InstFlags, InstId, Op, Program, Value};

use crate::analysis::Preserved;
use crate::machine::substitute;
use crate::{Context, Outcome, Pass};

pub(in crate::sm4) const PASS: Pass = Pass::new(
    "note-narrow-variables",
    "Asks for minimum precision where FXC keeps a variable of such a type.",
    run,
)
.preserves(Preserved::CFG);

fn run(program: &mut Program, _: &mut Context<'_>) -> Outcome {
    // Without optimisation FXC keeps every variable, and else those where paths meet.
    let keeps_all = program.flags.contains(Flags::SKIP_OPTIMISATION);
    let mut changed = false;
    for (_, function) in program.functions.iter_mut() {
        let mut insts = function.insts.iter();
        if !insts.any(|(_, inst)| inst.precision.is_minimum()) {
            continue;
        }
        let is_kept = |id: InstId| {
            let is_merged = || {
                let source = function.op(function.args(id)[0]);
                matches!(source, Op::Param | Op::Alu(Alu::Select))
            };
            function[id].precision.is_minimum()
                && (keeps_all || (is_mark(function, id) && is_merged()))
        };
        if function.placed().any(is_kept) {
            program.attributes.needs_minimum_precision = true;
            changed = true;
        }
        changed |= remove_marks(function);
    }
    Ok(changed)
}

fn is_mark(function: &Function, id: InstId) -> bool {
    function[id].op == Op::Alu(Alu::Mov) && function[id].flags.contains(InstFlags::DISTINCT)
}

/// Returns whether there was any.
fn remove_marks(function: &mut Function) -> bool {
    let mut sources = vec![Value::NONE; function.value_count()];
    let mut found = false;
    for block in function.block_ids() {
        let mut insts = std::mem::take(&mut function[block].insts);
        for id in insts.extract_if(.., |id| is_mark(function, *id)) {
            let source = function.args(id)[0];
            let earlier = sources[source.index()];
            sources[id.lane(0).index()] = if earlier.is_some() { earlier } else { source };
            found = true;
        }
        function[block].insts = insts;
    }
    if found {
        substitute(function, &sources);
        function.is_simplified = false;
    }
    found
}
