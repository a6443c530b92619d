//! SPIR-V as text, in the form that `spirv-as` reads.

use rspirv::binary::{Consumer, Disassemble, ParseAction};
use rspirv::dr::{Block, Function, Instruction, Module, ModuleHeader};
use rspirv::spirv::Op;

use crate::Error;

/// Lists the module in `bytes`. An error is about the file `name`.
pub(crate) fn disassemble(name: &str, bytes: &[u8]) -> Result<String, Error> {
    let mut reader = Reader::default();
    rspirv::binary::parse_bytes(bytes, &mut reader)
        .map_err(|damage| Error::about(name, format_args!("cannot list the SPIR-V: {damage}")))?;
    Ok(reader.module.disassemble() + "\n")
}

/// Takes a module's instructions in their own order. rspirv's loader sorts them into sections and
/// blocks, and refuses those that it has no place for, such as the `OpExtInst` of debug data outside
/// a function. Its listing needs only to know the imports, the constants and the code.
#[derive(Default)]
struct Reader {
    module: Module,
    /// All from the first function on.
    code: Block,
    is_in_function: bool,
}

impl Consumer for Reader {
    fn initialize(&mut self) -> ParseAction {
        ParseAction::Continue
    }

    fn consume_header(&mut self, header: ModuleHeader) -> ParseAction {
        self.module.header = Some(header);
        ParseAction::Continue
    }

    fn consume_instruction(&mut self, inst: Instruction) -> ParseAction {
        let opcode = inst.class.opcode;
        if matches!(opcode, Op::Function | Op::FunctionEnd) {
            self.is_in_function = opcode == Op::Function;
        }
        let section = match opcode {
            _ if self.is_in_function || !self.code.instructions.is_empty() => {
                &mut self.code.instructions
            }
            Op::Capability => &mut self.module.capabilities,
            Op::Extension => &mut self.module.extensions,
            Op::ExtInstImport => &mut self.module.ext_inst_imports,
            _ => &mut self.module.types_global_values,
        };
        section.push(inst);
        ParseAction::Continue
    }

    fn finalize(&mut self) -> ParseAction {
        if self.is_in_function {
            return ParseAction::Error(Box::new(rspirv::dr::Error::UnclosedFunction));
        }
        self.module.functions.push(Function {
            blocks: vec![std::mem::take(&mut self.code)],
            ..Function::default()
        });
        ParseAction::Continue
    }
}

pub(crate) fn is_spirv(bytes: &[u8]) -> bool {
    bytes.starts_with(&rspirv::spirv::MAGIC_NUMBER.to_le_bytes())
}
