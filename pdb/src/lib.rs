//! The PDB of a shader: Microsoft's container of streams, and the CodeView records in it that
//! RenderDoc, PIX and FXC's disassembler read.
//!
//! # Contract
//! [`Pdb`] says what a PDB holds in the terms of the binary: byte offsets into the code chunk, and
//! registers. [`Pdb::to_bytes`] lays that out as FXC does. It cannot fail: what a field of the format
//! has no room for is left out. The bytes depend on nothing else, so there is no time in them, and
//! the identifier is a hash of the rest.
//!
//! [`read`] takes any bytes, such as FXC's, and gives what a listing shows. Damage gives a
//! [`Malformed`], never a panic. Nothing here knows an IR.
//!
//! | Module | Its part |
//! |---|---|
//! | [`msf`] | The container: numbered streams in blocks |
//! | `codeview` | The numbers of records |
//! | `write` | The streams: types, symbols, lines, and the tables that find them |
//! | `read` | The same, backwards |

mod bytes;
mod codeview;
pub mod msf;
mod read;
mod write;

use std::ops::Range;

use hlslc_common::Name;
use hlslc_common::data_type::DataType;
use hlslc_common::extent::Extents;

pub use self::bytes::Malformed;
pub use self::read::{Annotations, Located, SourceLine, read};
pub use self::write::identity_stream;

/// All that the PDB of one shader holds.
#[derive(Clone, Debug, Default)]
pub struct Pdb {
    pub compiler: String,
    pub profile: String,
    pub entry: String,
    /// `D3DCOMPILE_*`
    pub flags: u32,
    pub defines: Vec<(String, String)>,
    /// The main source first.
    pub files: Vec<File>,
    /// From the first instruction that runs to the end of the code chunk.
    pub code: Range<u32>,
    pub functions: Vec<Function>,
    /// The entry point, then the inlined calls. Each stands after the one around it.
    pub scopes: Vec<Scope>,
}

/// A file that lines refer to.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct File {
    pub name: Name,
    /// `None` if only a `#line` names it.
    pub text: Option<Vec<u8>>,
}

/// A function of the source.
#[derive(Clone, Debug, Default)]
pub struct Function {
    pub name: Name,
    /// An index into [`Pdb::files`].
    pub file: usize,
    pub line: u32,
    pub result: Option<DataType>,
    pub parameters: Vec<DataType>,
}

/// The entry point, or one inlined call.
#[derive(Clone, Debug, Default)]
pub struct Scope {
    /// An index into [`Pdb::functions`].
    pub function: usize,
    /// An index into [`Pdb::scopes`]. The entry point's means nothing.
    pub parent: usize,
    /// In the order of the code. That of an inner call is here too, at the place of the call. The
    /// entry point has one for each instruction.
    pub lines: Vec<Line>,
    pub variables: Vec<Variable>,
}

/// Code that comes from one expression.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Line {
    pub code: Range<u32>,
    /// An index into [`Pdb::files`].
    pub file: usize,
    pub extents: Extents,
}

/// How a variable belongs to its function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Local,
    Parameter,
    Result,
}

/// A variable, and where it is.
#[derive(Clone, Debug)]
pub struct Variable {
    pub name: Name,
    pub role: Role,
    pub ty: DataType,
    pub storage: Storage,
}

/// The two ways in which a variable lies in registers.
#[derive(Clone, Debug)]
pub enum Storage {
    /// Each component has places of its own.
    Components(Vec<Place>),
    /// Over this code it fills the indexable temporary with this number. Each vector, and each row
    /// of a matrix, starts a register.
    Array {
        code: Vec<Range<u32>>,
        number: u32,
        /// From the first to the last component of a register that the code stores to.
        lanes: Range<u32>,
    },
}

/// Where one component is while some code runs.
#[derive(Clone, Debug)]
pub struct Place {
    /// As [`DataType::locate`] counts them.
    pub component: u32,
    pub code: Range<u32>,
    pub register: Register,
}

/// One component of a register. A 64-bit number takes the next one too.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Register {
    /// DXBC's number for the type of an operand.
    pub file: u16,
    /// `None` in a file that has only one register.
    pub number: Option<u32>,
    pub component: u8,
    /// For an input that each vertex has.
    pub vertex: Option<u32>,
}
