//! The record of what the written code touches.

use hlslc_common::reflection::RegisterClass;
use hlslc_common::signature::Port;
use hlslc_dxbc::Features;
use hlslc_vsir::{ElementId, Program};
use smallvec::SmallVec;

use super::bindings::rows_in_use;
use super::classes::Calls;
use super::features;
use super::tables::Tables;

/// How the code uses one resource.
#[derive(Clone, Default)]
pub(super) struct ResourceUse {
    /// The elements of an array that the code names, in order; just 0 in shader model 5.1, which
    /// declares ranges.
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
            possible_features: features::of_any_word(resource),
            ..Default::default()
        };
        let linkage = program.linkage.as_ref();
        let interfaces = linkage.map_or(0, |linkage| linkage.interfaces.len());
        Self {
            resources: program.resources.iter().map(unused).collect(),
            elements: SmallVec::from_elem(0, program.elements.len()),
            tables: Tables::new(program),
            features: Features::empty(),
            has_precise: false,
            calls: vec![Calls::default(); interfaces],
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
            if resource.register.is_none() || resource.class == RegisterClass::Shared {
                continue;
            }
            if used.elements.is_empty() {
                used.elements.push(0);
            }
            if resource.class == RegisterClass::ConstantBuffer {
                used.rows = used.rows.max(rows_in_use(resource).unwrap_or(0));
            }
        }
    }
}
