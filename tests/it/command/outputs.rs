//! Outputs never destroy a file, and are never taken for up to date when they are not.

use super::{Project, SHADER, assert_has};

const SOURCE: &str = "#include \"v.h\"\nfloat4 main() : SV_Target { return VALUE; }\n";
const INPUTS: [(&str, &str); 6] = [
    ("a.hlsl", SOURCE),
    ("v.h", "#define VALUE 1\n"),
    ("more.rsp", "\n"),
    ("own.passes", "sm4"),
    ("note", "mine"),
    ("all.jobs", "-T ps_5_0 a.hlsl -setprivate note -Fo a.bin"),
];

#[track_caller]
fn assert_refused(project: &Project, line: &str, reason: &str) {
    assert_has(&project.fail(line), reason);
    for (name, text) in INPUTS {
        assert_eq!(project.text(name), text, "{line}");
    }
}

#[test]
fn no_output_of_a_compile_replaces_an_input() {
    let project = Project::new(&INPUTS);
    let compile = "-T ps_5_0 a.hlsl @more.rsp --pipeline own.passes -setprivate note";
    for option in [
        "-Fo",
        "-Fc",
        "-Fx",
        "-Fh",
        "-Fe",
        "-Fd",
        "-getprivate",
        "-MT t -MF",
        "--trace",
        "--report",
    ] {
        for input in [
            "a.hlsl",
            "./v.h",
            "more.rsp",
            "own.passes",
            "nowhere/../note",
        ] {
            assert_refused(
                &project,
                &format!("{compile} {option} {input}"),
                "is also a source",
            );
        }
    }
    assert_refused(
        &project,
        "-T ps_5_0 -E absent a.hlsl -Fe v.h",
        "is also a source",
    );
    assert_refused(&project, "-T ps_9_9 a.hlsl -Fe v.h", "is also a source");
    assert_refused(&project, "-P v.h a.hlsl", "is also a source");
    assert_refused(
        &project,
        "-T ps_5_0 a.hlsl -Fo x -Fh ./x",
        "named for two outputs",
    );
    assert_refused(
        &project,
        "-T ps_5_0 a.hlsl -Fo x --trace x",
        "named for two outputs",
    );
    assert_eq!(project.list(".").len(), INPUTS.len());
}

#[test]
fn no_output_of_a_batch_replaces_an_input() {
    let project = Project::new(&INPUTS);
    for option in [
        "--json",
        "--pack",
        "--stamp",
        "--stamp done --depfile",
        "--trace",
        "--report",
    ] {
        for (input, _) in INPUTS {
            let line = format!("batch @more.rsp --pipeline own.passes all.jobs {option} {input}");
            assert_refused(&project, &line, "is also a source");
        }
    }
    assert_refused(
        &project,
        "batch all.jobs --stamp x --json x",
        "named for two outputs",
    );
    assert_refused(
        &project,
        "batch all.jobs --stamp a.bin",
        "and of the command itself",
    );
}

#[test]
fn a_job_does_not_replace_what_a_later_job_reads() {
    let project = Project::new(&INPUTS);
    // The larger source is compiled first.
    project.write("b.hlsl", SHADER.to_owned() + &" ".repeat(1000));
    for output in [
        "-Fo a.hlsl",
        "-Fh v.h",
        "-Fe v.h",
        "--nvsp v.h",
        "-Fo two.jobs",
        "-Fo new/../v.h",
    ] {
        project.write(
            "two.jobs",
            format!("-T ps_5_0 -D VALUE=2 b.hlsl {output}\n-T ps_5_0 a.hlsl"),
        );
        assert_refused(&project, "batch -j 1 two.jobs", "is also a source");
    }
}

#[test]
fn a_log_does_not_replace_an_include_that_the_compile_never_reached() {
    let project = Project::new(&INPUTS);
    project.write(
        "b.hlsl",
        "#include \"missing.h\"\n#error early\n#include <a.hlsl>\n",
    );
    project.write("b.jobs", "-T ps_5_0 b.hlsl");
    assert_refused(&project, "-T ps_5_0 b.hlsl -Fe v.h", "is also a source");
    assert_refused(&project, "batch b.jobs --json v.h", "is also a source");
}

#[test]
fn no_other_subcommand_replaces_an_input() {
    let project = Project::new(&INPUTS);
    assert_refused(
        &project,
        "vkd3d-compiler -p ps_5_0 a.hlsl -o a.hlsl",
        "is also a source",
    );
    assert_refused(
        &project,
        "vkd3d-compiler -E a.hlsl -o v.h",
        "is also a source",
    );
    project.succeed("-T ps_5_0 a.hlsl --emit vsir -Fo a.vsir");
    assert_refused(&project, "opt a.vsir -o a.vsir", "is also a source");
    assert_refused(
        &project,
        "opt a.vsir @more.rsp --trace more.rsp",
        "is also a source",
    );
    project.write("a.cfg", "a.hlsl -T ps");
    assert_refused(
        &project,
        "shadermake -p DXBC -c a.cfg -o . -b --outputExt .hlsl",
        "is also a source",
    );
    assert_refused(
        &project,
        "shadermake -p DXBC -c a.cfg -o . -b --outputExt .cfg",
        "is also a source",
    );
    project.succeed("batch all.jobs --pack a.bin");
    assert_refused(&project, "pack extract a.bin", "is also a source");
    assert_refused(&project, "pack merge a.bin -o ./a.bin", "is also a source");
}

