//! Searches for objects by their type, a condition on their members, or the text that they hold.

use super::{Analysis, Table, human_bytes};
use crate::{Error, Progress, Result, WarningKind};
use rookscope_heap::Instance;
use rookscope_schema::{TypeName, near_miss, pattern};
use rookscope_values::ConditionError;

/// What to search for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Search {
    /// The objects whose type, or a base of it, matches a layout's pattern. In the condition, names
    /// are the object's members.
    Objects { pattern: String, condition: Option<String> },
    /// The strings and buffers that hold this.
    Text(String),
}

impl Analysis {
    /// The `most` matches that retain most. The total's `blocks` counts all the matches.
    pub fn find(&self, search: &Search, most: usize, progress: &Progress) -> Result<Table> {
        let found = match search {
            Search::Text(text) if text.is_empty() => {
                return Err(Error::Search("the text to find is empty".into()));
            }
            Search::Text(text) => self.heap().holders_of_text(text, progress)?,
            Search::Objects { pattern, condition } => {
                self.objects(pattern, condition.as_deref(), progress)?
            }
        };
        let table = self.table(self.heap().table_of(&found, most, progress)?)?;
        // Text is searched for in the blocks without a type too.
        let caveat = matches!(search, Search::Objects { .. }).then(|| self.unsearched()).flatten();
        Ok(Table { caveats: Vec::from_iter(caveat), ..table })
    }

    fn unsearched(&self) -> Option<String> {
        let untyped = Some(self.heap().untyped()).filter(|it| it.blocks > 0)?;
        Some(format!(
            "there may be more: {} in {} block(s) has no known type, or one only for a block's start. \
             An object there is found only if a typed pointer leads to it",
            human_bytes(untyped.bytes),
            untyped.blocks
        ))
    }

    fn objects(
        &self,
        pattern: &str,
        condition: Option<&str>,
        progress: &Progress,
    ) -> Result<Vec<Instance>> {
        let inspector = self.session.inspector();
        let wanted = TypeName::parse_pattern(pattern).map_err(Error::Expression)?;
        let condition = condition.map(|text| inspector.condition(text));
        let condition = condition.transpose().map_err(Error::Expression)?;
        let all =
            self.heap().instances(&|ty| inspector.is_or_derives_from(ty, &wanted), progress)?;
        if all.is_empty() {
            self.check_type_exists(pattern, &wanted)?;
        }
        let Some(condition) = condition else { return Ok(all) };

        let (mut found, mut mistakes, mut first_mistake) = (Vec::new(), 0, None);
        let (mut unreadable, mut first_failure) = (0, None);
        for instance in &all {
            progress.check()?;
            match condition.holds(&instance.value()) {
                Ok(holds) => found.extend(holds.then_some(*instance)),
                Err(ConditionError::Mistake(mistake)) => {
                    mistakes += 1;
                    first_mistake.get_or_insert(mistake);
                }
                Err(ConditionError::Unreadable(failure)) => {
                    unreadable += 1;
                    first_failure.get_or_insert(failure);
                }
            }
        }
        // Some of the objects may be of a derived type that alone has a member, or lack an item.
        let mistake = match first_mistake.map(Error::Expression) {
            Some(mistake) if mistakes == all.len() => return Err(mistake),
            mistake => mistake.map(|mistake| (mistakes, mistake.one_line())),
        };
        let failure = first_failure.map(|failure| (unreadable, failure.to_string()));
        let warnings = mistake.into_iter().chain(failure).map(|(count, why)| {
            format!(
                "the condition could not be evaluated for {count} of {} objects, which are left \
                 out. For the first: {why}",
                all.len()
            )
        });
        self.session.warn(WarningKind::Heap, warnings.collect::<Vec<_>>());
        Ok(found)
    }

    /// "None was found" would mislead if the type is misspelled, or the program has no debug info.
    fn check_type_exists(&self, text: &str, wanted: &TypeName) -> Result<()> {
        let (symbols, Some(stem)) = (self.session.symbols(), pattern::stem(wanted)) else {
            return Ok(());
        };
        let (mut stems, inspector) = (Vec::new(), self.session.inspector());
        for module in (0..symbols.modules().len()).filter(|&it| symbols.has_debug_info(it)) {
            for record in symbols.records(module) {
                let name = TypeName::from_debug_name(&record.name);
                let Some(own) = pattern::stem(&name) else { continue };
                if own == stem && inspector.is_or_derives_from(symbols.resolve(&record), wanted) {
                    return Ok(());
                }
                stems.extend((module == 0 && own != stem).then(|| own.to_owned()));
            }
        }
        let is_record = |ty| symbols.ty(symbols.strip(ty)).as_record().is_some();
        if symbols.find_type(text).is_some_and(is_record) {
            return Ok(());
        }
        let near = near_miss(stem, &stems).map(|near| format!("; did you mean '{near}'?"));
        Err(Error::Search(format!(
            "no struct or class in the debug info matches '{text}'{}",
            near.unwrap_or_default()
        )))
    }
}
