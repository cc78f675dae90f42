// Users' text only ever goes into the page as text nodes.
const $ = (id) => document.getElementById(id);
const POLL_MILLISECONDS = 300;

let settings, glossaries = [], file = null;
let job = null; // The latest order: its form, the server's handle, its sentences and their corrections.

async function call(path, method = "GET", body = undefined) {
  const headers = { Authorization: `DeepL-Auth-Key ${sessionStorage.getItem("key") ?? ""}` };
  if (body && !(body instanceof FormData)) [headers["Content-Type"], body] = ["application/json", JSON.stringify(body)];
  const response = await fetch(path, { method, headers, body, keepalive: method === "DELETE" }).catch(() => {
    throw new Error("The server cannot be reached.");
  });
  if (response.ok) return response;
  const answer = await response.json().catch(() => ({}));
  throw Object.assign(new Error(answer.message ?? answer.error ?? response.statusText), { status: response.status });
}

const callOn = (own, method, path = "", more = {}) =>
  call(`page/documents/${own.handle.id}${path}`, method, { document_key: own.handle.key, ...more });

// Shows what goes wrong in a handler.
const reporting = (handler, place = "problem") => async (event) => {
  event?.preventDefault();
  $(place).textContent = "";
  try {
    await handler(event);
  } catch (error) {
    $(place).textContent = error.message;
  }
};

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function fill(select, options) {
  const before = select.value, unique = new Map(options);
  select.replaceChildren(...[...unique].map(([value, label]) => new Option(label, value)));
  if (unique.has(before)) select.value = before;
}

function showChoices() {
  fill($("source"), settings.pairs.map(({ source }) => [source.code, source.name]));
  const pairs = settings.pairs.filter(({ source }) => source.code === $("source").value);
  fill($("target"), pairs.map(({ target }) => [target.code, target.name]));
  $("formality").disabled = !pairs.find(({ target }) => target.code === $("target").value).formality;
  const fits = (own) => ["source", "target"].every((side) => own[`${side}_lang`] === $(side).value.split("-")[0]);
  const usable = glossaries.filter(({ dictionaries }) => dictionaries.some(fits));
  fill($("glossary"), [["", "None"], ...usable.map(({ glossary_id, name }) => [glossary_id, name])]);
}

async function start() {
  try {
    settings = await (await call("page/settings")).json();
    ({ glossaries } = await (await call("v3/glossaries")).json());
  } catch (error) {
    $("unlock").hidden = error.status !== 403;
    $("key").focus();
    if (error.status === 403 && sessionStorage.getItem("key") === null) return;
    throw error;
  }
  [$("unlock").hidden, $("order").hidden, $("file").accept] = [true, false, settings.suffixes.join(",")];
  showChoices();
  $("text").focus();
}

function choose(chosen) {
  file = chosen;
  [$("text").hidden, $("chosen").hidden, $("name").textContent, $("file").value] = [!!file, !file, file?.name ?? "", ""];
  $(file ? "translate" : "text").focus();
}

function showProgress(words, done, total) {
  $("status").textContent = words;
  $("bar").hidden = $("cancel").hidden = !words;
  if (done && done < total) Object.assign($("bar"), { max: total, value: done });
  else $("bar").removeAttribute("value");
}

// Returns the server's last answer, or nothing if another order has taken this one's place.
async function run(own) {
  try {
    showProgress("Sending…");
    own.handle = await (await call("page/documents", "POST", own.form)).json();
    while (own === job) {
      const state = await (await callOn(own, "POST")).json();
      if (own !== job) break;
      if (state.status === "error") throw new Error(state.message);
      if (state.status === "done") return state;
      const words = state.done && state.done >= state.total ? "Checking the translation…" : "Translating…";
      showProgress(state.status === "queued" ? "Waiting for its turn…" : words, state.done, state.total);
      await new Promise((resolve) => setTimeout(resolve, POLL_MILLISECONDS));
    }
    forget(own);
  } catch (error) {
    forget(own);
    if (own === job) throw error;
  } finally {
    if (own === job) showProgress("");
  }
}

function forget(own) {
  if (own?.handle) callOn(own, "DELETE").catch(() => {});
  if (own) own.handle = null;
}

function cancel() {
  forget(job);
  job = null;
  showProgress("");
  $("result").hidden = true;
}

async function translate() {
  if (!file && !$("text").value.trim()) throw new Error("Type some text, or choose a file.");
  if (file?.size > settings.most_bytes) throw new Error(`The file is larger than ${settings.most_bytes / 2 ** 20} MiB.`);
  if (job?.unsaved && !confirm("Your corrections have not been downloaded. Translate anyway?")) return;
  cancel();
  const form = new FormData(), sent = file ?? new File([$("text").value], "text.txt");
  form.set("file", sent);
  const names = { source_lang: "source", target_lang: "target", formality: "formality", glossary_id: "glossary" };
  for (const [name, id] of Object.entries(names)) form.set(name, $(id).value);
  const own = (job = { form, name: sent.name, typed: !file, corrections: new Map() });
  const state = await run(own);
  if (state) show(Object.assign(own, state));
}

