// Live updates, local times and copy buttons. Every page is complete without them.

const POLL_MILLISECONDS = 3000;
const isSending = () => document.body.hasAttribute("data-sending");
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

/** Fails if the server is out of reach, and goes to sign in if the session has ended. */
async function get(address) {
  const response = await fetch(address, { signal: AbortSignal.timeout(10_000) });
  if (response.redirected) location.assign(location.href.split("#")[0]);
  if (response.status >= 500) throw new Error(response.statusText);
  return response.ok && !response.redirected ? response.text() : null;
}

/** Fetches this page again and swaps its live parts, keeping the focus and what is ticked. */
async function refresh(shown) {
  const text = await get(location.href);
  const page = new DOMParser().parseFromString(text ?? "", "text/html");
  for (const part of document.querySelectorAll("[data-live]")) {
    const fresh = page.getElementById(part.id);
    const isSelected = !getSelection().isCollapsed && part.contains(getSelection().anchorNode);
    const isInUse = isSelected || part.querySelector("details[open]");
    if (!fresh || isInUse || shown.get(part.id) === fresh.innerHTML) continue;
    shown.set(part.id, fresh.innerHTML);
    localizeTimes(fresh);
    const focused = part.querySelector(":focus");
    const ticked = [...part.querySelectorAll("input[id]:checked")].map((box) => box.id);
    part.replaceChildren(...fresh.childNodes);
    for (const box of part.querySelectorAll("input[id]")) box.checked = ticked.includes(box.id);
    const isSame = (it) => (focused?.id ? it.id === focused.id : it.href === focused?.href);
    const again = focused && [...part.querySelectorAll("a[href], [id]")].find(isSame);
    again?.focus({ preventScroll: true });
  }
  document.dispatchEvent(new Event("change"));
}

/** What a human is about to approve is never swapped under their thumb: they are told instead. */
async function checkRequest(heading) {
  const version = await get(`${location.pathname}/version`);
  if (!version || version === heading.dataset.version || isSending()) return;
  const approve = document.querySelector('button[value="approve"]');
  const isTyping = [...document.querySelectorAll("textarea")].some((field) => field.value);
  const hasMovedOn = version.split(" ")[0] !== heading.dataset.version.split(" ")[0];
  if (!isTyping && (hasMovedOn || !approve)) return location.replace(location.pathname);
  document.getElementById("outdated").hidden = false;
  if (approve) approve.disabled = true;
}

async function keepFresh() {
  const parts = [...document.querySelectorAll("[data-live]")];
  const shown = new Map(parts.map((part) => [part.id, part.innerHTML]));
  const isWanted = offerPause(document.querySelector("[data-pause]"));
  const request = document.querySelector("[data-version]");
  const isLive = document.querySelector("[data-poll]");
  const poll = () => (request ? checkRequest(request) : isLive ? refresh(shown) : get("/readyz"));
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, POLL_MILLISECONDS));
    if (!isWanted() || document.hidden || isSending()) continue;
    document.getElementById("offline").hidden = await poll().then(
      () => true,
      () => isSending(),
    );
  }
}

if (document.querySelector(".framed")) keepFresh();
localizeTimes(document);
document.querySelectorAll("[data-seconds-left]").forEach(countDown);
if (isSecureContext) document.querySelectorAll("[data-copy]").forEach(offerCopy);
const address = new URL(location.href);
if (document.querySelector(".framed") && address.searchParams.has("done")) {
  address.searchParams.delete("done");
  history.replaceState(null, "", address);
}
