//! Writes an `fx_2_0` binary. Objects are numbered, and their data ordered, as FXC does it.

use hlslc_common::reflection::TypeClass;

use super::{Effect, NONE, Object, Parameter, Source, State, TAG, Type, Value};
use crate::bytes::Section;

#[derive(Default)]
struct Writer<'a> {
    data: Section,
    records: Section,
    objects: u32,
    /// The passes, samplers and shaders, which the loader makes room for.
    blocks: u32,
    /// The objects of each parameter and annotation, by number.
    contents: Vec<Vec<(u32, &'a Object)>>,
    /// The states that are not constant, each with its technique, pass or parameter, element and position.
    sources: Vec<([u32; 4], &'a Source)>,
}

impl Effect {
    /// The binary.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut writer = Writer {
            objects: 1,
            ..Writer::default()
        };
        writer.data.words(&[0]);
        for (number, parameter) in (0..).zip(&self.parameters) {
            writer.parameter(number, parameter);
        }
        let of_parameters = writer.contents.len();
        for (number, technique) in (0..).zip(&self.techniques) {
            let record = writer.records.words(&[
                0,
                technique.annotations.len() as u32,
                technique.passes.len() as u32,
            ]);
            let first = writer.contents.len();
            writer.annotations(&technique.annotations);
            for (pass_number, pass) in (0..).zip(&technique.passes) {
                writer.blocks += 1;
                let record = writer.records.words(&[
                    0,
                    pass.annotations.len() as u32,
                    pass.states.len() as u32,
                ]);
                writer.annotations(&pass.annotations);
                let states = writer.states(&pass.states, [number, pass_number, NONE]);
                writer.records.words(&states);
                let name = string(&mut writer.data, &pass.name);
                writer.records.set(record, name);
            }
            writer.contents[first..].rotate_left(technique.annotations.len());
            let name = string(&mut writer.data, &technique.name);
            writer.records.set(record, name);
        }
        writer.contents.rotate_left(of_parameters);

        let mut out = Section::default();
        out.words(&[TAG, writer.data.position()]);
        out.bytes(&writer.data.0);
        out.words(&[
            self.parameters.len() as u32,
            self.techniques.len() as u32,
            writer.blocks,
            writer.objects,
        ]);
        out.bytes(&writer.records.0);
        out.words(&[
            writer.contents.iter().map(Vec::len).sum::<usize>() as u32,
            writer.sources.len() as u32,
        ]);
        for &(number, object) in writer.contents.iter().rev().flatten() {
            out.words(&[number]);
            out.sized(|out| match object {
                Object::Empty => {}
                Object::String(text) => _ = out.text(text),
                Object::Shader(shader) => _ = out.bytes(&self.shaders[*shader]),
            });
            out.align();
        }
        for (place, source) in writer.sources.iter().rev() {
            out.words(place);
            self.write_source(source, &mut out);
        }
        out.0
    }

    fn write_source(&self, source: &Source, out: &mut Section) {
        out.words(&[match source {
            Source::Parameter(_) => 1,
            Source::Selector { .. } => 2,
            _ => 0,
        }]);
        out.sized(|out| match source {
            Source::Constant => {}
            Source::Shader(shader) => _ = out.bytes(&self.shaders[*shader]),
            Source::Expression(code) => _ = out.bytes(&code.to_bytes()),
            Source::Parameter(name) => _ = out.text(name),
            Source::Selector { array, index } => {
                out.sized(|out| {
                    out.text(array);
                    out.align();
                });
                out.bytes(&index.to_bytes());
            }
        });
        out.align();
    }
}

fn string(data: &mut Section, text: &str) -> u32 {
    let at = data.sized(|data| _ = data.text(text));
    data.align();
    at
}

impl<'a> Writer<'a> {
    fn parameter(&mut self, number: u32, parameter: &'a Parameter) {
        let mut names = Vec::new();
        let ty = self.ty(&parameter.ty, &mut names);
        let (value, objects) = self.value(&parameter.ty, &parameter.value, number);
        self.records.words(&[
            ty,
            value,
            parameter.shared.into(),
            parameter.annotations.len() as u32,
        ]);
        self.annotations(&parameter.annotations);
        self.names(names);
        self.contents.push(objects);
    }

    fn annotations(&mut self, annotations: &'a [Parameter]) {
        for annotation in annotations {
            let mut names = Vec::new();
            let (value, objects) = self.value(&annotation.ty, &annotation.value, NONE);
            let ty = self.ty(&annotation.ty, &mut names);
            self.names(names);
            self.records.words(&[ty, value]);
            self.contents.push(objects);
        }
    }

    /// Writes a type, and notes in `names` the strings that it still has to point to.
    fn ty(&mut self, ty: &'a Type, names: &mut Vec<(u32, &'a str)>) -> u32 {
        let at = self
            .data
            .words(&[ty.base.0.into(), ty.class as u32, 0, 0, ty.elements]);
        names.extend(
            [(at + 8, &*ty.name), (at + 12, &*ty.semantic)]
                .into_iter()
                .filter(|name| !name.1.is_empty()),
        );
        match ty.class {
            TypeClass::Object => {}
            TypeClass::Struct => {
                self.data.words(&[ty.members.len() as u32]);
                ty.members
                    .iter()
                    .for_each(|member| _ = self.ty(member, names));
            }
            _ => _ = self.data.words(&ty.extent),
        }
        at
    }

    fn names(&mut self, names: Vec<(u32, &str)>) {
        for (pointer, name) in names {
            let at = string(&mut self.data, name);
            self.data.set(pointer, at);
        }
    }

    /// Writes a value, and gives its position and the objects that it numbered.
    fn value(
        &mut self,
        ty: &Type,
        value: &'a Value,
        parameter: u32,
    ) -> (u32, Vec<(u32, &'a Object)>) {
        match value {
            Value::Numbers(numbers) => (self.data.words(numbers), Vec::new()),
            Value::Objects(objects) => {
                let (at, numbered) = (
                    self.data.position(),
                    (self.objects..).zip(objects).collect::<Vec<_>>(),
                );
                numbered
                    .iter()
                    .for_each(|&(number, _)| _ = self.data.words(&[number]));
                self.objects += objects.len() as u32;
                self.blocks += if ty.is_shader() {
                    objects.len() as u32
                } else {
                    0
                };
                (at, numbered)
            }
            Value::Samplers(samplers) => {
                let mut words = Vec::new();
                for (element, states) in (0..).zip(samplers) {
                    self.blocks += u32::from(parameter != NONE);
                    words.push(states.len() as u32);
                    words.extend(self.states(states, [NONE, parameter, element]));
                }
                (self.data.words(&words), Vec::new())
            }
        }
    }

    /// Writes the values of `states`, and gives their records.
    fn states(&mut self, states: &'a [State], [technique, owner, element]: [u32; 3]) -> Vec<u32> {
        let mut records = Vec::with_capacity(states.len() * 4);
        for (position, state) in (0..).zip(states) {
            let (value, _) = self.value(&state.ty, &state.value, NONE);
            let mut names = Vec::new();
            records.extend([
                state.operation,
                state.index,
                self.ty(&state.ty, &mut names),
                value,
            ]);
            self.names(names);
            if state.source != Source::Constant {
                self.sources
                    .push(([technique, owner, element, position], &state.source));
            }
        }
        records
    }
}
