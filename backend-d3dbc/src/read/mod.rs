//! From instructions to generic VSIR. Registers become the builder's slots, and subroutines are
//! inlined. The line of each span is the ordinal of the machine instruction, so that executed
//! instructions can be counted.

mod arithmetic;
mod bindings;
mod flow;
mod level9;
mod operands;
mod texture;

use std::collections::BTreeMap;

use hlslc_common::Flags;
use hlslc_common::arithmetic::Alu;
use hlslc_common::reflection::Shape;
use hlslc_common::signature::Precision;
use hlslc_vsir::{Builder, ElementId, Op, Program, Slot, Type, Value, VariableId};

use crate::instruction::{Destination, File, Instruction, MASK_X, Register, places};
use crate::opcode::Opcode;
use crate::{Damage, Level9, Shader, Version};

/// The `c` registers that the format can name.
const MOST_CONSTANTS: u16 = 8192;

/// The most inputs, outputs, samplers, `b` or `i` registers of any version.
const PORT_REGISTERS: u16 = 16;

const ROW_BYTES: u32 = 16;

/// The four lanes of a register or operand.
type Lanes = [Value; 4];

/// Reads a binary. Each uniform of its constant table becomes a resource.
pub fn read(bytes: &[u8]) -> Result<Program, Damage> {
    read_with_textures(bytes, &Textures::default())
}

/// What Direct3D 9 takes from the bound textures, and the code does not say.
#[derive(Clone, Debug, Default)]
pub struct Textures {
    /// By stage of a `ps_1_x` shader. Where neither this nor the constant table gives one, it is
    /// 2D, or a cube for the `texm3x3` instructions.
    pub shapes: Vec<Shape>,
    /// A bit for each sampler that compares.
    pub shadows: u32,
    /// A bit for each stage before `ps_1_4` whose coordinates are divided by their `w`.
    pub projected: u32,
}

/// [`read`], for a caller that knows the textures.
pub fn read_with_textures(bytes: &[u8], textures: &Textures) -> Result<Program, Damage> {
    let shader = Shader::decode(bytes)?;
    let mut program = Program::new(shader.version.profile(), Flags::empty());
    let mut bindings = bindings::Bindings::new(&shader, textures, &mut program)?;
    translate(&shader, &mut bindings, program)
}

/// Reads the data of an `Aon9` chunk into a program with the interface of `model4`, the binary's
/// other half. The position offset that the runtime supplies is taken as zero, so the two halves
/// compute the same.
pub fn read_level9(data: &[u8], model4: &Program) -> Result<Program, Damage> {
    let Level9 { shader, mappings } = Level9::decode(data)?;
    let mut program = Program::new(model4.profile, model4.flags);
    program.resources = model4.resources.clone();
    program.elements = model4.elements.clone();
    translate(
        &shader,
        &mut level9::Mapped {
            mappings,
            is_pixel: shader.version.is_pixel,
        },
        program,
    )
}

/// The program and the function under construction.
struct Output {
    program: Program,
    builder: Builder,
}

/// A sampler as a texture instruction needs it.
struct Texture {
    resource: Value,
    sampler: Value,
    shape: Shape,
    compares: bool,
}

/// What the registers that connect a shader with the outside stand for. `None` means that there is
/// no such register.
trait Interface {
    fn input(&mut self, out: &mut Output, register: Register) -> Option<Lanes>;
    /// `c[number + index]`; the index may be absent.
    fn constant(&mut self, out: &mut Output, number: u16, index: Value) -> Option<Lanes>;
    /// The count, start and step in an `i` register.
    fn integer(&mut self, out: &mut Output, number: u16) -> Option<Lanes>;
    fn boolean(&mut self, out: &mut Output, number: u16) -> Option<Value>;
    /// `usual` is the shape to take if nothing says otherwise.
    fn texture(&mut self, out: &mut Output, number: u16, usual: Shape) -> Option<Texture>;
    /// Whether the coordinates of a stage before `ps_1_4` are divided by their `w`.
    fn projects(&self, _stage: u16) -> bool {
        false
    }
    /// Stores what the code left in an output register; lanes that it never writes are absent.
    fn output(&mut self, out: &mut Output, register: Register, lanes: Lanes) -> Option<()>;
}

impl Output {
    fn input(&mut self, element: ElementId, ty: Type) -> Lanes {
        let lanes = self.program.elements[element].lanes.into();
        self.builder
            .emit(Op::Input(element), ty, lanes, &[Value::NONE])
    }
}

