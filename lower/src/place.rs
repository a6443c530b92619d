//! Places: where a value is, before anything is read or written. C calls them l-values, but here
//! every expression has one.
//!
//! A place is a [`Root`], a path of fields and elements from there, and for a vector or a matrix
//! perhaps a [`Swizzle`]. This module only describes them. `walk` finds an expression's place, and
//! `storage` loads and stores.

use hlslc_hir::{ExprId, TypeId, VariableId};
use hlslc_vsir::{self as vsir, RecordId, ResourceId, Slot, Value};
use smallvec::SmallVec;

use crate::varyings::MeshArray;

/// What a place is a part of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Root {
    /// Lanes that never change, which the emitter keeps from this position on.
    Values(u32),
    /// A constant expression.
    Constant(ExprId),
    /// The builder's slots, from this one on. They become SSA values.
    Slots(Slot),
    /// VSIR variables, which can take a computed index and outlive a function.
    Memory(MemoryId),
    Uniform(VariableId),
    /// A `groupshared` variable.
    Shared(ResourceId),
    Element(BufferElement),
    Texel(Texel),
    /// An input array of vertices or control points, by its position among those.
    Vertices(u32),
    /// A geometry shader's output stream.
    Stream(u8),
    Mesh(MeshArray),
    Record(RecordPart),
    /// The first lanes of another place, seen as another type. The emitter keeps that place at this
    /// position.
    Truncated(u32),
}

impl Root {
    /// Whether it is an element of a buffer, or a record, that the shader cannot write.
    pub fn is_read_only_element(self) -> bool {
        match self {
            Self::Element(element) => !element.is_writable,
            Self::Record(part) => !part.is_writable,
            _ => false,
        }
    }
}

/// A record, or the field of one that holds a parameter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct RecordPart {
    pub record: RecordId,
    pub first_component: u32,
    pub is_writable: bool,
}

/// One variable or constant of the source that lives in VSIR variables.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct MemoryId(pub u32);

/// An element of a structured buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct BufferElement {
    pub handle: Value,
    pub index: Value,
    /// That of the index, which is 64 bits wide where it is an address.
    pub index_type: vsir::Type,
    pub is_writable: bool,
}

/// A texel of a texture or of a typed buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Texel {
    /// The type of the texture or buffer.
    pub view: TypeId,
    pub handle: Value,
    /// The mip level or the sample, if the view has either.
    pub level: Value,
    pub coordinates: [Value; 3],
}

/// One step into a struct or an array.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Step {
    Field(u32),
    At(u32),
    Computed(Value),
}

impl Step {
    pub fn is_field(&self) -> bool {
        matches!(self, Self::Field(_))
    }
}

/// What a computed index into a vector or matrix counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Axis {
    Row,
    Column,
    /// Components, row after row.
    Component,
}

/// A computed index into a vector or matrix, which is below `count`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Selector {
    pub index: Value,
    pub axis: Axis,
    pub count: u8,
}

/// Some components of a vector or matrix.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Swizzle {
    /// Which they are if every selector is zero, counted row after row.
    pub components: SmallVec<[u8; 16]>,
    /// Each moves all of the components along its axis.
    pub selectors: SmallVec<[Selector; 2]>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Place {
    pub root: Root,
    pub root_ty: TypeId,
    pub path: SmallVec<[Step; 4]>,
    /// The type at the end of the path, before the swizzle.
    pub ty: TypeId,
    pub swizzle: Option<Swizzle>,
    /// What is stored here is `precise`.
    pub is_precise: bool,
}

impl Place {
    /// The whole of a root.
    #[inline]
    pub fn new(root: Root, ty: TypeId) -> Self {
        Self {
            root,
            root_ty: ty,
            path: SmallVec::new(),
            ty,
            swizzle: None,
            is_precise: false,
        }
    }

    /// Which components the place has, where its type has `all`.
    #[inline]
    pub fn components(&self, all: usize) -> impl Iterator<Item = usize> + '_ {
        let chosen = self.swizzle.as_ref().map(|swizzle| &swizzle.components[..]);
        let count = chosen.map_or(all, <[u8]>::len);
        (0..count).map(move |index| chosen.map_or(index, |chosen| chosen[index].into()))
    }

    pub fn selectors(&self) -> &[Selector] {
        self.swizzle
            .as_ref()
            .map_or(&[], |swizzle| &swizzle.selectors)
    }

    /// The swizzle of a numeric place. One that had none gets the identity.
    pub fn swizzle_mut(&mut self) -> &mut Swizzle {
        let count = self.ty.numeric().map_or(0, |numeric| numeric.components());
        self.swizzle.get_or_insert_with(|| Swizzle {
            components: (0..count as u8).collect(),
            selectors: SmallVec::new(),
        })
    }

    pub fn has_computed_step(&self) -> bool {
        self.path
            .iter()
            .any(|step| matches!(step, Step::Computed(_)))
    }

    /// Calls `visit` with each SSA value that locates a place which a variable can be an alias of,
    /// and with its type: a buffer's handle and element, then the computed indices.
    pub fn for_each_operand(&mut self, mut visit: impl FnMut(&mut Value, vsir::Type)) {
        if let Root::Element(element) = &mut self.root {
            visit(&mut element.handle, vsir::Type::Handle);
            visit(&mut element.index, element.index_type);
        }
        for step in &mut self.path {
            if let Step::Computed(index) = step {
                visit(index, vsir::Type::Int);
            }
        }
        if let Some(swizzle) = &mut self.swizzle {
            for selector in &mut swizzle.selectors {
                visit(&mut selector.index, vsir::Type::Int);
            }
        }
    }
}
