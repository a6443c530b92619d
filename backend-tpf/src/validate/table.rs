//! What each opcode allows, as chapter 22 of the specification gives it.

use hlslc_common::ShaderKind;
use hlslc_common::reflection::Shape;

use crate::token::{Category, Opcode};

/// The modifiers that a source may have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Modifiers {
    None,
    Negate,
    NegateAndAbsolute,
}

/// The shapes of resource that an instruction takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Shapes {
    Filtered,
    Compared,
    Gathered,
    /// For a gather with a computed offset.
    Flat,
    Fetched,
    Multisampled,
    Textures,
    Buffers,
    /// Those of a typed UAV.
    Texels,
    Raw,
    Structured,
    /// Whatever has words that an atomic can reach.
    Words,
}

impl Shapes {
    pub fn contains(self, shape: Shape) -> bool {
        use Shape::*;
        let is_buffer = matches!(shape, Buffer | Raw | Structured);
        let is_cube = matches!(shape, Cube | CubeArray);
        match self {
            Self::Filtered => Self::Textures.contains(shape) && !shape.is_multisampled(),
            Self::Compared => Self::Filtered.contains(shape) && shape != Texture3D,
            Self::Gathered => Self::Flat.contains(shape) || is_cube,
            Self::Flat => matches!(shape, Texture2D | Texture2DArray),
            Self::Fetched | Self::Texels => {
                shape == Buffer || (Self::Filtered.contains(shape) && !is_cube)
            }
            Self::Multisampled => shape.is_multisampled(),
            Self::Textures => !is_buffer && shape != None,
            Self::Buffers => is_buffer,
            Self::Raw => shape == Raw,
            Self::Structured => shape == Structured,
            Self::Words => is_buffer || Self::Texels.contains(shape),
        }
    }
}

/// What one operand is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Slot {
    /// A destination with any mask.
    Result,
    /// A destination of one component.
    OneResult,
    /// A destination of `xy`, `zw` or both.
    DoubleResult,
    /// A destination of one component for each double of the sources.
    PerDouble,

    /// A source that gives a component for each one of the destinations.
    Lanes(Modifiers),
    /// A source whose first so many positions are read.
    Vector(u8, Modifiers),
    /// A source of one component.
    Scalar(Modifiers),
    /// The count of a shift: [`Self::Scalar`] before model 5, and [`Self::Lanes`] from then on.
    Count,
    /// A source of one or two doubles.
    Double(Modifiers),
    /// A source that gives a component for each double of the destination.
    ForDouble(Modifiers),
    /// The coordinates that the resource's shape needs.
    Address,
    /// A component for each dimension of the resource's shape.
    Gradient,
    /// The input that is evaluated.
    Attribute,
    Literal,

    /// A `t` register that is read through a swizzle.
    Texture(Shapes),
    /// The same, or a `u` register.
    View(Shapes),
    /// A multisampled `t` register, or the rasterizer.
    Samples,
    /// A `t`, `u` or `g` register that is read through a swizzle.
    Memory(Shapes),
    /// A `u` or `g` register that is written through a mask.
    Stored(Shapes),
    /// A `u` or `g` register, with no components.
    Atomic(Shapes),
    Sampler,
    ComparisonSampler,
    Stream,
    Label,
    Interface,
}

/// The operands of an instruction, and whether it can saturate.
#[derive(Clone, Copy)]
pub(super) struct Form {
    pub slots: &'static [Slot],
    pub saturates: bool,
}

const FLOATS: Slot = Slot::Lanes(Modifiers::NegateAndAbsolute);
const SIGNED: Slot = Slot::Lanes(Modifiers::Negate);
const BITS: Slot = Slot::Lanes(Modifiers::None);
const DOUBLES: Slot = Slot::Double(Modifiers::NegateAndAbsolute);
const WORD: Slot = Slot::Scalar(Modifiers::None);
const OFFSET: Slot = Slot::Vector(2, Modifiers::None);

