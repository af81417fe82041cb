// Calls to the server, with its token.

const login = document.querySelector("#login");
const PATIENCE = 30; // Tries, while the server is busy.
let asking;

// The address may bring the token after a #, which browsers send to nobody.
function takeToken() {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (!token) return;
  sessionStorage.token = token;
  history.replaceState(null, "", location.pathname);
}

function askToken() {
  return asking ??= new Promise((resolve) => {
    login.showModal();
    login.onclose = () => {
      sessionStorage.token = login.querySelector("input").value;
      asking = null;
      resolve();
    };
  });
}

export const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/** POSTs `fields`, a list of names with values. An error has the server's words and `status`. */
export async function post(path, fields = [], options = {}) {
  const body = new FormData();
  for (const [name, value] of fields) body.append(name, value);
  for (let tries = 1; ; tries++) {
    const headers = sessionStorage.token ? { Authorization: `Bearer ${sessionStorage.token}` } : {};
    const response = await fetch(`page/${path}`, { method: "POST", body: fields.length ? body : null, headers, ...options })
      .catch(() => { throw new Error("The server does not answer. Is it still running?"); });
    if (response.ok) return response;
    if (response.status === 401) await askToken();
    else if (response.status === 503 && tries < PATIENCE) await sleep(1000 * response.headers.get("Retry-After"));
    else {
      const { detail } = await response.json().catch(() => ({ detail: response.statusText }));
      throw Object.assign(new Error(detail), { status: response.status });
    }
  }
}

takeToken();
addEventListener("hashchange", () => location.reload()); // A restarted editor has a new token.
