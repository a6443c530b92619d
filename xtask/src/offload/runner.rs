//! Runs one file's commands: the compiler as a process, and the suite's other tools in place.

use std::fs;
use std::path::Path;
use std::process;

use anyhow::{Context, Result, bail, ensure};

use super::pipeline::Pipeline;
use super::script::{Command, Script};
use super::{Args, device, dxil, file_check, listing, results};
use crate::conformance::Facts;
use crate::gpu::{self, Gpu};
use crate::report::Verdict;
use crate::{validator, workspace};

/// The version of Vulkan that the suite compiles for.
const TARGET_ENV: &str = "vulkan1.3";
/// What `%t` stands for, inside a file's own folder. Paths are relative, for compilers under Wine.
const TEMPORARY: &str = "t";

/// The suite's names for features, and the device's.
const DEVICE_FEATURES: [(&str, &str); 11] = [
    ("Half", "float16"),
    ("Double", "float64"),
    ("Int16", "int16"),
    ("Int64", "int64"),
    ("Int64GroupSharedAtomics", "shared-int64-atomics"),
    ("VulkanInt64BufferAtomics", "buffer-int64-atomics"),
    ("Int64TypedResourceAtomics", "image-int64-atomics"),
    ("MeshShader", "VK_EXT_mesh_shader"),
    ("acceleration-structure", "VK_KHR_acceleration_structure"),
    ("raytracing-pipeline", "VK_KHR_ray_tracing_pipeline"),
    ("DerivativesInCompute", "compute-derivatives"),
];

/// The suite's names for drivers, and a part of the device's name.
const DRIVERS: [(&str, &str); 5] = [
    ("Lavapipe", "llvmpipe"),
    ("NV", "NVIDIA"),
    ("AMD", "AMD"),
    ("Intel", "Intel"),
    ("QC", "Adreno"),
];

pub struct Runner<'a> {
    gpu: &'a Gpu,
    args: &'a Args,
    /// The names that hold in `REQUIRES`, `UNSUPPORTED` and `XFAIL`.
    features: Facts,
    /// The same for the compiler's target, which with `--via-dxil` is Direct3D.
    target_features: Facts,
}

impl<'a> Runner<'a> {
    pub fn new(gpu: &'a Gpu, args: &'a Args) -> Self {
        // hlslc stands in for DXC, so it has what the files say of DXC.
        let mut names = vec!["Vulkan".to_owned(), "DXC".to_owned()];
        names.extend((0..=8).map(|minor| format!("SM_6_{minor}")));
        names.extend(gpu.extensions.iter().cloned());
        names.push(format!("WaveSize_{}", gpu.wave_size));
        for (name, feature) in DEVICE_FEATURES {
            if gpu.has(feature) {
                names.push(name.to_owned());
            }
        }
        for (name, word) in DRIVERS {
            if gpu.name.contains(word) && !(args.all && name == "Lavapipe") {
                names.push(name.to_owned());
            }
        }
        let features = names.into_iter().map(|name| (name.into(), [0; 3]));
        let features = Facts(features.collect());
        let mut target_features = features.clone();
        if args.via_dxil {
            target_features.0[0].0 = "DirectX".into();
        }
        Self {
            gpu,
            args,
            features,
            target_features,
        }
    }

    pub fn run(&self, file: &str, compiler: &str) -> Verdict {
        self.try_run(file, compiler)
            .unwrap_or_else(|error| Verdict::Failed(format!("{error:#}")))
    }

