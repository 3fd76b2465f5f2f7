// Puts the page together from the embedded data. Each function makes one section.

const page = JSON.parse(document.getElementById("data").textContent);
const memory = page.memory;
const named = heading => ({heading, key: "name", kind: "code"});
const paragraph = (...content) => element("p", {}, content);

function layoutsInBrief() {
  if (!page.layout_files.length) return "None were given, so only the built-in ones were used";
  const used = page.layouts_used.filter(layout => layout.file !== null).length;
  const files = page.layout_files.length > 3 ? counted(page.layout_files.length, "file") : page.layout_files.join(", ");
  return `${files} (${counted(used, "container layout")} used), and the built-in ones`;
}

function cause({headline, location, source, message, evidence, signature}) {
  const width = String(source.at(-1)?.number).length;
  const line = ({number, text, current}) => element("div", {class: current && "current"}, `${String(number).padStart(width)} | ${text}`);
  return element("div", {class: "cause"},
    element("p", {class: "headline"}, breakable(headline)),
    location && faint(location),
    source.length > 0 && element("div", {class: "source code", tabindex: 0}, source.map(line)),
    message && element("div", {class: "message code"}, message),
    evidence.map(each => paragraph(breakable(each))),
    signature !== "none" && faint(`Signature: ${signature}`));
}

function header() {
  const facts = [...page.facts.slice(0, -1), ["Layouts", layoutsInBrief()], page.facts.at(-1)];
  return element("header", {},
    element("h1", {}, page.program),
    page.cause && cause(page.cause),
    page.crash && element("p", {class: "crash"}, breakable(page.crash)),
    element("dl", {}, facts.map(([name, value]) => [element("dt", {}, name), element("dd", {}, breakable(value))])),
    page.has_values
      ? notice("This file holds parts of the program's memory, which may be private. Before you share it, read it, or write it again with --no-values.")
      : faint("The program's data is left out, and … stands in its place. The names of variables, types, functions, files and tags remain."),
    // The heap's section says why it is incomplete.
    page.warnings.filter(warning => warning !== memory.incomplete).map(warning => notice(`Warning: ${warning}`)));
}

function problemsTitle() {
  const found = memory.problems.rows.length + memory.problems.left_out;
  return `Problems (${found > 0 ? count(found) : memory.unchecked.length ? "not all checked" : "none found"})`;
}

function problems() {
  const columns = [{heading: "Where", key: "path", kind: "code"}, {heading: "What", key: "message", kind: "text"}];
  return [
    memory.unchecked.map(sentence).map(notice),
    memory.problems.rows.length ? sortableTable(columns, memory.problems) : paragraph(memory.nothing_found),
  ];
}

function allMemory() {
  // An allocator that could not be read may well have blocks in use, so it gets no zeros.
  const counts = each => each.incomplete && !each.blocks ? {name: each.name} : each;
  const rows = memory.allocators.map(each => ({...counts(each), state: each.incomplete ? `No: ${each.incomplete}` : "Yes"}));
  const columns = [
    {heading: "Allocator", key: "name", kind: "text"},
    {heading: "All counted", key: "state", kind: "text"},
    BLOCKS,
    {...BYTES, heading: "In use"},
    {heading: "Kept free", key: "free_bytes", kind: "bytes"},
  ];
  return [
    sortableTable([{heading: "Kind", key: "name", kind: "text"}, BYTES], memory.all_memory),
    rows.length ? sortableTable(columns, {rows}) : paragraph("No allocator was found."),
  ];
}

function heap() {
  const smallRoots = (tiles, table) => table.rows.slice(tiles.filter(tile => tile.parent === null).length);
  const total = {...memory.total, name: "Total"};
  // The sizes in one row do not overlap with those in another, so their mean gives the order.
  const size = {...named("Size"), order: row => row.bytes / row.blocks};
  const groupings = memory.total.blocks > 0 && {
    "By owner": treemap({
      tiles: memory.owners, total, smallRoots: smallRoots(memory.owners, memory.by_owner), others: memory.unowned,
      headings: ["Owner", "Owner"], restNames: ["(smaller owners)", "(itself, and small parts)"],
    }),
    "By tag": treemap({
      tiles: memory.tags, total, smallRoots: smallRoots(memory.tags, memory.by_tag),
      headings: ["Tag", "Type"], restNames: ["(other tags)", "(other types)"],
    }),
    "By type": sortableTable([named("Type"), BLOCKS, BYTES], {...memory.by_type, total}),
    "By size": sortableTable([size, BLOCKS, BYTES], {...memory.by_size, total}),
    ...(memory.by_site && {"By site": sortableTable([named("Site"), BLOCKS, BYTES], {...memory.by_site, total})}),
  };
  return [
    memory.incomplete && notice(`These figures are incomplete: ${memory.incomplete}.`),
    !groupings && paragraph("No block was found."),
    tabs({...groupings, "All memory": allMemory()}),
  ];
}

