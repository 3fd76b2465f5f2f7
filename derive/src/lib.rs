//! The derive macros of `rookscope-core`. Internal: use them through that crate.
//!
//! `fields` turns a struct or variant into lists for `quote!`, and `attributes` parses `#[repr]` and
//! `#[reflect]`. `stable_hash` and `reflect` generate one trait each.
//!
//! The generated code is partly unsafe, and shares a scope with the user's. Two rules keep it sound.
//! An expression from an attribute is pasted only into a safe function. Every name, even `u8`, is
//! spelled with its full path, so that an item of the user's cannot stand in for it.

mod attributes;
mod fields;
mod reflect;
mod stable_hash;

use proc_macro::TokenStream;
use syn::{DeriveInput, parse_macro_input};

/// Lets a `#[repr(C)]` struct or enum be stored in an image.
#[proc_macro_derive(Reflect, attributes(reflect))]
pub fn derive_reflect(input: TokenStream) -> TokenStream {
    let input = parse_macro_input!(input as DeriveInput);
    reflect::derive(&input).unwrap_or_else(syn::Error::into_compile_error).into()
}

/// Hashes the fields in order; for an enum, after the variant's position.
#[proc_macro_derive(StableHash)]
pub fn derive_stable_hash(input: TokenStream) -> TokenStream {
    let input = parse_macro_input!(input as DeriveInput);
    stable_hash::derive(&input).unwrap_or_else(syn::Error::into_compile_error).into()
}
