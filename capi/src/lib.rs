//! The C interfaces of hlslc.
