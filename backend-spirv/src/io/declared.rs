//! The varyings of shader model 6: as in DXC, one variable for each [`Declaration`], of its type.
//!
//! An element is a row or a column of such a variable, so its lanes may lie in several vectors.

use hlslc_common::ShaderKind;
use hlslc_common::data_type::DataScalar;
use hlslc_common::reflection::TypeClass;
use hlslc_common::signature::{Declaration, Element, Interpolation, Port};
use hlslc_vsir::{ElementId, InstId, InterpolateAt, Value};
use smallvec::{SmallVec, smallvec};
use spirv::{Decoration, StorageClass};

use super::numbering::Numbered;
use super::{CORNERS, is_output, scalar_of_element};
use crate::Varying;
use crate::data::{Vectors, indices_of};
use crate::encoder::{Id, Path, Scalar};
use crate::writer::Writer;

/// The variable of a declaration.
#[derive(Clone, Copy)]
pub struct Variable {
    id: Id,
    /// SPIR-V gives no component to a matrix. So if a matrix or an array has one, each of its vectors
    /// is a variable, and their ids follow each other.
    is_split: bool,
    class: StorageClass,
    scalar: Scalar,
    /// If it is an array with an entry for each vertex or primitive: its length.
    vertices: Option<u32>,
}

/// Where one lane of an element is in its variable.
#[derive(PartialEq)]
struct LanePlace {
    /// They lead to a vector of `components`.
    indices: SmallVec<[u32; 4]>,
    components: usize,
    /// The number of that vector among all of the variable.
    vector: u32,
    position: usize,
}

fn place_of(declaration: &Declaration, element: &Element, lane: usize) -> LanePlace {
    let ty = &declaration.ty;
    let vector = (element.row % declaration.vectors()) as u8;
    let (row, column) = match ty.class {
        TypeClass::ColumnMajor => (lane as u8, vector),
        _ => (vector, lane as u8),
    };
    let vectors = Vectors::of(ty);
    let (within_matrix, position) = vectors.locate(row, column);
    let entry = element.row / declaration.vectors();
    let mut indices = indices_of(entry, &ty.dimensions);
    indices.extend(within_matrix);
    LanePlace {
        indices,
        vector: entry * vectors.count + within_matrix.unwrap_or(0),
        components: vectors.components,
        position,
    }
}

impl<'a> Writer<'a> {
    /// The variable of an element, if it is such a varying. It is declared at its first use.
    pub(super) fn declared_variable(&mut self, id: ElementId) -> Option<Variable> {
        let element = &self.program.elements[id];
        let index = element.declaration? as usize;
        let numbered = (*self.io.numbered.get(index)?)?;
        if self.io.variables[index].is_none() {
            self.io.variables[index] = Some(self.declare_variable(element, numbered));
        }
        self.io.variables[index]
    }

