//! Reads the entries that GCC and clang write for a C++ coroutine, and rustc for a future.
//!
//! Both C++ compilers describe a coroutine's locals as variables of the function that resumes it,
//! with locations that go through a pointer to the frame. A suspended coroutine has no stack frame
//! and no registers, so those locations are evaluated with only that pointer known.

use gimli::Operation;
use rookscope_memory::Thread;

use super::Context;
use super::die::Die;
use super::frames::variables;
use super::functions::blocks_at;
use super::location::{Environment, Evaluator};
use crate::format::{Argument, Token};
use crate::{Coroutine, Kind, Local, Location, Member, Source, Suspension, TypeId, Variable};

/// GCC's parameter that points to the frame, and clang's variable that is the frame.
const FRAMES: [&str; 2] = ["frame_ptr", "__coro_frame"];
const PROMISES: [&str; 2] = ["_Coro_promise", "__promise"];

struct FrameOnly {
    pc: u64,
    frame: u64,
    register: Option<u16>,
    /// Whether the code is that of the resuming function, whose only argument is the frame.
    is_in_resume: bool,
}

impl Environment for FrameOnly {
    fn thread(&self) -> Option<&Thread> {
        None
    }

    fn pc(&self) -> Option<u64> {
        Some(self.pc)
    }

    fn register(&self, number: u16) -> Option<u128> {
        (self.register == Some(number)).then_some(self.frame.into())
    }

    fn entry_value(&self, _argument: Argument) -> Option<u64> {
        self.is_in_resume.then_some(self.frame)
    }
}

fn name_of(die: &Die<'_>) -> Option<String> {
    Some(die.first_with(gimli::DW_AT_name)?.name()?.into())
}

fn declared_at(die: &Die<'_>) -> Option<Source> {
    die.source(gimli::DW_AT_decl_file, gimli::DW_AT_decl_line)
}

/// Whether a member of the frame may be this variable. GCC adds two numbers: `row_1_2`.
fn is_member_for(member: &Member, variable: &str) -> bool {
    let suffix = member.name.as_deref().and_then(|name| name.strip_prefix(variable));
    suffix.is_some_and(|suffix| {
        suffix.is_empty()
            || suffix.starts_with('_')
                && suffix.matches('_').count() == 2
                && suffix.chars().all(|c| c == '_' || c.is_ascii_digit())
    })
}

/// Where a variant of a Rust enum is declared.
pub(super) fn variant_source(record: &Die<'_>, variant: &str) -> Option<Source> {
    let part = record.children(|tag| tag == gimli::DW_TAG_variant_part).next()?;
    let variants = part.children(|tag| tag == gimli::DW_TAG_variant);
    let mut members = variants.flat_map(|it| it.children(|tag| tag == gimli::DW_TAG_member).next());
    // The members of a future are numbered, and only their types have the names of its states.
    let is_it = |member: &Die<'_>| {
        member.follow(gimli::DW_AT_type).and_then(|ty| name_of(&ty)).is_some_and(|it| it == variant)
    };
    declared_at(&members.find(is_it)?)
}

