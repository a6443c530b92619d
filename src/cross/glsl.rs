//! GLSL. A module for OpenGL already has its texture units and bindings, so what is left is names:
//! OpenGL links and reflects by them.

use hlslc_common::signature::{ComponentType, Interpolation, Port, SystemValue};
use hlslc_vsir::Program;
use spirv_cross2::compile::CompilableTarget;
use spirv_cross2::compile::glsl::GlslVersion;
use spirv_cross2::handle::{Handle, VariableId};
use spirv_cross2::reflect::ResourceType;
use spirv_cross2::spirv::Decoration;
use spirv_cross2::{Module, targets};

use super::write::Refusal;
use super::{Glsl, GlslApi};
use crate::ShaderKind;
use crate::spirv::{self, DescriptorType, Interface, Varying};

type Compiler = spirv_cross2::Compiler<targets::Glsl>;

const CONSTANT_SAMPLE_COUNT: &str = "const uint hlslc_sample_count = SPIRV_CROSS_CONSTANT_ID_0;";
const BUILT_IN_SAMPLE_COUNT: &str = "#define hlslc_sample_count uint(max(gl_NumSamples, 1))";

/// SPIR-V's decrement gives the old value and GLSL's the new one, but SPIRV-Cross writes one for
/// the other.
const DECREMENT: &str = "#define atomicCounterDecrement(c) (atomicCounterDecrement(c) + 1u)";

/// SPIRV-Cross leaves out the origin.
const UPPER_LEFT: &str = "layout(origin_upper_left) in vec4 gl_FragCoord;";

pub(super) fn write(
    program: &Program,
    options: &spirv::Options,
    glsl: Glsl,
    words: &[u32],
    interface: &mut Interface,
) -> Result<String, Refusal> {
    if program.profile.kind == ShaderKind::Compute && !has_compute(glsl) {
        return Err(Refusal::Lacks("compute shaders before 420 and 310 es"));
    }
    let mut compiler = Compiler::new(Module::from_words(words))?;
    let prefix = if glsl.stage_prefix {
        format!("{}_", program.profile.kind.prefix())
    } else {
        String::new()
    };
    name_uniforms(&mut compiler, &prefix, interface)?;
    if glsl.api != GlslApi::Vulkan {
        link_varyings(&mut compiler, program, glsl, interface)?;
    }
    let knows_samples =
        glsl.api == GlslApi::OpenGl && glsl.version >= 400 && options.sample_count.is_none();
    if knows_samples {
        name_sample_count(&mut compiler)?;
    }
    let mut descriptors = interface.descriptors.iter();
    if descriptors.any(|it| it.ty == DescriptorType::AtomicCounter) {
        compiler.add_header_line(DECREMENT)?;
    }
    let has = |port, meanings: &[SystemValue]| {
        let mut elements = program.elements.iter();
        elements.any(|(_, it)| it.port == port && meanings.contains(&it.system_value))
    };
    let kind = program.profile.kind;
    if (glsl.api, kind) == (GlslApi::OpenGl, ShaderKind::Pixel)
        && !options.lower_left_origin
        && has(
            Port::Input,
            &[SystemValue::Position, SystemValue::LegacyPosition],
        )
    {
        compiler.add_header_line(UPPER_LEFT)?;
    }
    // SPIRV-Cross asks for this extension only if the shader sets the layer.
    if glsl.api != GlslApi::OpenGlEs
        && matches!(kind, ShaderKind::Vertex | ShaderKind::Domain)
        && has(Port::Output, &[SystemValue::ViewportArrayIndex])
    {
        compiler.require_extension("GL_ARB_shader_viewport_layer_array")?;
    }

    let mut settings = targets::Glsl::options();
    settings.version = version(glsl).ok_or(Refusal::Version)?;
    settings.vulkan_semantics = glsl.api == GlslApi::Vulkan;
    settings.common.fixup_clipspace = glsl.remap_depth;
    settings.common.emit_line_directives = options.source_lines;
    settings.es_default_float_precision_highp = true;
    // macOS stops at 4.1 and lacks the extension. A host of such a version binds by name.
    settings.enable_420pack_extension = false;
    let text = compiler.compile(&settings)?.to_string();
    Ok(text.replace(CONSTANT_SAMPLE_COUNT, BUILT_IN_SAMPLE_COUNT))
}

/// Version 420 has them by an extension, which SPIRV-Cross asks for.
fn has_compute(glsl: Glsl) -> bool {
    match glsl.api {
        GlslApi::OpenGlEs => glsl.version >= 310,
        _ => glsl.version >= 420,
    }
}

