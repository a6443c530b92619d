//! The cache of `hlslc batch`: what it notices, what it survives, and how large it grows.

use std::time::SystemTime;

use super::{Project, SHADER, assert_has};

const JOB: &str = "-T ps_5_0 -I lib src/a.hlsl -Fo a.bin";

fn project() -> Project {
    Project::new(&[
        ("src/a.hlsl", &format!("#include \"value.h\"\n{SHADER}")),
        ("lib/value.h", "#define VALUE 1"),
        ("all.jobs", JOB),
    ])
}

/// Where the job's result came from, and what the shader returns.
#[derive(Debug, PartialEq)]
enum Built {
    Compiled(f32),
    Cached(f32),
}
use Built::{Cached, Compiled};

#[track_caller]
fn build(project: &Project) -> Built {
    let summary = project.succeed("batch all.jobs").stdout;
    let value = project.value("a.bin");
    if summary.contains("1 cached") {
        Cached(value)
    } else {
        Compiled(value)
    }
}

fn entries(project: &Project) -> Vec<String> {
    let mut entries = Vec::new();
    for shelf in project.list("cache/v2") {
        let shelf = format!("cache/v2/{shelf}");
        entries.extend(
            project
                .list(&shelf)
                .iter()
                .map(|name| format!("{shelf}/{name}")),
        );
    }
    entries
}

/// What `hlslc cache` says that the cache takes.
fn reported_bytes(project: &Project) -> u64 {
    let report = project.succeed("cache").stdout;
    let (before, _) = report.split_once(" bytes").unwrap();
    before.rsplit(' ').next().unwrap().parse().unwrap()
}

#[test]
fn content_decides_and_time_does_not() {
    let project = project();
    assert_eq!(build(&project), Compiled(1.0));
    assert_eq!(build(&project), Cached(1.0));
    let time = project.time("lib/value.h");
    project.write("lib/value.h", "#define VALUE 2");
    project.set_time("lib/value.h", time);
    assert_eq!(build(&project), Compiled(2.0));
    project.write("lib/value.h", "#define VALUE 1");
    assert_eq!(build(&project), Cached(1.0));
    project.write("src/a.hlsl", SHADER.replace("VALUE", "7"));
    assert_eq!(build(&project), Compiled(7.0));
    project.write("all.jobs", format!("{JOB} -Od"));
    assert_eq!(build(&project), Compiled(7.0));
}

#[test]
fn the_passes_count() {
    let project = project();
    build(&project);
    for summary in ["1 compiled", "1 cached"] {
        assert_has(
            &project.succeed("batch --passes dce all.jobs").stdout,
            summary,
        );
    }
    for _ in 0..2 {
        assert_has(
            &project.succeed("batch --verify all.jobs").stdout,
            "1 compiled",
        );
    }
}

#[test]
fn a_file_that_shadows_an_include_is_noticed() {
    let project = project();
    build(&project);
    project.write("src/VALUE.h", "#define VALUE 3");
    assert_eq!(build(&project), Compiled(3.0));
}

#[test]
fn a_job_keeps_its_last_four_results_through_any_number_of_comments() {
    let project = project();
    let build_with = |text: String| {
        project.write("lib/value.h", text);
        build(&project)
    };
    for value in 1..=5 {
        build_with(format!("#define VALUE {value}"));
    }
    let mut sizes = Vec::new();
    for comment in 10..30 {
        assert_eq!(
            build_with(format!("#define VALUE 5 // {comment}")),
            Cached(5.0)
        );
        sizes.push(project.bytes(&entries(&project)[0]).len());
    }
    assert_eq!(sizes[..10].iter().max(), sizes[10..].iter().max());
    assert_eq!(build_with("#define VALUE 2".into()), Cached(2.0));
    assert_eq!(build_with("#define VALUE 1".into()), Compiled(1.0));
}

#[test]
fn warnings_are_replayed() {
    let project = project();
    project.write(
        "lib/value.h",
        "#pragma message(\"hello\")\n#define VALUE 1 / 0.0",
    );
    let cold = project.succeed("batch all.jobs");
    let warm = project.succeed("batch all.jobs");
    assert_has(&cold.stderr, "warning X4008");
    assert_has(&warm.stdout, "1 cached");
    assert_eq!(warm.stderr, cold.stderr);
}

