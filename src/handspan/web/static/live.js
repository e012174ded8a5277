// The live page: plays a source, and hands each frame's results to the panels.

import { Disconnected, connect } from "./link.js";
import { showEvents, showTimings } from "./live/feed.js";
import { showGuide } from "./live/guide.js";
import { meshView } from "./live/mesh.js";
import { play as playWith } from "./live/playground.js";
import { cameraSource, videoSource } from "./live/sources.js";
import { drawStage } from "./live/stage.js";
import { TeachingPanel } from "./live/teach.js";
import { $, showNotice } from "./page.js";

const STATUS_MILLISECONDS = 1000;
const CAMERA_PROBLEMS = {
  NotAllowedError: ["The camera was refused", "Allow it for this page with the icon in the address bar and try again, or open a video."],
  NotFoundError: ["No camera was found", "Connect one and try again, or open a video."],
  NotReadableError: ["The camera is busy", "Close the program that is using it and try again, or open a video."],
};

const link = connect(begin, stop);
const teaching = new TeachingPanel(ask);
let setup = null, drawMeshes = null;
// `source` stays when it stops, so that a reconnection resumes it.
let source = null, plays = 0;

async function ask(request, payload) {
  const reply = await link(request, payload);
  if (request.type === "hello") setup = reply;
  teaching.receive(reply, setup);
  return reply;
}

async function begin() {
  try {
    await ask({ type: "hello" });
  } catch (error) {
    return error instanceof Disconnected || showNotice("The page cannot start", error.message);
  }
  drawMeshes = meshView($("mesh"), setup.faces);
  showGuide(setup);
  if (setup.source) play(videoSource(ask, setup.source));
  else if (source && !source.isCamera && !source.isGiven) play(source);
  else playCamera();
}

function stop() {
  plays += 1;
  source?.stop();
  teaching.playing = false;
  $("hint").textContent = $("making").textContent = "";
}

function fail(title, text) {
  stop();
  showNotice(title, text, { "Try the camera": playCamera, "Open a video": chooseVideo });
}

async function play(next) {
  stop();
  source = next;
  const mine = plays, isCurrent = () => mine === plays, flipped = Boolean(next.isCamera) && !setup.mirrored;
  $("source").textContent = next.name;
  // The replays are drawn as the stage is.
  document.body.classList.toggle("mirror", flipped || setup.mirrored);
  try {
    await next.start(isCurrent);
    if (!isCurrent()) return;
    showNotice(null);
    teaching.playing = true;
    while (isCurrent()) {
      const frame = await next.next(isCurrent);
      if (isCurrent()) showFrame(frame, flipped);
    }
  } catch (error) {
    if (error instanceof Disconnected || !isCurrent()) return;
    fail(...((next.isCamera && CAMERA_PROBLEMS[error.name]) || [`${next.name} cannot be played`, error.message]));
  }
}

function showFrame(frame, flipped) {
  // The playground measures the page, which is cheapest before anything else has changed it.
  playWith(frame, flipped);
  drawStage(frame, flipped, setup.bones);
  let offset = 0;
  const meshes = frame.hands.map((hand) => ({ ...hand, vertices: new Float32Array(frame.payload.slice(offset, (offset += hand.bytes))) }));
  drawMeshes(meshes.filter((hand) => hand.bytes), flipped || setup.mirrored);
  showEvents(frame);
  showTimings(frame);
}

function playCamera() {
  play(cameraSource(ask, () => fail("The camera has stopped", "It was unplugged, or its permission was withdrawn.")));
}

function chooseVideo() {
  $("file").click();
}

$("camera").onclick = playCamera;
$("open").onclick = chooseVideo;
$("file").onchange = ({ target }) => {
  const [file] = target.files;
  // Or choosing the same file again would be no change.
  target.value = "";
  if (file && setup) play(videoSource(ask, file.name, file));
};
// With no frames going by, this is how the page hears of changes made elsewhere.
setInterval(() => setup && !$("notice").hidden && ask({ type: "status" }).catch(() => {}), STATUS_MILLISECONDS);
