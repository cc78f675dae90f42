// The rater's answers: how the browser keeps them, and how they go into a file and come back from one.
const storageKey = `jaxdocmt-${page.id}`;
const answers = {}; // By the task's number, from 1.
const times = {}; // When each answer was given, so that the newer one holds where two tabs or devices differ.
const opened = new Date().toISOString(); // Stands in for the time of a stored answer that has none.
let browserKeeps = true;

const isScore = (text) => /^(100|[1-9]\d?)$/.test(text);
const optionsOf = (task) => (task ? page.questions[task.question].options : []);

function isAnswer(number, answer) {
  const task = page.tasks[number - 1];
  const options = optionsOf(task);
  return !!task && (options.length ? options.some(([own]) => own === answer) : isScore(answer));
}

// Takes each of these answers unless the one here is newer. `otherwise` is the time of those that have none.
function merge(others, theirTimes, otherwise) {
  for (const [number, answer] of Object.entries(others ?? {})) {
    const time = theirTimes?.[number] ?? otherwise;
    if (!(number in answers) || time >= times[number]) [answers[number], times[number]] = [answer, time];
  }
}

function readFromBrowser() {
  const [stored, storedTimes] = [storageKey, `${storageKey}-times`].map((x) => JSON.parse(localStorage.getItem(x)));
  merge(stored, storedTimes, opened);
}

// Reads what is stored before it writes, since the page may be open twice.
function syncWithBrowser() {
  try {
    readFromBrowser();
    localStorage.setItem(storageKey, JSON.stringify(answers));
    localStorage.setItem(`${storageKey}-times`, JSON.stringify(times));
    browserKeeps = true;
  } catch {
    browserKeeps = false;
  }
}

function record(number, answer) {
  syncWithBrowser();
  // A change must be newer than what it replaces, even if that came from a device whose clock is ahead.
  const time = Math.max(Date.now(), Date.parse(times[number]) + 1 || 0);
  merge({ [number]: answer }, {}, new Date(time).toISOString());
  syncWithBrowser();
}

function answersAsFile() {
  syncWithBrowser();
  const file = { format_version: page.version, page: page.id, saved: new Date().toISOString(), answers, times };
  return new Blob([JSON.stringify(file, null, 1)], { type: "application/json" });
}

// Adds a saved file's answers to those here, and returns them. Throws the reason if the file is of no use.
function readAnswers(text) {
  const damaged = new Error("it is not a file that this page saved, or is cut short");
  let file;
  try {
    file = JSON.parse(text);
  } catch {
    throw damaged;
  }
  if (!file?.page || !file.answers || typeof file.saved !== "string") throw damaged;
  if (file.page !== page.id) throw new Error("it is from the page of another rater, round or evaluation");
  if (file.format_version > page.version) throw new Error("it is from a newer version of this page");
  if (!Object.entries(file.answers).every(([number, answer]) => isAnswer(number, answer))) throw damaged;
  syncWithBrowser();
  merge(file.answers, file.times, file.saved);
  syncWithBrowser();
  return file.answers;
}
