// What the browser keeps for itself: the token and the theme. This runs before anything is drawn.
const knotary = {
  token: () => localStorage.getItem("knotary-token"),
  signIn() {
    localStorage.setItem("knotary-token", document.querySelector("input[type=password]").value.trim());
    location.reload();
  },
  signOut() {
    localStorage.removeItem("knotary-token");
    location.reload();
  },
  switchTheme() {
    localStorage.setItem("knotary-theme", Quasar.Dark.isActive ? "light" : "dark");
    applyTheme();
  },
};

function applyTheme() {
  const theme = localStorage.getItem("knotary-theme");
  document.documentElement.style.colorScheme = theme ?? "";
  if (theme) window.Quasar?.Dark.set(theme === "dark");
}

// A sign-in link has the token after its #, which no request carries. It leaves the address at once.
function takeToken() {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (token) {
    localStorage.setItem("knotary-token", token);
    history.replaceState(null, "", location.pathname + location.search);
  }
  return token;
}

takeToken();
applyTheme();
addEventListener("load", applyTheme);
addEventListener("hashchange", () => takeToken() && location.reload());
// Signing in or out holds for every tab.
addEventListener("storage", ({ key }) => (key === "knotary-token" ? location.reload() : applyTheme()));
addEventListener("beforeunload", (event) => document.querySelector("[data-unsaved=true]") && event.preventDefault());
