// Comforts only: every page is complete, and every form works, without this.

const POLL_MILLISECONDS = 3000;
const day = { month: "short", day: "numeric" };
const minute = { hour: "2-digit", minute: "2-digit" };

function localizeTimes(root) {
  for (const element of root.querySelectorAll("time[data-local]")) {
    const time = new Date(element.dateTime);
    const isThisYear = time.getFullYear() === new Date().getFullYear();
    element.title = element.textContent;
    element.textContent = time.toLocaleString([], {
      year: isThisYear ? undefined : "numeric",
      ...day,
      ...minute,
    });
  }
}

/** Counts from what the server said, since this device's clock may be wrong. */
function countDown(element) {
  const end = Date.now() + element.dataset.secondsLeft * 1000;
  const tick = () => {
    const left = Math.floor((end - Date.now()) / 1000);
    if (left <= 0) element.textContent = "None: it has expired";
    else if (left < 7200) element.textContent = `${Math.floor(left / 60)} min ${left % 60} s`;
  };
  tick();
  setInterval(tick, 1000);
}

function offerCopy(box) {
  const button = Object.assign(document.createElement("button"), {
    type: "button",
    className: "small",
    textContent: "Copy",
    ariaLabel: `Copy ${box.dataset.copy}`,
  });
  button.addEventListener("click", async () => {
    await navigator.clipboard.writeText(box.querySelector("code").textContent);
    button.textContent = "Copied";
    setTimeout(() => {
      button.textContent = "Copy";
    }, 2000);
  });
  box.append(button);
}

/** Returns whether updates are wanted. */
function offerPause(place) {
  const label = document.createElement("label");
  const box = Object.assign(document.createElement("input"), { type: "checkbox", checked: true });
  label.append(box, " Live");
  place?.append(label);
  return () => box.checked;
}

/** Fetches this page again and swaps its live parts, except one that the reader is using. */
async function refresh(shown) {
  const response = await fetch(location.href, { signal: AbortSignal.timeout(10_000) });
  if (response.redirected) return location.reload();
  if (!response.ok) return;
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  for (const part of document.querySelectorAll("[data-live]")) {
    const fresh = page.getElementById(part.id);
    const isSelected = !getSelection().isCollapsed && part.contains(getSelection().anchorNode);
    const isInUse = isSelected || part.querySelector(":focus-visible, details[open]");
    if (!fresh || isInUse || shown.get(part.id) === fresh.innerHTML) continue;
    shown.set(part.id, fresh.innerHTML);
    localizeTimes(fresh);
    part.replaceChildren(...fresh.childNodes);
  }
}

async function keepFresh() {
  const parts = [...document.querySelectorAll("[data-live]")];
  const shown = new Map(parts.map((part) => [part.id, part.innerHTML]));
  const isWanted = offerPause(document.querySelector("[data-pause]"));
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, POLL_MILLISECONDS));
    // A phone loses its network often, and the next turn tries again.
    if (isWanted() && !document.hidden) await refresh(shown).catch(() => {});
  }
}

if (document.querySelector("[data-poll]")) keepFresh();
localizeTimes(document);
document.querySelectorAll("[data-seconds-left]").forEach(countDown);
if (isSecureContext) document.querySelectorAll("[data-copy]").forEach(offerCopy);
if (document.querySelector(".toast"))
  history.replaceState(null, "", location.pathname + location.hash);
