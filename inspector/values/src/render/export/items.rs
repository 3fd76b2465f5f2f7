//! Writes a container's items as a JSON array.

use std::io;

use super::Exporter;
use crate::base::{Failure, Message, Place, Text, Value, Width};
use crate::bound::{BoundExpr, BoundKey, Form, Output};
use crate::eval::{Evaluator, FastContent};
use crate::message;
use crate::render::MAX_DEPTH;
use crate::value::{LayoutView, NextChild};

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
            let incidents = self.incidents;
            self.value(&value)?;
            self.leave_child(incidents, || format!("[{index}]"));
            self.end_item(&mut progress, incidents, || value);
        }
        self.json.raw(if progress.is_open { "]" } else { "[]" });
        Ok(())
    }

    pub(super) fn items(&mut self, view: &LayoutView) -> io::Result<()> {
        let (mut children, mut progress) = (view.items().0, Progress::default());
        let mut latest: Option<(&Output, [Option<Width>; 2])> = None;
        loop {
            let output = match children.advance() {
                Ok(Some(NextChild::Output(output))) => output,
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
            let ((evaluator, locals), incidents) = (children.locals(), self.incidents);
            let [key_width, value_width] = match latest {
                Some((known, widths)) if std::ptr::eq(known, output) => widths,
                _ => latest.insert((output, self.integer_widths(output))).1,
            };
            if let Some(key) = &output.key {
                self.json.buffer.push(b'[');
                match key {
                    BoundKey::Value(key) => self.shown(evaluator, key, key_width, locals)?,
                    BoundKey::Label(label) => self.pieces(&evaluator.pieces(label, locals))?,
                }
                self.json.buffer.push(b',');
            }
            self.shown(evaluator, &output.value, value_width, locals)?;
            if output.key.is_some() {
                self.json.buffer.push(b']');
            }
            self.leave_child(incidents, || match output.key {
                Some(_) => format!("[#{}]", children.latest_index()),
                None => format!("[{}]", children.latest_index()),
            });
            self.end_item(&mut progress, incidents, || evaluator.value(&output.value, locals));
        }
        self.json.raw(if progress.is_open { "]" } else { "[]" });
        Ok(())
    }

    /// Of the key and of the value, where that is a plain integer in memory.
    fn integer_widths(&self, output: &Output) -> [Option<Width>; 2] {
        let key = if let Some(BoundKey::Value(key)) = &output.key { Some(key) } else { None };
        [key, Some(&output.value)].map(|expr| {
            let expr = expr.filter(|expr| expr.form == Form::Stored)?;
            let info = self.reader.types.info(expr.ty);
            self.is_plain_integer(info, expr.ty, expr.format.view)
                .then(|| Width { bits: info.width() * 8, signed: info.is_signed() })
        })
    }

    /// The commonest items, integers and strings, are written without making a [`Value`] of them.
    #[inline(always)]
    fn shown(
        &mut self,
        evaluator: &Evaluator,
        expr: &BoundExpr,
        integer: Option<Width>,
        locals: &[u64],
    ) -> io::Result<()> {
        if let Some(Width { bits, signed }) = integer
            && let Ok(address) = evaluator.operand(expr.node, locals)
            && let Ok(word) = evaluator.read_integer(address, bits / 8, signed)
        {
            self.json.word(word, signed);
            return Ok(());
        }
        self.text_or_value(evaluator, expr, locals)
    }

    #[inline(never)]
    fn text_or_value(
        &mut self,
        evaluator: &Evaluator,
        expr: &BoundExpr,
        locals: &[u64],
    ) -> io::Result<()> {
        if expr.form != Form::Stored {
            return self.value(&evaluator.value(expr, locals));
        }
        match evaluator.operand(expr.node, locals) {
            Ok(address) if let Some(text) = self.fast_text(expr, address) => self.text(text),
            address => self.value(&Value::new(
                expr.ty,
                evaluator.format_of(expr),
                address.map(Place::Memory),
            )),
        }
    }

    #[inline]
    fn fast_text(&mut self, expr: &BoundExpr, address: u64) -> Option<Text> {
        (expr.format.is_plain() && self.depth < MAX_DEPTH).then_some(())?;
        let fast = self
            .fast_readers
            .entry(expr.ty)
            .or_insert_with(|| self.reader.layouts.fast_reader(expr.ty));
        match fast.as_ref()?.read(address, &self.window)?.content {
            FastContent::Text(text) => Some(text),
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
        earlier_incidents: u64,
        item: impl FnOnce() -> Value,
    ) {
        let is_unreadable = self.incidents > earlier_incidents
            && match item().place {
                Place::Memory(address) => self.reader.memory.run_at(address).is_err(),
                place => matches!(place, Place::Failed(_)),
            };
        progress.unreadable_in_a_row =
            if is_unreadable { progress.unreadable_in_a_row + 1 } else { 0 };
    }
}
