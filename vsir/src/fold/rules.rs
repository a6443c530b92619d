//! The algebraic rules, as a table.
//!
//! `a`, `b` and `c` stand for any value, `k` and `l` for constants. An `exact` rule keeps the value
//! of the result, and applies at every width. A `finite` one does so for finite floats. A `relaxed`
//! one may also round differently, so it applies only to 32-bit floats. `precise` and `/Gis` block
//! both of these.
//!
//! Rules run one way and never add instructions, apart from negations, which the machines have for
//! free. A target that has the operations on the left has those on the right, or has legalised the
//! left ones away before.

use hlslc_common::arithmetic::Alu;

use super::pattern::{Fidelity, Matched, Name, Pattern, Rule, ops_needed};
use crate::Type;

#[rustfmt::skip]
macro_rules! pattern {
    (a) => { Pattern::Any(Name::A) };
    (b) => { Pattern::Any(Name::B) };
    (c) => { Pattern::Any(Name::C) };
    (k) => { Pattern::Constant(Name::K) };
    (l) => { Pattern::Constant(Name::L) };
    (undef) => { Pattern::Undefined };
    (zero) => { Pattern::Bits(0) };
    (one) => { Pattern::Bits(1) };
    (ones) => { Pattern::Bits(u64::MAX) };
    ([$float:expr]) => { Pattern::Float($float) };
    (($op:ident $($operand:tt)*)) => { Pattern::Apply(Alu::$op, &[$(pattern!($operand)),*]) };
}

macro_rules! rules {
    (@fidelity exact) => { Fidelity::Exact };
    (@fidelity finite) => { Fidelity::Finite };
    (@fidelity relaxed) => { Fidelity::Relaxed };
    (@guard) => { None };
    (@guard $guard:expr) => { Some($guard) };
    ($($op:ident { $($fidelity:ident ($($operand:tt)*) => $result:tt $(if $guard:expr)?;)* })*) => {
        /// The rules whose outermost operation is `op`.
        pub(super) fn rules_for(op: Alu) -> &'static [Rule] {
            match op {
                $(Alu::$op => const { &[$(Rule {
                    operands: &[$(pattern!($operand)),*],
                    needs: ops_needed(&[$(pattern!($operand)),*]),
                    result: pattern!($result),
                    fidelity: rules!(@fidelity $fidelity),
                    guard: rules!(@guard $($guard)?),
                }),*] },)*
                _ => &[],
            }
        }
    };
}

fn boolean(Matched { ty, .. }: Matched) -> bool {
    ty == Type::Bool
}

fn nonzero(Matched { k, .. }: Matched) -> bool {
    k != 0
}

fn positive(Matched { width, k, .. }: Matched) -> bool {
    width.to_float(k) > 0.0
}

/// Zero times `l` is then zero, with no sign.
fn has_positive_factor(Matched { width, l, .. }: Matched) -> bool {
    width.is_normal(l) && l & width.sign_bit() == 0
}

fn has_reciprocal(Matched { width, k, .. }: Matched) -> bool {
    width.is_normal(width.float_bits(width.to_float(k).recip()))
}

fn has_product(Matched { width, k, l, .. }: Matched) -> bool {
    width.is_normal(width.float_bits(width.to_float(k) * width.to_float(l)))
}

/// Adding and then subtracting a large number is a way to round, which must stay.
fn are_small(Matched { width, k, l, .. }: Matched) -> bool {
    const LARGE: f64 = 65536.0;
    width.to_float(k).abs().max(width.to_float(l).abs()) < LARGE
}

fn is_short_shift(Matched { width, k, l, .. }: Matched) -> bool {
    width.shift_count(k) + width.shift_count(l) < width.bits()
}

