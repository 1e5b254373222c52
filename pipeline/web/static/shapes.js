// The set-up page's list of shapes, to and from the keys of cameras.yaml.

export const KINDS = {
  zone: { label: "Zone", fewest: 3, hint: "Click the zone's corners on the floor, then Finish." },
  line: { label: "Line", most: 2, hint: "Click both ends. The arrow points in." },
  ignore: { label: "Ignored area", fewest: 3, hint: "Click round a poster or mirror, then Finish." },
  hide: { label: "Hidden area", fewest: 3, hint: "Click round what no picture may show, then Finish." },
  mark: { label: "Floor mark", most: 1, hint: "Click four or more places on the floor, and type where each is." },
};

export function fromSettings({ zones = {}, lines = {}, ignore = [], hide = [], ground = {} }) {
  const { image = [], metres = [], ...camera } = ground;
  const shapes = [
    ...Object.entries(zones).map(([name, { polygon, ...rest }]) => ({ kind: "zone", name, points: polygon, rest })),
    ...Object.entries(lines).map(([name, { points }]) => ({ kind: "line", name, points })),
    ...ignore.map((points) => ({ kind: "ignore", points })),
    ...hide.map((points) => ({ kind: "hide", points })),
    ...image.map((point, n) => ({ kind: "mark", points: [point], rest: { x: metres[n][0], y: metres[n][1] } })),
  ];
  return { shapes, camera };
}

export function toSettings({ shapes, camera }) {
  const all = (kind) => shapes.filter((shape) => shape.kind === kind);
  function named(kind, describe) {
    const byName = Object.fromEntries(all(kind).map((shape) => [shape.name, describe(shape)]));
    if (Object.keys(byName).length < all(kind).length) throw new Error(`Two ${kind}s have the same name.`);
    return byName;
  }
  const marks = all("mark");
  if (marks.some(({ rest }) => rest.x == null || rest.y == null)) {
    throw new Error("Type x and y in metres for every floor mark.");
  }
  const settings = {
    ground: marks.length
      ? { image: marks.map((m) => m.points[0]), metres: marks.map(({ rest }) => [rest.x, rest.y]), ...camera }
      : {},
    zones: named("zone", ({ points, rest }) => ({ polygon: points, ...rest })),
    lines: named("line", ({ points }) => ({ points })),
    ignore: all("ignore").map((shape) => shape.points),
    hide: all("hide").map((shape) => shape.points),
  };
  return Object.fromEntries(Object.entries(settings).filter(([, value]) => Object.keys(value).length));
}
