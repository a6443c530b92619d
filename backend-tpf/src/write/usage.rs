//! The record of what the written code touches.

use hlslc_common::ShaderKind;
use hlslc_common::reflection::{RegisterClass, ResourceFlags, Shape};
use hlslc_common::signature::{Port, SystemValue};
use hlslc_dxbc::Features;
use hlslc_vsir::{ElementId, Program};
use smallvec::SmallVec;

use super::classes::Calls;
use super::contents::possible_features;
use super::precision::is_minimum;
use super::tables::Tables;

/// How the code uses one resource.
#[derive(Clone, Default)]
pub(super) struct ResourceUse {
    /// The elements of an array that the code names, in order; just 0 in shader model 5.1, which declares ranges.
    pub elements: SmallVec<[u32; 2]>,
    /// The rows of constants up to the last that has a fixed index.
    pub rows: u32,
    pub has_dynamic_rows: bool,
    pub increments: bool,
    pub decrements: bool,
    /// What the types in it need, if the code touches the words that have them.
    pub possible_features: Features,
}

/// What all phases of a shader touch.
pub(super) struct Usage {
    /// By resource.
    pub resources: Vec<ResourceUse>,
    /// By element: the lanes read of an input, or written of an output.
    pub elements: SmallVec<[u8; 32]>,
    pub tables: Tables,
    pub features: Features,
    pub has_precise: bool,
    /// By interface variable.
    pub calls: Vec<Calls>,
    pub function_bodies: u32,
    /// As [`crate::limits::MOST_CALL_SITES`] counts them.
    pub call_sites: u64,
}

impl Usage {
    pub fn new(program: &Program) -> Self {
        let unused = |(_, resource)| ResourceUse {
            possible_features: possible_features(resource),
            ..Default::default()
        };
        Self {
            resources: program.resources.iter().map(unused).collect(),
            elements: SmallVec::from_elem(0, program.elements.len()),
            tables: Tables::new(program),
            features: Features::empty(),
            has_precise: false,
            calls: vec![
                Calls::default();
                program
                    .linkage
                    .as_ref()
                    .map_or(0, |linkage| linkage.interfaces.len())
            ],
            function_bodies: 0,
            call_sites: 0,
        }
    }

    /// The lanes that an element's signature marks as used.
    pub fn element(&self, program: &Program, id: ElementId) -> u8 {
        let element = &program.elements[id];
        let passes_through = program.entry.is_none() && element.port != Port::PatchConstant;
        if passes_through {
            (1 << element.lanes) - 1
        } else {
            self.elements[id.index()]
        }
    }

    /// Records what the code reaches only through `this`: the resources and rows of the instances.
    pub fn add_instances(&mut self, program: &Program) {
        for ((_, resource), used) in program.resources.iter().zip(&mut self.resources) {
            if resource.register.is_some()
                && used.elements.is_empty()
                && resource.class != RegisterClass::Shared
            {
                used.elements.push(0);
            }
            let ends = resource
                .constants
                .iter()
                .filter(|it| it.used)
                .map(|it| (it.offset + it.size).div_ceil(16));
            if resource.register.is_some() && resource.class == RegisterClass::ConstantBuffer {
                used.rows = ends.fold(used.rows, u32::max);
            }
        }
    }

    /// Adds the features that follow from resources and signatures.
    pub fn add_interface_features(&mut self, program: &Program) {
        const SLOTS_OF_LEVEL_11_0: u32 = 8;
        let (profile, kind) = (program.profile, program.profile.kind);
        let mut features = self.features;
        let mut need =
            |feature, needed: bool| features |= if needed { feature } else { Features::empty() };

        let mut views = 0;
        for ((_, resource), used) in program.resources.iter().zip(&self.resources) {
            let Some(&last) = used.elements.last() else {
                continue;
            };
            let is_untyped = matches!(resource.shape, Shape::Raw | Shape::Structured);
            need(
                Features::RAW_BUFFERS_IN_MODEL_4,
                is_untyped && profile.major < 5 && kind != ShaderKind::Compute,
            );
            let compares = resource.flags.contains(ResourceFlags::COMPARISON);
            need(
                Features::LEVEL_9_COMPARISON_FILTERING,
                compares && profile.is_level9(),
            );
            if resource.class == RegisterClass::Unordered {
                // Shader model 5.1 has no slots. FXC counts its ranges.
                let slot = if profile.at_least(5, 1) {
                    views
                } else {
                    resource.register.unwrap_or(0).saturating_add(last)
                };
                views += 1;
                need(
                    Features::UAVS_AT_EVERY_STAGE,
                    !matches!(kind, ShaderKind::Pixel | ShaderKind::Compute),
                );
                need(Features::UAVS_64, slot >= SLOTS_OF_LEVEL_11_0);
            }
        }
        for (_, element) in program.elements.iter() {
            need(Features::MINIMUM_PRECISION, is_minimum(element.precision));
            match element.system_value {
                SystemValue::StencilRef => need(Features::STENCIL_REF, true),
                SystemValue::InnerCoverage => need(Features::INNER_COVERAGE, true),
                SystemValue::RenderTargetArrayIndex | SystemValue::ViewportArrayIndex => {
                    // Without the feature, it only goes from a geometry shader to a pixel shader.
                    let is_usual = kind == ShaderKind::Pixel
                        || (kind, element.port) == (ShaderKind::Geometry, Port::Output);
                    need(Features::ARRAY_INDEX_FROM_ANY_STAGE, !is_usual);
                }
                _ => {}
            }
        }
        self.features = features;
    }
}
