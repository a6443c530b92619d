//! The cache of `hlslc batch`.

use std::fs::{self, File};
use std::time::SystemTime;

use super::{Project, SHADER, assert_has};

fn project() -> Project {
    Project::new(&[
        ("src/a.hlsl", &format!("#include \"value.h\"\n{SHADER}")),
        ("lib/value.h", "#define VALUE 1"),
        ("all.jobs", "-T ps_5_0 -I lib src/a.hlsl -Fo a.bin"),
    ])
}

/// Whether the job came from the cache, and what it returns.
#[track_caller]
fn build(project: &Project) -> (bool, f32) {
    (
        project
            .succeed("batch all.jobs")
            .stdout
            .contains("1 cached"),
        project.value("a.bin"),
    )
}

fn only_entry(project: &Project) -> String {
    let shelf = format!("cache/v1/{}", project.list("cache/v1")[0]);
    format!("{shelf}/{}", project.list(&shelf)[0])
}

#[test]
fn content_decides_and_time_does_not() {
    let project = project();
    assert_eq!(
        [build(&project), build(&project)],
        [(false, 1.0), (true, 1.0)]
    );
    let time = fs::metadata(project.path("lib/value.h"))
        .unwrap()
        .modified()
        .unwrap();
    project.write("lib/value.h", "#define VALUE 2");
    File::options()
        .write(true)
        .open(project.path("lib/value.h"))
        .unwrap()
        .set_modified(time)
        .unwrap();
    assert_eq!(build(&project), (false, 2.0));
    project.write("lib/value.h", "#define VALUE 1");
    assert_eq!(build(&project), (true, 1.0));
    project.write("all.jobs", "-T ps_5_0 -I lib src/a.hlsl -Fo a.bin -Od");
    assert_eq!(build(&project), (false, 1.0));
}

#[test]
fn a_file_that_shadows_an_include_is_noticed() {
    let project = project();
    build(&project);
    project.write("src/VALUE.h", "#define VALUE 3");
    assert_eq!(build(&project), (false, 3.0));
}

#[test]
fn warnings_are_replayed() {
    let project = project();
    project.write(
        "lib/value.h",
        "#pragma message(\"hello\")\n#define VALUE float4(1, 2, 3, 4).xyzw + (float)float2(0, 0) / 0.0",
    );
    let (cold, warm) = (
        project.succeed("batch all.jobs"),
        project.succeed("batch all.jobs"),
    );
    assert_has(&cold.stderr, "warning X4008");
    assert_has(&warm.stdout, "1 cached");
    assert_eq!(warm.stderr, cold.stderr);
}

#[test]
fn only_a_wrong_output_is_rewritten() {
    let project = project();
    build(&project);
    File::options()
        .write(true)
        .open(project.path("a.bin"))
        .unwrap()
        .set_modified(SystemTime::UNIX_EPOCH)
        .unwrap();
    project.succeed("batch --no-cache all.jobs");
    assert_eq!(
        fs::metadata(project.path("a.bin"))
            .unwrap()
            .modified()
            .unwrap(),
        SystemTime::UNIX_EPOCH
    );
    project.write("a.bin", vec![0; project.bytes("a.bin").len()]);
    project.write(".hlslc-killed.tmp", "half");
    assert_eq!(build(&project), (true, 1.0));
    assert_eq!(
        project.list("."),
        ["a.bin", "all.jobs", "cache", "lib", "src"]
    );
}

#[test]
fn damage_costs_a_compile() {
    let project = project();
    build(&project);
    let entry = only_entry(&project);
    let sound = project.bytes(&entry);
    let mut flipped = sound.clone();
    flipped[sound.len() / 2] ^= 1;
    for damaged in [&flipped[..], &sound[..sound.len() / 2], b""] {
        project.write(&entry, damaged);
        assert_eq!(
            [build(&project), build(&project)],
            [(false, 1.0), (true, 1.0)]
        );
    }
    project.succeed("cache verify");
    project.write(&entry, flipped);
    let run = project.run("cache verify");
    assert!(
        run.status == Some(1) && run.stdout.starts_with("removed 1 damaged entries"),
        "{}",
        run.stdout
    );
}

#[test]
fn a_cache_that_cannot_be_written_is_only_noted() {
    let project = project();
    project.write("cache", "a file, not a folder");
    assert_has(
        &project.succeed("batch all.jobs").stderr,
        "could not be cached",
    );
    assert_eq!(project.value("a.bin"), 1.0);
}

#[test]
fn pruning_takes_the_oldest_and_nothing_foreign() {
    let project = project();
    build(&project);
    let old = only_entry(&project);
    File::options()
        .write(true)
        .open(project.path(&old))
        .unwrap()
        .set_modified(SystemTime::UNIX_EPOCH)
        .unwrap();
    project.write("all.jobs", "-T ps_5_0 -I lib src/a.hlsl -Fo a.bin -D OTHER");
    build(&project);
    project.write("cache/v1/00/notes.txt", "mine");
    assert_has(&project.succeed("cache").stdout, ": 2 entries");
    assert_has(
        &project
            .succeed(&format!("cache prune {}", project.bytes(&old).len()))
            .stdout,
        ": 1 entries",
    );
    assert_eq!(
        (project.path(&old).exists(), build(&project)),
        (false, (true, 1.0))
    );
    project.succeed("cache prune 0");
    assert_eq!(project.text("cache/v1/00/notes.txt"), "mine");
}
