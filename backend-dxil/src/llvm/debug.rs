//! The nodes of debug metadata, as one table for the encoder, the decoder and the listing.
//!
//! A node is its kind and a list of fields, in the order of its record in bitcode.

use super::MetadataId;

/// What a field holds, and how the text form shows it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Number,
    /// A number with a sign, in two's complement.
    Signed,
    Boolean,
    /// Metadata, or null.
    Node,
    /// Metadata that is never null, which bitcode numbers from 0 and not from 1.
    Scope,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Field {
    Number(u64),
    Node(Option<MetadataId>),
}

impl From<u32> for Field {
    fn from(number: u32) -> Self {
        Self::Number(number.into())
    }
}

impl From<Option<MetadataId>> for Field {
    fn from(node: Option<MetadataId>) -> Self {
        Self::Node(node)
    }
}

macro_rules! kinds {
    ($($kind:ident = $code:literal { $($field:ident: $format:ident),* })*) => {
        /// Its name is that of LLVM's class without `DI`, and its number that of its record.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::FromRepr, strum::IntoStaticStr)]
        #[repr(u8)]
        pub enum DebugKind {
            $($kind = $code,)*
        }

        impl DebugKind {
            /// The name and the format of each field. An expression has any number of numbers.
            pub const fn fields(self) -> &'static [(&'static str, Format)] {
                match self {
                    $(Self::$kind => &[$((stringify!($field), Format::$format)),*],)*
                }
            }
        }
    };
}

kinds! {
    Location = 7 { line: Number, column: Number, scope: Scope, inlinedAt: Node }
    Subrange = 13 { count: Signed, lowerBound: Number }
    Enumerator = 14 { value: Signed, name: Node }
    BasicType = 15 { tag: Number, name: Node, size: Number, align: Number, encoding: Number }
    File = 16 { filename: Node, directory: Node }
    DerivedType = 17 {
        tag: Number, name: Node, file: Node, line: Number, scope: Node, baseType: Node,
        size: Number, align: Number, offset: Number, flags: Number, extraData: Node
    }
    CompositeType = 18 {
        tag: Number, name: Node, file: Node, line: Number, scope: Node, baseType: Node,
        size: Number, align: Number, offset: Number, flags: Number, elements: Node,
        runtimeLang: Number, vtableHolder: Node, templateParams: Node, identifier: Node
    }
    SubroutineType = 19 { flags: Number, types: Node }
    CompileUnit = 20 {
        language: Number, file: Node, producer: Node, isOptimized: Boolean, flags: Node,
        runtimeVersion: Number, splitDebugFilename: Node, emissionKind: Number, enums: Node,
        retainedTypes: Node, subprograms: Node, globals: Node, imports: Node, dwoId: Number
    }
    Subprogram = 21 {
        scope: Node, name: Node, linkageName: Node, file: Node, line: Number, type: Node,
        isLocal: Boolean, isDefinition: Boolean, scopeLine: Number, containingType: Node,
        virtuality: Number, virtualIndex: Number, flags: Number, isOptimized: Boolean,
        function: Node, templateParams: Node, declaration: Node, variables: Node
    }
    LexicalBlock = 22 { scope: Node, file: Node, line: Number, column: Number }
    LexicalBlockFile = 23 { scope: Node, file: Node, discriminator: Number }
    Namespace = 24 { scope: Node, file: Node, name: Node, line: Number }
    TemplateTypeParameter = 25 { name: Node, type: Node }
    TemplateValueParameter = 26 { tag: Number, name: Node, type: Node, value: Node }
    GlobalVariable = 27 {
        scope: Node, name: Node, linkageName: Node, file: Node, line: Number, type: Node,
        isLocal: Boolean, isDefinition: Boolean, variable: Node, declaration: Node
    }
    LocalVariable = 28 {
        tag: Number, scope: Node, name: Node, file: Node, line: Number, type: Node, arg: Number,
        flags: Number
    }
    Expression = 29 {}
    ImportedEntity = 31 { tag: Number, scope: Node, entity: Node, line: Number, name: Node }
}

/// The kind of attachment that gives an instruction its [`DebugKind::Location`].
pub const LOCATION: &str = "dbg";

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct DebugNode {
    pub kind: DebugKind,
    /// It is not merged with its equals.
    pub is_distinct: bool,
    pub fields: Vec<Field>,
}

impl DebugNode {
    /// A node with the fields that are named. The others are zero or null.
    pub fn new(kind: DebugKind, given: &[(&str, Field)]) -> Self {
        let has = |name| kind.fields().iter().any(|&(own, _)| own == name);
        debug_assert!(given.iter().all(|&(name, _)| has(name)), "{given:?}");
        let fields = kind.fields().iter().map(|&(name, format)| {
            match (given.iter().find(|(own, _)| *own == name), format) {
                (Some(&(_, field)), _) => field,
                (None, Format::Node | Format::Scope) => Field::Node(None),
                (None, _) => Field::Number(0),
            }
        });
        Self {
            kind,
            is_distinct: false,
            fields: fields.collect(),
        }
    }

    /// Each field with its name and its format.
    pub fn described(&self) -> impl Iterator<Item = (&'static str, Format, Field)> + Clone {
        let rows = self.kind.fields().iter().copied();
        let rows = rows.chain(std::iter::repeat(("", Format::Number)));
        rows.zip(&self.fields)
            .map(|((name, format), &field)| (name, format, field))
    }
}

/// DWARF's numbers, as far as the writer uses them.
pub mod dwarf {
    macro_rules! constants {
        ($($field:literal: $($constant:ident = $number:literal $name:literal),*;)*) => {
            $($(pub const $constant: u32 = $number;)*)*

            /// What a number is called in the field of this name, which is empty in an expression.
            pub fn name(field: &str, number: u64) -> Option<&'static str> {
                match (field, number) {
                    $($(($field, $number) => Some($name),)*)*
                    _ => None,
                }
            }
        };
    }

    constants! {
        "tag": ARRAY = 0x01 "DW_TAG_array_type", CLASS = 0x02 "DW_TAG_class_type",
            MEMBER = 0x0d "DW_TAG_member", STRUCT = 0x13 "DW_TAG_structure_type",
            TYPEDEF = 0x16 "DW_TAG_typedef", BASE_TYPE = 0x24 "DW_TAG_base_type",
            TEMPLATE_VALUE = 0x30 "DW_TAG_template_value_parameter",
            LOCAL = 0x100 "DW_TAG_auto_variable", ARGUMENT = 0x101 "DW_TAG_arg_variable";
        "encoding": BOOLEAN = 2 "DW_ATE_boolean", FLOAT = 4 "DW_ATE_float",
            SIGNED = 5 "DW_ATE_signed", UNSIGNED = 7 "DW_ATE_unsigned";
        "language": C_PLUS_PLUS = 4 "DW_LANG_C_plus_plus";
        "": BIT_PIECE = 0x9d "DW_OP_bit_piece";
    }
}
