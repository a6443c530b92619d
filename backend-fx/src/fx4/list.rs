//! Lists an `fx_4_0`, `fx_4_1` or `fx_5_0` effect in FXC's layout.

use hlslc_dxbc::Damage;

use super::states::{Block, Indices, STATES, StateInfo, Takes};
use super::*;
use crate::text::{Lines, ListShader, float, joined, printable};

/// The lines of an expression align under its first, unless a very long name has pushed that past here.
const FURTHEST_COLUMN: usize = 1024;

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
        lister
            .out
            .add(if self.interfaces.is_empty() { "" } else { "\n" });
        lister.variables(&self.shared, "shared")?;
        if self.version == Version::Fx50 {
            lister.section(&self.groups, "groups", Lister::group)?;
        } else {
            self.groups.iter().try_for_each(|group| {
                lister.section(&group.techniques, "technique", Lister::technique)
            })?;
        }
        Ok(lister.out.text)
    }
}

fn number(scalar: Scalar, bits: u32) -> String {
    match scalar {
        Scalar::Float => float(bits),
        Scalar::Uint if bits > 10000 => format!("{bits:#010x}"),
        Scalar::Int | Scalar::Uint => (bits as i32).to_string(),
        Scalar::Bool => (bits != 0).to_string(),
    }
}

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

fn braced(ty: &Type, items: impl IntoIterator<Item = String>) -> String {
    if ty.elements == 0 {
        joined(items)
    } else {
        format!("{{ {} }}", joined(items))
    }
}

fn strings(ty: &Type, strings: &[String]) -> String {
    braced(
        ty,
        strings
            .iter()
            .map(|text| format!("\"{}\"", printable(text))),
    )
}

fn instance(instance: &Instance) -> String {
    match instance.element {
        _ if instance.name.is_empty() => "NULL".to_owned(),
        Some(element) => format!("{}[{element}]", instance.name),
        None => instance.name.to_string(),
    }
}

fn sized(name: &str, ty: &Type) -> String {
    if ty.elements == 0 {
        name.to_owned()
    } else {
        format!("{name}[{}]", ty.elements)
    }
}

fn constant(info: &StateInfo, values: &[(Scalar, u32)]) -> String {
    let cast = match info.takes {
        Takes::Bool => "bool",
        Takes::Byte => "byte",
        Takes::Uint => "uint",
        Takes::Float => "float",
        Takes::Float4 => "float4",
        Takes::Texture | Takes::Object(_) => return "NULL".to_owned(),
    };
    let items = values.iter().map(|&(scalar, bits)| {
        let value = match scalar {
            Scalar::Float => f32::from_bits(bits) as u32,
            Scalar::Bool => (bits != 0).into(),
            _ => bits,
        };
        match info.names.iter().find(|name| name.1 == value) {
            _ if info.takes == Takes::Byte => format!("{:#04x}", value as u8),
            Some((name, _)) => format!("{name} /* {} */", number(scalar, bits)),
            None => number(scalar, bits),
        }
    });
    format!("{cast}({})", joined(items))
}

