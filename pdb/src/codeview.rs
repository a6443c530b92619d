//! The numbers of CodeView's records, under the names that `cvinfo.h` gives them, and those of the
//! streams that hold them.

// The streams that have fixed numbers.
pub const INFO_STREAM: usize = 1;
pub const TYPE_STREAM: usize = 2;
pub const DBI_STREAM: usize = 3;

/// The named stream with the text of a source is called this, then the file's name in lower case.
pub const SOURCE_STREAM_PREFIX: &str = "/src/files/";
pub const NAMES_STREAM: &str = "/names";

// Types that need no record.
pub const T_VOID: u32 = 0x03;
pub const T_ULONG: u32 = 0x22;
pub const T_REAL32: u32 = 0x40;
pub const T_REAL64: u32 = 0x41;
pub const T_REAL32PP: u32 = 0x45;
pub const T_REAL16: u32 = 0x46;
pub const T_BOOL32FF: u32 = 0x62;
pub const T_INT2: u32 = 0x72;
pub const T_UINT2: u32 = 0x73;
pub const T_INT4: u32 = 0x74;
pub const T_UINT4: u32 = 0x75;
pub const T_INT8: u32 = 0x76;
pub const T_UINT8: u32 = 0x77;
/// The index of the first record of a stream of types.
pub const FIRST_TYPE: u32 = 0x1000;

// Records of types.
pub const LF_PROCEDURE: u16 = 0x1008;
pub const LF_ARGLIST: u16 = 0x1201;
pub const LF_FIELDLIST: u16 = 0x1203;
pub const LF_CLASS: u16 = 0x1504;
pub const LF_STRUCTURE: u16 = 0x1505;
pub const LF_ALIAS: u16 = 0x150a;
pub const LF_MEMBER: u16 = 0x150d;
pub const LF_STRIDED_ARRAY: u16 = 0x1516;
pub const LF_HLSL: u16 = 0x1517;
pub const LF_MODIFIER_EX: u16 = 0x1518;
pub const LF_VECTOR: u16 = 0x151b;
pub const LF_MATRIX: u16 = 0x151c;
pub const LF_FUNC_ID: u16 = 0x1601;
/// A number from this one on says how wide the number is that follows it.
pub const LF_NUMERIC: u16 = 0x8000;
pub const LF_USHORT: u16 = 0x8002;
pub const LF_ULONG: u16 = 0x8004;
/// A byte of padding is this plus the number of bytes up to the next word.
pub const LF_PAD0: u8 = 0xf0;

// The kinds of `LF_HLSL` that are numbers.
pub const CV_BI_HLSL_MIN16FLOAT: u16 = 0x220;
pub const CV_BI_HLSL_MIN16INT: u16 = 0x222;
pub const CV_BI_HLSL_MIN16UINT: u16 = 0x223;

// Symbols.
pub const S_END: u16 = 0x0006;
pub const S_GPROC32: u16 = 0x1110;
pub const S_PROCREF: u16 = 0x1125;
pub const S_COMPILE3: u16 = 0x113c;
pub const S_ENVBLOCK: u16 = 0x113d;
pub const S_LOCAL: u16 = 0x113e;
pub const S_INLINESITE: u16 = 0x114d;
pub const S_INLINESITE_END: u16 = 0x114e;
pub const S_DEFRANGE_HLSL: u16 = 0x1150;

// The subsections that follow a module's symbols.
pub const DEBUG_S_LINES: u32 = 0xf2;
pub const DEBUG_S_FILECHKSMS: u32 = 0xf4;
pub const DEBUG_S_INLINEELINES: u32 = 0xf6;

/// The bits of a line's word that hold its number. Those above hold how many more lines it covers.
pub const LINE_BITS: u32 = 24;
/// In a line's word: it is about a statement, and not about an expression.
pub const IS_STATEMENT: u32 = 1 << 31;

/// The opcodes of the *binary annotations*, a program that gives the lines of an inlined call.
pub mod annotation {
    pub const END: u8 = 0;
    pub const CODE_OFFSET: u8 = 1;
    pub const CHANGE_CODE_OFFSET_BASE: u8 = 2;
    pub const CHANGE_CODE_OFFSET: u8 = 3;
    pub const CHANGE_CODE_LENGTH: u8 = 4;
    pub const CHANGE_FILE: u8 = 5;
    pub const CHANGE_LINE_OFFSET: u8 = 6;
    pub const CHANGE_LINE_END_DELTA: u8 = 7;
    pub const CHANGE_RANGE_KIND: u8 = 8;
    pub const CHANGE_COLUMN_START: u8 = 9;
    pub const CHANGE_CODE_OFFSET_AND_LINE_OFFSET: u8 = 11;
    pub const CHANGE_CODE_LENGTH_AND_CODE_OFFSET: u8 = 12;
    pub const CHANGE_COLUMN_END: u8 = 13;
}

/// DXBC's number for the type of an indexable temporary.
pub const INDEXABLE_TEMP: u16 = 3;
pub const REGISTER_BYTES: u32 = 16;
pub const COMPONENT_BYTES: u32 = 4;
