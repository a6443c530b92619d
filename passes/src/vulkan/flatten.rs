//! Replaces a computed index into a flattened array of resources by a branch for each element,
//! since each element is a variable of its own.

use hlslc_common::{Diag, Span};
use hlslc_vsir::{Builder, Function, Inst, InstFlags, Op, Program, ResourceId, Role, Type, Value};
use smallvec::SmallVec;

use crate::optimise::rebuild::{Folding, Rewrite, Variants, rebuild};
use crate::optimise::replace_functions;
use crate::{Context, Outcome, Pass};

pub(super) const PASS: Pass = Pass::new(
    "flatten-resource-arrays",
    "Branches on a computed index into an array whose elements each have a binding.",
    run,
)
.required()
.implied_before("fixed-function");

/// The longest flattened array that may have a computed index.
const MOST_ELEMENTS: u32 = 64;

fn run(program: &mut Program, context: &mut Context<'_>) -> Outcome {
    let mut resources = program.resources.iter();
    if !resources.any(|(id, _)| is_flattened(program, id)) {
        return Ok(false);
    }
    let mut too_long = None;
    let changed = replace_functions(program, |program, function| {
        let mut splitter = Splitter {
            program,
            too_long: &mut too_long,
            variants: Variants::new(function),
        };
        Some(rebuild(function, Folding::Exact, &mut splitter))
    });
    if let Some(span) = too_long {
        let message =
            format!("a flattened array with a computed index can have {MOST_ELEMENTS} elements");
        return Err(context
            .diagnostics
            .error(span, Diag::LimitExceeded, message));
    }
    Ok(changed)
}

fn is_flattened(program: &Program, id: ResourceId) -> bool {
    let declaration = program.resources[id].declaration.as_ref();
    declaration.is_some_and(|it| it.is_flattened)
}

struct Splitter<'p> {
    program: &'p Program,
    too_long: &'p mut Option<Span>,
    variants: Variants,
}

/// An operand that chooses among the elements of a flattened array.
struct Choice {
    position: usize,
    array: ResourceId,
    index: Value,
}

/// All such operands of an instruction.
fn choices(
    program: &Program,
    function: &Function,
    op: Op,
    args: &[Value],
) -> SmallVec<[Choice; 2]> {
    let of_handle = |position: usize| {
        let handle = Some(args[position]).filter(|it| it.is_some())?;
        match function.op(handle) {
            Op::Resource(array) => Some((position, array, function.args(handle.inst())[0])),
            _ => None,
        }
    };
    let of_uniform = match op {
        Op::Uniform { resource, .. } => Some((1, resource, args[1])),
        _ => None,
    };
    let elements = op
        .positions(Role::Handle)
        .filter_map(of_handle)
        .chain(of_uniform);
    let is_computed = |it: &Choice| it.index.is_some() && function.constant(it.index).is_none();
    elements
        .map(|(position, array, index)| Choice {
            position,
            array,
            index,
        })
        .filter(|it| is_computed(it) && is_flattened(program, it.array))
        .collect()
}

impl Rewrite<'_> for Splitter<'_> {
    fn inst(&mut self, builder: &mut Builder, inst: &Inst, args: &[Value]) -> Option<[Value; 4]> {
        let program = self.program;
        let choices = choices(program, builder.function(), inst.op, args);
        if choices.is_empty() {
            return self.variants.status(inst.op, args);
        }
        if choices
            .iter()
            .any(|it| program.resources[it.array].count > MOST_ELEMENTS)
        {
            *self.too_long = Some(inst.span);
            return None;
        }
        let mut args: SmallVec<[Value; 18]> = args.into();
        builder.flags -= InstFlags::NON_UNIFORM;
        Some(emit_elements(
            program,
            &mut self.variants,
            builder,
            inst,
            &mut args,
            &choices,
        ))
    }
}

/// Emits `inst` for each element that its `choices` may name, and gives its lanes.
fn emit_elements(
    program: &Program,
    variants: &mut Variants,
    builder: &mut Builder,
    inst: &Inst,
    args: &mut [Value],
    choices: &[Choice],
) -> [Value; 4] {
    let Some((choice, others)) = choices.split_first() else {
        return builder.emit(inst.op, inst.ty, inst.lanes(), args);
    };
    let count = program.resources[choice.array].count;
    variants.branch_on(
        builder,
        choice.index,
        count,
        inst,
        |variants, builder, element| {
            let index = builder.int(element);
            args[choice.position] = match inst.op {
                Op::Uniform { .. } => index,
                _ => builder.emit(Op::Resource(choice.array), Type::Handle, 1, &[index])[0],
            };
            emit_elements(program, variants, builder, inst, args, others)
        },
    )
}
