"""The services' messages, for someone in a browser.

A service advises what to type on the command line. Here that becomes the console's own control, with a link to it.
"""

import re
from typing import NamedTuple
from urllib.parse import quote

from nicegui import ui

from knotary.errors import BadTokenError, WrongRoleError, explain
from knotary_console.widgets import box, button, dialog, link, text


class _Rewording(NamedTuple):
    written: str
    said: str
    # The page that has the control. `{}` in its path stands for the first group of `written`.
    page: str = ""
    path: str = ""


_REWORDINGS = [
    _Rewording(r"^/knotary\.v1\.\S+", "This"),
    _Rewording(r"build with --force", "choose Build anyway"),
    _Rewording(
        r"build (\w+) with --clear-staging", r"build \1 with Clear on its Staging side", "Build", "/build?entity={}"
    ),
    _Rewording(r"build with --distinct", "build with Distinct on its card", "Build", "/build"),
    _Rewording(r"or --clear-graph", "or Clear on its card's Graph side", "Build", "/build"),
    _Rewording(r"with --import\b", "under Select configuration", "Build", "/build"),
    _Rewording(r"Run `knotary build`", "Run a build"),
    _Rewording(r"`knotary retract (\d+)`", r"Retracting record \1"),
    _Rewording(r"`knotary (?:snapshots|diff|rollback)[^`]*`", "Snapshots", "Snapshots", "/snapshots"),
    _Rewording(r"`knotary rejects[^`]*`", "Rejects", "Rejects", "/rejects"),
    _Rewording(r"`knotary decisions`", "Decisions", "Decisions", "/decisions"),
    _Rewording(r"`knotary jobs`", "Queue", "Queue", "/queue"),
    _Rewording(r"`knotary [^`]+`", r"\g<0> (on the command line)"),
]


def reworded(message: str) -> tuple[str, dict[str, str]]:
    """A message in the console's words, and the paths of the pages that it points to, by their names."""
    pages = {}
    for one in _REWORDINGS:
        if one.page and (found := re.search(one.written, message)):
            pages[one.page] = one.path.format(*map(quote, found.groups()))
        message = re.sub(one.written, one.said, message)
    return message, pages


def note(message: str) -> ui.element:
    words, pages = reworded(message)
    with box("notice") as made:
        text(words)
        for page, path in pages.items():
            link(f"Open {page}", path, classes="remedy")
    return made


def problem(message: str) -> ui.element:
    return note(message).classes("bad").props("role=alert")


def show_error(error: Exception) -> None:
    with problem(_words_for(error)):
        if isinstance(error, BadTokenError | WrongRoleError):
            offer_sign_in()


def announce_error(error: Exception) -> None:
    """Tells of an error that has no place on the page."""
    if isinstance(error, BadTokenError | WrongRoleError):
        _ask_to_sign_in(error_text(error))
    else:
        ui.notify(error_text(error), type="negative", multi_line=True, timeout=15_000, close_button="Close")


def error_text(error: Exception) -> str:
    return reworded(_words_for(error))[0]


def offer_sign_in() -> None:
    button("Sign in with another token", lambda: _ask_to_sign_in(""), icon="login", kind="quiet")


def ask_for_token() -> None:
    ui.input("Token", password=True).props("autofocus").on("keydown.enter", js_handler="knotary.signIn")
    button("Sign in", kind="primary").on("click", js_handler="knotary.signIn")


def _ask_to_sign_in(why: str) -> None:
    with dialog("Sign in") as asking:
        text(why or "Paste a token. If this workspace does not know it, you stay signed in as you are.")
        ask_for_token()
        button("Cancel", asking.close)


def _words_for(error: Exception) -> str:
    if isinstance(error, BadTokenError):
        return "Your token no longer works. It was revoked, or it ended when Knotary stopped."
    return str(explain(error))
