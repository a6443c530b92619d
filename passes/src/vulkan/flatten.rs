//! Replaces a computed index into a flattened array of resources by a branch for each element,
//! since each element is a variable of its own.

use hlslc_common::{Diag, Span};
use hlslc_vsir::{Builder, Function, Inst, InstFlags, Op, Program, ResourceId, Role, Type, Value};
use smallvec::SmallVec;

use crate::optimise::rebuild::{Folding, Rewrite, branch_on, rebuild};
use crate::optimise::replace_functions;
use crate::{Context, Outcome, Pass};

pub(super) const PASS: Pass = Pass::new(
    "flatten-resource-arrays",
    "Branches on a computed index into an array whose elements each have a binding.",
    run,
)
.required();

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
        };
        Some(rebuild(function, Folding::Exact, &mut splitter))
    });
    if let Some(span) = too_long {
        let message =
            format!("a flattened array with a computed index can have {MOST_ELEMENTS} elements");
        return Err(context
            .diagnostics
            .error(span, Diag::LimitExceeded, message)
            .into());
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
}

impl Splitter<'_> {
    /// The first operand that chooses among the elements of a flattened array: its position, the
    /// array and the index.
    fn computed_element(
        &self,
        function: &Function,
        op: Op,
        args: &[Value],
    ) -> Option<(usize, ResourceId, Value)> {
        let of_handle = |position: usize| match args[position]
            .is_some()
            .then(|| function.op(args[position]))?
        {
            Op::Resource(array) => Some((position, array, function.args(args[position].inst())[0])),
            _ => None,
        };
        let of_uniform = match op {
            Op::Uniform { resource, .. } => Some((1, resource, args[1])),
            _ => None,
        };
        let mut choices = op
            .positions(Role::Handle)
            .filter_map(of_handle)
            .chain(of_uniform);
        choices.find(|&(_, array, index)| {
            index.is_some()
                && function.constant(index).is_none()
                && is_flattened(self.program, array)
        })
    }
}

impl Rewrite<'_> for Splitter<'_> {
    fn inst(&mut self, builder: &mut Builder, inst: &Inst, args: &[Value]) -> Option<[Value; 4]> {
        let (position, array, index) = self.computed_element(builder.function(), inst.op, args)?;
        let count = self.program.resources[array].count;
        if count > MOST_ELEMENTS {
            *self.too_long = Some(inst.span);
            return None;
        }
        let mut args: SmallVec<[Value; 18]> = args.into();
        builder.flags -= InstFlags::NON_UNIFORM;
        Some(branch_on(
            builder,
            index,
            count,
            inst,
            |builder, element| {
                args[position] = builder.int(element);
                if !matches!(inst.op, Op::Uniform { .. }) {
                    let index = [args[position]];
                    args[position] = builder.emit(Op::Resource(array), Type::Handle, 1, &index)[0];
                }
                let further = self.inst(builder, inst, &args);
                further.unwrap_or_else(|| builder.emit(inst.op, inst.ty, inst.lanes(), &args))
            },
        ))
    }
}
