//! Lists an `fx_4_0`, `fx_4_1` or `fx_5_0` effect in FXC's layout.

use hlslc_dxbc::Damage;

use super::states::{Block, Indices, STATES, StateInfo, Takes};
use super::*;
use crate::text::{INDENT, Lines, ListShader, component_letter, float, joined, printable};

/// The lines of an expression align under its first, unless a very long name has pushed that past
/// here.
const FURTHEST_COLUMN: usize = 1024;

/// Where the comment after a buffer's member starts, unless the member is longer.
const COMMENT_COLUMN: usize = 39;
/// Outside passes, the name of a state with no index is padded to this width.
const STATE_NAME_WIDTH: usize = 8;
/// Greater unsigned numbers are listed in hexadecimal.
const GREATEST_DECIMAL: u32 = 10000;

struct Lister<'a> {
    effect: &'a Effect,
    list_shader: ListShader<'a>,
    out: Lines,
}

impl Effect {
    /// The listing.
    pub fn list(&self, list_shader: ListShader<'_>) -> Result<String, Damage> {
        let mut lister = Lister {
            effect: self,
            list_shader,
            out: Lines::default(),
        };
        let version = match self.version {
            Version::Fx40 => "4_0",
            Version::Fx41 => "4_1",
            Version::Fx50 => "5_0",
        };
        lister
            .out
            .add(format_args!("//\n// FX Version: fx_{version}\n"));
        if self.version != Version::Fx50 {
            let is_child = self.shared != Variables::default();
            lister.out.line(format_args!(
                "// Child effect (requires effect pool): {is_child}"
            ));
        }
        lister.variables(&self.local, "local")?;
        lister.section(&self.interfaces, "local interface", Lister::interface)?;
        if !self.interfaces.is_empty() {
            lister.out.add('\n');
        }
        lister.variables(&self.shared, "shared")?;
        if self.version == Version::Fx50 {
            lister.section(&self.groups, "groups", Lister::group)?;
        } else {
            for group in &self.groups {
                lister.section(&group.techniques, "technique", Lister::technique)?;
            }
        }
        Ok(lister.out.text)
    }
}

fn number(scalar: Scalar, bits: u32) -> String {
    match scalar {
        Scalar::Float => float(bits),
        Scalar::Uint if bits > GREATEST_DECIMAL => format!("{bits:#010x}"),
        Scalar::Int | Scalar::Uint => (bits as i32).to_string(),
        Scalar::Bool => (bits != 0).to_string(),
    }
}

/// A default value. If all its numbers are equal, FXC shows only one.
fn numbers(ty: &Type, values: &[u32]) -> String {
    let shown = if values.iter().all(|&bits| bits == values[0]) {
        &values[..values.len().min(1)]
    } else {
        values
    };
    let text = joined(shown.iter().map(|&bits| match ty.kind {
        Kind::Numeric { scalar, .. } => number(scalar, bits),
        _ => format!("{bits:#010x}"),
    }));
    if values.len() == 1 {
        text
    } else {
        format!("{{ {text} }}")
    }
}

/// The items of an initialiser, in braces if `ty` is an array.
fn braced(ty: &Type, items: impl IntoIterator<Item = String>) -> String {
    if ty.elements == 0 {
        joined(items)
    } else {
        format!("{{ {} }}", joined(items))
    }
}

fn strings(ty: &Type, strings: &[String]) -> String {
    let quoted = |text: &String| format!("\"{}\"", printable(text));
    braced(ty, strings.iter().map(quoted))
}

fn instance(instance: &Instance) -> String {
    match instance.element {
        _ if instance.name.is_empty() => "NULL".to_owned(),
        Some(element) => format!("{}[{element}]", instance.name),
        None => instance.name.to_string(),
    }
}

/// `name`, with the length of an array.
fn declarator(name: &str, ty: &Type) -> String {
    if ty.elements == 0 {
        name.to_owned()
    } else {
        format!("{name}[{}]", ty.elements)
    }
}

fn constant(info: &StateInfo, values: &[Number]) -> String {
    let cast = match info.takes {
        Takes::Bool => "bool",
        Takes::Byte => "byte",
        Takes::Uint => "uint",
        Takes::Float => "float",
        Takes::Float4 => "float4",
        Takes::Texture | Takes::Object(_) => return "NULL".to_owned(),
    };
    let items = values.iter().map(|&Number { scalar, bits }| {
        let value = match scalar {
            Scalar::Float => f32::from_bits(bits) as u32,
            Scalar::Bool => (bits != 0).into(),
            _ => bits,
        };
        match info.names.iter().find(|&&(_, named)| named == value) {
            _ if info.takes == Takes::Byte => format!("{:#04x}", value as u8),
            Some((name, _)) => format!("{name} /* {} */", number(scalar, bits)),
            None => number(scalar, bits),
        }
    });
    format!("{cast}({})", joined(items))
}

