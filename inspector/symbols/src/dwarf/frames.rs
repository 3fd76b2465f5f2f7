//! A frame's variables, and what the call sites in its caller tell about it.

use std::cell::Cell;
use std::sync::Arc;

use gimli::{DwAt, DwTag, Operation};
use rookscope_memory::Thread;

use super::Context;
use super::die::{Die, DieRef};
use super::functions::blocks_at;
use super::location::{Environment, Evaluator, NoValue};
use crate::format::{Argument, TailCall};
use crate::stack::MachineFrame;
use crate::{Local, Variable, lock};

/// How many callers and frame bases may be consulted for one variable.
pub(super) const MAX_FRAME_LOOKUPS: u32 = 64;

#[derive(Clone, Copy)]
pub(super) struct CallSite {
    /// The return address, in the file's addresses. It is `None` for a tail call that records only
    /// where it starts.
    return_address: Option<u64>,
    is_tail_call: bool,
    die: DieRef,
}

struct FrameEnvironment<'a> {
    context: &'a Context<'a>,
    frame: MachineFrame<'a>,
    lookups_left: &'a Cell<u32>,
}

impl FrameEnvironment<'_> {
    fn address(&self) -> u64 {
        self.frame.activation().at.wrapping_sub(self.context.info.bias)
    }

    fn spend_lookup(&self) -> Option<()> {
        self.lookups_left.get().checked_sub(1).map(|left| self.lookups_left.set(left))
    }

    /// The number that the first of these attributes computes.
    fn number(&self, die: &Die<'_>, names: &[DwAt]) -> Result<u64, NoValue> {
        let evaluator = Evaluator { context: self.context, unit: die.unit, environment: self };
        let value = names.iter().find_map(|&name| die.value(name)).ok_or(NoValue::OptimizedOut)?;
        evaluator.number(evaluator.choose(value)?)
    }
}

impl Environment for FrameEnvironment<'_> {
    fn thread(&self) -> Option<&Thread> {
        Some(self.frame.thread)
    }

    fn pc(&self) -> Option<u64> {
        Some(self.address())
    }

    fn register(&self, number: u16) -> Option<u128> {
        self.frame.activation().registers.wide(number)
    }

    fn frame_base(&self) -> Result<u64, NoValue> {
        let function =
            self.spend_lookup().and_then(|()| self.context.info.function_at(self.address()));
        self.number(&function.ok_or(NoValue::OptimizedOut)?, &[gimli::DW_AT_frame_base])
    }

    fn cfa(&self) -> Option<u64> {
        self.frame.activation().cfa
    }

    fn entry_value(&self, argument: Argument) -> Option<u64> {
        self.spend_lookup()?;
        let (symbols, caller) = (self.context.symbols, self.frame.caller()?);
        let start = symbols.function_start(self.frame.activation().at)?;
        // The caller's arguments are this function's only if there can have been no tail call
        // between the two.
        if symbols.called_by(caller)? != start || !symbols.tail_paths(start, start)?.is_empty() {
            return None;
        }
        let module = symbols.module_at(caller.activation().at)?;
        if matches!(argument, Argument::Parameter(_)) && module != self.context.info.module {
            return None;
        }
        symbols.debug_info(module)?.argument(symbols, caller, argument, self.lookups_left)
    }
}

fn is_variable(tag: DwTag) -> bool {
    matches!(tag, gimli::DW_TAG_variable | gimli::DW_TAG_formal_parameter | gimli::DW_TAG_constant)
}

/// The variables of a block, with those that only its abstract origin still lists.
pub(super) fn variables<'a>(block: &Die<'a>) -> Vec<Die<'a>> {
    let listed = |block: &Die<'a>| {
        let children = block
            .children(|tag| is_variable(tag) || tag == gimli::DW_TAG_GNU_formal_parameter_pack);
        let unpack = |child: Die<'a>| {
            if is_variable(child.tag()) {
                vec![child]
            } else {
                child.children(is_variable).collect()
            }
        };
        children
            .flat_map(unpack)
            .filter(|variable| !variable.has(gimli::DW_AT_declaration))
            .collect::<Vec<_>>()
    };
    let mut concrete = listed(block);
    let mut all = Vec::new();
    // The origin has them in the order of the source.
    for original in block.follow(gimli::DW_AT_abstract_origin).iter().flat_map(listed) {
        let name = original
            .first_with(gimli::DW_AT_name)
            .and_then(|named| named.string(gimli::DW_AT_name));
        let is_copy = |copy: &Die<'_>| {
            copy.reference(gimli::DW_AT_abstract_origin) == Some(original.at())
                || (name.is_some() && copy.string(gimli::DW_AT_name) == name)
        };
        all.push(concrete.iter().position(is_copy).map_or(original, |copy| concrete.remove(copy)));
    }
    all.extend(concrete);
    all
}

