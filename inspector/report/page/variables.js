// Draws threads, frames and variables as a tree that opens.

function variable({name, type_name: typeName, value, has_failed: hasFailed, has_more: hasMore, children}) {
  // Such a line is shortened while the same members are shown below it.
  const listsMembers = children && value.length > 100;
  const line = [
    element("span", {class: "name"}, breakable(name)),
    " = ",
    element("span", {class: `value${hasFailed ? " bad" : ""}${listsMembers ? " members" : ""}`}, value),
    " ",
    element("span", {class: "type"}, breakable(typeName)),
  ];
  const more = text => hasMore && element("span", {class: "faint"}, text);
  if (!children) return element("div", {class: "variable leaf"}, line, more(" (its contents are not in this report)"));
  // A report has thousands of values, so the children get their elements only when they are first shown.
  const summary = element("summary", {}, line);
  const details = element("details", {class: "variable"}, summary);
  summary.addEventListener("click", () => details.append(element("div", {class: "children"},
    children.map(variable), hasMore && element("div", {class: "leaf"}, more("… the rest is not in this report")))), {once: true});
  return details;
}

const badge = (text, kind) => element("span", {class: `badge ${kind}`}, text);

function frame({number, address, text, is_own: isOwn, locals}, isInOpenThread, addressWidth) {
  const line = [
    element("span", {class: "faint"}, `#${String(number).padEnd(3)} ${address.padEnd(addressWidth)}  `),
    element("span", {class: "function"}, breakable(text)),
    isOwn && [" ", badge("the program's own code", "own")],
  ];
  const kind = isOwn ? "frame own" : "frame";
  if (!locals.length) return element("div", {class: `${kind} leaf`}, line);
  return element("details", {class: kind, open: isOwn && isInOpenThread && ""},
    element("summary", {}, line), element("div", {class: "children"}, locals.map(variable)));
}

function thread({title, has_crashed: hasCrashed, wait, is_deadlocked: isDeadlocked, frames, notes}, position) {
  const isOpen = hasCrashed || position === 0;
  const addressWidth = Math.max(0, ...frames.map(frame => frame.address.length));
  const top = frames.find(frame => frame.is_own) ?? frames[0];
  return element("details", {class: hasCrashed ? "thread crashed" : "thread", open: isOpen && ""},
    element("summary", {},
      title, hasCrashed && [" ", badge("crashed", "crashed")],
      isDeadlocked && [" ", badge("deadlocked", "crashed")],
      wait && element("span", {class: "wait"}, " ", breakable(wait)),
      top && element("span", {class: "where"}, " in ", breakable(top.text))),
    element("div", {class: "frames code"}, frames.map(each => frame(each, isOpen, addressWidth))),
    notes.map(faint));
}

