//! The instances with their members' values, and trying a reading on them all.

use std::ops::Range;

use rookscope_memory::Target;
use rookscope_symbols::{Symbols, TypeId};

use crate::Context;
use crate::instances::Found;
use crate::slots::{Part, Slot, SlotKind, flatten};
use crate::template::{Template, name_of};
use crate::types::TypeQuestions;

/// A type with more scalar members than this is not taken for a container.
const MAX_SLOTS: usize = 16;
/// The most instantiations that are examined. Instances of any others are left out.
const MAX_INSTANTIATIONS: usize = 32;

/// Why a reading says nothing about an instance.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Miss {
    /// The layout would not bind to this instantiation.
    Inapplicable,
    /// The instance contradicts the reading. The text is a clause that says how.
    Refuted(&'static str),
}

pub(crate) fn require(condition: bool, otherwise: &'static str) -> Result<(), Miss> {
    if condition { Ok(()) } else { Err(Miss::Refuted(otherwise)) }
}

/// One instantiation of the template.
pub(crate) struct Instantiation {
    pub(crate) ty: TypeId,
    /// The same, but with the typedef that gives an unnamed struct its name.
    pub(crate) declared: TypeId,
    pub(crate) size: u64,
    pub(crate) template: Template,
    /// For each of the sample's slots, the one that corresponds to it here.
    slots: Vec<Option<Slot>>,
    pub(crate) parts: Vec<Part>,
}

impl Instantiation {
    pub(crate) fn slot(&self, slot: usize) -> Result<&Slot, Miss> {
        self.slots[slot].as_ref().ok_or(Miss::Inapplicable)
    }
}

pub(crate) struct Instance {
    /// A position in the sample's instantiations.
    pub(crate) instantiation: usize,
    pub(crate) address: u64,
    is_certain: bool,
    /// One for each of the sample's slots.
    values: Vec<Option<u64>>,
}

impl Instance {
    pub(crate) fn value(&self, slot: usize) -> Result<u64, Miss> {
        self.values[slot].ok_or(Miss::Inapplicable)
    }
}

/// The instances that contradict a reading.
#[derive(Clone, Default)]
pub(crate) struct Misfits {
    /// Those that are known to be objects, each with its position and what is wrong with it.
    pub(crate) certain: Vec<(usize, &'static str)>,
    /// How many may not have been constructed.
    pub(crate) excused: usize,
}

/// What a reading found in each instance that it fits, with that instance's position.
pub(crate) type Fits<T> = Vec<(usize, T)>;

/// All that a draft is made from. The first instantiation and the first instance are those that the
/// user named, and a slot is referred to by its position in `slots`.
pub(crate) struct Sample<'a> {
    pub(crate) context: Context<'a>,
    pub(crate) symbols: &'a Symbols,
    pub(crate) target: &'a dyn Target,
    pub(crate) slots: Vec<Slot>,
    pub(crate) instantiations: Vec<Instantiation>,
    pub(crate) instances: Vec<Instance>,
}

impl<'a> Sample<'a> {
    pub(crate) fn new(
        context: Context<'a>,
        declared: TypeId,
        found: &[Found],
    ) -> Result<Self, String> {
        let (symbols, target) = (context.inspector.symbols(), &**context.inspector.target());
        let (slots, instantiations, instances) = Default::default();
        let mut sample = Sample { context, symbols, target, slots, instantiations, instances };
        sample.add_instantiation(declared);
        let is_counted =
            |slot: &&Slot| !slot.is_policy && !matches!(slot.kind, SlotKind::Storage(_));
        let count = sample.slots.iter().filter(is_counted).count();
        if count > MAX_SLOTS || sample.slots.len() > 4 * MAX_SLOTS {
            return Err(format!(
                "it has more than {MAX_SLOTS} scalar members, so it is none of the usual shapes. \
                 If one of its members is a container, name that"
            ));
        }
        for &Found { ty, address, is_certain } in found {
            let instantiation = match sample.instantiations.iter().position(|it| it.ty == ty) {
                Some(known) => known,
                None if sample.instantiations.len() == MAX_INSTANTIATIONS => continue,
                None => sample.add_instantiation(ty),
            };
            let Instantiation { slots, size, .. } = &sample.instantiations[instantiation];
            if target.is_readable(address, *size) {
                let values = slots.iter().map(|it| it.as_ref()?.read(target, address)).collect();
                sample.instances.push(Instance { instantiation, address, is_certain, values });
            } else if sample.instances.is_empty() {
                return Err(format!("the value at {address:#x} cannot be read"));
            }
        }
        Ok(sample)
    }

