//! The loads and stores that the optimiser leaves.

use hlslc::Flags;

use super::{compile_with, compiled, listing};

#[test]
fn a_static_array_with_an_initialiser_is_not_cleared_first() {
    let text = "float a, b; static float w[5] = { a, b, a * b, a + b, a - b };
        float4 main(uint i : I) : SV_Target { return w[i]; }";
    let listing = listing(&compiled("ps_5_0", text));
    assert!(
        listing.contains("x0[4]") && !listing.contains("l(0"),
        "{listing}"
    );
}

#[test]
fn stores_keep_their_order_where_views_may_overlap() {
    let text = "RWByteAddressBuffer a, b;
        [numthreads(1, 1, 1)] void main() { a.Store(0, 1); b.Store(0, 2); a.Store(4, 3); }";
    let stores = |flags| {
        listing(&compile_with("cs_5_0", flags, text).unwrap())
            .matches("store_raw")
            .count()
    };
    assert_eq!(
        [stores(Flags::empty()), stores(Flags::RESOURCES_MAY_ALIAS)],
        [2, 3]
    );
}
