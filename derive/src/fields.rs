//! What both macros need to know about a type's fields and parameters.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::ext::IdentExt;
use syn::{DeriveInput, Fields, Generics, Ident, Member, Type, parse_quote};

/// The fields of a struct or variant, as parallel lists for `quote!` to repeat over.
pub(crate) struct FieldList<'a> {
    pub(crate) members: Vec<Member>,
    /// As in debug info, where a tuple's fields are `__0`, `__1` and so on.
    pub(crate) names: Vec<String>,
    pub(crate) types: Vec<&'a Type>,
    /// What `pattern` binds each field to.
    pub(crate) bindings: Vec<Ident>,
}

impl<'a> FieldList<'a> {
    pub(crate) fn new(fields: &'a Fields) -> Self {
        let name = |member| match member {
            Member::Named(name) => name.unraw().to_string(),
            Member::Unnamed(position) => format!("__{}", position.index),
        };
        FieldList {
            members: fields.members().collect(),
            names: fields.members().map(name).collect(),
            types: fields.iter().map(|field| &field.ty).collect(),
            bindings: (0..fields.len())
                .map(|position| format_ident!("__field{position}"))
                .collect(),
        }
    }

    /// The braces of a pattern that binds every field.
    pub(crate) fn pattern(&self) -> TokenStream {
        let Self { members, bindings, .. } = self;
        quote!({ #(#members: #bindings),* })
    }

    /// A constant expression: whether the fields fill the type, and so leave no padding.
    pub(crate) fn have_no_padding(&self) -> TokenStream {
        let types = &self.types;
        quote!(::core::mem::size_of::<Self>() == 0 #(+ ::core::mem::size_of::<#types>())*)
    }
}

/// The type's generics, with `bound` on every type parameter.
pub(crate) fn bounded(input: &DeriveInput, bound: &TokenStream) -> Generics {
    let mut generics = input.generics.clone();
    generics.type_params_mut().for_each(|parameter| parameter.bounds.push(parse_quote!(#bound)));
    generics
}
