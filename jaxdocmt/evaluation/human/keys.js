// The keyboard. Digits rate, letters move among the tasks, and the keys that scroll a page only ever scroll.
const COMMANDS = { p: () => move(-1), n: () => move(1), u: showFirstUnrated, g: openList };

// How far down a key scrolls, in pixels, or undefined for any other key.
function scrollDistance({ key, shiftKey }) {
  const [line, screen, all] = [40, 0.875 * innerHeight, document.documentElement.scrollHeight];
  const down = { ArrowDown: line, PageDown: screen, End: all, " ": shiftKey ? -screen : screen };
  return { ...down, ArrowUp: -line, PageUp: -screen, Home: -all }[key];
}

// The number pad gives digits only with Num Lock. The top row counts on any layout, though French has & for 1.
function digitOf({ key, code, shiftKey }) {
  return /^\d$/.test(key) ? key : shiftKey ? undefined : code.match(/^Digit(\d)$/)?.[1];
}

// On a layout without Latin letters, a key counts by its place.
function commandOf({ key, code }) {
  return COMMANDS[(/^[a-z]$/i.test(key) ? key : code.replace(/^Key/, "")).toLowerCase()];
}

// The slider and the field would take these keys, and the number pad's arrows, to change the score.
$("score").onkeydown = (event) => {
  if (!event.target.matches("input") && event.key === " ") return; // It presses the button.
  const distance = scrollDistance(event);
  if (distance || (event.code.startsWith("Numpad") && event.key.startsWith("Arrow"))) {
    event.preventDefault();
    scrollBy(0, distance ?? 0);
  }
};
// Likewise the mouse's wheel, over a field that has the focus.
$("number").addEventListener("wheel", () => $("prompt").focus({ preventScroll: true }), { passive: true });

document.onkeydown = (event) => {
  if ($("list").open || event.ctrlKey || event.metaKey || event.altKey) return;
  const [command, digit] = [commandOf(event), digitOf(event)];
  const option = optionsOf(page.tasks[current - 1])[digit - 1];
  const submits = event.key === "Enter" && asksForScore() && !event.target.matches("button");
  if (command || option || submits || (event.repeat && (digit || event.key === "Enter"))) event.preventDefault();
  if (event.repeat) return; // A key that is held down would run on through the next tasks.
  if (command) command();
  else if (option) choose(option[0]);
  else if (submits) $("form").requestSubmit();
  else if (/^\d$/.test(event.key) && asksForScore() && event.target !== $("number")) {
    // The digit then lands in the field, and begins a new score.
    $("number").focus();
    $("number").select();
  }
};
