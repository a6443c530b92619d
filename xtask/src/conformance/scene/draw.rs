//! Turns a draw or dispatch command, with the scene's state, into work for the device.

use std::collections::BTreeMap;
use std::rc::Rc;

use anyhow::{Context, Result, ensure};
use hlslc::ShaderKind;
use hlslc::reflection::Bank;
use hlslc::spirv::{Register, Varying};

use super::Scene;
use crate::conformance::script::{
    Action, BindPoint, Content, Expected, Format, InputElement, Resource, Role, Scalar, Section,
    Shader, Topology,
};
use crate::conformance::shaders::{Compiler, Linkage, Module, Settings};
use crate::conformance::vulkan::{
    Attribute, Draw, Objects, Pipelines, Primitives, Raster, Rect, Stage, Stored, VertexStream,
};

const MAX_RENDER_TARGETS: u32 = 8;

/// The bounding box of the pixels that a file reads from its targets. If it reads none, the box is
/// inside out.
pub(super) fn observed_area(sections: &[Section]) -> Rect {
    let mut area = Rect {
        left: u32::MAX,
        top: u32::MAX,
        right: 0,
        bottom: 0,
    };
    for section in sections {
        let Ok(Content::Test(commands)) = &section.content else {
            continue;
        };
        for (_, command) in commands {
            match command.as_ref().map(|command| &command.action) {
                Ok(Action::Probe(probe)) if probe.bind_point.is_attachment() => {
                    area.left = area.left.min(probe.columns.start);
                    area.top = area.top.min(probe.rows.start);
                    area.right = area.right.max(probe.columns.end);
                    area.bottom = area.bottom.max(probe.rows.end);
                }
                // A shader may read any pixel of the copy.
                Ok(Action::Copy { .. }) => return Rect::of_size(u32::MAX, u32::MAX),
                _ => {}
            }
        }
    }
    area
}

/// The part of `area` within a target of this size. It has at least one pixel.
fn clamp_area(area: Rect, width: u32, height: u32) -> Rect {
    let right = area.right.clamp(1, width);
    let bottom = area.bottom.clamp(1, height);
    Rect {
        left: area.left.min(right - 1),
        top: area.top.min(bottom - 1),
        right,
        bottom,
    }
}

fn stage(shader: &Shader, module: &Module) -> Stage {
    Stage {
        kind: shader.kind,
        words: module.words.clone(),
    }
}

/// The input of a vertex shader that `element` feeds. `POSITION` and `SV_Position` feed each other.
fn input_for<'a>(element: &InputElement, inputs: &'a [Varying]) -> Option<&'a Varying> {
    let named = |name: &str| {
        inputs
            .iter()
            .find(|input| input.index == element.index && input.semantic.eq_ignore_ascii_case(name))
    };
    let alias = match element.semantic.to_ascii_lowercase().as_str() {
        "position" => named("sv_position"),
        "sv_position" => named("position"),
        _ => None,
    };
    named(&element.semantic).or(alias)
}

