// What the viewers do better with a script. They listen on the document, so files may arrive later.

const MOST_PIXELS = 16_000_000;

document.addEventListener("click", (event) => {
  const gap = event.target.closest?.(".viewer a.gap");
  if (!gap || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  if (!gap.ariaBusy) unfold(gap).catch(() => location.assign(gap.href));
});

/** Takes the folded lines from the page that the gap links to. */
async function unfold(gap) {
  gap.ariaBusy = "true";
  const whole = new DOMParser().parseFromString(await (await fetch(gap.href)).text(), "text/html");
  const first = whole.getElementById(gap.hash.slice(1)).closest(".line");
  const all = [...first.closest(".lines").querySelectorAll(".line")];
  const lines = all.slice(all.indexOf(first)).slice(0, Number(gap.dataset.lines));
  if (lines.length < Number(gap.dataset.lines)) throw new Error("They go on in another part.");
  const chunk = document.createElement("div");
  chunk.className = "chunk";
  chunk.append(...lines);
  gap.replaceWith(chunk);
  chunk.querySelector("a.number").focus({ preventScroll: true });
}

function loaded(image) {
  if (!image.matches?.(".viewer .canvas > img")) return;
  const told = image.closest(".version").querySelector(".dimensions");
  const { naturalWidth: width, naturalHeight: height } = image;
  told.textContent = width ? `${width} × ${height}` : "This image cannot be shown.";
  const comparison = image.closest(".comparison");
  const pair = [...comparison.querySelectorAll(".canvas > img")];
  if (pair.length === 2 && pair.every((each) => each.complete && each.naturalWidth)) {
    overlay(comparison, ...pair);
  }
}

function overlay(comparison, before, after) {
  const layers = comparison.querySelector(".layers");
  if (layers.classList.contains("measured")) return;
  const width = Math.max(before.naturalWidth, after.naturalWidth);
  const height = Math.max(before.naturalHeight, after.naturalHeight);
  const [below, above] = layers.querySelectorAll("img");
  layers.classList.add("measured");
  layers.style.setProperty("--width", `${width}px`);
  layers.style.setProperty("--ratio", width / height);
  for (const [layer, image] of [[above, before], [below, after]]) {
    layer.style.setProperty("--share", `${(100 * image.naturalWidth) / width}%`);
  }

  const slider = Object.assign(document.createElement("input"), { type: "range", value: 50 });
  slider.ariaLabel = "How much of the old image is shown";
  slider.oninput = () => layers.style.setProperty("--split", `${slider.value}%`);
  slider.oninput();
  layers.append(slider);

  const compare = () => {
    if (layers.querySelector("canvas")) return;
    const { canvas, count } = difference(before, after, width, height);
    layers.append(canvas);
    comparison.querySelector(".for-difference").textContent = "Every pixel that differs is red.";
    comparison.querySelector("output").textContent = verdict(count, width * height);
  };
  if (width * height > MOST_PIXELS) {
    comparison.querySelector("output").textContent = "Too large to count the pixels that differ.";
  } else if (width * height < MOST_PIXELS / 8 || comparison.querySelector("[value=difference]:checked")) {
    compare();
  } else {
    comparison.querySelector("[value=difference]").addEventListener("change", compare);
  }
}

function verdict(count, total) {
  if (!count) return "The files differ, but no pixel of their first frames does.";
  const share = count / total < 0.001 ? "under 0.1" : ((100 * count) / total).toFixed(1);
  return `${count.toLocaleString("en")} ${count === 1 ? "pixel differs" : "pixels differ"} (${share}%)`;
}

/** There is no threshold: the slightest change counts, and so does what only one image covers. */
function difference(before, after, width, height) {
  const canvas = Object.assign(document.createElement("canvas"), { width, height });
  const context = canvas.getContext("2d", { willReadFrequently: true });
  const [old, fresh] = [before, after].map((image) => {
    context.clearRect(0, 0, width, height);
    context.drawImage(image, 0, 0, image.naturalWidth, image.naturalHeight);
    return new Uint32Array(context.getImageData(0, 0, width, height).data.buffer);
  });
  const sharedWidth = Math.min(before.naturalWidth, after.naturalWidth);
  const sharedHeight = Math.min(before.naturalHeight, after.naturalHeight);
  context.fillStyle = "rgb(255 255 255 / 80%)";
  context.fillRect(0, 0, width, height);
  context.globalCompositeOperation = "destination-over";
  context.fillStyle = "white";
  context.fillRect(0, 0, width, height);
  const faded = context.getImageData(0, 0, width, height);
  const pixels = new Uint32Array(faded.data.buffer);
  const [red] = new Uint32Array(Uint8Array.of(230, 0, 40, 255).buffer);
  let count = 0;
  for (let y = 0, at = 0; y < height; y++) {
    for (let x = 0; x < width; x++, at++) {
      if (old[at] !== fresh[at] || x >= sharedWidth || y >= sharedHeight) {
        pixels[at] = red;
        count++;
      }
    }
  }
  context.putImageData(faded, 0, 0);
  if (count && count < (width * height) / 100) frame(context, pixels, red, width);
  return { canvas, count };
}

/** A few pixels would vanish when the picture is scaled down. */
function frame(context, pixels, red, width) {
  let [left, right] = [width, 0];
  for (let at = pixels.indexOf(red); at >= 0; at = pixels.indexOf(red, at + 1)) {
    [left, right] = [Math.min(left, at % width), Math.max(right, at % width)];
  }
  const [top, bottom] = [pixels.indexOf(red), pixels.lastIndexOf(red)].map((at) => Math.floor(at / width));
  const margin = Math.max(width / 80, 4);
  context.globalCompositeOperation = "source-over";
  context.strokeStyle = "rgb(0 90 220)";
  context.lineWidth = margin / 3;
  context.strokeRect(left - margin, top - margin, right - left + 2 * margin, bottom - top + 2 * margin);
}

for (const name of ["load", "error"]) document.addEventListener(name, ({ target }) => loaded(target), true);
for (const image of document.querySelectorAll(".viewer .canvas > img")) if (image.complete) loaded(image);
