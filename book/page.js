// What a page cannot do with its style sheet alone.
(() => {
  const root = document.documentElement;
  if (!root.dataset.mode && matchMedia("(prefers-color-scheme: dark)").matches) root.dataset.theme = "dark";

  function markScrolling() {
    for (const box of document.querySelectorAll(".drawing, .pst-scrollable-table-container, .bd-article pre, div.math")) {
      const scrolls = box.scrollWidth > box.clientWidth + 1;
      box.classList.toggle("scrolls", scrolls);
      if (scrolls) box.tabIndex = 0;
    }
  }

  function unfoldTarget() {
    const target = document.getElementById(decodeURIComponent(location.hash.slice(1)));
    const fold = target?.closest("details:not([open])");
    if (fold) {
      fold.open = true;
      target.scrollIntoView();
    }
  }

  // The theme would turn its icons' titles into words that contradict their button's name.
  document.addEventListener("readystatechange", () => {
    for (const icon of document.querySelectorAll("i.theme-switch")) icon.removeAttribute("title");
  });
  addEventListener("load", () => (markScrolling(), unfoldTarget()));
  addEventListener("resize", markScrolling);
  addEventListener("toggle", markScrolling, true);
  addEventListener("hashchange", unfoldTarget);
  // A menu that lies over the text closes once it has been used.
  addEventListener("click", ({ target }) => target.closest("a[href]")?.closest("dialog")?.close(), true);
})();
