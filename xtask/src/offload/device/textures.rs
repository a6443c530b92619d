//! The formats of texels and vertices, two-dimensional textures, and samplers.

use anyhow::{Result, bail, ensure};
use ash::{Device, vk};

use crate::gpu::Objects;
use crate::offload::data::Format;
use crate::offload::pipeline::{Buffer, Comparison, Sampler};

const GENERAL: vk::ImageLayout = vk::ImageLayout::GENERAL;

pub(super) fn vulkan_format(format: Format, channels: u32) -> Result<vk::Format> {
    ensure!((1..=4).contains(&channels), "there are {channels} channels");
    // Vulkan lists the kinds of number for one channel, then for two, and so on. It has seven kinds
    // of 16 bits, and three of each greater width.
    let (first, kinds) = match format {
        Format::Depth32 => return Ok(vk::Format::D32_SFLOAT),
        Format::Hex16 | Format::UInt16 => (vk::Format::R16_UINT, 7),
        Format::Int16 => (vk::Format::R16_SINT, 7),
        Format::Float16 => (vk::Format::R16_SFLOAT, 7),
        Format::Hex32 | Format::UInt32 | Format::Bool => (vk::Format::R32_UINT, 3),
        Format::Int32 => (vk::Format::R32_SINT, 3),
        Format::Float32 => (vk::Format::R32_SFLOAT, 3),
        Format::Hex64 | Format::UInt64 => (vk::Format::R64_UINT, 3),
        Format::Int64 => (vk::Format::R64_SINT, 3),
        Format::Float64 => (vk::Format::R64_SFLOAT, 3),
        Format::Hex8 => bail!("{format:?} is no format of texels"),
    };
    let step = kinds * (channels as i32 - 1);
    Ok(vk::Format::from_raw(first.as_raw() + step))
}

pub(super) struct Texture {
    image: vk::Image,
    pub view: vk::ImageView,
    pub format: vk::Format,
    /// Where each level lies in the host's bytes.
    levels: Vec<vk::BufferImageCopy>,
    bytes: usize,
}

impl Texture {
    /// A texture with the size and format of `host`, filled with `data`.
    pub fn create(
        objects: &Objects,
        host: &Buffer,
        data: &[u8],
        usage: vk::ImageUsageFlags,
    ) -> Result<Self> {
        let size = host.output_props;
        ensure!(size.width * size.height > 0, "'{}' has no size", host.name);
        let aspect = match host.format {
            Format::Depth32 => vk::ImageAspectFlags::DEPTH,
            _ => vk::ImageAspectFlags::COLOR,
        };
        let mut levels = Vec::new();
        let mut bytes = 0;
        for level in 0..size.mip_levels.unwrap_or(1).max(1) {
            let [width, height] = [size.width, size.height].map(|side| (side >> level).max(1));
            let layers = vk::ImageSubresourceLayers::default()
                .aspect_mask(aspect)
                .mip_level(level)
                .layer_count(1);
            let region = vk::BufferImageCopy::default()
                .buffer_offset(bytes as u64)
                .image_extent(vk::Extent2D { width, height }.into());
            levels.push(region.image_subresource(layers));
            bytes += (width * height * host.channels) as usize * host.format.bytes();
        }
        let format = vulkan_format(host.format, host.channels)?;
        let info = describe(format, levels[0].image_extent, usage).mip_levels(levels.len() as u32);
        let (image, view) = objects.create_image(&info, vk::ImageViewType::TYPE_2D, aspect)?;
        let source = objects.buffer(data, bytes)?.handle;
        // SAFETY: the regions lie inside the image and the buffer.
        objects.gpu.submit(|device, commands| unsafe {
            device.cmd_copy_buffer_to_image(commands, source, image, GENERAL, &levels);
        })?;
        Ok(Self {
            image,
            view,
            format,
            levels,
            bytes,
        })
    }

    pub fn read(&self, objects: &Objects) -> Result<Vec<u8>> {
        let buffer = objects.buffer(&[], self.bytes)?;
        let Self { image, levels, .. } = self;
        // SAFETY: the regions lie inside the image and the buffer.
        objects.gpu.submit(|device, commands| unsafe {
            device.cmd_copy_image_to_buffer(commands, *image, GENERAL, buffer.handle, levels);
        })?;
        Ok(buffer.contents().to_vec())
    }
}

/// A two-dimensional image with one level.
pub(super) fn describe(
    format: vk::Format,
    extent: vk::Extent3D,
    usage: vk::ImageUsageFlags,
) -> vk::ImageCreateInfo<'static> {
    vk::ImageCreateInfo::default()
        .image_type(vk::ImageType::TYPE_2D)
        .format(format)
        .extent(extent)
        .mip_levels(1)
        .array_layers(1)
        .samples(vk::SampleCountFlags::TYPE_1)
        .usage(usage | vk::ImageUsageFlags::TRANSFER_SRC | vk::ImageUsageFlags::TRANSFER_DST)
}

pub(super) fn create_sampler(objects: &Objects, sampler: &Sampler) -> Result<vk::Sampler> {
    let address = vk::SamplerAddressMode::from_raw(sampler.address as i32);
    let info = vk::SamplerCreateInfo::default()
        .min_filter(vk::Filter::from_raw(sampler.min_filter as i32))
        .mag_filter(vk::Filter::from_raw(sampler.mag_filter as i32))
        .address_mode_u(address)
        .address_mode_v(address)
        .address_mode_w(address)
        .mip_lod_bias(sampler.lod_bias)
        .min_lod(sampler.min_lod)
        .max_lod(sampler.max_lod.unwrap_or(vk::LOD_CLAMP_NONE))
        .compare_enable(sampler.comparison_op != Comparison::Never)
        .compare_op(vk::CompareOp::from_raw(sampler.comparison_op as i32));
    // SAFETY: `info` outlives the call.
    let sampler = unsafe { objects.gpu.device.create_sampler(&info, None) }?;
    Ok(objects.own(sampler, Device::destroy_sampler))
}
