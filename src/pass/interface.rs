//! What a pass can find and add in a shader's interface: uniforms, resources, inputs and outputs.

use hlslc_common::signature::{ComponentType, Port};
use hlslc_passes::instrument::declare::{self, NewResource, Refusal};
use hlslc_passes::instrument::uniforms::{self, Storage};
use hlslc_vsir::{self as vsir, ElementId, Inst, Op};

use super::edit::lanes;
use super::{Function, Instruction, Place, Type, Value};

/// An output of the shader.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ShaderOutput(ElementId);

/// A number of a uniform, as it lies in its buffer.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Component {
    /// [`Type::Float`], [`Type::Double`] or, for integers and booleans, [`Type::Int`]. Before shader
    /// model 4 every number is stored as a float.
    pub ty: Type,
    /// The values through which the function reads it at its fixed place, or its low word if it is a
    /// double. There is at least one. A read with a computed index is a `uniform` instruction in a
    /// block, and is not among them.
    pub reads: Vec<Value>,
}

/// # The interface
///
/// What is added stands after all that the shader has. Each `add_` method gives what an earlier call
/// with the same name added, so a pass may call it for every function. Add uniforms, inputs and
/// outputs of Direct3D 9 shaders no later than right after the pipeline `generic`, since its own
/// passes give them their registers.
impl Function<'_> {
    /// The numbers of a uniform, or of a part of one such as `lights[1].colour`, in the order of an
    /// initialiser list. It is `None` if there is none of that name, and may be if nothing reads it.
    pub fn uniform(&mut self, path: &str) -> Option<Vec<Component>> {
        let uniform = uniforms::find(self.program, path)?;
        let mut components = Vec::new();
        for component in uniform.components {
            let op = Op::Uniform {
                resource: uniform.resource,
                row: component.row,
            };
            let (ty, word) = match component.storage {
                Storage::Float => (Type::Float, vsir::Type::Float),
                Storage::Double => (Type::Double, vsir::Type::Int),
                Storage::Int | Storage::Uint | Storage::Bool => (Type::Int, vsir::Type::Int),
            };
            let code = self.code();
            let is_read = |value: &vsir::Value| {
                code.op(*value) == op
                    && value.lane() == component.lane
                    && code.is_leaf(value.inst())
            };
            let mut reads: Vec<_> = self
                .readers
                .keys()
                .copied()
                .filter(is_read)
                .map(Value)
                .collect();
            reads.sort_unstable();
            if reads.is_empty() {
                reads.push(self.leaf(op, word, 4, 2)[component.lane]);
            }
            components.push(Component { ty, reads });
        }
        Some(components)
    }

    /// Adds a `float4` uniform, and gives its components. It is in a constant buffer of the same
    /// name or, before shader model 4, in a `c` register.
    pub fn add_uniform(&mut self, name: &str) -> Result<Vec<Value>, Refusal> {
        let resource = declare::uniform(self.program, name)?;
        self.changed = true;
        Ok(self.leaf(Op::Uniform { resource, row: 0 }, vsir::Type::Float, 4, 2))
    }

    /// Adds a resource, and gives its handle. Without a `register` it gets a free one, which
    /// reflection tells. Textures and samplers need shader model 4, and the others model 5.
    pub fn add_resource(
        &mut self,
        name: &str,
        kind: NewResource,
        register: Option<u32>,
    ) -> Result<Value, Refusal> {
        let resource = declare::resource(self.program, name, kind, register)?;
        self.changed = true;
        Ok(self.leaf(Op::Resource(resource), vsir::Type::Handle, 1, 1)[0])
    }

    /// Gives the lanes of an input of a vertex or pixel shader, which is added if the shader lacks
    /// it. `semantic` is one of your own, such as `TEXCOORD7`, or a pixel shader's `SV_Position`.
    /// Integers are unsigned, and are not interpolated.
    pub fn add_input(
        &mut self,
        semantic: &str,
        ty: Type,
        lanes: usize,
    ) -> Result<Vec<Value>, Refusal> {
        let element = self.add_element(Port::Input, semantic, ty, lanes)?;
        let all = self.program.elements[element].lanes.into();
        let mut values = self.leaf(Op::Input(element), ty.internal(), all, 1);
        values.truncate(lanes);
        Ok(values)
    }

    /// The same for an output. `semantic` is one of your own in a vertex shader, and `SV_Target`
    /// with a number in a pixel shader.
    pub fn add_output(
        &mut self,
        semantic: &str,
        ty: Type,
        lanes: usize,
    ) -> Result<ShaderOutput, Refusal> {
        self.add_element(Port::Output, semantic, ty, lanes)
            .map(ShaderOutput)
    }

    /// Writes those lanes of an output that are present.
    pub fn write_output(
        &mut self,
        place: Place,
        output: ShaderOutput,
        values: impl IntoIterator<Item = impl Into<Option<Value>>>,
    ) -> Instruction {
        let mut args = lanes(values);
        args.resize(args.len().max(4), vsir::Value::NONE);
        let inst = self.new_inst(place, Op::Output(output.0), vsir::Type::Int, 0);
        self.add(place, inst, &args)
    }

    fn add_element(
        &mut self,
        port: Port,
        semantic: &str,
        ty: Type,
        lanes: usize,
    ) -> Result<ElementId, Refusal> {
        let component_type = match ty {
            Type::Float => ComponentType::Float,
            Type::Int => ComponentType::Uint,
            _ => return Err(Refusal::InvalidType),
        };
        self.changed = true;
        declare::element(self.program, port, semantic, component_type, lanes)
    }

    /// The lanes of a new instruction that stands in no block, and whose `operands` are all absent.
    fn leaf(&mut self, op: Op, ty: vsir::Type, lanes: usize, operands: usize) -> Vec<Value> {
        let inst = Inst::new(op, ty, lanes, Default::default());
        let id = self
            .code_mut()
            .add(inst, &vec![vsir::Value::NONE; operands]);
        self.results(Instruction(id))
    }
}
