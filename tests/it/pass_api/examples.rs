//! The passes in `examples/`.

// Each example also has a `main`, which nothing here calls.
#[allow(dead_code)]
#[path = "../../../examples/peel_loop.rs"]
mod peel_loop;
#[allow(dead_code)]
#[path = "../../../examples/report_nans.rs"]
mod report_nans;
#[allow(dead_code)]
#[path = "../../../examples/specialise.rs"]
mod specialise;

use hlslc::Workbench;

use super::{assert_becomes, compile, listing, pixel_shader};

#[test]
fn a_uniform_that_is_set_takes_its_branch_away() {
    let shader = |fog: &str| {
        let body = "if (useFog) v = exp2(v); return v * tint;";
        format!("float4 tint; {fog}; {}", pixel_shader(body))
    };
    for profile in ["ps_5_0", "ps_3_0", "ps_4_0_level_9_1"] {
        let workbench = Workbench::new().pass(specialise::pass());
        let workbench = workbench
            .insert_after("inline", "set-uniform<useFog=0, absent=1>")
            .unwrap();
        let constant = shader("static const bool useFog = false");
        let output = assert_becomes(profile, &shader("bool useFog"), workbench, &constant);
        assert!(!listing(&output).contains("exp "), "{profile}");
    }
}

#[test]
fn nans_are_counted_where_the_profile_has_uavs() {
    let workbench = || {
        let workbench = Workbench::new().pass(report_nans::pass());
        workbench.insert_after("generic", "report-nans").unwrap()
    };
    let value = "float r = v.x < 0.5 ? asfloat(0x7fc00000) : v.y;";
    let before = pixel_shader(&format!("{value} return r;"));
    let counting = pixel_shader(&format!(
        "{value} if (v.x < 0.5) nans.InterlockedAdd(0, 1); return r;"
    ));
    assert_becomes(
        "ps_5_0",
        &before,
        workbench(),
        &format!("RWByteAddressBuffer nans; {counting}"),
    );

    let old = compile("ps_3_0", &pixel_shader("return v;"), workbench()).unwrap();
    assert_eq!(
        old.warnings[0].message,
        "no report of NaNs: ps_3_0 has no such resource, input or output"
    );
}

#[test]
fn a_peeled_loop_has_its_body_twice_and_computes_the_same() {
    let source = pixel_shader(
        "float r = v.x;
        [loop] for (int i = 0; i < v.y * 5; i++) {
            r = sqrt(r + 2);
            if (r > 1.7) continue;
            if (r < v.z) break;
            r += v.w;
        }
        [loop] for (int j = 0; j < v.z * 3; j++) r += r;
        return r;",
    );
    for profile in ["ps_5_0", "ps_3_0"] {
        let workbench = Workbench::new().pass(peel_loop::pass());
        let workbench = workbench.insert_after("generic", "peel, generic").unwrap();
        let code = listing(&assert_becomes(profile, &source, workbench, &source));
        let count = |words: [&str; 2]| {
            words
                .map(|word| code.matches(word).count())
                .iter()
                .sum::<usize>()
        };
        assert_eq!(
            [count(["sqrt ", "rsq "]), count(["endloop", "endrep"])],
            [2, 2],
            "{code}"
        );
    }
}
