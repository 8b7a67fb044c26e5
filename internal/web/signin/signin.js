// Trades a token for the session cookie, then loads the page again.

const input = /** @type {HTMLInputElement} */ (document.getElementById("token"));
const error = /** @type {HTMLElement} */ (document.getElementById("error"));
const enter = () => location.replace(location.pathname + location.search);

/** @param {string} text a token, or a link that holds one */
async function signIn(text) {
  try {
    const token = decodeURIComponent(text.trim().replace(/^.*#token=/, ""));
    const response = await fetch("api/v1/session", { method: "POST", headers: { Authorization: `Bearer ${token}` } });
    if (!response.ok) error.textContent = (await response.json()).error;
    else if (!(await signedIn())) error.textContent = "The browser did not keep the cookie. Allow cookies for this site.";
    else enter();
  } catch {
    error.textContent = "That is no token, or the service does not answer.";
  }
}

async function signedIn() {
  return (await fetch("api/v1/session")).ok;
}

async function start() {
  const link = location.hash;
  if (link.startsWith("#token=")) {
    history.replaceState(null, "", location.pathname + location.search);
    await signIn(link);
  } else if (await signedIn()) {
    // A link from another site arrives without the SameSite cookie.
    enter();
  }
}

document.forms[0].addEventListener("submit", (event) => {
  event.preventDefault();
  signIn(input.value);
});
addEventListener("hashchange", start);
start();
