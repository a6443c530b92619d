//! The writer for `ps_1_x`, whose allocated code has a form of its own: see [`hlslc_vsir::ps1`].

use hlslc_common::abilities::Abilities;
use hlslc_common::arithmetic::Alu;
use hlslc_vsir::legacy::LegacyOp;
use hlslc_vsir::ps1::{self, ALPHA, Pipe};
use hlslc_vsir::{
    Allocation, Function, InstFlags, InstId, Op, Program, TextureOp, TextureOperands, Value,
};
use smallvec::SmallVec;

use super::{Fault, filled_constants};
use crate::Version;
use crate::instruction::{
    Destination, File, Instruction, MASK_W, MASK_XYZ, MASK_XYZW, Modifier, Register, Source,
    Swizzle,
};
use crate::opcode::Opcode;

/// The number in each component of a `c` register, where it has one.
type Numbers = [Option<f32>; 4];

/// A `c` register that the code defines.
struct Definition {
    register: u16,
    numbers: Numbers,
}

/// The definitions and the code. The definitions may need more registers than there are.
pub(super) fn instructions(
    program: &Program,
    function: &Function,
    origins: &mut super::Origins,
) -> Result<Vec<Instruction>, Fault> {
    if function.blocks.len() > 1 {
        return Err(Fault::ControlFlow);
    }
    let mut writer = Writer {
        program,
        function,
        version: Version::of(program.profile),
        definitions: Vec::new(),
        code: Vec::new(),
        is_in_pair: false,
    };
    for id in function.placed() {
        origins.note(writer.code.len(), function[id].span, Some(id));
        match (function[id].op, Pipe::of(&function[id])) {
            (Op::Legacy(LegacyOp::Phase), _) => {
                writer.code.push(Instruction::new(Opcode::Phase, None, &[]))
            }
            (Op::Texture(op), _) => writer.sample(id, op)?,
            (_, Some(Pipe::Texture)) => writer.kill_or_coordinates(id)?,
            (_, Some(pipe)) => writer.arithmetic(id, pipe)?,
            (op, None) if op.is_machine_operand() || is_result(function, id) => {}
            (op, None) => return Err(Fault::NoInstruction(op.name())),
        }
    }
    origins.prologue = writer.definitions.len();
    let define = |Definition { register, numbers }| {
        let literal = numbers.map(|number| number.unwrap_or(0.0).to_bits());
        Instruction::define(
            Opcode::Def,
            Register::new(File::Constant, register),
            literal,
        )
    };
    Ok(writer
        .definitions
        .into_iter()
        .map(define)
        .chain(writer.code)
        .collect())
}

/// Whether `id` is the copy of `r0` to the output.
fn is_result(function: &Function, id: InstId) -> bool {
    let is_in_r0 = |(component, &arg): (u8, &Value)| {
        !arg.has_modifiers()
            && function.allocation(arg)
                == Allocation::Temp {
                    register: 0,
                    component,
                }
    };
    function[id].op == Op::Alu(Alu::Mov)
        && matches!(function.allocation(id.lane(0)), Allocation::Output { .. })
        && (0..).zip(function.args(id)).all(is_in_r0)
}

struct Writer<'a> {
    program: &'a Program,
    function: &'a Function,
    version: Version,
    definitions: Vec<Definition>,
    code: Vec<Instruction>,
    /// The last instruction shares its slot with the next.
    is_in_pair: bool,
}

