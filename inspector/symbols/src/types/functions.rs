//! The types that a function pointer or a `type_info` gives away.
//!
//! A container that erases its object's type usually keeps a pointer to a function that was
//! instantiated for that type. Each error here is a clause that says why there is no answer.

use super::identity::Description;
use super::{DeclarationSite, Language, TemplateArgument, TypeId};
use crate::format::{DebugInfo, Token};
use crate::{Symbols, names};

/// The longest name in a `type_info` that is read.
const MAX_MANGLED: usize = 1 << 14;

/// A Rust vtable starts with the destructor, the size and the alignment. The methods follow.
const ANY_TYPE_ID_SLOT: u64 = 3;
const ERROR_TYPE_ID_SLOT: u64 = 7;

/// A function with debug info.
struct Function<'a> {
    module: usize,
    info: &'a dyn DebugInfo,
    token: Token,
    name: String,
}

impl Symbols {
    /// The class that declares the function which starts at `address`.
    pub fn function_class(&self, address: u64) -> Result<TypeId, String> {
        let Function { module, info, name, .. } = self.only_function_at(address)?;
        let described =
            info.method_owner(address).map(|token| self.id_of(Description { module, token }));
        let by_name = || {
            let segments = names::segments(&name);
            self.find_type(&segments.split_last()?.1.join("::"))
        };
        described.or_else(by_name).ok_or_else(|| format!("'{name}' is in no described class"))
    }

    /// The template arguments of the function that starts at `address` or, if it has none, those
    /// of its class.
    pub fn function_arguments(&self, address: u64) -> Result<Vec<TemplateArgument>, String> {
        let Function { info, token, name, .. } = self.only_function_at(address)?;
        let mut arguments = info.function_arguments(self, token);
        if arguments.is_empty() && own_arguments(&name).is_empty() {
            let class = self.ty(self.strip(self.function_class(address)?)).as_record();
            arguments.extend(class.iter().flat_map(|it| &it.template_arguments).cloned());
        }
        match arguments.is_empty() {
            true => Err(format!("the debug info lists no template arguments for '{name}'")),
            false => Ok(arguments),
        }
    }

    /// The instance of `template` that has the same arguments as the function which starts at
    /// `address`. The result may be [ambiguous](Self::ambiguity).
    pub fn function_instance(&self, address: u64, template: &str) -> Result<TypeId, String> {
        let Function { name, .. } = self.only_function_at(address)?;
        match own_arguments(&name) {
            "" => Err(format!("'{name}' has no template arguments")),
            arguments => {
                let wanted = format!("{template}{arguments}");
                self.find_type(&wanted).ok_or_else(|| format!("the debug info has no '{wanted}'"))
            }
        }
    }

