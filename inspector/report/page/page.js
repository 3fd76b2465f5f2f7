const page = JSON.parse(document.getElementById("data").textContent);
const memory = page.memory;
const AMOUNTS = [["Blocks", "blocks", "number"], ["Bytes", "bytes", "bytes"]];
const notice = text => element("p", {class: "notice"}, text);

function header() {
  return element("header", {},
    element("h1", {}, page.program),
    page.crash && element("p", {class: "crash"}, page.crash),
    element("dl", {}, page.facts.flatMap(([name, value]) => [element("dt", {}, name), element("dd", {}, value)])),
    page.has_values
      ? notice("This file holds parts of the program's memory, which may be private. Before you share it, read it, or write it again with --no-values.")
      : faint("Values are left out. The names of variables, types, files, threads and tags remain."),
    page.warnings.map(warning => notice(`Warning: ${warning}`)));
}

function frame({number, address, text, locals}) {
  const line = [element("span", {class: "faint"}, `#${String(number).padEnd(3)} ${address}  `), text];
  if (!locals.length) return element("div", {}, line);
  return element("details", {}, element("summary", {}, line),
    locals.map(local => element("div", {title: local.type_name}, `${local.name} = ${local.value}`)));
}

function stacks() {
  return page.threads.map((thread, at) => element("details", {class: "thread", open: at === 0 && ""},
    element("summary", {}, thread.title),
    element("div", {class: "frames"}, thread.frames.map(frame)),
    thread.notes.map(faint)));
}

function heap() {
  const table = (heading, rows) => sortableTable([[heading, "name", "code"], ...AMOUNTS], rows);
  const both = (map, rows) => element("div", {}, memory.total.bytes > 0 && map, element("p", {}), rows);
  return [
    memory.notes.map(notice),
    tabs({
      "By owner": () => both(treemap(memory.owners, memory.total, "(shared, leaked or small)"), table("Owner", memory.by_owner)),
      "By tag": () => both(treemap(memory.tags, memory.total, "(other tags)"), table("Tag", memory.by_tag)),
      "By type": () => table("Type", memory.by_type),
      "By size": () => table("Size", memory.by_size),
      "All memory": () => sortableTable([["Kind", "name", "text"], AMOUNTS[1]], memory.overview),
    }),
  ].flat();
}

function leaks() {
  if (!memory.leaks) return faint("Leaks cannot be known, because part of the program's memory is missing.");
  const rows = memory.leaks.rows.map(row => ({...row, sizes: [...new Set(row.sizes)].map(count).join("–")}));
  const columns = [["Tag", "tag", "code"], ["Type", "type_name", "code"], ["Sizes", "sizes", "text"], ["One is at", "address", "code"]];
  if (page.has_values) columns.push(["It holds", "sample", "code"]);
  return [
    !memory.all_blocks_known && notice("Not every block is known, so there may be leaks that cannot be seen."),
    rows.length > 0 && element("p", {}, `Nothing reaches ${usage(memory.leaks.total)}.`),
    sortableTable([...columns, ...AMOUNTS], {...memory.leaks, rows}),
  ];
}

function slack() {
  return [
    memory.slack.rows.length > 0 && element("p", {}, `Containers have ${humanBytes(memory.slack.total.bytes)} of unused capacity.`),
    sortableTable([["Container", "name", "code"], AMOUNTS[1]], memory.slack),
  ];
}

const problems = memory.problems.rows.length + memory.problems.left_out;
const sections = [
  page.threads.length > 0 && ["stacks", "Stacks", stacks()],
  ["problems", `Problems (${count(problems)})`, sortableTable([["Where", "path", "code"], ["What", "message", "text"]], memory.problems)],
  ["heap", "Heap", heap()],
  ["leaks", "Leaks", leaks()],
  ["slack", "Slack", slack()],
  page.globals.length > 0 && ["globals", "Globals", sortableTable(
    [["Name", "name", "code"], ["Type", "type_name", "code"], ["Value", "value", "code"]], {rows: page.globals, left_out: page.globals_left_out})],
].filter(Boolean);

document.title = `${page.program}: rookscope report`;
document.body.append(
  header(),
  element("nav", {}, sections.map(([id, title]) => element("a", {href: `#${id}`}, title))),
  ...sections.map(([id, title, content]) => element("section", {id}, element("h2", {}, title), content)));
