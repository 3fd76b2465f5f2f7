"""Loads a report in headless Chromium, and runs a script in it."""

import html
import json
import os
import re

from harness import run, tool

HELPERS = """
const all = selector => [...document.querySelectorAll(selector)].filter(node => !node.closest(".panel:not(.shown)"));
const texts = selector => all(selector).map(node => node.textContent);
const rows = section => all(`${section} tbody tr`).map(row => [...row.cells].map(cell => cell.textContent));
const exactBytes = selector => all(`${selector} td.bytes`).map(cell => parseInt(cell.title.replaceAll(",", "")));
const find = (selector, text) => all(selector).find(node => node.textContent.startsWith(text));
const click = (selector, text) => find(selector, text).click();
const open = (selector, name) => { const line = find(`${selector} summary`, `${name} = `); line.click(); return line.parentNode; };
const values = node => Object.fromEntries([...node.querySelectorAll(".name")].map(name => [name.textContent, name.nextElementSibling.textContent]));
const area = node => node.getBoundingClientRect().width * node.getBoundingClientRect().height;
const shares = () => Object.fromEntries(all(".tile").map(tile => [tile.title, area(tile) / area(tile.parentNode)]));
const seen = {};
"""  # noqa: E501


def chromium(folder, *arguments):
    quiet = ["background-networking", "component-update", "gpu", "quic", "sync"]
    options = ["--headless", "--no-first-run", f"--user-data-dir={folder / 'profile'}"]
    options += [f"--disable-{feature}" for feature in quiet]
    options += ["--no-sandbox"] * (os.geteuid() == 0)
    return run(tool("chromium"), *options, *arguments)


def browse(page, steps, *options):
    """Loads the page, runs `steps` in it, and returns what they put in `seen`."""
    script = f"""try {{ {HELPERS} {steps}; document.title = JSON.stringify(seen); }}
        catch (error) {{ document.title = JSON.stringify({{failed: error.stack}}); }}"""
    driven = page.with_name("driven.html")
    driven.write_text(f"{page.read_text()}<script>{script}</script>")
    done = chromium(page.parent, *options, "--dump-dom", driven.as_uri())
    seen = json.loads(html.unescape(re.search("<title>(.*?)</title>", done.stdout, re.DOTALL)[1]))
    assert "failed" not in seen, seen["failed"]
    return seen
