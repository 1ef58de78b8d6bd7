"use strict";
// Only one page of rows is ever in the document, and users' text enters it only as textContent.
const MAX_POINTER_DISTANCE = 14; // From a point of the volcano plot, in pixels.
const byId = (id) => document.getElementById(id);
const { columns, names, points } = JSON.parse(byId("data").textContent);
const PAGE_SIZE = points.length ? 25 : names.length; // Studies are few, and all are listed.
for (const column of columns.filter((column) => column.numeric)) {
  column.cells = column.cells.map((cell) => (cell === null ? null : Number(cell)));
}
const findColumn = (key) => columns.find((column) => column.key === key);
const [bits, effect, grade, status, direction, lower, upper, ratio, interval] = [
  "bits", "effect", "grade", "status", "direction", "lower", "upper", "ratio", "95% interval",
].map(findColumn);
// Effects and limits of ratios are stored as logarithms.
const toDisplayScale = (value) => (ratio && value !== null ? Math.exp(value) : value);
if (ratio) Object.assign(ratio, { numeric: true, cells: effect.cells.map(toDisplayScale) });
Object.assign(interval, { numeric: true, cells: lower.cells });
const exported = columns.filter((column) => !column.derived);
const displayed = columns.filter((column) => "position" in column);
displayed.sort((a, b) => a.position - b.position);
const ranked = bits.cells.map((_, row) => row);
const isUnscored = (row) => bits.cells[row] === null;
// Proteomics tools list several names in a cell, between semicolons. Each can match exactly.
const searchText = ranked.map((row) => {
  const cells = columns.filter((column) => column.searchable).map(({ cells }) => cells[row]);
  return `\n${[...cells, ...cells.flatMap((cell) => cell.split(/\s*;\s*/))].join("\n")}\n`.toLowerCase();
});
const collator = new Intl.Collator("en", { numeric: true });
let sorted = ranked;
let matching = ranked;
let pageStart = 0;
let selected = null;
let sortDescription = "";

function formatNumber(value, digits = 4) {
  if (value === null) return "";
  if (!Number.isFinite(value)) return value > 0 ? "∞" : "-∞";
  const size = Math.abs(value);
  if (size >= 1e6 || (size > 0 && size < 1e-3)) return value.toExponential(Math.max(2, digits - 2));
  return Number.isInteger(value) || size >= 10 ** digits - 1 ? value.toFixed(0) : value.toPrecision(digits);
}

function formatCell(column, row) {
  const value = column.cells[row];
  if (column === interval && value !== null) {
    const [low, high] = [lower, upper].map(({ cells }) => toDisplayScale(cells[row]));
    // A narrow interval needs more than 3 digits for its limits to differ.
    const digits = Math.ceil(Math.log10(Math.abs(low) / (high - low))) + 1 || 3;
    return [low, high].map((x) => formatNumber(x, Math.min(Math.max(digits, 3), 7))).join(" to ");
  }
  if (column === grade && Math.abs(bits.cells[row]) >= 1) {
    return `${value} ${bits.cells[row] > 0 ? "for" : "against"}`;
  }
  return column.numeric ? formatNumber(value) : value;
}

function describeSelection() {
  const query = byId("search").value.trim();
  const filters = ["bits", "direction", "status"]
    .filter((id) => byId(id).value)
    .map((id) => `${id} ${byId(id).selectedOptions[0].text}`);
  if (query) filters.unshift(`name contains “${query}”`);
  return `Filter: ${filters.join("; ") || "none"}. Sorted by ${sortDescription}.`;
}

function showPage(number) {
  const pageCount = Math.max(1, Math.ceil(matching.length / PAGE_SIZE));
  const page = Math.min(Math.max(Math.trunc(number) || 1, 1), pageCount);
  pageStart = (page - 1) * PAGE_SIZE;
  Object.assign(byId("page"), { value: page, max: pageCount, disabled: pageCount === 1 });
  byId("page-count").textContent = pageCount.toLocaleString("en");
  renderTable();
}

function renderTable() {
  const body = byId("features").tBodies[0];
  const page = matching.slice(pageStart, pageStart + PAGE_SIZE);
  body.replaceChildren();
  for (const row of page) {
    const line = body.insertRow();
    line.classList.toggle("selected", row === selected);
    line.addEventListener("pointerenter", () => highlightPoint(row));
    for (const column of displayed) {
      const cell = line.insertCell();
      // The span wraps long text at a maximum width, which a table cell cannot have.
      cell.appendChild(document.createElement("span")).textContent = formatCell(column, row);
      cell.className = column.heading.className;
      cell.classList.toggle("ok", column === status && status.cells[row] === "ok");
      if (column.numeric && column !== interval) cell.title = column.cells[row] ?? "";
    }
  }
  const [from, to, all] = [pageStart + 1, pageStart + page.length, matching.length].map((count) =>
    count.toLocaleString("en"),
  );
  byId("range").textContent = page.length ? `${from}–${to} of ${all}` : "No row matches";
  byId("selection").textContent = describeSelection();
  byId("previous").disabled = pageStart === 0;
  byId("next").disabled = pageStart + PAGE_SIZE >= matching.length;
  byId("download").disabled = !page.length;
}

function matchesBits(value, criterion) {
  if (criterion === "none" || value === null) return criterion === "none" && value === null;
  if (criterion === "weak") return Math.abs(value) < 3;
  return criterion > 0 ? value >= Number(criterion) : value <= Number(criterion);
}

