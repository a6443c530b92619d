//! What a compile gives back, and the guard that every call of the API runs under.

use std::any::Any;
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
    /// The warnings, and the texts of `#pragma message`, in order.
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
    pub(crate) fn new(diagnostics: Diagnostics) -> Self {
        Self {
            diagnostics: diagnostics.into_items(),
        }
    }

    /// An error about the whole of `file`.
    pub(crate) fn about(file: &str, message: impl fmt::Display) -> Self {
        let mut diagnostics = Diagnostics::new(file);
        diagnostics.error(Span::default(), Diag::InvalidOption, message.to_string());
        Self::new(diagnostics)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut separator = "";
        for diagnostic in &self.diagnostics {
            write!(out, "{separator}{diagnostic}")?;
            separator = "\n";
        }
        Ok(())
    }
}

impl std::error::Error for Error {}

/// Runs one call of the API on a deep stack, and turns a panic into an error. Gives the warnings
/// beside the result.
pub(crate) fn guarded<T>(
    file: &str,
    work: impl FnOnce(&mut Diagnostics) -> Result<T, Reported>,
) -> Result<(T, Vec<Diagnostic>), Error> {
    let mut diagnostics = Diagnostics::new(file);
    match guarded_with(&mut diagnostics, work) {
        Ok(value) => Ok((value, diagnostics.into_items())),
        Err(_) => Err(Error::new(diagnostics)),
    }
}

/// [`guarded`] for a part of a call, which may run on another thread.
pub(crate) fn guarded_with<T>(
    diagnostics: &mut Diagnostics,
    work: impl FnOnce(&mut Diagnostics) -> Result<T, Reported>,
) -> Result<T, Reported> {
    let value = match on_deep_stack(|| panic::catch_unwind(AssertUnwindSafe(|| work(diagnostics))))
    {
        Ok(result) => result?,
        Err(payload) => {
            let message = describe_panic(&*payload);
            return Err(diagnostics.error(Span::default(), Diag::Internal, message));
        }
    };
    // A stage may report an error and go on.
    diagnostics.check()?;
    Ok(value)
}

thread_local! {
    /// Where this thread last panicked, if the program's panic hook notes it. The library sets
    /// none.
    pub(crate) static PANIC_LOCATION: Cell<Option<String>> = const { Cell::new(None) };
}

fn describe_panic(payload: &(dyn Any + Send)) -> String {
    let text = match payload.downcast_ref::<String>() {
        Some(text) => text.as_str(),
        None => payload.downcast_ref().copied().unwrap_or("a panic"),
    };
    let mut message = format!("internal error: {}", text.replace('\n', " "));
    if let Some(location) = PANIC_LOCATION.take() {
        message += &format!(" (at {location})");
    }
    message
}

/// Fails if there is a warning, as `/WX` asks.
pub(crate) fn refuse_warnings(diagnostics: &mut Diagnostics) -> Result<(), Reported> {
    let is_warning = |item: &Diagnostic| item.severity == Severity::Warning;
    if diagnostics.items().iter().any(is_warning) {
        let message = "there are warnings, and /WX makes them errors";
        return Err(diagnostics.error(Span::default(), Diag::WarningsAreErrors, message));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::hint::black_box;

    use super::guarded;

    #[test]
    fn a_panic_becomes_a_diagnostic() {
        let error = guarded::<()>("a.hlsl", |_| panic!("lane {} is lost", 3)).unwrap_err();
        assert_eq!(
            error.to_string(),
            "a.hlsl: error: internal error: lane 3 is lost"
        );
    }

    /// Takes a kilobyte of stack for each level, and gives the number of levels.
    fn descend(depth: u32) -> u32 {
        let frame = black_box([1u8; 1024]);
        match depth {
            0 => 0,
            _ => descend(depth - 1) + u32::from(black_box(frame)[0]),
        }
    }

    #[test]
    fn a_call_may_use_more_stack_than_its_thread_has() {
        let thread = std::thread::Builder::new()
            .stack_size(64 << 10)
            .spawn(|| guarded("", |_| Ok(descend(4000))));
        let (levels, _) = thread.unwrap().join().unwrap().unwrap();
        assert_eq!(levels, 4000);
    }
}
