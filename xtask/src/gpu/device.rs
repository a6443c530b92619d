//! Opens the device, says what it can do, and submits commands.

use anyhow::{Context, Result, bail};
use ash::vk;

use super::features::{Enabled, create_device};

pub struct Gpu {
    _library: ash::Entry,
    pub instance: ash::Instance,
    physical: vk::PhysicalDevice,
    pub device: ash::Device,
    pub(super) memory: vk::PhysicalDeviceMemoryProperties,
    queue: vk::Queue,
    commands: vk::CommandBuffer,
    /// Each feature that a test can ask for, and whether the device has it.
    pub features: Vec<(&'static str, bool)>,
    /// The extensions that are enabled.
    pub extensions: Vec<String>,
    pub name: String,
    pub driver: vk::DriverId,
    pub driver_version: String,
    pub wave_size: u32,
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

            let families = instance.get_physical_device_queue_family_properties(physical);
            let both = vk::QueueFlags::GRAPHICS | vk::QueueFlags::COMPUTE;
            let family = families
                .iter()
                .position(|family| family.queue_flags.contains(both));
            let family = family.context("the device cannot draw")? as u32;
            let Enabled {
                device,
                extensions,
                features,
            } = create_device(&instance, physical, family)?;
            let pool = vk::CommandPoolCreateInfo::default().queue_family_index(family);
            let pool = device.create_command_pool(
                &pool.flags(vk::CommandPoolCreateFlags::RESET_COMMAND_BUFFER),
                None,
            )?;
            let buffers = vk::CommandBufferAllocateInfo::default()
                .command_pool(pool)
                .command_buffer_count(1);

            let mut driver = vk::PhysicalDeviceDriverProperties::default();
            let mut waves = vk::PhysicalDeviceSubgroupProperties::default();
            let mut properties = vk::PhysicalDeviceProperties2::default()
                .push_next(&mut driver)
                .push_next(&mut waves);
            instance.get_physical_device_properties2(physical, &mut properties);
            let driver_version = driver.driver_info_as_c_str().unwrap_or_default();
            Ok(Self {
                features,
                extensions,
                driver: driver.driver_id,
                driver_version: driver_version.to_string_lossy().into_owned(),
                wave_size: waves.subgroup_size,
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

    /// Whether the feature or extension of this name is enabled.
    pub fn has(&self, name: &str) -> bool {
        self.features.contains(&(name, true)) || self.extensions.iter().any(|other| other == name)
    }

    pub fn format_features(&self, format: vk::Format) -> vk::FormatFeatureFlags {
        // SAFETY: the physical device belongs to the instance.
        unsafe {
            self.instance
                .get_physical_device_format_properties(self.physical, format)
        }
        .optimal_tiling_features
    }

    /// Records commands, runs them and waits.
    pub fn submit(&self, record: impl FnOnce(&ash::Device, vk::CommandBuffer)) -> Result<()> {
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
    fn barrier(&self) {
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
