//! The state that a file builds up: shaders, resources and render state, and the draws that use them.

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;
use std::sync::LazyLock;

use anyhow::{Context, Result, ensure};
use hlslc::ShaderKind;
use hlslc::fixed_function::{AlphaFunction, FixedFunction, FogMode, FogSource};
use hlslc::reflection::Bank;
use hlslc::spirv::{DescriptorType, Register, Varying};

use super::probe;
use super::script::{
    Action, Code, Comparison, Content, Expected, FixedState, Fog, Format, InputElement, Layout,
    Place, Probe, Resource, Role, Sampler, Scalar, Section, Shader, Topology,
};
use super::shaders::{Compiler, Descriptor, Linkage, Module, Settings};
use super::vulkan::{Attribute, Bound, Draw, Gpu, Objects, Pipelines, Raster, Stage, Stored};

static PASS_THROUGH: LazyLock<Shader> = LazyLock::new(|| Shader {
    line: 0,
    kind: ShaderKind::Vertex,
    code: Code::Hlsl(
        "float4 main(float4 corner : position) : sv_position { return corner; }".into(),
    ),
    refused: Vec::new(),
});

const DEFAULT_EXTENT: [u32; 3] = [640, 480, 1];
const DEPTH: Place = Place {
    role: Role::Depth,
    slot: 0,
};
/// What constant buffer 0 holds where no uniform was written, and how large it is at least.
const UNWRITTEN: u8 = 127;
const UNIFORM_BYTES: usize = 8192;

type Descriptors = Vec<(u32, DescriptorType, Vec<Bound>)>;

pub struct Scene<'a> {
    objects: Objects<'a>,
    shaders: HashMap<ShaderKind, &'a Shader>,
    /// A resource goes to the device when it is first needed.
    resources: BTreeMap<Place, (Resource, Option<Rc<Stored>>)>,
    samplers: HashMap<u32, Sampler>,
    input_layout: Vec<InputElement>,
    uniforms: Vec<u8>,
    depth_test: Comparison,
    depth_bounds: Option<[f32; 2]>,
    sample_mask: u32,
    viewports: Vec<[f32; 4]>,
    fixed_function: FixedFunction,
    /// Left, top, right and bottom of all that the file can see of its targets.
    observed: [u32; 4],
}

