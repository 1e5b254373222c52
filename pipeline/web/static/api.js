// Talking to the server.

export const cameraUrl = (name) => `/api/cameras/${encodeURIComponent(name)}`;
export const cameraPage = (name, page = "camera") => `#/${page}/${encodeURIComponent(name)}`;

export async function request(url, method = "GET", body = undefined, timeout = 20000) {
  const response = await fetch(url, {
    method,
    headers: body ? { "Content-Type": "application/json" } : {},
    body: body && JSON.stringify(body),
    signal: AbortSignal.timeout(timeout),
  });
  if (!response.ok) {
    const { detail } = await response.json().catch(() => ({}));
    const message = typeof detail === "string" ? detail : `The server answered ${response.status}.`;
    throw Object.assign(new Error(message), { status: response.status });
  }
  return response;
}

export const json = async (...options) => (await request(...options)).json();

/** Runs `work` again and again, for as long as `element` is on the page. */
export async function repeat(element, pause, work, onError = () => {}) {
  await null;
  while (element.isConnected) {
    await work().catch(onError);
    await new Promise((resolve) => setTimeout(resolve, pause));
  }
}
