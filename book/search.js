// The search page: sections, figures and tables that hold every word, each with its best line.
document.addEventListener("DOMContentLoaded", () => {
  const results = document.getElementById("search-results");
  const query = new URLSearchParams(location.search).get("q")?.trim();
  if (!results || !query) return;
  document.querySelectorAll("input[name=q]").forEach((field) => (field.value = query));

  // Each name finds the others of its line. A space stands for a space, a hyphen, an underscore or nothing.
  const NAMES = [
    ["cut off", "threshold"],
    ["psi", "stability index"],
    ["r²", "r 2", "r^2", "r squared", "coefficient of determination"],
    ["auc", "auroc", "area under the curve", "area under the roc curve"],
    ["rmse", "root mean squared error", "root mean square error"],
    ["mae", "mean absolute error"],
    ["log loss", "cross entropy"],
    ["recall", "sensitivity", "true positive rate", "tpr"],
    ["false positive rate", "fpr"],
    ["precision", "positive predictive value", "ppv"],
    ["shap", "shapley"],
    ["pdp", "partial dependence"],
    ["ale", "accumulated local"],
    ["ice", "individual conditional expectation", "ceteris paribus"],
    ["what if", "counterfactual"],
    ["held out", "hold out"],
    ["break down"],
    ["over fit", "over fitting"],
  ];
  const spelt = (name) => name.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")
    .replace(/(?<=\p{L})[ _-](?=[\p{L}\d])/gu, "[ _-]?")
    .replace(/(?<=\w{3}[iy])[sz](?=[ea]|$)/g, "[sz]")
    .replace(/(?<=\w{3})ou?r/g, "ou?r");
  const known = NAMES.flat().sort((one, other) => other.length - one.length).map(spelt).join("|");
  const terms = query.toLowerCase().match(new RegExp(`(?:${known})(?!\\S)|\\S+`, "gu")).map((word) => {
    const names = NAMES.find((line) => line.some((name) => new RegExp(`^${spelt(name)}s?$`, "u").test(word)));
    // A long word also finds its other forms: "calibration" finds "miscalibrated".
    const stem = word.replace(/(?<=\p{L}{5})(ions?|ing|ed|e?s|e)$/u, "");
    const forms = /\p{L}{5}$/u.test(stem) ? `(?:mis|un)?${spelt(stem)}(?:ions?|ing|ed|e?s|e)?` : spelt(stem);
    return new RegExp(names ? `(?:${names.map(spelt).join("|")})s?` : forms, "giu");
  });

  // Only scripts with capitals put spaces between words. A capital may also start one, as in "LivingArea".
  function isEdge(text, place) {
    const pair = place ? text.slice(place - 1, place + 1) : "";
    return !/[\p{LC}\p{N}]{2}/u.test(pair) || /\p{Ll}\p{Lu}/u.test(pair);
  }
  const matches = (text, term, whole) => [...text.matchAll(term)]
    .map((match) => [match.index, match.index + match[0].length])
    .filter(([start, end]) => isEdge(text, start) && (!whole || isEdge(text, end)));

  function places(whole, inNumbers) {
    const count = (text) => terms.filter((term) => matches(text, term, whole).length).length;
    return IHML_INDEX.flatMap(([link, chapter, section, kind, shown, numbers]) => {
      const lines = inNumbers ? numbers : shown;
      if (count(lines.join("\n")) < terms.length) return [];
      const counts = lines.map(count);
      const most = Math.max(...counts);
      const text = lines[counts.indexOf(most)];
      const titled = kind === "section" && text === section;
      const score = 200 * most + 100 * titled + 20 * (kind !== "section") + Math.min(10, counts.filter(Boolean).length);
      const title = (chapter === section ? chapter : `${chapter} › ${section}`) + (inNumbers ? " › Numbers" : "");
      return [{ link, title, text, score, whole, line: inNumbers ? shown[0] : text }];
    }).sort((one, other) => other.score - one.score);
  }
  // Whole words, or failing that the CSV files, which hold the levels that a page leaves out; then starts of words.
  const onPages = places(true, false);
  const all = [...(onPages.length ? onPages : places(true, true)), ...places(false, false)];
  const found = [...Map.groupBy(all, ({ link }) => link).values()].map(([first]) => first);

  // Everything is set as text, since it may be the user's.
  const add = (parent, tag, text = "") => Object.assign(parent.appendChild(document.createElement(tag)), { textContent: text });
  results.replaceChildren();
  add(results, "p", `${found.length || "No"} ${found.length === 1 ? "place has" : "places have"} “${query}”.`).role = "status";
  const list = add(results, "ul");
  list.className = "search";
  for (const { link, title, text, whole, line } of found) {
    const item = add(list, "li");
    add(item, "a", title).href = link.replace("#", `?${new URLSearchParams({ line: line.slice(0, 200) })}#`);
    const marks = terms.flatMap((term) => matches(text, term, whole)).sort(([one], [other]) => one - other);
    let place = Math.max(0, marks[0][0] - 70);
    const last = place + 220;
    const snippet = add(item, "p", place ? "…" : "");
    for (const [start, end] of marks) {
      if (start < place || end > last) continue;
      snippet.append(text.slice(place, start));
      add(snippet, "mark", text.slice(start, end));
      place = end;
    }
    snippet.append(text.slice(place, last), last < text.length ? "…" : "");
  }
});
