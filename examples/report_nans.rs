//! `hlslc` with one more pass, `report-nans`, which counts in a new UAV how often each output is NaN.
//!
//!     cargo run --example report_nans -- -T ps_5_0 a.hlsl --insert-after generic=report-nans
//!
//! Word `n` of the buffer `nans` belongs to the function's `n`th write of an output. The built-in
//! pass `count-blocks` instruments a shader in the same way.

use std::process::ExitCode;

use hlslc::pass::{Constant, Function, NewResource, Opcode, Pass, Place, Type};

pub fn pass() -> Pass {
    Pass::new(
        "report-nans",
        "Counts outputs that are NaN, in a new UAV.",
        run,
    )
    .changes_results()
}

fn run(function: &mut Function<'_>) {
    let mut writes = function.instructions();
    writes.retain(|&instruction| function.opcode(instruction) == Opcode::Output);
    for (word, write) in (0..).zip(writes) {
        let buffer = match function.add_resource("nans", NewResource::RwByteAddressBuffer, None) {
            Ok(buffer) => buffer,
            Err(refusal) => {
                return function.warning(write, format!("no report of NaNs: {refusal}"));
            }
        };
        let place = Place::Before(write);
        let mut is_nan = function.literal(Constant::Bool(false));
        for lane in function.operands(write).into_iter().flatten() {
            if function.type_of(lane) == Type::Float {
                // Only a NaN differs from itself.
                let differs = function.compute(place, Opcode::FNe, Type::Bool, [lane, lane]);
                function.make_precise(function.definition(differs));
                is_nan = function.compute(place, Opcode::Or, Type::Bool, [is_nan, differs]);
            }
        }
        let branch = function.insert_if(place, is_nan);
        let [byte, one] = [4 * word, 1].map(|number| function.literal(Constant::Int(number)));
        let operands = [Some(buffer), Some(byte), None, None, Some(one), None];
        function.insert(
            Place::EndOf(branch.then),
            Opcode::AtomicAdd,
            &[Type::Int],
            operands,
        );
        function.count("outputs-watched", 1);
    }
}

fn main() -> ExitCode {
    hlslc::cli::main(&[pass()])
}
