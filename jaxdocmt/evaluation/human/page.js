// Shows one task at a time, and lets the rater answer it, move among the tasks, and save and open files.
const $ = (id) => document.getElementById(id);
const total = page.tasks.length;
const numbers = page.tasks.map((_, index) => index + 1);
let current; // The number of the task in view. One past the last is the closing screen.
let edited = false; // Whether the score in view has been changed since it was last recorded.
let unsaved = false; // Whether an answer has been given since the last file was saved.

const ratedCount = () => Object.keys(answers).length;
const firstUnrated = () => numbers.find((number) => !(number in answers)) ?? total + 1;
const asksForScore = () => current <= total && !optionsOf(page.tasks[current - 1]).length;

// One question's tasks are open at a time, so that fluency is judged, and stays, without a sight of the sources.
function openTasks() {
  const { question } = page.tasks[Math.min(firstUnrated(), total) - 1];
  return numbers.filter((number) => page.tasks[number - 1].question === question);
}

const canShow = (number) => openTasks().includes(number) || number === firstUnrated();

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children); // A string becomes a text node, never markup.
  return made;
}

function show(number) {
  current = canShow(number) ? number : firstUnrated();
  const task = page.tasks[current - 1];
  $("task").hidden = !task;
  $("end").hidden = !!task;
  if (task) showTask(task);
  showProgress();
  // With the focus on the heading, keys scroll the page and no phone covers the text with its keyboard.
  $(task ? "prompt" : "finish").focus({ preventScroll: true });
  scrollTo(0, 0);
}

function showProgress() {
  $("count").textContent = `${ratedCount()} of ${total} rated`;
  Object.assign($("progress"), { max: total, value: ratedCount() });
  $("back").disabled = !canShow(current - 1);
  $("forward").disabled = !canShow(current + 1);
  $("unrated").disabled = firstUnrated() > total || firstUnrated() === current;
  $("unkept").hidden = browserKeeps;
  $("kept").hidden = !browserKeeps;
  $("lock").textContent = lockNotice();
}

function lockNotice() {
  const open = openTasks();
  const left = open.filter((number) => !(number in answers));
  if (open.at(-1) === total) return current === open[0] && current > 1 ? "Your answers on fluency are now locked." : "";
  if (left.length === 1 && left[0] === current) {
    return "This is the last text to rate for fluency. Your answer locks all answers on fluency, so go back first to change any.";
  }
  return `You can change your answers on fluency until all ${open.length} are given. Then they are locked, and the sources are shown.`;
}

function showTask(task) {
  const options = optionsOf(task);
  $("prompt").textContent = `${current}. ${page.questions[task.question].prompt}`;
  $("columns").style.setProperty("--rows", 1 + task.columns[0][1].length);
  $("columns").replaceChildren(
    ...task.columns.map(([title, lines]) =>
      element(
        "section",
        {},
        element("h3", { className: "note" }, title),
        ...lines.map((line) => element("p", { className: "text", dir: "auto", lang: "" }, line)),
      ),
    ),
  );
  $("options").replaceChildren(
    ...options.map(([answer, label], index) =>
      element(
        "button",
        {
          type: "button",
          ariaPressed: String(answers[current] === answer),
          onclick: (click) => click.detail < 2 && choose(answer), // A double click would also rate the next task.
        },
        `${label} `,
        element("kbd", {}, `(${index + 1})`),
      ),
    ),
  );
  $("score").hidden = $("number").disabled = options.length > 0;
  showRecordedScore();
}

function showRecordedScore() {
  $("number").value = asksForScore() ? (answers[current] ?? "") : "";
  edited = false;
  matchSlider();
}

function matchSlider() {
  $("slider").value = $("number").value || 50;
  $("slider").classList.toggle("untouched", !$("number").value);
}

function say(message, failed = false) {
  Object.assign($("message"), { textContent: message, className: failed ? "warning" : "" });
  if (message) $("message").scrollIntoView({ block: "nearest" });
}

function rate(answer) {
  record(current, answer);
  unsaved = true;
  say(""); // What it said of a saved file no longer holds.
}

function choose(answer) {
  rate(answer);
  show(current + 1);
}

// Records the score in view. Returns false, and says why, if what was typed is no score.
// Whatever leaves a task or saves calls this first, so that what the page shows is what is saved.
function recordScore() {
  if (!edited) return true;
  const field = $("number");
  if (!field.validity.valid && (field.value || field.validity.badInput)) return field.reportValidity();
  if (field.value) rate(String(field.valueAsNumber));
  showRecordedScore();
  showProgress();
  return true;
}

function move(step) {
  if (recordScore() && canShow(current + step)) show(current + step);
}

