//! `derive(Reflect)`. `model` parses the type. `in_place` generates the items that describe, write,
//! validate and edit it in an image, and `converting` those that `image::read` uses.

mod converting;
mod in_place;
mod model;

use crate::fields::bounded;
use model::Model;
use proc_macro2::TokenStream;
use quote::quote;
use syn::{DeriveInput, Result, parse_quote};

pub(crate) fn derive(input: &DeriveInput) -> Result<TokenStream> {
    let model = Model::new(input)?;
    let mut generics = bounded(input, &quote!(::rookscope_core::Reflect));
    let is_generic = !input.generics.params.is_empty();
    for field in model.fields().filter(|field| is_generic && converting::needs_default_trait(field))
    {
        let ty = field.ty;
        generics.make_where_clause().predicates.push(parse_quote!(#ty: ::core::default::Default));
    }
    let items = [
        in_place::plain(&model),
        in_place::describe(&model, &input.generics, converting::rules(&model))?,
        in_place::check(&model),
        in_place::store(&model),
        in_place::validate(&model),
        in_place::has_replaceable_field(&model),
        converting::read(&model),
        converting::hash(&model),
        converting::equality(&model),
    ];
    let (name, discriminants) = (&input.ident, &model.discriminants);
    let (parameters, arguments, conditions) = generics.split_for_impl();
    Ok(quote! {
        #[allow(unused, unreachable_patterns, clippy::all, clippy::pedantic)]
        const _: () = {
            #(#discriminants)*

            // SAFETY: the `repr` fixes the layout, and every field is stored and validated.
            #[automatically_derived]
            unsafe impl #parameters ::rookscope_core::Reflect for #name #arguments #conditions {
                #(#items)*
            }
        };
    })
}

/// The path of what the core crate keeps for generated code.
fn private() -> TokenStream {
    quote!(::rookscope_core::__private)
}

/// The path of the trait.
fn reflect() -> TokenStream {
    quote!(::rookscope_core::Reflect)
}
