// The set-up page's list of shapes, to and from the keys of cameras.yaml.

export const KINDS = {
  zone: { label: "Zone", fewest: 3, hint: "Click the zone's corners on the floor, and then its first corner again." },
  line: {
    label: "Line", fewest: 2, most: 2,
    hint: "Click both ends. The arrow points in. With floor marks, draw it on the floor; without them, where heads pass.",
  },
  ignore: { label: "Ignored area", fewest: 3, hint: "Click round a poster or mirror, and then the first corner again." },
  hide: { label: "Hidden area", fewest: 3, hint: "Click round what no picture may show, and then the first corner again." },
  mark: { label: "Floor mark", fewest: 1, most: 1, hint: "Click four or more places on the floor, and type where each is." },
};
const NAMED = { zone: "zones", line: "lines" };
let lastId = 0;

/** `id` stays with a shape when it is renamed or moved. */
const made = (shape) => ({ id: ++lastId, rest: {}, ...shape });
const isSame = (a, b) => JSON.stringify({ ...a, id: 0 }) === JSON.stringify({ ...b, id: 0 });

export function newShape(kind, points, shapes) {
  let number = 1;
  while (shapes.some((shape) => shape.name === `${kind} ${number}`)) number += 1;
  const more = kind === "mark" ? { rest: { x: null, y: null } } : kind in NAMED ? { name: `${kind} ${number}` } : {};
  return made({ kind, points, ...more });
}

/** What a shape is called on the screen and in the server's messages, such as "Hidden area 2". */
export const titleOf = (shape, shapes) =>
  shape.name ?? `${KINDS[shape.kind].label} ${shapes.filter(({ kind }) => kind === shape.kind).indexOf(shape) + 1}`;

export function fromSettings({ zones = {}, lines = {}, ignore = [], hide = [], ground = {} }) {
  const { image = [], metres = [], ...camera } = ground;
  const shapes = [
    ...Object.entries(zones).map(([name, { polygon, ...rest }]) => ({ kind: "zone", points: polygon, name, rest })),
    ...Object.entries(lines).map(([name, { points, ...rest }]) => ({ kind: "line", points, name, rest })),
    ...ignore.map((points) => ({ kind: "ignore", points })),
    ...hide.map((points) => ({ kind: "hide", points })),
    ...image.map((point, n) => ({ kind: "mark", points: [point], rest: { x: metres[n][0], y: metres[n][1] } })),
  ];
  return { shapes: shapes.map(made), camera };
}

export function toSettings({ shapes, camera }) {
  const all = (kind) => shapes.filter((shape) => shape.kind === kind);
  function named(kind, key) {
    const names = all(kind).map((shape) => shape.name);
    const twice = names.find((name, n) => names.indexOf(name) < n);
    if (twice !== undefined) throw new Error(`Two ${kind}s are named "${twice}".`);
    return Object.fromEntries(all(kind).map(({ name, points, rest }) => [name, { [key]: points, ...rest }]));
  }
  const marks = all("mark");
  const blank = marks.findIndex(({ rest }) => rest.x == null || rest.y == null);
  if (marks.length > 0 && marks.length < 4) throw new Error(`Floor marks: place at least 4; there ${marks.length > 1 ? "are" : "is"} ${marks.length}.`);
  if (blank >= 0) throw new Error(`Floor mark ${blank + 1}: type its x and y in metres.`);
  const settings = {
    ground: marks.length
      ? { image: marks.map((m) => m.points[0]), metres: marks.map(({ rest }) => [rest.x, rest.y]), ...camera }
      : {},
    zones: named("zone", "polygon"),
    lines: named("line", "points"),
    ignore: all("ignore").map((shape) => shape.points),
    hide: all("hide").map((shape) => shape.points),
  };
  return Object.fromEntries(Object.entries(settings).filter(([, value]) => Object.keys(value).length));
}

/** The name that each saved zone and line has now, for the rules and groups to follow. */
export function renames(saved, { shapes }) {
  return Object.fromEntries(Object.entries(NAMED).map(([kind, key]) => [key, Object.fromEntries(
    saved.shapes.filter((old) => old.kind === kind)
      .flatMap((old) => shapes.filter(({ id }) => id === old.id).map(({ name }) => [old.name, name])))]));
}

/** Reads what someone else has saved since `base`. Returns that, and `mine` with it brought in. */
export function merged(base, mine, settings) {
  const theirs = fromSettings(settings);
  const byId = ({ shapes }, { id }) => shapes.find((shape) => shape.id === id);
  for (const shape of theirs.shapes) {
    const isIt = (old) => (shape.kind in NAMED ? old.kind === shape.kind && old.name === shape.name : isSame(old, shape));
    shape.id = base.shapes.find(isIt)?.id ?? shape.id;
  }
  const shapes = [
    ...mine.shapes.flatMap((shape) => (isSame(shape, byId(base, shape)) ? byId(theirs, shape) ?? [] : shape)),
    ...theirs.shapes.filter((shape) => !byId(base, shape)),
  ];
  const camera = isSame(base.camera, mine.camera) ? theirs.camera : mine.camera;
  return [theirs, structuredClone({ shapes, camera })];
}

/** Whether two drawings would be saved alike, in whatever order their shapes are listed. */
export function isAlike(a, b) {
  const text = ({ shapes, camera }) => JSON.stringify([shapes.toSorted((x, y) => x.id - y.id), camera]);
  return text(a) === text(b);
}
