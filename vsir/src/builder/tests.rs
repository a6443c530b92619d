//! What the builder makes of slots, of repeated instructions and of wide values.

use hlslc_common::arithmetic::Alu;
use hlslc_common::{Flags, Profile, ShaderKind};

use super::Builder;
use crate::{Hint, Op, Program, Type, Value, WaveOp, verify};

/// The verified text of a function that takes a `ty` and returns what `body` gives, from its first
/// block on and without indentation.
fn built(ty: Type, body: impl FnOnce(&mut Builder, Value) -> Value) -> Vec<String> {
    let mut builder = Builder::new("built".into(), 0);
    builder.relaxed = true;
    let parameter = builder.parameter(ty);
    let result = body(&mut builder, parameter);
    builder.return_values(&[result]);
    let results = vec![builder.function().ty(result)];

    let mut program = Program::new(Profile::new(ShaderKind::Compute, 5, 0), Flags::empty());
    let function = program.functions.alloc(builder.finish(results.clone()));
    let mut caller = Builder::new("main".into(), 0);
    let argument = caller.constant(ty, 0);
    caller.call(function, &[argument], &results);
    program.entry = Some(program.functions.alloc(caller.finish(Vec::new())));
    verify::verify(&program).unwrap();

    let text = program.to_string();
    let lines = text.lines().skip_while(|line| !line.starts_with("b0"));
    let lines = lines.take_while(|line| !line.is_empty());
    lines.map(|line| line.trim().to_owned()).collect()
}

#[test]
fn a_slot_that_only_a_back_edge_writes_leaves_the_loop_changed() {
    let lines = built(Type::Bool, |b, stop| {
        let slot = b.new_slot(Type::Int);
        let [first, later] = [b.int(1), b.int(2)];
        b.set(slot, first);
        b.begin_loop(Hint::None);
        b.begin_if(stop, Hint::None);
        b.break_out();
        b.end_if();
        b.set(slot, later);
        b.end_loop();
        b.get(slot)
    });
    for line in [
        "loop b1(1) merge b5",
        "break b5(%1)",
        "continue b1(2)",
        "return(%2)",
    ] {
        assert!(lines.iter().any(|it| it == line), "{line} in {lines:#?}");
    }
}

#[test]
fn a_flag_that_each_arm_sets_is_the_condition() {
    let lines = built(Type::Bool, |b, condition| {
        let slot = b.new_slot(Type::Bool);
        let [no, yes] = [b.boolean(false), b.boolean(true)];
        b.begin_if(condition, Hint::None);
        b.set(slot, no);
        b.begin_else();
        b.set(slot, yes);
        b.end_if();
        b.get(slot)
    });
    assert_eq!(
        lines[lines.len() - 3..],
        ["b3:", "%1: bool = not %0", "return(%1)"]
    );
}

/// `(x + 0) * (2 + 3) + (x + 0) * (2 + 3)`
fn redundant(b: &mut Builder, x: Value) -> Value {
    let mut term = || {
        let [zero, two, three] = [0, 2, 3].map(|number| b.int(number));
        let factors = [
            b.alu(Alu::IAdd, &[x, zero]),
            b.alu(Alu::IAdd, &[two, three]),
        ];
        b.alu(Alu::IMul, &factors)
    };
    let terms = [term(), term()];
    b.alu(Alu::IAdd, &terms)
}

#[test]
fn folding_and_numbering_can_be_turned_off() {
    let folded = built(Type::Int, redundant);
    assert_eq!(
        folded[1..],
        [
            "%1: int = imul %0, 5",
            "%2: int = iadd %1, %1",
            "return(%2)"
        ]
    );

    let as_written = built(Type::Int, |b, x| {
        b.folds = false;
        redundant(b, x)
    });
    let instructions = as_written.iter().filter(|line| line.contains(" = "));
    assert_eq!(instructions.count(), 7, "{as_written:#?}");
}