/// The form of an opcode that runs. One that returns a status has that after its result, and
/// perhaps a least level at the end, beside the operands here.
pub(super) fn form(opcode: Opcode) -> Form {
    use Modifiers::NegateAndAbsolute;
    use Opcode::*;
    use Shapes::*;
    use Slot::*;
    let plain = |slots| Form {
        slots,
        saturates: false,
    };
    let saturating = |slots| Form {
        slots,
        saturates: true,
    };
    match opcode.without_status().unwrap_or(opcode) {
        Mov | Exp | Frc | Log | Rcp | Rsq | Sqrt | RoundNe | RoundNi | RoundPi | RoundZ => {
            saturating(&[Result, FLOATS])
        }
        DerivRtx | DerivRty | DerivRtxCoarse | DerivRtxFine | DerivRtyCoarse | DerivRtyFine => {
            saturating(&[Result, FLOATS])
        }
        Add | Div | Max | Min | Mul => saturating(&[Result, FLOATS, FLOATS]),
        Mad => saturating(&[Result, FLOATS, FLOATS, FLOATS]),
        Dp2 => saturating(&[
            Result,
            Vector(2, NegateAndAbsolute),
            Vector(2, NegateAndAbsolute),
        ]),
        Dp3 => saturating(&[
            Result,
            Vector(3, NegateAndAbsolute),
            Vector(3, NegateAndAbsolute),
        ]),
        Dp4 => saturating(&[
            Result,
            Vector(4, NegateAndAbsolute),
            Vector(4, NegateAndAbsolute),
        ]),
        SinCos => saturating(&[Result, Result, FLOATS]),
        Movc => saturating(&[Result, BITS, FLOATS, FLOATS]),
        Swapc => plain(&[Result, Result, BITS, BITS, BITS]),
        Eq | Ne | Lt | Ge => plain(&[Result, FLOATS, FLOATS]),
        Ftoi | Ftou => plain(&[Result, FLOATS]),
        // The specification shows only a negation on the floats that `f32tof16`, `dtof` and `ftod`
        // take. FXC also gives them an absolute value.
        F32ToF16 => plain(&[Result, FLOATS]),
        Ftod => plain(&[DoubleResult, ForDouble(NegateAndAbsolute)]),

        Itof | F16ToF32 => plain(&[Result, SIGNED]),
        Iadd | Imax | Imin => plain(&[Result, SIGNED, SIGNED]),
        Imad => plain(&[Result, SIGNED, SIGNED, SIGNED]),
        Imul => plain(&[Result, Result, SIGNED, SIGNED]),
        Ineg | Not | Utof | Bfrev | Countbits | FirstbitHi | FirstbitLo | FirstbitShi => {
            plain(&[Result, BITS])
        }
        And | Or | Xor | Umax | Umin | Ieq | Ine | Ilt | Ige | Ult | Uge => {
            plain(&[Result, BITS, BITS])
        }
        Ishl | Ishr | Ushr => plain(&[Result, BITS, Count]),
        Umad | Ubfe | Ibfe | Msad => plain(&[Result, BITS, BITS, BITS]),
        Bfi => plain(&[Result, BITS, BITS, BITS, BITS]),
        Udiv | Umul | Uaddc | Usubb => plain(&[Result, Result, BITS, BITS]),

        Dmov | Drcp => saturating(&[DoubleResult, DOUBLES]),
        Dadd | Dmax | Dmin | Dmul | Ddiv => saturating(&[DoubleResult, DOUBLES, DOUBLES]),
        Dfma => saturating(&[DoubleResult, DOUBLES, DOUBLES, DOUBLES]),
        Dmovc => saturating(&[DoubleResult, ForDouble(Modifiers::None), DOUBLES, DOUBLES]),
        Deq | Dge | Dlt | Dne => plain(&[PerDouble, DOUBLES, DOUBLES]),
        Dtof | Dtoi | Dtou => plain(&[PerDouble, DOUBLES]),
        Itod => plain(&[DoubleResult, ForDouble(Modifiers::Negate)]),
        Utod => plain(&[DoubleResult, ForDouble(Modifiers::None)]),

        Sample | Lod => plain(&[Result, Address, Texture(Filtered), Sampler]),
        SampleB | SampleL => plain(&[Result, Address, Texture(Filtered), Sampler, WORD]),
        SampleD => plain(&[
            Result,
            Address,
            Texture(Filtered),
            Sampler,
            Gradient,
            Gradient,
        ]),
        SampleC | SampleCLz => {
            plain(&[Result, Address, Texture(Compared), ComparisonSampler, WORD])
        }
        Gather4 => plain(&[Result, Address, Texture(Gathered), Sampler]),
        Gather4C => plain(&[Result, Address, Texture(Gathered), ComparisonSampler, WORD]),
        Gather4Po => plain(&[Result, Address, OFFSET, Texture(Flat), Sampler]),
        Gather4PoC => plain(&[
            Result,
            Address,
            OFFSET,
            Texture(Flat),
            ComparisonSampler,
            WORD,
        ]),
        Ld => plain(&[Result, Address, Texture(Fetched)]),
        LdMs => plain(&[Result, Address, Texture(Multisampled), WORD]),
        ResInfo => plain(&[Result, WORD, View(Textures)]),
        BufInfo => plain(&[Result, View(Buffers)]),
        SampleInfo => plain(&[Result, Samples]),
        SamplePos => plain(&[Result, Samples, WORD]),
        CheckAccessFullyMapped => plain(&[OneResult, WORD]),
        EvalCentroid => plain(&[Result, Attribute]),
        EvalSampleIndex => plain(&[Result, Attribute, WORD]),
        EvalSnapped => plain(&[Result, Attribute, OFFSET]),

        LdUavTyped => plain(&[Result, Address, Memory(Texels)]),
        LdRaw => plain(&[Result, WORD, Memory(Raw)]),
        LdStructured => plain(&[Result, WORD, WORD, Memory(Structured)]),
        StoreUavTyped => plain(&[Stored(Texels), Address, BITS]),
        StoreRaw => plain(&[Stored(Raw), WORD, BITS]),
        StoreStructured => plain(&[Stored(Structured), WORD, WORD, BITS]),
        AtomicAnd | AtomicOr | AtomicXor | AtomicIadd | AtomicImax | AtomicImin | AtomicUmax
        | AtomicUmin => plain(&[Atomic(Words), Address, WORD]),
        AtomicCmpStore => plain(&[Atomic(Words), Address, WORD, WORD]),
        ImmAtomicAlloc | ImmAtomicConsume => plain(&[OneResult, Atomic(Structured)]),
        ImmAtomicIadd | ImmAtomicAnd | ImmAtomicOr | ImmAtomicXor | ImmAtomicExch
        | ImmAtomicImax | ImmAtomicImin | ImmAtomicUmax | ImmAtomicUmin => {
            plain(&[OneResult, Atomic(Words), Address, WORD])
        }
        ImmAtomicCmpExch => plain(&[OneResult, Atomic(Words), Address, WORD, WORD]),

        If | Breakc | Continuec | Retc | Discard | Switch => plain(&[WORD]),
        Case => plain(&[Literal]),
        Call => plain(&[Slot::Label]),
        Callc => plain(&[WORD, Slot::Label]),
        Fcall => plain(&[Interface]),
        EmitStream | CutStream | EmitThenCutStream => plain(&[Stream]),
        _ => plain(&[]),
    }
}

