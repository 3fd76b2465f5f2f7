//! The items of `Reflect` that describe, write, validate and edit a value in an image.

use super::model::{Field, Model, Variant};
use super::{private, reflect};
use proc_macro2::TokenStream;
use quote::quote;
use syn::{Error, GenericParam, Generics, Result};

pub(super) fn plain(model: &Model) -> TokenStream {
    if model.tag.is_some() || model.attributes.check.is_some() || model.skips_a_field() {
        return quote!();
    }
    let (reflect, fields) = (reflect(), &model.variants[0].list);
    let (types, no_padding) = (&fields.types, fields.have_no_padding());
    quote!(const PLAIN: ::core::primitive::bool = #no_padding #(&& <#types as #reflect>::PLAIN)*;)
}

pub(super) fn describe(
    model: &Model,
    generics: &Generics,
    rules: Option<TokenStream>,
) -> Result<TokenStream> {
    let (private, reflect, name) = (private(), reflect(), &model.name);
    let arguments = generics.params.iter().map(|parameter| match parameter {
        GenericParam::Type(syn::TypeParam { ident, .. }) => {
            Ok(quote!(#private::Argument::Type(<#ident as #reflect>::describe(__types))))
        }
        GenericParam::Const(syn::ConstParam { ident, .. }) => {
            Ok(quote!(#private::Argument::Value(#ident as ::core::primitive::i64)))
        }
        GenericParam::Lifetime(lifetime) => {
            Err(Error::new_spanned(lifetime, "a type in an image cannot borrow"))
        }
    });
    let arguments = arguments.collect::<Result<Vec<_>>>()?;
    let fields = |variant: &Variant| {
        let offsets = model.offsets(variant);
        let fields = (variant.stored())
            .map(|Field { name, ty, offset, .. }| quote!(__types.field::<#ty>(#name, #offset)));
        quote!({ #offsets ::std::vec![#(#fields),*] })
    };
    let kind = if let Some(tag) = &model.tag {
        let variants =
            model.variants.iter().map(|variant @ Variant { name, discriminant, .. }| {
                let fields = fields(variant);
                quote!(#private::Variant {
                    name: ::core::convert::From::from(#name),
                    discriminant: #discriminant as ::core::primitive::i64,
                    fields: #fields,
                })
            });
        quote!(#private::Kind::Enum {
            tag: <#tag as #reflect>::describe(__types),
            variants: ::std::vec![#(#variants),*],
        })
    } else {
        let fields = fields(&model.variants[0]);
        quote!(#private::Kind::Struct(#fields))
    };
    let rules = rules.iter();
    Ok(quote! {
        fn describe(__types: &mut #private::TypeTableBuilder) -> #private::TypeIndex {
            let __arguments = ::std::vec![#(#arguments),*];
            let __name = ::core::concat!(::core::module_path!(), "::", #name);
            let __index = __types.add::<Self>(__name, __arguments, |__types| #kind);
            #(__types.set_rules(__index, #rules);)*
            __index
        }
    })
}

/// The user's expression gets a safe function of its own, so that it cannot do unsafe things
/// without saying so.
pub(super) fn check(model: &Model) -> TokenStream {
    let check = model.attributes.check.iter();
    quote! {#(
        #[inline]
        fn reflect_check(__value: &Self) -> ::core::primitive::bool {
            let __check: fn(&Self) -> ::core::primitive::bool = #check;
            __check(__value)
        }
    )*}
}

/// If the type has a check, the message for a value that fails it.
pub(super) fn check_message(model: &Model) -> Option<String> {
    model.attributes.check.as_ref().map(|_| format!("a `{}` fails its check", model.name))
}

pub(super) fn store(model: &Model) -> TokenStream {
    let (private, reflect) = (private(), reflect());
    let arms = model.variants.iter().map(|variant| {
        let (pattern, offsets) = (variant.pattern(), model.offsets(variant));
        let discriminant = model.tag.iter().map(|_| &variant.discriminant);
        let fields = variant.stored().map(|Field { label, ty, binding, offset, .. }| {
            quote! {
                <#ty as #reflect>::store(#binding, __writer, __at + #offset)
                    .map_err(|__invalid| __invalid.in_field(#label))?;
            }
        });
        quote!(#pattern => {
            #offsets
            #(#reflect::store(&#discriminant, __writer, __at)?;)*
            #(#fields)*
        })
    });
    let message = check_message(model).into_iter();
    quote! {
        fn store(
            &self,
            __writer: &mut #private::Writer,
            __at: ::core::primitive::usize,
        ) -> ::core::result::Result<(), #private::Invalid> {
            match self { #(#arms)* }
            // As in validation, the check runs once the fields have passed theirs.
            #(if !<Self as #reflect>::reflect_check(self) {
                return ::core::result::Result::Err(#private::Invalid::failed_check(#message));
            })*
            ::core::result::Result::Ok(())
        }
    }
}

pub(super) fn validate(model: &Model) -> TokenStream {
    let (private, reflect) = (private(), reflect());
    let refuse = |message: &str| quote!(return ::core::result::Result::Err(__validator.invalid(__this, #message)));
    let fields = |variant: &Variant| {
        let offsets = model.offsets(variant);
        let fields = variant.fields.iter().map(|Field { label, ty, offset, .. }| {
            quote! {
                // SAFETY: the field lies within the value, which the caller vouches for.
                unsafe { <#ty as #reflect>::validate(__this.byte_add(#offset).cast(), __validator) }
                    .map_err(|__invalid| __invalid.in_field(#label))?;
            }
        });
        quote!({ #offsets #(#fields)* })
    };
    let fields = if model.skips_a_field() {
        refuse("a type with a skipped field cannot be read in place")
    } else if let Some(tag) = &model.tag {
        let discriminants = model.variants.iter().map(|variant| &variant.discriminant);
        let (variants, unknown) =
            (model.variants.iter().map(fields), refuse("an enum has no such variant"));
        quote! {
            const { ::core::assert!(::core::mem::size_of::<Self>() >= ::core::mem::size_of::<#tag>()) };
            // SAFETY: the value starts with its tag.
            match unsafe { *__this.cast::<#tag>() } {
                #(#discriminants => #variants)*
                _ => #unknown,
            }
        }
    } else {
        fields(&model.variants[0])
    };
    let failure = check_message(model).map(|message| refuse(&message)).into_iter();
    quote! {
        #[inline]
        unsafe fn validate(
            __this: *const Self,
            __validator: &mut #private::Validator,
        ) -> ::core::result::Result<(), #private::Invalid> {
            #fields;
            // SAFETY: every field is valid.
            #(if !<Self as #reflect>::reflect_check(unsafe { &*__this }) { #failure })*
            ::core::result::Result::Ok(())
        }
    }
}

/// An enum, and a type with a check, keep the trait's answer: no field may be replaced alone.
pub(super) fn has_replaceable_field(model: &Model) -> TokenStream {
    if model.tag.is_some() || model.attributes.check.is_some() {
        return quote!();
    }
    let (private, offsets) = (private(), model.offsets(&model.variants[0]));
    let fields = model.variants[0].stored().map(
        |Field { ty, offset, .. }| quote!(#private::is_replaceable::<#ty>(#offset, __offset, __ty)),
    );
    quote! {
        #[inline]
        fn has_replaceable_field(
            __offset: ::core::primitive::usize,
            __ty: ::core::any::TypeId,
        ) -> ::core::primitive::bool {
            #offsets
            false #(|| #fields)*
        }
    }
}
