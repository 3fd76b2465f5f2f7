//! String literals, and the built-in functions that read strings.

use rookscope_memory::ByteOrder;
use rookscope_schema::{Expr, ExprKind, Style};
use rookscope_symbols::TypeId;

use super::{BindResult, Binder, TypedExpr};
use crate::base::Failure;
use crate::bound::{Function, NodeId, Op};
use crate::memory::Scratch;

impl Binder<'_> {
    /// A literal, in the encoding that has code units of the type `unit`.
    pub(super) fn string(&mut self, text: &str, unit: &str) -> TypedExpr {
        let unit = self.primitive(unit);
        let size = usize::from(self.info(unit).width());
        let units: Vec<u32> = match size {
            2 => text.encode_utf16().map(u32::from).collect(),
            4 => text.chars().map(u32::from).collect(),
            _ => text.bytes().map(u32::from).collect(),
        };
        let mut bytes = Vec::new();
        for unit in units.iter().chain(&[0]) {
            match self.memory.arch.byte_order {
                ByteOrder::Little => bytes.extend(&unit.to_le_bytes()[..size]),
                ByteOrder::Big => bytes.extend(&unit.to_be_bytes()[4 - size..]),
            }
        }
        let ty = self.symbols.array_of(unit, units.len() as u64 + 1);
        let failure = Failure::error("this reads past the end of a string literal");
        let address = self.memory.add_scratch(Scratch { bytes, missing: Vec::new(), failure });
        TypedExpr::stored(ty, self.code.constant(address))
    }

    /// `wchar_t` has 16 bits on Windows, so a Natvis file calls every wide string UTF-16. Where it
    /// has 32, the same string is UTF-32.
    pub(super) fn encoding_of(
        &mut self,
        typed: TypedExpr,
        written: Option<Style>,
    ) -> Option<Style> {
        let is_wide = written == Some(Style::Utf16)
            && !typed.has_16_bit_units
            && self.pointer(typed).is_ok_and(|(_, unit)| self.info(unit).unit_size() == Some(4));
        if is_wide { Some(Style::Utf32) } else { written }
    }

    /// Whether this points at, or is an array of, 16-bit integers.
    pub(super) fn has_16_bit_units(&mut self, typed: TypedExpr) -> bool {
        !self.info(typed.ty).is_record()
            && self
                .pointer(typed)
                .is_ok_and(|(_, it)| self.is_integer(it) && self.info(it).width() == 2)
    }

    /// `strlen`, `wcscmp`, `memchr` and the like.
    pub(super) fn string_function(&mut self, name: &str, arguments: &[Expr]) -> BindResult {
        let Some((first, rest)) = arguments.split_first() else {
            return self.fail(format!("unknown function '{name}'"));
        };
        let strings = if name.ends_with("cmp") || name.ends_with("str") { 2 } else { 1 };
        let unit_size = self.unit_size(name, &arguments[..strings.min(arguments.len())])?;
        let (start, unit) = self.text_argument(first, unit_size)?;
        let (second, limit) = match rest {
            [other, limit @ ..] if strings == 2 => (self.text_argument(other, unit_size)?.0, limit),
            [wanted, limit @ ..] if name.ends_with("chr") => (self.integer(wanted)?, limit),
            limit => (start, limit),
        };
        let limit = match limit.first() {
            Some(limit) => self.integer(limit)?,
            None => self.code.constant(u64::MAX),
        };
        let symbols = self.symbols;
        let found = match self.info(unit).width() == unit_size {
            true => symbols.pointer_to(unit),
            false => symbols.pointer_to(self.primitive(unit_name(unit_size))),
        };
        let (function, ty) = match name {
            _ if name.ends_with("len") => {
                (Function::Length { unit_size }, self.primitive("size_t"))
            }
            _ if name.ends_with("cmp") => {
                let ignores_case = name.ends_with("icmp");
                (Function::Compare { unit_size, ignores_case }, self.primitive("int"))
            }
            _ if name.ends_with("chr") => {
                (Function::FindUnit { unit_size, ends_at_nul: !name.contains("mem") }, found)
            }
            _ => (Function::FindText { unit_size }, found),
        };
        Ok(TypedExpr::computed(ty, self.code.add(Op::Call(function, [start, second, limit]))))
    }

    /// A wide function reads units of the size that its first string from the program has.
    fn unit_size(&mut self, function: &str, strings: &[Expr]) -> BindResult<u8> {
        if !function.starts_with('w') {
            return Ok(1);
        }
        for string in strings.iter().filter(|it| literal_text(it).is_none()) {
            let typed = self.expr(string)?;
            if typed.has_16_bit_units {
                return Ok(2);
            }
            if let Ok((_, unit)) = self.pointer(typed)
                && let size @ (2 | 4) = self.info(unit).width()
            {
                return Ok(size);
            }
        }
        Ok(self.info(self.primitive("wchar_t")).width())
    }

    /// A literal takes the encoding of the string that it is compared with.
    fn text_argument(&mut self, string: &Expr, unit_size: u8) -> BindResult<(NodeId, TypeId)> {
        if let Some(text) = literal_text(string) {
            let literal = self.string(text, unit_name(unit_size));
            return self.pointer(literal);
        }
        self.then(string, |binder, typed| match binder.is_integer(typed.ty) {
            true => Ok((binder.scalar(typed)?.node, TypeId::VOID)),
            false => binder.pointer(typed),
        })
    }
}

fn literal_text(expr: &Expr) -> Option<&str> {
    match &expr.kind {
        ExprKind::String(text) | ExprKind::WideString { text, .. } => Some(text),
        _ => None,
    }
}

fn unit_name(size: u8) -> &'static str {
    match size {
        2 => "char16_t",
        4 => "char32_t",
        _ => "char",
    }
}
