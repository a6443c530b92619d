//! Marks the loops whose counter ends them before a second iteration, so that `unroll` turns each
//! into an `if`.

use hlslc_vsir::{Hint, Program, Terminator};

use crate::analysis::{Nesting, Preserved};
use crate::optimise::function_ids;
use crate::{Context, Outcome, Pass};

pub(in crate::optimise) const PASS: Pass = Pass::new(
    "mark-single-trips",
    "Marks for unrolling the loops that run at most once, by the range of their counter.",
    run,
)
.implied_before("narrow")
.preserves(Preserved::all());

fn run(program: &mut Program, context: &mut Context<'_>) -> Outcome {
    let mut marked = 0;
    for id in function_ids(program) {
        let function = &program.functions[id];
        if !Nesting::has_loops(function) {
            continue;
        }
        let ranges = context.analyses.of(id).ranges(program, function);
        for head in ranges.single_trips.to_vec() {
            if let Terminator::Loop { hint, .. } = &mut program.functions[id][head].terminator
                && *hint == Hint::None
            {
                *hint = Hint::SingleTrip;
                marked += 1;
            }
        }
    }
    context.count("loops-marked", marked);
    Ok(marked > 0)
}
