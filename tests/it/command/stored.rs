//! Files of each stored format. Those in `tests/it/stored` are never edited: every later release
//! opens them.

use std::fs;
use std::path::Path;

use hlslc::{Pack, PackError, PackReader, Workbench};

use super::{Project, assert_has, value_in};

const VALUES: [(&str, f32); 4] = [
    ("out/a_10.dxbc", 10.0),
    ("out/a_15.dxbc", 15.0),
    ("out/a_20.dxbc", 20.0),
    ("out/ps_4_0.dxbc", 77.0),
];

/// A copy of the files of one version.
fn stored(version: &str) -> Project {
    fn copy(from: &Path, to: &Path) {
        if from.is_file() {
            fs::copy(from, to).unwrap();
            return;
        }
        fs::create_dir_all(to).unwrap();
        for entry in fs::read_dir(from).unwrap() {
            let entry = entry.unwrap();
            copy(&entry.path(), &to.join(entry.file_name()));
        }
    }
    let project = Project::new(&[]);
    copy(
        &Path::new(env!("CARGO_MANIFEST_DIR"))
            .join("tests/it/stored")
            .join(version),
        &project.path(""),
    );
    project
}

impl Project {
    fn with_version(&self, name: &str, from: &str, to: &str) {
        self.write(name, self.text(name).replacen(from, to, 1));
    }
}

#[test]
fn a_pack() {
    let project = stored("v1");
    let mut bytes = project.bytes("shaders.pack");
    let values: Vec<_> = Pack::parse(&bytes)
        .unwrap()
        .entries()
        .map(|(name, it)| (name, value_in(it)))
        .collect();
    assert_eq!(values, VALUES);

    bytes[8] = 9;
    assert_eq!(Pack::parse(&bytes).unwrap_err(), PackError::Version(9));
    project.write("later.pack", bytes);
    assert_has(
        &project.fail("pack list later.pack"),
        "the pack has version 9",
    );
}

#[test]
fn a_pack_of_either_version_through_the_reader() {
    for version in ["v1", "v2"] {
        let bytes = stored(version).bytes("shaders.pack");
        let reader = PackReader::new(&bytes).unwrap();
        let value = |name| (name, value_in(&reader.read(name).unwrap().unwrap()));
        let values: Vec<_> = reader.names().into_iter().map(value).collect();
        assert_eq!(values, VALUES);
    }
}

#[test]
fn a_job_list() {
    let project = stored("v1");
    project.with_version("list.jobs", "jobs 1", "jobs 2");
    assert_has(
        &project.fail("batch list.jobs"),
        "list.jobs(1,1): error: this is version 2 of the jobs format",
    );
    assert!(project.list("out").is_empty());

    project.with_version("list.jobs", "jobs 2", "jobs 1");
    project.succeed("batch list.jobs");
    assert_eq!(project.list("out").len(), VALUES.len());
    assert_eq!(VALUES.map(|(name, _)| (name, project.value(name))), VALUES);
}

#[test]
fn a_pipeline_and_every_name_that_one_could_hold() {
    let project = stored("v1");
    let line = "-T ps_5_0 -D TENS=4 -D ONES=2 a.hlsl --pipeline short.pipeline -Fo a.dxbc";
    project.succeed(line);
    assert_eq!(project.value("a.dxbc"), 42.0);
    Workbench::new()
        .pipeline(&project.text("names.txt"))
        .unwrap();

    project.with_version("short.pipeline", "pipeline 1", "pipeline 2");
    assert_has(&project.fail(line), "version 2 of the pipeline format");
}

/// These name every pass of a target. A release that requires one more has to supply it for them.
#[test]
fn whole_pipelines() {
    let project = stored("v1");
    let targets = [
        ("ps_5_0", "ps_5_0"),
        ("ps_3_0", "ps_3_0"),
        ("ps_1_4", "ps_1_4"),
        ("spirv", "ps_5_0 -spirv"),
        ("spirv-d3d9", "ps_3_0 -spirv"),
    ];
    for (name, target) in targets {
        let line = format!("-T {target} -D TENS=0 -D ONES=1 a.hlsl -Fo");
        project.succeed(&format!("{line} stored --pipeline {name}.pipeline"));
        project.succeed(&format!("{line} usual"));
        assert_eq!(project.bytes("stored"), project.bytes("usual"), "{name}");
    }
}

#[test]
fn vsir_of_each_stage() {
    let old = stored("v1");
    let new = stored("v2");
    for name in [
        "allocated",
        "compute",
        "direct3d9",
        "doubles",
        "geometry",
        "hull",
        "lowered",
    ]
    .map(|it| format!("{it}.vsir"))
    {
        for project in [&old, &new] {
            let printed = project.succeed(&format!("opt {name}")).stdout;
            assert_eq!(printed, new.text(&name));
        }
    }
    let printed = new.succeed("opt widths.vsir").stdout;
    assert_eq!(printed, new.text("widths.vsir"));
    new.with_version("hull.vsir", "vsir 2", "vsir 3");
    assert_has(&new.fail("opt hull.vsir"), "version 3");
}

#[test]
fn a_target_refuses_the_widths_and_operations_that_it_lacks() {
    let project = stored("v2");
    let errors = project.fail("widths.vsir -Fo out");
    assert_has(&errors, "cannot express values of type half");
    assert_has(&errors, "cannot express values of type int64_t");
    assert_has(&errors, "cannot express the operation 'wave'");
    project.succeed("widths.vsir -spirv -fspv-target-env=vulkan1.1 -Fo out");
}

#[test]
fn a_cache_of_either_version() {
    for version in ["v1", "v2"] {
        let project = stored(version);
        project.write("cache/v9/00/entry", "of a later release");
        let verified = project.succeed("cache verify").stdout;
        assert_has(&verified, ": 1 entries");
        assert_has(&verified, "v9: this build does not read that version");
        assert_has(
            &project.succeed("cache prune 0").stdout,
            "removed 1 entries",
        );
        assert_eq!(project.text("cache/v9/00/entry"), "of a later release");
    }
}
