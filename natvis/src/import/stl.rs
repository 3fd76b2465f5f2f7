//! Paths into Microsoft's standard library, as calls that also work on libstdc++ and libc++.

use super::text::place;
use crate::build::{each_node, expr, unary};
use rookscope_schema::{Expr, ExprKind, Function, Span, TypeName, UnaryOp};
use std::collections::BTreeMap;

const FUNCTIONS: &str = include_str!("microsoft_stl.layout");

/// Each path and the function that stands for it. A path comes before any that is a suffix of it.
const PATHS: [(&str, &str); 20] = [
    ("_Mypair._Myval2._Myfirst", "std_vector_begin"),
    ("_Mypair._Myval2._Mylast", "std_vector_end"),
    ("_Mypair._Myval2._Myend", "std_vector_storage_end"),
    ("_Myfirst", "std_vector_begin"),
    ("_Mylast", "std_vector_end"),
    ("_Myend", "std_vector_storage_end"),
    ("_Mypair._Myval2._Mysize", "std_size"),
    ("_Mypair._Myval2._Bx._Buf", "std_string_buffer"),
    ("_Mypair._Myval2._Bx._Ptr", "std_string_pointer"),
    ("_Mypair._Myval2._Myres", "std_string_capacity"),
    ("_Mypair._Myval2._BUF_SIZE", "std_string_buffer_size"),
    ("_Mypair._Myval2", "std_unique_get"),
    ("_Elems", "std_array_data"),
    ("_Ptr", "std_shared_get"),
    ("_Rep", "std_shared_block"),
    ("_Uses", "std_shared_uses"),
    ("_Weaks", "std_shared_weaks"),
    ("_Storage._Value", "std_atomic_value"),
    ("_My_val", "std_atomic_value"),
    ("_Data._What", "std_exception_what"),
];

/// The functions that a file needs, each with the place of its first use.
#[derive(Default)]
pub(super) struct StlFunctions(BTreeMap<String, Span>);

impl StlFunctions {
    /// `variables` are the names that are not members of `this`.
    pub(super) fn rewrite(&mut self, e: &mut Expr, variables: &[String]) {
        self.rewrite_part(e, variables, false);
    }

    fn rewrite_part(&mut self, e: &mut Expr, variables: &[String], before_dot: bool) {
        // `_Myval2` before a dot belongs to some other container than a `unique_ptr`.
        let paths = PATHS.iter().filter(|(path, _)| !(before_dot && path.ends_with("_Myval2")));
        let mut found =
            paths.filter_map(|(path, function)| Some((owner(e, path, variables)?, function)));
        if let Some((mut owner, function)) = found.next() {
            self.rewrite_part(&mut owner, variables, true);
            place(&mut owner, &e.span);
            *e = self.call(function, owner, &e.span);
            return;
        }
        if let ExprKind::Cast { to, operand, .. } = &e.kind
            && **to == TypeName::Pointer(Box::new(TypeName::plain("value_type")))
        {
            *e = self.call("as_value_type", (**operand).clone(), &e.span);
        }
        let is_dot = matches!(e.kind, ExprKind::Member { arrow: false, .. });
        e.parts_mut().0.into_iter().for_each(|part| self.rewrite_part(part, variables, is_dot));
    }

    fn call(&mut self, function: &str, argument: Expr, span: &Span) -> Expr {
        self.0.entry(function.into()).or_insert_with(|| span.clone());
        Expr {
            kind: ExprKind::Call { name: function.into(), arguments: vec![argument] },
            span: span.clone(),
        }
    }

    pub(super) fn functions(mut self) -> Vec<Function> {
        let all = rookscope_schema::parse("microsoft_stl.layout", FUNCTIONS);
        let mut functions = all.map(|file| file.functions).unwrap_or_default();
        // A function calls only those before it.
        for function in functions.iter_mut().rev() {
            let Some(span) = self.0.get(&function.name).cloned() else { continue };
            each_node(&function.body, &mut |e| {
                if let ExprKind::Call { name, .. } = &e.kind {
                    self.0.entry(name.clone()).or_insert_with(|| span.clone());
                }
            });
            place(&mut function.body, &span);
            function.span = span;
        }
        functions.retain(|function| self.0.contains_key(&function.name));
        functions
    }
}

/// If `e` is `object.path`, gives the object.
fn owner(e: &Expr, path: &str, variables: &[String]) -> Option<Expr> {
    let (rest, last) =
        path.rsplit_once('.').map_or((None, path), |(rest, last)| (Some(rest), last));
    match (&e.kind, rest) {
        (ExprKind::Member { object, arrow, scope: None, name }, _) if name == last => match rest {
            None if *arrow => Some(unary(UnaryOp::Dereference, (**object).clone())),
            None => Some((**object).clone()),
            Some(rest) => owner(object, rest, variables).filter(|_| !arrow),
        },
        (ExprKind::Name { scope: None, name }, None)
            if name == last && !variables.contains(name) =>
        {
            Some(unary(UnaryOp::Dereference, expr(ExprKind::This)))
        }
        _ => None,
    }
}