function leaksTitle() {
  const {unknowable, total, caveats} = memory.leaks;
  if (unknowable) return "Leaks (unknown)";
  if (!total.blocks) return "Leaks (none found)";
  return `${caveats.length ? "Possible leaks" : "Leaks"} (${humanBytes(total.bytes)})`;
}

function leaks() {
  const {unknowable, total, caveats, rows, cycles} = memory.leaks;
  if (unknowable) return notice(`Leaks cannot be known: ${unknowable}.`);
  const notices = caveats.map(sentence).map(notice);
  if (!rows.length) return [notices, paragraph("A pointer was found to every block.")];
  const columns = [
    {heading: "Tag", key: "tag", kind: "code"},
    {heading: "Inferred type", key: "type_name", kind: "code"},
    {heading: "Sizes", key: "range", kind: "range", order: row => row.sizes[1]},
    {heading: "One is at", key: "address", kind: "code"},
    page.has_values && {heading: "It holds", key: "sample", kind: "data"},
  ].filter(Boolean);
  const withRange = row => ({...row, range: `${[...new Set(row.sizes)].map(count).join("–")} B`});
  return [
    notices,
    paragraph(caveats.length ? `No pointer was found to ${usage(total)}. Some of that may still be in use.` : `Nothing reaches ${usage(total)}.`),
    sortableTable([...columns, BLOCKS, BYTES], {...memory.leaks, total: null, rows: rows.map(withRange)}),
    cycles.rows.length > 0 && sortableTable([named("Cycles that keep themselves alive"), BLOCKS, BYTES], cycles),
  ];
}

function slack() {
  const notices = memory.unmeasured.map(sentence).map(notice);
  if (!memory.slack.rows.length) return [notices, paragraph("No unused capacity was found in the containers that have a layout.")];
  return [
    notices,
    paragraph(`The containers that have a layout have ${humanBytes(memory.slack_bytes)} of unused capacity.`),
    sortableTable([named("Container"), BYTES], memory.slack),
  ];
}

function globals() {
  return [
    element("div", {class: "code"}, page.globals.map(variable)),
    page.globals_left_out > 0 && faint(`${counted(page.globals_left_out, "more global")} left out.`),
  ];
}

function layouts() {
  const rows = page.layouts_used.map(layout => ({...layout, file: layout.file ?? "(built in)"}));
  const unused = page.layout_files.filter(file => !rows.some(row => row.file === file));
  const columns = [
    {heading: "Layout", key: "pattern", kind: "code"},
    {heading: "From", key: "file", kind: "code"},
    {heading: "Types", key: "types", kind: "number"},
  ];
  return [
    paragraph("A layout describes a container. A container without one shows its raw members, is not checked for corruption, and may hide the blocks that it holds."),
    unused.length > 0 && notice(`No container layout was used from ${unused.join(", ")}.`),
    rows.length ? sortableTable(columns, {rows}) : paragraph("No layout was used."),
  ];
}

const sections = [
  page.threads.length > 0 && ["stacks", "Stacks", page.threads.map(thread)],
  ["problems", problemsTitle(), problems()],
  ["heap", memory.incomplete ? "Heap (incomplete)" : "Heap", heap()],
  ["leaks", leaksTitle(), leaks()],
  ["slack", "Slack", slack()],
  page.globals.length > 0 && ["globals", "Globals", globals()],
  ["layouts", "Layouts", layouts()],
].filter(Boolean);

document.title = `${page.program}: rookscope report`;
document.body.append(
  header(),
  element("nav", {}, sections.map(([id, title]) => element("a", {href: `#${id}`}, title))),
  ...sections.map(([id, title, content]) => element("section", {id}, element("h2", {}, title), content)));

// Paper cannot be clicked, so every thread is open while the page prints.
addEventListener("beforeprint", () => {
  const closed = [...document.querySelectorAll(".thread:not([open])")];
  closed.forEach(each => each.open = true);
  addEventListener("afterprint", () => closed.forEach(each => each.open = false), {once: true});
});
