// The search page: sections, figures and tables that hold every word, each with a snippet.
document.addEventListener("DOMContentLoaded", () => {
  const results = document.getElementById("search-results");
  const query = new URLSearchParams(location.search).get("q")?.trim();
  if (!results || !query) return;
  document.querySelectorAll("input[name=q]").forEach((field) => (field.value = query));

  // A long word also finds its other forms: "calibration" finds "calibrated".
  const stems = query.toLowerCase().split(/\s+/).map((word) => word.replace(/(?<=\w{5})(ions?|ing|ed|e?s)$/, ""));
  const pattern = new RegExp(stems.map((stem) => stem.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")).join("|"), "giu");
  const has = (text) => stems.every((stem) => text.toLowerCase().includes(stem));
  const found = IHML_INDEX.flatMap(([link, chapter, section, kind, text]) => {
    const titled = kind === "section" && has(section);
    if (!titled && !has(text)) return [];
    const captioned = kind !== "section" && has(text.slice(0, 80));
    const score = 100 * titled + 20 * captioned + Math.min(10, (text.match(pattern) || []).length);
    return [{ link, text, score, title: chapter === section ? chapter : `${chapter} › ${section}` }];
  }).sort((one, other) => other.score - one.score);

  // Everything is set as text, since it may be the user's.
  const add = (parent, tag, text = "") => Object.assign(parent.appendChild(document.createElement(tag)), { textContent: text });
  results.replaceChildren();
  add(results, "p", `${found.length || "No"} ${found.length === 1 ? "place has" : "places have"} “${query}”.`).role = "status";
  const list = add(results, "ul");
  list.className = "search";
  for (const { link, title, text } of found) {
    const item = add(list, "li");
    add(item, "a", title).href = link;
    const start = Math.max(0, text.search(pattern) - 70);
    const snippet = `${start ? "…" : ""}${text.slice(start, start + 220)}${start + 220 < text.length ? "…" : ""}`;
    const line = add(item, "p");
    const marks = snippet.match(pattern) || [];
    snippet.split(pattern).forEach((plain, place) => {
      line.append(plain);
      if (marks[place]) add(line, "mark", marks[place]);
    });
  }
});
