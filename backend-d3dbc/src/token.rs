//! The fields of the format's tokens, which the encoder and the decoder share.

/// A run of bits in a token.
#[derive(Clone, Copy)]
pub(crate) struct Field {
    lowest: u32,
    width: u32,
}

impl Field {
    const fn new(lowest: u32, width: u32) -> Self {
        Self { lowest, width }
    }

    /// The field's value in `token`.
    pub const fn get(self, token: u32) -> u32 {
        token >> self.lowest & ((1 << self.width) - 1)
    }

    pub const fn is_set(self, token: u32) -> bool {
        self.get(token) != 0
    }

    /// A token with the low bits of `value` in this field, and zero in the others.
    pub fn put(self, value: impl Into<u32>) -> u32 {
        (value.into() & ((1 << self.width) - 1)) << self.lowest
    }
}

// An instruction token.
pub(crate) const OPCODE: Field = Field::new(0, 16);
pub(crate) const CONTROL: Field = Field::new(16, 8);
/// The tokens that follow, from shader model 2 on.
pub(crate) const LENGTH: Field = Field::new(24, 4);
pub(crate) const PREDICATED: Field = Field::new(28, 1);
pub(crate) const COISSUED: Field = Field::new(30, 1);

/// The opcode that ends a shader.
pub(crate) const END: u32 = 0xffff;
/// The opcode of a comment block.
pub(crate) const COMMENT: u32 = 0xfffe;
/// The tokens of a comment block.
pub(crate) const COMMENT_LENGTH: Field = Field::new(16, 15);
/// What FXC fills the rest of a token with.
pub(crate) const PADDING: u8 = 0xab;

// Any operand's token.
pub(crate) const NUMBER: Field = Field::new(0, 11);
pub(crate) const FILE_HIGH: Field = Field::new(11, 2);
pub(crate) const INDEXED: Field = Field::new(13, 1);
pub(crate) const PRECISION: Field = Field::new(14, 2);
pub(crate) const FILE_LOW: Field = Field::new(28, FILE_LOW_BITS);
pub(crate) const FILE_LOW_BITS: u32 = 3;
pub(crate) const IS_OPERAND: Field = Field::new(31, 1);

// A destination's.
pub(crate) const MASK: Field = Field::new(16, 4);
pub(crate) const SATURATE: Field = Field::new(20, 1);
pub(crate) const PARTIAL_PRECISION: Field = Field::new(21, 1);
pub(crate) const CENTROID: Field = Field::new(22, 1);
/// It is signed.
pub(crate) const SHIFT: Field = Field::new(24, 4);

// A source's.
pub(crate) const SWIZZLE: Field = Field::new(16, 8);
pub(crate) const MODIFIER: Field = Field::new(24, 4);

// The usage token of a declaration.
pub(crate) const USAGE: Field = Field::new(0, 5);
pub(crate) const USAGE_INDEX: Field = Field::new(16, 4);
pub(crate) const TEXTURE_KIND: Field = Field::new(27, 4);
