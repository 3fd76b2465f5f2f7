//! Generates the LLDB script. Internal to rookscope. The adapter itself is in `python/`.

use rookscope_formatter::{Adapter, modules};
use rookscope_schema::plan::Plan;

const ADAPTER: Adapter = Adapter {
    debugger: "LLDB",
    load_command: "command script import",
    modules: modules!("../python/rookscope_lldb":
        "lldb_natives", "compiler_spellings", "lost_arguments", "reachable_types",
        "microsoft_rtti", "lldb_search", "lldb_types", "lldb_foreign",
        "lldb_program", "lldb_values", "lldb_children", "lldb_providers",
        "lldb_session",
    ),
    start: "def __lldb_init_module(debugger, namespace):\n    \
        _rookscope_runtime()(_rookscope_script, debugger, namespace)\n",
};

/// The text of `NAME_lldb.py`.
pub fn generate(plan: &Plan, name: &str) -> String {
    rookscope_formatter::generate(plan, name, &ADAPTER)
}