function showFirstUnrated() {
  if (recordScore()) show(firstUnrated());
}

// Shows answers that came from a file or from another tab.
function refresh() {
  if (!canShow(current)) return show(firstUnrated());
  if (!edited && current <= total) showTask(page.tasks[current - 1]);
  showProgress();
}

function save() {
  if (!recordScore()) return;
  element("a", { href: URL.createObjectURL(answersAsFile()), download: page.file }).click();
  unsaved = false;
  refresh();
  const next = ratedCount() < total ? "To go on elsewhere, open this page there and press Open." : "Send that file back.";
  say(`Saved ${ratedCount()} of ${total} ratings as ${page.file}, among your downloads. ${next}`);
}

async function openFile(file) {
  try {
    const read = Object.entries(readAnswers(await file.text()));
    const newer = read.filter(([number, answer]) => answers[number] !== answer).length;
    show(firstUnrated());
    const kept = newer ? ` For ${newer} of them, this browser has a newer rating, which stays.` : "";
    say(`Read ${read.length} of ${total} ratings from ${file.name}.${kept}`);
  } catch (error) {
    say(`Cannot open ${file.name}: ${error.message}. Your ratings are as they were.`, true);
  }
}

function openList() {
  if (!recordScore()) return;
  $("search").value = "";
  fillList();
  $("list").showModal();
  $("items").querySelector("[aria-current=true]")?.scrollIntoView({ block: "center" });
}

// Lists the open tasks that hold the words in the search field. The task of that number comes first.
function fillList() {
  const fold = (text) => text.normalize("NFC").toLowerCase().trim();
  const sought = fold($("search").value);
  const texts = (number) => page.tasks[number - 1].columns.map(([, lines]) => lines.join(" "));
  const exact = openTasks().filter((number) => String(number) === sought);
  const found = new Set([...exact, ...openTasks().filter((x) => fold(texts(x).join(" ")).includes(sought))]);
  $("items").replaceChildren(
    ...[...found].map((number) => {
      const label = optionsOf(page.tasks[number - 1]).find(([own]) => own === answers[number])?.[1];
      return element(
        "button",
        { type: "button", ariaCurrent: String(number === current), onclick: () => jumpTo(number) },
        element("b", {}, `${number}.`),
        element("span", { dir: "auto", translate: false }, texts(number).at(-1)),
        element("span", { className: number in answers ? "" : "note" }, label ?? answers[number] ?? "unrated"),
      );
    }),
  );
}

function jumpTo(number) {
  $("list").close();
  show(number);
}

$("number").oninput = () => {
  edited = true;
  matchSlider();
};
$("slider").oninput = () => {
  $("number").value = $("slider").value;
  $("number").oninput();
};
// A finger that scrolls the page from the slider moves it too, until the browser takes the touch for a scroll.
let scrolledFromSlider = false;
$("slider").onpointerdown = () => {
  scrolledFromSlider = false;
  if ($("number").validity.valid) recordScore();
};
$("slider").onpointercancel = () => {
  scrolledFromSlider = true;
  showRecordedScore();
};
$("slider").onkeydown = () => {
  scrolledFromSlider = false;
};
$("slider").onchange = () => (scrolledFromSlider ? showRecordedScore() : recordScore());
// A click on the untouched slider's middle changes no value, but gives a score.
$("slider").onclick = () => {
  $("slider").oninput();
  recordScore();
};
$("form").onsubmit = (event) => {
  event.preventDefault();
  if (recordScore()) show(current + 1);
};
$("back").onclick = () => move(-1);
$("forward").onclick = () => move(1);
$("unrated").onclick = showFirstUnrated;
$("jump").onclick = openList;
$("search").oninput = fillList;
$("find").onsubmit = (event) => {
  event.preventDefault();
  $("items").firstChild?.click();
};
$("close").onclick = () => $("list").close();
$("save").onclick = $("finish").onclick = save;
$("open").onclick = () => recordScore() && $("file").click();
$("file").onchange = async () => {
  if ($("file").files.length) await openFile($("file").files[0]);
  $("file").value = ""; // So that the same file can be chosen again.
};

// A phone may end a page that is out of sight, and gives no further notice.
const recordIfValid = () => $("number").validity.valid && recordScore();
document.onvisibilitychange = window.onpagehide = recordIfValid;
window.onbeforeunload = (event) => {
  recordIfValid();
  if (unsaved && !browserKeeps) event.preventDefault();
};
window.onstorage = (event) => {
  if (event.key !== `${storageKey}-times`) return;
  readFromBrowser();
  refresh();
};

syncWithBrowser();
show(firstUnrated());
