//! Type names and patterns, as people and as g++, clang, MSVC and rustc spell them.

use super::cursor::{Parsed, Parser};
use crate::pattern::ANONYMOUS_NAMESPACE;
use crate::{ExprKind, TypeName};

const FUNDAMENTAL_WORDS: &[&str] = &[
    "void",
    "bool",
    "char",
    "wchar_t",
    "char8_t",
    "char16_t",
    "char32_t",
    "short",
    "int",
    "long",
    "signed",
    "unsigned",
    "float",
    "double",
    "__int8",
    "__int16",
    "__int32",
    "__int64",
    "__int128",
    "__wchar_t",
];
const IGNORED_PREFIXES: &[&str] = &["struct", "class", "union", "enum", "typename"];
const IGNORED_QUALIFIERS: &[&str] = &[
    "volatile",
    "__restrict",
    "__restrict__",
    "__ptr64",
    "__unaligned",
    "__cdecl",
    "__stdcall",
    "__fastcall",
    "noexcept",
];

/// Whether a name starts with one of C++'s type keywords.
pub(crate) fn is_fundamental(name: &str) -> bool {
    FUNDAMENTAL_WORDS.contains(&name.split(' ').next().unwrap_or(""))
}

pub(super) fn is_qualifier(word: &str) -> bool {
    word == "const" || IGNORED_QUALIFIERS.contains(&word)
}

fn generic(name: &str, arguments: Vec<TypeName>) -> TypeName {
    TypeName::Named { scope: None, name: name.to_owned(), arguments: Some(arguments) }
}

fn constant(name: TypeName) -> TypeName {
    if matches!(name, TypeName::Const(_)) { name } else { TypeName::Const(Box::new(name)) }
}

fn depth(name: &TypeName) -> usize {
    1 + name.parts().into_iter().map(depth).max().unwrap_or(0)
}

