//! Gives each temporary register one precision.
//!
//! Before this pass, an instruction's precision is what the source allows. After it, that is the
//! precision with which its register is written and read.
//!
//! The allocator knows nothing of precision, but the components of one register must not differ in
//! it (section 7.20.3.7 of the Direct3D 11.3 specification). So each allocated register becomes one
//! register for each precision that it holds. That breaks up no operand and no block parameter,
//! because the values that meet there are given the same precision.

pub(super) mod feature;
mod rules;
mod webs;

use hlslc_common::arithmetic::Alu;
use hlslc_common::id_arena::Arena;
use hlslc_common::signature::Precision;
use hlslc_vsir::{
    Allocation, Function, InstFlags, InstId, Op, Program, Stage, Type, Value, Values, Variable,
    VariableId,
};
use rustc_hash::FxHashMap;

pub(super) use self::rules::can_read;
use crate::analysis::Preserved;
use crate::machine::substitute;
use crate::{Context, Outcome, Pass};

pub(super) const PASS: Pass = Pass::new(
    "assign-precisions",
    "Decides which values stay at minimum precision, and gives them registers of their own.",
    run,
)
.stages(Stage::Allocated, Stage::Allocated)
.required()
.preserves(Preserved::CFG);

fn run(program: &mut Program, context: &mut Context<'_>) -> Outcome {
    let mut variables = program.variables.iter();
    let has_narrow_arrays = variables.any(|(_, variable)| variable.precision.is_minimum());
    let mut changed = false;
    for (_, function) in program.functions.iter_mut() {
        let mut insts = function.insts.iter();
        let has_narrow_values = insts.any(|(_, inst)| inst.precision.is_minimum());
        if (has_narrow_values || has_narrow_arrays)
            && (function.placed()).any(|id| asks_for_feature(function, &program.variables, id))
        {
            program.attributes.needs_minimum_precision = true;
            changed = true;
        }
        if has_narrow_values {
            let precisions = webs::choose(function, &program.resources);
            let narrow_registers = split_registers(function, &precisions);
            record_precisions(function, &precisions);
            context.count("narrow-registers", narrow_registers);
            changed = true;
        }
    }
    Ok(changed)
}

/// Whether the source gave `id` a result, an array or a literal of minimum precision. The shader
/// then asks for the feature, as FXC's does, even if no register stays narrow.
fn asks_for_feature(
    function: &Function,
    variables: &Arena<Variable, VariableId>,
    id: InstId,
) -> bool {
    let inst = &function[id];
    match inst.op {
        Op::Table { variable, .. } | Op::Load { variable, .. } => {
            variables[variable].precision.is_minimum()
        }
        _ if !inst.precision.is_minimum() => false,
        // FXC marks these, and we compute them at full precision.
        Op::Alu(Alu::Shl | Alu::IShr | Alu::UShr) | Op::Double(_) | Op::LoadBuffer { .. } => true,
        // A plain copy is a cast, or the allocator's.
        Op::Alu(Alu::Mov) => inst.flags.contains(InstFlags::SATURATE),
        Op::Alu(_) if inst.ty == Type::Bool => {
            let mut operands = function.args(id).iter();
            operands.any(|&operand| function.constant(operand).is_some())
        }
        _ => rules::wanted_precision(function, id) != Precision::Full,
    }
}

/// Numbers the registers afresh, in the order of their first writes. Returns how many are narrow.
fn split_registers(function: &mut Function, precisions: &[Precision]) -> usize {
    let mut numbers = FxHashMap::<(u32, Precision), u32>::default();
    for (_, block) in function.blocks.iter() {
        let definitions = block.params.iter().chain(&block.insts);
        for value in definitions.flat_map(|id| id.lanes()) {
            if let Some(Allocation::Temp { register, .. }) =
                function.allocations.get_mut(value.index())
            {
                let next = numbers.len() as u32;
                let key = (*register, precisions[value.index()]);
                *register = *numbers.entry(key).or_insert(next);
            }
        }
    }
    function.temps = numbers.len() as u32;
    let keys = numbers.keys();
    keys.filter(|(_, precision)| precision.is_minimum()).count()
}

fn record_precisions(function: &mut Function, precisions: &[Precision]) {
    let mut renamed = vec![Value::NONE; function.value_count()];
    for block in function.block_ids() {
        for position in 0..function[block].params.len() {
            let param = function[block].params[position];
            function[param].precision = precisions[param.lane(0).index()];
        }
        for id in std::mem::take(&mut function[block].insts) {
            if webs::loads_constants(function, id) {
                let loads = split_constant_load(function, id, precisions, &mut renamed);
                function[block].insts.extend(loads);
            } else {
                function[id].precision = precisions[id.lane(0).index()];
                function[block].insts.push(id);
            }
        }
    }
    substitute(function, &renamed);
}

/// Makes one copy of constants for each precision that the lanes of `load` have.
fn split_constant_load(
    function: &mut Function,
    load: InstId,
    precisions: &[Precision],
    renamed: &mut [Value],
) -> Vec<InstId> {
    let mut remaining = load.lanes()[..function[load].lanes()].to_vec();
    let mut loads = Vec::new();
    while let Some(first) = remaining.first() {
        let precision = precisions[first.index()];
        let lanes: Values = remaining
            .extract_if(.., |lane| precisions[lane.index()] == precision)
            .collect();
        let constant_of = |lane: &Value| function.args(load)[lane.lane()];
        let constants: Values = lanes.iter().map(constant_of).collect();
        let mut inst = function[load];
        inst.precision = precision;
        inst.set_lanes(lanes.len());
        let id = function.add(inst, &constants);

        let value_count = function.value_count();
        function.allocations.resize(value_count, Allocation::None);
        for (old, new) in lanes.into_iter().zip(id.lanes()) {
            function.allocations[new.index()] = function.allocation(old);
            renamed[old.index()] = new;
        }
        loads.push(id);
    }
    loads
}
