//! Where a command line sends the debug data: into the binary, into a PDB, or both.

use std::borrow::Cow;

use hlslc_backend_dxil::pdb::Contents;
use hlslc_backend_dxil::{is_dxil, pdb};

use super::Invocation;
use crate::{Error, Strip, bytecode};

/// The options that only DXIL heeds.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct DebugOutput {
    /// Whether the container keeps the debug module. By default it does unless there is a PDB.
    pub embeds: Option<bool>,
    /// `-Zs`
    pub contents: Contents,
    /// `-Qpdb_in_private`
    pub pdb_is_private: bool,
}

impl Invocation {
    /// `built` with the name of the PDB that `/Fd` writes, by which a debugger finds that once the
    /// binary is stripped.
    fn with_debug_name<'a>(&self, built: &'a [u8]) -> Result<Cow<'a, [u8]>, Error> {
        let name = self.outputs.debug.as_ref().filter(|it| !it.ends_with('/'));
        let Some(name) = name.filter(|_| bytecode::has_debug_data(built)) else {
            return Ok(built.into());
        };
        let name = self.options()?.target.debug_name(name);
        let named = bytecode::with_debug_name(built, &name);
        Ok(named.map_err(|it| Error::about(&self.input, it))?.into())
    }

    /// The PDB of `built`, if that has debug data.
    pub fn pdb(&self, built: &[u8]) -> Result<Option<Vec<u8>>, Error> {
        if !is_dxil(built) {
            return Ok(bytecode::pdb(built));
        }
        pdb::write(&self.with_debug_name(built)?, self.debug_output.contents)
            .map_err(|error| Error::about(&self.input, error))
    }

    /// `built` with as much of its debug data as it keeps.
    pub(super) fn place_debug_data<'a>(&self, built: &'a [u8]) -> Result<Cow<'a, [u8]>, Error> {
        let mut binary = self.with_debug_name(built)?;
        if !is_dxil(built) {
            return Ok(binary);
        }
        let about = |error| Error::about(&self.input, error);
        let DebugOutput {
            embeds,
            pdb_is_private,
            ..
        } = self.debug_output;
        let has_pdb = self.outputs.debug.is_some() || pdb_is_private;
        if !embeds.unwrap_or(!has_pdb) && bytecode::has_debug_data(built) {
            binary = bytecode::strip(&binary, Strip::DEBUG)
                .map_err(about)?
                .into();
        }
        if pdb_is_private && let Some(pdb) = self.pdb(built)? {
            binary = bytecode::with_private_data(&binary, &pdb)
                .map_err(about)?
                .into();
        }
        Ok(binary)
    }
}
