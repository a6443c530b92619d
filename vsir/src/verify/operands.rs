//! The operands and results of the operations whose number of operands is fixed.

use std::ops::RangeInclusive;

use crate::{Op, Type};

/// The types that a lane may have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Wanted {
    Exactly(Type),
    /// An integer or a float.
    Number,
    /// Anything but a handle.
    Data,
    /// Data or a handle.
    Anything,
}

impl Wanted {
    pub fn allows(self, ty: Type) -> bool {
        match self {
            Self::Exactly(wanted) => ty == wanted,
            Self::Number => matches!(ty, Type::Int | Type::Float),
            Self::Data => ty != Type::Handle,
            Self::Anything => true,
        }
    }
}

/// Operands in a row that belong together, such as coordinates.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Run {
    pub wanted: Wanted,
    pub len: usize,
    /// How many, from the first, must be there.
    pub required: usize,
    /// The label in VSIR text, or empty.
    pub label: &'static str,
}

const INT: Wanted = Wanted::Exactly(Type::Int);
const FLOAT: Wanted = Wanted::Exactly(Type::Float);
const BOOL: Wanted = Wanted::Exactly(Type::Bool);
const HANDLE: Wanted = Wanted::Exactly(Type::Handle);

const fn run(wanted: Wanted, required: usize, len: usize) -> Run {
    Run {
        wanted,
        len,
        required,
        label: "",
    }
}

const fn labelled(label: &'static str, wanted: Wanted, len: usize) -> Run {
    Run {
        wanted,
        len,
        required: 0,
        label,
    }
}

const RESOURCE: Run = run(HANDLE, 1, 1);
const MAYBE_RESOURCE: Run = run(HANDLE, 0, 1);
const INDEX: Run = run(INT, 1, 1);
const MAYBE_INDEX: Run = run(INT, 0, 1);
const ADDRESS: Run = run(INT, 1, 3);
const ACCESS: &[Run] = &[
    MAYBE_RESOURCE,
    MAYBE_RESOURCE,
    run(Wanted::Number, 1, 4),
    labelled("offset", INT, 3),
    labelled("level", Wanted::Number, 1),
    labelled("compare", FLOAT, 1),
    labelled("clamp", FLOAT, 1),
    labelled("ddx", FLOAT, 3),
    labelled("ddy", FLOAT, 3),
];

/// The operands of `op`; `None` for arithmetic, where they depend on the lanes.
pub(crate) fn runs(op: Op) -> Option<&'static [Run]> {
    use Op::*;
    Some(match op {
        Const(_) | Undef | Param | Barrier(_) | Emit(_) | Cut(_) | Abort => &[],
        Message(_) => const { &[run(Wanted::Number, 0, 2); crate::Message::MOST_VALUES] },
        IndexedInput { .. } => &[INDEX],
        IndexedInterpolate { .. } => const { &[INDEX, run(INT, 0, 2)] },
        SinCos => const { &[run(FLOAT, 1, 1)] },
        DivRem => &[INDEX, INDEX],
        Input(_) | Table { .. } | Load { .. } | Resource(_) => &[MAYBE_INDEX],
        Interpolate(..) => const { &[run(INT, 0, 2)] },
        Output(_) => const { &[run(Wanted::Number, 0, 4)] },
        Uniform { .. } => &[MAYBE_INDEX, MAYBE_INDEX],
        Store { .. } => const { &[MAYBE_INDEX, run(Wanted::Anything, 0, 4)] },
        Texture(_) => ACCESS,
        Size => &[RESOURCE, MAYBE_INDEX],
        BufferSize | IncrementCounter | DecrementCounter => &[RESOURCE],
        SampleCount => &[MAYBE_RESOURCE],
        SamplePosition => &[MAYBE_RESOURCE, INDEX],
        Residency => const { &[run(Wanted::Number, 1, 1)] },
        IsMapped => &[INDEX],
        LoadBuffer { .. } => &[RESOURCE, MAYBE_INDEX, INDEX],
        StoreBuffer => const { &[RESOURCE, MAYBE_INDEX, INDEX, run(Wanted::Number, 1, 4)] },
        LoadTexel => &[RESOURCE, ADDRESS],
        StoreTexel => const { &[RESOURCE, ADDRESS, run(Wanted::Number, 4, 4)] },
        Atomic(_) => {
            const {
                &[
                    RESOURCE,
                    ADDRESS,
                    run(Wanted::Number, 1, 1),
                    run(Wanted::Number, 0, 1),
                ]
            }
        }
        Discard => const { &[run(BOOL, 1, 1)] },
        _ => return None,
    })
}

/// The type and the number of lanes of the result of an operation that has [`runs`].
pub(crate) fn results(op: Op) -> (Wanted, RangeInclusive<usize>) {
    use Op::*;
    match op {
        Const(_) => (Wanted::Data, 1..=1),
        SinCos | SamplePosition => (FLOAT, 1..=2),
        DivRem => (INT, 1..=2),
        Uniform { .. } | Table { .. } => (Wanted::Data, 1..=4),
        Load { .. } => (Wanted::Anything, 1..=4),
        Input(_) | Interpolate(..) | Texture(_) | Size | LoadBuffer { .. } | LoadTexel => {
            (Wanted::Number, 1..=4)
        }
        IndexedInput { .. } | IndexedInterpolate { .. } => (Wanted::Number, 1..=4),
        Resource(_) => (HANDLE, 1..=1),
        BufferSize | Residency | IncrementCounter | DecrementCounter => (INT, 1..=1),
        SampleCount => (Wanted::Number, 1..=1),
        Atomic(_) => (Wanted::Number, 0..=1),
        IsMapped => (BOOL, 1..=1),
        _ => (INT, 0..=0),
    }
}
