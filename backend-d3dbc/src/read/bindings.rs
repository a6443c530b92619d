//! The interface of a plain shader: its declarations become elements, and its constant table
//! resources.

use hlslc_common::abilities::USAGES;
use hlslc_common::reflection::{BaseType, Constant, RegisterClass, Resource, ResourceFlags, Shape};
use hlslc_common::signature::{Element, Interpolation, Port, SystemValue};
use hlslc_vsir::{ElementId, Op, Program, ResourceId, Type, Value};

use super::{
    Interface, Lanes, MOST_CONSTANTS, Output, PORT_REGISTERS, ROW_BYTES, Texture, Textures,
};
use crate::instruction::{File, Instruction, MASK_XYZW, Register, places};
use crate::opcode::Opcode;
use crate::{Damage, RegisterSet, Shader, TableEntry, Version};

/// By [`crate::instruction::TEXTURE_KINDS`].
const SHAPES: [Shape; 5] = [
    Shape::None,
    Shape::Texture1D,
    Shape::Texture2D,
    Shape::Cube,
    Shape::Texture3D,
];

/// The `c` registers that every device has.
const USUAL_CONSTANTS: u32 = 256;
/// A matrix instruction reads up to this many registers in a row, and may start at the last.
const MATRIX_ROWS: u32 = 4;

/// An element with its components of a register. Shader model 3 may put several into one register.
#[derive(Clone, Copy)]
struct Declared {
    register: Register,
    mask: u8,
    element: ElementId,
}

pub(super) struct Bindings {
    version: Version,
    elements: Vec<Declared>,
    /// What `dcl` or the caller says about each sampler.
    shapes: [Shape; PORT_REGISTERS as usize],
    shadows: u32,
    projected: u32,
}

fn resource_of(entry: TableEntry) -> Resource {
    let class = match entry.set {
        RegisterSet::Bool => RegisterClass::LegacyBool,
        RegisterSet::Int => RegisterClass::LegacyInt,
        RegisterSet::Float => RegisterClass::LegacyFloat,
        RegisterSet::Sampler => RegisterClass::Sampler,
    };
    let shape = match entry.ty.base {
        _ if entry.set != RegisterSet::Sampler => Shape::Constants,
        BaseType::SAMPLER_1D | BaseType::TEXTURE_1D => Shape::Texture1D,
        _ => Shape::None,
    };
    let name = entry.name;
    let count = u32::from(entry.count);
    let size = if entry.set == RegisterSet::Sampler {
        0
    } else {
        count * ROW_BYTES
    };
    let default = entry.default.filter(|_| entry.set == RegisterSet::Float);
    let constant = Constant {
        name: name.clone(),
        size,
        ty: entry.ty,
        default,
        used: true,
        ..Constant::default()
    };
    Resource {
        name,
        class,
        shape,
        size,
        count,
        register: Some(entry.register.into()),
        constants: vec![constant],
        ..Resource::default()
    }
}

impl Bindings {
    pub fn new(
        shader: &Shader,
        textures: &Textures,
        program: &mut Program,
    ) -> Result<Self, Damage> {
        let mut bindings = Self {
            version: shader.version,
            elements: Vec::new(),
            shapes: [Shape::None; PORT_REGISTERS as usize],
            shadows: textures.shadows,
            projected: textures.projected,
        };
        // The shapes come from the table, the caller and the declarations, each overriding the
        // last.
        for entry in shader
            .constant_table()?
            .into_iter()
            .flat_map(|table| table.entries)
        {
            if entry.set == RegisterSet::Sampler {
                bindings.note_shape(&entry);
            }
            program.resources.alloc(resource_of(entry));
        }
        if shader.version.major == 1 {
            for (known, &given) in bindings.shapes.iter_mut().zip(&textures.shapes) {
                if given != Shape::None {
                    *known = given;
                }
            }
        }
        for instruction in &shader.instructions {
            if instruction.opcode == Opcode::Dcl && bindings.declare(instruction, program).is_none()
            {
                return Err(Damage::new(
                    instruction.position as usize,
                    "the declaration makes no sense",
                ));
            }
        }
        bindings.split_mixed_arrays(program);
        Ok(bindings)
    }

    fn note_shape(&mut self, samplers: &TableEntry) {
        let shape = match samplers.ty.base {
            BaseType::SAMPLER_2D | BaseType::TEXTURE_2D => Shape::Texture2D,
            BaseType::SAMPLER_3D | BaseType::TEXTURE_3D => Shape::Texture3D,
            BaseType::SAMPLER_CUBE | BaseType::TEXTURE_CUBE => Shape::Cube,
            _ => Shape::None,
        };
        let from_first = self.shapes.iter_mut().skip(samplers.register.into());
        for known in from_first.take(samplers.count.into()) {
            *known = shape;
        }
    }