impl Writer<'_> {
    fn is_ps_1_4(&self) -> bool {
        self.version.at_least(1, 4)
    }

    fn register(&self, value: Value) -> Result<Register, Fault> {
        let r_registers = Abilities::of(self.program.profile).temps;
        let (file, number) = match (self.function.allocation(value), self.function.op(value)) {
            (
                Allocation::Temp {
                    register,
                    component,
                },
                _,
            ) => {
                if component != ps1::component(self.function, value) || register >= ps1::REGISTERS {
                    return Err(Fault::NoRegister);
                }
                match register.checked_sub(r_registers) {
                    Some(stage) => (File::Texture, stage),
                    None => (File::Temp, register),
                }
            }
            (_, Op::Input(element)) => {
                match ps1::coordinate_set(self.program, self.function, value) {
                    Some(set) => (File::Texture, set),
                    None => (File::Input, self.program.elements[element].index),
                }
            }
            (_, Op::Uniform { resource, row }) if self.function.is_leaf(value.inst()) => {
                let first = self.program.resources[resource]
                    .register
                    .ok_or(Fault::NoRegister)?;
                (File::Constant, first.saturating_add(row))
            }
            _ => return Err(Fault::NoRegister),
        };
        Ok(Register::numbered(file, number))
    }

    /// The register and modifier of an operand, with no swizzle.
    fn whole_source(&self, source: &ps1::Source) -> Result<Source, Fault> {
        let plain = match source.modifier.remap {
            None => Modifier::None,
            Some(LegacyOp::Bias) => Modifier::Bias,
            Some(LegacyOp::Expand) => Modifier::Sign,
            Some(_) => Modifier::Complement,
        };
        let modifier = if source.modifier.is_negated {
            plain.negated()
        } else {
            Some(plain)
        };
        Ok(Source {
            modifier: modifier.ok_or(Fault::NoModifier)?,
            ..self.register(source.lanes[0])?.into()
        })
    }

    fn is_in_order(&self, lanes: &[Value]) -> bool {
        let mut present = (0..).zip(lanes).filter(|(_, lane)| lane.is_some());
        present.all(|(component, &lane)| ps1::component(self.function, lane) == component)
    }

    fn arithmetic_source(&mut self, source: &ps1::Source) -> Result<Source, Fault> {
        let replicated = source.replicated(self.function);
        // A single number goes to the alpha, which every instruction can replicate.
        let (whole, replicated) = match (source.literal(self.function), replicated) {
            (Some([number, ..]), Some(_)) => (
                self.define([None, None, None, Some(number)]).into(),
                Some(ALPHA),
            ),
            (Some([red, green, blue]), None) => (
                self.define([Some(red), Some(green), Some(blue), None])
                    .into(),
                None,
            ),
            (None, None) if !self.is_in_order(&source.lanes) => return Err(Fault::NoSwizzle),
            (None, _) => (self.whole_source(source)?, replicated),
        };
        let swizzle = replicated.map_or(Swizzle::IDENTITY, Swizzle::replicate);
        Ok(Source { swizzle, ..whole })
    }

    /// A register that holds `wanted`: one that does already, or else the first with room.
    fn define(&mut self, wanted: Numbers) -> Register {
        let agrees =
            |(held, wanted): (Option<f32>, Option<f32>)| wanted.is_none() || held == wanted;
        let pairs = |definition: &Definition| definition.numbers.into_iter().zip(wanted);
        let holds = |it: &Definition| pairs(it).all(agrees);
        let has_room = |it: &Definition| pairs(it).all(|pair| pair.0.is_none() || agrees(pair));
        let found = self.definitions.iter().position(holds);
        let found = found.or_else(|| self.definitions.iter().position(has_room));
        let position = found.unwrap_or_else(|| self.add_definition());
        let definition = &mut self.definitions[position];
        for (held, wanted) in definition.numbers.iter_mut().zip(wanted) {
            *held = held.or(wanted);
        }
        Register::new(File::Constant, definition.register)
    }

    fn add_definition(&mut self) -> usize {
        let is_free =
            |&number: &u16| !filled_constants(self.program).any(|it| it.contains(&number.into()));
        let after = self
            .definitions
            .last()
            .map_or(0, |last| last.register.saturating_add(1));
        let register = (after..u16::MAX).find(is_free).unwrap_or(u16::MAX);
        self.definitions.push(Definition {
            register,
            numbers: Numbers::default(),
        });
        self.definitions.len() - 1
    }

    fn arithmetic(&mut self, id: InstId, pipe: Pipe) -> Result<(), Fault> {
        let inst = &self.function[id];
        let opcode = match inst.op {
            Op::Alu(Alu::Mov) => Opcode::Mov,
            Op::Alu(Alu::FAdd) => Opcode::Add,
            Op::Legacy(LegacyOp::Subtract) => Opcode::Sub,
            Op::Alu(Alu::FMul) => Opcode::Mul,
            Op::Alu(Alu::FMad) => Opcode::Mad,
            Op::Alu(Alu::Lrp) => Opcode::Lrp,
            Op::Alu(Alu::Cmp) => Opcode::Cmp,
            Op::Alu(Alu::Cnd) => Opcode::Cnd,
            Op::Dot if self.function.args(id).len() == 6 => Opcode::Dp3,
            op => return Err(Fault::NoInstruction(op.name())),
        };
        let mut sources = SmallVec::<[Source; 3]>::new();
        for source in ps1::Source::all_of(self.function, id) {
            sources.push(self.arithmetic_source(&source)?);
        }
        let mask = if pipe == Pipe::Alpha {
            MASK_W
        } else {
            MASK_XYZ
        };
        let to = Destination {
            saturate: inst.flags.contains(InstFlags::SATURATE),
            shift: inst.flags.shift(),
            ..Destination::new(self.register(id.lane(0))?, mask)
        };
        let mut instruction = Instruction::new(opcode, Some(to), &sources);
        instruction.coissue = self.is_in_pair;
        self.is_in_pair = inst.flags.contains(InstFlags::PAIRED);
        // A pair whose halves do the same is encoded as one instruction with a whole mask.
        if let Some(colour) = self.code.last_mut()
            && instruction.coissue
            && is_other_half(colour, &instruction)
        {
            colour.destination = Some(Destination {
                mask: MASK_XYZW,
                ..to
            });
        } else {
            self.code.push(instruction);
        }
        Ok(())
    }

    /// The only operand of a texture instruction.
    fn texture_source(&self, id: InstId) -> Result<ps1::Source, Fault> {
        let sources = ps1::Source::all_of(self.function, id);
        sources.first().copied().ok_or(Fault::NoRegister)
    }

    fn push_texture(&mut self, opcode: Opcode, register: Register, mask: u8, source: Source) {
        // Before `ps_1_4`, the plain forms read the coordinates of their own stage.
        let sources = &[source][..opcode.sources(self.version)];
        self.code.push(Instruction::new(
            opcode,
            Some(Destination::new(register, mask)),
            sources,
        ));
    }

    fn kill_or_coordinates(&mut self, id: InstId) -> Result<(), Fault> {
        let operand = self.texture_source(id)?;
        if !self.is_in_order(&operand.lanes) {
            return Err(Fault::NoSwizzle);
        }
        let source = self.whole_source(&operand)?;
        if self.function[id].op == Op::Legacy(LegacyOp::Kill) {
            self.push_texture(Opcode::TexKill, source.register, MASK_XYZW, source);
        } else {
            let mask = if self.is_ps_1_4() {
                MASK_XYZ
            } else {
                MASK_XYZW
            };
            self.push_texture(Opcode::TexCoord, self.register(id.lane(0))?, mask, source);
        }
        Ok(())
    }

    fn sample(&mut self, id: InstId, op: TextureOp) -> Result<(), Fault> {
        use Opcode::*;
        let operand = self.texture_source(id)?;
        let mut source = self.whole_source(&operand)?;
        let first = TextureOperands::from_args(self.function.args(id)).coordinates[0];
        let is_in_order = self.is_in_order(&operand.lanes);
        let [red, green, blue, alpha] = first.inst().lanes();
        let forms: &[Opcode] = match (op, self.function.op(first)) {
            (TextureOp::SampleProjected, Op::Input(_)) if self.is_ps_1_4() && is_in_order => {
                source.modifier = Modifier::DivideByW;
                source.swizzle = Swizzle::new([0, 1, 3, 3]);
                &[Tex]
            }
            (TextureOp::Sample, Op::Input(_)) if is_in_order => &[Tex],
            (TextureOp::Sample, _) if self.is_ps_1_4() && is_in_order => &[Tex],
            (TextureOp::Sample, Op::Texture(_)) if is_in_order => &[TexReg2Rgb],
            (TextureOp::Sample, Op::Texture(_)) if operand.lanes[..2] == [alpha, red] => {
                &[TexReg2Ar]
            }
            (TextureOp::Sample, Op::Texture(_)) if operand.lanes[..2] == [green, blue] => {
                &[TexReg2Gb]
            }
            (TextureOp::Sample, Op::Legacy(LegacyOp::TexelMatrix)) => {
                match self.function[first.inst()].lanes() {
                    1 => &[TexDp3Tex],
                    2 => &[TexM3x2Pad, TexM3x2Tex],
                    _ => &[TexM3x3Pad, TexM3x3Pad, TexM3x3Tex],
                }
            }
            _ => return Err(Fault::NoInstruction("texture")),
        };
        // The forms take the stages in a row that end at the read's own.
        let last = self.register(id.lane(0))?;
        let first_stage = (last.number + 1).checked_sub(forms.len() as u16);
        for (&opcode, number) in forms.iter().zip(first_stage.ok_or(Fault::NoRegister)?..) {
            self.push_texture(opcode, Register::new(last.file, number), MASK_XYZW, source);
        }
        Ok(())
    }
}

/// Whether `alpha` is what `colour` would do to the alpha with a whole mask.
fn is_other_half(colour: &Instruction, alpha: &Instruction) -> bool {
    let on_alpha = |source: &Source| Source {
        swizzle: Swizzle::replicate(source.swizzle.get(ALPHA.into())),
        ..*source
    };
    colour.opcode == alpha.opcode
        && colour
            .destination
            .map(|to| Destination { mask: MASK_W, ..to })
            == alpha.destination
        && colour
            .sources
            .iter()
            .map(on_alpha)
            .eq(alpha.sources.iter().copied())
}
