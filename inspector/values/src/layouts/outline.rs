//! What a layout can give for any value of a type.

use rookscope_symbols::TypeId;

use crate::base::LayoutId;
use crate::bound::{BoundChild, BoundExpr, BoundKey, Form};
use crate::layouts::Layouts;

/// The static types of a layout's children, so that a scan can skip a container without reading it.
#[derive(Clone, Debug, Default)]
pub struct Outline {
    /// The types of its keys and items.
    pub item_types: Vec<TypeId>,
    /// The types of its fields, its expansions, the strings whose text it takes, and the children
    /// of its groups.
    pub field_types: Vec<TypeId>,
    /// The type of some child is known only at run time, as for a Rust trait object.
    pub is_open: bool,
    /// It has an `owns` statement.
    pub owns: bool,
    pub has_capacity: bool,
    /// The layout is that of a base.
    pub is_inherited: bool,
}

impl Layouts {
    /// None if the type has no layout.
    pub(crate) fn outline(&self, ty: TypeId) -> Option<Outline> {
        let choice = self.choice(self.types.info(ty), ty, 0)?;
        let mut outline = self.outline_of(choice.layout);
        outline.is_inherited = choice.inherited.is_some();
        Some(outline)
    }

    fn outline_of(&self, layout: LayoutId) -> Outline {
        let layout = self.catalog.bound(layout);
        let owns = !(layout.owns.is_empty() && layout.owns_each.is_empty());
        let has_capacity = !layout.capacities.is_empty();
        let mut outline = Outline { owns, has_capacity, ..Outline::default() };
        let strings = layout.texts.iter().map(|text| &text.item);
        let mut fields: Vec<&BoundExpr> =
            strings.filter(|it| it.format.unit_size().is_none()).collect();
        let mut items = Vec::new();
        for part in &layout.children {
            match &part.item {
                BoundChild::Field(_, expr) | BoundChild::Expand(expr) => fields.push(expr),
                BoundChild::Walk(walk) => walk.outputs.iter().for_each(|output| {
                    if let Some(BoundKey::Value(key)) = &output.key {
                        items.push(key);
                    }
                    items.push(&output.value);
                }),
                BoundChild::Group(_, group) => {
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
            fields.iter().chain(&items).any(|it| matches!(it.form, Form::Dynamic(..)));
        outline.field_types.extend(fields.iter().map(|expr| expr.ty));
        outline.item_types.extend(items.iter().map(|expr| expr.ty));
        outline
    }
}
