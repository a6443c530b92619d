//! Writes an `fx_4_0`, `fx_4_1` or `fx_5_0` binary. Equal strings, types and shaders are stored
//! once.

use hlslc_dxbc::{ContainerWriter, Tag};
use rustc_hash::FxHashMap;

use super::codes::{self, ABSENT, NumericWord, SourceCode, TypeCode};
use super::*;
use crate::bytes::Section;

/// A guess at the bytes of an effect's names, types and values.
const USUAL_DATA_SIZE: usize = 4096;

/// Its methods that return a number give an offset in `data`.
struct Writer<'a> {
    effect: &'a Effect,
    /// The names, types, values and shaders.
    data: Section,
    /// The variables and techniques, which point into `data`.
    records: Section,
    strings: FxHashMap<&'a str, u32>,
    types: FxHashMap<Vec<u32>, u32>,
    /// Where each of the effect's shaders is, once it has been written.
    shaders: Vec<Option<u32>>,
}

impl Effect {
    /// The binary.
    pub fn to_bytes(&self) -> Vec<u8> {
        let shader_bytes: usize = self.shaders.iter().map(Vec::len).sum();
        let mut writer = Writer {
            effect: self,
            data: Section(Vec::with_capacity(USUAL_DATA_SIZE + shader_bytes)),
            records: Section::default(),
            strings: FxHashMap::default(),
            types: FxHashMap::default(),
            shaders: vec![None; self.shaders.len()],
        };
        // Offset 0 stands for an empty name and for a `NULL` shader.
        writer.data.words(&[0]);
        writer.variables(&self.local, Scope::Local);
        for interface in &self.interfaces {
            writer.interface(interface);
        }
        writer.variables(&self.shared, Scope::Shared);
        for group in &self.groups {
            writer.group(group);
        }

        let header = self.header(writer.data.position());
        let parts = [&header.0[..], &writer.data.0, &writer.records.0];
        if self.version == Version::Fx50 {
            return parts.concat();
        }
        let mut container = ContainerWriter::new(1);
        container.add_with(Tag::FX10, |out| {
            for part in parts {
                out.extend_from_slice(part);
            }
        });
        container.finish()
    }

    /// The counts by which a loader reserves its memory.
    fn header(&self, data_size: u32) -> Section {
        let mut out = Section::default();
        out.words(&[self.version as u32]);
        for variables in [&self.local, &self.shared] {
            out.words(&[
                variables.buffers.len() as u32,
                constants(variables).count() as u32,
                variables.objects.len() as u32,
            ]);
        }
        out.words(&[self.techniques().count() as u32, data_size]);

        let count_of = |wanted| self.count_objects(|ty| ty == wanted);
        let states = self.passes().flat_map(|pass| &pass.states);
        let inline_shaders = states
            .filter(|state| matches!(state.source, Source::Shader(_)))
            .count() as u32;
        out.words(&[
            count_of(ObjectType::STRING),
            self.count_objects(ObjectType::is_resource),
            count_of(ObjectType::DEPTH_STENCIL),
            count_of(ObjectType::BLEND),
            count_of(ObjectType::RASTERIZER),
            count_of(ObjectType::SAMPLER),
            count_of(ObjectType::RENDER_TARGET_VIEW),
            count_of(ObjectType::DEPTH_STENCIL_VIEW),
            self.count_objects(|ty| ty.shader_record().is_some()) + inline_shaders,
            inline_shaders,
        ]);
        if self.version == Version::Fx50 {
            let interface_types = self.interfaces.iter().map(|it| &it.declaration.ty);
            let constant_types = constants(&self.local).map(|it| &it.declaration.ty);
            let class_types = constant_types.filter(|ty| implements_interface(ty));
            out.words(&[
                self.groups.len() as u32,
                self.count_objects(ObjectType::is_unordered),
                self.interfaces.len() as u32,
                interface_types.map(Type::count).sum(),
                class_types.map(Type::count).sum(),
            ]);
        }
        out
    }

    /// The local objects of the `wanted` types, with each element of an array.
    fn count_objects(&self, wanted: impl Fn(ObjectType) -> bool) -> u32 {
        let types = self.local.objects.iter().map(|it| &it.declaration.ty);
        types
            .filter(|ty| matches!(ty.kind, Kind::Object(object) if wanted(object)))
            .map(Type::count)
            .sum()
    }
}

fn constants(variables: &Variables) -> impl Iterator<Item = &Constant> {
    variables.buffers.iter().flat_map(|it| &it.constants)
}

fn implements_interface(ty: &Type) -> bool {
    let Kind::Struct {
        base, interfaces, ..
    } = &ty.kind
    else {
        return false;
    };
    !interfaces.is_empty() || base.as_deref().is_some_and(implements_interface)
}

