//! The operations of VSIR, as values and by their names in its text.
//!
//! This list is what the API promises. If the IR renames an operation, the old name stays here.

use hlslc_vsir::Op;

macro_rules! opcodes {
    ($($variant:ident $name:literal)*) => {
        /// An operation with its mode. `docs/vsir.md` gives the operands of each.
        ///
        /// Wherever an edit takes an operation, it takes one of these or its name.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Opcode {
            $(#[doc = concat!("`", $name, "`")] $variant,)*
            /// One that is particular to a target, and has only [a name](super::Function::operation).
            Other,
        }

        impl Opcode {
            /// Its name in VSIR's text, and after a blank its mode if it has one.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                    Self::Other => "other",
                }
            }

            fn named(name: &str) -> Option<Self> {
                match name {
                    $($name => Some(Self::$variant),)*
                    _ => None,
                }
            }
        }
    };
}

opcodes! {
    // Arithmetic.
    Mov "mov"
    Select "select"
    FNeg "fneg"
    FAbs "fabs"
    Saturate "saturate"
    FAdd "fadd"
    FMul "fmul"
    FDiv "fdiv"
    FMad "fmad"
    Fma "fma"
    FMin "fmin"
    FMax "fmax"
    Rcp "rcp"
    Rsq "rsq"
    Sqrt "sqrt"
    Exp2 "exp2"
    Log2 "log2"
    Sin "sin"
    Cos "cos"
    Frac "frac"
    Floor "floor"
    Ceil "ceil"
    Trunc "trunc"
    RoundEven "round_even"
    FEq "feq"
    FNe "fne"
    FLt "flt"
    FGe "fge"
    IEq "ieq"
    INe "ine"
    ILt "ilt"
    IGe "ige"
    ULt "ult"
    UGe "uge"
    INeg "ineg"
    IAdd "iadd"
    IMul "imul"
    Stride "stride"
    IMad "imad"
    IMulHigh "imul_high"
    UMulHigh "umul_high"
    IDiv "idiv"
    IRem "irem"
    UDiv "udiv"
    URem "urem"
    IMin "imin"
    IMax "imax"
    UMin "umin"
    UMax "umax"
    And "and"
    Or "or"
    Xor "xor"
    Not "not"
    Shl "shl"
    IShr "ishr"
    UShr "ushr"
    CountBits "count_bits"
    FirstBitHigh "first_bit_high"
    FirstBitSigned "first_bit_signed"
    FirstBitLow "first_bit_low"
    ReverseBits "reverse_bits"
    UBitExtract "ubfe"
    IBitExtract "ibfe"
    BitInsert "bfi"
    Msad "msad"
    IDot4Add "idot4_add"
    UDot4Add "udot4_add"
    FToI "ftoi"
    FToU "ftou"
    IToF "itof"
    UToF "utof"
    FToF "ftof"
    IToI "itoi"
    UToU "utou"
    Pack "pack"
    LowHalf "low_half"
    HighHalf "high_half"
    F32ToF16 "f32tof16"
    F16ToF32 "f16tof32"
    Cmp "cmp"
    Cnd "cnd"
    Slt "slt"
    Sge "sge"
    Lrp "lrp"
    Pow "pow"
    Tan "tan"
    ArcSin "arc_sin"
    ArcCos "arc_cos"
    ArcTan "arc_tan"
    Sinh "sinh"
    Cosh "cosh"
    Tanh "tanh"
    FRem "frem"

    // Values that no instruction computes, and operations across lanes.
    Const "const"
    Undef "undef"
    Param "param"
    Dot "dot"
    SinCos "sin_cos"
    DivRem "div_rem"

    // Inputs, outputs, uniforms and variables.
    Input "input"
    Interpolate "interpolate"
    IndexedInput "indexed_input"
    IndexedInterpolate "indexed_interpolate"
    Output "output"
    Uniform "uniform"
    Table "table"
    Load "load"
    Store "store"

    // Resources.
    Resource "resource"
    Size "size"
    BufferSize "buffer_size"
    SampleCount "sample_count"
    SamplePosition "sample_position"
    Residency "residency"
    IsMapped "is_mapped"
    LoadBuffer "load_buffer"
    StoreBuffer "store_buffer"
    LoadTexel "load_texel"
    StoreTexel "store_texel"
    LoadTexelSample "load_texel_sample"
    StoreTexelSample "store_texel_sample"
    FeedbackSample "feedback sample"
    FeedbackSampleBias "feedback sample_bias"
    FeedbackSampleLevel "feedback sample_level"
    FeedbackSampleGrad "feedback sample_grad"
    IncrementCounter "increment_counter"
    DecrementCounter "decrement_counter"
    LoadWritableBuffer "load_buffer writable"
    TextureSample "texture sample"
    TextureSampleBias "texture sample_bias"
    TextureSampleLevel "texture sample_level"
    TextureSampleGrad "texture sample_grad"
    TextureSampleProjected "texture sample_projected"
    TextureSampleCompare "texture sample_compare"
    TextureSampleCompareLevelZero "texture sample_compare_level_zero"
    TextureSampleCompareLevel "texture sample_compare_level"
    TextureSampleCompareBias "texture sample_compare_bias"
    TextureSampleCompareGrad "texture sample_compare_grad"
    TextureGatherRaw "texture gather_raw"
    TextureGatherRed "texture gather_red"
    TextureGatherGreen "texture gather_green"
    TextureGatherBlue "texture gather_blue"
    TextureGatherAlpha "texture gather_alpha"
    TextureFetch "texture fetch"
    TextureFetchSample "texture fetch_sample"
    TextureLodClamped "texture lod_clamped"
    TextureLodUnclamped "texture lod_unclamped"
    AtomicAdd "atomic add"
    AtomicAnd "atomic and"
    AtomicOr "atomic or"
    AtomicXor "atomic xor"
    AtomicIMin "atomic imin"
    AtomicIMax "atomic imax"
    AtomicUMin "atomic umin"
    AtomicUMax "atomic umax"
    AtomicExchange "atomic exchange"
    AtomicCompareExchange "atomic compareexchange"

    // Operations across invocations.
    DerivativeX "derivative x"
    DerivativeY "derivative y"
    DerivativeCoarseX "derivative coarse_x"
    DerivativeCoarseY "derivative coarse_y"
    DerivativeFineX "derivative fine_x"
    DerivativeFineY "derivative fine_y"
    WaveLaneCount "wave lane_count"
    WaveLaneIndex "wave lane_index"
    WaveIsHelperLane "wave is_helper_lane"
    WaveIsFirstLane "wave is_first_lane"
    WaveReadFirstLane "wave read_first_lane"
    WaveReadLaneAt "wave read_lane_at"
    WaveAnyTrue "wave any_true"
    WaveAllTrue "wave all_true"
    WaveAllEqual "wave all_equal"
    WaveBallot "wave ballot"
    WaveMatch "wave match"
    WaveCountBits "wave count_bits"
    WaveSum "wave sum"
    WaveProduct "wave product"
    WaveMin "wave min"
    WaveMax "wave max"
    WaveUMin "wave umin"
    WaveUMax "wave umax"
    WaveAnd "wave and"
    WaveOr "wave or"
    WaveXor "wave xor"
    WavePrefixCountBits "wave prefix_count_bits"
    WavePrefixSum "wave prefix_sum"
    WavePrefixProduct "wave prefix_product"
    WaveMultiPrefixCountBits "wave multi_prefix_count_bits"
    WaveMultiPrefixSum "wave multi_prefix_sum"
    WaveMultiPrefixProduct "wave multi_prefix_product"
    WaveMultiPrefixAnd "wave multi_prefix_and"
    WaveMultiPrefixOr "wave multi_prefix_or"
    WaveMultiPrefixXor "wave multi_prefix_xor"
    WaveQuadReadLaneAt "wave quad_read_lane_at"
    WaveQuadReadAcrossX "wave quad_read_across_x"
    WaveQuadReadAcrossY "wave quad_read_across_y"
    WaveQuadReadAcrossDiagonal "wave quad_read_across_diagonal"
    WaveQuadAny "wave quad_any"
    WaveQuadAll "wave quad_all"
    Barrier "barrier"

    // Other effects.
    Discard "discard"
    Emit "emit"
    Cut "cut"
    Message "message"
    Print "print"
    Abort "abort"
    Clock "clock"
    Keep "keep"
}

