//! Makes the logical device, with every feature that shaders can use and the driver has.

use std::ffi::CStr;

use anyhow::Result;
use ash::vk;

/// ash knows this extension only by the name of NVIDIA's, whose structure it shares.
const COMPUTE_DERIVATIVES: &CStr = c"VK_KHR_compute_shader_derivatives";

/// The extensions that have no features to enable.
const PLAIN_EXTENSIONS: [&CStr; 4] = [
    vk::EXT_SHADER_STENCIL_EXPORT_NAME,
    vk::EXT_SHADER_VIEWPORT_INDEX_LAYER_NAME,
    vk::KHR_DEFERRED_HOST_OPERATIONS_NAME,
    vk::NV_SHADER_SUBGROUP_PARTITIONED_NAME,
];

pub(super) struct Enabled {
    pub device: ash::Device,
    pub extensions: Vec<String>,
    /// Features by the names that `[require]` uses, and some more in that style.
    pub features: Vec<(&'static str, bool)>,
}

/// # Safety
///
/// `physical` must belong to `instance`, and have the queue family `family`.
pub(super) unsafe fn create_device(
    instance: &ash::Instance,
    physical: vk::PhysicalDevice,
    family: u32,
) -> Result<Enabled> {
    // SAFETY: the physical device belongs to the instance.
    let offered = unsafe { instance.enumerate_device_extension_properties(physical) }?;
    let offers = |name: &CStr| {
        let mut names = offered.iter().map(|it| it.extension_name_as_c_str());
        names.any(|offered| offered == Ok(name))
    };
    let mut extensions = Vec::from(PLAIN_EXTENSIONS);
    extensions.retain(|name| offers(name));
    let mut vulkan_1_1 = vk::PhysicalDeviceVulkan11Features::default();
    let mut vulkan_1_2 = vk::PhysicalDeviceVulkan12Features::default();
    let mut vulkan_1_3 = vk::PhysicalDeviceVulkan13Features::default();
    let mut all = vk::PhysicalDeviceFeatures2::default()
        .push_next(&mut vulkan_1_1)
        .push_next(&mut vulkan_1_2)
        .push_next(&mut vulkan_1_3);
    /// Declares each structure of features, and chains it if the device has its extension.
    macro_rules! chain {
        ($($variable:ident: $ty:ident if $extension:expr;)*) => {$(
            let mut $variable = vk::$ty::default();
            if offers($extension) {
                extensions.push($extension);
                all = all.push_next(&mut $variable);
            }
        )*};
    }
    chain! {
        robustness: PhysicalDeviceRobustness2FeaturesEXT if vk::EXT_ROBUSTNESS2_NAME;
        interlock: PhysicalDeviceFragmentShaderInterlockFeaturesEXT
            if vk::EXT_FRAGMENT_SHADER_INTERLOCK_NAME;
        image_atomics: PhysicalDeviceShaderImageAtomicInt64FeaturesEXT
            if vk::EXT_SHADER_IMAGE_ATOMIC_INT64_NAME;
        float_atomics: PhysicalDeviceShaderAtomicFloatFeaturesEXT
            if vk::EXT_SHADER_ATOMIC_FLOAT_NAME;
        reconvergence: PhysicalDeviceShaderMaximalReconvergenceFeaturesKHR
            if vk::KHR_SHADER_MAXIMAL_RECONVERGENCE_NAME;
        quads: PhysicalDeviceShaderQuadControlFeaturesKHR if vk::KHR_SHADER_QUAD_CONTROL_NAME;
        derivatives: PhysicalDeviceComputeShaderDerivativesFeaturesNV if COMPUTE_DERIVATIVES;
        barycentrics: PhysicalDeviceFragmentShaderBarycentricFeaturesKHR
            if vk::KHR_FRAGMENT_SHADER_BARYCENTRIC_NAME;
        mesh: PhysicalDeviceMeshShaderFeaturesEXT if vk::EXT_MESH_SHADER_NAME;
        scenes: PhysicalDeviceAccelerationStructureFeaturesKHR
            if vk::KHR_ACCELERATION_STRUCTURE_NAME;
        queries: PhysicalDeviceRayQueryFeaturesKHR if vk::KHR_RAY_QUERY_NAME;
        rays: PhysicalDeviceRayTracingPipelineFeaturesKHR if vk::KHR_RAY_TRACING_PIPELINE_NAME;
    }

    // The query fills the chain in, and the same chain then enables all that it found.
    // SAFETY: the physical device belongs to the instance.
    unsafe { instance.get_physical_device_features2(physical, &mut all) };
    let core = all.features;
    let queues = [vk::DeviceQueueCreateInfo::default()
        .queue_family_index(family)
        .queue_priorities(&[1.0])];
    let pointers: Vec<_> = extensions.iter().map(|name| name.as_ptr()).collect();
    let info = vk::DeviceCreateInfo::default()
        .queue_create_infos(&queues)
        .enabled_extension_names(&pointers);
    // SAFETY: every structure outlives the call.
    let device = unsafe { instance.create_device(physical, &info.push_next(&mut all), None) }?;

    let features = [
        ("float16", vulkan_1_2.shader_float16),
        ("float64", core.shader_float64),
        ("int16", core.shader_int16),
        ("16-bit-varyings", vulkan_1_1.storage_input_output16),
        ("int64", core.shader_int64),
        (
            "shared-int64-atomics",
            vulkan_1_2.shader_shared_int64_atomics,
        ),
        (
            "buffer-int64-atomics",
            vulkan_1_2.shader_buffer_int64_atomics,
        ),
        (
            "image-int64-atomics",
            image_atomics.shader_image_int64_atomics,
        ),
        (
            "compute-derivatives",
            derivatives.compute_derivative_group_quads,
        ),
        ("geometry-shader", core.geometry_shader),
        ("tessellation-shader", core.tessellation_shader),
        ("depth-bounds", core.depth_bounds),
        ("cull-distance", core.shader_cull_distance),
        ("rov", interlock.fragment_shader_pixel_interlock),
        (
            "rt-vp-array-index",
            vulkan_1_2.shader_output_layer & vulkan_1_2.shader_output_viewport_index,
        ),
        ("descriptor-indexing", vulkan_1_2.runtime_descriptor_array),
        (
            "stencil-export",
            offers(vk::EXT_SHADER_STENCIL_EXPORT_NAME).into(),
        ),
    ];
    let name = |name: &CStr| name.to_string_lossy().into_owned();
    Ok(Enabled {
        device,
        extensions: extensions.into_iter().map(name).collect(),
        features: features.map(|(name, has)| (name, has == vk::TRUE)).to_vec(),
    })
}
