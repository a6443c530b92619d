//! The rules for declarations: variables, structs and functions.

mod effects;
mod functions;
mod globals;
mod initialiser;
mod instances;
mod integers;
mod modifiers;
mod statics;
mod structs;
mod variables;

use hlslc_common::Name;
use hlslc_common::data_type::FieldAccess;
use hlslc_hir::{
    Annotation, Modifiers, Register, Semantic, Storage, StringId, StructId, TypeId, Variable,
    VariableId, VulkanId,
};

pub use self::functions::{Functions, Header, Parameter};
pub(super) use self::globals::Globals;
pub use self::initialiser::Initialiser;
pub use self::integers::Enumeration;
pub use self::statics::initialise_once;
pub use self::structs::{Structs, UNNAMED};
pub use self::variables::{Site, Unfinished, Variables};
use super::scopes::MemberName;
use super::types::TypeSpec;
use super::{Builder, Scopes};
use crate::token::Token;

/// A type with the dimensions that follow a name.
#[derive(Clone, Copy)]
pub enum DeclaredType {
    Complete(TypeId),
    /// The first dimension is written `[]`. The initialiser may give the length.
    ArrayOf(TypeId),
}

impl DeclaredType {
    /// The type without a first dimension that has no length.
    #[inline]
    pub fn known_part(self) -> TypeId {
        let (Self::Complete(ty) | Self::ArrayOf(ty)) = self;
        ty
    }

    #[inline]
    pub fn lacks_length(self) -> bool {
        matches!(self, Self::ArrayOf(_))
    }
}

/// One name of a declaration, with all that the source says of it but its value.
pub struct Declarator {
    /// It is no word if the source leaves the name out.
    pub name: Token,
    /// In DXC's dialect, the struct of a member that is defined outside it.
    pub qualifier: Option<StructId>,
    pub ty: DeclaredType,
    pub type_alias: Option<StringId>,
    pub modifiers: Modifiers,
    pub semantic: Option<Semantic>,
    pub access: FieldAccess,
    pub registers: Vec<Register>,
    pub pack_offset: Option<u32>,
    pub vulkan: Option<VulkanId>,
    pub annotations: Vec<Annotation>,
}

impl Declarator {
    /// `name` with the type `spec`, and nothing after it.
    #[inline]
    pub fn new(name: Token, spec: TypeSpec) -> Self {
        Self {
            name,
            qualifier: None,
            ty: DeclaredType::Complete(spec.ty),
            type_alias: spec.alias,
            modifiers: spec.modifiers,
            semantic: None,
            access: FieldAccess::empty(),
            registers: Vec::new(),
            pack_offset: None,
            vulkan: spec.vulkan,
            annotations: Vec::new(),
        }
    }

    /// The member that it names, if it is qualified by a struct.
    fn member_name(&self, scopes: &Scopes) -> Option<MemberName> {
        let member = self.name.symbol;
        let own = self.qualifier.map(|owner| MemberName { owner, member });
        own.or_else(|| scopes.member_name(self.name))
    }

    fn has_semantic_or_register(&self) -> bool {
        self.semantic.is_some() || !self.registers.is_empty()
    }

    /// Adds the variable to the module, but to no scope.
    #[inline]
    fn into_variable(self, builder: &mut Builder, name: Name, storage: Storage) -> VariableId {
        builder.module.variables.alloc(Variable {
            name,
            ty: self.ty.known_part(),
            type_alias: self.type_alias,
            storage,
            modifiers: self.modifiers,
            semantic: self.semantic,
            registers: self.registers,
            pack_offset: self.pack_offset,
            vulkan: self.vulkan,
            buffer: None,
            initialiser: None,
            annotations: self.annotations,
            written: false,
            dynamically_indexed: false,
            span: self.name.span,
        })
    }
}
