//! The opcodes that are exactly one operation of VSIR, for the writer and the reader alike.

use hlslc_common::arithmetic::Alu;
use hlslc_vsir::{AtomicOp, Derivative, DoubleOp};

use crate::token::Opcode;

/// Declares a one-to-one mapping as two functions.
macro_rules! mapping {
    ($ty:ident, $to_opcode:ident, $from_opcode:ident: $($op:ident = $opcode:ident),* $(,)?) => {
        pub(crate) fn $to_opcode(op: $ty) -> Option<Opcode> {
            match op {
                $($ty::$op => Some(Opcode::$opcode),)*
                _ => None,
            }
        }

        pub(crate) fn $from_opcode(opcode: Opcode) -> Option<$ty> {
            match opcode {
                $(Opcode::$opcode => Some($ty::$op),)*
                _ => None,
            }
        }
    };
}

mapping! { Alu, alu_opcode, alu_of:
    FAdd = Add, FMul = Mul, FDiv = Div, FMad = Mad, FMin = Min, FMax = Max,
    Rcp = Rcp, Rsq = Rsq, Sqrt = Sqrt, Exp2 = Exp, Log2 = Log,
    Frac = Frc, Floor = RoundNi, Ceil = RoundPi, Trunc = RoundZ, RoundEven = RoundNe,
    FEq = Eq, FNe = Ne, FLt = Lt, FGe = Ge,
    IEq = Ieq, INe = Ine, ILt = Ilt, IGe = Ige, ULt = Ult, UGe = Uge,
    INeg = Ineg, IAdd = Iadd, IMad = Imad, IMin = Imin, IMax = Imax, UMin = Umin, UMax = Umax,
    And = And, Or = Or, Xor = Xor, Not = Not, Shl = Ishl, IShr = Ishr, UShr = Ushr,
    CountBits = Countbits, ReverseBits = Bfrev, Msad = Msad,
    FirstBitHigh = FirstbitHi, FirstBitSigned = FirstbitShi, FirstBitLow = FirstbitLo,
    UBitExtract = Ubfe, IBitExtract = Ibfe, BitInsert = Bfi,
    FToI = Ftoi, FToU = Ftou, IToF = Itof, UToF = Utof, F32ToF16 = F32ToF16, F16ToF32 = F16ToF32,
}

mapping! { DoubleOp, double_opcode, double_of:
    Add = Dadd, Mul = Dmul, Div = Ddiv, Fma = Dfma, Rcp = Drcp, Min = Dmin, Max = Dmax,
    Eq = Deq, Ne = Dne, Lt = Dlt, Ge = Dge,
    FromFloat = Ftod, FromInt = Itod, FromUint = Utod, ToFloat = Dtof, ToInt = Dtoi, ToUint = Dtou,
}

/// In the order of [`Derivative`].
pub(crate) const DERIVATIVES: [(Derivative, Opcode); 6] = [
    (Derivative::X, Opcode::DerivRtx),
    (Derivative::Y, Opcode::DerivRty),
    (Derivative::CoarseX, Opcode::DerivRtxCoarse),
    (Derivative::CoarseY, Opcode::DerivRtyCoarse),
    (Derivative::FineX, Opcode::DerivRtxFine),
    (Derivative::FineY, Opcode::DerivRtyFine),
];

/// In the order of [`AtomicOp`]: the opcode that gives the old value, and the one that does not.
#[rustfmt::skip]
pub(crate) const ATOMICS: [(AtomicOp, Opcode, Option<Opcode>); 10] = [
    (AtomicOp::Add, Opcode::ImmAtomicIadd, Some(Opcode::AtomicIadd)),
    (AtomicOp::And, Opcode::ImmAtomicAnd, Some(Opcode::AtomicAnd)),
    (AtomicOp::Or, Opcode::ImmAtomicOr, Some(Opcode::AtomicOr)),
    (AtomicOp::Xor, Opcode::ImmAtomicXor, Some(Opcode::AtomicXor)),
    (AtomicOp::IMin, Opcode::ImmAtomicImin, Some(Opcode::AtomicImin)),
    (AtomicOp::IMax, Opcode::ImmAtomicImax, Some(Opcode::AtomicImax)),
    (AtomicOp::UMin, Opcode::ImmAtomicUmin, Some(Opcode::AtomicUmin)),
    (AtomicOp::UMax, Opcode::ImmAtomicUmax, Some(Opcode::AtomicUmax)),
    (AtomicOp::Exchange, Opcode::ImmAtomicExch, None),
    (AtomicOp::CompareExchange, Opcode::ImmAtomicCmpExch, Some(Opcode::AtomicCmpStore)),
];
