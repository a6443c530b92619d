//! Code that fits the registers of its profile only once it is rearranged.

use hlslc::Flags;

use super::{agree, shader};

/// `line` for each number from 0 up to `count`, which stands for `#`.
fn repeated(count: usize, line: &str) -> String {
    (0..count)
        .map(|number| line.replace('#', &number.to_string()))
        .collect()
}

/// Defines more vectors than `profile` has registers, and then runs what `rest` makes of their count. That must give
/// what it does when each vector is computed where it is used.
#[track_caller]
fn fits(profile: &str, count: usize, rest: impl Fn(&dyn Fn(&str) -> String) -> String) {
    const VALUE: &str = "(p.x > # ? p * k[#] : p)";
    let declarations = format!("float4 k[{count}]; int n; bool flag;");
    let definitions = repeated(count, &format!("float4 g# = {VALUE};"));
    let early = format!(
        "{definitions} float4 r = 0, t = 1; {} p = r * t;",
        rest(&|line| repeated(count, line))
    );
    let late = format!(
        "float4 r = 0, t = 1; {} p = r * t;",
        rest(&|line| repeated(count, &line.replace("g#", VALUE)))
    );
    let [early, late] = [early, late].map(|body| shader(profile, &declarations, &body));
    agree([
        (profile, Flags::empty(), &late),
        (profile, Flags::empty(), &early),
    ]);
}

#[test]
fn values_are_computed_when_a_chain_needs_them() {
    fits("ps_3_0", 48, |each| each("r = r * p + g#;"));
    fits("vs_1_1", 14, |each| each("r = r * p + g#;"));
}

#[test]
fn two_chains_over_the_same_values_advance_together() {
    fits("ps_2_a", 24, |each| {
        each("r = max(r, g#);") + &each("t = min(t, g#);")
    });
    fits("vs_2_0", 16, |each| {
        each("r = max(r, g#);") + &each("t = min(t, g#);")
    });
}

#[test]
fn values_move_past_and_into_control_flow() {
    fits("vs_2_0", 16, |each| {
        format!(
            "for (int i = 0; i < n; i++) t *= p; {}",
            each("r = r * p + g#;")
        )
    });
    fits("vs_2_0", 16, |each| {
        format!("[branch] if (flag) {{ {} }}", each("r = r * p + g#;"))
    });
    fits("vs_2_0", 16, |each| {
        format!(
            "for (int i = 0; i < n; i++) {{ {} }}",
            each("r = max(r * p, g#);")
        )
    });
}