    /// A resource has one shape, so an array of samplers of several kinds becomes a resource for
    /// each element.
    fn split_mixed_arrays(&self, program: &mut Program) {
        let mut elements = Vec::new();
        for (_, array) in program
            .resources
            .iter_mut()
            .filter(|(_, it)| it.class == RegisterClass::Sampler)
        {
            let first = array.register.unwrap_or(0);
            let shapes = || {
                self.shapes
                    .iter()
                    .skip(first as usize)
                    .take(array.count as usize)
            };
            let mut declared = shapes().filter(|&&shape| shape != Shape::None);
            if declared
                .next()
                .is_none_or(|shape| declared.all(|other| other == shape))
            {
                continue;
            }
            let mut split = (0..).zip(shapes()).map(|(position, _)| Resource {
                name: format!("{}[{position}]", array.name).into(),
                class: RegisterClass::Sampler,
                count: 1,
                register: Some(first + position),
                ..Resource::default()
            });
            let own = split.next().unwrap_or_default();
            elements.extend(split);
            *array = own;
        }
        for element in elements {
            program.resources.alloc(element);
        }
    }

    /// Gives `None` if the declaration makes no sense.
    fn declare(&mut self, instruction: &Instruction, program: &mut Program) -> Option<()> {
        let to = instruction
            .destination
            .filter(|to| to.register.number < PORT_REGISTERS && to.mask != 0)?;
        if to.register.file == File::Sampler {
            self.shapes[usize::from(to.register.number)] =
                *SHAPES.get(instruction.texture_kind())?;
            return Some(());
        }
        let has_usage = matches!(to.register.file, File::Input | File::Output)
            && (!self.version.is_pixel || self.version.major == 3);
        let (usage, index) = instruction.usage();
        let (semantic, index) = if has_usage {
            (*USAGES.get(usage)?, index)
        } else {
            self.fixed_semantic(to.register)?
        };
        if self
            .elements
            .iter()
            .any(|other| other.register == to.register && other.mask & to.mask != 0)
        {
            return None;
        }
        let id = self.add(program, to.register, to.mask, semantic, index);
        if to.centroid && self.version.is_pixel {
            program.elements[id].interpolation = Interpolation::LinearCentroid;
        }
        Some(())
    }

    /// The semantic of a register that has the same one in every shader.
    fn fixed_semantic(
        &self,
        Register { file, number, .. }: Register,
    ) -> Option<(&'static str, u32)> {
        let name = match (self.version.is_pixel, file, number) {
            (true, File::Input, 0..2)
            | (true, File::Colour, 0..4)
            | (false, File::Attribute, 0..2) => "color",
            (true, File::Texture, 0..8) | (false, File::Output, 0..8) => "texcoord",
            (true, File::Depth, 0) => "depth",
            (true, File::Miscellaneous, 0..2) => {
                return Some((["vpos", "vface"][usize::from(number)], 0));
            }
            (false, File::Rasteriser, 0..3) => {
                return Some((["position", "fog", "psize"][usize::from(number)], 0));
            }
            _ => return None,
        };
        Some((name, number.into()))
    }

    fn add(
        &mut self,
        program: &mut Program,
        register: Register,
        mask: u8,
        semantic: &str,
        index: u32,
    ) -> ElementId {
        let is_input = matches!(
            register.file,
            File::Input | File::Texture | File::Miscellaneous
        );
        let (system_value, lanes) = match (self.version.is_pixel, is_input, semantic, index) {
            (false, false, "position", 0) => (SystemValue::Position, 4),
            (false, false, "psize", 0) => (SystemValue::PointSize, 1),
            (false, false, "fog", _) if register.file == File::Rasteriser => (SystemValue::None, 1),
            (true, false, "color", _) => (SystemValue::Target, 4),
            (true, false, ..) => (SystemValue::Depth, 1),
            (true, true, "vpos", _) => (SystemValue::LegacyPosition, 2),
            (true, true, "vface", _) => (SystemValue::LegacyFace, 1),
            _ => (SystemValue::None, 4),
        };
        let is_declared = match register.file {
            File::Input => self.version.major == 3 || !self.version.is_pixel,
            file => self.version.major == 3 && file == File::Output,
        };
        let interpolated = self.version.is_pixel && is_input && system_value == SystemValue::None;
        let id = program.elements.alloc(Element {
            port: if is_input { Port::Input } else { Port::Output },
            semantic: semantic.to_ascii_uppercase().into(),
            index,
            system_value,
            interpolation: if interpolated {
                Interpolation::Linear
            } else {
                Interpolation::None
            },
            // Other registers follow from the semantic.
            register: is_declared.then_some(register.number.into()),
            lanes,
            ..Element::default()
        });
        self.elements.push(Declared {
            register,
            mask,
            element: id,
        });
        id
    }

    /// The elements in a register. One that needs no declaration is added at its first use.
    fn elements_in(&mut self, program: &mut Program, register: Register) -> Option<Vec<Declared>> {
        if !self.elements.iter().any(|it| it.register == register) {
            let undeclared_attribute = self.version.major == 1
                && register.file == File::Input
                && register.number < PORT_REGISTERS;
            let fallback = undeclared_attribute.then_some(("texcoord", register.number.into()));
            let (semantic, index) = self.fixed_semantic(register).or(fallback)?;
            if self.version.major == 3 && matches!(register.file, File::Input | File::Output) {
                return None;
            }
            self.add(program, register, MASK_XYZW, semantic, index);
        }
        let held = self.elements.iter().filter(|it| it.register == register);
        Some(held.copied().collect())
    }
}

