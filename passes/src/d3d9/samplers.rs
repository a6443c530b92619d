//! Direct3D 9 has no textures apart from samplers, so each pair of a sampler and a texture that the
//! code uses becomes one sampler. The new resources are made in the order of FXC's registers.

use hlslc_common::reflection::{Constant, RegisterClass, Resource, ResourceFlags, Shape, TypeInfo};
use hlslc_common::{Diag, Diagnostics, Name, Reported, Span};
use hlslc_vsir::{
    Function, Inst, InstId, Op, Program, ResourceId, TextureOp, TextureOperands, Type, Value,
};

use crate::analysis::Preserved;
use crate::{Context, Outcome, Pass};

pub(super) const PASS: Pass = Pass::new(
    "combine-samplers",
    "Makes one sampler, `sampler+texture`, of each pair that is used together.",
    run,
)
.required()
.preserves(Preserved::CFG.union(Preserved::NESTING));

/// A texture or a sampler, which may be an element of an array.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Object {
    resource: ResourceId,
    position: u32,
}

impl Object {
    /// Gives `None` if the handle is absent or has a computed index.
    fn of(function: &Function, handle: Value) -> Option<Self> {
        if handle.is_none() {
            return None;
        }
        let Op::Resource(resource) = function.op(handle) else {
            return None;
        };
        let index = function.args(handle.inst())[0];
        let position = if index.is_none() {
            0
        } else {
            function.constant(index)?
        };
        Some(Self { resource, position })
    }

    /// Its register in the model 4 half of a `level_9` shader.
    fn register(self, program: &Program) -> u32 {
        let first = program.resources[self.resource].register.unwrap_or(0);
        first.saturating_add(self.position)
    }
}

/// A read of a texture object through a sampler.
#[derive(Clone, Copy)]
struct Read {
    inst: InstId,
    sampler: Object,
    texture: Object,
}

impl Read {
    fn of(function: &Function, inst: InstId) -> Option<Self> {
        let (Op::Texture(_), &[texture, sampler, ..]) = (function[inst].op, function.args(inst))
        else {
            return None;
        };
        Some(Self {
            inst,
            sampler: Object::of(function, sampler)?,
            texture: Object::of(function, texture)?,
        })
    }
}

fn run(program: &mut Program, context: &mut Context<'_>) -> Outcome {
    let Some(entry) = program.entry else {
        return Ok(false);
    };
    let function = &program.functions[entry];
    let mut reads: Vec<Read> = function
        .placed()
        .filter_map(|id| Read::of(function, id))
        .collect();
    // As in FXC, the globals that name a register come first. The name of a parameter of the entry
    // point starts with `$`.
    let rank = |object: Object| {
        let resource = &program.resources[object.resource];
        let is_named = resource.flags.contains(ResourceFlags::USER_BOUND);
        (!is_named || resource.name.starts_with('$'), object)
    };
    reads.sort_by_key(|read| (rank(read.sampler), rank(read.texture)));

    // The mappings of level 9 name single registers, but a constant table keeps an array of
    // textures whole.
    let is_level9 = program.profile.is_level9();
    let share_sampler = |a: &Read, b: &Read| {
        a.sampler == b.sampler
            && a.texture.resource == b.texture.resource
            && (!is_level9 || a.texture.position == b.texture.position)
    };
    for group in reads.chunk_by(share_sampler) {
        check_pair(
            program,
            group[0],
            program.functions[entry][group[0].inst].span,
            &reads,
            context.diagnostics,
        )?;
        let combined = combine(program, group[0]);
        let is_array = combined.count > 1;
        let combined = program.resources.alloc(combined);
        let function = &mut program.functions[entry];
        for read in group {
            redirect(
                function,
                read.inst,
                combined,
                is_array.then_some(read.texture.position),
            );
            if is_level9 {
                compare_in_hardware(function, read.inst);
            }
        }
    }
    Ok(!reads.is_empty())
}

fn check_pair(
    program: &Program,
    pair: Read,
    span: Span,
    reads: &[Read],
    diagnostics: &mut Diagnostics,
) -> Result<(), Reported> {
    let profile = program.profile;
    let texture = &program.resources[pair.texture.resource];
    if profile.is_level9() {
        if texture.shape == Shape::Texture1D {
            let message = format!("{profile} has no textures of one dimension");
            return Err(diagnostics.error(texture.span, Diag::Texture1DNotInProfile, message));
        }
        return Ok(());
    }
    let splits_array = |other: &Read| {
        other.texture.resource == pair.texture.resource
            && other.texture.position != pair.texture.position
            && other.sampler.resource != pair.sampler.resource
    };
    if pair.sampler.position > 0 || (texture.count > 1 && reads.iter().any(splits_array)) {
        let message =
            format!("{profile} cannot pair these elements of arrays of samplers and textures");
        return Err(diagnostics.error(span, Diag::SamplerPairing, message));
    }
    Ok(())
}

/// The sampler that stands for a pair. Its other registers say where a level 9 runtime finds the
/// two.
fn combine(program: &Program, pair: Read) -> Resource {
    let sampler = &program.resources[pair.sampler.resource];
    let texture = &program.resources[pair.texture.resource];
    let name: Name = format!("{}+{}", sampler.name, texture.name).into();
    // The constant table gives a texture the columns of its texels.
    let declared_type = texture.constants.first().map(|constant| TypeInfo {
        columns: texture.components.into(),
        ..constant.ty.clone()
    });
    Resource {
        class: RegisterClass::Sampler,
        shape: texture.shape,
        count: if program.profile.is_level9() {
            1
        } else {
            texture.count
        },
        constants: vec![Constant {
            name: name.clone(),
            ty: declared_type.unwrap_or_default(),
            ..Constant::default()
        }],
        other_registers: vec![
            (RegisterClass::Sampler, pair.sampler.register(program)),
            (RegisterClass::View, pair.texture.register(program)),
        ],
        span: texture.span,
        name,
        ..Resource::default()
    }
}

/// Makes `read` use the sampler `combined`, or its element at `position`, and no texture.
fn redirect(function: &mut Function, read: InstId, combined: ResourceId, position: Option<u32>) {
    let index = match position {
        Some(position) => function.add_constant(Type::Int, position),
        None => Value::NONE,
    };
    let handle = Inst::new(Op::Resource(combined), Type::Handle, 1, Span::default());
    let sampler = function.add(handle, &[index]).lane(0);
    function.args_mut(read)[..TextureOperands::COORDINATES]
        .copy_from_slice(&[Value::NONE, sampler]);
}

/// Level 9 hardware compares with the third coordinate when the texture has a depth format.
fn compare_in_hardware(function: &mut Function, read: InstId) {
    let Op::Texture(TextureOp::SampleCompare | TextureOp::SampleCompareLevelZero) =
        function[read].op
    else {
        return;
    };
    let mut operands = TextureOperands::from_args(function.args(read));
    if operands.coordinates[2].is_none() {
        operands.coordinates[2] = std::mem::take(&mut operands.compare);
        function.rewrite(read, Op::Texture(TextureOp::Sample), &operands.to_args());
        function[read].set_lanes(TextureOp::Sample.lanes());
    }
}
