//! `--stats`, `--repeat`, `--time-passes=json` and `hlslc compare`.

use serde_json::Value;

use super::Project;

/// It has a loop that `unroll` takes, and gives a warning.
const SHADER: &str = "float4 main(float4 p : TEXCOORD) : SV_Target {
    float2 cut = p;
    for (int i = 0; i < 3; i++) p = p * p.yzwx + cut.x;
    return p;
}";
const EFFECT: &str = "#include \"a.hlsl\"
technique { pass { PixelShader = compile ps_2_0 main(); } pass { PixelShader = compile ps_3_0 main(); } }";
const LIST: &str = "-T ps_5_0 a.hlsl -Fc a.txt
-T ps_5_0 a.hlsl -spirv
-T ps_3_0 a.hlsl -Fc old.txt
-T fx_2_0 a.fx
-T vs_5_0 a.hlsl -E missing";

fn project() -> Project {
    Project::new(&[("a.hlsl", SHADER), ("a.fx", EFFECT), ("a.jobs", LIST)])
}

fn json(text: &str) -> Value {
    serde_json::from_str(text).unwrap_or_else(|error| panic!("{error}: {text}"))
}

/// The item of a JSON array with this name.
fn named<'a>(items: &'a Value, name: &str) -> &'a Value {
    let found = items
        .as_array()
        .unwrap()
        .iter()
        .find(|it| it["name"] == name);
    found.unwrap_or_else(|| panic!("no {name} in {items}"))
}

#[test]
fn stats_give_each_job_a_name_and_the_size_that_its_listing_has() {
    let project = project();
    // The second run would find every job in the cache.
    project.fail("batch a.jobs");
    project.fail("batch a.jobs --stats s.json");
    let jobs = &json(&project.text("s.json"))["jobs"];
    let size = |name| &named(jobs, name)["size"];
    for (job, listing) in [
        ("a.hlsl ps_5_0 main", "a.txt"),
        ("a.hlsl ps_3_0 main", "old.txt"),
    ] {
        let claim = format!(
            "pproximately {} instruction slots",
            size(job)["instructions"]
        );
        assert!(project.text(listing).contains(&claim), "{job}: {claim}");
        assert!(size(job)["registers"].as_u64() > Some(0), "{job}");
        assert_eq!(named(&named(jobs, job)["steps"], "lower")["runs"], 1);
    }
    let spirv = size("a.hlsl ps_5_0 main -spirv");
    assert!(spirv["instructions"].as_u64() > Some(0) && spirv["registers"].is_null());
    assert!(size("a.hlsl vs_5_0 missing").is_null());

    let effect = named(jobs, "a.fx fx_2_0 main");
    assert_eq!(named(&effect["steps"], "write-d3dbc")["runs"], 2);
    let one_shader = size("a.hlsl ps_3_0 main")["instructions"].as_u64();
    assert!(effect["size"]["instructions"].as_u64() > one_shader);
}

#[test]
fn the_size_of_dxil_is_that_of_its_listing() {
    let project = project();
    project.succeed("-T ps_6_0 a.hlsl -Fc a.txt --stats s.json");
    let listing = project.text("a.txt");
    let instructions = listing.lines().filter(|line| line.starts_with("  "));
    let size = &json(&project.text("s.json"))["jobs"][0]["size"];
    assert_eq!(size["instructions"], instructions.count());
    assert!(size["registers"].is_null());
}

#[test]
fn repeating_changes_no_count_and_repeats_no_message() {
    let project = project();
    for command in ["batch a.jobs", "-T ps_5_0 a.hlsl -Fo a.dxbc"] {
        let [once, thrice] = [1, 3].map(|count| {
            let run = project.run(&format!("{command} --stats s.json --repeat {count}"));
            let jobs = &json(&project.text("s.json"))["jobs"];
            let job = named(jobs, "a.hlsl ps_5_0 main");
            (
                run.stderr,
                job["size"].clone(),
                named(&job["steps"], "dce")["runs"].clone(),
            )
        });
        assert_eq!(once, thrice);
    }
}

#[test]
fn compare_says_what_a_pass_changed() {
    let project = project();
    project.succeed("-T ps_5_0 a.hlsl --stats with.json");
    project.succeed("-T ps_5_0 a.hlsl --stats without.json --disable-pass pack");
    let report = project
        .succeed("compare with.json without.json --report page.html")
        .stdout;
    let hurt = report
        .split_once("Most hurt: instructions")
        .expect(&report)
        .1;
    assert!(
        hurt.lines().nth(1).unwrap().ends_with("a.hlsl ps_5_0 main"),
        "{report}"
    );
    let pack = report.lines().find(|line| line.trim().starts_with("pack "));
    assert!(pack.expect(&report).ends_with("-100.00%"), "{report}");
    assert!(
        project
            .text("page.html")
            .contains("<th>ms before<th>ms after")
    );
}

#[test]
fn compare_refuses_what_it_cannot_read_and_keeps_its_inputs() {
    let project = project();
    project.succeed("-T ps_5_0 a.hlsl --stats a.json");
    project.succeed("-T ps_4_0 a.hlsl --stats other.json");
    let stats = project.text("a.json");
    assert!(
        project
            .fail("compare a.json a.hlsl")
            .contains("a.hlsl: this is not what --stats writes")
    );
    assert!(
        project
            .fail("compare a.json other.json")
            .contains("no job of one name")
    );
    project.fail("compare a.json a.json --report ./a.json");
    project.fail("-T ps_5_0 a.hlsl --stats a.hlsl");
    assert_eq!(
        [project.text("a.json"), project.text("a.hlsl")],
        [&stats, SHADER]
    );

    // As PowerShell saves what it redirects.
    let wide = "\u{feff}".encode_utf16().chain(stats.encode_utf16());
    project.write(
        "wide.json",
        wide.flat_map(u16::to_le_bytes).collect::<Vec<_>>(),
    );
    assert!(
        project
            .succeed("compare a.json wide.json")
            .stdout
            .starts_with("Jobs compared: 1")
    );
}

#[test]
fn times_as_json_are_all_of_standard_error_and_hold_the_diagnostics() {
    let project = project();
    for command in ["batch a.jobs --no-cache", "-T ps_5_0 a.hlsl"] {
        let summary = json(&project.run(&format!("{command} --time-passes=json")).stderr);
        assert!(
            summary["messages"].to_string().contains("warning X3206"),
            "{summary}"
        );
        assert_eq!(named(&summary["rows"], "dce")["kind"], "pass");
    }
}
