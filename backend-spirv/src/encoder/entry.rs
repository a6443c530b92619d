//! Entry points and exported functions. A library has several, which are written one after another.

use spirv::{Capability, Decoration, ExecutionModel, LinkageType, Op};

use super::{Encoder, Id, put_with_text};

impl Encoder {
    /// The function of the present entry point.
    pub fn main(&self) -> Id {
        self.main
    }

    pub fn begin_main(&mut self) {
        self.begin_function(self.main);
    }

    /// Declares the entry point whose code has been written.
    pub fn declare_entry_point(&mut self, model: ExecutionModel, name: &str) {
        let mut interface = self.interface[self.own_interface..].to_vec();
        // It has to list the variables that it shares with earlier ones too.
        let earlier = &self.interface[..self.own_interface];
        let mut code = &self.code[self.own_code..];
        while let [first, ..] = *code
            && !earlier.is_empty()
        {
            let (instruction, rest) = code.split_at((first >> 16) as usize);
            code = rest;
            if let Some(pointer) = pointer_of(instruction)
                && earlier.binary_search(&pointer).is_ok()
                && !interface.contains(&pointer)
            {
                interface.push(pointer);
            }
        }
        let head = [model as u32, self.main];
        put_with_text(
            &mut self.entry_points,
            Op::EntryPoint,
            &head,
            name,
            &interface,
        );
    }

    /// Makes all that follows a part of another entry point, or of an exported function.
    pub fn begin_next_entry_point(&mut self) {
        self.main = self.id();
        self.own_interface = self.interface.len();
        self.own_code = self.code.len();
    }

    /// Offers the function `id` to a linker.
    pub fn export(&mut self, id: Id, name: &str) {
        self.capability(Capability::Linkage);
        let head = [id, Decoration::LinkageAttributes as u32];
        let linkage = [LinkageType::Export as u32];
        put_with_text(&mut self.decorations, Op::Decorate, &head, name, &linkage);
    }
}

/// The operand by which an instruction may name a variable that entry points share: a descriptor, a
/// block of constants or a payload.
fn pointer_of(instruction: &[u32]) -> Option<Id> {
    let position = match Op::from_u32(instruction[0] & 0xffff)? {
        Op::Store => 1,
        Op::Load | Op::AccessChain | Op::ImageTexelPointer | Op::ArrayLength => 3,
        Op::TraceRayKHR | Op::ExecuteCallableKHR => instruction.len() - 1,
        _ => return None,
    };
    Some(instruction[position])
}