impl Opcode {
    pub(super) fn of(op: Op) -> Self {
        let with_mode = op
            .mode()
            .and_then(|mode| Self::named(&format!("{} {mode}", op.name())));
        with_mode
            .or_else(|| Self::named(op.name()))
            .unwrap_or(Self::Other)
    }
}

impl AsRef<str> for Opcode {
    fn as_ref(&self) -> &str {
        self.name()
    }
}

/// An operation that a pass may make, from its name or its name and mode.
///
/// # Panics
/// If there is none.
pub(super) fn makeable(text: &str) -> Op {
    let op = match text.split_once(' ') {
        Some((name, mode)) => Op::named(name, Some(mode)),
        None => Op::named(text, None),
    };
    // An undefined value stands in no block, and a status belongs to the read before it.
    let op = op.filter(|op| !matches!(op, Op::Undef | Op::Residency));
    op.unwrap_or_else(|| panic!("`{text}` is no operation that a pass can make"))
}

#[cfg(test)]
mod tests {
    use super::{Op, Opcode};

    #[test]
    fn every_operation_that_targets_share_has_an_opcode_of_its_own() {
        use Op::*;
        let is_shared = |op: &Op| {
            let is_of_stage = matches!(
                op,
                Mesh(_) | Ray(_) | RayValue(_) | Candidate(_) | Committed(_)
            );
            !is_of_stage && !matches!(op, Legacy(_) | Double(_) | Spirv(_))
        };
        for op in Op::self_contained().filter(is_shared) {
            let name = [Some(op.name()), op.mode()].into_iter().flatten();
            assert_eq!(Opcode::of(op).name(), name.collect::<Vec<_>>().join(" "));
        }
    }
}
