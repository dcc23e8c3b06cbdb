"""The README's chart."""

from pathlib import Path

import altair as alt


def draw(cpu_ms: dict[str, float], path: Path) -> None:
    rows = [
        {"runner": label, "ms": ms, "text": f"{ms:.2f}", "ours": label.startswith("culture-runner")}
        for label, ms in sorted(cpu_ms.items(), key=lambda pair: pair[1])
    ]
    base = alt.Chart(alt.Data(values=rows), width=480, height=alt.Step(26)).encode(
        x=alt.X("ms:Q", title="Milliseconds of CPU a request (less is better)").axis(grid=False, tickCount=5),
        y=alt.Y("runner:N", sort=None, title=None).axis(labelLimit=0, labelPadding=4),
    )
    colour = alt.Color("ours:N", legend=None).scale(domain=[True, False], range=["#0072b2", "#a6a6a6"])
    bars = base.mark_bar().encode(color=colour)
    figures = base.mark_text(align="left", dx=4, fontSize=12).encode(text="text:N")
    chart = (bars + figures).properties(padding=20)  # room for a reader's wider font
    chart.configure_axis(labelFontSize=12, titleFontSize=12).configure_view(stroke=None).save(path)