    fn try_run(&self, file: &str, compiler: &str) -> Result<Verdict> {
        let text = workspace::read(self.args.folder.join(file))?;
        let text = String::from_utf8_lossy(&text);
        let script = Script::parse(&text);
        let exclusion = script.exclusion(&self.features)?;
        if let Some(reason) = exclusion.or(script.exclusion(&self.target_features)?) {
            return Ok(Verdict::Skipped(reason));
        }
        if let Some(expression) = script.expected_failure(&self.features)?
            && !self.args.all
        {
            let reason = format!("it is expected to fail with {expression}");
            return Ok(Verdict::Skipped(reason));
        }
        let commands = script.commands(&self.target_features)?;
        ensure!(!commands.is_empty(), "there is no RUN line");

        let scratch = tempfile::tempdir()?;
        let folder = match &self.args.keep {
            Some(kept) => kept.join(file),
            None => scratch.path().to_owned(),
        };
        fs::create_dir_all(folder.join(TEMPORARY))?;
        for command in &commands {
            let mut output = String::new();
            let result = self.run_tool(command, &script, compiler, &folder, &mut output);
            fs::write(folder.join("output.txt"), &output)?;
            match result {
                Ok(()) => ensure!(!command.must_fail, "{} must fail", command.tool),
                Err(error) if command.must_fail => {
                    output += &format!("gpu-exec: error: {error:#}");
                }
                Err(error) => return Err(error),
            }
            if !command.check_prefixes.is_empty() {
                file_check::check(&text, &command.check_prefixes, &output)?;
            }
        }
        Ok(Verdict::Passed)
    }

    fn run_tool(
        &self,
        command: &Command,
        script: &Script,
        compiler: &str,
        folder: &Path,
        output: &mut String,
    ) -> Result<()> {
        let fill = |word: &String| word.replace("%t", TEMPORARY);
        let arguments: Vec<_> = command.arguments.iter().map(fill).collect();
        match command.tool.as_str() {
            "split-file" => {
                for (name, text) in &script.parts {
                    ensure!(!name.contains(['/', '\\']), "'{name}' is not a plain name");
                    fs::write(folder.join(TEMPORARY).join(name), text)?;
                }
                Ok(())
            }
            "%dxc_target" | "%dxc_target_lib" => {
                let for_vulkan = ["-spirv".into(), format!("-fspv-target-env={TARGET_ENV}")];
                let target = if self.args.via_dxil {
                    &[][..]
                } else {
                    &for_vulkan
                };
                compile(compiler, &[target, &arguments].concat(), folder)
            }
            "%offloader" => self.offload(&arguments, folder, output),
            tool => bail!("the tool '{tool}' is not supported"),
        }
    }

    /// Runs a pipeline and checks its results. If they are right, it prints its buffers.
    fn offload(&self, arguments: &[String], folder: &Path, output: &mut String) -> Result<()> {
        let mut paths = arguments.iter().filter(|word| !word.starts_with('-'));
        let description = paths.next().context("no pipeline is named")?;
        let description = workspace::read(folder.join(description))?;
        let mut pipeline = Pipeline::parse(&String::from_utf8_lossy(&description))?;
        let mut modules = Vec::new();
        for (path, shader) in paths.zip(&pipeline.shaders) {
            let mut path = folder.join(path);
            if self.args.via_dxil {
                let module = dxil::translate(&workspace::read(&path)?, &shader.entry, &pipeline)?;
                path.add_extension("spv");
                fs::write(&path, module)?;
            }
            validator::run(&path, TARGET_ENV, &["--scalar-block-layout"])?;
            modules.push(gpu::words(&workspace::read(path)?));
        }
        device::execute(self.gpu, &mut pipeline, &modules)?;
        results::check(&pipeline, output)?;
        output.extend(pipeline.buffers.iter().map(listing::buffer));
        Ok(())
    }
}

fn compile(compiler: &str, arguments: &[String], folder: &Path) -> Result<()> {
    let words = shlex::split(compiler).context("cannot split the compiler's command")?;
    let (program, words) = words.split_first().context("the command is empty")?;
    // The compiler runs in the file's folder, where a relative path would name nothing.
    let path = fs::canonicalize(program).unwrap_or_else(|_| program.into());
    let result = process::Command::new(path)
        .current_dir(folder)
        .args(words)
        .args(arguments)
        .output()
        .with_context(|| format!("cannot run {program}"))?;
    if result.status.success() {
        return Ok(());
    }
    let messages = String::from_utf8_lossy(&result.stderr);
    let error = messages.lines().find(|line| line.contains("error"));
    bail!("{}", error.unwrap_or(&messages))
}
