//! From instructions to generic VSIR. Registers become the builder's slots, and subroutines are inlined.
//! The line of each span is the ordinal of the machine instruction, so that executed instructions can be counted.

mod arithmetic;
mod bindings;
mod flow;
mod level9;
mod texture;

use std::collections::BTreeMap;

use hlslc_common::Flags;
use hlslc_common::arithmetic::Alu;
use hlslc_common::reflection::Shape;
use hlslc_common::signature::Precision;
use hlslc_vsir::{Builder, ElementId, Op, Program, Slot, Type, Value, Variable, VariableId};

use crate::opcode::Opcode;
use crate::shader::{Destination, File, Index, Instruction, Modifier, Register, Source, places};
use crate::{Level9, ReadError, Shader, Version};

const MOST_CONSTANTS: u16 = 8192;

/// The four lanes of a register or operand.
type Lanes = [Value; 4];

/// Reads a binary. Each uniform of its constant table becomes a resource.
pub fn read(bytes: &[u8]) -> Result<Program, ReadError> {
    read_with_textures(bytes, &Textures::default())
}

/// What Direct3D 9 takes from the bound textures, and the code does not say.
#[derive(Clone, Debug, Default)]
pub struct Textures {
    /// By stage of a `ps_1_x` shader. Where neither this nor the constant table gives one, it is 2D, or a cube for the
    /// `texm3x3` instructions.
    pub shapes: Vec<Shape>,
    /// A bit for each sampler that compares.
    pub shadows: u32,
    /// A bit for each stage before `ps_1_4` whose coordinates are divided by their `w`.
    pub projected: u32,
}

/// [`read`], for a caller that knows the textures.
pub fn read_with_textures(bytes: &[u8], textures: &Textures) -> Result<Program, ReadError> {
    let shader = Shader::decode(bytes)?;
    let mut program = Program::new(shader.version.profile(), Flags::empty());
    let mut bindings = bindings::Bindings::new(&shader, textures, &mut program)?;
    translate(&shader, &mut bindings, program)
}

/// Reads the data of an `Aon9` chunk into a program with the interface of `model4`, the binary's other half. The
/// position offset that the runtime supplies is taken as zero, so the two halves compute the same.
pub fn read_level9(data: &[u8], model4: &Program) -> Result<Program, ReadError> {
    let Level9 { shader, mappings } = Level9::decode(data)?;
    let mut program = Program::new(model4.profile, model4.flags);
    (program.resources, program.elements) = (model4.resources.clone(), model4.elements.clone());
    translate(&shader, &mut level9::Mapped { mappings, is_pixel: shader.version.is_pixel }, program)
}

/// The program and the function under construction.
struct Output {
    program: Program,
    b: Builder,
}

/// A sampler as a texture instruction needs it.
struct Texture {
    resource: Value,
    sampler: Value,
    shape: Shape,
    compares: bool,
}

/// What the registers that connect a shader with the outside stand for. `None` means that there is no such register.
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
        self.b.emit(Op::Input(element), ty, lanes, &[Value::NONE])
    }
}

fn translate(shader: &Shader, interface: &mut dyn Interface, program: Program) -> Result<Program, ReadError> {
    let out = Output { program, b: Builder::new("main".into(), shader.instructions.len() * 8) };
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
    let Output { mut program, b } = reader.out;
    program.entry = Some(program.functions.alloc(b.finish(Vec::new())));
    Ok(program)
}

struct Reader<'a> {
    out: Output,
    interface: &'a mut dyn Interface,
    version: Version,
    code: &'a [Instruction],
    /// The first of four slots for each register that the code writes, and the components that it writes.
    registers: BTreeMap<Register, (Slot, u8)>,
    definitions: BTreeMap<Register, [u32; 4]>,
    /// Runs of `def` registers that are indexed, by their first register.
    tables: BTreeMap<u16, VariableId>,
    flow: flow::State,
    /// The products and coordinates of the `texm3x*pad` instructions since the last one that used them.
    matrix_rows: Vec<(Value, Lanes)>,
    /// Of the instruction being read.
    offset: usize,
}

