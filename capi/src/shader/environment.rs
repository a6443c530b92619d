//! What a module is written for: Vulkan or OpenGL, their extensions, and the modes of floats.

use hlslc::internal::vkd3d::{Failure, Request, SourceType, TargetType};
use hlslc::spirv::{Denormals, OpenGl, Vulkan};

use super::chain::{Chain, chained};
use super::heap::List;
use super::invalid;
use super::parameters::OldParameter;
use crate::ffi::{Text, items};

// `enum vkd3d_shader_spirv_environment`
const NO_ENVIRONMENT: u32 = 0;
const OPENGL: u32 = 1;
const VULKAN_1_0: u32 = 2;
const VULKAN_1_1: u32 = 3;

// `enum vkd3d_shader_spirv_extension`
const DEMOTE: u32 = 1;
const FLOAT_CONTROLS: u32 = 6;

// `enum vkd3d_shader_compile_option_name`
const API_VERSION: u32 = 4;
const FRAGMENT_ORIGIN: u32 = 9;
const DENORMAL_MODES: [u32; 3] = [14, 15, 16];

const API_VERSION_2_0: u32 = 20;
const LOWER_LEFT: u32 = 1;

/// By `enum vkd3d_shader_denormal_mode`.
const DENORMALS: [Denormals; 3] = [Denormals::Any, Denormals::Preserve, Denormals::FlushToZero];
const ANY_DENORMALS: u32 = 0;
const FLUSH_DENORMALS: u32 = 2;

chained! {
    /// `struct vkd3d_shader_spirv_target_info`
    Input TargetInfo = 4 {
        entry: Text,
        environment: u32,
        extensions: List<u32>,
        parameters: *const OldParameter,
        parameter_count: u32,
        dual_source_blending: bool,
        swizzles: List<u32>,
    }
}

impl TargetInfo {
    pub fn parameters(&self) -> &[OldParameter] {
        // SAFETY: The header ties these two fields together.
        unsafe { items(self.parameters, self.parameter_count as usize) }
    }

    fn has_extension(&self, extension: u32) -> bool {
        self.extensions.items().contains(&extension)
    }
}

/// The `enum vkd3d_shader_denormal_mode` that a shader asks for, for floats of 16, 32 and 64 bits.
/// Up to shader model 5.1 Direct3D flushes 32-bit floats, but callers from before version 2.0 do
/// not expect to hear of it.
pub fn denormal_modes(chain: &Chain) -> [u32; 3] {
    let mut modes = [ANY_DENORMALS; 3];
    let is_dxil = chain.body.source_type == SourceType::Dxil as u32;
    if !is_dxil && chain.option(API_VERSION) >= Some(API_VERSION_2_0) {
        modes[1] = FLUSH_DENORMALS;
    }
    for (mode, option) in modes.iter_mut().zip(DENORMAL_MODES) {
        *mode = chain.option(option).unwrap_or(*mode);
    }
    modes
}

/// The modes that the module states: those of the options, and Direct3D's own if the device has the
/// extension.
fn stated_denormals(chain: &Chain) -> Result<[Denormals; 3], Failure> {
    let target = chain.find::<TargetInfo>();
    let has_controls = target.is_some_and(|it| it.has_extension(FLOAT_CONTROLS));
    let mut stated = [Denormals::Any; 3];
    for (width, mode) in denormal_modes(chain).into_iter().enumerate() {
        if has_controls || chain.option(DENORMAL_MODES[width]).is_some() {
            stated[width] = *DENORMALS
                .get(mode as usize)
                .ok_or_else(|| invalid(format_args!("{mode} is not a denormal mode")))?;
        }
    }
    Ok(stated)
}

/// Must come before the bindings are read, since those depend on the environment.
pub fn apply(chain: &Chain, request: &mut Request<'_>) -> Result<(), Failure> {
    let is_spirv = matches!(
        request.target_type,
        TargetType::Spirv | TargetType::SpirvText
    );
    let options = &mut request.spirv;
    options.lower_left_origin = chain.option(FRAGMENT_ORIGIN) == Some(LOWER_LEFT);
    if is_spirv {
        options.denormals = stated_denormals(chain)?;
    }
    let Some(target) = chain.find::<TargetInfo>() else {
        return Ok(());
    };
    options.dual_source_blending = target.dual_source_blending;
    // A swizzle has a byte for each component.
    let unpack = |swizzle: &u32| swizzle.to_le_bytes().map(|component| component & 3);
    options.target_swizzles = target.swizzles.items().iter().map(unpack).collect();
    if !is_spirv {
        return Ok(());
    }
    options.entry_point = target.entry.read().map(Into::into);
    options.demote = target.has_extension(DEMOTE);
    match target.environment {
        NO_ENVIRONMENT | VULKAN_1_0 => options.vulkan = Vulkan::V1_0,
        VULKAN_1_1 => options.vulkan = Vulkan::V1_1,
        OPENGL => {
            let mut opengl = OpenGl::default();
            opengl.atomic_counters = true;
            options.opengl = Some(opengl);
        }
        other => return Err(invalid(format_args!("{other} is not a SPIR-V environment"))),
    }
    Ok(())
}
