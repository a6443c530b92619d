//! The form that `ps_1_x` code has in the legal and allocated stages.
//!
//! That machine runs its texture instructions first. Each later slot runs one instruction on the
//! colour of a register and one on its alpha. `ps_1_4` does all that twice, with
//! [`LegacyOp::Phase`] in between. The code is one block:
//!
//! - A colour instruction has three lanes, which go to `xyz`. An alpha instruction has one, which
//!   goes to `w`. Either may scale its result: see [`InstFlags::shift`].
//! - An operand is the colour of a register or one component of it, perhaps through
//!   [`LegacyOp::Bias`], [`LegacyOp::Expand`] or [`LegacyOp::Complement`], and perhaps negated.
//! - Once allocated, a colour instruction with [`InstFlags::PAIRED`] shares its slot with the next.
//!   Before `ps_1_4`, registers 2 to 5 are `t0` to `t3`. The code ends with a `mov` of `r0` to the
//!   output, which stands for no instruction: the machine takes its result from `r0`.
//!
//! The machine's limited range of numbers is not part of the meaning.
//!
//! [`InstFlags::shift`]: crate::InstFlags::shift
//! [`InstFlags::PAIRED`]: crate::InstFlags::PAIRED

use smallvec::SmallVec;

use crate::legacy::LegacyOp;
use crate::{Function, Inst, InstId, Op, Program, TextureOperands, Value};

/// The component of the alpha.
pub const ALPHA: u8 = 3;

/// The registers that instructions can write, in every profile.
pub const REGISTERS: u32 = 6;

/// The unit that runs an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pipe {
    Colour,
    Alpha,
    /// It writes both the colour and the alpha.
    Texture,
}

impl Pipe {
    /// Gives `None` for what takes no slot.
    pub fn of(inst: &Inst) -> Option<Self> {
        match (inst.op, inst.lanes()) {
            (Op::Texture(_) | Op::Legacy(LegacyOp::Kill | LegacyOp::Coordinates), _) => {
                Some(Self::Texture)
            }
            (Op::Alu(_) | Op::Dot | Op::Legacy(LegacyOp::Subtract), 3) => Some(Self::Colour),
            (Op::Alu(_) | Op::Legacy(LegacyOp::Subtract), 1) => Some(Self::Alpha),
            _ => None,
        }
    }
}

/// What is done to an operand as it is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Modifier {
    /// [`LegacyOp::Bias`], [`LegacyOp::Expand`] or [`LegacyOp::Complement`].
    pub remap: Option<LegacyOp>,
    /// The sign is flipped afterwards.
    pub is_negated: bool,
}

impl Modifier {
    pub const NONE: Self = Self {
        remap: None,
        is_negated: false,
    };
    pub const NEGATE: Self = Self {
        remap: None,
        is_negated: true,
    };
}

/// An operand of an instruction.
#[derive(Clone, Copy, Debug)]
pub struct Source {
    /// What it reads before its modifier. The first is present.
    pub lanes: [Value; 4],
    pub modifier: Modifier,
}

impl Source {
    /// The operands of `id`. That of a texture read is its coordinates, or the texel that a
    /// [`LegacyOp::TexelMatrix`] makes them of.
    pub fn all_of(function: &Function, id: InstId) -> SmallVec<[Self; 3]> {
        let args = function.args(id);
        let mut operands = SmallVec::<[[Value; 4]; 3]>::new();
        if let Op::Texture(_) = function[id].op {
            let coordinates = TextureOperands::from_args(args).coordinates;
            operands.push(match function.op(coordinates[0]) {
                Op::Legacy(LegacyOp::TexelMatrix) => first_operand(function, coordinates[0]),
                _ => coordinates,
            });
        } else {
            operands.extend(
                function
                    .operand_groups(id)
                    .iter()
                    .map(|group| group.values(args)),
            );
        }
        let present = operands.into_iter().filter(|lanes| lanes[0].is_some());
        present.map(|lanes| Self::of(function, lanes)).collect()
    }

    fn of(function: &Function, lanes: [Value; 4]) -> Self {
        use LegacyOp::{Bias, Complement, Expand};
        let mut source = Self {
            lanes: lanes.map(Value::plain),
            modifier: Modifier {
                remap: None,
                is_negated: lanes[0].is_negated(),
            },
        };
        if let Op::Legacy(remap @ (Bias | Expand | Complement)) = function.op(lanes[0])
            && let inner = first_operand(function, lanes[0])
            && inner[lanes[0].lane()].is_some()
        {
            source.modifier.remap = Some(remap);
            for lane in source.lanes.iter_mut().filter(|lane| lane.is_some()) {
                *lane = inner[lane.lane()];
            }
        }
        source
    }

    /// The one component that the operand reads, if it reads only one.
    pub fn replicated(&self, function: &Function) -> Option<u8> {
        let first = self.lanes[0];
        let is_one = self
            .lanes
            .iter()
            .all(|&lane| lane.is_none() || lane == first);
        is_one.then(|| component(function, first))
    }

    /// The numbers of a literal: three colours, or one number three times.
    pub fn literal(&self, function: &Function) -> Option<[f32; 3]> {
        let first = function.constant(self.lanes[0])?;
        Some(
            [0, 1, 2]
                .map(|lane| f32::from_bits(function.constant(self.lanes[lane]).unwrap_or(first))),
        )
    }
}

/// The first operand of the instruction that makes `value`.
fn first_operand(function: &Function, value: Value) -> [Value; 4] {
    function.operand_groups(value.inst())[0].values(function.args(value.inst()))
}

/// The component that holds a value, whichever its register is.
pub fn component(function: &Function, value: Value) -> u8 {
    match Pipe::of(&function[value.inst()]) {
        Some(Pipe::Alpha) => ALPHA,
        _ => value.lane() as u8,
    }
}

/// The texture stage of a sampler, which is its register.
pub fn stage(program: &Program, function: &Function, sampler: Value) -> Option<u32> {
    let Op::Resource(resource) = function.insts.get(sampler.inst())?.op else {
        return None;
    };
    let position = function
        .constant(function.args(sampler.inst())[0])
        .unwrap_or(0);
    program.resources[resource].register?.checked_add(position)
}

/// The set of texture coordinates that `value` is a lane of, if it is such an input.
pub fn coordinate_set(program: &Program, function: &Function, value: Value) -> Option<u32> {
    let Op::Input(element) = function.op(value) else {
        return None;
    };
    let element = &program.elements[element];
    element
        .semantic
        .eq_ignore_ascii_case("texcoord")
        .then_some(element.index)
}
