//! The edges of the table, at each width.

use super::Width::{W16, W32, W64};
use super::{Alu, NAN, TRUE, Width, Widths};

fn at(width: Width, op: Alu, operands: &[u64]) -> u64 {
    let mut padded = [0; 4];
    padded[..operands.len()].copy_from_slice(operands);
    op.evaluate_at(Widths::uniform(width), &padded)
}

fn floats(width: Width, op: Alu, operands: &[f64]) -> f64 {
    let bits: Vec<_> = operands.iter().map(|&it| width.float_bits(it)).collect();
    width.to_float(at(width, op, &bits))
}

fn convert(op: Alu, operands: Width, result: Width, bits: u64) -> u64 {
    op.evaluate_at(Widths { operands, result }, &[bits, 0, 0, 0])
}

#[test]
fn integer_edges_follow_direct3d_at_every_width() {
    for width in Width::ALL {
        let least = width.sign_bit();
        let minus_one = width.mask();
        let minus_seven = minus_one - 6;
        let past_the_top = u64::from(width.bits()) + 1;
        assert_eq!(at(width, Alu::IAdd, &[minus_one, 2]), 1);
        assert_eq!(at(width, Alu::IDiv, &[least, minus_one]), least);
        assert_eq!(at(width, Alu::IRem, &[least, minus_one]), 0);
        assert_eq!(at(width, Alu::IRem, &[minus_seven, 2]), minus_one);
        assert_eq!(at(width, Alu::UDiv, &[5, 0]), minus_one);
        assert_eq!(at(width, Alu::Shl, &[1, past_the_top]), 2);
        assert_eq!(at(width, Alu::IShr, &[least, 1]), least | least >> 1);
        assert_eq!(at(width, Alu::UShr, &[least, 1]), least >> 1);
        assert_eq!(at(width, Alu::IMulHigh, &[least, 2]), minus_one);
        assert_eq!(at(width, Alu::UMulHigh, &[least, 2]), 1);
        assert_eq!(at(width, Alu::ILt, &[least, 0]), TRUE.into());
        assert_eq!(at(width, Alu::ULt, &[least, 0]), 0);
        assert_eq!(at(width, Alu::ReverseBits, &[1]), least);
        assert_eq!(convert(Alu::FirstBitHigh, width, W32, least), 0);
        assert_eq!(convert(Alu::FirstBitSigned, width, W32, least), 1);
        assert_eq!(
            convert(Alu::CountBits, width, W32, minus_one),
            width.bits().into()
        );
    }
}

#[test]
fn bit_fields_end_at_the_top_of_the_word() {
    assert_eq!(Alu::IBitExtract.evaluate(&[4, 4, 0xf0]), u32::MAX);
    assert_eq!(Alu::IBitExtract.evaluate(&[8, 28, 0x7000_0000]), 7);
    assert_eq!(Alu::IBitExtract.evaluate(&[0, 4, u32::MAX]), 0);
    assert_eq!(Alu::BitInsert.evaluate(&[4, 8, 0xab, 0xffff]), 0xfbff);
}

#[test]
fn float_edges_follow_direct3d_at_every_width() {
    for width in Width::ALL {
        assert_eq!(floats(width, Alu::FMin, &[f64::NAN, 2.0]), 2.0);
        assert_eq!(floats(width, Alu::Saturate, &[f64::NAN]), 0.0);
        assert_eq!(floats(width, Alu::FNeg, &[2.5]), -2.5);
        assert_eq!(at(width, Alu::FToU, &[width.float_bits(-3.0)]), 0);
        assert_eq!(at(width, Alu::FDiv, &[0, 0]), width.float_bits(f64::NAN));
    }
    assert_eq!(Alu::FDiv.evaluate(&[0, 0]), NAN);
    assert_eq!(Alu::F32ToF16.evaluate(&[1e9f32.to_bits()]), 0x7bff);
    assert_eq!(Alu::F32ToF16.evaluate(&[1.0009f32.to_bits()]), 0x3c00);
}

#[test]
fn a_sum_is_rounded_to_its_width() {
    assert_eq!(floats(W16, Alu::FAdd, &[2048.0, 1.0]), 2048.0);
    assert_eq!(floats(W16, Alu::FAdd, &[65504.0, 32.0]), f64::INFINITY);
    assert_eq!(floats(W32, Alu::FAdd, &[16_777_216.0, 1.0]), 16_777_216.0);
    assert_eq!(floats(W64, Alu::FAdd, &[16_777_216.0, 1.0]), 16_777_217.0);
}

#[test]
fn only_fma_keeps_the_whole_product() {
    for (width, digits) in [(W16, 10), (W32, 23), (W64, 52)] {
        let step = 0.5f64.powi(digits);
        let operands = [1.0 + step, 1.0 - step, -1.0];
        assert_eq!(floats(width, Alu::FMad, &operands), 0.0);
        assert_eq!(floats(width, Alu::Fma, &operands), -step * step);
    }
}

#[test]
fn conversions_round_once() {
    let just_above_a_tie = 1.0 + 0.5f64.powi(11) + 0.5f64.powi(50);
    assert_eq!(
        convert(Alu::FToF, W64, W16, just_above_a_tie.to_bits()),
        0x3c01
    );

    let just_above_a_tie = 1 << 60 | 1 << 36 | 1;
    let next_float = 2f32.powi(60).next_up();
    assert_eq!(
        convert(Alu::UToF, W64, W32, just_above_a_tie),
        next_float.to_bits().into()
    );
}

#[test]
fn conversions_clamp_extend_and_truncate() {
    let large = 1e10f64.to_bits();
    assert_eq!(convert(Alu::FToI, W64, W16, large), 0x7fff);
    assert_eq!(convert(Alu::FToU, W64, W32, large), 0xffff_ffff);
    assert_eq!(convert(Alu::FToI, W64, W64, large), 10_000_000_000);
    assert_eq!(convert(Alu::IToF, W16, W64, 0xffff), (-1f64).to_bits());
    assert_eq!(convert(Alu::IToI, W16, W32, 0x8000), 0xffff_8000);
    assert_eq!(convert(Alu::UToU, W16, W64, 0x8000), 0x8000);
    assert_eq!(convert(Alu::IToI, W64, W16, 0x1_2345), 0x2345);
}

#[test]
fn the_halves_of_a_value_pack_into_it() {
    for (half, whole, bits) in [(W16, W32, 0x1234_5678), (W32, W64, 0x1234_5678_9abc_def0)] {
        let low = convert(Alu::LowHalf, whole, half, bits);
        let high = convert(Alu::HighHalf, whole, half, bits);
        assert_eq!([low, high], [bits & half.mask(), bits >> half.bits()]);
        let widths = Widths {
            operands: half,
            result: whole,
        };
        assert_eq!(Alu::Pack.evaluate_at(widths, &[low, high, 0, 0]), bits);
    }
}
