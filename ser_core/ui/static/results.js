// The "Results" tab: slides to step through, and the tables behind them.
import { check, element, radio, setHtml, setOptions, ui } from "./elements.js";
import { send } from "./server.js";

const STEPS = { ArrowRight: 1, PageDown: 1, ArrowLeft: -1, PageUp: -1 }; // a presenter's clicker sends these too
const narrow = matchMedia("(max-width: 860px)");
let loading, slides, current = 0, slideChart, controlsChart, latest = new AbortController();

export async function showSlides() {
  await (loading ??= send("slides").then(({ content }) => mountSlides(content), (error) => {
    loading = null;
    throw error;
  }));
  show(current);
}

function mountSlides(content) {
  slides = content;
  slideChart = mountChart(ui.slideChart, { name: "slide", slide: () => slides[current].wide, config: { staticPlot: true } });
  ui.steps.append(...slides.map(({ step }, place) => element("button", { onclick: () => show(place) }, `${place + 1}. ${step}`)));
  narrow.onchange = () => ui.results.hidden || show(current);
  addEventListener("keydown", (event) => {
    const isReading = ui.behind.contains(event.target) || event.altKey || event.metaKey;
    if (ui.results.hidden || isReading || !slides[current + STEPS[event.key]]) return;
    event.preventDefault();
    show(current + STEPS[event.key]);
  });
}

function show(place) {
  const slide = slides[(current = place)];
  [...ui.steps.children].forEach((button, own) => (button.ariaPressed = own === place));
  ui.finding.textContent = slide.sentence;
  ui.source.textContent = slide.source;
  slideChart.draw(narrow.matches ? slide.narrow : slide.wide);
}

export async function showTables() {
  if (!ui.behind.open) return;
  controlsChart ??= mountChart(ui.accuracy, { name: "accuracy" });
  latest.abort();
  latest = new AbortController();
  const query = new URLSearchParams({ features: ui.features.querySelector(":checked")?.value ?? "", condition: ui.condition.value });
  const { content: view } = await send(`tables?${query}`, { signal: latest.signal });
  if (!ui.features.querySelector("input")) {
    ui.features.append(...Object.entries(view.featureSets).map(([name, title]) => radio("features", name, title)));
  }
  check(ui.features, view.features);
  setOptions(ui.condition, view.conditions.map((name) => [name, name]), view.condition);
  controlsChart.draw(view.figure);
  setHtml(ui.tables, view.tables);
  setHtml(ui.confusions, view.confusions);
}
