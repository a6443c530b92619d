//! Finds out whether two compiled shaders or effects compute the same, by running both on seeded
//! inputs.
//!
//! ```
//! use hlslc::diff::{Verdict, diff};
//! use hlslc::{NoIncludes, Options, Profile, Source, compile};
//!
//! let options = Options::new(Profile::parse("ps_5_0").unwrap());
//! let shader = |result: &str| {
//!     let text = format!("float4 main(float4 c : COLOR) : SV_Target {{ return {result}; }}");
//!     compile(Source::new("a.hlsl", text.as_bytes()), &options, &mut NoIncludes).unwrap().bytes
//! };
//! let verdict = |a, b| diff(&shader(a), &shader(b), &Default::default()).verdict();
//! assert_eq!(verdict("c * 2", "c + c"), Verdict::Same);
//! assert_eq!(verdict("c.xyzw", "c.xywz"), Verdict::Different);
//! ```

mod effect;
mod expression;
mod library;
mod shader;

use std::fmt;

use hlslc_backend_fx::Effect;
use hlslc_dxbc::Damage;
use hlslc_interpreter::{self as interpret, Trials};

use crate::bytecode::BinaryError;
use crate::outcome::guarded;

/// How thoroughly to compare.
#[derive(Clone, Debug, Default)]
pub struct Options(Trials);

impl Options {
    /// Chooses the inputs. The default is 0.
    pub fn seed(self, seed: u64) -> Self {
        Self(Trials { seed, ..self.0 })
    }

    /// The most sets of inputs to try, at least one. The default is 256.
    pub fn trials(self, count: u32) -> Self {
        Self(Trials {
            count: count.max(1),
            ..self.0
        })
    }
}

/// The answer of a comparison, from the best to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    Same,
    Incomparable,
    Different,
}

/// One pair of programs that was compared.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Part {
    /// Where the pair stands in an effect, a library or a `level_9` binary; empty for a plain shader.
    pub name: String,
    pub verdict: Verdict,
    /// The first difference and its inputs, why the pair cannot be compared, or what agreed.
    pub detail: String,
    /// The machine instructions that each shader executed, summed over the trials.
    pub executed: [u64; 2],
}

impl Part {
    fn new(verdict: Verdict, detail: impl Into<String>) -> Self {
        Self {
            name: String::new(),
            verdict,
            detail: detail.into(),
            executed: [0; 2],
        }
    }

    fn of(comparison: &interpret::Comparison) -> Self {
        let interpret::Comparison {
            verdict,
            trials,
            agreed,
            ill_conditioned,
            ..
        } = comparison;
        match verdict {
            interpret::Verdict::Different(detail) => Self::new(Verdict::Different, detail),
            interpret::Verdict::Incomparable(detail) => Self::new(Verdict::Incomparable, detail),
            interpret::Verdict::Same => Self::new(
                Verdict::Same,
                format!(
                    "{agreed} values agree in {trials} trials, {ill_conditioned} are ill-conditioned"
                ),
            ),
        }
    }
}

/// All that a comparison found. It prints as `hlslc diff` does.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Report {
    pub parts: Vec<Part>,
}

impl Report {
    /// The worst verdict of the parts.
    pub fn verdict(&self) -> Verdict {
        self.parts
            .iter()
            .map(|part| part.verdict)
            .max()
            .unwrap_or(Verdict::Same)
    }

    /// The instructions that each binary executed in all parts.
    pub fn executed(&self) -> [u64; 2] {
        [0, 1].map(|which| self.parts.iter().map(|part| part.executed[which]).sum())
    }
}

impl fmt::Display for Report {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        for part in &self.parts {
            if !part.name.is_empty() {
                write!(out, "{}: ", part.name)?;
            }
            let verdict = match part.verdict {
                Verdict::Same => "same",
                Verdict::Incomparable => "cannot compare",
                Verdict::Different => "different",
            };
            writeln!(out, "{verdict}: {}", part.detail)?;
        }
        let [first, second] = self.executed();
        writeln!(
            out,
            "instructions executed: {first} by the first, {second} by the second"
        )
    }
}

/// Compares two binaries: DXIL, DXBC, Direct3D 9 bytecode, texture shaders or effects.
///
/// The first is the reference: where its result is undefined, the second's may be anything.
pub fn diff(first: &[u8], second: &[u8], options: &Options) -> Report {
    let binaries = [first, second];
    let compared = guarded("diff", |_| {
        Ok(match binaries.map(Effect::is_effect) {
            [true, true] => effect::compare(binaries, &options.0),
            [false, false] => shader::compare(binaries, &options.0),
            _ => Err(Obstacle::OneEffect),
        })
    });
    let parts = match compared {
        Ok((Ok(parts), _)) => parts,
        Ok((Err(obstacle), _)) => vec![obstacle.into_part()],
        Err(internal) => vec![Part::new(Verdict::Incomparable, internal.to_string())],
    };
    Report { parts }
}

/// Why a pair cannot be compared.
#[derive(Clone, Debug, thiserror::Error)]
enum Obstacle {
    #[error("only one of the two is an effect")]
    OneEffect,
    #[error("the {which} cannot be read: {cause}")]
    Unreadable {
        which: &'static str,
        cause: Box<Obstacle>,
    },
    #[error(transparent)]
    Binary(#[from] BinaryError),
    #[error(transparent)]
    Damaged(#[from] Damage),
    /// The messages of a pass that could not make values of the binary's registers.
    #[error("{0}")]
    Refused(String),
    #[error("it calls `noise`, whose values only Microsoft's library defines")]
    Noise,
}

impl Obstacle {
    fn into_part(self) -> Part {
        Part::new(Verdict::Incomparable, self.to_string())
    }
}

/// Reads each of a pair, and says which one is at fault.
fn read_both<T>(
    [first, second]: [&[u8]; 2],
    read: impl Fn(&[u8]) -> Result<T, Obstacle>,
) -> Result<[T; 2], Obstacle> {
    let read = |bytes, which| {
        read(bytes).map_err(|cause| Obstacle::Unreadable {
            which,
            cause: Box::new(cause),
        })
    };
    Ok([read(first, "first")?, read(second, "second")?])
}
