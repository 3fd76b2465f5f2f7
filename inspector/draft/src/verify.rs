//! Runs a drafted layout as the user's own file would be run, and compares its items with the reading's.

use rookscope_schema::{Schema, TypeName, parse, pattern};
use rookscope_symbols::TypeId;
use rookscope_values::{Failure, Inspector, Key, LayoutView, Shape, Value};

use crate::reading::{CHECKED_ITEMS, Candidate, Items};
use crate::sample::Sample;

/// What the layout was checked on.
#[derive(Default)]
pub(crate) struct Checked {
    pub(crate) instances: usize,
    pub(crate) instantiations: usize,
    pub(crate) items: usize,
    /// The instantiations that it does not bind to.
    pub(crate) unbound: Vec<TypeId>,
}

/// Fails if the layout does not bind to the named type, or gives other items than the reading found.
pub(crate) fn run(sample: &Sample, candidate: &Candidate, code: &str) -> Result<Checked, String> {
    let first_line = |mistakes: rookscope_schema::Diagnostics| {
        mistakes.iter().next().map(|it| it.message.clone()).unwrap_or_default()
    };
    let file = parse("draft.layout", code).map_err(first_line)?;
    let written = match &file.layouts[..] {
        [only] if only.patterns.len() == 1 => only.patterns[0].name.clone(),
        _ => return Err("the type's name is not a pattern".into()),
    };
    let symbols = sample.context.inspector.shared_symbols();
    let inspector =
        Inspector::with_symbols(symbols, Schema::new(vec![file])).map_err(first_line)?;

    let mut checked = Checked::default();
    for (position, instantiation) in sample.instantiations.iter().enumerate() {
        let ty = instantiation.declared;
        if position > 0 && !pattern::is_open(&written) {
            break;
        }
        // The user's layout is tried first, so any other outcome is that of a built-in one.
        let outcome = matches(sample, &written, ty).then(|| inspector.lint(ty).into_iter().next());
        match outcome.flatten().map(|it| it.result) {
            Some(Ok(_)) => checked.instantiations += 1,
            Some(Err(mistake)) if position == 0 => return Err(mistake.message),
            None if position == 0 => return Err("its pattern does not match the type".into()),
            _ => {
                checked.unbound.push(ty);
                continue;
            }
        }
        let is_of_it = |&&at: &&usize| sample.instances[at].instantiation == position;
        let instances: Vec<_> = candidate.fitted.iter().filter(is_of_it).collect();
        if instances.is_empty() {
            return Err(format!("it was not shown to fit {}", sample.symbols.type_name(ty)));
        }
        for &at in instances {
            let address = sample.instances[at].address;
            let mut found = match inspector.shape(&Value::exactly(ty, address)) {
                Shape::Layout(view) => {
                    items(&view).map_err(|it| format!("at {address:#x}, {it}"))?
                }
                Shape::Failed(failure) => return Err(format!("at {address:#x}, {failure}")),
                _ => return Err("it is not applied to the type".into()),
            };
            found.addresses.iter_mut().for_each(|it| *it = sample.target.arch().untagged(*it));
            let is_same =
                |it: Items| it.count == found.count && it.addresses.starts_with(&found.addresses);
            if !candidate.reading.items(sample, at).is_some_and(is_same) {
                return Err(format!("at {address:#x}, it gives other items"));
            }
            checked.instances += 1;
            checked.items = checked.items.saturating_add(found.count as usize);
        }
    }
    Ok(checked)
}

fn matches(sample: &Sample, written: &TypeName, ty: TypeId) -> bool {
    struct InlineNamespaces<'a>(&'a rookscope_symbols::Symbols);
    impl pattern::Names for InlineNamespaces<'_> {
        fn is_inline(&self, namespace: &TypeName) -> bool {
            self.0.is_inline_namespace(&namespace.to_string().split("::").collect::<Vec<_>>())
        }
    }
    let name = TypeName::from_debug_name(crate::template::name_of(sample.symbols, ty));
    pattern::matches(written, &name, &InlineNamespaces(sample.symbols)).is_some()
}

/// The number and addresses of a value's items. For a text, only the first character's address is given.
fn items(view: &LayoutView) -> Result<Items, Failure> {
    if let Some(text) = view.text()? {
        let addresses = (text.units > 0).then_some(text.address).into_iter().collect();
        return Ok(Items { count: text.units, addresses });
    }
    let mut addresses = Vec::new();
    for item in view.items().take(CHECKED_ITEMS) {
        let item = item?;
        let key = if let Some(Key::Value(key)) = &item.key { key.address() } else { None };
        addresses.push(key.into_iter().chain(item.value.address()).min().unwrap_or(0));
    }
    Ok(Items { count: view.count(u64::MAX)?, addresses })
}
