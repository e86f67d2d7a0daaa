// The API, as the page uses it.

const BUSY_TRIES = 30;
let token = "";

class Refusal extends Error {
  constructor({ code, message }) {
    super(message);
    this.code = code;
  }
}

export function useToken(text) {
  token = text.trim().replace(/[^!-~]/g, "?"); // a header takes no other characters, and no token has them
}

async function ask(path, options = {}) {
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  for (let tries = 1; ; tries++) {
    const reply = await fetch(path, { ...options, headers }).catch((error) => {
      throw error.name === "AbortError" ? error : new Error("the server does not answer");
    });
    if (reply.ok) return reply;
    const fault = await reply.json().catch(() => ({ message: `the server answers ${reply.status}` }));
    if (fault.code !== "busy" || tries === BUSY_TRIES) throw new Refusal(fault);
    await new Promise((resume) => setTimeout(resume, 1000 * reply.headers.get("Retry-After")));
  }
}

function send(model, action, file, signal) {
  const body = new FormData();
  body.append("file", file);
  return ask(`v1/models/${encodeURIComponent(model)}/${action}`, { method: "POST", body, signal });
}

export async function models() {
  return (await ask("v1/models")).json();
}

export async function sample() {
  return new File([await (await ask("sample.jpg")).blob()], "sample.jpg");
}

export async function restore(model, file, signal) {
  const reply = await send(model, "restore?record=true", file, signal);
  const [blur, notes] = ["Blur", "Notes"].map((name) => JSON.parse(reply.headers.get(`Clearway-${name}`)));
  const form = await reply.formData();
  const [result, record] = [form.get("result"), form.get("record")];
  const [name] = Object.keys(JSON.parse(await record.text()).outputs);
  return { result, record, name, blur, notes };
}

export async function preview(model, file, format, signal) {
  return (await send(model, `preview?format=${format}`, file, signal)).blob();
}
