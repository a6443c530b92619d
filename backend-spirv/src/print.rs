//! `printf`, for a debugger or a layer that knows the instructions of `NonSemantic.DebugPrintf`.

use hlslc_vsir::{MessageId, Type, Value};
use spirv::Op;

use crate::encoder::Scalar;
use crate::values::scalar_of;
use crate::writer::Writer;

const INSTRUCTION_SET: &str = "NonSemantic.DebugPrintf";
/// The number of the set's one instruction.
const DEBUG_PRINTF: u32 = 1;

impl Writer<'_> {
    /// `args` has four lanes for each value, some or all of which are absent.
    pub fn print(&mut self, message: MessageId, args: &[Value]) {
        let format = String::from_utf8_lossy(&self.program.messages[message].format);
        let mut operands = vec![
            self.out.non_semantic_set(INSTRUCTION_SET),
            DEBUG_PRINTF,
            self.out.string(&format),
        ];
        for lanes in args.chunks(4).take_while(|lanes| lanes[0].is_some()) {
            let count = lanes.iter().filter(|lane| lane.is_some()).count();
            let scalar = match self.function.ty(lanes[0]) {
                Type::Bool => Scalar::Uint,
                ty => scalar_of(ty),
            };
            operands.push(self.vector(&lanes[..count], scalar));
        }
        let void = self.out.shared_type(Op::TypeVoid, &[]);
        self.out.typed(Op::ExtInst, void, &operands);
    }
}
