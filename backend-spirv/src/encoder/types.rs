//! Types, constants and global variables. Each scalar, vector and pointer type, and each 32-bit
//! constant, is declared once.

use hlslc_common::arithmetic::Width;
use smallvec::SmallVec;
use spirv::{Capability, Decoration, Op, StorageClass};

use super::{Encoder, Id, put};
use crate::Vulkan;

/// The type of a scalar, or of a vector's components.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scalar {
    Bool,
    Uint,
    Sint,
    Float,
    Uint16,
    Sint16,
    Half,
    Uint64,
    Sint64,
    Double,
}

impl Scalar {
    pub(super) const COUNT: usize = Self::Double as usize + 1;

    #[inline]
    pub fn width(self) -> Width {
        match self {
            Self::Uint16 | Self::Sint16 | Self::Half => Width::W16,
            Self::Bool | Self::Uint | Self::Sint | Self::Float => Width::W32,
            Self::Uint64 | Self::Sint64 | Self::Double => Width::W64,
        }
    }

    /// What a module needs to have this type at all.
    fn capability(self) -> Option<Capability> {
        match self {
            Self::Bool | Self::Uint | Self::Sint | Self::Float => None,
            Self::Uint16 | Self::Sint16 => Some(Capability::Int16),
            Self::Half => Some(Capability::Float16),
            Self::Uint64 | Self::Sint64 => Some(Capability::Int64),
            Self::Double => Some(Capability::Float64),
        }
    }
}

/// An array in a buffer.
pub struct BufferArray {
    pub element: Id,
    /// In bytes, like `offset`.
    pub stride: u32,
    /// `None` if the bound buffer decides it.
    pub length: Option<u32>,
    pub offset: u32,
}

impl Encoder {
    /// Declares a type that is distinct from all others.
    pub fn distinct_type(&mut self, op: Op, operands: &[u32]) -> Id {
        let id = self.id();
        put(&mut self.globals, op, &[id], operands);
        id
    }

    /// Whether the type asks for no capability that the module lacks so far.
    pub fn has_scalar(&self, scalar: Scalar) -> bool {
        let capability = scalar.capability();
        capability.is_none_or(|it| self.capabilities.contains(&it))
    }

    /// Declares a type, or finds it.
    pub fn shared_type(&mut self, op: Op, operands: &[u32]) -> Id {
        let key = std::iter::once(op as u32)
            .chain(operands.iter().copied())
            .collect();
        if let Some(&id) = self.interned.get(&key) {
            return id;
        }
        let id = self.distinct_type(op, operands);
        self.interned.insert(key, id);
        id
    }

    #[inline]
    pub fn scalar(&mut self, scalar: Scalar) -> Id {
        self.vector(scalar, 1)
    }

    /// A vector type; with one component, the scalar itself.
    #[inline]
    pub fn vector(&mut self, scalar: Scalar, components: usize) -> Id {
        match self.vectors[scalar as usize][components - 1] {
            0 => self.declare_vector(scalar, components),
            id => id,
        }
    }

    #[cold]
    fn declare_vector(&mut self, scalar: Scalar, components: usize) -> Id {
        if let Some(capability) = scalar.capability() {
            self.capability(capability);
        }
        let bits = scalar.width().bits();
        let id = match scalar {
            _ if components > 1 => {
                let component = self.scalar(scalar);
                self.distinct_type(Op::TypeVector, &[component, components as u32])
            }
            Scalar::Bool => self.distinct_type(Op::TypeBool, &[]),
            Scalar::Uint16 | Scalar::Uint | Scalar::Uint64 => {
                self.distinct_type(Op::TypeInt, &[bits, 0])
            }
            Scalar::Sint16 | Scalar::Sint | Scalar::Sint64 => {
                self.distinct_type(Op::TypeInt, &[bits, 1])
            }
            Scalar::Half | Scalar::Float | Scalar::Double => {
                self.distinct_type(Op::TypeFloat, &[bits])
            }
        };
        self.vectors[scalar as usize][components - 1] = id;
        id
    }

    /// An array type with no layout.
    pub fn array(&mut self, element: Id, length: u32) -> Id {
        let length = self.uint(length);
        self.shared_type(Op::TypeArray, &[element, length])
    }

