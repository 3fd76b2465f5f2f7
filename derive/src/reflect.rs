use crate::shape::{FieldList, bounded};
use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::ext::IdentExt;
use syn::{Data, DataEnum, DeriveInput, Error, Expr, GenericParam, Ident, Result};

#[derive(Default)]
struct Attributes {
    c: bool,
    transparent: bool,
    integer: Option<Ident>,
    check: Option<Expr>,
}

/// The parts of the implementation that differ between structs and enums.
struct Bodies {
    /// Items that the other parts refer to.
    prelude: TokenStream,
    plain: TokenStream,
    kind: TokenStream,
    store: TokenStream,
    validate: TokenStream,
    has_free_field: TokenStream,
}

fn attributes(input: &DeriveInput) -> Result<Attributes> {
    let mut found = Attributes::default();
    for attribute in &input.attrs {
        if attribute.path().is_ident("repr") {
            attribute.parse_nested_meta(|meta| {
                let word = meta.path.require_ident()?;
                match word.to_string().as_str() {
                    "C" => found.c = true,
                    "transparent" => found.transparent = true,
                    "u8" | "u16" | "u32" | "u64" | "i8" | "i16" | "i32" | "i64" => {
                        found.integer = Some(word.clone())
                    }
                    "align" => drop(meta.input.parse::<proc_macro2::Group>()?),
                    other => {
                        return Err(
                            meta.error(format!("`Reflect` does not support `repr({other})`"))
                        );
                    }
                }
                Ok(())
            })?;
        } else if attribute.path().is_ident("reflect") {
            attribute.parse_nested_meta(|meta| {
                if !meta.path.is_ident("check") {
                    return Err(meta.error("expected `check = FUNCTION`"));
                }
                found.check = Some(meta.value()?.parse()?);
                Ok(())
            })?;
        }
    }
    Ok(found)
}

