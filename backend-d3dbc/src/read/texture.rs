//! What each texture instruction computes, those of `ps_1_x` included.

use hlslc_common::arithmetic::Alu;
use hlslc_common::fixed_function::BUMP_REGISTER;
use hlslc_common::reflection::{RegisterClass, Resource, Shape};
use hlslc_vsir::{Op, TextureOp, TextureOperands, Type, Value};

use super::{Lanes, ROW_BYTES, Reader};
use crate::Damage;
use crate::instruction::{Destination, File, Instruction, MASK_XYZ, Register, places};
use crate::opcode::{BIAS, Form, Opcode, PROJECT};

/// The buffer with two rows for each stage: the bump matrix, then the luminance scale and offset.
const BUMP_BUFFER: &str = "$BumpEnvironment";
const STAGES: u32 = 8;
const ROWS_PER_STAGE: u32 = 2;

/// Whether this module translates `opcode`.
pub(super) fn handles(opcode: Opcode) -> bool {
    opcode.row().form == Form::Texture || matches!(opcode, Opcode::TexKill | Opcode::TexDepth)
}

impl Reader<'_> {
    pub(super) fn texture_instruction(
        &mut self,
        instruction: &Instruction,
        to: Destination,
    ) -> Result<Option<Lanes>, Damage> {
        use Opcode::*;
        if !instruction.opcode.exists_in(self.version) {
            return Err(self.error("the shader's version does not have this instruction"));
        }
        let stage = to.register.number;
        match instruction.opcode {
            TexKill => self.kill(instruction, to).map(|()| None),
            TexDepth => {
                let [z, w, ..] = self.register(to.register)?;
                self.write_depth(z, w);
                Ok(None)
            }
            _ if self.version.major >= 2 => self.load(instruction).map(Some),
            _ if self.version.minor < 4 => self.address_stage(instruction, stage),
            opcode => {
                let coordinates = self.source(instruction.sources[0])?;
                if opcode == Tex {
                    self.sample(stage, Shape::Texture2D, coordinates).map(Some)
                } else {
                    Ok(Some(coordinates))
                }
            }
        }
    }

    fn kill(&mut self, instruction: &Instruction, to: Destination) -> Result<(), Damage> {
        let is_coordinate = to.register.file == File::Texture;
        let lanes = if is_coordinate {
            self.input(to.register)?
        } else {
            self.register(to.register)?
        };
        let predicate = instruction
            .predicate
            .map(|source| self.condition(source))
            .transpose()?;
        let zero = self.float(0.0);
        let mut any = self.out.builder.boolean(false);
        for place in places(if self.version.major == 1 {
            MASK_XYZ
        } else {
            to.mask
        }) {
            let mut negative = self.alu(Alu::FLt, &[lanes[place], zero]);
            if let Some(predicate) = predicate {
                negative = self.alu(Alu::And, &[negative, predicate[place]]);
            }
            any = self.alu(Alu::Or, &[any, negative]);
        }
        self.out.builder.effect(Op::Discard, &[any]);
        Ok(())
    }

    fn write_depth(&mut self, z: Value, w: Value) {
        let zero = self.float(0.0);
        let one = self.float(1.0);
        let args = [
            self.alu(Alu::FEq, &[w, zero]),
            one,
            self.alu(Alu::FDiv, &[z, w]),
        ];
        let depth = self.alu(Alu::Select, &args);
        if let Some(&(slot, _)) = self.registers.get(&Register::new(File::Depth, 0)) {
            self.out.builder.set(slot, depth);
        }
    }

    /// An instruction of shader model 2 or 3, which names its sampler.
    fn load(&mut self, instruction: &Instruction) -> Result<Lanes, Damage> {
        let coordinates = self.source(instruction.sources[0])?;
        let sampler = instruction.sources[1];
        let (op, gradients) = match (
            instruction.opcode,
            instruction.control,
            &instruction.sources[2..],
        ) {
            (_, _, &[ddx, ddy]) => (
                TextureOp::SampleGrad,
                Some((self.source(ddx)?, self.source(ddy)?)),
            ),
            (Opcode::TexLdl, ..) => (TextureOp::SampleLevel, None),
            (_, PROJECT, _) => (TextureOp::SampleProjected, None),
            (_, BIAS, _) => (TextureOp::SampleBias, None),
            _ => (TextureOp::Sample, None),
        };
        if sampler.register.file != File::Sampler {
            return Err(self.bad_register());
        }
        let texel = self.access(
            op,
            sampler.register.number,
            Shape::Texture2D,
            coordinates,
            gradients,
        )?;
        self.modified(texel, sampler)
    }

    fn sample(&mut self, stage: u16, usual: Shape, coordinates: Lanes) -> Result<Lanes, Damage> {
        self.access(TextureOp::Sample, stage, usual, coordinates, None)
    }

    fn access(
        &mut self,
        mut op: TextureOp,
        number: u16,
        usual: Shape,
        mut coordinates: Lanes,
        gradients: Option<(Lanes, Lanes)>,
    ) -> Result<Lanes, Damage> {
        let texture = self
            .interface
            .texture(&mut self.out, number, usual)
            .ok_or_else(|| self.bad_register())?;
        let mut access = TextureOperands {
            resource: texture.resource,
            sampler: texture.sampler,
            ..TextureOperands::default()
        };
        let count = texture.shape.dimensions();
        // Only a plain Direct3D 9 sampler has a projected read in VSIR.
        if op == TextureOp::SampleProjected && (texture.resource.is_some() || texture.compares) {
            let divisor = coordinates[3];
            op = TextureOp::Sample;
            coordinates = coordinates.map(|lane| self.alu(Alu::FDiv, &[lane, divisor]));
        }
        access.coordinates[..count].copy_from_slice(&coordinates[..count]);
        if texture.compares {
            access.compare = coordinates[2];
            let compare = TextureOp::SampleCompareLevelZero;
            let [result, ..] = self.out.builder.texture(compare, Type::Float, &access);
            return Ok([result; 4]);
        }
        if let Some((ddx, ddy)) = gradients {
            access.ddx[..count].copy_from_slice(&ddx[..count]);
            access.ddy[..count].copy_from_slice(&ddy[..count]);
        } else if op != TextureOp::Sample {
            access.level = coordinates[3];
        }
        Ok(self.out.builder.texture(op, Type::Float, &access))
    }

    fn bump_row(&mut self, row: u32) -> Lanes {
        let resources = &mut self.out.program.resources;
        let known = resources
            .iter()
            .find(|(_, it)| it.class == RegisterClass::ConstantBuffer && it.name == BUMP_BUFFER);
        let resource = known.map(|(id, _)| id).unwrap_or_else(|| {
            resources.alloc(Resource {
                name: BUMP_BUFFER.into(),
                class: RegisterClass::ConstantBuffer,
                shape: Shape::Constants,
                size: STAGES * ROWS_PER_STAGE * ROW_BYTES,
                count: 1,
                register: Some(BUMP_REGISTER),
                ..Resource::default()
            })
        });
        self.out.builder.emit(
            Op::Uniform {
                resource,
                row: row % (STAGES * ROWS_PER_STAGE),
            },
            Type::Float,
            4,
            &[Value::NONE; 2],
        )
    }

    /// `base`, moved by `offset` as the stage's bump matrix transforms it.
    pub(super) fn bumped(&mut self, stage: u16, mut base: Lanes, offset: Lanes) -> Lanes {
        let matrix = self.bump_row(ROWS_PER_STAGE * u32::from(stage));
        for axis in 0..2 {
            let shift = self
                .out
                .builder
                .dot(&[matrix[axis], matrix[2 + axis]], &offset[..2]);
            base[axis] = self.alu(Alu::FAdd, &[base[axis], shift]);
        }
        base
    }

    /// An instruction of `ps_1_1` to `ps_1_3`, whose destination names its stage.
    fn address_stage(
        &mut self,
        instruction: &Instruction,
        stage: u16,
    ) -> Result<Option<Lanes>, Damage> {
        use Opcode::*;
        let zero = self.float(0.0);
        let one = self.float(1.0);
        let source = instruction
            .sources
            .first()
            .map_or(Ok([zero; 4]), |&source| self.source(source))?;
        let picked = match instruction.opcode {
            TexReg2Ar => Some((Shape::Texture2D, [source[3], source[0], zero, one])),
            TexReg2Gb => Some((Shape::Texture2D, [source[1], source[2], zero, one])),
            TexReg2Rgb => Some((Shape::Texture2D, source)),
            _ => None,
        };
        if let Some((usual, coordinates)) = picked {
            return self.sample(stage, usual, coordinates).map(Some);
        }
        let mut coordinates = self.input(Register::new(File::Texture, stage))?;
        if matches!(instruction.opcode, Tex | TexBem | TexBemL) && self.interface.projects(stage) {
            coordinates = coordinates.map(|lane| self.alu(Alu::FDiv, &[lane, coordinates[3]]));
        }
        Ok(Some(match instruction.opcode {
            Tex => self.sample(stage, Shape::Texture2D, coordinates)?,
            TexCoord => std::array::from_fn(|i| {
                if i < 3 {
                    self.alu(Alu::Saturate, &[coordinates[i]])
                } else {
                    one
                }
            }),
            TexBem | TexBemL => {
                let moved = self.bumped(stage, coordinates, source);
                let texel = self.sample(stage, Shape::Texture2D, moved)?;
                if instruction.opcode == TexBem {
                    return Ok(Some(texel));
                }
                let [scale, offset, ..] = self.bump_row(ROWS_PER_STAGE * u32::from(stage) + 1);
                let luminance = self.multiply_add(source[2], scale, offset);
                texel.map(|lane| self.alu(Alu::FMul, &[lane, luminance]))
            }
            _ => {
                let product = self.out.builder.dot(&coordinates[..3], &source[..3]);
                self.matrix_rows.push((product, coordinates));
                return self.matrix_stage(instruction, stage);
            }
        }))
    }

    /// Finishes an instruction whose product has joined those of the `pad` instructions before it.
    fn matrix_stage(
        &mut self,
        instruction: &Instruction,
        stage: u16,
    ) -> Result<Option<Lanes>, Damage> {
        use Opcode::*;
        if matches!(instruction.opcode, TexM3x2Pad | TexM3x3Pad) {
            return Ok(None);
        }
        let zero = self.float(0.0);
        let one = self.float(1.0);
        let lanes = match (
            instruction.opcode,
            &std::mem::take(&mut self.matrix_rows)[..],
        ) {
            (TexDp3, &[(u, _)]) => [u; 4],
            (TexDp3Tex, &[(u, _)]) => self.sample(stage, Shape::Texture2D, [u, zero, zero, one])?,
            (TexM3x2Tex, &[(u, _), (v, _)]) => {
                self.sample(stage, Shape::Texture2D, [u, v, zero, one])?
            }
            (TexM3x2Depth, &[(z, _), (w, _)]) => {
                self.write_depth(z, w);
                return Ok(None);
            }
            (TexM3x3, &[(u, _), (v, _), (w, _)]) => [u, v, w, one],
            (TexM3x3Tex, &[(u, _), (v, _), (w, _)]) => {
                self.sample(stage, Shape::Cube, [u, v, w, one])?
            }
            (TexM3x3Spec | TexM3x3VSpec, &[(u, first), (v, second), (w, third)]) => {
                let eye = match instruction.sources.get(1) {
                    Some(&constant) => self.source(constant)?,
                    None => [first[3], second[3], third[3], one],
                };
                let reflection = self.reflected([u, v, w], eye);
                self.sample(stage, Shape::Cube, reflection)?
            }
            _ => {
                return Err(self
                    .error("the instruction has the wrong number of pad instructions before it"));
            }
        };
        Ok(Some(lanes))
    }

    /// `eye` mirrored about `normal`, which need not have unit length.
    fn reflected(&mut self, normal: [Value; 3], eye: Lanes) -> Lanes {
        let products = [
            self.out.builder.dot(&normal, &eye[..3]),
            self.out.builder.dot(&normal, &normal),
        ];
        let along = self.alu(Alu::FDiv, &products);
        let twice = self.alu(Alu::FAdd, &[along, along]);
        std::array::from_fn(|axis| {
            let scaled = self.alu(Alu::FMul, &[normal[axis % 3], twice]);
            self.out.builder.subtract(scaled, eye[axis])
        })
    }
}
