//! Writes a container's items as a JSON array.

use std::io;

use super::{Exporter, MAX_DEPTH};
use crate::body::{Form, Naming, Output, Show};
use crate::children::Source;
use crate::code::Width;
use crate::eval::Frame;
use crate::value::Place;
use crate::{Content, Failure, Laid, Message, Text, Value, message};

/// A container is given up after so many unreadable items in a row.
const MAX_UNREADABLE: u64 = 1000;

/// An array that is being written.
#[derive(Default)]
struct Progress {
    is_open: bool,
    unreadable_in_a_row: u64,
}

impl Exporter<'_, '_> {
    pub(super) fn array(&mut self, values: impl Iterator<Item = Value>) -> io::Result<()> {
        let mut progress = Progress::default();
        for (index, value) in values.enumerate() {
            if !self.begin_item(&mut progress)? {
                break;
            }
            let (failures, was_valid) = (self.failures, self.invalid.is_none());
            self.value(&value)?;
            self.leave_child(was_valid, || format!("[{index}]"));
            self.end_item(&mut progress, failures, || value);
        }
        self.json.raw(if progress.is_open { "]" } else { "[]" });
        Ok(())
    }

    pub(super) fn items(&mut self, laid: &Laid) -> io::Result<()> {
        let (mut children, mut progress) = (laid.items().0, Progress::default());
        let mut latest: Option<(&Output, [Option<Width>; 2])> = None;
        for index in 0u64.. {
            let output = match children.advance() {
                Ok(Some(Source::Output(output))) => output,
                Ok(_) => break,
                Err(failure) if !progress.is_open => return self.fail(&failure),
                Err(failure) => {
                    self.json.raw(",");
                    self.fail(&failure)?;
                    break;
                }
            };
            if !self.begin_item(&mut progress)? {
                break;
            }
            let ((frame, locals), failures) = (children.locals(), self.failures);
            let was_valid = self.invalid.is_none();
            let [key_width, value_width] = match latest {
                Some((known, widths)) if std::ptr::eq(known, output) => widths,
                _ => latest.insert((output, self.integer_widths(output))).1,
            };
            if let Some(key) = &output.key {
                self.json.buffer.push(b'[');
                match key {
                    Naming::Value(key) => self.shown(frame, key, key_width, locals)?,
                    Naming::Label(label) => self.pieces(&frame.pieces(label, locals))?,
                }
                self.json.buffer.push(b',');
            }
            self.shown(frame, &output.value, value_width, locals)?;
            if output.key.is_some() {
                self.json.buffer.push(b']');
            }
            self.leave_child(was_valid, || match output.key {
                Some(_) => format!("[#{index}]"),
                None => format!("[{index}]"),
            });
            self.end_item(&mut progress, failures, || frame.show(&output.value, locals));
        }
        self.json.raw(if progress.is_open { "]" } else { "[]" });
        Ok(())
    }

    /// Of the key and of the value, where that is a plain integer in memory.
    fn integer_widths(&self, output: &Output) -> [Option<Width>; 2] {
        let key = if let Some(Naming::Value(key)) = &output.key { Some(key) } else { None };
        [key, Some(&output.value)].map(|show| {
            let show = show.filter(|show| show.form == Form::Stored)?;
            let class = self.inspector.class(show.ty);
            self.is_plain_integer(class, show.ty, show.format.view)
                .then(|| Width { bits: class.width() * 8, signed: class.is_signed() })
        })
    }

    /// The commonest items, integers and strings, are written without making a [`Value`] of them.
    #[inline(always)]
    fn shown(
        &mut self,
        frame: &Frame,
        show: &Show,
        integer: Option<Width>,
        locals: &[u64],
    ) -> io::Result<()> {
        if let Some(Width { bits, signed }) = integer
            && let Ok(address) = frame.operand(show.node, locals)
            && let Ok(word) = frame.read_integer(address, bits / 8, signed)
        {
            self.json.word(word, signed);
            return Ok(());
        }
        self.text_or_value(frame, show, locals)
    }

    #[inline(never)]
    fn text_or_value(&mut self, frame: &Frame, show: &Show, locals: &[u64]) -> io::Result<()> {
        if show.form != Form::Stored {
            return self.value(&frame.show(show, locals));
        }
        match frame.operand(show.node, locals) {
            Ok(address) if let Some(text) = self.text_at_a_glance(show, address) => self.text(text),
            address => {
                self.value(&Value::new(show.ty, frame.format_of(show), address.map(Place::Memory)))
            }
        }
    }

    #[inline]
    fn text_at_a_glance(&mut self, show: &Show, address: u64) -> Option<Text> {
        (show.format.is_plain() && self.depth < MAX_DEPTH).then_some(())?;
        let simple = self.simple.entry(show.ty).or_insert_with(|| self.inspector.simple(show.ty));
        match simple.as_ref()?.glance(address, &self.window)?.content {
            Content::Text(text) => Some(text),
            _ => None,
        }
    }

    /// Whether to go on with the item.
    #[inline(always)]
    fn begin_item(&mut self, progress: &mut Progress) -> io::Result<bool> {
        self.json.flush_if_full()?;
        self.json.buffer.push(if progress.is_open { b',' } else { b'[' });
        progress.is_open = true;
        if progress.unreadable_in_a_row == MAX_UNREADABLE {
            let why = message!(
                "the rest is left out after {} unreadable items",
                Message::own(MAX_UNREADABLE)
            );
            return self.fail(&Failure::error(why)).map(|()| false);
        }
        Ok(true)
    }

    #[inline]
    fn end_item(
        &self,
        progress: &mut Progress,
        earlier_failures: u64,
        item: impl FnOnce() -> Value,
    ) {
        let is_unreadable = self.failures > earlier_failures
            && match item().place {
                Place::Memory(address) => self.inspector.run_at(address).is_err(),
                place => matches!(place, Place::Failed(_)),
            };
        progress.unreadable_in_a_row =
            if is_unreadable { progress.unreadable_in_a_row + 1 } else { 0 };
    }
}
