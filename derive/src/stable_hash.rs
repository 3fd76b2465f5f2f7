use crate::fields::{FieldList, bounded};
use proc_macro2::TokenStream;
use quote::quote;
use syn::{Data, DeriveInput, Error, Result};

pub(crate) fn derive(input: &DeriveInput) -> Result<TokenStream> {
    let stable_hash = quote!(::rookscope_core::StableHash);
    let arm = |path: TokenStream, prefix: TokenStream, fields: &FieldList| {
        let (pattern, bindings) = (fields.pattern(), &fields.bindings);
        quote!(#path #pattern => { #prefix #(#stable_hash::stable_hash(#bindings, __hasher);)* })
    };
    let (arms, bytewise) = match &input.data {
        Data::Struct(data) => {
            let fields = FieldList::new(&data.fields);
            let (types, no_padding) = (&fields.types, fields.have_no_padding());
            let bytewise = quote!(#no_padding #(&& ::rookscope_core::Bytewise::holds(&<#types as #stable_hash>::BYTEWISE))*);
            (vec![arm(quote!(Self), quote!(), &fields)], bytewise)
        }
        Data::Enum(data) => {
            let arms = data.variants.iter().zip(0u64..).map(|(variant, position)| {
                let name = &variant.ident;
                arm(
                    quote!(Self::#name),
                    quote!(__hasher.write_u64(#position);),
                    &FieldList::new(&variant.fields),
                )
            });
            (arms.collect(), quote!(false))
        }
        Data::Union(_) => {
            return Err(Error::new_spanned(&input.ident, "a union cannot derive `StableHash`"));
        }
    };
    let subject = if arms.is_empty() { quote!(*self) } else { quote!(self) };
    let (name, generics) = (&input.ident, bounded(input, &stable_hash));
    let (parameters, arguments, conditions) = generics.split_for_impl();
    // Tells `derive(Reflect)`, which cannot assume the bounds above, how a generic type hashes.
    let marker = input.generics.type_params().next().map(|_| {
        let (parameters, arguments, conditions) = input.generics.split_for_impl();
        quote! {
            #[automatically_derived]
            #[doc(hidden)]
            impl #parameters ::rookscope_core::__private::HashesItsFields for #name #arguments #conditions {}
        }
    });
    Ok(quote! {
        #marker

        #[automatically_derived]
        impl #parameters #stable_hash for #name #arguments #conditions {
            const BYTEWISE: ::rookscope_core::Bytewise<Self> = {
                let bytewise = #bytewise;
                // SAFETY: the fields are bytewise, and leave no padding.
                unsafe { ::rookscope_core::Bytewise::when(bytewise) }
            };

            #[inline]
            fn stable_hash(&self, __hasher: &mut ::rookscope_core::StableHasher) {
                match #subject { #(#arms)* }
            }
        }
    })
}
