//! The bytes of a type table.

use super::format::MAX_ALIGN;
use super::types::{Argument, Field, Kind, MAX_NAME_LEN, Type, TypeIndex, TypeTable, Variant};

const MAX_TABLE_SIZE: usize = 64 << 20;

impl TypeTable {
    pub(super) fn encode(&self, out: &mut Vec<u8>) {
        let mut out = Encoder(out);
        out.u32(self.root.0);
        out.list(&self.types, |out, ty| {
            out.text(&ty.name);
            out.list(&ty.arguments, |out, argument| {
                let (is_value, number) = match *argument {
                    Argument::Type(index) => (0, index.0.into()),
                    Argument::Value(value) => (1, value as u64),
                };
                out.0.push(is_value);
                out.u64(number);
            });
            out.u64(ty.size);
            out.u32(ty.align);
            out.kind(&ty.kind);
        });
    }

    pub(super) fn decode(bytes: &[u8]) -> Result<TypeTable, &'static str> {
        if bytes.len() > MAX_TABLE_SIZE {
            return Err("there are more than 64 MiB");
        }
        let mut input = Decoder(bytes);
        let table = TypeTable { root: input.index()?, types: input.list(Decoder::ty)? };
        let in_table =
            |index: TypeIndex| table.types.get(index.0 as usize).ok_or("a type is missing");
        in_table(table.root)?;
        for (position, ty) in table.types.iter().enumerate() {
            let fields_fit = |fields: &[Field]| {
                fields.iter().try_for_each(|field| {
                    match in_table(field.ty)?.size.checked_add(field.offset) {
                        Some(end) if end <= ty.size => Ok(()),
                        _ => Err("a field lies outside its type"),
                    }
                })
            };
            if ty.arguments.iter().any(|argument| matches!(argument, Argument::Type(index) if index.0 as usize >= position)) {
                return Err("a type comes before its argument");
            }
            let size_is_possible = match (&ty.kind, &ty.arguments[..]) {
                (Kind::Unsigned | Kind::Signed, _) => matches!(ty.size, 1 | 2 | 4 | 8 | 16),
                (Kind::Float, _) => matches!(ty.size, 4 | 8),
                (Kind::Bool, _) => ty.size == 1,
                (Kind::Char, _) => ty.size == 4,
                (Kind::Array, &[Argument::Type(element), Argument::Value(len)]) => {
                    table[element].size.checked_mul(len as u64) == Some(ty.size)
                }
                (Kind::Array, _) => false,
                (Kind::Struct(fields), _) => fields_fit(fields).map(|()| true)?,
                (Kind::Enum { tag, variants }, _) => {
                    variants.iter().try_for_each(|variant| fields_fit(&variant.fields))?;
                    let tag = in_table(*tag)?;
                    matches!(tag.kind, Kind::Unsigned | Kind::Signed) && tag.size <= ty.size.min(8)
                }
            };
            if !size_is_possible || !ty.align.is_power_of_two() || ty.align as usize > MAX_ALIGN {
                return Err("a type has an impossible size or alignment");
            }
        }
        Ok(table)
    }
}

struct Encoder<'a>(&'a mut Vec<u8>);

impl Encoder<'_> {
    fn u32(&mut self, value: u32) {
        self.0.extend(value.to_le_bytes());
    }

    fn u64(&mut self, value: u64) {
        self.0.extend(value.to_le_bytes());
    }

    fn text(&mut self, text: &str) {
        self.u32(text.len() as u32);
        self.0.extend(text.as_bytes());
    }

    fn list<T>(&mut self, items: &[T], mut item: impl FnMut(&mut Self, &T)) {
        self.u32(items.len() as u32);
        items.iter().for_each(|value| item(self, value));
    }

    fn fields(&mut self, fields: &[Field]) {
        self.list(fields, |out, field| {
            out.text(&field.name);
            out.u64(field.offset);
            out.u32(field.ty.0);
        });
    }

    fn kind(&mut self, kind: &Kind) {
        match kind {
            Kind::Unsigned => self.0.push(0),
            Kind::Signed => self.0.push(1),
            Kind::Float => self.0.push(2),
            Kind::Bool => self.0.push(3),
            Kind::Char => self.0.push(4),
            Kind::Array => self.0.push(5),
            Kind::Struct(fields) => {
                self.0.push(6);
                self.fields(fields);
            }
            Kind::Enum { tag, variants } => {
                self.0.push(7);
                self.u32(tag.0);
                self.list(variants, |out, variant| {
                    out.text(&variant.name);
                    out.u64(variant.discriminant as u64);
                    out.fields(&variant.fields);
                });
            }
        }
    }
}

struct Decoder<'a>(&'a [u8]);

type Decoded<T> = Result<T, &'static str>;

const ENDS_EARLY: &str = "an entry runs past the end";

impl Decoder<'_> {
    fn bytes<const N: usize>(&mut self) -> Decoded<[u8; N]> {
        let (bytes, rest) = self.0.split_first_chunk().ok_or(ENDS_EARLY)?;
        self.0 = rest;
        Ok(*bytes)
    }

    fn u32(&mut self) -> Decoded<u32> {
        self.bytes().map(u32::from_le_bytes)
    }

    fn u64(&mut self) -> Decoded<u64> {
        self.bytes().map(u64::from_le_bytes)
    }

    fn index(&mut self) -> Decoded<TypeIndex> {
        self.u32().map(TypeIndex)
    }

    fn text(&mut self) -> Decoded<String> {
        let len = self.u32()? as usize;
        let bytes = self.0.split_off(..len).ok_or(ENDS_EARLY)?;
        if len > MAX_NAME_LEN {
            return Err("a name is too long");
        }
        let text = str::from_utf8(bytes).ok().filter(|text| !text.contains(char::is_control));
        text.map(String::from).ok_or("a name is not plain text")
    }

    /// Nothing is reserved from the stored count, so a wrong one only runs into the end of the input.
    fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Decoded<T>) -> Decoded<Vec<T>> {
        (0..self.u32()?).map(|_| item(self)).collect()
    }

    fn fields(&mut self) -> Decoded<Vec<Field>> {
        self.list(|input| {
            Ok(Field { name: input.text()?, offset: input.u64()?, ty: input.index()? })
        })
    }

    fn argument(&mut self) -> Decoded<Argument> {
        match (self.bytes()?, self.u64()?) {
            ([0], index @ ..=0xFFFF_FFFF) => Ok(Argument::Type(TypeIndex(index as u32))),
            ([1], value) => Ok(Argument::Value(value as i64)),
            _ => Err("an argument is of no known kind"),
        }
    }

    fn variant(&mut self) -> Decoded<Variant> {
        Ok(Variant { name: self.text()?, discriminant: self.u64()? as i64, fields: self.fields()? })
    }

    fn ty(&mut self) -> Decoded<Type> {
        let (name, arguments) = (self.text()?, self.list(Self::argument)?);
        let (size, align) = (self.u64()?, self.u32()?);
        let kind = match self.bytes()? {
            [0] => Kind::Unsigned,
            [1] => Kind::Signed,
            [2] => Kind::Float,
            [3] => Kind::Bool,
            [4] => Kind::Char,
            [5] => Kind::Array,
            [6] => Kind::Struct(self.fields()?),
            [7] => Kind::Enum { tag: self.index()?, variants: self.list(Self::variant)? },
            _ => return Err("a type is of no known kind"),
        };
        Ok(Type { name, arguments, size, align, kind })
    }
}
