//! A way to write arithmetic for a builder.

/// Emits a tree: `(Op operands...)` is an `Alu` operation, `[x]` a float, `{x}` an integer, and a
/// name a value.
#[macro_export]
macro_rules! formula {
    ($b:ident, ($op:ident $($operand:tt)*)) => {{
        let operands = [$($crate::formula!($b, $operand)),*];
        $b.alu(hlslc_common::arithmetic::Alu::$op, &operands)
    }};
    ($b:ident, [$float:expr]) => { $b.float($float) };
    ($b:ident, {$int:expr}) => { $b.int($int) };
    ($b:ident, $value:ident) => { $value };
}
