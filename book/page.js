// What a page cannot do with its style sheet alone.
(() => {
  const root = document.documentElement;
  if (!root.dataset.mode && matchMedia("(prefers-color-scheme: dark)").matches) root.dataset.theme = "dark";

  const overflows = (box) => box.scrollWidth > box.clientWidth + 1;

  // A table that is too wide wraps between words, then within names. What is still too wide says that it scrolls.
  function fitWidths() {
    const boxes = [...document.querySelectorAll(".drawing, .pst-scrollable-table-container, .bd-article pre, div.math")]
      .filter((box) => !box.closest("details:not([open])"));
    const steps = ["wraps", "breaks", "scrolls"];
    for (const box of boxes) box.classList.remove(...steps);
    for (const step of steps) {
      for (const box of boxes.filter(overflows)) box.classList.add(step);
    }
    for (const box of document.querySelectorAll(".scrolls")) box.tabIndex = 0;
    // The names stay in place. Where the lines are numbered, they are the second column.
    for (const table of document.querySelectorAll(".scrolls table")) {
      table.classList.toggle("numbered", table.querySelector("th")?.textContent.trim() === "No.");
    }
  }

  let frame;
  function fitWidthsSoon() {
    cancelAnimationFrame(frame);
    frame = requestAnimationFrame(fitWidths);
  }

  const target = () => document.getElementById(decodeURIComponent(location.hash.slice(1)));

  function unfoldAround(element) {
    for (let fold = element; (fold = fold.closest("details:not([open])")); ) fold.open = true;
  }

  function unfoldTarget() {
    if (!target()?.closest("details:not([open])")) return;
    unfoldAround(target());
    target().scrollIntoView();
  }

  // A search result gives the first 200 letters of its line, which is at or after the target.
  function markLine() {
    const start = new URLSearchParams(location.search).get("line");
    const anchor = target();
    if (!start || !anchor) return;
    const letters = (text) => text.replace(/[\s\u2060]/g, "");
    const line = [...document.querySelectorAll(".bd-article :is(p, tr, li, dt, caption, summary, text, h1, h2, h3, h4)")]
      .filter((one) => anchor.compareDocumentPosition(one) & Node.DOCUMENT_POSITION_FOLLOWING)
      .find((one) => {
        const copy = one.cloneNode(true);
        for (const extra of copy.querySelectorAll(".headerlink, .numbers, svg")) extra.remove();
        const text = letters(copy.textContent);
        return start.length < 200 ? text === letters(start) : text.startsWith(letters(start));
      });
    if (!line) return;
    unfoldAround(line);
    fitWidths();
    line.classList.add("found");
    // After the browser's own jump to the target.
    requestAnimationFrame(() => line.scrollIntoView({ block: "center", behavior: "instant" }));
  }

  // Paper is white, and nobody can open a fold on it.
  addEventListener("beforeprint", () => {
    const { theme } = root.dataset;
    const folds = [...document.querySelectorAll(".bd-article details:not([open])")]
      .filter((fold) => fold.querySelector("summary").textContent !== "Code" && !fold.querySelector(".look-up"));
    root.dataset.theme = "light";
    for (const fold of folds) fold.open = true;
    fitWidths();
    addEventListener("afterprint", () => {
      root.dataset.theme = theme;
      for (const fold of folds) fold.open = false;
    }, { once: true });
  });

  // The theme would turn its icons' titles into words that contradict their button's name.
  document.addEventListener("readystatechange", () => {
    for (const icon of document.querySelectorAll("i.theme-switch")) icon.removeAttribute("title");
  });
  addEventListener("load", () => (fitWidths(), unfoldTarget(), markLine()));
  addEventListener("resize", fitWidthsSoon);
  addEventListener("toggle", fitWidthsSoon, true);
  addEventListener("hashchange", unfoldTarget);
  // A menu that lies over the text closes once it has been used.
  addEventListener("click", ({ target }) => target.closest("a[href]")?.closest("dialog")?.close(), true);
})();