function row(own, sentence, place) {
  const [from, into] = own.languages.map(({ code, direction }) => ({ lang: code, dir: direction }));
  const pieces = sentence.pieces.map(([text, changed]) => (changed ? element("mark", {}, text) : text));
  const target = element("div", { className: "text target", ...into }, ...pieces);
  const item = element("li", {}, element("div", { className: "text source", ...from }, sentence.source), target);
  item.append(...sentence.doubts.map((doubt) => element("p", { className: "warning" }, doubt)));
  if (sentence.draft) item.append(element("p", { className: "note" }, "Without context: ", element("bdi", into, sentence.draft)));
  item.classList.toggle("doubtful", sentence.doubts.length > 0);
  if (sentence.fixed) return item;
  const original = target.textContent;
  Object.assign(target, { contentEditable: "plaintext-only", role: "textbox", ariaLabel: `Translation ${place + 1}` });
  target.addEventListener("keydown", (event) => event.key === "Enter" && !event.isComposing && event.preventDefault());
  target.addEventListener("input", () => {
    const text = target.textContent.replace(/[\r\n]+/g, " ").trim(), differs = text !== "" && text !== original;
    own.corrections[differs ? "set" : "delete"](sentence.number, text);
    own.unsaved = true;
    item.classList.toggle("corrected", differs);
  });
  target.addEventListener("blur", () => target.textContent.trim() || target.replaceChildren(original));
  return item;
}

function show(own) {
  const count = own.sentences.length, doubtful = own.sentences.filter(({ doubts }) => doubts.length).length;
  const rows = document.createDocumentFragment();
  own.sentences.forEach((sentence, place) => rows.append(row(own, sentence, place)));
  $("sentences").replaceChildren(rows);
  $("summary").textContent = `${count.toLocaleString("en")} sentence${count === 1 ? "" : "s"}, ${doubtful || "none"} to check`;
  [$("only").checked, $("sentences").className, $("filter").hidden, $("copy").hidden] = [false, "", !doubtful, !own.typed];
  $("legend").hidden = !own.sentences.some(({ source }) => /[⟦◆↵⇥]/.test(source));
  $("problem").textContent = own.warnings.join(" ");
  $("result").hidden = false;
  $("summary").focus();
}

// The server deletes what it hands out, so a second download has the file translated again.
async function fetchResult(own) {
  const corrections = [...own.corrections].map(([number, text]) => ({ number, text }));
  const ask = () => callOn(own, "POST", "/result", { corrections });
  let response = own.handle && (await ask().catch((error) => (error.status === 404 ? null : Promise.reject(error))));
  if (!response && (await run(own))) response = await ask();
  [own.handle, own.unsaved] = [null, false];
  return response?.blob();
}

async function download() {
  const own = job, result = await fetchResult(own);
  if (!result) return;
  const name = own.name.replace(/(\.[^.]*)?$/, `.${own.languages[1].code}$1`);
  const link = element("a", { href: URL.createObjectURL(result), download: name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

async function copy() {
  if (!navigator.clipboard) throw new Error("This browser lets the page copy only over HTTPS. Download the text instead.");
  await navigator.clipboard.writeText(await (await fetchResult(job)).text());
  $("status").textContent = "Copied.";
}

async function saveGlossary() {
  const entries = $("terms-entries").value.split("\n").map((line) => (line.includes("\t") ? line : line.replace("=", "\t")));
  const dictionary = { source_lang: $("source").value, target_lang: $("target").value, entries: entries.join("\n") };
  const made = await (await call("v3/glossaries", "POST", { name: $("terms-name").value, dictionaries: [dictionary] })).json();
  glossaries.push(made);
  showChoices();
  $("glossary").value = made.glossary_id;
  $("terms").reset();
  $("editor").close();
}

$("unlock").onsubmit = reporting(() => (sessionStorage.setItem("key", $("key").value.trim()), start()));
$("order").onsubmit = reporting(translate);
$("terms").onsubmit = reporting(saveGlossary, "terms-problem");
$("download").onclick = reporting((event) => event.detail < 2 && download()); // Once for a double click.
$("copy").onclick = reporting(copy);
$("source").onchange = $("target").onchange = showChoices;
$("cancel").onclick = () => (cancel(), $("translate").focus());
$("choose").onclick = () => $("file").click();
$("file").onchange = () => choose($("file").files[0] ?? file);
$("remove").onclick = () => choose(null);
$("add").onclick = () => $("editor").showModal();
$("close").onclick = () => $("editor").close();
$("only").onchange = () => $("sentences").classList.toggle("filtered", $("only").checked);
$("text").onkeydown = (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) $("order").requestSubmit();
};
for (const name of ["dragover", "dragleave", "drop"]) {
  addEventListener(name, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.toggle("dragging", name === "dragover");
    if (name === "drop" && settings) choose(event.dataTransfer.files[0]);
  });
}
addEventListener("beforeunload", (event) => job?.unsaved && event.preventDefault());
addEventListener("pagehide", () => forget(job));
reporting(start)();
