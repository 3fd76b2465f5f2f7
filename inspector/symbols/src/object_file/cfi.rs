//! Finds a frame's caller from `.eh_frame` or `.debug_frame`.

use gimli::{
    BaseAddresses, CfaRule, CieOrFde, EvaluationResult, RegisterRule, UnwindSection, Value,
};
use rookscope_memory::{Machine, Registers};

use super::ObjectFile;
use crate::Symbols;
use crate::abi::RegisterRoles;
use crate::format::{Caller, Step};
use crate::ranges::RangeMap;
use crate::stack::Activation;

type Reader<'a> = gimli::EndianSlice<'a, gimli::RunTimeEndian>;
type Fde<'a> = gimli::FrameDescriptionEntry<Reader<'a>>;

const MAX_STEPS: u32 = 1000;

/// The offsets of a section's descriptions by address, where the file has no such table.
pub(super) type FdeIndex = std::sync::OnceLock<RangeMap<usize>>;

pub(super) struct Unwinder<'a> {
    pub(super) symbols: &'a Symbols,
    pub(super) frame: &'a Activation,
    pub(super) roles: &'static RegisterRoles,
    pub(super) bias: u64,
}

impl Unwinder<'_> {
    fn vendor(&self) -> gimli::Vendor {
        if self.symbols.target.arch().machine == Machine::Aarch64 {
            gimli::Vendor::AArch64
        } else {
            gimli::Vendor::Default
        }
    }

    fn address(&self) -> u64 {
        self.frame.at.wrapping_sub(self.bias)
    }

    pub(super) fn by_eh_frame(&self, file: &ObjectFile, fde_index: &FdeIndex) -> Option<Step> {
        let word = self.symbols.abi.pointer_size as u8;
        let mut section = gimli::EhFrame::new(file.section(".eh_frame"), file.endian);
        section.set_address_size(word);
        section.set_vendor(self.vendor());
        let bases = BaseAddresses::default()
            .set_eh_frame(file.section_address(".eh_frame")?)
            .set_eh_frame_hdr(file.section_address(".eh_frame_hdr").unwrap_or(0))
            .set_text(file.section_address(".text").unwrap_or(0));
        let header = gimli::EhFrameHdr::new(file.section(".eh_frame_hdr"), file.endian)
            .parse(&bases, word)
            .ok();
        let description = match header.as_ref().and_then(|header| header.table()) {
            Some(table) => table
                .fde_for_address(&section, &bases, self.address(), gimli::EhFrame::cie_from_offset)
                .ok(),
            None => self.look_up(&section, &bases, fde_index),
        };
        self.step(&section, &bases, &description?)
    }

    pub(super) fn by_debug_frame(&self, file: &ObjectFile, fde_index: &FdeIndex) -> Option<Step> {
        let mut section = gimli::DebugFrame::new(file.section(".debug_frame"), file.endian);
        section.set_address_size(self.symbols.abi.pointer_size as u8);
        section.set_vendor(self.vendor());
        let bases = BaseAddresses::default();
        self.step(&section, &bases, &self.look_up(&section, &bases, fde_index)?)
    }

    fn look_up<'a, S: UnwindSection<Reader<'a>>>(
        &self,
        section: &S,
        bases: &BaseAddresses,
        fde_index: &FdeIndex,
    ) -> Option<Fde<'a>> {
        let fde_index = fde_index.get_or_init(|| {
            let described = |entry| match entry {
                CieOrFde::Fde(partial) => {
                    partial.parse(S::cie_from_offset).ok().filter(|fde| fde.initial_address() != 0)
                }
                CieOrFde::Cie(_) => None,
            };
            let all = section.entries(bases).map_while(Result::ok).filter_map(described);
            all.map(|fde| (fde.initial_address()..fde.end_address(), fde.offset())).collect()
        });
        section
            .fde_from_offset(bases, fde_index.get(self.address())?.into(), S::cie_from_offset)
            .ok()
    }

    fn step<'a, S: UnwindSection<Reader<'a>>>(
        &self,
        section: &S,
        bases: &BaseAddresses,
        description: &Fde<'a>,
    ) -> Option<Step> {
        let mut context = gimli::UnwindContext::new();
        let row = description
            .unwind_info_for_address(section, bases, &mut context, self.address())
            .ok()?;
        let (registers, roles) = (&self.frame.registers, self.roles);
        let evaluate = |expression: gimli::UnwindExpression<usize>, cfa| {
            self.evaluate(
                expression.get(section).ok()?.evaluation(description.cie().encoding()),
                cfa,
            )
        };
        let cfa = match *row.cfa() {
            CfaRule::RegisterAndOffset { register, offset } => {
                registers.get(register.0)?.wrapping_add_signed(offset)
            }
            CfaRule::Expression(expression) => evaluate(expression, None)?,
        };
        let recover = |number: u16, rule| match rule {
            RegisterRule::SameValue => registers.get(number),
            RegisterRule::Offset(offset) => self.symbols.read_word(cfa.wrapping_add_signed(offset)),
            RegisterRule::ValOffset(offset) => Some(cfa.wrapping_add_signed(offset)),
            RegisterRule::Register(other) => registers.get(other.0),
            RegisterRule::Expression(expression) => {
                self.symbols.read_word(evaluate(expression, Some(cfa))?)
            }
            RegisterRule::ValExpression(expression) => evaluate(expression, Some(cfa)),
            RegisterRule::Undefined | RegisterRule::Architectural | RegisterRule::Constant(_) => {
                None
            }
        };

        // A register that the callee was free to change and did not save has no known value in the
        // caller.
        let return_address = description.cie().return_address_register();
        let untouched = roles
            .preserved
            .iter()
            .filter(|&&number| row.register(gimli::Register(number)).is_none());
        let rules = row.registers().filter(|(register, _)| *register != return_address);
        let rules = rules
            .map(|(register, rule)| (register.0, rule.clone()))
            .chain(untouched.map(|&number| (number, RegisterRule::SameValue)));
        let mut caller = Registers::default();
        caller.set(roles.stack_pointer, cfa.into());
        for (number, rule) in rules {
            recover(number, rule).into_iter().for_each(|value| caller.set(number, value.into()));
        }
        caller.sp = caller.get(roles.stack_pointer)?;

        let caller = match row.register(return_address).unwrap_or(RegisterRule::SameValue) {
            RegisterRule::Undefined => Caller::None,
            rule => match recover(return_address.0, rule) {
                Some(pc) => {
                    caller.pc = self.symbols.unsigned(pc);
                    Caller::At(caller)
                }
                None => Caller::Unknown(format!(
                    "the return address cannot be read from the stack near {cfa:#x}"
                )),
            },
        };
        Some(Step { cfa: Some(cfa), caller, is_signal: description.is_signal_trampoline() })
    }

    fn evaluate(
        &self,
        mut evaluation: gimli::Evaluation<Reader<'_>>,
        cfa: Option<u64>,
    ) -> Option<u64> {
        evaluation.set_max_iterations(MAX_STEPS);
        cfa.into_iter().for_each(|cfa| evaluation.set_initial_value(cfa));
        let registers = &self.frame.registers;
        let mut state = evaluation.evaluate();
        loop {
            state = match state.ok()? {
                EvaluationResult::Complete => {
                    return evaluation.value_result()?.to_u64(u64::MAX).ok();
                }
                EvaluationResult::RequiresMemory { address, size, .. } => evaluation
                    .resume_with_memory(Value::Generic(
                        self.symbols.target.read_uint(address, size.into()).ok()?,
                    )),
                EvaluationResult::RequiresRegister { register, .. } => {
                    let pc = (register.0 == self.roles.instruction_pointer).then_some(registers.pc);
                    evaluation.resume_with_register(Value::Generic(
                        pc.or_else(|| registers.get(register.0))?,
                    ))
                }
                _ => return None,
            };
        }
    }
}
