//! Writer, reader and disassembler for Direct3D 9 bytecode.
