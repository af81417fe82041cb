// Turns the mouse, fingers and arrow keys on the stage into prompts, zooming and panning.

const SLOP = 6; // Screen pixels that a click may wander.
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const OPPOSITE = { keep: "drop", drop: "keep", box: "drop" };

const minus = (a, b) => a.map((x, n) => x - b[n]);
const distance = (a, b) => Math.hypot(...minus(a, b));
const middle = (a, b) => a.map((x, n) => (x + b[n]) / 2);

/** `tool()` is "keep", "drop", "box", or null while no prompt is taken. `prompt` gets each step. */
export function listen(stage, tool, prompt) {
  const { element } = stage, pointers = new Map();
  let gesture, corner, isSpaceDown = false;

  const position = (event) => {
    const { left, top } = element.getBoundingClientRect();
    return [event.clientX - left, event.clientY - top];
  };
  const clamped = (pixel, inset = 0) => pixel.map((x, n) => Math.min(Math.max(x, 0), stage.scene.size[n] - inset));

  function click(kind, pixel) {
    if (distance(pixel, clamped(pixel)) === 0) prompt(`${kind}=${clamped(pixel, 1).map(Math.floor)}`);
  }

  function box(from, to, isAdded) {
    const [a, b] = [from, to].map((pixel) => clamped(pixel).map(Math.round));
    const low = a.map((x, n) => Math.min(x, b[n])), high = a.map((x, n) => Math.max(x, b[n]));
    const kind = isAdded && stage.scene.steps.some((step) => step.startsWith("box")) ? "add" : "box";
    if (Math.min(...minus(high, low)) * stage.scale >= SLOP) prompt(`${kind}=${low},${high}`);
  }

  function cancel() {
    gesture = corner = null;
    stage.show({ draft: null });
  }

  element.onpointerdown = (event) => {
    element.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, position(event));
    cancel();
    stage.show({ cursor: null });
    if (pointers.size > 1) return;
    const mayBox = tool() && !isSpaceDown && event.button === 0 && (event.pointerType === "mouse" || tool() === "box");
    gesture = { from: position(event), mayBox, isOpposite: event.button === 2 || event.shiftKey || event.altKey };
  };

  element.onpointermove = (event) => {
    const before = pointers.get(event.pointerId), now = position(event);
    if (!before) return;
    pointers.set(event.pointerId, now);
    const other = pointers.entries().find(([id]) => id !== event.pointerId)?.[1];
    if (other) {
      stage.zoom(distance(now, other) / distance(before, other) || 1, middle(before, other));
      stage.pan(minus(middle(now, other), middle(before, other)));
    } else if (gesture && (gesture.isDrag ||= distance(now, gesture.from) > SLOP)) {
      if (gesture.mayBox) stage.show({ draft: [gesture.from, now].flatMap((at) => clamped(stage.toPhoto(at))) });
      else stage.pan(minus(now, before));
    }
  };

  element.onpointerup = element.onpointercancel = (event) => {
    pointers.delete(event.pointerId);
    if (gesture && event.type === "pointerup" && tool()) {
      const from = stage.toPhoto(gesture.from), kind = gesture.isOpposite ? OPPOSITE[tool()] : tool();
      if (gesture.isDrag && gesture.mayBox) box(from, stage.toPhoto(position(event)), event.shiftKey);
      else if (!gesture.isDrag && !isSpaceDown && event.button !== 1 && kind !== "box") click(kind, from);
    }
    cancel();
  };

  element.oncontextmenu = (event) => event.preventDefault();
  element.addEventListener("wheel", (event) => {
    event.preventDefault();
    stage.zoom(Math.exp(-event.deltaY * (event.ctrlKey ? 0.01 : 0.002)), position(event)); // Ctrl is a pinch.
  }, { passive: false });

  element.onkeydown = (event) => {
    const arrow = ARROWS[event.key], centre = stage.toPhoto([element.clientWidth / 2, element.clientHeight / 2]);
    let cursor = stage.scene.cursor ?? centre;
    if (event.key === "Escape") return cancel();
    if (!(arrow || event.key === "Enter") || event.altKey || event.metaKey) return;
    event.preventDefault();
    if (!tool()) return arrow && stage.pan(arrow.map((x) => -40 * x));
    if (arrow) cursor = clamped(cursor.map((x, n) => x + arrow[n] * (event.shiftKey ? 50 : 10) / stage.scale));
    else if (tool() !== "box") click(tool(), cursor);
    else if (!corner) corner = cursor;
    else {
      box(corner, cursor, event.shiftKey);
      cancel();
    }
    stage.show({ cursor, draft: corner ? [...corner, ...cursor] : null });
    stage.reveal(cursor);
  };

  element.onblur = () => {
    corner = null;
    stage.show({ cursor: null, draft: null });
  };
  for (const type of ["keydown", "keyup"]) {
    addEventListener(type, (event) => {
      if (event.key !== " ") return;
      isSpaceDown = type === "keydown";
      if (element.matches(":hover") && !event.target.matches(":focus-visible:not(#stage)")) event.preventDefault();
    });
  }
  addEventListener("blur", () => { isSpaceDown = false; });
}
