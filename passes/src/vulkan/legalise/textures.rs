//! Expands the texture operations that mean more in Direct3D than in SPIR-V.
//!
//! - A projected sample divides its coordinates.
//! - A gather uses only the low six bits of its offsets.
//! - From shader model 6.7 on, other reads use the low four bits of theirs, which may be computed.
//!   A fetch adds them to its coordinates.
//! - The size of a level that does not exist is zero.

use hlslc_common::id_arena::Arena;
use hlslc_common::reflection::{Resource, Shape};
use hlslc_vsir::{
    Function, InstId, Op, Program, ResourceId, SpirvOp, TextureOp, TextureOperands, Type, Value,
    formula,
};

use super::editor::Editor;
use crate::analysis::{Preserved, Uses};
use crate::{Context, Outcome, Pass};

pub(in crate::vulkan) const PASS: Pass = Pass::new(
    "expand-textures",
    "Divides projected coordinates, wraps the offsets of gathers, and guards sizes of levels.",
    run,
)
.required()
.preserves(Preserved::CFG);

/// Direct3D takes this many low bits of a gather's offset, as a signed number.
const GATHER_OFFSET_BITS: u32 = 6;
/// The same for other reads.
const OFFSET_BITS: u32 = 4;
/// The lane of [`Op::Size`] that holds the number of levels.
const LEVELS_LANE: usize = 3;

enum Expansion {
    Projection,
    /// The number of bits that count.
    Offsets(u32),
    SizeOfLevel,
}

fn run(program: &mut Program, context: &mut Context<'_>) -> Outcome {
    let resources = &program.resources;
    let has_any_offsets = program.profile.at_least(6, 7);
    let expansion = |function: &Function, id| match expansion(function, id) {
        Some(Expansion::Offsets(OFFSET_BITS)) if !has_any_offsets => None,
        found => found,
    };
    let mut changed = false;
    for (function_id, function) in program.functions.iter_mut() {
        if function
            .placed()
            .all(|id| expansion(function, id).is_none())
        {
            continue;
        }
        let uses = context.analyses.of(function_id).uses(function);
        Editor::new(function).run(|editor, id| {
            let Some(expansion) = expansion(editor.function, id) else {
                return editor.keep(id);
            };
            let shape = shape_of(resources, editor.function, id);
            match expansion {
                Expansion::Projection => project(editor, id, shape),
                Expansion::Offsets(bits) => wrap_offsets(editor, id, bits),
                Expansion::SizeOfLevel => guard_size(editor, id, shape, uses),
            }
        });
        changed = true;
    }
    Ok(changed)
}

#[inline]
fn expansion(function: &Function, id: InstId) -> Option<Expansion> {
    match function[id].op {
        Op::Texture(TextureOp::SampleProjected) => Some(Expansion::Projection),
        Op::Texture(op) => {
            let bits = op.gathered().map_or(OFFSET_BITS, |_| GATHER_OFFSET_BITS);
            let offsets = TextureOperands::from_args(function.args(id)).offset;
            let is_in_range = |offset: Value| {
                offset.is_none()
                    || function
                        .constant(offset)
                        .is_some_and(|it| wrapped(it, bits) == it)
            };
            (!offsets.into_iter().all(is_in_range)).then_some(Expansion::Offsets(bits))
        }
        Op::Size => {
            let level = function.args(id)[1];
            let is_first = level.is_none() || function.constant(level) == Some(0);
            (!is_first).then_some(Expansion::SizeOfLevel)
        }
        _ => None,
    }
}

/// The shape of the texture that is the first operand of `id`. One that says nothing is flat.
fn shape_of(resources: &Arena<Resource, ResourceId>, function: &Function, id: InstId) -> Shape {
    let handle = function.args(id)[0];
    if handle.is_some()
        && let Op::Resource(resource) = function.op(handle)
        && resources[resource].shape != Shape::None
    {
        return resources[resource].shape;
    }
    Shape::Texture2D
}

fn project(editor: &mut Editor<'_>, id: InstId, shape: Shape) {
    let mut operands = TextureOperands::from_args(editor.function.args(id));
    let divisor = std::mem::take(&mut operands.level);
    for coordinate in &mut operands.coordinates[..shape.coordinates()] {
        let dividend = *coordinate;
        if dividend.is_some() {
            *coordinate = formula!(editor, (FDiv dividend divisor));
        }
    }
    let sample = Op::Texture(TextureOp::Sample);
    editor.function.rewrite(id, sample, &operands.to_args());
    editor.keep(id);
}

fn wrapped(offset: u32, bits: u32) -> u32 {
    let unused = u32::BITS - bits;
    ((offset << unused).cast_signed() >> unused).cast_unsigned()
}

fn wrap_offsets(editor: &mut Editor<'_>, id: InstId, bits: u32) {
    let is_fetch = matches!(editor.function[id].op, Op::Texture(op) if op.is_fetch());
    let mut access = TextureOperands::from_args(editor.function.args(id));
    for (offset, coordinate) in access.offset.iter_mut().zip(&mut access.coordinates) {
        if offset.is_none() {
            continue;
        }
        let texels = if let Some(constant) = editor.function.constant(*offset) {
            editor.int(wrapped(constant, bits))
        } else {
            let operands = [*offset, editor.int(0), editor.int(bits)];
            editor.spirv(SpirvOp::SExtract, &operands)
        };
        *offset = texels;
        if is_fetch {
            let position = *coordinate;
            *coordinate = formula!(editor, (IAdd position texels));
            *offset = Value::NONE;
        }
    }
    let args = editor.function.args_mut(id);
    args.copy_from_slice(&access.to_args());
    editor.keep(id);
}

fn guard_size(editor: &mut Editor<'_>, id: InstId, shape: Shape, uses: &Uses) {
    let &[texture, level] = editor.function.args(id) else {
        return editor.keep(id);
    };
    let ty = editor.function[id].ty;
    let size = editor.emit(Op::Size, Type::Int, 4, &[texture, level]);
    let levels = size.lane(LEVELS_LANE);
    // A cube has three coordinates, but only a width and a height.
    let extents =
        shape.coordinates() - usize::from(matches!(shape, Shape::Cube | Shape::CubeArray));
    let exists = formula!(editor, (ULt level levels));
    for value in uses.lanes(id) {
        let mut count = size.lane(value.lane());
        if value.lane() < extents {
            count = formula!(editor, (Select exists count {0}));
        } else if value.lane() != LEVELS_LANE {
            let zero = editor.zero(ty);
            editor.replace(value, zero);
            continue;
        }
        if ty == Type::Float {
            count = formula!(editor, (UToF count));
        }
        editor.replace(value, count);
    }
}
