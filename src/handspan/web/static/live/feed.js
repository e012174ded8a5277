// The events, the gestures being made, and the page's speed.

import { $, element, setText } from "../page.js";
import { lightGuide } from "./guide.js";

const [EVENTS_SHOWN, TIMINGS_KEPT] = [30, 300];
// A swipe is over as soon as it is recognised, so its name stays a moment.
const LINGER_MILLISECONDS = 800;
// Each recent frame's times in milliseconds, which the benchmark reads too.
export const timings = [];
let latest = { gesture: null, at: -Infinity }, statsShown = 0;

export function showEvents({ events, hands }) {
  for (const { gesture, side, score } of events.filter((event) => event.phase === "begin")) {
    const details = element("small", {}, `${side ?? ""} ${Math.round(100 * score)}% · ${new Date().toLocaleTimeString("en-GB")}`);
    $("events").prepend(element("li", {}, element("b", {}, gesture), details));
    $("events").children[EVENTS_SHOWN]?.remove();
    latest = { gesture, at: performance.now() };
  }
  const lingering = performance.now() - latest.at < LINGER_MILLISECONDS ? [latest.gesture] : [];
  const making = [...new Set([...hands.flatMap((hand) => hand.gestures), ...lingering])];
  setText($("making"), making.join(" · "));
  lightGuide([...making, ...hands.map((hand) => hand.pose)]);
}

export function showTimings({ lag, tracking, hands }) {
  const now = performance.now();
  timings.push({ now, lag, tracking });
  timings.splice(0, timings.length - TIMINGS_KEPT);
  const recent = timings.filter((timing, index) => now - timing.now < 1500 || index >= timings.length - 2);
  if (now - statsShown < 400 || recent.length < 2) return;
  statsShown = now;
  $("rate").textContent = Math.round((1000 * (recent.length - 1)) / (now - recent[0].now));
  $("lag").textContent = Math.round(recent.reduce((sum, timing) => sum + timing.lag, 0) / recent.length);
  $("count").textContent = hands.length;
}
