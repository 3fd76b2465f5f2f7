//! Presents one module of a synthetic program as a binary with debug info.
//!
//! A token is a position in one of the lists of [`Contents`].

use std::sync::Arc;

use rookscope_memory::{Registers, Thread};

use super::CALL_SIZE;
use crate::format::{
    Binary, Caller, DebugInfo, Definition, GlobalEntry, Named, Outline, Step, Storage, Symbol,
    Token, VtableClass,
};
use crate::stack::{Activation, MachineFrame};
use crate::types::fingerprint;
use crate::{Kind, Local, Source, Symbols, TemplateArgument, TypeId, Variable, names};

/// What a module defines.
#[derive(Default)]
pub(super) struct Contents {
    /// Records, enums and typedefs.
    pub(super) types: Vec<TypeId>,
    /// The body of each of `types`. A typedef has none.
    pub(super) bodies: Vec<Option<Definition>>,
    /// The outline of each of `types`, if it is a record.
    pub(super) outlines: Vec<Option<Outline>>,
    pub(super) globals: Vec<Variable>,
    pub(super) symbols: Vec<Symbol>,
    /// The pointer to each vtable, and the name of its class.
    pub(super) vtables: Vec<(u64, String)>,
    pub(super) calls: Vec<Call>,
    /// The end of the code that has been given to calls.
    pub(super) code_end: u64,
}

/// One frame. Each has code of its own, so an instruction pointer identifies it.
pub(super) struct Call {
    pub(super) function: String,
    pub(super) pc: u64,
    pub(super) sp: u64,
    /// The caller's instruction pointer and stack pointer.
    pub(super) caller: Option<(u64, u64)>,
    pub(super) locals: Vec<Local>,
}

impl Contents {
    /// Summarises a record for comparison. Parts that this module defines are compared by their
    /// structure, and all others by their names.
    pub(super) fn outline_of(&self, symbols: &Symbols, position: usize) -> Option<Outline> {
        let Kind::Record(record) = &self.bodies[position].as_ref()?.kind else { return None };
        let token = |mut ty: TypeId| {
            while let Some(
                &(Kind::Pointer(inner) | Kind::Array { element: inner, .. } | Kind::Typedef(inner)),
            ) = symbols.types.known_kind(ty)
            {
                ty = inner;
            }
            let position = self.types.iter().position(|&own| own == ty)?;
            matches!(self.bodies[position].as_ref()?.kind, Kind::Record(_))
                .then_some(Token(position as u64))
        };
        let argument = |argument: &TemplateArgument| match *argument {
            TemplateArgument::Type(ty) => token(ty),
            _ => None,
        };
        let parts =
            || record.bases.iter().map(|it| it.ty).chain(record.members.iter().map(|it| it.ty));
        let places: Vec<_> =
            record.members.iter().map(|it| (&it.name, it.bit_offset, it.bit_size)).collect();
        let type_names: Vec<_> = parts().map(|ty| symbols.type_name(ty)).collect();
        Some(Outline {
            name: fingerprint(names::last_stem(symbols.type_name(self.types[position]))),
            shape: Some(fingerprint((places, type_names))),
            parts: parts().filter_map(token).collect(),
            arguments: record.template_arguments.iter().filter_map(argument).collect(),
            pointees: Vec::new(),
        })
    }

    fn call_at(&self, address: u64) -> Option<usize> {
        self.calls.iter().position(|call| call.pc / CALL_SIZE == address / CALL_SIZE)
    }

    fn named(&self, symbols: &Symbols) -> impl Iterator<Item = Named> {
        let named = |(&id, at)| Named { name: symbols.type_name(id).into(), token: Token(at) };
        self.types.iter().zip(0..).map(named)
    }
}

/// Whether a qualified name has these stems, if its anonymous namespaces may be left out.
fn has_stems(name: &str, stems: &[&str]) -> bool {
    let own = names::stems(name);
    own == stems || own.iter().filter(|&&stem| stem != names::ANONYMOUS_NAMESPACE).eq(stems)
}

impl Binary for Arc<Contents> {
    fn load_debug_info(&self, _: &Symbols) -> Option<Box<dyn DebugInfo>> {
        Some(Box::new(self.clone()))
    }

