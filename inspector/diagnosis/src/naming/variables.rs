//! Finds the variable that a register or an address stands for.

use rookscope_memory::Registers;
use rookscope_symbols::{Kind, Location, Stack, Variable};
use rookscope_values::Shape;

use super::parts::{Object, Offset, Part, size_of};
use super::{Expression, Namer, Pointer};
use crate::code::{Convention, Holder, Origin, Register};

/// How many frames are searched for variables.
const MAX_FRAMES: usize = 24;
/// Put into a register to see which variable takes this value. No program's pointer has it.
const MARKER: u64 = 0xa5c3_96e1_5a3c_6910;

fn object(variable: &Variable) -> Object {
    let address = match variable.location {
        Location::Address(address) => Some(address),
        _ => None,
    };
    Object { name: Expression::new(&variable.name), ty: variable.ty, address }
}

impl Namer<'_> {
    /// The frames of the program's own code, innermost first.
    pub(super) fn own_frames(&self) -> impl Iterator<Item = usize> {
        let symbols = self.inspector.symbols();
        let frames = (self.first_frame..)
            .map_while(|number| Some((number, symbols.frame(self.stack, number)?)));
        frames
            .take(MAX_FRAMES)
            .filter(|(_, frame)| symbols.is_own_code(frame))
            .map(|(number, _)| number)
    }

    /// A frame's variables, from the innermost block outwards, without those that the compiler made.
    pub(super) fn locals(
        &self,
        stack: &Stack,
        frame: usize,
    ) -> impl Iterator<Item = Variable> + use<> {
        let locals = self.inspector.symbols().locals(stack, frame).into_iter().rev();
        locals
            .map(|local| local.variable)
            .filter(|it| !it.name.is_empty() && !it.name.starts_with("__"))
    }

    /// The frame, name and value of each parameter that is a pointer or a reference, innermost first.
    pub(crate) fn pointer_parameters(&self) -> Vec<(usize, String, u64)> {
        let (inspector, symbols, mut found) =
            (self.inspector, self.inspector.symbols(), Vec::new());
        for frame in self.own_frames() {
            for local in symbols.locals(self.stack, frame).into_iter().filter(|it| it.is_parameter)
            {
                let value = inspector.variable(&local.variable);
                let address = match (
                    &symbols.ty(symbols.strip(value.ty)).kind,
                    inspector.raw_shape(&value),
                ) {
                    (Kind::Reference(_), _) => inspector.resolve(&value).address(),
                    (_, Shape::Pointer { address, .. }) => Some(address),
                    _ => None,
                };
                found.extend(address.map(|address| (frame, local.variable.name, address)));
            }
        }
        found
    }

    /// The first of a value's holders that is a part of a variable, and that `accept` takes.
    pub(super) fn held_part<T>(
        &self,
        origin: &Origin,
        accept: &dyn Fn(Part) -> Option<T>,
    ) -> Option<T> {
        origin.holders.iter().find_map(|holder| {
            let candidates = match *holder {
                Holder::Stack { address } => Vec::from_iter(self.local_around(address)),
                Holder::Register { frame, register, pc } => {
                    let variables = self.with_marker(frame, register, pc).into_iter();
                    variables.filter_map(|it| Some((object(&it), self.marker_in(&it)?))).collect()
                }
            };
            candidates.into_iter().find_map(|(object, bytes)| {
                accept(object.part_at(self.inspector, Offset { bytes, stride: None })?)
            })
        })
    }

    /// The address of a variable that lies where a register points, as a large argument does.
    pub(super) fn variable_behind(&self, origin: &Origin) -> Option<Pointer> {
        origin.holders.iter().find_map(|holder| {
            let Holder::Register { frame, register, pc } = *holder else { return None };
            let mut variables = self.with_marker(frame, register, pc).into_iter();
            let variable = variables.find(|it| it.location == Location::Address(self.marker()))?;
            let target = Object { address: origin.value, ..object(&variable) };
            Some(Pointer { holder: None, target, offset: Offset::default() })
        })
    }

    /// The local or global in which `address` lies, and how far into it.
    pub(super) fn variable_around(&self, address: u64) -> Option<(Object, i64)> {
        self.local_around(address).or_else(|| self.around(&self.global_at(address)?, address))
    }

    pub(super) fn global_at(&self, address: u64) -> Option<Variable> {
        let symbols = self.inspector.symbols();
        let symbol = symbols.symbol_at(address)?;
        // GCC numbers the symbols of a C function's statics.
        let name = symbol.name.split('.').next()?;
        let globals = symbols.globals_among(name, std::iter::once(symbol.module));
        let mut variables = globals.iter().map(|global| symbols.variable(global, None));
        variables.find(|variable| variable.location == Location::Address(symbol.address))
    }

    fn local_around(&self, address: u64) -> Option<(Object, i64)> {
        let mut locals = self.own_frames().flat_map(|frame| self.locals(self.stack, frame));
        locals.find_map(|local| self.around(&local, address))
    }

    fn around(&self, variable: &Variable, address: u64) -> Option<(Object, i64)> {
        let object = object(variable);
        let offset = address.checked_sub(object.address?)?;
        (offset < size_of(self.inspector, object.ty)?).then_some((object, offset as i64))
    }

    fn marker(&self) -> u64 {
        MARKER >> (64 - 8 * self.inspector.target().arch().pointer_size)
    }

    /// How far into a variable the marker lies. An integer may have only the low half of it.
    fn marker_in(&self, variable: &Variable) -> Option<i64> {
        let Location::Bytes { bytes, .. } = &variable.location else { return None };
        let low_half = &self.marker().to_le_bytes()[..4];
        bytes.chunks(4).position(|chunk| chunk == low_half).map(|position| 4 * position as i64)
    }

    /// The variables that a frame would have at `pc`, if `register` held the marker.
    fn with_marker(&self, frame: usize, register: Register, pc: u64) -> Vec<Variable> {
        let (symbols, arch) = (self.inspector.symbols(), self.inspector.target().arch());
        let Some(actual) = symbols.registers(self.stack, frame) else { return Vec::new() };
        let is_here = |&other: &usize| {
            symbols.registers(self.stack, other).is_some_and(|it| std::ptr::eq(it, actual))
        };
        let function = |stack, frame| symbols.frame(stack, frame)?.function;
        // At `pc`, other functions may be inlined than at the crash, and their variables are gone.
        let running: Vec<_> =
            self.own_frames().filter(is_here).filter_map(|it| function(self.stack, it)).collect();
        // A frame without code stands for the function that jumped there.
        let is_lost = frame >= self.first_frame && function(self.stack, frame).is_none();
        if running.is_empty() && !is_lost {
            return Vec::new();
        }
        let mut registers = Registers::with_pc_and_sp(arch.machine, pc, actual.sp);
        let frame_pointer = Convention::of(arch).frame_pointer;
        registers.set(frame_pointer, actual.get(frame_pointer).unwrap_or(0).into());
        registers.set(register, self.marker().into());
        let moved = symbols.frame_elsewhere(self.stack, frame, registers);
        let frames = (0..moved.len()).filter(|&it| {
            let Some(frame) = symbols.frame(&moved, it) else { return false };
            let is_running = frame.function.as_ref().is_some_and(|name| running.contains(name));
            is_running || is_lost && symbols.is_own_code(&frame)
        });
        frames.flat_map(|it| self.locals(&moved, it)).collect()
    }
}
