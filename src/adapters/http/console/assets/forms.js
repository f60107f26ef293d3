// Selecting many requests, sending a form once, and passkeys. Only passkeys cannot do without this.

/** A tap this soon after a page has opened was meant for the page before it. */
const SETTLE_MILLISECONDS = 500;
const markSending = (is) => document.body.toggleAttribute("data-sending", is);

function countSelected() {
  const count = document.querySelectorAll(".pick :checked").length;
  for (const label of document.querySelectorAll("[data-selected]")) label.textContent = count;
}

function selectAll(event) {
  if (!event.target.closest("[data-select-all]")) return;
  const boxes = [...document.querySelectorAll(".pick input")];
  const isAll = boxes.every((box) => box.checked);
  for (const box of boxes) box.checked = !isAll;
  countSelected();
}

const toBytes = (text) =>
  Uint8Array.from(atob(text.replaceAll("-", "+").replaceAll("_", "/")), (c) => c.charCodeAt(0));
const toText = (bytes) =>
  btoa(String.fromCharCode(...new Uint8Array(bytes)))
    .replaceAll("+", "-")
    .replaceAll("/", "_")
    .replaceAll("=", "");
const hasPasskeys = (site) => location.hostname === site && "PublicKeyCredential" in window;
const descriptors = (ids) => ids.map((id) => ({ type: "public-key", id: toBytes(id) }));

async function createPasskey(prompt, name) {
  const { id, response } = await navigator.credentials.create({
    publicKey: {
      challenge: toBytes(prompt.challenge),
      rp: { id: prompt.rpId, name: "Doorward" },
      user: {
        id: new TextEncoder().encode(name.length > 64 ? name.split("/")[1] : name),
        name,
        displayName: name,
      },
      pubKeyCredParams: prompt.algorithms.map((alg) => ({ type: "public-key", alg })),
      excludeCredentials: descriptors(prompt.credentials),
      authenticatorSelection: { residentKey: "required", userVerification: "required" },
    },
  });
  const passkey = {
    credential: id,
    spki: toText(response.getPublicKey()),
    algorithm: response.getPublicKeyAlgorithm(),
    authenticator_data: toText(response.getAuthenticatorData()),
    client_data: toText(response.clientDataJSON),
  };
  return { passkey: JSON.stringify(passkey) };
}

async function signWithPasskey(prompt) {
  const { id, response } = await navigator.credentials.get({
    publicKey: {
      challenge: toBytes(prompt.challenge),
      rpId: prompt.rpId,
      allowCredentials: descriptors(prompt.credentials),
      userVerification: "required",
    },
  });
  const passkey = {
    credential: id,
    authenticator_data: toText(response.authenticatorData),
    client_data: toText(response.clientDataJSON),
    signature: toText(response.signature),
  };
  const name = new TextDecoder().decode(response.userHandle ?? undefined);
  return { passkey: JSON.stringify(passkey), name };
}

/** What this press of a button asks of a passkey, if anything. */
function passkeyStep(form, button) {
  if (button?.dataset.enroll) return (prompt) => createPasskey(prompt, button.dataset.enroll);
  const sign = form.querySelector('[data-sign][type="hidden"], [data-sign]:checked');
  const signs = button?.value === "approve" && sign && hasPasskeys(sign.dataset.sign);
  return signs || button?.matches("[data-sign-in]") ? signWithPasskey : null;
}

/** Asks the server what to sign for the form as it stands, and sends exactly that form. */
async function submitWithPasskey(form, button, step) {
  const fields = new URLSearchParams(new FormData(form, button));
  const address = form.getAttribute("action") ?? location.href;
  const asked = await fetch(address, {
    method: "POST",
    body: new URLSearchParams([...fields, ["step", "prompt"]]),
  });
  if (asked.redirected) return location.assign(asked.url);
  const prompt = await asked.json();
  if (prompt.error) throw new Error(prompt.error);
  const answer = { ...(await step(prompt)), batch: JSON.stringify(prompt.batch) };
  if (prompt.issued) answer.issued = JSON.stringify(prompt.issued);
  const signed = Object.assign(document.createElement("form"), { method: "post", action: address });
  for (const [name, value] of [...fields, ...Object.entries(answer)]) {
    signed.append(Object.assign(document.createElement("input"), { type: "hidden", name, value }));
  }
  document.body.append(signed);
  signed.submit();
}

function showFault(text) {
  document.getElementById("passkey-fault")?.remove();
  const notice = Object.assign(document.createElement("p"), {
    id: "passkey-fault",
    className: "notice refused fault",
    role: "alert",
    textContent: text,
  });
  document.querySelector("main").prepend(notice);
}

/** A row stays under the finger that pressed it, where a link to it would scroll it to the top. */
function rememberRow(button) {
  const row = button?.closest(".outlooks .row");
  if (!row) return;
  button.formAction = button.formAction.split("#")[0];
  sessionStorage.row = JSON.stringify([row.id, row.getBoundingClientRect().top]);
}

function returnToRow() {
  const [id, top] = JSON.parse(sessionStorage.row ?? "[]");
  sessionStorage.removeItem("row");
  const row = document.querySelector(".toast") && document.getElementById(id);
  if (row) scrollBy({ top: row.getBoundingClientRect().top - top, behavior: "instant" });
}

/** A form is sent once, however often its button is pressed. */
async function submitOnce(event) {
  const { target: form, submitter: button } = event;
  if (form.method !== "post") return;
  if (document.body.hasAttribute("data-sending")) return event.preventDefault();
  markSending(true);
  rememberRow(button);
  // The answer may be a download, or may never come.
  const release = setTimeout(() => markSending(false), 10_000);
  const step = passkeyStep(form, button);
  if (!step) return;
  event.preventDefault();
  await submitWithPasskey(form, button, step).catch((error) => {
    clearTimeout(release);
    markSending(false);
    const isCancelled = error.name === "NotAllowedError";
    showFault(`Nothing was done: ${isCancelled ? "no passkey answered." : error.message}`);
  });
}

addEventListener("pageshow", () => markSending(false));
document.addEventListener("submit", submitOnce);
document.addEventListener("click", selectAll);
document.addEventListener("change", countSelected);
returnToRow();
for (const bar of document.querySelectorAll(".decide, body:has(.toast) :is(nav, .outlooks)")) {
  bar.classList.add("settling");
  setTimeout(() => bar.classList.remove("settling"), SETTLE_MILLISECONDS);
}
for (const part of document.querySelectorAll("[data-needs-passkeys]"))
  part.hidden = !hasPasskeys(part.dataset.needsPasskeys);
for (const part of document.querySelectorAll("[data-lacks-passkeys]"))
  part.hidden = hasPasskeys(part.dataset.lacksPasskeys);
countSelected();
