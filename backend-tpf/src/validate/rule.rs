//! The rules that a shader can break. The numbers are sections of the specification.

/// One broken rule, and where.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{opcode} at offset {offset:#x}: {rule}")]
pub struct Violation {
    /// Where the instruction starts in the container. What is wrong with a whole shader is put at
    /// its last one.
    pub offset: usize,
    pub opcode: &'static str,
    pub rule: Rule,
}

/// An operand is named by its position, from 0, and a register by the prefix of its file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Rule {
    #[error("it needs shader model {0}.{1}")]
    Model(u8, u8),
    #[error("this stage does not have it (22.1)")]
    Stage,
    #[error("it needs a feature that the shader does not ask for (22.3.2)")]
    Feature,
    #[error("it cannot saturate (22.19.1)")]
    Saturation,
    #[error("it has controls or words that mean nothing")]
    Controls,
    #[error("it cannot have this texel offset (22.4.15)")]
    TexelOffset,

    #[error("operand {0} cannot be of this register file")]
    File(usize),
    #[error("operand {0} cannot have this mask or selection")]
    Selection(usize),
    #[error("operand {0} cannot have this modifier (22.18)")]
    Modifier(usize),
    #[error("operand {0} cannot have this minimum precision (7.20.3.3)")]
    Precision(usize),
    #[error("operand {0} is a resource of the wrong kind")]
    Resource(usize),
    #[error("the bias is outside -16 to 15.99 (22.4.16)")]
    Bias,
    #[error(
        "in shader model 4 a thread writes only its own element of shared memory, \
         at a literal offset (18.7.2.9)"
    )]
    SharedStore,

    #[error("a {0} register or one of its components is not declared")]
    Undeclared(&'static str),
    #[error("a {0} register has the wrong number of indices, or one that cannot be computed")]
    Index(&'static str),
    #[error("an index is outside the declaration of a {0} register")]
    OutOfRange(&'static str),
    #[error("it disagrees with the declaration of a {0} register")]
    Mismatch(&'static str),

    #[error("this is declared twice")]
    Redeclared,
    #[error("the signature has no such element")]
    NotInSignature,
    #[error("the inputs in one register differ in their interpolation (22.3.10)")]
    Interpolation,
    #[error("an index range is too short, overlaps another or holds a system value (22.3.30)")]
    IndexRange,
    #[error("the shader lacks {0}")]
    Missing(&'static str),
    #[error("{what} must be from {least} to {most}, not {found}")]
    Limit {
        what: &'static str,
        found: u64,
        least: u64,
        most: u64,
    },

    #[error("it is out of its place: {0}")]
    Order(&'static str),
    #[error("the control flow is not well formed: {0} (22.7)")]
    Flow(&'static str),

    #[error("r{register}.{component} is read, and no path writes it")]
    Unwritten { register: u32, component: char },
    #[error(
        "r{register}.{component} is read at another precision than it was written with (7.20.3.4)"
    )]
    ReadPrecision { register: u32, component: char },
    #[error("r{register} holds two precisions at once (7.20.3.7)")]
    MixedPrecision { register: u32 },
}

/// Checks that a count is in `allowed`.
pub(super) fn within<T: Into<u64> + Copy>(
    what: &'static str,
    found: T,
    allowed: std::ops::RangeInclusive<T>,
) -> Result<(), Rule> {
    let [found, least, most] = [found, *allowed.start(), *allowed.end()].map(Into::into);
    super::require(
        (least..=most).contains(&found),
        Rule::Limit {
            what,
            found,
            least,
            most,
        },
    )
}
