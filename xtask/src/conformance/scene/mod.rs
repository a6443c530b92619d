//! The state that a file builds up: shaders, resources and render state.
//!
//! This module changes the state and reads results back. [`draw`] runs draws and dispatches on it,
//! and [`descriptors`] finds the resource for each register that a shader uses.

mod descriptors;
mod draw;
mod fixed_function;

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;
use std::sync::LazyLock;

use anyhow::{Context, Result};
use hlslc::ShaderKind;
use hlslc::fixed_function::FixedFunction;

use super::probe;
use super::script::{
    Action, BindPoint, Code, Comparison, InputElement, Layout, Probe, Resource, Sampler, Section,
    Shader,
};
use super::vulkan::{Gpu, Objects, Rect, Stored};

/// The vertex shader of a file that has given none.
static PASS_THROUGH: LazyLock<Shader> = LazyLock::new(|| Shader {
    line: 0,
    kind: ShaderKind::Vertex,
    code: Code::Hlsl(
        "float4 main(float4 corner : position) : sv_position { return corner; }".into(),
    ),
    refused: Vec::new(),
});

/// The size of the render target in a file that declares no target.
const DEFAULT_EXTENT: [u32; 3] = [640, 480, 1];
/// The byte that constant buffer 0 holds where no uniform was written.
const UNWRITTEN: u8 = 127;
/// The least size of constant buffer 0.
const UNIFORM_BYTES: usize = 8192;
const REGISTER_BYTES: usize = 16;

/// A resource that the file has declared.
struct Declared {
    description: Resource,
    /// Its copy on the device, which is made when it is first needed.
    stored: Option<Rc<Stored>>,
}

pub struct Scene<'a> {
    objects: Objects<'a>,
    shaders: HashMap<ShaderKind, &'a Shader>,
    resources: BTreeMap<BindPoint, Declared>,
    samplers: HashMap<u32, Sampler>,
    input_layout: Vec<InputElement>,
    /// The contents of constant buffer 0.
    uniforms: Vec<u8>,
    depth_test: Comparison,
    depth_bounds: Option<[f32; 2]>,
    sample_mask: u32,
    viewports: Vec<[f32; 4]>,
    fixed_function: FixedFunction,
    /// The part of the targets that any command of the file reads.
    observed: Rect,
}

impl<'a> Scene<'a> {
    pub fn new(gpu: &'a Gpu, sections: &[Section]) -> Self {
        Self {
            objects: Objects::new(gpu),
            shaders: HashMap::from([(ShaderKind::Vertex, &*PASS_THROUGH)]),
            resources: BTreeMap::new(),
            samplers: HashMap::new(),
            input_layout: Vec::new(),
            uniforms: vec![UNWRITTEN; UNIFORM_BYTES],
            depth_test: Comparison::Always,
            depth_bounds: None,
            sample_mask: u32::MAX,
            viewports: Vec::new(),
            fixed_function: FixedFunction::default(),
            observed: draw::observed_area(sections),
        }
    }

    pub fn set_shader(&mut self, shader: &'a Shader) {
        self.shaders.insert(shader.kind, shader);
    }

    pub fn set_sampler(&mut self, slot: u32, sampler: Sampler) {
        self.samplers.insert(slot, sampler);
    }

    pub fn set_input_layout(&mut self, elements: Vec<InputElement>) {
        self.input_layout = elements;
    }

    pub fn set_resource(&mut self, bind_point: BindPoint, description: Resource) {
        let declared = Declared {
            description,
            stored: None,
        };
        self.resources.insert(bind_point, declared);
    }

    /// The resource at `bind_point`, on the device. Render target 0 need not be declared.
    fn stored(&mut self, bind_point: BindPoint) -> Result<Rc<Stored>> {
        if bind_point == BindPoint::FIRST_TARGET && !self.resources.contains_key(&bind_point) {
            self.set_resource(bind_point, self.default_target());
        }
        let declared = self
            .resources
            .get_mut(&bind_point)
            .with_context(|| format!("there is no {bind_point:?}"))?;
        if let Some(stored) = &declared.stored {
            return Ok(stored.clone());
        }
        let stored = Rc::new(self.objects.store(bind_point.role, &declared.description)?);
        declared.stored = Some(stored.clone());
        Ok(stored)
    }

    /// Like [`Self::stored`], but gives `None` where the file has declared nothing.
    fn stored_if_declared(&mut self, bind_point: BindPoint) -> Result<Option<Rc<Stored>>> {
        if !self.resources.contains_key(&bind_point) {
            return Ok(None);
        }
        self.stored(bind_point).map(Some)
    }

    /// A render target that can be used together with the targets that the file has declared.
    fn default_target(&self) -> Resource {
        let mut target = Resource::new(Layout::Texture2d);
        target.extent = DEFAULT_EXTENT;
        let other = self
            .resources
            .iter()
            .find(|(bind_point, _)| bind_point.is_attachment());
        if let Some((_, other)) = other {
            target.extent = other.description.extent;
            target.samples = other.description.samples;
        }
        target
    }

    /// Fails unless the resource holds what the probe expects.
    pub fn probe(&mut self, probe: &Probe) -> Result<()> {
        let stored = self.stored(probe.bind_point)?;
        let data = self.objects.read(&stored, probe)?;
        probe::check(probe, &data, probe.unit(&stored.description))
    }

    /// Carries out a command that is not a check.
    pub fn change(&mut self, action: &Action) -> Result<()> {
        match *action {
            Action::Uniform(offset, ref bytes) => {
                let end = offset + bytes.len();
                if self.uniforms.len() < end {
                    self.uniforms
                        .resize(end.next_multiple_of(REGISTER_BYTES), UNWRITTEN);
                }
                self.uniforms[offset..end].copy_from_slice(bytes);
            }
            Action::Clear(bind_point, values) => {
                let stored = self.stored(bind_point)?;
                self.objects.clear(&stored, values)?;
            }
            Action::Copy { from, to } => {
                let from = self.stored(from)?;
                let to = self.stored(to)?;
                self.objects.copy(&from, &to)?;
            }
            Action::DepthTest(comparison) => self.depth_test = comparison,
            Action::DepthBounds(bounds) => self.depth_bounds = Some(bounds),
            Action::SampleMask(mask) => self.sample_mask = mask,
            Action::Viewport(index, viewport) => {
                if self.viewports.len() <= index {
                    self.viewports.resize(index + 1, viewport);
                }
                self.viewports[index] = viewport;
            }
            Action::Fixed(state) => fixed_function::apply(&mut self.fixed_function, state),
            Action::DrawQuad | Action::Draw { .. } | Action::Dispatch(_) | Action::Probe(_) => {}
        }
        Ok(())
    }
}
