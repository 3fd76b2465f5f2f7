//! The type that derives `Reflect`, in one form for structs and enums: a struct has one variant.

use crate::attributes::{MemberAttributes, TypeAttributes, check_aliases};
use crate::fields::FieldList;
use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::ext::IdentExt;
use syn::{Data, DeriveInput, Error, Fields, Ident, LitStr, Member, Result, Type};

pub(super) struct Model<'a> {
    /// The type's name, without `r#`.
    pub(super) name: String,
    pub(super) attributes: TypeAttributes,
    pub(super) variants: Vec<Variant<'a>>,
    /// The type of an enum's tag; `None` for a struct.
    pub(super) tag: Option<TokenStream>,
    /// The definitions of the constants that `Variant::discriminant` names.
    pub(super) discriminants: Vec<TokenStream>,
}

pub(super) struct Variant<'a> {
    /// Empty for a struct.
    pub(super) name: String,
    pub(super) aliases: Vec<LitStr>,
    /// `Self` or `Self::Name`.
    pub(super) path: TokenStream,
    pub(super) discriminant: Ident,
    pub(super) list: FieldList<'a>,
    pub(super) fields: Vec<Field<'a>>,
}

pub(super) struct Field<'a> {
    pub(super) name: String,
    /// How an error's path names it: `field`, or `Variant.field`.
    pub(super) label: String,
    pub(super) member: Member,
    pub(super) ty: &'a Type,
    /// What `Variant::pattern` binds it to.
    pub(super) binding: Ident,
    /// The variable that `Model::offsets` puts its offset in.
    pub(super) offset: Ident,
    pub(super) attributes: MemberAttributes,
}

impl<'a> Variant<'a> {
    fn new(name: String, path: TokenStream, position: usize, fields: &'a Fields) -> Result<Self> {
        let list = FieldList::new(fields);
        let field = |(index, field): (usize, &'a syn::Field)| {
            let own_name = &list.names[index];
            Ok(Field {
                name: own_name.clone(),
                label: if name.is_empty() {
                    own_name.clone()
                } else {
                    format!("{name}.{own_name}")
                },
                member: list.members[index].clone(),
                ty: &field.ty,
                binding: list.bindings[index].clone(),
                offset: format_ident!("__offset{index}"),
                attributes: MemberAttributes::of_field(&field.attrs)?,
            })
        };
        let fields = fields.iter().enumerate().map(field).collect::<Result<_>>()?;
        let discriminant = format_ident!("__ROOKSCOPE_DISCRIMINANT{position}");
        let variant = Variant { name, aliases: Vec::new(), path, discriminant, list, fields };
        check_aliases(variant.stored().map(|field| (&*field.name, &*field.attributes.aliases)))?;
        Ok(variant)
    }

    /// The fields that are not skipped.
    pub(super) fn stored(&self) -> impl Iterator<Item = &Field<'a>> + Clone {
        self.fields.iter().filter(|field| !field.attributes.skip)
    }

    /// A pattern that matches the variant, and binds every field.
    pub(super) fn pattern(&self) -> TokenStream {
        let (path, fields) = (&self.path, self.list.pattern());
        quote!(#path #fields)
    }
}

impl<'a> Model<'a> {
    pub(super) fn new(input: &'a DeriveInput) -> Result<Self> {
        let mut model = Model {
            name: input.ident.unraw().to_string(),
            attributes: TypeAttributes::parse(input)?,
            variants: Vec::new(),
            tag: None,
            discriminants: Vec::new(),
        };
        let TypeAttributes { repr_c, repr_transparent, repr_integer, .. } = &model.attributes;
        let refuse = |message| Err(Error::new_spanned(&input.ident, message));
        match &input.data {
            Data::Struct(data) if *repr_c || *repr_transparent => {
                model.variants.push(Variant::new(String::new(), quote!(Self), 0, &data.fields)?)
            }
            Data::Enum(data) if *repr_c || repr_integer.is_some() => model.add_variants(data)?,
            Data::Struct(_) => return refuse("`Reflect` needs a fixed layout: add `#[repr(C)]`"),
            Data::Enum(_) => {
                return refuse("`Reflect` needs a fixed layout: add `#[repr(u8)]` or `#[repr(C)]`");
            }
            Data::Union(_) => return refuse("a union cannot derive `Reflect`"),
        }
        Ok(model)
    }

    fn add_variants(&mut self, data: &'a syn::DataEnum) -> Result<()> {
        // Without an integer `repr`, a discriminant is written as an `isize` and stored as an `i32`.
        let [tag, written_as] = ["i32", "isize"].map(|otherwise| {
            let name = self.attributes.repr_integer.clone().unwrap_or(format_ident!("{otherwise}"));
            quote!(::core::primitive::#name)
        });
        let mut next = quote!(0);
        for (position, source) in data.variants.iter().enumerate() {
            let ident = &source.ident;
            let name = ident.unraw().to_string();
            let mut variant = Variant::new(name, quote!(Self::#ident), position, &source.fields)?;
            variant.aliases = MemberAttributes::of_variant(&source.attrs)?.aliases;
            let constant = &variant.discriminant;
            let value = source.discriminant.as_ref().map_or(next, |(_, value)| quote!(#value));
            self.discriminants.push(quote! {
                const #constant: #tag = {
                    let __value: #written_as = #value;
                    ::core::assert!(__value as #tag as #written_as == __value, "this discriminant needs an integer `repr`");
                    __value as #tag
                };
            });
            next = quote!(#constant as #written_as + 1);
            self.variants.push(variant);
        }
        self.tag = Some(tag);
        check_aliases(self.variants.iter().map(|variant| (&*variant.name, &*variant.aliases)))
    }

    pub(super) fn fields(&self) -> impl Iterator<Item = &Field<'a>> {
        self.variants.iter().flat_map(|variant| &variant.fields)
    }

    pub(super) fn skips_a_field(&self) -> bool {
        self.fields().any(|field| field.attributes.skip)
    }

    /// Statements that put the offset of each of a variant's fields in its `Field::offset`.
    pub(super) fn offsets(&self, variant: &Variant) -> TokenStream {
        let offsets = variant.fields.iter().map(|field| &field.offset);
        let FieldList { members, types, .. } = &variant.list;
        let Some(tag) = &self.tag else {
            return quote!(#(let #offsets = ::core::mem::offset_of!(Self, #members);)*);
        };
        if variant.fields.is_empty() {
            return quote!();
        }
        // With `repr(C)` all variants start at one offset; without it, each follows the tag as it can.
        let aligning = self.fields().filter(|_| self.attributes.repr_c).map(|field| field.ty);
        let cursor = quote!(::rookscope_core::__private::FieldCursor);
        quote! {
            let mut __cursor = #cursor::after::<#tag>(&[#(::core::mem::align_of::<#aligning>()),*]);
            #(let #offsets = #cursor::place::<#types>(&mut __cursor);)*
        }
    }
}