#[test]
fn only_a_wrong_output_is_rewritten() {
    let project = project();
    build(&project);
    project.set_time("a.bin", SystemTime::UNIX_EPOCH);
    project.succeed("batch --no-cache all.jobs");
    assert_eq!(project.time("a.bin"), SystemTime::UNIX_EPOCH);

    project.write("a.bin", vec![0; project.bytes("a.bin").len()]);
    project.write(".hlslc-killed.tmp", "half");
    assert_eq!(build(&project), Cached(1.0));
    assert_eq!(
        project.list("."),
        ["a.bin", "all.jobs", "cache", "lib", "src"]
    );
}

#[test]
fn damage_costs_a_compile() {
    let project = project();
    build(&project);
    let entry = entries(&project).remove(0);
    let sound = project.bytes(&entry);
    let mut flipped = sound.clone();
    flipped[sound.len() / 2] ^= 1;
    for damaged in [&flipped[..], &sound[..sound.len() / 2], b""] {
        project.write(&entry, damaged);
        assert_eq!(build(&project), Compiled(1.0));
        assert_eq!(build(&project), Cached(1.0));
    }
    project.succeed("cache verify");
    project.write(&entry, flipped);
    let run = project.run("cache verify");
    assert_eq!(run.status, Some(1));
    assert_has(&run.stdout, "removed 1 damaged entries");
}

#[test]
fn a_torn_record_spoils_no_earlier_one() {
    let project = project();
    build(&project);
    project.write("lib/value.h", "#define VALUE 2");
    build(&project);
    let entry = entries(&project).remove(0);
    let whole = project.bytes(&entry);
    project.write(&entry, &whole[..whole.len() - 300]);

    project.write("lib/value.h", "#define VALUE 1 // again");
    assert_eq!(build(&project), Cached(1.0));
    project.succeed("cache verify");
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
    let old = entries(&project).remove(0);
    project.set_time(&old, SystemTime::UNIX_EPOCH);
    project.write("all.jobs", format!("{JOB} -D OTHER"));
    build(&project);
    project.write("cache/v2/00/notes.txt", "mine");
    assert_has(&project.succeed("cache").stdout, ": 2 entries");

    let prune = format!("cache prune {}", reported_bytes(&project) - 1);
    assert_has(&project.succeed(&prune).stdout, ": 1 entries");
    assert!(!project.path(&old).exists());
    assert_eq!(build(&project), Cached(1.0));
    project.succeed("cache prune 0");
    assert_eq!(project.text("cache/v2/00/notes.txt"), "mine");
}

#[cfg(unix)]
#[test]
fn the_reported_size_is_what_du_finds() {
    let project = Project::new(&[
        ("a.hlsl", SHADER),
        ("all.jobs", "-T ps_5_0 -D VALUE={1..20} a.hlsl"),
    ]);
    project.succeed("batch all.jobs");
    let du = super::Run::of(&mut project.command("du", "-sk cache")).stdout;
    let kibibytes: u64 = du.split_whitespace().next().unwrap().parse().unwrap();
    assert_eq!(reported_bytes(&project).div_ceil(1024), kibibytes);
}

#[test]
fn processes_keep_the_cache_under_its_limit() {
    const LIMIT: u64 = 400 << 10;
    let project = Project::new(&[
        ("a.hlsl", SHADER),
        ("all.jobs", "-T ps_5_0 -D VALUE={1..240} a.hlsl"),
        ("last.jobs", "-T ps_5_0 -D VALUE={241..250} a.hlsl"),
    ]);
    // A count that makes no sense is taken anew.
    project.write("cache/v2/size", "nonsense that is longer than any count");
    std::thread::scope(|scope| {
        for shard in 1..=3 {
            let project = &project;
            let line = format!("batch -j 1 --cache-size {LIMIT} --shard {shard}/3 all.jobs");
            scope.spawn(move || project.succeed(&line));
        }
    });
    assert!((LIMIT / 2..=LIMIT).contains(&reported_bytes(&project)));

    let run_last = || {
        let mut command = project.command(env!("CARGO_BIN_EXE_hlslc"), "batch last.jobs");
        super::Run::of(command.env("HLSLC_CACHE_SIZE", "200K")).stdout
    };
    assert_has(&run_last(), "10 compiled");
    assert_has(&run_last(), "10 cached");
    assert!(reported_bytes(&project) <= 200 << 10);
}

#[test]
fn a_cache_with_no_room_stores_nothing() {
    let project = project();
    assert_eq!(project.succeed("batch --cache-size 0 all.jobs").stderr, "");
    assert_eq!(entries(&project), [""; 0]);
}
