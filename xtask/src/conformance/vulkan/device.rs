//! Opens the device, says what it can do, and submits commands.

use std::cell::RefCell;

use anyhow::{Context, Result, bail};
use ash::vk;

use super::memory::vulkan_format;
use crate::conformance::script::{Facts, Format};

pub struct Gpu {
    _library: ash::Entry,
    instance: ash::Instance,
    physical: vk::PhysicalDevice,
    pub(super) device: ash::Device,
    pub(super) memory: vk::PhysicalDeviceMemoryProperties,
    queue: vk::Queue,
    commands: vk::CommandBuffer,
    /// Features by the names that `[require]` uses.
    features: Vec<(&'static str, bool)>,
    pub name: String,
    pub facts: Facts,
}

impl Gpu {
    /// Opens the first device whose name holds `wanted`, with every feature that it has.
    pub fn open(wanted: &str) -> Result<Self> {
        // SAFETY: every handle passed to Vulkan comes from the calls above it, and every structure
        // outlives its call.
        unsafe {
            let library = ash::Entry::load().context("cannot load Vulkan (Debian: libvulkan1)")?;
            let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_3);
            let instance = library
                .create_instance(
                    &vk::InstanceCreateInfo::default().application_info(&application),
                    None,
                )
                .context("there is no Vulkan driver (Debian: mesa-vulkan-drivers)")?;
            let (physical, name) = find_device(&instance, wanted)?;

            let offered = instance.enumerate_device_extension_properties(physical)?;
            let offers = |name| {
                offered
                    .iter()
                    .any(|extension| extension.extension_name_as_c_str() == Ok(name))
            };
            let useful = [
                vk::EXT_ROBUSTNESS2_NAME,
                vk::EXT_FRAGMENT_SHADER_INTERLOCK_NAME,
                vk::EXT_SHADER_STENCIL_EXPORT_NAME,
                vk::EXT_SHADER_VIEWPORT_INDEX_LAYER_NAME,
            ];
            let extensions: Vec<_> = useful
                .into_iter()
                .filter(|name| offers(name))
                .map(|name| name.as_ptr())
                .collect();
            let mut vulkan_1_1 = vk::PhysicalDeviceVulkan11Features::default();
            let mut vulkan_1_2 = vk::PhysicalDeviceVulkan12Features::default();
            let mut vulkan_1_3 = vk::PhysicalDeviceVulkan13Features::default();
            let mut robustness = vk::PhysicalDeviceRobustness2FeaturesEXT::default();
            let mut interlock = vk::PhysicalDeviceFragmentShaderInterlockFeaturesEXT::default();
            let mut all = vk::PhysicalDeviceFeatures2::default();
            all = all
                .push_next(&mut vulkan_1_1)
                .push_next(&mut vulkan_1_2)
                .push_next(&mut vulkan_1_3);
            if offers(vk::EXT_ROBUSTNESS2_NAME) {
                all = all.push_next(&mut robustness);
            }
            if offers(vk::EXT_FRAGMENT_SHADER_INTERLOCK_NAME) {
                all = all.push_next(&mut interlock);
            }
            // The query fills the chain in, and the same chain then enables all that it found.
            instance.get_physical_device_features2(physical, &mut all);
            let core = all.features;

            let families = instance.get_physical_device_queue_family_properties(physical);
            let both = vk::QueueFlags::GRAPHICS | vk::QueueFlags::COMPUTE;
            let family = families
                .iter()
                .position(|family| family.queue_flags.contains(both));
            let family = family.context("the device cannot draw")? as u32;
            let queues = [vk::DeviceQueueCreateInfo::default()
                .queue_family_index(family)
                .queue_priorities(&[1.0])];
            let info = vk::DeviceCreateInfo::default()
                .queue_create_infos(&queues)
                .enabled_extension_names(&extensions);
            let device = instance.create_device(physical, &info.push_next(&mut all), None)?;
            let pool = vk::CommandPoolCreateInfo::default().queue_family_index(family);
            let pool = device.create_command_pool(
                &pool.flags(vk::CommandPoolCreateFlags::RESET_COMMAND_BUFFER),
                None,
            )?;
            let buffers = vk::CommandBufferAllocateInfo::default()
                .command_pool(pool)
                .command_buffer_count(1);

            let features = [
                ("float64", core.shader_float64),
                ("int64", core.shader_int64),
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
            Ok(Self {
                facts: facts(&instance, physical),
                features: features.map(|(name, has)| (name, has == vk::TRUE)).to_vec(),
                memory: instance.get_physical_device_memory_properties(physical),
                queue: device.get_device_queue(family, 0),
                commands: device.allocate_command_buffers(&buffers)?[0],
                _library: library,
                instance,
                physical,
                device,
                name,
            })
        }
    }

    /// Whether the device lacks what a line of `[require]` asks for. A line that names no known
    /// feature gives `false`.
    pub fn lacks(&self, requirement: &str) -> bool {
        if let ["format", name, "uav-load"] = requirement.split_whitespace().collect::<Vec<_>>()[..]
        {
            let storage = |format| {
                self.format_features(format)
                    .contains(vk::FormatFeatureFlags::STORAGE_IMAGE)
            };
            return Format::parse(name).is_ok_and(|format| !storage(format));
        }
        self.features.contains(&(requirement, false))
    }

