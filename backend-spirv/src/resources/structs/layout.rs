//! Declares the types of a buffer's members, and gives them their offsets.
//!
//! The rules are those of DXC, which `docs/vulkan.md` lists. They differ in four points:
//! how a vector is aligned, whether arrays and structs are aligned to rows, whether the padding
//! after an aggregate's last number is its own, and whether a matrix's vectors are padded.

use hlslc_common::Name;
use hlslc_common::arithmetic::Width;
use hlslc_common::declaration::Field;
use hlslc_common::reflection::{BaseType, TypeClass};
use rustc_hash::FxHashMap;
use spirv::{Capability, Decoration, Op, StorageClass};

use crate::encoder::{Encoder, Id, Scalar};
use crate::resources::types::ROW_BYTES;
use crate::{BufferLayout, Vulkan};

/// The rules for one buffer.
#[derive(Clone, Copy)]
pub struct Rules {
    pub layout: BufferLayout,
    /// Whether they are the layout's rules for uniform buffers, or those for storage buffers.
    pub is_uniform: bool,
    /// Each field stays at the offset by which code addresses it.
    pub keeps_offsets: bool,
}

/// The SPIR-V type that stands for a scalar, a vector or a matrix.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    /// A scalar or a vector, as a matrix of one row or one column mostly is too.
    Vector,
    /// Its columns are HLSL's rows, whatever the majority.
    Matrix,
    /// An array of the vectors that lie in memory. SPIR-V has matrices only of floats, and no
    /// vector whose components lie apart.
    Array,
}

impl Rules {
    /// Whether everything is aligned only to its scalars.
    fn is_tight(self) -> bool {
        self.layout == BufferLayout::Scalar
            || (self.layout == BufferLayout::DirectX && !self.is_uniform)
    }

    /// Whether they are those of a `cbuffer`, where a member may follow in another's last row.
    fn shares_last_rows(self) -> bool {
        self.layout == BufferLayout::DirectX && self.is_uniform
    }

    /// The alignment of an array or a struct, given the greatest among its parts.
    fn aggregate_alignment(self, alignment: u32) -> u32 {
        if self.is_uniform && !self.is_tight() {
            alignment.next_multiple_of(ROW_BYTES)
        } else {
            alignment
        }
    }

    pub fn form(self, field: &Field) -> Form {
        let (vectors, _) = field.vectors();
        if field.rows > 1 && field.columns > 1 {
            let is_float = matches!(
                scalar(field.base),
                Scalar::Half | Scalar::Float | Scalar::Double
            );
            if is_float { Form::Matrix } else { Form::Array }
        } else if vectors > 1 && self.shares_last_rows() {
            Form::Array
        } else {
            Form::Vector
        }
    }

    fn vector(self, scalar: Scalar, length: u32) -> Extent {
        let bytes = scalar.width().bytes();
        let is_aligned_whole = !self.is_tight() && !self.shares_last_rows();
        Extent {
            size: length * bytes,
            alignment: bytes
                * if is_aligned_whole {
                    length.next_power_of_two()
                } else {
                    1
                },
        }
    }

    /// The extent and the stride of `length` neighbours.
    pub fn array(self, element: Extent, length: u32) -> (Extent, u32) {
        let alignment = self.aggregate_alignment(element.alignment);
        let stride = round_up(element.size, alignment);
        let last = if self.shares_last_rows() {
            element.size
        } else {
            stride
        };
        let size = stride
            .saturating_mul(length.saturating_sub(1))
            .saturating_add(last);
        (Extent { size, alignment }, stride)
    }

    /// The offset of a member that may start at `end`.
    fn place(self, end: u32, ty: &Laid) -> u32 {
        let Extent { size, alignment } = ty.extent;
        let is_relaxed = self.layout == BufferLayout::Relaxed || self.shares_last_rows();
        let Some(component) = ty
            .component_bytes
            .filter(|_| is_relaxed && alignment <= ROW_BYTES)
        else {
            return round_up(end, alignment);
        };
        let offset = round_up(end, component);
        let start_in_row = offset % ROW_BYTES;
        if start_in_row != 0 && start_in_row + size > ROW_BYTES {
            round_up(offset, ROW_BYTES)
        } else {
            offset
        }
    }
}

fn round_up(value: u32, multiple: u32) -> u32 {
    value.div_ceil(multiple).saturating_mul(multiple)
}

