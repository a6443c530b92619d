//! Writes an `fx_4_0`, `fx_4_1` or `fx_5_0` binary. Equal strings, types and shaders are stored once.

use hlslc_dxbc::{ContainerWriter, Tag};
use rustc_hash::FxHashMap;

use super::*;
use crate::bytes::Section;

struct Writer<'a> {
    effect: &'a Effect,
    data: Section,
    records: Section,
    strings: FxHashMap<&'a str, u32>,
    types: FxHashMap<Vec<u32>, u32>,
    /// Where each of the effect's shaders is, once it has been written.
    shaders: Vec<Option<u32>>,
}

impl Effect {
    /// The binary.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut writer = Writer {
            effect: self,
            data: Section(Vec::with_capacity(
                4096 + self.shaders.iter().map(Vec::len).sum::<usize>(),
            )),
            records: Section::default(),
            strings: FxHashMap::default(),
            types: FxHashMap::default(),
            shaders: vec![None; self.shaders.len()],
        };
        writer.data.words(&[0]);
        writer.variables(&self.local, true);
        self.interfaces
            .iter()
            .for_each(|interface| writer.interface(interface));
        writer.variables(&self.shared, false);
        self.groups.iter().for_each(|group| writer.group(group));

        let mut header = Section::default();
        header.words(&self.header(writer.data.position()));
        let parts = [&header.0[..], &writer.data.0, &writer.records.0];
        if self.version == Version::Fx50 {
            return parts.concat();
        }
        let mut container = ContainerWriter::new(1);
        container.add_with(Tag::FX10, |out| {
            parts.iter().for_each(|part| out.extend_from_slice(part))
        });
        container.finish()
    }

    fn header(&self, data_size: u32) -> Vec<u32> {
        let elements = |declaration: &Declaration| declaration.ty.elements.max(1);
        let objects = |wanted: &dyn Fn(ObjectType) -> bool| -> u32 {
            let declarations = self.local.objects.iter().map(|object| &object.declaration);
            declarations
                .filter(|object| matches!(object.ty.kind, Kind::Object(ty) if wanted(ty)))
                .map(elements)
                .sum()
        };
        let techniques = || self.groups.iter().flat_map(|group| &group.techniques);
        let states = techniques()
            .flat_map(|technique| &technique.passes)
            .flat_map(|pass| &pass.states);
        let inline_shaders = states
            .filter(|state| matches!(state.source, Source::Shader(_)))
            .count() as u32;

        let mut words = vec![self.version as u32];
        for variables in [&self.local, &self.shared] {
            let constants = variables
                .buffers
                .iter()
                .map(|buffer| buffer.constants.len())
                .sum();
            words.extend(
                [variables.buffers.len(), constants, variables.objects.len()]
                    .map(|count| count as u32),
            );
        }
        words.extend([techniques().count() as u32, data_size]);
        words.extend([
            objects(&|ty| ty == ObjectType::STRING),
            objects(&ObjectType::is_resource),
        ]);
        let counted = [
            ObjectType::DEPTH_STENCIL,
            ObjectType::BLEND,
            ObjectType::RASTERIZER,
            ObjectType::SAMPLER,
        ];
        let views = [
            ObjectType::RENDER_TARGET_VIEW,
            ObjectType::DEPTH_STENCIL_VIEW,
        ];
        words.extend(
            counted
                .into_iter()
                .chain(views)
                .map(|wanted| objects(&|ty| ty == wanted)),
        );
        words.extend([
            objects(&|ty| ty.shader_record().is_some()) + inline_shaders,
            inline_shaders,
        ]);
        if self.version == Version::Fx50 {
            let constants = self
                .local
                .buffers
                .iter()
                .flat_map(|buffer| &buffer.constants);
            let instances = constants
                .map(|constant| &constant.declaration)
                .filter(|one| is_class(&one.ty));
            words.extend([
                self.groups.len() as u32,
                objects(&ObjectType::is_unordered),
                self.interfaces.len() as u32,
            ]);
            words.push(
                self.interfaces
                    .iter()
                    .map(|interface| elements(&interface.declaration))
                    .sum(),
            );
            words.push(instances.map(elements).sum());
        }
        words
    }
}

