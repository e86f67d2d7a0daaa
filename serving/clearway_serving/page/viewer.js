// Two pictures or clips on top of each other, with a divider, zoom and playback.

const ZOOM_STEP = 2, PIXELS_ZOOM = 8, MOST_ZOOM = 32, MOST_DRIFT_S = 0.08;
const [frame, viewport, stage, split, play, time] = ["frame", "viewport", "stage", "split", "play", "time"].map(byId);
let before, after, width, height;
let zoom = null; // screen pixels for each of the result's, or null to fit

export function byId(id) {
  return document.getElementById(id);
}

/** An element that shows the file. It rejects if the browser cannot. */
export function load(file, isClip) {
  const element = document.createElement(isClip ? "video" : "img");
  Object.assign(element, isClip ? { muted: true, loop: true, playsInline: true, preload: "auto" } : {});
  return new Promise((resolve, reject) => {
    const fail = () => {
      URL.revokeObjectURL(element.src);
      reject(new Error("this browser cannot show it"));
    };
    element.onerror = fail;
    element.onload = () => resolve(element);
    // A clip whose sound alone can be played loads without complaint. A phone loads no more until it plays.
    element.onloadedmetadata = () => (element.videoWidth ? resolve(element) : fail());
    element.src = URL.createObjectURL(file);
  });
}

export function show(source, result) {
  for (const old of stage.children) URL.revokeObjectURL(old.src);
  [before, after, zoom] = [source, result, null];
  [before.alt, after.alt] = ["Before", "After"];
  [width, height] = [after.naturalWidth ?? after.videoWidth, after.naturalHeight ?? after.videoHeight];
  stage.replaceChildren(after, before);
  frame.style.setProperty("--aspect", width / height);
  byId("playback").hidden = !after.play;
  if (after.play) follow();
  lay();
}

const fitted = () => Math.min(viewport.clientWidth / width, viewport.clientHeight / height);

function lay() {
  if (!after) return;
  const scale = zoom ?? fitted();
  Object.assign(stage.style, { width: `${width * scale}px`, height: `${height * scale}px` });
  stage.classList.toggle("enlarged", zoom > 1);
  byId("zoom").textContent = `${Math.round(100 * scale)}%`;
  divide();
}

function divide() {
  const x = viewport.scrollLeft + (viewport.clientWidth * split.value) / 100 - stage.offsetLeft;
  frame.style.setProperty("--split", `${split.value}%`);
  split.ariaValueText = `${Math.round(split.value)}% before`;
  before.style.clipPath = `inset(0 calc(100% - ${x}px) 0 0)`;
}

/** The point of the picture at (x, y) in the viewport comes to its middle. */
function zoomTo(scale, x = viewport.clientWidth / 2, y = viewport.clientHeight / 2) {
  const across = (viewport.scrollLeft + x - stage.offsetLeft) / stage.offsetWidth;
  const down = (viewport.scrollTop + y - stage.offsetTop) / stage.offsetHeight;
  zoom = scale > fitted() ? Math.min(scale, Math.max(MOST_ZOOM, fitted())) : null;
  lay();
  viewport.scrollTo(
    across * stage.offsetWidth - viewport.clientWidth / 2,
    down * stage.offsetHeight - viewport.clientHeight / 2,
  );
}

/** Whole powers of two keep every pixel the same size. */
function stepped(direction) {
  const level = Math.log2(zoom ?? fitted());
  return ZOOM_STEP ** (direction > 0 ? Math.floor(level) + 1 : Math.ceil(level) - 1);
}

/** The source follows the result's clock. */
function follow() {
  [time.max, time.value, play.textContent] = [after.duration, 0, "Play"];
  after.onplay = after.onpause = after.onseeked = () => {
    play.textContent = after.paused ? "Play" : "Pause";
    before.currentTime = after.currentTime;
    after.paused ? before.pause() : before.play();
  };
  after.ontimeupdate = () => {
    time.value = after.currentTime;
    if (Math.abs(before.currentTime - after.currentTime) > MOST_DRIFT_S) before.currentTime = after.currentTime;
  };
}

split.oninput = viewport.onscroll = divide;
new ResizeObserver(lay).observe(viewport);
byId("zoom-in").onclick = () => zoomTo(stepped(1));
byId("zoom-out").onclick = () => zoomTo(stepped(-1));
byId("fit").onclick = () => zoomTo(0);
byId("pixels").onclick = () => zoomTo(PIXELS_ZOOM);
viewport.ondblclick = (event) => {
  const { left, top } = viewport.getBoundingClientRect();
  zoomTo(stepped(1) * ZOOM_STEP, event.clientX - left, event.clientY - top);
};
viewport.onpointermove = (event) => {
  // A finger scrolls it without help.
  if (event.buttons && event.pointerType === "mouse") viewport.scrollBy(-event.movementX, -event.movementY);
};
play.onclick = () => (after.paused ? after.play() : after.pause());
time.oninput = () => (after.currentTime = time.value);
