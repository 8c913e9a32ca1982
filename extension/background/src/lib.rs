//! The extension's browser bindings and links.
