// What the browser keeps for itself: the token and the theme. This runs before anything is drawn.
const TOKEN = "knotary-token";
// A token from a link or the form. It takes the place of the kept one only when the services have accepted it.
const OFFERED = "knotary-offered-token";
const REPEAT_MS = 500;
let lastPresses = new WeakMap();

const knotary = {
  tokens: () => [sessionStorage.getItem(OFFERED), localStorage.getItem(TOKEN)],
  settleOffer(accepted) {
    if (accepted) localStorage.setItem(TOKEN, sessionStorage.getItem(OFFERED));
    sessionStorage.removeItem(OFFERED);
  },
  signIn() {
    sessionStorage.setItem(OFFERED, document.querySelector("input[type=password]").value.trim());
    startAgain();
  },
  signOut() {
    localStorage.removeItem(TOKEN);
    startAgain();
  },
  switchTheme() {
    localStorage.setItem("knotary-theme", Quasar.Dark.isActive ? "light" : "dark");
    applyTheme();
  },
  // Whether a click only repeats the one before, as the second half of a double click does.
  isRepeat({ detail, timeStamp, target }) {
    const pressed = target.closest("button"), last = lastPresses.get(pressed) ?? -Infinity;
    lastPresses.set(pressed, timeStamp);
    return detail > 1 || timeStamp - last < REPEAT_MS;
  },
  // Gives the words back if the browser would not copy them.
  async copy(words) {
    try {
      await navigator.clipboard.writeText(words);
      return "";
    } catch {
      return words;
    }
  },
};

// The server's half of this page holds a token, so the page is cut off from it at once.
function startAgain() {
  window.socket?.disconnect();
  location.reload();
}

function applyTheme() {
  const theme = localStorage.getItem("knotary-theme");
  document.documentElement.style.colorScheme = theme ?? "";
  if (theme) window.Quasar?.Dark.set(theme === "dark");
}

// A sign-in link has the token after its #, which no request carries. It leaves the address at once.
const linked = new URLSearchParams(location.hash.slice(1)).get("token");
if (linked) {
  sessionStorage.setItem(OFFERED, linked);
  history.replaceState(null, "", location.pathname + location.search);
}

applyTheme();
addEventListener("load", applyTheme);
// After a field has changed, a second press asks for something new.
addEventListener("input", () => (lastPresses = new WeakMap()), true);
// A page is drawn from its address, so Back and Forward draw it again. So does a sign-in link for this same page.
addEventListener("popstate", startAgain);
addEventListener("pageshow", ({ persisted }) => persisted && startAgain());
// Signing in or out holds for every tab. The key is null when the storage is cleared.
addEventListener("storage", ({ key }) => ((key ?? TOKEN) === TOKEN ? startAgain() : applyTheme()));
