//! What a module says of the members of its structs, and what it says only for reflection.

use hlslc_common::arithmetic::Width;
use spirv::{Capability, Decoration, Op};

use super::{Encoder, Id, Scalar, put, put_with_text};
use crate::Vulkan;

impl Encoder {
    /// Declares an array with a layout. Without a `length`, the bound buffer decides it.
    pub fn strided_array(&mut self, element: Id, length: Option<u32>, stride: u32) -> Id {
        let array = match length.map(|length| self.uint(length)) {
            Some(length) => self.distinct_type(Op::TypeArray, &[element, length]),
            None => self.distinct_type(Op::TypeRuntimeArray, &[element]),
        };
        self.decorate(array, Decoration::ArrayStride, &[stride]);
        array
    }

    pub fn decorate_field(
        &mut self,
        ty: Id,
        member: u32,
        decoration: Decoration,
        operands: &[u32],
    ) {
        let head = [ty, member, decoration as u32];
        put(&mut self.decorations, Op::MemberDecorate, &head, operands);
    }

    pub fn name_member(&mut self, ty: Id, member: u32, name: &str) {
        if self.keeps_names && !name.is_empty() {
            put_with_text(&mut self.names, Op::MemberName, &[ty, member], name, &[]);
        }
    }

    /// Declares a specialisation constant whose default has these bits.
    pub fn specialisable(&mut self, scalar: Scalar, bits: u64) -> Id {
        let ty = self.scalar(scalar);
        let words = [bits as u32, (bits >> u32::BITS) as u32];
        match scalar {
            Scalar::Bool if bits == 0 => self.global(Op::SpecConstantFalse, ty, &[]),
            Scalar::Bool => self.global(Op::SpecConstantTrue, ty, &[]),
            Scalar::Sint16 => self.global(
                Op::SpecConstant,
                ty,
                &[i32::from(bits as i16).cast_unsigned()],
            ),
            _ if scalar.width() == Width::W64 => self.global(Op::SpecConstant, ty, &words),
            _ => self.global(Op::SpecConstant, ty, &words[..1]),
        }
    }

    /// Decorations that take a string or an id came with an extension for HLSL's sake.
    fn allow_hlsl_decorations(&mut self) {
        let name = "SPV_GOOGLE_hlsl_functionality1";
        self.extension(Capability::Shader, name, Some(Vulkan::V1_1Spirv1_4));
    }

    pub fn decorate_with_text(&mut self, id: Id, decoration: Decoration, text: &str) {
        self.allow_hlsl_decorations();
        let head = [id, decoration as u32];
        put_with_text(&mut self.decorations, Op::DecorateString, &head, text, &[]);
    }

    /// Says that the variable `counter` is the counter of `buffer`.
    pub fn link_counter(&mut self, buffer: Id, counter: Id) {
        self.allow_hlsl_decorations();
        let head = [buffer, Decoration::CounterBuffer as u32];
        put(&mut self.decorations, Op::DecorateId, &head, &[counter]);
    }

    /// The extensions that the module uses so far.
    pub fn extensions(&self) -> &[&'static str] {
        &self.extensions
    }
}