fn observed(sections: &[Section]) -> [u32; 4] {
    let tests = sections.iter().filter_map(|it| {
        if let Ok(Content::Test(commands)) = &it.content {
            Some(commands)
        } else {
            None
        }
    });
    let actions = tests
        .flatten()
        .filter_map(|(_, command)| Some(&command.as_ref().ok()?.action));
    actions.fold(
        [u32::MAX, u32::MAX, 0, 0],
        |[left, top, right, bottom], action| match action {
            Action::Probe(Probe {
                place,
                columns,
                rows,
                ..
            }) if matches!(place.role, Role::Target | Role::Depth) => [
                left.min(columns.start),
                top.min(rows.start),
                right.max(columns.end),
                bottom.max(rows.end),
            ],
            Action::Copy { .. } => [0, 0, u32::MAX, u32::MAX],
            _ => [left, top, right, bottom],
        },
    )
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
            observed: observed(sections),
        }
    }

    pub fn set_shader(&mut self, shader: &'a Shader) {
        self.shaders.insert(shader.kind, shader);
    }

    pub fn set_resource(&mut self, place: Place, resource: Resource) {
        self.resources.insert(place, (resource, None));
    }

    pub fn set_sampler(&mut self, slot: u32, sampler: Sampler) {
        self.samplers.insert(slot, sampler);
    }

    pub fn set_input_layout(&mut self, elements: Vec<InputElement>) {
        self.input_layout = elements;
    }

    fn stored(&mut self, place: Place) -> Result<Rc<Stored>> {
        if place == Place::FIRST_TARGET && !self.resources.contains_key(&place) {
            let other = self
                .resources
                .iter()
                .find(|(place, _)| matches!(place.role, Role::Target | Role::Depth));
            let (extent, samples) = other.map_or((DEFAULT_EXTENT, 1), |(_, (other, _))| {
                (other.extent, other.samples)
            });
            self.set_resource(
                place,
                Resource {
                    extent,
                    samples,
                    ..Resource::new(Layout::Plane)
                },
            );
        }
        let (resource, stored) = self
            .resources
            .get_mut(&place)
            .with_context(|| format!("there is no {place:?}"))?;
        Ok(match stored {
            Some(stored) => stored.clone(),
            None => stored
                .insert(Rc::new(self.objects.store(place.role, resource)?))
                .clone(),
        })
    }

    pub fn probe(&mut self, probe: &Probe) -> Result<()> {
        let stored = self.stored(probe.place)?;
        probe::check(
            probe,
            &self.objects.read(&stored, probe)?,
            stored.description.element_bytes() as usize,
        )
    }

    /// Carries out a command that is not a check.
    pub fn change(&mut self, action: &Action) -> Result<()> {
        match *action {
            Action::Uniform(offset, ref bytes) => {
                self.uniforms.resize(
                    self.uniforms
                        .len()
                        .max((offset + bytes.len()).next_multiple_of(16)),
                    UNWRITTEN,
                );
                self.uniforms[offset..][..bytes.len()].copy_from_slice(bytes);
            }
            Action::Clear(place, values) => {
                let stored = self.stored(place)?;
                self.objects.clear(&stored, values)?;
            }
            Action::Copy { from, to } => {
                let (from, to) = (self.stored(from)?, self.stored(to)?);
                self.objects.copy(&from, &to)?;
            }
            Action::DepthTest(comparison) => self.depth_test = comparison,
            Action::DepthBounds(bounds) => self.depth_bounds = Some(bounds),
            Action::SampleMask(mask) => self.sample_mask = mask,
            Action::Viewport(index, viewport) => {
                self.viewports
                    .resize(self.viewports.len().max(index + 1), viewport);
                self.viewports[index] = viewport;
            }
            Action::Fixed(state) => set_fixed_state(&mut self.fixed_function, state),
            Action::DrawQuad | Action::Draw { .. } | Action::Dispatch(_) | Action::Probe(_) => {}
        }
        Ok(())
    }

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

    pub fn execute(
        &mut self,
        action: &Action,
        compiler: &mut Compiler,
        pipelines: &mut Pipelines,
        how: Settings,
    ) -> Result<()> {
        let (shaders, scratch) = (self.shaders_for(action), Objects::new(self.objects.gpu));
        let stage = |shader: &Shader, module: &Module| Stage {
            kind: shader.kind,
            words: module.words.clone(),
        };
        let (topology, vertices, instances) = match *action {
            Action::Dispatch(groups) => {
                let shader = shaders.first().context("there is no compute shader")?;
                let module = compiler.module(
                    shader,
                    how,
                    &Linkage {
                        single_sampled: self.single_sampled(),
                        ..Linkage::default()
                    },
                )?;
                let descriptors = self.descriptors(module.descriptors.iter(), &scratch)?;
                return pipelines.dispatch(stage(shader, &module), &descriptors, groups);
            }
            Action::Draw {
                topology,
                vertices,
                instances,
            } => (topology, vertices, instances),
            _ => {
                self.set_covering_triangle();
                (Topology::Triangles, 3, 1)
            }
        };
        let samples = self.stored(Place::FIRST_TARGET)?.description.samples;
        let links_by_semantic = self.is_direct3d_9(how);
        let mut modules: Vec<Rc<Module>> = Vec::new();
        for shader in &shaders {
            let next_stage = modules
                .last()
                .filter(|_| links_by_semantic)
                .map(|next| next.inputs.clone());
            let linkage = Linkage {
                fixed_function: self.fixed_function.clone(),
                samples: (samples > 1).then_some(samples),
                next_stage,
                single_sampled: self.single_sampled(),
            };
            modules.push(compiler.module(shader, how, &linkage)?);
        }
        let descriptors = self.descriptors(
            modules.iter().flat_map(|module| &module.descriptors),
            &scratch,
        )?;
        let inputs = &modules.last().context("there is no vertex shader")?.inputs;
        let mut draw = Draw {
            vertices,
            instances,
            ..self.draw(topology, inputs, how)?
        };
        let mut registers = modules
            .iter()
            .flat_map(|module| &module.descriptors)
            .map(|it| it.register);
        draw.raster.has_side_effects = registers.any(|register| register.bank == Bank::Unordered);
        if !draw.raster.has_side_effects {
            // With no side effects, a pixel that no probe of the file looks at need not be drawn.
            let ([left, top, right, bottom], [.., width, height]) = (self.observed, draw.scissor);
            draw.scissor = [
                left.min(width - 1),
                top.min(height - 1),
                right.clamp(1, width),
                bottom.clamp(1, height),
            ];
            draw.scissor[0] = draw.scissor[0].min(draw.scissor[2] - 1);
            draw.scissor[1] = draw.scissor[1].min(draw.scissor[3] - 1);
        }
        let stages = shaders
            .iter()
            .zip(&modules)
            .rev()
            .map(|(shader, module)| stage(shader, module))
            .collect();
        pipelines.draw(stages, &descriptors, &draw)
    }

    fn single_sampled(&self) -> Vec<Register> {
        let views = self
            .resources
            .iter()
            .filter(|(place, (resource, _))| place.role == Role::View && resource.samples == 1);
        views
            .map(|(place, _)| Register {
                bank: Bank::View,
                space: 0,
                index: place.slot,
            })
            .collect()
    }

    /// Whether a draw follows Direct3D 9's rules. Only that has fog, so a test of fog expects them at any model.
    fn is_direct3d_9(&self, how: Settings) -> bool {
        how.model[0] < 4 || self.fixed_function.fog.is_some()
    }

    fn set_covering_triangle(&mut self) {
        let corners = Expected::F32(vec![-2.0, -2.0, -2.0, 4.0, 4.0, -2.0]).bytes();
        self.set_resource(
            Place {
                role: Role::Vertices,
                slot: 0,
            },
            Resource::buffer(corners),
        );
        let format = Format {
            scalar: Scalar::Float,
            components: 2,
        };
        self.input_layout = vec![InputElement {
            slot: 0,
            format,
            semantic: "position".into(),
            index: 0,
        }];
    }

    fn attributes(&self, inputs: &[Varying]) -> (Vec<Attribute>, Vec<(u32, u32)>) {
        let (mut attributes, mut strides) = (Vec::new(), BTreeMap::new());
        for &InputElement {
            slot,
            format,
            ref semantic,
            index,
        } in &self.input_layout
        {
            let named = |name: &str| {
                inputs
                    .iter()
                    .find(|it| it.index == index && it.semantic.eq_ignore_ascii_case(name))
            };
            let alias = match semantic.to_ascii_lowercase().as_str() {
                "position" => named("sv_position"),
                "sv_position" => named("position"),
                _ => None,
            };
            let offset: &mut u32 = strides.entry(slot).or_default();
            if let Some(&Varying { location, .. }) = named(semantic).or(alias) {
                attributes.push(Attribute {
                    location,
                    slot,
                    offset: *offset,
                    format,
                });
            }
            *offset += format.bytes();
        }
        strides.retain(|&slot, _| attributes.iter().any(|attribute| attribute.slot == slot));
        (attributes, strides.into_iter().collect())
    }

    fn draw(&mut self, topology: Topology, inputs: &[Varying], how: Settings) -> Result<Draw> {
        let (attributes, strides) = self.attributes(inputs);
        let vertex_buffers = strides.iter().map(|&(slot, _)| {
            self.stored(Place {
                role: Role::Vertices,
                slot,
            })
        });
        let vertex_buffers = vertex_buffers.collect::<Result<_>>()?;
        let mut existing = |place| {
            self.resources
                .contains_key(&place)
                .then(|| self.stored(place))
                .transpose()
        };
        let mut targets = (0..8)
            .map(|slot| {
                existing(Place {
                    role: Role::Target,
                    slot,
                })
            })
            .collect::<Result<Vec<_>>>()?;
        targets.truncate(
            targets
                .iter()
                .rposition(Option::is_some)
                .map_or(0, |last| last + 1),
        );
        let depth = existing(DEPTH)?;
        let all = || {
            targets
                .iter()
                .chain([&depth])
                .flatten()
                .map(|stored| &stored.description)
        };
        let least = |of: fn(&Resource) -> u32| all().map(of).min().unwrap_or(1);
        let (width, height, samples) = (
            least(|it| it.extent[0]),
            least(|it| it.extent[1]),
            least(|it| it.samples),
        );
        ensure!(
            all().all(|it| it.samples == samples),
            "the targets differ in their samples"
        );
        let mut viewports = self.viewports.clone();
        if viewports.is_empty() {
            viewports.push([0.0, 0.0, width as f32, height as f32]);
        }
        if self.is_direct3d_9(how) {
            // Direct3D 9's pixel centres are at whole coordinates.
            viewports
                .iter_mut()
                .for_each(|[left, top, ..]| (*left, *top) = (*left + 0.5, *top + 0.5));
        }
        let raster = Raster {
            topology,
            attributes,
            strides,
            targets: targets
                .iter()
                .map(|target| Some(target.as_ref()?.description.format))
                .collect(),
            depth: depth.as_ref().map(|_| self.depth_test),
            depth_bounds: self.depth_bounds.map(|bounds| bounds.map(f32::to_bits)),
            samples,
            sample_mask: self.sample_mask,
            viewports: viewports.len() as u32,
            has_side_effects: false,
        };
        let (scissor, layers) = ([0, 0, width, height], least(|it| it.layers));
        Ok(Draw {
            raster,
            vertex_buffers,
            targets,
            depth,
            viewports,
            scissor,
            layers,
            vertices: 0,
            instances: 0,
        })
    }

    fn descriptors<'b>(
        &mut self,
        wanted: impl Iterator<Item = &'b Descriptor>,
        scratch: &Objects,
    ) -> Result<Descriptors> {
        /// How many elements an unbounded array gets.
        const UNBOUNDED: u32 = 16;
        let mut descriptors = Descriptors::new();
        for descriptor in wanted {
            ensure!(
                descriptor.register.space == 0,
                "a test has no way to fill space {}",
                descriptor.register.space
            );
            if descriptors
                .iter()
                .all(|&(binding, ..)| binding != descriptor.binding)
            {
                let count = if descriptor.count == 0 {
                    UNBOUNDED
                } else {
                    descriptor.count
                };
                let elements = (descriptor.register.index..).take(count as usize);
                let elements = elements
                    .map(|slot| self.bound(descriptor, slot, scratch))
                    .collect::<Result<_>>()?;
                descriptors.push((descriptor.binding, descriptor.ty, elements));
            }
        }
        Ok(descriptors)
    }

    /// What the file has put in a register, or zeros where it has put nothing.
    fn bound(&mut self, descriptor: &Descriptor, slot: u32, scratch: &Objects) -> Result<Bound> {
        let role = match descriptor.register.bank {
            Bank::Sampler => {
                return Ok(Bound::Sampler(
                    self.samplers.get(&slot).copied().unwrap_or_default(),
                ));
            }
            Bank::ConstantBuffer => Role::Constants,
            Bank::Unordered => Role::Unordered,
            _ => Role::View,
        };
        let place = Place { role, slot };
        let is_image = matches!(
            descriptor.ty,
            DescriptorType::SampledImage | DescriptorType::StorageImage
        );
        let suits = |it: &Resource| {
            (!descriptor.counter || it.layout == Layout::Counter) && it.is_buffer() != is_image
        };
        let stand_in = match self.resources.get(&place) {
            Some((resource, _)) if suits(resource) => {
                return Ok(Bound::Resource(self.stored(place)?));
            }
            _ if (role, slot) == (Role::Constants, 0) => Resource::buffer(self.uniforms.clone()),
            _ if is_image => Resource::new(Layout::Plane),
            _ => Resource {
                format: Format::WORD,
                ..Resource::buffer(vec![0; UNIFORM_BYTES])
            },
        };
        Ok(Bound::Resource(Rc::new(scratch.store(role, &stand_in)?)))
    }
}