fn version(glsl: Glsl) -> Option<GlslVersion> {
    use GlslVersion::*;
    Some(match (glsl.api == GlslApi::OpenGlEs, glsl.version) {
        (true, 300) => Glsl300Es,
        (true, 310) => Glsl310Es,
        (true, 320) => Glsl320Es,
        (false, 330) => Glsl330,
        (false, 400) => Glsl400,
        (false, 410) => Glsl410,
        (false, 420) => Glsl420,
        (false, 430) => Glsl430,
        (false, 440) => Glsl440,
        (false, 450) => Glsl450,
        (false, 460) => Glsl460,
        _ => return None,
    })
}

/// `name` with `_` for each run of what an identifier cannot hold. GLSL reserves `__`.
fn identifier(name: &str) -> String {
    let mut identifier = String::with_capacity(name.len());
    for letter in name.chars() {
        if letter.is_ascii_alphanumeric() {
            identifier.push(letter);
        } else if !identifier.ends_with('_') {
            identifier.push('_');
        }
    }
    identifier
}

/// Gives each uniform, and each block, the name of its descriptor.
fn name_uniforms(
    compiler: &mut Compiler,
    prefix: &str,
    interface: &mut Interface,
) -> Result<(), Refusal> {
    use ResourceType::*;
    let in_text = |name: &str| identifier(&format!("{prefix}{name}"));
    let resources = compiler.shader_resources()?;
    for kind in [
        UniformBuffer,
        StorageBuffer,
        SampledImage,
        StorageImage,
        AtomicCounter,
    ] {
        for resource in resources.resources_for_type(kind)? {
            let name = compiler.name(resource.id)?.map(|name| in_text(&name));
            let Some(mut name) = name else { continue };
            if matches!(kind, UniformBuffer | StorageBuffer) {
                compiler.set_name(resource.base_type_id, name.clone())?;
                name = identifier(&format!("{name}_data"));
            }
            compiler.set_name(resource.id, name)?;
        }
    }
    for descriptor in &mut interface.descriptors {
        descriptor.name = in_text(&descriptor.name);
    }
    Ok(())
}

/// The varyings of the stage, under the names by which they link.
fn link_varyings(
    compiler: &mut Compiler,
    program: &Program,
    glsl: Glsl,
    interface: &Interface,
) -> Result<(), Refusal> {
    let has_locations = glsl.version
        >= if glsl.api == GlslApi::OpenGlEs {
            310
        } else {
            410
        };
    let kind = match program.profile.kind {
        ShaderKind::Vertex => ResourceType::StageOutput,
        ShaderKind::Pixel => ResourceType::StageInput,
        ShaderKind::Compute => return Ok(()),
        _ if has_locations => return Ok(()),
        _ => {
            return Err(Refusal::Lacks(
                "locations in this version, which this stage needs",
            ));
        }
    };
    for resource in compiler.shader_resources()?.resources_for_type(kind)? {
        let location = compiler.decoration(resource.id, Decoration::Location)?;
        let location = location.and_then(|it| it.as_literal()).unwrap_or(0);
        if !has_locations {
            compiler.set_name(resource.id, format!("varying{location}"))?;
        }
        if program.profile.kind == ShaderKind::Vertex
            && let Some(varying) = interface.outputs.iter().find(|it| it.location == location)
        {
            qualify_output(compiler, resource.id, program, varying)?;
        }
    }
    Ok(())
}

/// OpenGL can tell a pixel shader the target's samples. SPIRV-Cross has no way to ask for that, so
/// the specialisation constant is named here, and its line of the text replaced.
fn name_sample_count(compiler: &mut Compiler) -> Result<(), Refusal> {
    for constant in compiler.specialization_constants()? {
        if compiler
            .name(constant.id)?
            .is_some_and(|name| &*name == "sample_count")
        {
            compiler.set_name(constant.id, "hlslc_sample_count")?;
        }
    }
    Ok(())
}

/// Before GLSL 4.40, and in ES, both stages must say how a varying is interpolated.
fn qualify_output(
    compiler: &mut Compiler,
    variable: Handle<VariableId>,
    program: &Program,
    varying: &Varying,
) -> Result<(), Refusal> {
    use Interpolation::*;
    let mut elements = program.elements.iter().map(|(_, element)| element);
    let Some(element) = elements.find(|it| {
        (it.port, it.index) == (Port::Output, varying.index)
            && it.semantic.eq_ignore_ascii_case(&varying.semantic)
    }) else {
        return Ok(());
    };
    let is_integer = matches!(
        element.component_type,
        ComponentType::Uint | ComponentType::Sint
    );
    let decoration = match element.interpolation {
        _ if is_integer && !program.profile.is_d3d9() => Decoration::Flat,
        Constant => Decoration::Flat,
        NoPerspective | NoPerspectiveCentroid | NoPerspectiveSample => Decoration::NoPerspective,
        LinearCentroid => Decoration::Centroid,
        LinearSample => Decoration::Sample,
        _ => return Ok(()),
    };
    Ok(compiler.set_decoration(variable, decoration, Some(()))?)
}