impl Reader<'_> {
    fn error(&self, message: &str) -> ReadError {
        ReadError::new(self.offset, message)
    }

    fn missing(&self) -> ReadError {
        self.error("the instruction names a register that it cannot use")
    }

    fn alu(&mut self, op: Alu, args: &[Value]) -> Value {
        self.out.b.alu(op, args)
    }

    fn float(&mut self, value: f32) -> Value {
        self.out.b.float(value)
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
        let indexes_outputs = self.code.iter().filter_map(|it| it.destination).any(|to| to.register.index.is_some());
        for instruction in self.code {
            let Some(Destination { register, mask, .. }) = instruction.destination else { continue };
            match instruction.opcode {
                Opcode::Def | Opcode::DefI | Opcode::DefB => {
                    self.definitions.insert(register, instruction.literal);
                }
                Opcode::Dcl if indexes_outputs && register.file == File::Output => self.reserve(register, mask),
                Opcode::Dcl | Opcode::TexKill => {}
                Opcode::TexDepth | Opcode::TexM3x2Depth => self.reserve(Register::new(File::Depth, 0), 1),
                _ => self.reserve(Register { index: None, ..register }, mask),
            }
        }
    }

    fn reserve(&mut self, register: Register, mask: u8) {
        let ty = self.slot_type(register.file);
        let b = &mut self.out.b;
        self.registers.entry(register).or_insert_with(|| ([(); 4].map(|()| b.new_slot(ty))[0], 0)).1 |= mask;
    }

    fn store_outputs(&mut self) -> Result<(), ReadError> {
        for (register, (slot, mask)) in std::mem::take(&mut self.registers) {
            let register = match register.file {
                File::Temp if self.is_early_pixel() && register.number == 0 => Register::new(File::Colour, 0),
                File::Rasteriser | File::Attribute | File::Output | File::Colour | File::Depth => register,
                _ => continue,
            };
            let mut lanes = [Value::NONE; 4];
            places(mask).for_each(|place| lanes[place] = self.out.b.get(slot.offset(place)));
            let stored = self.interface.output(&mut self.out, register, lanes);
            stored.ok_or_else(|| self.error("the code writes an output that is not declared"))?;
        }
        Ok(())
    }

    /// Translates an instruction that is not control flow.
    fn operation(&mut self, instruction: &Instruction) -> Result<Option<Lanes>, ReadError> {
        let partial = instruction.destination.is_some_and(|to| to.partial_precision);
        self.out.b.precision = if partial { Precision::Partial } else { Precision::Full };
        match (instruction.opcode, instruction.destination) {
            (Opcode::Dcl | Opcode::Def | Opcode::DefI | Opcode::DefB, _) | (_, None) => Ok(None),
            (_, Some(to)) if texture::handles(instruction.opcode) => self.texture_instruction(instruction, to),
            (_, Some(to)) => self.arithmetic(instruction, to).map(Some),
        }
    }

    fn index(&mut self, index: Option<Index>) -> Result<Value, ReadError> {
        match index {
            None => Ok(Value::NONE),
            Some(Index::LoopCounter) => self.loop_counter(),
            Some(Index::Address(_)) if self.version.is_pixel => Err(self.missing()),
            Some(Index::Address(component)) => Ok(self.held(Register::new(File::ADDRESS, 0))[usize::from(component)]),
        }
    }

    /// What a register that the code may write holds.
    fn held(&mut self, register: Register) -> Lanes {
        match self.registers.get(&register) {
            Some(&(slot, _)) => std::array::from_fn(|place| self.out.b.get(slot.offset(place))),
            None => [self.out.b.undef(self.slot_type(register.file)); 4],
        }
    }

    fn input(&mut self, register: Register) -> Result<Lanes, ReadError> {
        self.interface.input(&mut self.out, register).ok_or_else(|| self.error("the input is not declared"))
    }

    /// The floats in a register.
    fn register(&mut self, register: Register) -> Result<Lanes, ReadError> {
        let index = self.index(register.index)?;
        match register.file {
            File::Constant => self.constant(register.number, index),
            File::Input if index.is_some() => self.indexed_input(register.number, index),
            _ if index.is_some() => Err(self.missing()),
            File::Temp => Ok(self.held(register)),
            File::Texture if self.version.is_pixel && !self.version.at_least(1, 4) => Ok(self.held(register)),
            File::Texture if self.version.is_pixel => self.input(register),
            File::Input | File::Miscellaneous => self.input(register),
            _ => Err(self.missing()),
        }
    }

    fn constant(&mut self, number: u16, index: Value) -> Result<Lanes, ReadError> {
        let defined = |number: u16| self.definitions.get(&Register::new(File::Constant, number)).copied();
        // An index that is known must not take a read outside the registers.
        let known =
            self.out.b.function().constant(index).map(|offset| u16::try_from(offset.wrapping_add(number.into())));
        let (number, index) = match known {
            Some(Ok(number @ ..MOST_CONSTANTS)) => (number, Value::NONE),
            Some(_) => return Ok([self.out.b.float(0.0); 4]),
            None => (number, index),
        };
        let lanes = match defined(number) {
            None => self.interface.constant(&mut self.out, number, index).ok_or_else(|| self.missing())?,
            Some(words) if index.is_none() => words.map(|bits| self.out.b.constant(Type::Float, bits)),
            Some(_) => {
                let first = (0..=number).rev().take_while(|&it| defined(it).is_some()).last().unwrap_or(number);
                let variable = *self.tables.entry(first).or_insert_with(|| {
                    let initial: Vec<_> = (first..).map_while(defined).collect();
                    let (name, rows) = (format!("c{first}").into(), initial.len() as u32);
                    let table = Variable { name, ty: Type::Float, rows, lanes: 4, initial, ..Variable::default() };
                    self.out.program.variables.alloc(table)
                });
                self.out.b.emit(Op::Table { variable, row: (number - first).into() }, Type::Float, 4, &[index])
            }
        };
        if !self.is_early_pixel() {
            return Ok(lanes);
        }
        let (low, high) = (self.float(-1.0), self.float(1.0));
        Ok(lanes.map(|lane| {
            let above = self.alu(Alu::FMax, &[lane, low]);
            self.alu(Alu::FMin, &[above, high])
        }))
    }

    /// Whether `base + index` is `number`.
    fn selects(&mut self, base: u16, index: Value, number: u16) -> Value {
        let distance = self.out.b.int(u32::from(number).wrapping_sub(base.into()));
        self.alu(Alu::IEq, &[index, distance])
    }

    fn indexed_input(&mut self, base: u16, index: Value) -> Result<Lanes, ReadError> {
        let mut lanes = [self.float(0.0); 4];
        for number in 0..16 {
            if let Some(input) = self.interface.input(&mut self.out, Register::new(File::Input, number)) {
                let chosen = self.selects(base, index, number);
                lanes = std::array::from_fn(|place| self.alu(Alu::Select, &[chosen, input[place], lanes[place]]));
            }
        }
        Ok(lanes)
    }

    /// The floats of a source, after its swizzle and modifier.
    fn source(&mut self, source: Source) -> Result<Lanes, ReadError> {
        let held = self.register(source.register)?;
        self.modified(held, source)
    }

    fn modified(&mut self, held: Lanes, source: Source) -> Result<Lanes, ReadError> {
        use Modifier::*;
        let lanes: Lanes = std::array::from_fn(|place| held[usize::from(source.swizzle.get(place))]);
        let (scale, offset) = match source.modifier {
            None => return Ok(lanes),
            Negate => return Ok(lanes.map(|lane| self.alu(Alu::FNeg, &[lane]))),
            Abs => return Ok(lanes.map(|lane| self.alu(Alu::FAbs, &[lane]))),
            NegateAbs => {
                let magnitudes = lanes.map(|lane| self.alu(Alu::FAbs, &[lane]));
                return Ok(magnitudes.map(|lane| self.alu(Alu::FNeg, &[lane])));
            }
            DivideByZ => return Ok(lanes.map(|lane| self.alu(Alu::FDiv, &[lane, lanes[2]]))),
            DivideByW => return Ok(lanes.map(|lane| self.alu(Alu::FDiv, &[lane, lanes[3]]))),
            Not => return Err(self.error("only a condition can be inverted")),
            Bias => (1.0, -0.5),
            NegateBias => (-1.0, 0.5),
            Sign => (2.0, -1.0),
            NegateSign => (-2.0, 1.0),
            Complement => (-1.0, 1.0),
            Double => (2.0, 0.0),
            NegateDouble => (-2.0, 0.0),
        };
        let (scale, offset) = (self.float(scale), self.float(offset));
        Ok(lanes.map(|lane| self.multiply_add(lane, scale, offset)))
    }

    fn multiply_add(&mut self, a: Value, b: Value, c: Value) -> Value {
        let product = self.alu(Alu::FMul, &[a, b]);
        self.alu(Alu::FAdd, &[product, c])
    }

    /// The booleans of a `b` or `p` source.
    fn condition(&mut self, source: Source) -> Result<Lanes, ReadError> {
        let register = source.register;
        let held = match (register.file, self.definitions.get(&register)) {
            (File::Predicate, _) => self.held(register),
            (File::Boolean, Some(words)) => [self.out.b.boolean(words[0] != 0); 4],
            (File::Boolean, None) => {
                [self.interface.boolean(&mut self.out, register.number).ok_or_else(|| self.missing())?; 4]
            }
            _ => return Err(self.missing()),
        };
        let lanes: Lanes = std::array::from_fn(|place| held[usize::from(source.swizzle.get(place))]);
        Ok(if source.modifier == Modifier::Not { lanes.map(|lane| self.alu(Alu::Not, &[lane])) } else { lanes })
    }

    /// Writes the result of an instruction. Its absent lanes are left as they were.
    fn write(&mut self, instruction: &Instruction, mut lanes: Lanes) -> Result<(), ReadError> {
        let Some(to) = instruction.destination else { return Ok(()) };
        let ty = self.slot_type(to.register.file);
        let index = self.index(to.register.index)?;
        let predicate = instruction.predicate.map(|source| self.condition(source)).transpose()?;
        let mut mask = 0;
        for place in places(to.mask) {
            let lane = &mut lanes[place];
            if lane.is_none() {
                continue;
            }
            if self.out.b.function().ty(*lane) != ty || (ty != Type::Float && (to.saturate || to.shift != 0)) {
                return Err(self.missing());
            }
            if to.shift != 0 {
                let scale = self.float(2f32.powi(to.shift.into()));
                *lane = self.alu(Alu::FMul, &[*lane, scale]);
            }
            if to.saturate {
                *lane = self.alu(Alu::Saturate, &[*lane]);
            }
            mask |= 1 << place;
        }
        let first = Register::new(to.register.file, if index.is_some() { 0 } else { to.register.number });
        let last = Register::new(to.register.file, if index.is_some() { 15 } else { to.register.number });
        let targets: Vec<_> = self.registers.range(first..=last).map(|(it, &(slot, _))| (it.number, slot)).collect();
        for (number, slot) in targets {
            let chosen = index.is_some().then(|| self.selects(to.register.number, index, number));
            for place in places(mask) {
                let mut value = lanes[place];
                for condition in chosen.into_iter().chain(predicate.map(|lanes| lanes[place])) {
                    let old = self.out.b.get(slot.offset(place));
                    value = self.alu(Alu::Select, &[condition, value, old]);
                }
                self.out.b.set(slot.offset(place), value);
            }
        }
        Ok(())
    }
}
