//! One run of one file: its sections in order, for one family of shader models and one route.
//!
//! A check is a shader that must compile or be refused, a preprocessor test, a draw, a dispatch or
//! a probe. Whatever `[require]` or `if` rules out for this family's models is not counted at all.

use anyhow::{Result, anyhow, bail, ensure};
use hlslc::{Flags, ShaderKind};

use super::scene::Scene;
use super::script::{
    Action, Command, Condition, Content, Facts, Requirements, Section, Shader, Version,
};
use super::shaders::{self, Compiler, Linkage, Settings};
use super::vulkan::{Gpu, Pipelines};
use super::{Family, Route, Run};
use crate::report::{Check, Message, Verdict};

/// Whether checks run.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Mode {
    Run,
    /// Counted as skipped.
    Skip,
    /// Not counted.
    Ignore,
}

pub struct Runner<'a, 'b> {
    gpu: &'b Gpu,
    compiler: &'a mut Compiler<'b>,
    pipelines: &'a mut Pipelines<'b>,
    file: &'a str,
    /// The checks that have killed a worker.
    fatal: &'a [&'a str],
    run: Run,
    settings: Settings,
    /// What the latest `[require]` allows.
    mode: Mode,
    /// The mode of the latest draw or dispatch. If that did not run, its probes do not either.
    probes: Mode,
    /// Whether the latest draw or dispatch failed, so that its probes would see stale values.
    is_stale: bool,
}

