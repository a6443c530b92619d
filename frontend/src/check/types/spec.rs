//! A type as a declaration writes it.

use hlslc_hir::{BufferKind, Form, Modifiers, Norm, Numeric, StringId, TypeId, VulkanId};

/// A type with the keywords in front of it. A typedef keeps all of this.
#[derive(Clone, Copy, Debug)]
pub struct TypeSpec {
    pub ty: TypeId,
    pub modifiers: Modifiers,
    pub norm: Norm,
    /// A keyword, a pragma or a switch has chosen the majority.
    pub has_majority: bool,
    /// See [`hlslc_hir::Variable::type_alias`].
    pub alias: Option<StringId>,
    /// The `[[vk::...]]` attributes in front of it, which a typedef cannot have.
    pub vulkan: Option<VulkanId>,
    /// It was written as a `ConstantBuffer` or a `TextureBuffer` of `ty`.
    pub buffer: Option<BufferKind>,
}

impl TypeSpec {
    /// `ty` with no keywords.
    pub const fn plain(ty: TypeId) -> Self {
        Self {
            ty,
            modifiers: Modifiers::empty(),
            norm: Norm::None,
            has_majority: false,
            alias: None,
            vulkan: None,
            buffer: None,
        }
    }

    /// Gives a matrix `majority` unless it has one. As in FXC, an array of matrices is left alone.
    #[inline]
    pub fn or_majority(mut self, majority: Option<Majority>) -> Self {
        if let Some(majority) = majority
            && !self.has_majority
            && let Some(ty) = majority.apply(self.ty)
        {
            self.ty = ty;
            self.has_majority = true;
        }
        self
    }
}

/// Whether the rows or the columns of a matrix lie together in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Majority {
    Row,
    Column,
}

impl Majority {
    /// The matrix `ty` with this majority, or `None` if `ty` is no matrix.
    pub fn apply(self, ty: TypeId) -> Option<TypeId> {
        let matrix = ty.numeric().filter(|numeric| numeric.is_matrix())?;
        let form = match self {
            Self::Row => Form::RowMajorMatrix,
            Self::Column => Form::Matrix,
        };
        Some(Numeric { form, ..matrix }.id())
    }
}
