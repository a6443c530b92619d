//! The structures of a chain that are filled in with what a shader binds.

use hlslc::internal::vkd3d::{Descriptor, Pair, Scan};
use hlslc::reflection::{Port, Shape};

use super::chain::{CompileInfo, List, chained};
use super::interface::{BANKS, NO_SAMPLER};
use super::signatures::{self, Signature};

/// By `enum vkd3d_shader_resource_type`.
pub const SHAPES: [Shape; 11] = {
    use Shape::*;
    [
        None,
        Buffer,
        Texture1D,
        Texture2D,
        Texture2DMs,
        Texture3D,
        Cube,
        Texture1DArray,
        Texture2DArray,
        Texture2DMsArray,
        CubeArray,
    ]
};

chained! {
    /// `struct vkd3d_shader_scan_descriptor_info`
    Descriptors = 2 { list: List<[u32; 7]> }
}

chained! {
    /// `struct vkd3d_shader_scan_signature_info`, by [`Port`].
    Signatures = 9 { by_port: [Signature; 3] }
}

chained! {
    /// `struct vkd3d_shader_scan_combined_resource_sampler_info`
    Pairs = 11 { list: List<[u32; 4]> }
}

chained! {
    /// `struct vkd3d_shader_scan_hull_shader_tessellation_info`
    Tessellation = 13 { output: u32, partitioning: u32 }
}

chained! {
    /// `struct vkd3d_shader_scan_thread_group_size_info`
    ThreadGroup = 14 { size: [u32; 3] }
}

chained! {
    /// `struct vkd3d_shader_scan_denormal_mode_info`
    Denormals = 16 { modes: [u32; 3] }
}

pub unsafe fn is_wanted(info: &CompileInfo) -> bool {
    unsafe {
        info.find::<Descriptors>().is_some()
            || info.find::<Signatures>().is_some()
            || info.find::<Pairs>().is_some()
            || info.find::<Tessellation>().is_some()
            || info.find::<ThreadGroup>().is_some()
    }
}

fn describe(descriptor: &Descriptor) -> [u32; 7] {
    let Descriptor {
        register,
        count,
        shape,
        texel,
        flags,
    } = *descriptor;
    let kind = BANKS
        .iter()
        .position(|&bank| bank == register.bank)
        .unwrap_or(0);
    let shape = SHAPES.iter().position(|&known| known == shape).unwrap_or(1);
    [
        kind as u32,
        register.space,
        register.index,
        shape as u32,
        texel as u32,
        flags.bits(),
        count,
    ]
}

fn describe_pair((view, sampler): &Pair) -> [u32; 4] {
    let (space, index) = sampler.map_or((0, NO_SAMPLER), |sampler| (sampler.space, sampler.index));
    [view.space, view.index, space, index]
}

/// With no scan, the structures become empty.
pub unsafe fn fill(info: &CompileInfo, scan: Option<&Scan>) {
    let attributes = scan.map(|scan| scan.attributes.clone()).unwrap_or_default();
    if let Some(out) = unsafe { info.find_output::<Descriptors>() } {
        out.list = List::handed_over(
            &scan
                .iter()
                .flat_map(|scan| &scan.descriptors)
                .map(describe)
                .collect::<Vec<_>>(),
        );
    }
    if let Some(out) = unsafe { info.find_output::<Pairs>() } {
        out.list = List::handed_over(
            &scan
                .iter()
                .flat_map(|scan| &scan.pairs)
                .map(describe_pair)
                .collect::<Vec<_>>(),
        );
    }
    if let Some(out) = unsafe { info.find_output::<Signatures>() } {
        let elements = |port| {
            scan.iter()
                .flat_map(|scan| &scan.elements)
                .filter(move |element| element.port == port)
        };
        out.by_port = [Port::Input, Port::Output, Port::PatchConstant]
            .map(|port| signatures::hand_over(elements(port)));
    }
    if let Some(out) = unsafe { info.find_output::<Tessellation>() } {
        (out.output, out.partitioning) = (
            attributes.tessellator_output as u32,
            attributes.partitioning as u32,
        );
    }
    if let Some(out) = unsafe { info.find_output::<ThreadGroup>() } {
        out.size = attributes.thread_group;
    }
    if let Some(out) = unsafe { info.find_output::<Denormals>() } {
        // Shader models up to 5.1 state no mode.
        out.modes = [0; 3];
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn vkd3d_shader_free_scan_descriptor_info(info: Option<&mut Descriptors>) {
    info.into_iter()
        .for_each(|info| unsafe { info.list.free() });
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn vkd3d_shader_free_scan_combined_resource_sampler_info(
    info: Option<&mut Pairs>,
) {
    info.into_iter()
        .for_each(|info| unsafe { info.list.free() });
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn vkd3d_shader_free_scan_signature_info(info: Option<&mut Signatures>) {
    info.into_iter()
        .flat_map(|info| &mut info.by_port)
        .for_each(|signature| unsafe { signature.free() });
}
