//! Faulty passes, which the command does not have, under the options that find them.

use std::sync::Arc;

use super::{Selection, Watching};
use crate::pass::Pass;
use crate::{NoIncludes, Options, Profile, Source, Workbench};

const SHADER: &str = "float scale;
    float main(float4 v : V) : SV_Target { return min(v.x, v.y) + v.z * v.w * scale; }";

/// A pass called `faulty` that makes another operation of each `fmin`.
fn replacing_fmin(replacement: &'static str) -> Pass {
    Pass::new("faulty", "", move |function| {
        for instruction in function.instructions() {
            if function.operation(instruction) == "fmin" {
                function.rewrite(instruction, replacement, function.operands(instruction));
            }
        }
    })
}

struct Failure {
    error: String,
    reproducer: String,
}

/// Compiles [`SHADER`] with `pass` after `generic`, checking the passes `checked`.
fn failure_with(pass: Pass, checked: &[&str]) -> Option<Failure> {
    let folder = tempfile::tempdir().unwrap();
    let watching = Watching {
        check: Selection(checked.iter().map(|&name| name.into()).collect()),
        reproducers: Some(folder.path().into()),
        ..Watching::default()
    };
    let workbench = Workbench::new().pass(pass);
    let workbench = workbench.insert_after("generic", "faulty").unwrap();
    let options = Options::new(Profile::parse("ps_5_0").unwrap())
        .workbench(Arc::new(watching).attach(workbench).into());
    let source = Source::new("a.hlsl", SHADER.as_bytes());
    let error = crate::compile(source, &options, &mut NoIncludes).err()?;
    let error = error.to_string();

    let mut files = std::fs::read_dir(&folder).unwrap();
    let path = files.next().unwrap().unwrap().path();
    assert!(error.contains(path.to_str().unwrap()), "{error}");
    let running = std::env::args().next().unwrap();
    assert!(error.contains(&format!("`{running} opt ")), "{error}");
    let reproducer = std::fs::read_to_string(path).unwrap();
    Some(Failure { error, reproducer })
}

#[test]
fn checking_names_the_pass_that_changes_a_result() {
    let Failure { error, reproducer } = failure_with(replacing_fmin("fmax"), &["all"]).unwrap();
    assert!(
        error.contains("'faulty': it changes a result: SV_TARGET0.x"),
        "{error}"
    );
    assert!(reproducer.starts_with("// passes: faulty"), "{reproducer}");
    assert!(reproducer.contains("fmin"), "{reproducer}");
}

#[test]
fn only_the_listed_passes_are_checked() {
    assert!(failure_with(replacing_fmin("fmax"), &["dce", "faulty"]).is_some());
    assert!(failure_with(replacing_fmin("fmax"), &["dce"]).is_none());
}

#[test]
fn a_pass_that_declares_that_it_changes_results_is_not_checked() {
    let mut pass = replacing_fmin("fmax");
    pass.listed = pass.listed.changes_results();
    assert!(failure_with(pass, &["all"]).is_none());
}

#[test]
fn a_broken_rule_or_a_panic_leaves_the_program_as_the_pass_found_it() {
    let panicking = Pass::new("faulty", "", |_| panic!("no luck"));
    for pass in [replacing_fmin("iadd"), panicking] {
        let Failure { error, reproducer } = failure_with(pass, &[]).unwrap();
        assert!(error.contains("in the pass 'faulty'"), "{error}");
        let program = hlslc_vsir::text::parse(&reproducer).unwrap();
        assert!(program.to_string().contains("fmin"));
    }
}
