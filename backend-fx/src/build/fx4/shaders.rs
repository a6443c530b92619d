//! The expressions that make shaders: `CompileShader`, `ConstructGSWithSO` and `BindInterfaces`.

use hlslc_common::{Profile, Reported, ShaderKind, Span};
use hlslc_hir::{self as hir, CompileId, ExprId, ExprKind, Modifiers};

use crate::build::values::{Reference, default_words, is_null, objects, reference, unconverted};
use crate::build::{Builder, Pending, collect_all};
use crate::fx4::{Instance, STREAMS, Shader};

/// A shader, and the stage that it can be set for.
struct Staged {
    stage: ShaderKind,
    shader: Shader,
}

impl Builder<'_> {
    fn can_hold(&self, profile: Profile) -> bool {
        profile.major >= 4 && self.profile.at_least(profile.major, profile.minor)
    }

    /// The profile of `compile`. It is an error at `span` if the effect cannot hold such a shader.
    fn held_profile(&mut self, compile: CompileId, span: Span) -> Result<Profile, Reported> {
        let profile = self.profile_of(compile)?;
        if !self.can_hold(profile) {
            let message = format!("{} cannot hold a {profile} shader", self.profile);
            return Err(self.error(span, message));
        }
        Ok(profile)
    }

    /// The initial value of a shader variable. One whose model the effect cannot hold is `NULL`, as
    /// in FXC.
    pub(super) fn variable_shader(
        &mut self,
        id: ExprId,
        stage: ShaderKind,
    ) -> Result<Shader, Reported> {
        if let ExprKind::Compile(compile) = self.module[id].kind {
            let profile = self.profile_of(compile)?;
            if !self.can_hold(profile) {
                return Ok(Shader::default());
            }
        }
        Ok(self.shader_for(id, stage)?.unwrap_or_default())
    }

    /// Fails at `span` if `named` may be a shader that [`Self::variable_shader`] made `NULL`.
    pub(super) fn check_model(
        &mut self,
        named: &Reference<'_>,
        span: Span,
    ) -> Result<(), Reported> {
        let module = self.module;
        let element = named
            .index
            .and_then(|index| module.constant(index)?.first().copied());
        for (number, id) in (0..).zip(objects(module, named.variable.initialiser)) {
            if let ExprKind::Compile(compile) = module[id].kind
                && element.is_none_or(|element| element == number)
            {
                self.held_profile(compile, span)?;
            }
        }
        Ok(())
    }

    /// The shader that `id` makes, if it makes one. It must be for `stage`.
    pub(super) fn shader_for(
        &mut self,
        id: ExprId,
        stage: ShaderKind,
    ) -> Result<Option<Shader>, Reported> {
        let Some(made) = self.evaluate_shader(id)? else {
            return Ok(None);
        };
        if made.stage != stage {
            return Err(self.error(self.module[id].span, "the shader is for the wrong stage"));
        }
        Ok(Some(made.shader))
    }

    fn evaluate_shader(&mut self, id: ExprId) -> Result<Option<Staged>, Reported> {
        let module = self.module;
        let span = module[id].span;
        let made = match module[unconverted(module, id)].kind {
            ExprKind::Compile(compile) => {
                let profile = self.held_profile(compile, span)?;
                let shader = Shader {
                    code: Some(self.shader_number(compile, profile)),
                    ..Shader::default()
                };
                Staged {
                    stage: profile.kind,
                    shader,
                }
            }
            ExprKind::EffectCall { name, arguments } => {
                let name = &*module[name];
                let arguments = &module[arguments];
                let mut made = self.first_argument(name, arguments, span)?;
                if name == "BindInterfaces" {
                    self.bind_interfaces(&mut made.shader, &arguments[1..], span)?;
                } else {
                    self.add_stream_output(&mut made, name, &arguments[1..], span)?;
                }
                made
            }
            _ => return Ok(None),
        };
        Ok(Some(made))
    }

    /// The shader that a call of `name` adds to: a compiled one, or a variable's initial value.
    fn first_argument(
        &mut self,
        name: &str,
        arguments: &[ExprId],
        span: Span,
    ) -> Result<Staged, Reported> {
        if let Some(&first) = arguments.first() {
            let source = match reference(self.module, first) {
                Some(Reference {
                    variable,
                    index: None,
                }) => variable.initialiser.unwrap_or(first),
                _ => first,
            };
            if let Some(made) = self.evaluate_shader(source)? {
                return Ok(made);
            }
        }
        let message = format!("{name} needs a compiled shader, or a variable that holds one");
        Err(self.error(span, message))
    }

    /// `ConstructGSWithSO`, whose `arguments` after the shader are one declaration, or one for each
    /// stream and then the stream to rasterise.
    fn add_stream_output(
        &mut self,
        made: &mut Staged,
        name: &str,
        arguments: &[ExprId],
        span: Span,
    ) -> Result<(), Reported> {
        use ShaderKind::{Domain, Geometry, Vertex};
        if !matches!(made.stage, Vertex | Geometry | Domain) {
            let message = "only a vertex, domain or geometry shader can feed stream output";
            return Err(self.error(span, message));
        }
        let declarations = match arguments {
            [_] => arguments,
            [declarations @ .., stream]
                if declarations.len() == STREAMS as usize && self.is_fx5() =>
            {
                let words = default_words(self.module, Some(*stream));
                let Some(stream) = words.and_then(|mut words| words.pop()) else {
                    return Err(self.error(span, "the rasterized stream must be a constant"));
                };
                made.shader.rasterized_stream = stream;
                declarations
            }
            _ => {
                let message =
                    format!("{name} takes one declaration, or in fx_5_0 four and a stream");
                return Err(self.error(span, message));
            }
        };
        let streams = declarations
            .iter()
            .map(|&id| self.stream_declaration(id, span));
        made.shader.streams = collect_all(streams)?;
        made.stage = Geometry;
        Ok(())
    }

    /// The text of `id`, or `None` if it is `NULL`.
    fn stream_declaration(&mut self, id: ExprId, span: Span) -> Result<Option<String>, Reported> {
        let text = self.module.string(id);
        if text.is_none() && !is_null(self.module, id) {
            return Err(self.error(span, "a stream's declaration must be a literal string"));
        }
        Ok(text.map(str::to_owned))
    }

    fn bind_interfaces(
        &mut self,
        shader: &mut Shader,
        instances: &[ExprId],
        span: Span,
    ) -> Result<(), Reported> {
        let count = self.interface_count(shader);
        if count == 0 || instances.len() != count as usize || !self.is_fx5() {
            let message = format!(
                "BindInterfaces needs fx_5_0 and an instance for each of the shader's {count} \
                 interfaces"
            );
            return Err(self.error(span, message));
        }
        shader.bindings = collect_all(instances.iter().map(|&id| self.instance(id)))?;
        Ok(())
    }

    /// The interfaces among the parameters of a shader's function, with each element of an array.
    fn interface_count(&self, shader: &Shader) -> u32 {
        let module = self.module;
        let Some(Pending::Job(job)) = shader.code.map(|code| &self.shaders[code]) else {
            return 0;
        };
        let mut count = 0;
        for &id in &module[job.function].parameters {
            let (element, elements) = module.innermost(module[id].ty);
            let is_interface = matches!(module.ty(element), hir::Type::Interface(_));
            if is_interface && !module[id].modifiers.contains(Modifiers::UNIFORM) {
                count += elements;
            }
        }
        count
    }

    /// The variable of a class or interface, or the element of one, that `id` names.
    pub(super) fn instance(&mut self, id: ExprId) -> Result<Instance, Reported> {
        if is_null(self.module, id) {
            return Ok(Instance::default());
        }
        if let Some(Reference { variable, index }) = reference(self.module, id) {
            let name = variable.name.clone();
            let Some(index) = index else {
                return Ok(Instance {
                    name,
                    element: None,
                });
            };
            let element = self.constant_index(variable, index)?;
            if element.is_some() {
                return Ok(Instance { name, element });
            }
        }
        let message = "an instance must be a global variable, or a fixed element of one";
        Err(self.error(self.module[id].span, message))
    }
}
