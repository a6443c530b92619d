//! Where the fields are in the tokens, for the encoder and the decoder alike.

/// A run of bits in a token.
#[derive(Clone, Copy)]
pub(super) struct Field {
    shift: u32,
    width: u32,
}

impl Field {
    const fn new(shift: u32, width: u32) -> Self {
        Self { shift, width }
    }

    const fn mask(self) -> u32 {
        (1 << self.width) - 1
    }

    #[inline]
    pub const fn get(self, token: u32) -> u32 {
        token >> self.shift & self.mask()
    }

    /// A token with `value` in this field, and nothing else.
    #[inline]
    pub const fn with(self, value: u32) -> u32 {
        (value & self.mask()) << self.shift
    }
}

/// An extension token follows. On a long declaration, its length follows instead.
pub(super) const EXTENDED: u32 = 1 << 31;

/// The first token of a program.
pub(super) mod version {
    use super::Field;

    pub const MINOR: Field = Field::new(0, 4);
    pub const MAJOR: Field = Field::new(4, 4);
    pub const PROGRAM_TYPE: Field = Field::new(16, 16);
}

/// The first token of an instruction.
pub(super) mod opcode {
    use super::Field;

    pub const NUMBER: Field = Field::new(0, 11);
    pub const CONTROLS: Field = Field::new(11, 13);
    /// In tokens, this one included.
    pub const LENGTH: Field = Field::new(24, 7);
    /// Custom data has this in place of controls and a length.
    pub const DATA_CLASS: Field = Field::new(11, 21);
}

/// A token that extends the opcode.
pub(super) mod extension {
    use super::Field;

    pub const KIND: Field = Field::new(0, 6);
    pub const EMPTY: u32 = 0;
    pub const SAMPLE_CONTROLS: u32 = 1;
    pub const RESOURCE_DIMENSION: u32 = 2;
    pub const RESOURCE_RETURNS: u32 = 3;

    /// Signed.
    pub const TEXEL_OFFSETS: [Field; 3] = [Field::new(9, 4), Field::new(13, 4), Field::new(17, 4)];
    pub const DIMENSION: Field = Field::new(6, 5);
    pub const STRIDE: Field = Field::new(11, 12);
    pub const RETURNS: Field = Field::new(6, 16);
}

/// The first token of an operand.
pub(super) mod operand {
    use super::Field;

    pub const COMPONENT_COUNT: Field = Field::new(0, 2);
    pub const NO_COMPONENTS: u32 = 0;
    pub const ONE_COMPONENT: u32 = 1;
    pub const FOUR_COMPONENTS: u32 = 2;

    pub const SELECTION_MODE: Field = Field::new(2, 2);
    pub const MASK: u32 = 0;
    pub const SWIZZLE: u32 = 1;
    pub const SELECT: u32 = 2;

    /// A mask, four components of two bits each, or one such.
    pub const SELECTION: Field = Field::new(4, 8);
    pub const FILE: Field = Field::new(12, 8);

    pub const INDEX_COUNT: Field = Field::new(20, 2);
    pub const INDEX_FORMS: [Field; 3] = [Field::new(22, 3), Field::new(25, 3), Field::new(28, 3)];
    /// The count and the forms together. Where all indices are literals, it equals the count.
    pub const INDICES: Field = Field::new(20, 11);
    pub const LITERAL: u32 = 0;
    pub const REGISTER: u32 = 2;
    pub const LITERAL_PLUS_REGISTER: u32 = 3;
}

/// A token that extends an operand.
pub(super) mod modifiers {
    use super::Field;

    /// The one kind of such a token.
    pub const KIND: u32 = 1;
    pub const NEGATE: Field = Field::new(6, 1);
    pub const ABSOLUTE: Field = Field::new(7, 1);
    pub const PRECISION: Field = Field::new(14, 3);
    pub const NON_UNIFORM: Field = Field::new(17, 1);
}