function applyFilters() {
  const [query, bitsFilter, directionFilter, statusFilter] = [
    "search", "bits", "direction", "status",
  ].map((id) => byId(id).value);
  const name = query.trim().toLowerCase();
  matching = sorted.filter(
    (row) =>
      searchText[row].includes(name) &&
      (!bitsFilter || matchesBits(bits.cells[row], bitsFilter)) &&
      (!directionFilter || direction.cells[row] === directionFilter) &&
      (!statusFilter || status.cells[row] === statusFilter),
  );
  if (name) {
    // Exact matches come first. Within each part, the order of the rows is kept.
    const exact = new Set(matching.filter((row) => searchText[row].includes(`\n${name}\n`)));
    matching = [...exact, ...matching.filter((row) => !exact.has(row))];
  }
  showPage(1);
}

function setFilters(values) {
  byId("filters").reset();
  for (const [id, value] of Object.entries(values)) byId(id).value = value;
  applyFilters();
}

function sortRows(column, descending) {
  // Grades are in the order of the evidence, not of the alphabet.
  const { numeric, cells } = column === grade ? bits : column;
  const compare = numeric ? (a, b) => (a > b) - (a < b) : collator.compare;
  const isEmpty = (row) => cells[row] === null || cells[row] === "";
  sorted = [...ranked].sort(
    (a, b) =>
      isUnscored(a) - isUnscored(b) ||
      isEmpty(a) - isEmpty(b) ||
      (descending ? -1 : 1) * compare(cells[a], cells[b]),
  );
  for (const { heading } of displayed) heading.removeAttribute("aria-sort");
  const order = descending ? "descending" : "ascending";
  column.heading.setAttribute("aria-sort", order);
  sortDescription = `${column.name}, ${order}`;
  applyFilters();
}

function quoteCsvText(text) {
  // As in write_table, an apostrophe stops a spreadsheet from running the text as a formula.
  const escaped = text.replace(/^(?!-\d+\.?\d*$)(?=\s*[=+\-@＝＋－＠]|[\t\r])/, "'");
  return /[,;\t"\r\n]/.test(escaped) ? `"${escaped.replaceAll('"', '""')}"` : escaped;
}

function downloadCsv() {
  const csvNumber = (value) => String(value ?? "").replace("Infinity", "inf");
  const lines = matching.map((row) =>
    exported.map(({ numeric, cells }) => (numeric ? csvNumber : quoteCsvText)(cells[row])).join(","),
  );
  const header = exported.map(({ name }) => quoteCsvText(name)).join(",");
  // The byte order mark tells Excel that this is UTF-8.
  const file = new Blob(["\ufeff", [header, ...lines, ""].join("\r\n")], { type: "text/csv" });
  const link = document.createElement("a");
  link.href = URL.createObjectURL(file);
  link.download = "evidence.csv";
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

function findNearestRow(event) {
  const box = byId("volcano").getBoundingClientRect();
  let [nearestRow, minDistance] = [null, MAX_POINTER_DISTANCE];
  points.forEach((point, row) => {
    if (!point) return;
    const dx = box.left + point[0] * box.width - event.clientX;
    const distance = Math.hypot(dx, box.top + point[1] * box.height - event.clientY);
    if (distance < minDistance) [nearestRow, minDistance] = [row, distance];
  });
  return nearestRow;
}

function highlightPoint(row) {
  if (!points.length) return;
  const [marker, tooltip, point] = [byId("marker"), byId("tooltip"), points[row]];
  marker.hidden = tooltip.hidden = !point;
  byId("volcano").style.cursor = point ? "pointer" : "";
  if (!point) return;
  for (const { style } of [marker, tooltip]) {
    [style.left, style.top] = point.map((fraction) => `${100 * fraction}%`);
  }
  const shifts = point.map((fraction) => (fraction > 0.5 ? "calc(-100% - 8px)" : "8px"));
  tooltip.style.transform = `translate(${shifts})`;
  tooltip.style.width = "max-content";
  tooltip.textContent = `${names[row]}\neffect ${formatNumber(effect.cells[row])}, ${formatNumber(bits.cells[row])} bits`;
}

function selectRow(row) {
  if (row === null) return;
  if (!matching.includes(row)) setFilters({});
  selected = row;
  showPage(matching.indexOf(row) / PAGE_SIZE + 1);
  highlightPoint(row);
  document.querySelector(".selected").scrollIntoView({ block: "nearest" });
}

for (const column of displayed) {
  const button = document.createElement("button");
  button.textContent = column.name;
  button.title = column.description ?? "";
  button.addEventListener("click", () =>
    sortRows(column, column.heading.getAttribute("aria-sort") === "ascending"),
  );
  column.heading = document.createElement("th");
  const kind = column.numeric ? "number" : column.searchable ? "name" : column.key;
  column.heading.className = `rank-${column.rank} ${kind}${column === interval ? " interval" : ""}`;
  column.heading.append(button);
  byId("features").tHead.rows[0].append(column.heading);
}
for (const [id, step] of [["previous", -1], ["next", 1]]) {
  byId(id).addEventListener("click", () => showPage(pageStart / PAGE_SIZE + 1 + step));
}
byId("page").addEventListener("change", ({ target }) => showPage(target.valueAsNumber));
for (const button of document.querySelectorAll("#findings button")) {
  button.addEventListener("click", () => {
    setFilters(button.dataset);
    byId("results").scrollIntoView();
  });
}
byId("filters").addEventListener("input", applyFilters);
byId("filters").addEventListener("submit", (event) => event.preventDefault());
byId("clear").addEventListener("click", () => setFilters({}));
byId("download").addEventListener("click", downloadCsv);
byId("all").addEventListener("change", ({ target }) =>
  byId("features").classList.toggle("all", target.checked),
);
byId("volcano")?.addEventListener("pointermove", (event) => highlightPoint(findNearestRow(event)));
byId("volcano")?.addEventListener("pointerleave", () => highlightPoint(selected));
byId("volcano")?.addEventListener("click", (event) => selectRow(findNearestRow(event)));
sortRows(bits, true);