impl Parser<'_> {
    /// A C++ or Rust type, or a wildcard.
    pub(super) fn any_type(&mut self) -> Parsed<TypeName> {
        self.nested(|parser| parser.rust_type()?.map_or_else(|| parser.declared_type(true), Ok))
    }

    /// A type as a cast or `sizeof` takes it.
    pub(super) fn cast_type(&mut self) -> Parsed<TypeName> {
        self.nested(|parser| parser.declared_type(false))
    }

    fn declared_type(&mut self, in_pattern: bool) -> Parsed<TypeName> {
        let mut is_const = self.qualifiers();
        if IGNORED_PREFIXES.contains(&self.word()) && !self.after_word().starts_with([')', ',']) {
            self.advance(self.word().len());
        }
        let name = if is_fundamental(self.word()) {
            self.fundamental(&mut is_const)
        } else {
            self.path(in_pattern)?
        };
        let name = self.declarator(if is_const { constant(name) } else { name }, in_pattern)?;
        self.check_depth(depth(&name))?;
        Ok(name)
    }

    /// Skips qualifiers, and says whether `const` was among them.
    fn qualifiers(&mut self) -> bool {
        let mut is_const = false;
        while is_qualifier(self.word()) {
            is_const |= self.word() == "const";
            self.advance(self.word().len());
        }
        is_const
    }

    fn fundamental(&mut self, is_const: &mut bool) -> TypeName {
        let mut words = Vec::new();
        while is_fundamental(self.word()) {
            words.push(self.word());
            self.advance(self.word().len());
            *is_const |= self.qualifiers();
        }
        let has = |word| words.contains(&word);
        let longs = words.iter().filter(|word| **word == "long").count();
        let base = match () {
            () if has("char") || has("__int8") => "char",
            () if has("short") || has("__int16") => "short",
            () if has("double") && longs > 0 => "long double",
            () if has("__int64") || longs > 1 => "long long",
            () if longs == 1 => "long",
            () if has("__int128") => "__int128",
            () if has("__wchar_t") => "wchar_t",
            () if has("signed") || has("unsigned") || has("__int32") => "int",
            () => words[0],
        };
        TypeName::plain(match () {
            () if has("unsigned") => format!("unsigned {base}"),
            () if has("signed") && base == "char" => "signed char".to_owned(),
            () => base.to_owned(),
        })
    }

    /// The `*`, `&`, `[n]` and `(parameters)` after a name.
    fn declarator(&mut self, name: TypeName, in_pattern: bool) -> Parsed<TypeName> {
        let name = self.indirections(name)?;
        let inner_start = self.at;
        let inner = self.attempt(|parser| {
            parser.expect("(")?;
            let is_pointer = parser.indirections(TypeName::Wildcard)? != TypeName::Wildcard;
            parser.expect(")")?;
            if is_pointer && (parser.sees("[") || parser.sees("(")) {
                Ok(())
            } else {
                Err(parser.expected("'['"))
            }
        });
        let mut name = if (in_pattern || inner.is_some()) && self.eat("(") {
            let mut parameters = self.list(")", Self::any_type)?;
            parameters.retain(|parameter| parameter.as_plain() != Some("void"));
            self.qualifiers();
            TypeName::Function { result: Box::new(name), parameters }
        } else {
            self.array_bounds(name)?
        };
        if inner.is_some() {
            // In `int (*)[4]` the parenthesised part applies last.
            let end = std::mem::replace(&mut self.at, inner_start);
            self.expect("(")?;
            name = self.indirections(name)?;
            self.at = end;
        }
        Ok(name)
    }

    fn indirections(&mut self, mut name: TypeName) -> Parsed<TypeName> {
        for depth in 0.. {
            self.check_depth(depth)?;
            if self.qualifiers() {
                name = constant(name);
            }
            if self.eat("*") {
                name = TypeName::Pointer(Box::new(name));
            } else if self.eat("&&") || self.eat("&") {
                // References collapse, as in C++. Two would print as `&&`, which is one.
                if !matches!(name, TypeName::Reference(_)) {
                    name = TypeName::Reference(Box::new(name));
                }
            } else {
                break;
            }
        }
        Ok(name)
    }

    fn array_bounds(&mut self, element: TypeName) -> Parsed<TypeName> {
        if !self.eat("[") {
            return Ok(element);
        }
        let length = if self.sees("]") { None } else { Some(Box::new(self.argument()?)) };
        self.expect("]")?;
        let element = Box::new(self.nested(|parser| parser.array_bounds(element))?);
        Ok(TypeName::Array { element, length })
    }

    /// `a::b<c>::d`, which may start with a capture or `decltype`.
    fn path(&mut self, in_pattern: bool) -> Parsed<TypeName> {
        self.eat("::");
        let mut name = if self.sees("$") {
            TypeName::Capture(self.capture()?)
        } else if in_pattern && self.eat("*") {
            TypeName::Wildcard
        } else if self.word() == "decltype" {
            self.decltype()?
        } else {
            self.segment(None)?
        };
        while self.eat("::") {
            self.eat_word("template");
            name = self.segment(Some(name))?;
            self.check_depth(depth(&name))?;
        }
        Ok(name)
    }

    pub(super) fn capture(&mut self) -> Parsed<String> {
        self.expect("$")?;
        self.identifier("a name after '$'")
    }

    pub(super) fn decltype(&mut self) -> Parsed<TypeName> {
        self.expect("decltype")?;
        self.expect("(")?;
        let value = self.expression()?;
        self.expect(")")?;
        Ok(TypeName::Decltype(Box::new(value)))
    }

    fn segment(&mut self, scope: Option<TypeName>) -> Parsed<TypeName> {
        let name = self.segment_name()?;
        let arguments = if self.sees("<") { Some(self.template_arguments()?) } else { None };
        self.skip_signature();
        Ok(TypeName::Named { scope: scope.map(Box::new), name, arguments })
    }

    pub(super) fn segment_name(&mut self) -> Parsed<String> {
        let anonymous =
            [ANONYMOUS_NAMESPACE, "`anonymous namespace'", "`anonymous-namespace'", "{anonymous}"];
        if anonymous.iter().any(|spelling| self.eat(spelling)) {
            return Ok(ANONYMOUS_NAMESPACE.to_owned());
        }
        // rustc's `{impl#0}` and `{closure_env#1}`.
        if self.in_debug_name
            && self.sees("{")
            && let Some(end) = self.rest().find('}')
        {
            let name = self.rest()[..=end].to_owned();
            self.advance(end + 1);
            return Ok(name);
        }
        let name = self.identifier("a type name")?;
        while self.sees("[abi:") {
            self.advance(self.rest().find(']').map_or(1, |end| end + 1));
        }
        Ok(name)
    }

    /// In a compiler's `f(int) const::Local`, skips what is between the function's name and `::`.
    fn skip_signature(&mut self) {
        if self.in_debug_name && self.sees("(") && !self.sees(ANONYMOUS_NAMESPACE) {
            self.attempt(|parser| {
                parser.expect("(")?;
                parser.list(")", Self::any_type)?;
                parser.qualifiers();
                if parser.sees("::") { Ok(()) } else { Err(parser.expected("'::'")) }
            });
        }
    }

    pub(super) fn template_arguments(&mut self) -> Parsed<Vec<TypeName>> {
        self.expect("<")?;
        self.list(">", |parser| {
            if !parser.in_debug_name {
                return parser.argument();
            }
            let understood = parser.attempt(|parser| {
                let argument = parser.argument()?;
                if parser.sees(",") || parser.sees(">") {
                    Ok(argument)
                } else {
                    Err(parser.expected("'>'"))
                }
            });
            understood.map_or_else(|| parser.opaque_argument(), Ok)
        })
    }

    fn argument(&mut self) -> Parsed<TypeName> {
        let may_be_value = matches!(self.word(), "" | "true" | "false" | "L" | "u" | "U" | "u8");
        may_be_value
            .then(|| self.attempt(Self::value_argument))
            .flatten()
            .map_or_else(|| self.any_type(), Ok)
    }

    fn value_argument(&mut self) -> Parsed<TypeName> {
        let cast = self.sees("(").then(|| self.parenthesised_type()).transpose()?;
        for (word, value) in [("true", true), ("false", false)] {
            if self.eat_word(word) {
                return Ok(TypeName::Bool(value));
            }
        }
        let sign = if self.eat("-") { -1 } else { 1 };
        let literal = match self.sees_quote('\'') {
            Some(prefix) => self.character(prefix)?,
            None if self.sees_number() => self.number()?,
            None => return Err(self.expected("a value")),
        };
        let unsigned = cast.is_some_and(|cast| cast.as_plain() == Some("unsigned char"));
        Ok(TypeName::Integer(match literal {
            ExprKind::Integer(integer) => sign * i128::from(integer.value),
            ExprKind::Char { value, wide } if wide && value < 0xffff_ff00 => value.into(),
            ExprKind::Char { value, .. } if unsigned => (value as u8).into(),
            ExprKind::Char { value, .. } => (value as i8).into(),
            _ => return Err(self.expected("an integer")),
        }))
    }

    /// Everything up to the `,` or `>` that ends this argument.
    fn opaque_argument(&mut self) -> Parsed<TypeName> {
        let rest = self.rest();
        let mut depth = 0usize;
        for (at, character) in rest.char_indices() {
            match character {
                '>' if rest[..at].ends_with('-') => {}
                ',' | '>' if depth == 0 && at > 0 => {
                    self.advance(at);
                    return Ok(TypeName::Opaque(rest[..at].trim_end().to_owned()));
                }
                '<' | '(' | '[' | '{' => depth += 1,
                '>' | ')' | ']' | '}' => depth = depth.saturating_sub(1),
                _ => {}
            }
        }
        Err(self.expected("'>'"))
    }

    fn rust_type(&mut self) -> Parsed<Option<TypeName>> {
        Ok(Some(if self.eat("&") {
            let name = if self.eat_word("mut") { "ref_mut$" } else { "ref$" };
            generic(name, vec![self.any_type()?])
        } else if self.eat("*const ") || self.eat("*mut ") {
            TypeName::Pointer(Box::new(self.any_type()?))
        } else if self.eat("[") {
            let mut arguments = vec![self.any_type()?];
            arguments.extend(self.eat(";").then(|| self.argument()).transpose()?);
            self.expect("]")?;
            generic(if arguments.len() == 2 { "array$" } else { "slice2$" }, arguments)
        } else if !self.sees(ANONYMOUS_NAMESPACE) && self.eat("(") {
            let is_trait_object = self.word() == "dyn";
            let mut parts = self.list(")", Self::any_type)?;
            if is_trait_object && parts.len() == 1 {
                parts.remove(0)
            } else {
                generic("tuple$", parts)
            }
        } else if self.word() == "dyn" && !self.after_word().starts_with([':', '<', '>', ',']) {
            self.advance(3);
            let mut traits = vec![self.path(true)?];
            while self.eat("+") {
                traits.push(self.path(true)?);
            }
            generic("dyn$", traits)
        } else if self.word() == "str" && !self.after_word().starts_with([':', '<', '*', '&']) {
            self.advance(3);
            TypeName::plain("str$")
        } else {
            return Ok(None);
        }))
    }
}
