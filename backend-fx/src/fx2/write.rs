//! Writes an `fx_2_0` binary. Objects are numbered, and their data ordered, as FXC does it.

use hlslc_common::reflection::TypeClass;

use super::{
    DataKind, Effect, NONE, Object, Parameter, Pass, SHARED, Source, State, StateAddress, TAG,
    Technique, Type, Value,
};
use crate::bytes::Section;

#[derive(Default)]
struct Writer<'a> {
    /// The types, names and values.
    data: Section,
    /// The parameters and techniques, which point into `data`.
    records: Section,
    next_object: u32,
    /// How many passes, samplers and shaders the loader has to make room for.
    blocks: u32,
    /// The objects of each parameter and annotation. They are written from the last list to the
    /// first.
    objects: Vec<Vec<Numbered<'a>>>,
    /// The states that are not constants. They too are written from the last to the first.
    sources: Vec<(StateAddress, &'a Source)>,
}

struct Numbered<'a> {
    number: u32,
    object: &'a Object,
}

/// A value that has been written.
struct WrittenValue<'a> {
    at: u32,
    objects: Vec<Numbered<'a>>,
}

/// A name that is still to be written, and where in the data the pointer to it belongs.
struct PendingName<'a> {
    pointer: u32,
    text: &'a str,
}

impl Effect {
    /// The binary.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut writer = Writer {
            next_object: 1,
            ..Writer::default()
        };
        // Offset 0 stands for the empty name.
        writer.data.words(&[0]);
        for (number, parameter) in (0..).zip(&self.parameters) {
            writer.parameter(number, parameter);
        }
        let of_parameters = writer.objects.len();
        for (number, technique) in (0..).zip(&self.techniques) {
            writer.technique(number, technique);
        }
        // The objects of parameters come before those of techniques in the file.
        writer.objects.rotate_left(of_parameters);

        let mut out = Section::default();
        out.words(&[TAG]);
        out.sized_bytes(&writer.data.0);
        out.words(&[
            self.parameters.len() as u32,
            self.techniques.len() as u32,
            writer.blocks,
            writer.next_object,
        ]);
        out.bytes(&writer.records.0);
        let object_count: usize = writer.objects.iter().map(Vec::len).sum();
        out.words(&[object_count as u32, writer.sources.len() as u32]);
        for numbered in writer.objects.iter().rev().flatten() {
            self.write_object(numbered, &mut out);
        }
        for &(address, source) in writer.sources.iter().rev() {
            self.write_source(address, source, &mut out);
        }
        out.0
    }

    fn write_object(&self, numbered: &Numbered<'_>, out: &mut Section) {
        out.words(&[numbered.number]);
        match numbered.object {
            Object::Empty => out.sized_bytes(&[]),
            Object::String(text) => sized_text(out, text),
            Object::Shader(shader) => out.sized_bytes(&self.shaders[*shader]),
        };
        out.align();
    }

    fn write_source(&self, address: StateAddress, source: &Source, out: &mut Section) {
        let kind = match source {
            Source::Parameter(_) => DataKind::Parameter,
            Source::Selector { .. } => DataKind::Selector,
            Source::Constant | Source::Shader(_) | Source::Expression(_) => DataKind::Code,
        };
        out.words(&[
            address.technique,
            address.owner,
            address.element,
            address.position,
            kind as u32,
        ]);
        match source {
            Source::Constant => out.sized_bytes(&[]),
            Source::Shader(shader) => out.sized_bytes(&self.shaders[*shader]),
            Source::Expression(code) => out.sized_bytes(&code.to_bytes()),
            Source::Parameter(name) => sized_text(out, name),
            Source::Selector { array, index } => out.sized(|out| {
                // Here alone, the length of a name includes its padding.
                out.sized(|out| {
                    out.text(array);
                    out.align();
                });
                out.bytes(&index.to_bytes());
            }),
        };
        out.align();
    }
}

/// Appends the length of `text`, the text and padding.
fn sized_text(out: &mut Section, text: &str) -> u32 {
    let at = out.sized(|out| {
        out.text(text);
    });
    out.align();
    at
}

impl<'a> Writer<'a> {
    fn parameter(&mut self, number: u32, parameter: &'a Parameter) {
        let mut names = Vec::new();
        let ty = self.type_without_names(&parameter.ty, &mut names);
        let value = self.value(&parameter.ty, &parameter.value, number);
        let flags = if parameter.shared { SHARED } else { 0 };
        let annotations = parameter.annotations.len() as u32;
        self.records.words(&[ty, value.at, flags, annotations]);
        self.annotations(&parameter.annotations);
        self.names(names);
        self.objects.push(value.objects);
    }