impl<'a> Context<'a> {
    pub(super) fn locals(
        &self,
        frame: MachineFrame<'_>,
        function: &Die<'_>,
        wanted: Option<&str>,
    ) -> Vec<Local> {
        let address = frame.activation().at.wrapping_sub(self.info.bias);
        let local = |die: Die<'_>| {
            let name = die.first_with(gimli::DW_AT_name)?.name()?;
            wanted.is_none_or(|wanted| wanted == name).then(|| {
                let (ty, location) = self.locate(
                    &die,
                    &FrameEnvironment {
                        context: self,
                        frame,
                        lookups_left: &Cell::new(MAX_FRAME_LOOKUPS),
                    },
                );
                let is_parameter = die.tag() == gimli::DW_TAG_formal_parameter;
                Local { variable: Variable { name: name.into(), ty, location }, is_parameter }
            })
        };
        let mut locals: Vec<_> =
            blocks_at(function, address).iter().flat_map(variables).filter_map(local).collect();
        locals.sort_by_key(|local| !local.is_parameter);
        locals
    }

    /// A function's call sites, in order of return address.
    fn call_sites(&self, function: &Die<'_>) -> Arc<[CallSite]> {
        if let Some(known) = lock(&self.info.call_sites).get(&function.at()) {
            return known.clone();
        }
        let is_site = |entry: &gimli::Abbreviation| {
            matches!(entry.tag(), gimli::DW_TAG_call_site | gimli::DW_TAG_GNU_call_site)
        };
        let sites = function.descendants(is_site, |entry| entry.tag() == gimli::DW_TAG_subprogram);
        let site = |die: &Die<'_>| {
            let after =
                die.value(gimli::DW_AT_call_return_pc).or_else(|| die.value(gimli::DW_AT_low_pc));
            let is_tail_call =
                die.flag(gimli::DW_AT_call_tail_call) || die.flag(gimli::DW_AT_GNU_tail_call);
            CallSite {
                return_address: after.and_then(|value| die.unit.address(value)),
                is_tail_call,
                die: die.at(),
            }
        };
        let mut sites: Vec<_> = sites.iter().map(site).collect();
        sites.sort_by_key(|site| site.return_address);
        lock(&self.info.call_sites).entry(function.at()).or_insert(sites.into()).clone()
    }

    /// The call that a frame is in.
    fn call_site(&self, frame: MachineFrame<'_>) -> Option<Die<'a>> {
        let activation = frame.activation();
        let [at, after] = [activation.at, activation.registers.pc]
            .map(|address| address.wrapping_sub(self.info.bias));
        let sites = self.call_sites(&self.info.function_at(at).filter(|_| at != after)?);
        self.info.units.die(
            sites[sites.binary_search_by_key(&Some(after), |site| site.return_address).ok()?].die,
        )
    }

    /// The function that a call site names.
    fn named_target(&self, site: &Die<'_>) -> Option<u64> {
        let callee = site
            .follow(gimli::DW_AT_call_origin)
            .or_else(|| site.follow(gimli::DW_AT_abstract_origin))?;
        if let Some(code) = callee.ranges().next() {
            return Some(code.start.wrapping_add(self.info.bias));
        }
        let symbol =
            callee.linkage_name().or_else(|| callee.first_with(gimli::DW_AT_name)?.name())?;
        self.symbols.linked_address(self.info.module, &symbol)
    }

    pub(super) fn call_target(&self, frame: MachineFrame<'_>) -> Option<u64> {
        let site = self.call_site(frame)?;
        // Entry values are not evaluated here, because evaluating one needs a call's target in
        // turn.
        let environment = FrameEnvironment {
            context: self,
            frame: frame.alone(),
            lookups_left: &Cell::new(MAX_FRAME_LOOKUPS),
        };
        let computed = environment
            .number(&site, &[gimli::DW_AT_call_target, gimli::DW_AT_GNU_call_site_target]);
        computed.ok().or_else(|| self.named_target(&site))
    }

    pub(super) fn tail_calls(&self, start: u64) -> Option<Vec<TailCall>> {
        let function = self.info.function_at(start.wrapping_sub(self.info.bias))?;
        let sites = self.call_sites(&function);
        let call = |site: &CallSite| {
            let target = self.named_target(&self.info.units.die(site.die)?)?;
            Some(TailCall {
                return_address: site.return_address?.wrapping_add(self.info.bias),
                target,
            })
        };
        sites.iter().filter(|site| site.is_tail_call).map(call).collect()
    }

    /// What a frame passed to the function that it called.
    pub(super) fn argument(
        &self,
        frame: MachineFrame<'_>,
        argument: Argument,
        lookups_left: &Cell<u32>,
    ) -> Option<u64> {
        let site = self.call_site(frame)?;
        let is_it = |parameter: &Die<'_>| match argument {
            Argument::Register(number) => {
                let place =
                    parameter.value(gimli::DW_AT_location).and_then(|value| value.exprloc_value());
                let first = place
                    .and_then(|place| place.operations(site.unit.raw.encoding()).next().ok()?);
                first == Some(Operation::Register { register: gimli::Register(number) })
            }
            Argument::Parameter(token) => {
                [gimli::DW_AT_call_parameter, gimli::DW_AT_abstract_origin]
                    .iter()
                    .any(|&name| parameter.reference(name) == Some(token.into()))
            }
        };
        let is_parameter = |tag| {
            matches!(tag, gimli::DW_TAG_call_site_parameter | gimli::DW_TAG_GNU_call_site_parameter)
        };
        let parameter = site.children(is_parameter).find(is_it)?;
        FrameEnvironment { context: self, frame, lookups_left }
            .number(&parameter, &[gimli::DW_AT_call_value, gimli::DW_AT_GNU_call_site_value])
            .ok()
    }
}