rules! {
    Select {
        exact (ones a b) => a;
        exact (zero a b) => b;
        exact (c a a) => a;
        exact (c a undef) => a;
        exact (c undef b) => b;
        exact ((Not c) a b) => (Select c b a);
        exact (c ones b) => (Or c b) if boolean;
        exact (c a zero) => (And c a) if boolean;
        exact (c zero b) => (And (Not c) b) if boolean;
        exact (c a ones) => (Or (Not c) a) if boolean;
        exact (c c b) => (Or c b);
        exact (c a c) => (And c a);
        exact (c (Select c a k) b) => (Select c a b);
        exact (c a (Select c b k)) => (Select c a k);
        exact ((IEq a zero) b c) => (Select (INe a zero) c b);
        relaxed ((FLt a b) a b) => (FMin a b);
        relaxed ((FLt a b) b a) => (FMax a b);
        relaxed ((FGe a b) a b) => (FMax a b);
        relaxed ((FGe a b) b a) => (FMin a b);
        relaxed ((FGe a [0.0]) a (FNeg a)) => (FAbs a);
        relaxed ((FLt a [0.0]) (FNeg a) a) => (FAbs a);
    }
    FNeg {
        exact ((FNeg a)) => a;
    }
    FAbs {
        exact ((FNeg a)) => (FAbs a);
        exact ((FAbs a)) => (FAbs a);
        exact ((Saturate a)) => (Saturate a);
        exact ((Exp2 a)) => (Exp2 a);
        relaxed ((FMul a a)) => (FMul a a);
    }
    Saturate {
        exact ((Saturate a)) => (Saturate a);
        exact ((FMax a [0.0])) => (Saturate a);
        relaxed ((FMin a [1.0])) => (Saturate a);
        exact ((Select c k l)) => (Select c (Saturate k) (Saturate l));
    }
    FAdd {
        finite (a [0.0]) => a;
        relaxed (a (FNeg a)) => [0.0];
        relaxed ((FAdd a (FNeg b)) b) => a;
        relaxed ((FAdd a k) l) => (FAdd a (FAdd k l)) if are_small;
        relaxed ((FNeg (FAdd a k)) l) => (FAdd (FNeg a) (FAdd l (FNeg k))) if are_small;
    }
    FMul {
        exact (a [1.0]) => a;
        exact (a [-1.0]) => (FNeg a);
        finite (a [0.0]) => [0.0];
        exact ((FNeg a) k) => (FMul a (FNeg k));
        exact ((FNeg a) (FNeg b)) => (FMul a b);
        relaxed ((FDiv a b) b) => a;
        relaxed ((FMul a k) l) => (FMul a (FMul k l)) if has_product;
        exact ((Select c k zero) l) => (Select c (FMul k l) zero) if has_positive_factor;
    }
    FMad {
        relaxed (a [0.0] c) => c;
        exact (a [1.0] c) => (FAdd a c);
        relaxed (a b [0.0]) => (FMul a b);
        relaxed (k l c) => (FAdd c (FMul k l));
    }
    FDiv {
        exact (a [1.0]) => a;
        relaxed ([0.0] a) => [0.0];
        relaxed (a a) => [1.0];
        relaxed ([1.0] (FDiv [1.0] a)) => a;
        relaxed (a k) => (FMul a (Rcp k)) if has_reciprocal;
    }
    FMin {
        exact (a a) => a;
        exact ((FMax a [0.0]) [1.0]) => (Saturate a);
        exact ((Saturate a) [1.0]) => (Saturate a);
        exact ((FAbs a) [0.0]) => [0.0];
        exact ((Saturate a) [0.0]) => [0.0];
        exact ((FMin a k) l) => (FMin a (FMin k l));
    }
    FMax {
        exact (a a) => a;
        relaxed ((FMin a [1.0]) [0.0]) => (Saturate a);
        exact ((Saturate a) [0.0]) => (Saturate a);
        relaxed ((FAbs a) [0.0]) => (FAbs a);
        relaxed (a (FNeg a)) => (FAbs a);
        exact ((FMax a k) l) => (FMax a (FMax k l));
    }
    // `pow` with an exponent that only became known after inlining. As in FXC, a negative base then
    // gives no NaN.
    Exp2 {
        relaxed ((Log2 a)) => a;
        relaxed ((FNeg (Log2 a))) => (FDiv [1.0] a);
        relaxed ((FMul (Log2 a) [0.5])) => (Sqrt a);
        relaxed ((FMul (Log2 a) [-0.5])) => (Rsq a);
        relaxed ((FMul a [f64::NEG_INFINITY])) => [0.0];
        relaxed ((FMul (Log2 a) [2.0])) => (FMul a a);
        relaxed ((FMul (Log2 a) [-2.0])) => (FDiv [1.0] (FMul a a));
        relaxed ((FMul (Log2 a) [3.0])) => (FMul a (FMul a a));
        relaxed ((FMul (Log2 a) [4.0])) => (FMul (FMul a a) (FMul a a));
        relaxed ((FMul (Log2 a) [5.0])) => (FMul a (FMul (FMul a a) (FMul a a)));
        relaxed ((FMul (Log2 a) [6.0])) => (FMul (FMul a a) (FMul (FMul a a) (FMul a a)));
        relaxed ((FMul (Log2 a) [8.0])) => (FMul (FMul (FMul a a) (FMul a a)) (FMul (FMul a a) (FMul a a)));
    }
    Log2 {
        relaxed ((Exp2 a)) => a;
    }
    Rcp {
        relaxed ((Sqrt a)) => (Rsq a);
        relaxed ((Rcp a)) => a;
    }
    Floor {
        exact ((Floor a)) => (Floor a);
        exact ((IToF a)) => (IToF a);
        exact ((UToF a)) => (UToF a);
    }
    Trunc {
        exact ((Floor a)) => (Floor a);
        exact ((Trunc a)) => (Trunc a);
        exact ((IToF a)) => (IToF a);
    }
    RoundEven {
        exact ((IToF a)) => (IToF a);
        exact ((UToF a)) => (UToF a);
    }
    FNe {
        exact ((Select c k zero) [0.0]) => c if positive;
    }
    FEq {
        exact ((Select c k zero) [0.0]) => (Not c) if positive;
    }
    FLt {
        exact (a a) => zero;
        exact ([0.0] (Select c k zero)) => c if positive;
        exact ((FAbs a) [0.0]) => zero;
        exact ((Saturate a) [0.0]) => zero;
        exact ((FMul a a) [0.0]) => zero;
        exact ([1.0] (Saturate a)) => zero;
        exact ((Select c k l) [0.0]) => (Select c (FLt k [0.0]) (FLt l [0.0]));
    }
    IEq {
        exact (a a) => ones;
        exact ((Select c k l) zero) => (Select c (IEq k zero) (IEq l zero));
        exact ((Select c k zero) k) => c if nonzero;
    }
    INe {
        exact (a a) => zero;
        exact ((Select c k l) zero) => (Select c (INe k zero) (INe l zero));
    }
    ILt {
        exact (a a) => zero;
    }
    IGe {
        exact (a a) => ones;
    }
    ULt {
        exact (a a) => zero;
        exact (a zero) => zero;
        exact (zero a) => (INe a zero);
    }
    UGe {
        exact (a a) => ones;
        exact (a zero) => ones;
    }
    INeg {
        exact ((INeg a)) => a;
    }
    IAdd {
        exact (a zero) => a;
        exact (a (INeg a)) => zero;
        exact ((IAdd a k) l) => (IAdd a (IAdd k l));
        exact ((IAdd a b) (INeg a)) => b;
    }
    IMul {
        exact (a zero) => zero;
        exact (a one) => a;
        exact (a ones) => (INeg a);
        exact ((IMul a k) l) => (IMul a (IMul k l));
    }
    IMad {
        exact (a b c) => (IAdd (IMul a b) c);
    }
    IDiv {
        exact (a one) => a;
    }
    IRem {
        exact (a one) => zero;
    }
    UDiv {
        exact (a one) => a;
    }
    IMin {
        exact (a a) => a;
    }
    IMax {
        exact (a a) => a;
    }
    UMin {
        exact (a a) => a;
        exact (a zero) => zero;
    }
    UMax {
        exact (a a) => a;
        exact (a zero) => a;
    }
    And {
        exact (a zero) => zero;
        exact (a ones) => a;
        exact (a a) => a;
        exact (a (Not a)) => zero;
        exact ((And a k) l) => (And a (And k l));
        exact (a (And a b)) => (And a b);
    }
    Or {
        exact (a zero) => a;
        exact (a ones) => ones;
        exact (a a) => a;
        exact (a (Not a)) => ones;
        exact ((Or a k) l) => (Or a (Or k l));
        exact (a (And (Not a) b)) => (Or a b);
    }
    Xor {
        exact (a zero) => a;
        exact (a ones) => (Not a);
        exact (a a) => zero;
    }
    Not {
        exact ((Not a)) => a;
    }
    Shl {
        exact (a zero) => a;
        exact (zero a) => zero;
        exact ((Shl a k) l) => (Shl a (IAdd k l)) if is_short_shift;
    }
    UShr {
        exact (a zero) => a;
        exact (zero a) => zero;
        exact ((UShr a k) l) => (UShr a (IAdd k l)) if is_short_shift;
    }
    IShr {
        exact (a zero) => a;
        exact (zero a) => zero;
    }
    URem {
        exact (a one) => zero;
    }
    FToI {
        exact ((Trunc a)) => (FToI a);
        exact ((Select c k l)) => (Select c (FToI k) (FToI l));
    }
    FToU {
        exact ((Trunc a)) => (FToU a);
        exact ((Floor a)) => (FToU a);
        exact ((Select c k l)) => (Select c (FToU k) (FToU l));
    }
    IToF {
        exact ((Select c k l)) => (Select c (IToF k) (IToF l));
        relaxed ((FToI a)) => (Trunc a);
    }
    UToF {
        exact ((Select c k l)) => (Select c (UToF k) (UToF l));
    }
}