    fn add_instantiation(&mut self, declared: TypeId) -> usize {
        let (ty, name) = (self.symbols.strip(declared), name_of(self.symbols, declared));
        let declared = if name == self.symbols.type_name(ty) { ty } else { declared };
        let template = Template::new(self.symbols, ty, name);
        let data = if template.pair.is_some() { 2 } else { 1 };
        let policies: Vec<_> =
            template.arguments.iter().skip(data).filter_map(|it| it.ty).collect();
        let flattened = flatten(self.context.inspector, ty, &policies);
        if self.instantiations.is_empty() {
            self.slots = flattened.slots.clone();
        }
        let corresponding =
            |slot| flattened.slots.iter().find(|it| it.corresponds_to(slot)).cloned();
        let slots = self.slots.iter().map(corresponding).collect();
        let size = self.symbols.size_of(ty).unwrap_or(0);
        self.instantiations.push(Instantiation {
            ty,
            declared,
            size,
            template,
            slots,
            parts: flattened.parts,
        });
        self.instantiations.len() - 1
    }

    /// The instantiation that the user named.
    pub(crate) fn named(&self) -> &Instantiation {
        &self.instantiations[0]
    }

    pub(crate) fn type_of(&self, instance: &Instance) -> &Instantiation {
        &self.instantiations[instance.instantiation]
    }

    /// The bytes of the object itself.
    pub(crate) fn extent(&self, instance: &Instance) -> Range<u64> {
        instance.address..instance.address.saturating_add(self.type_of(instance).size)
    }

    /// The positions of the container's own slots that pass a test.
    pub(crate) fn slots_where(&self, test: impl Fn(&Slot) -> bool) -> Vec<usize> {
        let passes = |&at: &usize| !self.slots[at].is_policy && test(&self.slots[at]);
        (0..self.slots.len()).filter(passes).collect()
    }

    /// Tries a reading on every instance. None unless it fits nearly all: a reading that only a few
    /// contradict is kept, since it is what a container with some corrupt instances looks like.
    pub(crate) fn try_on_all<T>(
        &self,
        mut read: impl FnMut(&Instance) -> Result<T, Miss>,
    ) -> Option<(Fits<T>, Misfits)> {
        let count = self.instances.len();
        let (mut fits, mut misfits) = (Vec::new(), Misfits::default());
        for (at, instance) in self.instances.iter().enumerate() {
            match read(instance) {
                Ok(found) => fits.push((at, found)),
                Err(Miss::Inapplicable) if at == 0 => return None,
                Err(Miss::Inapplicable) => {}
                Err(Miss::Refuted(how)) if instance.is_certain => misfits.certain.push((at, how)),
                Err(Miss::Refuted(_)) => misfits.excused += 1,
            }
            if misfits.certain.len() > (count + 7) / 10
                || misfits.excused > count / 2
                || (self.context.is_cancelled)()
            {
                return None;
            }
        }
        Some((fits, misfits))
    }

    /// The slots to which a reading gives no role. Arrays of bytes are padding or inline storage, and
    /// the other members of a union in use hold nothing.
    pub(crate) fn unexplained(&self, explained: &[usize]) -> Vec<usize> {
        let is_covered = |slot: &Slot| {
            let mut used = explained.iter().map(|&at| &self.slots[at]);
            used.any(|it| it.overlaps(slot) && it.alternative != slot.alternative)
        };
        let is_raw = |slot: &Slot| match slot.kind {
            SlotKind::Storage(element) => {
                slot.size() == 0
                    || slot.alternative.is_some()
                    || self.symbols.is_byte(element) && !self.named().template.arguments.is_empty()
            }
            _ => slot.bits.is_empty(),
        };
        let mut rest = self.slots_where(|slot| !is_covered(slot) && !is_raw(slot));
        rest.retain(|slot| !explained.contains(slot));
        rest
    }

    /// A name for a `let` or a loop variable that hides no member.
    pub(crate) fn free_name(&self, wanted: &str) -> String {
        let members = self.context.inspector.members_of(self.named().ty);
        let mut name = wanted.to_owned();
        while members.iter().any(|member| member.name == name) {
            name.push('_');
        }
        name
    }
}
