//! Prints buffers in the layout of LLVM's YAML writer, which the tests' `CHECK` lines expect.

use super::pipeline::Buffer;

/// A list goes on in a new line once it has passed this column.
const WRAP_COLUMN: usize = 70;
/// The columns that a key, its colon and their padding take.
const KEY_WIDTH: usize = 17;
/// The columns before the keys of a buffer.
const INDENT: usize = 4;

/// A list whose bracket is at the column `start`.
fn flow_list(items: impl Iterator<Item = String>, start: usize) -> String {
    let mut text = "[ ".to_owned();
    let mut column = start + text.len();
    for (index, item) in items.enumerate() {
        if index > 0 {
            text += ", ";
            column += 2;
        }
        if column > WRAP_COLUMN {
            column = start + 2;
            text += &format!("\n{:column$}", "");
        }
        text += &item;
        column += item.len();
    }
    text + " ]"
}

pub fn buffer(buffer: &Buffer) -> String {
    let mut text = format!("  - Name: {}\n", buffer.name);
    let mut field = |key: &str, value: String| text += &format!("{:INDENT$}{key}: {value}\n", "");
    field("Format", format!("{:?}", buffer.format));
    if buffer.channels != 1 {
        field("Channels", buffer.channels.to_string());
    }
    if buffer.stride != 0 {
        field("Stride", buffer.stride.to_string());
    }
    if buffer.contents.len() != 1 {
        field("ArraySize", buffer.contents.len().to_string());
    }
    match &buffer.counters[..] {
        [] => {}
        [counter] => field("Counter", counter.to_string()),
        counters => {
            let counters = counters.iter().map(u32::to_string);
            field("Counters", flow_list(counters, INDENT + KEY_WIDTH));
        }
    }
    let list = |bytes: &[u8], start| {
        let numbers = buffer.format.decode(bytes);
        flow_list(numbers.map(|bits| buffer.format.text(bits)), start)
    };
    match &buffer.contents[..] {
        [bytes] => field("Data", list(bytes, INDENT + KEY_WIDTH)),
        array => {
            let item = |bytes: &Vec<u8>| format!("\n      - {}", list(bytes, 2 * INDENT));
            field("Data", array.iter().map(item).collect());
        }
    }
    let extent = buffer.output_props;
    field("OutputProps", String::new());
    field("  Height", extent.height.to_string());
    field("  Width", extent.width.to_string());
    field("  Depth", extent.depth.to_string());
    text
}

/// The bits of a buffer's numbers, in a line for each resource.
pub fn bits(buffer: &Buffer) -> String {
    let bullet = if buffer.contents.len() > 1 { " - " } else { "" };
    let line = |bytes: &Vec<u8>| {
        let numbers = buffer.format.decode(bytes);
        let numbers: Vec<_> = numbers.map(|bits| format!("{bits:#x}")).collect();
        format!("{bullet}[ {} ]\n", numbers.join(", "))
    };
    buffer.contents.iter().map(line).collect()
}
