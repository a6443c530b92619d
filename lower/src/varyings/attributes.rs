//! Reads and checks the attributes of an entry point.

use std::ops::RangeInclusive;

use hlslc_common::signature::{
    Domain, MeshPrimitive, Partitioning, StageAttributes, TessellatorOutput,
};
use hlslc_common::{Diag, ShaderKind, Span};
use hlslc_hir::{ExprId, ExprKind, Form, Function, FunctionId, Modifiers, Scalar, Storage};

use super::find_entry_point;
use super::tessellation::check_control_point_count;
use crate::Result;
use crate::context::Context;
use crate::types::scalar_of;

/// The most threads along the third axis of a group.
const DEEPEST_GROUP: u32 = 64;

const TESSELLATION_FACTORS: RangeInclusive<f32> = 1.0..=64.0;

const DOMAINS: [(&str, Domain); 3] = [
    ("tri", Domain::Triangle),
    ("quad", Domain::Quad),
    ("isoline", Domain::Isoline),
];

const PARTITIONINGS: [(&str, Partitioning); 4] = [
    ("integer", Partitioning::Integer),
    ("pow2", Partitioning::Pow2),
    ("fractional_odd", Partitioning::FractionalOdd),
    ("fractional_even", Partitioning::FractionalEven),
];

const TOPOLOGIES: [(&str, TessellatorOutput); 4] = [
    ("point", TessellatorOutput::Point),
    ("line", TessellatorOutput::Line),
    ("triangle_cw", TessellatorOutput::TriangleCw),
    ("triangle_ccw", TessellatorOutput::TriangleCcw),
];

const MESH_PRIMITIVES: [(&str, MeshPrimitive); 3] = [
    ("point", MeshPrimitive::Point),
    ("line", MeshPrimitive::Line),
    ("triangle", MeshPrimitive::Triangle),
];

/// What the attributes of an entry point say.
#[derive(Default)]
pub(crate) struct Attributes {
    pub stage: StageAttributes,
    /// A hull shader's patch constant function.
    pub patch_function: Option<FunctionId>,
}

impl Attributes {
    /// Reads those attributes of `entry` that its stage has.
    pub fn read(cx: &Context<'_>, entry: FunctionId) -> Result<Self> {
        let function = &cx.module[entry];
        let reader = Reader { cx, function };
        let mut stage = StageAttributes::default();
        let mut patch_function = None;
        if let Some((text, span)) = reader.text("rootsignature") {
            stage.root_signature = Some((text.into(), span));
        }
        if cx.rules.is_at_least((6, 0)) {
            reader.waves(&mut stage)?;
        }
        match cx.rules.stage() {
            ShaderKind::Pixel => {
                stage.early_depth_stencil = function.attribute("earlydepthstencil").is_some();
                stage.fragment_modes = cx.module.vulkan(function.vulkan).modes;
            }
            ShaderKind::Compute | ShaderKind::Amplification => {
                stage.thread_group = reader.thread_group()?
            }
            ShaderKind::Mesh => {
                stage.thread_group = reader.thread_group()?;
                stage.mesh_primitive = reader.choice("outputtopology", &MESH_PRIMITIVES)?;
            }
            ShaderKind::Library => stage.ray_stage = cx.rules.ray_stage,
            ShaderKind::Geometry => {
                stage.output_vertices = reader.max_vertex_count()?;
                stage.instances = reader.instances()?;
            }
            ShaderKind::Domain => stage.domain = reader.tessellator_choice("domain", &DOMAINS)?,
            ShaderKind::Hull => {
                let Some((name, span)) = reader.text("patchconstantfunc") else {
                    return reader.missing("patchconstantfunc(\"name\")");
                };
                reader.tessellation(&mut stage)?;
                patch_function = Some(patch_function_called(cx, name, span, entry)?);
            }
            _ => {}
        }
        Ok(Self {
            stage,
            patch_function,
        })
    }
}