fn is_class(ty: &Type) -> bool {
    matches!(&ty.kind, Kind::Struct { base, interfaces, .. }
        if !interfaces.is_empty() || base.as_deref().is_some_and(is_class))
}

impl<'a> Writer<'a> {
    fn string(&mut self, text: &'a str) -> u32 {
        *self
            .strings
            .entry(text)
            .or_insert_with(|| self.data.text(text))
    }

    /// A string that may be missing.
    fn name(&mut self, text: &'a str) -> u32 {
        if text.is_empty() {
            0
        } else {
            self.string(text)
        }
    }

    fn strings(&mut self, strings: &'a [String]) {
        for text in strings {
            let at = self.string(text);
            self.records.words(&[at]);
        }
    }

    fn ty(&mut self, ty: &'a Type) -> u32 {
        let mut words = vec![
            self.name(&ty.name),
            0,
            ty.elements,
            ty.size,
            ty.stride,
            ty.packed_size,
        ];
        words[1] = match &ty.kind {
            &Kind::Numeric {
                scalar,
                layout,
                rows,
                columns,
            } => {
                let form =
                    (layout as u32 + 1).min(3) | u32::from(layout == Layout::ColumnMajor) << 14;
                words.push(
                    form | (scalar as u32) << 3 | u32::from(rows) << 8 | u32::from(columns) << 11,
                );
                1
            }
            Kind::Object(object) => {
                words.push(object.0);
                2
            }
            Kind::Struct {
                members,
                base,
                interfaces,
            } => {
                words.push(members.len() as u32);
                for member in members {
                    words.extend([
                        self.name(&member.name),
                        self.name(&member.semantic),
                        member.offset,
                    ]);
                    words.push(self.ty(&member.ty));
                }
                if self.effect.version == Version::Fx50 {
                    words.extend([
                        base.as_ref().map_or(0, |base| self.ty(base)),
                        interfaces.len() as u32,
                    ]);
                    words.extend(interfaces.iter().map(|interface| self.ty(interface)));
                }
                3
            }
            Kind::Interface => 4,
        };
        *self
            .types
            .entry(words)
            .or_insert_with_key(|words| self.data.words(words))
    }

    fn annotations(&mut self, annotations: &'a [Annotation]) {
        self.records.words(&[annotations.len() as u32]);
        for annotation in annotations {
            let ty = self.ty(&annotation.ty);
            let record = [self.name(&annotation.name), ty];
            self.records.words(&record);
            match &annotation.value {
                AnnotationValue::Numbers(numbers) => {
                    _ = self.records.words(&[self.data.words(numbers)])
                }
                AnnotationValue::Strings(strings) => self.strings(strings),
            }
        }
    }

    fn declaration(&mut self, declaration: &'a Declaration) {
        let ty = self.ty(&declaration.ty);
        let record = [
            self.name(&declaration.name),
            ty,
            self.name(&declaration.semantic),
        ];
        self.records.words(&record);
    }

    fn variables(&mut self, variables: &'a Variables, local: bool) {
        for buffer in &variables.buffers {
            let (name, flags) = (
                self.name(&buffer.name),
                u32::from(buffer.is_texture) | u32::from(buffer.single) << 1,
            );
            let register = buffer.register.unwrap_or(u32::MAX);
            self.records.words(&[
                name,
                buffer.size,
                flags,
                buffer.constants.len() as u32,
                register,
            ]);
            if local {
                self.annotations(&buffer.annotations);
            }
            for constant in &buffer.constants {
                self.declaration(&constant.declaration);
                let default = constant
                    .default
                    .as_ref()
                    .map_or(0, |numbers| self.data.words(numbers));
                self.records.words(&[
                    constant.offset,
                    default,
                    u32::from(constant.user_packed) << 2,
                ]);
                if local {
                    self.annotations(&constant.declaration.annotations);
                }
            }
        }
        for object in &variables.objects {
            self.declaration(&object.declaration);
            self.records.words(&[u32::MAX]);
            if local {
                self.contents(object);
                self.annotations(&object.declaration.annotations);
            }
        }
    }