/// The resource that holds a register, and the register's position in it. Constants that the table
/// does not name share a resource that starts at register 0.
fn locate(program: &mut Program, class: RegisterClass, number: u16) -> (ResourceId, u32) {
    let number = u32::from(number);
    let holds = |it: &Resource| {
        it.class == class
            && it
                .register
                .is_some_and(|first| (first..first + it.count).contains(&number))
    };
    if let Some((id, resource)) = program.resources.iter().find(|(_, it)| holds(it)) {
        return (id, number - resource.register.unwrap_or(0));
    }
    let prefix: &str = class.into();
    let resource = Resource {
        class,
        ..Resource::default()
    };
    if class == RegisterClass::Sampler {
        let name = format!("{prefix}{number}").into();
        return (
            program.resources.alloc(Resource {
                name,
                count: 1,
                register: Some(number),
                ..resource
            }),
            0,
        );
    }
    let mut count = match class {
        RegisterClass::LegacyFloat => USUAL_CONSTANTS,
        _ => PORT_REGISTERS.into(),
    };
    if number >= count {
        count = u32::from(MOST_CONSTANTS) + MATRIX_ROWS;
    }
    let rest = Resource {
        name: prefix.into(),
        shape: Shape::Constants,
        size: count * ROW_BYTES,
        count,
        register: Some(0),
        ..resource
    };
    (program.resources.alloc(rest), number)
}

fn uniform(out: &mut Output, class: RegisterClass, number: u16, ty: Type, index: Value) -> Lanes {
    let (resource, row) = locate(&mut out.program, class, number);
    out.builder
        .emit(Op::Uniform { resource, row }, ty, 4, &[index, Value::NONE])
}

impl Interface for Bindings {
    fn input(&mut self, out: &mut Output, register: Register) -> Option<Lanes> {
        let mut lanes = [out.builder.float(0.0); 4];
        for Declared { mask, element, .. } in self.elements_in(&mut out.program, register)? {
            let values = out.input(element, Type::Float);
            let count = usize::from(out.program.elements[element].lanes);
            for place in places(mask) {
                lanes[place] = values[place % count];
            }
        }
        Some(lanes)
    }

    fn constant(&mut self, out: &mut Output, number: u16, index: Value) -> Option<Lanes> {
        Some(uniform(
            out,
            RegisterClass::LegacyFloat,
            number,
            Type::Float,
            index,
        ))
    }

    fn integer(&mut self, out: &mut Output, number: u16) -> Option<Lanes> {
        Some(uniform(
            out,
            RegisterClass::LegacyInt,
            number,
            Type::Int,
            Value::NONE,
        ))
    }

    fn boolean(&mut self, out: &mut Output, number: u16) -> Option<Value> {
        let [flag, ..] = uniform(
            out,
            RegisterClass::LegacyBool,
            number,
            Type::Bool,
            Value::NONE,
        );
        Some(flag)
    }

    fn texture(&mut self, out: &mut Output, number: u16, usual: Shape) -> Option<Texture> {
        let declared = *self.shapes.get(usize::from(number))?;
        let (id, position) = locate(&mut out.program, RegisterClass::Sampler, number);
        let resource = &mut out.program.resources[id];
        if resource.shape == Shape::None {
            resource.shape = if declared == Shape::None {
                usual
            } else {
                declared
            };
        }
        let compares = self.shadows >> number & 1 != 0 && resource.shape.dimensions() < 3;
        if compares {
            resource.flags |= ResourceFlags::COMPARISON;
        }
        let index = if resource.count > 1 {
            out.builder.int(position)
        } else {
            Value::NONE
        };
        let sampler = out
            .builder
            .emit(Op::Resource(id), Type::Handle, 1, &[index])[0];
        Some(Texture {
            resource: Value::NONE,
            sampler,
            shape: resource.shape,
            compares,
        })
    }

    fn projects(&self, stage: u16) -> bool {
        self.projected
            .checked_shr(stage.into())
            .is_some_and(|bits| bits & 1 != 0)
    }

    fn output(&mut self, out: &mut Output, register: Register, lanes: Lanes) -> Option<()> {
        for Declared { mask, element, .. } in self.elements_in(&mut out.program, register)? {
            let mut stored = [Value::NONE; 4];
            if out.program.elements[element].lanes == 1 {
                stored[0] = places(mask)
                    .map(|place| lanes[place])
                    .find(|lane| lane.is_some())
                    .unwrap_or_default();
            } else {
                for place in places(mask) {
                    stored[place] = lanes[place];
                }
            }
            if stored != [Value::NONE; 4] {
                out.builder.effect(Op::Output(element), &stored);
            }
        }
        Some(())
    }
}
