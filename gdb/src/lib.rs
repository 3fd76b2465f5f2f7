//! Generates the GDB script. Internal to rookscope. The adapter itself is in `python/`.

use rookscope_formatter::{Adapter, modules};
use rookscope_schema::plan::Plan;

const ADAPTER: Adapter = Adapter {
    debugger: "GDB",
    load_command: "source",
    modules: modules!("../python/rookscope_gdb":
        "gdb_units", "gdb_natives", "gdb_types", "gdb_foreign", "gdb_frames",
        "gdb_program", "gdb_printers", "gdb_session",
    ),
    start: "_rookscope_runtime()(_rookscope_script)\n",
};

/// The text of `NAME_gdb.py`.
pub fn generate(plan: &Plan, name: &str) -> String {
    rookscope_formatter::generate(plan, name, &ADAPTER)
}
