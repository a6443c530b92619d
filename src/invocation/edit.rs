//! What a command line strips from a binary, and attaches to it.

use std::borrow::Cow;
use std::sync::Arc;

use super::{Action, Invocation};
use crate::files::Loaded;
use crate::{Error, bytecode};

impl Invocation {
    /// `built` after those edits. `load` reads a file that an option names.
    pub(crate) fn edit<'a>(
        &self,
        built: &'a [u8],
        mut load: impl FnMut(&str) -> Result<Arc<Loaded>, Error>,
    ) -> Result<Cow<'a, [u8]>, Error> {
        if self.wants_spirv || self.action != Action::Compile {
            return Ok(built.into());
        }
        let about = |error| Error::about(&self.input, error);
        let mut binary = self.place_debug_data(built)?;
        if !self.strip.is_empty() {
            binary = bytecode::strip(&binary, self.strip).map_err(about)?.into();
        }
        if let Some(name) = &self.set_private {
            let data = load(name)?;
            binary = Cow::Owned(bytecode::with_private_data(&binary, &data.bytes).map_err(about)?);
        }
        // Reflection says what the shader binds, so the check takes the binary as it was unstripped.
        for name in self
            .set_root_signature
            .iter()
            .chain(&self.verify_root_signature)
        {
            bytecode::verify_root_signature(&self.input, built, &load(name)?.bytes)?;
        }
        if let Some(name) = &self.set_root_signature {
            let file = load(name)?;
            binary =
                Cow::Owned(bytecode::with_root_signature(&binary, &file.bytes).map_err(about)?);
        }
        Ok(binary)
    }
}
