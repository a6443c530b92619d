//! Builds the acceleration structures that rays are traced through.

use anyhow::{Context, Result};
use ash::khr::acceleration_structure::Device as Extension;
use ash::vk;

use crate::gpu::Objects;
use crate::offload::pipeline::{
    BottomLevel, IndexFormat, Instance, Instances, Pipeline, Triangles, VertexFormat,
};

const IDENTITY: [f32; 12] = [1., 0., 0., 0., 0., 1., 0., 0., 0., 0., 1., 0.];

/// A geometry, and how many primitives it has.
type Geometry = (vk::AccelerationStructureGeometryKHR<'static>, u32);

struct Builder<'a> {
    objects: &'a Objects<'a>,
    pipeline: &'a Pipeline,
    extension: Extension,
}

/// The top-level structure called `name`, or each of the array of that name.
pub(super) fn build(
    objects: &Objects,
    pipeline: &Pipeline,
    name: &str,
) -> Result<Vec<vk::AccelerationStructureKHR>> {
    let builder = Builder {
        objects,
        pipeline,
        extension: Extension::new(&objects.gpu.instance, &objects.gpu.device),
    };
    let mut scenes = pipeline.acceleration_structures.top.iter();
    let scene = scenes.find(|scene| scene.name == name);
    let scene = scene.with_context(|| format!("there is no TLAS '{name}'"))?;
    match &scene.instances {
        Instances::One(instances) => Ok(vec![builder.top_level(instances)?]),
        Instances::Array(lists) => lists.iter().map(|list| builder.top_level(list)).collect(),
    }
}

fn geometry(
    ty: vk::GeometryTypeKHR,
    data: vk::AccelerationStructureGeometryDataKHR<'static>,
    opaque: Option<bool>,
) -> vk::AccelerationStructureGeometryKHR<'static> {
    let flags = match opaque {
        Some(false) => vk::GeometryFlagsKHR::empty(),
        _ => vk::GeometryFlagsKHR::OPAQUE,
    };
    vk::AccelerationStructureGeometryKHR::default()
        .geometry_type(ty)
        .geometry(data)
        .flags(flags)
}

fn matrix_bytes(matrix: [f32; 12]) -> Vec<u8> {
    matrix.into_iter().flat_map(f32::to_le_bytes).collect()
}

