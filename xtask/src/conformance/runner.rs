//! One run of one file: its sections in order, for one family of shader models and one route.
//!
//! A check is a shader's verdict, a preprocessor test, a draw, a dispatch or a probe. What `[require]` or `if` keeps from
//! this family's models is no check at all.

use anyhow::{Result, anyhow, bail};
use hlslc::ShaderKind;

use super::report::{Check, Message, Verdict};
use super::scene::Scene;
use super::script::{
    Action, Command, Condition, Content, Facts, Requirements, Section, Shader, Version,
};
use super::shaders::{self, Compiler, Linkage, Settings};
use super::vulkan::{Gpu, Pipelines};
use super::{Family, Route, run_name};

/// Whether checks run.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Mode {
    Run,
    Skip,
    Ignore,
}

pub struct Runner<'a, 'b> {
    gpu: &'b Gpu,
    compiler: &'a mut Compiler<'b>,
    pipelines: &'a mut Pipelines<'b>,
    file: &'a str,
    /// The checks that have killed a worker.
    fatal: &'a [&'a str],
    family: Family,
    settings: Settings,
    mode: Mode,
    /// What the latest draw or dispatch leaves of the probes that follow it.
    probes: Mode,
    /// Whether the latest draw or dispatch failed, so that its probes would see stale values.
    is_stale: bool,
}

const MODEL_6: [Version; 3] = [[6, 0, 0], [6, 2, 0], [6, 9, 0]];

impl<'a, 'b> Runner<'a, 'b> {
    pub fn new(
        gpu: &'b Gpu,
        compiler: &'a mut Compiler<'b>,
        pipelines: &'a mut Pipelines<'b>,
        file: &'a str,
        fatal: &'a [&'a str],
        (family, route): (Family, Route),
    ) -> Self {
        let settings = Settings {
            model: [0; 3],
            flags: <_>::default(),
            route,
        };
        Self {
            gpu,
            compiler,
            pipelines,
            file,
            fatal,
            family,
            settings,
            mode: Mode::Run,
            probes: Mode::Run,
            is_stale: false,
        }
    }

    pub fn run(mut self, sections: &[Section]) {
        let mut scene = Scene::new(self.gpu, sections);
        self.require(&Requirements::default());
        for Section { line, content } in sections {
            match content {
                Err(error) => _ = self.check(*line, self.mode, &[], |_| bail!("{error:#}")),
                Ok(Content::Require(requirements)) => self.require(requirements),
                Ok(Content::Shader(shader)) => {
                    scene.set_shader(shader);
                    self.shader(shader);
                }
                Ok(Content::Preprocess { source, fails }) => {
                    if (self.family, self.settings.route) == (Family::Modern, Route::Bytecode) {
                        self.check(*line, self.mode, &[], |_| {
                            shaders::check_preprocessor(source, *fails)
                        });
                    }
                }
                Ok(Content::Resource(place, resource)) => {
                    scene.set_resource(*place, resource.clone())
                }
                Ok(Content::Sampler(slot, sampler)) => scene.set_sampler(*slot, *sampler),
                Ok(Content::InputLayout(elements)) => scene.set_input_layout(elements.clone()),
                Ok(Content::Test(commands)) => {
                    for (line, command) in commands {
                        match command {
                            Ok(command) => self.command(*line, command, &mut scene),
                            Err(error) => {
                                _ = self.check(*line, self.mode, &[], |_| bail!("{error:#}"))
                            }
                        }
                    }
                }
            }
        }
    }

    fn require(&mut self, required: &Requirements) {
        let models: &[Version] = match self.family {
            Family::Legacy => &[[2, 0, 0], [3, 0, 0]],
            Family::Modern => &[[4, 0, 0], [4, 1, 0], [5, 0, 0], [5, 1, 0]],
        };
        let allowed = |model: &Version| {
            required
                .models
                .iter()
                .all(|it| it.holds(&Facts(vec![("sm", *model)])))
        };
        self.settings.flags = required.flags;
        (self.settings.model, self.mode) = match (
            models.iter().copied().find(allowed),
            MODEL_6.into_iter().find(allowed),
        ) {
            (Some(model), _) if required.features.iter().any(|it| self.gpu.lacks(it)) => {
                (model, Mode::Skip)
            }
            (Some(model), _) => (model, Mode::Run),
            (None, Some(model)) if self.family == Family::Modern => (model, Mode::Skip),
            (None, _) => (models[0], Mode::Ignore),
        };
    }

    /// What holds on any Vulkan device, and with `here` on this one too.
    fn facts(&self, here: bool) -> Facts {
        let mut facts = if here {
            self.gpu.facts.clone()
        } else {
            Facts::default()
        };
        facts
            .0
            .extend([("sm", self.settings.model), ("vulkan", [0; 3])]);
        facts
    }

    fn any_holds(&self, conditions: &[Condition]) -> bool {
        let facts = self.facts(true);
        conditions.iter().any(|condition| condition.holds(&facts))
    }

    /// Whether the stage does not exist in the current model.
    fn lacks(&self, kind: ShaderKind) -> bool {
        self.family == Family::Legacy
            && !matches!(
                kind,
                ShaderKind::Vertex | ShaderKind::Pixel | ShaderKind::Effect
            )
    }

    /// Runs and reports one check. Gives whether it failed.
    fn check(
        &mut self,
        line: usize,
        mode: Mode,
        bugs: &[Condition],
        work: impl FnOnce(&mut Self) -> Result<()>,
    ) -> bool {
        let name = format!(
            "{}:{line} {}",
            self.file,
            run_name((self.family, self.settings.route))
        );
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
            _ => Verdict::Skipped,
        };
        println!("{}", Message::Finished(Check { name, verdict }));
        failed
    }

    /// Refusals and effects are about Direct3D's formats, so only the bytecode route checks them.
    fn shader(&mut self, shader: &Shader) {
        let (is_refused, settings) = (self.any_holds(&shader.refused), self.settings);
        if self.lacks(shader.kind)
            || (settings.route == Route::Direct
                && (is_refused || shader.kind == ShaderKind::Effect))
        {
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

    fn command(
        &mut self,
        line: usize,
        Command {
            guards,
            driver_bugs,
            action,
        }: &Command,
        scene: &mut Scene,
    ) {
        let allows = |here| guards.iter().all(|guard| guard.holds(&self.facts(here)));
        let mode = match (allows(true), allows(false)) {
            _ if self.mode == Mode::Ignore => return,
            (true, _) => self.mode,
            (false, true) => Mode::Skip,
            (false, false) => return,
        };
        match action {
            Action::Probe(probe) => {
                let mode = if self.probes == Mode::Run {
                    mode
                } else {
                    self.probes
                };
                self.check(line, mode, driver_bugs, |this| match this.is_stale {
                    true => bail!("its draw or dispatch failed"),
                    false => scene.probe(probe),
                });
            }
            Action::DrawQuad | Action::Draw { .. } | Action::Dispatch(_) => {
                let cannot_run =
                    |shader: &&Shader| self.lacks(shader.kind) || self.any_holds(&shader.refused);
                self.probes = if scene.shaders_for(action).iter().any(cannot_run) {
                    Mode::Ignore
                } else {
                    mode
                };
                self.is_stale = self.check(line, self.probes, driver_bugs, |this| {
                    scene.execute(action, this.compiler, this.pipelines, this.settings)
                });
            }
            _ if mode == Mode::Run => {
                if let Err(error) = scene.change(action) {
                    self.check(line, mode, driver_bugs, |_| Err(error));
                }
            }
            _ => {}
        }
    }
}
