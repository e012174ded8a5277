// The text beside the images: the frame, its camera and its joints.

import { $, element } from "../page.js";
import { STRAINED_MM } from "./viewport.js";

const spoken = (joint) => joint.replace("_", " ");

export function showStatus(text, className = "") {
  Object.assign($("state"), { textContent: text, className });
}

export function showFrame({ name, index, frames, saved, hands, problem, camera, assumed, depthScale, span, notes }) {
  [$("name").textContent, $("index").value, $("frames").textContent] = [name, index + 1, frames];
  if (problem) showStatus("Cannot be opened", "problem");
  else if (!saved) showStatus(hands.length ? "Our estimate, not saved yet" : "We found no hand, not saved yet");
  else if (hands.some((hand) => hand.placeholder)) showStatus("Saved, but the added hand is not placed yet");
  else showStatus(hands.length ? "Saved" : "Saved: no hand", "saved");
  const intrinsics = camera?.map((value, at) => `${["fx", "fy", "cx", "cy"][at]} ${+value.toFixed(2)}`).join(", ");
  $("camera").textContent = [
    camera && `Camera${assumed.includes("intrinsics") ? " (assumed)" : ""}: ${intrinsics}`,
    depthScale && `depth in units of ${depthScale} m`,
    assumed?.includes("hand_size") && "hand size assumed",
  ].filter(Boolean).join(" · ");
  $("span").textContent = span ? `red ${span[0].toFixed(2)} m, blue ${span[1].toFixed(2)} m` : "";
  $("notes").replaceChildren(...notes.map((note) => element("li", {}, note)));
}

export function showJoints({ hands, joints }, { hand, joint, target }, select) {
  const current = hands[hand], onmousedown = (event) => event.preventDefault();
  $("hands").replaceChildren(...hands.map(({ side }, index) => (
    element("button", { className: index === hand ? "primary" : "", onmousedown, onclick: () => select(index, joint) }, `${side} hand`)
  )));
  $("joints").replaceChildren(...(current ? joints : []).map((name, index) => {
    const strained = current.residuals[index] > STRAINED_MM;
    const marks = [name in current.clicks && "clicked", !current.visible[index] && "hidden", strained && `${current.residuals[index]} mm off`];
    const className = [index === joint && "chosen", index === target && "target", strained && "strained"].filter(Boolean).join(" ");
    const title = strained ? "It is saved where you clicked, but the hand model does not reach it. Check this click and its neighbours." : "";
    return element("li", { className, title, onclick: () => select(hand, index) }, spoken(name), element("small", {}, marks.filter(Boolean).join(", ")));
  }));
  $("target").textContent = !current ? "" : target === null ? "Select a joint to place it." : `The next click places the ${spoken(joints[target])}.`;
}