fn translate(
    shader: &Shader,
    interface: &mut dyn Interface,
    program: Program,
) -> Result<Program, Damage> {
    let out = Output {
        program,
        builder: Builder::new("main".into(), shader.instructions.len() * 8),
    };
    let mut reader = Reader {
        out,
        interface,
        version: shader.version,
        code: &shader.instructions,
        registers: BTreeMap::new(),
        definitions: BTreeMap::new(),
        tables: BTreeMap::new(),
        flow: flow::State::default(),
        matrix_rows: Vec::new(),
        offset: 0,
    };
    reader.prepare();
    reader.routine(0)?;
    reader.store_outputs()?;
    let Output {
        mut program,
        builder,
    } = reader.out;
    program.entry = Some(program.functions.alloc(builder.finish(Vec::new())));
    Ok(program)
}

struct Reader<'a> {
    out: Output,
    interface: &'a mut dyn Interface,
    version: Version,
    code: &'a [Instruction],
    /// The first of four slots for each register that the code writes, and the components that it
    /// writes.
    registers: BTreeMap<Register, (Slot, u8)>,
    definitions: BTreeMap<Register, [u32; 4]>,
    /// Runs of `def` registers that are indexed, by their first register.
    tables: BTreeMap<u16, VariableId>,
    flow: flow::State,
    /// The products and coordinates of the `texm3x*pad` instructions since the last one that used
    /// them.
    matrix_rows: Vec<(Value, Lanes)>,
    /// Of the instruction being read.
    offset: usize,
}

impl Reader<'_> {
    fn error(&self, message: &str) -> Damage {
        Damage::new(self.offset, message)
    }

    /// The error for a register that does not exist, or that cannot stand where it does.
    fn bad_register(&self) -> Damage {
        self.error("the instruction names a register that it cannot use")
    }

    fn alu(&mut self, op: Alu, args: &[Value]) -> Value {
        self.out.builder.alu(op, args)
    }

    fn float(&mut self, value: f32) -> Value {
        self.out.builder.float(value)
    }

    fn is_early_pixel(&self) -> bool {
        self.version.is_pixel && self.version.major == 1
    }

    fn slot_type(&self, file: File) -> Type {
        match file {
            File::ADDRESS if !self.version.is_pixel => Type::Int,
            File::Predicate => Type::Bool,
            _ => Type::Float,
        }
    }

    /// Collects the definitions, and makes the slots while no construct is open.
    fn prepare(&mut self) {
        let indexes_outputs = self
            .code
            .iter()
            .filter_map(|it| it.destination)
            .any(|to| to.register.index.is_some());
        for instruction in self.code {
            let Some(Destination { register, mask, .. }) = instruction.destination else {
                continue;
            };
            match instruction.opcode {
                Opcode::Def | Opcode::DefI | Opcode::DefB => {
                    self.definitions.insert(register, instruction.literal);
                }
                Opcode::Dcl if indexes_outputs && register.file == File::Output => {
                    self.reserve(register, mask)
                }
                Opcode::Dcl | Opcode::TexKill => {}
                Opcode::TexDepth | Opcode::TexM3x2Depth => {
                    self.reserve(Register::new(File::Depth, 0), MASK_X)
                }
                _ => self.reserve(
                    Register {
                        index: None,
                        ..register
                    },
                    mask,
                ),
            }
        }
    }

    /// Notes that the code writes the components in `mask` of `register`.
    fn reserve(&mut self, register: Register, mask: u8) {
        let ty = self.slot_type(register.file);
        let (_, written) = self.registers.entry(register).or_insert_with(|| {
            // Slots are numbered in a row, so the first names all four.
            let [first, ..] = [ty; 4].map(|ty| self.out.builder.new_slot(ty));
            (first, 0)
        });
        *written |= mask;
    }

    fn store_outputs(&mut self) -> Result<(), Damage> {
        for (register, (slot, mask)) in std::mem::take(&mut self.registers) {
            let register = match register.file {
                File::Temp if self.is_early_pixel() && register.number == 0 => {
                    Register::new(File::Colour, 0)
                }
                File::Rasteriser | File::Attribute | File::Output | File::Colour | File::Depth => {
                    register
                }
                _ => continue,
            };
            let mut lanes = [Value::NONE; 4];
            for place in places(mask) {
                lanes[place] = self.out.builder.get(slot.offset(place));
            }
            let stored = self.interface.output(&mut self.out, register, lanes);
            stored.ok_or_else(|| self.error("the code writes an output that is not declared"))?;
        }
        Ok(())
    }

    /// Translates an instruction that is not control flow.
    fn operation(&mut self, instruction: &Instruction) -> Result<Option<Lanes>, Damage> {
        let partial = instruction
            .destination
            .is_some_and(|to| to.partial_precision);
        self.out.builder.precision = if partial {
            Precision::Partial
        } else {
            Precision::Full
        };
        match (instruction.opcode, instruction.destination) {
            (Opcode::Dcl | Opcode::Def | Opcode::DefI | Opcode::DefB, _) | (_, None) => Ok(None),
            (_, Some(to)) if texture::handles(instruction.opcode) => {
                self.texture_instruction(instruction, to)
            }
            (_, Some(to)) => self.arithmetic(instruction, to).map(Some),
        }
    }
}
