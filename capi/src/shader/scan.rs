//! The structures of a chain that are filled in with what a shader binds.

use hlslc::internal::vkd3d::{Descriptor, Pair, Scan};
use hlslc::reflection::{Port, Shape};
use hlslc::spirv::Register;

use super::chain::{Chain, Node, chained};
use super::environment;
use super::heap::List;
use super::interface::{BANKS, NO_SAMPLER, RegisterFields};
use super::signatures::{self, Signature};

/// By `enum vkd3d_shader_resource_type`.
pub const SHAPES: [Shape; 11] = [
    Shape::None,
    Shape::Buffer,
    Shape::Texture1D,
    Shape::Texture2D,
    Shape::Texture2DMs,
    Shape::Texture3D,
    Shape::Cube,
    Shape::Texture1DArray,
    Shape::Texture2DArray,
    Shape::Texture2DMsArray,
    Shape::CubeArray,
];

/// `VKD3D_SHADER_RESOURCE_BUFFER`, which also stands for constant, raw and structured buffers.
const BUFFER: usize = 1;

/// `struct vkd3d_shader_descriptor_info`
#[repr(C)]
struct DescriptorRow {
    kind: u32,
    register: RegisterFields,
    shape: u32,
    texel: u32,
    flags: u32,
    count: u32,
}

/// `struct vkd3d_shader_combined_resource_sampler_info`
#[repr(C)]
struct PairRow {
    view: RegisterFields,
    sampler: RegisterFields,
}

chained! {
    /// `struct vkd3d_shader_scan_descriptor_info`
    Output Descriptors = 2 {
        rows: List<DescriptorRow>,
    }
}

chained! {
    /// `struct vkd3d_shader_scan_signature_info`
    Output Signatures = 9 {
        by_port: [Signature; 3],
    }
}

chained! {
    /// `struct vkd3d_shader_scan_combined_resource_sampler_info`
    Output Pairs = 11 {
        rows: List<PairRow>,
    }
}

chained! {
    /// `struct vkd3d_shader_scan_hull_shader_tessellation_info`
    Output Tessellation = 13 {
        output: u32,
        partitioning: u32,
    }
}

chained! {
    /// `struct vkd3d_shader_scan_thread_group_size_info`
    Output ThreadGroup = 14 {
        size: [u32; 3],
    }
}

chained! {
    /// `struct vkd3d_shader_scan_denormal_mode_info`
    Output Denormals = 16 {
        modes: [u32; 3],
    }
}

/// Whether the chain has a structure whose contents depend on the shader.
pub fn is_wanted(chain: &Chain) -> bool {
    chain.wants::<Descriptors>()
        || chain.wants::<Signatures>()
        || chain.wants::<Pairs>()
        || chain.wants::<Tessellation>()
        || chain.wants::<ThreadGroup>()
}

fn fields(Register { space, index, .. }: Register) -> RegisterFields {
    RegisterFields { space, index }
}

fn descriptor_row(descriptor: &Descriptor) -> DescriptorRow {
    let kind = BANKS.iter().position(|&it| it == descriptor.register.bank);
    let shape = SHAPES.iter().position(|&it| it == descriptor.shape);
    DescriptorRow {
        kind: kind.unwrap_or_default() as u32,
        register: fields(descriptor.register),
        shape: shape.unwrap_or(BUFFER) as u32,
        texel: descriptor.texel as u32,
        flags: descriptor.flags.bits(),
        count: descriptor.count,
    }
}

fn pair_row(pair: &Pair) -> PairRow {
    let no_sampler = RegisterFields {
        space: 0,
        index: NO_SAMPLER,
    };
    PairRow {
        view: fields(pair.view),
        sampler: pair.sampler.map_or(no_sampler, fields),
    }
}

/// With no scan, the structures become empty.
pub fn fill(chain: &Chain, scan: Option<&Scan>) {
    chain.fill(|| {
        let descriptors = scan.iter().flat_map(|scan| &scan.descriptors);
        let rows = List::handed_over(descriptors.map(descriptor_row).collect());
        Descriptors { rows }
    });
    chain.fill(|| {
        let pairs = scan.iter().flat_map(|scan| &scan.pairs);
        let rows = List::handed_over(pairs.map(pair_row).collect());
        Pairs { rows }
    });
    chain.fill(|| {
        let signature =
            |port| signatures::hand_over(scan.iter().flat_map(|it| it.elements_of(port)));
        let by_port = [Port::Input, Port::Output, Port::PatchConstant].map(signature);
        Signatures { by_port }
    });
    let attributes = scan.map(|scan| scan.attributes.clone()).unwrap_or_default();
    chain.fill(|| Tessellation {
        output: attributes.tessellator_output as u32,
        partitioning: attributes.partitioning as u32,
    });
    chain.fill(|| ThreadGroup {
        size: attributes.thread_group,
    });
    chain.fill(|| Denormals {
        modes: environment::denormal_modes(chain),
    });
}

/// # Safety
/// This library filled the structure in.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vkd3d_shader_free_scan_descriptor_info(
    info: Option<&mut Node<Descriptors>>,
) {
    if let Some(info) = info {
        // SAFETY: This is the function's contract.
        unsafe { info.body.rows.free() };
    }
}

/// # Safety
/// This library filled the structure in.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vkd3d_shader_free_scan_combined_resource_sampler_info(
    info: Option<&mut Node<Pairs>>,
) {
    if let Some(info) = info {
        // SAFETY: This is the function's contract.
        unsafe { info.body.rows.free() };
    }
}

/// # Safety
/// This library filled the structure in.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vkd3d_shader_free_scan_signature_info(
    info: Option<&mut Node<Signatures>>,
) {
    for signature in info.into_iter().flat_map(|info| &mut info.body.by_port) {
        // SAFETY: This is the function's contract.
        unsafe { signature.free() };
    }
}
