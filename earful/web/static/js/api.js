// Requests to earful. A failure is an Error whose message can be shown as it is.
const SILENT = "earful is not answering. Is it still running?";
const UNEXPLAINED = "earful could not answer. Its log says why.";

// Built on the origin, since a page opened with a password in its URL may not fetch from that.
export const apiUrl = (path) => new URL(`api/${path}`, location.origin + location.pathname);

function failure(status, body) {
  const { detail = UNEXPLAINED, ...more } = body ?? {};
  // The same messages serve the command line, but here the list is on the page.
  const message = detail.replace(/ `earful [^`]+` lists them\.$/, "");
  return Object.assign(new Error(message), more, { status });
}

async function request(path, options, read) {
  let response;
  try {
    response = await fetch(apiUrl(path), options);
    if (response.ok) return await read(response);
  } catch (error) {
    throw error.name === "AbortError" ? error : new Error(SILENT);
  }
  throw failure(response.status, await response.json().catch(() => null));
}

export const get = (path, options) => request(path, options, (response) => response.json());

export const download = (path) => request(path, {}, async (response) => {
  const [, name] = response.headers.get("Content-Disposition").match(/filename="(.+)"/);
  const href = URL.createObjectURL(await response.blob());
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
});

export function post(path, body = {}, options = {}) {
  const headers = { "Content-Type": "application/json" };
  return get(path, { method: "POST", headers, body: JSON.stringify(body), ...options });
}

export const remove = (path) => get(path, { method: "DELETE" });

// Unlike fetch, XMLHttpRequest reports how much of a file has been sent.
export function sendFile(path, file, onprogress) {
  return new Promise((resolve, reject) => {
    const sending = Object.assign(new XMLHttpRequest(), { responseType: "json" });
    sending.upload.onprogress = (event) => onprogress(event.loaded / event.total);
    sending.onerror = () => reject(new Error(SILENT));
    sending.onload = () => {
      if (sending.status < 300) resolve(sending.response);
      else reject(failure(sending.status, sending.response));
    };
    sending.open("POST", apiUrl(path));
    sending.send(file);
  });
}
