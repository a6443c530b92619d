//! Lists code as FXC does.

use hlslc_backend_d3dbc::nine_digits;

use super::{Code, File, Instruction, Lane, Operand, Purpose};
use crate::text::joined;

impl Code {
    /// The table of parameters and the code, as they stand in the listing of a texture shader or before a shader.
    pub fn list(&self) -> String {
        let name = if self.purpose == Purpose::Texture {
            "tx_1_0"
        } else {
            "preshader"
        };
        let mut text = format!("{}    {name}\n", self.inputs.listing());
        for instruction in &self.instructions {
            text += &format!("    {}\n", self.line(instruction, false));
        }
        let count = self.instructions.len();
        text + &format!(
            "\n// approximately {count} instruction{} used\n",
            if count == 1 { "" } else { "s" }
        )
    }

    /// The instructions of a state's expression, with the names of parameters in place of their registers.
    pub(crate) fn list_by_name(&self) -> Vec<String> {
        self.instructions
            .iter()
            .map(|instruction| self.line(instruction, true))
            .collect()
    }

    fn line(&self, instruction: &Instruction, by_name: bool) -> String {
        let target = self.operand(instruction.target, instruction.target_width(), by_name);
        let sources = instruction.sources.iter().enumerate();
        let sources = sources.map(|(position, &source)| {
            self.operand(source, instruction.source_width(position), by_name)
        });
        format!(
            "{} {target}, {}",
            <&str>::from(instruction.op),
            joined(sources)
        )
    }

    fn operand(&self, Operand { lane, index }: Operand, width: u32, by_name: bool) -> String {
        let index = index.map(|lane| {
            format!(
                "[{}]",
                self.operand(Operand { lane, index: None }, 1, by_name)
            )
        });
        if lane.file == File::Literal && index.is_none() {
            let literals = self
                .literals
                .iter()
                .skip(lane.offset as usize)
                .take(width as usize);
            return format!("({})", joined(literals.map(|&bits| self.literal(bits))));
        }
        let mut text = self.register(lane, by_name) + &index.unwrap_or_default();
        if width < 4 {
            text.push('.');
            text.extend(
                (0..width).map(|step| char::from(b"xyzw"[(lane.offset + step) as usize % 4])),
            );
        }
        text
    }

    fn literal(&self, bits: u64) -> String {
        match (self.purpose, f32::from_bits(bits as u32)) {
            (Purpose::TypedState, value) if value.is_normal() => nine_digits(value.into()),
            (Purpose::TypedState, _) => (bits as i32).to_string(),
            _ => nine_digits(f64::from_bits(bits)),
        }
    }

    fn register(&self, lane: Lane, by_name: bool) -> String {
        let number = lane.offset / 4;
        let mut entries = self
            .inputs
            .entries
            .iter()
            .map(|entry| (entry, number.wrapping_sub(entry.register.into())));
        match (lane.file, self.purpose) {
            (File::Parameter, _) => {
                match entries.find(|(entry, row)| by_name && *row < entry.count.into()) {
                    Some((entry, 0)) if entry.ty.elements == 0 => entry.name.to_string(),
                    Some((entry, row)) => format!("{}[{row}]", entry.name),
                    None => format!("c{number}"),
                }
            }
            (File::Output, Purpose::Preshader) => format!("c{number}"),
            (File::Output, Purpose::Texture) => format!("oC{number}"),
            (File::Output, _) if lane.offset == 0 => "expr".to_owned(),
            (File::Output, _) => format!("expr{number}"),
            (File::Varying, _) => if number == 0 { "vPos" } else { "vPSize" }.to_owned(),
            (File::BoolOutput, _) => format!("ob{number}"),
            (File::IntOutput, _) => format!("oi{number}"),
            (File::Literal, _) => format!("l{number}"),
            (File::Temp, _) => format!("r{number}"),
        }
    }
}