/// The type that holds a number in a buffer. A boolean is an integer there.
pub fn scalar(base: BaseType) -> Scalar {
    match base {
        BaseType::FLOAT | BaseType::MIN16_FLOAT | BaseType::MIN10_FLOAT => Scalar::Float,
        BaseType::INT | BaseType::MIN16_INT | BaseType::MIN12_INT => Scalar::Sint,
        BaseType::DOUBLE => Scalar::Double,
        BaseType::FLOAT16 => Scalar::Half,
        BaseType::INT16 => Scalar::Sint16,
        BaseType::UINT16 => Scalar::Uint16,
        BaseType::INT64 => Scalar::Sint64,
        BaseType::UINT64 => Scalar::Uint64,
        _ => Scalar::Uint,
    }
}

/// The room that a type takes, in bytes.
#[derive(Clone, Copy)]
pub struct Extent {
    pub size: u32,
    pub alignment: u32,
}

/// A type that has been declared.
#[derive(Clone, Copy)]
pub struct Laid {
    pub id: Id,
    pub extent: Extent,
    /// For a scalar or a vector.
    component_bytes: Option<u32>,
    /// For a matrix or an array of them: `RowMajor` or `ColMajor`, and the stride.
    matrix: Option<(Decoration, u32)>,
    /// The bytes after its extent that Vulkan counts as its own: the padding of a matrix's last vector.
    padding: u32,
}

/// A member of a struct, with all that its declaration says.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Member {
    name: Name,
    ty: Id,
    offset: u32,
    /// Where Vulkan takes it to end.
    padded_end: u32,
    matrix: Option<(Decoration, u32)>,
}

/// The types with a layout that a module has, so that none is declared twice.
#[derive(Default)]
pub struct LaidTypes {
    /// By element, length and stride.
    arrays: FxHashMap<(Id, Option<u32>, u32), Id>,
    structs: FxHashMap<(Name, Vec<Member>), Id>,
}

/// Declares the types of one buffer.
pub struct Layout<'w> {
    pub out: &'w mut Encoder,
    pub known: &'w mut LaidTypes,
    pub rules: Rules,
    /// Whether any of them has numbers of 16 bits.
    pub has_narrow_numbers: bool,
    /// A member that Direct3D's packing puts into the padding of a matrix, which Vulkan forbids.
    pub in_padding: Option<Name>,
}

