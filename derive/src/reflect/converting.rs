//! The items of `Reflect` with which `image::read` builds a value from another version of its type.

use super::in_place::check_message;
use super::model::{Field, Model, Variant};
use super::{private, reflect};
use proc_macro2::TokenStream;
use quote::{format_ident, quote};

/// The type's `Rules`, unless its attributes give none.
pub(super) fn rules(model: &Model) -> Option<TokenStream> {
    let private = private();
    let mut members = Vec::new();
    for variant in &model.variants {
        let fields = variant.stored().map(|Field { name, attributes, .. }| {
            (&**name, &attributes.aliases, attributes.default)
        });
        for (field, aliases, has_default) in fields.chain([("", &variant.aliases, false)]) {
            let variant = &variant.name;
            members.extend((has_default || !aliases.is_empty()).then(|| {
                quote!(#private::MemberRule {
                    variant: #variant,
                    field: #field,
                    aliases: &[#(#aliases),*],
                    has_default: #has_default,
                })
            }));
        }
    }
    let (exact, skips) = (&model.attributes.exact, model.skips_a_field());
    (skips || !exact.is_empty() || !members.is_empty()).then(|| {
        quote!(&#private::Rules {
            members: &[#(#members),*],
            exact_arguments: &[#(#exact),*],
            skips_a_field: #skips,
        })
    })
}

pub(super) fn needs_default_trait(Field { attributes, .. }: &Field) -> bool {
    (attributes.skip || attributes.default) && attributes.default_function.is_none()
}

/// An expression that builds the variant from the stored fields at `__source`.
fn construct(variant: &Variant) -> TokenStream {
    let mut positions = 0usize..;
    let fields = variant.fields.iter().map(|Field { member, ty, label, attributes, .. }| {
        let default = (attributes.default_function.as_ref())
            .map_or(quote!(<#ty as ::core::default::Default>::default), |make| quote!(#make));
        let default = quote!({ let __default: fn() -> #ty = #default; __default });
        if attributes.skip {
            return quote!(#member: (#default)());
        }
        let position = positions.next();
        if attributes.default {
            quote!(#member: __reader.field_or::<#ty>(__source, #position, #label, #default)?)
        } else {
            quote!(#member: __reader.field::<#ty>(__source, #position, #label)?)
        }
    });
    let path = &variant.path;
    quote!(#path { #(#fields),* })
}

pub(super) fn read(model: &Model) -> TokenStream {
    let (private, reflect) = (private(), reflect());
    let value = if model.tag.is_some() {
        let (positions, variants) = (0..model.variants.len(), model.variants.iter().map(construct));
        quote! {
            match __reader.variant(__source)? {
                #((#positions, __source) => #variants,)*
                _ => ::core::unreachable!(),
            }
        }
    } else {
        construct(&model.variants[0])
    };
    // The type's own `Drop` may rely on what the check guards, so only the fields are dropped.
    let check = check_message(model).map(|message| {
        let drop_fields = model.variants.iter().map(|variant| {
            let (pattern, bindings) = (variant.pattern(), &variant.list.bindings);
            // SAFETY: the value is not used again.
            quote!(#pattern => { #(unsafe { ::core::ptr::drop_in_place(#bindings) };)* })
        });
        quote! {
            let mut __value = ::core::mem::ManuallyDrop::new(__value);
            if !<Self as #reflect>::reflect_check(&*__value) {
                match &mut *__value { #(#drop_fields)* }
                return ::core::result::Result::Err(#private::Invalid::failed_check(#message));
            }
            let __value = ::core::mem::ManuallyDrop::into_inner(__value);
        }
    });
    quote! {
        #[inline]
        fn reflect_read(
            __reader: &mut #private::Reader<'_>,
            __source: #private::Source,
        ) -> ::core::result::Result<Self, #private::Invalid> {
            let __value = #value;
            #check
            ::core::result::Result::Ok(__value)
        }
    }
}

/// Uses the type's `StableHash` if the bounds in scope prove that it has one. If they do not and
/// that trait is derived, it does what the derive does.
pub(super) fn hash(model: &Model) -> TokenStream {
    let (private, reflect) = (private(), reflect());
    let arms = model.variants.iter().zip(0u64..).map(|(variant, position)| {
        let (pattern, position) = (variant.pattern(), model.tag.iter().map(|_| position));
        let fields = variant.stored().map(|field| &field.binding);
        quote!(#pattern => {
            #(::rookscope_core::StableHasher::write_u64(__hasher, #position);)*
            #(#reflect::reflect_hash(#fields, __hasher)?;)*
        })
    });
    let skips = model.skips_a_field();
    quote! {
        #[inline]
        fn reflect_hash(
            __key: &Self,
            __hasher: &mut ::rookscope_core::StableHasher,
        ) -> ::core::option::Option<()> {
            use #private::LacksTrait as _;
            match <#private::TraitsOf<Self>>::HASH {
                ::core::option::Option::Some(__hash) => __hash(__key, __hasher),
                _ if <#private::TraitsOf<Self>>::HASHES_ITS_FIELDS && !#skips => match __key { #(#arms)* },
                _ => return ::core::option::Option::None,
            }
            ::core::option::Option::Some(())
        }
    }
}

/// Uses the type's `PartialEq` if the bounds in scope prove that it has one, and else its fields.
pub(super) fn equality(model: &Model) -> TokenStream {
    let (private, reflect) = (private(), reflect());
    let arms = model.variants.iter().map(|variant| {
        let (pattern, path) = (variant.pattern(), &variant.path);
        let members = variant.stored().map(|field| &field.member);
        let left = variant.stored().map(|field| &field.binding);
        let right: Vec<_> = left.clone().map(|left| format_ident!("{left}_right")).collect();
        quote!((#pattern, #path { #(#members: #right,)* .. }) => {
            true #(&& #reflect::reflect_eq(#left, #right))*
        })
    });
    quote! {
        #[inline]
        fn reflect_eq(__left: &Self, __right: &Self) -> ::core::primitive::bool {
            use #private::LacksTrait as _;
            match <#private::TraitsOf<Self>>::EQUALS {
                ::core::option::Option::Some(__equals) => __equals(__left, __right),
                _ => match (__left, __right) { #(#arms)* _ => false },
            }
        }
    }
}