fn struct_bodies(fields: &FieldList) -> Bodies {
    let FieldList { members, names, types, .. } = fields;
    let offsets: Vec<_> =
        members.iter().map(|member| quote!(::core::mem::offset_of!(Self, #member))).collect();
    let no_padding = fields.fill_self();
    Bodies {
        prelude: quote!(),
        plain: quote!(#no_padding #(&& <#types as __Reflect>::PLAIN)*),
        kind: quote!(__private::Kind::Struct(
            ::std::vec![#(__types.field::<#types>(#names, #offsets)),*]
        )),
        store: quote!(#(__Reflect::store(&self.#members, __writer, __at + #offsets);)*),
        validate: quote! {#(
            <#types as __Reflect>::validate(&raw const (*__this).#members, __validator)
                .map_err(|invalid| invalid.in_field(#names))?;
        )*},
        has_free_field: quote!(false #(|| __private::is_free_field::<#types>(#offsets, __offset, __ty))*),
    }
}

fn enum_bodies(data: &DataEnum, attributes: &Attributes) -> Bodies {
    let tag = attributes.integer.clone().unwrap_or_else(|| format_ident!("i32"));
    // With `repr(C)` all variants start at one offset; without it, each follows the tag as it can.
    let aligning =
        data.variants.iter().flat_map(|variant| &variant.fields).filter(|_| attributes.c);
    let aligning = aligning.map(|field| &field.ty);
    let cursor = quote! {
        let mut __cursor = __private::FieldCursor::after::<#tag>(&[#(::core::mem::align_of::<#aligning>()),*]);
    };

    let (mut prelude, mut kinds, mut stores, mut validations) = (vec![], vec![], vec![], vec![]);
    let mut next = quote!(0);
    for (position, variant) in data.variants.iter().enumerate() {
        let (ident, name) = (&variant.ident, variant.ident.unraw().to_string());
        let constant = format_ident!("__DISCRIMINANT{position}");
        let value = variant.discriminant.as_ref().map_or(next, |(_, value)| quote!(#value));
        // Without an integer `repr`, a discriminant is written as an `isize`.
        let written_as = attributes.integer.clone().unwrap_or_else(|| format_ident!("isize"));
        prelude.push(quote! {
            const #constant: #tag = {
                let value: #written_as = #value;
                ::core::assert!(value as #tag as #written_as == value, "this discriminant needs an integer `repr`");
                value as #tag
            };
        });
        next = quote!(#constant as #written_as + 1);

        let fields = FieldList::new(&variant.fields);
        let (pattern, FieldList { names, types, bindings, .. }) = (fields.pattern(), &fields);
        kinds.push(quote! {
            __private::Variant {
                name: #name.into(),
                discriminant: #constant as i64,
                fields: ::std::vec![#(__types.field::<#types>(#names, __cursor.place::<#types>())),*],
            }
        });
        stores.push(quote! {
            Self::#ident #pattern => {
                __Reflect::store(&#constant, __writer, __at);
                #(__Reflect::store(#bindings, __writer, __at + __cursor.place::<#types>());)*
            }
        });
        validations.push(quote! {
            #constant => {#(
                <#types as __Reflect>::validate(__this.byte_add(__cursor.place::<#types>()).cast(), __validator)
                    .map_err(|invalid| invalid.in_field(#names).in_field(#name))?;
            )*}
        });
    }
    Bodies {
        prelude: quote!(#(#prelude)*),
        plain: quote!(false),
        kind: quote! {
            __private::Kind::Enum {
                tag: <#tag as __Reflect>::describe(__types),
                variants: ::std::vec![#({ #cursor #kinds }),*],
            }
        },
        store: quote!(#cursor match self { #(#stores)* }),
        validate: quote! {
            const { ::core::assert!(::core::mem::size_of::<Self>() >= ::core::mem::size_of::<#tag>()) };
            #cursor
            match *__this.cast::<#tag>() {
                #(#validations)*
                _ => return ::core::result::Result::Err(__validator.invalid(__this, "an enum has no such variant")),
            }
        },
        has_free_field: quote!(false),
    }
}

pub(crate) fn derive(input: &DeriveInput) -> Result<TokenStream> {
    let attributes = attributes(input)?;
    let name = &input.ident;
    let refuse = |message| Err(Error::new_spanned(name, message));
    let Bodies { prelude, plain, kind, store, validate, has_free_field } = match &input.data {
        Data::Struct(data) if attributes.c || attributes.transparent => {
            struct_bodies(&FieldList::new(&data.fields))
        }
        Data::Enum(data) if attributes.c || attributes.integer.is_some() => {
            enum_bodies(data, &attributes)
        }
        Data::Struct(_) => return refuse("`Reflect` needs a fixed layout: add `#[repr(C)]`"),
        Data::Enum(_) => {
            return refuse("`Reflect` needs a fixed layout: add `#[repr(u8)]` or `#[repr(C)]`");
        }
        Data::Union(_) => return refuse("a union cannot derive `Reflect`"),
    };
    let described = input.generics.params.iter().map(|parameter| match parameter {
        GenericParam::Type(syn::TypeParam { ident, .. }) => {
            Ok(quote!(__private::Argument::Type(<#ident as __Reflect>::describe(__types))))
        }
        GenericParam::Const(syn::ConstParam { ident, .. }) => {
            Ok(quote!(__private::Argument::Value(#ident as i64)))
        }
        GenericParam::Lifetime(lifetime) => {
            Err(Error::new_spanned(lifetime, "a type in an image cannot borrow"))
        }
    });
    let described = described.collect::<Result<Vec<_>>>()?;

    let unchecked = attributes.check.is_none();
    let check = attributes.check.iter();
    let base_name = name.unraw().to_string();
    let generics = bounded(input, &quote!(__Reflect));
    let (parameters, arguments, conditions) = generics.split_for_impl();
    Ok(quote! {
        #[allow(unused, unreachable_patterns, clippy::all, clippy::pedantic)]
        const _: () = {
            use ::rookscope_core::{__private, Reflect as __Reflect};
            #prelude

            // SAFETY: the `repr` fixes the layout, and every field is stored and validated.
            #[automatically_derived]
            unsafe impl #parameters __Reflect for #name #arguments #conditions {
                const PLAIN: bool = #unchecked && #plain;

                fn describe(__types: &mut __private::TypeTableBuilder) -> __private::TypeIndex {
                    let arguments = ::std::vec![#(#described),*];
                    let name = ::core::concat!(::core::module_path!(), "::", #base_name);
                    __types.add::<Self>(name, arguments, |__types| #kind)
                }

                fn store(&self, __writer: &mut __private::Writer, __at: usize) {
                    #store
                }

                #[inline]
                unsafe fn validate(
                    __this: *const Self,
                    __validator: &mut __private::Validator,
                ) -> ::core::result::Result<(), __private::Invalid> {
                    // SAFETY: the fields lie within the value, which the caller vouches for.
                    unsafe { #validate }
                    #(
                        let check: fn(&Self) -> bool = #check;
                        // SAFETY: every field is valid.
                        if !check(unsafe { &*__this }) {
                            let message = ::core::concat!("a `", #base_name, "` fails its check");
                            return ::core::result::Result::Err(__validator.invalid(__this, message));
                        }
                    )*
                    ::core::result::Result::Ok(())
                }

                fn has_free_field(__offset: usize, __ty: ::core::any::TypeId) -> bool {
                    #unchecked && (#has_free_field)
                }
            }
        };
    })
}