    fn format_features(&self, format: Format) -> vk::FormatFeatureFlags {
        // SAFETY: the physical device belongs to the instance.
        unsafe {
            self.instance
                .get_physical_device_format_properties(self.physical, vulkan_format(format))
        }
        .optimal_tiling_features
    }

    /// Records commands, runs them and waits.
    pub(super) fn submit(
        &self,
        record: impl FnOnce(&ash::Device, vk::CommandBuffer),
    ) -> Result<()> {
        let device = &self.device;
        let commands = self.commands;
        // SAFETY: the command buffer is idle, because each submission is waited for.
        unsafe {
            device.begin_command_buffer(commands, &vk::CommandBufferBeginInfo::default())?;
            self.barrier();
            record(device, commands);
            self.barrier();
            device.end_command_buffer(commands)?;
            let submission =
                vk::SubmitInfo::default().command_buffers(std::slice::from_ref(&commands));
            device.queue_submit(self.queue, &[submission], vk::Fence::null())?;
            Ok(device.queue_wait_idle(self.queue)?)
        }
    }

    /// Orders everything recorded so far before everything that follows, the host's reads included.
    pub(super) fn barrier(&self) {
        let access = vk::AccessFlags::MEMORY_READ | vk::AccessFlags::MEMORY_WRITE;
        let barrier = vk::MemoryBarrier::default()
            .src_access_mask(access)
            .dst_access_mask(access);
        let before = vk::PipelineStageFlags::ALL_COMMANDS;
        let after = vk::PipelineStageFlags::HOST;
        // SAFETY: only called while `submit` records.
        unsafe {
            self.device.cmd_pipeline_barrier(
                self.commands,
                before,
                before | after,
                Default::default(),
                &[barrier],
                &[],
                &[],
            );
        }
    }
}

/// The first device with Vulkan 1.3 whose name holds `wanted`, and that name.
fn find_device(instance: &ash::Instance, wanted: &str) -> Result<(vk::PhysicalDevice, String)> {
    // SAFETY: the instance is alive.
    let devices = unsafe { instance.enumerate_physical_devices() }.unwrap_or_default();
    for physical in devices {
        // SAFETY: the physical device belongs to the instance.
        let properties = unsafe { instance.get_physical_device_properties(physical) };
        let Ok(name) = properties.device_name_as_c_str() else {
            continue;
        };
        let name = name.to_string_lossy();
        if name.contains(wanted) && properties.api_version >= vk::API_VERSION_1_3 {
            return Ok((physical, name.into_owned()));
        }
    }
    bail!(
        "there is no Vulkan 1.3 device called '{wanted}' (llvmpipe is in Debian's mesa-vulkan-drivers)"
    )
}

/// The tags by which a file's conditions name this driver.
///
/// # Safety
///
/// `physical` must belong to `instance`.
unsafe fn facts(instance: &ash::Instance, physical: vk::PhysicalDevice) -> Facts {
    let mut driver = vk::PhysicalDeviceDriverProperties::default();
    // SAFETY: the caller's physical device belongs to the instance.
    unsafe {
        let mut properties = vk::PhysicalDeviceProperties2::default().push_next(&mut driver);
        instance.get_physical_device_properties2(physical, &mut properties);
    }
    let mut facts = Vec::new();
    let description = driver
        .driver_info_as_c_str()
        .unwrap_or_default()
        .to_string_lossy();
    if let Some(version) = description.strip_prefix("Mesa ") {
        let mut numbers = version
            .split(['.', ' ', '-'])
            .map(|number| number.parse().unwrap_or(0));
        facts.push(("mesa", std::array::from_fn(|_| numbers.next().unwrap_or(0))));
    }
    match driver.driver_id {
        vk::DriverId::MESA_LLVMPIPE => facts.push(("llvmpipe", [0; 3])),
        vk::DriverId::MESA_RADV => facts.push(("radv", [0; 3])),
        vk::DriverId::NVIDIA_PROPRIETARY => facts.push(("nvidia", [0; 3])),
        vk::DriverId::MOLTENVK => facts.push(("mvk", [0; 3])),
        _ => {}
    }
    Facts(facts)
}

type Destructor = Box<dyn FnOnce(&ash::Device)>;

/// Owns Vulkan objects, and destroys them newest first.
pub struct Objects<'a> {
    pub gpu: &'a Gpu,
    destructors: RefCell<Vec<Destructor>>,
}

impl<'a> Objects<'a> {
    pub fn new(gpu: &'a Gpu) -> Self {
        Self {
            gpu,
            destructors: RefCell::default(),
        }
    }

    /// Takes ownership of `object`, which `destroy` destroys, and gives its handle back.
    pub(super) fn own<T: Copy + 'static>(
        &self,
        object: T,
        destroy: unsafe fn(&ash::Device, T, Option<&vk::AllocationCallbacks<'_>>),
    ) -> T {
        // SAFETY: the queue is idle whenever Rust code runs, and this is the object's only owner.
        self.destructors
            .borrow_mut()
            .push(Box::new(move |device| unsafe {
                destroy(device, object, None)
            }));
        object
    }
}

impl Drop for Objects<'_> {
    fn drop(&mut self) {
        for destroy in self.destructors.take().into_iter().rev() {
            destroy(&self.gpu.device);
        }
    }
}
