//! Buffers, images and samplers: making, filling and reading them.

use anyhow::{Result, bail, ensure};
use ash::{Device, vk};

use crate::conformance::script::{
    Address, Comparison, Format, Layout, Probe, Resource, Role, Sampler, Scalar,
};
use crate::gpu::{Buffer, Objects};

const GENERAL: vk::ImageLayout = vk::ImageLayout::GENERAL;

pub(super) fn vulkan_format(format: Format) -> vk::Format {
    // Vulkan lists uint, sint and float for one component, then for two, and so on. So each further
    // component adds 3.
    let first = match format.scalar {
        Scalar::Depth => return vk::Format::D32_SFLOAT,
        Scalar::Uint => vk::Format::R32_UINT,
        Scalar::Sint => vk::Format::R32_SINT,
        Scalar::Float => vk::Format::R32_SFLOAT,
    };
    vk::Format::from_raw(first.as_raw() + 3 * (format.components as i32 - 1))
}

/// Vulkan ignores the operation where there is no comparison.
pub(super) fn compare_op(comparison: Option<Comparison>) -> vk::CompareOp {
    vk::CompareOp::from_raw(comparison.unwrap_or(Comparison::Never) as i32)
}

#[derive(Clone, Copy)]
pub(super) enum Storage {
    Buffer(Buffer),
    Image(vk::Image, vk::ImageView),
}

/// A resource on the device. It is valid while the [`Objects`] that made it lives.
pub struct Stored {
    pub description: Resource,
    pub(super) storage: Storage,
}

fn aspect(resource: &Resource) -> vk::ImageAspectFlags {
    if resource.format.scalar == Scalar::Depth {
        vk::ImageAspectFlags::DEPTH
    } else {
        vk::ImageAspectFlags::COLOR
    }
}

fn all_subresources(resource: &Resource) -> vk::ImageSubresourceRange {
    vk::ImageSubresourceRange::default()
        .aspect_mask(aspect(resource))
        .level_count(resource.levels)
        .layer_count(resource.layers)
}

fn layers(resource: &Resource, level: u32, first: u32, count: u32) -> vk::ImageSubresourceLayers {
    vk::ImageSubresourceLayers::default()
        .aspect_mask(aspect(resource))
        .mip_level(level)
        .base_array_layer(first)
        .layer_count(count)
}

fn extent([width, height, depth]: [u32; 3]) -> vk::Extent3D {
    vk::Extent3D {
        width,
        height,
        depth,
    }
}

