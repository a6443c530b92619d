//! The text form of a module, for people to read. It looks like HLSL in which every conversion is
//! written out. This file has the declarations.

mod code;

use std::fmt::{self, Formatter};

use crate::{
    Annotation, Buffer, BufferKind, Form, Function, Modifiers, Module, Register, Semantic, State,
    StateValue, Struct, StructKind, Technique, TypeId, VariableId,
};

const INDENT: usize = 4;

const COMPONENT_NAMES: [&str; 4] = ["x", "y", "z", "w"];

impl fmt::Display for Module {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let mut printer = Printer {
            module: self,
            out,
            depth: 0,
        };
        printer.module()
    }
}

struct Printer<'a, 'b> {
    module: &'a Module,
    out: &'a mut Formatter<'b>,
    /// How many braces are open.
    depth: usize,
}

impl Printer<'_, '_> {
    fn text(&mut self, text: &str) -> fmt::Result {
        self.out.write_str(text)
    }

    fn indent(&mut self) -> fmt::Result {
        write!(self.out, "{:1$}", "", self.depth * INDENT)
    }

    /// Each of `items` on a line of its own.
    fn lines<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        mut write: impl FnMut(&mut Self, T) -> fmt::Result,
    ) -> fmt::Result {
        for item in items {
            self.indent()?;
            write(self, item)?;
            self.text("\n")?;
        }
        Ok(())
    }

    /// [`Self::lines`] in braces.
    fn braced_lines<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        write: impl FnMut(&mut Self, T) -> fmt::Result,
    ) -> fmt::Result {
        self.text("{\n")?;
        self.depth += 1;
        self.lines(items, write)?;
        self.depth -= 1;
        self.indent()?;
        self.text("}")
    }

    /// `items` with commas between them.
    fn separated<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        mut write: impl FnMut(&mut Self, T) -> fmt::Result,
    ) -> fmt::Result {
        for (index, item) in items.into_iter().enumerate() {
            if index > 0 {
                self.text(", ")?;
            }
            write(self, item)?;
        }
        Ok(())
    }

    fn module(&mut self) -> fmt::Result {
        let module = self.module;
        let structs = module.structs.iter().map(|(_, structure)| structure);
        let buffers = module.buffers.iter().map(|(_, buffer)| buffer);
        let globals = module
            .globals
            .iter()
            .filter(|&&id| module[id].buffer.is_none());
        let functions = module.functions.iter().map(|(_, function)| function);
        self.lines(structs, Self::structure)?;
        self.lines(buffers, Self::buffer)?;
        self.lines(globals.copied(), Self::declaration)?;
        self.lines(functions, Self::function)?;
        self.lines(&module.techniques, Self::technique)
    }

    fn structure(&mut self, structure: &Struct) -> fmt::Result {
        let keyword = match structure.kind {
            StructKind::Struct => "struct",
            StructKind::Class => "class",
            StructKind::Interface => "interface",
        };
        write!(self.out, "{keyword} {} ", structure.name)?;
        self.braced_lines(&structure.fields, |printer, field| {
            printer.typed_name(field.modifiers, field.ty, &field.name)?;
            printer.semantic(field.semantic.as_ref())?;
            printer.text(";")
        })
    }

    fn buffer(&mut self, buffer: &Buffer) -> fmt::Result {
        let keyword = match buffer.kind {
            BufferKind::Constant => "cbuffer",
            BufferKind::Texture => "tbuffer",
        };
        write!(self.out, "{keyword} {}", buffer.name)?;
        self.registers(&buffer.registers)?;
        self.text(" ")?;
        self.braced_lines(buffer.members.iter().copied(), Self::declaration)
    }

    fn typed_name(&mut self, modifiers: Modifiers, ty: TypeId, name: &str) -> fmt::Result {
        for (flag, _) in modifiers.iter_names() {
            write!(self.out, "{} ", flag.to_lowercase().replace('_', ""))?;
        }
        let element = self.module.innermost(ty).0.numeric();
        if element.is_some_and(|element| element.form == Form::RowMajorMatrix) {
            self.text("row_major ")?;
        }
        write!(self.out, "{} {name}", self.module.type_name(ty))
    }

    fn semantic(&mut self, semantic: Option<&Semantic>) -> fmt::Result {
        match semantic {
            Some(semantic) => write!(self.out, " : {}", semantic.text),
            None => Ok(()),
        }
    }

    fn registers(&mut self, registers: &[Register]) -> fmt::Result {
        for register in registers {
            self.text(" : register(")?;
            if let Some(profile) = &register.profile {
                write!(self.out, "{profile}, ")?;
            }
            write!(self.out, "{}{}", char::from(register.class), register.index)?;
            if let Some(space) = register.space {
                write!(self.out, ", space{space}")?;
            }
            self.text(")")?;
        }
        Ok(())
    }

    fn annotations(&mut self, annotations: &[Annotation]) -> fmt::Result {
        for annotation in annotations {
            let ty = self.module.type_name(annotation.ty);
            write!(self.out, "<{ty} {} = ", annotation.name)?;
            self.expr(annotation.value)?;
            self.text(";> ")?;
        }
        Ok(())
    }

    fn variable(&mut self, id: VariableId) -> fmt::Result {
        let variable = &self.module[id];
        self.typed_name(variable.modifiers, variable.ty, &variable.name)?;
        self.semantic(variable.semantic.as_ref())?;
        self.registers(&variable.registers)?;
        if let Some(offset) = variable.pack_offset {
            let row = offset as usize / COMPONENT_NAMES.len();
            let component = COMPONENT_NAMES[offset as usize % COMPONENT_NAMES.len()];
            write!(self.out, " : packoffset(c{row}.{component})")?;
        }
        self.annotations(&variable.annotations)?;
        self.optional_expr(" = ", variable.initialiser)
    }

    fn declaration(&mut self, id: VariableId) -> fmt::Result {
        self.variable(id)?;
        self.text(";")
    }

    fn function(&mut self, function: &Function) -> fmt::Result {
        for attribute in &function.attributes {
            write!(self.out, "[{}", attribute.name)?;
            self.arguments(&attribute.arguments)?;
            self.text("] ")?;
        }
        self.typed_name(function.modifiers, function.result, &function.name)?;
        self.text("(")?;
        self.separated(function.parameters.iter().copied(), Self::variable)?;
        self.text(")")?;
        self.semantic(function.semantic.as_ref())?;
        let Some(body) = function.body else {
            return self.text(";");
        };
        self.text(" ")?;
        self.block(body)
    }

    fn technique(&mut self, technique: &Technique) -> fmt::Result {
        match technique.version {
            9 => write!(self.out, "technique {} ", technique.name)?,
            version => write!(self.out, "technique{version} {} ", technique.name)?,
        }
        self.annotations(&technique.annotations)?;
        self.braced_lines(&technique.passes, |printer, pass| {
            write!(printer.out, "pass {} ", pass.name)?;
            printer.annotations(&pass.annotations)?;
            printer.braced_lines(&pass.states, Self::state)
        })
    }

    fn state(&mut self, state: &State) -> fmt::Result {
        self.text(&state.name)?;
        if let Some(index) = state.index {
            write!(self.out, "[{index}]")?;
        }
        match state.value {
            StateValue::Expr(value)
            | StateValue::Angled(value)
            | StateValue::Parenthesised(value) => {
                self.text(" = ")?;
                self.expr(value)?;
            }
            StateValue::List(ref values) => {
                self.text(" = ")?;
                self.arguments(values)?;
            }
            StateValue::Call(ref values) => self.arguments(values)?,
        }
        self.text(";")
    }
}
