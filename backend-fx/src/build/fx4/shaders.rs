//! The expressions that make shaders: `CompileShader`, `ConstructGSWithSO` and `BindInterfaces`.

use hlslc_common::{Profile, Reported, ShaderKind};
use hlslc_hir::{self as hir, ExprId, ExprKind};

use crate::build::values::{Reference, default_words, is_null, objects, reference, unconverted};
use crate::build::{Builder, Pending, all};
use crate::fx4::{Instance, Shader, Version};

impl Builder<'_> {
    fn allows(&self, profile: Profile) -> bool {
        profile.major >= 4 && self.profile.at_least(profile.major, profile.minor)
    }

    /// The initial value of a shader variable. One whose model the effect cannot hold is `NULL`, as in FXC.
    pub(super) fn variable_shader(
        &mut self,
        id: ExprId,
        stage: ShaderKind,
    ) -> Result<Shader, Reported> {
        if let ExprKind::Compile(compile) = self.module[id].kind
            && !self
                .profile_of(compile)
                .map(|profile| self.allows(profile))?
        {
            return Ok(Shader::default());
        }
        Ok(self.inline_shader(id, stage)?.unwrap_or_default())
    }

    /// Fails if `named` may be a shader that [`Self::variable_shader`] left out.
    pub(super) fn check_model(
        &mut self,
        named: &Reference<'_>,
        user: ExprId,
    ) -> Result<(), Reported> {
        let module = self.module;
        let element = named
            .index
            .and_then(|index| module.constant(index)?.first().copied());
        for (number, id) in (0..).zip(objects(module, named.variable.initialiser)) {
            if let ExprKind::Compile(compile) = module[id].kind
                && element.is_none_or(|element| element == number)
                && let profile = self.profile_of(compile)?
                && !self.allows(profile)
            {
                return Err(self.error(
                    module[user].span,
                    format!("{} cannot hold a {profile} shader", self.profile),
                ));
            }
        }
        Ok(())
    }

    /// The shader that `id` makes for `stage`, if it makes one.
    pub(super) fn inline_shader(
        &mut self,
        id: ExprId,
        stage: ShaderKind,
    ) -> Result<Option<Shader>, Reported> {
        match self.made_shader(id)? {
            Some((made, _)) if made != stage => {
                Err(self.error(self.module[id].span, "the shader is for the wrong stage"))
            }
            made => Ok(made.map(|(_, shader)| shader)),
        }
    }

    fn made_shader(&mut self, id: ExprId) -> Result<Option<(ShaderKind, Shader)>, Reported> {
        let (module, span) = (self.module, self.module[id].span);
        let (name, arguments) = match module[unconverted(module, id)].kind {
            ExprKind::Compile(compile) => {
                let profile = self.profile_of(compile)?;
                if !self.allows(profile) {
                    return Err(self.error(
                        span,
                        format!("{} cannot hold a {profile} shader", self.profile),
                    ));
                }
                return Ok(Some((
                    profile.kind,
                    Shader {
                        code: Some(self.shader(compile, profile)),
                        ..Shader::default()
                    },
                )));
            }
            ExprKind::EffectCall { name, arguments } => (&*module[name], &module[arguments]),
            _ => return Ok(None),
        };
        let source = arguments
            .first()
            .map(|&first| match reference(module, first) {
                Some(named) if named.index.is_none() => named.variable.initialiser.unwrap_or(first),
                _ => first,
            });
        let source = source
            .map(|source| self.made_shader(source))
            .transpose()?
            .flatten();
        let Some((stage, mut shader)) = source else {
            return Err(self.error(
                span,
                format!("{name} needs a compiled shader, or a variable that holds one"),
            ));
        };
        if name == "BindInterfaces" {
            self.bind_interfaces(&mut shader, &arguments[1..], id)?;
            return Ok(Some((stage, shader)));
        }
        if !matches!(
            stage,
            ShaderKind::Vertex | ShaderKind::Geometry | ShaderKind::Domain
        ) {
            return Err(self.error(
                span,
                "only a vertex, domain or geometry shader can feed stream output",
            ));
        }
        let declarations = match arguments {
            [_, declaration] => std::slice::from_ref(declaration),
            [_, declarations @ .., stream]
                if declarations.len() == 4 && self.version() == Version::Fx50 =>
            {
                let stream = default_words(module, Some(*stream)).and_then(|mut words| words.pop());
                shader.rasterized_stream = stream
                    .ok_or_else(|| self.error(span, "the rasterized stream must be a constant"))?;
                declarations
            }
            _ => {
                return Err(self.error(
                    span,
                    format!("{name} takes one declaration, or in fx_5_0 four and a stream"),
                ));
            }
        };
        shader.streams =
            all(declarations
                .iter()
                .map(|&declaration| match module.string(declaration) {
                    None if !is_null(module, declaration) => {
                        Err(self.error(span, "a stream's declaration must be a literal string"))
                    }
                    text => Ok(text.map(str::to_owned)),
                }))?;
        Ok(Some((ShaderKind::Geometry, shader)))
    }

    fn bind_interfaces(
        &mut self,
        shader: &mut Shader,
        instances: &[ExprId],
        call: ExprId,
    ) -> Result<(), Reported> {
        let module = self.module;
        let parameters = match shader.code.map(|code| &self.shaders[code]) {
            Some(Pending::Job(job)) => &module[job.function].parameters[..],
            _ => &[],
        };
        let interfaces = parameters
            .iter()
            .filter(|&&id| !module[id].modifiers.contains(hir::Modifiers::UNIFORM));
        let interfaces = interfaces.map(|&id| module.innermost(module[id].ty));
        let count: u32 = interfaces
            .filter(|&(ty, _)| matches!(module.ty(ty), hir::Type::Interface(_)))
            .map(|one| one.1)
            .sum();
        if count == 0 || instances.len() != count as usize || self.version() != Version::Fx50 {
            let message = format!(
                "BindInterfaces needs fx_5_0 and an instance for each of the shader's {count} interfaces"
            );
            return Err(self.error(module[call].span, message));
        }
        shader.bindings = all(instances.iter().map(|&id| self.instance(id)))?;
        Ok(())
    }

    /// The variable of a class or interface, or the element of one, that `id` names.
    pub(super) fn instance(&mut self, id: ExprId) -> Result<Instance, Reported> {
        if is_null(self.module, id) {
            return Ok(Instance::default());
        }
        if let Some(named) = reference(self.module, id) {
            let element = named
                .index
                .map(|index| self.constant_index(named.variable, index))
                .transpose()?;
            if element != Some(None) {
                return Ok(Instance {
                    name: named.variable.name.clone(),
                    element: element.flatten(),
                });
            }
        }
        Err(self.error(
            self.module[id].span,
            "an instance must be a global variable, or a fixed element of one",
        ))
    }
}
