//! Batches that go on until they are stopped: `--watch`, and signals.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Lines};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, ChildStdout, Command, ExitStatus, Stdio};
use std::time::UNIX_EPOCH;

use super::{Project, SHADER, assert_has};

/// A batch in the background, which is killed if a test fails.
struct Running {
    child: Child,
    summaries: Lines<BufReader<ChildStdout>>,
}

impl Running {
    fn start(project: &Project, line: &str) -> Self {
        let mut command = project.command(env!("CARGO_BIN_EXE_hlslc"), line);
        command.stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = command.spawn().unwrap();
        let summaries = BufReader::new(child.stdout.take().unwrap()).lines();
        Self { child, summaries }
    }

    /// Waits for the end of a run.
    fn summary(&mut self) -> String {
        self.summaries.next().unwrap().unwrap()
    }

    /// Waits for a run that succeeds. One that saw a file half written may come first.
    fn success(&mut self) {
        while !self.summary().contains("0 failed") {}
    }

    fn signal(&mut self, name: &str) -> ExitStatus {
        let kill = format!("kill -{name} {}", self.child.id());
        Command::new("sh").args(["-c", &kill]).status().unwrap();
        self.child.wait().unwrap()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.child.kill().unwrap();
        self.child.wait().unwrap();
    }
}

fn project() -> Project {
    Project::new(&[
        ("a.hlsl", &format!("#include \"lib/value.h\"\n{SHADER}")),
        ("all.jobs", "-T ps_5_0 a.hlsl -Fo a.bin"),
    ])
}

/// Every version of the file has one size and one time.
fn write_value(project: &Project, name: &str, value: u8) {
    project.write(name, format!("#define VALUE {value}"));
    project.set_time(name, UNIX_EPOCH);
}

#[test]
fn a_watch_rebuilds_until_it_is_interrupted() {
    let project = project();
    let mut watch = Running::start(&project, "batch --watch all.jobs");
    assert_has(&watch.summary(), "1 failed");

    // The missing file appears, in a folder that was missing too. Then an editor renames over it.
    for value in [1, 2] {
        write_value(&project, "next", value);
        fs::create_dir_all(project.path("lib")).unwrap();
        fs::rename(project.path("next"), project.path("lib/value.h")).unwrap();
        watch.success();
        assert_eq!(project.value("a.bin"), f32::from(value));
    }
    write_value(&project, "lib/value.h", 3);
    watch.success();
    assert_eq!(project.value("a.bin"), 3.0);
    assert_eq!(watch.signal("INT").code(), Some(130));
}

#[test]
fn sigterm_waits_for_no_job_and_leaves_nothing_partial() {
    const SIGTERM: i32 = 15;
    let project = project();
    project.write("lib/value.h", "#include \"pipe\"");
    project.write("a.bin", "old");
    project.make_pipe("pipe");
    let mut batch = Running::start(&project, "batch --no-cache all.jobs --stamp done");
    // This returns once the job reads from the pipe, where it then waits for ever.
    let _pipe = File::options()
        .write(true)
        .open(project.path("pipe"))
        .unwrap();
    assert_eq!(batch.signal("TERM").signal(), Some(SIGTERM));
    assert_eq!(project.text("a.bin"), "old");
    assert_eq!(
        project.list("."),
        ["a.bin", "a.hlsl", "all.jobs", "lib", "pipe"]
    );
}

#[test]
fn sigterm_removes_a_file_that_is_being_written() {
    let project = project();
    project.write("lib/value.h", "#define VALUE 1");
    project.write("all.jobs", "-T ps_5_0 a.hlsl -Fo out/a.bin -Fc pipe");
    project.make_pipe("pipe");
    // The binary waits under its temporary name while the listing waits for a reader.
    let mut batch = Running::start(&project, "batch --no-cache all.jobs");
    while project.list("out").is_empty() {
        assert_eq!(batch.child.try_wait().unwrap(), None);
        std::thread::yield_now();
    }
    batch.signal("TERM");
    assert_eq!(project.list("out"), [""; 0]);
}
