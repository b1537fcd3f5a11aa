// A map of a pool's segments. All shapes of one colour are one path, so ten thousand segments draw at once.

const MAP = { width: 1200, rows: 12, pitch: 16, height: 10, gap: 2, narrowest: 8, thinnest: 1.5, colours: 5 };
const pinClass = (pin) => `series-${pin <= MAP.colours ? [0, 4, 2, 3, 5][pin - 1] : "rest"}`;

// Segments stand in rows, by address. Their widths follow their sizes, between a least and a whole row.
function placeSegments(pool) {
  const scale = (MAP.width * Math.min(MAP.rows, Math.ceil(pool.segments.length / 8))) / (1.1 * pool.reserved);
  let x = 0, y = MAP.gap + 1;
  return pool.segments.map((segment) => {
    const width = Math.min(Math.max(segment.size * scale, MAP.narrowest), MAP.width);
    if (x + width > MAP.width) [x, y] = [0, y + MAP.pitch];
    x += width + MAP.gap;
    return { segment, x: x - width - MAP.gap, y, width };
  });
}

function boxPath(x, y, width, height) {
  return `M${x.toFixed(1)} ${y}h${width.toFixed(1)}v${height}h-${width.toFixed(1)}z`;
}

// A block that pins its segment stands out above and below it, so it is not told by colour alone.
function stretchesPath({ segment, x, y, width }) {
  const overhang = segment.pin ? MAP.gap : 0, boxes = [];
  for (let i = 0; i < segment.used.length; i += 2) {
    const length = Math.max((width * segment.used[i + 1]) / segment.size, MAP.thinnest);
    const start = Math.min((width * segment.used[i]) / segment.size, width - length);
    boxes.push(boxPath(x + start, y - overhang, length, MAP.height + 2 * overhang));
  }
  return boxes.join("");
}

function segmentText(model, pool, segment) {
  const used = sum(segment.used.filter((_, index) => index % 2), (length) => length), pin = pool.pins[segment.pin - 1];
  return `${segment.address}: ${size(used)} of ${size(segment.size)} in use${pin ? `, pinned by ${partingName(model, pin)}` : ""}`;
}

function segmentMap(model, pool, status) {
  const places = placeSegments(pool), height = places.at(-1).y + MAP.pitch;
  const stretches = (pin) => places.filter(({ segment }) => (segment.pin ?? 0) === pin).map(stretchesPath).join("");
  const map = svg("svg", { class: "segments", viewBox: `0 0 ${MAP.width} ${height}`, role: "img",
    "aria-label": `${counted(places.length, "segment")} of ${pool.name}`,
    onpointermove: (event) => {
      const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(map.getScreenCTM().inverse());
      const place = places.findLast((each) => each.y - MAP.gap <= y && y < each.y + MAP.pitch && each.x <= x);
      replace(status, place && segmentText(model, pool, place.segment));
    } },
    svg("path", { class: "free", d: places.map(({ x, y, width }) => boxPath(x, y, width, MAP.height)).join("") }),
    svg("path", { class: "used", d: stretches(0) }),
    pool.pins.map((_, index) => svg("path", { class: `pin ${pinClass(index + 1)}`, d: stretches(index + 1) })));
  return html("div", { class: "scroll", tabindex: 0 }, map);
}

function segmentsView(model, pool) {
  const status = html("p", { class: "status faint" }, "Outlines are segments, grey is in use, and the taller marks are blocks that pin a segment.");
  return html("div", { class: "flow pool" },
    html("h3", {}, `${pool.name}: ${size(pool.in_use)} in use of ${size(pool.reserved)} reserved`,
      pool.empty && `, ${size(pool.empty)} in empty segments`, `; largest gap ${size(pool.largest_gap)}`),
    pool.segments.length && [segmentMap(model, pool, status), status],
    pool.pins.length && table(["#Pinned", "#By blocks", "#Of size", "Allocated by"], [...pool.pins.entries()], ([index, pin]) =>
      [size(pin.pinned_bytes), number(pin.count), size(pin.bytes),
        [html("span", { class: `key ${pinClass(index + 1)}` }, `${index + 1}`), " ", code(partingName(model, pin))]], MAP.colours));
}
