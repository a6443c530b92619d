//! Stream output. Direct3D captures any part of an output any number of times, and Vulkan a whole variable once, so
//! each entry has a variable of its own, which is written along with the output.

use std::ops::Range;

use hlslc_common::ShaderKind;
use hlslc_common::signature::{Element, Port};
use hlslc_vsir::{ElementId, Value};
use spirv::{Capability, Decoration, ExecutionMode, StorageClass};

use crate::Capture;
use crate::encoder::{Id, Scalar};
use crate::writer::Writer;

/// A variable that copies lanes of an output.
#[derive(Clone)]
pub struct Captured {
    element: ElementId,
    lanes: Range<usize>,
    variable: Id,
}

fn bytes(captures: &[Capture], buffer: u8) -> u32 {
    captures
        .iter()
        .filter(|it| it.buffer == buffer)
        .map(|it| 4 * u32::from(it.components))
        .sum()
}

impl Writer<'_> {
    /// Must follow the declaration of all outputs.
    pub fn declare_captures(&mut self) {
        let (program, captures) = (self.program, &self.options.captures);
        if captures.is_empty() {
            return;
        }
        if !matches!(
            program.profile.kind,
            ShaderKind::Vertex | ShaderKind::Domain | ShaderKind::Geometry
        ) {
            return self.refuse(format!("{} has no stream output", program.profile));
        }
        self.out.capability(Capability::TransformFeedback);
        self.out.mode(ExecutionMode::Xfb, &[]);
        let taken = self
            .interface
            .outputs
            .iter()
            .chain(self.options.next_stage.iter().flatten());
        let first_free = taken
            .map(|varying| varying.location.saturating_add(1))
            .max()
            .unwrap_or(0);
        for (position, capture) in captures
            .iter()
            .enumerate()
            .filter(|(_, it)| !it.semantic.is_empty())
        {
            let Capture {
                stream,
                ref semantic,
                index,
                component,
                components,
                buffer,
            } = *capture;
            let lanes = usize::from(component)..usize::from(component) + usize::from(components);
            let holds = |it: &Element| {
                (it.port, it.stream, it.index) == (Port::Output, stream, index)
                    && it.semantic.eq_ignore_ascii_case(semantic)
                    && (lanes.start + 1..=usize::from(it.lanes).min(4)).contains(&lanes.end)
            };
            let Some((element, _)) = program.elements.iter().find(|(_, it)| holds(it)) else {
                return self.refuse(format!(
                    "stream {stream} has no output {semantic}{index} with the components to capture"
                ));
            };
            let least = bytes(captures, buffer);
            let stride = self
                .options
                .capture_strides
                .get(usize::from(buffer))
                .copied()
                .unwrap_or(least);
            if stride < least || stride % 4 != 0 {
                return self.refuse(format!(
                    "the stride of output buffer {buffer} must be whole words, and at least {least}"
                ));
            }
            let ty = self.out.vector(Scalar::Uint, lanes.len());
            let variable = self.out.variable(StorageClass::Output, ty, None);
            self.out
                .name(variable, &format!("captured_{semantic}{index}"));
            for (decoration, number) in [
                (
                    Decoration::Location,
                    first_free.saturating_add(self.captured.len() as u32),
                ),
                (Decoration::XfbBuffer, buffer.into()),
                (Decoration::XfbStride, stride),
                (Decoration::Offset, bytes(&captures[..position], buffer)),
            ] {
                self.out.decorate(variable, decoration, &[number]);
            }
            self.put_in_stream(variable, stream);
            self.captured.push(Captured {
                element,
                lanes,
                variable,
            });
        }
    }

    pub fn put_in_stream(&mut self, variable: Id, stream: u8) {
        if stream != 0 {
            self.out.capability(Capability::GeometryStreams);
            self.out
                .decorate(variable, Decoration::Stream, &[stream.into()]);
        }
    }

    /// Copies what is being written to an output.
    pub fn capture(&mut self, output: ElementId, values: &[Value]) {
        for position in 0..self.captured.len() {
            let Captured {
                element,
                lanes,
                variable,
            } = self.captured[position].clone();
            if element == output && values[lanes.clone()].iter().any(|value| value.is_some()) {
                self.store_lanes(
                    StorageClass::Output,
                    &[variable],
                    Scalar::Uint,
                    &values[lanes],
                );
            }
        }
    }
}
