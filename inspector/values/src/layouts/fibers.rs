//! Binds the layouts of the view `fiber`, which give the registers that a parked fiber has saved.

use std::sync::OnceLock;

use rookscope_schema::plan::{self, LayoutPlan, Plan};
use rookscope_schema::{Schema, parse};
use rookscope_symbols::TypeId;

use crate::base::{Format, LayoutId, Place, Value};
use crate::bind::{BindError, Binder, View};
use crate::catalog::Subject;
use crate::layouts::Layouts;

const VIEW: &str = "fiber";

/// One way to read a type's objects as fibers.
#[derive(Clone, Copy, Debug)]
pub struct FiberLayout {
    ty: TypeId,
    layout: LayoutId,
}

impl FiberLayout {
    /// The object at `address`, with the saved registers as its children.
    pub fn at(self, address: u64) -> Value {
        let place = Place::Layout { address, layout: self.layout, is_group: false };
        Value::new(self.ty, Format::default(), Ok(place))
    }
}

fn built_in() -> &'static Plan {
    static PLAN: OnceLock<Plan> = OnceLock::new();
    PLAN.get_or_init(|| {
        let file = parse("fibers.layout", include_str!("../../layouts/fibers.layout"));
        let schema = Schema::new(vec![file.expect("the built-in layouts parse")]);
        plan::lower(&schema).expect("the built-in layouts are sound")
    })
}

fn fibers_of(plan: &Plan) -> impl Iterator<Item = &LayoutPlan> {
    plan.layouts.iter().filter(|layout| layout.views.admit(Some(VIEW)) && !layout.views.admit(None))
}

impl Layouts {
    pub(crate) fn describes_fibers(&self) -> bool {
        fibers_of(&self.catalog.user.plan).next().is_some()
    }

    /// The fiber layouts that bind to a type, the user's first.
    pub(crate) fn fiber_layouts(&self, ty: TypeId) -> Vec<FiberLayout> {
        let (names, stripped) = (self.catalog.names_of(ty), self.types.info(ty).stripped);
        let own = fibers_of(&self.catalog.user.plan).map(|layout| (layout, false));
        let (mut bound, mut errors) = (Vec::new(), Vec::new());
        for (plan, is_built_in) in own.chain(fibers_of(built_in()).map(|layout| (layout, true))) {
            let captures = names.iter().rev().find_map(|name| {
                let mut patterns = plan.patterns.iter();
                patterns.find_map(|pattern| self.catalog.captures(pattern, name, is_built_in))
            });
            let Some(captures) = captures else { continue };
            let (subject, view) =
                (Subject { ty: stripped, captures, is_built_in }, View::One(Some(VIEW)));
            match Binder::layout(&self.catalog, &self.memory, &plan.body, subject, view) {
                Ok((layout, _)) => {
                    bound.push(FiberLayout { ty: stripped, layout: self.catalog.keep(layout) })
                }
                Err(error) if !is_built_in => errors.push(error),
                Err(_) => {}
            }
        }
        if let Some(error) = BindError::most_useful(errors).filter(|_| bound.is_empty()) {
            self.warnings.add_about_type(format!(
                "fibers of type '{}' are not listed, since no layout binds: {}: {}",
                self.symbols.type_name(stripped),
                error.diagnostic.span.location(),
                error.diagnostic.message
            ));
        }
        bound
    }
}