    fn symbol_at(&self, _: &Symbols, address: u64) -> Option<Symbol> {
        let holds = |symbol: &&Symbol| address.wrapping_sub(symbol.address) < symbol.size;
        self.symbols.iter().find(holds).cloned()
    }

    fn symbol_address(&self, _: &Symbols, name: &str) -> Option<u64> {
        self.exported_address(name)
    }

    fn exported_address(&self, name: &str) -> Option<u64> {
        self.symbols.iter().find(|symbol| symbol.name == name).map(|symbol| symbol.address)
    }

    fn vtable_classes(&self, _: &Symbols, pointer: u64) -> Vec<VtableClass> {
        let class = |(_, name): &(u64, String)| VtableClass {
            name: name.clone(),
            mangled: String::new(),
            offset_to_top: 0,
            end: pointer,
            token: None,
            may_hide_others: false,
        };
        self.vtables.iter().filter(|vtable| vtable.0 == pointer).map(class).collect()
    }

    fn unwind(
        &self,
        symbols: &Symbols,
        frame: &Activation,
        _: Option<&Activation>,
    ) -> Option<Step> {
        let call = &self.calls[self.call_at(frame.at)?];
        let machine = symbols.target.arch().machine;
        let registers = |(pc, sp)| Caller::At(Registers::with_pc_and_sp(machine, pc, sp));
        Some(Step {
            cfa: call.caller.map(|(_, sp)| sp),
            caller: call.caller.map_or(Caller::None, registers),
            is_signal: false,
        })
    }
}

impl DebugInfo for Arc<Contents> {
    fn types_named(&self, symbols: &Symbols, stems: &[&str]) -> Vec<Named> {
        self.named(symbols).filter(|named| has_stems(&named.name, stems)).collect()
    }

    fn records(&self, symbols: &Symbols) -> Vec<Named> {
        let is_record = |named: &Named| {
            let body = &self.bodies[named.token.0 as usize];
            matches!(body, Some(Definition { kind: Kind::Record(_), .. }))
        };
        self.named(symbols).filter(is_record).collect()
    }

    fn type_id(&self, _: &Symbols, token: Token) -> TypeId {
        self.types[token.0 as usize]
    }

    fn outline(&self, token: Token) -> Option<Outline> {
        self.outlines[token.0 as usize].clone()
    }

    fn is_typedef(&self, token: Token) -> bool {
        self.bodies[token.0 as usize].is_none()
    }

    fn define(&self, _: &Symbols, token: Token) -> Option<Definition> {
        self.bodies[token.0 as usize].clone()
    }

    fn globals(&self, _: &Symbols, stems: Option<&[&str]>) -> Vec<GlobalEntry> {
        let all = self.globals.iter().zip(0..);
        all.filter(|(global, _)| stems.is_none_or(|stems| has_stems(&global.name, stems)))
            .map(|(global, position)| GlobalEntry {
                name: global.name.clone(),
                token: Token(position),
                storage: Storage::Static,
                by_suffix: false,
            })
            .collect()
    }

    fn global(&self, _: &Symbols, token: Token, _: Option<&Thread>) -> Option<Variable> {
        Some(self.globals[token.0 as usize].clone())
    }

    fn functions_at(&self, address: u64) -> Vec<Token> {
        self.call_at(address).map(|call| Token(call as u64)).into_iter().collect()
    }

    fn function_name(&self, _: &Symbols, function: Token) -> Option<String> {
        Some(self.calls[function.0 as usize].function.clone())
    }

    fn line_at(&self, address: u64) -> Option<Source> {
        Some(Source { file: "/synthetic/main.cpp".into(), line: self.call_at(address)? as u64 + 1 })
    }

    fn locals(
        &self,
        _: &Symbols,
        _: MachineFrame<'_>,
        function: Token,
        name: Option<&str>,
    ) -> Vec<Local> {
        let locals = self.calls[function.0 as usize].locals.iter();
        locals
            .filter(|local| name.is_none_or(|name| local.variable.name == name))
            .cloned()
            .collect()
    }
}
