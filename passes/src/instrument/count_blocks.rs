//! Counts how often each block runs, in a new raw UAV: word `n` is the count of block `n`.
//!
//! Blocks are numbered through all functions in source order, and a remark gives each number its
//! source line. The application clears the buffer, binds it by its name and reads it back.

use hlslc_common::Diag;
use hlslc_vsir::verify::reachable_functions;
use hlslc_vsir::{AtomicOp, Inst, Op, Program, Terminator, Type, Value};

use super::declare::{self, NewResource, Refusal};
use crate::analysis::Preserved;
use crate::optimise::WORD_BYTES;
use crate::{Context, Outcome, Parameter, ParameterKind, Pass};

const DEFAULT_NAME: &str = "block_counts";

const NAME: Parameter = Parameter::new(
    "name",
    ParameterKind::Text,
    "The UAV's name (default: block_counts).",
);
const REGISTER: Parameter = Parameter::new(
    "register",
    ParameterKind::Integer,
    "Its `u` register (default: a free one).",
);

pub(super) const PASS: Pass = Pass::new(
    "count-blocks",
    "Counts the runs of each block in a new RWByteAddressBuffer.",
    run,
)
.parameters(&[NAME, REGISTER])
.preserves(Preserved::CFG)
.changes_results()
.required();

fn run(program: &mut Program, context: &mut Context<'_>) -> Outcome {
    let name = context.arguments.text(NAME.name).unwrap_or(DEFAULT_NAME);
    let register = context.arguments.integer(REGISTER.name);
    let buffer = match declare::resource(program, name, NewResource::RwByteAddressBuffer, register)
    {
        Ok(buffer) => buffer,
        // The other jobs of a batch of mixed targets still get their counts.
        Err(refusal @ (Refusal::NotInProfile(_) | Refusal::InEffect)) => {
            let message = format!("blocks are not counted: {refusal}");
            context
                .diagnostics
                .warning(Default::default(), Diag::Unsupported, message);
            return Ok(false);
        }
        Err(refusal) => {
            let message = format!("cannot count blocks: {refusal}");
            return Err(context.diagnostics.error(
                Default::default(),
                Diag::InvalidOption,
                message,
            ));
        }
    };

    let mut count = 0;
    for id in reachable_functions(program) {
        let function = &mut program.functions[id];
        let handle = Inst::new(Op::Resource(buffer), Type::Handle, 1, Default::default());
        let handle = function.add(handle, &[Value::NONE]).lane(0);
        let one = function.add_constant(Type::Int, 1_u32);
        for block in function.block_ids() {
            if function[block].terminator == Terminator::Unreachable {
                continue;
            }
            let span = function[block].span;
            let end = function[block].terminator.name();
            context.remark(
                span,
                format_args!("word {count} of '{name}' counts the block that ends in this `{end}`"),
            );
            let byte = function.add_constant(Type::Int, count * WORD_BYTES);
            let add = Inst::new(Op::Atomic(AtomicOp::Add), Type::Int, 1, span);
            let add = function.add(
                add,
                &[handle, byte, Value::NONE, Value::NONE, one, Value::NONE],
            );
            function[block].insts.insert(0, add);
            count += 1;
        }
    }
    context.count("blocks-counted", count as usize);
    Ok(true)
}
