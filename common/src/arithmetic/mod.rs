//! The arithmetic of the shader machine: one table row for each operation, with its name, types
//! and value at every width.
//!
//! The folder and the interpreter both compute through this table, so a folded value
//! is the value that the shader would compute. Values are bit patterns, with zeros above their
//! width. A boolean is 32 bits wide, and true is all ones.
//!
//! Results are the same on every machine: transcendental functions come from `libm`, and each
//! width has one NaN that every computed NaN becomes.

mod table;
#[cfg(test)]
mod tests;
mod width;

pub use table::Alu;
pub use width::Width;

/// The bits of true.
pub const TRUE: u32 = u32::MAX;
/// The bits of every 32-bit NaN that arithmetic produces.
pub const NAN: u32 = 0x7fc0_0000;

/// What a row says of an operand's or the result's type, apart from its width.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OperandType {
    Float,
    /// Signed or unsigned: the operation decides.
    Int,
    Bool,
    /// The type of the instruction's result, whichever that is.
    Same,
    /// An integer or a float. For `mov`, any type.
    Any,
}

/// How the width of a row's result relates to that of its operands. The operands of one
/// instruction always have one width. Booleans take no part in this.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WidthRule {
    /// Any width, the same for both.
    Uniform,
    /// 32 bits for both.
    Only32,
    /// Any two widths: a conversion between integers and floats.
    Converts,
    /// Any two widths that differ.
    Resizes,
    /// Any operand, and a result of 32 bits.
    Counts,
    /// The result is twice as wide.
    Packs,
    /// The result is half as wide.
    Unpacks,
}

/// The widths of one instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Widths {
    pub operands: Width,
    pub result: Width,
}

impl Widths {
    /// The same width for the operands and the result.
    pub const fn uniform(width: Width) -> Self {
        Self {
            operands: width,
            result: width,
        }
    }
}

impl WidthRule {
    /// Whether an instruction with a numeric result may have these widths.
    pub fn allows(self, Widths { operands, result }: Widths) -> bool {
        match self {
            Self::Uniform => operands == result,
            Self::Only32 => operands == Width::W32 && result == Width::W32,
            Self::Converts => true,
            Self::Resizes => operands != result,
            Self::Counts => result == Width::W32,
            Self::Packs => result.bits() == 2 * operands.bits(),
            Self::Unpacks => operands.bits() == 2 * result.bits(),
        }
    }
}

/// One row of the table.
#[derive(Clone, Copy, Debug)]
pub struct AluInfo {
    /// The name in VSIR text.
    pub name: &'static str,
    pub operands: &'static [OperandType],
    pub result: OperandType,
    pub widths: WidthRule,
    /// The first two operands may change places.
    pub commutes: bool,
}

impl Alu {
    /// The number of operands.
    #[inline]
    pub const fn arity(self) -> usize {
        self.info().operands.len()
    }

    /// The operation called `name`.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|op| op.info().name == name)
    }

    /// Whether this divides integers, or takes their remainder.
    #[inline]
    pub const fn is_integer_division(self) -> bool {
        matches!(self, Self::IDiv | Self::IRem | Self::UDiv | Self::URem)
    }

    /// [`Self::evaluate_at`] for operands and a result of 32 bits.
    ///
    /// # Panics
    /// If `operands` is shorter than the row asks for.
    pub fn evaluate(self, operands: &[u32]) -> u32 {
        let mut wide = [0; 4];
        for (wide, &bits) in wide.iter_mut().zip(&operands[..self.arity()]) {
            *wide = bits.into();
        }
        self.evaluate_at(Widths::uniform(Width::W32), &wide) as u32
    }
}

/// The sum of the products of two vectors of 32-bit floats, added from first to last.
pub fn dot(left: &[u32], right: &[u32]) -> u32 {
    let products = left
        .iter()
        .zip(right)
        .map(|(&a, &b)| f32::from_bits(a) * f32::from_bits(b));
    let sum = products.reduce(|sum, product| sum + product).unwrap_or(0.0);
    if sum.is_nan() { NAN } else { sum.to_bits() }
}