    fn only_function_at(&self, address: u64) -> Result<Function<'_>, String> {
        let module = self.module_at(address).ok_or("it is not in the program's code")?;
        let symbols = self.binary(module).map(|it| it.symbols_starting_at(self, address));
        let mut symbols = symbols.unwrap_or_default();
        // An alias such as `f.localalias` is the same function.
        symbols.sort();
        symbols.dedup_by(|longer, plain| {
            longer.strip_prefix(&**plain).is_some_and(|it| it.is_empty() || it.starts_with('.'))
        });
        if let [first, second, ..] = &symbols[..] {
            let (first, second) = (names::demangle(first), names::demangle(second));
            return Err(format!(
                "identical functions were merged, so it may be '{first}' or '{second}'"
            ));
        }
        let described = || {
            let info = self.debug_info(module)?;
            (info.function_start(address)? == address).then_some(())?;
            let token = info.functions_at(address).pop()?;
            Some(Function { module, info, token, name: info.function_name(self, token)? })
        };
        described().ok_or_else(|| match symbols.first() {
            Some(symbol) => format!("'{}' has no debug info", names::demangle(symbol)),
            None => "no function with debug info starts there".to_owned(),
        })
    }

    /// The type behind a `dyn Any` or `dyn Error` whose vtable has no debug info, as those made in
    /// Rust's precompiled library have none. Each such vtable has a function that gives the type's
    /// ID, so no two are merged. The result is a declaration if the debug info lacks the type too.
    pub(super) fn type_from_vtable_symbols(&self, vtable: u64, holder: TypeId) -> Option<TypeId> {
        let object = self.type_name(holder).split_once("dyn ")?.1;
        let is_held = |path| object.split([' ', ',', ')', '>']).next() == Some(path);
        let id_slot = match is_held("core::error::Error") {
            true => ERROR_TYPE_ID_SLOT,
            false => is_held("core::any::Any").then_some(ANY_TYPE_ID_SLOT)?,
        };
        let slot = |index| self.read_word(vtable.checked_add(index * self.abi.pointer_size)?);
        let function = |index| {
            let address = slot(index)?;
            self.symbol_at(address).filter(|it| it.address == address).map(|it| it.name)
        };
        let receiver = |name: String| {
            let inside = name.strip_prefix('<')?.rsplit_once(">::")?.0;
            Some(names::split_outside_brackets(inside, " as ")[0].to_owned())
        };
        let by_id = function(id_slot).filter(|it| it.ends_with("::type_id")).and_then(receiver);
        // The older symbols do not name the type there. Other functions may have been merged, so
        // the destructor and the first method must agree.
        let by_others = || {
            let name = receiver(function(ANY_TYPE_ID_SLOT)?)?;
            (function(0)? == format!("core::ptr::drop_in_place<{name}>")).then_some(name)
        };
        let name = by_id.filter(|it| it != "T").or_else(by_others)?;
        // A type inside a method is called `<Self as Trait>::method::Name`, which no pattern matches.
        let name = names::segments(&name).rsplit(|it| it.starts_with('<')).next()?.join("::");
        let Some(ty) = self.find_type(&name) else {
            let site = DeclarationSite { module: self.module_at(vtable)?, unit: None };
            return Some(self.types.declaration(name, Language::Rust, false, site));
        };
        (self.ty(ty).size == slot(1)).then_some(ty)
    }

    /// The type that the `std::type_info` at `address` names, under the Itanium ABI. It is a
    /// declaration if the debug info does not have it, and may be [ambiguous](Self::ambiguity).
    pub fn type_info_type(&self, address: u64) -> Result<TypeId, String> {
        let named = || {
            let module = self.module_at(address)?;
            let text = self.read_word(address.checked_add(self.abi.pointer_size)?)?;
            // Apple's ABI uses the top bit as a flag, and GCC marks a private type with a star.
            let text = text & u64::MAX >> 1;
            let byte = |at| self.target.read_uint(text.wrapping_add(at as u64), 1).ok();
            let bytes = (0..MAX_MANGLED).map_while(byte).take_while(|&it| it != 0);
            let mangled: String = bytes.map(|it| char::from(it as u8)).collect();
            let name = names::demangle(&format!("_ZTS{}", mangled.trim_start_matches('*')));
            Some((module, name.strip_prefix("typeinfo name for ")?.to_owned()))
        };
        let (module, name) = named().ok_or("it is no type_info")?;
        let bare = name.trim_end_matches(['*', ' ']);
        let pointers = name[bare.len()..].matches('*').count();
        let bare = bare.strip_suffix(" const").unwrap_or(bare);
        let declared = || {
            let site = DeclarationSite { module, unit: None };
            self.types.declaration(bare.to_owned(), Language::Cpp, false, site)
        };
        let target = if bare == "void" { Some(TypeId::VOID) } else { self.find_type(bare) };
        Ok((0..pointers).fold(target.unwrap_or_else(declared), |ty, _| self.pointer_to(ty)))
    }
}

/// The template arguments at the end of a function's name, with their brackets.
fn own_arguments(name: &str) -> &str {
    let last = names::segments(name).pop().unwrap_or_default();
    Some(&last[names::stem(last).len()..]).filter(|it| it.ends_with('>')).unwrap_or_default()
}