    fn contents(&mut self, object: &'a Object) {
        match (&object.contents, &object.declaration.ty.kind) {
            (Contents::Strings(strings), _) => self.strings(strings),
            (Contents::Blocks(blocks), _) => {
                for states in blocks {
                    self.records.words(&[states.len() as u32]);
                    self.states(states);
                }
            }
            (Contents::Shaders(shaders), Kind::Object(ty)) => {
                for shader in shaders {
                    let record =
                        self.shader(shader, ty.shader_record().unwrap_or(ShaderRecord::Plain));
                    self.records.words(&record);
                }
            }
            _ => {}
        }
    }

    fn shader(&mut self, shader: &'a Shader, record: ShaderRecord) -> Vec<u32> {
        let code = shader.code.map_or(0, |code| {
            let bytes = &self.effect.shaders[code];
            *self.shaders[code].get_or_insert_with(|| self.data.sized(|data| _ = data.bytes(bytes)))
        });
        let mut words = vec![code];
        for stream in 0..record.streams() as usize {
            words.push(
                shader
                    .streams
                    .get(stream)
                    .and_then(Option::as_ref)
                    .map_or(0, |text| self.string(text)),
            );
        }
        if record == ShaderRecord::Full {
            words.extend([
                shader.streams.len() as u32,
                shader.rasterized_stream,
                shader.bindings.len() as u32,
            ]);
            words.push(self.instances(&shader.bindings));
        }
        words
    }

    fn instances(&mut self, instances: &'a [Instance]) -> u32 {
        let words: Vec<_> = instances
            .iter()
            .flat_map(|one| [self.name(&one.name), one.element.unwrap_or(u32::MAX)])
            .collect();
        if words.is_empty() {
            0
        } else {
            self.data.words(&words)
        }
    }

    fn interface(&mut self, interface: &'a Interface) {
        let Declaration {
            name,
            ty,
            annotations,
            ..
        } = &interface.declaration;
        let ty = self.ty(ty);
        let record = [self.name(name), ty, self.instances(&interface.instances), 0];
        self.records.words(&record);
        self.annotations(annotations);
    }

    fn code(&mut self, code: &Code) -> u32 {
        self.data.sized(|data| _ = data.bytes(&code.to_bytes()))
    }

    fn states(&mut self, states: &'a [State]) {
        for state in states {
            let (kind, words) = match &state.source {
                Source::Constant(numbers) => {
                    let pairs = numbers
                        .iter()
                        .flat_map(|&(scalar, bits)| [scalar as u32, bits]);
                    (1, [numbers.len() as u32].into_iter().chain(pairs).collect())
                }
                Source::Variable(name) => (2, vec![self.name(name)]),
                Source::Element { array, index } => (3, vec![self.name(array), *index]),
                Source::ElementByVariable { array, index } => {
                    (4, vec![self.name(array), self.name(index)])
                }
                Source::ElementByExpression { array, index } => {
                    (5, vec![self.name(array), self.code(index)])
                }
                Source::Expression(code) => (6, vec![self.code(code)]),
                Source::Shader(shader)
                    if shader.record() == ShaderRecord::Full
                        || state.operation >= states::HULL_SHADER =>
                {
                    (8, self.shader(shader, ShaderRecord::Full))
                }
                Source::Shader(shader) => (7, self.shader(shader, ShaderRecord::Streaming)),
            };
            let value = if matches!(kind, 2 | 6) {
                words[0]
            } else {
                self.data.words(&words)
            };
            self.records
                .words(&[state.operation, state.index, kind, value]);
        }
    }

    fn heading(&mut self, name: &'a str, count: usize, annotations: &'a [Annotation]) {
        let name = self.name(name);
        self.records.words(&[name, count as u32]);
        self.annotations(annotations);
    }

    fn group(&mut self, group: &'a Group) {
        if self.effect.version == Version::Fx50 {
            self.heading(&group.name, group.techniques.len(), &group.annotations);
        }
        for technique in &group.techniques {
            self.heading(
                &technique.name,
                technique.passes.len(),
                &technique.annotations,
            );
            for pass in &technique.passes {
                self.heading(&pass.name, pass.states.len(), &pass.annotations);
                self.states(&pass.states);
            }
        }
    }
}
