// Recording examples of a gesture, and teaching it. The server keeps everything, and says what it did.

import { Disconnected } from "../link.js";
import { $, counted, element, pause, setText } from "../page.js";
import { replay } from "./replay.js";

const [WANTED, READY_SECONDS] = [5, 1.5];

export class TeachingPanel {
  #ask;
  #state = { examples: [], taught: [], problems: [], undoable: null };
  // One of "idle", "ready", "recording" and "working".
  #phase = "idle";
  #countdowns = 0;
  #playing = false;

  constructor(ask) {
    this.#ask = ask;
    $("record").onclick = () => (this.#phase === "idle" ? this.#record() : this.#cancel());
    $("discard").onclick = () => this.#change({ type: "discard" });
    $("undo").onclick = () => this.#change({ type: "undo" });
    $("name").oninput = () => this.#showButtons();
    $("teaching").onsubmit = async (event) => {
      event.preventDefault();
      const name = $("name").value, request = { type: "teach", name, static: JSON.parse($("kind").value) };
      if (await this.#change(request, `Learning ${name}…`)) $("teaching").reset();
      this.#showButtons();
    };
  }

  // A recording ends with its source.
  set playing(playing) {
    this.#playing = playing;
    if (this.#isRecording) this.#finish("The recording was stopped, and not kept.", true);
    this.#showButtons();
  }

  get #isRecording() {
    return this.#phase === "ready" || this.#phase === "recording";
  }

  // Any reply from the server may carry news.
  receive({ teaching, said, recorded, recording }, setup) {
    if (teaching) this.#show(teaching, setup);
    if (recorded !== undefined) this.#finish(said, !recorded);
    else if (this.#phase === "recording" && typeof recording === "number") $("cue-progress").value = recording;
  }

  async #record() {
    const mine = ++this.#countdowns;
    this.#enter("ready", "Get ready…");
    $("stage").scrollIntoView({ block: "nearest" });
    await pause(READY_SECONDS);
    if (mine !== this.#countdowns || this.#phase !== "ready") return;
    this.#enter("recording", "Now");
    await this.#ask({ type: "record", on: true }).catch((error) => this.#fail(error));
  }

  #cancel() {
    this.#finish("Cancelled the recording.");
    this.#ask({ type: "record", on: false }).catch((error) => this.#fail(error));
  }

  // Whether it succeeded.
  async #change(request, cue) {
    if (this.#phase !== "idle") return false;
    const focused = $("teaching").contains(document.activeElement) && document.activeElement;
    this.#enter("working", cue);
    const reply = await this.#ask(request).catch((error) => this.#fail(error));
    if (reply) this.#finish(reply.said);
    // The button that was pressed may be gone, or of no more use.
    if (focused && document.activeElement.matches("body, :disabled, [hidden]")) {
      (focused.isConnected && focused.matches(":enabled:not([hidden])") ? focused : this.#playing ? $("record") : $("name")).focus({ preventScroll: true });
    }
    return Boolean(reply);
  }

  #fail(error) {
    this.#finish(error instanceof Disconnected ? "The connection was lost. What is listed here is saved." : error.message, true);
  }

  #finish(text, failed = false) {
    Object.assign($("teach-status"), { textContent: text, className: failed ? "problem" : "" });
    this.#enter("idle");
  }

  #enter(phase, cue) {
    this.#phase = phase;
    Object.assign($("cue"), { hidden: !cue, className: phase });
    $("cue-text").textContent = cue ?? "";
    $("cue-progress").removeAttribute("value");
    this.#showButtons();
  }

  #showButtons() {
    const { examples, taught, undoable } = this.#state, idle = this.#phase === "idle";
    const name = $("name").value.trim().normalize().toLowerCase(), known = taught.find((each) => each.name.toLowerCase() === name);
    // Record stays enabled while it records, so that it keeps the keyboard's focus.
    $("record").disabled = this.#phase === "working" || !this.#playing;
    setText($("record"), this.#isRecording ? "Cancel" : "Record");
    setText($("teach"), known ? `Add to ${known.name}` : "Teach");
    $("teach").disabled = $("discard").disabled = !idle || !examples.length;
    Object.assign($("undo"), { hidden: !undoable, textContent: `Undo ${undoable}` });
    for (const button of document.querySelectorAll("#undo, #examples button, #taught button")) button.disabled = !idle;
  }

  #show(state, setup) {
    const { examples, taught, problems, file } = (this.#state = state);
    const remover = (ariaLabel, onclick) => element("button", { type: "button", ariaLabel, title: ariaLabel, onclick }, "×");
    $("examples").replaceChildren(...examples.map(({ key, frames }, index) => (
      element("li", {}, replay(frames, setup), remover(`Discard example ${index + 1}`, () => this.#change({ type: "discard", key })))
    )));
    $("taught").replaceChildren(...taught.map(({ name, examples: count }) => {
      const forget = () => confirm(`Remove ${name} and its examples from ${file}?`) && this.#change({ type: "forget", name }, `Removing ${name}…`);
      return element("li", {}, `${name} `, element("small", {}, counted(count, "example")), remover(`Remove ${name}`, forget));
    }));
    $("teach-count").textContent = `${examples.length} of about ${WANTED} examples. Make the gesture once in each.`;
    $("teach-problem").textContent = problems.map((problem) => `${problem}. Restore it, or move it away to start anew.`).join(" ");
    this.#showButtons();
  }
}
