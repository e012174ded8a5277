// Recording examples of a new gesture.

import { $, element } from "./page.js";

const [WANTED, READY_SECONDS, RECORD_SECONDS] = [5, 1.5, 3];
const pause = (seconds) => new Promise((resolve) => setTimeout(resolve, 1000 * seconds));

// Gives a function that shows the server's state.
export function teachingPanel(ask) {
  const buttons = [$("record"), $("teach"), $("discard")];
  let examples = 0;

  async function attempt(work) {
    for (const button of buttons) button.disabled = true;
    try {
      show(await work());
    } catch (error) {
      $("teach-status").textContent = error.message;
    }
    $("cue").hidden = true;
    $("record").disabled = false;
    $("teach").disabled = $("discard").disabled = !examples;
  }

  function show(state) {
    examples = state.examples;
    const { outcome } = state;
    const warning = outcome?.too_like.length ? ` It is too like ${outcome.too_like.join(" and ")}, and will be confused with it.` : "";
    $("teach-status").textContent = outcome
      ? `Learned ${outcome.name} as ${outcome.static ? "a held pose" : "a movement"}, and saved it in ${state.file}.${warning}`
      : `${examples} of about ${WANTED} examples. Make the gesture once in each.`;
    $("taught").replaceChildren(...state.taught.map(({ name }) => {
      const onclick = () => confirm(`Remove ${name} and its examples from ${state.file}?`) && attempt(() => ask({ type: "forget", name }));
      return element("li", {}, name, element("button", { type: "button", ariaLabel: `Remove ${name}`, onclick }, "×"));
    }));
  }

  $("record").onclick = () => attempt(async () => {
    Object.assign($("cue"), { hidden: false, className: "", textContent: "Get ready…" });
    await pause(READY_SECONDS);
    await ask({ type: "record", on: true });
    Object.assign($("cue"), { className: "recording", textContent: "Now" });
    await pause(RECORD_SECONDS);
    return ask({ type: "record", on: false });
  });
  $("discard").onclick = () => attempt(() => ask({ type: "discard" }));
  $("teaching").onsubmit = (event) => {
    event.preventDefault();
    attempt(() => ask({ type: "teach", name: $("name").value, static: JSON.parse($("kind").value) }));
  };
  return show;
}
