//! The part of the tree that holds the work on no thread.

use super::{Node, NodeKind};
use crate::Progress;
use crate::tasks::summary;

impl Node {
    /// A task's frame, whose children are its parameters and locals.
    pub fn task_frame(&self, task: usize, number: usize) -> Option<Node> {
        let tasks = self.session.tasks(&Progress::default()).ok()?;
        let frame = self.session.listed(number, tasks.get(task)?.frames.get(number)?.frame.clone());
        let name = format!("#{number} {}", frame.function());
        Some(Node {
            summary: frame.short_place(),
            ..self.child(&name, NodeKind::TaskFrame(task, number))
        })
    }

    /// The children of the tasks' group, of a task or of its frame, from position `start`.
    pub(super) fn task_children(&self, start: usize) -> Box<dyn Iterator<Item = Node> + '_> {
        let tasks = match self.session.tasks(&Progress::default()) {
            Ok(tasks) => tasks,
            Err(error) => {
                return Box::new(
                    [self.failure("[error]", error.one_line())].into_iter().skip(start),
                );
            }
        };
        match self.kind {
            NodeKind::Task(task) => {
                let frames = (0..).map_while(move |number| self.task_frame(task, number));
                let cut_short = tasks.get(task).and_then(|task| task.cut_short.as_ref());
                Box::new(
                    frames.chain(cut_short.map(|why| self.failure("[cut short]", why))).skip(start),
                )
            }
            NodeKind::TaskFrame(task, number) => {
                let frame = tasks.get(task).and_then(|task| task.frames.get(number));
                let locals = frame.into_iter().flat_map(|frame| &frame.locals);
                Box::new(locals.skip(start).map(|local| self.variable(&local.variable)))
            }
            _ => Box::new((start..).map_while(move |position| {
                let task = tasks.get(position)?;
                let symbols = self.session.symbols();
                let mut frames = task.frames.iter().map(|it| &it.frame);
                let own =
                    frames.find(|frame| symbols.is_own_code(frame)).and_then(|it| it.short_name());
                let own = own.map(|function| format!("{function}: ")).unwrap_or_default();
                let node = self.child(&format!("Task {}", position + 1), NodeKind::Task(position));
                Some(Node { summary: format!("{own}{}", summary(task)), ..node })
            })),
        }
    }
}