/// A kind of number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Number {
    Float,
    Integer,
}

/// What arithmetic takes and gives. A register of minimum precision holds one kind, and cannot be
/// read as the other.
pub(super) fn numbers(opcode: Opcode) -> Option<[Number; 2]> {
    use Number::*;
    use Opcode::*;
    Some(match opcode {
        Eq | Ne | Lt | Ge | Ftoi | Ftou | F32ToF16 => [Float, Integer],
        Itof | Utof | F16ToF32 => [Integer, Float],
        Rcp => [Float; 2],
        Countbits | FirstbitHi | FirstbitLo | FirstbitShi | Ubfe | Ibfe | Bfi | Bfrev => {
            [Integer; 2]
        }
        _ => match opcode.info().category {
            Category::Float | Category::Rounding => [Float; 2],
            Category::Int | Category::Uint => [Integer; 2],
            _ => return None,
        },
    })
}

/// The stages that have an instruction or declaration, or `None` if all do (22.1).
pub(super) fn stages(opcode: Opcode) -> Option<&'static [ShaderKind]> {
    use Opcode::*;
    use ShaderKind::*;
    Some(match opcode.without_status().unwrap_or(opcode) {
        Discard | Sample | SampleB | SampleC | Lod | EvalCentroid | EvalSampleIndex
        | EvalSnapped => &[Pixel],
        DerivRtx | DerivRty | DerivRtxCoarse | DerivRtxFine | DerivRtyCoarse | DerivRtyFine => {
            &[Pixel]
        }
        DclInputPs | DclInputPsSgv | DclInputPsSiv => &[Pixel],
        Emit | Cut | EmitThenCut | EmitStream | CutStream | EmitThenCutStream => &[Geometry],
        DclStream | DclOutputTopology | DclInputPrimitive | DclMaxOut | DclGsInstances => {
            &[Geometry]
        }
        HsDecls | HsControlPointPhase | HsForkPhase | HsJoinPhase | DclOutputControlPointCount => {
            &[Hull]
        }
        DclTessellatorPartitioning | DclTessellatorOutputPrimitive | DclHsMaxTessFactor => &[Hull],
        DclHsForkPhaseInstanceCount | DclHsJoinPhaseInstanceCount => &[Hull],
        DclInputControlPointCount | DclTessellatorDomain => &[Hull, Domain],
        DclThreadGroup | DclTgsmRaw | DclTgsmStructured => &[Compute],
        DclOutput | DclOutputSgv | DclOutputSiv => &[Vertex, Hull, Domain, Geometry, Pixel],
        _ => return None,
    })
}

/// The declarations that a stage must have.
pub(super) fn needed_declarations(kind: ShaderKind) -> &'static [Opcode] {
    use Opcode::*;
    match kind {
        ShaderKind::Geometry => &[DclInputPrimitive, DclMaxOut],
        ShaderKind::Hull => &[
            DclInputControlPointCount,
            DclOutputControlPointCount,
            DclTessellatorDomain,
            DclTessellatorPartitioning,
            DclTessellatorOutputPrimitive,
        ],
        ShaderKind::Domain => &[DclInputControlPointCount, DclTessellatorDomain],
        ShaderKind::Compute => &[DclThreadGroup],
        _ => &[],
    }
}