// SAFETY, throughout: handles come from this device, structures outlive their calls, and copies are
// checked against the sizes of their resources.
impl Objects<'_> {
    /// Makes a resource and fills it with its data.
    pub fn store(&self, role: Role, description: &Resource) -> Result<Stored> {
        let storage = if description.is_buffer() {
            let declared = description.extent[0] as usize * description.element_bytes() as usize;
            Storage::Buffer(self.buffer(&description.data, declared)?)
        } else {
            self.image(role, description)?
        };
        let stored = Stored {
            description: description.clone(),
            storage,
        };
        if let Storage::Image(image, _) = storage {
            self.fill(&stored, image)?;
        }
        Ok(stored)
    }

    fn image(&self, role: Role, resource: &Resource) -> Result<Storage> {
        use vk::{ImageType as Image, ImageUsageFlags as Usage, ImageViewType as View};
        let (ty, view_type) = match resource.layout {
            Layout::Texture1d => (Image::TYPE_1D, View::TYPE_1D),
            Layout::Texture1dArray => (Image::TYPE_1D, View::TYPE_1D_ARRAY),
            Layout::Texture2dArray => (Image::TYPE_2D, View::TYPE_2D_ARRAY),
            Layout::Texture3d => (Image::TYPE_3D, View::TYPE_3D),
            Layout::Cube => (Image::TYPE_2D, View::CUBE),
            Layout::CubeArray => (Image::TYPE_2D, View::CUBE_ARRAY),
            _ => (Image::TYPE_2D, View::TYPE_2D),
        };
        let usage = match role {
            Role::Target => Usage::COLOR_ATTACHMENT,
            Role::Depth => Usage::DEPTH_STENCIL_ATTACHMENT,
            Role::Unordered => Usage::STORAGE,
            _ => Usage::SAMPLED,
        };
        let is_cube = matches!(resource.layout, Layout::Cube | Layout::CubeArray);
        let info = vk::ImageCreateInfo::default()
            .flags(if is_cube {
                vk::ImageCreateFlags::CUBE_COMPATIBLE
            } else {
                Default::default()
            })
            .image_type(ty)
            .format(vulkan_format(resource.format))
            .extent(extent(resource.extent))
            .mip_levels(resource.levels)
            .array_layers(resource.layers)
            .samples(vk::SampleCountFlags::from_raw(resource.samples))
            .usage(usage | Usage::TRANSFER_SRC | Usage::TRANSFER_DST);
        let (image, view) = self.create_image(&info, view_type, aspect(resource))?;
        Ok(Storage::Image(image, view))
    }

    /// Uploads an image's data, which holds one layer after another, each with all its levels. An
    /// image with no data or with several samples is cleared.
    fn fill(&self, stored: &Stored, image: vk::Image) -> Result<()> {
        let resource = &stored.description;
        if resource.data.is_empty() || resource.samples > 1 {
            return self.clear(stored, [0.0; 4]);
        }
        let mut regions = Vec::new();
        let mut offset = 0;
        for layer in 0..resource.layers {
            for level in 0..resource.levels {
                let size = resource.extent.map(|side| (side >> level).max(1));
                let region = vk::BufferImageCopy::default()
                    .buffer_offset(offset)
                    .image_extent(extent(size));
                regions.push(region.image_subresource(layers(resource, level, layer, 1)));
                offset += u64::from(size.iter().product::<u32>() * resource.format.bytes());
            }
        }
        let scratch = Objects::new(self.gpu);
        let source = scratch.buffer(&resource.data, offset as usize)?.handle;
        self.gpu.submit(|device, commands| unsafe {
            device.cmd_copy_buffer_to_image(commands, source, image, GENERAL, &regions);
        })
    }

    pub fn clear(&self, stored: &Stored, values: [f32; 4]) -> Result<()> {
        let Storage::Image(image, _) = stored.storage else {
            bail!("only textures can be cleared")
        };
        let ranges = [all_subresources(&stored.description)];
        let colour = match stored.description.format.scalar {
            Scalar::Sint | Scalar::Uint => vk::ClearColorValue {
                int32: values.map(|value| value as i64 as i32),
            },
            _ => vk::ClearColorValue { float32: values },
        };
        self.gpu.submit(|device, commands| unsafe {
            if stored.description.format.scalar == Scalar::Depth {
                let depth = vk::ClearDepthStencilValue {
                    depth: values[0],
                    stencil: 0,
                };
                device.cmd_clear_depth_stencil_image(commands, image, GENERAL, &depth, &ranges);
            } else {
                device.cmd_clear_color_image(commands, image, GENERAL, &colour, &ranges);
            }
        })
    }

    /// Copies the first level of a texture, or resolves it if only the source has several samples.
    pub fn copy(&self, from: &Stored, to: &Stored) -> Result<()> {
        let (Storage::Image(source, _), Storage::Image(destination, _)) =
            (from.storage, to.storage)
        else {
            bail!("only textures can be copied");
        };
        let from = &from.description;
        let to = &to.description;
        ensure!(
            (from.extent, from.layers) == (to.extent, to.layers),
            "the textures differ in size"
        );
        ensure!(
            from.format.bytes() == to.format.bytes(),
            "the textures differ in format"
        );
        let read = layers(from, 0, 0, from.layers);
        let written = layers(to, 0, 0, to.layers);
        let size = extent(to.extent);
        self.gpu.submit(|device, commands| unsafe {
            if from.samples > to.samples {
                let region = vk::ImageResolve::default()
                    .src_subresource(read)
                    .dst_subresource(written)
                    .extent(size);
                device.cmd_resolve_image(
                    commands,
                    source,
                    GENERAL,
                    destination,
                    GENERAL,
                    &[region],
                );
            } else {
                let region = vk::ImageCopy::default()
                    .src_subresource(read)
                    .dst_subresource(written)
                    .extent(size);
                device.cmd_copy_image(commands, source, GENERAL, destination, GENERAL, &[region]);
            }
        })
    }

    /// The bytes of a probe's rectangle; for a buffer, everything from its start on.
    pub fn read(&self, stored: &Stored, probe: &Probe) -> Result<Vec<u8>> {
        let resource = &stored.description;
        let scratch = Objects::new(self.gpu);
        let image = match stored.storage {
            Storage::Buffer(buffer) => {
                let element_bytes = probe.unit(resource);
                let start = probe.columns.start as usize * element_bytes;
                let end = probe.columns.end as usize * element_bytes;
                ensure!(
                    start < end && end <= buffer.contents().len() && probe.rows == (0..1),
                    "the probe is outside the buffer"
                );
                return Ok(buffer.contents()[start..].to_vec());
            }
            Storage::Image(..) if resource.samples > 1 => {
                // Samples cannot be copied to a buffer, so they are resolved first.
                let single = Resource {
                    samples: 1,
                    ..resource.clone()
                };
                let resolved = scratch.store(Role::Target, &single)?;
                scratch.copy(stored, &resolved)?;
                return scratch.read(&resolved, probe);
            }
            Storage::Image(image, _) => image,
        };
        let [width, height, depth] = resource.extent;
        let inside = probe.columns.end <= width
            && probe.rows.end <= height
            && probe.layer < depth * resource.layers;
        ensure!(
            inside && !probe.columns.is_empty() && !probe.rows.is_empty(),
            "the probe is outside the texture"
        );
        let (z, layer) = if resource.layout == Layout::Texture3d {
            (probe.layer, 0)
        } else {
            (0, probe.layer)
        };
        let region = vk::BufferImageCopy::default()
            .image_subresource(layers(resource, 0, layer, 1))
            .image_offset(vk::Offset3D {
                x: probe.columns.start as i32,
                y: probe.rows.start as i32,
                z: z as i32,
            })
            .image_extent(extent([
                probe.columns.len() as u32,
                probe.rows.len() as u32,
                1,
            ]));
        let buffer = scratch.buffer(
            &[],
            probe.columns.len() * probe.rows.len() * resource.format.bytes() as usize,
        )?;
        self.gpu.submit(|device, commands| unsafe {
            device.cmd_copy_image_to_buffer(commands, image, GENERAL, buffer.handle, &[region]);
        })?;
        Ok(buffer.contents().to_vec())
    }

    pub(super) fn sampler(&self, sampler: Sampler) -> Result<vk::Sampler> {
        let [u, v, w] = sampler.address.map(|address| match address {
            Address::Clamp => vk::SamplerAddressMode::CLAMP_TO_EDGE,
            Address::Wrap => vk::SamplerAddressMode::REPEAT,
            Address::Mirror => vk::SamplerAddressMode::MIRRORED_REPEAT,
            Address::MirrorOnce => vk::SamplerAddressMode::MIRROR_CLAMP_TO_EDGE,
            Address::Border => vk::SamplerAddressMode::CLAMP_TO_BORDER,
        });
        // In both of Vulkan's enums, 0 is the nearest and 1 is linear.
        let [minify, magnify, between] = sampler.linear.map(i32::from);
        let info = vk::SamplerCreateInfo::default()
            .min_filter(vk::Filter::from_raw(minify))
            .mag_filter(vk::Filter::from_raw(magnify))
            .mipmap_mode(vk::SamplerMipmapMode::from_raw(between))
            .address_mode_u(u)
            .address_mode_v(v)
            .address_mode_w(w)
            .compare_enable(sampler.comparison.is_some())
            .compare_op(compare_op(sampler.comparison))
            .max_lod(vk::LOD_CLAMP_NONE);
        let sampler = unsafe { self.gpu.device.create_sampler(&info, None) }?;
        Ok(self.own(sampler, Device::destroy_sampler))
    }
}
