//! What a layout can give for any value of a type.

use rookscope_symbols::TypeId;

use crate::Inspector;
use crate::body::{BodyId, Form, Naming, Part, Show};

/// The static types of a layout's children, so that a reader can skip containers unread.
#[derive(Clone, Debug, Default)]
pub struct Outline {
    /// Of keys and values.
    pub item_types: Vec<TypeId>,
    /// Of fields, expansions, strings whose text it takes, and the children of groups.
    pub field_types: Vec<TypeId>,
    /// Some child is a Rust trait object, and so may have any type.
    pub is_open: bool,
    pub owns: bool,
    pub has_capacity: bool,
    /// The layout is that of a base.
    pub is_inherited: bool,
}

impl Inspector {
    /// None if the type has no layout.
    pub fn outline(&self, ty: TypeId) -> Option<Outline> {
        let choice = self.choice(self.class(ty), ty, 0)?;
        let mut outline = self.outline_of(choice.body);
        outline.is_inherited = choice.inherited.is_some();
        Some(outline)
    }

    fn outline_of(&self, body: BodyId) -> Outline {
        let body = &self.bodies[body as usize];
        let (owns, has_capacity) = (!body.owns.is_empty(), !body.capacities.is_empty());
        let mut outline = Outline { owns, has_capacity, ..Outline::default() };
        let strings = body.texts.iter().map(|text| &text.item);
        let mut fields: Vec<&Show> = strings.filter(|it| it.format.unit_size().is_none()).collect();
        let mut items = Vec::new();
        for part in &body.parts {
            match &part.item {
                Part::Field(_, show) | Part::Expand(show) => fields.push(show),
                Part::Walk(walk) => walk.outputs.iter().for_each(|output| {
                    if let Some(Naming::Value(key)) = &output.key {
                        items.push(key);
                    }
                    items.push(&output.value);
                }),
                Part::Group(_, group) => {
                    let group = self.outline_of(*group);
                    outline
                        .field_types
                        .extend(group.field_types.into_iter().chain(group.item_types));
                    outline.is_open |= group.is_open;
                    outline.owns |= group.owns;
                    outline.has_capacity |= group.has_capacity;
                }
            }
        }
        outline.is_open |=
            fields.iter().chain(&items).any(|it| matches!(it.form, Form::Dynamic(_)));
        outline.field_types.extend(fields.iter().map(|show| show.ty));
        outline.item_types.extend(items.iter().map(|show| show.ty));
        outline
    }
}
