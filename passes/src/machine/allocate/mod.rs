//! Register allocation for DXBC: greedy coalescing on live ranges, then a linear scan.
//!
//! # The problem
//! Each value is one lane, and gets one component of one register. The machine asks that
//! 1. the lanes of one result are in one register;
//! 2. the lanes of one operand are in one register, in any order, since a swizzle reads them;
//! 3. a jump's argument is in the component of the parameter that receives it;
//! 4. two values that *interfere*, being live at the same time, are in different components.
//!
//! A copy can always meet rules 2 and 3. The aim is few copies first, and few registers second.
//! Nothing is spilled, since DXBC has 4,096 registers and the driver allocates again.
//!
//! # The steps
//! | Module | Step |
//! |---|---|
//! | [`prepare`] | Copies the operands that the machine cannot read where they are |
//! | [`outputs`] | Lets an instruction write an output itself, so that it needs no register |
//! | [`constraints`] | Gives each other result a *virtual register* of its own: rule 1 |
//! | [`coalesce`] | Merges virtual registers for rules 2 and 3; plans copies where rule 2 fails |
//! | [`assign`] | Puts each virtual register into the first real one that has room |
//! | [`copies`] | Writes the planned copies, and those that jumps and outputs still need |
//!
//! # The invariant
//! A virtual register knows when each of its components is in use. Values only ever come together,
//! by coalescing or by assignment, in components that are free for all of their live ranges. So
//! rule 4 holds at every step. Virtual registers are never split, so rules 1 to 3 stay met once
//! they are.
//!
//! # An example
//! For `sample(t, float2(a + b, c * d))` the sum and the product start in two virtual registers.
//! The sample reads them as one operand, so these are merged, and the constructor costs nothing:
//!
//! ```text
//! add r0.x, a, b
//! mul r0.y, c, d
//! sample r0.xyzw, r0.xyxx, t
//! ```
//!
//! Had the second lane been a uniform, it would be copied into `r0.y` just before the sample.
//!
//! For rule 3, take a loop with the parameter `%i` that computes `%next = %i + 1` and continues
//! with `%next`. If the addition is the last to read `%i`, the two do not interfere, and coalescing
//! can put them into one component. If `%i` is read after it, they do, and the jump gets a copy.

mod assign;
mod coalesce;
mod constraints;
mod copies;
mod outputs;
mod prepare;

use hlslc_vsir::{Allocation, Program, Stage};

use self::coalesce::Coalescing;
use crate::analysis::Preserved;
use crate::{Context, Outcome, Pass};

pub(super) const PASS: Pass = Pass::new(
    "allocate-registers",
    "Gives each lane a register and component, and adds the copies that this needs.",
    run,
)
.stages(Stage::Legal, Stage::Allocated)
.partly_required()
.preserves(Preserved::CFG);

fn run(program: &mut Program, context: &mut Context<'_>) -> Outcome {
    // Writing outputs directly and coalescing only save copies.
    let coalescing = if context.only_required() {
        Coalescing::Off
    } else {
        Coalescing::On
    };
    for (id, function) in program.functions.iter_mut() {
        let analyses = context.analyses.of_mut(id);
        if prepare::prepare(function) {
            analyses.invalidate(Preserved::CFG);
        }
        let mut direct_writes = Vec::new();
        if coalescing == Coalescing::On {
            let uses = analyses.uses(function);
            direct_writes = outputs::write_directly(function, &program.elements, uses);
            analyses.invalidate(Preserved::CFG);
        }

        let mut virtuals = constraints::one_per_result(function, analyses.liveness(function));
        let operand_copies = coalesce::coalesce(function, &mut virtuals, coalescing);

        function.allocations = vec![Allocation::None; function.value_count()];
        function.temps = assign::assign(&virtuals, &mut function.allocations);
        for write in &direct_writes {
            function.allocations[write.value.index()] = write.output;
        }
        let copies = copies::write_copies(function, &program.elements, operand_copies);

        context.count("registers", function.temps as usize);
        context.count("copies-added", copies);
        context.count("lanes-written-to-outputs", direct_writes.len());
    }
    Ok(true)
}
