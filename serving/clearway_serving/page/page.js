// From a chosen file to a result on show. Names and messages only ever go into `textContent`.

import * as server from "./server.js";
import { byId, load, show } from "./viewer.js";

let chosen, running;

function say(text, isWorking = false) {
  byId("status").textContent = text;
  byId("error").textContent = "";
  byId("working").hidden = byId("cancel").hidden = !isWorking;
}

function complain(what, error) {
  say("");
  if (error.code === "unauthorized") askForToken(true);
  if (error.code !== "unauthorized" || byId("token").value) byId("error").textContent = `${what}: ${error.message}.`;
}

function askForToken(isNeeded) {
  [byId("sign-in").hidden, byId("start").hidden] = [!isNeeded, isNeeded];
  if (isNeeded) byId("token").focus();
}

async function listModels() {
  try {
    const describe = ({ name, scale }) => `${name}: ${scale > 1 ? `enlarge ×${scale}` : "remove blur"}`;
    const options = (await server.models()).map((model) => new Option(describe(model), model.name));
    byId("model").replaceChildren(...options);
    askForToken(false);
    say("");
  } catch (error) {
    complain("Cannot use this server", error);
  }
}

async function restore(file) {
  if (!file) return;
  running?.abort();
  const { signal } = (running = new AbortController());
  chosen = file;
  byId("result").hidden = true;
  say(`Restoring ${file.name}…`, true);
  try {
    await listed;
    const model = byId("model").value;
    const restored = await server.restore(model, file, signal);
    const isClip = restored.result.type.startsWith("video/");
    const converted = async (each) => load(await server.preview(model, each, isClip ? "mp4" : "png", signal), isClip);
    const shown = (each) => load(each, isClip).catch(() => converted(each));
    // A result that cannot be shown can still be downloaded.
    const pictures = await Promise.all([file, restored.result].map(shown)).catch(() => null);
    signal.throwIfAborted();
    present(restored, pictures);
  } catch (error) {
    if (!signal.aborted) complain(`Cannot restore ${file.name}`, error);
  }
}

function present({ result, record, name, blur, notes }, pictures) {
  byId("name").textContent = chosen.name;
  byId("notes").textContent = notes.map((note) => `Note: ${note}.`).join(" ");
  describeMotion(blur);
  offer(byId("save-result"), result, `restored-${name}`);
  offer(byId("save-record"), record, `restored-${name}.json`);
  byId("result").hidden = false;
  byId("viewer").hidden = !pictures;
  if (pictures) show(...pictures);
  say(pictures ? "Done. Drag the divider to compare." : "Done. This browser cannot show it, so download it.");
}

function describeMotion(blur) {
  const percent = (share) => `${Math.max(Math.round(100 * share), 1)}%`;
  byId("compass").toggleAttribute("hidden", !blur);
  byId("arrow").setAttribute("transform", `rotate(${-(blur?.angle_deg ?? 0)})`);
  byId("motion").textContent = blur
    ? `Motion of ${Math.round(blur.length_px)} pixels at ${Math.round(blur.angle_deg)}°, in ` +
      `${percent(blur.area_share)} of the picture. Confidence in the motion: ${percent(blur.confidence)}.`
    : "This model reports no motion blur.";
}

function offer(link, file, name) {
  URL.revokeObjectURL(link.href);
  Object.assign(link, { href: URL.createObjectURL(file), download: name });
}

let listed = listModels();
byId("sign-in").onsubmit = (event) => {
  event.preventDefault();
  server.useToken(byId("token").value);
  listed = listModels();
};
byId("choose").onclick = () => byId("file").click();
byId("file").onchange = ({ target }) => {
  restore(target.files[0]);
  target.value = ""; // so that the same file can be chosen again
};
byId("sample").onclick = () => server.sample().then(restore, (error) => complain("There is no sample", error));
byId("model").onchange = () => restore(chosen);
byId("cancel").onclick = () => {
  running.abort();
  say("Cancelled.");
};
document.onpaste = (event) => restore(event.clipboardData.files[0]);
document.ondragover = document.ondragleave = document.ondrop = (event) => {
  event.preventDefault();
  document.body.classList.toggle("dragging", event.type === "dragover");
  if (event.type === "drop") restore(event.dataTransfer.files[0]);
};