impl<'a, 'b> Runner<'a, 'b> {
    pub fn new(
        gpu: &'b Gpu,
        compiler: &'a mut Compiler<'b>,
        pipelines: &'a mut Pipelines<'b>,
        file: &'a str,
        fatal: &'a [&'a str],
        run: Run,
    ) -> Self {
        let settings = Settings {
            model: [0; 3],
            flags: Default::default(),
            route: run.route,
        };
        Self {
            gpu,
            compiler,
            pipelines,
            file,
            fatal,
            run,
            settings,
            mode: Mode::Run,
            probes: Mode::Run,
            is_stale: false,
        }
    }

    /// Runs the sections, and prints a [`Message`] before and after each check.
    pub fn run(mut self, sections: &[Section]) {
        let mut scene = Scene::new(self.gpu, sections);
        self.require(&Requirements::default());
        for Section { line, content } in sections {
            match content {
                Err(error) => self.unreadable(*line, error),
                Ok(Content::Require(requirements)) => self.require(requirements),
                Ok(Content::Shader(shader)) => {
                    scene.set_shader(shader);
                    self.shader(shader);
                }
                Ok(Content::Preprocess(test)) => {
                    // The preprocessor is the same in all of FXC's runs, so one of them checks it.
                    if self.run == Run::MODERN_BYTECODE {
                        self.check(*line, self.mode, &[], |_| shaders::check_preprocessor(test));
                    }
                }
                Ok(Content::Resource(bind_point, resource)) => {
                    scene.set_resource(*bind_point, resource.clone());
                }
                Ok(Content::Sampler(slot, sampler)) => scene.set_sampler(*slot, *sampler),
                Ok(Content::InputLayout(elements)) => scene.set_input_layout(elements.clone()),
                Ok(Content::Test(commands)) => {
                    for (line, command) in commands {
                        match command {
                            Ok(command) => self.command(*line, command, &mut scene),
                            Err(error) => self.unreadable(*line, error),
                        }
                    }
                }
            }
        }
    }

    /// Reports a line that could not be parsed as a failed check.
    fn unreadable(&mut self, line: usize, error: &anyhow::Error) {
        self.check(line, self.mode, &[], |_| bail!("{error:#}"));
    }

    /// Moves to the family's lowest model that `required` allows.
    fn require(&mut self, required: &Requirements) {
        let models: &[Version] = match self.run.family {
            Family::Legacy => &[[2, 0, 0], [3, 0, 0]],
            Family::Modern => &[[4, 0, 0], [4, 1, 0], [5, 0, 0], [5, 1, 0]],
            Family::Six => &[[6, 0, 0], [6, 2, 0], [6, 6, 0], [6, 8, 0]],
        };
        let is_allowed = |model: &Version| {
            let facts = Facts(vec![("sm".into(), *model)]);
            required
                .models
                .iter()
                .all(|condition| condition.holds(&facts))
        };
        self.settings.flags = required.flags;
        if let Some(model) = models.iter().copied().find(is_allowed) {
            let lacks_feature = required.features.iter().any(|name| self.gpu.lacks(name));
            self.settings.model = model;
            self.mode = if lacks_feature { Mode::Skip } else { Mode::Run };
        } else {
            self.settings.model = models[0];
            self.mode = Mode::Ignore;
        }
    }

    /// The tags that hold on any Vulkan device.
    fn portable_facts(&self) -> Facts {
        Facts(vec![
            ("sm".into(), self.settings.model),
            ("vulkan".into(), [0; 3]),
        ])
    }

    /// The tags that hold on this device.
    fn device_facts(&self) -> Facts {
        let mut facts = self.portable_facts();
        facts.0.extend(self.gpu.facts().0);
        facts
    }

    fn any_holds(&self, conditions: &[Condition]) -> bool {
        let facts = self.device_facts();
        conditions.iter().any(|condition| condition.holds(&facts))
    }

    /// Whether the stage does not exist in the current model.
    fn lacks_stage(&self, kind: ShaderKind) -> bool {
        self.run.family == Family::Legacy
            && !matches!(
                kind,
                ShaderKind::Vertex | ShaderKind::Pixel | ShaderKind::Effect
            )
    }

    /// Whether the shader has inputs or outputs of 16 bits, and the device does not. The files have
    /// no requirement for that.
    fn lacks_varyings(&mut self, shader: &Shader) -> bool {
        let settings = self.settings;
        settings.flags.contains(Flags::NATIVE_16_BIT_TYPES)
            && self.gpu.lacks("16-bit-varyings")
            && (self.compiler.module(shader, settings, &Linkage::default()))
                .is_ok_and(|module| module.has_16_bit_varyings())
    }

    /// Runs and reports one check, and gives whether it failed. Where one of `bugs` holds, a
    /// failure is the driver's, and is reported as skipped.
    fn check(
        &mut self,
        line: usize,
        mode: Mode,
        bugs: &[Condition],
        work: impl FnOnce(&mut Self) -> Result<()>,
    ) -> bool {
        let name = format!("{}:{line} {}", self.file, self.run);
        let result = match mode {
            Mode::Ignore => return false,
            Mode::Skip => None,
            Mode::Run if self.fatal.contains(&name.as_str()) => {
                Some(Err(anyhow!("the process crashed or hung")))
            }
            Mode::Run => {
                println!("{}", Message::Started(name.clone()));
                Some(work(self))
            }
        };
        let failed = matches!(result, Some(Err(_)));
        let verdict = match result {
            Some(Ok(())) => Verdict::Passed,
            Some(Err(error)) if !self.any_holds(bugs) => Verdict::Failed(format!("{error:#}")),
            _ => Verdict::Skipped("the device cannot run it".to_owned()),
        };
        println!("{}", Message::Finished(Check { name, verdict }));
        failed
    }

    /// Refusals and effects are about Direct3D's formats, so only the bytecode route checks them.
    /// Shader model 6 has no effects.
    fn shader(&mut self, shader: &Shader) {
        let is_refused = self.any_holds(&shader.refused);
        let settings = self.settings;
        let is_effect = shader.kind == ShaderKind::Effect;
        let is_for_another_run = match (self.run.family, settings.route) {
            (_, Route::Direct) => is_refused || is_effect,
            (family, Route::Bytecode) => is_effect && family == Family::Six,
        };
        if self.lacks_stage(shader.kind) || is_for_another_run {
            return;
        }
        self.check(shader.line, self.mode, &[], |this| match shader.kind {
            _ if is_refused => this.compiler.check_refused(shader, settings),
            ShaderKind::Effect => this.compiler.bytecode(shader, settings).map(drop),
            _ => this
                .compiler
                .module(shader, settings, &Linkage::default())
                .map(drop),
        });
    }

    fn command(&mut self, line: usize, command: &Command, scene: &mut Scene) {
        let Command {
            guards,
            driver_bugs,
            action,
        } = command;
        if self.mode == Mode::Ignore {
            return;
        }
        let guards_hold = |facts: Facts| guards.iter().all(|guard| guard.holds(&facts));
        let mode = if guards_hold(self.device_facts()) {
            self.mode
        } else if guards_hold(self.portable_facts()) {
            // Only this driver rules the command out.
            Mode::Skip
        } else {
            return;
        };
        match action {
            Action::Probe(probe) => {
                let mode = if self.probes == Mode::Run {
                    mode
                } else {
                    self.probes
                };
                self.check(line, mode, driver_bugs, |this| {
                    ensure!(!this.is_stale, "its draw or dispatch failed");
                    scene.probe(probe)
                });
            }
            Action::DrawQuad | Action::Draw { .. } | Action::Dispatch(_) => {
                let cannot_run = |shader: &&Shader| {
                    self.lacks_stage(shader.kind) || self.any_holds(&shader.refused)
                };
                let shaders = scene.shaders_for(action);
                self.probes = if shaders.iter().any(cannot_run) {
                    Mode::Ignore
                } else if mode == Mode::Run && shaders.iter().any(|it| self.lacks_varyings(it)) {
                    Mode::Skip
                } else {
                    mode
                };
                self.is_stale = self.check(line, self.probes, driver_bugs, |this| {
                    scene.execute(action, this.compiler, this.pipelines, this.settings)
                });
            }
            // A change of state counts as a check only if it fails.
            _ if mode == Mode::Run => {
                if let Err(error) = scene.change(action) {
                    self.check(line, mode, driver_bugs, |_| Err(error));
                }
            }
            _ => {}
        }
    }
}
