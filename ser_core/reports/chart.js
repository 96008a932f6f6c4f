// One Plotly chart that is updated in place, with buttons that save it as a slide. The page and the reports share it.
// A figure's `layout.meta` has the slide's title, perhaps a subtitle, and the name for its file.
const SLIDE = { width: 1280, height: 720 };

async function saveSlide(figure, format) {
  const { title, subtitle, file } = figure.layout.meta;
  const layout = structuredClone(figure.layout);
  layout.paper_bgcolor = "white";
  layout.font = { ...layout.font, color: "#1e293b" };
  layout.title = { text: title, subtitle: { text: subtitle, font: { size: 20 } }, font: { size: 26 }, x: 0.02, yref: "container", y: 0.96 };
  layout.margin = { ...layout.margin, t: layout.margin.t + (subtitle ? 100 : 70) };
  await Plotly.downloadImage({ data: structuredClone(figure.data), layout }, { format, filename: file, scale: format === "png" ? 1.5 : 1, ...SLIDE });
}

// `slide` may give another figure to save, laid out for that size.
function mountChart(frame, { name = "chart", slide, config } = {}) {
  const chart = frame.querySelector(".figure") ?? frame.appendChild(Object.assign(document.createElement("div"), { className: "figure" }));
  const buttons = frame.appendChild(Object.assign(document.createElement("div"), { className: "save" }));
  let shown = null;
  for (const format of ["svg", "png"]) {
    const button = Object.assign(document.createElement("button"), { textContent: format.toUpperCase() });
    button.ariaLabel = `Save the ${name} as ${button.textContent}`;
    button.onclick = async () => {
      const figure = slide ? await slide() : shown;
      if (figure) await saveSlide(figure, format);
    };
    buttons.append(button);
  }
  frame.style.position = "relative";
  buttons.style.cssText = "position: absolute; top: 0; right: 0; z-index: 2";
  buttons.hidden = true;
  new ResizeObserver(() => shown && chart.offsetWidth && Plotly.Plots.resize(chart)).observe(chart);

  function draw(figure) {
    if (figure === shown) return;
    shown = figure;
    buttons.hidden = !figure;
    if (!figure) return Plotly.purge(chart);
    const { data, layout } = structuredClone(figure); // Plotly writes into what it is given
    return Plotly.react(chart, { data, layout, config: { displayModeBar: false, ...config } });
  }
  return { chart, draw };
}
