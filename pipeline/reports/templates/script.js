"use strict";
const one = (selector, within = document) => within.querySelector(selector);
const form = one("#filter");
const POLL_MS = 1000, TYPING_MS = 150;

async function fetched(url, signal) {
  const reply = await fetch(url, { signal });
  if (!reply.ok) throw new Error(`the server answered ${reply.status}`);
  return new DOMParser().parseFromString(await reply.text(), "text/html");
}

const chosen = () => new URLSearchParams([...new FormData(form)].filter(([, value]) => value));

function onFilter(apply) {
  let timer;
  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("input", (event) => {
    clearTimeout(timer);
    if (event.target.name === "q") timer = setTimeout(apply, TYPING_MS);
    else apply();
  });
}

// The file holds its cases, and keeps its filter after the #.
function filterInPlace() {
  const cases = [...document.querySelectorAll(".case")];
  const mentions = (row, text) =>
    [...row.querySelectorAll("[data-text]")].some((part) => part.textContent.toLowerCase().includes(text));
  function apply() {
    const { show, tag, q } = Object.fromEntries(chosen());
    for (const row of cases) {
      row.hidden = !((!show || row.dataset.kinds.split(" ").includes(show))
        && (!tag || JSON.parse(row.dataset.tags).includes(tag)) && (!q || mentions(row, q.toLowerCase())));
    }
    one("#count").textContent = `${cases.filter((row) => !row.hidden).length} of ${cases.length} cases`;
  }
  function follow() {
    const name = location.hash.slice(1), linked = document.getElementById(name);
    if (name.includes("=")) {
      const wanted = new URLSearchParams(name);
      for (const field of ["show", "tag", "q"]) {
        if (form.elements[field]) form.elements[field].value = wanted.get(field) ?? "";
      }
      one("#cases").scrollIntoView();
    } else if (linked?.hidden) form.reset();
    apply();
    if (linked?.matches(".case")) {
      linked.open = true;
      linked.scrollIntoView();
      one("summary", linked).focus();
    }
  }
  onFilter(() => {
    apply();
    history.replaceState(null, "", `#${String(chosen()) || "cases"}`);
  });
  addEventListener("hashchange", follow);
  follow();
}

// The server searches for a moment at a time, so keep asking until a page is full.
function filterOnServer() {
  const list = one("#list");
  let asking;
  async function load(url, replace) {
    asking?.abort();
    const { signal } = (asking = new AbortController());
    try {
      let missing;
      while (url) {
        const page = one("#list", await fetched(url, signal));
        const found = page.querySelectorAll(".case").length, more = one("#more[data-missing]", page);
        missing = missing === undefined ? more?.dataset.missing : missing - found;
        if (replace) list.replaceChildren();
        one("#more")?.remove();
        list.append(...page.children);
        url = missing > 0 && more?.href;
        replace = false;
      }
      one("#count").textContent = `${list.querySelectorAll(".case").length} shown`;
    } catch (error) {
      if (!signal.aborted) one("#count").textContent = `Could not load cases: ${error.message}`;
    }
  }
  onFilter(() => {
    history.replaceState(null, "", `?${chosen()}#cases`);
    load(`${form.action}?${chosen()}`, true);
  });
  list.addEventListener("click", async (event) => {
    if (event.target.id !== "more") return;
    event.preventDefault();
    const before = list.children.length - 1;
    await load(event.target.href, false);
    list.children[before]?.querySelector("summary")?.focus({ preventScroll: true });
  });
  if (one("#more[data-missing]")) load(one("#more").href, false);
}

async function poll() {
  const live = one("#live"), page = await fetched(location.href).catch(() => null);
  const fresh = page && one("#live", page);
  if (page && fresh?.dataset.state !== live.dataset.state) return location.reload();
  if (fresh) live.replaceWith(fresh);
  setTimeout(poll, POLL_MS);
}

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.matches("textarea, select, input:not([type=radio])")) {
    if (event.key === "Escape") event.target.blur();
    return;
  }
  const key = event.key.toLowerCase(), step = { j: 1, k: -1 }[key];
  const rows = step ? [...document.querySelectorAll(".case:not([hidden]) > summary")] : [];
  const here = rows.findIndex((row) => row.parentNode.contains(document.activeElement));
  const control = key === "/" ? form?.elements.q : step ? rows[Math.max(here + step, 0)]
    : [...document.querySelectorAll("[data-key]")].find((element) => element.dataset.key === key);
  if (!control) return;
  event.preventDefault();
  if (!control.matches("a, button")) control.focus();
  else if (!event.repeat) control.click();  // a key held down must not label what nobody has read
});

if (form) (form.hasAttribute("action") ? filterOnServer : filterInPlace)();
if (one("#live")) setTimeout(poll, POLL_MS);
