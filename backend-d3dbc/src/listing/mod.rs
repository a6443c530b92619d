//! The text form, laid out as FXC's disassembler does, since tools read it.

mod code;
mod debug;
mod mappings;
mod number;
mod parameters;

use std::fmt;

use hlslc_common::ListingOptions;
pub use number::nine_digits;

use crate::{ConstantTable, Damage, Level9, Shader};

impl Shader {
    /// The constant table, if there is one, and the code.
    pub fn listing(&self, options: ListingOptions) -> Result<String, Damage> {
        let header = self
            .constant_table()?
            .filter(|_| !options.instructions_only)
            .map(|table| table.listing())
            .unwrap_or_default();
        let debug = match options.without_debug_data {
            true => Default::default(),
            false => self.debug_table()?,
        };
        Ok(format!(
            "{header}{}",
            fmt::from_fn(|out| code::write(out, self, &debug, options))
        ))
    }
}

impl ConstantTable {
    /// The comment that opens a listing.
    pub fn listing(&self) -> String {
        fmt::from_fn(|out| parameters::write(out, self)).to_string()
    }
}

impl Level9 {
    /// What a `level_9` listing has between the output signature's closing `//` and the shader
    /// model 4 code.
    pub fn listing(&self) -> String {
        // The code can be listed without its debug data.
        let debug = self.shader.debug_table().unwrap_or_default();
        let text = fmt::from_fn(|out| {
            mappings::write(out, &self.mappings)?;
            out.write_str("//\n// Level9 shader bytecode:\n//\n")?;
            code::write(out, &self.shader, &debug, ListingOptions::default())
        });
        text.to_string()
    }
}