    fn technique(&mut self, number: u32, technique: &'a Technique) {
        let annotations = technique.annotations.len();
        let record = self
            .records
            .words(&[0, annotations as u32, technique.passes.len() as u32]);
        let first_list = self.objects.len();
        self.annotations(&technique.annotations);
        for (pass_number, pass) in (0..).zip(&technique.passes) {
            let address = StateAddress {
                technique: number,
                owner: pass_number,
                element: NONE,
                position: 0,
            };
            self.pass(pass, address);
        }
        // The technique's own objects come before those of its passes in the file.
        self.objects[first_list..].rotate_left(annotations);
        self.name_record(record, &technique.name);
    }

    fn pass(&mut self, pass: &'a Pass, first_state: StateAddress) {
        self.blocks += 1;
        let record =
            self.records
                .words(&[0, pass.annotations.len() as u32, pass.states.len() as u32]);
        self.annotations(&pass.annotations);
        let states = self.states(&pass.states, first_state);
        self.records.words(&states);
        self.name_record(record, &pass.name);
    }

    /// Writes a name, and makes the first word of `record` point to it.
    fn name_record(&mut self, record: u32, name: &str) {
        let at = sized_text(&mut self.data, name);
        self.records.set(record, at);
    }

    fn annotations(&mut self, annotations: &'a [Parameter]) {
        for annotation in annotations {
            let value = self.value(&annotation.ty, &annotation.value, NONE);
            let ty = self.ty(&annotation.ty);
            self.records.words(&[ty, value.at]);
            self.objects.push(value.objects);
        }
    }

    /// Writes a type, and then its names.
    fn ty(&mut self, ty: &'a Type) -> u32 {
        let mut names = Vec::new();
        let at = self.type_without_names(ty, &mut names);
        self.names(names);
        at
    }

    /// Writes a type, and adds to `names` the strings that it still has to point to.
    fn type_without_names(&mut self, ty: &'a Type, names: &mut Vec<PendingName<'a>>) -> u32 {
        let at = self.data.words(&[ty.base.0.into(), ty.class as u32]);
        for text in [&ty.name, &ty.semantic] {
            let pointer = self.data.words(&[0]);
            if !text.is_empty() {
                names.push(PendingName { pointer, text });
            }
        }
        self.data.words(&[ty.elements]);
        if ty.class == TypeClass::Struct {
            self.data.words(&[ty.members.len() as u32]);
            for member in &ty.members {
                self.type_without_names(member, names);
            }
        } else if ty.class != TypeClass::Object {
            self.data.words(&ty.extent);
        }
        at
    }

    fn names(&mut self, names: Vec<PendingName<'_>>) {
        for name in names {
            let at = sized_text(&mut self.data, name.text);
            self.data.set(name.pointer, at);
        }
    }

    /// Writes the value of the parameter with this number, or with [`NONE`] any other value.
    fn value(&mut self, ty: &Type, value: &'a Value, parameter: u32) -> WrittenValue<'a> {
        let mut objects = Vec::new();
        let at = match value {
            Value::Numbers(numbers) => self.data.words(numbers),
            Value::Objects(elements) => {
                let at = self.data.position();
                for object in elements {
                    let number = self.next_object;
                    self.next_object += 1;
                    self.data.words(&[number]);
                    objects.push(Numbered { number, object });
                }
                if ty.is_shader() {
                    self.blocks += elements.len() as u32;
                }
                at
            }
            Value::Samplers(samplers) => self.samplers(samplers, parameter),
        };
        WrittenValue { at, objects }
    }

    fn samplers(&mut self, samplers: &'a [Vec<State>], parameter: u32) -> u32 {
        if parameter != NONE {
            self.blocks += samplers.len() as u32;
        }
        let mut records = Vec::new();
        for (element, states) in (0..).zip(samplers) {
            let address = StateAddress {
                technique: NONE,
                owner: parameter,
                element,
                position: 0,
            };
            records.push(states.len() as u32);
            records.extend(self.states(states, address));
        }
        self.data.words(&records)
    }

    /// Writes the values and types of `states`, and returns their records.
    fn states(&mut self, states: &'a [State], first: StateAddress) -> Vec<u32> {
        let mut records = Vec::with_capacity(states.len() * 4);
        for (position, state) in (0..).zip(states) {
            let value = self.value(&state.ty, &state.value, NONE);
            let ty = self.ty(&state.ty);
            records.extend([state.operation, state.index, ty, value.at]);
            if state.source != Source::Constant {
                let address = StateAddress { position, ..first };
                self.sources.push((address, &state.source));
            }
        }
        records
    }
}
