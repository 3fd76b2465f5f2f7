//! Types that are only known once a word of the object has been read.

use std::sync::{Mutex, PoisonError, RwLock};

use foldhash::HashMap;
use rookscope_symbols::{Tail, TemplateArgument, TypeId};

use crate::base::{Failure, Message, Result, lock};
use crate::message;
use crate::types::Types;

/// What a word says about an object's type.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum TypeSource {
    /// It is a Rust vtable. The name of `holder`, or `void` in a command, tells which trait is
    /// meant.
    Vtable { holder: TypeId },
    /// It is the vtable of the trait object at the end of `outer`.
    TailVtable { holder: TypeId, outer: TypeId },
    /// It is the length of the slice at the end of `outer`.
    TailLength { outer: TypeId },
    /// It points to a member function of the class.
    Class,
    /// It points to a function that has the type as its template argument at this position.
    Argument(u32),
    /// It points to a function that has the same template arguments as the type. The number is the
    /// template's, from [`Types::template_number`].
    Instance(u32),
    /// It points to the type's `std::type_info`.
    TypeInfo,
}

#[derive(Default)]
pub(crate) struct DynamicTypes {
    known: RwLock<HashMap<(TypeSource, u64), TypeId>>,
    templates: Mutex<Vec<String>>,
}

impl Types {
    pub(crate) fn template_number(&self, name: &str) -> u32 {
        let mut templates = lock(&self.dynamic.templates);
        let position = templates.iter().position(|it| it == name).unwrap_or_else(|| {
            templates.push(name.to_owned());
            templates.len() - 1
        });
        position as u32
    }

    /// The type that `word` stands for. Failures are not kept, since damaged words are countless.
    pub(crate) fn dynamic_type(&self, source: TypeSource, word: u64) -> Result<TypeId> {
        let known = &self.dynamic.known;
        if let Some(&ty) = known.read().unwrap_or_else(PoisonError::into_inner).get(&(source, word))
        {
            return Ok(ty);
        }
        let ty = self.find_dynamic_type(source, word)?;
        known.write().unwrap_or_else(PoisonError::into_inner).insert((source, word), ty);
        Ok(ty)
    }

    fn find_dynamic_type(&self, source: TypeSource, word: u64) -> Result<TypeId> {
        let symbols = &self.symbols;
        let found = match source {
            TypeSource::Vtable { holder } => return self.behind_vtable(word, holder),
            TypeSource::TailVtable { holder, outer } => {
                let concrete = self.behind_vtable(word, holder)?;
                let slot = word.wrapping_add(2 * u64::from(symbols.target().arch().pointer_size));
                let align = symbols.target().read_pointer(slot)?;
                return match symbols.ambiguity(concrete) {
                    Some(_) => Ok(concrete),
                    None => self.with_tail(outer, Tail::Object { concrete, align }),
                };
            }
            TypeSource::TailLength { outer } => return self.with_tail(outer, Tail::Elements(word)),
            TypeSource::Class => symbols.function_class(word),
            TypeSource::Argument(position) => {
                symbols.function_arguments(word).and_then(|all| match all.get(position as usize) {
                    Some(&TemplateArgument::Type(ty)) => Ok(ty),
                    _ => Err(format!("the function has no type as template argument {position}")),
                })
            }
            TypeSource::Instance(number) => {
                let template = lock(&self.dynamic.templates)[number as usize].clone();
                symbols.function_instance(word, &template)
            }
            TypeSource::TypeInfo => symbols.type_info_type(word),
        };
        found.map_err(|why| {
            Failure::error(message!("{word:#x} does not tell the type: {}", Message::own(why)))
        })
    }

    fn behind_vtable(&self, vtable: u64, holder: TypeId) -> Result<TypeId> {
        let unknown = || Failure::error(message!("no known type has the vtable at {vtable:#x}"));
        let holder = (holder != TypeId::VOID).then_some(holder);
        self.symbols.rust_vtable_type_in(vtable, holder).ok_or_else(unknown)
    }

    fn with_tail(&self, outer: TypeId, tail: Tail) -> Result<TypeId> {
        self.symbols.with_tail(outer, tail).ok_or_else(|| {
            let name = Message::own(self.symbols.type_name(outer));
            Failure::error(message!("the unsized field of '{}' cannot be located", name))
        })
    }
}