impl<'a> Scene<'a> {
    /// The shaders that a draw or dispatch runs, the last stage first.
    pub fn shaders_for(&self, action: &Action) -> Vec<&'a Shader> {
        use ShaderKind::*;
        let kinds: &[ShaderKind] = match action {
            Action::Dispatch(_) => &[Compute],
            Action::Draw {
                topology: Topology::Patches(_),
                ..
            } => &[Pixel, Geometry, Domain, Hull, Vertex],
            _ => &[Pixel, Geometry, Vertex],
        };
        kinds
            .iter()
            .filter_map(|kind| self.shaders.get(kind).copied())
            .collect()
    }

    /// Runs a draw or dispatch, and waits for it.
    pub fn execute(
        &mut self,
        action: &Action,
        compiler: &mut Compiler,
        pipelines: &mut Pipelines,
        settings: Settings,
    ) -> Result<()> {
        let shaders = self.shaders_for(action);
        // Owns what is made for this one command.
        let scratch = Objects::new(self.objects.gpu);
        let primitives = match *action {
            Action::Dispatch(groups) => {
                let shader = shaders.first().context("there is no compute shader")?;
                let linkage = Linkage {
                    single_sampled: self.single_sampled(),
                    ..Linkage::default()
                };
                let module = compiler.module(shader, settings, &linkage)?;
                let descriptors = self.descriptors(module.descriptors.iter(), &scratch)?;
                return pipelines.dispatch(stage(shader, &module), &descriptors, groups);
            }
            Action::Draw {
                topology,
                vertices,
                instances,
            } => Primitives {
                topology,
                vertices,
                instances,
            },
            _ => self.set_covering_triangle(),
        };

        let modules = self.graphics_modules(&shaders, compiler, settings)?;
        let used = || modules.iter().flat_map(|module| &module.descriptors);
        let descriptors = self.descriptors(used(), &scratch)?;
        let vertex_shader = modules.last().context("there is no vertex shader")?;
        let mut draw = self.prepare_draw(primitives, &vertex_shader.inputs, settings)?;
        draw.raster.has_side_effects =
            used().any(|descriptor| descriptor.register.bank == Bank::Unordered);
        if !draw.raster.has_side_effects {
            // With no side effects, a pixel that no probe of the file looks at need not be drawn.
            draw.scissor = clamp_area(self.observed, draw.scissor.right, draw.scissor.bottom);
        }
        let in_pipeline_order = shaders.iter().zip(&modules).rev();
        let stages = in_pipeline_order.map(|(shader, module)| stage(shader, module));
        pipelines.draw(stages.collect(), &descriptors, &draw)
    }

    /// Compiles `shaders`, which have the last stage first. Direct3D 9 links stages by semantic, so
    /// there each stage is compiled for the inputs of the next.
    fn graphics_modules(
        &mut self,
        shaders: &[&Shader],
        compiler: &mut Compiler,
        settings: Settings,
    ) -> Result<Vec<Rc<Module>>> {
        let samples = self.stored(BindPoint::FIRST_TARGET)?.description.samples;
        let mut linkage = Linkage {
            fixed_function: self.fixed_function.clone(),
            samples: (samples > 1).then_some(samples),
            next_stage: None,
            single_sampled: self.single_sampled(),
        };
        let mut modules = Vec::new();
        for shader in shaders {
            let module = compiler.module(shader, settings, &linkage)?;
            if self.is_direct3d_9(settings) {
                linkage.next_stage = Some(module.inputs.clone());
            }
            modules.push(module);
        }
        Ok(modules)
    }

    /// The `t` registers whose resources have one sample.
    fn single_sampled(&self) -> Vec<Register> {
        let mut registers = Vec::new();
        for (bind_point, declared) in &self.resources {
            if bind_point.role == Role::View && declared.description.samples == 1 {
                registers.push(Register {
                    bank: Bank::View,
                    space: 0,
                    index: bind_point.slot,
                });
            }
        }
        registers
    }

    /// Whether a draw follows Direct3D 9's rules. Only Direct3D 9 has fog, so a test of fog expects
    /// those rules at any shader model.
    fn is_direct3d_9(&self, settings: Settings) -> bool {
        let [major, ..] = settings.model;
        major < 4 || self.fixed_function.fog.is_some()
    }

    /// Sets up the vertex input for `draw quad`: one triangle that covers the whole viewport.
    fn set_covering_triangle(&mut self) -> Primitives {
        let corners = Expected::F32(vec![-2.0, -2.0, -2.0, 4.0, 4.0, -2.0]).bytes();
        self.set_resource(BindPoint::new(Role::Vertices, 0), Resource::buffer(corners));
        let format = Format::new(Scalar::Float, 2);
        self.input_layout = vec![InputElement {
            slot: 0,
            format,
            semantic: "position".into(),
            index: 0,
        }];
        Primitives {
            topology: Topology::Triangles,
            vertices: 3,
            instances: 1,
        }
    }

    /// The elements of the input layout that `inputs` read, and the streams that hold them.
    fn vertex_input(&self, inputs: &[Varying]) -> (Vec<Attribute>, Vec<VertexStream>) {
        let mut attributes = Vec::new();
        // Elements lie end to end, so a slot's stride so far is the offset of its next element.
        let mut strides = BTreeMap::<u32, u32>::new();
        for element in &self.input_layout {
            let stride = strides.entry(element.slot).or_default();
            if let Some(input) = input_for(element, inputs) {
                attributes.push(Attribute {
                    location: input.location,
                    slot: element.slot,
                    offset: *stride,
                    format: element.format,
                });
            }
            *stride += element.format.bytes();
        }
        strides.retain(|&slot, _| attributes.iter().any(|attribute| attribute.slot == slot));
        let streams = strides
            .into_iter()
            .map(|(slot, stride)| VertexStream { slot, stride });
        (attributes, streams.collect())
    }

    /// The render targets by slot, up to the last that is declared.
    fn render_targets(&mut self) -> Result<Vec<Option<Rc<Stored>>>> {
        let mut targets = Vec::new();
        for slot in 0..MAX_RENDER_TARGETS {
            targets.push(self.stored_if_declared(BindPoint::new(Role::Target, slot))?);
        }
        while let Some(None) = targets.last() {
            targets.pop();
        }
        Ok(targets)
    }

    fn viewports_for(&self, width: u32, height: u32, settings: Settings) -> Vec<[f32; 4]> {
        let mut viewports = self.viewports.clone();
        if viewports.is_empty() {
            viewports.push([0.0, 0.0, width as f32, height as f32]);
        }
        if self.is_direct3d_9(settings) {
            // Direct3D 9's pixel centres are at whole coordinates.
            for [left, top, ..] in &mut viewports {
                *left += 0.5;
                *top += 0.5;
            }
        }
        viewports
    }

    /// A draw over all of the area that the targets share, for a vertex shader with `inputs`.
    fn prepare_draw(
        &mut self,
        primitives: Primitives,
        inputs: &[Varying],
        settings: Settings,
    ) -> Result<Draw> {
        let (attributes, streams) = self.vertex_input(inputs);
        let mut vertex_buffers = Vec::new();
        for stream in &streams {
            vertex_buffers.push(self.stored(BindPoint::new(Role::Vertices, stream.slot))?);
        }
        let targets = self.render_targets()?;
        let depth = self.stored_if_declared(BindPoint::DEPTH)?;

        let attachments = targets.iter().chain([&depth]).flatten();
        let attachments: Vec<&Resource> = attachments.map(|stored| &stored.description).collect();
        let least = |measure: fn(&Resource) -> u32| {
            attachments.iter().copied().map(measure).min().unwrap_or(1)
        };
        let width = least(|target| target.extent[0]);
        let height = least(|target| target.extent[1]);
        let layers = least(|target| target.layers);
        let samples = least(|target| target.samples);
        ensure!(
            attachments.iter().all(|target| target.samples == samples),
            "the targets differ in their samples"
        );

        let viewports = self.viewports_for(width, height, settings);
        let formats = targets
            .iter()
            .map(|target| Some(target.as_ref()?.description.format));
        let raster = Raster {
            topology: primitives.topology,
            attributes,
            streams,
            targets: formats.collect(),
            depth: depth.is_some().then_some(self.depth_test),
            depth_bounds: self.depth_bounds.map(|bounds| bounds.map(f32::to_bits)),
            samples,
            sample_mask: self.sample_mask,
            viewports: viewports.len() as u32,
            has_side_effects: false,
        };
        Ok(Draw {
            raster,
            vertex_buffers,
            targets,
            depth,
            viewports,
            scissor: Rect::of_size(width, height),
            layers,
            primitives,
        })
    }
}