#[test]
fn any_number_of_outputs_may_be_the_null_device() {
    let project = Project::new(&INPUTS);
    project.write("all.jobs", "-T ps_{4,5}_0 a.hlsl -Fo NUL -Fh /dev/null -MD");
    project.succeed("-T ps_5_0 a.hlsl -Fo nul -Fc NUL -Fe /dev/null -MD");
    project.succeed("batch --no-cache all.jobs --json /dev/null --stamp NUL");
    assert_eq!(project.list(".").len(), INPUTS.len());
}

#[cfg(unix)]
mod unix {
    use std::fs::{self, File};
    use std::io::Write;
    use std::os::unix::fs::{PermissionsExt, symlink};
    use std::process::Stdio;

    use super::*;

    #[test]
    fn links_do_not_disguise_a_file() {
        let project = Project::new(&INPUTS);
        fs::hard_link(project.path("v.h"), project.path("hard")).unwrap();
        fs::create_dir(project.path("out")).unwrap();
        for (target, link) in [
            ("a.hlsl", "soft"),
            (".", "here"),
            ("out", "also"),
            ("x", "dangling"),
        ] {
            symlink(target, project.path(link)).unwrap();
        }
        for output in ["soft", "hard", "here/here/v.h"] {
            assert_refused(
                &project,
                &format!("-T ps_5_0 a.hlsl -Fo {output}"),
                "is also a source",
            );
        }
        assert_refused(&project, "-T ps_5_0 soft -Fo a.hlsl", "is also a source");
        assert_refused(
            &project,
            "-T ps_5_0 a.hlsl -Fo dangling -Fh x",
            "named for two outputs",
        );
        project.write(
            "two.jobs",
            "-T ps_5_0 a.hlsl -Fo out/new/x\n-T ps_4_0 a.hlsl -Fo also/new/x",
        );
        assert_refused(&project, "batch two.jobs", "two jobs write");
    }

    #[test]
    fn an_output_keeps_its_mode_and_the_link_to_it() {
        let project = Project::new(&INPUTS);
        symlink("real.bin", project.path("a.bin")).unwrap();
        for line in ["-T ps_5_0 a.hlsl -Fo a.bin", "batch all.jobs"] {
            project.write("real.bin", "old");
            fs::set_permissions(project.path("real.bin"), fs::Permissions::from_mode(0o750))
                .unwrap();
            project.succeed(line);
            assert_eq!(
                fs::metadata(project.path("real.bin"))
                    .unwrap()
                    .permissions()
                    .mode()
                    & 0o777,
                0o750
            );
            assert_eq!(project.value("real.bin"), 1.0);
        }
    }

    #[test]
    fn a_redirected_log_keeps_what_comes_before_and_after() {
        let project = Project::new(&INPUTS);
        symlink("/dev/stdout", project.path("out")).unwrap();
        for output in ["/dev/stdout", "out", "log"] {
            let mut log = File::create(project.path("log")).unwrap();
            log.write_all(b"before\n").unwrap();
            let mut command = project.command(
                env!("CARGO_BIN_EXE_hlslc"),
                &format!("-T ps_5_0 a.hlsl -Fc {output}"),
            );
            assert!(
                command
                    .stdout(log.try_clone().unwrap())
                    .status()
                    .unwrap()
                    .success()
            );
            log.write_all(b"after\n").unwrap();
            let listing = project.succeed("-T ps_5_0 a.hlsl").stdout;
            assert_eq!(project.text("log"), format!("before\n{listing}after\n"));
        }
    }

    #[test]
    fn an_edit_during_a_run_is_newer_than_its_outputs() {
        for (line, target) in [
            ("batch --no-cache --stamp done all.jobs", "done"),
            ("-T ps_5_0 a.hlsl -Fo o", "o"),
        ] {
            let project = Project::new(&INPUTS);
            // The compile waits at the pipe, after it has read v.h.
            project.write("a.hlsl", format!("{SOURCE}#include \"pipe\"\n"));
            project.make_pipe("pipe");
            let mut command = project.command(env!("CARGO_BIN_EXE_hlslc"), line);
            let mut child = command
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .spawn()
                .unwrap();
            let pipe = File::options()
                .write(true)
                .open(project.path("pipe"))
                .unwrap();
            project.write("v.h", "#define VALUE 2\n");
            drop(pipe);
            assert!(child.wait().unwrap().success());
            assert!(project.time(target) < project.time("v.h"), "{line}");
        }
    }
}
