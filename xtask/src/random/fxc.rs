//! Microsoft's compiler, kept running because it takes long to start. DXC is driven in the same way.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::Duration;

use anyhow::{Context, ensure};
use tempfile::TempDir;

use super::build::Build;

/// A named pipe, since a program under Wine cannot open its standard input by name.
const JOBS: &str = "jobs";
const BINARY: &str = "random.bin";
/// A compile that takes longer is taken to hang.
const COMPILE_TIMEOUT: Duration = Duration::from_secs(60);
/// The program may keep each file that it has read, so a new one is started after this many.
const COMPILES_PER_PROCESS: u32 = 4000;

/// What FXC made of a shader.
pub enum Answer {
    Binary(Vec<u8>),
    /// The first error's number, or 0 if it has none, and its text.
    Refusal(u16, String),
    /// It crashed or hung.
    Crash,
}

/// A program that, run with `--jobs FILE`, takes FXC's options for one compile from each line and
/// answers with a line.
pub struct Fxc {
    program: PathBuf,
    /// A pixel shader's profile that the program has.
    profile: &'static str,
    running: Option<Process>,
}

struct Process {
    child: Child,
    folder: TempDir,
    jobs: File,
    answers: Receiver<Vec<u8>>,
    compiles: u32,
}

impl Process {
    fn start(program: &Path) -> anyhow::Result<Self> {
        let folder = tempfile::tempdir()?;
        let path = folder.path().join(JOBS);
        let status = Command::new("mkfifo")
            .arg(&path)
            .status()
            .context("cannot run mkfifo")?;
        ensure!(status.success(), "mkfifo failed");
        // With both ends open here, opening never waits for the other side.
        let jobs = File::options().read(true).write(true).open(path)?;
        let mut command = Command::new(std::path::absolute(program)?);
        command.args(["--jobs", JOBS]).current_dir(&folder);
        command
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::null());
        let mut child = command
            .spawn()
            .with_context(|| format!("cannot run {}", program.display()))?;
        let lines = BufReader::new(child.stdout.take().context("no pipe from FXC")?).split(b'\n');
        let (sender, answers) = mpsc::channel();
        thread::spawn(move || {
            for line in lines.map_while(Result::ok) {
                if sender.send(line).is_err() {
                    break;
                }
            }
        });
        Ok(Self {
            child,
            folder,
            jobs,
            answers,
            compiles: 0,
        })
    }

    fn compile(&mut self, text: &str, options: &str) -> anyhow::Result<Answer> {
        let binary = self.folder.path().join(BINARY);
        fs::write(&binary, [])?;
        // The program may cache files by name, so each compile gets a new one.
        self.compiles += 1;
        let name = format!("{}.hlsl", self.compiles);
        fs::write(self.folder.path().join(&name), text)?;
        self.jobs
            .write_all(format!("{options} {name} -Fo {BINARY}\n").as_bytes())?;
        // After a crash Wine prints its report where the answer would be.
        let is_answer =
            |line: &Vec<u8>| line.starts_with(format!("{}\t", self.compiles).as_bytes());
        let Some(line) = self
            .answers
            .recv_timeout(COMPILE_TIMEOUT)
            .ok()
            .filter(is_answer)
        else {
            return Ok(Answer::Crash);
        };
        fs::remove_file(self.folder.path().join(name))?;
        let bytes = fs::read(binary)?;
        Ok(if bytes.is_empty() {
            refusal(&String::from_utf8_lossy(&line))
        } else {
            Answer::Binary(bytes)
        })
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // Both fail only if it has already ended.
        self.child.kill().ok();
        self.child.wait().ok();
    }
}

/// Reads a line that ends in a tab and an error, as in `error X3004: undeclared identifier`.
fn refusal(line: &str) -> Answer {
    let error = line.rsplit('\t').next().unwrap_or_default().trim();
    let code = error
        .strip_prefix("error X")
        .and_then(|rest| rest.split_once(':')?.0.parse().ok());
    Answer::Refusal(code.unwrap_or(0), error.to_owned())
}

impl Fxc {
    pub fn new(program: &Path) -> Self {
        Self {
            program: program.to_owned(),
            profile: "ps_4_0",
            running: None,
        }
    }

    /// `program` takes DXC's options.
    pub fn dxc(program: &Path) -> Self {
        Self {
            profile: "ps_6_0",
            ..Self::new(program)
        }
    }

    pub fn compile(&mut self, text: &str, build: &Build) -> anyhow::Result<Answer> {
        self.compile_with(text, &build.command_line())
    }

    pub fn compile_with(&mut self, text: &str, options: &str) -> anyhow::Result<Answer> {
        let mut process = match self.running.take() {
            Some(process) => process,
            None => self.start()?,
        };
        let answer = process.compile(text, options)?;
        if !matches!(answer, Answer::Crash) && process.compiles < COMPILES_PER_PROCESS {
            self.running = Some(process);
        }
        Ok(answer)
    }

    /// Starts the program and checks that it works, so that a later crash can be blamed on the
    /// shader.
    fn start(&self) -> anyhow::Result<Process> {
        let mut process = Process::start(&self.program)?;
        let options = format!("-T {}", self.profile);
        let answer = process.compile("float4 main() : SV_Target { return 0; }", &options)?;
        ensure!(
            matches!(answer, Answer::Binary(_)),
            "{} does not compile a trivial shader",
            self.program.display()
        );
        Ok(process)
    }
}
