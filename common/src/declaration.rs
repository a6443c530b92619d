//! What a resource keeps of its declaration, for SPIR-V: that binds by the order of the source, and
//! declares a buffer as a struct.
//!
//! Code addresses a buffer by Direct3D's offsets whatever the target. The fields here say which
//! member such an offset means, so a writer is free to give the members other offsets.

use crate::Name;
use crate::reflection::{BaseType, Constant, RegisterClass, TypeClass, TypeInfo};
use crate::vulkan::Attributes;

/// The bytes of a row of a constant buffer.
const ROW: u32 = 16;

/// The declaration of a resource.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Declaration {
    /// It grows along the source. The objects of one struct share theirs.
    pub position: u32,
    /// Whether it is an object inside a struct.
    pub is_member: bool,
    /// Whether it is an array whose elements each have a binding, as `-fspv-flatten-resource-arrays` asks.
    pub is_flattened: bool,
    /// The first register that the declaration names.
    pub register: Option<(RegisterClass, u32)>,
    pub space: Option<u32>,
    pub attributes: Attributes,
    /// For memory that is reached by address: what its addresses are multiples of, if the source
    /// says so.
    pub alignment: Option<u32>,
    /// The `T` of `ConstantBuffer<T>` or `StructuredBuffer<T>`.
    pub type_name: Name,
    /// The members of a buffer of constants, or the one element of a structured buffer. They are
    /// described only if code refers to the buffer.
    pub contents: Vec<Field>,
}

impl Declaration {
    /// Whether it is bound to nothing: push constants, a shader record or a specialisation constant.
    pub fn lacks_descriptor(&self) -> bool {
        self.attributes.inline_buffer.is_some() || self.attributes.constant_id.is_some()
    }
}

/// A member of a buffer or a struct. Offsets, sizes and strides are in bytes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Field {
    /// Empty for a base.
    pub name: Name,
    /// From the start of what holds it.
    pub offset: u32,
    pub size: u32,
    /// What `packoffset`, `register(cN)` or `[[vk::offset]]` asks for.
    pub requested_offset: Option<u32>,
    /// The length and the stride of each dimension of an array, outermost first. The rest describes
    /// one element.
    pub dimensions: Vec<(u32, u32)>,
    pub class: TypeClass,
    pub base: BaseType,
    pub rows: u8,
    pub columns: u8,
    /// From one column of a column-major matrix to the next, or one row of a row-major one.
    pub matrix_stride: u32,
    /// The name of a struct.
    pub type_name: Name,
    pub fields: Vec<Field>,
    /// The number is the address of a `vk::BufferPointer`.
    pub is_pointer: bool,
}

impl Field {
    /// How many vectors hold a numeric element, and their length.
    pub fn vectors(&self) -> (u32, u32) {
        match self.class {
            TypeClass::ColumnMajor => (self.columns.into(), self.rows.into()),
            _ => (self.rows.into(), self.columns.into()),
        }
    }

    /// The field that reflection describes, with all of its array's dimensions as one. Gives
    /// nothing for what is neither numeric nor a struct.
    pub fn of_constant(constant: &Constant) -> Option<Self> {
        Self::reflected(&constant.name, constant.offset, &constant.ty)
    }

    fn reflected(name: &Name, offset: u32, ty: &TypeInfo) -> Option<Self> {
        let mut field = Self {
            name: name.clone(),
            offset,
            class: ty.class,
            base: ty.base,
            ..Self::default()
        };
        match ty.class {
            TypeClass::Object | TypeClass::InterfaceClass | TypeClass::InterfacePointer => {
                return None;
            }
            TypeClass::Struct => {
                let members = ty.members.iter();
                let fields = members.map(|it| Self::reflected(&it.name, it.offset, &it.ty));
                field.fields = fields.collect::<Option<_>>()?;
                field.type_name = ty.name.clone();
                let ends = field
                    .fields
                    .iter()
                    .map(|it| it.offset.saturating_add(it.size));
                field.size = ends.max()?;
            }
            _ => {
                let side = |length| u8::try_from(length).ok().filter(|it| (1..=4).contains(it));
                field.rows = side(ty.rows)?;
                field.columns = side(ty.columns)?;
                let (count, length) = field.vectors();
                let vector = length * ty.base.bytes();
                field.matrix_stride = vector.next_multiple_of(ROW);
                field.size = (count - 1) * field.matrix_stride + vector;
            }
        }
        if let Some(others) = ty.elements.checked_sub(1) {
            let stride = field.size.checked_next_multiple_of(ROW)?;
            field.dimensions.push((ty.elements, stride));
            field.size = others.checked_mul(stride)?.checked_add(field.size)?;
        }
        Some(field)
    }
}
