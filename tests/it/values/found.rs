//! Shapes that random shaders once showed a fault in.

use super::floats;

#[test]
fn unrolling_ends_where_every_path_has_left() {
    #[rustfmt::skip]
    floats(4, &[
        ("[unroll(5)] for (int k = 0; k < 3 && i.y != 1; k++) { [branch] switch (k % 5) { case 1: return 7; } } return 2;", &[7.0]),
        ("[unroll(5)] for (int k = 0; k < min(j.x, 3); k++) { switch (abs(k)) { case 2: return 7; } } return 2;", &[2.0]),
    ]);
}

#[test]
fn tests_of_integers_need_no_bitwise_operations() {
    floats(2, &[("float2(i.z || i.y, any(i.zz * j.xy))", &[1.0, 0.0])]);
}
