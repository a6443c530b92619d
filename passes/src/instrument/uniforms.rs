//! Finds where a uniform lies from its name in the source, such as `lights[1].colour`.

use hlslc_common::reflection::{BaseType, Constant, Shape, TypeClass, TypeInfo};
use hlslc_vsir::{Program, ResourceId};

use crate::optimise::{ROW_BYTES, WORD_BYTES};

/// How a number is stored. Direct3D 9's `c` registers hold every number as a float.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    Float,
    /// In two words, the low one first.
    Double,
    Int,
    Uint,
    /// An integer that is true unless it is zero.
    Bool,
}

/// One number of a uniform.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Component {
    pub row: u32,
    pub lane: usize,
    pub storage: Storage,
    /// What the source declares, which differs from `storage` only in Direct3D 9.
    pub declared: Storage,
}

/// A uniform, or a part of one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Uniform {
    pub resource: ResourceId,
    /// In the order of an initialiser list, so a matrix's come row by row.
    pub components: Vec<Component>,
    /// Whether a read with a computed row may reach it.
    pub may_be_indexed: bool,
}

/// A type at an offset in bytes. `elements` replaces the type's own, since a path may have chosen one.
#[derive(Clone, Copy)]
struct Part<'a> {
    ty: &'a TypeInfo,
    elements: u32,
    offset: u32,
}

/// `path` is a variable's name, and then any `.member` and `[element]`. An array of several
/// dimensions counts as one long array. Reflection exists only for the buffers that the code refers
/// to, so a uniform that nothing reads may not be found.
pub fn find(program: &Program, path: &str) -> Option<Uniform> {
    let (name, rest) = split_name(path);
    let (resource, constant) = variable(program, name)?;
    let mut part = Part::new(&constant.ty, constant.offset);
    let is_within_one_row = matches!(part.ty.class, TypeClass::Scalar | TypeClass::Vector);
    let may_be_indexed = part.elements > 0 || !is_within_one_row;
    part = part.follow(rest)?;

    let mut components = Vec::new();
    part.list_components(&mut components);
    if program.profile.is_d3d9() && !program.profile.is_level9() {
        for component in &mut components {
            component.storage = Storage::Float;
        }
    }
    (!components.is_empty()).then_some(Uniform {
        resource,
        components,
        may_be_indexed,
    })
}

/// Whether the variable that `path` starts with is one that [`find`] knows.
pub(super) fn has_variable(program: &Program, path: &str) -> bool {
    variable(program, split_name(path).0).is_some()
}

fn split_name(path: &str) -> (&str, &str) {
    path.split_at(path.find(['.', '[']).unwrap_or(path.len()))
}

fn variable<'a>(program: &'a Program, name: &str) -> Option<(ResourceId, &'a Constant)> {
    let mut buffers = program
        .resources
        .iter()
        .filter(|(_, it)| it.shape == Shape::Constants);
    buffers.find_map(|(id, buffer)| {
        // Direct3D 9 writes a `$` before the name of a uniform parameter.
        let is_wanted = |it: &&Constant| it.name.strip_prefix('$').unwrap_or(&it.name) == name;
        Some((id, buffer.constants.iter().find(is_wanted)?))
    })
}

impl<'a> Part<'a> {
    fn new(ty: &'a TypeInfo, offset: u32) -> Self {
        let elements = ty.elements;
        Self {
            ty,
            elements,
            offset,
        }
    }

    fn follow(mut self, mut path: &str) -> Option<Self> {
        while !path.is_empty() {
            if let Some(subscript) = path.strip_prefix('[') {
                let (index, rest) = subscript.split_once(']')?;
                self = self.element(index.parse().ok().filter(|&it| it < self.elements)?);
                path = rest;
            } else {
                let (name, rest) =
                    split_name(path.strip_prefix('.').filter(|_| self.elements == 0)?);
                let member = self.ty.members.iter().find(|member| member.name == name)?;
                self = Self::new(&member.ty, self.offset + member.offset);
                path = rest;
            }
        }
        Some(self)
    }

    /// Each element of an array starts a row.
    fn element(self, index: u32) -> Self {
        let mut first = Vec::new();
        let at_start = Self {
            elements: 0,
            offset: 0,
            ..self
        };
        at_start.list_components(&mut first);
        let rows = first.iter().map(|it| it.row + 1).max().unwrap_or(0);
        Self {
            offset: self.offset + index * rows * ROW_BYTES,
            ..at_start
        }
    }

    fn list_components(self, out: &mut Vec<Component>) {
        if self.elements > 0 {
            for index in 0..self.elements {
                self.element(index).list_components(out);
            }
            return;
        }
        match self.ty.class {
            TypeClass::Scalar
            | TypeClass::Vector
            | TypeClass::RowMajor
            | TypeClass::ColumnMajor => {
                self.list_numbers(out);
            }
            // An object has no members, and so no components.
            _ => {
                for member in &self.ty.members {
                    Self::new(&member.ty, self.offset + member.offset).list_components(out);
                }
            }
        }
    }

    fn list_numbers(self, out: &mut Vec<Component>) {
        let storage = match self.ty.base {
            BaseType::BOOL => Storage::Bool,
            BaseType::INT | BaseType::MIN12_INT | BaseType::MIN16_INT => Storage::Int,
            BaseType::UINT | BaseType::MIN16_UINT => Storage::Uint,
            BaseType::DOUBLE => Storage::Double,
            _ => Storage::Float,
        };
        let size = WORD_BYTES * if storage == Storage::Double { 2 } else { 1 };
        let vector_stride = |length: u16| (u32::from(length) * size).next_multiple_of(ROW_BYTES);
        let [row_stride, column_stride] = match self.ty.class {
            TypeClass::ColumnMajor => [size, vector_stride(self.ty.rows)],
            _ => [vector_stride(self.ty.columns), size],
        };
        for row in 0..u32::from(self.ty.rows) {
            for column in 0..u32::from(self.ty.columns) {
                let offset = self.offset + row * row_stride + column * column_stride;
                out.push(Component {
                    row: offset / ROW_BYTES,
                    lane: (offset % ROW_BYTES / WORD_BYTES) as usize,
                    storage,
                    declared: storage,
                });
            }
        }
    }
}
