//! SPIR-V as text, in the form that `spirv-as` reads.

use rspirv::binary::Disassemble;

use crate::Error;

/// Lists the module in `bytes`. An error is about the file `name`.
pub(crate) fn disassemble(name: &str, bytes: &[u8]) -> Result<String, Error> {
    let module = rspirv::dr::load_bytes(bytes)
        .map_err(|damage| Error::about(name, format_args!("cannot list the SPIR-V: {damage}")))?;
    Ok(module.disassemble() + "\n")
}

pub(crate) fn is_spirv(bytes: &[u8]) -> bool {
    bytes.starts_with(&rspirv::spirv::MAGIC_NUMBER.to_le_bytes())
}
