// The shape for which tiles are made squarish. They are then placed in percent.
const MAP_WIDTH = 1160, MAP_HEIGHT = 384;

// Fills the map with strips along its shorter side, each as long as that makes its tiles squarer.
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

// `tiles` is a flat list, in which `parent` is an earlier position or null.
function treemap(tiles, total, restName) {
  const root = {...total, name: "All", children: []};
  const nodes = tiles.map(tile => ({...tile, children: []}));
  for (const node of nodes) if (node.bytes > 0) (nodes[node.parent] ?? root).children.push(node);
  const trail = element("div", {class: "trail code"});
  const map = element("div", {class: "treemap"});

  const within = (node, parent) =>
    parent && node.name.startsWith(parent.name) && node.name.slice(parent.name.length) || node.name;

  function tile(node, box, hue, path) {
    const opens = node.children.length > 0;
    const place = `left:${100 * box.x / MAP_WIDTH}%;top:${100 * box.y / MAP_HEIGHT}%;` +
      `width:${100 * box.width / MAP_WIDTH}%;height:${100 * box.height / MAP_HEIGHT}%`;
    const roomy = box.width > 44 && box.height > 22;
    const title = `${node.name}: ${usage(node)}`;
    return element(opens ? "button" : "div", {
      class: `tile${opens ? " opens" : ""}${node.isRest ? " rest" : ""}`,
      style: `${place};--hue:${hue}`,
      title,
      "aria-label": title,
      onclick: opens ? () => show([...path, node]) : null,
    }, roomy && [element("span", {}, within(node, path.at(-1))), box.height > 42 && element("span", {}, humanBytes(node.bytes))]);
  }

  function show(path) {
    const node = path.at(-1);
    const rest = key => Math.max(0, node.children.reduce((left, child) => left - child[key], node[key]));
    const name = node === root ? restName : "(itself and smaller parts)";
    const parts = [...node.children, {name, bytes: rest("bytes"), blocks: rest("blocks"), children: [], isRest: true}]
      .filter(part => part.bytes > 0)
      .sort((a, b) => b.bytes - a.bytes);
    const boxes = squarify(parts.map(part => part.bytes));
    map.replaceChildren(...parts.map((part, at) => tile(part, boxes[at], (210 + at * 47) % 360, path)));
    const steps = path.slice(0, -1).flatMap((step, at) =>
      [element("button", {onclick: () => show(path.slice(0, at + 1))}, within(step, path[at - 1])), " › "]);
    trail.replaceChildren(...steps, `${within(node, path.at(-2))}: ${usage(node)}`);
  }

  show([root]);
  return element("div", {}, trail, map);
}

