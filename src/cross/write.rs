//! What both languages share: choosing the SPIR-V that SPIRV-Cross gets.
//!
//! Some functions of SPIRV-Cross's C interface let an exception escape, which ends the process. Of
//! those that walk the code, only creating a compiler and compiling catch it, so no other is called.

use hlslc_backend_spirv::Module;
use hlslc_common::reflection::{RegisterClass, Shape};
use hlslc_common::{Diag, Diagnostics, Reported, ShaderKind, Span};
use hlslc_vsir::Program;
use spirv_cross2::SpirvCrossError;

use super::{GlslApi, Language, glsl, metal};
use crate::Output;
use crate::spirv::{self, BufferLayout};

/// Why a module has no form in a language.
#[derive(Debug, thiserror::Error)]
pub(super) enum Refusal {
    #[error(transparent)]
    Cross(#[from] SpirvCrossError),
    #[error("it has no {0}")]
    Lacks(&'static str),
    #[error("there is no such version")]
    Version,
    #[error("'{0}' and '{1}' have one index")]
    SameIndex(String, String),
}

/// Writes `program` as text. The output's interface has the bindings of that text.
pub(crate) fn write(
    program: &Program,
    mut options: spirv::Options,
    language: Language,
    diagnostics: &mut Diagnostics,
) -> Result<Output, Reported> {
    // Hosts find uniforms by name.
    options.strip_debug = false;
    options.for_source = true;
    // Text has room for lines only.
    options.source_lines |= options.debug_info.take().is_some();
    if matches!(language, Language::Glsl(glsl) if glsl.api != GlslApi::Vulkan) {
        options.opengl.get_or_insert_default();
        options.vulkan = spirv::Vulkan::V1_0;
    }
    // Nobody sees this SPIR-V, so it may have any extension, and the version that the shader needs.
    // SPIRV-Cross knows only Khronos's mesh shaders.
    options.extensions.clear();
    if has_meshes(program) {
        options.vulkan = options.vulkan.max(spirv::Vulkan::V1_1Spirv1_4);
    } else if program.profile.at_least(6, 0) {
        options.vulkan = options.vulkan.max(spirv::Vulkan::V1_1);
    }
    // With members a `tbuffer` would be a storage buffer, and such a caller binds a texel buffer.
    let mut resources = program.resources.iter();
    let needs_texels = options.texel_buffer_views
        && resources.any(|(_, it)| (it.class, it.shape) == (RegisterClass::View, Shape::Constants));
    if options.layout.is_none() && !needs_texels {
        // GLSL cannot put every member at Direct3D's offset. Where it cannot, the buffers of the
        // older models stay plain arrays, which hold the same bytes.
        let mut with_members = options.clone();
        with_members.layout = Some(BufferLayout::DirectX);
        if program.profile.at_least(6, 0) {
            return attempt(program, &with_members, language, diagnostics);
        }
        let mut unseen = Diagnostics::new("");
        match attempt(program, &with_members, language, &mut unseen) {
            Ok(output) if unseen.items().is_empty() => return Ok(output),
            // Once more, for its warnings.
            Ok(_) => options = with_members,
            Err(_) => {}
        }
    }
    attempt(program, &options, language, diagnostics)
}

fn has_meshes(program: &Program) -> bool {
    matches!(
        program.profile.kind,
        ShaderKind::Mesh | ShaderKind::Amplification
    )
}

fn attempt(
    program: &Program,
    options: &spirv::Options,
    language: Language,
    diagnostics: &mut Diagnostics,
) -> Result<Output, Reported> {
    let Module {
        words,
        mut interface,
        ..
    } = hlslc_backend_spirv::write(program, options, diagnostics)?;
    let _span = tracing::info_span!("spirv-cross").entered();
    let text = match language {
        _ if program.is_library() => Err(Refusal::Lacks("libraries")),
        Language::Glsl(settings) if settings.api != GlslApi::Vulkan && has_meshes(program) => {
            Err(Refusal::Lacks("mesh shaders, except for Vulkan"))
        }
        Language::Glsl(settings) => glsl::write(program, options, settings, &words, &mut interface),
        Language::Metal(settings) => {
            metal::write(program, options, settings, &words, &mut interface)
        }
    };
    let text = text.map_err(|refusal| {
        let message = format!(
            "the shader cannot be written as {}: {refusal}",
            language.name()
        );
        diagnostics.error(Span::default(), Diag::Unsupported, message)
    })?;
    Ok(Output {
        spirv_interface: Some(interface),
        ..text.into_bytes().into()
    })
}