impl Builder<'_> {
    fn upload(&self, bytes: &[u8]) -> Result<vk::DeviceOrHostAddressConstKHR> {
        let device_address = self.objects.address(self.objects.buffer(bytes, 0)?);
        Ok(vk::DeviceOrHostAddressConstKHR { device_address })
    }

    fn upload_named(&self, name: &str) -> Result<vk::DeviceOrHostAddressConstKHR> {
        self.upload(&self.pipeline.buffer(name)?.contents[0])
    }

    fn triangles(&self, source: &Triangles) -> Result<Geometry> {
        let format = match source.vertex_format {
            VertexFormat::RG32Float => vk::Format::R32G32_SFLOAT,
            VertexFormat::RGB32Float => vk::Format::R32G32B32_SFLOAT,
        };
        let mut triangles = vk::AccelerationStructureGeometryTrianglesDataKHR::default()
            .vertex_format(format)
            .vertex_data(self.upload_named(&source.vertex_buffer)?)
            .vertex_stride(source.vertex_stride.into())
            .max_vertex(source.vertex_count.saturating_sub(1))
            .index_type(vk::IndexType::NONE_KHR);
        let mut corners = source.vertex_count;
        if let Some(indices) = &source.index_buffer {
            triangles.index_data = self.upload_named(indices)?;
            triangles.index_type = match source.index_format {
                IndexFormat::Uint16 => vk::IndexType::UINT16,
                IndexFormat::Uint32 => vk::IndexType::UINT32,
            };
            corners = source.index_count;
        }
        if let Some(transform) = source.transform {
            triangles.transform_data = self.upload(&matrix_bytes(transform))?;
        }
        let data = vk::AccelerationStructureGeometryDataKHR { triangles };
        let ty = vk::GeometryTypeKHR::TRIANGLES;
        Ok((geometry(ty, data, source.opaque), corners / 3))
    }

    /// Gives the structure's address.
    fn bottom_level(&self, source: &BottomLevel) -> Result<u64> {
        let mut geometries = Vec::new();
        for triangles in &source.triangles {
            geometries.push(self.triangles(triangles)?);
        }
        for boxes in &source.boxes {
            let aabbs = vk::AccelerationStructureGeometryAabbsDataKHR::default()
                .data(self.upload_named(&boxes.buffer)?)
                .stride(boxes.stride.into());
            let data = vk::AccelerationStructureGeometryDataKHR { aabbs };
            let ty = vk::GeometryTypeKHR::AABBS;
            geometries.push((geometry(ty, data, boxes.opaque), boxes.count));
        }
        let built = self.build(vk::AccelerationStructureTypeKHR::BOTTOM_LEVEL, geometries)?;
        let info =
            vk::AccelerationStructureDeviceAddressInfoKHR::default().acceleration_structure(built);
        let extension = &self.extension;
        // SAFETY: the structure comes from this device.
        Ok(unsafe { extension.get_acceleration_structure_device_address(&info) })
    }

    fn top_level(&self, instances: &[Instance]) -> Result<vk::AccelerationStructureKHR> {
        // Each record is a `VkAccelerationStructureInstanceKHR`.
        let mut records = Vec::new();
        for instance in instances {
            let name = &instance.bottom;
            let mut all = self.pipeline.acceleration_structures.bottom.iter();
            let bottom = all.find(|bottom| bottom.name == *name);
            let bottom = bottom.with_context(|| format!("there is no BLAS '{name}'"))?;
            let mask = instance.instance_mask.unwrap_or(u8::MAX);
            let flags = instance.instance_flags.iter();
            let flags = flags.fold(0, |all, &flag| all | flag as u8);
            let hit_group = instance.instance_contribution_to_hit_group_index;
            records.extend(matrix_bytes(instance.transform.unwrap_or(IDENTITY)));
            for (low, high) in [(instance.id, mask), (hit_group, flags)] {
                records.extend(&low.to_le_bytes()[..3]);
                records.push(high);
            }
            records.extend(self.bottom_level(bottom)?.to_le_bytes());
        }
        let count = instances.len() as u32;
        let instances = vk::AccelerationStructureGeometryInstancesDataKHR::default()
            .data(self.upload(&records)?);
        let data = vk::AccelerationStructureGeometryDataKHR { instances };
        let all = geometry(vk::GeometryTypeKHR::INSTANCES, data, Some(false));
        let ty = vk::AccelerationStructureTypeKHR::TOP_LEVEL;
        self.build(ty, vec![(all, count)])
    }

    fn build(
        &self,
        ty: vk::AccelerationStructureTypeKHR,
        geometries: Vec<Geometry>,
    ) -> Result<vk::AccelerationStructureKHR> {
        let Self {
            objects, extension, ..
        } = self;
        let (geometries, counts): (Vec<_>, Vec<_>) = geometries.into_iter().unzip();
        let range =
            |&count| vk::AccelerationStructureBuildRangeInfoKHR::default().primitive_count(count);
        let ranges: Vec<_> = counts.iter().map(range).collect();
        let mut info = vk::AccelerationStructureBuildGeometryInfoKHR::default()
            .ty(ty)
            .geometries(&geometries);
        let mut sizes = vk::AccelerationStructureBuildSizesInfoKHR::default();
        // SAFETY: the addresses are those of live buffers, which have the sizes that Vulkan asks for.
        unsafe {
            let on_device = vk::AccelerationStructureBuildTypeKHR::DEVICE;
            extension.get_acceleration_structure_build_sizes(on_device, &info, &counts, &mut sizes);
            let storage = objects.buffer(&[], sizes.acceleration_structure_size as usize)?;
            let scratch = objects.buffer(&[], sizes.build_scratch_size as usize)?;
            let create = vk::AccelerationStructureCreateInfoKHR::default()
                .ty(ty)
                .buffer(storage.handle)
                .size(sizes.acceleration_structure_size);
            let structure = extension.create_acceleration_structure(&create, None)?;
            let destroyer = extension.clone();
            objects.on_drop(move |_| destroyer.destroy_acceleration_structure(structure, None));
            info.dst_acceleration_structure = structure;
            info.scratch_data.device_address = objects.address(scratch);
            objects.gpu.submit(|_, commands| {
                extension.cmd_build_acceleration_structures(commands, &[info], &[&ranges]);
            })?;
            Ok(structure)
        }
    }
}
