//! Writer, reader and disassembler for shader models 4 to 5.1.
