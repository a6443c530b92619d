//! The type of descriptor that each resource needs, and the type of its variable.

use hlslc_common::reflection::{
    BaseType, RegisterClass, Resource, ResourceFlags, Shape, TexelType,
};
use hlslc_vsir::ResourceId;
use spirv::{Capability, Decoration, Dim, ImageFormat, Op, StorageClass};

use super::attributes::is_combined;
use super::{Aspect, ResourceType};
use crate::DescriptorType;
use crate::encoder::{BufferArray, Id, Scalar};
use crate::writer::Writer;

pub(super) const WORD_BYTES: u32 = 4;
/// The size of a row of a constant buffer.
pub(super) const ROW_BYTES: u32 = 16;
/// The rows of the largest constant buffer, which one of unknown size is declared with.
const MOST_ROWS: u32 = 4096;

/// How an image's type says that it is read through a sampler or a fetch.
const SAMPLED: u32 = 1;
/// How it says that it is a storage image.
const STORAGE: u32 = 2;
/// How it says that it is not known to hold depths.
const NOT_DEPTH: u32 = 0;
/// How it says that it holds depths.
const DEPTH: u32 = 1;

/// The numbers of a resource in shared memory.
pub(super) fn shared_words(resource: &Resource) -> u32 {
    resource.size.div_ceil(resource.scalar.bytes()).max(1)
}