    /// The type of a buffer whose one member is `array`. `kind` is `Block` or `BufferBlock`.
    pub fn block(&mut self, kind: Decoration, array: &BufferArray) -> Id {
        let member = self.strided_array(array.element, array.length, array.stride);
        let block = self.distinct_type(Op::TypeStruct, &[member]);
        self.decorate(block, kind, &[]);
        self.decorate_member(block, Decoration::Offset, &[array.offset]);
        block
    }

    /// Decorates the one member of a [`Self::block`].
    pub fn decorate_member(&mut self, block: Id, decoration: Decoration, operands: &[u32]) {
        self.decorate_field(block, 0, decoration, operands);
    }

    pub fn pointer(&mut self, class: StorageClass, pointee: Id) -> Id {
        let key = (class as u64) << 32 | u64::from(pointee);
        if let Some(&id) = self.pointers.get(&key) {
            return id;
        }
        let id = self.distinct_type(Op::TypePointer, &[class as u32, pointee]);
        self.pointers.insert(key, id);
        id
    }

    /// Declares a constant or variable.
    pub fn global(&mut self, op: Op, ty: Id, operands: &[u32]) -> Id {
        let id = self.id();
        put(&mut self.globals, op, &[ty, id], operands);
        id
    }

    /// Declares a variable that holds a `ty`.
    pub fn variable(&mut self, class: StorageClass, ty: Id, initial: Option<Id>) -> Id {
        let pointer = self.pointer(class, ty);
        let id = match initial {
            Some(initial) => self.global(Op::Variable, pointer, &[class as u32, initial]),
            None => self.global(Op::Variable, pointer, &[class as u32]),
        };
        // From SPIR-V 1.4 on the entry point lists every variable.
        let is_port = matches!(class, StorageClass::Input | StorageClass::Output);
        if is_port || self.vulkan >= Vulkan::V1_1Spirv1_4 {
            self.interface.push(id);
        }
        id
    }

    /// A constant of up to 32 bits, or a wider one whose other bits are zero.
    #[inline]
    pub fn constant(&mut self, scalar: Scalar, bits: u32) -> Id {
        match self.small_numbers.get(bits as usize) {
            Some(&id) if id != 0 && scalar == Scalar::Uint => id,
            _ => self.find_constant(scalar, bits),
        }
    }

    #[inline(never)]
    fn find_constant(&mut self, scalar: Scalar, bits: u32) -> Id {
        let key = (scalar as u64) << 32 | u64::from(bits);
        if let Some(&id) = self.constants.get(&key) {
            return id;
        }
        let ty = self.scalar(scalar);
        let id = match scalar {
            Scalar::Bool if bits == 0 => self.global(Op::ConstantFalse, ty, &[]),
            Scalar::Bool => self.global(Op::ConstantTrue, ty, &[]),
            // SPIR-V wants the sign of a narrow signed integer extended to the word.
            Scalar::Sint16 => {
                let extended = i32::from(bits as i16).cast_unsigned();
                self.global(Op::Constant, ty, &[extended])
            }
            _ if scalar.width() == Width::W64 => self.global(Op::Constant, ty, &[bits, 0]),
            _ => self.global(Op::Constant, ty, &[bits]),
        };
        if scalar == Scalar::Uint
            && let Some(known) = self.small_numbers.get_mut(bits as usize)
        {
            *known = id;
        } else {
            self.constants.insert(key, id);
        }
        id
    }

    pub fn uint(&mut self, value: u32) -> Id {
        self.constant(Scalar::Uint, value)
    }

    pub fn float(&mut self, value: f32) -> Id {
        self.constant(Scalar::Float, value.to_bits())
    }

    /// A constant of any width. One of 64 bits is declared anew each time.
    pub fn constant_bits(&mut self, scalar: Scalar, bits: u64) -> Id {
        let words = [bits as u32, (bits >> u32::BITS) as u32];
        if scalar.width() != Width::W64 {
            return self.constant(scalar, words[0]);
        }
        let ty = self.scalar(scalar);
        self.global(Op::Constant, ty, &words)
    }

    /// A constant of one to four components.
    pub fn constant_vector(&mut self, scalar: Scalar, bits: &[u32]) -> Id {
        let components: SmallVec<[Id; 4]> = bits
            .iter()
            .map(|&bits| self.constant(scalar, bits))
            .collect();
        if let [only] = components[..] {
            return only;
        }
        let ty = self.vector(scalar, bits.len());
        self.global(Op::ConstantComposite, ty, &components)
    }
}
