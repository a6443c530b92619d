//! The declared types of the words that code reads from buffers and writes to them.
//!
//! VSIR sees memory as untyped. But a shader that only moves a double or a number of minimum precision still asks for
//! that feature, as FXC's does, and a constant of minimum precision is marked wherever it is read.

use hlslc_common::reflection::{BaseType, Resource, Shape, TexelType, TypeInfo};
use hlslc_common::signature::Precision;
use hlslc_dxbc::Features;

const ROW_BYTES: u32 = 16;

/// What a word of a buffer belongs to.
#[derive(Clone, Copy)]
pub(super) struct Word {
    base: BaseType,
    is_in_array: bool,
}

impl Word {
    /// The word at byte `offset` of a buffer of constants, or of an element of a structured buffer.
    pub fn at(resource: &Resource, offset: u32) -> Option<Self> {
        let holds = |start: u32, size: u32| {
            offset
                .checked_sub(start)
                .is_some_and(|inside| inside < size)
        };
        let constant = resource
            .constants
            .iter()
            .find(|constant| holds(constant.offset, constant.size))?;
        let alignment = if resource.shape == Shape::Constants {
            ROW_BYTES
        } else {
            1
        };
        let (mut ty, mut size, mut offset) =
            (&constant.ty, constant.size, offset - constant.offset);
        let mut is_in_array = false;
        loop {
            if let Some(stride) = size.next_multiple_of(alignment).checked_div(ty.elements) {
                is_in_array = true;
                size = stride.max(1);
                offset %= size;
            }
            let Some(position) = ty
                .members
                .iter()
                .rposition(|member| member.offset <= offset)
            else {
                return Some(Self {
                    base: ty.base,
                    is_in_array,
                });
            };
            // Reflection gives no size for a member, so it is taken to reach the next.
            let member = &ty.members[position];
            size = ty
                .members
                .get(position + 1)
                .map_or(size, |next| next.offset)
                .saturating_sub(member.offset);
            offset -= member.offset;
            ty = &member.ty;
        }
    }

    pub fn features(self) -> Features {
        features_of(self.base)
    }

    /// The mark of a constant. All reads of one must agree, and it is not known which element a computed index reads.
    pub fn precision(self) -> Precision {
        if self.is_in_array {
            Precision::Full
        } else {
            precision_of(self.base)
        }
    }
}

/// The features that touching some word of `resource` may need.
pub(super) fn possible_features(resource: &Resource) -> Features {
    fn of_type(ty: &TypeInfo) -> Features {
        ty.members
            .iter()
            .fold(features_of(ty.base), |features, member| {
                features | of_type(&member.ty)
            })
    }
    let of_texels = if resource.texel == TexelType::Double {
        Features::DOUBLES
    } else {
        Features::empty()
    };
    let touched = resource
        .constants
        .iter()
        .filter(|constant| constant.used || resource.shape == Shape::Structured);
    touched.fold(of_texels, |features, constant| {
        features | of_type(&constant.ty)
    })
}

fn features_of(base: BaseType) -> Features {
    match base {
        BaseType::DOUBLE => Features::DOUBLES,
        _ if precision_of(base) != Precision::Full => Features::MINIMUM_PRECISION,
        _ => Features::empty(),
    }
}

fn precision_of(base: BaseType) -> Precision {
    match base {
        BaseType::MIN16_FLOAT => Precision::Min16Float,
        BaseType::MIN10_FLOAT => Precision::Min10Float,
        BaseType::MIN16_INT | BaseType::MIN12_INT => Precision::Min16Int,
        BaseType::MIN16_UINT => Precision::Min16Uint,
        _ => Precision::Full,
    }
}