#[test]
fn an_operation_across_a_wave_never_stands_for_an_equal_one() {
    let lines = built(Type::Int, |b, x| {
        let sums = [(); 2].map(|()| b.emit(Op::Wave(WaveOp::Sum), Type::Int, 1, &[x])[0]);
        b.alu(Alu::IAdd, &sums)
    });
    assert_eq!(
        lines[1..3],
        ["%1: int = wave sum %0", "%2: int = wave sum %0"]
    );
}

#[test]
fn constants_fold_at_their_own_width() {
    let sum = |ty, [left, right]: [u64; 2], op| {
        let lines = built(ty, |b, _| {
            let terms = [b.constant_bits(ty, left), b.constant_bits(ty, right)];
            b.alu(op, &terms)
        });
        lines[1].clone()
    };
    let [one, tiny] = [1.0, 1e-12].map(f64::to_bits);
    assert_eq!(
        sum(Type::Double, [one, tiny], Alu::FAdd),
        "return(1.000000000001l)"
    );
    assert_eq!(
        sum(Type::Half, [0x6800, 0x3c00], Alu::FAdd),
        "return(2048.0h)"
    );
    assert_eq!(
        sum(Type::Int64, [0xffff_ffff, 1], Alu::IAdd),
        "return(0x100000000ll)"
    );
    assert_eq!(sum(Type::Int16, [0xffff, 3], Alu::IAdd), "return(2s)");
}

#[test]
fn all_ones_depends_on_the_width() {
    let masked = |mask| {
        built(Type::Int64, |b, x| {
            let mask = b.constant_bits(Type::Int64, mask);
            b.alu(Alu::And, &[x, mask])
        })
    };
    assert_eq!(masked(u64::MAX)[1], "return(%0)");
    assert_eq!(
        masked(u32::MAX.into())[1],
        "%1: int64_t = and %0, 0xffffffffll"
    );
}

#[test]
fn only_32_bit_floats_are_rounded_differently() {
    let plus_one_twice = |ty: Type| {
        built(ty, |b, x| {
            let one = b.constant_bits(ty, ty.width().float_bits(1.0));
            let sum = b.alu(Alu::FAdd, &[x, one]);
            b.alu(Alu::FAdd, &[sum, one])
        })
    };
    assert_eq!(plus_one_twice(Type::Float)[2], "%2: float = fadd %0, 2.0");
    assert_eq!(plus_one_twice(Type::Half)[2], "%2: half = fadd %1, 1.0h");
    assert_eq!(
        plus_one_twice(Type::Double)[2],
        "%2: double = fadd %1, 1.0l"
    );
}

#[test]
fn a_rule_builds_its_constants_at_the_width_of_their_neighbours() {
    let lines = built(Type::Int64, |b, x| {
        let zero = b.constant(Type::Int64, 0);
        let args = [b.alu(Alu::IEq, &[x, zero]), b.float(1.0), b.float(2.0)];
        b.alu(Alu::Select, &args)
    });
    assert_eq!(
        lines[2..4],
        ["%2: bool = ine %0, 0ll", "%3: float = select %2, 2.0, 1.0"]
    );
}

#[test]
fn no_rule_looks_through_a_change_of_width() {
    let lines = built(Type::Double, |b, x| {
        let integer = b.alu(Alu::FToI, &[x]);
        b.alu(Alu::IToF, &[integer])
    });
    assert_eq!(lines[1..3], ["%1: int = ftoi %0", "%2: float = itof %1"]);
}

#[test]
fn packing_undoes_unpacking() {
    let lines = built(Type::Double, |b, x| {
        let words = b.words_of(x);
        b.alu_as(Alu::Pack, Type::Double, &words)
    });
    assert_eq!(lines[3], "return(%0)");

    let lines = built(Type::Int, |b, high| {
        let words = [b.int(7), high];
        let whole = b.alu_as(Alu::Pack, Type::Int64, &words);
        b.words_of(whole)[1]
    });
    assert_eq!(lines[2], "return(%0)");
}
