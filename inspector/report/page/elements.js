// The building blocks of the page: elements, numbers, tables and tabs.

// Strings among `children` become text nodes, so nothing from the target is ever markup.
function element(tag, attributes, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node[name] = value;
    else if (value !== false) node.setAttribute(name, value);
  }
  node.append(...children.flat(Infinity).filter(child => child || child === 0));
  return node;
}

function humanBytes(bytes) {
  const units = ["KiB", "MiB", "GiB", "TiB", "PiB"];
  let unit = -1;
  for (; bytes >= 1024 && unit + 1 < units.length; unit++) bytes /= 1024;
  return unit < 0 ? `${bytes} B` : `${bytes.toFixed(1)} ${units[unit]}`;
}

const count = number => number.toLocaleString("en-US");
const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
const usage = ({bytes, blocks}) => `${humanBytes(bytes)} in ${counted(blocks, "block")}`;
const sum = (rows, key) => rows.reduce((total, row) => total + row[key], 0);
const faint = text => element("p", {class: "faint"}, text);
const notice = text => element("p", {class: "notice"}, breakable(text));
// The reasons and caveats in the data are clauses in lower case.
const sentence = clause => clause[0].toUpperCase() + clause.slice(1) + (clause.endsWith(".") ? "" : ".");

// Lets a long name or path wrap between its parts, so that it need not break inside a word.
function breakable(text) {
  const parts = String(text ?? "").split(/(?<=::|->|[/\\<])|(?=\[|\.[A-Za-z_])/);
  return parts.flatMap((part, at) => at > 0 ? [document.createElement("wbr"), part] : [part]);
}

const BLOCKS = {heading: "Blocks", key: "blocks", kind: "number"};
const BYTES = {heading: "Bytes", key: "bytes", kind: "bytes"};

// A column has a `heading`, the `key` of its field in each row, and a `kind`: "text", "code", "data",
// "range", "number" or "bytes". With `order`, it sorts by the number that this function gives for a row.
// `total` is a last row that does not take part in sorting. `sorting` is updated as the reader sorts,
// and can be passed to a later table to give that the same order.
function sortableTable(columns, {rows, left_out: leftOut, total}, sorting = {}) {
  const largest = Math.max(1, ...rows.map(row => row.bytes ?? 0));
  function cell(row, {key, kind}) {
    const value = row[key];
    if (value === null || value === undefined) return element("td", {class: kind});
    if (kind === "number") return element("td", {class: kind}, count(value));
    if (kind === "bytes") {
      const share = key === "bytes" && row !== total ? 100 * value / largest : 0;
      return element("td", {class: kind, title: counted(value, "byte"), style: `--share:${share}%`}, humanBytes(value));
    }
    const opens = key === "name" && row.open;
    return element("td", {class: kind}, opens ? element("button", {class: "link", onclick: row.open}, breakable(value)) : breakable(value));
  }
  const line = row => element("tr", {}, columns.map(column => cell(row, column)));
  const isNumeric = ({kind}) => kind === "number" || kind === "bytes";

  const body = element("tbody", {});
  const headings = columns.map((column, at) => {
    function onclick() {
      sorting.descending = sorting.column === at ? !sorting.descending : isNumeric(column) || !!column.order;
      sorting.column = at;
      fill();
    }
    return element("th", {class: isNumeric(column) && column.kind, scope: "col"}, element("button", {onclick}, column.heading));
  });

  function fill() {
    const sorted = [...rows];
    headings.forEach(heading => heading.removeAttribute("aria-sort"));
    if (sorting.column !== undefined) {
      const column = columns[sorting.column];
      const order = column.order ?? (isNumeric(column) && (row => row[column.key] ?? -1));
      const compare = order
        ? (a, b) => order(a) - order(b)
        : (a, b) => (a[column.key] ?? "").localeCompare(b[column.key] ?? "", "en", {numeric: true});
      sorted.sort((a, b) => compare(a, b) * (sorting.descending ? -1 : 1));
      headings[sorting.column].setAttribute("aria-sort", sorting.descending ? "descending" : "ascending");
    }
    body.replaceChildren(...sorted.map(line));
  }
  fill();
  const table = element("table", {},
    element("thead", {}, element("tr", {}, headings)), body, total && element("tfoot", {}, line(total)));
  return element("div", {},
    element("div", {class: "scroll", tabindex: 0}, table),
    leftOut > 0 && faint(`${counted(leftOut, "more row")} left out.`));
}

// `pages` maps each tab's label to its content. A page is only hidden while another is shown, so it
// keeps its zoom, order and scroll position. On paper, all the pages appear under their labels.
function tabs(pages) {
  const panels = Object.entries(pages).map(([label, content]) =>
    element("div", {class: "panel"}, element("h3", {}, label), content));
  const show = chosen => buttons.forEach((button, at) => {
    button.setAttribute("aria-pressed", at === chosen);
    panels[at].classList.toggle("shown", at === chosen);
  });
  const buttons = Object.keys(pages).map((label, at) => element("button", {onclick: () => show(at)}, label));
  show(0);
  return element("div", {}, element("div", {class: "tabs"}, buttons), panels);
}

