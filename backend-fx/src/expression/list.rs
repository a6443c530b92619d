//! Lists code as FXC does.

use hlslc_backend_d3dbc::nine_digits;

use super::{Code, File, Instruction, Lane, Operand, Purpose};
use crate::text::{component_letter, joined};

/// How a listing shows the parameters that code reads.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Parameters {
    ByRegister,
    ByName,
}

impl Code {
    /// The table of parameters and the code, as they stand in the listing of a texture shader or
    /// before a shader.
    pub fn list(&self) -> String {
        let name = if self.purpose == Purpose::Texture {
            "tx_1_0"
        } else {
            "preshader"
        };
        let mut text = format!("{}    {name}\n", self.inputs.listing());
        for instruction in &self.instructions {
            text += &format!("    {}\n", self.line(instruction, Parameters::ByRegister));
        }
        let count = self.instructions.len();
        let plural = if count == 1 { "" } else { "s" };
        text + &format!("\n// approximately {count} instruction{plural} used\n")
    }

    /// The instructions of a state's expression, with the names of parameters in place of their
    /// registers.
    pub(crate) fn list_by_name(&self) -> Vec<String> {
        self.instructions
            .iter()
            .map(|instruction| self.line(instruction, Parameters::ByName))
            .collect()
    }

    fn line(&self, instruction: &Instruction, style: Parameters) -> String {
        let name: &str = instruction.op.into();
        let mut operands =
            vec![self.operand(instruction.target, instruction.target_width(), style)];
        for (position, &source) in instruction.sources.iter().enumerate() {
            operands.push(self.operand(source, instruction.source_width(position), style));
        }
        format!("{name} {}", joined(operands))
    }

    fn operand(&self, operand: Operand, width: u32, style: Parameters) -> String {
        let Operand { lane, index } = operand;
        if lane.file == File::Literal && index.is_none() {
            let from_first = self.literals.iter().skip(lane.offset as usize);
            let literals = from_first
                .take(width as usize)
                .map(|&bits| self.literal(bits));
            return format!("({})", joined(literals));
        }
        let mut text = self.register(lane, style);
        if let Some(index) = index {
            let index = Operand::new(index.file, index.offset);
            text += &format!("[{}]", self.operand(index, 1, style));
        }
        if width < 4 {
            text.push('.');
            text.extend((lane.offset..lane.offset + width).map(component_letter));
        }
        text
    }

    fn literal(&self, bits: u64) -> String {
        if !self.purpose.is_typed() {
            return nine_digits(f64::from_bits(bits));
        }
        // A word does not say what it is. Small integers are never normal floats.
        let value = f32::from_bits(bits as u32);
        if value.is_normal() {
            nine_digits(value.into())
        } else {
            (bits as i32).to_string()
        }
    }

    /// The parameter, or the row of one, that a `c` register holds.
    fn parameter_name(&self, register: u32) -> Option<String> {
        self.inputs.entries.iter().find_map(|entry| {
            let row = register.checked_sub(entry.register.into())?;
            match row {
                _ if row >= entry.count.into() => None,
                0 if entry.ty.elements == 0 => Some(entry.name.to_string()),
                _ => Some(format!("{}[{row}]", entry.name)),
            }
        })
    }

    fn register(&self, lane: Lane, style: Parameters) -> String {
        let number = lane.register();
        if lane.file == File::Parameter
            && style == Parameters::ByName
            && let Some(name) = self.parameter_name(number)
        {
            return name;
        }
        match (lane.file, self.purpose) {
            (File::Parameter, _) | (File::Output, Purpose::Preshader) => format!("c{number}"),
            (File::Output, Purpose::Texture) => format!("oC{number}"),
            (File::Output, _) if lane.offset == 0 => "expr".to_owned(),
            (File::Output, _) => format!("expr{number}"),
            (File::Varying, _) if number == 0 => "vPos".to_owned(),
            (File::Varying, _) => "vPSize".to_owned(),
            (File::BoolOutput, _) => format!("ob{number}"),
            (File::IntOutput, _) => format!("oi{number}"),
            (File::Literal, _) => format!("l{number}"),
            (File::Temp, _) => format!("r{number}"),
        }
    }
}
