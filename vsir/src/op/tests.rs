//! The table agrees with what is written beside it.

use strum::VariantArray;

use super::*;
use crate::Type;

#[test]
fn an_operation_takes_twelve_bytes() {
    assert_eq!(size_of::<Op>(), 12);
}

#[test]
fn a_name_and_a_mode_find_one_operation() {
    for op in Op::self_contained() {
        assert_eq!(Op::named(op.name(), op.mode()), Some(op));
    }
    assert_eq!(Op::named("texture", None), None);
}

#[test]
fn lanewise_operations_are_those_whose_rows_say_so() {
    for op in Op::self_contained() {
        let has_lanewise_row = matches!(op.info().operands, Operands::Lanewise);
        assert_eq!(op.is_lanewise(), has_lanewise_row, "{op:?}");
    }
}

#[test]
fn roles_give_the_positions_of_operands() {
    assert_eq!(Op::StoreBuffer.positions(Role::Address), 1..3);
    assert_eq!(Op::StoreBuffer.positions(Role::Data), 3..7);
    assert_eq!(Op::StoreTexel.positions(Role::Data), 4..8);
    assert!(Op::StoreTexel.positions(Role::Index).is_empty());

    let sample = Op::Texture(TextureOp::Sample);
    let coordinates = TextureOperands::COORDINATES..TextureOperands::OFFSET;
    assert_eq!(sample.positions(Role::Address), coordinates);
    assert_eq!(sample.positions(Role::Data).end, TextureOperands::LEN);
}

#[test]
fn a_split_double_takes_two_lanes_wherever_a_whole_one_takes_one() {
    let words = |ty: Type| ty.width().bits() as usize / 32;
    for &op in DoubleOp::VARIANTS {
        let info = Op::Double(op).info();
        let lanes: Vec<_> = info.operands.fixed().iter().map(|it| it.lanes).collect();
        assert_eq!(lanes, vec![words(op.operand_type()); op.alu().arity()]);
        assert_eq!(info.results.most_lanes, words(op.result_type()));
        assert_eq!(
            DoubleOp::for_alu(op.alu(), op.operand_type(), op.result_type()),
            Some(op)
        );
    }
}
