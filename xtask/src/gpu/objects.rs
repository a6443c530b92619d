//! Owns Vulkan objects, and makes those that every task needs: buffers, images and modules.

use std::cell::RefCell;

use anyhow::{Context, Result};
use ash::{Device, vk};

use super::device::Gpu;

type Destructor = Box<dyn FnOnce(&Device)>;

/// Owns Vulkan objects, and destroys them newest first.
pub struct Objects<'a> {
    pub gpu: &'a Gpu,
    destructors: RefCell<Vec<Destructor>>,
}

/// A buffer that the host can see. It is valid while the [`Objects`] that made it lives.
#[derive(Clone, Copy)]
pub struct Buffer {
    pub handle: vk::Buffer,
    mapped: *mut u8,
    bytes: usize,
}

impl Buffer {
    pub fn contents(&self) -> &[u8] {
        // SAFETY: the mapping is coherent and this long, and the queue is idle.
        unsafe { std::slice::from_raw_parts(self.mapped, self.bytes) }
    }
}

// SAFETY, throughout: handles come from this device, and structures outlive their calls.
impl<'a> Objects<'a> {
    pub fn new(gpu: &'a Gpu) -> Self {
        Self {
            gpu,
            destructors: RefCell::default(),
        }
    }

    /// Calls `destroy` when the objects are dropped. The queue is idle whenever Rust code runs.
    pub fn on_drop(&self, destroy: impl FnOnce(&Device) + 'static) {
        self.destructors.borrow_mut().push(Box::new(destroy));
    }

    /// Takes ownership of `object`, which `destroy` destroys, and gives its handle back.
    pub fn own<T: Copy + 'static>(
        &self,
        object: T,
        destroy: unsafe fn(&Device, T, Option<&vk::AllocationCallbacks<'_>>),
    ) -> T {
        self.on_drop(move |device| unsafe { destroy(device, object, None) });
        object
    }

    fn allocate(
        &self,
        needs: vk::MemoryRequirements,
        flags: vk::MemoryPropertyFlags,
    ) -> Result<vk::DeviceMemory> {
        let suits = |&(index, ty): &(usize, &vk::MemoryType)| {
            needs.memory_type_bits >> index & 1 != 0 && ty.property_flags.contains(flags)
        };
        let types = self.gpu.memory.memory_types_as_slice();
        let (index, _) = types
            .iter()
            .enumerate()
            .find(suits)
            .context("no memory type suits")?;
        let mut addressable =
            vk::MemoryAllocateFlagsInfo::default().flags(vk::MemoryAllocateFlags::DEVICE_ADDRESS);
        let info = vk::MemoryAllocateInfo::default()
            .allocation_size(needs.size)
            .memory_type_index(index as u32)
            .push_next(&mut addressable);
        let memory = unsafe { self.gpu.device.allocate_memory(&info, None) }?;
        Ok(self.own(memory, Device::free_memory))
    }

    /// A buffer for any use, of at least `bytes`, holding `data` and then zeros.
    pub fn buffer(&self, data: &[u8], bytes: usize) -> Result<Buffer> {
        use vk::BufferUsageFlags as Usage;
        let device = &self.gpu.device;
        let bytes = bytes.max(data.len()).max(4);
        let mut usage = Usage::TRANSFER_SRC
            | Usage::TRANSFER_DST
            | Usage::VERTEX_BUFFER
            | Usage::UNIFORM_BUFFER
            | Usage::STORAGE_BUFFER
            | Usage::UNIFORM_TEXEL_BUFFER
            | Usage::STORAGE_TEXEL_BUFFER
            | Usage::SHADER_DEVICE_ADDRESS;
        if self.gpu.has("VK_KHR_acceleration_structure") {
            usage |= Usage::ACCELERATION_STRUCTURE_BUILD_INPUT_READ_ONLY_KHR
                | Usage::ACCELERATION_STRUCTURE_STORAGE_KHR;
        }
        if self.gpu.has("VK_KHR_ray_tracing_pipeline") {
            usage |= Usage::SHADER_BINDING_TABLE_KHR;
        }
        let info = vk::BufferCreateInfo::default()
            .size(bytes as u64)
            .usage(usage);
        let visible =
            vk::MemoryPropertyFlags::HOST_VISIBLE | vk::MemoryPropertyFlags::HOST_COHERENT;
        unsafe {
            let handle = self.own(device.create_buffer(&info, None)?, Device::destroy_buffer);
            let memory = self.allocate(device.get_buffer_memory_requirements(handle), visible)?;
            device.bind_buffer_memory(handle, memory, 0)?;
            let mapped = device
                .map_memory(memory, 0, vk::WHOLE_SIZE, Default::default())?
                .cast::<u8>();
            mapped.write_bytes(0, bytes);
            mapped.copy_from_nonoverlapping(data.as_ptr(), data.len());
            Ok(Buffer {
                handle,
                mapped,
                bytes,
            })
        }
    }

    pub fn address(&self, buffer: Buffer) -> vk::DeviceAddress {
        let info = vk::BufferDeviceAddressInfo::default().buffer(buffer.handle);
        unsafe { self.gpu.device.get_buffer_device_address(&info) }
    }

    pub fn texel_view(&self, buffer: Buffer, format: vk::Format) -> Result<vk::BufferView> {
        let info = vk::BufferViewCreateInfo::default()
            .buffer(buffer.handle)
            .format(format)
            .range(vk::WHOLE_SIZE);
        let view = unsafe { self.gpu.device.create_buffer_view(&info, None) }?;
        Ok(self.own(view, Device::destroy_buffer_view))
    }

    /// An image in the general layout, and a view of all of it.
    pub fn create_image(
        &self,
        info: &vk::ImageCreateInfo,
        view_type: vk::ImageViewType,
        aspect: vk::ImageAspectFlags,
    ) -> Result<(vk::Image, vk::ImageView)> {
        let device = &self.gpu.device;
        let whole = vk::ImageSubresourceRange::default()
            .aspect_mask(aspect)
            .level_count(info.mip_levels)
            .layer_count(info.array_layers);
        unsafe {
            let image = self.own(device.create_image(info, None)?, Device::destroy_image);
            let needs = device.get_image_memory_requirements(image);
            device.bind_image_memory(image, self.allocate(needs, Default::default())?, 0)?;
            let view = vk::ImageViewCreateInfo::default()
                .image(image)
                .view_type(view_type)
                .format(info.format)
                .subresource_range(whole);
            let view = device.create_image_view(&view, None)?;
            let barriers = [vk::ImageMemoryBarrier::default()
                .image(image)
                .subresource_range(whole)
                .new_layout(vk::ImageLayout::GENERAL)];
            self.gpu.submit(|device, commands| {
                let all = vk::PipelineStageFlags::ALL_COMMANDS;
                let plain = vk::DependencyFlags::empty();
                device.cmd_pipeline_barrier(commands, all, all, plain, &[], &[], &barriers);
            })?;
            Ok((image, self.own(view, Device::destroy_image_view)))
        }
    }

    pub fn shader_module(&self, words: &[u32]) -> Result<vk::ShaderModule> {
        let info = vk::ShaderModuleCreateInfo::default().code(words);
        let module = unsafe { self.gpu.device.create_shader_module(&info, None) }?;
        Ok(self.own(module, Device::destroy_shader_module))
    }
}

impl Drop for Objects<'_> {
    fn drop(&mut self) {
        for destroy in self.destructors.take().into_iter().rev() {
            destroy(&self.gpu.device);
        }
    }
}