fn flag(is_set: bool, bit: u32) -> u32 {
    if is_set { bit } else { 0 }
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
        let code = match ty.kind {
            Kind::Numeric { .. } => TypeCode::Numeric,
            Kind::Object(_) => TypeCode::Object,
            Kind::Struct { .. } => TypeCode::Struct,
            Kind::Interface => TypeCode::Interface,
        };
        let name = self.name(&ty.name);
        let mut words = vec![
            name,
            code as u32,
            ty.elements,
            ty.size,
            ty.stride,
            ty.packed_size,
        ];
        match &ty.kind {
            &Kind::Numeric {
                scalar,
                layout,
                rows,
                columns,
            } => {
                let word = NumericWord {
                    layout,
                    scalar: scalar as u32,
                    rows,
                    columns,
                };
                words.push(word.encode());
            }
            Kind::Object(object) => words.push(object.0),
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
                        self.ty(&member.ty),
                    ]);
                }
                if self.effect.version == Version::Fx50 {
                    words.push(base.as_ref().map_or(0, |base| self.ty(base)));
                    words.push(interfaces.len() as u32);
                    words.extend(interfaces.iter().map(|interface| self.ty(interface)));
                }
            }
            Kind::Interface => {}
        }
        let known = self.types.entry(words);
        *known.or_insert_with_key(|words| self.data.words(words))
    }

    fn annotations(&mut self, annotations: &'a [Annotation]) {
        self.records.words(&[annotations.len() as u32]);
        for annotation in annotations {
            let ty = self.ty(&annotation.ty);
            let record = [self.name(&annotation.name), ty];
            self.records.words(&record);
            match &annotation.value {
                AnnotationValue::Numbers(numbers) => {
                    let at = self.data.words(numbers);
                    self.records.words(&[at]);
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

    fn variables(&mut self, variables: &'a Variables, scope: Scope) {
        for buffer in &variables.buffers {
            self.buffer(buffer, scope);
        }
        for object in &variables.objects {
            self.declaration(&object.declaration);
            // The register, which FXC never stores for an object.
            self.records.words(&[ABSENT]);
            if scope == Scope::Local {
                self.contents(object);
                self.annotations(&object.declaration.annotations);
            }
        }
    }

    fn buffer(&mut self, buffer: &'a Buffer, scope: Scope) {
        let name = self.name(&buffer.name);
        let flags = flag(buffer.is_texture, codes::TEXTURE_BUFFER)
            | flag(buffer.single, codes::SINGLE_BUFFER);
        let count = buffer.constants.len() as u32;
        let register = buffer.register.unwrap_or(ABSENT);
        self.records
            .words(&[name, buffer.size, flags, count, register]);
        if scope == Scope::Local {
            self.annotations(&buffer.annotations);
        }
        for constant in &buffer.constants {
            self.declaration(&constant.declaration);
            let default = match &constant.default {
                Some(words) => self.data.words(words),
                None => 0,
            };
            let flags = flag(constant.user_packed, codes::USER_PACKED);
            self.records.words(&[constant.offset, default, flags]);
            if scope == Scope::Local {
                self.annotations(&constant.declaration.annotations);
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

    /// Writes what the record of a shader points to, and returns that record.
    fn shader(&mut self, shader: &'a Shader, record: ShaderRecord) -> Vec<u32> {
        let mut words = vec![shader.code.map_or(0, |number| self.bytecode(number))];
        for stream in 0..record.streams() as usize {
            words.push(match shader.streams.get(stream) {
                Some(Some(declaration)) => self.string(declaration),
                _ => 0,
            });
        }
        if record == ShaderRecord::Full {
            words.extend([
                shader.streams.len() as u32,
                shader.rasterized_stream,
                shader.bindings.len() as u32,
                self.instances(&shader.bindings),
            ]);
        }
        words
    }

    fn bytecode(&mut self, number: usize) -> u32 {
        let bytes = &self.effect.shaders[number];
        *self.shaders[number].get_or_insert_with(|| self.data.sized_bytes(bytes))
    }

    fn instances(&mut self, instances: &'a [Instance]) -> u32 {
        if instances.is_empty() {
            return 0;
        }
        let mut words = Vec::with_capacity(2 * instances.len());
        for instance in instances {
            words.push(self.name(&instance.name));
            words.push(instance.element.unwrap_or(ABSENT));
        }
        self.data.words(&words)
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
        self.data.sized_bytes(&code.to_bytes())
    }

    fn states(&mut self, states: &'a [State]) {
        for state in states {
            let (code, at) = self.source(state);
            self.records
                .words(&[state.operation, state.index, code as u32, at]);
        }
    }

    fn source(&mut self, state: &'a State) -> (SourceCode, u32) {
        let (code, words) = match &state.source {
            Source::Variable(name) => return (SourceCode::Variable, self.name(name)),
            Source::Expression(code) => return (SourceCode::Expression, self.code(code)),
            Source::Constant(numbers) => {
                let mut words = vec![numbers.len() as u32];
                for number in numbers {
                    words.extend([number.scalar as u32, number.bits]);
                }
                (SourceCode::Constant, words)
            }
            Source::Element { array, index } => {
                (SourceCode::Element, vec![self.name(array), *index])
            }
            Source::ElementByVariable { array, index } => {
                let words = vec![self.name(array), self.name(index)];
                (SourceCode::ElementByVariable, words)
            }
            Source::ElementByExpression { array, index } => {
                let words = vec![self.name(array), self.code(index)];
                (SourceCode::ElementByExpression, words)
            }
            Source::Shader(shader) => {
                let is_fx5_stage = state.operation >= states::HULL_SHADER;
                let (code, record) = if is_fx5_stage || shader.record() == ShaderRecord::Full {
                    (SourceCode::FullShader, ShaderRecord::Full)
                } else {
                    (SourceCode::StreamingShader, ShaderRecord::Streaming)
                };
                (code, self.shader(shader, record))
            }
        };
        (code, self.data.words(&words))
    }

    /// Starts the record of a group, technique or pass that has `count` parts.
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
