//! What a compile gives back, and the guard that every entry point runs under.

use std::cell::Cell;
use std::fmt;
use std::panic::{self, AssertUnwindSafe};

use hlslc_common::{Diag, Diagnostic, Diagnostics, Reported, Severity, Span};

use crate::spirv;
use crate::stack::on_deep_stack;

/// The product of a compile.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Output {
    /// The binary, or the text from [`preprocess`](crate::preprocess).
    pub bytes: Vec<u8>,
    pub warnings: Vec<Diagnostic>,
    /// For SPIR-V: the locations and descriptors that the module uses.
    pub spirv_interface: Option<spirv::Interface>,
}

impl From<Vec<u8>> for Output {
    fn from(bytes: Vec<u8>) -> Self {
        Self {
            bytes,
            ..Self::default()
        }
    }
}

/// Why there is no output. It prints as one diagnostic a line.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Error {
    /// The errors, and the warnings that came with them, in order.
    pub diagnostics: Vec<Diagnostic>,
}

impl Error {
    /// An error about the whole of `file`.
    pub(crate) fn about(file: &str, message: impl fmt::Display) -> Self {
        let mut diagnostics = Diagnostics::new(file);
        diagnostics.error(Span::default(), Diag::InvalidOption, message.to_string());
        Self {
            diagnostics: diagnostics.into_items(),
        }
    }
}

impl Error {
    pub(crate) fn new(diagnostics: Diagnostics) -> Self {
        Self {
            diagnostics: diagnostics.into_items(),
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, diagnostic) in self.diagnostics.iter().enumerate() {
            write!(out, "{}{diagnostic}", if index == 0 { "" } else { "\n" })?;
        }
        Ok(())
    }
}

impl std::error::Error for Error {}

/// Runs one call of the API on a deep stack, and turns a panic into an error. Gives the warnings beside the result.
pub(crate) fn guarded<T>(
    file: &str,
    work: impl FnOnce(&mut Diagnostics) -> Result<T, Reported>,
) -> Result<(T, Vec<Diagnostic>), Error> {
    let mut diagnostics = Diagnostics::new(file);
    match guarded_with(&mut diagnostics, work) {
        Ok(value) => Ok((value, diagnostics.into_items())),
        Err(_) => Err(Error {
            diagnostics: diagnostics.into_items(),
        }),
    }
}

/// [`guarded`] for a part of a call, which may run on another thread.
pub(crate) fn guarded_with<T>(
    diagnostics: &mut Diagnostics,
    work: impl FnOnce(&mut Diagnostics) -> Result<T, Reported>,
) -> Result<T, Reported> {
    let result = on_deep_stack(|| panic::catch_unwind(AssertUnwindSafe(|| work(diagnostics))));
    let result = result.unwrap_or_else(|payload| {
        let text = payload
            .downcast_ref::<String>()
            .map(String::as_str)
            .or_else(|| payload.downcast_ref().copied());
        let place = PANIC_LOCATION
            .take()
            .map(|place| format!(" (at {place})"))
            .unwrap_or_default();
        let message = format!(
            "internal error: {}{place}",
            text.unwrap_or("a panic").replace('\n', " ")
        );
        Err(diagnostics.error(Span::default(), Diag::Internal, message))
    });
    result.and_then(|value| diagnostics.check().map(|()| value))
}

/// Fails if there is a warning, as `/WX` asks.
pub(crate) fn refuse_warnings(diagnostics: &mut Diagnostics) -> Result<(), Reported> {
    if diagnostics
        .items()
        .iter()
        .any(|item| item.severity == Severity::Warning)
    {
        return Err(diagnostics.error(
            Span::default(),
            Diag::WarningsAreErrors,
            "there are warnings, and /WX makes them errors",
        ));
    }
    Ok(())
}

thread_local! {
    /// Where the last panic of this thread happened, if the program's panic hook notes it. The library sets no hook.
    pub(crate) static PANIC_LOCATION: Cell<Option<String>> = const { Cell::new(None) };
}

#[cfg(test)]
mod tests {
    use super::guarded;

    #[test]
    fn a_panic_becomes_a_diagnostic() {
        let error = guarded::<()>("a.hlsl", |_| panic!("lane {} is lost", 3)).unwrap_err();
        assert_eq!(
            error.to_string(),
            "a.hlsl: error: internal error: lane 3 is lost"
        );
    }

    #[test]
    fn a_small_stack_is_left_behind() {
        fn descend(depth: u32) -> u32 {
            let frame = std::hint::black_box([1u8; 1024]);
            if depth == 0 {
                0
            } else {
                descend(depth - 1) + u32::from(std::hint::black_box(frame)[0])
            }
        }
        let thread = std::thread::Builder::new()
            .stack_size(64 << 10)
            .spawn(|| guarded("", |_| Ok(descend(4000))));
        assert_eq!(thread.unwrap().join().unwrap().unwrap().0, 4000);
    }
}
