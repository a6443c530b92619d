//! What a run leaves behind.

use std::collections::BTreeMap;
use std::fmt;

use hlslc_common::Name;

use super::races::Races;

/// Somewhere that a shader writes, named so that it is the same for any two compiles of one source.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Location {
    /// For a pixel shader: 1 if the pixel is discarded, in which case there are no outputs, else 0.
    Discarded,
    /// The number of vertices that a geometry shader's stream got. The vertices of a mesh are
    /// stream 0, and its primitives stream 1.
    VertexCount { stream: u8 },
    /// 1 if a vertex starts a strip, else 0.
    StripStart { stream: u8, vertex: u32 },
    /// `vertex` counts a geometry shader's vertices or a hull shader's control points. The semantic is in upper case.
    Output {
        stream: u8,
        vertex: u32,
        semantic: Name,
        index: u32,
        lane: u8,
    },
    PatchConstant {
        semantic: Name,
        index: u32,
        lane: u8,
    },
    /// A word of a structured UAV or, with `element` zero, of a raw one.
    Word {
        resource: Name,
        element: u32,
        offset: u32,
    },
    Texel {
        resource: Name,
        coordinates: [u32; 3],
        lane: u8,
    },
    /// What an invocation's `printf`, `errorf` or `abort` sent: a word of its values, or else a
    /// hash of its text.
    Message {
        invocation: u32,
        number: u32,
        word: Option<u8>,
    },
    /// What a payload, or the parameters of an exported function, hold in the end.
    Component { record: Name, component: u32 },
    /// What an invocation sent to other shaders or to a ray query: a hash of the operation, its
    /// operands, and then the components of its record.
    Call {
        invocation: u32,
        number: u32,
        word: u32,
    },
    /// How far a UAV's hidden counter moved.
    Counter { resource: Name },
}

impl fmt::Display for Location {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = |lane: &u8| ['x', 'y', 'z', 'w'][usize::from(lane & 3)];
        match self {
            Self::Discarded => write!(out, "whether the pixel is discarded"),
            Self::VertexCount { stream } => {
                write!(out, "the number of vertices in stream {stream}")
            }
            Self::StripStart { stream, vertex } => {
                write!(
                    out,
                    "whether vertex {vertex} of stream {stream} starts a strip"
                )
            }
            Self::Output {
                stream: 0,
                vertex: 0,
                semantic,
                index,
                lane,
            }
            | Self::PatchConstant {
                semantic,
                index,
                lane,
            } => {
                write!(out, "{semantic}{index}.{}", name(lane))
            }
            Self::Output {
                stream,
                vertex,
                semantic,
                index,
                lane,
            } => {
                write!(
                    out,
                    "{semantic}{index}.{} of vertex {vertex} in stream {stream}",
                    name(lane)
                )
            }
            Self::Word {
                resource,
                element,
                offset,
            } => write!(out, "{resource}[{element}] at byte {offset}"),
            Self::Texel {
                resource,
                coordinates,
                lane,
            } => write!(out, "{resource}{coordinates:?}.{}", name(lane)),
            Self::Message {
                invocation,
                number,
                word,
            } => {
                let part = word.map_or("the text".to_owned(), |word| format!("value {}", word / 2));
                write!(out, "{part} of message {number} of invocation {invocation}")
            }
            Self::Component { record, component } => {
                write!(out, "component {component} of {record}")
            }
            Self::Call {
                invocation,
                number,
                word,
            } => {
                write!(
                    out,
                    "value {word} of call {number} of invocation {invocation}"
                )
            }
            Self::Counter { resource } => write!(out, "the counter of {resource}"),
        }
    }
}

/// A word that was written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Written {
    pub bits: u32,
    /// Whether the place is declared to hold a float; `None` for raw memory.
    pub is_float: Option<bool>,
    /// What a word of a UAV held before the run.
    pub initial: Option<u32>,
}

impl Written {
    pub(super) fn integer(bits: u32) -> Self {
        Self {
            bits,
            is_float: Some(false),
            initial: None,
        }
    }
}

impl fmt::Display for Written {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.is_float {
            Some(true) => write!(out, "{:?}", f32::from_bits(self.bits)),
            Some(false) => write!(out, "{}", self.bits as i32),
            None => write!(
                out,
                "{:#x} (the float {:?})",
                self.bits,
                f32::from_bits(self.bits)
            ),
        }
    }
}

/// The result of a run.
#[derive(Clone, Debug, Default)]
pub struct Outcome {
    pub written: BTreeMap<Location, Written>,
    /// How often each block ran, by function and block, not counting helper pixels.
    pub visits: Vec<Vec<u64>>,
    /// The instructions and block ends that ran, in all invocations.
    pub steps: u64,
    /// The words that a compute shader's threads race for.
    pub races: Races,
    /// Some infinity or NaN was replaced by garbage.
    pub had_non_finite: bool,
}

/// Why a run gave no result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stopped {
    StepLimit,
    TotalStepLimit,
    /// See [`Settings::checks_promises`](crate::Settings::checks_promises).
    BrokenPromise,
    /// The program asks for more threads, vertices or memory than Direct3D allows.
    TooLarge,
}

impl fmt::Display for Stopped {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::StepLimit => "does not end within the step limit",
            Self::TotalStepLimit => "takes too many steps in all its invocations",
            Self::BrokenPromise => "takes a loop past the end of an array",
            Self::TooLarge => "needs more threads, vertices or memory than Direct3D allows",
        })
    }
}

impl std::error::Error for Stopped {}