    fn declaration_of(&self, element: &Element) -> &'a Declaration {
        &self.program.declarations[element.declaration.unwrap_or(0) as usize]
    }

    #[cold]
    fn declare_variable(&mut self, element: &Element, numbered: Numbered) -> Variable {
        let declaration = self.declaration_of(element);
        let (class, prefix) = if is_output(self.kind(), element) {
            (StorageClass::Output, "out")
        } else {
            (StorageClass::Input, "in")
        };
        let scalar = scalar_of_element(element);
        let is_read_by_vertex = self.is_read_by_vertex(element);
        let vertices = if is_read_by_vertex {
            Some(CORNERS)
        } else {
            self.vertices(element, None)
        };
        let vectors = Vectors::of(&declaration.ty);
        let (ty, count) = match vectors.count * declaration.ty.elements() {
            count @ 2.. if numbered.component.is_some() => {
                (self.out.vector(scalar, vectors.components), count)
            }
            _ => (self.out.numeric_type(&declaration.ty, scalar), 1),
        };
        let ty = self.out.arrays(ty, vertices.as_slice());
        let ids: SmallVec<[Id; 4]> = (0..count)
            .map(|_| self.out.variable(class, ty, None))
            .collect();
        for (&id, location) in ids.iter().zip(numbered.location..) {
            self.out
                .name(id, &format!("{prefix}.var.{}", declaration.semantic));
            self.describe_semantic(id, element);
            self.out.decorate(id, Decoration::Location, &[location]);
            if let Some(component) = numbered.component {
                self.out
                    .decorate(id, Decoration::Component, &[component.into()]);
            }
            if let Some(index) = numbered.blend_index {
                self.out.decorate(id, Decoration::Index, &[index]);
            }
            self.decorate_variable(id, element);
            if is_read_by_vertex {
                self.decorate_per_vertex(id);
            }
        }
        self.list_varying(element, numbered);
        Variable {
            id: ids[0],
            is_split: count > 1,
            class,
            scalar,
            vertices,
        }
    }

    fn decorate_variable(&mut self, id: Id, element: &Element) {
        use DataScalar::{Float16, Int16, Min16Float, Min16Int, Min16Uint, Uint16};
        match self.declaration_of(element).ty.scalar {
            Min16Float | Min16Int | Min16Uint => {
                self.out.decorate(id, Decoration::RelaxedPrecision, &[]);
            }
            Float16 | Int16 | Uint16 => self.allow_16_bit_varyings(),
            _ => {}
        }
        match (self.kind(), element.port) {
            (ShaderKind::Mesh, Port::PatchConstant) => {
                self.out.decorate(id, Decoration::PerPrimitiveEXT, &[]);
            }
            (_, Port::PatchConstant) => self.out.decorate(id, Decoration::Patch, &[]),
            (ShaderKind::Pixel, Port::Input)
            | (ShaderKind::Vertex | ShaderKind::Mesh, Port::Output) => {
                self.decorate_interpolation(id, element.interpolation);
            }
            _ => {}
        }
        self.put_in_stream(id, element.stream);
    }

    /// Tells the caller of each of the declaration's locations.
    fn list_varying(&mut self, element: &Element, numbered: Numbered) {
        let declaration = self.declaration_of(element);
        let vectors = Vectors::of(&declaration.ty);
        let count = vectors.count * declaration.ty.elements();
        let list = if is_output(self.kind(), element) {
            &mut self.interface.outputs
        } else {
            &mut self.interface.inputs
        };
        let first_index = element.index.wrapping_sub(element.row);
        for row in 0..count {
            let location = numbered.location + row * (numbered.locations / count);
            let mut varying =
                Varying::new(&element.semantic, first_index.wrapping_add(row), location);
            varying.component = numbered.component.unwrap_or(0);
            varying.components = vectors.components as u8;
            list.push(varying);
        }
    }

    fn path_to_vector(
        &mut self,
        variable: Variable,
        vertex: Option<Id>,
        place: &LanePlace,
    ) -> Path {
        let (id, indices) = if variable.is_split {
            (variable.id + place.vector, &[][..])
        } else {
            (variable.id, &place.indices[..])
        };
        let indices = indices.iter().map(|&index| self.out.uint(index));
        [id].into_iter().chain(vertex).chain(indices).collect()
    }

    /// Defines the lanes of `id`. `read` gives a vector, from its type and the path to it.
    fn read_declared(
        &mut self,
        id: InstId,
        element: ElementId,
        variable: Variable,
        vertex: Value,
        read: impl Fn(&mut Self, Id, &[Id]) -> Id,
    ) {
        let element = &self.program.elements[element];
        let declaration = self.declaration_of(element);
        let vertex = variable
            .vertices
            .map(|count| self.vertex_index(vertex, count));
        let mut last: Option<(SmallVec<[u32; 4]>, Id)> = None;
        self.set_lanes(id, variable.scalar, |this, lane| {
            let place = place_of(declaration, element, lane);
            if place.position >= place.components {
                return None;
            }
            let vector = match last.take() {
                Some((indices, vector)) if indices == place.indices => vector,
                _ => {
                    let path = this.path_to_vector(variable, vertex, &place);
                    let ty = this.out.vector(variable.scalar, place.components);
                    read(this, ty, &path)
                }
            };
            last = Some((place.indices, vector));
            let out = &mut this.out;
            Some(out.extract(variable.scalar, vector, place.components, place.position))
        });
    }

    pub(super) fn input_declared(
        &mut self,
        id: InstId,
        element: ElementId,
        variable: Variable,
        vertex: Value,
    ) {
        self.read_declared(id, element, variable, vertex, |this, ty, path| {
            this.out.load(variable.class, ty, path)
        });
    }

    pub(super) fn interpolate_declared(
        &mut self,
        id: InstId,
        element: ElementId,
        variable: Variable,
        at: InterpolateAt,
        args: &[Value],
    ) {
        if at == InterpolateAt::Vertex {
            return self.input_declared(id, element, variable, args[0]);
        }
        if self.program.elements[element].interpolation == Interpolation::Constant {
            return self.input_declared(id, element, variable, Value::NONE);
        }
        if variable.scalar != Scalar::Float {
            return self.refuse("Vulkan evaluates only 32-bit inputs elsewhere in the pixel");
        }
        let (op, position) = self.interpolation_function(at, args);
        self.read_declared(id, element, variable, Value::NONE, |this, ty, path| {
            let mut operands: Path = smallvec![this.out.access(variable.class, ty, path)];
            operands.extend(position);
            this.out.glsl_typed(op, ty, &operands)
        });
    }

    /// Writes the `values` that are present. `vertex` is absent unless the shader makes a mesh.
    pub(super) fn output_declared(
        &mut self,
        element: ElementId,
        variable: Variable,
        vertex: Value,
        values: &[Value],
    ) {
        let element = &self.program.elements[element];
        let declaration = self.declaration_of(element);
        let index = variable
            .vertices
            .map(|count| self.written_vertex(vertex, count));
        let places: SmallVec<[_; 4]> = (0..element.lanes.into())
            .map(|lane| (place_of(declaration, element, lane), values[lane]))
            .filter(|(place, value)| value.is_some() && place.position < place.components)
            .collect();
        for in_one_vector in places.chunk_by(|(a, _), (b, _)| a.indices == b.indices) {
            let mut lanes = [Value::NONE; 4];
            for (place, value) in in_one_vector {
                lanes[place.position] = *value;
            }
            let (place, _) = &in_one_vector[0];
            let path = self.path_to_vector(variable, index, place);
            self.store_lanes(
                variable.class,
                &path,
                variable.scalar,
                &lanes[..place.components],
            );
        }
    }

    /// Keeps the semantic of a variable for reflection, if the caller wants that.
    pub(super) fn describe_semantic(&mut self, id: Id, element: &Element) {
        if self.options.reflect && element.declaration.is_some() {
            let semantic = &self.declaration_of(element).semantic;
            self.out
                .decorate_with_text(id, Decoration::UserSemantic, semantic);
        }
    }
}
