// A treemap that can be zoomed into, with a table of the same parts below it.

// The tiles are laid out for a map of this size and placed in percent, so they stretch with the page.
const MAP_WIDTH = 1160, MAP_HEIGHT = 384;

// Fills the map with strips of tiles along its shorter side. A strip takes one more tile for as long
// as that brings its tiles closer to squares.
function squarify(sizes) {
  const scale = MAP_WIDTH * MAP_HEIGHT / sizes.reduce((sum, size) => sum + size, 0);
  const areas = sizes.map(size => size * scale);
  const free = {x: 0, y: 0, width: MAP_WIDTH, height: MAP_HEIGHT};
  const boxes = [];
  while (boxes.length < areas.length) {
    const upright = free.width >= free.height;
    const side = upright ? free.height : free.width;
    const thickness = strip => strip.reduce((sum, area) => sum + area, 0) / side;
    const worst = strip => Math.max(...strip.map(area => {
      const ratio = thickness(strip) ** 2 / area;
      return Math.max(ratio, 1 / ratio);
    }));
    const strip = [areas[boxes.length]];
    for (const area of areas.slice(boxes.length + 1)) {
      if (worst([...strip, area]) > worst(strip)) break;
      strip.push(area);
    }
    const across = thickness(strip);
    let along = 0;
    for (const area of strip) {
      const length = area / across;
      boxes.push(upright
        ? {x: free.x, y: free.y + along, width: across, height: length}
        : {x: free.x + along, y: free.y, width: length, height: across});
      along += length;
    }
    free[upright ? "x" : "y"] += across;
    free[upright ? "width" : "height"] -= across;
  }
  return boxes;
}

// `tiles` is a flat list, in which `parent` is an earlier position or null. `smallRoots` are listed in
// the table but have no tile of their own, and `others` are parts of the total that are no roots.
// `headings` names the table's first column at the top and below it, and `restNames` does the same
// for the part that makes the others add up.
function treemap({tiles, total, smallRoots, others = [], headings, restNames}) {
  const root = {...total, name: "All", children: []};
  const nodes = tiles.map(tile => ({...tile, children: []}));
  for (const node of nodes) (nodes[node.parent] ?? root).children.push(node);
  root.children.push(...others.filter(other => other.blocks > 0).map(other => ({...other, children: [], isGrey: true})));

  const trail = element("div", {class: "trail code", tabindex: -1});
  const map = element("div", {class: "treemap"});
  const table = element("div", {});
  const sorting = {};

  // A part's name without that of its parent, such as `.players` within `g_world`.
  function shortName(node, parent) {
    const rest = parent && node.name.startsWith(parent.name) && node.name.slice(parent.name.length);
    return rest && /^(\.|->|\[)/.test(rest) ? rest : node.name;
  }

  // `parts`, and one more for whatever of `whole` they do not cover.
  function completed(parts, whole) {
    const rest = {name: restNames[whole === root ? 0 : 1], children: [], isGrey: true};
    for (const key of ["bytes", "blocks"]) rest[key] = whole[key] - sum(parts, key);
    return (rest.blocks > 0 ? [...parts, rest] : [...parts]).sort((a, b) => b.bytes - a.bytes);
  }

  const opener = (node, path) => node.children?.length > 0 ? () => zoom([...path, node]) : null;

  function tile(node, box, hue, path) {
    const onclick = opener(node, path);
    const place = `left:${100 * box.x / MAP_WIDTH}%;top:${100 * box.y / MAP_HEIGHT}%;` +
      `width:${100 * box.width / MAP_WIDTH}%;height:${100 * box.height / MAP_HEIGHT}%`;
    const hasRoom = box.width > 44 && box.height > 22;
    const title = `${node.name}: ${usage(node)}`;
    return element(onclick ? "button" : "div", {
      class: `tile${onclick ? " opens" : ""}${node.isGrey ? " grey" : ""}`,
      style: `${place};--hue:${hue}`,
      title,
      "aria-label": title,
      // The keyboard reaches a tile that is too small to show its focus through the table.
      tabindex: onclick && !hasRoom ? -1 : false,
      onclick,
    }, hasRoom && [element("span", {}, shortName(node, path.at(-1))), box.height > 42 && element("span", {}, humanBytes(node.bytes))]);
  }

  function show(path) {
    const node = path.at(-1);
    const parts = completed(node.children, node).filter(part => part.bytes > 0);
    const boxes = squarify(parts.map(part => part.bytes));
    map.replaceChildren(...parts.map((part, at) => tile(part, boxes[at], (210 + at * 47) % 360, path)));

    const steps = path.slice(0, -1).flatMap((step, at) =>
      [element("button", {class: "link", onclick: () => zoom(path.slice(0, at + 1))}, shortName(step, path[at - 1])), " › "]);
    trail.replaceChildren(...steps, `${shortName(node, path.at(-2))}: ${usage(node)}`);

    const listed = completed(node === root ? [...node.children, ...smallRoots] : node.children, node);
    const rows = listed.map(part => ({...part, open: opener(part, path)}));
    const columns = [{heading: headings[node === root ? 0 : 1], key: "name", kind: "code"}, BLOCKS, BYTES];
    table.replaceChildren(sortableTable(columns, {rows, total: {...node, name: "Total"}}, sorting));
  }

  // The button that was pressed is gone afterwards, so the keyboard's focus needs a new place.
  function zoom(path) {
    show(path);
    trail.focus({preventScroll: true});
  }

  show([root]);
  return element("div", {}, trail, map, table);
}

