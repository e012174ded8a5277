// The colour and depth images, zoomed together, and what the pointer does on them.

import { $, boundsOf, colourOf, drawBones, drawDot, fitToScreen } from "../page.js";

// On the screen: how near a dot a drag takes it and a click selects it, and how far a press moves to be a drag.
const [GRAB_PIXELS, SELECT_PIXELS, DRAG_PIXELS] = [10, 7, 3];
// A click that is further than this from the fitted model's joint is flagged.
export const STRAINED_MM = 5;

export class Viewport {
  canvases = [$("color"), $("depth")];
  images = [null, null];
  // The middle of the view and its height, in the image's pixels.
  view = null;
  #shown = null;

  // `onClick` gets a pixel and the dots under it, nearest first; `onDrag` gets a dot, a pixel and whether it is dropped.
  constructor(onClick, onDrag) {
    for (const canvas of this.canvases) this.#listen(canvas, onClick, onDrag);
  }

  // `lengths` are those of the JPEGs in `payload`: 0 for none, and null to keep the image.
  async load(lengths, payload) {
    const parts = [payload.slice(0, lengths[0] ?? 0), payload.slice(lengths[0] ?? 0)];
    const decoded = (length, index) => (length ? createImageBitmap(new Blob([parts[index]])) : length === null && this.images[index]);
    this.images = await Promise.all(lengths.map(decoded));
    this.canvases.forEach((canvas, index) => (canvas.parentElement.hidden = !this.images[index]));
  }

  frame({ hands, size }, onHands) {
    const shown = this.canvases.find((canvas) => canvas.clientWidth);
    if (!size || !shown) return;
    const points = onHands && !hands.some((hand) => hand.placeholder) ? hands.flatMap((hand) => hand.pixels) : [];
    const { left, right, top, bottom } = boundsOf(points.length ? points : [[0, 0], size]);
    const height = Math.max(bottom - top, ((right - left) * shown.clientHeight) / shown.clientWidth, 20) * (points.length ? 1.7 : 1);
    this.view = { x: (left + right) / 2, y: (top + bottom) / 2, height, onHands: points.length > 0 };
  }

  draw(state, selection) {
    this.#shown = [state, selection];
    this.canvases.forEach((canvas, index) => this.images[index] && this.#drawOn(canvas, this.images[index], state, selection));
  }

  #drawOn(canvas, image, { size, hands, bones, joints }, selection) {
    const [width, height] = fitToScreen(canvas), context = canvas.getContext("2d"), zoom = height / this.view.height;
    const unit = devicePixelRatio / zoom;
    context.reset();
    context.setTransform(zoom, 0, 0, zoom, width / 2 - zoom * this.view.x, height / 2 - zoom * this.view.y);
    // Pixel centres are at whole coordinates.
    context.drawImage(image, -0.5, -0.5, ...size);
    hands.forEach(({ pixels, visible, clicks, residuals }, hand) => {
      context.globalAlpha = hand === selection.hand ? 1 : 0.55;
      drawBones(context, pixels, bones, "#0008", 4.5 * unit);
      drawBones(context, pixels, bones, colourOf(hand), 2 * unit);
      pixels.forEach((point, joint) => {
        const clicked = clicks[joints[joint]], at = clicked ?? point, colour = clicked ? "#fff" : colourOf(hand);
        if (hand === selection.hand && joint === selection.joint) drawDot(context, at, 10 * unit, "#0000", "#fff");
        if (residuals[joint] > STRAINED_MM) drawDot(context, at, 8 * unit, "#f59e0b");
        drawDot(context, at, 4.5 * unit, visible[joint] ? colour : "#111", visible[joint] ? "#111" : colour);
      });
    });
  }

  #pixelAt(event, canvas) {
    const box = canvas.getBoundingClientRect(), size = this.view.height / box.height;
    return [this.view.x + (event.clientX - box.left - box.width / 2) * size, this.view.y + (event.clientY - box.top - box.height / 2) * size];
  }

  #dotsNear([x, y], canvas, reach) {
    const [{ hands, joints }] = this.#shown;
    const dots = hands.flatMap(({ pixels, clicks }, hand) => pixels.map((point, joint) => {
      const [u, v] = clicks[joints[joint]] ?? point;
      return { hand, joint, apart: (Math.hypot(u - x, v - y) * canvas.clientHeight) / this.view.height };
    }));
    return dots.filter((dot) => dot.apart < reach).sort((one, other) => one.apart - other.apart);
  }

  #listen(canvas, onClick, onDrag) {
    let press = null, clicked = null;
    canvas.onpointerdown = (event) => {
      if (event.button) return;
      const pixel = this.#pixelAt(event, canvas);
      press = { event, pixel, moved: false, dot: this.#dotsNear(pixel, canvas, GRAB_PIXELS)[0] };
      canvas.setPointerCapture(event.pointerId);
    };
    canvas.onpointermove = (event) => {
      if (!press) return;
      press.moved ||= Math.hypot(event.clientX - press.event.clientX, event.clientY - press.event.clientY) > DRAG_PIXELS;
      if (!press.moved) return;
      const pixel = this.#pixelAt(event, canvas);
      if (press.dot) return onDrag(press.dot, pixel, false);
      this.view.x += press.pixel[0] - pixel[0];
      this.view.y += press.pixel[1] - pixel[1];
      this.draw(...this.#shown);
    };
    canvas.onpointerup = (event) => {
      if (press?.moved && press.dot) onDrag(press.dot, this.#pixelAt(event, canvas), true);
      [clicked, press] = [press && !press.moved ? press.pixel : null, null];
    };
    canvas.onclick = ({ detail, shiftKey }) => {
      // The second click of a double click means nothing more.
      if (clicked && detail < 2) onClick(clicked, shiftKey ? [] : this.#dotsNear(clicked, canvas, SELECT_PIXELS));
    };
    canvas.onwheel = (event) => {
      event.preventDefault();
      const [x, y] = this.#pixelAt(event, canvas), factor = event.deltaY > 0 ? 1.15 : 1 / 1.15, view = this.view;
      this.view = { ...view, x: x + (view.x - x) * factor, y: y + (view.y - y) * factor, height: view.height * factor };
      this.draw(...this.#shown);
    };
  }
}
