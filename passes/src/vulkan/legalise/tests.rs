//! Each expansion of arithmetic, against the arithmetic table, on the operands where they could
//! part.

use hlslc_common::arithmetic::{Alu, OperandType, Width, Widths};
use hlslc_common::{Diagnostics, OptimisationLevel};
use hlslc_vsir::{Function, Op, text};

use crate::manager::{Manager, Pipeline};

/// Stands for the result of an operation where SPIR-V leaves it undefined.
const POISON: u32 = 0x4bad_f00d;

const INTEGERS: [u32; 11] = [
    0,
    1,
    7,
    31,
    32,
    37,
    0x00ff_1200,
    0x7fff_ffff,
    0x8000_0000,
    0xffff_fff9,
    u32::MAX,
];
const FLOATS: [f32; 15] = [
    0.0,
    0.5,
    -0.75,
    1.0009,
    3e-6,
    -7e-5,
    65519.0,
    1e6,
    2_147_483_648.0,
    -2_147_483_904.0,
    4_294_967_296.0,
    f32::MAX,
    f32::INFINITY,
    f32::NEG_INFINITY,
    f32::NAN,
];

/// The code for `op` after the pass. Its operands are the lanes of one input.
fn expanded(op: Alu, ty: &str) -> Function {
    let info = op.info();
    let operands = ["%in.x", "%in.y", "%in.z", "%in.w"][..op.arity()].join(", ");
    let result = if info.result == OperandType::Float {
        "float"
    } else {
        "int"
    };
    let source = format!(
        "vsir 2 ps_5_0 generic
        element @in semantic=\"A\" lanes=4
        element @out port=output semantic=\"SV_Target\" system_value=target lanes=1
        function @main
        %in: {ty}4 = input @in
        start:
        %result: {result} = {} {operands}
        output @out %result
        return",
        info.name
    );
    let mut program = text::parse(&source).unwrap();
    let pipeline = Pipeline::parse("expand-arithmetic", OptimisationLevel::O1, &[]).unwrap();
    let mut diagnostics = Diagnostics::new("test");
    Manager::default()
        .run(&pipeline, &mut program, &mut diagnostics)
        .unwrap();
    program.functions[program.entry.unwrap()].clone()
}

/// What a function of one block writes to its output.
fn evaluate(function: &Function, inputs: [u32; 4]) -> u32 {
    let mut results = vec![0; function.insts.len()];
    for id in function.placed() {
        let mut operands = [0; 4];
        for (operand, &arg) in operands
            .iter_mut()
            .zip(function.args(id))
            .filter(|(_, arg)| arg.is_some())
        {
            *operand = match function.op(arg) {
                Op::Const(bits) => bits.get(),
                Op::Input(_) => inputs[arg.lane()].into(),
                _ => results[arg.inst().index()],
            };
        }
        results[id.index()] = match function[id].op {
            Op::Alu(op) => op.evaluate_at(Widths::uniform(Width::W32), &operands),
            Op::Spirv(op) => op
                .evaluate(Widths::uniform(Width::W32), operands)
                .unwrap_or(POISON.into()),
            _ => return operands[0] as u32,
        };
    }
    panic!("the function writes nothing")
}

fn assert_keeps_results(ops: &[Alu], ty: &str, samples: &[u32]) {
    for &op in ops {
        let function = expanded(op, ty);
        assert!(
            function.placed().all(|id| function[id].op != Op::Alu(op)),
            "{op:?} is left"
        );
        // The digits of `case`, in the base of the number of samples, choose the operands.
        for case in 0..samples.len().pow(op.arity() as u32) {
            let inputs =
                [0, 1, 2, 3].map(|digit| samples[case / samples.len().pow(digit) % samples.len()]);
            let wanted = op.evaluate(&inputs);
            assert_eq!(evaluate(&function, inputs), wanted, "{op:?} of {inputs:x?}");
        }
    }
}

#[test]
fn integer_expansions_keep_every_result() {
    use Alu::*;
    let ops = [
        IMad,
        Shl,
        IShr,
        UShr,
        UDiv,
        URem,
        IDiv,
        IRem,
        FirstBitHigh,
        FirstBitSigned,
        UBitExtract,
        IBitExtract,
        BitInsert,
        Msad,
    ];
    assert_keeps_results(&ops, "int", &INTEGERS);
}

#[test]
fn float_expansions_keep_every_result() {
    use Alu::*;
    let ops = [FToI, FToU, F32ToF16, Cmp, Cnd, Slt, Sge, Lrp, Pow];
    assert_keeps_results(&ops, "float", &FLOATS.map(f32::to_bits));
}
