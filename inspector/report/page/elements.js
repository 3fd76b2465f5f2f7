// Strings among `children` become text nodes, so nothing from the target is ever markup.
function element(tag, attributes, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "onclick") node.onclick = value;
    else if (value !== false) node.setAttribute(name, value);
  }
  node.append(...children.flat().filter(child => child || child === 0));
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
const faint = text => element("p", {class: "faint"}, text);

// A column is [heading, key, kind], where the kind is "text", "code", "number" or "bytes".
function sortableTable(columns, {rows, left_out: leftOut}) {
  if (!rows.length) return faint("None.");
  const largest = Math.max(1, ...rows.map(row => row.bytes ?? 0));
  const cell = (value, kind) => kind === "bytes"
    ? element("td", {class: kind, title: counted(value, "byte"), style: `--share:${100 * value / largest}%`}, humanBytes(value))
    : element("td", {class: kind}, kind === "number" ? count(value) : value);
  const body = element("tbody", {});
  const fill = order => body.replaceChildren(
    ...order.map(row => element("tr", {}, columns.map(([, key, kind]) => cell(row[key], kind)))));

  const headings = columns.map(([heading, key, kind], at) => {
    const numeric = kind === "number" || kind === "bytes";
    const compare = numeric ? (a, b) => a - b : (a, b) => (a ?? "").localeCompare(b ?? "", "en", {numeric: true});
    function onclick() {
      const before = headings[at].getAttribute("aria-sort");
      const descending = before ? before === "ascending" : numeric;
      headings.forEach(other => other.removeAttribute("aria-sort"));
      headings[at].setAttribute("aria-sort", descending ? "descending" : "ascending");
      fill([...rows].sort((a, b) => compare(a[key], b[key]) * (descending ? -1 : 1)));
    }
    return element("th", {class: numeric && kind}, element("button", {onclick}, heading));
  });
  fill(rows);
  const table = element("table", {}, element("thead", {}, element("tr", {}, headings)), body);
  return element("div", {}, element("div", {class: "scroll"}, table), leftOut > 0 && faint(`${counted(leftOut, "more row")} left out.`));
}

// `pages` maps each tab's label to a function that makes its content.
function tabs(pages) {
  const content = element("div", {});
  const buttons = Object.entries(pages).map(([label, make], at) => element("button", {
    onclick() {
      buttons.forEach((button, other) => button.setAttribute("aria-pressed", other === at));
      content.replaceChildren(make());
    },
  }, label));
  buttons[0].onclick();
  return element("div", {}, element("div", {class: "tabs"}, buttons), content);
}