impl Lister<'_> {
    fn section<T>(
        &mut self,
        items: &[T],
        what: &str,
        mut list: impl FnMut(&mut Self, &T) -> Result<(), Damage>,
    ) -> Result<(), Damage> {
        if !items.is_empty() {
            ["//", &format!("// {} {what}(s)", items.len()), "//"]
                .into_iter()
                .for_each(|line| self.out.line(line));
        }
        items.iter().try_for_each(|item| list(self, item))
    }

    fn variables(&mut self, variables: &Variables, place: &str) -> Result<(), Damage> {
        self.section(&variables.buffers, &format!("{place} buffer"), Self::buffer)?;
        self.section(&variables.objects, &format!("{place} object"), Self::object)?;
        self.out.add(if variables.objects.is_empty() {
            ""
        } else {
            "\n"
        });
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
            self.out
                .line(format_args!("{} {} = {value};", ty.name, sized(name, ty)));
        }
        self.out.close(">");
    }

    fn open_block(&mut self, annotations: &[Annotation]) {
        self.annotations(annotations);
        self.out.add('\n');
        self.out.open("{");
    }

    fn declaration(
        &mut self,
        Declaration {
            name,
            ty,
            semantic,
            annotations,
        }: &Declaration,
        packed_at: Option<u32>,
    ) {
        self.out
            .start(format_args!("{:7} {}", ty.name.as_str(), sized(name, ty)));
        if !semantic.is_empty() {
            self.out.add(format_args!(" : {semantic}"));
        }
        if let Some(offset) = packed_at {
            self.out.add(format_args!(
                " : packoffset(c{}.{})",
                offset / 16,
                char::from(b"xyzw"[offset as usize / 4 % 4])
            ));
        }
        self.annotations(annotations);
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
        for Constant {
            declaration,
            offset,
            user_packed,
            default,
        } in &buffer.constants
        {
            self.declaration(declaration, user_packed.then_some(*offset));
            if let Some(values) = default {
                self.out
                    .add(format_args!(" = {}", numbers(&declaration.ty, values)));
            }
            let (size, padding) = (
                declaration.ty.size,
                39usize.saturating_sub(self.out.column()),
            );
            self.out.add(format_args!(
                ";{:padding$}// Offset: {offset:4}, size: {size:4}\n",
                ""
            ));
        }
        self.out.close("}\n\n");
        Ok(())
    }

    fn elements<T>(
        &mut self,
        items: &[T],
        mut list: impl FnMut(&mut Self, &T) -> Result<(), Damage>,
    ) -> Result<(), Damage> {
        self.open_block(&[]);
        for (position, item) in items.iter().enumerate() {
            list(self, item)?;
            self.out.add(if position + 1 < items.len() {
                ",\n"
            } else {
                "\n"
            });
        }
        self.out.close("}");
        Ok(())
    }

    fn object(
        &mut self,
        Object {
            declaration,
            contents,
        }: &Object,
    ) -> Result<(), Damage> {
        self.declaration(declaration, None);
        match (contents, declaration.ty.elements) {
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

    fn interface(
        &mut self,
        Interface {
            declaration,
            instances,
        }: &Interface,
    ) -> Result<(), Damage> {
        self.declaration(declaration, None);
        if !instances.is_empty() {
            self.out.add(format_args!(
                " = {}",
                braced(&declaration.ty, instances.iter().map(instance))
            ));
        }
        self.out.add(";\n");
        Ok(())
    }

    fn shader(&mut self, shader: &Shader) -> Result<(), Damage> {
        let Some(code) = shader.code else {
            self.out.add("NULL");
            return Ok(());
        };
        self.out.add("asm {\n");
        self.out
            .nested(&(self.list_shader)(&self.effect.shaders[code])?);
        self.out
            .line(format_args!("{:1$}", "", self.out.depth * 4 + 4));
        self.out.start("}");

        let mut notes = Vec::new();
        if let [Some(declaration)] = &shader.streams[..] {
            notes.push(format!("Stream out decl: \"{declaration}\""));
        } else if !shader.streams.is_empty() {
            let streams = shader.streams.iter().enumerate();
            notes.extend(streams.filter_map(|(number, text)| {
                Some(format!("Stream {number} out decl: \"{}\"", text.as_ref()?))
            }));
            notes.push(format!(
                "Stream {} to rasterizer",
                shader.rasterized_stream as i32
            ));
        }
        let bindings = shader.bindings.iter().enumerate();
        notes.extend(bindings.map(|(number, one)| {
            format!("Interface parameter {number} bound to: {}", instance(one))
        }));
        notes.iter().for_each(|note| {
            self.out.add(format_args!(
                "\n{:1$}/* {note} */",
                "",
                self.out.depth * 4 - 4
            ))
        });
        Ok(())
    }

    fn expression(&mut self, code: &Code) {
        let between = format!(
            "\n{:1$}",
            "",
            self.out
                .column()
                .min(FURTHEST_COLUMN)
                .max(self.out.depth * 4)
        );
        self.out
            .add(format_args!("eval({})", code.list_by_name().join(&between)));
    }

    fn block(&mut self, states: &[State]) -> Result<(), Damage> {
        self.out.open("{");
        states.iter().try_for_each(|state| self.state(state))?;
        self.out.close("}");
        Ok(())
    }

    fn state(&mut self, state: &State) -> Result<(), Damage> {
        let info = &STATES[state.operation as usize];
        let index = if info.indices == Indices::None {
            String::new()
        } else {
            format!("[{}]", state.index)
        };
        let width = if info.block == Block::Pass { 0 } else { 8 };
        self.out.start(format_args!(
            "{:width$}{index} = ",
            info.name,
            width = if index.is_empty() { width } else { 0 }
        ));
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
