//! Adds to a program's debug data what lowering cannot know: the sources, the options and the ends
//! of spans.

use std::cell::OnceCell;
use std::sync::Arc;

use hlslc_common::Span;
use hlslc_frontend::{Outline, ReadFile};
use hlslc_vsir::Program;
use hlslc_vsir::debug::{Compilation, SourceText};

use super::Job;

impl Job<'_> {
    /// Completes the debug data of a program that was lowered with some.
    pub(super) fn complete_debug_data(&self, program: &mut Program) {
        let target = &self.options.target;
        let text_of = |file: &ReadFile| SourceText {
            name: target.debug_name(file.source.name()),
            text: file.source.text().into(),
        };
        let compilation = Arc::new(Compilation {
            sources: self.sources.iter().map(text_of).collect(),
            entry: target.entry.clone(),
            defines: self.options.defines.clone(),
            switches: crate::invocation::switches_of(target),
        });
        let outlines: Vec<_> = self.sources.iter().map(|_| OnceCell::new()).collect();
        let mut units = std::mem::take(&mut program.units);
        for program in units.iter_mut().chain([&mut *program]) {
            for name in &mut program.files {
                *name = target.debug_name(name);
            }
            program.debug.get_or_insert_default().compilation = compilation.clone();
            self.add_extents(program, &outlines);
        }
        program.units = units;
    }

    /// Passes only copy spans, so these are all that a writer will ask about. `outlines` is by
    /// source.
    fn add_extents(&self, program: &mut Program, outlines: &[OnceCell<Outline>]) {
        let debug = program.debug.get_or_insert_default();
        let mut spans: Vec<Span> = debug.call_spans().collect();
        for (_, function) in program.functions.iter() {
            spans.extend(function.insts.iter().map(|(_, inst)| inst.span));
            for (_, block) in function.blocks.iter() {
                spans.push(block.span);
                spans.extend(block.bindings.iter().map(|binding| binding.span));
            }
        }
        for span in spans {
            debug.add_extents(span, || {
                let is_before = |file: &ReadFile| file.first_origin <= span.origin;
                let index = self.sources.partition_point(is_before).checked_sub(1)?;
                let file = &self.sources[index];
                let outline = outlines[index].get_or_init(|| Outline::new(file.source.text()));
                outline.extents_at((span.origin - file.first_origin) as usize, span.line)
            });
        }
    }
}