fn set_fixed_state(fixed: &mut FixedFunction, state: FixedState) {
    use AlphaFunction::*;
    match state {
        FixedState::AlphaTest(comparison, reference) => {
            let functions = [
                Never,
                Less,
                Equal,
                LessEqual,
                Greater,
                NotEqual,
                GreaterEqual,
                Always,
            ];
            fixed.alpha_test = Some((functions[comparison as usize], reference));
        }
        FixedState::FlatShading(is_flat) => fixed.flat_shading = is_flat,
        FixedState::ClipPlane(index, plane) => fixed.clip_planes[index] = plane,
        FixedState::PointSize([size, least, greatest]) => {
            (fixed.point_size, fixed.point_size_range) = (Some(size), Some((least, greatest)));
        }
        FixedState::PointSprite(is_on) => fixed.point_sprites = is_on,
        FixedState::FogColour(colour) => fixed.fog_colour = colour,
        FixedState::Fog(None) => fixed.fog = None,
        FixedState::Fog(Some((fog, is_orthographic))) => {
            let depth = if is_orthographic {
                FogSource::Z
            } else {
                FogSource::W
            };
            let (mode, source) = match fog {
                Fog::Vertex => (FogMode::Vertex, FogSource::FogOrSpecular),
                Fog::Linear([start, end]) => (FogMode::Linear { start, end }, depth),
                Fog::Exponential(density) => (FogMode::Exponential { density }, depth),
                Fog::SquaredExponential(density) => {
                    (FogMode::ExponentialSquared { density }, depth)
                }
            };
            (fixed.fog, fixed.fog_source) = (Some(mode), source);
        }
    }
}
