//! The numbers of bitcode's blocks and records.

pub const MAGIC: [u8; 4] = *b"BC\xc0\xde";
/// The version in which operands are relative.
pub const VERSION: u64 = 1;

// The flags that say that a record gives the type of the object, and not that of its address.
pub const GLOBAL_HAS_TYPE: u64 = 1 << 1;
pub const ALLOCA_HAS_TYPE: u64 = 1 << 6;
pub const CALL_HAS_TYPE: u64 = 1 << 15;

pub const SEQUENTIALLY_CONSISTENT: u64 = 6;
/// The scope of an atomic that other threads see.
pub const CROSS_THREAD: u64 = 1;

/// The ids of blocks.
pub mod block {
    pub const INFO: u64 = 0;
    pub const MODULE: u64 = 8;
    pub const ATTRIBUTE_LISTS: u64 = 9;
    pub const ATTRIBUTE_GROUPS: u64 = 10;
    pub const CONSTANTS: u64 = 11;
    pub const FUNCTION: u64 = 12;
    pub const SYMBOLS: u64 = 14;
    pub const METADATA: u64 = 15;
    pub const ATTACHMENTS: u64 = 16;
    pub const TYPES: u64 = 17;
}

/// What may follow in any block. A block's own abbreviations count from `FIRST_DEFINED`.
pub mod abbreviation {
    pub const END_BLOCK: u64 = 0;
    pub const ENTER_BLOCK: u64 = 1;
    pub const DEFINE: u64 = 2;
    pub const UNABBREVIATED: u64 = 3;
    pub const FIRST_DEFINED: u64 = 4;
}

/// The records of the module's block, and of the small blocks in it.
pub mod module {
    pub const VERSION: u64 = 1;
    pub const TRIPLE: u64 = 2;
    pub const DATA_LAYOUT: u64 = 3;
    pub const GLOBAL: u64 = 7;
    pub const FUNCTION: u64 = 8;
    pub const SET_BLOCK_ID: u64 = 1;
    pub const SYMBOL: u64 = 1;
    pub const ATTRIBUTE_LIST: u64 = 2;
    pub const ATTRIBUTE_GROUP: u64 = 3;
}

/// The forms of an attribute in a group.
pub mod attribute {
    pub const FLAG: u64 = 0;
    pub const NUMBER: u64 = 1;
    pub const KEY: u64 = 3;
    pub const KEY_AND_VALUE: u64 = 4;
}

/// The linkages of globals and functions.
pub mod linkage {
    pub const EXTERNAL: u64 = 0;
    pub const INTERNAL: u64 = 3;
    pub const PRIVATE: u64 = 9;
}

/// The records of the table of types.
pub mod ty {
    pub const COUNT: u64 = 1;
    pub const VOID: u64 = 2;
    pub const FLOAT: u64 = 3;
    pub const DOUBLE: u64 = 4;
    pub const LABEL: u64 = 5;
    pub const OPAQUE: u64 = 6;
    pub const INT: u64 = 7;
    pub const POINTER: u64 = 8;
    pub const HALF: u64 = 10;
    pub const ARRAY: u64 = 11;
    pub const VECTOR: u64 = 12;
    pub const METADATA: u64 = 16;
    pub const STRUCT: u64 = 18;
    pub const STRUCT_NAME: u64 = 19;
    pub const NAMED_STRUCT: u64 = 20;
    pub const FUNCTION: u64 = 21;
}

/// The records of a block of constants.
pub mod constant {
    pub const SET_TYPE: u64 = 1;
    pub const NULL: u64 = 2;
    pub const UNDEF: u64 = 3;
    pub const INT: u64 = 4;
    pub const FLOAT: u64 = 6;
    pub const AGGREGATE: u64 = 7;
    pub const STRING: u64 = 8;
    pub const C_STRING: u64 = 9;
    pub const BINARY: u64 = 10;
    pub const CAST: u64 = 11;
    pub const ELEMENT_POINTER: u64 = 12;
    pub const ELEMENT_POINTER_IN_BOUNDS: u64 = 20;
    pub const DATA: u64 = 22;
}

/// The records of a block of metadata or of attachments.
pub mod metadata {
    pub const STRING: u64 = 1;
    pub const VALUE: u64 = 2;
    pub const NODE: u64 = 3;
    pub const NAME: u64 = 4;
    pub const DISTINCT_NODE: u64 = 5;
    pub const KIND: u64 = 6;
    pub const NAMED_NODE: u64 = 10;
    pub const ATTACHMENT: u64 = 11;
}

/// The records of a function's block.
pub mod function {
    pub const BLOCK_COUNT: u64 = 1;
    pub const BINARY: u64 = 2;
    pub const CAST: u64 = 3;
    pub const EXTRACT_ELEMENT: u64 = 6;
    pub const INSERT_ELEMENT: u64 = 7;
    pub const SHUFFLE_VECTOR: u64 = 8;
    pub const RETURN: u64 = 10;
    pub const BRANCH: u64 = 11;
    pub const SWITCH: u64 = 12;
    pub const UNREACHABLE: u64 = 15;
    pub const PHI: u64 = 16;
    pub const ALLOCA: u64 = 19;
    pub const LOAD: u64 = 20;
    pub const EXTRACT_VALUE: u64 = 26;
    pub const INSERT_VALUE: u64 = 27;
    pub const COMPARE: u64 = 28;
    pub const SELECT: u64 = 29;
    pub const SAME_LOCATION: u64 = 33;
    pub const CALL: u64 = 34;
    pub const LOCATION: u64 = 35;
    pub const ATOMIC: u64 = 38;
    pub const ELEMENT_POINTER: u64 = 43;
    pub const STORE: u64 = 44;
    pub const COMPARE_EXCHANGE: u64 = 46;
}
