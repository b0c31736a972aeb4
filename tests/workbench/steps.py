"""What a person does on a page."""

import subprocess

from playwright.sync_api import expect

from tests.harness import PATIENCE

MARKUP = '<img data-planted src="/planted.png" onerror="throw 1"><b data-planted>'


def planted(text):
    return f"{text} {MARKUP}"


def go(page, *links):
    for name in links:
        page.get_by_role("link", name=name, exact=True).click()


def press(within, name):
    within.get_by_role("button", name=name, exact=True).click()


def row(within, text):
    return within.get_by_role("article").filter(has_text=text)


def fill(within, fields):
    for label, value in fields.items():
        field = within.get_by_label(label, exact=True)
        if field.evaluate("field => field.tagName") == "SELECT":
            field.select_option(label=value)
        elif isinstance(value, bool):
            field.set_checked(value)
        else:
            field.fill(value)


def run_as_written(page, words, home):
    """A command that the page shows, in a new terminal that has none of the server's variables."""
    line = page.locator(".command code").filter(has_text=words).inner_text()
    env = {"HOME": str(home), "PATH": "/usr/bin:/bin"}
    subprocess.run(["/bin/sh", "-c", line], cwd=home, env=env, check=True, timeout=PATIENCE)


def answer(page, action, fields=()):
    """Fill in the topmost dialog, and wait for it to close."""
    dialog = page.get_by_role("dialog").last
    title = dialog.get_by_role("heading").first.inner_text()
    fill(dialog, dict(fields))
    press(dialog.locator("form"), action)
    expect(page.get_by_role("dialog", name=title, exact=True)).to_have_count(0)