impl Context<'_> {
    pub(super) fn coroutine_at(&self, address: u64) -> Option<Coroutine> {
        let (bias, start) = (self.info.bias, address.wrapping_sub(self.info.bias));
        let function = self.info.function_at(start)?;
        function.ranges().next().filter(|code| code.start == start)?;
        let all = variables(&function);
        let named = |names: [&str; 2]| {
            all.iter().find(|die| name_of(die).is_some_and(|name| names.contains(&name.as_str())))
        };
        let (frame_type, promise) = (self.frame_type(&function), named(PROMISES));
        if frame_type.is_none() && promise.is_none() {
            return None;
        }
        let relocated = |function: &Die<'_>| {
            let ranges = function.ranges();
            ranges.map(|it| it.start.wrapping_add(bias)..it.end.wrapping_add(bias)).collect()
        };
        let mut code: Vec<_> = relocated(&function);
        // clang gives all parts of a coroutine the linkage name of the one that starts it.
        let symbol = function.linkage_name();
        let first = symbol.and_then(|name| self.symbols.symbol_address(self.info.module, &name));
        let first = first.filter(|&first| first != address);
        if let Some(first) = first.and_then(|at| self.info.function_at(at.wrapping_sub(bias))) {
            code.extend::<Vec<_>>(relocated(&first));
        }
        let at_closing_brace = || {
            let frame = named(FRAMES).filter(|it| it.tag() == gimli::DW_TAG_formal_parameter)?;
            let number = |name| frame.first_with(name)?.number(name);
            let place = (number(gimli::DW_AT_decl_line)?, number(gimli::DW_AT_decl_column)?);
            let found = self.info.units.code_at(function.unit, place)?.into_iter();
            Some(found.map(|it| it.start.wrapping_add(bias)..it.end.wrapping_add(bias)).collect())
        };
        Some(Coroutine {
            name: self.symbols.function_name_at(address),
            source: declared_at(&function).or_else(|| declared_at(promise?)),
            at_closing_brace: at_closing_brace().unwrap_or_default(),
            frame_type,
            code,
        })
    }

    fn frame_type(&self, function: &Die<'_>) -> Option<TypeId> {
        let is_frame = |die: &Die<'_>| name_of(die).is_some_and(|it| FRAMES.contains(&it.as_str()));
        let variable = variables(function).into_iter().find(is_frame)?;
        let ty = self.symbols.strip(self.type_of(&variable.first_with(gimli::DW_AT_type)?));
        let ty = match self.symbols.ty(ty).kind {
            Kind::Pointer(frame) => self.symbols.strip(frame),
            _ => ty,
        };
        let first = self.symbols.ty(ty).as_record()?.members.first()?;
        first.name.as_ref()?.ends_with("resume_fn").then_some(ty)
    }

    pub(super) fn coroutine_locals(&self, suspension: Suspension) -> Option<Vec<Local>> {
        let Suspension { resume, frame, site } = suspension;
        let resuming = self.info.function_at(resume.wrapping_sub(self.info.bias))?;
        let pc = site.map_or(resume, |site| site.0).wrapping_sub(self.info.bias);
        let function = self.info.function_at(pc)?;
        let is_in_resume = function.at() == resuming.at();
        let environment = FrameOnly { pc, frame, register: site.map(|it| it.1), is_in_resume };
        let record = self.frame_type(&resuming).and_then(|ty| self.symbols.ty(ty).as_record());
        let members = record.map_or(&[][..], |record| &record.members);
        let here = site.and_then(|site| self.symbols.outer_line_at(site.0)).map(|it| it.0);
        let local = |die: Die<'_>| {
            let name = name_of(&die).filter(|name| !FRAMES.contains(&name.as_str()))?;
            let is_promise = PROMISES.contains(&name.as_str());
            let is_artificial = die.first_with(gimli::DW_AT_artificial).is_some();
            // GCC copies each parameter into a variable of its own, whose member has no numbers.
            let is_parameter = die.tag() == gimli::DW_TAG_formal_parameter
                || is_artificial
                    && !is_promise
                    && !name.starts_with("_Coro_")
                    && members.iter().any(|member| member.name.as_ref() == Some(&name));
            // What is declared on the line of the `co_await` may still be waiting for its value.
            let is_declared = || {
                let both = declared_at(&die).zip(here.as_ref());
                !is_artificial && both.is_some_and(|(declared, here)| declared.line < here.line)
            };
            if !(is_promise || is_parameter || !name.starts_with("_Coro_") && is_declared()) {
                return None;
            }
            let (ty, located) = self.locate(&die, &environment);
            let location = match self.offset_in_frame(&die, &name, members, &environment) {
                Some(offset) => Location::Address(frame.wrapping_add(offset)),
                // The ABI puts the promise after the addresses of the two functions.
                None if is_promise => {
                    let align = self.symbols.ty(self.symbols.strip(ty)).align;
                    Location::Address(
                        frame.wrapping_add(align.max(2 * self.symbols.abi.pointer_size)),
                    )
                }
                None if site.is_some() => located,
                None => Location::OptimizedOut,
            };
            let name = if is_promise { PROMISES[1].into() } else { name };
            Some(Local { variable: Variable { name, ty, location }, is_parameter })
        };
        let mut dies: Vec<_> = blocks_at(&function, pc).iter().flat_map(variables).collect();
        // When it optimises, GCC moves variables into blocks, and so each is listed twice.
        let origin =
            |die: &Die<'_>| die.with_origins().last().map(|origin| Token::from(origin.at()));
        dies.sort_by_cached_key(|die| {
            (
                declared_at(die).map(|source| source.line),
                origin(die),
                !die.has(gimli::DW_AT_location),
            )
        });
        dies.dedup_by_key(|die| origin(die));
        let mut locals: Vec<_> = dies.into_iter().filter_map(local).collect();
        locals.sort_by_key(|local| !local.is_parameter);
        Some(locals)
    }

    /// The offset of the member of the frame that holds a variable.
    fn offset_in_frame(
        &self,
        die: &Die<'_>,
        name: &str,
        members: &[Member],
        environment: &FrameOnly,
    ) -> Option<u64> {
        let named = members.iter().filter(|member| is_member_for(member, name));
        let offsets: Vec<_> = named.map(|member| member.bit_offset / 8).collect();
        if let [only] = offsets[..] {
            return Some(only);
        }
        // Several blocks have a variable of this name, or its member has none, as for clang's `this`.
        // Its location ends by adding its offset.
        let evaluator = Evaluator { context: self, unit: die.unit, environment };
        let expression = evaluator.choose(die.value(gimli::DW_AT_location)?).ok()?;
        match expression.operations(die.unit.raw.encoding()).map_while(Result::ok).last()? {
            Operation::PlusConstant { value } => {
                let is_this = name == "this" && members.iter().any(|it| it.bit_offset / 8 == value);
                (is_this || offsets.contains(&value)).then_some(value)
            }
            _ => None,
        }
    }
}
