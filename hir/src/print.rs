//! The text form of a module, for people to read.
