//! The end of a compile at shader model 6 without `-spirv`.

use hlslc_backend_dxil::WriteOptions;
use hlslc_common::{Diagnostics, Reported};
use hlslc_dxbc::root_signature::RootSignature;
use hlslc_passes::manager::{BuiltIn, Manager};
use hlslc_vsir::Program;
use tracing::info_span;

use super::Job;
use crate::{Output, Strip};

/// What runs on a library as a whole, after each of its units has been through its pipeline.
static LIBRARY: BuiltIn = BuiltIn::new("bind-spaces");

impl Job<'_> {
    pub(super) fn finish_dxil(
        &self,
        mut program: Program,
        root_signature: Option<&RootSignature>,
        diagnostics: &mut Diagnostics,
    ) -> Result<Output, Reported> {
        let target = &self.options.target;
        let attributes = &mut program.attributes;
        attributes.binding_space = target.linking.binding_space.or(attributes.binding_space);
        // A hull shader that passes its control points through has no function to name it.
        let name = program.entry.map_or(target.entry.as_str().into(), |id| {
            program.functions[id].name.clone()
        });
        self.run_pipeline(&mut program, diagnostics)?;
        if program.is_library() {
            Manager::default().run(LIBRARY.at(program.flags.level()), &mut program, diagnostics)?;
        }
        let _span = info_span!("write-dxil").entered();
        let options = WriteOptions {
            entry: &name,
            root_signature,
            reflects: !target.strip.contains(Strip::REFLECTION),
        };
        Ok(hlslc_backend_dxil::write(&program, &options, diagnostics)?.into())
    }
}
