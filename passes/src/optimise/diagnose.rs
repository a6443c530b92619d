//! Reports the faults that only show once a program is optimised.

use hlslc_common::reflection::RegisterClass;
use hlslc_common::{Diag, Diagnostics, ShaderKind};
use hlslc_vsir::{
    Barrier, BlockId, DeferredWarning, Function, InstFlags, InstId, Op, Program, Terminator, Type,
    Value,
};

use crate::analysis::{Among, Nesting, Uniformity};
use crate::{Context, Outcome, Pass};

pub(super) const PASS: Pass = Pass::new(
    "diagnose",
    "Reports what optimisation left illegal: loops, indices, divisions, barriers, uninitialised values.",
    run,
)
.required();

fn run(program: &mut Program, context: &mut Context<'_>) -> Outcome {
    let diagnostics = &mut *context.diagnostics;
    let mut needless = Vec::new();
    for (function_id, function) in program.functions.iter() {
        for &DeferredWarning::FloatDivisionByZero(span) in &function.deferred_warnings {
            diagnostics.warning(
                span,
                Diag::FloatDivisionByZero,
                "floating-point division by zero",
            );
        }
        super::unroll::report_remaining(program, function, diagnostics);
        for check in &function.index_checks {
            if let Some(index) = function
                .constant(check.index)
                .filter(|&index| index >= check.length)
            {
                let message = format!(
                    "the index {} is outside the {} elements",
                    index as i32, check.length
                );
                diagnostics.error(check.span, Diag::IndexOutOfBounds, message);
            }
        }
        for id in function.placed() {
            check_inst(program, function, id, diagnostics);
        }
        for (_, block) in function.blocks.iter() {
            if let Terminator::If {
                condition: value, ..
            }
            | Terminator::Switch {
                selector: value, ..
            } = block.terminator
                && is_uninitialised(function, value)
            {
                diagnostics.error(block.span, Diag::Uninitialised, UNINITIALISED);
            }
        }
        if program.profile.kind == ShaderKind::Compute && function.blocks.len() > 1 {
            needless.extend(
                check_barriers(program, function, diagnostics)
                    .into_iter()
                    .map(|it| (function_id, it)),
            );
        }
    }
    for &(function, (block, barrier)) in &needless {
        program.functions[function][block]
            .insts
            .retain(|&id| id != barrier);
    }
    diagnostics.check().map(|()| !needless.is_empty())
}

const UNINITIALISED: &str = "a variable is used before it has been given a value";

fn check_inst(program: &Program, function: &Function, id: InstId, diagnostics: &mut Diagnostics) {
    let (inst, args) = (&function[id], function.args(id));
    match inst.op {
        Op::Alu(op) if op.is_integer_division() && function.constant_bits(args[1]) == Some(0) => {
            diagnostics.error(
                inst.span,
                if program.profile.is_d3d9() {
                    Diag::InvalidConstant
                } else {
                    Diag::IntegerDivisionByZero
                },
                "integer division by zero",
            );
        }
        Op::Resource(resource)
            if program
                .linkage
                .as_ref()
                .is_some_and(|linkage| linkage.is_member(resource)) => {}
        Op::Resource(_) if !program.profile.at_least(5, 1) => {
            diagnostics.error(
                inst.span,
                Diag::IndexNotLiteral,
                "before shader model 5.1 the index into an array of resources must be a literal",
            );
        }
        _ if inst.ty == Type::Handle && !matches!(inst.op, Op::Resource(_)) => {
            diagnostics.error(
                inst.span,
                Diag::IndexNotLiteral,
                "which resource is meant must be known when compiling",
            );
        }
        _ => {}
    }
    if !inst.op.is_lanewise() {
        check_bounds(program, function, id, id, diagnostics);
    }
    let is_store = matches!(inst.op, Op::Output(_) | Op::Store { .. });
    for (position, &arg) in args.iter().enumerate().filter(|(_, arg)| arg.is_some()) {
        match function.op(arg) {
            Op::Undef if !is_uninitialised(function, arg) => {}
            Op::Undef
                if matches!(inst.op, Op::Output(_))
                    && args.iter().any(|&lane| is_defined(function, lane)) =>
            {
                diagnostics.warning(
                    inst.span,
                    Diag::OutputPartlyInitialised,
                    "an output is not completely initialised",
                );
            }
            Op::Undef if is_never_read(program, function, id, position) => {}
            Op::Undef if !is_store => {
                diagnostics.error(inst.span, Diag::Uninitialised, UNINITIALISED);
            }
            Op::Param if function.ty(arg) == Type::Handle => {
                diagnostics.error(
                    inst.span,
                    Diag::IndexNotLiteral,
                    "which resource is meant must be known when compiling",
                );
            }
            Op::Input(_) if function.args(arg.inst())[0].is_none() => {}
            Op::Table { .. } | Op::Resource(_) | Op::Input(_) => {
                check_bounds(program, function, arg.inst(), id, diagnostics)
            }
            _ => {}
        }
    }
}

