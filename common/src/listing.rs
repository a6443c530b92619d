//! What a listing shows beyond FXC's default.

/// The switches of the disassemblers. Start from the default and set fields.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct ListingOptions {
    /// `/Ni`
    pub instruction_numbers: bool,
    /// `/No`
    pub byte_offsets: bool,
    /// `/Lx`
    pub hex_literals: bool,
    /// `/Fx`: each instruction's words, in hexadecimal.
    pub words: bool,
    /// Leaves out the comments, which describe buffers and signatures.
    pub instructions_only: bool,
    /// Leaves out the source lines and the variables of a binary that has debug data.
    pub without_debug_data: bool,
}
