//! Stream output. Direct3D captures any part of an output any number of times, and Vulkan a whole
//! variable once, so each entry has a variable of its own, which is written along with the output.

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

/// The bytes that these entries take in one vertex of `buffer`.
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
        use ShaderKind::{Domain, Geometry, Vertex};
        let captures = &self.options.captures;
        if captures.is_empty() {
            return;
        }
        if !matches!(self.kind(), Vertex | Domain | Geometry) {
            return self.refuse(format!("{} has no stream output", self.program.profile));
        }
        self.out.capability(Capability::TransformFeedback);
        self.out.mode(ExecutionMode::Xfb, &[]);
        let read_later = self.options.next_stage.iter().flatten();
        let taken = self.interface.outputs.iter().chain(read_later);
        let ends = taken.map(|varying| varying.location.saturating_add(1));
        let mut location = ends.max().unwrap_or(0);
        for (position, capture) in captures.iter().enumerate() {
            // An entry with no semantic is a gap.
            if !capture.semantic.is_empty() {
                let offset = bytes(&captures[..position], capture.buffer);
                self.declare_capture(capture, location, offset);
                location = location.saturating_add(1);
            }
        }
    }

    fn declare_capture(&mut self, capture: &Capture, location: u32, offset: u32) {
        let Capture {
            stream,
            index,
            buffer,
            ..
        } = *capture;
        let semantic = &capture.semantic;
        let first = usize::from(capture.component);
        let lanes = first..first + usize::from(capture.components);
        let has_lanes =
            |it: &Element| !lanes.is_empty() && lanes.end <= usize::from(it.lanes).min(4);
        let is_named = |it: &Element| {
            it.port == Port::Output
                && it.stream == stream
                && it.index == index
                && it.semantic.eq_ignore_ascii_case(semantic)
        };
        let mut elements = self.program.elements.iter();
        let Some((element, _)) = elements.find(|(_, it)| is_named(it) && has_lanes(it)) else {
            return self.refuse(format!(
                "stream {stream} has no output {semantic}{index} with the components to capture"
            ));
        };
        let least = bytes(&self.options.captures, buffer);
        let given = self.options.capture_strides.get(usize::from(buffer));
        let stride = given.copied().unwrap_or(least);
        if stride < least || stride % 4 != 0 {
            return self.refuse(format!(
                "the stride of output buffer {buffer} must be whole words, and at least {least}"
            ));
        }
        let out = &mut self.out;
        let ty = out.vector(Scalar::Uint, lanes.len());
        let variable = out.variable(StorageClass::Output, ty, None);
        out.name(variable, &format!("captured_{semantic}{index}"));
        out.decorate(variable, Decoration::Location, &[location]);
        out.decorate(variable, Decoration::XfbBuffer, &[buffer.into()]);
        out.decorate(variable, Decoration::XfbStride, &[stride]);
        out.decorate(variable, Decoration::Offset, &[offset]);
        self.put_in_stream(variable, stream);
        self.io.captured.push(Captured {
            element,
            lanes,
            variable,
        });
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
        for position in 0..self.io.captured.len() {
            let Captured {
                element,
                lanes,
                variable,
            } = self.io.captured[position].clone();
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
