/** Save a chart as a file that stands alone: its title, legend and drawings, with their styles written in. */

const SVG = "http://www.w3.org/2000/svg";
const PADDING = 16;
const TITLE_HEIGHT = 26;
const PNG_SCALE = 2;
const STYLES = `fill fill-opacity stroke stroke-width stroke-opacity stroke-dasharray stroke-linecap
  stroke-linejoin opacity stop-color stop-opacity paint-order text-anchor dominant-baseline font-family
  font-size font-weight display visibility overflow`.split(/\s+/);

interface Options {
  name: string;
  title: string;
  format: "svg" | "png";
}

export async function saveChart(body: HTMLElement, { name, title, format }: Options): Promise<void> {
  const drawing = compose(body, title);
  const svg = new Blob([new XMLSerializer().serializeToString(drawing)], { type: "image/svg+xml" });
  const href = URL.createObjectURL(format === "svg" ? svg : await rasterize(svg));
  Object.assign(document.createElement("a"), { href, download: `${name}.${format}` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 10_000);
}

function compose(body: HTMLElement, title: string): SVGElement {
  const frame = body.getBoundingClientRect();
  const size = { width: body.scrollWidth + 2 * PADDING, height: frame.height + TITLE_HEIGHT + 2 * PADDING };
  const { color, fontFamily } = getComputedStyle(body);
  const root = create("svg", {
    ...size,
    viewBox: `0 0 ${size.width} ${size.height}`,
    "font-family": fontFamily,
  });
  root.append(
    create("rect", { ...size, fill: getComputedStyle(body.closest(".card") as Element).backgroundColor }),
    create("text", { x: PADDING, y: PADDING + 12, fill: color, "font-size": 14, "font-weight": 600 }, title),
  );
  for (const part of body.querySelectorAll("svg:not(svg svg, .icon), [data-saved-text]")) {
    const { left, top, height } = part.getBoundingClientRect();
    const [x, y] = [left - frame.left + body.scrollLeft + PADDING, top - frame.top + PADDING + TITLE_HEIGHT];
    if (part instanceof SVGElement) {
      root.appendChild(create("g", { transform: `translate(${x},${y})` })).append(styledCopy(part));
    } else {
      const style = getComputedStyle(part);
      const place = { x, y: y + height / 2, dy: "0.35em", fill: style.color, "font-size": style.fontSize };
      root.append(create("text", place, part.textContent ?? ""));
    }
  }
  return root;
}

function styledCopy(svg: SVGElement): SVGElement {
  const copy = svg.cloneNode(true) as SVGElement;
  const copies = [copy, ...copy.querySelectorAll("*")];
  [svg, ...svg.querySelectorAll("*")].forEach((element, index) => {
    const style = getComputedStyle(element);
    for (const attribute of ["style", "class"]) copies[index].removeAttribute(attribute);
    if (element.localName === "a") copies[index].removeAttribute("href");
    for (const name of STYLES) copies[index].setAttribute(name, style.getPropertyValue(name));
  });
  return copy;
}

async function rasterize(svg: Blob): Promise<Blob> {
  const image = Object.assign(new Image(), { src: URL.createObjectURL(svg) });
  await image.decode();
  const canvas = new OffscreenCanvas(image.width * PNG_SCALE, image.height * PNG_SCALE);
  canvas.getContext("2d")?.drawImage(image, 0, 0, canvas.width, canvas.height);
  URL.revokeObjectURL(image.src);
  return canvas.convertToBlob();
}

function create(tag: string, attributes: Record<string, string | number>, text = ""): SVGElement {
  const element = document.createElementNS(SVG, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.textContent = text;
  return element;
}
