//! Microsoft's compiler as a second opinion, kept running because it takes long to start.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};

use anyhow::{Context, ensure};
use tempfile::TempDir;

use super::judge::{Build, Finding, OD, compare_binaries};

/// A named pipe, since a program under Wine cannot open its standard input by name.
const JOBS: &str = "jobs";

/// A program that, run with `--jobs FILE`, takes FXC's options for one compile from each line and answers with a line.
pub struct Fxc {
    program: PathBuf,
    folder: TempDir,
    jobs: File,
    compiles: u64,
    running: Option<(Child, BufReader<ChildStdout>)>,
}

impl Fxc {
    pub fn new(program: &Path) -> anyhow::Result<Self> {
        let folder = tempfile::tempdir()?;
        let path = folder.path().join(JOBS);
        ensure!(Command::new("mkfifo").arg(&path).status().context("cannot run mkfifo")?.success(), "mkfifo failed");
        // With both ends open here, opening never waits for the other side.
        let jobs = File::options().read(true).write(true).open(path)?;
        Ok(Self { program: std::path::absolute(program)?, folder, jobs, compiles: 0, running: None })
    }

    /// `None` if FXC refuses the shader, or crashes on it.
    fn compile(&mut self, text: &str, build: &Build) -> anyhow::Result<Option<Vec<u8>>> {
        let (child, answers) = match &mut self.running {
            Some(running) => running,
            None => {
                let mut command = Command::new(&self.program);
                command.args(["--jobs", JOBS]).current_dir(&self.folder);
                command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
                let mut child = command.spawn().with_context(|| format!("cannot run {}", self.program.display()))?;
                let answers = BufReader::new(child.stdout.take().context("no pipe from FXC")?);
                self.running.insert((child, answers))
            }
        };
        let binary = self.folder.path().join("random.bin");
        fs::write(&binary, [])?;
        // The program may remember a file by its name.
        self.compiles += 1;
        let name = format!("{}.hlsl", self.compiles);
        fs::write(self.folder.path().join(&name), text)?;
        self.jobs.write_all(format!("{} {name} -Fo random.bin\n", build.line()).as_bytes())?;
        if answers.read_line(&mut String::new())? == 0 {
            child.wait()?;
            self.running = None;
        }
        fs::remove_file(self.folder.path().join(name))?;
        Ok(Some(fs::read(binary)?).filter(|bytes| !bytes.is_empty()))
    }

    /// Compares our binary with FXC's. Where they differ, FXC's at `/Od` decides who is wrong.
    pub fn judge(&mut self, text: &str, build: &Build) -> anyhow::Result<Finding> {
        let Some(theirs) = self.compile(text, build)? else { return Ok(Finding::FxcRefuses) };
        let ours = match build.compile(text) {
            Ok(ours) => ours,
            Err(Finding::Refused(code, why)) => return Ok(Finding::OnlyWeRefuse(code, why)),
            Err(finding) => return Ok(finding),
        };
        let finding = compare_binaries(&theirs, &ours);
        if !matches!(finding, Finding::Different(_)) {
            return Ok(finding);
        }
        let plain = self.compile(text, &Build { switch: OD, ..build.clone() })?;
        let agrees = plain.is_some_and(|plain| compare_binaries(&plain, &ours) == Finding::Same);
        Ok(if agrees { Finding::FxcDisagreesWithItself } else { finding })
    }
}