/// What a pass left undefined is read only by code that cannot run, such as the later copies of a loop that returns.
fn is_uninitialised(function: &Function, value: Value) -> bool {
    function.op(value) == Op::Undef && !function[value.inst()].flags.contains(InstFlags::UNREAD)
}

/// The position of the first word among the operands of [`Op::StoreBuffer`].
const FIRST_WORD: usize = 3;

/// Whether an operand is a word that goes to a field of shared memory that no load is known to read, such as padding.
fn is_never_read(program: &Program, function: &Function, store: InstId, position: usize) -> bool {
    let args = function.args(store);
    if function[store].op != Op::StoreBuffer
        || position < FIRST_WORD
        || !is_shared(program, function, args[0])
    {
        return false;
    }
    let byte = |address: &[Value], word: usize| {
        Some(function.constant(address[2])?.wrapping_add(4 * word as u32))
    };
    let Some(stored) = byte(args, position - FIRST_WORD) else {
        return true;
    };
    !function.uses().any(|value| {
        let address = function.args(value.inst());
        matches!(function.op(value), Op::LoadBuffer { .. })
            && function.op(address[0]) == function.op(args[0])
            && byte(address, value.lane()) == Some(stored)
    })
}

fn is_shared(program: &Program, function: &Function, handle: Value) -> bool {
    matches!(function.op(handle), Op::Resource(id) if program.resources[id].class == RegisterClass::Shared)
}

fn is_defined(function: &Function, value: Value) -> bool {
    value.is_some() && function.op(value) != Op::Undef
}

fn check_bounds(
    program: &Program,
    function: &Function,
    access: InstId,
    user: InstId,
    diagnostics: &mut Diagnostics,
) {
    let index = function.args(access).first().copied().unwrap_or_default();
    let is_outside = match function[access].op {
        Op::Load { variable, row } | Op::Store { variable, row } | Op::Table { variable, row } => {
            index.is_none() && row >= program.variables[variable].rows
        }
        Op::Resource(resource) => function
            .constant(index)
            .is_some_and(|index| (1..=index).contains(&program.resources[resource].count)),
        Op::Input(_) => function.constant(index).is_some_and(|vertex| {
            vertex
                >= program
                    .attributes
                    .input_vertices
                    .max(program.attributes.output_vertices)
        }),
        _ => false,
    };
    if is_outside {
        diagnostics.error(
            function[user].span,
            Diag::IndexOutOfBounds,
            "the index is outside the array",
        );
    }
}

/// Every thread of a group must reach a barrier that waits for them. As in FXC, one that breaks this rule is let off
/// if it only orders shared memory and the shader uses none. Returns those, which have to go.
fn check_barriers(
    program: &Program,
    function: &Function,
    diagnostics: &mut Diagnostics,
) -> Vec<(BlockId, InstId)> {
    let waits = |&id: &InstId| matches!(function[id].op, Op::Barrier(kind) if kind.contains(Barrier::THREADS));
    let mut needless = Vec::new();
    if !function.placed().any(|id| waits(&id)) {
        return needless;
    }
    let nesting = Nesting::new(function);
    let uniformity = Uniformity::new(program, function, &nesting, Among::ThreadGroup);
    let shares_memory = function
        .uses()
        .any(|value| is_shared(program, function, value));
    let mut has_parted = false;
    for (id, block) in function.blocks.iter() {
        let is_divergent =
            has_parted || nesting.ancestors(id).any(|head| uniformity.diverges(head));
        for &barrier in block.insts.iter().filter(|id| is_divergent && waits(id)) {
            if !shares_memory
                && function[barrier].op == Op::Barrier(Barrier::THREADS | Barrier::SHARED_MEMORY)
            {
                needless.push((id, barrier));
                continue;
            }
            let message = "a barrier must not be under a condition that varies between threads or is read from a UAV";
            diagnostics.error(
                function[barrier].span,
                if has_parted {
                    Diag::BarrierAfterDivergence
                } else {
                    Diag::BarrierInVaryingFlow
                },
                message,
            );
        }
        has_parted |= is_divergent && matches!(block.terminator, Terminator::Return(_));
    }
    needless
}
