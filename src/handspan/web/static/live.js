// The live page: frames go to the server one at a time, so lag never builds up.

import { showGuide } from "./guide.js";
import { Disconnected, connect } from "./link.js";
import { meshView } from "./mesh.js";
import { $, colourOf, drawBones, drawDot, element, fitToScreen, showNotice } from "./page.js";
import { teachingPanel } from "./teach.js";

const [LONGEST_SENT, EVENTS_SHOWN, TIMINGS_KEPT] = [640, 30, 300];
const CAMERA_PROBLEMS = {
  NotAllowedError: ["The camera was refused", "Allow it for this page with the icon in the address bar, and try again."],
  NotFoundError: ["No camera was found", "Connect one and try again, or open a video."],
  NotReadableError: ["The camera is busy", "Close the program that is using it, and try again."],
};

const video = element("video", { muted: true, loop: true, playsInline: true });
const grabbed = element("canvas");
const grabber = grabbed.getContext("2d", { willReadFrequently: true });
const ask = connect((reason) => {
  stopSource();
  showNotice("Disconnected", reason);
  document.body.classList.add("offline");
});
const showTeaching = teachingPanel(ask);
const setup = await ask({ type: "hello" });
const drawMeshes = meshView($("mesh"), setup.faces);
const lightGuide = showGuide(setup.guide, setup.bones);
// Each recent frame's times in milliseconds, which the benchmark reads too.
export const timings = [];
let playing = 0, statsShown = 0;

function stopSource() {
  playing += 1;
  video.srcObject?.getTracks().forEach((track) => track.stop());
  URL.revokeObjectURL(video.src);
  video.srcObject = null;
  video.pause();
}

async function browserFrame() {
  await new Promise((resolve) => video.requestVideoFrameCallback(resolve));
  const began = performance.now(), zoom = Math.min(1, LONGEST_SENT / Math.max(video.videoWidth, video.videoHeight));
  const [width, height] = [video.videoWidth, video.videoHeight].map((side) => Math.max(1, Math.round(side * zoom)));
  if (grabbed.width !== width || grabbed.height !== height) Object.assign(grabbed, { width, height });
  grabber.drawImage(video, 0, 0, width, height);
  // toBlob waits for an idle moment, and raw pixels take longer to cross the socket than these do to compress.
  const text = atob(grabbed.toDataURL("image/jpeg", 0.9).split(",")[1]), jpeg = new Uint8Array(text.length);
  for (let index = 0; index < text.length; index++) jpeg[index] = text.charCodeAt(index);
  const reply = await ask({ type: "picture", time: began / 1000 }, jpeg);
  return { ...reply, picture: grabbed, lag: performance.now() - began };
}

async function serverFrame() {
  const reply = await ask({ type: "next" });
  const began = performance.now(), jpeg = reply.payload.slice(reply.hands.reduce((sum, hand) => sum + hand.bytes, 0));
  const picture = jpeg.byteLength ? await createImageBitmap(new Blob([jpeg])) : null;
  return { ...reply, picture, lag: reply.working + performance.now() - began };
}

function drawPicture({ picture, size, hands }, flipped) {
  const [width, height] = fitToScreen($("picture")), context = $("picture").getContext("2d");
  const zoom = Math.min(width / size[0], height / size[1]), across = flipped ? -zoom : zoom;
  context.reset();
  context.setTransform(across, 0, 0, zoom, (width - across * size[0]) / 2, (height - zoom * size[1]) / 2);
  if (picture) context.drawImage(picture, 0, 0, ...size);
  const unit = Math.max(...size) / 640;
  for (const { pixels, id } of hands) {
    drawBones(context, pixels, setup.bones, colourOf(id), 3 * unit);
    for (const point of pixels) drawDot(context, point, 3.2 * unit, "#fff");
  }
}

function showFrame(frame, flipped) {
  drawPicture(frame, flipped);
  let offset = 0;
  const meshes = frame.hands.map((hand) => ({ ...hand, vertices: new Float32Array(frame.payload.slice(offset, (offset += hand.bytes))) }));
  drawMeshes(meshes.filter((hand) => hand.bytes), flipped || setup.mirrored);
  const making = frame.hands.map((hand) => hand.gesture).filter(Boolean);
  if ($("making").textContent !== making.join(" · ")) $("making").textContent = making.join(" · ");
  lightGuide(making);
  for (const { gesture, side, score } of frame.events.filter((event) => event.phase === "begin")) {
    const details = element("small", {}, `${side ?? ""} ${Math.round(100 * score)}% · ${new Date().toLocaleTimeString("en-GB")}`);
    $("events").prepend(element("li", {}, element("b", {}, gesture), details));
    $("events").children[EVENTS_SHOWN]?.remove();
  }
  showTimings(frame);
}

function showTimings({ lag, tracking, hands }) {
  const now = performance.now();
  timings.push({ now, lag, tracking });
  timings.splice(0, timings.length - TIMINGS_KEPT);
  const recent = timings.filter((timing) => now - timing.now < 1500);
  if (now - statsShown < 400 || recent.length < 2) return;
  statsShown = now;
  $("rate").textContent = Math.round((1000 * (recent.length - 1)) / (now - recent[0].now));
  $("lag").textContent = Math.round(recent.reduce((sum, timing) => sum + timing.lag, 0) / recent.length);
  $("count").textContent = hands.length;
}

async function play(name, start, nextFrame, flipped) {
  stopSource();
  const mine = playing;
  try {
    await start();
    showTeaching(await ask({ type: "hello" }));
    showNotice(null);
    $("source").textContent = name;
    while (mine === playing) showFrame(await nextFrame(), flipped);
  } catch (error) {
    if (!(error instanceof Disconnected) && mine === playing) showNotice(...(CAMERA_PROBLEMS[error.name] ?? [`${name} cannot be played`, error.message]));
  }
}

function playCamera() {
  play("The camera", async () => {
    showNotice("Waiting for the camera", "Your browser may ask you to allow it. The pictures stay on this computer.");
    video.srcObject = await navigator.mediaDevices.getUserMedia({ video: { width: 640, height: 480, facingMode: "user" } });
    video.srcObject.getVideoTracks()[0].onended = () => showNotice("The camera has stopped", "It was unplugged, or its permission was withdrawn.");
    await video.play();
  }, browserFrame, !setup.mirrored);
}

$("camera").onclick = $("retry").onclick = playCamera;
$("open").onclick = () => $("file").click();
$("file").onchange = ({ target: { files: [file] } }) => file && play(file.name, () => {
  video.src = URL.createObjectURL(file);
  return video.play();
}, browserFrame, false);
showTeaching(setup);
if (setup.source) play(setup.source, () => {}, serverFrame, false);
else playCamera();