/// The comments that follow a shader: its stream output, and the instances for its interfaces.
fn notes(shader: &Shader) -> Vec<String> {
    let mut notes = Vec::new();
    if let [Some(declaration)] = &shader.streams[..] {
        notes.push(format!("Stream out decl: \"{declaration}\""));
    } else if !shader.streams.is_empty() {
        for (number, declaration) in shader.streams.iter().enumerate() {
            if let Some(declaration) = declaration {
                notes.push(format!("Stream {number} out decl: \"{declaration}\""));
            }
        }
        let rasterized = shader.rasterized_stream.cast_signed();
        notes.push(format!("Stream {rasterized} to rasterizer"));
    }
    for (number, bound) in shader.bindings.iter().map(instance).enumerate() {
        notes.push(format!("Interface parameter {number} bound to: {bound}"));
    }
    notes
}

impl Lister<'_> {
    /// Lists `items` under a heading that counts them.
    fn section<T>(
        &mut self,
        items: &[T],
        what: &str,
        mut list: impl FnMut(&mut Self, &T) -> Result<(), Damage>,
    ) -> Result<(), Damage> {
        if !items.is_empty() {
            self.out.line("//");
            self.out.line(format_args!("// {} {what}(s)", items.len()));
            self.out.line("//");
        }
        items.iter().try_for_each(|item| list(self, item))
    }

    fn variables(&mut self, variables: &Variables, scope: &str) -> Result<(), Damage> {
        self.section(&variables.buffers, &format!("{scope} buffer"), Self::buffer)?;
        self.section(&variables.objects, &format!("{scope} object"), Self::object)?;
        if !variables.objects.is_empty() {
            self.out.add('\n');
        }
        Ok(())
    }

    fn annotations(&mut self, annotations: &[Annotation]) {
        if annotations.is_empty() {
            return;
        }
        self.out.add('\n');
        self.out.open("<");
        for Annotation { name, ty, value } in annotations {
            let value = match value {
                AnnotationValue::Numbers(values) => numbers(ty, values),
                AnnotationValue::Strings(values) => strings(ty, values),
            };
            self.out.line(format_args!(
                "{} {} = {value};",
                ty.name,
                declarator(name, ty)
            ));
        }
        self.out.close(">");
    }

    fn open_block(&mut self, annotations: &[Annotation]) {
        self.annotations(annotations);
        self.out.add('\n');
        self.out.open("{");
    }

    fn declaration(&mut self, declaration: &Declaration, packed_at: Option<u32>) {
        let Declaration { name, ty, .. } = declaration;
        self.out.start(format_args!(
            "{:7} {}",
            ty.name.as_str(),
            declarator(name, ty)
        ));
        if !declaration.semantic.is_empty() {
            self.out.add(format_args!(" : {}", declaration.semantic));
        }
        if let Some(offset) = packed_at {
            let row = offset / 16;
            let component = component_letter(offset / 4);
            self.out
                .add(format_args!(" : packoffset(c{row}.{component})"));
        }
        self.annotations(&declaration.annotations);
    }

    fn buffer(&mut self, buffer: &Buffer) -> Result<(), Damage> {
        let (keyword, class) = if buffer.is_texture {
            ("tbuffer", 't')
        } else {
            ("cbuffer", 'b')
        };
        self.out.start(format_args!(
            "{keyword} {}{}",
            if buffer.single { "single " } else { "" },
            buffer.name
        ));
        if let Some(register) = buffer.register {
            self.out.add(format_args!(" : register({class}{register})"));
        }
        self.open_block(&buffer.annotations);
        for member in &buffer.constants {
            self.member(member);
        }
        self.out.close("}\n\n");
        Ok(())
    }

    fn member(&mut self, member: &Constant) {
        let ty = &member.declaration.ty;
        let offset = member.offset;
        self.declaration(&member.declaration, member.user_packed.then_some(offset));
        if let Some(values) = &member.default {
            self.out.add(format_args!(" = {}", numbers(ty, values)));
        }
        let padding = COMMENT_COLUMN.saturating_sub(self.out.column());
        self.out.add(format_args!(";{:padding$}", ""));
        self.out
            .add(format_args!("// Offset: {offset:4}, size: {:4}\n", ty.size));
    }

    /// Lists the elements of an array in braces, with commas between them.
    fn elements<T>(
        &mut self,
        items: &[T],
        mut list: impl FnMut(&mut Self, &T) -> Result<(), Damage>,
    ) -> Result<(), Damage> {
        self.open_block(&[]);
        for (position, item) in items.iter().enumerate() {
            list(self, item)?;
            if position + 1 < items.len() {
                self.out.add(',');
            }
            self.out.add('\n');
        }
        self.out.close("}");
        Ok(())
    }

    fn object(&mut self, object: &Object) -> Result<(), Damage> {
        let declaration = &object.declaration;
        self.declaration(declaration, None);
        match (&object.contents, declaration.ty.elements) {
            (Contents::None, _) => {}
            (Contents::Strings(values), _) => self
                .out
                .add(format_args!(" = {}", strings(&declaration.ty, values))),
            (Contents::Blocks(blocks), 0) => {
                self.out.add('\n');
                blocks.iter().try_for_each(|states| self.block(states))?;
            }
            (Contents::Blocks(blocks), _) => {
                self.elements(blocks, |lister, states| lister.block(states))?
            }
            (Contents::Shaders(shaders), 0) => {
                self.out.add(" = \n    ");
                self.out.depth += 1;
                shaders.iter().try_for_each(|shader| self.shader(shader))?;
                self.out.depth -= 1;
            }
            (Contents::Shaders(shaders), _) => {
                self.out.add(" = ");
                self.elements(shaders, |lister, shader| {
                    lister.out.start("");
                    lister.shader(shader)
                })?;
            }
        }
        self.out.add(";\n");
        Ok(())
    }

    fn interface(&mut self, interface: &Interface) -> Result<(), Damage> {
        self.declaration(&interface.declaration, None);
        if !interface.instances.is_empty() {
            let instances = interface.instances.iter().map(instance);
            let initialiser = braced(&interface.declaration.ty, instances);
            self.out.add(format_args!(" = {initialiser}"));
        }
        self.out.add(";\n");
        Ok(())
    }

    fn shader(&mut self, shader: &Shader) -> Result<(), Damage> {
        let Some(code) = shader.code else {
            self.out.add("NULL");
            return Ok(());
        };
        let listing = (self.list_shader)(&self.effect.shaders[code])?;
        let indentation = self.out.indentation();
        self.out.add("asm {\n");
        self.out.nested(&listing);
        // FXC ends the code with a line of spaces.
        self.out.line(" ".repeat(indentation + INDENT));
        self.out.start("}");
        for note in notes(shader) {
            let margin = " ".repeat(indentation - INDENT);
            self.out.add(format_args!("\n{margin}/* {note} */"));
        }
        Ok(())
    }

    fn expression(&mut self, code: &Code) {
        let column = self.out.column().min(FURTHEST_COLUMN);
        let margin = " ".repeat(column.max(self.out.indentation()));
        let lines = code.list_by_name().join(&format!("\n{margin}"));
        self.out.add(format_args!("eval({lines})"));
    }

    fn block(&mut self, states: &[State]) -> Result<(), Damage> {
        self.out.open("{");
        states.iter().try_for_each(|state| self.state(state))?;
        self.out.close("}");
        Ok(())
    }

    fn state(&mut self, state: &State) -> Result<(), Damage> {
        let info = &STATES[state.operation as usize];
        let name = info.name;
        if info.indices != Indices::None {
            self.out.start(format_args!("{name}[{}] = ", state.index));
        } else if info.block == Block::Pass {
            self.out.start(format_args!("{name} = "));
        } else {
            self.out.start(format_args!("{name:STATE_NAME_WIDTH$} = "));
        }
        match &state.source {
            Source::Constant(values) => self.out.add(constant(info, values)),
            Source::Variable(name) => self.out.add(name),
            Source::Element { array, index } => self.out.add(format_args!("{array}[{index}]")),
            Source::ElementByVariable { array, index } => {
                self.out.add(format_args!("{array}[{index}]"))
            }
            Source::ElementByExpression { array, index } => {
                self.out.add(format_args!("{array}["));
                self.expression(index);
                self.out.add(']');
            }
            Source::Expression(code) => self.expression(code),
            Source::Shader(shader) => self.shader(shader)?,
        }
        self.out.add(";\n");
        Ok(())
    }

    fn group(&mut self, group: &Group) -> Result<(), Damage> {
        self.out.start(format!("fxgroup {}", group.name).trim_end());
        self.open_block(&group.annotations);
        self.section(&group.techniques, "technique", Self::technique)?;
        self.out.close("}\n\n");
        Ok(())
    }

    fn technique(&mut self, technique: &Technique) -> Result<(), Damage> {
        let keyword = if self.effect.version == Version::Fx50 {
            "technique11"
        } else {
            "technique10"
        };
        self.out
            .start(format!("{keyword} {}", technique.name).trim_end());
        self.open_block(&technique.annotations);
        for pass in &technique.passes {
            self.out.start(format!("pass {}", pass.name).trim_end());
            self.annotations(&pass.annotations);
            self.out.add('\n');
            self.block(&pass.states)?;
            self.out.add("\n\n");
        }
        self.out.close("}\n\n");
        Ok(())
    }
}