impl Writer<'_> {
    pub(super) fn descriptor_type(
        &self,
        resource: &Resource,
        aspect: Aspect,
    ) -> Option<DescriptorType> {
        use DescriptorType::*;
        use RegisterClass::{ConstantBuffer, Unordered, View};
        let is_words =
            aspect == Aspect::Counter || matches!(resource.shape, Shape::Raw | Shape::Structured);
        let is_buffer = is_words || resource.shape == Shape::Buffer;
        Some(match resource.class {
            RegisterClass::Sampler => Sampler,
            ConstantBuffer => UniformBuffer,
            View if resource.shape == Shape::AccelerationStructure => AccelerationStructure,
            View if is_words && !self.options.texel_buffer_views => StorageBuffer,
            View if is_buffer || resource.shape == Shape::Constants => UniformTexelBuffer,
            View if resource.shape.is_subpass() => InputAttachment,
            View if is_combined(resource) => CombinedImageSampler,
            View => SampledImage,
            Unordered if is_words && !self.options.texel_buffer_uavs => StorageBuffer,
            Unordered if is_buffer => StorageTexelBuffer,
            Unordered => StorageImage,
            _ => return None,
        })
    }

    /// Whether other invocations must see the writes to a UAV.
    pub(super) fn is_coherent(&self, resource: &Resource) -> bool {
        let flags = ResourceFlags::GLOBALLY_COHERENT | ResourceFlags::RASTERIZER_ORDERED;
        resource.class == RegisterClass::Unordered
            && (resource.flags.intersects(flags) || self.survey.shares_uavs)
    }

    /// Declares the type of one descriptor.
    pub(super) fn resource_type(
        &mut self,
        id: ResourceId,
        kind: DescriptorType,
        shape: Shape,
    ) -> ResourceType {
        let resource = &self.program.resources[id];
        match kind {
            DescriptorType::Sampler => ResourceType {
                class: StorageClass::UniformConstant,
                id: self.out.shared_type(Op::TypeSampler, &[]),
                scalar: Scalar::Float,
                shape,
            },
            DescriptorType::AccelerationStructure => ResourceType {
                class: StorageClass::UniformConstant,
                id: self.acceleration_structure_type(),
                scalar: Scalar::Float,
                shape,
            },
            DescriptorType::UniformBuffer => ResourceType {
                class: StorageClass::Uniform,
                id: self.uniform_block(resource),
                scalar: Scalar::Float,
                shape,
            },
            DescriptorType::StorageBuffer => {
                self.storage_buffer_type(resource, shape, Scalar::Uint)
            }
            _ => self.image_type(id, shape, NOT_DEPTH),
        }
    }

    /// A constant buffer is an array of rows, so Direct3D's packing needs no layout feature.
    fn uniform_block(&mut self, resource: &Resource) -> Id {
        let rows = match resource.size {
            0 => MOST_ROWS,
            size => size.div_ceil(ROW_BYTES),
        };
        let array = BufferArray {
            element: self.out.vector(Scalar::Float, 4),
            stride: ROW_BYTES,
            length: Some(rows),
            offset: 0,
        };
        self.out.block(Decoration::Block, &array)
    }

    /// A raw or structured buffer is an array of numbers of one type.
    pub(super) fn storage_buffer_type(
        &mut self,
        resource: &Resource,
        shape: Shape,
        scalar: Scalar,
    ) -> ResourceType {
        let (class, decoration) = self.storage_buffer_class();
        let array = BufferArray {
            element: self.out.scalar(scalar),
            stride: scalar.width().bytes(),
            length: None,
            offset: 0,
        };
        let id = self.out.block(decoration, &array);
        if resource.class == RegisterClass::View {
            self.out.decorate_member(id, Decoration::NonWritable, &[]);
        } else if self.is_coherent(resource) {
            self.out.decorate_member(id, Decoration::Coherent, &[]);
        }
        ResourceType {
            class,
            id,
            scalar,
            shape,
        }
    }

    /// The type of a texture that is only read by comparing.
    pub(super) fn depth_image_type(&mut self, id: ResourceId, shape: Shape) -> ResourceType {
        self.image_type(id, shape, DEPTH)
    }

    fn image_type(&mut self, id: ResourceId, shape: Shape, depth: u32) -> ResourceType {
        let resource = &self.program.resources[id];
        let is_storage = resource.class == RegisterClass::Unordered;
        let scalar = match resource.texel {
            _ if holds_words(shape) => Scalar::Uint,
            TexelType::None | TexelType::Unorm | TexelType::Snorm | TexelType::Float => {
                Scalar::Float
            }
            // Vulkan's formats of 64 bits have one component. Two are held in four words.
            _ if resource.scalar == BaseType::INT64 && resource.components == 1 => Scalar::Sint64,
            _ if resource.scalar == BaseType::UINT64 && resource.components == 1 => Scalar::Uint64,
            TexelType::Sint => Scalar::Sint,
            _ => Scalar::Uint,
        };
        if matches!(scalar, Scalar::Sint64 | Scalar::Uint64) {
            let name = "SPV_EXT_shader_image_int64";
            self.out.extension(Capability::Int64ImageEXT, name, None);
        }
        let format = if is_storage {
            self.storage_format(id, shape, scalar)
        } else {
            self.declared_format(resource)
                .unwrap_or(ImageFormat::Unknown)
        };
        if is_storage && shape.is_multisampled() {
            self.out.capability(Capability::StorageImageMultisample);
            if shape.is_array() {
                self.out.capability(Capability::ImageMSArray);
            }
        }
        if let Some([if_sampled, if_storage]) = capabilities(shape) {
            self.out
                .capability(if is_storage { if_storage } else { if_sampled });
        }
        let operands = [
            self.out.scalar(scalar),
            dimensionality(shape) as u32,
            depth,
            shape.is_array().into(),
            shape.is_multisampled().into(),
            if is_storage || shape.is_subpass() {
                STORAGE
            } else {
                SAMPLED
            },
            format as u32,
        ];
        ResourceType {
            class: StorageClass::UniformConstant,
            id: self.out.shared_type(Op::TypeImage, &operands),
            scalar,
            shape,
        }
    }

    /// Direct3D leaves a UAV's format to its view, but atomics work only on single words.
    fn storage_format(&mut self, id: ResourceId, shape: Shape, scalar: Scalar) -> ImageFormat {
        let used = self.survey.resources[id.index()];
        if !holds_words(shape)
            && !used.atomics
            && let Some(format) = self.declared_format(&self.program.resources[id])
        {
            return format;
        }
        if holds_words(shape) || used.atomics || (used.texel_loads && self.options.read_uavs_as_r32)
        {
            return match scalar {
                Scalar::Float => ImageFormat::R32f,
                Scalar::Sint => ImageFormat::R32i,
                Scalar::Sint64 => ImageFormat::R64i,
                Scalar::Uint64 => ImageFormat::R64ui,
                _ => ImageFormat::R32ui,
            };
        }
        self.out
            .capability(Capability::StorageImageWriteWithoutFormat);
        if used.texel_loads {
            self.out
                .capability(Capability::StorageImageReadWithoutFormat);
        }
        ImageFormat::Unknown
    }
}

/// Whether an image of this shape stands for untyped memory.
fn holds_words(shape: Shape) -> bool {
    matches!(shape, Shape::Raw | Shape::Structured | Shape::Constants)
}

fn dimensionality(shape: Shape) -> Dim {
    match shape {
        Shape::Texture1D | Shape::Texture1DArray => Dim::Dim1D,
        Shape::Texture3D => Dim::Dim3D,
        Shape::Subpass | Shape::SubpassMs => Dim::DimSubpassData,
        Shape::Cube | Shape::CubeArray => Dim::DimCube,
        _ if shape.dimensions() == 1 => Dim::DimBuffer,
        _ => Dim::Dim2D,
    }
}

/// The capability that a shape needs as a sampled image, and as a storage image.
fn capabilities(shape: Shape) -> Option<[Capability; 2]> {
    match dimensionality(shape) {
        Dim::Dim1D => Some([Capability::Sampled1D, Capability::Image1D]),
        Dim::DimBuffer => Some([Capability::SampledBuffer, Capability::ImageBuffer]),
        Dim::DimSubpassData => Some([Capability::InputAttachment; 2]),
        Dim::DimCube if shape.is_array() => {
            Some([Capability::SampledCubeArray, Capability::ImageCubeArray])
        }
        _ => None,
    }
}
