//! The DXBC container, its reflection chunks and root signatures.