fn patch_function_called(
    cx: &Context<'_>,
    name: &str,
    span: Span,
    entry: FunctionId,
) -> Result<FunctionId> {
    let module = cx.module;
    let Some(id) = find_entry_point(module, name) else {
        let message = format!("the patch constant function '{name}' is not defined");
        return cx.fail(span, Diag::EntryPointNotFound, message);
    };
    if id == entry {
        let message =
            format!("'{name}' cannot be its own patch constant function: that is recursive");
        return cx.fail(module[id].span, Diag::InvalidObjectUse, message);
    }
    for &parameter in &module[id].parameters {
        if module[parameter].modifiers.contains(Modifiers::UNIFORM) {
            let message = "a patch constant function cannot have a uniform parameter";
            return cx.fail(module[parameter].span, Diag::InvalidObjectUse, message);
        }
    }
    Ok(id)
}

struct Reader<'c, 'a> {
    cx: &'c Context<'a>,
    function: &'a Function,
}

impl<'a> Reader<'_, 'a> {
    /// The arguments of an attribute, if it has `N` and all are natural numbers.
    fn naturals<const N: usize>(&self, name: &str) -> Option<([u32; N], Span)> {
        let attribute = self.function.attribute(name)?;
        let arguments: [ExprId; N] = attribute.arguments[..].try_into().ok()?;
        let mut values = [0; N];
        for (value, argument) in values.iter_mut().zip(arguments) {
            *value = self.natural(argument)?;
        }
        Some((values, attribute.span))
    }

    fn natural(&self, argument: ExprId) -> Option<u32> {
        let module = self.cx.module;
        let numeric = module[argument].ty.numeric()?;
        if numeric.form != Form::Scalar || !numeric.scalar.is_integer() {
            return None;
        }
        let value = match module[argument].kind {
            // A static variable stands for its initial value.
            ExprKind::Variable(id) if module[id].storage == Storage::Static => {
                module[id].initialiser?
            }
            _ => argument,
        };
        let number = *module.constant(value)?.first()? as u32;
        (numeric.scalar.is_unsigned() || number.cast_signed() >= 0).then_some(number)
    }

    /// The argument of an attribute, if it has just one and that is a string.
    fn text(&self, name: &str) -> Option<(&'a str, Span)> {
        let attribute = self.function.attribute(name)?;
        let [argument] = attribute.arguments[..] else {
            return None;
        };
        Some((self.cx.module.string(argument)?, attribute.span))
    }

    /// Fails for want of an attribute that looks like `form`.
    fn missing<T>(&self, form: &str) -> Result<T> {
        let message = format!("'{}' needs the attribute [{form}]", self.function.name);
        self.cx
            .fail(self.function.span, Diag::InvalidAttribute, message)
    }

    /// The meaning of a required attribute whose argument is one of some words.
    fn choice<T: Copy>(&self, name: &str, choices: &[(&str, T)]) -> Result<T> {
        let words = || {
            let quoted: Vec<_> = choices
                .iter()
                .map(|(word, _)| format!("{word:?}"))
                .collect();
            quoted.join(" | ")
        };
        let Some((text, span)) = self.text(name) else {
            return self.missing(&format!("{name}({})", words()));
        };
        for &(word, meaning) in choices {
            if word.eq_ignore_ascii_case(text) {
                return Ok(meaning);
            }
        }
        let message = format!("'{name}' takes {}", words());
        self.cx
            .fail(span, Diag::InvalidTessellationAttribute, message)
    }

    /// Vulkan lets either tessellation stage say this, so at model 6 only DXIL insists on it.
    fn tessellator_choice<T: Copy + Default>(
        &self,
        name: &str,
        choices: &[(&str, T)],
    ) -> Result<T> {
        if self.cx.rules.is_at_least((6, 0)) && self.function.attribute(name).is_none() {
            return Ok(T::default());
        }
        self.choice(name, choices)
    }

    fn thread_group(&self) -> Result<[u32; 3]> {
        let rules = self.cx.rules;
        let Some((extents, span)) = self.naturals::<3>("numthreads") else {
            return self.missing("numthreads(x, y, z)");
        };
        let most = rules.most_threads();
        let deepest = if rules.stage() == ShaderKind::Compute {
            DEEPEST_GROUP
        } else {
            most
        };
        let threads = extents.into_iter().fold(1, u32::saturating_mul);
        if !(1..=most).contains(&threads) || extents[2] > deepest {
            let message =
                format!("a group of {rules} has from 1 to {most} threads, at most {deepest} deep");
            return self.cx.fail(span, Diag::InvalidThreadGroup, message);
        }
        Ok(extents)
    }

    fn waves(&self, stage: &mut StageAttributes) -> Result {
        let function = self.function;
        stage.waves_include_helpers = function.attribute("waveopsincludehelperlanes").is_some();
        if let Some(attribute) = function.attribute("wavesize") {
            let sizes = attribute.arguments.iter().map(|&it| self.natural(it));
            let sizes: Vec<_> = sizes.collect::<Option<_>>().unwrap_or_default();
            stage.wave_size = super::wave_size::check(self.cx, &sizes, attribute.span)?;
        }
        Ok(())
    }

    fn max_vertex_count(&self) -> Result<u32> {
        if let Some(([count], _)) = self.naturals("maxvertexcount")
            && count.cast_signed() > 0
        {
            return Ok(count);
        }
        let Function { name, span, .. } = self.function;
        let message = format!("'{name}' needs a positive [maxvertexcount(n)]");
        self.cx.fail(*span, Diag::InvalidGeometryShader, message)
    }

    fn instances(&self) -> Result<Option<u32>> {
        let rules = self.cx.rules;
        let Some(([count], span)) = self.naturals("instance") else {
            return Ok(None);
        };
        let most = rules.most_instances();
        if !(1..=most).contains(&count) {
            let message = format!("{rules} has from 1 to {most} instances");
            return self.cx.fail(span, Diag::InvalidGeometryShader, message);
        }
        Ok(Some(count))
    }

    /// Reads what a hull shader tells the tessellator.
    fn tessellation(&self, stage: &mut StageAttributes) -> Result {
        stage.domain = self.tessellator_choice("domain", &DOMAINS)?;
        stage.partitioning = self.tessellator_choice("partitioning", &PARTITIONINGS)?;
        stage.tessellator_output = self.choice("outputtopology", &TOPOLOGIES)?;
        let suits_domain = match stage.tessellator_output {
            TessellatorOutput::Point => true,
            TessellatorOutput::Line => stage.domain == Domain::Isoline,
            _ => stage.domain != Domain::Isoline,
        };
        if !suits_domain && !self.cx.rules.is_at_least((6, 0)) {
            return self.cx.fail(
                self.function.span,
                Diag::InvalidTessellationAttribute,
                "an isoline domain makes lines, and the others make triangles",
            );
        }
        let Some(([count], span)) = self.naturals("outputcontrolpoints") else {
            return self.missing("outputcontrolpoints(count)");
        };
        check_control_point_count(self.cx, count, span)?;
        stage.output_vertices = count;
        stage.max_tessellation_factor = self.max_tessellation_factor();
        Ok(())
    }

    fn max_tessellation_factor(&self) -> Option<f32> {
        let attribute = self.function.attribute("maxtessfactor")?;
        if let [argument] = attribute.arguments[..]
            && let Some(factor) = self.float(argument)
            && TESSELLATION_FACTORS.contains(&factor)
        {
            return Some(factor);
        }
        let message = "'maxtessfactor' is ignored: it takes a float from 1.0 to 64.0";
        self.cx
            .warn(attribute.span, Diag::IgnoredAttribute, message);
        None
    }

    fn float(&self, argument: ExprId) -> Option<f32> {
        let module = self.cx.module;
        let &[bits] = module.constant(argument)? else {
            return None;
        };
        match scalar_of(module[argument].ty) {
            Scalar::Double => Some(f64::from_bits(bits) as f32),
            scalar if scalar.is_float() => Some(f32::from_bits(bits as u32)),
            _ if self.cx.rules.has_declared_signatures() => Some(bits as u32 as f32),
            _ => None,
        }
    }
}
