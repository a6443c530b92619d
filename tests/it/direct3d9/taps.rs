//! Filters that sample a grid of texels.

use hlslc::Flags;

use super::{agree, shader};

#[test]
fn a_filter_of_five_by_five_fits_ps_2_0() {
    for offset in ["texel * float2(x, y)", "float2(x, y) / 512"] {
        let body = format!(
            "float4 sum = 0;
            for (int y = -2; y <= 2; y++) for (int x = -2; x <= 2; x++) sum += image.Sample(state, p.xy + {offset});
            p = sum / 25;"
        );
        let text = shader(
            "ps",
            "Texture2D image; SamplerState state; float2 texel;",
            &body,
        );
        agree([
            ("ps_4_0", Flags::BACKWARDS_COMPATIBLE, &text),
            ("ps_2_0", Flags::empty(), &text),
        ]);
    }
}