impl Layout<'_> {
    /// The members of a struct, and its extent.
    pub fn members(&mut self, fields: &[Field]) -> (Vec<Member>, Extent) {
        let types: Vec<Laid> = fields.iter().map(|field| self.field(field)).collect();
        self.place_members(fields, &types, 0)
    }

    /// The same for `$Globals`, where the members that ask for no offset follow all that do.
    pub fn global_members(&mut self, fields: &[Field]) -> Vec<Member> {
        let types: Vec<Laid> = fields.iter().map(|field| self.field(field)).collect();
        let ends = fields
            .iter()
            .zip(&types)
            .filter_map(|(field, ty)| Some(field.requested_offset?.saturating_add(ty.extent.size)));
        let start = ends.max().unwrap_or(0);
        self.place_members(fields, &types, start).0
    }

    /// A member that asks for no offset follows the one before it, and is at `start` at least.
    fn place_members(
        &mut self,
        fields: &[Field],
        types: &[Laid],
        start: u32,
    ) -> (Vec<Member>, Extent) {
        let rules = self.rules;
        let mut members: Vec<Member> = Vec::with_capacity(fields.len());
        let mut end = start;
        let mut size = 0;
        let mut alignment = 1;
        for (field, ty) in fields.iter().zip(types) {
            let offset = match field.requested_offset {
                _ if rules.keeps_offsets => field.offset,
                Some(requested) => requested,
                None => rules.place(end, ty),
            };
            let own_end = offset.saturating_add(ty.extent.size);
            end = if start == 0 {
                own_end
            } else {
                own_end.max(end)
            };
            size = size.max(own_end);
            alignment = alignment.max(ty.extent.alignment);
            if members
                .last()
                .is_some_and(|last| last.offset < offset && offset < last.padded_end)
            {
                self.in_padding.get_or_insert_with(|| field.name.clone());
            }
            members.push(Member {
                name: field.name.clone(),
                ty: ty.id,
                offset,
                padded_end: own_end.saturating_add(ty.padding),
                matrix: ty.matrix,
            });
        }
        alignment = rules.aggregate_alignment(alignment);
        if !rules.shares_last_rows() {
            size = round_up(size, alignment);
        }
        (members, Extent { size, alignment })
    }

    /// The one member of a structured buffer, which is an array of `element`, and its stride.
    pub fn elements(&mut self, element: &Field) -> (Member, u32) {
        let ty = self.field(element);
        // An empty struct has no size, but an array needs a stride.
        let stride = self.rules.array(ty.extent, 1).1.max(1);
        let member = Member {
            name: Name::default(),
            ty: self.array_type(ty.id, None, stride),
            offset: 0,
            padded_end: u32::MAX,
            matrix: ty.matrix,
        };
        (member, stride)
    }

    /// Declares a struct that is distinct from all others.
    pub fn declare_struct(&mut self, name: &str, members: &[Member]) -> Id {
        let out = &mut *self.out;
        let types: Vec<Id> = members.iter().map(|member| member.ty).collect();
        let id = out.distinct_type(Op::TypeStruct, &types);
        out.name(id, name);
        for (index, member) in (0..).zip(members) {
            out.name_member(id, index, &member.name);
            out.decorate_field(id, index, Decoration::Offset, &[member.offset]);
            if let Some((majority, stride)) = member.matrix {
                out.decorate_field(id, index, Decoration::MatrixStride, &[stride]);
                out.decorate_field(id, index, majority, &[]);
            }
        }
        id
    }

    fn field(&mut self, field: &Field) -> Laid {
        let mut ty = match field.class {
            TypeClass::Struct => self.structure(field),
            _ => self.numeric(field),
        };
        for &(length, _) in field.dimensions.iter().rev() {
            ty = self.array(ty, length);
        }
        ty
    }

    fn structure(&mut self, field: &Field) -> Laid {
        let (members, extent) = self.members(&field.fields);
        let padding =
            (members.last()).map_or(0, |last| last.padded_end.saturating_sub(extent.size));
        let key = (field.type_name.clone(), members);
        let id = match self.known.structs.get(&key) {
            Some(&id) => id,
            None => {
                let id = self.declare_struct(&key.0, &key.1);
                self.known.structs.insert(key, id);
                id
            }
        };
        Laid {
            id,
            extent,
            component_bytes: None,
            matrix: None,
            padding,
        }
    }

    fn numeric(&mut self, field: &Field) -> Laid {
        let scalar = scalar(field.base);
        self.has_narrow_numbers |= scalar.width() == Width::W16;
        let (count, length) = field.vectors();
        match self.rules.form(field) {
            Form::Vector if field.is_pointer => Laid {
                id: address_type(self.out),
                ..self.vector(scalar, 1)
            },
            Form::Vector => self.vector(scalar, count * length),
            Form::Array => {
                let vector = self.vector(scalar, length);
                self.array(vector, count)
            }
            Form::Matrix => {
                let (extent, stride) = self.rules.array(self.rules.vector(scalar, length), count);
                // SPIR-V's matrix is the transpose of HLSL's.
                let majority = match field.class {
                    TypeClass::ColumnMajor => Decoration::RowMajor,
                    _ => Decoration::ColMajor,
                };
                Laid {
                    id: matrix_type(self.out, field),
                    extent,
                    component_bytes: None,
                    matrix: Some((majority, stride)),
                    padding: stride * count - extent.size,
                }
            }
        }
    }

    fn vector(&mut self, scalar: Scalar, length: u32) -> Laid {
        Laid {
            id: self.out.vector(scalar, length as usize),
            extent: self.rules.vector(scalar, length),
            component_bytes: Some(scalar.width().bytes()),
            matrix: None,
            padding: 0,
        }
    }

    fn array(&mut self, element: Laid, length: u32) -> Laid {
        let (extent, stride) = self.rules.array(element.extent, length);
        Laid {
            id: self.array_type(element.id, Some(length), stride),
            extent,
            component_bytes: None,
            matrix: element.matrix,
            padding: element.padding,
        }
    }

    fn array_type(&mut self, element: Id, length: Option<u32>, stride: u32) -> Id {
        let out = &mut *self.out;
        let known = self.known.arrays.entry((element, length, stride));
        *known.or_insert_with(|| out.strided_array(element, length, stride))
    }
}

/// The type of a field whose form is [`Form::Matrix`].
pub fn matrix_type(out: &mut Encoder, field: &Field) -> Id {
    let row = out.vector(scalar(field.base), field.columns.into());
    out.shared_type(Op::TypeMatrix, &[row, field.rows.into()])
}

/// Lets the module reach memory by its address.
pub fn allow_addresses(out: &mut Encoder) {
    let capability = Capability::PhysicalStorageBufferAddresses;
    out.extension(
        capability,
        "SPV_KHR_physical_storage_buffer",
        Some(Vulkan::V1_2),
    );
}

/// The type of a member that is a `vk::BufferPointer`. Code turns it into an integer at once, so it
/// points to a word whatever the pointee, and no type has to refer to itself.
pub fn address_type(out: &mut Encoder) -> Id {
    allow_addresses(out);
    let word = out.scalar(Scalar::Uint);
    out.pointer(StorageClass::PhysicalStorageBuffer, word)
}
