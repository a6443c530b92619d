//! The declared types of the words in a buffer.
//!
//! VSIR sees memory as untyped. But DXBC marks a constant of minimum precision wherever it is read,
//! and a shader that only moves a double or a narrow number still asks for that feature.

use crate::reflection::{BaseType, Resource, Shape, TypeInfo};
use crate::signature::Precision;

const WORD_BYTES: u32 = 4;
const ROW_BYTES: u32 = 16;

/// What one 32-bit word of a buffer belongs to.
#[derive(Clone, Copy, Debug)]
pub struct BufferWord {
    pub base: BaseType,
    pub is_in_array: bool,
}

impl BufferWord {
    /// The word at byte `offset` of a buffer of constants, or of an element of a structured buffer.
    pub fn at(resource: &Resource, offset: u32) -> Option<Self> {
        let constant = (resource.constants.iter())
            .find(|it| offset >= it.offset && offset - it.offset < it.size)?;
        let alignment = match resource.shape {
            Shape::Constants => ROW_BYTES,
            _ => 1,
        };
        let mut ty = &constant.ty;
        let mut size = constant.size;
        let mut offset = offset - constant.offset;
        let mut is_in_array = false;
        loop {
            if let Some(stride) = size.next_multiple_of(alignment).checked_div(ty.elements) {
                is_in_array = true;
                size = stride.max(1);
                offset %= size;
            }
            let Some(position) = ty.members.iter().rposition(|it| it.offset <= offset) else {
                let base = ty.base;
                return Some(Self { base, is_in_array });
            };
            // Reflection gives no size for a member, so it is taken to reach the next.
            let member = &ty.members[position];
            let end = ty
                .members
                .get(position + 1)
                .map_or(size, |next| next.offset);
            size = end.saturating_sub(member.offset);
            offset -= member.offset;
            ty = &member.ty;
        }
    }

    /// The word in one component of a row of constants.
    pub fn in_row(resource: &Resource, row: u32, component: u8) -> Option<Self> {
        let offset = WORD_BYTES * u32::from(component);
        Self::at(resource, row.wrapping_mul(ROW_BYTES).wrapping_add(offset))
    }

    /// The precision of an operand that reads `components` of a row of constants: theirs, if they
    /// have just one.
    ///
    /// All reads of a constant must agree, and it is not known which element of an array a computed
    /// index reads. So arrays are read at full precision.
    pub fn precision_of_operand(
        resource: &Resource,
        row: u32,
        components: impl IntoIterator<Item = u8>,
    ) -> Precision {
        let mut shared = None;
        for component in components {
            let own = match Self::in_row(resource, row, component) {
                Some(word) if !word.is_in_array => Self::precision_of(word.base),
                _ => Precision::Full,
            };
            if *shared.get_or_insert(own) != own {
                return Precision::Full;
            }
        }
        shared.unwrap_or_default()
    }

    /// The minimum precision of a base type, or full precision if it has none.
    pub fn precision_of(base: BaseType) -> Precision {
        match base {
            BaseType::MIN16_FLOAT => Precision::Min16Float,
            BaseType::MIN10_FLOAT => Precision::Min10Float,
            BaseType::MIN16_INT | BaseType::MIN12_INT => Precision::Min16Int,
            BaseType::MIN16_UINT => Precision::Min16Uint,
            _ => Precision::Full,
        }
    }

    /// Visits the base types of the words of `resource` that code may touch.
    pub fn for_each_type(resource: &Resource, visit: &mut impl FnMut(BaseType)) {
        fn visit_type(ty: &TypeInfo, visit: &mut impl FnMut(BaseType)) {
            visit(ty.base);
            for member in &ty.members {
                visit_type(&member.ty, visit);
            }
        }
        for constant in &resource.constants {
            if constant.used || resource.shape == Shape::Structured {
                visit_type(&constant.ty, visit);
            }
        }
    }
}
